"""The sets of terminals that llguidance's parser can expect at once: the rows of its Earley table.

Each rule becomes a graph of *points*. A *thread* is a point with a stack of the calls that led to it, and a
*row* holds the threads that wait for a terminal. The rows that the lexer can lead to make a finite automaton,
because a call between rules that are recursive together pushes nothing. Such a rule may instead return to any
of those calls, and that is exact if all of them are last in their rules, or all are first.

A call with text on both sides, as in `"(" sum ")"`, is *nested*. Each nested call that a rule may return to
makes a row of its own, and so does leaving them all: `)` is then no rival of what follows the whole sum.
That is right only while all readings of a text are equally deep in nested calls, so each thread has a
*level*: how much deeper it is than the terminal before. If two levels ever read the same text, the rows
become *rough*, and hold all that may follow at any depth. Either way, each row of llguidance's is part of one
of these.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Literal, NamedTuple

from grammarkit.core import NOTHING
from grammarkit.expressions.meter import spend
from grammarkit.syntax.llguidance.automata import reachable
from grammarkit.syntax.llguidance.gaps import Gaps, Lexeme, Nesting
from grammarkit.syntax.llguidance.lexer import Lexer, Terminals
from grammarkit.syntax.rules.analysis import components, nullable_nodes
from grammarkit.syntax.rules.nodes import references, repeat
from grammarkit.syntax.tree import Choice, Node, Reference, Repeat, Series

_MOST_UNROLLED = 100
_PRECISE_STEPS = 150_000
_STEPS_PER_RULE = 200
_COST_OF_POINT = 4


class Row(NamedTuple):
    threads: frozenset[_Thread]
    can_end: bool
    gaps: Gaps | None
    """What may be skipped here."""


Moves = dict[Row, dict[Terminals, list[Row]]]
_Mode = Literal["precise", "rough", "flat"]
_Thread = tuple[int, int, int]  # a point; the number of a stack, of which 0 is the empty one; and a level
_END: _Thread = (-1, 0, 0)


class _Coarser(Exception):
    """The rows must be found again, in another mode."""


def find_rows(
    bodies: Mapping[str, Node], start: str, lexer: Lexer, leading: Gaps | None, mode: _Mode = "precise"
) -> tuple[Rows, Moves]:
    try:
        rows = Rows(bodies, start, lexer, mode)
        return rows, rows.explore(leading)
    except _Coarser as coarser:
        return find_rows(bodies, start, lexer, leading, *coarser.args)


class _Place(NamedTuple):
    """A node of a rule, with the point that comes after it."""

    node: Node
    after: int
    is_first: bool
    is_last: bool
    """The rest of the rule may be empty."""

    @property
    def is_nested(self) -> bool:
        return not self.is_first and not self.is_last


class Rows:
    """If `flat`, they are rough, counts are loops and no call pushes anything. That bounds their number."""

    def __init__(self, bodies: Mapping[str, Node], start: str, lexer: Lexer, mode: _Mode) -> None:
        self._lexer = lexer
        self.mode = mode
        precise = mode != "flat"
        self._steps = 0
        self._is_settled = False
        self._has_long_count = False
        self._has_parted = False
        self._nullable = nullable_nodes(bodies)
        groups = list(components([start], lambda name: references(bodies[name])))
        self._group = {name: number * precise for number, group in enumerate(groups) for name in group}
        self.is_exact = precise
        """Whether the automaton has the very language of the rules."""
        self.first_rows: list[Row] = []

        self._points: dict[_Place | str, int] = {}
        self._jumps: dict[int, list[int]] = defaultdict(list)
        self._calls: dict[int, tuple[str, str, _Place]] = {}  # the caller, the callee, and the call
        self._reads: dict[int, tuple[Lexeme, int]] = {}
        self._returns: dict[str, list[_Place]] = defaultdict(list)  # the calls of a rule from its own group
        self._ends = {self._points.setdefault(name, len(self._points)): name for name in self._group}
        self._entries = {name: self._add_rule(name, bodies[name]) for name in self._group}
        calls = [(self._group[name], call) for name, found in self._returns.items() for call in found]
        # The groups with a call that is not the very last of its rule, and those with a nested call.
        self._returning = {group for group, call in calls if call.after not in self._ends}
        self._nesting = {group for group, call in calls if call.is_nested}
        self.is_exact &= all(call.is_first for group, call in calls if group in self._returning)

        self.nesting = Nesting((lexeme for lexeme, _ in self._reads.values()), is_exact=self.is_exact)

        self._frames: list[tuple[int, str, int]] = [(-1, "", 0)]  # where to go on, the rule, the stack below
        self._stacks: dict[tuple[int, str, int], int] = {}
        self._ahead = cache(self._find_ahead)
        self._opening = cache(self._find_opening)
        self._closures = cache(self._close)
        self._start = start
        self._is_nullable = bodies[start] in self._nullable

    def explore(self, gaps: Gaps | None) -> Moves:
        """Each row, the first one first, with the rows after each set of terminals that can win in it."""
        threads = self._opening((self._entries[self._start], self._push(-1, self._start, 0), 0))
        allowed = self.nesting.at_first(gaps, self._reading(threads))
        self.first_rows = [self._row(threads | {_END} if self._is_nullable else threads, g) for g in allowed]
        found: Moves = {row: {} for row in self.first_rows}
        rows = list(found)
        for row in rows:
            waiting = defaultdict(list)
            for thread in row.threads:
                waiting[self._reads[thread[0]][0].terminal].append(thread)
            outcomes = set().union(*map(self._lexer.outcomes, self.expected(row)))
            self._spend(3 * len(row.threads) + len(outcomes))
            for winners in sorted(outcomes, key=sorted):
                if moved := frozenset(thread for terminal in winners for thread in waiting.get(terminal, ())):
                    found[row][winners] = self._closures(moved)
                    rows += [new for new in found[row][winners] if new not in found]
                    found.update({new: {} for new in found[row][winners] if new not in found})
        self.is_exact &= not self.nesting.is_mixed
        self._is_settled = True
        return found

    def lexemes(self, row: Row) -> list[Lexeme]:
        return list(dict.fromkeys(self._reading(row.threads)))

    def expected(self, row: Row) -> tuple[Terminals, ...]:
        """What the lexer runs in a row and, if that differs, after the one gap that the row allows."""
        terminals = frozenset(self._reads[point][0].terminal for point, _, _ in row.threads)
        if row.gaps is None:
            return (terminals,)
        return (terminals | {row.gaps.ignored}, *[terminals] * row.gaps.once)

    def guessed(self) -> Terminals:
        """The terminals that a row may hold for no reason, other than after a nested call."""
        own = [c for c in self._calls.values() if self._group[c[0]] == self._group[c[1]]]
        # A rule that is called first may seem to end its caller, if it is called last too.
        first = {name for caller, name, call in own if call.is_first and not call.is_last and caller != name}
        may_leave = any(name in first and call.is_last for _, name, call in own)
        is_wide = self.mode != "precise" or self._has_long_count or self._has_parted
        if is_wide or (may_leave and not self.is_exact):
            return frozenset(lexeme.terminal for lexeme, _ in self._reads.values())
        afters = [call.after for _, _, call in own if not call.is_nested]
        threads = (thread for after in afters for thread in self._opening((after, 0, 0)))
        return frozenset(() if self.is_exact else (self._reads[point][0].terminal for point, _, _ in threads))

    def final_lexemes(self, bounded: Collection[str]) -> set[Lexeme]:
        """Those that can end a text in such a way that no rule on the way there could go on.

        After any other, the parser surely expects more. The loops in `bounded` rules may be used up.
        """
        leading: dict[str, list[str]] = defaultdict(list)
        trailing = defaultdict(list)

        def ended(after: int) -> str | None:
            name = next((self._ends[point] for point in self._ahead(after) if point in self._ends), None)
            return name if name in bounded or not self._opening((after, 0, 0)) else None

        for caller, name, call in self._calls.values():
            leading[caller] += [name] * call.is_first
            trailing[ended(call.after)].append(name)
        groups = components(self._group, leading.__getitem__)
        growing = {name for group in groups for name in group if len(group) > 1 or name in leading[name]}
        final = set(reachable(self._start, lambda name: () if name in growing else trailing[name])) - growing
        return {lexeme for lexeme, after in self._reads.values() if ended(after) in final}

    def _spend(self, steps: int) -> None:
        spend(steps)
        self._steps += steps
        is_long = self._steps > _PRECISE_STEPS + _STEPS_PER_RULE * len(self._group)
        if is_long and self.mode != "flat" and not self._is_settled:
            raise _Coarser("flat")

    def _add_rule(self, name: str, body: Node) -> int:
        pending: list[tuple[int, _Place]] = []

        def point(node: Node, after: int, is_first: bool, is_last: bool) -> int:
            place = _Place(node, after, is_first, is_last)
            if place not in self._points:
                self._spend(_COST_OF_POINT)
                pending.append((self._points.setdefault(place, len(self._points)), place))
            return self._points[place]

        entry = point(body, self._points[name], True, True)
        while pending:
            here, place = pending.pop()
            node, after, is_first, is_last = place
            if isinstance(node, Lexeme):
                self._reads[here] = node, after
            elif isinstance(node, Reference):
                self._calls[here] = name, node.name, place
                if self._group[node.name] == self._group[name]:
                    self._returns[node.name].append(place)
            elif isinstance(node, Choice):
                self._jumps[here] += [point(child, after, is_first, is_last) for child in node.children]
            elif isinstance(node, Series):
                for index, child in reversed(list(enumerate(node.children))):
                    after = point(child, after, is_first and index == 0, is_last)
                    is_last &= child in self._nullable
                self._jumps[here].append(after)
            elif isinstance(node, Repeat):
                rest = self._after_one(node)
                then = (
                    here if rest is node else after if node.high == 1 else point(rest, after, False, is_last)
                )
                is_last &= node.low <= 1 or node.item in self._nullable
                self._jumps[here].append(point(node.item, then, is_first and node.high == 1, is_last))
            if node in self._nullable and isinstance(node, Reference | Repeat):
                self._jumps[here].append(after)
        return entry

    def _after_one(self, node: Repeat) -> Node:
        """What is left of a count after one item. A long count is taken as a loop."""
        if node.high is None and node.low == 0:
            return node
        low, high = max(node.low - 1, 0), node.high and node.high - 1
        if max(low, high or 0) > (0 if self.mode == "flat" else _MOST_UNROLLED):
            low, high, self.is_exact, self._has_long_count = 0, None, False, True
        rest = repeat(node.item, low, high)
        if low == 0 or node.item in self._nullable:
            self._nullable.add(rest)
        return rest

    def _push(self, after: int, name: str, stack: int) -> int:
        frame = after, name, stack
        if self._stacks.setdefault(frame, len(self._frames)) == len(self._frames):
            self._frames.append(frame)
        return self._stacks[frame]

    def _find_ahead(self, start: int) -> list[int]:
        """The points that read, call or end, and that one in the same rule leads to without a terminal."""
        points, seen = [start], {start}
        for point in points:
            fresh = [target for target in dict.fromkeys(self._jumps.get(point, ())) if target not in seen]
            seen.update(fresh)
            points += fresh
        self._spend(len(points))
        return [
            point for point in points if point in self._reads or point in self._calls or point in self._ends
        ]

    def _find_opening(self, start: _Thread) -> frozenset[_Thread]:
        """The threads that wait for a terminal in a thread's rule, and in the rules that it calls there."""
        waiting, threads, seen = [], [start], {start}
        for first, stack, level in threads:
            points = self._ahead(first)
            self._spend(len(points))
            for point in points:
                if point in self._reads:
                    waiting.append((point, stack, level))
                elif point in self._calls and (entered := self._enter(point, stack, level)) not in seen:
                    seen.add(entered)
                    threads.append(entered)
        return frozenset(waiting)

    def _enter(self, point: int, stack: int, level: int) -> _Thread:
        """A last call pushes nothing either, or the rules for a permutation would have a stack for each."""
        caller, name, call = self._calls[point]
        outer, inner = self._group[caller], self._group[name]
        if outer == inner and call.is_nested and self.mode == "precise" and not self._is_settled:
            if level not in (0, -_step(inner)):
                raise _Coarser("rough")
            level += _step(inner)
        is_jump = outer == inner or (call.after in self._ends and self._returning.isdisjoint([outer, inner]))
        return self._entries[name], stack if is_jump else self._push(call.after, name, stack), level

    def _close(self, moved: frozenset[_Thread]) -> list[Row]:
        """The rows that there may be once these threads have read their terminal."""
        if len({level for _, _, level in moved}) > 1:
            raise _Coarser("rough")
        read = self._reading(moved)

        def after(threads: Iterable[_Thread]) -> list[frozenset[_Thread]]:
            return list(
                self._waiting([(self._reads[point][1], stack, 0) for point, stack, _ in sorted(threads)])
            )

        # Lexemes with other values share only some texts, unknown here. That matters if they part ways.
        by_values = defaultdict(list)
        for thread in moved:
            by_values[self._reads[thread[0]][0].values].append(thread)
        found = after(moved)
        is_sure = len(by_values) == 1 or all(after(threads) == found for threads in by_values.values())
        self._has_parted |= not is_sure
        rows = (
            self._row(threads, gaps)
            for threads in found
            for gaps in self.nesting.after(read, self._reading(threads), is_sure=is_sure)
        )
        return list(dict.fromkeys(rows))

    def _waiting(self, pending: list[_Thread]) -> Iterator[frozenset[_Thread]]:
        waiting: set[_Thread] = set()
        seen: set[_Thread] = set()
        nested: dict[int, dict[frozenset[_Thread], None]] = defaultdict(dict)  # both by group
        leaving: dict[int, list[_Thread]] = defaultdict(list)
        while True:
            while pending:
                if (thread := pending.pop()) in seen:
                    continue
                seen.add(thread)
                point, stack, _ = thread
                opening = self._opening(thread) if point >= 0 else {_END}
                waiting |= opening
                self._spend(2 + len(opening) // 8)
                for name in [self._ends[end] for end in self._ahead(point) if end in self._ends]:
                    after, entered, below = self._frames[stack]
                    group = self._group[name]
                    by_depth = self.mode == "precise" and group in self._nesting
                    for call in self._returns.get(name, ()):
                        if by_depth and call.is_nested:
                            nested[group][self._opening((call.after, stack, -_step(group)))] = None
                        else:
                            pending.append((call.after, stack, 0))
                    if name == entered or group not in self._returning:
                        (leaving[group] if by_depth else pending).append((after, below, 0))
            if not nested and not leaving:
                yield frozenset(waiting)
                return
            group = min([*nested, *leaving])  # the innermost
            if apart := list(nested.pop(group, ())):
                for opening in [frozenset().union(*apart), *apart]:
                    self._spend((len(waiting) + len(opening)) // 2)
                    yield opening | waiting
            if not (pending := leaving.pop(group, [])) and not nested and not leaving:
                return

    def _reading(self, threads: frozenset[_Thread]) -> list[Lexeme]:
        return [self._reads[point][0] for point in sorted({point for point, _, _ in threads}) if point >= 0]

    def _row(self, threads: frozenset[_Thread], gaps: Gaps | None) -> Row:
        return Row(
            threads - {_END}, _END in threads, gaps if gaps and gaps.ignored.texts != NOTHING else None
        )


def _step(group: int) -> int:
    """What a nested call adds to the level. Each group counts apart."""
    return group + 1
