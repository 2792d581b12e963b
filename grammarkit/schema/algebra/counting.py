"""The `Count`s of an array, as an automaton over its items.

    {"contains": A, "minContains": 2}

A state is the index of the next item, and a tally for each count. An item that satisfies A may raise the
tally. With no upper bound it need not: a tally that is too low can only refuse, and the reading that counts
the right items is there too. So A is never negated. With `maxContains`, an item that is not counted must fail
A, so that the tally is exact.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import TypeAlias

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.values.shapes import TRUE, Arrays, Count, Term

State: TypeAlias = tuple[int, tuple[int, ...]]


class Tallies:
    """The index stops growing where it makes no more difference. No move lowers it, or any tally."""

    def __init__(self, normaliser: Normaliser, shape: Arrays) -> None:
        self._algebra = normaliser.algebra
        self._shape = shape
        starts = (count.start for count in shape.counts)
        self._last = max(len(shape.prefix), shape.low, 1, *starts) if shape.high is None else shape.high
        self.start: State = (0, (0,) * len(shape.counts))

    def is_enough(self, state: State) -> bool:
        return all(tally >= count.low for count, tally in zip(self._shape.counts, state[1], strict=True))

    def is_free(self, state: State) -> bool:
        """Whether the counts hold whatever follows."""
        return self.is_enough(state) and all(count.high is None for count in self._shape.counts)

    def moves(self, state: State) -> Iterator[tuple[Term, State]]:
        """What the next item may satisfy, with the state after it."""
        index, tallies = state
        if index == self._shape.high:
            return
        counted = zip(self._shape.counts, tallies, strict=True)
        for chosen in product(*(_choices(count, index, tally) for count, tally in counted)):
            spend(2, ALGEBRA)
            item = self._shape.item(index)
            for term, _ in chosen:
                item = self._algebra.both(item, term)
            yield item, (min(index + 1, self._last), tuple(tally for _, tally in chosen))


def _choices(count: Count, index: int, tally: int) -> list[tuple[Term, int]]:
    if index < count.start:
        return [(TRUE, tally)]
    uncounted = (TRUE if count.high is None else count.term.negated(), tally)
    has_room = tally < (count.low if count.high is None else count.high)
    return [uncounted, (count.term, tally + 1)] if has_room else [uncounted]


def counts_every_item(normaliser: Normaliser, shape: Arrays, count: Count) -> bool:
    """Then the count is only a least length, as in a `oneOf` of unique strings and unique integers."""
    if count.high is not None:
        return False
    return not normaliser.normal_form(normaliser.algebra.both(shape.rest, count.term.negated()))
