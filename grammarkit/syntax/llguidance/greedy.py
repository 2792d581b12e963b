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

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.syntax.llguidance.automata import NO_BYTE, union
from grammarkit.syntax.llguidance.doubts import Doubts
from grammarkit.syntax.llguidance.gaps import Gaps, Lexeme
from grammarkit.syntax.llguidance.late import late_rows
from grammarkit.syntax.llguidance.lexer import Lexer, Pieces, Terminal, Terminals
from grammarkit.syntax.llguidance.neighbours import Span, without_bars
from grammarkit.syntax.llguidance.readings import BEGIN, END, NO_GAP, Context, Reading, Readings, together
from grammarkit.syntax.llguidance.rows import Row, find_rows
from grammarkit.syntax.llguidance.values import DIGITS
from grammarkit.syntax.rules.nodes import (
    EMPTY_TEXT,
    NO_TEXT,
    choice,
    series,
    walk,
    with_children,
)
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Node, Reference, fold

ROOT = "%root"
_MOST_UNEVEN = 30  # lexemes that go by the one before; each multiplies the rules
_MOST_WORDS = 300  # of a keyword, in all its cases


class _Last(NamedTuple):
    """A lexeme as the one before: with just those of its texts that are `words`, or with all the others."""

    lexeme: Lexeme
    words: tuple[bytes, ...] = ()
    is_word: bool = False


