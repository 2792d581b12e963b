"""A matcher that keeps moving to fresh arenas has the masks of one that stays."""

import random

import pytest

import grammarkit as gk
from tests.core.test_masks import SCHEMAS
from tests.core.walks import END, allowed, awkward_tokens, awkward_vocabulary

SET = {"type": "array", "uniqueItems": True, "minItems": 12, "items": {"type": ["string", "integer"]}}
LARK = 'start: (NAME "=" value ";")+\nvalue: NAME | "[" value* "]"\nNAME: /[a-z]+/\n%ignore " "'
GRAMMARS = {
    **{
        f"schema {number}": lambda limits, schema=schema: gk.Grammar.from_json_schema(
            schema, key_order="any", limits=limits
        )
        for number, schema in enumerate([*SCHEMAS[::4], SET])
    },
    "counts": lambda limits: gk.Grammar.from_regex("[a-z ]{1,400}, .{200,300}", limits=limits),
    "quotes": lambda limits: gk.Grammar.from_quote("a b name, id: true " * 9, limits=limits).repeat(30),
    "parser": lambda limits: gk.Grammar.from_lark(LARK, lexer="contextual", limits=limits),
}


def with_endless_states(make, limits):
    endless = gk.Grammar.from_regex("\x01(a|b)*a(a|b){24}", limits=limits)
    return gk.compile(make(limits) | endless, awkward_vocabulary())


def crowd(compiled, rng):
    """Another output adds states. Returns whether that has made the grammar start a fresh arena."""
    before = compiled.memory_bytes
    assert compiled.matcher().accept_text("\x01" + "".join(rng.choices("ab", k=400)))
    return compiled.memory_bytes < before


@pytest.mark.parametrize("slack", [None, 70])
@pytest.mark.parametrize("name", GRAMMARS)
def test_moving_and_rolling_back_change_no_mask(name, slack):
    roomy = with_endless_states(GRAMMARS[name], gk.Limits())
    cramped = with_endless_states(GRAMMARS[name], gk.Limits(arena_bytes=4_000_000))
    renewals = 0
    budget = slack and roomy.min_tokens + slack
    staying, moving, rng, masks = roomy.matcher(budget), cramped.matcher(budget), random.Random(0), []
    while len(masks) < 40 and (mask := allowed(staying)) != [END]:
        assert allowed(moving) == mask
        masks.append(mask)
        closers = [token for token in mask if token != END and set(awkward_tokens()[token]) & set(b'",;')]
        token = rng.choice(
            (closers if rng.random() < 0.4 else []) or [each for each in mask if each not in (END, 2)]
        )
        assert staying.accept_token(token)
        assert moving.accept_token(token)
        renewals += sum(crowd(cramped, rng) for _ in range(3))
    assert renewals
    for mask in reversed(masks):
        moving.rollback(1)
        assert allowed(moving) == mask


def test_an_output_may_pass_through_more_states_than_an_arena_holds():
    limits = gk.Limits(arena_bytes=2_000_000)
    compiled = gk.compile({"type": "string", "maxLength": 50_000}, awkward_vocabulary(), limits=limits)
    matcher = compiled.matcher()
    assert matcher.accept_text('"' + "a" * 30_000)
    for _ in range(200):
        assert matcher.accept_text("é" * 100)
    assert not matcher.accept_text("a")
    assert compiled.memory_bytes < 2_000_000
    matcher.rollback(150)
    assert not matcher.accept_text("a" * 15_001)
    assert matcher.accept_text("a" * 15_000 + '"')
    assert matcher.can_stop
