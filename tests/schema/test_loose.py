"""`dialect="loose"`. The judge is `jsonschema`, on a standard schema that was written to mean the same."""

import base64
import copy
import json
import pickle
import random
import struct
from pathlib import Path

import pytest

import grammarkit as gk
from grammarkit.hosts.adapter.settings import Settings
from grammarkit.pointers import steps_of
from grammarkit.schema.dialects import ASSERTIONS, LOOSE_HINT, REREAD
from tests.schema.support import dumps, faults, grammar, refusal, small_vocabulary, walks

LINES = (Path(__file__).parents[1] / "data" / "loose_cases.jsonl").read_text(encoding="utf-8").splitlines()
STRING, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
ARRAY, OBJECT = {"type": "array"}, {"type": "object"}
RECORD = {**OBJECT, "properties": {"a": INTEGER}}
BYTE = {**INTEGER, "minimum": 0, "maximum": 255}
CLOCK = {**STRING, "pattern": "^[0-9]{2}:[0-9]{2}$"}
SHORT, LONG = {**STRING, "maxLength": 1}, {**STRING, "minLength": 2}
VALUES = [
    *(None, True, -129, -128, -1, 0, 1, 3, 127, 128, 255, 256, 2**31, 1.5, 0.25, 0.125),
    *("", "a", "ab", "abcd", "7", "-7", "256", "09:30", "2024-03-05"),
    *([], [1], ["a"], [None], [1, 1], [1, "a"], [1, 2, 3], [[1]], [["a"]]),
    *({}, {"a": 1}, {"a": "x"}, {"a": None}, {"b": 1}, {"a": 1, "b": 2}, {"apiVersion": "v1", "kind": "Pod"}),
]


def or_null(schema):
    return {"anyOf": [schema, NULL]}


