"""Which keys of an object may be present together, as a reduced ordered binary decision diagram (BDD).

Sixteen `anyOf`s of two `required`s each are 65,536 alternatives when multiplied out, but a diagram of 32
nodes. Keys are tested in the order in which formulas first mention them, which keeps related keys together.

Every path tests its keys in that one order, no node has two equal branches, and no two nodes are alike. So
equal formulas are one object, and a formula that nothing satisfies is `NEVER` itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Final, TypeAlias

from grammarkit.expressions.meter import ALGEBRA, spend

Layer: TypeAlias = tuple[int, list[tuple[int, int]]]

_LAST = 2**62  # the level of the two constants, below every key
_MOST_PATHS_SHOWN = 8


class Formula:
    """A test of one key, with the formula that is left if it is absent, and if it is present.

    `level` is the key's place in the order of the `Presence` that made the formula.
    """

    __slots__ = ("absent", "key", "level", "present")

    def __init__(self, level: int, key: str, branches: tuple[Formula, Formula] | None = None) -> None:
        self.level: Final = level
        self.key: Final = key
        self.absent: Final[Formula] = branches[0] if branches else self
        self.present: Final[Formula] = branches[1] if branches else self

    @property
    def allows_no_keys(self) -> bool:
        node = self
        while node.level != _LAST:
            node = node.absent
        return node is ALWAYS

    def __repr__(self) -> str:
        """The first few ways to satisfy it, as in `'a' or not 'a' and 'b'`."""
        paths: list[str] = []
        pending: list[tuple[Formula, tuple[str, ...]]] = [(self, ())]
        while pending and len(paths) <= _MOST_PATHS_SHOWN:
            node, tests = pending.pop()
            if node is ALWAYS:
                paths.append(" and ".join(tests) or "always")
            elif node is not NEVER:
                pending.append((node.absent, (*tests, f"not {node.key!r}")))
                pending.append((node.present, (*tests, repr(node.key))))
        if len(paths) > _MOST_PATHS_SHOWN:
            paths[-1] = "..."
        return " or ".join(paths) or "never"


NEVER = Formula(_LAST, "")
ALWAYS = Formula(_LAST, "")

_Choice: TypeAlias = tuple[Formula, Formula, Formula]


class Presence:
    """Builds the formulas of one schema."""

    def __init__(self) -> None:
        self._levels: dict[str, int] = {}
        self._names: list[str] = []
        self._nodes: dict[tuple[int, Formula, Formula], Formula] = {}
        self._choices: dict[_Choice, Formula] = {}
        self._supports: dict[Formula, list[str]] = {}

    def exactly(self, present: Iterable[str] = (), absent: Iterable[str] = ()) -> Formula:
        """All of some keys are present, and none of some others."""
        wanted = {self._level(name): True for name in present}
        for name in absent:
            if wanted.setdefault(self._level(name), False):
                return NEVER
        formula = ALWAYS
        for level in sorted(wanted, reverse=True):
            formula = (
                self._node(level, NEVER, formula) if wanted[level] else self._node(level, formula, NEVER)
            )
        return formula

    def some(self, names: Iterable[str]) -> Formula:
        """At least one of some keys is present."""
        return self.negate(self.exactly(absent=names))

    def both(self, left: Formula, right: Formula) -> Formula:
        return self.choose(left, right, NEVER)

    def either(self, left: Formula, right: Formula) -> Formula:
        return self.choose(left, ALWAYS, right)

    def negate(self, formula: Formula) -> Formula:
        return self.choose(formula, NEVER, ALWAYS)

    def choose(self, test: Formula, then: Formula, otherwise: Formula) -> Formula:
        """`then` where `test` holds and `otherwise` elsewhere: the if-then-else operation of BDDs.

        It splits all three on the earliest key that any tests, and solves both halves. Each triple is solved
        once, and on a stack of our own, since a formula may test more keys than Python's stack has frames.
        """
        goal = (test, then, otherwise)
        if (result := self._known(goal)) is not None:
            return result
        known, choices, pending = self._known, self._choices, [goal]
        while pending:
            test, then, otherwise = pending[-1]
            level = min(test.level, then.level, otherwise.level)
            test_0, test_1 = (test.absent, test.present) if test.level == level else (test, test)
            then_0, then_1 = (then.absent, then.present) if then.level == level else (then, then)
            is_split = otherwise.level == level
            absent = test_0, then_0, otherwise.absent if is_split else otherwise
            present = test_1, then_1, otherwise.present if is_split else otherwise
            if (if_absent := known(absent)) is None:
                pending.append(absent)
            elif (if_present := known(present)) is None:
                pending.append(present)
            else:
                spend(1, ALGEBRA)
                choices[pending.pop()] = self._node(level, if_absent, if_present)
        return choices[goal]

    def substituted(self, formula: Formula, meaning: Callable[[str], Formula]) -> Formula:
        """The formula, which may be of another `Presence`, with each key's test replaced by its `meaning`."""
        rebuilt = {NEVER: NEVER, ALWAYS: ALWAYS}
        for node in sorted(_tests_in(formula), key=lambda node: -node.level):
            rebuilt[node] = self.choose(meaning(node.key), rebuilt[node.present], rebuilt[node.absent])
        return rebuilt[formula]

    def names(self, formula: Formula) -> list[str]:
        """The keys that a formula depends on, in the order in which it tests them."""
        if formula not in self._supports:
            tests = _tests_in(formula)
            spend(len(tests) // 8, ALGEBRA)
            self._supports[formula] = [self._names[level] for level in sorted({node.level for node in tests})]
        return self._supports[formula]

    def layers(self, formula: Formula, indexes: Mapping[str, int]) -> list[Layer]:
        """The `condition` of `Pool.members`, given the index of each key."""
        layers: list[Layer] = []
        states = [formula]
        for name in self.names(formula):
            spend(1 + len(states) // 4, ALGEBRA)
            level = self._levels[name]
            following = {NEVER: -1}
            moves = []
            for state in states:
                absent, present = (state.absent, state.present) if state.level == level else (state, state)
                if_absent = following.setdefault(absent, len(following) - 1)
                moves.append((if_absent, following.setdefault(present, len(following) - 1)))
            layers.append((indexes[name], moves))
            states = list(following)[1:]
        return layers

    def _level(self, name: str) -> int:
        if name not in self._levels:
            self._levels[name] = len(self._names)
            self._names.append(name)
        return self._levels[name]

    def _node(self, level: int, absent: Formula, present: Formula) -> Formula:
        if absent is present:
            return absent
        node = (level, absent, present)
        if node not in self._nodes:
            self._nodes[node] = Formula(level, self._names[level], (absent, present))
        return self._nodes[node]

    def _known(self, choice: _Choice) -> Formula | None:
        test, then, otherwise = choice
        if test is ALWAYS or then is otherwise:
            return then
        if test is NEVER:
            return otherwise
        if then is ALWAYS and otherwise is NEVER:
            return test
        return self._choices.get(choice)


def _tests_in(formula: Formula) -> dict[Formula, None]:
    seen: dict[Formula, None] = {}
    pending = [formula]
    while pending:
        if (node := pending.pop()).level != _LAST and node not in seen:
            seen[node] = None
            pending += (node.absent, node.present)
    return seen
