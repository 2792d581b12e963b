"""Keeps a union of objects as one shape with a `Choice`, so that meeting n unions takes n steps and not 2ⁿ.

What all its objects have in common is the *hull*, and stays in sight: a tag there still tells the branches of
a `oneOf` apart. `choices` takes the rest up again when nothing more will be met with it.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from functools import reduce
from itertools import accumulate
from types import MappingProxyType
from typing import TypeAlias

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.values.shapes import (
    TRUE,
    Choice,
    Mentions,
    Objects,
    Term,
)

_ValueOf: TypeAlias = Callable[[Objects, str], Term]


def deferred(shapes: Sequence[Objects], value_of: _ValueOf) -> Objects:
    """A union as one shape: what all have in common, and a choice of the rest."""
    first = shapes[0]
    spend(sum(2 + len(shape.properties) // 8 for shape in shapes), ALGEBRA)
    common = set(first.required).intersection(*(shape.required for shape in shapes))
    shared = {
        name: value
        for name, value in first.properties.items()
        if all(shape.properties.get(name) is value for shape in shapes)
    }
    declared = {name: TRUE for name in first.properties if all(name in shape.properties for shape in shapes)}
    hull, options = Objects(origin=first.origin), shapes
    if all(frame_of(shape) == frame_of(first) for shape in shapes):
        # The hull's rules must not reach a key that some option declares.
        names = {name: TRUE for shape in shapes for name in shape.properties} if first.rules else {}
        hull = Objects(rules=first.rules, origin=first.origin, names=first.names, witnesses=first.witnesses)
        hull = hull._replace(low=first.low, high=first.high)
        options = [_beyond(shape, names, shared, common, value_of) for shape in shapes]
        declared |= names
    return hull._replace(
        properties=MappingProxyType(declared | shared),
        required=tuple(name for name in first.required if name in common),
        mentions=_shared_mentions(shapes),
        choices=MappingProxyType({Choice(tuple(options)): 0}),
    )


def _beyond(
    shape: Objects, names: Iterable[str], shared: Container[str], common: set[str], value_of: _ValueOf
) -> Objects:
    """What a shape asks of single keys, beyond its hull. It still lists them all, for their order."""
    values = {name: TRUE if name in shared else value_of(shape, name) for name in (*shape.properties, *names)}
    return Objects(
        MappingProxyType(values),
        tuple(name for name in shape.required if name not in common),
        origin=shape.origin,
        presence=shape.presence,
        mentions=shape.mentions,
        choices=shape.choices,
    )


def frame_of(shape: Objects) -> object:
    """All that it asks of no key in particular."""
    return shape.rules, shape.names, shape.low, shape.high, frozenset(shape.witnesses)


def all_choices(left: Objects, right: Objects) -> MappingProxyType[Choice, int]:
    """In a meet, the keys that only the right side declares come after those of the left."""
    is_new = (name not in left.properties for name in right.properties)
    places = list(accumulate(is_new, initial=len(left.properties)))
    spend(len(left.choices) // 256 + len(right.choices) // 16, ALGEBRA)
    choices = left.choices.copy()
    for choice, place in right.choices.items():
        choices.setdefault(choice, places[place])
    return MappingProxyType(choices)


def _shared_mentions(shapes: Sequence[Objects]) -> Mentions | None:
    mentions = [shape.mentions for shape in shapes if shape.mentions is not None]
    return reduce(Mentions.intersection, mentions) if len(mentions) == len(shapes) else None
