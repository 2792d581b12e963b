"""The keywords of each JSON type, and how their values are spelt."""

import pytest

import grammarkit as gk
from tests.schema.support import check, dumps, grammar, small_vocabulary

STRING, INTEGER = {"type": "string"}, {"type": "integer"}

# A schema, values that it accepts, and values that it rejects.
CASES = {
    "any value": (True, [None, 1.5, "a", [[]], {"a": {}}], []),
    "several types": ({"type": ["integer", "null"]}, [1, None], [1.5, "1", True]),
    "keywords of other types": ({"minLength": 2, "minimum": 2}, ["ab", 2, None, []], ["a", 1]),
    "true is not 1": ({"enum": [1, False]}, [1, 1.0, False], [True, 0]),
    "enum within type": ({"type": "string", "enum": ["a", 1, None]}, ["a"], [1, None]),
    "const of a structure": (
        {"const": {"a": [1, None]}},
        [{"a": [1, None]}],
        [{"a": [1]}, {"a": [True, None]}, {}],
    ),
    "lengths count code points": (
        {**STRING, "minLength": 2, "maxLength": 2},
        ["😀é", "\n\x00"],
        ["😀", "abc"],
    ),
    "pattern is a search": ({**STRING, "pattern": "b+c"}, ["abbcd", "\nbc\n"], ["b c"]),
    "pattern sees decoded text": ({**STRING, "pattern": '^"\\\\\\n.$'}, ['"\\\né'], ['"\\n', '"\\\n']),
    "pattern, format and length": (
        {**STRING, "format": "email", "pattern": r"\.org$", "maxLength": 8},
        ["a@b.org", "ab@c.org"],
        ["abc@d.org", "a@b.com", "ab.org"],
    ),
    "item counts": (
        {"type": "array", "items": INTEGER, "minItems": 2, "maxItems": 3},
        [[1, 2], [1, 2, 3]],
        [[1], [1] * 4, [1, "a"]],
    ),
    "no items": ({"type": "array", "maxItems": 0}, [[]], [[1]]),
    "prefixItems": (
        {"prefixItems": [INTEGER, STRING], "items": False},
        [[], [1], [1, "a"]],
        [["a"], [1, "a", 1]],
    ),
    "contains": ({"type": "array", "contains": STRING}, [["a"], [1, "a", 2]], [[], [1]]),
    "contains with counts": (
        {"type": "array", "contains": STRING, "minContains": 2, "maxContains": 3},
        [["a", 1, "b"], ["a", "b", "c", 1]],
        [["a", 1], ["a"] * 4],
    ),
    "minContains 0": (
        {"contains": STRING, "minContains": 0, "maxContains": 1},
        [[], [1], ["a"]],
        [["a", "b"]],
    ),
    "unique strings": (
        {"type": "array", "items": STRING, "uniqueItems": True},
        [["a", "ab", ""]],
        [["a", "b", "a"]],
    ),
    "unique integers": ({"items": INTEGER, "uniqueItems": True}, [[1, 10, -1]], [[1, 1], [0, 1, 0]]),
    "unique enum": (
        {"type": "array", "items": {"enum": [1, 1.0, True, "1", [1], {"a": 1}]}, "uniqueItems": True},
        [[1, True, "1", [1], {"a": 1}]],
        [[1, 1.0], [[1], [1]]],
    ),
    "unique strings or unique integers": (
        {"oneOf": [{"items": STRING, "uniqueItems": True}, {"items": INTEGER, "uniqueItems": True}]},
        [["a"], [1, 2]],
        [[], ["a", "a"], [1, "a"]],
    ),
    "unique items that all count": (
        {"items": INTEGER, "uniqueItems": True, "contains": {"type": "number"}, "minContains": 2},
        [[1, 2]],
        [[], [1], [1, 1]],
    ),
    "unique items that run out": (
        {
            "type": "array",
            "items": {**INTEGER, "minimum": 9, "maximum": 11},
            "uniqueItems": True,
            "minItems": 3,
        },
        [[11, 9, 10]],
        [[9, 10], [9, 10, 10]],
    ),
    "required and extra keys": (
        {"type": "object", "properties": {"a": INTEGER}, "required": ["b"], "additionalProperties": STRING},
        [{"b": ""}, {"a": 1, "b": "", "c": ""}],
        [{"a": 1}, {"b": 1}, {"a": "", "b": ""}, {"b": "", "c": 1}],
    ),
    "overlapping patternProperties": (
        {
            "type": "object",
            "properties": {"ab": {"maximum": 8}},
            "patternProperties": {"^a": INTEGER, "b$": {"minimum": 5}},
            "additionalProperties": False,
        },
        [{"ab": 5, "a": 1, "b": "x", "axb": 9}],
        [{"ab": 9}, {"ab": 4}, {"axb": "x"}, {"axb": 4}, {"c": 1}],
    ),
    "propertyNames": (
        {"type": "object", "properties": {"long": True}, "propertyNames": {"maxLength": 2}},
        [{"ab": 1}],
        [{"abc": 1}, {"long": 1}],
    ),
    "key counts": (
        {"type": "object", "required": ["z"], "minProperties": 2, "maxProperties": 3},
        [{"z": 1, "a": 1}],
        [{"z": 1}, {"a": 1, "b": 1}, dict.fromkeys("zabc")],
    ),
    "dependentRequired": ({"dependentRequired": {"a": ["b"]}}, [{}, {"b": 1}, {"a": 1, "b": 1}], [{"a": 1}]),
    "dependentSchemas": (
        {"properties": {"a": True}, "dependentSchemas": {"a": {"properties": {"b": INTEGER}}}},
        [{"b": ""}, {"a": 1, "b": 1}, 3],
        [{"a": 1, "b": ""}],
    ),
    "an impossible optional property": ({"properties": {"a": False, "b": True}}, [{"b": 1}], [{"a": 1}]),
}


