"""Errors and warnings name their place and their cause."""

import pytest

import grammarkit as gk
from grammarkit.errors import Position
from grammarkit.schema.dialects import ASSERTIONS
from tests.schema.support import grammar, refusal

STRING, INTEGER = {"type": "string"}, {"type": "integer"}


@pytest.mark.parametrize(
    ("schema", "place", "words"),
    [
        (
            {"properties": {"a/b~": {"minLength": -1}}},
            "#/properties/a~1b~0/minLength",
            "non-negative integer",
        ),
        ({"anyOf": [STRING, {"type": "strng"}]}, "#/anyOf/1/type", 'did you mean "string"?'),
        ({"type": ["int", "null"]}, "#/type", 'did you mean "integer"?'),
        ({"type": ["string", None]}, "#/type", 'did you mean "null"?'),
        ({"properties": {"a": "string"}}, "#/properties/a", 'write {"type": "string"}'),
        ({"properties": {"a": {"required": True}}}, "#/properties/a/required", "list the required keys"),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"multipleOf": 0}}}, "#/$defs/a/multipleOf", "positive number"),
        ({"items": {"pattern": "ab("}}, "#/items/pattern", "at column 3"),
        ({"$ref": "/definitions/a"}, "#/$ref", 'a pointer starts with "#"'),
        pytest.param({"type": [10**5000]}, "#/type", "a very large integer", id="huge"),
        ({"anyOf": []}, "#/anyOf", "at least one schema"),
        ({"const": {1, 2}}, "#/const", "a JSON value"),
        ({"const": float("nan")}, "#/const", "a JSON value"),
        (
            {
                "type": "object",
                "properties": {"a": {**STRING, "minLength": 2, "maxLength": 1}},
                "required": ["a"],
            },
            "#/properties/a",
            "the required property 'a' can have no value",
        ),
        ('{\n  "type": string}', Position(2, 11), "not JSON"),
        ("[a-z]+", Position(1, 2), "from_regex"),
        ('{"minimum": ' + "9" * 5000 + "}", None, "more than 4,300 digits"),
        (b'{"\xff": 1}', None, "not valid utf-8"),
        (["a", "b"], "#", "from_choices"),
        ({"type": "function", "function": {"name": "f"}}, "#/type", "from_tools"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_error_has_a_place_and_a_cause(schema, place, words):
    error = refusal(schema)
    assert error.location == place
    assert words in str(error)


def test_all_faults_are_found_at_once_and_the_malformed_come_first():
    error = refusal({"properties": {"a": {"pattern": r"(a+)\1"}, "b": {"minimum": "1"}, "c": {"enum": 1}}})
    assert [(type(found), found.location) for found in error.errors] == [
        (gk.GrammarError, "#/properties/b/minimum"),
        (gk.GrammarError, "#/properties/c/enum"),
        (gk.UnsupportedError, "#/properties/a/pattern"),
    ]


def test_a_lone_surrogate_cannot_be_written():
    assert "surrogate" in refusal({"enum": ["\ud800"]}, gk.UnsupportedError).message


@pytest.mark.parametrize("keyword", sorted(ASSERTIONS - {"nullable"}))
def test_a_keyword_with_a_value_of_no_use_is_an_error_at_that_keyword(keyword):
    beside = {
        "additionalItems": {"items": [True]},
        "then": {"if": True},
        "else": {"if": True},
        "if": {"then": False},
    }
    beside |= {"minContains": {"contains": True}, "maxContains": {"contains": True}}
    schema = {**beside.get(keyword, {}), keyword: object()}
    assert refusal(schema).location == f"#/{keyword}"
    assert refusal({"not": schema}).location == f"#/not/{keyword}"


@pytest.mark.parametrize(
    ("schema", "place", "words"),
    [
        ({"items": {**STRING, "maxLenght": 3}}, "#/items/maxLenght", "did you mean `maxLength`?"),
        (
            {"type": "object", "additional_properties": False},
            "#/additional_properties",
            "`additionalProperties`?",
        ),
        ({"$ref": "#/$defs/a", "maxLenght": 3, "$defs": {"a": STRING}}, "#/maxLenght", "`maxLength`?"),
        ({**INTEGER, "max": 3}, "#/max", "did you mean `maximum`?"),
        ({"properties": {"a": {**INTEGER, "enum": ["1"]}}}, "#/properties/a", "can never appear"),
        ({"allOf": [{"properties": {"a": STRING}}], "additionalProperties": False}, "#", "'a' can never"),
        ({"name": STRING, "age": INTEGER}, "#", "constrains nothing"),
        ({"name": "string"}, "#", "constrains nothing"),
        ({"name": "f", "inputSchema": {"type": "object"}}, "#", "from_tools"),
        ({"type": "array", "minLength": 1}, "#/minLength", "did you mean `minItems`?"),
        ({"type": "array", "properties": {"a": STRING}}, "#/properties", 'no effect on the type "array"'),
        ({**INTEGER, "required": True}, "#/required", "list the required keys"),
        ({"allOf": [STRING], "nullable": True}, "#/nullable", "no effect without `type`"),
        ({**STRING, "enum": ["a"], "nullable": True}, "#/nullable", "does not add null"),
        ({**STRING, "pattern": "^[[:alpha:]]+$"}, "#/pattern", "no POSIX class"),
        ({"type": "object", "name": STRING}, "#", "outside `properties`"),
    ],
)
def test_a_warning_has_a_place_and_a_cause(schema, place, words):
    [warning] = grammar(schema).warnings
    assert warning.location == place
    assert words in warning


@pytest.mark.parametrize(
    "schema",
    [
        {},
        {**STRING, "title": "a", "examples": [1], "x-order": 1, "markdownDescription": "b"},
        {"type": ["string", "array"], "minLength": 1, "minItems": 1, "nullable": True},
        {"properties": {"gone": False, "maxLenght": STRING}},
        {"oneOf": [{"properties": {"a": STRING}}, {"properties": {"a": INTEGER}}]},
    ],
)
def test_a_sound_schema_has_no_warning(schema):
    assert grammar(schema).warnings == []


def test_a_malformed_keyword_is_reported_though_a_warning_is_about_the_same_object():
    impossible = {"properties": {"a": {"type": "integer", "minimum": 2, "maximum": 1}}}
    schema = {"type": "object", "allOf": [{"properties": 2.5, "required": ["b"]}, impossible]}
    assert "#/allOf/0/properties" in str(refusal(schema))
