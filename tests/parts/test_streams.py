"""The values of composed grammars, whole and while their texts grow."""

import copy
import random
from typing import Literal

import pydantic
import pytest

import grammarkit as gk
from grammarkit.decoding.stream import Reading
from grammarkit.grammar import recipe_of
from grammarkit.parts import splitting
from tests.parts import judge

G = gk.Grammar
TEXT, NUMBER, WORD = G.from_text(), G.from_json_schema(int), G.from_regex("[a-z]+")
IDS, SIZE = G.from_json_schema(list[int]), G.from_choices(["large", "larger"])
FENCED = G.from_text(until="```").named("why") + "```json\n" + IDS.named("ids") + "\n```"
PAIRS = (WORD.named("k") + "=" + NUMBER.named("v")).repeat(separator=";")


class Order(pydantic.BaseModel):
    size: Literal["large", "larger"]
    note: str


def is_beginning(part, whole):
    """The lists of the names in one repeat grow side by side, so any entry of a dict may be unfinished."""
    if type(part) is not type(whole):
        return False
    if isinstance(part, dict):
        return list(whole)[: len(part)] == list(part) and all(is_beginning(part[k], whole[k]) for k in part)
    if isinstance(part, list) and part:
        last = len(part) - 1
        return len(whole) > last and part[:last] == whole[:last] and is_beginning(part[last], whole[last])
    return whole[: len(part)] == part if isinstance(part, str | list) else part == whole


@pytest.mark.parametrize("seed", range(4))
def test_random_compositions_texts_and_cuts(seed):
    rng, grown = random.Random(seed), 0
    for _ in range(120):
        node = judge.made_up(rng, rng.randint(1, 5))
        try:
            grammar = judge.grammar_of(node)
        except gk.GrammarError as error:
            assert "two parts of one sequence" in str(error)
            continue
        for text in dict.fromkeys(judge.text_of(node, rng) for _ in range(5)):
            if len(text) > 24:
                continue
            whole = judge.value(node, text)
            assert repr(grammar.parse(text)) == repr(whole), (node, text)
            reader, data, kept, copies, at = gk.ValueReader(grammar), text.encode(), [], [], 0
            while at < len(data):
                if reader.feed(data[at : (at := at + rng.choice([0, 1, 1, 1, 2, 5]))]):
                    assert not kept or reader.value != kept[-1], (node, text)
                    kept.append(reader.value)
                    copies.append(copy.deepcopy(kept[-1]))
                else:
                    assert reader.value == (kept[-1] if kept else None), (node, text)
            assert reader.finish() == whole and kept == copies, (node, text)
            assert all(map(is_beginning, kept, [*kept[1:], whole])), (node, text)
            grown += len(kept) > 2
    assert grown > 30


@pytest.mark.parametrize(
    ("grammar", "text", "value"),
    [
        (FENCED, "Two f", {"why": "Two f"}),
        (FENCED, "Two.``", {"why": "Two."}),
        (FENCED, "Two.``!", {"why": "Two.``!"}),
        (FENCED, "Two.```json\n[4, 7", {"why": "Two.", "ids": [4]}),
        (PAIRS, "a=1;bc=2", {"k": ["a", "bc"], "v": [1]}),
        (PAIRS.named("all"), "a=1;bc", {"all": [{"k": "a", "v": 1}, {"k": "bc"}]}),
        (WORD.repeat(separator=",").named("w"), "a,bc", {"w": ["a", "bc"]}),
        (IDS.repeat(separator="\n"), "[1]\n[2,", [[1], [2]]),
        (NUMBER.optional().named("n") + "!" + WORD, "!", {"n": None}),
        ("<" + G.from_json_schema(Order).named("o"), '<{"size": "large', {"o": {}}),
        (G.from_json_schema(Order).after_reasoning(), '{"size": "large"', None),
        (PAIRS.after_reasoning(), "x=1</think>\na=2;", {"k": ["a", ""], "v": [2]}),
        (G.from_text(max_chars=99).after_reasoning(), "Hm</think>\n\nYes", "Yes"),
        (WORD + "-" + WORD, "ab-c", "ab-c"),
        # A label comes whole.
        (SIZE.named("s") + ".", "large", {}),
        (SIZE.named("s") + ".", "larger", {"s": "larger"}),
        ((NUMBER | "none").named("n") + ".", "non", {}),
        (SIZE | "small", "sm", None),
        # Options agree as far as their values do.
        (WORD.named("w") + "." + WORD.named("a") | WORD.named("w") + "!", "ab", {"w": "ab"}),
        (WORD.named("w") + "." | WORD.named("other") + "!", "ab", {}),
        # Free text that could go on does not hold back what is sure to win,
        (TEXT.named("a") + "\n" + TEXT.named("b"), "x\ny\nz", {"a": "x", "b": "y\nz"}),
        (TEXT.named("a") + (": " + TEXT.named("b") + "!"), "x: y", {"a": "x", "b": "y"}),
        (TEXT.named("line").repeat(1, 5, "\n"), "x\ny\nz", {"line": ["x", "y", "z"]}),
        (G.from_text(max_chars=80).named("line").repeat(1, None, "\n"), "x\ny", {"line": ["x", "y"]}),
        # but it does what may yet fail.
        (TEXT.named("why") + IDS.named("ids"), "See [1, 2]", {"why": "See "}),
    ],
)
@pytest.mark.parametrize("cut", [1, 100])
def test_what_is_shown(grammar, text, value, cut):
    reader = gk.ValueReader(grammar)
    for at in range(0, len(text), cut):
        reader.feed(text[at : at + cut])
    assert reader.value == value


