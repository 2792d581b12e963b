import pytest

import grammarkit as gk
from grammarkit.hosts.adapter import Output
from grammarkit.masking.bitmask import set_bits
from tests.serving.toy import AMBIGUOUS, END, SIZE, TIGHT, ids_in, stale_mask, toy_vocabulary
from tests.vocabulary.real_tokenizers import real

A, B = b"ab"


def output_of(pattern, stop_ids=(END,)):
    return Output(gk.compile(gk.Grammar.from_regex(pattern), toy_vocabulary()), stop_ids)


def allowed(output):
    mask = stale_mask()
    output.fill(mask, 1)
    assert (mask[0] == stale_mask()[0]).all()
    return ids_in(mask[1])


def assert_failed_closed(output, stop_ids):
    assert allowed(output) == stop_ids
    assert output.count_valid(list(stop_ids)) == 0
    assert not any(output.accept([token]) for token in range(SIZE))
    assert not output.is_finished


def test_a_refusal_changes_nothing_and_is_no_failure(caplog):
    output = output_of("ab")
    assert not output.accept([A, B, B])
    assert output.accept([])
    assert allowed(output) == {A}
    assert output.error is None and not caplog.records


def test_tokens_after_the_end_are_free_and_roll_back():
    output = output_of("ab?")
    assert output.count_valid([A, END, A, END]) == 2
    assert output.accept([A, END, A, A])
    output.rollback(2)
    assert output.is_finished
    output.rollback(1)
    assert not output.is_finished
    assert allowed(output) == {B, END}


def test_a_limit_fails_one_output_for_good(caplog):
    compiled = gk.compile(gk.Grammar.from_ebnf(AMBIGUOUS, limits=TIGHT), toy_vocabulary())
    output = Output(compiled, [END])
    assert not output.accept(b"aaaaaa")
    assert isinstance(output.error, gk.LimitError)
    output.restart()
    assert_failed_closed(output, {END})
    assert len(caplog.records) == 1 and "limit" in caplog.text


def test_a_dead_end_never_gives_an_empty_mask():
    output = output_of("ab", stop_ids=[B, END])
    assert output.accept([A])
    assert_failed_closed(output, {B, END})
    assert "stop tokens" in str(output.error)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda output: output.rollback(5),
        lambda output: output.accept([2**70]),
        lambda output: output.count_valid(["a"]),
    ],
)
def test_no_step_raises(misuse):
    output = output_of("a*")
    misuse(output)
    assert_failed_closed(output, {END})


def test_too_small_a_budget_finishes_as_soon_as_possible():
    output = output_of("aaa+")
    output.restart(-4)
    assert output.count_valid([A] * 9) == 3


def test_forced_text_stops_before_half_a_character():
    assert output_of("x[éè]").forced_text() == "x"


def test_a_fork_goes_its_own_way():
    output = output_of("a?b")
    twin = output.fork()
    assert twin.accept([A])
    assert (allowed(output), allowed(twin)) == ({A, B}, {B})


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("{", '"city": "'),
        ('{"city": "a,', ""),
        ('{"city": "a",', ' "unit": "C"'),
        ('{"city": "a"', ', "unit": "C"'),
    ],
)
def test_a_draft_crosses_open_white_space_where_more_is_forced(written, expected):
    subject = real("gpt2")
    keys = {"city": {"type": "string"}, "unit": {"const": "C"}}
    schema = {"type": "object", "properties": keys, "required": [*keys], "additionalProperties": False}
    output = Output(gk.compile(schema, subject.vocabulary), subject.vocabulary.eos_token_ids)
    tokens = subject.encode(written)
    assert output.accept(tokens)
    assert output.draft(tokens[-1], 16) == subject.encode(expected)
    assert output.draft(tokens[-1], 2) == subject.encode(expected)[:2]


def test_set_bits_reaches_the_sign_bit():
    row = stale_mask()[0]
    before = ids_in(row)
    set_bits(row, [31, 63], True)
    set_bits(row, [0, 63], False)
    assert ids_in(row) == before - {0} | {31}
