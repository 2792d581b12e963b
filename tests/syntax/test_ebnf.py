import pytest

import grammarkit as gk
from grammarkit import Grammar, LimitError, Limits, UnsupportedError
from tests.syntax.support import all_texts, assert_verdicts, refusal


@pytest.mark.parametrize(
    ("source", "accept", "reject"),
    [
        ('\ufeffroot ::= a.b 1-x\n  | "z"\na.b ::= "a"\n1-x ::= "b"', ["ab", "z"], ["a"]),
        ('root ::= "a"*+ . . ( )', ["aa\n字"], ["a"]),
        (r'root ::= [^] [\0-\x1f\-\]] "\e\/\[\ud83d\ude00\U0001F600"', ["x-\x1b/[😀😀"], []),
        ('root ::= "a\nb" [\n]', ["a\nb\n"], []),
        ('root ::= "a" x (= "never")\nx ::= "b" (=[c])', ["ab"], ["abc"]),
        ('root ::= Token ("b") true\nToken ::= "a"\ntrue ::= "c"', ["abc"], []),
        ('root ::= "a"{ 1 , } "b"{,2}', ["aa", "abb"], ["b", "abbb"]),
        ('root ::= "a"{2, -1}', ["aa", "aaaaa"], ["a"]),
        (r'root ::= Regex("a.\\d+") "!"', ["a\n12!"], ["a1!"]),
        ('root ::= Regex("k.", flags="i")', ["Kx"], ["k\n"]),
        ('root ::= Regex(".*", json_string=true)', ["a é"], ['"', "\\", "\n"]),
        ('root ::= "<" Substring("ab", "", "c", "ab") ">"', ["<>", "<cab>", "<abcab>"], ["<a>", "<abab>"]),
        ('root ::= x "b"*\nx[lazy] ::= [ab]* "b"', ["aab", "abb"], ["abab"]),
        ('root ::= x x\nx[max_chars=2, capture="x"] ::= [aé]+', ["éééa"], ["a", "aaaaa"]),
        ('root ::= Regex("a*") root "b" | Substring("c")', ["abb", "acb", ""], ["a", "cc"]),
        ('root ::= "" | "<" x | [^<] root\nx ::= "" | "<" x | [^<>] root', ["a<b>", "<<"], ["a<>"]),
        ('root ::= [^"]* "\\"é" | [^a]+ "éa"', ['x"é', "ééa"], ['x"', "éa"]),
    ],
)
def test_syntax(source, accept, reject):
    assert_verdicts(Grammar.from_ebnf(source), accept, reject)


def test_tag_dispatch():
    source = 'root ::= TagDispatch(("<n>", n), ("<r>", r), {})\nn ::= [0-9]+ ";"\nr ::= "(" root ")"'
    looping = Grammar.from_ebnf(source.format('excludes=("bad",)'))
    assert_verdicts(looping, ["", "a<n>1;b<n>2;", "<r>(<n>1;)"], ["<n>x", "a bad", "<r>(<n>)"])
    assert_verdicts(Grammar.from_ebnf(source.format("loop_after_dispatch=false")), ["a<n>1;"], ["a<n>1;b"])


@pytest.mark.parametrize(
    ("body", "first"),
    [
        ("<think>", {2}),
        ("<[0,2-3]>", {0, 2, 3}),
        ("!<[0-2]>", {3}),
        ("!<think>", {0, 1, 3}),
        ("Token(1, 3)", {1, 3}),
        ("ExcludeToken(1, 3)", {0, 2}),
        ('TokenTagDispatch((2, x), excludes=(0, 3))\nx ::= "a"', {1, 2, 4}),
    ],
)
def test_tokens(body, first):
    special = {"<think>": 2, "<tool>": 3, "<end>": 4}
    vocabulary = gk.Vocabulary([b"a", b"b", None, None, None], eos_token_ids=[4], special_tokens=special)
    matcher = gk.compile(Grammar.from_ebnf(f"root ::= {body}"), vocabulary).matcher()
    assert set(matcher.allowed_tokens().search(1)) == first


