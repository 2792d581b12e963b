"""A regex as a graph of small instructions, with its counts unrolled. `explorer` runs it.

An atomic group needs no backtracking. Its first match is the one on which, at each fork, no earlier option
could have reached the end of the group; so each later option starts with a `Guard`, a negative look-ahead
through the earlier ones.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from grammarkit.errors import UnsupportedError, limit_error
from grammarkit.expressions.meter import spend
from grammarkit.expressions.ranges import Ranges
from grammarkit.limits import Limits
from grammarkit.syntax.tree import Atomic, Characters, Choice, Look, Node, Repeat, Text, fold

# Running the graph recurses once for each look-around or atomic group that stands inside another.
_DEEPEST = 32
# An optional round of a count takes up to this many instructions, and at least one state of the automaton.
_INSTRUCTIONS_PER_STATE = 5
_COST_OF_INSTRUCTION = 3

FOUND = 0  # a look-ahead has matched, whatever follows
FINAL = 1  # the text read so far is a match


class Read(NamedTuple):
    characters: int  # an index into `Nfa.classes`
    then: int


class Fork(NamedTuple):
    options: Sequence[int]


class Ahead(NamedTuple):
    start: int
    negated: bool
    then: int


class Behind(NamedTuple):
    tracker: int  # an index into `Nfa.trackers`
    negated: bool
    then: int


class Guard(NamedTuple):
    """Go on only if `goal`, the end of an atomic group, cannot be reached from `start`."""

    start: int
    goal: int
    then: int


class Enter(NamedTuple):
    """An optional round of a loop in an atomic group begins."""

    then: int


class Leave(NamedTuple):
    """That round ends. If it read nothing, so does the loop, as in Python."""

    then: int
    if_empty: int


Instruction = Read | Fork | Ahead | Behind | Guard | Enter | Leave


class Nfa:
    def __init__(self, trees: Iterable[Node], limits: Limits) -> None:
        self._limits = limits
        self.code: list[Instruction] = [Fork(()), Fork(())]
        self.classes: list[Ranges] = []
        self.trackers: list[int] = []  # where each look-behind's body starts; inner ones come first
        self._class_indexes: dict[Ranges, int] = {}
        self._looks: dict[Node, int] = {}  # a look-ahead's start, or a look-behind's tracker
        self._pending: list[tuple[Node, int, int, int | None]] = []
        depths: dict[Node, int] = {}
        self.starts = []
        for tree in trees:
            fold(tree, self._add_look, depths)
            self.starts.append(self._plan(tree, FINAL, None))
        while self._pending:
            node, state, then, goal = self._pending.pop()
            self.code[state] = self._instruction(node, then, goal)

    def _add_look(self, node: Node, depths: list[int]) -> int:
        depth = max(depths, default=0) + isinstance(node, Look | Atomic)
        if depth > _DEEPEST:
            raise UnsupportedError(f"look-arounds and atomic groups cannot nest more than {_DEEPEST} deep")
        if isinstance(node, Look) and node.ahead:
            self._looks[node] = self._plan(node.item, FOUND, None)
        elif isinstance(node, Look):
            self._looks[node] = len(self.trackers)
            self.trackers.append(self._plan(node.item, FINAL, None))
        return depth

    def _emit(self, instruction: Instruction) -> int:
        if len(self.code) >= _INSTRUCTIONS_PER_STATE * self._limits.states:
            raise limit_error("states", self._limits.states + 1, self._limits.states)
        spend(_COST_OF_INSTRUCTION)
        self.code.append(instruction)
        return len(self.code) - 1

    def _plan(self, node: Node, then: int, goal: int | None) -> int:
        """A state, filled in later, that matches the node and goes on. `goal` ends its atomic group."""
        state = self._emit(Fork(()))
        self._pending.append((node, state, then, goal))
        return state

    def _read(self, ranges: Ranges, then: int) -> Read:
        spend(len(ranges) // 8)
        index = self._class_indexes.setdefault(ranges, len(self.classes))
        if index == len(self.classes):
            if index >= self._limits.states:
                raise limit_error("states", index + 1, self._limits.states)
            self.classes.append(ranges)
        return Read(index, then)

    def _instruction(self, node: Node, then: int, goal: int | None) -> Instruction:
        if isinstance(node, Characters):
            return self._read(node.ranges, then)
        if isinstance(node, Look):
            return (Ahead if node.ahead else Behind)(self._looks[node], node.negated, then)
        if isinstance(node, Choice):
            return self._fork([self._plan(option, then, goal) for option in node.children], goal)
        if isinstance(node, Repeat):
            then = self._repeat(node, then, goal)
        elif isinstance(node, Atomic):
            end = self._emit(Fork([then]))
            then = self._plan(node.item, end, end)
        elif isinstance(node, Text):
            for code in map(ord, reversed(node.value)):
                then = self._emit(self._read(((code, code),), then))
        else:
            for part in reversed(node.children):
                then = self._plan(part, then, goal)
        return Fork([then])

    def _fork(self, options: list[int], goal: int | None) -> Fork:
        """Options in order of preference. Halving them gives each only a few guards."""
        if goal is None or len(options) < 2:
            return Fork(options)
        middle = len(options) // 2
        first, second = (
            half[0] if len(half) == 1 else self._emit(self._fork(half, goal))
            for half in (options[:middle], options[middle:])
        )
        return Fork([first, self._emit(Guard(first, goal, second))])

    def _repeat(self, node: Repeat, after: int, goal: int | None) -> int:
        if node.high is None:
            state = self._emit(Fork(()))
            self.code[state] = self._optional_round(node, state, after, goal)
        else:
            state = after
            for _ in range(node.high - node.low):
                state = self._emit(self._optional_round(node, state, after, goal))
        for _ in range(node.low):
            state = self._plan(node.item, state, goal)
        return state

    def _optional_round(self, node: Repeat, again: int, after: int, goal: int | None) -> Fork:
        if goal is None or isinstance(node.item, Characters | Text):
            body = self._plan(node.item, again, goal)
        else:
            body = self._emit(Enter(self._plan(node.item, self._emit(Leave(again, after)), goal)))
        return self._fork([after, body] if node.lazy else [body, after], goal)