# As a tool writes it, as the standard does, and where the first is reinterpreted.
PAIRS = [
    ({**OBJECT, "properties": []}, OBJECT, "properties"),
    ({**RECORD, "required": {}, "additionalProperties": None}, RECORD, "required additionalProperties"),
    ({**RECORD, "additionalProperties": []}, RECORD, "additionalProperties"),
    ({**OBJECT, "properties": {"a": [], "b": None}}, OBJECT, "properties/a properties/b"),
    ({**STRING, "enum": [], "anyOf": [], "format": "", "$ref": None}, STRING, "enum anyOf format $ref"),
    ({**STRING, "enum": []}, STRING, "enum"),
    ({**STRING, "const": None}, STRING, "const"),
    (
        {"type": None, "any_of": [STRING, INTEGER], "const": None},
        {"anyOf": [STRING, INTEGER]},
        "type any_of const",
    ),
    ({"type": [], "minimum": 1}, {"minimum": 1}, "type"),
    ({**ARRAY, "items": None, "maxItems": None, "not": None}, ARRAY, "items maxItems not"),
    ({"type": "ARRAY", "items": {"type": "INTEGER"}}, {**ARRAY, "items": INTEGER}, "type items/type"),
    ({"type_": "STRING", "max_length": "1"}, SHORT, "type_ max_length"),
    ({"Type": "string", "minlength": 2, "minLength": None}, LONG, "Type minlength"),
    (
        {"one_of": [{"type": "Str"}, {"type": "bool"}]},
        {"type": ["string", "boolean"]},
        "one_of one_of/0/type one_of/1/type",
    ),
    (
        {**RECORD, "additional_properties": "false"},
        {**RECORD, "additionalProperties": False},
        "additional_properties",
    ),
    (
        {**ARRAY, "minItems": "2", "uniqueItems": "true", "items": "int"},
        {**ARRAY, "minItems": 2, "uniqueItems": True, "items": INTEGER},
        "minItems uniqueItems items",
    ),
    (
        {"type": "number", "minimum": "-1.5", "maximum": "3"},
        {"type": "number", "minimum": -1.5, "maximum": 3},
        "minimum maximum",
    ),
    ({"type": ["string", None]}, or_null(STRING), "type"),
    ({"type": "Optional[List[int]]"}, or_null({**ARRAY, "items": INTEGER}), "type"),
    ({"type": "int[][] | str"}, {"anyOf": [{**ARRAY, "items": {**ARRAY, "items": INTEGER}}, STRING]}, "type"),
    ({"type": "typing.Dict[str, int]"}, {**OBJECT, "additionalProperties": INTEGER}, "type"),
    (
        {"type": "tuple[int, str]"},
        {**ARRAY, "prefixItems": [INTEGER, STRING], "items": False, "minItems": 2},
        "type",
    ),
    ({"type": "str, optional"}, STRING, "type"),
    ({"type": "any", "maximum": 1}, {"maximum": 1}, "type"),
    ({"type": "VARCHAR(1)"}, SHORT, "type"),
    (
        {"type": "DECIMAL(4, 2)"},
        {"type": "number", "multipleOf": 0.01, "minimum": -99.99, "maximum": 99.99},
        "type",
    ),
    ({"type": "DATE"}, {**STRING, "format": "date"}, "type"),
    ({"type": "u8"}, BYTE, "type"),
    ({"type": "TINYINT(3) UNSIGNED"}, BYTE, "type"),
    ({"type": "INT UNSIGNED"}, {**INTEGER, "minimum": 0}, "type"),
    ({"type": "VARCHAR2(1)"}, SHORT, "type"),
    ({"type": "NVARCHAR(MAX)"}, STRING, "type"),
    ({"type": "<class 'str'>"}, STRING, "type"),
    ({"type": "Literal['a', 1, None]"}, {"enum": ["a", 1, None]}, "type"),
    ({"type": "TYPE_STRING"}, STRING, "type"),
    *(({"type": name}, or_null(STRING), "type") for name in ("?string", "*string", "string?", "str or None")),
    *(({"type": name}, {**ARRAY, "items": INTEGER}, "type") for name in ("[]int", "int[]", "list of int")),
    ({"type": "map[string]interface{}"}, OBJECT, "type"),
    ({**INTEGER, "format": "usize"}, {**INTEGER, "minimum": 0, "maximum": 2**64 - 1}, "format"),
    ({**INTEGER, "format": "u8"}, BYTE, "format"),
    ({**INTEGER, "format": "fixed32"}, {**INTEGER, "minimum": 0, "maximum": 2**32 - 1}, "format"),
    (
        {**OBJECT, "properties": {"a": {**INTEGER, "required": True}}},
        {**RECORD, "required": ["a"]},
        "properties/a/required",
    ),
    ({**RECORD, "required": "a"}, {**RECORD, "required": ["a"]}, "required"),
    ({**STRING, "x-nullable": True}, or_null(STRING), "x-nullable"),
    ({**STRING, "enum": ["a"], "nullable": True}, {"enum": ["a", None]}, "nullable"),
    ({"const": 1, "nullable": True}, {"enum": [1, None]}, "nullable"),
    ({**STRING, "nullable": True, "oneOf": [SHORT, LONG]}, or_null(STRING), "nullable"),
    ({"nullable": True, "not": {"type": ["null", "string"]}}, {"not": STRING}, "nullable"),
    ({"allOf": [RECORD, {"nullable": True}]}, or_null(RECORD), "allOf"),
    ({"oneOf": [RECORD, {"nullable": True}]}, or_null(RECORD), "oneOf"),
    ({**INTEGER, "format": "int8", "maximum": 3}, {**INTEGER, "minimum": -128, "maximum": 3}, "format"),
    ({"type": "number", "format": "UInt8", "nullable": True}, or_null(BYTE), "format"),
    ({**INTEGER, "contentEncoding": "uint8"}, BYTE, "contentEncoding"),
    ({**INTEGER, "format": "byte"}, BYTE, "format"),
    ({**STRING, "format": "uint8"}, {"enum": list(map(str, range(256)))}, "format"),
    ({**CLOCK, "format": "time"}, CLOCK, "format"),
    ({**STRING, "format": "date", "allOf": [CLOCK]}, CLOCK, "format"),
    ({"allOf": [{"format": "time"}, CLOCK]}, CLOCK, "allOf/0/format"),
    ({**ARRAY, "enum": ["a", 1]}, {**ARRAY, "items": {"enum": ["a", 1]}}, "enum"),
    ({**CLOCK, "contentEncoding": "base64"}, CLOCK, "contentEncoding"),
    ({**STRING, "pattern": "^[[:lower:]]+$"}, {**STRING, "pattern": "^[a-z]+$"}, "pattern"),
    (
        {"patternProperties": {"^[a-z&&[^a]]$": False}},
        {"patternProperties": {"^[b-z]$": False}},
        "patternProperties/^[a-z&&[^a]]$",
    ),
    ({**STRING, "format": "int-or-string"}, {"type": ["integer", "string"]}, "format"),
    (
        {"x-kubernetes-int-or-string": True, **STRING},
        {"type": ["integer", "string"]},
        "x-kubernetes-int-or-string",
    ),
    (
        {**ARRAY, "items": INTEGER, "x-kubernetes-list-type": "set"},
        {**ARRAY, "items": INTEGER, "uniqueItems": True},
        "x-kubernetes-list-type",
    ),
    (
        {**OBJECT, "x-kubernetes-embedded-resource": True},
        {**OBJECT, "required": ["apiVersion", "kind"], "properties": {"kind": STRING}},
        "x-kubernetes-embedded-resource",
    ),
]
each_pair = pytest.mark.parametrize(
    ("written", "standard", "places"), PAIRS, ids=[dumps(pair[0]) for pair in PAIRS]
)


