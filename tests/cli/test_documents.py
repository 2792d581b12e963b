"""`check` on the files that hold many schemas."""

import json
import os
import random
import subprocess
import sys
from copy import deepcopy

import pytest
import yaml

from grammarkit import Grammar, GrammarError
from grammarkit.pointers import as_pointer
from grammarkit.schema.lowering.document import Document

FAULT = {"type": "strng"}
RECORD = {"type": "object", "properties": {"a": FAULT}}


def body(schema=FAULT):
    return {"content": {"application/json": {"schema": schema}}}


OPERATION = {
    "parameters": [{"name": "a", "in": "query", "required": True, "schema": FAULT}, {"name": "b", **body()}],
    "requestBody": {"content": {"a/b": {"schema": FAULT, "encoding": {"a": {"headers": {"h": body()}}}}}},
    "responses": {"200": {"headers": {"x-left": {"schema": FAULT}}, **body()}, "default": body(RECORD)},
}
OPENAPI = {
    "openapi": "3.1.0",
    "paths": {
        "/pets/{id}": {
            "parameters": [{"name": "id", "in": "path", "schema": FAULT}],
            "post": OPERATION | {"callbacks": {"done": {"{$url}": {"put": OPERATION}}}},
        }
    },
    "webhooks": {"born": {"post": OPERATION}},
    "components": {
        "schemas": {"A": RECORD, "x-b": FAULT, "a/b~c d%20": FAULT, "C": {"$defs": {"D": FAULT}}},
        "parameters": {"p": {"schema": FAULT}},
        "headers": {"h": {"schema": FAULT}},
        "requestBodies": {"b": body()},
        "responses": {"r": body()},
        "callbacks": {"c": {"{$url}": {"get": OPERATION}}},
        "pathItems": {"i": {"get": OPERATION}},
    },
}
SWAGGER = {
    "swagger": "2.0",
    "paths": {
        "/a": {
            "post": {
                "parameters": [
                    {"name": "a", "in": "body", "required": True, "schema": FAULT},
                    {"name": "b", "in": "query", "required": True, **FAULT},
                    {"name": "c", "in": "query", "type": "array", "collectionFormat": "csv", "items": FAULT},
                    {"name": "d", "in": "formData", "required": False, "type": "file"},
                ],
                "responses": {"200": {"schema": {"type": "file"}, "headers": {"h": FAULT}}},
            }
        }
    },
    "parameters": {"p": {"name": "p", "in": "path", **FAULT}},
    "responses": {"r": {"schema": FAULT}},
    "definitions": {"A": RECORD},
}
MCP = [{"name": "a", "inputSchema": RECORD, "outputSchema": RECORD}, {"name": "b", "inputSchema": RECORD}]
FUNCTION = {"name": "a", "description": "", "parameters": RECORD}
CHAT = [{"type": "function", "function": FUNCTION}, {"type": "function", "function": {"name": "b"}}]
VERSIONS = [{"name": name, "schema": {"openAPIV3Schema": RECORD}} for name in ("v1", "v2")]
CRD = {"apiVersion": "v1", "kind": "CustomResourceDefinition", "spec": {"versions": VERSIONS}}
DOCUMENTS = {
    "openapi": OPENAPI,
    "swagger": SWAGGER,
    "$defs": {"$schema": "https://json-schema.org/draft/2020-12/schema", "$defs": {"A": RECORD, "B": FAULT}},
    "definitions": {"definitions": {"inputSchema": RECORD, "tools": FAULT}},
    "unused definitions": {"type": "array", "items": {"type": "null", "$defs": {"A": FAULT}}},
    "components alone": {"components": {"schemas": {"A": RECORD}}},
    "mcp": {"tools": MCP, "nextCursor": "1"},
    "mcp list": MCP,
    "mcp tool": MCP[0],
    "mcp reply": {"jsonrpc": "2.0", "id": 1, "result": {"tools": MCP}},
    "mcp servers": {"servers": [{"name": name, "tools": MCP} for name in "ab"]},
    "tools by name": {"a": {"parameters": RECORD}, "b": {"input_schema": RECORD}},
    "chat": CHAT,
    "chat tool": CHAT[0],
    "chat request": {
        "format": "json",
        "messages": [{"role": "user", "content": [{"type": "text"}]}],
        "tools": CHAT,
        "tool_choice": {"type": "function", "function": {"name": "a"}},
        "response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": RECORD}},
    },
    "responses": [{"type": "web_search"}, {"type": "function", **FUNCTION}],
    "functions": {"functions": [FUNCTION]},
    "anthropic": [{"type": "bash_20250124", "name": "bash"}, {"name": "a", "input_schema": RECORD}],
    "gemini": {"tools": [{"functionDeclarations": [FUNCTION]}]},
    "bedrock": {"toolConfig": {"tools": [{"toolSpec": {"name": "a", "inputSchema": {"json": RECORD}}}]}},
    "crd": CRD,
    "old crd": CRD | {"spec": {"validation": {"openAPIV3Schema": RECORD}}},
    "list": {"apiVersion": "v1", "kind": "List", "items": [CRD, {"apiVersion": "v1", "type": "Opaque"}, CRD]},
    "schemas": [{"type": "null"}, FAULT],
}


