"""Markers as letters and as tokens, and the formats that name tokens."""

import random

import pytest

import grammarkit as gk
from tests.tags.shapes import ANY_TEXT, POINT, Toy, const, form, grammar, schema, sequence, tag, token, walk

OPEN, CLOSE = "<tool_call>", "</tool_call>"
MIDDLE = '\n{"name": "go", "arguments": {"x": 1}}\n'
SPECIAL = Toy(special=[OPEN, CLOSE, "<other>"])
ADDED = Toy(words=[OPEN, CLOSE, "<other>"])


def calls(trigger, **fields):
    call = tag(OPEN + '\n{"name": "go", "arguments": ', schema(POINT), "}\n" + CLOSE)
    return grammar(form("triggered_tags", triggers=[trigger], tags=[call], **fields))


TRIGGERS = [OPEN, "<tool", OPEN + '\n{"name"']


@pytest.mark.parametrize("toy", [SPECIAL, ADDED], ids=["special", "added"])
@pytest.mark.parametrize("trigger", TRIGGERS)
@pytest.mark.parametrize("opening", [OPEN, [OPEN]])
@pytest.mark.parametrize("closing", [CLOSE, [CLOSE]])
def test_a_marker_is_letters_or_a_token(toy, trigger, opening, closing):
    assert toy.accepts(
        calls(trigger), "Let me see <to", opening, MIDDLE, closing, " and ", opening, MIDDLE, closing
    )
    assert toy.accepts(calls(trigger, at_least_one=True), opening, MIDDLE, closing)
    assert not toy.accepts(calls(trigger), opening, MIDDLE.replace("1", "true"), closing)
    assert not toy.accepts(calls(trigger), opening, MIDDLE)


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_a_special_token_is_never_free_text(trigger):
    for name in (OPEN, CLOSE, "<other>"):
        assert not SPECIAL.accepts(calls(trigger), "a", [name], "b")


def test_an_added_token_is_its_letters():
    assert ADDED.accepts(calls(OPEN), "a", ["<other>"], [CLOSE])
    assert not ADDED.accepts(calls(OPEN), "a", [OPEN], "b")
    assert ADDED.accepts(calls(OPEN + "\n"), "a", [OPEN], "b")


def test_a_token_cannot_complete_an_excluded_string():
    guarded = calls(OPEN, excludes=["!<"])
    assert SPECIAL.accepts(guarded, "?", [OPEN], MIDDLE, CLOSE)
    assert not SPECIAL.accepts(guarded, "!", [OPEN], MIDDLE, CLOSE)


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_every_output_is_valid_once_its_tokens_are_spelt_out(trigger):
    source = calls(trigger, excludes=["a<tool_c"])
    compiled = gk.compile(source, SPECIAL.vocabulary)
    favourites = [*SPECIAL.encode("a<", [OPEN], [CLOSE], ["<other>"])]
    outputs = [walk(compiled, random.Random(seed), 90, favourites) for seed in range(20)]
    assert all(source.accepts(SPECIAL.decode(ids)) for ids in outputs)
    assert any(SPECIAL.ids[OPEN] in ids for ids in outputs)


@pytest.mark.parametrize(
    ("before", "marker", "after"),
    [
        ("", "<|channel|>", "final"),
        ("\n", "[TOOL_CALLS]", "["),
        ("", "<｜tool▁sep｜>", "go\n"),
        ("<", "｜DSML｜", 'invoke name="go">'),
        ("a ", "◁think▷", ""),
        ("", "ACTION:", "\n"),
    ],
)
def test_shapes_of_markers(before, marker, after):
    assert Toy(special=[marker]).accepts(grammar(const(before + marker + after)), before, [marker], after)


def test_text_before_an_end_token():
    thinking = grammar(tag("", ANY_TEXT, CLOSE))
    assert SPECIAL.accepts(thinking, "a </tool", [CLOSE])
    assert not SPECIAL.accepts(thinking, CLOSE, [CLOSE])


def test_a_marker_that_is_an_end_token_only_ends_the_output():
    toy = Toy(special=["<|call|>"], stops=["<|call|>"])
    assert toy.accepts(grammar(tag("<", const("a"), "<|call|>")), "<a", ["<|call|>"])
    assert not toy.accepts(grammar(const("a<|call|>b")), "a", ["<|call|>"], "b")


def test_a_named_token_is_not_its_letters():
    assert ADDED.accepts(grammar(token(OPEN)), [OPEN])
    assert not ADDED.accepts(grammar(token(OPEN)), OPEN)


def test_any_tokens_are_counted_and_leave_out_the_ends():
    source = grammar(tag(token(OPEN), form("any_tokens", max_tokens=2), token(CLOSE)))
    assert SPECIAL.accepts(source, [OPEN], "a", ["<other>"], [CLOSE])
    assert not SPECIAL.accepts(source, [OPEN], "abc", [CLOSE])
    assert not SPECIAL.accepts(source, [OPEN], [CLOSE], [CLOSE])
    assert not SPECIAL.accepts(source, [OPEN], ["<eos>"], [CLOSE])


def test_a_trigger_may_be_an_id_and_its_tag_a_name():
    tags = [tag(token(OPEN), const("a"), "")]
    source = grammar(form("token_triggered_tags", trigger_tokens=[SPECIAL.ids[OPEN]], tags=tags))
    assert SPECIAL.accepts(source, "b", [OPEN], "ab")
    assert not SPECIAL.accepts(source, "b", [OPEN], "b")


def test_each_missing_token_is_reported_with_its_place():
    source = grammar(sequence(token("<missing>"), form("any_tokens", exclude_tokens=[9999])))
    with pytest.raises(gk.GrammarError) as caught:
        gk.compile(source, SPECIAL.vocabulary)
    assert {error.location: error.message for error in caught.value.errors} == {
        "#/format/elements/0/token": "'<missing>' is not a single token of this vocabulary",
        "#/format/elements/1": "the token id 9999 is outside this vocabulary of 260 tokens",
    }


def test_many_sets_of_other_tokens_meet_a_limit():
    sets = [form("exclude_token", exclude_tokens=[n, m]) for n in range(40) for m in range(n)]
    source = grammar(sequence(*sets), limits=gk.Limits(arena_bytes=2**20))
    with pytest.raises(gk.LimitError, match="arena_bytes"):
        gk.compile(source, SPECIAL.vocabulary)


def test_any_text_takes_the_special_tokens_that_the_tag_names_and_does_not_exclude():
    toy = Toy(special=["<|to|>", "<|message|>", "<|start|>", "<|end|>", "<|sep|>", "<|other|>"])
    header = const("<|start|><|to|><|message|>")
    source = grammar(sequence(header, tag("", form("any_text", excludes=["<|start|>"]), "<|end|>x<|sep|>")))

    def takes(name):
        return toy.accepts(source, header["value"], "a", [name], "b", ["<|end|>"], "x", ["<|sep|>"])

    assert list(filter(takes, toy.ids)) == ["<|to|>", "<|message|>"]


def test_a_string_of_a_grammar_in_a_tag_may_spell_a_special_token():
    source = grammar(form("grammar", grammar=f'root ::= ("a{OPEN}" [0-9])+'))
    assert SPECIAL.accepts(source, "a", [OPEN], "1a", OPEN, "2")
    assert not SPECIAL.accepts(source, "a", [CLOSE], "1")
