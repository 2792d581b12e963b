"""Rules over lexemes become rules over spans, which hold just what llguidance's greedy lexer lets through.

What a lexeme may be depends on its rivals, and so on the row of the parser. There are three cases:

1. Each lexeme comes to the same in all its rows, as is usual. It is replaced, and the rules keep their shape.
2. The rows are an exact automaton. Each of them becomes a rule.
3. Neither: recursion leads to one lexeme among different rivals. It is held to all of them if a gap can keep
   it apart from what follows, which loses only spellings. If not, it is held to those that it always has.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarWarning
from grammarkit.syntax.languages import any_bytes
from grammarkit.syntax.llguidance.automata import NO_BYTE, union
from grammarkit.syntax.llguidance.lexer import Lexer, Pieces, Terminal, Terminals
from grammarkit.syntax.llguidance.neighbours import Span
from grammarkit.syntax.llguidance.nodes import shown
from grammarkit.syntax.llguidance.rows import Gaps, Lexeme, Row, Rows, TooManyRows
from grammarkit.syntax.rules.nodes import (
    EMPTY_TEXT,
    NO_TEXT,
    Compiled,
    choice,
    repeat,
    series,
    with_children,
)
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Node, Reference, Text, fold

ROOT = "%root"
_COST_OF_READING = 8
_MOST_NAMED = 4


class _Context(NamedTuple):
    """All of a row that matters to one of its lexemes."""

    expected: tuple[Terminals, ...]
    gaps: Gaps | None


class _Reading(NamedTuple):
    """What a lexeme comes to in one context."""

    gap: Pieces
    once: bool
    """The gap is one of its pieces, and not any number of them."""
    at_once: Pieces
    after_gap: Pieces


class Greedy:
    def __init__(
        self, pool: Pool, source: Source, bodies: Mapping[str, Node], start: str, leading: Gaps | None
    ) -> None:
        """`leading` is what may be skipped before the first terminal."""
        self._pool = pool
        self._source = source
        self._bodies = bodies
        self._start = start
        self._lexer = Lexer(pool)
        self._is_closed = cache(self._find_is_closed)
        self.warnings: list[GrammarWarning] = []
        try:
            self._rows = Rows(bodies, start, self._lexer, precise=True)
            self._moves = self._rows.explore(leading)
        except TooManyRows:
            self._rows = Rows(bodies, start, self._lexer, precise=False)
            self._moves = self._rows.explore(leading)
        self._contexts = {row: _Context(self._rows.expected(row), row.gaps) for row in self._moves}
        self._firsts = {row: self._first_of(row) for row in self._moves}

    def rules(self) -> dict[str, Node]:
        """Rules over `Span`s, whose `ROOT` matches the texts of the grammar."""
        follows: dict[Lexeme, int] = defaultdict(int)
        contexts: dict[Lexeme, dict[_Context, None]] = defaultdict(dict)
        for row, moves in self._moves.items():
            after: dict[Terminal, int] = defaultdict(int)
            for winners, targets in moves.items():
                follow = union(map(self._firsts.__getitem__, targets))
                after.update({terminal: after[terminal] | follow for terminal in winners})
            for lexeme in self._rows.lexemes(row):
                follows[lexeme] |= after[lexeme.terminal]
                contexts[lexeme][self._contexts[row]] = None
        readings = {
            lexeme: {self._reading(lexeme, context, follows[lexeme]) for context in found}
            for lexeme, found in contexts.items()
        }
        self._warn_of_endless(readings)
        self._warn_of_stops()
        ends = [self._contexts[row] for row in self._moves if row.can_end]
        uneven = [lexeme for lexeme, found in readings.items() if len(found) > 1]
        if (uneven or len(set(map(self._ending, ends))) > 1) and self._rows.is_exact:
            return self._rows_as_rules()
        chosen = {lexeme: next(iter(found)) for lexeme, found in readings.items()}
        chosen |= {lexeme: self._settle(lexeme, list(contexts[lexeme]), follows[lexeme]) for lexeme in uneven}
        self._warn_of_uneven(uneven)

        def replace(node: Node, parts: list[Node]) -> Node:
            if isinstance(node, Lexeme):
                return self._node(chosen[node], node) if node in chosen else NO_TEXT
            return with_children(node, parts)

        known: dict[Node, Node] = {}
        rules = {name: fold(body, replace, known) for name, body in self._bodies.items()}
        return {**rules, ROOT: series([Reference(self._start), self._last_gap(ends)])}

    def _last_gap(self, ends: list[_Context]) -> Node:
        """There may be one only if every row that can end allows it."""
        if len({end.gaps for end in ends}) != 1:
            return EMPTY_TEXT
        expected = frozenset().union(*(end.expected[0] for end in ends))
        return self._gap_node(*self._ending(_Context((expected,), ends[0].gaps)))

    def _rows_as_rules(self) -> dict[str, Node]:
        names = {row: f"%row{number}" if number else ROOT for number, row in enumerate(self._moves)}
        rules = {}
        for row, moves in self._moves.items():
            context = self._contexts[row]
            options = [self._gap_node(*self._ending(context))] if row.can_end else []
            lexemes = {lexeme.terminal: lexeme for lexeme in self._rows.lexemes(row)}
            for winners, [target] in moves.items():
                lexeme = lexemes[min(winners)]
                reading = self._reading(lexeme, context, self._firsts[target], winners)
                options.append(series([self._node(reading, lexeme), Reference(names[target])]))
            rules[names[row]] = choice(options)
        return rules

    def _first_bytes(self, terminal: Terminal) -> int:
        return self._lexer.first_bytes(terminal.texts) or NO_BYTE

    def _first_of(self, row: Row) -> int:
        return union(map(self._first_bytes, self._contexts[row].expected[0])) | NO_BYTE * row.can_end

    def _reading(
        self, lexeme: Lexeme, context: _Context, follow: int, winners: Terminals | None = None
    ) -> _Reading:
        self._source.spend(_COST_OF_READING, lexeme.offset)
        terminal, expected = lexeme.terminal, context.expected
        at_once = self._lexer.pieces(expected[0], terminal, follow, winners)
        # An outer grammar's gap does not lead into a nested one.
        if context.gaps is None or (context.gaps != lexeme.gaps[0] and context.gaps in lexeme.gaps):
            return _Reading((), False, at_once, at_once)
        after_gap = self._lexer.pieces(expected[-1], terminal, follow, winners)
        return _Reading(*self._gap(context, self._first_bytes(terminal)), at_once, after_gap)

    def _ending(self, context: _Context) -> tuple[Pieces, bool]:
        return self._gap(context, NO_BYTE) if context.gaps else ((), False)

    def _gap(self, context: _Context, follow: int) -> tuple[Pieces, bool]:
        assert context.gaps is not None
        ignored = context.gaps.ignored
        once = context.gaps.once or self._is_closed(ignored.texts)
        more = 0 if once else self._first_bytes(ignored)
        return self._lexer.pieces(context.expected[0], ignored, follow | more), once

    def _find_is_closed(self, texts: Expr) -> bool:
        """Whether two of the texts always make one, so that the lexer never finds two in a row."""
        return self._pool.subtract(self._pool.concat([texts, texts]), texts) == NOTHING

    def _settle(self, lexeme: Lexeme, contexts: list[_Context], follow: int) -> _Reading:
        """The one reading of a lexeme that has several."""
        own = lexeme.gaps[0]
        gaps = own if any(context.gaps == own for context in contexts) else None
        rivals = [frozenset(t for t in context.expected[0] if t.kind != "ignored") for context in contexts]

        def among(terminals: Terminals) -> _Reading:
            expected = (terminals | {own.ignored}, *[terminals] * own.once) if gaps else (terminals,)
            return self._reading(lexeme, _Context(expected, gaps), follow)

        strict, lenient = among(frozenset.union(*rivals)), among(frozenset.intersection(*rivals))
        if strict.at_once == lenient.at_once:
            return strict
        separators = self._lexer.first_bytes(own.ignored.texts) & follow
        kept = self._pool.alt([texts for texts, barred in strict.at_once if separators & ~barred])
        wanted = [texts for texts, _ in lenient.at_once]
        is_whole = kept != NOTHING and all(self._pool.subtract(texts, kept) == NOTHING for texts in wanted)
        return strict if is_whole else lenient

    def _node(self, reading: _Reading, lexeme: Lexeme) -> Node:
        at_once = self._pieces_node(reading.at_once, lexeme)
        if reading.after_gap == reading.at_once:
            return series([self._gap_node(reading.gap, reading.once), at_once])
        after_gap = self._pieces_node(reading.after_gap, lexeme)
        return choice([at_once, series([self._pieces_node(reading.gap, None), after_gap])])

    def _gap_node(self, pieces: Pieces, once: bool) -> Node:
        return repeat(self._pieces_node(pieces, None), 0, 1 if once else None)

    def _pieces_node(self, pieces: Pieces, lexeme: Lexeme | None) -> Node:
        options: list[Node] = []
        for texts, barred in pieces:
            is_literal = lexeme and isinstance(lexeme.written, Text) and texts == lexeme.terminal.texts
            leaf = lexeme.written if lexeme and is_literal else Compiled(texts, nullable=False)
            options.append(Span(leaf, texts, self._lexer.first_bytes(texts) or NO_BYTE, barred))
        return choice(options)

    def _warn_of_endless(self, readings: Mapping[Lexeme, Iterable[_Reading]]) -> None:
        def can_end(lexeme: Lexeme) -> bool:
            return any(reading.at_once or reading.after_gap for reading in readings[lexeme])

        ending = {lexeme.offset for lexeme in readings if can_end(lexeme)}
        endless = {lexeme.offset: lexeme for lexeme in readings if lexeme.offset not in ending}
        for offset, lexeme in endless.items():
            message = f"the greedy lexer never ends {_shown(lexeme)} here"
            hint = "it or a rival takes what should come next; `[lazy]` ends a rule at its first match"
            self.warnings.append(self._source.warning(message, offset, hint))

    def _warn_of_stops(self) -> None:
        """llguidance hides the text of a `stop`, unless all that may come next begins with it."""
        pool, hidden = self._pool, set()
        for row, moves in self._moves.items():
            for lexeme in self._rows.lexemes(row):
                if lexeme.terminal.stop == NOTHING:
                    continue
                written = pool.concat([lexeme.terminal.stop, any_bytes(pool)])
                for target in moves[frozenset([lexeme.terminal])]:
                    nexts = [terminal.texts for terminal in self._contexts[target].expected[0]]
                    if target.can_end or not all(
                        pool.is_regular(texts) and pool.subtract(texts, written) == NOTHING for texts in nexts
                    ):
                        hidden.add(lexeme.offset)
        for offset in hidden:
            message = "llguidance takes back the text of `stop`; here it is never written, and ends nothing"
            self.warnings.append(self._source.warning(message, offset, "use `suffix`, which keeps that text"))

    def _warn_of_uneven(self, uneven: list[Lexeme]) -> None:
        uneven = sorted(uneven, key=lambda lexeme: lexeme.offset or 0)
        names = list(dict.fromkeys(map(_shown, uneven)))
        listed = ", ".join(names[:_MOST_NAMED]) + " and others" * (len(names) > _MOST_NAMED)
        if uneven or not self._rows.is_precise:
            cause = "recursion or a long count" if self._rows.is_precise else "the size of this grammar"
            message = f"because of {cause}, llguidance may differ on what can touch {listed or 'a terminal'}"
            self.warnings.append(self._source.warning(message, uneven[0].offset if uneven else 0))


def _shown(lexeme: Lexeme) -> str:
    written = lexeme.written
    return shown(written.name) if isinstance(written, Reference) else quoted(repr(written))