def as_json(value):
    return json.dumps(value, indent=1)


def as_yaml(value):
    return yaml.safe_dump(json.loads(json.dumps(value)), sort_keys=False)


def found(cli, *argv, **options):
    return json.loads(cli("check", "--format", "json", *argv, **options).out)


def places(cli, *argv, **options):
    return [(one["line"], one["column"]) for one in found(cli, *argv, **options)]


def faults_in(value, steps=()):
    if value == "strng":
        return [as_pointer(steps)]
    members = (
        enumerate(value) if isinstance(value, list) else value.items() if isinstance(value, dict) else ()
    )
    return [pointer for step, inner in members for pointer in faults_in(inner, (*steps, step))]


def lines_with(word, text):
    return [number for number, line in enumerate(text.split("\n"), 1) if word in line]


@pytest.mark.parametrize(("name", "written"), [("d/a.json", as_json), ("d/a.yaml", as_yaml)])
@pytest.mark.parametrize("document", DOCUMENTS.values(), ids=DOCUMENTS)
def test_each_fault_is_found_once_on_its_line(cli, write, document, name, written):
    write(name, text := written(document))
    findings = found(cli, name)
    assert [one["line"] for one in findings] == lines_with("strng", text)
    assert [one["pointer"] for one in findings] == faults_in(document)
    assert found(cli, "d") == findings
    write(name, text.replace("strng", "string"))
    status, out, _ = cli("check", "--strict", name)
    assert status == 0 and out.endswith("Checked 1 file: ok\n")


def test_a_yaml_file_may_hold_several_documents(cli, write):
    text = "# Source\n---\n" + "---\n".join(map(as_yaml, [CRD, {"apiVersion": "v1", "kind": "Pod"}, CRD]))
    write("a.yaml", text := text + "---\n")
    assert [one["line"] for one in found(cli, "a.yaml")] == lines_with("strng", text)
    assert found(cli, "a.yaml")[-1]["pointer"].startswith("#/2/spec/versions/1/")
    assert "Found 4 schemas in <stdin>" in cli("check", "-", stdin=text.encode()).out


@pytest.mark.parametrize(
    "document",
    [
        {"openapi": "3.0.0", "paths": {"/a": {"get": {"responses": {"204": {"description": "none"}}}}}},
        {"tools": []},
        [],
        [{"name": "no arguments"}],
        [1, 2],
        {"apiVersion": "v1", "kind": "Secret", "type": "Opaque"},
        {"$defs": {}},
        {"title": "Pet"},
        {"name": "app", "version": "1.0"},
        {},
    ],
    ids=str,
)
def test_a_file_with_nothing_to_check_is_not_ok(cli, write, document):
    status, out, _ = cli("check", "--strict", write("d/a.json", as_json(document)))
    assert (
        status == 1 and "ok" not in out.split() and ("holds no schema" in out or "constrains nothing" in out)
    )
    write("d/b.regex", "a")
    assert ("a.json" in cli("check", "d").out) == ("$defs" in document)


def test_an_alias_or_a_merged_key_is_reported_where_it_is_written(cli, write):
    text = "$defs:\n  A: &a\n    maxLength: -1\n  B: *a\n  C: {<<: *a, minLength: 1}\n  D: {items: *a}\n"
    assert places(cli, write("a.yaml", text)) == [(3, 5)]


def test_a_minified_file_has_columns(cli, write):
    text = json.dumps({"$defs": {'é"😀': {"enum": ["]", {"a": "}"}]}, "B": FAULT}}, ensure_ascii=False)
    assert places(cli, write("a.json", " " + text)) == [(1, text.index('"type"') + 2)]


