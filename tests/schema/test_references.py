"""Drafts, and references within and between documents."""

import json
import pickle

import pytest

import grammarkit as gk
from tests.schema.support import check, grammar, refusal

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
DRAFT_4, DRAFT_6, DRAFT_7 = ({"$schema": f"http://json-schema.org/draft-0{n}/schema#"} for n in "467")
DRAFT_2019, DRAFT_2020 = (
    {"$schema": f"https://json-schema.org/draft/{date}/schema"} for date in ("2019-09", "2020-12")
)


@pytest.mark.parametrize("draft", [DRAFT_4, {}])
def test_an_exclusive_bound_may_be_a_boolean(draft):
    schema = {**draft, "minimum": 1, "exclusiveMinimum": True, "maximum": 3, "exclusiveMaximum": False}
    check(schema, [1.5, 3], [1, 3.5], walk_count=10 if draft else 0)


@pytest.mark.parametrize("draft", [DRAFT_4, DRAFT_6, DRAFT_7, DRAFT_2019, {}])
def test_items_may_be_a_tuple(draft):
    schema = {**draft, "items": [INTEGER], "additionalItems": STRING}
    check(schema, [[1, "a"]], [["a"], [1, 1]], walk_count=10 if draft else 0)


@pytest.mark.parametrize("draft", [DRAFT_4, DRAFT_7, {}])
def test_dependencies_takes_names_and_schemas(draft):
    schema = {**draft, "dependencies": {"a": ["b"], "c": {"maxProperties": 1}}}
    check(schema, [{"a": 1, "b": 1}, {"c": 1}], [{"a": 1}, {"b": 1, "c": 1}])


@pytest.mark.parametrize(
    ("draft", "ignored"),
    [(DRAFT_4, True), (DRAFT_7, True), (DRAFT_2019, False), (DRAFT_2020, False), ({}, False)],
)
def test_siblings_of_a_reference_are_ignored_up_to_draft_7(draft, ignored):
    inner = {"$ref": "#/definitions/n", "maximum": 1}
    built = check({**draft, "definitions": {"n": INTEGER}, "items": inner}, [[1]], [["a"]])
    assert built.accepts("[2]") == ignored
    assert [warning.location for warning in built.warnings] == ["#/items/maximum"] * ignored


@pytest.mark.parametrize(
    ("draft", "keyword", "value"),
    [
        (DRAFT_4, "const", 1),
        (DRAFT_6, "if", True),
        (DRAFT_7, "prefixItems", [False]),
        (DRAFT_2020, "nullable", True),
    ],
)
def test_a_keyword_of_another_draft_is_ignored_with_a_warning(draft, keyword, value):
    built = check({**draft, "type": "array", keyword: value}, [[2]], [None])
    assert [warning.location for warning in built.warnings] == [f"#/{keyword}"]


def test_nullable_adds_null_to_the_type():
    check({**STRING, "minLength": 1, "nullable": True}, [None, "a"], ["", 1], walk_count=0)
    check({**STRING, "nullable": False}, ["a"], [None])
    check({**STRING, "enum": ["a"], "nullable": True}, ["a"], [None])


def test_other_dialects():
    error = refusal({"$schema": "http://json-schema.org/draft-03/schema#", **STRING}, gk.UnsupportedError)
    assert error.location == "#/$schema"
    assert "read as draft 2020-12" in grammar({"$schema": "https://example.com/mine", **STRING}).warnings[0]


@pytest.mark.parametrize(
    ("reference", "rest"),
    [
        ("#/$defs/a~1b~0c", {"$defs": {"a/b~c": INTEGER}}),
        ("#/$defs/a%25%20b", {"$defs": {"a% b": INTEGER}}),
        ("#/$defs/", {"$defs": {"": INTEGER}}),
        ("#/x/1", {"x": [STRING, INTEGER]}),
        ("#/components/schemas/N", {"components": {"schemas": {"N": INTEGER}}}),
        ("#n", {"$defs": {"a": {"$anchor": "n", **INTEGER}}}),
        ("#n", {**DRAFT_7, "definitions": {"a": {"$id": "#n", **INTEGER}}}),
        ("n.json", {**DRAFT_4, "id": "http://x.test/", "definitions": {"a": {"id": "n.json", **INTEGER}}}),
        ("urn:x:n", {"$defs": {"a": {"$id": "urn:x:n", **INTEGER}}}),
        (
            "#/$defs/a",
            {"$defs": {"b": STRING, "a": {"$id": "a", "$ref": "#/$defs/b", "$defs": {"b": INTEGER}}}},
        ),
    ],
)
def test_a_reference_finds_its_target(reference, rest):
    check({**rest, "items": {"$ref": reference}}, [[1]], [["a"]])