def loose(schema, **options):
    return grammar(schema, dialect="loose", **options)


def assert_alike(built, standard, values):
    assert [value for value in values if built.accepts(dumps(value)) == bool(faults(standard, value))] == []
    for text in walks(built, 4, steps=20):
        assert faults(standard, json.loads(text)) == [], text


def findings(schema):
    """All that the standard dialect says."""
    try:
        return grammar(schema).warnings
    except gk.GrammarError as error:
        return list(map(str, error.errors))


@pytest.mark.parametrize("row", list(map(json.loads, LINES)), ids=lambda row: row["id"])
def test_texts_are_judged_as_labelled(row):
    built = grammar(row["source"], **row["options"])
    assert [text for text in row["accept"] if not built.accepts(text)] == []
    assert [text for text in row["reject"] if built.accepts(text)] == []
    assert any(warning.message.startswith(REREAD) for warning in built.warnings)
    assert any(LOOSE_HINT in finding for finding in findings(row["source"]))


@each_pair
def test_a_schema_is_read_as_meant_and_each_place_is_told(written, standard, places):
    before = copy.deepcopy(written)
    built = loose(written, key_order="any")
    assert_alike(built, standard, VALUES)
    assert {warning.location for warning in built.warnings} == {f"#/{place}" for place in places.split()}
    assert all(warning.message.startswith(REREAD) for warning in built.warnings)
    assert dumps(written) == dumps(before)


@each_pair
def test_the_standard_dialect_says_that_the_loose_one_helps(written, standard, places):
    for _ in range(2):  # the second time from the caches
        assert any(LOOSE_HINT in finding for finding in findings({"properties": {"key": written}}))


@each_pair
def test_it_is_read_so_wherever_a_reference_leads(written, standard, places):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "api#/components/A"}}
    built = loose(schema, resources={"api": {"components": {"A": written}}}, key_order="any")
    assert_alike(built, {"items": standard}, [[value] for value in VALUES])
    assert {warning.location for warning in built.warnings} >= {
        f"api#/components/A/{one}" for one in places.split()
    }