def test_what_xgrammar_prints_can_be_read():
    xgrammar = pytest.importorskip("xgrammar")
    properties = {"a": {"type": "array", "minItems": 1}, "b": {"type": "string", "pattern": "^[^a]x{2,}$"}}
    printed = str(
        xgrammar.Grammar.from_json_schema({"type": "object", "properties": properties}, strict_mode=False)
    )
    accept, reject = ['{"a": [1, {"é": null}], "b": "bxx"}', "{}"], ['{"a": []}', '{"b": "axx"}']
    assert_verdicts(Grammar.from_ebnf(printed), accept, reject)


def test_another_start_rule():
    assert_verdicts(Grammar.from_ebnf('root ::= "a" x\nx ::= "b"', start="x"), ["b"], ["ab"])


@pytest.mark.parametrize(
    ("source", "place", "cause"),
    [
        ('root ::= "a\nx ::= "b"', (1, 10), "string is never closed"),
        ("root ::= [a\nx ::= [b", (1, 10), "class is never closed"),
        ('root ::= ("a"\n  ("b")', (1, 10), "`(` is never closed"),
        ('root ::= "a")', (1, 13), "closes nothing"),
        ("root ::= | *", (1, 12), "nothing to repeat"),
        ("root ::= 'a'", (1, 10), "single quotes"),
        (r"root ::= [a\d]", (1, 12), "[0-9]"),
        (r'root ::= "a\u12"', (1, 12), "hexadecimal digits"),
        (r'root ::= "\ud800"', (1, 10), "lone surrogate"),
        ("root ::= [z-a]", (1, 11), "backwards"),
        ('root ::= "a"{x}', (1, 13), "not a count"),
        ('root = "a"', (1, 1), "::="),
        ("", (1, 1), "start rule `root` is not defined"),
        ('Root ::= "a"', (1, 1), "did you mean `Root`?"),
        ('root ::= greting\ngreeting ::= "hi"', (1, 10), "did you mean `greeting`?"),
        ('x ::= "a"\nroot ::= x root', (2, 1), "can never finish"),
        ('root ::= Regex("a^b")', (1, 1), "matches no text"),
        ('root ::= Regex("(a")', (1, 10), "in this regex, this `(` is never closed"),
        ('root ::= Regex("a", flag="i")', (1, 10), "did you mean `flags`?"),
        ("root ::= Regex(1)", (1, 10), "needs a string"),
        ("root ::= Regex", (1, 1), "without its arguments"),
        ('root ::= TagDispatch(("a", x))', (1, 28), "`x` is not defined"),
        ('root ::= TagDispatch(("", root))', (1, 10), "cannot be empty"),
        ("root ::= <[1,x]>", (1, 10), "list of token ids"),
        ('root[greedy] ::= "a"', (1, 6), "unknown rule option `greedy`"),
    ],
)
def test_errors_name_their_cause_and_place(source, place, cause):
    error = refusal(Grammar.from_ebnf, source)
    assert cause in str(error)
    assert error.location == place


def test_every_fault_is_reported():
    error = refusal(Grammar.from_ebnf, 'root ::= a b nope\na ::= ("x"\nb ::= [z-a]\nc ::= "y')
    assert [fault.location for fault in error.errors] == [(1, 14), (2, 7), (3, 8), (4, 7)]


@pytest.mark.parametrize(
    ("source", "places"),
    [
        (
            r'root ::= no Regex("(") "\d" [z-a]{3,2} <[x]>',
            [(1, 10), (1, 13), (1, 25), (1, 30), (1, 34), (1, 40)],
        ),
        ("root ::= | * no [z-a] 'two words'", [(1, 12), (1, 14), (1, 18), (1, 23)]),
        ('root ::= Regex("a", flags="i") = "b"', [(1, 32)]),
        ('root ::= a b\na = "a"\nb: "b"', [(2, 1), (3, 1)]),
        ('root\xa0::= a\na ::= "a"', [(1, 1)]),
    ],
)
def test_a_fault_neither_hides_another_in_its_rule_nor_causes_one(source, places):
    assert [fault.location for fault in refusal(Grammar.from_ebnf, source).errors] == places