@pytest.mark.parametrize(
    "fault",
    [
        {"$ref": "#/$defs/Gone"},
        {"type": "string", "pattern": "("},
        {"type": "string", "pattern": "(a+)\\1"},
        {"type": "integer", "minimum": 2, "maximum": 1},
        {"const": "\ud800"},
        {"type": "number", "multipleOf": 1e40},
        {"type": "array", "uniqueItems": True, "items": {"type": "integer", "minimum": 10**450}},
    ],
    ids=lambda fault: str(fault)[:50],
)
def test_a_fault_that_is_written_often_is_reported_each_time(cli, write, fault):
    write("a.json", json.dumps({"$defs": {f"A{index}": fault for index in range(150)}}))
    assert [one["pointer"].split("/")[2] for one in found(cli, "a.json")] == [f"A{i}" for i in range(150)]


def test_one_schema_may_have_more_than_a_hundred_faults(cli, write):
    schema = {"properties": {f"a{index}": FAULT for index in range(150)}}
    assert len(found(cli, write("a.json", as_json([{"name": "a", "inputSchema": schema}])))) == 150


def test_what_ends_one_grammar_does_not_end_the_check(cli, write):
    keys = [{"anyOf": [{"properties": {f"{i}{c}": {"const": 1}}} for c in "ab"]} for i in range(12)]
    definitions = {
        "User": {"properties": {name: {"$ref": f"#/$defs/{name}"} for name in ("Loop", "Dear", "User")}},
        "Loop": {"allOf": [{"$ref": "#/$defs/Loop"}]},
        "Dear": {"not": {"oneOf": keys}},
        "Fine": {"allOf": [{"$ref": "#/$defs/User"}, {"required": ["a"]}]},
        "Last": FAULT,
    }
    findings = found(cli, write("a.json", as_json({"$defs": definitions})), "--limit", "algebra_work=300")
    assert [one["pointer"].split("/")[2] for one in findings] == ["Loop", "Dear", "Last"]


def test_a_schema_with_no_value_is_reported_at_its_cause(cli, write):
    def requiring(name):
        return {"type": "object", "required": ["a"], "properties": {"a": {"$ref": f"#/$defs/{name}"}}}

    definitions = {"A": requiring("B"), "B": requiring("Empty"), "Empty": {"enum": []}, "C": requiring("A")}
    definitions |= {"Never": False, "Nor": {"not": {}}, "Endless": requiring("Endless")}
    # Its branches seem to overlap only because they are at fault.
    definitions |= {
        "Either": {"oneOf": [{"$ref": "#/$defs/X"}, {"$ref": "#/$defs/Y"}]},
        "X": FAULT,
        "Y": FAULT,
    }
    findings = found(cli, write("a.json", as_json({"$defs": definitions})))
    errors = [one["pointer"].split("/")[2] for one in findings if one["severity"] == "error"]
    assert errors == ["Empty", "Endless", "X", "Y"]


@pytest.mark.parametrize(
    "unused",
    [{"pattern": "(a+)\\1"}, {"const": 1, "not": {"const": 1}}, {"$ref": "https://example.com/a.json"}],
    ids=str,
)
def test_an_unused_definition_need_only_be_well_formed(cli, write, unused):
    write("a.json", as_json({"type": "null", "$defs": {"A": unused}}))
    assert [one["severity"] for one in found(cli, "a.json")] == ["warning"]


def test_tools_need_names_and_a_misspelt_field_is_noticed(cli, write):
    grammar = {"type": "grammar", "syntax": "regex", "definition": "a("}
    tools = [
        {"name": "a", "inputSchema": {"type": "object"}},
        {"name": "a", "inputSchema": {"type": "object"}},
        {"inputSchema": {"type": "object"}},
        {"type": "function", "function": {"name": "b", "paramters": {"type": "object"}}},
        {"type": "custom", "name": "c", "format": grammar},
        {"name": "d", "parameters": "{"},
    ]
    findings = found(cli, write("a.json", "[\n" + ",\n".join(map(json.dumps, tools)) + "]"))
    words = ["earlier tool", "no name", "paramters", "tool 'c'", "not JSON"]
    assert [one["line"] for one in findings] == [3, 4, 5, 6, 7]
    assert all(word in one["message"] for word, one in zip(words, findings, strict=True))


