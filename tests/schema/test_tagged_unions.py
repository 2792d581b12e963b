"""A `oneOf` of objects that mostly differ in one key, with branches that lack it."""

import random

import pytest

import grammarkit as gk
from tests.core.walks import after, allowed
from tests.schema.support import check, dumps, faults, grammar

TYPES = {"integer": 1, "string": "s", "null": None}


def tagged(tag, **properties):
    return {"properties": {"kind": tag, **properties}, "required": ["kind", *properties][:2]}


def random_union(rng):
    def branch():
        fields = {name: {"type": rng.choice(list(TYPES))} for name in rng.sample("abc", rng.randint(1, 2))}
        if rng.random() < 0.25:
            return {"properties": fields, "required": list(fields)[: rng.randint(0, 1)]}
        typed = {"type": "object"} if rng.random() < 0.7 else {}
        return typed | tagged({"enum": rng.sample(["x", "y", "z", 1], rng.randint(1, 2))}, **fields)

    return {"oneOf": [branch() for _ in range(rng.randint(3, 5))]}


def random_object(rng):
    value = {name: rng.choice(list(TYPES.values())) for name in "abc" if rng.random() < 0.7}
    return value | ({"kind": rng.choice(["x", "y", "z", "w", 1])} if rng.random() < 0.9 else {})


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("negated", [False, True])
def test_values_are_judged_as_jsonschema_does(seed, negated):
    rng = random.Random(seed)
    schema = {"not": random_union(rng)} if negated else random_union(rng)
    values = [1, *(random_object(rng) for _ in range(40))]
    valid = [value for value in values if not faults(schema, value)]
    check(schema, valid, [value for value in values if value not in valid], walk_count=4, key_order="any")


@pytest.mark.parametrize("negated", [False, True])
def test_the_ways_to_fail_add_up(negated):
    fields = [{f"{name}{number}": {"type": "integer"} for name in "abc"} for number in range(12)]
    union = {"oneOf": [{"required": ["d"]}, *(tagged({"const": n}, **own) for n, own in enumerate(fields))]}
    built = grammar({"type": "object"} | ({"not": union} if negated else union), key_order="any")
    assert built.accepts(dumps({"kind": 11, "a11": 1, "b11": "wrong", "d": 1})) != negated
    assert built.accepts(dumps({"kind": 11, "a11": 1, "d": 1})) == negated


def test_a_token_that_reaches_the_next_key_is_read_once_for_all_readings():
    schema = {"anyOf": [tagged({"const": number}) for number in range(300)], "type": "object"}
    matcher = after(schema, '{"a', key_order="any", limits=gk.Limits(step_work=200_000))
    assert allowed(matcher)
    assert matcher.accept_text('": 1, "kind": 7}')
