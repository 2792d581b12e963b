"""What one lexeme comes to among its rivals: the texts that are left of it, and the gap that may lead it."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.syntax.llguidance.automata import NO_BYTE
from grammarkit.syntax.llguidance.doubts import Doubts
from grammarkit.syntax.llguidance.gaps import Gaps, Lexeme
from grammarkit.syntax.llguidance.late import missed_matches
from grammarkit.syntax.llguidance.lexer import Lexer, Pieces, Terminal, Terminals
from grammarkit.syntax.llguidance.neighbours import Span
from grammarkit.syntax.llguidance.rows import Rows
from grammarkit.syntax.llguidance.values import written_for
from grammarkit.syntax.rules.nodes import EMPTY_TEXT, Compiled, choice, repeat, series
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Node, Text

_COST_OF_READING = 8
# These stand before and after the whole text, as lexemes would.
BEGIN, END = (Lexeme(Terminal(NOTHING, "apart"), (), EMPTY_TEXT, None) for _ in range(2))


class Context(NamedTuple):
    """All of a row that matters to one of its lexemes."""

    expected: tuple[Terminals, ...]
    gaps: Gaps | None
    is_late: bool
    """Its first byte may be what shows that the terminal before has ended."""


class Reading(NamedTuple):
    """What a lexeme comes to in one context."""

    gap: Pieces
    once: bool
    """The gap is one of its pieces, and not any number of them."""
    at_once: Pieces
    after_gap: Pieces


NO_GAP = Reading((), False, (), ())


class Readings:
    def __init__(self, pool: Pool, source: Source, lexer: Lexer, rows: Rows, doubts: Doubts) -> None:
        self._pool = pool
        self._source = source
        self._lexer = lexer
        self._rows = rows
        self._doubts = doubts
        self._is_closed = cache(self._find_is_closed)

    def first_bytes(self, terminal: Terminal) -> int:
        return self._lexer.first_bytes(terminal.texts) or NO_BYTE

    def of(self, lexeme: Lexeme, context: Context, follow: int, winners: Terminals | None = None) -> Reading:
        self._source.spend(_COST_OF_READING, lexeme.offset)
        if lexeme is END:
            return Reading(*self.gap(context, NO_BYTE), (), ()) if context.gaps else NO_GAP
        at_once = self._pieces(lexeme, context.expected[0], context, follow, winners)
        is_inside = lexeme.terminal.kind == "inside"
        if context.gaps is None or is_inside or not self._rows.nesting.leads_to(context.gaps, lexeme):
            return Reading((), False, at_once, at_once)
        after_gap = self._pieces(lexeme, context.expected[-1], context, follow, winners)
        return Reading(*self.gap(context, self.first_bytes(lexeme.terminal)), at_once, after_gap)

    def _pieces(
        self, lexeme: Lexeme, expected: Terminals, context: Context, follow: int, winners: Terminals | None
    ) -> Pieces:
        pool, terminal = self._pool, lexeme.terminal
        pieces = self._lexer.pieces(expected, terminal, follow, winners)
        if not context.is_late or terminal.kind != "lazy":
            return pieces
        missed = missed_matches(pool, expected, terminal)
        if any(missed.values()):
            self._doubts.of_missed(lexeme)
        wrong = [match for match, before in missed.items() if before & follow]
        return tuple(
            (kept, barred) for texts, barred in pieces if (kept := pool.excluding(texts, wrong)) != NOTHING
        )

    def gap(self, context: Context, follow: int) -> tuple[Pieces, bool]:
        assert context.gaps is not None
        ignored = context.gaps.ignored
        once = context.gaps.once or self._is_closed(ignored.texts)
        more = 0 if once else self.first_bytes(ignored)
        return self._lexer.pieces(context.expected[0], ignored, follow | more), once

    def _find_is_closed(self, texts: Expr) -> bool:
        """Whether two of the texts always make one, so that the lexer never finds two in a row."""
        return self._pool.subtract(self._pool.concat([texts, texts]), texts) == NOTHING

    def node(self, reading: Reading, lexeme: Lexeme) -> Node:
        if lexeme in (BEGIN, END):
            return self.gap_node(reading.gap, reading.once)
        at_once = self._pieces_node(reading.at_once, lexeme)
        if reading.after_gap == reading.at_once:
            return series([self.gap_node(reading.gap, reading.once), at_once])
        after_gap = self._pieces_node(reading.after_gap, lexeme)
        return choice([at_once, series([self._pieces_node(reading.gap, None), after_gap])])

    def gap_node(self, pieces: Pieces, once: bool) -> Node:
        return repeat(self._pieces_node(pieces, None), 0, 1 if once else None)

    def _pieces_node(self, pieces: Pieces, lexeme: Lexeme | None) -> Node:
        pool = self._pool
        options: list[Node] = []
        for read, barred in pieces:
            texts = written_for(pool, lexeme, read) if lexeme and lexeme.values != NOTHING else read
            if read == EMPTY:
                options.append(Span(EMPTY_TEXT, None, NO_BYTE, barred))
            elif pool.is_nullable(texts):  # only before a `stop`, which bars nothing
                options.append(EMPTY_TEXT)
            if (texts := pool.excluding(texts, [b""]) if pool.is_nullable(texts) else texts) != NOTHING:
                is_literal = lexeme and isinstance(lexeme.written, Text) and texts == lexeme.terminal.texts
                leaf = lexeme.written if lexeme and is_literal else Compiled(texts, nullable=False)
                options.append(Span(leaf, texts, self._lexer.first_bytes(texts) or NO_BYTE, barred))
        return choice(options)


def together(contexts: Collection[Context]) -> Context:
    """All their rivals, and the gaps if they all have the same."""
    gaps, *others = {context.gaps for context in contexts}
    expected = tuple(frozenset().union(*(context.expected[side] for context in contexts)) for side in (0, -1))
    return Context(expected, None if others else gaps, any(context.is_late for context in contexts))
