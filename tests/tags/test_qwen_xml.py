import json
import re

import jsonschema
import pytest

import grammarkit as gk
from tests.tags.shapes import grammar, schema


def parameters(source, **options):
    return grammar(schema(source, style="qwen_xml"), **options)


def written(**values):
    return "\n".join(f"<parameter={key}>{value}</parameter>" for key, value in values.items())


@pytest.mark.parametrize(
    ("value", "fitting", "unfitting"),
    [
        ({"type": "string"}, ["", 'a "b" \\ <c>\n\té', "</parameter"], ["a</parameter>b"]),
        ({"type": "string", "maxLength": 2}, ["éé", "\néé\n", "\n\n\n\n", '"\\'], ["abc", " ab", "\n\nab"]),
        (
            {"type": "string", "minLength": 2},
            ["ab", "\n\na", "a\n\n"],
            ["\na", "a\n", "\na\n", "a</parameter>"],
        ),
        ({"type": "string", "pattern": '^"a+$'}, ['"aa', '\n"a'], ['\\"a', '"a ']),
        ({"type": "string", "format": "date"}, ["\n2024-02-29\n"], ["2023-02-29", '"2024-02-29"']),
        (
            {"enum": ["on", "\nup", 1, "</parameter>"]},
            ["on", "\n\nup", " 1 "],
            ['"on"', "\nup", "</parameter>"],
        ),
        ({"type": ["integer", "null"], "minimum": 5}, ["5", "\nnull\n"], ["4", "five", ""]),
        ({"type": "array", "items": {"type": "string"}}, ['\n["a", "b"]\n'], ["[a]"]),
        ({"$ref": "#"}, ['{"v": {}}'], ['{"w": 1}', "a"]),
    ],
)
def test_values(value, fitting, unfitting):
    source = parameters({"type": "object", "properties": {"v": value}})
    assert [text for text in fitting + unfitting if source.accepts(written(v=text))] == fitting


def test_keywords_of_the_object_hold():
    pair = {"properties": {"a": {"const": 1}, "b": {"const": 2}}, "dependentRequired": {"b": ["a"]}}
    source = parameters({"$ref": "#/$defs/pair", "$defs": {"pair": pair}})
    assert source.accepts("") and source.accepts(written(a=1)) and source.accepts(written(a=1, b=2))
    assert not any(
        map(source.accepts, [written(b=2), written(b=2, a=1), written(a=1, c=3), written(a=1) * 2])
    )
    assert parameters(pair, key_order="any").accepts(written(b=2, a=1))


def test_undeclared_keys():
    source = parameters({"properties": {"a": {"type": "integer"}}, "additionalProperties": True})
    assert source.accepts(written(a=1, a_2="text"))
    assert not source.accepts(written(a="text"))
    patterned = parameters({"patternProperties": {"^x-": {"type": "null"}}, "additionalProperties": False})
    assert patterned.accepts(written(**{"x-é": "null"}))
    assert not patterned.accepts(written(**{"x->": "null"}))


def test_samples_are_valid_when_read_as_the_model_means_them():
    properties = {
        "code": {"type": "string", "minLength": 2, "maxLength": 3, "pattern": "^[a\n]*$"},
        "mail": {"type": "string", "format": "email"},
        "size": {"type": "integer", "exclusiveMinimum": 3},
        "flags": {"type": "array", "items": {"type": "boolean"}, "maxItems": 2},
    }
    source = {"type": "object", "properties": properties, "required": ["code"], "minProperties": 2}
    sampled = parameters(source)
    for seed in range(100):
        pairs = re.findall(r"<parameter=(\w+)>\n?(.*?)\n?</parameter>", sampled.sample(seed), re.DOTALL)
        values = {
            key: text if properties[key]["type"] == "string" else json.loads(text) for key, text in pairs
        }
        jsonschema.validate(values, source)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"required": ["a>b"]}, "`>`"),
        ({"required": ["\ud800"]}, "surrogate"),
    ],
)
def test_what_it_cannot_write(source, words):
    with pytest.raises(gk.GrammarError, match=words) as caught:
        parameters(source)
    assert caught.value.location.startswith("#/format/json_schema")
