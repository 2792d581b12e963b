"""Where Python's `re` ends a terminal: its texts, by the guard that they leave on what follows.

`/[0-9]+(\\.[0-9]+)?/` matches `1` under the guard `[0-9] | "." [0-9]`, and `1.5` under `[0-9]`. The explorer
finds these as the contexts that the terminal leaves as an atomic group. A terminal that looks behind its
start, as `/\\bif/` does, also depends on the *place*, which is what the text before means to such a look.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.expressions.meter import spend
from grammarkit.expressions.ranges import Ranges, complement, merged
from grammarkit.limits import Limits
from grammarkit.syntax.regex.anchors import ANY_CHARACTER, ANY_TEXT
from grammarkit.syntax.regex.explorer import Context, Explorer
from grammarkit.syntax.regex.lowering import compile_tree, utf8
from grammarkit.syntax.regex.measures import looks_outside, widths
from grammarkit.syntax.rules.guards import END, Guards, automaton
from grammarkit.syntax.rules.nodes import literal
from grammarkit.syntax.tree import Atomic, Characters, Choice, Look, Node, Repeat, Series, Text

_LONG_TEXT = Repeat(ANY_CHARACTER, 2**40, 2**40)
_COST_OF_MATCH = 20


class Match(NamedTuple):
    texts: Expr
    guard: Expr
    place: int


class Matches:
    """Of the terminals of one grammar, given as trees. The text starts at place 0."""

    def __init__(self, pool: Pool, guards: Guards, trees: Iterable[Node], limits: Limits) -> None:
        self._pool = pool
        self._guards = guards
        self._limits = limits
        self._placed = [tree for tree in trees if looks_outside(Series([tree, _LONG_TEXT]))]
        self.has_places = bool(self._placed)
        self._atomic: Callable[[Node], Node] = cache(Atomic)
        self._explorer = Explorer([ANY_TEXT, *map(self._atomic, self._placed)], limits)
        self._places = [self._explorer.beginning]
        self.of = cache(self._of)
        self.beginnings = cache(self._beginnings)
        self._endings = cache(self._find_endings)
        self._bounded = cache(self._find_bounded)
        self._routes = cache(self._find_routes)

    def _of(self, tree: Node, place: int) -> list[Match]:
        """The matches that are not empty."""
        spend(_COST_OF_MATCH)
        pool = self._pool
        options = defaultdict(list)
        for texts, guard in self._preferred(tree, place):
            options[self._guards.plain(guard)].append(self._filled(texts))
        found = (
            Match(pool.intersect(pool.alt(texts), route) if self._placed else pool.alt(texts), guard, after)
            for guard, texts in options.items()
            for after, route in (self._routes(place) if self._placed else [(0, NOTHING)])
        )
        return [match for match in found if match.texts != NOTHING and match.guard != EMPTY]

    def _beginnings(self, tree: Node, place: int) -> Expr:
        """The guard that forbids every text at whose start the terminal matches."""
        if bounded := self._bounded(tree):
            texts, barred = bounded
            others = self._pool.alt([self._pool.characters(complement(barred)), self._pool.byte_set(END)])
            return self._pool.concat([texts, others])
        if not looks_outside(tree):
            return self._filled(compile_tree(self._pool, tree, self._limits))
        explorer, endings = self._endings(tree, place if tree in self._placed else 0)
        return self._pool.alt(
            [
                self._pool.concat([self._filled(texts), self._deciding(explorer, context, holds=True)])
                for context, texts in endings.items()
            ]
        )

    def _filled(self, texts: Expr) -> Expr:
        return self._pool.subtract(texts, EMPTY) if self._pool.is_nullable(texts) else texts

    def _preferred(self, tree: Node, place: int) -> Iterator[tuple[Expr, Expr]]:
        fewest, most = widths(tree)[tree]
        words = [option.value for option in tree.children if isinstance(option, Text)]
        if fewest == most and not looks_outside(tree):
            yield compile_tree(self._pool, tree, self._limits), NOTHING
        elif isinstance(tree, Choice) and len(words) == len(tree.children):
            yield from self._first_words(words)
        elif bounded := self._bounded(tree):
            yield bounded[0], self._pool.characters(bounded[1])
        else:
            explorer, endings = self._endings(tree, place if tree in self._placed else 0)
            for context, texts in endings.items():
                yield texts, self._deciding(explorer, context, holds=False)

    def _find_bounded(self, tree: Node) -> tuple[Expr, Ranges] | None:
        """The texts and the class of `(?:texts)(?![class])`, if no input begins with two such matches.

        Then there is no preference to work out, and a long list of names need not be explored.
        """
        if not isinstance(tree, Series) or len(tree.children) != 2:
            return None
        pool, (body, look) = self._pool, tree.children
        if not (isinstance(look, Look) and look.ahead and look.negated and isinstance(look.item, Characters)):
            return None
        if looks_outside(body):
            return None
        texts = compile_tree(pool, body, self._limits)
        anything = pool.repeat(pool.byte_set(bytes(range(256))), 0, None)
        longer = pool.concat([texts, pool.characters(complement(look.item.ranges)), anything])
        is_unique = not pool.is_nullable(texts) and pool.intersect(texts, longer) == NOTHING
        return (texts, look.item.ranges) if is_unique else None

    def _first_words(self, words: Sequence[str]) -> Iterator[tuple[Expr, Expr]]:
        """The first word that fits is taken. A list may be far too long to explore."""
        spend(sum(map(len, words)))
        ranks = {word: rank for rank, word in reversed(list(enumerate(words)))}
        longer: dict[str, list[str]] = {word: [] for word in ranks}
        for word, rank in ranks.items():
            for prefix in (word[:size] for size in range(len(word)) if word[:size] in ranks):
                if ranks[prefix] < rank:
                    longer[word].append("")
                else:
                    longer[prefix].append(word[len(prefix) :])
        groups = defaultdict(list)
        for word, rests in longer.items():
            groups[frozenset(rests)].append(word.encode(errors="surrogatepass"))
        for forbidden, texts in groups.items():
            guard = self._pool.alt([literal(self._pool, rest) for rest in sorted(forbidden)])
            yield self._pool.words(list(filter(_is_text, texts))), guard

    def _find_endings(self, tree: Node, place: int) -> tuple[Explorer, dict[Context, Expr]]:
        atomic = self._atomic(tree)
        explorer = self._explorer if tree in self._placed else Explorer([atomic, ANY_TEXT], self._limits)
        dfa = explorer.explore(atomic, self._places[place] if tree in self._placed else explorer.beginning)
        return explorer, {context: dfa.texts(self._pool, [context], utf8) for context in dfa.endings}

    def _find_routes(self, place: int) -> list[tuple[int, Expr]]:
        """Each place that a text can lead to from this one, with those texts."""
        dfa = self._explorer.explore(ANY_TEXT, self._places[place])
        self._places += [context for context in dfa.endings if context not in self._places]
        return [(self._places.index(end), dfa.texts(self._pool, [end], utf8)) for end in dfa.endings]

    def _deciding(self, explorer: Explorer, context: Context, *, holds: bool) -> Expr:
        """The beginnings of a text by which the conditions of a context are seen to hold, or to fail."""
        pool = self._pool
        if not context.conditions:
            return EMPTY if holds else NOTHING
        dfa = explorer.explore(ANY_TEXT, context)
        free = {state for end, states in dfa.endings.items() if not end.conditions for state in states}
        final = {state for end, states in dfa.endings.items() if end.can_end for state in states}

        def edges(state: int) -> list[tuple[Expr, int]]:
            moves = {} if state in free else dfa.moves[state]
            return [(pool.characters(ranges), target) for target, ranges in moves.items()]

        def ending(state: int) -> Expr:
            if state in free:
                return EMPTY if holds else NOTHING
            at_end = pool.byte_set(END) if (state in final) == holds else NOTHING
            failing = complement(merged(pair for ranges in dfa.moves[state].values() for pair in ranges))
            return at_end if holds else pool.alt([at_end, pool.characters(failing)])

        return automaton(pool, 0, edges, ending)


def _is_text(encoded: bytes) -> bool:
    return encoded.decode(errors="ignore").encode() == encoded
