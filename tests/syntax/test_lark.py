import pickle

import lark
import pytest

from grammarkit import Grammar, LimitError, Limits, UnsupportedError
from grammarkit.syntax.lark import Imports, build_lark
from tests.syntax.support import assert_verdicts, refusal


@pytest.mark.parametrize(
    ("source", "accept", "reject"),
    [
        ("start: ESCAPED_STRING\n%import common.ESCAPED_STRING", ['""', r'"a\"b\\"'], ['"a"b"', r'"\"']),
        ('start: "a" "b"\n%import common.C_COMMENT\n%ignore C_COMMENT', ["a/**//* * */b"], ["a/**/x*/b"]),
        (
            'start: "a" "b"\n%import common (SH_COMMENT, WS)\n%ignore SH_COMMENT\n%ignore WS',
            ["a#\nb#"],
            ["a#b"],
        ),
        ('start: "a" "\\n" "b"\n%ignore /\\s+/', ["a\n b"], ["a \nb"]),
        (r"start: /if\b/ /\w+/" + '\n%ignore " "', ["if x", "if é٣"], ["ifx"]),
        ('start: INT\n%import common (INT, DIGIT)\n%override DIGIT: "0" | "1"', ["2"], ["a"]),
        ('start: x A\nx: "a"\nA: "c"\n%extend x: "b"\n%extend A: "d"', ["ac", "bd"], ["ab"]),
        ('start: x\nx: "a"\n%override x: "b"', ["b"], ["a"]),
        ('start: twice{pair, "a"}\ntwice{t, x}: t{x} t{/b/}\npair{x}: x x', ["aabb"], ["ab"]),
        ('start: list{item}\nlist{x}: x | list{x} "," x\nitem: "a".."c"', ["a,c"], ["a,", "d"]),
        ("start: /a.b/is /c d # note\n/x", ["A\nbcd"], ["a\nbc d"]),
        ("start: /./ /a$/ /\\n/?", ["\ra", "xa\n"], ["\na"]),
        ('start: A | B\nA.2: "a"\nB.-1: /a+/', ["a", "aa"], [""]),
        ('// top\r\nstart: "a" \\\n  "b" // c\r\n\r\n  // d\r\n  | "c"\r\n', ["ab", "c"], ["a"]),
        ("start: STRING\n%import python.STRING", ["'a'", 'rb"a"'], ['"a" "b"']),
        ('start: ("a" | /b(?!b)/)~3..70', ["aba", "ab" * 35], ["abb", "ab", "a" * 71]),
    ],
)
def test_same_verdicts_as_lark(source, accept, reject):
    assert_verdicts(Grammar.from_lark(source), accept, reject)
    parser = lark.Lark(source, lexer="dynamic_complete")
    for text in accept:
        parser.parse(text)
    for text in reject:
        with pytest.raises(lark.UnexpectedInput):
            parser.parse(text)


@pytest.mark.parametrize(
    ("source", "accept", "reject"),
    [
        ('start: "a" NONE "b"\nNONE: ""\n%ignore " "', ["ab", "a b"], ["a"]),
        ('start: /a\\b/ /b*/\n%ignore " "', ["a", "a b"], ["ab"]),
        ('start: /a(?=b)/ /b*/ "c"?', ["ab", "abc"], ["a", "ac"]),
    ],
)
def test_an_empty_match_keeps_the_condition_on_what_follows(source, accept, reject):
    assert_verdicts(Grammar.from_lark(source), accept, reject)


@pytest.mark.parametrize("flag", ["", "i"])
def test_a_long_list_of_words_in_a_terminal_is_not_explored(flag):
    source = "start: A\nA: " + " | ".join(f'"a{number}"{flag}' for number in range(300))
    assert_verdicts(Grammar.from_lark(source, limits=Limits(states=50)), ["a2", "a29", "a299"], ["a", "a300"])


def test_counts_are_not_unrolled():
    grammar = Grammar.from_lark('start: A~2..1000000000\nA: /a{2,100000000}/\n%ignore " "')
    assert_verdicts(grammar, ["aa aaa "], ["aaa"])


