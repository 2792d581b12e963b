"""Rules over lexemes become rules over spans, which hold just what llguidance's greedy lexer lets through.

What a lexeme may be depends on its rivals, and so on the row of the parser. There are three cases:

1. Each lexeme comes to the same in all its rows, as is usual. It is replaced, and the rules keep their shape.
2. The rows are an exact automaton. Each of them becomes a rule.
3. Neither. The rows after each lexeme are then taken together, and the next one is held to all its rivals in
   them. More rivals only ever take texts away, so this may lose a text, but never lets a wrong one through.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cache
from typing import NamedTuple

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.syntax.llguidance.automata import NO_BYTE, union
from grammarkit.syntax.llguidance.doubts import Doubts
from grammarkit.syntax.llguidance.gaps import Gaps, Lexeme
from grammarkit.syntax.llguidance.late import late_rows, missed_matches
from grammarkit.syntax.llguidance.lexer import Lexer, Pieces, Terminal, Terminals
from grammarkit.syntax.llguidance.neighbours import Span, without_bars
from grammarkit.syntax.llguidance.rows import Row, find_rows
from grammarkit.syntax.llguidance.values import DIGITS, written_for
from grammarkit.syntax.rules.nodes import (
    EMPTY_TEXT,
    NO_TEXT,
    Compiled,
    choice,
    repeat,
    series,
    walk,
    with_children,
)
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Node, Reference, Text, fold

ROOT = "%root"
_COST_OF_READING = 8
_MOST_UNEVEN = 30  # lexemes that go by the one before; each multiplies the rules
_MOST_WORDS = 300  # of a keyword, in all its cases
# These stand before and after the whole text, as lexemes would.
_BEGIN, _END = (Lexeme(Terminal(NOTHING, "apart"), (), EMPTY_TEXT, None) for _ in range(2))


class _Context(NamedTuple):
    """All of a row that matters to one of its lexemes."""

    expected: tuple[Terminals, ...]
    gaps: Gaps | None
    is_late: bool
    """Its first byte may be what shows that the terminal before has ended."""


class _Reading(NamedTuple):
    """What a lexeme comes to in one context."""

    gap: Pieces
    once: bool
    """The gap is one of its pieces, and not any number of them."""
    at_once: Pieces
    after_gap: Pieces


class _Last(NamedTuple):
    """A lexeme as the one before: with just those of its texts that are `words`, or with all the others."""

    lexeme: Lexeme
    words: tuple[bytes, ...] = ()
    is_word: bool = False


_NO_GAP = _Reading((), False, (), ())
# For a lexeme, the readings of those that may come next.
_Next = dict[Lexeme, _Reading]


class Greedy:
    def __init__(
        self,
        pool: Pool,
        source: Source,
        bodies: Mapping[str, Node],
        start: str,
        leading: Gaps | None,
        lists: Collection[str],
    ) -> None:
        """`leading` is what may be skipped before the first terminal. `lists` are rules to be replaced."""
        self._pool = pool
        self._source = source
        self._bodies = bodies
        self._start = start
        self._lists = lists
        self._lexer = Lexer(pool)
        self._is_closed = cache(self._find_is_closed)
        self._read = cache(lambda lexeme, context: self._reading(lexeme, context, self._follows[lexeme]))
        self._rows, self._moves = find_rows(bodies, start, self._lexer, leading)
        self._is_exact = self._rows.is_exact and not lists
        late = late_rows(pool, self._lexer, self._rows, self._moves)
        self._contexts = {
            row: _Context(self._rows.expected(row), row.gaps, row in late) for row in self._moves
        }
        self._firsts = {row: self._first_of(row) for row in self._moves}
        self._lexemes = {row: self._rows.lexemes(row) + [_END] * row.can_end for row in self._moves}
        self._follows: dict[Lexeme, int] = defaultdict(int)
        self._among: dict[Lexeme, dict[_Context, None]] = defaultdict(dict)
        self._after: dict[Lexeme, dict[Terminals, set[Row]]] = defaultdict(lambda: defaultdict(set))
        for row, moves in self._moves.items():
            outcomes = defaultdict(list)
            for winners in moves:
                for terminal in winners:
                    outcomes[terminal].append(winners)
            for lexeme in self._lexemes[row]:
                self._among[lexeme][self._contexts[row]] = None
                for winners in outcomes[lexeme.terminal]:
                    self._after[lexeme][winners].update(moves[winners])
                    self._follows[lexeme] |= union(map(self._firsts.__getitem__, moves[winners]))
        self.doubts = Doubts(pool, source, self._lexer)

    def rules(self) -> dict[str, Node]:
        """Rules over `Span`s, whose `ROOT` matches the texts of the grammar."""
        readings = {
            lexeme: {self._read(lexeme, context) for context in found}
            for lexeme, found in self._among.items()
        }
        ends = {lexeme: any(r.at_once or r.after_gap for r in found) for lexeme, found in readings.items()}
        self.doubts.of_endless({lexeme: can for lexeme, can in ends.items() if lexeme is not _END})
        self.doubts.of_rows(self._rows, self._moves, self._follows)
        uneven = {lexeme for lexeme, found in readings.items() if len(found) > 1}
        self._doubt_json(readings)
        if uneven and self._is_exact:
            return self._rows_as_rules()
        keys = {
            node.terminal
            for node in walk(self._bodies[name] for name in self._lists)
            if isinstance(node, Lexeme)
        }
        if guessed := self._rows.guessed() | keys:
            self.doubts.of_rivals(lexeme for lexeme in readings if self._minds(lexeme, guessed))
        # A row that is not exact may go on where llguidance's does not, and only then may a gap follow.
        has_last_gap = not self._is_exact and any(reading.gap for reading in readings.get(_END, ()))
        final = self._rows.final_lexemes(self._lists) if has_last_gap else set()
        if final:
            uneven.add(_END)
        # The entries of a list cannot see the lexeme before them, and in flat rows it tells little.
        if self._lists or self._rows.mode == "flat" or len(uneven) > _MOST_UNEVEN:
            self.doubts.of_rivals(uneven - {_END})
            uneven &= {_END}
        lasts = self._lasts(apart=bool(uneven - {_END}))
        nexts = {last: self._next(last.lexeme, rows, uneven, final) for last, rows in lasts.items()}
        if uneven and not self._lists:
            return self._by_the_last(nexts)
        nodes = {lexeme: self._node(self._any_reading(lexeme), lexeme) for lexeme in self._among}
        if uneven and _END in nodes:
            nodes[_END] = EMPTY_TEXT
            self.doubts.of_last_gaps(
                last.lexeme for last, found in nexts.items() if found.get(_END, _NO_GAP).gap
            )
        return self._with(nodes)

    def as_keys(self, lexemes: list[Lexeme]) -> tuple[Node, list[int]] | None:
        """The gap before any of these, and what each bars. `None` unless each keeps its text."""
        if not all(lexeme in self._among for lexeme in lexemes):
            return None
        context = _together([context for lexeme in lexemes for context in self._among[lexeme]])
        readings = [self._read(lexeme, context) for lexeme in lexemes]
        if any(len(reading.at_once) != 1 or reading.after_gap != reading.at_once for reading in readings):
            return None
        first = union(self._first_bytes(lexeme.terminal) for lexeme in lexemes)
        gap = self._gap(context, first) if all(reading.gap for reading in readings) else ((), False)
        return self._gap_node(*gap), [reading.at_once[0][1] for reading in readings]

    def _doubt_json(self, readings: Mapping[Lexeme, set[_Reading]]) -> None:
        """The lexer is taken to read any string or number. A rival may lose by that, as may a number."""
        wide = [k for k in readings if k.values != NOTHING and k.terminal.kind == "greedy"]
        terminals = frozenset(lexeme.terminal for lexeme in wide)
        if wide:
            self.doubts.of_json(k for k in readings if k.values == NOTHING and self._minds(k, terminals))
        self.doubts.of_json(k for k in wide if self._first_bytes(k.terminal) & self._follows[k] & DIGITS)

    def _minds(self, lexeme: Lexeme, rivals: Terminals) -> bool:
        """Whether it would come to anything else without these."""
        others = rivals - {lexeme.terminal}
        return lexeme is not _END and any(
            self._read(lexeme, context)
            != self._read(
                lexeme, context._replace(expected=tuple(found - others for found in context.expected))
            )
            for context in self._among[lexeme]
        )

    def _lasts(self, *, apart: bool) -> dict[_Last, set[Row]]:
        """The rows after each lexeme. A name that spells a keyword leads to more, so is best `apart`."""

        @cache
        def words(terminal: Terminal) -> list[bytes]:
            is_finite = apart and terminal.kind == "greedy" and self._pool.longest(terminal.texts) is not None
            found = self._pool.texts(terminal.texts, _MOST_WORDS) if is_finite else []
            self._source.spend(len(found), None)
            return found if len(found) < _MOST_WORDS else []

        lasts = {_Last(_BEGIN): set(self._rows.first_rows)}
        for lexeme in self._among:
            after = self._after[lexeme]
            rows = set().union(*after.values())
            plain = set().union(*(found for winners, found in after.items() if not any(map(words, winners))))
            if not plain or plain == rows:
                lasts[_Last(lexeme)] = rows
                continue
            spelt = tuple(sorted({word for winners in after for rival in winners for word in words(rival)}))
            lasts |= {_Last(lexeme, spelt): plain, _Last(lexeme, spelt, is_word=True): rows}
        return lasts

    def _next(self, last: Lexeme, rows: set[Row], uneven: set[Lexeme], final: set[Lexeme]) -> _Next:
        contexts = defaultdict(set)
        for row in rows if uneven else ():
            self._source.spend(1 + len(self._lexemes[row]) // 4, last.offset)
            for lexeme in uneven.intersection(self._lexemes[row]):
                contexts[lexeme].add(self._contexts[row])
        found = {lexeme: self._settle(lexeme, among) for lexeme, among in contexts.items()}
        if last in final and _END in found:
            found[_END] = _NO_GAP
        unsure = {k for k, reading in found.items() if any(self._read(k, c) != reading for c in contexts[k])}
        self.doubts.of_rivals(unsure - {_END})
        self.doubts.of_last_gaps([last] if _END in unsure else [])
        return found

    def _settle(self, lexeme: Lexeme, contexts: Collection[_Context]) -> _Reading:
        """A reading that is right in all the contexts."""
        reading, *others = {self._read(lexeme, context) for context in contexts}
        return self._read(lexeme, _together(contexts)) if others else reading

    def _by_the_last(self, nexts: Mapping[_Last, _Next]) -> dict[str, Node]:
        """Lexemes that agree on what comes next share a mark. A reading stands only after its own marks.

        A mark is a bit, which a lexeme bars unless it is its own. The lowest bit is never barred.
        """
        agreed: list[_Next] = []
        marks = {}
        for last, wanted in nexts.items():
            self._source.spend(len(agreed), last.lexeme.offset)
            fitting = (
                n for n, found in enumerate(agreed) if all(found.get(k, v) == v for k, v in wanted.items())
            )
            if (number := next(fitting, len(agreed))) == len(agreed):
                agreed.append({})
            agreed[number].update(wanted)
            marks[last] = 2 << number
        spans: dict[Lexeme, list[Node]] = defaultdict(list)
        for last, wanted in nexts.items():
            lexeme = last.lexeme
            readings = {2 << number: found[lexeme] for number, found in enumerate(agreed) if lexeme in found}
            if len(set(readings.values())) <= 1:
                readings = {1: next(iter(readings.values()), None) or self._any_reading(lexeme)}
            nodes = {reading: self._node(self._part(reading, last), lexeme) for reading in readings.values()}
            barred = (2 << len(agreed)) - 2 - marks[last] if wanted else 0
            spans[lexeme] += [Span(nodes[reading], None, mark, barred) for mark, reading in readings.items()]
        return without_bars(self._pool, self._with({k: choice(found) for k, found in spans.items()}), [ROOT])

    def _part(self, reading: _Reading, last: _Last) -> _Reading:
        pool = self._pool

        def narrowed(texts: Expr) -> Expr:
            self._source.spend(len(last.words), last.lexeme.offset)
            words = [word for word in last.words if pool.matches(texts, word)]
            return pool.words(words) if last.is_word else pool.excluding(texts, words)

        def part(pieces: Pieces) -> Pieces:
            return tuple((kept, barred) for texts, barred in pieces if (kept := narrowed(texts)) != NOTHING)

        if not last.words:
            return reading
        return reading._replace(at_once=part(reading.at_once), after_gap=part(reading.after_gap))

    def _any_reading(self, lexeme: Lexeme) -> _Reading:
        return self._settle(lexeme, self._among[lexeme]) if lexeme is not _BEGIN else _NO_GAP

    def _with(self, nodes: Mapping[Lexeme, Node]) -> dict[str, Node]:
        def replace(node: Node, parts: list[Node]) -> Node:
            return nodes.get(node, NO_TEXT) if isinstance(node, Lexeme) else with_children(node, parts)

        known: dict[Node, Node] = {}
        rules = {name: fold(body, replace, known) for name, body in self._bodies.items()}
        whole = [nodes.get(_BEGIN, EMPTY_TEXT), Reference(self._start), nodes.get(_END, NO_TEXT)]
        return {**rules, ROOT: series(whole)}

    def _rows_as_rules(self) -> dict[str, Node]:
        names = {row: f"%row{number}" if number else ROOT for number, row in enumerate(self._moves)}
        rules = {}
        for row, moves in self._moves.items():
            context = self._contexts[row]
            options = [self._node(self._read(_END, context), _END)] if row.can_end else []
            lexemes = defaultdict(list)
            for lexeme in self._rows.lexemes(row):
                lexemes[lexeme.terminal].append(lexeme)
            for winners, [target] in moves.items():
                by_values = {
                    lexeme.values: lexeme for one in sorted(winners)[::-1] for lexeme in lexemes[one]
                }
                for lexeme in by_values.values():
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
        if lexeme is _END:
            return _Reading(*self._gap(context, NO_BYTE), (), ()) if context.gaps else _NO_GAP
        at_once = self._pieces(lexeme, context.expected[0], context, follow, winners)
        is_inside = lexeme.terminal.kind == "inside"
        if context.gaps is None or is_inside or not self._rows.nesting.leads_to(context.gaps, lexeme):
            return _Reading((), False, at_once, at_once)
        after_gap = self._pieces(lexeme, context.expected[-1], context, follow, winners)
        return _Reading(*self._gap(context, self._first_bytes(lexeme.terminal)), at_once, after_gap)

    def _pieces(
        self, lexeme: Lexeme, expected: Terminals, context: _Context, follow: int, winners: Terminals | None
    ) -> Pieces:
        pool, terminal = self._pool, lexeme.terminal
        pieces = self._lexer.pieces(expected, terminal, follow, winners)
        if not context.is_late or terminal.kind != "lazy":
            return pieces
        missed = missed_matches(pool, expected, terminal)
        if any(missed.values()):
            self.doubts.of_missed(lexeme)
        wrong = [match for match, before in missed.items() if before & follow]
        return tuple(
            (kept, barred) for texts, barred in pieces if (kept := pool.excluding(texts, wrong)) != NOTHING
        )

    def _gap(self, context: _Context, follow: int) -> tuple[Pieces, bool]:
        assert context.gaps is not None
        ignored = context.gaps.ignored
        once = context.gaps.once or self._is_closed(ignored.texts)
        more = 0 if once else self._first_bytes(ignored)
        return self._lexer.pieces(context.expected[0], ignored, follow | more), once

    def _find_is_closed(self, texts: Expr) -> bool:
        """Whether two of the texts always make one, so that the lexer never finds two in a row."""
        return self._pool.subtract(self._pool.concat([texts, texts]), texts) == NOTHING

    def _node(self, reading: _Reading, lexeme: Lexeme) -> Node:
        if lexeme in (_BEGIN, _END):
            return self._gap_node(reading.gap, reading.once)
        at_once = self._pieces_node(reading.at_once, lexeme)
        if reading.after_gap == reading.at_once:
            return series([self._gap_node(reading.gap, reading.once), at_once])
        after_gap = self._pieces_node(reading.after_gap, lexeme)
        return choice([at_once, series([self._pieces_node(reading.gap, None), after_gap])])

    def _gap_node(self, pieces: Pieces, once: bool) -> Node:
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


def _together(contexts: Collection[_Context]) -> _Context:
    """All their rivals, and the gaps if they all have the same."""
    gaps, *others = {context.gaps for context in contexts}
    expected = tuple(frozenset().union(*(context.expected[side] for context in contexts)) for side in (0, -1))
    return _Context(expected, None if others else gaps, any(context.is_late for context in contexts))
