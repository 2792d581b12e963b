"""`file.json#/a/pointer`, `file.json#name` and `models.py:Book`, for the commands and the library."""

import json
import os
import pickle
import sys
from pathlib import Path

import pytest
import yaml

from grammarkit import Grammar, GrammarError
from grammarkit.decoding.places import json_in
from grammarkit.grammar import recipe_of

PET = {"$ref": "#/components/schemas/Pet"}
API = {
    "openapi": "3.0.3",
    "info": {"title": "Pets"},
    "paths": {
        "/pets/{id}": {
            "put": {
                "parameters": [
                    {"name": "n", "in": "query", "required": True, "type": "integer", "enum": [7]}
                ],
                "requestBody": {"$ref": "#/components/requestBodies/One"},
                "responses": {"200": {"content": {"a/b": {"schema": {"const": 1}}}}},
            }
        }
    },
    "components": {
        "requestBodies": {"One": {"content": {kind: {"schema": dict(PET)} for kind in ("a/b", "a/c")}}},
        "schemas": {
            "Pet": {
                "type": "array",
                "items": {"$ref": "#/components/schemas/Kind"},
                "minItems": 1,
                "maxItems": 1,
            },
            "Kind": {"enum": ["cat"]},
            "Pets": {"properties": {"type": PET}},
            "100%": {"const": 100},
            "Broken": {"type": "strng"},
            "Empty": {"enum": []},
        },
    },
}
OWN = {"$ref": "#/$defs/A", "$defs": {"A": {"const": "own"}}}
TOOLS = {
    "$defs": {"A": {"const": "outer"}, "B": {"const": "shared"}},
    "tools": [
        {"name": "own", "inputSchema": OWN, "outputSchema": {"type": "object"}},
        {"type": "function", "function": {"name": "shared", "parameters": {"$ref": "#/$defs/B"}}},
    ],
}
CRD = """apiVersion: v1
kind: CustomResourceDefinition
spec: {names: {kind: %s}, versions: [{name: v1, schema: {openAPIV3Schema: {const: %d}}}]}
"""
MODELS = """from __future__ import annotations
from dataclasses import dataclass
from pydantic import BaseModel, field_validator
from kinds import Kind

print("noise")

@dataclass
class Book:
    kind: Kind

class Shelf(BaseModel):
    class Label(BaseModel):
        kind: Kind

    size: int

    @field_validator("size")
    def even(cls, size): return size

Books = tuple[Book]
if __name__ == "__main__":
    raise SystemExit
"""


@pytest.fixture
def files(write):
    write("api.json", json.dumps(API, indent=1))
    write("api.yaml", yaml.safe_dump(json.loads(json.dumps(API)), sort_keys=False))
    write("tools.json", json.dumps(TOOLS))
    write("list.json", json.dumps([{"name": "own", "input_schema": OWN}, {"items": {"$ref": "#/2"}}, False]))
    write("data.json", json.dumps({"a": {"b": OWN}, "c": {"$ref": "#/d"}, "d": {"const": 4}}))
    write("format.json", json.dumps({"type": "json_schema", "json_schema": {"name": "n", "schema": OWN}}))
    write("defs.json", json.dumps({"$defs": {"A": {"$anchor": "first", "$ref": "data.json#/d"}}}))
    write("one.yaml", "apiVersion: v1\nkind: Namespace\n---\n" + CRD % ("Cat", 1))
    write("two.yaml", CRD % ("Cat", 1) + "---\n" + CRD % ("Dog", 2))
    write("tag.json", json.dumps({"a": {"format": {"type": "const_string", "value": "5"}}}))
    write("models.py", MODELS)
    write("kinds.py", "from typing import Literal\nKind = Literal['novel']")


