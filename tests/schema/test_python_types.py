"""What is generated for a Python type passes pydantic's own validation."""

import collections
import dataclasses
import datetime
import enum
import ipaddress
import pathlib
import re
import uuid
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import core_schema
from typing_extensions import TypeAliasType

import grammarkit as gk
from grammarkit.schema.python_types.generator import instance_of_type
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


def model(field, **config):
    return pydantic.create_model("Model", __config__=ConfigDict(**config), a=field)


def same(value):
    return value


class Checked(BaseModel):
    next: "Checked | None" = None

    @pydantic.model_validator(mode="after")
    def check(self):
        return self


@dataclasses.dataclass
class Initialised:
    def __post_init__(self):
        pass


class Counts(BaseModel, extra="allow"):
    __pydantic_extra__: dict[constrained(str, max_length=1), int]
    name: str


@pydantic.dataclasses.dataclass(config=ConfigDict(extra="forbid"))
class Derived:
    area: int = dataclasses.field(init=False, default=0)


def of_core(schema):
    return Annotated[Any, pydantic.GetPydanticSchema(lambda *_: schema)]


def described(kind, **schema):
    """A type that writes its own schema, and gives out the same dict each time."""
    return Annotated[kind, pydantic.GetPydanticSchema(get_pydantic_json_schema=lambda *_: schema)]


ANGLE = described(constrained(float, ge=-90, le=90), anyOf=[{"type": "number"}, {"type": "string"}])
Address = TypeAliasType("Address", pydantic.EmailStr)
TWO_NAMES = model((int, Field(0, alias="b")), extra="allow", populate_by_name=True)
IN_BASE64 = model((bytes, Field(min_length=2, max_length=4)), val_json_bytes="base64")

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
    *(pydantic.Base64Str, pydantic.Base64UrlStr, pydantic.Base64UrlBytes, pydantic.ByteSize),
    *(IN_BASE64, model((bytes, Field(max_length=2)), val_json_bytes="hex"), tuple[Address, Address]),
    *(collections.OrderedDict[int, int], collections.Counter[int], constrained(dict, min_length=2)),
    *(constrained(Decimal | int, ge=0), constrained(str | int, min_length=2), constrained(Any, gt=3)),
    *(constrained(float, multiple_of=3), constrained(Fraction, gt=0), model(Colour, use_enum_values=True)),
    model((int, Field(validation_alias=pydantic.AliasPath("b")))),
    model((int, Field(serialization_alias="b")), json_schema_mode_override="serialization"),
    *(dict[datetime.time, int], model(datetime.time, strict=True), model(datetime.timedelta, strict=True)),
    *(model(datetime.timedelta, ser_json_timedelta="float"), Counts, Derived),
    *(of_core(core_schema.time_schema(tz_constraint=zone)) for zone in ("aware", "naive", 0, -5400)),
    of_core(core_schema.datetime_schema(microseconds_precision="error")),
    *(ANGLE, model(ANGLE | None), described(datetime.datetime, type="string"), described(str, enum=["a"])),
    Annotated[int, Field(ge=5), pydantic.WithJsonSchema({"type": "integer"})],
    model((int, Field(le=3, json_schema_extra={"maximum": 900}))),
    *(model((int, "x"), validate_default=True), model((Cat, Field(None, validate_default=True)))),
]  # fmt: skip


@pytest.mark.parametrize("kind", TYPES, ids=lambda kind: re.sub(" at 0x[0-9a-f]+", "", repr(kind))[-60:])
def test_every_output_validates(kind):
    built = grammar(kind)
    assert built.warnings == grammar(kind, dialect="loose").warnings == []
    for text in walks(built, 40, steps=40):
        instance_of_type(kind, text)


@pytest.mark.parametrize(
    "value",
    [
        *(datetime.datetime(2024, 2, 29, 9, 30), datetime.datetime.max, datetime.time.max),
        *(datetime.datetime(2024, 3, 5, tzinfo=datetime.timezone.utc), datetime.timedelta(days=10**8)),
        datetime.time(9, tzinfo=datetime.timezone(datetime.timedelta(hours=-5.5))),
        *(datetime.timedelta(seconds=seconds) for seconds in (0, 0.000001, -1.5, 3605, 400 * 86_400 + 60)),
    ],
    ids=str,
)  # fmt: skip
def test_a_time_can_be_written_as_pydantic_dumps_it(value):
    assert grammar(type(value)).accepts(pydantic.TypeAdapter(type(value)).dump_json(value).decode())


