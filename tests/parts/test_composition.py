import functools
import itertools
import operator
import pickle
import random
import re

import numpy as np
import pydantic
import pytest

import grammarkit as gk
from grammarkit.grammar import recipe_of
from grammarkit.parts import splitting
from tests.tags.shapes import POINT, Toy, walk

G = gk.Grammar
NUMBER, WORD = G.from_json_schema(int), G.from_regex("[a-z]+")


class Point(pydantic.BaseModel):
    x: int


def test_reasoning_and_then_json_in_a_fence():
    reply = (
        G.from_text(until="```").named("why")
        + "```json\n"
        + G.from_json_schema(list[int]).named("ids")
        + "\n```"
    )
    for grammar in (reply, pickle.loads(pickle.dumps(reply))):
        assert grammar.parse("Two fit.\n```json\n[4, 7]\n```") == {"why": "Two fit.\n", "ids": [4, 7]}
        assert not grammar.accepts("a```b```json\n[]\n```")
        assert grammar.dump() == reply.dump() and grammar.sample(1) == reply.sample(1)
    assert "why = " in reply.dump() and "ids = " in reply.dump()


PAIR = WORD.named("k") + "=" + NUMBER.named("v")
VALUES = [
    (NUMBER, "7", 7),
    (WORD, "ab", "ab"),
    ("(" + NUMBER + ")", "(7)", "(7)"),
    (G.from_json_schema(Point).named("p") + "!", '{"x":1}!', {"p": Point(x=1)}),
    (NUMBER | "none", "7", 7),
    (("none" | NUMBER).named("n"), "none", {"n": "none"}),
    (NUMBER.named("n") | WORD.named("n"), "a", {"n": "a"}),
    (NUMBER.named("n") | WORD.named("w"), "a", {"w": "a"}),
    (NUMBER.named("n").optional() + "!", "!", {}),
    (NUMBER.optional().named("n") + "!", "!", {"n": None}),
    (NUMBER.optional().named("n") + "!", "1!", {"n": 1}),
    (NUMBER.repeat(separator=","), "1,22", [1, 22]),
    (WORD.repeat(separator=","), "a,b", "a,b"),
    (WORD.repeat(separator=",").named("w"), "a,b", {"w": ["a", "b"]}),
    (WORD.named("w").repeat(separator=","), "", {"w": []}),
    (PAIR.repeat(separator=";"), "a=1;b=2", {"k": ["a", "b"], "v": [1, 2]}),
    (PAIR.repeat(separator=";").named("all"), "a=1", {"all": [{"k": "a", "v": 1}]}),
    (PAIR.named("pair") + WORD.named("k"), "a=1b", {"pair": {"k": "a", "v": 1}, "k": "b"}),
    (NUMBER.named("n").repeat(1, 3, G.from_regex("[+*]").named("op")), "1+2", {"n": [1, 2], "op": ["+"]}),
    (NUMBER.named("n").repeat(1, separator=",").repeat(separator=";"), "1,2;3", {"n": [[1, 2], [3]]}),
    (NUMBER.after_reasoning().named("n") + "!", "hm</think>\n7!", {"n": 7}),
    (PAIR.after_reasoning(), "b=2</think>a=1", {"k": "a", "v": 1}),
    (G.from_text().named("a") + NUMBER.named("n"), "é😀 123", {"a": "é😀 ", "n": 123}),
    (G.from_regex(".*").named("a") + NUMBER.named("n"), "x 123", {"a": "x 12", "n": 3}),
    (G.from_text().named("line").repeat(separator="\n"), "\na\n\nb", {"line": ["", "a", "", "b"]}),
    (G.from_text().named("line").repeat(separator="\n"), "", {"line": []}),
    (G.from_text(max_chars=2).named("a").repeat(0, 10**9), "abc", {"a": ["a", "b", "c"]}),
    (G.from_text().named("a").repeat(), "abc", {"a": ["a", "b", "c"]}),
]


@pytest.mark.parametrize(("grammar", "text", "value"), VALUES)
def test_values(grammar, text, value):
    assert grammar.parse(text) == value


def test_every_kind_of_grammar_joins_and_keeps_a_budget():
    parts = [
        G.from_json_schema(POINT),
        G.from_regex("[ab]{2,}"),
        G.from_lark('start: "(" start? ")"'),
        G.from_ebnf('root ::= "[" root? "]"'),
        G.from_tools([{"name": "go", "parameters": POINT}], tool_choice="go"),
        G.from_text(until=["|", "#"], max_chars=9),
        G.from_quote("So it goes."),
    ]
    whole = G.from_choices(["a", "b"]).after_reasoning("#")
    for index, part in enumerate(parts):
        whole += "|" + part.named(str(index))
    toy = Toy(special=["<tool_call>", "</tool_call>"])
    compiled = gk.compile(pickle.loads(pickle.dumps(whole)), toy.vocabulary)
    for seed in range(10):
        text = toy.decode(walk(compiled, random.Random(seed), compiled.min_tokens + 5 * seed, [256, 257]))
        values = whole.parse(text)
        assert type(values["0"]["x"]) is int
        assert all(parts[index].accepts(values[str(index)]) for index in range(1, 7))


