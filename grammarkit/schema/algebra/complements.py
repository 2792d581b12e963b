"""The complement of one shape, as it was read from a subschema's keywords or from a constant.

It needs more than the keywords offer:

    not {"items": A}                  some item satisfies not A                a `Count`
    not {"required": ["a", "b"]}      a or b is absent                         a presence formula
    not {"additionalProperties": A}   some undeclared key's value is not A     a `Witness`
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from types import MappingProxyType

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.scalars import (
    other_numbers,
    other_strings,
)
from grammarkit.schema.values.presence import ALWAYS, Presence
from grammarkit.schema.values.shapes import (
    ANY_LITERAL,
    ANY_OBJECT,
    FALSE,
    TRUE,
    Arrays,
    Count,
    KeyRule,
    Literals,
    Numbers,
    Objects,
    Shape,
    Strings,
    Term,
    Witness,
)


def others(shape: Shape, presence: Presence) -> Iterable[Shape]:
    """Shapes, which may overlap, for all other values of its type."""
    if isinstance(shape, Objects):
        return _other_objects(shape, presence)
    if isinstance(shape, Arrays):
        spend(len(shape.prefix) ** 2 // 64, ALGEBRA)
        return _other_arrays(shape)
    if isinstance(shape, Strings):
        return other_strings(shape)
    if isinstance(shape, Numbers):
        return other_numbers(shape)
    return [Literals(values)] if (values := ANY_LITERAL.values - shape.values) else []


def _other_objects(shape: Objects, presence: Presence) -> Iterator[Objects]:
    if shape.relaxed:
        yield ANY_OBJECT
        return
    origin = shape.origin
    # "Absent" and "present with a wrong value" are one shape, so a required key adds one alternative.
    required = set(shape.required)
    for name, value in shape.properties.items():
        for failure in _failures(value):
            yield Objects(
                MappingProxyType({name: failure}), () if name in required else (name,), origin=origin
            )
    unconstrained = [name for name in shape.required if shape.properties.get(name, TRUE) is TRUE]
    present = presence.both(presence.exactly(unconstrained), shape.presence)
    if present is not ALWAYS:
        yield Objects(origin=origin, presence=presence.negate(present))
    if shape.low:
        yield Objects(origin=origin, high=shape.low - 1)
    if shape.high is not None:
        yield Objects(origin=origin, low=shape.high + 1)
    for rule in shape.rules:
        for failure in _failures(rule.term):
            witness = Witness(rule._replace(term=failure), frozenset(shape.properties))
            yield Objects(origin=origin, witnesses=(witness,))
    for failure in _failures(shape.names):
        yield Objects(origin=origin, witnesses=(Witness(KeyRule(TRUE), name=failure),))


def _failures(term: Term) -> list[Term]:
    """The ways of not satisfying a term."""
    return [atom.negated() for atom in term.atoms if atom is not TRUE]


def _other_arrays(shape: Arrays) -> Iterator[Arrays]:
    if shape.low:
        yield Arrays(high=shape.low - 1)
    if shape.high is not None:
        yield Arrays(low=shape.high + 1)
    for index, item in enumerate(shape.prefix):
        for failure in _failures(item):
            yield Arrays((*[TRUE] * index, failure), low=index + 1)
    size = len(shape.prefix)
    if shape.rest is FALSE:
        yield Arrays(low=size + 1)
    else:
        for failure in _failures(shape.rest):
            yield Arrays(low=size + 1, counts=(Count(failure, size),))
    for count in shape.counts:
        if count.low == 1:
            yield Arrays(rest=count.term.negated())
        elif count.low:
            yield Arrays(counts=(count._replace(low=0, high=count.low - 1),))
        if count.high is not None:
            yield Arrays(counts=(count._replace(low=count.high + 1, high=None),))
    if shape.unique:
        yield Arrays(low=2, repeated=shape.unique)