def test_the_longest_span_is_one_that_pydantic_reads():
    built = grammar(datetime.timedelta)
    text = "P"
    for unit in "YMWDTHMS":
        while unit != "T" and built.accepts(f'"{text}9{unit}"'):
            text += "9"
        text += unit
    assert built.accepts(f'"{text}"')
    assert instance_of_type(datetime.timedelta, f'"{text}"').days > 500_000_000


def test_a_types_own_schema_is_not_changed():
    schema = {"type": "number"}
    hook = pydantic.GetPydanticSchema(get_pydantic_json_schema=lambda *_: schema)
    assert not grammar(Annotated[pydantic.PositiveFloat, hook]).accepts("-1")
    assert schema == {"type": "number"}


def test_a_model_accepts_its_own_dump():
    owner = Owner(fullName="Ada", pets=[Cat(), Dog(tricks={"sit"})], friend=Owner(fullName="B", pets=[]))
    text = owner.model_dump_json(by_alias=True)
    assert grammar(Owner).accepts(text)
    assert not grammar(Owner).accepts(owner.model_dump_json())
    assert Owner.model_validate_json(text) == instance_of_type(Owner, text) == owner


@pytest.mark.parametrize(
    ("kind", "accept", "reject"),
    [
        (datetime.datetime, ["2024-03-05T09:30:00", "2024-03-05 09:30+01:00"], ["2023-02-29T09:30:00"]),
        (pydantic.AwareDatetime, ["2024-03-05T09:30:00Z"], ["2024-03-05T09:30:00"]),
        (pydantic.NaiveDatetime, ["2024-03-05T09:30:00"], ["2024-03-05T09:30:00Z"]),
        (datetime.time, ["09:30", "09:30:00.5Z"], ["24:00", "9:30"]),
        (datetime.timedelta, ["PT1H5S", "-P1DT0.5S", "P2W"], ["P", "PT", "P1DT", "PT1.5H1S"]),
        (ANGLE, [41.4], [99, "+99"]),
        (model((int, 1), validate_default=True), [{}], []),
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
        (constrained(str, pattern=re.compile("^a b$", re.IGNORECASE | re.VERBOSE)), ["Ab"], ["a b"]),
        (constrained(pydantic.EmailStr, pattern="@x[.]org$"), ["a@x.org"], ["a@y.org", "@x.org"]),
        (constrained(str | list[str], pattern="^a"), ["ab"], ["b", []]),
        (Annotated[str, pydantic.BeforeValidator(same), Field(pattern="^a")], ["ab"], ["b"]),
        (Annotated[int, pydantic.AfterValidator(same), Field(le=5)], [5], [6]),
        (Annotated[str, pydantic.AfterValidator(int), Field(le=5)], ["5"], []),
        (Annotated[dict, pydantic.AfterValidator(same), Field(min_length=1)], [{"a": 1}], [{}]),
        (pydantic.Base64Str, ["aGVsbG8gd29ybGR+fw==", "YWI="], ["true", "/w=="]),
        (pydantic.ByteSize, [1, "1.5 GiB", "2kb"], ["1 x", -1]),
        (IN_BASE64, [{"a": "YWI="}, {"a": "YWJjZA=="}], [{"a": "YQ=="}, {"a": "YWJjZGU="}]),
        (TWO_NAMES, [{"b": 1, "c": ""}], [{"a": ""}]),
        (constrained(float, multiple_of=3), [3e15], [3 * 10**19 + 3]),
        (constrained(Decimal, ge=Decimal("0.1"), le=Decimal("0." + "9" * 20)), [0.1, 0.99], [1]),
    ],
)
def test_values(kind, accept, reject):
    check(kind, accept, reject, walk_count=0)


def test_a_class_is_closed_unless_it_or_the_caller_allows_extras():
    assert not grammar(Point).accepts('{"x": 1, "y": 1}')
    assert grammar(Point, extra_keys=True).accepts('{"x": 1, "y": 1}')
    assert grammar(Open).accepts('{"a": 1, "y": 1}')
    assert grammar(dict[str, int]).accepts('{"y": 1}')