# For a lexeme, the readings of those that may come next.
_Next = dict[Lexeme, Reading]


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
        self._read = cache(lambda lexeme, context: self._readings.of(lexeme, context, self._follows[lexeme]))
        self._rows, self._moves = find_rows(bodies, start, self._lexer, leading)
        self.doubts = Doubts(pool, source, self._lexer)
        self._readings = Readings(pool, source, self._lexer, self._rows, self.doubts)
        self._is_exact = self._rows.is_exact and not lists
        late = late_rows(pool, self._lexer, self._rows, self._moves)
        self._contexts = {
            row: Context(self._rows.expected(row), row.gaps, row in late) for row in self._moves
        }
        self._firsts = {row: self._first_of(row) for row in self._moves}
        self._lexemes = {row: self._rows.lexemes(row) + [END] * row.can_end for row in self._moves}
        self._follows: dict[Lexeme, int] = defaultdict(int)
        self._among: dict[Lexeme, dict[Context, None]] = defaultdict(dict)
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

    def rules(self) -> dict[str, Node]:
        """Rules over `Span`s, whose `ROOT` matches the texts of the grammar."""
        readings = {
            lexeme: {self._read(lexeme, context) for context in found}
            for lexeme, found in self._among.items()
        }
        ends = {lexeme: any(r.at_once or r.after_gap for r in found) for lexeme, found in readings.items()}
        self.doubts.of_endless({lexeme: can for lexeme, can in ends.items() if lexeme is not END})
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
        has_last_gap = not self._is_exact and any(reading.gap for reading in readings.get(END, ()))
        final = self._rows.final_lexemes(self._lists) if has_last_gap else set()
        if final:
            uneven.add(END)
        # The entries of a list cannot see the lexeme before them, and in flat rows it tells little.
        if self._lists or self._rows.mode == "flat" or len(uneven) > _MOST_UNEVEN:
            self.doubts.of_rivals(uneven - {END})
            uneven &= {END}
        lasts = self._lasts(apart=bool(uneven - {END}))
        nexts = {last: self._next(last.lexeme, rows, uneven, final) for last, rows in lasts.items()}
        if uneven and not self._lists:
            return self._by_the_last(nexts)
        nodes = {lexeme: self._readings.node(self._any_reading(lexeme), lexeme) for lexeme in self._among}
        if uneven and END in nodes:
            nodes[END] = EMPTY_TEXT
            self.doubts.of_last_gaps(
                last.lexeme for last, found in nexts.items() if found.get(END, NO_GAP).gap
            )
        return self._with(nodes)

    def as_keys(self, lexemes: list[Lexeme]) -> tuple[Node, list[int]] | None:
        """The gap before any of these, and what each bars. `None` unless each keeps its text."""
        if not all(lexeme in self._among for lexeme in lexemes):
            return None
        context = together([context for lexeme in lexemes for context in self._among[lexeme]])
        readings = [self._read(lexeme, context) for lexeme in lexemes]
        if any(len(reading.at_once) != 1 or reading.after_gap != reading.at_once for reading in readings):
            return None
        first = union(self._readings.first_bytes(lexeme.terminal) for lexeme in lexemes)
        gap = self._readings.gap(context, first) if all(reading.gap for reading in readings) else ((), False)
        return self._readings.gap_node(*gap), [reading.at_once[0][1] for reading in readings]

    def _doubt_json(self, readings: Mapping[Lexeme, set[Reading]]) -> None:
        """The lexer is taken to read any string or number. A rival may lose by that, as may a number."""
        wide = [k for k in readings if k.values != NOTHING and k.terminal.kind == "greedy"]
        terminals = frozenset(lexeme.terminal for lexeme in wide)
        if wide:
            self.doubts.of_json(k for k in readings if k.values == NOTHING and self._minds(k, terminals))
        self.doubts.of_json(
            k for k in wide if self._readings.first_bytes(k.terminal) & self._follows[k] & DIGITS
        )

    def _minds(self, lexeme: Lexeme, rivals: Terminals) -> bool:
        """Whether it would come to anything else without these."""
        others = rivals - {lexeme.terminal}
        return lexeme is not END and any(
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

        lasts = {_Last(BEGIN): set(self._rows.first_rows)}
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
        if last in final and END in found:
            found[END] = NO_GAP
        unsure = {k for k, reading in found.items() if any(self._read(k, c) != reading for c in contexts[k])}
        self.doubts.of_rivals(unsure - {END})
        self.doubts.of_last_gaps([last] if END in unsure else [])
        return found

    def _settle(self, lexeme: Lexeme, contexts: Collection[Context]) -> Reading:
        """A reading that is right in all the contexts."""
        reading, *others = {self._read(lexeme, context) for context in contexts}
        return self._read(lexeme, together(contexts)) if others else reading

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
            nodes = {
                reading: self._readings.node(self._part(reading, last), lexeme)
                for reading in readings.values()
            }
            barred = (2 << len(agreed)) - 2 - marks[last] if wanted else 0
            spans[lexeme] += [Span(nodes[reading], None, mark, barred) for mark, reading in readings.items()]
        return without_bars(self._pool, self._with({k: choice(found) for k, found in spans.items()}), [ROOT])

    def _part(self, reading: Reading, last: _Last) -> Reading:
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

    def _any_reading(self, lexeme: Lexeme) -> Reading:
        return self._settle(lexeme, self._among[lexeme]) if lexeme is not BEGIN else NO_GAP

    def _with(self, nodes: Mapping[Lexeme, Node]) -> dict[str, Node]:
        def replace(node: Node, parts: list[Node]) -> Node:
            return nodes.get(node, NO_TEXT) if isinstance(node, Lexeme) else with_children(node, parts)

        known: dict[Node, Node] = {}
        rules = {name: fold(body, replace, known) for name, body in self._bodies.items()}
        whole = [nodes.get(BEGIN, EMPTY_TEXT), Reference(self._start), nodes.get(END, NO_TEXT)]
        return {**rules, ROOT: series(whole)}

    def _rows_as_rules(self) -> dict[str, Node]:
        names = {row: f"%row{number}" if number else ROOT for number, row in enumerate(self._moves)}
        rules = {}
        for row, moves in self._moves.items():
            context = self._contexts[row]
            options = [self._readings.node(self._read(END, context), END)] if row.can_end else []
            lexemes = defaultdict(list)
            for lexeme in self._rows.lexemes(row):
                lexemes[lexeme.terminal].append(lexeme)
            for winners, [target] in moves.items():
                by_values = {
                    lexeme.values: lexeme for one in sorted(winners)[::-1] for lexeme in lexemes[one]
                }
                for lexeme in by_values.values():
                    reading = self._readings.of(lexeme, context, self._firsts[target], winners)
                    options.append(series([self._readings.node(reading, lexeme), Reference(names[target])]))
            rules[names[row]] = choice(options)
        return rules

    def _first_of(self, row: Row) -> int:
        return union(map(self._readings.first_bytes, self._contexts[row].expected[0])) | NO_BYTE * row.can_end
