import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grammarkit.cli.documents import respelled

SCHEMA = {
    "type": "object",
    "properties": {
        "café": {"enum": ["crème", "noir"]},
        "cups": {"type": "array", "items": {"type": "integer"}},
    },
    "required": ["café", "cups"],
    "additionalProperties": False,
}


@pytest.fixture
def schema(write):
    return write("a.json", json.dumps(SCHEMA))


def test_a_mismatch_shows_its_place_and_what_could_have_come(cli, schema):
    assert cli("match", schema, '{"cups": [1],\n "caf\\u00e9": "nair"}') == (
        1,
        "<text>:2:17: error: unexpected `a`\n"
        "  |\n"
        '2 |  "caf\\u00e9": "nair"}\n'
        "  |                 ^^^\n"
        "  = at #/café\n"
        '  = expected `oir"` after `n`\n'
        '  = the shortest way to finish from here is `oir"}`\n\n',
        "",
    )


@pytest.mark.parametrize(
    ("pattern", "text", "heading", "expected"),
    [
        (
            "a(true|false|[0-9])?",
            "ax",
            "1:2: error: unexpected `x`",
            "`0` to `9`, `false`, `true` or the end of the text",
        ),
        ("ab", "a", "1:2: error: the text ends too early", "`b` after `a`"),
        ("é(是|否)", "é昭", "1:2: error: unexpected `昭`", "`否` or `是`"),
        ('"(red|green)"', "1", "1:1: error: unexpected `1`", '`"green"` or `"red"`'),
        ("[^ab]", "a", "1:1: error: unexpected `a`", "any character (but not `a` or `b`)"),
        (
            r"[ \t\n]|\p{Lu}",
            "a",
            "1:1: error: unexpected `a`",
            "`A` to `Z`, a non-ASCII character or white space",
        ),
        ("a", "a\x1b", "1:2: error: unexpected `\\x1b`", "the end of the text"),
    ],
)
def test_what_is_expected_is_put_in_words(cli, write, pattern, text, heading, expected):
    status, out, _ = cli("match", write("a.regex", pattern), text)
    assert status == 1 and out.startswith(f"<text>:{heading}\n") and f"= expected {expected}\n" in out


@pytest.mark.parametrize(
    "text",
    [
        '{"café":"noir","cups":[]}',
        '\n {"cups" : [1.0, 1e2, -0],\n\n\t"caf\\u00e9" :  "cr\\u00E8me"} \n',
        '{"café":"noir","cups":[1.5]}',
        '{"café":"noir","cups":[1.0000000000000001e1]}',
        '{"café":"\\ud800","cups":[]}',
        '{"café":"noir"}',
    ],
)
def test_a_document_is_judged_by_its_value(cli, schema, text):
    valid = jsonschema.Draft202012Validator(SCHEMA).is_valid(json.loads(text))
    assert cli("match", schema, text).status == (0 if valid else 1)


@pytest.mark.parametrize("flags", [["--exact"], ["--key-order", "schema"], ["--whitespace", "compact"]])
def test_flags_make_the_spelling_count(cli, schema, flags):
    assert cli("match", schema, *flags, '{"café":"noir","cups":[]}').status == 0
    assert cli("match", schema, *flags, '{"cups": [], "café": "noir"}').status == 1


@given(st.lists(st.text() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)))
def test_respelling_keeps_the_value_and_the_places(values):
    document = " " + json.dumps(values)
    spelling = respelled(document)
    assert json.loads(spelling.text, parse_int=float) == json.loads(document, parse_int=float)
    assert spelling.original_offset(len(spelling.text) - 1) == len(document) - 1


def test_files_and_standard_input_may_end_their_lines_in_any_way(cli, write):
    grammar = write("a.regex", r"a\nb")
    files = write("1", "a\nb\n"), write("2", "a\r\nb\r\n".encode("utf-16")), write("3", "a\r\nc\r\n")
    status, out, _ = cli("match", grammar, "--input", *files)
    assert status == 1 and out.startswith("1: matches\n2: matches\n3:2:1: error: unexpected `c`")
    assert cli("match", grammar, "-", stdin=b"a\nb\n").status == 0
    assert cli("match", grammar, "--exact", stdin=b"a\nb\n").status == 1
    assert cli("match", grammar, "a\nb\n").status == 1


@pytest.mark.parametrize("argv", [["-(1+2)"], ["--", "-(1+2)"], ["--start", "root", "--", "-(1+2)"], ["-1"]])
def test_a_text_may_begin_with_a_dash(cli, argv):
    assert cli("match", "arithmetic", *argv) == (0, "<text>: matches\n", "")


def test_a_file_name_given_as_the_text_gets_a_hint(cli, schema, write):
    assert "--input" in cli("match", schema, write("doc.json", "{}")).out


def test_a_repeated_key_gets_a_hint(cli, schema):
    assert "more than once" in cli("match", schema, '{"cups": [], "cups": []}').out
    assert "more than once" not in cli("match", schema, '{"cups": 1}').out


def test_another_normal_form_gets_a_hint(cli, write):
    grammar = write("a.regex", "Zoe\u0308")
    assert "NFD" in cli("match", grammar, "Zo\u00eb").out
    assert "NFD" not in cli("match", grammar, "Zoa").out


def test_an_argument_is_utf8_under_an_ascii_locale(cli, write):
    assert (
        cli("match", write("a.regex", "Zoë"), "Zoë".encode().decode("ascii", "surrogateescape")).status == 0
    )


def test_a_faulty_grammar_is_reported_on_standard_error(cli, write):
    status, out, err = cli("match", write("a.ebnf", "root ::= x"), "a")
    assert (status, out) == (1, "") and err.startswith("a.ebnf:1:10: error")
