"""Sets of numbers, tuples and records, whose items are equal as JSON has it."""

import json

import pytest

import grammarkit as gk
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


def test_a_number_has_one_text():
    built = check(set_of({"type": "number"}), [[0, -1, 0.5, 1e-5, 0.0001, 12345.678, 10**20]], [[0.5, 0.5]])
    twins = ["1, 1.0", "0, -0", "0.5, 0.50", "0.5, 5e-01", "1e-05, 0.00001", "0.1, 0.10000000000000001"]
    assert [text for text in twins if built.accepts(f"[{text}]")] == []
    assert "15 digits" in built.warnings[0]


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


@pytest.mark.parametrize(
    "items",
    [{}, {"type": "object"}, {"$ref": "#"}, {"anyOf": [POINT, {"const": {"y": 0, "x": 0}}]}],
)
def test_items_with_no_one_text_are_refused(items):
    assert refusal(set_of(items), gk.UnsupportedError).location == "#/uniqueItems"
