"""`ValueReader`, against `json.loads`."""

import copy
import json
import random

import jsonschema
import pytest

import grammarkit as gk
from tests.generation.support import grows


def random_value(rng, depth=3):
    kind = rng.randrange(6 if depth else 4)
    if kind > 3:
        items = [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
        return items if kind == 4 else {f'k"{at}\u00e9': item for at, item in enumerate(items)}
    text = "".join(rng.choices('a "\\\n\u00e9\U0001f36e}', k=rng.randrange(6)))
    return [text, text, rng.choice([0, -12, 1.5e-7, 1234.25]), rng.choice([True, False, None])][kind]


@pytest.mark.parametrize("seed", range(60))
def test_values_only_grow_however_the_text_is_cut(seed):
    rng = random.Random(seed)
    value = [random_value(rng), random_value(rng)] if seed % 3 else random_value(rng)
    data = json.dumps(value, ensure_ascii=seed % 2, indent=rng.choice([None, 1])).encode()
    reader, seen, at = gk.ValueReader(), [], 0
    while at < len(data):
        piece = data[at : (at := at + rng.randint(0, 3))]
        if reader.feed(piece):
            seen.append((reader.value, copy.deepcopy(reader.value)))
        else:
            assert reader.value == (seen[-1][1] if seen else None)
    shown = [copied for _, copied in seen]
    assert reader.finish() == value and [kept for kept, _ in seen] == shown
    assert all(map(grows, shown, [*shown[1:], value]))


@pytest.mark.parametrize(
    ("output", "text", "value"),
    [
        (None, '{"a": 12', {}),
        (None, '{"a": [tru', {"a": []}),
        (None, '["x\\ud83c', ["x"]),
        (None, '["x\\ud83cy', ["x\ud83cy"]),
        (None, '{"a": "x", "a": "y', {"a": "x"}),
        ({"items": {"enum": ["ab", "abc"]}}, '["ab", "ab', ["ab"]),
        ({"prefixItems": [{"const": "ab"}]}, '["ab", "ab', ["ab", "ab"]),
        ({"anyOf": [{"additionalProperties": {"const": "ab"}}, {"required": ["b"]}]}, '{"a": "a', {}),
        (gk.Grammar.from_regex(".*"), "some te", "some te"),
    ],
)
def test_what_is_held_back(output, text, value):
    reader = gk.ValueReader(output)
    reader.feed(text)
    assert reader.value == value


def test_a_text_of_parts_that_is_cut_off_can_go_on():
    reader = gk.ValueReader("n=" + gk.Grammar.from_json_schema(int).named("n") + ";")
    assert reader.feed("n=12") and reader.value == {}
    with pytest.raises(gk.GrammarError, match="expected"):
        reader.finish()
    reader.feed(";")
    assert reader.finish() == {"n": 12}


def test_reasoning_that_never_ends_is_named():
    reader = gk.ValueReader(gk.Grammar.from_json_schema(int).after_reasoning())
    reader.feed("It is 7")
    with pytest.raises(ValueError, match=r"it could end with .</think>"):
        reader.finish()


def test_a_str_cannot_overtake_half_a_character():
    reader = gk.ValueReader(str)
    reader.feed(b'"\xc3')
    with pytest.raises(UnicodeDecodeError):
        reader.feed("x")
    reader.feed(b"\xa9")
    reader.feed('x"')
    assert reader.finish() == "\u00e9x"


def test_options_need_an_output():
    with pytest.raises(TypeError, match="no output that schema could"):
        gk.ValueReader(schema=int)


def test_the_whole_value_has_its_type_and_keeps_its_nulls():
    reader = gk.ValueReader(tuple[set[int], dict[str, None]])
    reader.feed('[[1], {"a": null}]')
    assert reader.finish() == ({1}, {"a": None})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1,]", "at character 4, expected a value"),
        ('{"a" 1}', "at character 6, expected `:`"),
        ("[01]", "at character 2, expected a value"),
        ("NaN", "at character 1, expected a value"),
        ("[-Infinity]", "at character 2, expected a value"),
        ("[1}", "expected `,` or a closing bracket"),
        ('"\\x"', "at character 2, expected a character of a string"),
        ("{} {}", "expected the end"),
        ('{"a": ["b', "breaks off after 9 characters, in '/a/0'"),
        ("", "breaks off"),
    ],
)
def test_a_fault_is_named_with_its_place(text, message):
    reader = gk.ValueReader()
    with pytest.raises(ValueError, match=message):
        for character in text:
            reader.feed(character)
        reader.finish()


def test_a_text_that_cannot_match_is_refused_as_it_comes_and_for_good():
    reader = gk.ValueReader(gk.Grammar.from_regex("[a-z]+").named("w") + "!")
    reader.feed("ab")
    for call in (lambda: reader.feed("c1"), lambda: reader.feed("!"), reader.finish):
        with pytest.raises(gk.GrammarError, match="column 4: expected"):
            call()
    assert reader.value == {"w": "ab"}


PET = {
    "type": "object",
    "properties": {"name": {"enum": ["Zoë"]}, "ages": {"items": {"type": "integer", "maximum": 30}}},
    "required": ["name"],
    "additionalProperties": False,
}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('{"name": "Zoë"}', None),
        (' {"ages" : [1.0, 2e1, -0],\r\n\t"n\\u0061me": "Zo\\u00eb"}\n', None),
        ('{"name": "Zoe"}', '#/name: the value does not fit the schema: expected `ë"`'),
        ('{"name": "Zoë", "ages": [1, 31]}', "#/ages/1: "),
        ('{"name": "Zoë", "ages": [1.5]}', "#/ages/0: "),
        ('{"name": "\\ud83c"}', "#/name: "),
        ('{"name": "Zoë", "other": 1}', "#: "),
        ('{"ages": []}', "#: "),
        ("[]", "#: "),
    ],
)
@pytest.mark.parametrize("options", [{}, {"indent": 2, "all_keys": True}])
def test_the_value_is_checked_against_a_schema_however_it_is_spelt(text, fault, options):
    assert jsonschema.Draft202012Validator(PET).is_valid(json.loads(text)) == (fault is None)
    reader = gk.ValueReader(PET, **options)
    reader.feed(text)
    if fault is None:
        assert reader.finish() == json.loads(text)
    else:
        with pytest.raises(gk.GrammarError, match=f"^{fault}"):
            reader.finish()


@pytest.mark.parametrize("output", [None, {}, "=" + gk.Grammar.from_json_schema({}).named("v")])
def test_a_value_that_is_too_deep_for_python_is_a_value_error(output):
    reader = gk.ValueReader(output)
    reader.feed("=" * isinstance(output, gk.Grammar) + "[" * 20_000 + "]" * 20_000)
    with pytest.raises(ValueError, match="nested more deeply"):
        reader.finish()
