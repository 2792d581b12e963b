"""`indent` against `json.dumps`, and `all_keys` against the sets of keys that it leaves."""

import itertools
import json

import jsonschema
import pytest

import grammarkit as gk

NULLABLE = {"type": ["integer", "null"]}
TREE = {"type": "object", "properties": {"n": NULLABLE, "kids": {"type": "array", "items": {"$ref": "#"}}}}


@pytest.mark.parametrize("indent", [0, 2, 3])
@pytest.mark.parametrize(
    ("schema", "value"),
    [
        (True, {"a": [1, {}, [], {"b": [None]}], "c": "\n"}),
        (TREE, {"n": 1, "kids": [{"kids": []}, {"kids": [{"n": None}]}], "other": [[1]]}),
        ({"const": {"a": [1, {"b": 2}]}}, {"a": [1, {"b": 2}]}),
        (
            {"type": "array", "uniqueItems": True, "items": {"enum": [[1, [2]], {"a": 1}]}},
            [{"a": 1}, [1, [2]]],
        ),
        ({"type": "array", "prefixItems": [TREE], "contains": {"type": "array"}}, [{"n": 1}, 2, [3]]),
    ],
)
def test_indent_is_that_of_json_dumps(schema, value, indent):
    grammar = gk.Grammar.from_json_schema(schema, indent=indent)
    text = json.dumps(value, indent=indent)
    assert grammar.accepts(text)
    for at in (at for at, character in enumerate(text) if character in "{[,:]}\n"):
        assert not any(grammar.accepts(text[: at + 1] + blank + text[at + 1 :]) for blank in " \n")
    assert not grammar.accepts(json.dumps(value))
    for seed in range(5):
        jsonschema.validate(json.loads(grammar.sample(seed)), schema)


def test_indent_reaches_48_levels():
    grammar = gk.Grammar.from_json_schema(True, indent=1)
    for depth, is_allowed in ((48, True), (49, False)):
        assert grammar.accepts(json.dumps(json.loads("[" * depth + "]" * depth), indent=1)) == is_allowed


@pytest.mark.parametrize("key_order", ["schema", "any"])
@pytest.mark.parametrize(
    ("keywords", "expected"),
    [
        ({}, {"ac", "abc"}),
        ({"dependentRequired": {"a": ["b"]}}, {"abc"}),
        ({"maxProperties": 2}, {"ac"}),
        ({"maxProperties": 1}, {"", "a", "b", "c"}),
        ({"not": {"required": ["a", "c"]}}, {"", "a", "b", "c", "ab", "bc"}),
    ],
)
def test_all_keys_requires_those_that_may_be_null_if_it_can(keywords, expected, key_order):
    properties = {"a": NULLABLE, "b": {"type": "integer"}, "c": {"$ref": "#/$defs/c"}}
    schema = {"type": "object", "properties": properties, "$defs": {"c": {"enum": [1, None]}}} | keywords
    grammar = gk.Grammar.from_json_schema(schema, all_keys=True, key_order=key_order)
    sets = ["".join(keys) for size in range(4) for keys in itertools.combinations("abc", size)]
    assert {keys for keys in sets if grammar.accepts(json.dumps(dict.fromkeys(keys, 1)))} == expected


def test_all_keys_holds_at_every_depth():
    grammar = gk.Grammar.from_json_schema(TREE, all_keys=True)
    assert grammar.accepts('{"n":1,"kids":[{"n":null}]}') and not grammar.accepts('{"n":1,"kids":[{}]}')


@pytest.mark.parametrize(
    "options", [{"indent": -1}, {"indent": True}, {"indent": 2, "whitespace": "compact"}, {"all_keys": 1}]
)
def test_a_wrong_value_is_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        gk.Grammar.from_json_schema(TREE, **options)
