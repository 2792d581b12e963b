"""The normal form. A schema's values are a union of *shapes*: constraint records, each of one JSON type.

    {"type": ["string", "null"], "maxLength": 3}   is   Literals(['null']) | Strings(high=3)

That is a disjunctive normal form, with one record for each conjunction. A shape describes values, never
text. The parts of an array or object are *terms*, which are brought into normal form only when something
looks at them; that is what lets a schema refer to itself. Since each holds the other, `Term` is defined here.
The kinds of term that a schema gives rise to are in `terms`.

Shapes are tuples, so none changes once it is made, and terms and grammars share them freely. Scalar shapes
compare by value. Arrays and objects compare by identity, which takes no time however wide they are.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from math import inf
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from grammarkit.report import brief
from grammarkit.schema.values.presence import ALWAYS, Formula

_Record = TypeVar("_Record")


class Term:
    """A name for a set of JSON values. Compared by identity.

    `shapes` is its normal form and `negation` its negation. Each is `None` until it is set, once.
    """

    __slots__ = ("negation", "shapes")

    def __init__(self) -> None:
        self.shapes: Shapes | None = None
        self.negation: Term | None = None

    @property
    def atoms(self) -> tuple[Term, ...]:
        return (self,)

    def negated(self) -> Term:
        """Of an atom only."""
        if self.negation is None:
            self.negation = Negation(self)
        return self.negation


class Negation(Term):
    __slots__ = ()

    def __init__(self, atom: Term) -> None:
        self.shapes = None
        self.negation = atom

    def __repr__(self) -> str:
        return f"not {self.negation!r}"


class Builtin(Term):
    """A term that all grammars share, such as that of a type."""

    __slots__ = ("name",)

    def __init__(self, name: str, shapes: Shapes, negation: Term | None = None) -> None:
        self.name = name
        self.shapes = shapes
        self.negation = negation

    def __repr__(self) -> str:
        return self.name


TRUE: Term = Builtin("any", ())  # completed below: its arrays hold its own values
FALSE: Term = Builtin("nothing", (), TRUE)
# As empty as `FALSE`, but nobody wrote it: a property that comes to this deserves a warning.
CONFLICT: Term = Builtin("conflict", (), TRUE)


class Origin(Protocol):
    """The subschema that a constraint was read from, for messages."""

    def pointer(self, *steps: str | int | None) -> str: ...


def _printed(record: type[_Record]) -> type[_Record]:
    """Has a named tuple print only what differs from its defaults, and its first field without a name."""

    def fields(self: Any) -> Iterator[str]:
        for index, (name, value) in enumerate(self._asdict().items()):
            if name not in ("origin", "constant") and value != self._field_defaults.get(name):
                yield f"{name}={_shown(value)}" if index else _shown(value)

    record.__repr__ = lambda self: f"{record.__name__}({', '.join(fields(self))})"  # type: ignore
    return record


def _shown(value: object) -> str:
    if isinstance(value, frozenset):
        return f"[{', '.join(map(_shown, sorted(value)))}]"
    if isinstance(value, MappingProxyType):
        return repr(value.copy())
    if isinstance(value, Fraction):
        return "/".join(map(brief, value.as_integer_ratio())).removesuffix("/1")
    if type(value) is tuple:
        return repr(list(value))
    return brief(value) if isinstance(value, int) else repr(value)


def _by_identity(record: type[_Record]) -> type[_Record]:
    for method in ("__eq__", "__ne__", "__hash__"):
        setattr(record, method, getattr(object, method))
    return record


@_printed
class Literals(NamedTuple):
    """Some of `null`, `true` and `false`."""

    values: frozenset[str]


@_printed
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


@_printed
class Pattern(NamedTuple):
    """A regex to search for, or the name of a format."""

    text: str
    is_format: bool = False


@_printed
class Strings(NamedTuple):
    """If `values` is given, nothing else is."""

    values: frozenset[str] | None = None
    low: int = 0
    high: int | None = None
    matched: tuple[Pattern, ...] = ()
    unmatched: tuple[Pattern, ...] = ()
    excluded: frozenset[str] = frozenset()


@_printed
class Count(NamedTuple):
    """From index `start` on, between `low` and `high` items satisfy `term`."""

    term: Term
    start: int = 0
    low: int = 1
    high: int | None = None


@_printed
@_by_identity
class Arrays(NamedTuple):
    prefix: tuple[Term, ...] = ()
    rest: Term = TRUE
    low: int = 0
    high: int | None = None
    counts: tuple[Count, ...] = ()
    # The schemas whose `uniqueItems` must hold and must fail.
    unique: Origin | None = None
    repeated: Origin | None = None
    constant: object = None  # the array itself, if this is just a value of `const` or `enum`

    def item(self, index: int) -> Term:
        return self.prefix[index] if index < len(self.prefix) else self.rest


@_printed
class KeyRule(NamedTuple):
    """The value of each key that matches `matched` (if given) and none of `unmatched` satisfies `term`."""

    term: Term
    matched: Pattern | None = None
    unmatched: tuple[Pattern, ...] = ()


@_printed
class Witness(NamedTuple):
    """Some key outside `exempt` satisfies `name`, is selected by `rule`, and has a value that it allows."""

    rule: KeyRule
    exempt: frozenset[str] = frozenset()
    name: Term = TRUE


@_printed
class Mentions(NamedTuple):
    """What an object's schemas say of its keys, outside `if` and `not`: all that closing it needs."""

    names: frozenset[str] = frozenset()
    patterns: frozenset[Pattern] = frozenset()
    declares: bool = False  # one of them has `properties`
    speaks_of_others: bool = False  # one has `additionalProperties` or the like, which then decides

    def union(self, other: Mentions) -> Mentions:
        return Mentions(
            self.names | other.names,
            self.patterns | other.patterns,
            self.declares or other.declares,
            self.speaks_of_others or other.speaks_of_others,
        )

    def intersection(self, other: Mentions) -> Mentions:
        return Mentions(
            self.names & other.names,
            self.patterns & other.patterns,
            self.declares and other.declares,
            self.speaks_of_others and other.speaks_of_others,
        )