@pytest.mark.parametrize(
    ("source", "place", "cause"),
    [
        ('start: greting\ngreeting: "hi"', (1, 8), "did you mean `greeting`?"),
        ('start: A\nA: "a" NUMBR\nNUMBER: "1"', (2, 8), "did you mean `NUMBER`?"),
        ('start: "a"\n%ignore WS', (2, 9), "`WS` is not defined (hint: add `%import common.WS`)"),
        ("start: WROD\n%import common.WROD", (1, 8), "did you mean `WORD`?"),
        ('start: "a"\nstart: "b"', (2, 1), "more than once"),
        ('start: "a"\nx: ("b"', (2, 8), "unclosed parenthesis"),
        ('start: "a" @', (1, 12), "unexpected `@`"),
        ('start ::= "a"', (1, 8), "looks like EBNF"),
        ("start: %json {}", (1, 8), "llguidance"),
        ("start: 'a'", (1, 8), "double quotes"),
        ('start: "a"{2,3}', (1, 11), "`~2..5`"),
        ('start: "' + "\\" * 200, (1, 8), "never closed"),
        ("start: /(a/", (1, 8), "never closed"),
        ('start: "a"~3..2', (1, 12), "below the minimum"),
        ('start: A\nA: B\nB: "b" A?', (3, 1), "recursive"),
        ('start: t{"a", "b"}\nt{x}: x', (2, 1), "takes 1 template arguments"),
        ("start: t\nt{x}: x", (2, 1), "without its arguments"),
        ('start: "a"\n%import nowhere.A', (2, 9), "no grammar `nowhere.lark`"),
        ("start: NO\n%import common.NO", (1, 8), "not defined"),
        ("start: 1", (1, 8), "unexpected `1`"),
        ('start: A\nA: "a" B\nB: "0".."10"', (3, 4), "one plain character"),
        ('start: "a" "\\x4"', (1, 12), "faulty escape"),
        ('start: A\nA: "a" | /(b/', (2, 10), "this `(` is never closed"),
        ('start: A\nA: "a" b\nb: "b"', (2, 8), "the rule `b` cannot be part of a terminal"),
        ('start: "a"\n%ignore b\nb: "b"', (2, 9), "the rule `b` cannot be part of a terminal"),
        ('start: A\nA: "a" B\n%declare B', (2, 8), "only declared"),
        ('start: A\nA: t{"a"}\nt{x}: x', (2, 1), "template cannot be part"),
        ('main: "a"', (1, 1), "start rule `start` is not defined"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_errors_name_their_cause_and_place(source, place, cause):
    error = refusal(Grammar.from_lark, source)
    assert cause in str(error)
    assert error.location == place


@pytest.mark.parametrize(
    "source", ["start: a B\nx: c", 'start: (\nx: "a" )\ny "b"', "start: /(/\nx: /[/\ny: /)/"]
)
def test_every_fault_is_reported(source):
    assert len(refusal(Grammar.from_lark, source).errors) == 3


@pytest.mark.parametrize("source", ["start: A\n%declare A", r"start: /(a+)\1/"])
def test_what_cannot_be_enforced_is_refused(source):
    assert isinstance(refusal(Grammar.from_lark, source), UnsupportedError)


@pytest.mark.parametrize(
    "source",
    [
        "start: A0\n" + "".join(f"A{level}: A{level + 1} A{level + 1}\n" for level in range(60)) + 'A60: "a"',
        "start: A0\n" + "".join(f"A{level}: A{level + 1}\n" for level in range(5000)) + 'A5000: "a"',
        'start: t{"a"}\nt{x}: x | t{u{x, x}}\nu{x, y}: x y',
        "start: " + "(" * 100_000,
    ],
    ids=["doubling terminals", "chain of terminals", "endless templates", "deep"],
)
def test_limits(source):
    assert isinstance(refusal(Grammar.from_lark, source), LimitError)


def test_a_limit_that_only_the_default_lexer_meets_names_the_other():
    words = " | ".join(f"/{letter}(?!{letter}{letter})/" for letter in "abcdefgh")
    source, limits = f"start: word start word | word\nword: {words}", Limits(nodes=30_000)
    assert 'lexer="contextual"' in refusal(lambda: Grammar.from_lark(source, limits=limits)).hint
    assert Grammar.from_lark(source, lexer="contextual", limits=limits).accepts("a")


def test_warnings():
    grammar = Grammar.from_lark(
        'start: A | t{A}\nA: B\nB: "b"\nC: "c"\nspare: "s"\nt{x}: x\n%import common.WS\n%ignore WS'
    )
    assert [(warning.location.line, warning.message) for warning in grammar.warnings] == [
        (4, "the terminal `C` is never used"),
        (5, "the rule `spare` is never used"),
    ]


def test_only_a_grammar_with_a_folder_imports_files(tmp_path, monkeypatch):
    (tmp_path / "words.lark").write_text('greeting: "hi" NAME\nNAME: /[a-z]+/\n')
    (tmp_path / "loop.lark").write_text("%import .loop.A\n")
    monkeypatch.chdir(tmp_path)
    source = "start: greeting\n%import .words.greeting"
    assert "from_file" in refusal(Grammar.from_lark, source).hint
    assert "no grammar" in refusal(Grammar.from_lark, source.replace(" .", " ")).message
    (tmp_path / "main.lark").write_text(source)
    saved = pickle.dumps(Grammar.from_file(tmp_path / "main.lark"))
    (tmp_path / "words.lark").unlink()
    assert pickle.loads(saved).accepts("hiann")
    assert (
        "too deeply"
        in refusal(build_lark, "start: A\n%import .loop.A", "start", Limits(), Imports(tmp_path, {})).message
    )


def test_a_colon_is_blamed_only_where_there_is_one():
    assert refusal(Grammar.from_lark, 'start: "a"{2,3}').message == "unexpected `{`"


@pytest.mark.parametrize(
    ("text", "words"),
    [('start = "a"', "name: ..."), ('Start: "a"', "lower case"), ("start: [a-z]+", "regex")],
)
def test_habits_from_other_notations_get_a_hint(text, words):
    assert words in refusal(Grammar.from_lark, text).hint