VALUES = {
    "api.json#/components/schemas/Pet": ["cat"],
    "api.yaml#/components/schemas/Pet/": ["cat"],
    "api.yaml#Pet": ["cat"],
    "api.yaml#/components/schemas/Pet/items": "cat",
    "api.yaml#/components/schemas/Pets/properties/type": ["cat"],
    "api.yaml#/components/schemas/100%": 100,
    "api.yaml#/components/schemas/100%25": 100,
    "api.yaml#/paths/~1pets~1{id}/put/requestBody": ["cat"],
    "api.yaml#/paths/~1pets~1%7Bid%7D/put/responses/200": 1,
    "api.yaml#/paths/~1pets~1{id}/put/parameters/0": 7,
    "tools.json#/tools/0/inputSchema": "own",
    "tools.json#/tools/0": "own",
    "tools.json#own": "own",
    "tools.json#shared": "shared",
    "tools.json#/$defs/A": "outer",
    "list.json#/0/input_schema": "own",
    "data.json#/a/b": "own",
    "data.json#/c": 4,
    "format.json#": "own",
    "format.json#/json_schema/schema/$defs/A": "own",
    "defs.json#/$defs/A": 4,
    "defs.json#first": 4,
    "one.yaml": 1,
    "one.yaml#/spec/versions/0/schema/openAPIV3Schema": 1,
    "two.yaml#/1/spec/versions/0": 2,
    "two.yaml#Dog": 2,
    "tag.json#/a": 5,
    "models.py:Book": {"kind": "novel"},
    "models.py::Books": [{"kind": "novel"}],
    "models.py:Shelf.Label": {"kind": "novel"},
}


@pytest.mark.parametrize("name", VALUES)
def test_an_address_picks_one_schema(cli, files, name):
    status, out, _ = cli("sample", name)
    assert (status, json.loads(out)) == (0, VALUES[name])
    assert cli("check", name).out.endswith(": ok\n")
    data = pickle.dumps(Grammar.from_file(Path(name)))
    for file in Path().glob("*.*"):
        file.unlink()
    grammar = pickle.loads(data)
    assert grammar.accepts(json.dumps(VALUES[name])) and not grammar.accepts("0")


@pytest.mark.parametrize("name", ["api.yaml#/components/schemas/Kind", "models.py:Kind"])
def test_every_command_takes_an_address(cli, files, name):
    [label] = json_in(recipe_of(Grammar.from_file(name))).labels
    assert cli("match", name, f'"{label}"').status == 0 and cli("match", name, "1").status == 1
    assert label in cli("dump", name).out and label in cli("draw", name).out


def test_a_built_in_schema_has_parts(cli):
    assert cli("match", "person#/properties/birth_year", "1815").status == 0


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("api.yaml#/components/schemas/pett", "mean #/components/schemas/Pet or #/components/schemas/Pets?"),
        ("api.yaml#/component/schemas/Pet", "mean #/components/schemas/Pet?"),
        ("api.yaml#/definitions/Kind", "mean #/components/schemas/Kind?"),
        ("api.yaml#/$defs/Kin", "mean #/components/schemas/Kind?"),
        ("api.yaml#/paths/pets/{id}/put", "mean #/paths/~1pets~1{id}/put?"),
        ("api.yaml#/paths//pets/{id}/put", "mean #/paths/~1pets~1{id}/put?"),
        ("api.yaml#/components/schemas/Zebra", "`Pet`, `Kind`"),
        ("api.yaml#components/schemas/Pet", "as in #/components/schemas/Pet"),
        ("api.yaml#Kinds", "mean #Kind?"),
        ("api.yaml#/info", "no schema"),
        ("api.yaml#/info/title", "no schema"),
        ("tools.json#/tools/2", "it has `0` and `1`"),
        ("tools.json#/tools/own", "mean #/tools/0/inputSchema"),
        ("two.yaml#/spec", "#/0/spec or #/1/spec"),
        ("one.yaml#/spec/version", "mean #/1/spec/versions?"),
        ("models.py:Bok", "mean `Book` or `Books`?"),
        ("models.py:Shelf.label", "mean `Shelf.Label`"),
        ("models.py:Zzz", "Book, Shelf"),
        ("models.py", "models.py:Book"),
    ],
)
def test_what_is_not_there_gets_the_nearest(cli, files, name, words):
    with pytest.raises(GrammarError) as caught:
        Grammar.from_file(name)
    assert words in str(caught.value)
    for command in ("check", "sample"):
        status, out, err = cli(command, name)
        assert status != 0 and words in out + err


