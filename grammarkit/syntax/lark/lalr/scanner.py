"""Which of several terminals lark's lexer takes.

It is not the longest. lark tries them in a fixed order, and keeps the first that matches at all: by priority,
then by the greatest width that the pattern could have, then by the length of the pattern. A string that a
regex of the same priority matches is a *reserved word*: when that regex has matched, and its text is the
word, the token is renamed. So with `NAME` and `"if"`, `iffy` is a name and `if` is not.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from lark.lexer import PatternStr, TerminalDef

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.meter import spend
from grammarkit.syntax.lark.lalr.matches import Matches
from grammarkit.syntax.lark.outline import Outline
from grammarkit.syntax.lark.patterns import Trees, read_pattern
from grammarkit.syntax.regex.measures import widths
from grammarkit.syntax.rules.guards import Guards
from grammarkit.syntax.rules.nodes import literal
from grammarkit.syntax.tree import Characters, Repeat, Text

_COST_OF_READING = 3


class Between(NamedTuple):
    """All that the text so far means to the next terminal."""

    guard: Expr = NOTHING
    place: int = 0


class Token(NamedTuple):
    texts: Expr
    name: str | None
    """`None` if it is ignored."""
    after: Between


class _Reading(NamedTuple):
    """Some matches of a terminal that become one kind of token."""

    name: str | None
    texts: Expr
    rivals: Expr
    reserved: Expr
    after: Between


class Scanner:
    def __init__(
        self,
        pool: Pool,
        guards: Guards,
        outline: Outline,
        terminals: list[TerminalDef],
        ignored: Collection[str],
    ) -> None:
        self._pool = pool
        self._guards = guards
        self._outline = outline
        self._ignored = ignored
        self._terminals: Mapping[str, TerminalDef] = {t.name: t for t in sorted(terminals, key=_order)}
        self._trees = {
            name: read_pattern(outline.source, terminal.pattern, outline.place(name))
            for name, terminal in self._terminals.items()
        }
        trees = dict.fromkeys(tree for each in self._trees.values() for tree in (each.sure, each.possible))
        self._matches = Matches(pool, guards, trees, outline.source.limits)
        self._trees |= {name: self._as_run(name) for name in self._terminals if name in ignored}
        self._readings = cache(self._find_readings)
        self._reserves = cache(self._is_reserved)
        self._spellings = cache(self._find_spellings)

    def tokens(self, rivals: frozenset[str], wanted: Collection[str], at: Between) -> Iterator[Token]:
        """What a lexer of the `rivals` can read next, of the ignored and the `wanted` terminals."""
        pool, guards = self._pool, self._guards
        for name, texts, earlier, reserved, (follow, place) in self._readings(rivals, at.place):
            if name is None or name in wanted:
                spend(_COST_OF_READING)
                is_guarded = guards.first(at.guard) & guards.first(texts)
                guard = pool.alt([earlier, at.guard]) if is_guarded else earlier
                for after, part in guards.cut(texts, guard, reserved, follow).items():
                    yield Token(part, name, Between(after, place))

    def texts(self, names: Collection[str]) -> Expr:
        """What these terminals match at the start of a text, with no rival."""
        options = []
        for name in self._trees.keys() & names:
            try:
                options += [match.texts for match in self._matches.of(self._trees[name].sure, 0)]
            except GrammarError as error:
                raise self._outline.source.relocated(error, self._outline.place(name)) from None
        return self._pool.alt(options)

    def _as_run(self, name: str) -> Trees:
        """`%ignore " "` skips the same as `/ +/` if nothing else begins with a space.

        One move for the whole run spares the masks a step for each blank of a long token.
        """
        trees = self._trees[name]
        if not isinstance(trees.sure, Text | Characters) or widths(trees.sure)[trees.sure] != (1, 1):
            return trees
        try:
            firsts = {other: self._guards.first(self._beginnings(other, 0)) for other in self._trees}
        except GrammarError:
            return trees  # It is reported where a lexer needs the terminal.
        own = firsts.pop(name)
        if (
            trees.possible is not trees.sure
            or self._matches.has_places
            or any(own & first for first in firsts.values())
        ):
            return trees
        return trees._replace(sure=(run := Repeat(trees.sure, 1, None)), possible=run)

    def _find_readings(self, rivals: frozenset[str], place: int) -> list[_Reading]:
        names = [name for name in self._terminals if name in rivals]
        strings = [name for name in names if isinstance(self._terminals[name].pattern, PatternStr)]
        spend(len(names) ** 2 // 16)
        try:
            words = {
                (name := regex): [word for word in strings if self._reserves(regex, word)]
                for regex in names
                if regex not in strings
            }
            embedded = {
                word
                for regex, reserved in words.items()
                for word in reserved
                if set(self._terminals[word].pattern.flags).issubset(self._terminals[regex].pattern.flags)
            }
            readings: list[_Reading] = []
            earlier: list[Expr] = []
            for name in (name for name in names if name not in embedded):
                readings += self._readings_of(name, words.get(name, []), earlier, place)
                earlier.append(self._beginnings(name, place))
        except GrammarError as error:
            raise self._outline.source.relocated(error, self._outline.place(name)) from None
        return readings

    def _readings_of(
        self, name: str, words: list[str], earlier: list[Expr], place: int
    ) -> Iterator[_Reading]:
        pool, first = self._pool, self._guards.first

        def reading(kind: str | None, texts: Expr, reserved: list[str], after: Between) -> _Reading:
            rivals = pool.alt([rival for rival in earlier if first(rival) & first(texts)])
            return _Reading(kind, texts, rivals, pool.alt([self._beginnings(w, 0) for w in reserved]), after)

        for texts, *after in self._matches.of(self._trees[name].sure, place):
            if name in self._ignored:  # lark decides that before it renames
                yield reading(None, texts, [], Between(*after))
                continue
            yield reading(name, texts, words, Between(*after))
            for index, word in enumerate(words):
                if (spellings := self._spellings(texts, word)) != NOTHING:
                    text = self._terminals[word].pattern.value
                    alike = [w for w in words[:index] if len(self._terminals[w].pattern.value) == len(text)]
                    overlapping = [w for w in alike if first(self._beginnings(w, 0)) & first(spellings)]
                    yield reading(word, spellings, overlapping, Between(*after))

    def _beginnings(self, name: str, place: int) -> Expr:
        return self._matches.beginnings(self._trees[name].possible, place)

    def _is_reserved(self, regex: str, word: str) -> bool:
        text = self._terminals[word].pattern.value.encode(errors="surrogatepass")
        return self._terminals[regex].priority == self._terminals[word].priority and any(
            self._pool.matches(match.texts, text) and self._guards.may_end(match.guard)
            for match in self._matches.of(self._trees[regex].sure, 0)
        )

    def _find_spellings(self, texts: Expr, word: str) -> Expr:
        """Those of the texts that are the word, in any case if it has the flag."""
        pool, tree = self._pool, self._trees[word].sure
        if isinstance(tree, Text):
            is_among = pool.matches(texts, tree.value.encode(errors="surrogatepass"))
            return literal(pool, tree.value) if is_among else NOTHING
        return pool.intersect(self._matches.beginnings(tree, 0), texts)


def _order(terminal: TerminalDef) -> tuple[int, int, int, str]:
    return -terminal.priority, -terminal.pattern.max_width, -len(terminal.pattern.value), terminal.name
