"""`oneOf`: each branch, less the branches that it overlaps. Most overlap none, and that is cheap to see."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from functools import partial, reduce
from types import MappingProxyType
from typing import TYPE_CHECKING

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.values.shapes import ANY_VALUE, Arrays, Objects, Shape, Shapes, Term

if TYPE_CHECKING:
    from grammarkit.schema.algebra.normal_form import Normaliser


def exactly_one(algebra: Normaliser, branches: Sequence[Term], passing: Sequence[Shapes]) -> Shapes:
    """`passing[i]` is the values of `branches[i]` that the keywords beside `oneOf` allow."""
    rivals = _Rivals(algebra, passing)
    result: list[Shape] = []
    for index, shapes in enumerate(passing):
        for shape in shapes:
            rest: Shapes = (shape,)
            for rival in rivals.of(shape):
                if rival != index and rest:
                    rest = _without(algebra, rivals, rest, branches[rival])
            result += rest
    return algebra.join(result)


def not_exactly_one(algebra: Normaliser, branches: Sequence[Term]) -> Shapes:
    passing = [algebra.shapes(branch) for branch in branches]
    rivals = _Rivals(algebra, passing)
    if rivals.discriminator is None:
        result = list(algebra.none_of(branches))
    else:
        result = list(reduce(partial(_without, algebra, rivals), branches, ANY_VALUE))
    for index, shapes in enumerate(passing):
        for shape in shapes:
            for rival in rivals.of(shape):
                if rival > index:
                    result += algebra.meet((shape,), passing[rival])
    return algebra.join(result)


def _without(algebra: Normaliser, rivals: _Rivals, shapes: Shapes, branch: Term) -> Shapes:
    """An object is first split by whether it has the branch's tag, since it then overlaps no other tag.

    So for an untagged branch among tagged ones, their ways to fail add up, and do not multiply.
    """
    rest: list[Shape] = []
    for shape in shapes:
        if not algebra.meet((shape,), algebra.shapes(branch)):
            rest.append(shape)
        elif isinstance(shape, Objects) and (tagged := rivals.objects_with_tag_of(branch)):
            rest += algebra.meet((shape,), algebra.complement(tagged))
            rest += algebra.meet(algebra.meet((shape,), tagged), algebra.failing(branch))
        else:
            rest += algebra.meet((shape,), algebra.failing(branch))
    return algebra.join(rest)


class _Rivals:
    """Finds the branches that a shape may overlap, without trying every pair.

    A shape's *tags* are the values that it lists, or for an object, those of its discriminator. Two shapes
    overlap only if they are of one type, and share a tag or one of them has none.
    """

    def __init__(self, algebra: Normaliser, passing: Sequence[Shapes]) -> None:
        self._algebra = algebra
        objects = [shape for shapes in passing for shape in shapes if isinstance(shape, Objects)]
        self.discriminator = self._find_discriminator(objects) if len(objects) > 1 else None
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
        spend(sum(map(len, groups)) // 16, ALGEBRA)
        return sorted(set().union(*groups))

    def objects_with_tag_of(self, branch: Term) -> Shapes:
        """All objects whose discriminator the branch allows, if it is one tagged object; or else none."""
        name = self.discriminator
        objects = [shape for shape in self._algebra.shapes(branch) if isinstance(shape, Objects)]
        if name is None or len(objects) != 1 or not self._tags(objects[0]):
            return ()
        tag = MappingProxyType({name: objects[0].properties[name]})
        return (Objects(tag, (name,), origin=objects[0].origin),)

    def _find_discriminator(self, objects: list[Objects]) -> str | None:
        """The required key with the most different lists of values."""
        lists = {(name, self._listed(shape, name)): None for shape in objects for name in shape.required}
        variety = Counter(name for name, values in lists if values)
        return variety.most_common(1)[0][0] if variety else None

    def _tags(self, shape: Shape) -> Collection[Hashable] | None:
        if isinstance(shape, Objects):
            name = self.discriminator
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
