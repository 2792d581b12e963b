"""The warnings that name each terminal at which llguidance's lexer is stuck, or may differ from ours."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarWarning
from grammarkit.syntax.languages import any_bytes
from grammarkit.syntax.llguidance.gaps import Lexeme
from grammarkit.syntax.llguidance.lexer import EMPTY_MATCH, Lexer, Terminals
from grammarkit.syntax.llguidance.nodes import shown
from grammarkit.syntax.llguidance.rows import Moves, Rows
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Reference

_MOST_NAMED = 4
# A message, with a place for the names, and a hint.
_RIVALS = (
    "the rivals of {} depend on more than the terminal before; a text in which one could go on is left out",
    "ignored text after it keeps such a text",
)
_LAST_GAP = ("llguidance may let ignored text end the output after {}; here it cannot", None)
_CONTESTED = (
    "grammars with different `%ignore`s meet at {}, where llguidance may allow more ignored text",
    "begin each nested grammar with a terminal of its own",
)
_CLASH = (
    "llguidance may read {} side by side; here a text that more than one could go on with is left out",
    "let no other terminal begin as a `%json` or a rule with `stop` does",
)
_BESIDE_JSON = ("a text of {} that could go on as some JSON string or number is left out", None)
_EMPTY = ("llguidance may allow more ignored text where {} is empty", None)
_FULL = ("llguidance lets {} touch what follows once its count is full; here it never may", None)
_ONE_BYTE = (
    "llguidance misses a lazy match of one byte in {} after a greedy terminal; such texts are left out",
    "make its shortest match longer",
)
_STOP = (
    "llguidance takes back the text of `stop` after {}; here it is never written, and ends nothing",
    "use `suffix`, which keeps that text",
)


class Doubts:
    def __init__(self, pool: Pool, source: Source, lexer: Lexer) -> None:
        self._pool = pool
        self._source = source
        self._lexer = lexer
        self._endless: list[GrammarWarning] = []
        self._found: dict[tuple[str, str | None], set[Lexeme]] = defaultdict(set)

    def warnings(self) -> list[GrammarWarning]:
        return [*self._endless, *self._named(self._found)]

    def cause(self) -> GrammarWarning | None:
        """The one that best explains a grammar without a text."""
        return next(iter([*self._named([_RIVALS, _CLASH, _ONE_BYTE]), *self._endless]), None)

    def _named(self, kinds: Iterable[tuple[str, str | None]]) -> Iterator[GrammarWarning]:
        for message, hint in kinds:
            if lexemes := sorted(self._found[message, hint], key=lambda lexeme: lexeme.offset or 0):
                names = list(dict.fromkeys(map(_shown, lexemes)))
                listed = ", ".join(names[:_MOST_NAMED]) + " and others" * (len(names) > _MOST_NAMED)
                yield self._source.warning(message.format(listed), lexemes[0].offset or 0, hint)

    def of_rivals(self, lexemes: Iterable[Lexeme]) -> None:
        self._found[_RIVALS].update(lexemes)

    def of_json(self, lexemes: Iterable[Lexeme]) -> None:
        self._found[_BESIDE_JSON].update(lexemes)

    def of_missed(self, lexeme: Lexeme) -> None:
        self._found[_ONE_BYTE].add(lexeme)

    def of_last_gaps(self, lexemes: Iterable[Lexeme]) -> None:
        self._found[_LAST_GAP].update(lexemes)

    def of_endless(self, can_end: Mapping[Lexeme, bool]) -> None:
        ending = {lexeme.offset for lexeme, can in can_end.items() if can}
        endless = {lexeme.offset: lexeme for lexeme in can_end if lexeme.offset not in ending}
        for offset, lexeme in endless.items():
            message = f"the greedy lexer never ends {_shown(lexeme)} here"
            hint = "it or a rival takes what should come next; `[lazy]` ends a rule at its first match"
            self._endless.append(self._source.warning(message, offset, hint))

    def of_rows(self, rows: Rows, moves: Moves, follows: Mapping[Lexeme, int]) -> None:
        self._found[_CONTESTED] |= rows.nesting.contested
        self._found[_FULL] |= {lexeme for lexeme in follows if lexeme.terminal.texts in self._lexer.uncounted}
        self._found[_CLASH] |= {lexeme for lexeme in follows if lexeme.terminal in self._lexer.clashing}
        for row, found in moves.items():
            for lexeme in rows.lexemes(row):
                own, terminal = lexeme.gaps[0], lexeme.terminal
                is_gapless = row.gaps != own and EMPTY_MATCH not in rows.expected(row)[0]
                if terminal.may_be_empty and own.ignored.texts != NOTHING and (own.once or is_gapless):
                    self._found[_EMPTY].add(lexeme)
                if terminal.stop != NOTHING and not all(
                    not target.can_end and self._all_begin_with(terminal.stop, rows.expected(target)[0])
                    for winners, targets in found.items()
                    for target in (targets if terminal in winners else ())
                ):
                    self._found[_STOP].add(lexeme)

    def _all_begin_with(self, stop: Expr, terminals: Terminals) -> bool:
        """llguidance hides the text of a `stop`, unless all that may come next begins with it."""
        pool = self._pool
        written = pool.concat([stop, any_bytes(pool)])
        return len(pool.texts(stop, 2)) == 1 and all(
            pool.is_regular(t.texts) and pool.subtract(t.texts, written) == NOTHING for t in terminals
        )


def _shown(lexeme: Lexeme) -> str:
    written = lexeme.written
    return shown(written.name) if isinstance(written, Reference) else quoted(repr(written))
