import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from grammarkit.files import DATA_KINDS, KINDS

ROOT = Path(__file__).parents[2]
SCHEMA = """{
  "type": "object",
  "properties": {
    "a/b~c": {"type": "strng"},
    "list": {"prefixItems": [{}, {"minLength": -1}]}
  }
}
"""


def findings(cli, *argv, **options):
    found = json.loads(cli("check", "--format", "json", *argv, **options).out)
    return [(one["file"], one["line"], one["column"], one["severity"]) for one in found]


def test_a_fault_is_shown_in_its_line(cli, write):
    write("greet.ebnf", 'root ::= "你好"\tgreting\ngreeting ::= "hi"\n')
    status, out, _ = cli("check", "greet.ebnf")
    heading, *rest = out.splitlines()
    assert status == 1
    assert heading.startswith("greet.ebnf:1:15: error: ") and "greting" in heading
    assert rest[:4] == [
        "  |",
        '1 | root ::= "你好"    greting',
        "  |                    ^^^^^^^",
        "  = hint: did you mean `greeting`?",
    ]
    assert rest[-1] == "Checked 1 file: 1 error"


def test_every_fault_of_every_file_is_reported(cli, write):
    files = (
        write("a.gbnf", "root ::= x\n  y\n"),
        write("b.json", SCHEMA),
        "missing.lark",
        write("c.regex", "a("),
    )
    assert cli("check", *files).status == 2
    assert findings(cli, *files) == [
        ("a.gbnf", 1, 10, "error"),
        ("a.gbnf", 2, 3, "error"),
        ("b.json", 4, 15, "error"),
        ("b.json", 5, 35, "error"),
        ("missing.lark", None, None, "error"),
        ("c.regex", 1, 2, "error"),
    ]


def test_a_schema_fault_has_its_pointer_and_its_line_in_yaml_too(cli, write):
    write("a.yaml", "properties:\n  age:\n    anyOf:\n      - {}\n      - minimum: low\n")
    out = cli("check", "a.yaml").out
    assert "a.yaml:5:9: error" in out and "at #/properties/age/anyOf/1/minimum" in out


def test_a_fault_in_a_referenced_file_is_shown_there(cli, write):
    write("s/a.json", '{"$ref": "parts/b.json"}')
    write("s/parts/b.json", '{\n"type": "strng"}')
    assert findings(cli, "s/a.json") == [(str(Path("s/parts/b.json")), 2, 1, "error")]


def test_a_fault_inside_a_wrapper_or_a_tag_has_its_line(cli, write):
    write("w.json", '{"type": "json_schema", "json_schema": {"name": "n", "schema":\n{"type": "strng"}}}')
    write("t.json", '{"format": {"type": "json_schema", "json_schema":\n{"type": "strng"}}}')
    assert findings(cli, "w.json", "t.json") == [("w.json", 2, 2, "error"), ("t.json", 2, 2, "error")]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.ebnf", 'root ::= "a"\nspare ::= "b"', "spare"),
        ("a.json", '{"type": "string",\n"maxLenght": 3}', "maxLength"),
        ("a.json", '{"type": "string",\n"type": "null"}', "repeated"),
        ("a.yaml", "items: {type: string}\nitems: {type: number}", "repeated"),
    ],
)
def test_a_warning_fails_only_under_strict(cli, write, name, content, words):
    status, out, _ = cli("check", write(name, content))
    assert status == 0 and words in out
    assert findings(cli, name) == [(name, 2, 1, "warning")]
    assert cli("check", "--strict", name).status == 1


def test_warnings_are_shown_beside_errors(cli, write):
    body = '{"type": "strng",\n"maxLenght": 3}'
    write("a.json", body)
    write("t.json", '{"format": {"type": "json_schema", "json_schema": ' + body + "}}")
    for name in ("a.json", "t.json"):
        assert [(line, severity) for _, line, _, severity in findings(cli, name)] == [
            (1, "error"),
            (2, "warning"),
        ]


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        ([], "examples:"),
        (["chek", "sql"], "did you mean `check`?"),
        (["a.json"], "the commands are check, match"),
        (["check", "--stict", "sql"], "did you mean `--strict`?"),
        (["check", "sql", "-x"], "unrecognized arguments: -x"),
    ],
)
def test_wrong_usage_is_explained(cli, argv, words):
    status, out, err = cli(*argv)
    assert (status, out) == (2, "") and words in err


def test_hints_name_flags_that_work(cli, write):
    write("a.json", '{"type": "string", "pattern": "(a+)\\\\1"}')
    assert "--unsupported warn" in cli("check", "a.json").out
    assert findings(cli, "a.json", "--unsupported", "warn") == [("a.json", 1, 20, "warning")]
    assert "--limit source_size=N" in cli("check", "a.json", "--limit", "source_size=5").out
    write("b.json", '{"$ref": "https://example.com/c"}')
    assert "--resource URI=FILE" in cli("check", "b.json").out
    assert cli("check", "b.json", "--resource", f"https://example.com/c={write('c.yml', '{}')}").status == 0