@each_pair
def test_its_negation_allows_the_rest(written, standard, places):
    if not standard.get("uniqueItems"):
        assert_alike(loose({"not": written}, key_order="any"), {"not": standard}, VALUES)


@pytest.mark.parametrize("standard", [pair[1] for pair in PAIRS], ids=dumps)
def test_a_standard_schema_is_left_as_it_is(standard):
    built = loose(standard, key_order="any")
    assert built.warnings == []
    assert_alike(built, standard, VALUES)


@pytest.mark.parametrize("word", sorted(ASSERTIONS))
def test_any_keyword_may_be_null(word):
    built = loose({"minimum": 1, "type": "integer", word: None})
    assert built.accepts("1")
    assert [warning.location for warning in built.warnings] == [f"#/{word}"]


def test_data_and_the_names_of_properties_are_never_read_as_keywords():
    data = {"type": "STRING", "min_items": "1", "required": None, "nullable": True}
    names = {
        "type": {"const": data},
        "min_items": {"enum": [data, []]},
        "nullable": NULL,
        "const": {"const": None},
    }
    built = loose(
        {**OBJECT, "properties": names, "required": list(names), "default": data, "examples": [data]}
    )
    assert built.warnings == []
    assert built.accepts(dumps({"type": data, "min_items": [], "nullable": None, "const": None}))


@pytest.mark.parametrize(
    "draft", ["http://json-schema.org/draft-04/schema#", "https://json-schema.org/draft/2020-12/schema"]
)
def test_nullable_counts_beside_a_reference(draft):
    target = {"$ref": "#/definitions/a"}
    schema = {
        "$schema": draft,
        "definitions": {"a": INTEGER},
        "properties": {"a": {**target, "nullable": True}, "b": target},
    }
    assert_alike(loose(schema), {"properties": {"a": or_null(INTEGER), "b": INTEGER}}, [*VALUES, {"b": None}])
    assert any(LOOSE_HINT in finding for finding in findings(schema))


def test_a_recursive_reference_in_a_document_means_the_schema_with_the_anchor():
    tree = {"$recursiveAnchor": True, **ARRAY, "items": {"oneOf": [INTEGER, {"$recursiveRef": "#"}]}}
    built = loose({"$ref": "api#/components/a~1b%25"}, resources={"api": {"components": {"a/b%": tree}}})
    assert built.accepts("[1, [2, []]]") and not built.accepts('[1, ["a"]]')
    assert [warning.message.startswith(REREAD) for warning in built.warnings] == [True]


def test_a_recursive_reference_to_a_top_that_constrains_nothing_warns_at_the_keyword():
    tree = {"$recursiveAnchor": True, **ARRAY, "items": {"$recursiveRef": "#"}}
    draft = {"$schema": "https://json-schema.org/draft/2019-09/schema"}
    document = {**draft, "components": {"tree": tree}}
    built = gk.Grammar.from_json_schema({"$ref": "api#/components/tree"}, resources={"api": document})
    [warning] = [warning for warning in built.warnings if "`$recursiveRef`" in warning.message]
    assert warning.location.endswith("/items/$recursiveRef") and LOOSE_HINT in warning.hint
    assert not gk.Grammar.from_json_schema({**draft, **tree}).warnings


def test_null_passes_a_one_of_with_several_nullable_branches():
    assert loose({"oneOf": [{**STRING, "nullable": True}, {**INTEGER, "nullable": True}]}).accepts("null")


def test_geminis_references_and_order_of_keys():
    pet = {"type": "OBJECT", "properties": {"a": INTEGER, "b": INTEGER}, "propertyOrdering": ["b", "a"]}
    built = loose({"items": {"ref": "#/defs/pet"}, "defs": {"pet": pet}})
    assert built.accepts('[{"b": 1, "a": 2}]')
    assert not built.accepts('[{"a": 2, "b": 1}]')
    assert not built.accepts("[1]")