def test_a_dynamic_reference_takes_the_outermost_anchor():
    anything = {
        "$id": "list",
        "items": {"$dynamicRef": "#item"},
        "$defs": {"item": {"$dynamicAnchor": "item"}},
    }

    def list_of(name):
        return {"$id": name, "$ref": "list", "$defs": {"item": {"$dynamicAnchor": "item", "type": name}}}

    schema = {
        **DRAFT_2020,
        "$id": "https://x.test/root",
        "properties": {"a": list_of("integer"), "b": list_of("string")},
        "$defs": {"list": anything},
    }
    check(schema, [{"a": [1], "b": ["x"]}], [{"a": ["x"]}, {"b": [1]}])


def test_a_recursive_reference_takes_the_outermost_anchor():
    tree = {"$id": "tree", "$recursiveAnchor": True, "type": "array", "items": {"$recursiveRef": "#"}}
    schema = {**DRAFT_2019, "$id": "https://x.test/", "$ref": "tree", "maxItems": 1, "$defs": {"tree": tree}}
    check(schema, [[[[], []]]], [[[], []]])
    check({**schema, "$recursiveAnchor": True}, [[[[]]]], [[[[], []]]])


def test_resources_refer_to_one_another_each_in_its_own_draft():
    resources = {
        "https://x.test/a/list.json": {**DRAFT_7, "items": {"$ref": "../n.json#/$defs/n", "maximum": 0}},
        "https://x.test/n.json": json.dumps({"$defs": {"n": INTEGER}}),
    }
    check({"$ref": "https://x.test/a/list.json"}, [[1]], [["a"]], walk_count=0, resources=resources)


def test_a_fault_in_a_resource_names_its_document():
    error = refusal({"$ref": "n.json"}, resources={"n.json": {"items": {"minimum": "1"}}})
    assert error.location == "n.json#/items/minimum"


def test_nothing_is_fetched_or_read(tmp_path):
    (tmp_path / "n.json").write_text("true")
    for uri in ("https://x.test/n.json", (tmp_path / "n.json").as_uri(), "n.json"):
        error = refusal({"items": {"$ref": uri}})
        assert (error.location, error.hint) == ("#/items/$ref", "nothing is fetched; pass it in `resources`")


def test_a_file_refers_to_files_beside_it(tmp_path):
    files = {
        "main/root.json": {"type": "array", "items": {"$ref": "parts/a%20b.json#/$defs/item"}},
        "main/parts/a b.json": {"$defs": {"item": {"anyOf": [{"$ref": "n.yaml"}, {"$ref": "../root.json"}]}}},
        "main/parts/n.yaml": INTEGER,
    }
    (tmp_path / "main/parts").mkdir(parents=True)
    for name, schema in files.items():
        (tmp_path / name).write_text(json.dumps(schema))
    built = gk.Grammar.from_file(tmp_path / "main/root.json")
    (tmp_path / "main/parts/n.yaml").unlink()
    for twin in (built, pickle.loads(pickle.dumps(built))):
        assert twin.accepts("[1, [2, []]]")
        assert not twin.accepts('[["a"]]')
    with pytest.raises(gk.GrammarError, match="there is no such file"):
        gk.Grammar.from_file(tmp_path / "main/root.json")


def test_a_dangling_reference_suggests_a_name():
    error = refusal({"$defs": {"Person": STRING}, "items": {"$ref": "#/$defs/person"}})
    assert (error.location, error.hint) == ("#/items/$ref", "did you mean 'Person'?")


@pytest.mark.parametrize(
    "schema",
    [
        {"$ref": "#"},
        {"anyOf": [STRING, {"$ref": "#"}]},
        {"not": {"$ref": "#"}},
        {"$ref": "#/$defs/a", "$defs": {"a": {"allOf": [{"$ref": "#"}]}}},
    ],
)
def test_a_cycle_that_reads_nothing_is_an_error(schema):
    assert "refers back to itself" in refusal(schema).message


@pytest.mark.parametrize(
    "uri", ["http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"]
)
def test_the_metaschemas_need_not_be_passed(uri):
    built = grammar({"$ref": uri}, key_order="any")
    assert built.accepts('{"properties": {"a": {"type": "string", "minLength": 1}}}')
    assert not built.accepts('{"properties": {"a": {"minLength": -1}}}')


@pytest.mark.parametrize("keyword", ["allOf", "anyOf", "oneOf"])
def test_a_plain_branch_that_is_its_own_union_is_refused(keyword):
    assert "refers back to itself" in refusal({keyword: [{"$ref": "#"}]}).message