def test_an_openapi_document_may_be_split_into_files(cli, write):
    paths = {"/a": {"$ref": "paths/a.yaml"}, "/b": {"$ref": "paths/gone.yaml"}}
    write(
        "api/api.yaml", as_yaml({"openapi": "3.0.0", "paths": paths, "components": {"schemas": {"A": FAULT}}})
    )
    responses = {
        "200": {"$ref": "../shared.yaml#/Ok"},
        "404": body({"$ref": "../api.yaml#/components/schemas/A"}),
    }
    write("api/paths/a.yaml", as_yaml({"get": {"responses": responses | {"500": {"$ref": "#/gone"}}}}))
    write("api/shared.yaml", as_yaml({"Ok": body(), "Unused": body()}))
    expected = [("api.yaml", 6), ("api.yaml", 10), ("a.yaml", 11), ("shared.yaml", 5)]
    for name in ("api/api.yaml", "api"):
        assert [(os.path.basename(one["file"]), one["line"]) for one in found(cli, name)] == expected


def test_a_pointer_narrows_the_check(cli, write):
    write("a.json", as_json(OPENAPI))
    for pointer in ("#/components/schemas", "#/components/schemas/A/properties", "#/paths/~1pets~1{id}/post"):
        inside = [fault for fault in faults_in(OPENAPI) if fault.startswith(pointer + "/")]
        assert [one["pointer"] for one in found(cli, "a.json" + pointer)] == inside


def test_a_vocabulary_is_tried_on_each_schema(cli, write, small_tokenizer):
    write("a.json", as_json({"$defs": {"A": {"type": "null"}, "B": {"type": "object"}}}))
    assert [one["pointer"] for one in found(cli, "a.json", "--tokenizer", small_tokenizer)] == [
        "#/$defs/A",
        "#/$defs/B",
    ]


def test_a_warning_that_comes_often_is_shown_a_few_times(cli, write):
    write("a.json", as_json({"$defs": {f"A{i}": {"type": "string", "maxLenght": 1} for i in range(20)}}))
    out = cli("check", "a.json").out
    assert out.count(": warning: ") == 5 and "15 more" in out and out.endswith("20 warnings\n")
    assert len(found(cli, "a.json")) == 20


def linked(count, chance):
    def reference():
        return {"$ref": f"#/$defs/S{chance.randrange(count)}"}

    def value():
        faults = [FAULT, {"minimum": "1"}, {"$ref": "#/gone"}, {"type": "string", "maxLenght": 2}]
        sound = [reference(), {"items": reference()}, {"anyOf": [reference(), {"type": "null"}]}]
        sound += [{"allOf": [reference(), {"minProperties": 1}]}, {"type": "string", "pattern": "^a"}]
        return deepcopy(chance.choice(faults if chance.random() < 0.05 else sound))

    return {f"S{i}": {"type": "object", "properties": {key: value() for key in "abc"}} for i in range(count)}


@pytest.mark.parametrize("seed", range(10))
def test_the_findings_are_those_of_a_grammar_for_each_schema(cli, write, seed):
    definitions, expected = linked(40, random.Random(seed)), set()
    for name in definitions:
        try:
            warnings = Grammar.from_json_schema({"$ref": f"#/$defs/{name}", "$defs": definitions}).warnings
        except GrammarError as error:
            expected |= {(one.location, one.message) for one in error.errors}
            warnings = error._warnings
        expected |= {(one.location, one.message) for one in warnings}
    findings = found(cli, write("a.json", as_json({"$defs": definitions})))
    assert expected and sorted((one["pointer"], one["message"]) for one in findings) == sorted(expected)


def test_schemas_that_refer_to_one_another_are_lowered_once(cli, write, monkeypatch):
    lowered, lower = [], Document.lower_container
    monkeypatch.setattr(Document, "lower_container", lambda *given: lowered.append(1) or lower(*given))
    # All together need far more than this limit, and each needs less.
    write("a.json", as_json({"$defs": linked(1000, random.Random(0))}))
    assert not [
        one for one in found(cli, "a.json", "--limit", "algebra_work=300") if "limit" in one["message"]
    ]
    assert 1000 <= len(lowered) < 4000


def test_a_document_may_be_larger_than_a_schema(cli, write):
    schema = {"type": "null", "description": "x" * 10_000_000}
    assert cli("check", write("a.json", as_json({"$defs": {"A": schema}}))).status == 0
    assert Grammar.from_file("a.json#/$defs/A").accepts("null")
    assert "source_size" in cli("check", "a.json", "--limit", "source_size=1000000").out
    assert "source_size" in cli("check", write("b.json", as_json(schema))).out


