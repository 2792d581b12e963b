"""`oneOf`: each branch, less the branches that it overlaps. Most overlap none, and that is cheap to see.

    {"type": "integer", "oneOf": [{"minimum": 2}, {"maximum": 5}]}

is the integers above 5 and those below 2. Taking every branch from every other is exact, but needs n² meets,
with complements that multiply. Taking away what is disjoint changes nothing, so only a shape's *rivals* are
tried. They may include a branch that does not overlap it, but never leave out one that does. Objects with
many rivals are not taken from one another at all, but left as one exclusive `Choice`.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import partial, reduce
from types import MappingProxyType

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.on_demand import OnDemand
from grammarkit.schema.algebra.operations import Algebra, objects_in
from grammarkit.schema.values.shapes import (
    ANY_VALUE,
    Arrays,
    Choice,
    Objects,
    Shape,
    Shapes,
    Term,
    is_keywise,
)

_MOST_RIVALS = 16


def exactly_one(
    algebra: Algebra, forms: OnDemand, branches: Sequence[Term], within: Callable[[Shapes], Shapes]
) -> Shapes:
    """`within` keeps the values that the keywords beside `oneOf` allow."""
    passing = [within(forms.shapes(branch)) for branch in branches]
    rivals = _Rivals(forms, passing)
    result: list[Shape] = []
    if len(branches) > _MOST_RIVALS and (choice := _exclusive_choice(forms, rivals, branches, passing)):
        result += within((Objects(origin=choice.options[0].origin, choices=MappingProxyType({choice: 0})),))
        passing = [tuple(shape for shape in shapes if type(shape) is not Objects) for shapes in passing]
    for index, shapes in enumerate(passing):
        for shape in shapes:
            rest: Shapes = (shape,)
            for rival in rivals.of(shape):
                if rival != index and rest:
                    rest = _without(algebra, forms, rivals, rest, branches[rival])
            result += rest
    return algebra.join(result)


def _exclusive_choice(
    forms: OnDemand, rivals: _Rivals, branches: Sequence[Term], passing: Sequence[Shapes]
) -> Choice | None:
    """The objects of many branches with no tag, if they only speak of single keys."""
    objects = [shape for shapes in passing for shape in objects_in(shapes)]
    if not objects or min(len(rivals.of(shape)) for shape in (objects[0], objects[-1])) <= _MOST_RIVALS:
        return None
    options = [objects_in(forms.shapes(branch)) for branch in branches]
    if all(len(shapes) < 2 and all(map(is_keywise, shapes)) for shapes in options):
        return Choice(tuple(shape for shapes in options for shape in shapes), is_exclusive=True)
    return None


def not_exactly_one(algebra: Algebra, forms: OnDemand, branches: Sequence[Term]) -> Shapes:
    """The values that pass no branch, and those that pass two."""
    passing = [forms.shapes(branch) for branch in branches]
    rivals = _Rivals(forms, passing)
    if rivals.discriminator is None:
        result = list(algebra.meet_all(map(forms.failing, branches)))
    else:
        result = list(reduce(partial(_without, algebra, forms, rivals), branches, ANY_VALUE))
    for index, shapes in enumerate(passing):
        for shape in shapes:
            for rival in rivals.of(shape):
                if rival > index:
                    result += algebra.meet((shape,), passing[rival])
    return algebra.join(result)


def _without(algebra: Algebra, forms: OnDemand, rivals: _Rivals, shapes: Shapes, branch: Term) -> Shapes:
    """An object is first split by whether it has the branch's tag, since it then overlaps no other tag.

    So for an untagged branch among tagged ones, their ways to fail add up, and do not multiply.
    """
    rest: list[Shape] = []
    overlapping: list[Shape] = []
    tagged = rivals.objects_with_tag_of(branch)
    for shape in shapes:
        if rivals.differ_in_tag(shape, tagged) or not algebra.meet((shape,), forms.shapes(branch)):
            rest.append(shape)
        elif isinstance(shape, Objects) and tagged:
            rest += algebra.meet((shape,), algebra.complement(tagged))
            rest += algebra.meet(algebra.meet((shape,), tagged), forms.failing(branch))
        else:
            overlapping.append(shape)
    if overlapping:
        rest += algebra.meet(tuple(overlapping), forms.failing(branch))
    return algebra.join(rest)


class _Rivals:
    """Finds the branches that a shape may overlap, without trying every pair.

    A shape's *tags* are the values that it lists, or for an object, those of its discriminator. Two shapes
    overlap only if they are of one type, and share a tag or one of them has none.
    """

    def __init__(self, forms: OnDemand, passing: Sequence[Shapes]) -> None:
        self._forms = forms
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
        objects = [shape for shape in self._forms.shapes(branch) if isinstance(shape, Objects)]
        if name is None or len(objects) != 1 or not self._tags(objects[0]):
            return ()
        tag = MappingProxyType({name: objects[0].properties[name]})
        return (Objects(tag, (name,), origin=objects[0].origin),)

    def differ_in_tag(self, shape: Shape, tagged: Shapes) -> bool:
        own = self._tags(shape) if tagged and isinstance(shape, Objects) else None
        return bool(own) and frozenset(own or ()).isdisjoint(self._tags(tagged[0]) or ())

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
        shapes = self._forms.peek(shape.properties[name]) if name in shape.properties else None
        values: set[Hashable] = set()
        for option in shapes or ():
            if isinstance(option, Arrays | Objects) or option.values is None:
                return None
            values |= option.values
        return frozenset(values)