def test_the_whole_value_has_its_types_and_the_first_value_of_a_key():
    reader = gk.ValueReader(G.from_json_schema(Order).named("o") + G.from_json_schema(dict).named("d"))
    reader.feed('{"size": "large", "note": ""}{"a": 1, "a": 2}')
    assert reader.value == {"o": {"size": "large", "note": ""}, "d": {"a": 1}}
    assert reader.finish() == {"o": Order(size="large", note=""), "d": {"a": 1}}


@pytest.mark.parametrize(
    ("grammar", "start", "unit"),
    [
        (FENCED, "", "a `b` "),
        (PAIRS, "", "ab=12;"),
        (TEXT.named("why") + IDS.named("ids") + TEXT, "[", "1, 2, "),
        (PAIRS + "." | PAIRS.named("all") + "!", "", "ab=12;"),
    ],
)
def test_the_work_for_a_piece_does_not_grow(grammar, start, unit, monkeypatch):
    steps = []
    monkeypatch.setattr(splitting.Search, "count_step", lambda search: steps.append(None))
    reader, counts = gk.ValueReader(grammar), set()
    reader.feed(start + unit * 2)
    for _ in range(300):
        steps.clear()
        reader.feed(unit)
        counts.add(len(steps))
    assert len(counts) == 1 and 0 < counts.pop() < 100


def test_a_text_that_splits_in_too_many_ways_stops_growing_and_still_has_its_value():
    limits = gk.Limits(step_work=200_000)
    grammar = G.from_text(limits=limits).named("why") + G.from_json_schema(True, limits=limits).named("v")
    reader = gk.ValueReader(grammar)
    for character in "So " + "[" * 200 + "]" * 200:
        reader.feed(character)
    assert reader.value == {"why": "So "}
    assert reader.finish() == grammar.parse("So " + "[" * 200 + "]" * 200)


@pytest.mark.parametrize(
    ("grammar", "text", "pointer"),
    [
        (FENCED, "Tw", "/why"),
        (FENCED, "Two.```json\n[4, 7", "/ids/1"),
        (PAIRS, "a=1;b", "/k/1"),
        (PAIRS.named("a/b"), "a=1;b", "/a~1b/1/k"),
        (IDS.after_reasoning(), "", None),
        (IDS.after_reasoning(), "Hm", None),
        (IDS.after_reasoning(), "Hm</think>", ""),
    ],
)
def test_the_value_that_a_budget_would_shape(grammar, text, pointer):
    reading = Reading(recipe_of(grammar))
    reading.feed(text)
    assert reading.pointer("0") == pointer


def test_a_part_that_names_a_token_shows_nothing_that_the_whole_could_take_back():
    by_id = G.from_structural_tag({"format": {"type": "token", "token": 5}})
    for grammar, shown in [(TEXT.named("a") + by_id, 0), (TEXT + by_id, 2)]:
        reading = Reading(recipe_of(grammar))
        reading.feed("x<five>")
        assert reading.changes == shown and reading.finish()
