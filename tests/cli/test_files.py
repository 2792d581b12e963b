import json
import pickle
import shutil
from pathlib import Path

import pytest
import yaml

from grammarkit import Grammar, GrammarError, LimitError, Limits
from grammarkit.files import builtin
from grammarkit.files.yaml_file import parse_yaml

# Each holds the language of one text, "é" in quotes.
FILES = {
    "a.json": '{\n  "enum": ["é"]\n}\n',
    "a.yaml": "# One value.\nenum:\n  - é\n",
    "a.gbnf": '# One value.\nroot ::= "\\"" letter "\\""\nletter ::= "é"\n',
    "a.lark": '// One value.\nstart: "\\"" LETTER "\\""\nLETTER: "é"\n',
    "a.regex": '"é"\n',
}
SAVED_AS = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: (text + "\n\n").encode(),
    "utf-16 crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be bom": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them_read_the_same(write, name, save):
    grammar = Grammar.from_file(write(f"données 文法/{name.upper()}", save(FILES[name])))
    assert grammar.sample(0) == '"é"'


@pytest.mark.parametrize(
    ("name", "content", "words", "position"),
    [
        ("a.json", '{\n "enum": ["é"]}'.encode("cp1252"), "unknown encoding: byte 0xE9", (2, 12)),
        ("a.json", '{\n // note\n "type": "null"}', "no comments", (2, 2)),
        ("a.json", '{"type": "null" /* note */}', "no comments", (1, 17)),
        ("a.json", '{"type": "null",\n}', "trailing comma", (1, 16)),
        ("a.json", '{"enum": [1, ]}', "trailing comma", (1, 12)),
        ("a.json", "{'type': 'null'}", "double quotes", (1, 2)),
        ("a.json", '{"const": True}', "true, false and null", (1, 11)),
        ("a.json", '{"pattern": "\\d"}', "no such escape", (1, 14)),
        ("a.json", '{"type":\u00a0"null"}', "invisible", (1, 9)),
        ("a.json", '{"type": "null"\n', "ends too early", (1, 16)),
        ("a.json", "", "empty", (1, 1)),
        ("a.json", '"{}"', "holds no schema", (1, 1)),
        ("a.yaml", "type: [a\nb: c", "invalid YAML", (2, 2)),
        ("a.yaml", "type: null\n---\ntype: string", "single document", (2, 1)),
        ("a.yaml", "items: &a\n  items: *a", "own anchor", (1, 8)),
        ("a.yaml", "const: !!python/name:os.sep", "invalid YAML", (1, 8)),
        ("a.yaml", "const: !!int many", "invalid YAML", None),
        ("a.yaml", "é: 1\nb: \x01", "control characters|special characters", (2, 4)),
        ("a.yaml", "type: *gone", "no anchor", (1, 7)),
        ("a.yaml", "a: 1\n{{- if .Values.b }}\nc: 1", "template", (2, 1)),
        ("a.yaml", "items:\n\ttype: string", "tab", (2, 1)),
        ("a.txt", "a", "kind of grammar", None),
    ],
)
def test_a_file_that_cannot_be_read_gets_its_cause_and_place(write, name, content, words, position):
    with pytest.raises(GrammarError, match=words) as caught:
        Grammar.from_file(write(name, content))
    assert caught.value.location == position


def test_yaml_scalars_mean_what_they_would_in_json():
    text = "200: [no, on, 12:30, 2024-01-31, 010, 1e3, 0x1F, true, ~, '1']\n"
    text += "base: &b {a: 1}\nmore: {<<: *b, c: 2}"
    assert parse_yaml(text, Limits()) == {
        "200": ["no", "on", "12:30", "2024-01-31", 10, 1000.0, 31, True, None, "1"],
        "base": {"a": 1},
        "more": {"a": 1, "c": 2},
    }


