"""Products of unions of objects, which are kept as choices and not multiplied out."""

import json
import os
import random
from unittest import mock

import pytest

import grammarkit as gk
from tests.schema.support import check, dumps, faults, grammar, walks

EXAMPLES = int(os.environ.get("GRAMMARKIT_EXAMPLES", 400)) // 2
STRING, INTEGER = {"type": "string"}, {"type": "integer"}
KEYS = ["a", "b", "c", "kind"]
VALUES = [True, False, None, 0, 1, 2.5, "x", "y", "z", "xyz", [], [1], ["x"], {}, {"a": 1}]
TESTS = [
    *({"const": value} for value in (True, 1, "x", "y", "z")),
    {"enum": ["x", "y", 0]},
    {"not": {"const": "x"}},
    STRING,
    INTEGER,
    {"minLength": 2},
    {"pattern": "^x"},
    {"items": INTEGER},
    {"minItems": 1},
    {"required": ["a"]},
    {"$ref": "#"},
    False,
]


def record(properties, **keywords):
    return {"type": "object", "properties": properties, "required": list(properties), **keywords}


def when(key, value, then, **others):
    return {"if": {"properties": {key: {"const": value}}, "required": [key]}, "then": then, **others}


def random_part(rng):
    part = {"properties": {key: rng.choice(TESTS) for key in rng.sample(KEYS, rng.randrange(3))}}
    part["required"] = rng.sample(KEYS, rng.choice([0, 0, 1, 1, 2]))
    rare = [{"additionalProperties": INTEGER}, {"maxProperties": 2}, {"not": {"required": ["b", "c"]}}]
    return part | (rng.choice(rare) if rng.random() < 0.12 else {})


def random_rule(rng):
    parts = [random_part(rng) for _ in range(4)]
    switch = {"properties": {"kind": rng.choice(TESTS[:7])}, "required": ["kind"] * rng.randrange(2)}
    return rng.choice(
        [
            {"if": switch, "then": parts[0]},
            {"if": switch, "then": parts[0], "else": {"if": parts[1], "then": parts[2]}},
            {"if": parts[0], "then": parts[1]},
            {"anyOf": parts[:3]},
            {"oneOf": parts},
            {"dependentSchemas": {rng.choice(KEYS): parts[0]}},
        ]
    )


@pytest.mark.parametrize("most_unswitched", [1, 8])
def test_objects_are_judged_as_jsonschema_does(most_unswitched):
    """With bounds so low that even small schemas have choices, switches and exclusive choices."""
    compiled = 0
    for seed in range(EXAMPLES // 2):
        rng = random.Random(f"{seed} {most_unswitched}")
        base = rng.choice(
            [{}, {}, {"minProperties": 2}, {"maxProperties": 3}, {"additionalProperties": False}]
        )
        schema = {"type": "object", "properties": dict.fromkeys(KEYS, True), **base}
        schema["allOf"] = [random_rule(rng) for _ in range(rng.randrange(1, 5))]
        order = rng.choice(["any", "schema"])
        objects = [{key: rng.choice(VALUES) for key in KEYS if rng.random() < 0.5} for _ in range(25)]
        objects = [value for value in objects if order == "any" or {"a": 1} not in value.values()]
        with (
            mock.patch("grammarkit.schema.algebra.operations._MOST_MULTIPLIED", 1),
            mock.patch("grammarkit.schema.algebra.one_of._MOST_RIVALS", rng.choice([1, 16])),
            mock.patch("grammarkit.schema.algebra.choices._MOST_UNSWITCHED", most_unswitched),
        ):
            try:
                built = grammar(schema, key_order=order, limits=gk.Limits(algebra_work=10_000))
            except gk.LimitError:
                continue
            except gk.GrammarError as error:
                assert "satisfies" in error.message and all(faults(schema, value) for value in objects), (
                    schema
                )
                continue
        compiled += 1
        for value in objects:
            assert built.accepts(dumps(value)) == (not faults(schema, value)), dumps([order, value, schema])
        for text in walks(built, 4, steps=20):
            assert faults(schema, json.loads(text)) == [], dumps([order, text, schema])
    assert compiled > EXAMPLES // 3


@pytest.mark.parametrize("key_order", ["schema", "any"])
@pytest.mark.parametrize("flags_first", [False, True])
def test_many_fields_that_a_flag_each_requires(key_order, flags_first):
    pairs = [(f"has{index}", f"text{index}") for index in range(60)]
    keys = [key for group in (zip(*pairs, strict=True) if flags_first else pairs) for key in group]
    schema = {
        "type": "object",
        "properties": {key: STRING if key.startswith("text") else {"type": "boolean"} for key in keys},
        "allOf": [when(flag, True, record({text: {"minLength": 1}})) for flag, text in pairs],
    }
    full = {key: "x" if key.startswith("text") else True for key in keys}
    accept = [{}, full, {"has7": False}, {"has59": False, "text59": ""}, {"text3": ""}]
    check(schema, accept, [{"has7": True}, full | {"text40": ""}, {"has0": 1}], 4, key_order=key_order)


@pytest.mark.parametrize("count", [12, 100])
def test_many_variants_with_no_tag(count):
    schema = {"oneOf": [record({f"k{index}": STRING, f"id{index}": INTEGER}) for index in range(count)]}
    one, other = {"k3": "", "id3": 1}, {"k9": "", "id9": 1}
    accept = [one, other, one | {"k9": ""}, one | other | {"id9": "1"}, one | {"else": 1}]
    check(schema, accept, [{}, one | other, {"k3": "", "id9": 1}], 4)


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_long_chain_of_conditions_on_one_key(is_nested):
    kinds = [f"kind{index}" for index in range(200)]
    rules = [when("kind", kind, {"properties": {"value": record({kind: STRING})}}) for kind in kinds]
    while is_nested and len(rules) > 1:
        rules[-2:] = [rules[-2] | {"else": rules[-1]}]
    schema = {"type": "object", "properties": {"kind": STRING, "value": {}}, "allOf": rules}
    built = grammar(schema)
    accept = [{"kind": "kind7", "value": {"kind7": ""}}, {"kind": "other", "value": 1}, {"value": 1}]
    reject = [{"kind": "kind199", "value": {"kind7": ""}}, {"kind": "kind0", "value": 1}]
    assert [value for value in accept + reject if built.accepts(dumps(value))] == accept


def test_each_case_keeps_the_order_of_its_keys():
    orders = [["x", "y"], ["y", "x"]] * 3
    rules = [when("kind", kind, record(dict.fromkeys(keys, INTEGER))) for kind, keys in enumerate(orders * 2)]
    built = grammar({"allOf": rules, **record({"last": INTEGER})})
    for kind, keys in enumerate(orders * 2):
        assert built.accepts(dumps({"kind": kind, **dict.fromkeys(keys, 0), "last": 0}))
        assert not built.accepts(dumps({"kind": kind, **dict.fromkeys(reversed(keys), 0), "last": 0}))


def test_without_extra_keys_a_variant_has_only_its_own():
    schema = {"oneOf": [record({f"k{index}": STRING, f"id{index}": INTEGER}) for index in range(20)]}
    one = {"k3": "", "id3": 1}
    check(schema, [one], [one | {"k9": ""}, one | {"else": 1}], extra_keys=False)