def made_up(rng, depth):
    """A grammar, and a regex that prefers the same splits."""
    kind = rng.choice(["text", "regex", "literal"] if depth == 0 else ["+", "+", "|", "?", "*"])
    if kind == "text":
        grammar, pattern = rng.choice([(G.from_text(), ".*?"), (G.from_text("b", 2), "a{0,2}?")])
    elif kind in ("regex", "literal"):
        pattern = rng.choice(["a+", "[ab]{1,2}", "b*a"] if kind == "regex" else ["a", "ab", "b"])
        grammar = G.from_regex(pattern) if kind == "regex" else G.from_regex("") + pattern
    elif kind in "+|":
        (left, first), (right, second) = (made_up(rng, rng.randrange(depth)) for _ in range(2))
        grammar, pattern = (
            (left + right, first + second) if kind == "+" else (left | right, f"{first}|{second}")
        )
    else:
        item, inner = made_up(rng, depth - 1)
        low, high = (0, 1) if kind == "?" else rng.choice([(0, None), (1, None), (2, 3)])
        grammar, pattern = ("b" + item).repeat(low, high) + "", f"(?:b{inner}){{{low},{high or ''}}}"
    return grammar, f"(?:{pattern})"


def test_splits_are_those_of_a_backtracking_regex():
    texts = ["".join(letters) for size in range(6) for letters in itertools.product("ab", repeat=size)]
    matched = 0
    for seed in range(120):
        rng = random.Random(seed)
        parts = [made_up(rng, rng.randrange(3)) for _ in range(3)]
        grammar = sum(((part + "").named(f"p{n}") for n, (part, _) in enumerate(parts)), G.from_regex(""))
        judge = re.compile("".join(f"(?P<p{n}>{pattern})" for n, (_, pattern) in enumerate(parts)))
        for text in texts:
            expected = judge.fullmatch(text)
            assert grammar.accepts(text) == bool(expected), (judge, text)
            if expected:
                assert grammar.parse(text) == expected.groupdict(), (judge, text)
                matched += 1
    assert matched > 1000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a=1\nb:2", "line 2, column 2: expected `a` to `z` or `=`, not ':2'"),
        ("a=", "line 1, column 3: expected .*, not the end of the text"),
        ("é", "line 1, column 1: expected `a` to `z`"),
        ("a\ud800", "line 1, column 2"),
    ],
)
def test_a_text_that_does_not_match(text, message):
    with pytest.raises(ValueError, match=message):
        PAIR.repeat(1, separator="\n").parse(text)


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: PAIR + "," + PAIR, gk.GrammarError, "two parts of one sequence are named 'k'"),
        (lambda: (PAIR | "a").optional() + WORD.named("v").repeat(), gk.GrammarError, "named 'v'"),
        (lambda: PAIR.repeat(separator=WORD.named("k")), gk.GrammarError, "named 'k'"),
        (lambda: WORD + 1, TypeError, "unsupported operand"),
        (lambda: WORD + "\ud800", gk.GrammarError, "surrogate"),
        (lambda: WORD.named(""), gk.GrammarError, "cannot be empty"),
        (lambda: WORD.repeat(3, 2), gk.GrammarError, "less than min"),
        (lambda: WORD.repeat(-1), gk.GrammarError, "min must be"),
        (lambda: WORD.repeat(separator=1), gk.GrammarError, "separator must be"),
        (lambda: G.from_text(until=""), gk.GrammarError, "`until` cannot be empty"),
        (lambda: G.from_text(until=WORD), gk.GrammarError, "`until` must be a str"),
        (lambda: G.from_text(until={"a"}), gk.GrammarError, "a str or a list of them, not set"),
        (lambda: G.from_text(until=["a", 1]), gk.GrammarError, "must be a str, not int"),
        (lambda: G.from_text(max_chars=1.5), gk.GrammarError, "max_chars must be"),
        (lambda: WORD.parse(b"a"), TypeError, "must be a str"),
    ],
)
def test_wrong_arguments(make, error, words):
    with pytest.raises(error, match=words):
        make()


def test_long_chains_and_deep_trees():
    series, choice, nested = WORD.named("w"), WORD, NUMBER
    for n in range(1500):
        series += "," + NUMBER.named(f"n{n}")
        choice |= f"{n}:" + NUMBER.named("n")
        nested = nested.named("n")
    text = "a," + ",".join(map(str, range(1500)))
    assert pickle.loads(pickle.dumps(series)).parse(text) == {"w": "a"} | {f"n{n}": n for n in range(1500)}
    assert choice.parse("1499:5") == {"n": 5}
    value = nested.parse("7")
    for _ in range(1500):
        value = value["n"]
    assert value == 7


