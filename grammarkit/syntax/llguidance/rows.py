"""The sets of terminals that llguidance's parser can expect at once: the rows of its Earley table.

Each rule becomes a graph of *points*. A *thread* is a point with a stack of the calls that led to it, and a
*row* holds the threads that wait for a terminal. The rows that the lexer can lead to make a finite automaton,
because a call between rules that are recursive together pushes nothing. Such a rule may instead return to any
of those calls, and that is exact if all of them are last in their rules, or all are first.

A call with text on both sides, as in `"(" sum ")"`, is *nested*. Each nested call that a rule may return to
makes a row of its own, and so does leaving them all: `)` is then no rival of what follows the whole sum.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from grammarkit.core import NOTHING
from grammarkit.expressions.meter import spend
from grammarkit.syntax.llguidance.lexer import Lexer, Terminal, Terminals
from grammarkit.syntax.rules.analysis import components, nullable_nodes
from grammarkit.syntax.rules.nodes import references, repeat
from grammarkit.syntax.tree import Choice, Node, Reference, Repeat, Series

_MOST_UNROLLED = 100
_MOST_APART = 6  # nested calls that each get a row, beside the one for them all
_PRECISE_STEPS = 150_000
_STEPS_PER_RULE = 200
_COST_OF_POINT = 4


class Gaps(NamedTuple):
    """The ignored text of a grammar. Grammars with equal gaps share them."""

    ignored: Terminal
    once: bool


class Lexeme(Node):
    """A place in a rule where a terminal stands. `gaps` are those of its grammar, then of the outer ones."""

    def __init__(self, terminal: Terminal, gaps: tuple[Gaps, ...], written: Node, offset: int | None) -> None:
        self.terminal = terminal
        self.gaps = gaps
        self.written = written
        self.offset = offset


class Row(NamedTuple):
    threads: frozenset[_Thread]
    can_end: bool
    gaps: Gaps | None
    """What may be skipped here."""


class TooManyRows(Exception):
    """The precise automaton is too large."""


_Thread = tuple[int, int]  # a point, and the number of a stack; 0 is the empty one
_END: _Thread = (-1, 0)


class _Place(NamedTuple):
    """A node of a rule, with the point that comes after it."""

    node: Node
    after: int
    is_first: bool
    is_last: bool
    """The rest of the rule may be empty."""


class Rows:
    """If not `precise`, counts are loops and no call pushes anything, so terminals may get more rivals."""

    def __init__(self, bodies: Mapping[str, Node], start: str, lexer: Lexer, *, precise: bool) -> None:
        self._lexer = lexer
        self.is_precise = precise
        self._steps = 0
        self._nullable = nullable_nodes(bodies)
        groups = list(components([start], lambda name: references(bodies[name])))
        self._group = {name: number * precise for number, group in enumerate(groups) for name in group}
        self.is_exact = precise
        """Whether the automaton has the very language of the rules."""

        self._points: dict[_Place | str, int] = {}
        self._jumps: dict[int, list[int]] = defaultdict(list)
        self._calls: dict[int, tuple[str, str, int]] = {}  # the caller, the callee, and where to go on
        self._reads: dict[int, tuple[Lexeme, int]] = {}
        self._returns: dict[str, list[_Place]] = defaultdict(list)  # the calls of a rule from its own group
        self._ends = {self._points.setdefault(name, len(self._points)): name for name in self._group}
        self._entries = {name: self._add_rule(name, bodies[name]) for name in self._group}
        calls = [(self._group[name], call) for name, found in self._returns.items() for call in found]
        # The groups with a call that is not the very last of its rule, and those with a nested call.
        self._returning = {group for group, call in calls if call.after not in self._ends}
        self._nesting = {group for group, call in calls if not call.is_first and not call.is_last}
        self.is_exact &= all(call.is_first for group, call in calls if group in self._returning)

        self._frames: list[tuple[int, str, int]] = [(-1, "", 0)]  # where to go on, the rule, the stack below
        self._stacks: dict[tuple[int, str, int], int] = {}
        self._ahead = cache(self._find_ahead)
        self._opening = cache(self._find_opening)
        self._closures = cache(self._close)
        self._start = start
        self._is_nullable = bodies[start] in self._nullable

    def explore(self, gaps: Gaps | None) -> dict[Row, dict[Terminals, list[Row]]]:
        """Each row, the first one first, with the rows after each set of terminals that can win in it."""
        threads = self._opening((self._entries[self._start], self._push(-1, self._start, 0)))
        rows = [self._row(threads | {_END} if self._is_nullable else threads, [gaps] if gaps else [])]
        found: dict[Row, dict[Terminals, list[Row]]] = {rows[0]: {}}
        for row in rows:
            waiting = defaultdict(list)
            for point, stack in row.threads:
                lexeme, after = self._reads[point]
                waiting[lexeme.terminal].append((lexeme, (after, stack)))
            outcomes = set().union(*map(self._lexer.outcomes, self.expected(row)))
            self._spend(3 * len(row.threads) + len(outcomes))
            for winners in sorted(outcomes, key=sorted):
                if moved := [pair for terminal in winners for pair in waiting.get(terminal, ())]:
                    nearest = max((lexeme.gaps for lexeme, _ in moved), key=lambda gaps: (len(gaps), gaps))
                    found[row][winners] = self._closures(frozenset(thread for _, thread in moved), nearest)
                    rows += [new for new in found[row][winners] if new not in found]
                    found.update({new: {} for new in found[row][winners] if new not in found})
        return found

    def lexemes(self, row: Row) -> list[Lexeme]:
        return list(dict.fromkeys(self._reads[point][0] for point, _ in sorted(row.threads)))

    def expected(self, row: Row) -> tuple[Terminals, ...]:
        """What the lexer runs in a row and, if that differs, after the one gap that the row allows."""
        terminals = frozenset(self._reads[point][0].terminal for point, _ in row.threads)
        if row.gaps is None:
            return (terminals,)
        return (terminals | {row.gaps.ignored}, *[terminals] * row.gaps.once)

    def _spend(self, steps: int) -> None:
        spend(steps)
        self._steps += steps
        if self.is_precise and self._steps > _PRECISE_STEPS + _STEPS_PER_RULE * len(self._group):
            raise TooManyRows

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
                self._calls[here] = name, node.name, after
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
        if max(low, high or 0) > (_MOST_UNROLLED if self.is_precise else 0):
            low, high, self.is_exact = 0, None, False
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
        for first, stack in threads:
            points = self._ahead(first)
            self._spend(len(points))
            for point in points:
                if point in self._reads:
                    waiting.append((point, stack))
                elif (
                    point in self._calls and (entered := self._enter(*self._calls[point], stack)) not in seen
                ):
                    seen.add(entered)
                    threads.append(entered)
        return frozenset(waiting)

    def _enter(self, caller: str, name: str, after: int, stack: int) -> _Thread:
        """A last call pushes nothing either, or the rules for a permutation would have a stack for each."""
        outer, inner = self._group[caller], self._group[name]
        is_jump = outer == inner or (after in self._ends and self._returning.isdisjoint([outer, inner]))
        return self._entries[name], stack if is_jump else self._push(after, name, stack)

    def _close(self, threads: frozenset[_Thread], gaps: tuple[Gaps, ...]) -> list[Row]:
        return list(dict.fromkeys(self._row(waiting, gaps) for waiting in self._waiting(threads)))

    def _waiting(self, threads: Iterable[_Thread]) -> Iterator[frozenset[_Thread]]:
        """The threads of each row that there may be once these have read their terminal."""
        waiting: set[_Thread] = set()
        seen: set[_Thread] = set()
        pending = list(threads)
        while True:
            nested: dict[_Thread, frozenset[_Thread]] = {}
            leaving: list[_Thread] = []
            while pending:
                if (thread := pending.pop()) in seen:
                    continue
                seen.add(thread)
                point, stack = thread
                opening = self._opening(thread) if point >= 0 else {_END}
                waiting |= opening
                self._spend(2 + len(opening) // 8)
                for name in [self._ends[end] for end in self._ahead(point) if end in self._ends]:
                    after, entered, below = self._frames[stack]
                    group = self._group[name]
                    for call in self._returns.get(name, ()):
                        if call.is_first or call.is_last:
                            pending.append((call.after, stack))
                        else:
                            nested[call.after, stack] = self._opening((call.after, stack))
                    if name == entered or group not in self._returning:
                        (leaving if group in self._nesting else pending).append((after, below))
            apart = list(nested.values()) if len(nested) <= _MOST_APART else []
            for opening in [frozenset().union(*nested.values()), *apart] if nested else ():
                self._spend((len(waiting) + len(opening)) // 2)
                yield opening | waiting
            if not leaving:
                break
            pending = leaving
        if not nested:
            yield frozenset(waiting)

    def _row(self, threads: frozenset[_Thread], nearest: Iterable[Gaps]) -> Row:
        """The gaps are those of the innermost grammar, around the last terminal, that goes on here."""
        waiting = threads - {_END}
        present = {self._reads[point][0].gaps[0] for point, _ in waiting}
        gaps = next((gaps for gaps in nearest if gaps in present), None)
        return Row(waiting, _END in threads, gaps if gaps and gaps.ignored.texts != NOTHING else None)
