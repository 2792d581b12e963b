import json

import pytest

import grammarkit as gk
from grammarkit.hosts.adapter import Constraint, Settings


@pytest.mark.parametrize(
    ("kind", "text", "valid", "invalid"),
    [
        ("json", '{"type": "integer"}', "12", '"12"'),
        ("json_object", "", '{"a": [1]}', "[1]"),
        ("regex", "a+", "aa", "a+"),
        ("regex", "", "", "a"),
        ("choice", '["a+", "\\u4e2d"]', "中", "aa"),
        ("grammar", 'root ::= "a: b"', "a: b", "a"),
        ("grammar", '# start: "b"\r\n\r\n  my-rule::="a"\r\nroot ::= my-rule', "a", "b"),
        ("grammar", 'root\n  ::= "a"', "a", "b"),
        ("grammar", 'start: "root ::= a"', "root ::= a", "a"),
        ("grammar", '// root ::= "b"\n%import common.INT\n?start: INT', "12", "b"),
        ("structural_tag", '{"format": {"type": "const_string", "value": "a"}}', "a", "b"),
    ],
)
def test_each_kind(kind, text, valid, invalid):
    grammar = Constraint(kind, text).grammar(Settings())
    assert grammar.accepts(valid)
    assert not grammar.accepts(invalid)


@pytest.mark.parametrize("kind", ["json", "choice", "grammar", "structural_tag"])
@pytest.mark.parametrize(
    "text",
    ["", " ", "[]", "[1]", '"a"', "null", "{", "\0", "\ud800", "[" * 10**5],
    ids=lambda text: ascii(text[:4]),
)
def test_nonsense_is_a_grammar_error(kind, text):
    with pytest.raises(gk.GrammarError):
        Constraint(kind, text).grammar(Settings())


@pytest.mark.parametrize(("dialect", "accepts"), [("auto", True), ("lark", True), ("llguidance", False)])
def test_the_setting_chooses_the_dialect_of_a_text_that_is_in_both(dialect, accepts):
    """llguidance's lexer is greedy."""
    settings = Settings.from_environment({"GRAMMARKIT_LARK_DIALECT": dialect})
    assert Constraint("grammar", 'start: A ("a" | "b")\nA: /a+/').grammar(settings).accepts("aa") == accepts


def test_llguidance_s_syntax_chooses_its_dialect_unless_the_setting_forbids_it():
    constraint = Constraint("grammar", 'start: "n" %json {"type": "integer"}')
    assert constraint.grammar(Settings()).accepts("n12")
    with pytest.raises(gk.GrammarError, match="line 1"):
        constraint.grammar(Settings(lark_dialect="lark"))


def test_a_request_cannot_read_the_server_s_files(tmp_path, monkeypatch):
    (tmp_path / "private.json").write_text('{"const": 1}')
    (tmp_path / "private.lark").write_text('WORD: "a"')
    monkeypatch.chdir(tmp_path)
    for kind, text in [
        ("json", "private.json"),
        ("json", '{"$ref": "private.json"}'),
        ("json", f'{{"$ref": "{(tmp_path / "private.json").as_uri()}"}}'),
        ("grammar", "start: WORD\n%import .private.WORD"),
        ("grammar", "start: WORD\n%import private.WORD"),
    ]:
        with pytest.raises(gk.GrammarError):
            Constraint(kind, text).grammar(Settings())


BAD = {"type": "json_schema", "json_schema": {"properties": {"a": {"type": "strnig"}}}}
NAME_THEN_BAD = {"type": "sequence", "elements": [{"type": "const_string", "value": "lookup>"}, BAD]}


@pytest.mark.parametrize(
    ("kind", "source"),
    [
        ("structural_tag", {"format": {"type": "tag", "begin": "<f=lookup>", "content": BAD, "end": "</f>"}}),
        (
            "structural_tag",
            {"format": {"type": "tag", "begin": "<f=", "content": NAME_THEN_BAD, "end": "</f>"}},
        ),
        (
            "structural_tag",
            {
                "structures": [{"begin": "<f=lookup>", "schema": BAD["json_schema"], "end": "."}],
                "triggers": ["<f"],
            },
        ),
        (
            "json",
            {
                "items": {
                    "anyOf": [
                        {"properties": {"name": {"enum": ["lookup"]}, "parameters": BAD["json_schema"]}}
                    ]
                }
            },
        ),
    ],
)
def test_a_fault_names_its_tool_and_place(kind, source):
    with pytest.raises(gk.GrammarError, match=r"/properties/a/type: .*lookup.*strnig"):
        Constraint(kind, json.dumps(source)).grammar(Settings())


def test_the_digest_tells_kinds_apart():
    assert Constraint("json", "true").digest() != Constraint("regex", "true").digest()


def test_a_kind_that_there_is_not():
    with pytest.raises(ValueError, match=r"kind is one of json, .*, not 'ebnf'"):
        Constraint("ebnf", 'root ::= "a"').grammar(Settings())
