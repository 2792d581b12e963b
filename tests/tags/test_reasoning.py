import json
import random

import jsonschema
import pytest

import grammarkit as gk
from tests.tags.shapes import POINT, Toy, walk

MARKERS = ["<think>", "</think>"]


def test_thinking_stops_at_the_first_marker():
    digits = gk.Grammar.from_regex("[0-9]+")
    grammar = digits.after_reasoning()
    assert grammar.accepts("</think>1") and grammar.accepts("<think>é </think </</think>12")
    assert not any(map(grammar.accepts, ["", "1", "a</think>", "a</think>b</think>1", "a</think> 1"]))
    assert digits.accepts("1")


def test_a_marker_that_overlaps_itself():
    grammar = gk.Grammar.from_regex("[0-9]").after_reasoning("==")
    assert grammar.accepts("a=b==1")
    assert not grammar.accepts("a===1")


def test_up_to_two_line_breaks_may_follow_the_marker():
    grammar = gk.Grammar.from_regex("[0-9]").after_reasoning()
    assert [grammar.accepts("a</think>" + "\n" * n + "1") for n in range(4)] == [True, True, True, False]


def test_line_breaks_in_the_marker_are_exact():
    grammar = gk.Grammar.from_regex("[0-9]").after_reasoning("</think>\n\n")
    assert grammar.accepts("a</think>\n\n1")
    assert not any(map(grammar.accepts, ["a</think>b</think>\n\n1", "a</think>\n1", "a</think>\n\n\n1"]))


@pytest.mark.parametrize(("opening", "end"), [MARKERS, ("[THINK]", "[/THINK]")])
def test_special_tokens_open_and_close_the_thinking(opening, end):
    toy = Toy(special=[opening, end])
    grammar = gk.Grammar.from_regex("[0-9]").after_reasoning(end)
    assert toy.accepts(grammar, [opening], "a", [end], "1")
    assert toy.accepts(grammar, "a", end, "1")
    assert not toy.accepts(grammar, "a", [end], "b", [end], "1")


@pytest.mark.parametrize(
    "toy", [Toy(special=MARKERS), Toy(words=MARKERS), Toy()], ids=["special", "added", "letters"]
)
@pytest.mark.parametrize("spare", [0, 1, 30])
def test_with_a_budget_thinking_ends_in_time(toy, spare):
    compiled = gk.compile(gk.Grammar.from_json_schema(POINT).after_reasoning(), toy.vocabulary)
    marker_tokens = 1 if "</think>" in toy.ids else len("</think>")
    assert compiled.min_tokens == marker_tokens + len('{"x":0}') + 1
    matcher = compiled.matcher(max_new_tokens=compiled.min_tokens + spare)
    thoughts = 0
    while thoughts <= spare and matcher.accept_token(ord("a")):
        thoughts += 1
    assert thoughts == spare
    for seed in range(10):
        text = toy.decode(walk(compiled, random.Random(seed), compiled.min_tokens + spare))
        jsonschema.validate(json.loads(text.split("</think>", 1)[1]), POINT)


def test_tools_after_reasoning():
    grammar = gk.Grammar.from_tools([{"name": "go", "parameters": POINT}]).after_reasoning()
    assert grammar.accepts('<tool_call>?</think><tool_call>{"name": "go", "arguments": {"x": 1}}</tool_call>')
    assert not grammar.accepts("</think><tool_call>?")


@pytest.mark.parametrize("end", ["", "\ud800", None])
def test_a_wrong_marker(end):
    with pytest.raises(gk.GrammarError, match="the end of reasoning"):
        gk.Grammar.from_regex("a").after_reasoning(end)