@pytest.mark.parametrize(
    ("name", "code"),
    [(f"{'u' * code.isupper()}int{8 * struct.calcsize(code)}", code) for code in "bBhHiIqQ"],
)
def test_a_width_holds_what_struct_packs(name, code):
    number, text = (loose({"type": kind, "format": name}) for kind in ("integer", "string"))
    rng = random.Random(name)
    edges = [sign * 2**bits for sign in (1, -1) for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64)]
    for value in (
        edge + step
        for edge in edges
        for step in (-1, 0, 1, *(rng.randint(-(10**n), 10**n) for n in range(19)))
    ):
        try:
            fits = bool(struct.pack(f"<{code}", value))
        except struct.error:
            fits = False
        assert number.accepts(str(value)) == text.accepts(f'"{value}"') == fits, value


@pytest.mark.parametrize(
    ("keywords", "digits"),
    [
        ({"format": "byte"}, b"+/"),
        ({"contentEncoding": "base64", "format": "binary"}, b"+/"),
        ({"format": "base64url"}, b"-_"),
    ],
)
def test_base64_is_what_an_encoder_writes(keywords, digits):
    built, rng = loose({**STRING, **keywords}), random.Random(0)
    for size in range(20):
        assert built.accepts(dumps(base64.b64encode(rng.randbytes(size), digits).decode()))
    for text in map(json.loads, walks(built, 20, steps=12)):
        padded = text + "=" * (-len(text) % 4) * (digits == b"-_")
        assert base64.b64encode(base64.b64decode(padded, digits, validate=True), digits).decode() == padded


def test_a_definition_loses_its_format_only_where_a_pattern_contradicts_it():
    time = {"$ref": "#/$defs/time"}
    built = loose({"prefixItems": [{**time, **CLOCK}, time], "$defs": {"time": {**STRING, "format": "time"}}})
    assert built.accepts('["09:30", "09:30:00Z"]')
    assert not built.accepts('["09:30", "09:30"]')


@pytest.mark.parametrize(("name", "local"), [("TIME", "09:30:00"), ("datetime", "2024-03-05T09:30:00")])
def test_a_type_of_time_needs_no_offset(name, local):
    built = loose({"type": name})
    assert built.accepts(f'"{local}"') and built.accepts(f'"{local}Z"') and not built.accepts('"25:00:00"')
    assert "grammarkit" not in built.warnings[0].message


def test_an_empty_reference_is_the_root_only_when_it_stands_alone():
    built = loose({**OBJECT, "properties": {"a": {**INTEGER, "$ref": ""}, "b": {"$ref": ""}}})
    assert built.accepts('{"a": 1, "b": {"a": 2}}') and not built.accepts('{"b": 1}')
    assert [warning.location for warning in built.warnings] == ["#/properties/a/$ref"]


def test_a_pattern_that_fits_its_format_narrows_it():
    built = loose({**STRING, "format": "date", "pattern": "^20"})
    assert built.warnings == []
    assert built.accepts('"2024-03-05"')
    assert not built.accepts('"20"')


@pytest.mark.parametrize(
    ("schema", "place", "words"),
    [
        ({"min_items": 1, "minItems": 2}, "minItems", "`min_items` says 1"),
        ({"type": "TIMESTAMP"}, "type", "number of seconds"),
        ({"type": "TIMESTAMP(3) WITH TIME ZONE"}, "type", "number of seconds"),
        ({"type_": "blob"}, "type_", "Base64"),
        ({"anyOf": [STRING, {"type": None}]}, "anyOf/1/type", "as in YAML"),
        ({"not": []}, "not", "the empty schema"),
        ({"type": "INTEGER", "enum": ["1", "2"]}, "enum", "its values are strings"),
        ({**RECORD, "required": True}, "required", "all its keys"),
        ({"pattern": "^[:alpha:]+$"}, "pattern", "outside brackets"),
        ({"pattern": r"^\h+$"}, "pattern", "Ruby"),
    ],
)
def test_the_ambiguous_is_an_error(schema, place, words):
    error = refusal(schema, dialect="loose")
    assert error.location == f"#/{place}"
    assert "is ambiguous" in error.message
    assert words in error.message