def test_a_large_file_has_a_progress_bar_on_a_terminal(cli, write):
    pty = pytest.importorskip("pty")
    write("a.yaml", as_yaml({"$defs": {"A": {"type": "null", "description": "x" * 1_100_000}}}))
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "grammarkit", "check", "a.yaml"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=theirs, env=environment, check=True)
    os.close(theirs)
    shown = os.read(ours, 10_000).decode()
    os.close(ours)
    assert "Reading a.yaml:   0%|" in shown and "Checking a.yaml:   0%|" in shown
    assert cli("check", "a.yaml") == (0, done.stdout.decode(), "")


def test_the_loose_dialect_has_a_flag_and_hints_name_it(cli, write):
    schema = {"any_of": [{"type": "STRING", "enum": ["a"]}], "$defs": {"A": {"type": "int"}}}
    write("a.json", as_json([{"name": "a", "parameters": schema}]))
    status, out, _ = cli("check", "a.json")
    assert status == 1 and "--dialect loose" in out and "dialect=" not in out
    findings = found(cli, "a.json", write("b.lark", 'start: "b"'), "--dialect", "loose")
    assert [one["severity"] for one in findings] == ["warning"] * 3
    assert cli("sample", "a.json#a", "--dialect", "loose") == (0, '"a"\n', "")
    assert "--dialect loose has no effect" in cli("sample", "b.lark", "--dialect", "loose").err


def test_in_a_folder_a_notation_or_dialect_is_for_the_files_of_its_kind(cli, write):
    write("d/a.json", '{"type": "null"}')
    write("d/b.lark", 'start: "b"')
    write("d/c.ebnf", "c = 'c' ;")
    assert cli("check", "d", "--dialect", "llguidance", "--notation", "iso").out == "Checked 3 files: ok\n"


@pytest.mark.parametrize("key", ["apiVersion", "tools", "openapi", "inputSchema"])
def test_a_schema_stays_one_whatever_else_it_has(write, key):
    grammar = Grammar.from_file(
        write("a.json", json.dumps({"type": "null", key: MCP if key == "tools" else {}}))
    )
    assert grammar.accepts("null") and not grammar.accepts("1")


def test_a_version_alone_makes_no_kubernetes_resource(write):
    assert not Grammar.from_file(write("a.json", '{"apiVersion": "v1", "required": ["a"]}')).accepts("{}")


def test_a_part_that_is_false_is_blamed_at_its_place(write):
    with pytest.raises(GrammarError, match="no JSON value") as raised:
        Grammar.from_file(write("a.json", '{"$defs": {"A": false}}') + "#A")
    assert raised.value.location == "#/$defs/A"


@pytest.mark.parametrize("items", ["\n  $ref: #/$defs/A", "\n  $ref:  #", " {$ref: #/$defs/A}"])
def test_a_reference_that_yaml_takes_for_a_comment_is_named(cli, write, items):
    write("a.yaml", text := f"type: array\nitems:{items}\n")
    (finding,) = found(cli, "a.yaml", "--dialect", "loose")
    assert "needs quotes" in finding["message"] and [finding["line"]] == lines_with("$ref", text)


def test_a_comment_may_stand_before_a_reference(write):
    assert Grammar.from_file(write("a.yaml", "type: array\nitems:\n  $ref: #/a\n    '#'\n")).accepts("[[]]")


def test_a_ring_of_references_is_one_fault(cli, write):
    write("a.json", as_json({"$defs": {f"A{i}": {"$ref": f"#/$defs/A{(i + 1) % 5}"} for i in range(5)}}))
    assert len(found(cli, "a.json")) == 1


def test_tools_may_share_a_schema_by_an_alias(cli, write):
    write("a.yaml", "- {name: a, parameters: &p {const: 1, maxLenght: 1}}\n- {name: b, parameters: *p}")
    assert places(cli, "a.yaml") == [(1, 39)] and json.loads(cli("sample", "a.yaml#b").out) == 1


def test_a_cycle_hides_no_other_fault_of_its_schema(cli, write):
    write("a.json", as_json({"properties": {"a": {"allOf": [{"$ref": "#/properties/a"}]}, "b": FAULT}}))
    assert [one["pointer"] for one in found(cli, "a.json")] == ["#/properties/a", "#/properties/b/type"]


@pytest.mark.parametrize(
    "wrapper",
    [
        {"response_format": {"type": "json_object"}},
        {"name": "n", "schema": '{"type": "null"}'},
        {"schema": {"const": 1}},
    ],
    ids=str,
)
def test_a_response_format_is_one_schema(cli, write, wrapper):
    assert cli("check", write("a.json", as_json(wrapper))).out == "Checked 1 file: ok\n"