@pytest.mark.parametrize("key_order", ["schema", "any"])
@pytest.mark.parametrize(("schema", "accept", "reject"), CASES.values(), ids=CASES)
def test_keyword(schema, accept, reject, key_order):
    check(schema, accept, reject, key_order=key_order)


def test_a_free_string_takes_every_escape_but_no_lone_surrogate():
    built = grammar({**STRING, "maxLength": 1})
    assert all(map(built.accepts, [r'"\u0061"', r'"\/"', r'"\uD83D\ude00"', r'"\b"']))
    assert not any(
        map(built.accepts, [r'"\ud83d"', r'"\ude00"', r'"\x61"', '"\n"', b'"\xff"', b'"\xed\xa0\x80"'])
    )


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        ({"properties": {"a": INTEGER}}, r'{"\u0061": "x"}'),
        ({"not": {"const": "a"}}, r'"\u0061"'),
        ({"not": {"pattern": "a"}}, r'"\u0061"'),
        ({"items": STRING, "uniqueItems": True}, r'["a", "\u0061"]'),
        ({"items": INTEGER, "uniqueItems": True}, "[0, -0]"),
        ({"not": {"const": 1}}, "1.0"),
        ({"not": INTEGER}, "1e0"),
        ({"minProperties": 2}, '{"a": 1, "a": 2}'),
        ({"properties": {"a": INTEGER}}, '{"a": 1, "a": "x"}'),
    ],
)
def test_another_spelling_does_not_slip_past_a_rule(schema, text):
    assert not grammar(schema).accepts(text)


@pytest.mark.parametrize(
    ("pattern", "disputed"), [("^.*$", "\r"), (r"\s", "\ufeff"), (r"\S", "\x1c"), ("^a$", "a\n")]
)
def test_a_string_on_which_validators_disagree_neither_matches_nor_fails(pattern, disputed):
    assert not grammar({"pattern": pattern}).accepts(dumps(disputed))
    assert not grammar({"not": {"pattern": pattern}}).accepts(dumps(disputed))
    assert not grammar({"patternProperties": {pattern: INTEGER}}).accepts(dumps({disputed: "x"}))


def allowed_after(schema, text, **options):
    vocabulary = small_vocabulary()
    matcher = gk.compile(schema, vocabulary, whitespace="compact", **options).matcher()
    assert matcher.accept_text(text)
    return {vocabulary.token_bytes(token) for token in matcher.allowed_tokens().search(1)}


def test_one_token_cannot_write_an_item_twice():
    schema = {"type": "array", "items": STRING, "uniqueItems": True}
    assert b'","","' not in allowed_after(schema, '["')
    assert b'","","' in allowed_after(schema, '["a')


def test_no_prefix_leads_only_to_used_items():
    schema = {"type": "array", "items": {"enum": ["ab", "ac"]}, "uniqueItems": True}
    assert allowed_after(schema, '["ab","a') == {b"c"}
    assert allowed_after(schema, '["ab","ac"') == {b"]"}


def test_room_is_kept_for_required_keys():
    schema = {"type": "object", "required": ["a"], "maxProperties": 2}
    assert allowed_after(schema, '{"x":1,"', key_order="any") == {b"a", b'a"'}


def test_a_branch_of_a_pattern_that_is_too_long_is_never_begun():
    assert allowed_after({**STRING, "pattern": "^(a.{200}|b)$", "maxLength": 150}, '"') == {b"b", b'b"'}


def test_a_key_that_one_branch_forbids_is_left_to_the_other():
    assert b'":' in allowed_after({"anyOf": [{"properties": {"a": False}}, {"properties": {"b": {}}}]}, '{"a')
