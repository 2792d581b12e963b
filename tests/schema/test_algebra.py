"""Keywords that combine schemas."""

import pytest

from tests.schema.support import check, refusal

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
A, B = {"properties": {"a": INTEGER}}, {"properties": {"b": INTEGER}}
TREE = {"type": "array", "items": {"$ref": "#/$defs/tree"}}

# A schema, values that it accepts, and values that it rejects.
CASES = {
    "allOf": ({"allOf": [{"minimum": 2}, INTEGER, {"maximum": 3}]}, [2, 3], [1, 2.5, 4]),
    "allOf does not share properties": (
        {"allOf": [{**A, "additionalProperties": False}, B]},
        [{"a": 1}],
        [{"a": 1, "b": 1}],
    ),
    "siblings of anyOf": (
        {**STRING, "maxLength": 2, "anyOf": [{"pattern": "a"}, INTEGER]},
        ["ba"],
        ["b", "aaa", 1],
    ),
    "oneOf numbers": ({"oneOf": [INTEGER, {"type": "number", "minimum": 2}]}, [1, 2.5], [2, 2.0, 1.5]),
    "oneOf multiples": ({**INTEGER, "oneOf": [{"multipleOf": 3}, {"multipleOf": 5}]}, [3, -10], [0, 15, 7]),
    "oneOf of required": (
        {"type": "object", "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
        [{"a": 1}, {"b": 1, "c": 1}],
        [{}, {"a": 1, "b": 1}],
    ),
    "oneOf with an optional tag": (
        {
            "type": "object",
            "oneOf": [{"properties": {"a": {"const": 1}}}, {"properties": {"a": {"const": 2}}}],
        },
        [{"a": 1}, {"a": 2}],
        [{}, {"a": 3}],
    ),
    "oneOf of arrays": ({"oneOf": [{"items": STRING}, {"items": INTEGER}]}, [["a"], [1]], [[], [1, "a"], 1]),
    "oneOf with a twin": ({"oneOf": [STRING, STRING, INTEGER]}, [1], ["a"]),
    "not a type": ({"not": {"type": ["integer", "object"]}}, [1.5, "a", []], [1, 1.0, {}]),
    "not these": (
        {"not": {"enum": ["a", 2, None, [1], {"a": 1}]}},
        ["b", 2.5, True, [1, 1], {"a": 2}],
        ["a", 2.0, None, [1], {"a": 1}],
    ),
    "not items": ({"not": {"items": INTEGER}}, [[1, "a"]], [[], [1], "a"]),
    "not additionalProperties": (
        {"not": {**A, "additionalProperties": STRING}},
        [{"b": 1}, {"a": ""}],
        [{"a": 1, "b": ""}, {}],
    ),
    "not propertyNames": ({"not": {"propertyNames": {"pattern": "^a"}}}, [{"a": 1, "b": 1}], [{"a": 1}, {}]),
    "not a format": ({**STRING, "not": {"format": "date"}}, ["2023-02-29", "x"], ["2024-02-29"]),
    "not not": ({"not": {"not": {**STRING, "minLength": 1}}}, ["a"], ["", 1]),
    "not oneOf": ({**INTEGER, "not": {"oneOf": [{"minimum": 0}, {"maximum": 5}]}}, [0, 5], [-1, 6]),
    "if, then and else": (
        {"if": {**A, "required": ["a"]}, "then": {"required": ["b"]}, "else": {"maxProperties": 1}},
        [{"a": 1, "b": 1}, {"a": ""}, {}],
        [{"a": 1}, {"a": "", "b": 1}],
    ),
    "if holds where its key is absent": ({"if": A, "then": {"required": ["b"]}}, [{"a": ""}, {"b": 1}], [{}]),
    "then without if": ({"then": False, "else": False}, [1], []),
    "if inside if": (
        {**INTEGER, "if": {"if": {"minimum": 0}, "then": {"multipleOf": 2}}, "then": {"maximum": 2}},
        [-1, 2, 5],
        [4],
    ),
    "recursion under not": (
        {"$defs": {"tree": TREE}, "type": "array", "not": {"$ref": "#/$defs/tree"}},
        [[[[], [1]]]],
        [[], [[[]], []]],
    ),
    "two recursions met": (
        {"$defs": {"tree": TREE}, "allOf": [{"$ref": "#/$defs/tree"}], "maxItems": 1, "items": {"$ref": "#"}},
        [[[[]]]],
        [[[[], []]], [[1]]],
    ),
    "an endless branch is dropped": (
        {
            "anyOf": [INTEGER, {"$ref": "#/$defs/a"}],
            "$defs": {"a": {"type": "array", "minItems": 1, "items": {"$ref": "#/$defs/a"}}},
        },
        [1],
        [[], [[]]],
    ),
    "sixteen choices of keys": (
        {
            "type": "object",
            "allOf": [{"anyOf": [{"required": [f"a{i}"]}, {"required": [f"b{i}"]}]} for i in range(16)],
        },
        [{f"{'ab'[i % 2]}{i}": 1 for i in range(16)}],
        [{f"a{i}": 1 for i in range(15)}],
    ),
    "unevaluatedProperties sees allOf": (
        {"allOf": [A], **B, "unevaluatedProperties": False},
        [{"a": 1, "b": 1}],
        [{"c": 1}],
    ),
    "unevaluatedProperties sees every branch that holds": (
        {"anyOf": [A, B], "unevaluatedProperties": False},
        [{"a": 1, "b": 1}, {"b": 1}],
        [{"a": 1, "b": ""}],
    ),
    "unevaluatedProperties sees a passing if": (
        {"if": A, "unevaluatedProperties": {"type": "null"}},
        [{"a": 1}, {"a": None}],
        [{"a": ""}],
    ),
    "unevaluatedProperties sees nothing under not": (
        {"not": {"not": A}, "unevaluatedProperties": False},
        [{}],
        [{"a": 1}],
    ),
    "unevaluatedProperties sees no cousins": (
        {"allOf": [A, {"unevaluatedProperties": False}]},
        [{}],
        [{"a": 1}],
    ),
    "unevaluatedProperties negated": (
        {"type": "object", "not": {"anyOf": [A, B], "unevaluatedProperties": False}},
        [{"c": 1}, {"a": 1, "b": ""}],
        [{"a": 1, "b": 1}, {}],
    ),
    "unevaluatedItems": (
        {"anyOf": [{"prefixItems": [INTEGER]}, {"prefixItems": [True, STRING]}], "unevaluatedItems": False},
        [[1], [None, "a"]],
        [[1, 1], [1, "a", 1]],
    ),
    "unevaluatedItems sees contains": (
        {"contains": STRING, "unevaluatedItems": INTEGER},
        [[1, "a", "b"]],
        [["a", None], [1]],
    ),
}


@pytest.mark.parametrize(("schema", "accept", "reject"), CASES.values(), ids=CASES)
def test_combination(schema, accept, reject):
    check(schema, accept, reject, key_order="any")
    check(schema, (), reject)


@pytest.mark.parametrize(
    "schema",
    [
        False,
        {"not": {}},
        {"enum": []},
        {"allOf": [STRING, INTEGER]},
        {"oneOf": [True, True]},
        {**INTEGER, "exclusiveMinimum": 1, "exclusiveMaximum": 2},
        {**INTEGER, "multipleOf": 7, "minimum": 8, "maximum": 13},
        {**STRING, "pattern": "^(ab)+$", "minLength": 3, "maxLength": 3},
        {**STRING, "format": "uuid", "maxLength": 35},
        {"type": "array", "items": {"type": "boolean"}, "uniqueItems": True, "minItems": 3},
        {"type": "object", "propertyNames": {"enum": ["a"]}, "minProperties": 2},
        {"type": "object", "required": ["a"], "additionalProperties": False},
        {"type": "object", "properties": {"a": {"$ref": "#"}}, "required": ["a"]},
    ],
)
def test_an_unsatisfiable_schema_is_an_error(schema):
    assert "no JSON value satisfies" in refusal(schema).message


def test_a_pattern_between_slashes_is_named_as_the_cause():
    code = {**STRING, "pattern": "/^a$/i"}
    error = refusal({"type": "object", "properties": {"code": code}, "required": ["code"]})
    assert "`pattern`" in error.message and "slashes" in error.hint
    assert error.location == "#/properties/code/pattern"
    assert refusal(code).location == "#/pattern"
    assert refusal({**STRING, "pattern": "/usr/bin", "maxLength": 3}).hint is None


def test_unions_of_patterns_that_share_one_do_not_multiply():
    unions = [
        {"anyOf": [{"pattern": "^z$"}, {"pattern": f"a{letter}?"}]} for letter in "bcdefghijklmnopqrstu"
    ]
    check({**STRING, "allOf": unions}, ["z", "ab"], ["b", "zz"])