@pytest.mark.parametrize(
    ("schema", "place"),
    [
        ({"any_of": [{"max_items": "few"}]}, "any_of/0/max_items"),
        ({"maxItems": "-1"}, "maxItems"),
        ({"additional_properties": {"type": "List[Pet]"}}, "additional_properties/type"),
        ({"anyOf": [STRING, None]}, "anyOf/1"),
        ({"pattern_properties": {"[[:letter:]]": True}}, "pattern_properties/[[:letter:]]"),
    ],
)
def test_a_fault_is_placed_as_it_was_spelt(schema, place):
    assert refusal(schema, dialect="loose").location == f"#/{place}"


def test_a_fault_in_what_a_keyword_implies_is_placed_at_that_keyword():
    schema = {"not": {**ARRAY, "x-kubernetes-list-type": "set"}}
    assert steps_of(refusal(schema, gk.UnsupportedError, dialect="loose").location) == [
        "not",
        "x-kubernetes-list-type",
    ]


@pytest.mark.parametrize(
    "schema",
    [{"type": "strng"}, {"maxItems": "few"}, {"maxLenght": 1, **STRING}, {**STRING, "format": "colour"}],
)
def test_the_loose_dialect_is_not_offered_where_it_does_not_help(schema):
    [finding] = findings(schema)
    assert "loose" not in finding


def test_what_only_the_api_server_can_check_is_a_warning():
    rules = {"x-kubernetes-validations": [{"rule": "self.size() < 3"}]}
    keyed = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    assert [warning.message for warning in loose({**ARRAY, **rules, **keyed}).warnings] == [
        "not enforced: the CEL rule 'self.size() < 3'",
        "not enforced: that the items differ in ['name']",
    ]


def test_unknown_fields_are_preserved_in_a_closed_schema():
    assert not loose(RECORD, extra_keys=False).accepts('{"b": 1}')
    assert loose({**RECORD, "x-kubernetes-preserve-unknown-fields": True}, extra_keys=False).accepts(
        '{"b": 1}'
    )


def test_the_option_reaches_every_way_to_a_grammar(tmp_path):
    schema = {"type": "OBJECT", "properties": {"n": {"type": "int"}}, "required": None}
    tag = {"type": "structural_tag", "format": {"type": "json_schema", "json_schema": schema}}
    (tmp_path / "other.json").write_text(dumps(schema))
    (tmp_path / "main.json").write_text('{"$ref": "other.json"}')
    for built in (
        gk.compile(schema, small_vocabulary(), dialect="loose").grammar,
        gk.Grammar.from_structural_tag(tag, dialect="loose"),
        gk.Grammar.from_file(tmp_path / "main.json", dialect="loose"),
    ):
        for one in (built, pickle.loads(pickle.dumps(built))):
            assert one.accepts('{"n": 1}')
            assert not one.accepts('{"n": "1"}')
            assert len(one.warnings) == 3
    assert Settings.from_environment({"GRAMMARKIT_DIALECT": "loose"}).options.dialect == "loose"


def test_tools_are_built_and_parsed():
    count = {"type": "OBJECT", "properties": {"n": {"type": "INTEGER"}}, "required": ["n"]}
    tools = [{"name": "count", "parameters": count}, {"name": "ping", "parameters": []}]
    with pytest.raises(gk.GrammarError, match="loose"):
        gk.Grammar.from_tools(tools)
    for name, types in (("count", {"n": int}), ("ping", None)):
        built = gk.Grammar.from_tools(tools, "qwen_3_coder", tool_choice=name, dialect="loose")
        [call] = gk.parse_tool_calls(built.sample(seed=1), "qwen_3_coder", tools=tools).calls
        assert call.name == name
        assert types is None or all(type(call.arguments[key]) is kind for key, kind in types.items())
