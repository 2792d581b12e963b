"""The normal form. A schema's values are a union of *shapes*: constraint records, each of one JSON type.

    {"type": ["string", "null"], "maxLength": 3}   is   (Strings(high=3), Literals({"null"}))

A shape describes values, never text. The parts of an array or object are `Term`s, which are brought into
normal form only when something looks at them; that is what lets a schema refer to itself.

No shape changes once it is made. Scalar shapes compare by value. Arrays and objects compare by identity.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from fractions import Fraction
from math import inf
from typing import NamedTuple, TypeAlias

from grammarkit.schema.values.presence import ALWAYS, Formula
from grammarkit.schema.values.terms import FALSE, TRUE, Subschema, Term


class Literals(NamedTuple):
    """Some of `null`, `true` and `false`."""

    values: frozenset[str]


class Numbers(NamedTuple):
    """If `values` is given, only `integer` is set beside it."""

    values: frozenset[int | float] | None = None
    integer: bool = False
    low: int | float = -inf
    low_open: bool = False
    high: int | float = inf
    high_open: bool = False
    step: Fraction | None = None
    not_steps: frozenset[Fraction] = frozenset()


class Pattern(NamedTuple):
    """A regex to search for, or the name of a format."""

    text: str
    is_format: bool = False


class Strings(NamedTuple):
    """If `values` is given, nothing else is."""

    values: frozenset[str] | None = None
    low: int = 0
    high: int | None = None
    matched: tuple[Pattern, ...] = ()
    unmatched: tuple[Pattern, ...] = ()
    excluded: frozenset[str] = frozenset()


class Count(NamedTuple):
    """From index `start` on, between `low` and `high` items satisfy `term`."""

    term: Term
    start: int = 0
    low: int = 1
    high: int | None = None


@dataclass(slots=True, eq=False)
class Arrays:
    prefix: tuple[Term, ...] = ()
    rest: Term = TRUE
    low: int = 0
    high: int | None = None
    counts: tuple[Count, ...] = ()
    # The schemas whose `uniqueItems` must hold and must fail.
    unique: Subschema | None = None
    repeated: Subschema | None = None
    constant: object = None  # the array itself, if this is just a value of `const` or `enum`

    def item(self, index: int) -> Term:
        return self.prefix[index] if index < len(self.prefix) else self.rest


class KeyRule(NamedTuple):
    """The value of each key that matches `matched` (if given) and none of `unmatched` satisfies `term`."""

    term: Term
    matched: Pattern | None = None
    unmatched: tuple[Pattern, ...] = ()


class Witness(NamedTuple):
    """Some key outside `exempt` satisfies `name`, is selected by `rule`, and has a value that it allows."""

    rule: KeyRule
    exempt: frozenset[str] = frozenset()
    name: Term = TRUE


class Mentions(NamedTuple):
    """What an object's schemas say of its keys, outside `if` and `not`: all that closing it needs."""

    names: frozenset[str]
    patterns: frozenset[Pattern]
    declares: bool
    speaks_of_others: bool

    def union(self, other: Mentions) -> Mentions:
        return Mentions(
            self.names | other.names,
            self.patterns | other.patterns,
            self.declares or other.declares,
            self.speaks_of_others or other.speaks_of_others,
        )


@dataclass(slots=True, eq=False)
class Objects:
    """`properties` holds all that is asked of its keys' values, in key order; `rules` govern the rest."""

    properties: dict[str, Term] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    rules: tuple[KeyRule, ...] = ()
    origin: Subschema | None = None
    presence: Formula = ALWAYS
    names: Term = TRUE
    low: int = 0
    high: int | None = None
    witnesses: tuple[Witness, ...] = ()
    mentions: Mentions | None = None  # kept only under `extra_keys=False`
    constant: object = None  # the object itself, if this is just a value of `const` or `enum`
    relaxed: bool = False  # a keyword was dropped, so these are more objects than the schema allows


Shape: TypeAlias = Literals | Numbers | Strings | Arrays | Objects
Shapes: TypeAlias = tuple[Shape, ...]

HUGE_COUNT = 2**62  # no output reaches it, and the core's counters hold it

NO_OTHER_KEYS = KeyRule(FALSE)

ANY_LITERAL = Literals(frozenset({"null", "true", "false"}))
ANY_NUMBER = Numbers()
ANY_INTEGER = Numbers(integer=True)
ANY_STRING = Strings()
ANY_ARRAY = Arrays()
ANY_OBJECT = Objects()
NOT_OBJECTS: Shapes = (ANY_LITERAL, ANY_NUMBER, ANY_STRING, ANY_ARRAY)
ANY_VALUE: Shapes = (*NOT_OBJECTS, ANY_OBJECT)
ANY_OF_KIND: dict[type, Shape] = {type(shape): shape for shape in ANY_VALUE}

TRUE.shapes = ANY_VALUE

TYPES: dict[str, Shape] = {
    "null": Literals(frozenset({"null"})),
    "boolean": Literals(frozenset({"true", "false"})),
    "integer": ANY_INTEGER,
    "number": ANY_NUMBER,
    "string": ANY_STRING,
    "array": ANY_ARRAY,
    "object": ANY_OBJECT,
}


def lesser(left: int | None, right: int | None) -> int | None:
    """The tighter of two upper bounds."""
    return right if left is None else left if right is None else min(left, right)