@pytest.mark.parametrize(
    "name", ["api.yaml", "api.yaml#/components/schemas", "tools.json", "two.yaml", "api.json#/paths"]
)
def test_one_of_several_schemas_has_to_be_picked(cli, files, name):
    status, out, err = cli("sample", name)
    assert (status, out) == (2, "") and "pick one after the file's name: #/" in err


def test_a_file_of_definitions_is_still_a_schema_with_a_warning(cli, files):
    status, _, err = cli("match", "defs.json", "1")
    assert status == 0 and "constrains nothing" in err and "#/$defs/A" in err


def test_a_fault_is_placed_in_the_whole_file(cli, files, write):
    for name, word in [("Broken", "strng"), ("Empty", "Empty")]:
        line = next(n for n, text in enumerate(Path("api.yaml").read_text().split("\n"), 1) if word in text)
        assert cli("sample", f"api.yaml#{name}").err.startswith(f"api.yaml:{line}:")
    write("t.yaml", "- name: a\n  parameters:\n    type: strng")
    err = cli("sample", "t.yaml#a").err
    assert err.startswith("t.yaml:3:5") and "at #/0/parameters/type" in err
    assert cli("check", "models.py:Shelf").out.startswith("models.py:16:5: warning")


def test_a_file_may_have_a_separator_in_its_name(cli, write):
    write("a.json", '{"$defs": {"b.json": {"const": 0}}}')
    for value, name in enumerate(["a.json#b.json", "C#/a.json", "m.py:a.json", "a#/b#c.json"], 1):
        write(name, json.dumps({"const": value, "$defs": {"b": {"const": -value}}}))
        assert [json.loads(cli("sample", name + part).out) for part in ("", "#/$defs/b")] == [value, -value]
    assert cli("check", "C#").status == 0


def test_only_the_file_is_named_if_that_is_missing(cli, files, write):
    assert "did you mean `api.yaml`?" in cli("sample", "api.yml#/a").err
    assert "as in api.yaml#Pet" in cli("sample", "api.yaml:Pet").err
    assert "as in models.py:Book" in cli("sample", "shop.models:Book").err
    assert "pipe it in" in cli("sample", '{"type": "null"}').err
    assert "--start" in cli("sample", write("a.ebnf", 'root ::= "a"') + "#root").err
    for name in ("gone.json#/a#b", "gone.py:Book"):
        with pytest.raises(FileNotFoundError) as caught:
            Grammar.from_file(name)
        assert os.fspath(caught.value.filename) == name[: 9 if "#" in name else 7]


def test_a_type_gives_instances_of_the_programs_own_class(files, monkeypatch):
    assert Grammar.from_file("models.py:Book").parse('{"kind": "novel"}').kind == "novel"
    assert "models" not in sys.modules and str(Path.cwd()) not in sys.path
    monkeypatch.syspath_prepend(Path.cwd())
    value = Grammar.from_file("models.py:Book").parse('{"kind": "novel"}')
    assert type(value) is sys.modules.pop("models").Book


def test_files_with_the_same_names_do_not_get_in_each_others_way(cli, write):
    for word in "ab":
        write(f"{word}/kinds.py", f"from typing import Literal\nKind = Literal['{word}']")
        write(f"{word}/json.py", "from kinds import Kind")
        write(f"{word}/shop/__init__.py", "")
        write(f"{word}/shop/base.py", "from kinds import Kind")
        write(f"{word}/shop/all/__init__.py", "from ..base import Kind\nimport shop.base")
    for name in ("json.py", "shop/all/__init__.py"):
        assert [cli("sample", f"{word}/{name}:Kind").out for word in "aba"] == ['"a"\n', '"b"\n', '"a"\n']
    assert sys.modules["json"] is json


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("\ndef a(:", "a.py:2:7: error: importing the file raised SyntaxError"),
        ("\nimport no_such_module", "a.py:2:1: error: importing the file raised ModuleNotFoundError"),
        ("\nraise SystemExit(0)", "__main__"),
        ("class Book: pass", "has no JSON Schema"),
    ],
)
def test_a_python_file_that_fails_gets_its_cause_and_line(cli, write, code, words):
    status, out, _ = cli("check", write("a.py", code) + ":Book")
    assert status == 1 and words in out