@pytest.mark.parametrize(
    "source",
    [
        object(),
        type("Plain", (), {}),
        Cat(),
        list["Missing"],  # noqa: F821
        SkipJsonSchema[int],
        constrained(str, pattern="("),
    ],
)
def test_what_has_no_schema_is_an_error(source):
    assert "has no JSON Schema" in refusal(source).message


@pytest.mark.parametrize(
    "kind", [pydantic.PastDate, constrained(datetime.timedelta, gt=datetime.timedelta(0))]
)
def test_bounds_on_time_are_left_to_pydantic_with_a_warning(kind):
    [warning] = grammar(pydantic.create_model("Event", when=(kind, ...))).warnings
    assert warning.location == "#/properties/when"
    assert "not enforced" in warning


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (Annotated[int, pydantic.AfterValidator(same)], "`same` is Python code"),
        (dict[Annotated[int, pydantic.BeforeValidator(same)], int], "`same` is Python code"),
        (Annotated[Colour, pydantic.AfterValidator(same)], "`same` is Python code"),
        (Checked, "`Checked.check` is Python code"),
        (Initialised, "`Initialised.__post_init__` is Python code"),
        (
            Annotated[
                Annotated[Cat, pydantic.Tag("a")] | Annotated[Dog, pydantic.Tag("b")],
                pydantic.Discriminator(same),
            ],
            "`same` is Python code",
        ),
        (Literal[b"a"], "no JSON as b'a'"),
        (Literal[Colour.RED], "no JSON as <Colour.RED"),
        (enum.Enum("Size", {"SMALL": (1, 2)}), "no JSON as (1, 2)"),
        (dict[Literal[1, 2], int], "no key as 1"),
        (set[Cat], "cannot be hashed"),
        (constrained(set[uuid.UUID], min_length=2), "may read as one value"),
        (constrained(pydantic.HttpUrl, max_length=20), "the length is enforced on the text"),
        (model((int, Field(validation_alias=pydantic.AliasPath("b", 0)))), "`AliasPath`"),
        (model(SkipJsonSchema[int]), "a required field is left out"),
        (set[tuple[list[int]]], "cannot be hashed"),
        (set[Any | None], "cannot be hashed"),
        (constrained(set[Literal[1, True]], min_length=2), "may read as one value"),
        (constrained(pydantic.SecretBytes, max_length=2), "the length is enforced on the text"),
        (constrained(pathlib.Path, min_length=2), "the length is enforced on the text"),
        (constrained(uuid.UUID, pattern="^a"), "the pattern is enforced on the text"),
        (pydantic.FilePath, "that this file exists"),
        (pydantic.SocketPath, "that this socket exists"),
        (model((int, Field(default_factory=lambda: 1, validate_default=True))), "validates the default"),
        (described(int, type="string"), "own schema is followed"),
        (described(list[int], type="array"), "own schema is followed"),
        (described(Cat, type="object"), "own schema is followed"),
        (model(int, json_schema_extra={"required": []}), "own schema is followed"),
        (pydantic.ImportString, "can be imported"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_only_pydantic_can_check_gives_a_warning(kind, words):
    [warning] = grammar(model(kind)).warnings
    assert words in warning


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        *((constrained(str, pattern=text), "") for text in ("[[:alpha:]]", "[a-z--b]", r"\<a")),
        (dict[constrained(float, le=0.5), int], "/propertyNames"),
    ],
)
def test_what_cannot_be_enforced_is_refused_or_relaxed(kind, place):
    assert refusal(model(kind), gk.UnsupportedError).location == f"#/properties/a{place}"
    [warning] = grammar(model(kind), unsupported="warn").warnings
    assert "not enforced" in warning


def test_an_instance_is_told_from_its_class():
    point = dataclasses.make_dataclass("Point", [("x", int)])
    with pytest.raises(gk.GrammarError, match="an instance, not a class"):
        gk.Grammar.from_json_schema(point(1))


def test_an_undefined_name_in_a_type_is_named():
    class Shelf(pydantic.BaseModel):
        book: "Missing"  # noqa: F821

    with pytest.raises(gk.GrammarError, match="'Missing' is not defined"):
        gk.Grammar.from_json_schema(Shelf)
