"""Wrong arguments at the native boundary are Python errors that change nothing; limits fail one matcher."""

import numpy as np
import pytest

import grammarkit as gk
from tests.core.walks import END, after, allowed, awkward_tokens, awkward_vocabulary, token

WORDS = (len(awkward_tokens()) + 31) // 32


def sevens(*shape, dtype=np.int32):
    return np.full(shape, 7, dtype=dtype)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.fixture
def matcher():
    matcher = after({"type": "array"}, "[")
    before = allowed(matcher)
    yield matcher
    assert allowed(matcher) == before


@pytest.mark.parametrize(
    ("mask", "error", "cause"),
    [
        (sevens(2, WORDS, dtype=np.int64), TypeError, "int32"),
        (sevens(2, WORDS, dtype=np.float32), TypeError, "int32"),
        (sevens(2, WORDS, dtype=np.dtype(np.int32).newbyteorder()), TypeError, "int32"),
        (sevens(2, WORDS - 1), ValueError, f"{WORDS - 1} words.*need {WORDS}"),
        (sevens(2, 2, WORDS), ValueError, "shape"),
        (sevens(2, 2 * WORDS)[:, ::2], ValueError, "contiguous"),
        (sevens(WORDS, 2).T, ValueError, "contiguous"),
        (read_only(sevens(2, WORDS)), ValueError, "read-only"),
        (sevens(0, WORDS), IndexError, "row 0"),
        ([[7] * WORDS], TypeError, "numpy array"),
    ],
)
def test_a_wrong_mask(matcher, mask, error, cause):
    with pytest.raises(error, match=cause):
        matcher.fill_bitmask(mask)
    with pytest.raises(error, match=cause):
        gk.fill_bitmasks([matcher], mask)
    assert (np.asarray(mask) == 7).all()


@pytest.mark.parametrize("row", [-1, 2, 2**31, 2**80])
def test_a_wrong_row(matcher, row):
    mask = sevens(2, WORDS)
    with pytest.raises(IndexError, match="2 rows"):
        matcher.fill_bitmask(mask, row)
    assert (mask == 7).all()


def test_a_wrong_batch_writes_no_row(matcher):
    mask = sevens(2, WORDS)
    with pytest.raises(IndexError):
        gk.fill_bitmasks([matcher] * 3, mask)
    with pytest.raises(TypeError, match="Matcher or None"):
        gk.fill_bitmasks([matcher, "matcher"], mask)
    assert (mask == 7).all()


@pytest.mark.parametrize("token_id", [-1, 2**31, 2**32 + 50, 2**80, -(2**80)])
def test_an_impossible_id(matcher, token_id):
    with pytest.raises(ValueError, match=f"{token_id} is not a token id"):
        matcher.accept_token(token_id)
    with pytest.raises(ValueError, match="not a token id"):
        matcher.validate_tokens([token(b"1"), token_id])


def test_an_id_in_the_padding_of_the_logits_is_merely_refused(matcher):
    assert not matcher.accept_token(len(awkward_tokens()))


@pytest.mark.parametrize("accepts", [2, -1, 2**80])
def test_a_rollback_too_far(matcher, accepts):
    with pytest.raises(ValueError, match="cannot roll back"):
        matcher.rollback(accepts)


def test_rows_may_be_spaced_out_reversed_or_single(matcher):
    expected = sevens(WORDS)
    matcher.fill_bitmask(expected)
    whole = sevens(4, WORDS + 3)
    matcher.fill_bitmask(whole[::-2, :WORDS], np.int64(1))
    assert (whole[1, :WORDS] == expected).all()
    assert (whole[[0, 2, 3]] == 7).all()
    assert (whole[1, WORDS:] == 7).all()


def test_rollback_crosses_the_end_token():
    matcher = after({"type": "integer"}, "1")
    before = allowed(matcher)
    assert matcher.accept_token(END)
    assert allowed(matcher) == [END]
    assert not matcher.accept_token(token(b"1"))
    matcher.rollback(1)
    assert not matcher.is_finished
    assert allowed(matcher) == before


def test_a_limit_fails_one_matcher_and_not_its_batch():
    source = 'root ::= "x" | "y" choice\nchoice ::= ' + " | ".join(
        f'"(" root "{n}" | "(" [a-z]{{{n}}} root' for n in range(1, 40)
    )
    compiled = gk.compile(gk.Grammar.from_ebnf(source, limits=gk.Limits(threads=20)), awkward_vocabulary())
    failed, healthy = compiled.matcher(), compiled.matcher()
    assert not failed.accept_text("y(a")
    assert isinstance(failed.error, gk.LimitError)
    assert "`threads` is 20" in str(failed.error)
    assert not failed.accept_token(token(b"x"))

    mask = sevens(2, WORDS)
    gk.fill_bitmasks([failed, healthy], mask)
    assert not mask[0].any()
    assert mask[1].any()
    assert healthy.error is None
    failed.reset()
    assert allowed(failed) == allowed(healthy)


def test_a_full_arena_fails_only_the_matcher_that_needs_it_all():
    limits = gk.Limits(arena_bytes=400_000)
    grammar = gk.Grammar.from_regex("(a|b)*a(a|b){24}|c{100000}", limits=limits)
    compiled = gk.compile(grammar, awkward_vocabulary())
    rng = np.random.default_rng(0)
    for _ in range(300):
        matcher = compiled.matcher()
        assert matcher.accept_text("".join(rng.choice(["a", "b"], 80)))
        assert compiled.memory_bytes < 400_000
    bystander, greedy = compiled.matcher(), compiled.matcher(50_000)
    assert bystander.accept_text("b" * 30)
    assert not greedy.accept_text("c")  # Its plan is too long.
    assert "arena_bytes" in str(greedy.error)

    assert bystander.accept_text("".join(rng.choice(["a", "b"], 80)) + "a" + "b" * 24)
    assert bystander.can_stop
    bystander.rollback(1)
    assert not bystander.can_stop
    assert bystander.error is None
