"""The warnings that name each terminal at which llguidance's lexer is stuck, or may differ from ours."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarWarning
from grammarkit.syntax.languages import any_bytes
from grammarkit.syntax.llguidance.automata import NO_BYTE, reachable, union
from grammarkit.syntax.llguidance.gaps import Lexeme
from grammarkit.syntax.llguidance.lexer import Lexer, Terminals
from grammarkit.syntax.llguidance.nodes import Json, shown
from grammarkit.syntax.llguidance.rows import Moves, Row, Rows
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Reference

_MOST_NAMED = 4
_MOST_STATES = 50  # of a number, in which to see what it goes on with
_ANY = 2 * NO_BYTE - 1
_IN_NUMBERS = b"-0123456789"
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
_APART = (
    "llguidance's lexer may read on from {} into a rival or what follows, and then reject an output",
    "let no other terminal begin as it does",
)
_EMPTY = ("llguidance may allow more ignored text where {} is empty", None)
_FULL = ("llguidance lets {} touch what follows once its count is full; here it never may", None)
_ONE_BYTE = (
    "llguidance misses a lazy match of one byte in {} after a greedy terminal, and may reject an output",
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
        self._found: dict[tuple[str, str | None], set[Lexeme]] = defaultdict(set, {_RIVALS: set()})

    def warnings(self) -> list[GrammarWarning]:
        """Those that may explain a grammar without a text come first."""
        warnings = []
        for (message, hint), found in self._found.items():
            if lexemes := sorted(found, key=lambda lexeme: lexeme.offset or 0):
                names = list(dict.fromkeys(map(_shown, lexemes)))
                listed = ", ".join(names[:_MOST_NAMED]) + " and others" * (len(names) > _MOST_NAMED)
                warnings.append(self._source.warning(message.format(listed), lexemes[0].offset or 0, hint))
        rivals = bool(self._found[_RIVALS])
        return [*warnings[:rivals], *self._endless, *warnings[rivals:]]

    def of_rivals(self, lexemes: Iterable[Lexeme]) -> None:
        self._found[_RIVALS].update(lexemes)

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
        self._of_apart(rows, moves, follows)
        for row in moves:
            for lexeme in rows.lexemes(row):
                own, terminal = lexeme.gaps[0], lexeme.terminal
                if terminal.may_be_empty and own.ignored.texts != NOTHING and (own.once or row.gaps != own):
                    self._found[_EMPTY].add(lexeme)
                is_short = terminal.kind == "lazy" and self._pool.shortest(terminal.texts) == 1
                if is_short and lexeme not in self._found[_ONE_BYTE] and self._ends_late(rows, moves, row):
                    self._found[_ONE_BYTE].add(lexeme)

    def _ends_late(self, rows: Rows, moves: Moves, row: Row) -> bool:
        """Whether the lexer may see that a terminal has ended only by the first byte of this row."""
        self._source.spend(sum(map(len, moves.values())), None)
        before = [(row, row.gaps.ignored)] if row.gaps else []
        for earlier, found in moves.items():
            before += [(earlier, min(winners)) for winners, targets in found.items() if row in targets]
        pieces = (self._lexer.pieces(rows.expected(earlier)[0], last, _ANY) for earlier, last in before)
        return any(barred for found in pieces for _, barred in found)

    def _of_apart(self, rows: Rows, moves: Moves, follows: Mapping[Lexeme, int]) -> None:
        """`%json` and `stop` rules are apart from the others here, but not in llguidance."""
        for row, found in moves.items():
            lexemes = rows.lexemes(row)
            schemas = {lexeme.terminal for lexeme in lexemes if isinstance(lexeme.written, Json)}
            for lexeme in lexemes:
                terminal = lexeme.terminal
                if terminal.kind != "apart":
                    continue
                rivals = rows.expected(row)[0] - (schemas if terminal in schemas else {terminal})
                first = self._lexer.first_bytes(terminal.texts)
                rivals = frozenset(rival for rival in rivals if first & self._lexer.first_bytes(rival.texts))
                if rivals and not self._all_begin_with(terminal.stop, rivals):
                    self._found[_APART].add(lexeme)
                if terminal.stop != NOTHING and not all(
                    not target.can_end and self._all_begin_with(terminal.stop, rows.expected(target)[0])
                    for target in found[frozenset([terminal])]
                ):
                    self._found[_STOP].add(lexeme)
        for lexeme, follow in follows.items():
            terminal = lexeme.terminal
            if isinstance(lexeme.written, Json) and follow & ~terminal.bars & self._after_number(
                terminal.texts
            ):
                self._found[_APART].add(lexeme)

    def _all_begin_with(self, stop: Expr, terminals: Terminals) -> bool:
        """llguidance hides the text of a `stop`, unless all that may come next begins with it."""
        pool = self._pool
        written = pool.concat([stop, any_bytes(pool)])
        return all(pool.is_regular(t.texts) and pool.subtract(t.texts, written) == NOTHING for t in terminals)

    def _after_number(self, values: Expr) -> int:
        """The bytes with which a number among the values can go on."""
        pool = self._pool

        def rests(texts: Expr) -> list[Expr]:
            return [rest for members, rest in pool.branches(texts) if members[0] in _IN_NUMBERS]

        states = islice(reachable(values, rests), _MOST_STATES)
        return union(self._lexer.first_bytes(rest) for rest in states if pool.is_nullable(rest))


def _shown(lexeme: Lexeme) -> str:
    written = lexeme.written
    return shown(written.name) if isinstance(written, Reference) else quoted(repr(written))
