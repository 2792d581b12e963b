"""Which keys of an object may be present together, as a reduced binary decision diagram.

Sixteen `anyOf`s of two `required`s each are 65,536 alternatives when multiplied out, but a diagram of 32
nodes. Keys are tested in the order in which formulas first mention them, which keeps related keys together.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from grammarkit.expressions.meter import ALGEBRA, spend

# An index into the nodes of one `Presence`. Equal formulas have equal indexes.
Formula: TypeAlias = int
NEVER: Formula = 0
ALWAYS: Formula = 1

Layer: TypeAlias = tuple[int, list[tuple[int, int]]]

_LAST = 2**62  # the level of the two constants, below every key


class Presence:
    """Builds formulas. A node is `(level of its key, formula if absent, formula if present)`."""

    def __init__(self) -> None:
        self._levels: dict[str, int] = {}
        self._names: list[str] = []
        self._nodes = [(_LAST, NEVER, NEVER), (_LAST, ALWAYS, ALWAYS)]
        self._indexes: dict[tuple[int, Formula, Formula], Formula] = {}
        self._choices: dict[tuple[Formula, Formula, Formula], Formula] = {}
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

    def both(self, left: Formula, right: Formula) -> Formula:
        return self.choose(left, right, NEVER)

    def either(self, left: Formula, right: Formula) -> Formula:
        return self.choose(left, ALWAYS, right)

    def negate(self, formula: Formula) -> Formula:
        return self.choose(formula, NEVER, ALWAYS)

    def choose(self, test: Formula, then: Formula, otherwise: Formula) -> Formula:
        """`then` where `test` holds and `otherwise` elsewhere."""
        goal = (test, then, otherwise)
        pending = [goal]
        while (result := self._known(goal)) is None:
            top = pending[-1]
            level = min(self._nodes[formula][0] for formula in top)
            absent, present = self._cofactors(top, level, 1), self._cofactors(top, level, 2)
            if (if_absent := self._known(absent)) is None:
                pending.append(absent)
            elif (if_present := self._known(present)) is None:
                pending.append(present)
            else:
                spend(1, ALGEBRA)
                self._choices[pending.pop()] = self._node(level, if_absent, if_present)
        return result

    def names(self, formula: Formula) -> list[str]:
        """The keys that a formula depends on, in the order in which it tests them."""
        if formula not in self._supports:
            seen, pending = {NEVER, ALWAYS}, [formula]
            while pending:
                if (node := pending.pop()) not in seen:
                    seen.add(node)
                    pending += self._nodes[node][1:]
            spend(len(seen) // 8, ALGEBRA)
            levels = sorted({self._nodes[node][0] for node in seen} - {_LAST})
            self._supports[formula] = [self._names[level] for level in levels]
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
                own_level, absent, present = self._nodes[state]
                if own_level != level:
                    absent = present = state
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
        if absent == present:
            return absent
        node = (level, absent, present)
        if node not in self._indexes:
            self._indexes[node] = len(self._nodes)
            self._nodes.append(node)
        return self._indexes[node]

    def _known(self, choice: tuple[Formula, Formula, Formula]) -> Formula | None:
        test, then, otherwise = choice
        if test == ALWAYS or then == otherwise:
            return then
        if test == NEVER:
            return otherwise
        if then == ALWAYS and otherwise == NEVER:
            return test
        return self._choices.get(choice)

    def _cofactors(
        self, choice: tuple[Formula, Formula, Formula], level: int, branch: int
    ) -> tuple[Formula, Formula, Formula]:
        nodes = self._nodes
        test, then, otherwise = (nodes[part][branch] if nodes[part][0] == level else part for part in choice)
        return test, then, otherwise