@pytest.mark.parametrize(
    "text",
    [
        "x: &a {a: 1, b: 1}\ny: &b {b: 2, c: 2}\nz: {c: 3, <<: [*a, *b]}",
        "a: !!str 1\nb: !!float 1\nc: &c d\n*c : [*c]",
        '---\na: "\\ud83d\\ude00"\n...\n',
        "a: |\n  \tb\nc: [d:]",
    ],
)
def test_yaml_is_read_as_pyyaml_reads_it(text):
    assert repr(parse_yaml(text, Limits())) == repr(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("deep.json", '{"items":' * 100_000 + "{}" + "}" * 100_000),
        ("deep.yaml", "".join(" " * depth + "items:\n" for depth in range(1_000))),
        ("wide.yaml", "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))),
    ],
    ids=lambda value: value[:9],
)
def test_an_absurd_file_meets_a_limit(write, name, content):
    with pytest.raises(LimitError):
        Grammar.from_file(write(name, content))


def test_a_number_too_long_to_read_is_refused(write):
    with pytest.raises(GrammarError, match="digits"):
        Grammar.from_file(write("long.json", '{"const": ' + "1" * 10_000 + "}"))


def test_the_size_of_a_file_is_limited(write):
    with pytest.raises(LimitError, match="source_size"):
        Grammar.from_file(write("a.regex", "a" * 100), limits=Limits(source_size=10))


def test_kind_overrides_the_extension_and_options_pass_through(write):
    assert Grammar.from_file(write("a.txt", 's ::= "a"'), "ebnf", start="s").accepts("a")
    assert not Grammar.from_file(write("b", "{}"), "json_schema", whitespace="compact").accepts("[ ]")
    with pytest.raises(GrammarError, match="kind must be one of"):
        Grammar.from_file("a.txt", "antlr")
    with pytest.raises(FileNotFoundError):
        Grammar.from_file("missing.json")


@pytest.mark.parametrize(
    "tag",
    [
        {"type": "structural_tag", "format": {"type": "const_string", "value": "<a>1</a>"}},
        {"format": {"type": "const_string", "value": "<a>1</a>"}},
        {"structures": [{"begin": "<a>", "schema": {"const": 1}, "end": "</a>"}], "triggers": ["<a"]},
    ],
)
def test_a_json_file_may_hold_a_structural_tag(write, tag):
    grammar = Grammar.from_file(write("tag.json", json.dumps(tag)))
    assert grammar.accepts("<a>1</a>") and not grammar.accepts("<a>2</a>")


@pytest.mark.parametrize("identity", [{}, {"$id": "https://example.com/schemas/api/order.json"}])
def test_relative_references_read_files_and_the_pickle_needs_none(write, identity):
    write(
        "all/api/order.json",
        json.dumps({**identity, "type": "array", "items": {"$ref": "my%20parts/line.yml"}}),
    )
    write("all/api/my parts/line.yml", "$ref: ../../common.json#/$defs/count")
    write("all/common.json", '{"$defs": {"count": {"type": "integer", "minimum": 1}}}')
    data = pickle.dumps(Grammar.from_file("all/api/order.json"))
    shutil.rmtree("all")
    for grammar in (pickle.loads(data), pickle.loads(pickle.dumps(pickle.loads(data)))):
        assert grammar.accepts("[1, 2]") and not grammar.accepts("[0]")


def test_a_reference_that_is_not_a_relative_file_is_refused(write):
    absolute = Path(write("other.json", "{}")).resolve()
    write("broken.json", "{,}")
    for reference in ["missing.json", "broken.json", str(absolute), absolute.as_uri()]:
        with pytest.raises(GrammarError):
            Grammar.from_file(write("a.json", json.dumps({"$ref": reference})))


def test_builtin_grammars_are_found_inside_an_installed_package(write, monkeypatch):
    write("site/grammarkit/grammars/yes.regex", "yes")
    write("site/grammars/stranger.regex", "no")
    monkeypatch.setattr(builtin, "_PACKAGE", Path("site/grammarkit"))
    assert list(builtin.builtin_paths()) == ["yes"]
    assert Grammar.builtin("yes").accepts("yes")