def test_a_part_that_is_used_twice_is_built_once():
    doubled = WORD.optional()
    for _ in range(60):
        doubled = (doubled + ",") + doubled | doubled
    assert len(pickle.dumps(doubled)) < 50_000 and len(doubled.dump()) < 50_000


@pytest.mark.parametrize(
    ("grammar", "unit"),
    [
        ((G.from_regex(".*").named("a") + ",").repeat(), "a,"),
        ((G.from_text().named("a") + ",").repeat() + "!" | G.from_text().named("b"), "a,"),
        (G.from_text().named("a") + G.from_regex("a*b").optional() + G.from_regex("a*c").optional(), "a"),
        (G.from_regex("a+").named("a").repeat().repeat() + "!" | G.from_text().named("b"), "a"),
    ],
)
def test_parsing_reads_a_text_a_bounded_number_of_times(grammar, unit, monkeypatch):
    class Counting:
        fed = 0

        def __init__(self, cursor):
            self.cursor = cursor

        def fork(self):
            return Counting(self.cursor.fork())

        def feed(self, data):
            Counting.fed += len(data)
            return self.cursor.feed(data)

        def __getattr__(self, name):
            return getattr(self.cursor, name)

    cursor = splitting.Cursor
    monkeypatch.setattr(splitting, "Cursor", lambda program: Counting(cursor(program)))
    grammar.parse(unit * 2000)
    assert 0 < Counting.fed < 80 * len(unit) * 2000


def test_a_marker_in_a_plain_string_may_be_its_special_token():
    grammar = G.from_text(until="</think>") + "</think>" + WORD
    assert Toy(special=["</think>"]).accepts(grammar, "hm", ["</think>"], "a")


def test_the_whole_has_the_warnings_and_the_larger_limits_of_its_parts():
    misspelt = G.from_json_schema({"type": "string", "maxLenght": 1}, limits=gk.Limits(nodes=1000))
    assert (misspelt + WORD + misspelt).warnings == misspelt.warnings
    long = "".join(map(str, range(500)))
    with pytest.raises(gk.LimitError, match="nodes"):
        sum(long, misspelt).accepts("")
    assert sum(long, misspelt + WORD).accepts('""a' + long)


def test_an_output_is_parsed_although_its_text_lacks_some_tokens():
    by_id = G.from_structural_tag({"format": {"type": "token", "token": 5}})
    assert recipe_of(NUMBER.named("n") + ".<|end|>").parse("7.") == {"n": 7}
    assert recipe_of(by_id.after_reasoning()).parse("hm</think><five>") == "<five>"


def test_free_text_is_tried_only_where_what_follows_can_start(monkeypatch):
    monkeypatch.setattr(splitting, "_STEPS_PER_CHARACTER", 0)
    lines = G.from_text(limits=gk.Limits(step_work=50_000)).named("line").repeat(separator="\n")
    assert lines.parse("a" * 2000 + "\nb") == {"line": ["a" * 2000, "b"]}
    with pytest.raises(gk.LimitError, match="step_work"):
        lines.parse("\n" * 2000)


def test_a_text_that_would_take_quadratic_time_meets_a_limit(monkeypatch):
    monkeypatch.setattr(splitting, "_STEPS_PER_CHARACTER", 5)
    limits = gk.Limits(step_work=200_000)
    grammar = G.from_text(limits=limits).named("why") + G.from_json_schema(True, limits=limits)
    assert grammar.parse("[" * 50 + "1") == {"why": "[" * 50}
    with pytest.raises(gk.LimitError, match="step_work"):
        grammar.parse("[" * 1000 + "1")


def test_a_text_that_ends_early_is_told_what_it_lacks():
    reply = gk.Grammar.from_text(until="```") + "```json"
    with pytest.raises(gk.GrammarError, match=r"it could end with .```json"):
        reply.parse("Two fit.")


def test_counts_may_be_numpys():
    grammar = G.from_text(max_chars=np.int64(1)).repeat(np.int8(2), np.uint32(2), ",")
    assert grammar.accepts("a,b") and not grammar.accepts("a,bc") and b"numpy" not in pickle.dumps(grammar)


def test_empty_rounds_meet_a_limit_and_a_wide_choice_does_not():
    limits = gk.Limits(step_work=100_000)
    letter = G.from_regex("a", limits=limits)
    with pytest.raises(gk.LimitError, match="step_work"):
        (letter | "").repeat(min=10**9).named("x").parse("a")
    wide = functools.reduce(operator.or_, (letter + f"{n};" for n in range(100)))
    assert wide.named("x").repeat().parse("a99;" * 40) == {"x": ["a99;"] * 40}


def test_an_end_token_may_be_the_last_marker_of_a_leaf():
    call = G.from_tools([{"name": "go", "parameters": POINT}], tool_choice="go")
    text = '<tool_call>{"name": "go", "arguments": {"x": 1}}'
    grammar = G.from_text(until="<").named("why") + call.named("call")
    assert recipe_of(grammar).parse("So." + text) == {"why": "So.", "call": text}
