import os

from hypothesis import Phase, assume, given, note, settings
from hypothesis import strategies as st

from grammarkit import core
from tests.core import small
from tests.core.oracle import Oracle
from tests.core.small import STOP, allowed

# A smaller seed is not a simpler grammar, so there is nothing to shrink.
thoroughly = settings(max_examples=int(os.environ.get("GRAMMARKIT_EXAMPLES", 600)), phases=[Phase.generate])
seeds = st.integers(0, 2**32)


def real_ids(tokens):
    return [index for index, text in enumerate(tokens) if text or index < 12]


def prepare(seed):
    maker = small.Maker(seed)
    bodies, tokens = maker.grammar(), maker.vocabulary()
    note(f"{bodies=}, tokens={ {index: text for index, text in enumerate(tokens) if text} }")
    oracle = Oracle(bodies)
    pool, root = small.build(bodies)
    assert pool.is_empty(root) == oracle.is_empty
    assume(not oracle.is_empty)
    return oracle, pool, root, tokens, maker.random.choice


@thoroughly
@given(seeds)
def test_mask_equals_oracle_equals_accept(seed):
    oracle, pool, root, tokens, choose = prepare(seed)
    program = small.program(pool, root, tokens)
    matcher = core.Matcher(program, [STOP], None)
    starved = core.Matcher(small.program(pool, root, tokens, cache_bytes=0), [STOP], None)
    charts, masks = [oracle.start()], []
    for _ in range(10):
        onward = {index: oracle.read_token(charts, index, tokens[index]) for index in real_ids(tokens)}
        expected = {index for index in onward if onward[index]} | (
            {STOP} if oracle.can_stop(charts) else set()
        )
        assert expected, "a dead end"
        assert allowed(matcher, len(tokens)) == expected
        assert allowed(starved, len(tokens)) == expected
        assert {index for index in onward if small.fork(matcher, program).accept_token(index)} == expected
        assert matcher.can_stop == (STOP in expected)
        if expected == {STOP}:
            break
        masks.append(expected)
        token = choose(sorted(expected - {STOP}))
        assert matcher.accept_token(token)
        assert starved.accept_token(token)
        charts = onward[token]
        assume(len(charts) <= 8)

    twin, last = small.fork(matcher, program), allowed(matcher, len(tokens))
    for expected in reversed(masks):
        matcher.rollback(1)
        assert allowed(matcher, len(tokens)) == expected
    assert allowed(twin, len(tokens)) == last


@thoroughly
@given(st.sampled_from([0, 1, 2, 5, 20]), seeds)
def test_a_budgeted_walk_ends_valid_and_in_time(slack, seed):
    oracle, pool, root, tokens, choose = prepare(seed)
    program = small.program(pool, root, tokens)
    free = core.Matcher(program, [STOP], None)
    budget = core.tokens_needed(free) + slack
    assume(budget < 40)
    matcher = core.Matcher(program, [STOP], budget)
    charts, was_limited = [oracle.start()], False
    for _ in range(budget):
        mask, unlimited = allowed(matcher, len(tokens)), allowed(free, len(tokens))
        assert mask
        assert mask <= unlimited
        assert {
            index for index in real_ids(tokens) if small.fork(matcher, program).accept_token(index)
        } == mask
        was_limited |= mask != unlimited
        token = choose(sorted(mask - {STOP}) or [STOP])  # never stops of its own accord
        assert matcher.accept_token(token)
        assert matcher.budget_limited == was_limited
        if token == STOP:
            break
        assert free.accept_token(token)
        charts = oracle.read_token(charts, token, tokens[token])
        assume(len(charts) <= 8)
    assert matcher.is_finished
    assert oracle.can_stop(charts)


@settings(thoroughly, max_examples=thoroughly.max_examples // 3)
@given(seeds)
def test_grammars_with_a_common_part_have_the_masks_of_their_own(seed):
    """Each copy of the pool adds another rule under the same number, and they share one mask cache."""
    _, common, root, tokens, choose = prepare(seed)
    private, limits = common.copy(small.LIMITS), small.LIMITS
    common.make_common()
    index = core.TokenIndex(tokens, 2**26)
    for ending in (b"a", b",b", b""):
        matchers = []
        for pool, its_index in (
            (common.copy(limits), index),
            (private.copy(limits), core.TokenIndex(tokens, 0)),
        ):
            rule = pool.rule()
            pool.define(rule, pool.concat([root, pool.literal(ending)]))
            matchers.append(core.Matcher(core.Program(pool, rule, limits, its_index), [STOP], None))
        for _ in range(6):
            shared, own = (allowed(matcher, len(tokens)) for matcher in matchers)
            assert shared == own
            token = choose(sorted(own))
            assert all(matcher.accept_token(token) for matcher in matchers)
