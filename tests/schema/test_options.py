"""The options of `from_json_schema`, and the forms that a schema may come in."""

import json
from types import MappingProxyType

import pytest

import grammarkit as gk
from tests.schema.support import check, grammar, refusal

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
A, B = {"properties": {"a": INTEGER}}, {"properties": {"b": INTEGER}}
RECORD = {"type": "object", **A, "required": ["a"]}
TWINS = r"^(.)\1$"  # a back-reference, which cannot be enforced

LAYOUTS = {
    "tight": '{"a":[1,2]}',
    "dumped": '{"a": [1, 2]}',
    "indented": json.dumps({"a": [1, 2]}, indent=4),
    "two spaces": '{"a":  [1,2]}',
    "too deep": "{\n" + " " * 65 + '"a":[1,2]}',
    "margins": ' {"a" :[1 ,2]}\r\n',
}


@pytest.mark.parametrize(
    ("whitespace", "accepted"),
    [
        ("compact", ["tight"]),
        ("spaced", ["dumped"]),
        ("flexible", ["tight", "dumped", "indented"]),
        ("any", [*LAYOUTS]),
    ],
)
def test_whitespace(whitespace, accepted):
    built = check({"properties": {"a": {"items": INTEGER}}}, whitespace=whitespace)
    assert [name for name, text in LAYOUTS.items() if built.accepts(text)] == accepted


def test_keys_come_as_declared_then_as_required_then_undeclared():
    schema = {"allOf": [B], **A, "required": ["c", "a"]}
    orders = ["bacx", "abcx", "bcax", "baxc"]
    assert [keys for keys in orders if grammar(schema).accepts(json.dumps(dict.fromkeys(keys, 1)))] == [
        "bacx"
    ]
    check(schema, [dict.fromkeys(keys, 1) for keys in orders], key_order="any")


@pytest.mark.parametrize("text", ['{"x": 1}', '{"a": 1, "a": 1}', '{"x": 1, "a": 1, "x": 1}'])
def test_in_any_order_no_key_is_missing_or_repeated(text):
    assert not grammar(RECORD, key_order="any").accepts(text)


@pytest.mark.parametrize(
    ("schema", "accept", "reject"),
    [
        ({"items": A}, [[{"a": 1}]], [[{"x": 1}]]),
        ({"type": "object"}, [{"x": 1}], []),
        ({**A, "additionalProperties": STRING}, [{"x": ""}], [{"x": 1}]),
        (
            {**A, "required": ["b"], "patternProperties": {"^p": True}},
            [{"b": 1, "p1": 1}],
            [{"b": 1, "x": 1}],
        ),
        ({"allOf": [A, B]}, [{"a": 1, "b": 1}], [{"x": 1}]),
        ({"anyOf": [A, B]}, [{"a": 1}, {"b": 1}], [{"a": 1, "b": 1}]),
        ({"type": "object", "not": A}, [{"a": "", "x": 1}], [{"a": 1, "x": 1}]),
        ({**B, "not": {"properties": {"a": True}, "required": ["b"]}}, [{}], [{"b": 1}, {"a": 1}]),
        (
            {"properties": {"a": True, "b": True}, "if": A, "then": B},
            [{"a": "", "b": ""}],
            [{"a": 1, "b": ""}],
        ),
    ],
)
def test_objects_are_closed_after_they_are_combined(schema, accept, reject):
    check(schema, accept, reject, extra_keys=False)


@pytest.mark.parametrize(
    ("schema", "place", "accept", "reject"),
    [
        ({**STRING, "pattern": TWINS, "maxLength": 2}, "#/pattern", ["aa", "ab"], ["aaa", 1]),
        ({**STRING, "not": {"pattern": TWINS, "maxLength": 2}}, "#/not/pattern", ["ab", "abc"], [1]),
        ({"oneOf": [{**STRING, "pattern": TWINS}, {"maxLength": 2}]}, "#/oneOf/0/pattern", ["ab", 1], []),
        (
            {"if": {"pattern": TWINS}, "then": STRING, "else": {"minLength": 3}},
            "#/if/pattern",
            ["aa", "abc"],
            [1],
        ),
        (
            {**A, "patternProperties": {TWINS: STRING}, "additionalProperties": False},
            "#/patternProperties/" + TWINS,
            [{"xx": ""}],
            [{"a": ""}],
        ),
        (
            {"items": {"$ref": "#"}, "uniqueItems": True, "minItems": 2, "maxItems": 2},
            "#/uniqueItems",
            [[[1, 1], 2]],
            [[1], [1, 2, 3]],
        ),
        ({"not": {"uniqueItems": True}}, "#/not/uniqueItems", [[1, 1]], [[1], 1]),
    ],
)
def test_warn_relaxes_only_the_keyword_that_cannot_be_enforced(schema, place, accept, reject):
    assert refusal(schema, gk.UnsupportedError).location == place
    built = check(schema, accept, reject, walk_count=0, unsupported="warn")
    assert [(warning.location, warning.message[:12]) for warning in built.warnings] == [
        (place, "not enforced")
    ]


def test_warn_does_not_excuse_a_malformed_schema():
    assert refusal({"pattern": "("}, unsupported="warn").location == "#/pattern"


@pytest.mark.parametrize(
    "source",
    [
        json.dumps(RECORD),
        json.dumps(RECORD).encode("utf-8-sig"),
        MappingProxyType(RECORD),
        {"name": "record", "schema": RECORD, "strict": True},
        {"type": "json_schema", "json_schema": {"name": "record", "schema": RECORD}},
        {"type": "json_schema", "name": "record", "schema": RECORD},
        {"response_format": {"type": "json_schema", "json_schema": {"name": "record", "schema": RECORD}}},
        {"type": "json_object", "schema": RECORD},
    ],
)
def test_a_schema_is_found_in_its_wrapper(source):
    built = check(source, [{"a": 1}], [{}, {"a": ""}], walk_count=0)
    assert built.warnings == []


def test_json_object_is_any_object():
    check({"type": "json_object"}, [{}, {"x": [1]}], [[], "a"], walk_count=0)


def test_a_schema_is_not_changed():
    schema = {"properties": {"a": {"type": "string", "unknown": 1, "anyOf": [{"maxLength": 1}]}}}
    before = json.dumps(schema)
    grammar(schema, extra_keys=False)
    assert json.dumps(schema) == before


@pytest.mark.parametrize("option", ["whitespace", "key_order", "extra_keys", "unsupported", "resources"])
def test_a_wrong_option_is_named(option):
    with pytest.raises(ValueError, match=f"^{option} must"):
        grammar(STRING, **{option: "wrong"})
