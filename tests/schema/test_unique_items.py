"""Sets whose items are equal as JSON has it."""

import json
import pickle

import pytest

import grammarkit as gk
from tests.schema.repeaters import TOKENS, vocabulary
from tests.schema.support import check, faults, grammar, refusal, walks

BIT = {"enum": [0, 1.0]}
POINT = {
    "type": "object",
    "properties": {"x": BIT, "y": BIT},
    "required": ["y"],
    "additionalProperties": False,
}
PAIR = {"type": "array", "prefixItems": [BIT, {"type": "boolean"}], "items": False, "minItems": 1}


def set_of(items, **keywords):
    return {"type": "array", "items": items, "uniqueItems": True, **keywords}


def allowed_after(schema, text):
    matcher = gk.compile(schema, vocabulary(), whitespace="compact", key_order="any").matcher()
    assert matcher.accept_text(text)
    return {TOKENS[token].decode() for token in matcher.allowed_tokens().search(1)}


@pytest.mark.parametrize("key_order", ["schema", "any"])
@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        ("1", "1.0", "true"),
        ("0", "-0.0", "false"),
        ("0", "1e-999", "1e-300"),
        ("0.5", "50E-2", "5.0"),
        ("0.1", "0.10000000000000001", "0.10000000000000002"),
        ("1", "0.99999999999999999999", "0.9999999999999999"),
        ("1e23", "1" + "0" * 23, "1e+300"),
        ("9007199254740992", "9007199254740992.0", "9007199254740993"),
        ('"a"', r'"\u0061"', r'"\\u0061"'),
        ('"]"', '"]"', r'"]\""'),
        ("[[1], [2]]", "[[1.0],\n [2 ]]", "[[2], [1]]"),
        ("[[], [[]]]", "[[],[[]]]", "[[[]], []]"),
        ("{}", "{ }", "[]"),
        ('{"a": 1, "b": 2}', '{"b":2,"a":1}', '{"a": 2, "b": 1}'),
        ('{"a": 2}', '{"a": 1, "a": 2}', '{"a": "2"}'),
        ('{"a": "b"}', '{"a":"b" }', '{"b": "a"}'),
    ],
)
def test_a_spelling_does_not_make_a_value_different(one, same, other, key_order):
    built = grammar(set_of({}), key_order=key_order)
    assert built.accepts(f"[{one}, {other}]") and built.accepts(f"[{other}, {one}]")
    assert not built.accepts(f"[{one}, null, {same}]") and not built.accepts(f"[{same}, {one}]")
    assert not built.warnings


def test_a_token_is_refused_as_soon_as_only_repeats_can_follow():
    assert allowed_after(set_of(PAIR), "[[0,true],[0,") == {"f", "false"}
    assert allowed_after(set_of(PAIR), "[[0,true],[0,false],[0],[") == {"1", "1,", "1]", "1.0"}
    assert allowed_after(set_of({"const": []}), "[[]") == {"]"}


def test_an_item_leaves_the_values_that_later_ones_need():
    schema = set_of(False, prefixItems=[{"enum": [0, 1, 2]}, BIT, {"const": 0}], minItems=3)
    check(schema, [[2, 1, 0]], [[1, 0, 0], [2, 1]])
    assert allowed_after(schema, "[") == {"2"}
    assert "," not in allowed_after(set_of(BIT, contains={"const": 0}, maxContains=1), "[0,1")


@pytest.mark.parametrize("size", [9, 11, 12, 21])
@pytest.mark.parametrize("items", [{"type": "number"}, {"type": ["integer", "array"], "minimum": 1}])
def test_the_last_item_may_be_the_start_of_the_one_that_was_planned(items, size):
    built = grammar(set_of(items, minItems=size))
    for last in range(1, 10):
        before = [*range(items.get("minimum", 0), last), *range(700, 730)][: size - 1]
        assert built.accepts(json.dumps([*before, last]))


@pytest.mark.parametrize("options", [{}, {"indent": 2}, {"extra_keys": False}, {"all_keys": True}])
def test_a_set_that_holds_itself(options):
    tree = {"type": "object", "properties": {"kids": set_of({"$ref": "#"})}}
    leaf, twig = {"kids": []}, {"kids": [{"kids": []}]}
    built = pickle.loads(pickle.dumps(check(tree, **options)))
    assert built.accepts(json.dumps({"kids": [leaf, twig, {"kids": [twig, leaf]}]}, indent=2))
    assert not built.accepts(json.dumps({"kids": [leaf, {"kids": [twig, twig]}]}, indent=2))


def test_a_long_plan_fits_its_budget():
    schema = set_of(
        {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}, minItems=30
    )
    for text in walks(grammar(schema), 8, steps=40):
        assert faults(schema, json.loads(text)) == [], text


def test_tuples_and_records():
    check(set_of(PAIR), [[[0], [0, True], [1, True]]], [[[0, True], [0, True]], [[]]])
    check(set_of(POINT), [[{"y": 0}, {"x": 0, "y": 0}]], [[{"y": 0}, {"y": 0.0}], [{"x": 0}]])
    both = [{"x": 0, "y": 1}, {"y": 1, "x": 0}]
    check(set_of({"anyOf": [POINT, PAIR, BIT]}), [[both[0], [1], 1]], [both], key_order="any")


@pytest.mark.parametrize(
    "items", [POINT, PAIR, {"type": "number", "minimum": 0, "maximum": 0.5, "multipleOf": 0.1}]
)
def test_a_set_can_take_all_six_of_its_values_and_no_more(items):
    schema = set_of(items, minItems=6)
    for text in walks(grammar(schema), 12, steps=30):
        assert faults(schema, json.loads(text)) == [], text
    assert "satisfies" in refusal(set_of(items, minItems=7)).message


@pytest.mark.parametrize("demand", [{"minItems": 2}, {"contains": {"type": "null"}}])
def test_a_set_that_holds_itself_and_can_owe_items_is_refused(demand):
    schema = set_of({"anyOf": [BIT, {"type": "null"}, {"$ref": "#"}]}, **demand)
    assert refusal(schema, gk.UnsupportedError).location == "#/uniqueItems"
    assert refusal(schema, gk.UnsupportedError, indent=1).location == "#/uniqueItems"


def test_items_that_recur_without_the_set_may_be_owed():
    nest = {"type": "array", "items": {"$ref": "#/$defs/nest"}}
    check(set_of(nest, minItems=3) | {"$defs": {"nest": nest}}, [[[], [[]], [[], []]]], [[[], [[]], []]])


def test_a_step_that_doubles_cannot_tell_apart_is_refused():
    assert "307 places" in refusal(set_of({"multipleOf": 1e-320}), gk.UnsupportedError).message
