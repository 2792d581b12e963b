"""`compile`, and what the public `Matcher` adds to the core's."""

import copy
import dataclasses

import numpy as np
import pytest

import grammarkit as gk
from tests.vocabulary.support import BYTES, allowed, toy_vocabulary

AB, END = 256, 257


@pytest.fixture(scope="module")
def vocabulary():
    return toy_vocabulary([*BYTES, b"ab"])


@pytest.fixture
def compiled(vocabulary):
    return gk.compile(gk.Grammar.from_regex("abab[cd]?"), vocabulary)


@dataclasses.dataclass
class Point:
    x: int


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ({"type": "integer"}, "1"),
        ('\ufeff {"type": "integer"}', "1"),
        (True, "null"),
        ("true", "null"),
        (list[int], "[1]"),
        (Point, '{"x":1}'),
    ],
)
def test_each_kind_of_source(vocabulary, source, text):
    matcher = gk.compile(source, vocabulary).matcher()
    assert not matcher.accept_text("x")
    assert matcher.accept_text(text) and matcher.can_stop


def test_a_path_is_read_with_the_options(vocabulary, tmp_path):
    (tmp_path / "list.json").write_text('{"type": "array"}')
    assert gk.compile(tmp_path / "list.json", vocabulary).matcher().accept_text("[1, 2]")
    assert (
        not gk.compile(tmp_path / "list.json", vocabulary, whitespace="compact").matcher().accept_text("[1, ")
    )


@pytest.mark.parametrize("text", ["[0-9]+", 'root ::= "a"', "true|false", "schema.json", ""])
def test_other_text_points_to_the_right_call(vocabulary, text):
    with pytest.raises(gk.GrammarError, match=r"from_regex.*from_ebnf"):
        gk.compile(text, vocabulary)


def test_options_for_a_built_grammar_are_not_ignored(compiled):
    with pytest.raises(TypeError, match="whitespace"):
        gk.compile(compiled.grammar, compiled.vocabulary, whitespace="compact")


def test_allowed_tokens_is_the_bitmask(compiled):
    matcher = compiled.matcher()
    mask = gk.allocate_bitmask(1, END + 1)
    matcher.fill_bitmask(mask)
    assert len(matcher.allowed_tokens()) == END + 1
    assert allowed(matcher) == [id_ for id_ in range(END + 1) if mask[0, id_ // 32] >> (id_ % 32) & 1]
    assert allowed(matcher) == [ord("a"), AB]


def test_fill_bitmasks_leaves_a_row_of_none_open(compiled):
    mask = gk.allocate_bitmask(2, END + 1)
    mask[:] = 0
    gk.fill_bitmasks([None, compiled.matcher()], mask)
    logits = np.zeros((2, END + 1), np.float32)
    gk.apply_bitmask(logits, mask)
    assert np.isfinite(logits).sum(axis=1).tolist() == [END + 1, 2]


@pytest.mark.parametrize("fork", [gk.Matcher.fork, copy.copy, copy.deepcopy])
def test_a_fork_shares_the_past_and_not_the_future(compiled, fork):
    matcher = compiled.matcher(max_new_tokens=3, eos_token_ids=[0])
    assert matcher.accept_token(AB)
    twin = fork(matcher)
    assert twin.accept_token(AB)
    assert (allowed(matcher), allowed(twin)) == ([AB], [0])
    twin.rollback(2)
    assert twin.forced_bytes() == b"abab"
    assert matcher.forced_bytes() == b"ab"


def test_accept_text_is_one_free_step(compiled):
    matcher = compiled.matcher(max_new_tokens=3)
    assert not matcher.accept_text("abx")
    assert not matcher.accept_text("\ud800")
    assert matcher.accept_text("abab")
    assert allowed(matcher) == [*b"cd", END]
    matcher.rollback(1)
    assert allowed(matcher) == [AB]
    with pytest.raises(TypeError, match="str or bytes"):
        matcher.accept_text([AB])


def test_a_budget_below_min_tokens_names_both_numbers(compiled):
    assert compiled.min_tokens == 3
    with pytest.raises(ValueError, match=r"is 2, .* takes 3 "):
        compiled.matcher(max_new_tokens=2)
    for budget in (3, np.int64(3), 10**30):
        assert compiled.matcher(budget).validate_tokens([AB, AB, END]) == 3
    for budget in (3.0, "3", True):
        with pytest.raises(TypeError, match="max_new_tokens"):
            compiled.matcher(budget)


def test_a_matchers_end_ids_replace_the_vocabularys(compiled):
    matcher = compiled.matcher(eos_token_ids=[AB, 0])
    assert allowed(matcher) == [ord("a")]
    assert matcher.accept_text("abab")
    assert allowed(matcher) == [0, *b"cd", AB]
    assert matcher.accept_token(AB) and matcher.is_finished


def test_an_end_id_that_is_text_can_raise_the_smallest_budget(compiled):
    with pytest.raises(ValueError, match="takes 5 "):
        compiled.matcher(max_new_tokens=4, eos_token_ids=AB)
    assert compiled.matcher(max_new_tokens=5, eos_token_ids=AB).validate_tokens([*b"abab", AB]) == 5


@pytest.mark.parametrize(("ids", "message"), [([], "no token could end"), ([END + 1], "258 is outside")])
def test_bad_end_ids(compiled, ids, message):
    with pytest.raises(ValueError, match=message):
        compiled.matcher(eos_token_ids=ids)


def test_the_calls_of_every_step_are_the_cores_own():
    assert not {"fill_bitmask", "accept_token", "validate_tokens", "rollback"} & set(vars(gk.Matcher))