def test_a_folder_is_searched_for_grammars_and_nothing_else(cli, write):
    for name in ["d/b/BAD.EBNF", "d/.git/bad.ebnf", "d/node_modules/bad.ebnf", "d/notes.txt"]:
        write(name, "root ::= x")
    write("d/a.json", '{"type": "null"}')
    write("d/data.json", '{"format": 1, "items": 2}')
    write("d/package.json", '{"type": "module"}')
    status, out, _ = cli("check", "d")
    assert status == 1 and "BAD.EBNF:1:10" in out and out.endswith("Checked 2 files: 1 error\n")
    assert cli("check", str(Path(write("empty/a.txt", "")).parent)).status == 2


@pytest.mark.parametrize("text", ['{"type": "null"}', 'root ::= "a"', 'start: "a"', "type: string"])
def test_standard_input_is_told_by_its_text(cli, text):
    assert cli("check", "-", stdin=text.encode("utf-16")) == (0, "Checked 1 file: ok\n", "")


def test_a_regex_on_standard_input_needs_its_kind(cli):
    status, out, _ = cli("check", "-", stdin=b"a(")
    assert status == 2 and "--kind" in out
    assert findings(cli, "-", "--kind", "regex", stdin=b"a(") == [("<stdin>", 1, 2, "error")]


def test_a_vocabulary_that_cannot_write_the_grammar_is_a_fault(cli, write, small_tokenizer):
    assert cli("check", write("a.regex", "yes|no"), "--tokenizer", small_tokenizer).status == 0
    status, out, _ = cli("check", "person", "--tokenizer", small_tokenizer)
    assert status == 1 and "vocabulary" in out
    status, _, err = cli("check", "person", "--tokenizer", str(Path(write("empty/a", "")).parent.resolve()))
    assert status == 2 and "the tokenizer" in err


def test_colour_is_for_a_terminal_and_a_file_cannot_bring_its_own(cli, write, terminal, monkeypatch):
    write("a.ebnf", "root ::= x # \x1b[2J")
    assert "\x1b" not in cli("check", "a.ebnf").out
    terminal()
    out = cli("check", "a.ebnf").out
    assert "\x1b[1;31merror" in out and "\x1b[2J" not in out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in cli("check", "a.ebnf").out


def test_a_long_line_is_cut_around_the_fault(cli, write):
    write("a.json", json.dumps({"title": "x" * 5000, "type": "strng", "description": "x" * 5000}))
    _, _, excerpt, carets, *_ = cli("check", "a.json").out.splitlines()
    assert len(excerpt) < 160 and excerpt[carets.index("^") : len(carets)] == '"type"'


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        ([], "COMMAND"),
        (["check"], "FILE"),
        (["check", "sql", "--strcit"], "--strcit"),
        (["check", "sql", "--limit", "node=1"], "the limits are"),
        (["check", "sql", "--limit", "nodes=0"], "positive"),
        (["sample", "sql", "-n", "-1"], "whole number"),
        (["sample", "grammars/person.schema.json"], "the built-in `person`"),
        (["sample", "."], "cannot read"),
        (["match", "sql", "a", "b"], "unrecognized"),
        (["match", "-", "-"], "both"),
        (["match", "sql", "--input", "missing"], "cannot read"),
        (["draw", "sql", "-o", "a.png"], ".html or .svg"),
        (["draw", "csv", "-o", "missing/a.svg"], "cannot write"),
        (["generate", "person", "Hi", "--top-p", "2"], "top_p"),
    ],
)
def test_wrong_usage_exits_with_2_and_says_why(cli, argv, words):
    status, out, err = cli(*argv)
    assert (status, out) == (2, "") and words in err


@pytest.mark.parametrize("command", ["check", "match", "sample", "explain", "draw", "generate"])
def test_help_has_examples(cli, command):
    status, out, _ = cli(command, "--help")
    assert status == 0 and f"examples:\n  grammarkit {command} " in out


def test_check_runs_as_a_module_without_heavy_imports():
    command = [sys.executable, "-X", "importtime", "-m", "grammarkit", "check", "--strict", "grammars"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "lark" in imported and imported.isdisjoint({"torch", "transformers", "numpy"})


def test_the_pre_commit_hook_takes_grammars_and_schemas(cli):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    names = ["a.gbnf", "b/C.LARK", "a.schema.json", "b/schema.yml", "package.json", "ci.yaml"]
    assert [name for name in names if re.search(hook["files"], name)] == names[:4]
    grammars = [kind for kind in KINDS if kind not in (*DATA_KINDS, "json", "yaml", "yml", "llguidance")]
    assert all(re.search(hook["files"], f"a.{kind}") for kind in grammars)
    assert cli(*hook["entry"].split()[1:], str(ROOT / "grammars" / "csv.ebnf")).status == 0


def test_readings_that_differ_are_shown_with_a_text(cli, write):
    name = write("pair.lark", 'start: NAME NAME ";"\nNAME: /[a-z]+/\n%ignore " "\n')
    status, out, _ = cli("check", name)
    assert status == 0
    assert "this reading allows 'aa;', which lark's LALR parser rejects" in out
    assert "--lexer contextual" in out
    for lexer in ("contextual", "dynamic_complete"):
        assert cli("check", "--lexer", lexer, name).out.endswith("ok\n")
    alike = write("list.lark", 'start: NAME ("," NAME)*\nNAME: /[a-z]+/\n%ignore " "\n')
    assert cli("check", alike, "python3", "select").out.endswith("ok\n")