@_printed
@_by_identity
class Choice(NamedTuple):
    """A union of objects that is not multiplied out. One of the options holds and, if exclusive, no other."""

    options: tuple[Objects, ...]
    is_exclusive: bool = False


@_printed
@_by_identity
class Objects(NamedTuple):
    """`properties` says what is asked of its keys' values, in key order; `rules` govern the rest.

    `choices` may ask more of any key. Each maps to how many of `properties` precede the keys that it adds.
    """

    properties: MappingProxyType[str, Term] = MappingProxyType({})
    required: tuple[str, ...] = ()
    rules: tuple[KeyRule, ...] = ()
    origin: Origin | None = None
    presence: Formula = ALWAYS
    names: Term = TRUE
    low: int = 0
    high: int | None = None
    witnesses: tuple[Witness, ...] = ()
    mentions: Mentions | None = None  # kept only under `extra_keys=False`
    constant: object = None  # the object itself, if this is just a value of `const` or `enum`
    relaxed: bool = False  # a keyword was dropped, so these are more objects than the schema allows
    choices: MappingProxyType[Choice, int] = MappingProxyType({})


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

TRUE.shapes, TRUE.negation = ANY_VALUE, FALSE

TYPES: dict[str, Shape] = {
    "null": Literals(frozenset({"null"})),
    "boolean": Literals(frozenset({"true", "false"})),
    "integer": ANY_INTEGER,
    "number": ANY_NUMBER,
    "string": ANY_STRING,
    "array": ANY_ARRAY,
    "object": ANY_OBJECT,
}


def is_keywise(shape: Objects) -> bool:
    """Whether it only asks which of some keys are present, and what values each of those has."""
    is_counted = shape.low or shape.high is not None
    return shape.names is TRUE and not (
        shape.rules or is_counted or shape.witnesses or shape.choices or shape.relaxed
    )


def lesser(left: int | None, right: int | None) -> int | None:
    """The tighter of two upper bounds."""
    return right if left is None else left if right is None else min(left, right)
