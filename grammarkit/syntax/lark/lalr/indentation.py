"""What lark's `Indenter` does: it drops line breaks inside brackets, and counts columns after the others.

Whether a state of the parser is inside brackets is made part of that state. The columns are the core's: a
line break is cut into its *head*, up to its last line feed, and a tail whose blanks are read one by one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.expressions.meter import spend
from grammarkit.syntax.lark.lalr.table import State, Table, written_name
from grammarkit.syntax.lark.options import Indentation
from grammarkit.syntax.lark.outline import Outline
from grammarkit.syntax.rules.guards import Guards, automaton, bits_of
from grammarkit.syntax.source import quoted

_LINE_FEED, _SPACE, _TAB = (bits_of(blank) for blank in (b"\n", b" ", b"\t"))


def check_balance(outline: Outline, table: Table, indentation: Indentation) -> None:
    """The Indenter counts tokens. Only with balanced rules is that count a fact about the parser's stack."""
    pairs = [
        ("bracket", indentation.opening, indentation.closing),
        ("block", [indentation.indent], [indentation.dedent]),
    ]
    for name, symbols in table.productions:
        for what, opening, closing in pairs:
            depths = _depths(symbols, opening, closing)
            if min(depths) < 0 or depths[-1]:
                written = written_name(name)
                raise outline.source.unsupported(
                    f"the rule {quoted(written)} opens or closes a {what}, but not both",
                    outline.place(written) or 0,
                    "with an Indenter, write both ends in one rule",
                )


def _depths(symbols: Sequence[str], opening: Collection[str], closing: Collection[str]) -> list[int]:
    return list(accumulate((1 if s in opening else -(s in closing) for s in symbols), initial=0))


def with_brackets(states: Sequence[State], indentation: Indentation) -> list[tuple[State, bool]]:
    """A copy of each state for the depths at which it is met, and whether that is inside brackets.

    The rules that a state is inside can close only the brackets that they opened. One more than that keeps
    it inside whatever they do, so no deeper copy is needed.
    """
    opening, closing = indentation.opening, indentation.closing
    deepest = [
        1 + max((_depths(begun, opening, closing)[-1] for begun in state.begun), default=0)
        for state in states
    ]
    numbers = {(0, 0): 0}
    copies = []
    for number, depth in (found := [(0, 0)]):
        shifts = {}
        for symbol, target in states[number].shifts.items():
            key = (target, min(depth + _depths([symbol], opening, closing)[-1], deepest[target]))
            if numbers.setdefault(key, len(found)) == len(found):
                found.append(key)
            shifts[symbol] = numbers[key]
        spend(2 * len(shifts))
        copies.append((states[number]._replace(shifts=shifts), depth > 0))
    return copies


class LineBreaks:
    """Cuts up the texts of line breaks. A *rest* is what is left of them inside their last line."""

    def __init__(self, pool: Pool, guards: Guards, texts: Expr, tab_width: int) -> None:
        """The core needs a blank of one column. Where the `texts` hold no space, a tab can count as that."""
        self._pool = pool
        self._guards = guards
        has_spaces = any(guards.first(at) & _SPACE for at in self._reached(texts, -1))
        self._unit = _SPACE if has_spaces else _TAB
        self._widths = {_SPACE: 1, _TAB: tab_width} if has_spaces else {_TAB: 1}

    def heads(self, texts: Expr) -> list[tuple[Expr, Expr]]:
        """Each head, with its rest.

        The core counts on this: if a line can begin right after a head, it can begin at every column.
        """
        branches = self._guards.branches
        states = self._reached(texts, -1)
        rests = dict.fromkeys(rest for at in states for members, rest in branches(at) if members & _LINE_FEED)
        line_feed = self._pool.literal(b"\n")

        def head(rest: Expr) -> Expr:
            return self._paths(
                texts, -1, lambda at: line_feed if self._after(at, _LINE_FEED) == rest else NOTHING
            )

        return [(head(rest), rest) for rest in rests if not self._is_rigid(rest)]

    def blanks(self, rest: Expr) -> Iterator[tuple[Expr, Expr, int]]:
        """Each blank that can come next, with the rest after it and its width."""
        for blank, width in self._widths.items():
            if (after := self._after(rest, blank)) != NOTHING:
                yield self._guards.byte_set(blank), after, width

    def runs(self, rest: Expr) -> Iterator[tuple[Expr, Expr]]:
        """The same for texts without blanks. The Indenter also counts the blanks in a last comment."""
        pool, unseen = self._pool, ~(_LINE_FEED | _SPACE | _TAB)
        for end in self._reached(rest, unseen):
            if pool.is_nullable(end) or any(self.blanks(end)):
                texts = self._paths(rest, unseen, {end: EMPTY}.get)
                if (run := pool.subtract(texts, EMPTY)) != NOTHING:
                    yield run, end

    def _after(self, rest: Expr, byte: int) -> Expr:
        return next((after for members, after in self._guards.branches(rest) if members & byte), NOTHING)

    def _is_rigid(self, rest: Expr) -> bool:
        may_end, unit = self._pool.is_nullable, self._unit
        indented = self._reached(rest, unit)
        return may_end(rest) and not all(may_end(at) and self._after(at, unit) != NOTHING for at in indented)

    def _reached(self, start: Expr, allowed: int) -> list[Expr]:
        seen = {start}
        for state in (states := [start]):
            for members, rest in self._guards.branches(state):
                if members & allowed and rest not in seen:
                    seen.add(rest)
                    states.append(rest)
        return states

    def _paths(self, start: Expr, allowed: int, ending: Callable[[Expr], Expr | None]) -> Expr:
        def edges(state: Expr) -> list[tuple[Expr, Expr]]:
            branches = self._guards.branches(state)
            return [
                (self._guards.byte_set(each & allowed), rest) for each, rest in branches if each & allowed
            ]

        return automaton(self._pool, start, edges, lambda state: ending(state) or NOTHING)