@pytest.mark.parametrize("count", [3, 150, 2500])
def test_lists_of_words(count):
    words = ["", "é|", *(f"w{number}" for number in range(count))]
    listed = " | ".join(f'"{word}"' for word in words)
    grammar = Grammar.from_ebnf(f'root ::= "<" "(" | {listed} | "x"+ | ({listed}) "!" | "\\""')
    assert_verdicts(grammar, [*words, "<(", "xx", "!", "w2!", '"'], ["w", f"w{count}", "<w1", "w1x", "é"])


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ('root[max_tokens=3] ::= "a"', "max_tokens"),
        ('root[temperature=0.5] ::= "a"', "temperature"),
        ('root[max_chars=3] ::= "(" root ")" | ""', "max_chars"),
        ("root[lazy] ::= <[1]>", "lazy"),
    ],
)
def test_options_that_cannot_be_enforced_are_refused_by_name(source, name):
    error = refusal(Grammar.from_ebnf, source)
    assert isinstance(error, UnsupportedError)
    assert name in error.message


def test_warnings():
    grammar = Grammar.from_ebnf('root ::= "a" | b | c\nb ::= "(" b\nc ::= "1"\nc ::= "2"\nspare ::= "s"')
    assert [(warning.location.line, warning.message) for warning in grammar.warnings] == [
        (2, "the rule `b` can never finish"),
        (4, "this definition of `c` replaces the one at line 3, column 1"),
        (5, "the rule `spare` is never used"),
    ]
    assert_verdicts(grammar, ["a", "2"], ["1", "("])


@pytest.mark.parametrize(
    ("link", "last", "text"),
    [
        ("{next}", '"a"', "a"),
        ('{next} | "b"', 'r0 "c" | "a"', "acc"),
        ('"a" {next} | "b"', "r0", "aaab"),
        ('"(" {next} ")" | "b"', "r0", "((b))"),
    ],
)
def test_long_chains_of_rules(link, last, text):
    rules = [f"r{index} ::= " + link.format(next=f"r{index + 1}") for index in range(2000)]
    grammar = Grammar.from_ebnf("\n".join([*rules, f"r2000 ::= {last}"]), start="r0")
    assert_verdicts(grammar, [text], [text + "a"])


def test_ambiguous_operators_keep_few_readings():
    source = 'root ::= root "+" root | sum | "-" root | root "!" | [0-9]\nsum ::= root "*" root'
    grammar = Grammar.from_ebnf(source, limits=Limits(threads=20))
    assert_verdicts(grammar, ["-1!+2*" * 200 + "3"], ["1+", "!1"])


@pytest.mark.parametrize("source", ["root ::= <[0-99999999999]>", "root ::= " + '"a" ' * 2000])
def test_limit_on_nodes(source):
    assert isinstance(refusal(Grammar.from_ebnf, source, limits=Limits(nodes=1000)), LimitError)


@pytest.mark.parametrize(
    "source",
    [
        'root ::= Regex("a[^b]*", json_string=true) "b"',
        'root ::= Substring("a", "ab", "\\"")',
        'root ::= TagDispatch(("ab", x), excludes=("bb",))\nx ::= "\\""',
        'root ::= x "b"\nx[lazy] ::= [ab]* "a"',
        'root ::= x "b"\nx[max_chars=2] ::= [ab]*',
    ],
)
def test_macros_and_options_agree_with_xgrammar(source):
    testing = pytest.importorskip("xgrammar.testing")
    grammar = Grammar.from_ebnf(source)
    for text in all_texts('ab"', 4):
        assert grammar.accepts(text) == testing._is_grammar_accept_string(source, text), text


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ('"a".."z"', "a range is written"),
        ('["a"] "b"', "an option is written"),
        ('<root> | "a"', "a rule is named without"),
        ("[a-z\nb ::= [0-9]", "is a `]` missing"),
        ('"a\nb ::= b"', 'is a `"` missing'),
    ],
)
def test_habits_from_other_notations_are_warned_of(body, words):
    (warning,) = Grammar.from_ebnf(f"root ::= {body}").warnings
    assert warning.location == (1, 10) and words in warning


def test_what_only_looks_like_them_is_not():
    assert Grammar.from_ebnf(r"""root ::= ["\\/] ["'] "a" . "b" "..." <think>""").warnings == []


@pytest.mark.parametrize(
    ("text", "words"),
    [('<root> ::= "a"', "without `<`"), ('root ::= "a", "b"', "commas"), ("root ::= “a”", "straight")],
)
def test_habits_that_are_errors_get_a_hint(text, words):
    assert words in refusal(Grammar.from_ebnf, text).hint
