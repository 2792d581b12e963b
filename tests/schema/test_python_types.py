"""What is generated for a Python type passes pydantic's own validation."""

import dataclasses
import datetime
import enum
import ipaddress
import pathlib
import uuid
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field

import grammarkit as gk
from grammarkit.schema import parse_output
from tests.schema.support import check, grammar, refusal, walks


class Colour(enum.Enum):
    RED = "red"
    GREEN = "green"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = Field(9, ge=1, le=9)


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    tricks: set[str] = set()


class Owner(BaseModel):
    full_name: str = Field(alias="fullName", min_length=1)
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]]
    friend: "Owner | None" = None


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    a: int


class Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")
    when: datetime.datetime
    ratio: float
    level: Level


class Tidy(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, str_max_length=4)
    name: str = Field(min_length=2)


class Paths(BaseModel):
    first: int = Field(validation_alias=pydantic.AliasChoices("one", "uno"))


@dataclasses.dataclass
class Point:
    x: float
    label: str = ""


class Movie(TypedDict):
    title: str
    year: int


class Pair(NamedTuple):
    left: int
    right: str


def constrained(kind, **constraints):
    return Annotated[kind, Field(**constraints)]


TYPES = [
    *(Owner, Open, Strict, Tidy, Paths, Point, Movie, list[Movie], Pair, Colour, Level),
    *(pydantic.RootModel[list[int]], set[Colour], set[float]),
    *(int, float, bool, str, bytes, Any, int | None, Literal["a", 1, None], complex, Fraction, pathlib.Path),
    *(list[int], tuple[int, str], tuple[int, ...], tuple[()], set[str], frozenset[int]),
    *(set[tuple[int, int]], constrained(set[int], min_length=3), constrained(set[uuid.UUID], max_length=2)),
    *(dict[Colour, int], dict[Level, str], dict[int, bool], dict[uuid.UUID, int], dict[Literal["a"], int]),
    *(dict[float, int], dict[bool, int], dict[datetime.date, int], dict[constrained(str, pattern="^a"), int]),
    *(constrained(dict[str, int], min_length=2), dict[pydantic.PositiveInt, int]),
    *(Decimal, constrained(Decimal, max_digits=5, decimal_places=2), constrained(Decimal, max_digits=3)),
    *(constrained(Decimal, gt=0, le=Decimal("9.5")), constrained(Decimal, multiple_of=Decimal("0.05"))),
    *(constrained(float, gt=0, lt=1), constrained(int, multiple_of=7), pydantic.FiniteFloat),
    *(constrained(str, pattern=pattern) for pattern in (r"^\W+$", r"^\D+$", r"^[^\w-]+$", r"^[\W_]+$")),
    *(uuid.UUID, pydantic.UUID1, pydantic.UUID3, pydantic.UUID4, pydantic.UUID5),
    *(datetime.datetime, datetime.date, datetime.time, datetime.timedelta),
    *(pydantic.AwareDatetime, pydantic.NaiveDatetime),
    *(pydantic.EmailStr, pydantic.HttpUrl, pydantic.AnyUrl, pydantic.SecretStr, pydantic.Base64Bytes),
    *(ipaddress.IPv4Address, ipaddress.IPv6Address, pydantic.IPvAnyAddress),
    *(constrained(bytes, min_length=2, max_length=3), constrained(str, pattern=r"\bx\b"), set[Any]),
    *(constrained(float, multiple_of=0.1), constrained(Decimal, max_digits=2, decimal_places=2)),
    *(constrained(int | float, ge=3, multiple_of=2), constrained(list[int] | str, min_length=2)),
    Annotated[int, pydantic.AfterValidator(lambda number: number), Field(le=5)],
]  # fmt: skip


@pytest.mark.parametrize("kind", TYPES, ids=lambda kind: repr(kind)[-60:])
def test_every_output_validates(kind):
    built = grammar(kind)
    assert built.warnings == []
    for text in walks(built, 40, steps=40):
        parse_output(kind, text)


def test_a_model_accepts_its_own_dump():
    owner = Owner(fullName="Ada", pets=[Cat(), Dog(tricks={"sit"})], friend=Owner(fullName="B", pets=[]))
    text = owner.model_dump_json(by_alias=True)
    assert grammar(Owner).accepts(text)
    assert not grammar(Owner).accepts(owner.model_dump_json())
    assert Owner.model_validate_json(text) == parse_output(Owner, text) == owner


@pytest.mark.parametrize(
    ("kind", "accept", "reject"),
    [
        (set[str], [["a", "b"]], [["a", "a"]]),
        (dict[Colour, int], [{"green": 1, "red": 2}], [{"blue": 1}]),
        (Decimal, [1.5, "-1.50"], ["abc", ""]),
        (
            Annotated[Cat | Dog, Field(discriminator="kind")],
            [{"kind": "dog"}],
            [{}, {"kind": "cat", "lives": 0}],
        ),
        (Tidy, [{"name": "a b"}], [{"name": "a "}, {"name": "abcde"}]),
        (Annotated[str, pydantic.StringConstraints(strip_whitespace=True, min_length=1)], ["a"], [" "]),
        (constrained(str, pattern=r"^\D+$"), ["José"], ["a1", "٣"]),
    ],
)
def test_values(kind, accept, reject):
    check(kind, accept, reject, walk_count=0)


def test_a_class_is_closed_unless_it_or_the_caller_allows_extras():
    assert not grammar(Point).accepts('{"x": 1, "y": 1}')
    assert grammar(Point, extra_keys=True).accepts('{"x": 1, "y": 1}')
    assert grammar(Open).accepts('{"a": 1, "y": 1}')
    assert grammar(dict[str, int]).accepts('{"y": 1}')


@pytest.mark.parametrize("source", [object(), type("Plain", (), {}), Cat(), list["Missing"]])  # noqa: F821
def test_what_has_no_schema_is_an_error(source):
    assert "has no JSON Schema" in refusal(source).message


@pytest.mark.parametrize(
    "kind", [pydantic.PastDate, constrained(datetime.timedelta, gt=datetime.timedelta(0))]
)
def test_bounds_on_time_are_left_to_pydantic_with_a_warning(kind):
    [warning] = grammar(pydantic.create_model("Event", when=(kind, ...))).warnings
    assert warning.location == "#/properties/when"
    assert "not enforced" in warning


def test_what_cannot_be_enforced_is_refused():
    refusal(constrained(str, pattern="^[[:alpha:]]+$"), gk.UnsupportedError)
    refusal(dict[constrained(float, le=0.5), int], gk.UnsupportedError)


def test_an_instance_is_told_from_its_class():
    point = dataclasses.make_dataclass("Point", [("x", int)])
    with pytest.raises(gk.GrammarError, match="an instance, not a class"):
        gk.Grammar.from_json_schema(point(1))
