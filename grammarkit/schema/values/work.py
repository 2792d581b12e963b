"""The budget for combining schemas."""

from grammarkit.errors import limit_error
from grammarkit.limits import Limits


class Work:
    """A step is some microseconds: one pair of shapes met, one node of a formula, one state of an array."""

    def __init__(self, limits: Limits) -> None:
        self._limit = limits.algebra_work
        self.spent = 0

    def spend(self, steps: int) -> None:
        self.spent += steps
        if self.spent > self._limit:
            raise limit_error("algebra_work", self.spent, self._limit)
