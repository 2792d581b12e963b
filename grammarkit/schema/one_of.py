"""`oneOf`: each branch, less the branches that it overlaps. Most overlap none, and that is cheap to see."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from typing import TYPE_CHECKING

from grammarkit.schema.shapes import Arrays, Objects, Shape, Shapes
from grammarkit.schema.terms import Term

if TYPE_CHECKING:
    from grammarkit.schema.normal_form import Normaliser


def exactly_one(algebra: Normaliser, branches: Sequence[Term], passing: Sequence[Shapes]) -> Shapes:
    """`passing[i]` is the values of `branches[i]` that the keywords beside `oneOf` allow."""
    rivals = _Rivals(algebra, passing)
    result: list[Shape] = []
    for index, shapes in enumerate(passing):
        for shape in shapes:
            rest: Shapes = (shape,)
            for rival in rivals.of(shape):
                if rival != index and rest:
                    rest = _without(algebra, rest, branches[rival])
            result += rest
    return algebra.join(result)


def not_exactly_one(algebra: Normaliser, branches: Sequence[Term]) -> Shapes:
    passing = [algebra.shapes(branch) for branch in branches]
    rivals = _Rivals(algebra, passing)
    result = list(algebra.none_of(branches))
    for index, shapes in enumerate(passing):
        for shape in shapes:
            for rival in rivals.of(shape):
                if rival > index:
                    result += algebra.meet((shape,), passing[rival])
    return algebra.join(result)


def _without(algebra: Normaliser, shapes: Shapes, branch: Term) -> Shapes:
    rest: list[Shape] = []
    for shape in shapes:
        overlaps = algebra.meet((shape,), algebra.shapes(branch))
        rest += algebra.meet((shape,), algebra.failing(branch)) if overlaps else (shape,)
    return algebra.join(rest)


class _Rivals:
    """Finds the branches that a shape may overlap, without trying every pair.

    A shape's *tags* are the values that it lists, or for an object, those of its discriminator. Two shapes
    overlap only if they are of one type, and share a tag or one of them has none.
    """

    def __init__(self, algebra: Normaliser, passing: Sequence[Shapes]) -> None:
        self._algebra = algebra
        objects = [shape for shapes in passing for shape in shapes if isinstance(shape, Objects)]
        self._discriminator = self._find_discriminator(objects) if len(objects) > 1 else None
        self._by_type: dict[type, set[int]] = defaultdict(set)
        self._by_tag: dict[tuple[type, Hashable], set[int]] = defaultdict(set)
        for index, shapes in enumerate(passing):
            for shape in shapes:
                self._by_type[type(shape)].add(index)
                for tag in self._tags(shape) or [None]:
                    self._by_tag[type(shape), tag].add(index)

    def of(self, shape: Shape) -> list[int]:
        kind, tags = type(shape), self._tags(shape)
        groups = [self._by_tag[kind, tag] for tag in (None, *tags)] if tags else [self._by_type[kind]]
        self._algebra.work.spend(sum(map(len, groups)) // 16)
        return sorted(set().union(*groups))

    def _find_discriminator(self, objects: list[Objects]) -> str | None:
        """The required key with the most different lists of values."""
        lists = {(name, self._listed(shape, name)): None for shape in objects for name in shape.required}
        variety = Counter(name for name, values in lists if values)
        return variety.most_common(1)[0][0] if variety else None

    def _tags(self, shape: Shape) -> Collection[Hashable] | None:
        if isinstance(shape, Objects):
            name = self._discriminator
            return self._listed(shape, name) if name is not None and name in shape.required else None
        return None if isinstance(shape, Arrays) else shape.values

    def _listed(self, shape: Objects, name: str) -> frozenset[Hashable] | None:
        shapes = self._algebra.peek(shape.properties[name]) if name in shape.properties else None
        values: set[Hashable] = set()
        for option in shapes or ():
            if isinstance(option, Arrays | Objects) or option.values is None:
                return None
            values |= option.values
        return frozenset(values)
