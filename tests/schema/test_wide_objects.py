"""Objects with enough properties that the core lists their keys in blocks."""

import json
import random

import pytest

import grammarkit as gk
from tests.core.walks import accepted, after, allowed
from tests.schema.support import check, dumps, faults, small_vocabulary

NAMES = [f"k{number}" for number in random.Random(0).sample(range(1000), 150)]
WIDE = {"type": "object", "properties": {name: {"enum": [1]} for name in NAMES}}
SIBLINGS = [
    {},
    {"additionalProperties": False},
    {"required": [NAMES[31], NAMES[32], NAMES[130]]},
    {"minProperties": 4, "maxProperties": 6, "additionalProperties": False},
    {"dependentRequired": {NAMES[1]: [NAMES[130]], NAMES[64]: [NAMES[31]]}},
]


def random_objects(count):
    """Their keys are in order, and often at the edge of a block."""
    rng = random.Random(0)
    for _ in range(count):
        edges = [place for place in (0, 1, 31, 32, 63, 64, 127, 128, 130, 149) if rng.random() < 0.5]
        keys = [NAMES[place] for place in sorted({*edges, *rng.sample(range(len(NAMES)), 2)})]
        yield dict.fromkeys(keys + ["other"] * (rng.random() < 0.3), 1)


@pytest.mark.parametrize("siblings", SIBLINGS, ids="+".join)
def test_keys_come_in_order_as_jsonschema_allows(siblings):
    schema = WIDE | siblings
    values = list(random_objects(60))
    valid = [value for value in values if not faults(schema, value)]
    backwards = [dict(reversed(value.items())) for value in valid]
    assert valid
    check(schema, valid, [value for value in values if value not in valid] + backwards)
    check(schema, valid + backwards, [value for value in values if value not in valid], key_order="any")


@pytest.mark.parametrize("passed", [0, 30, 31, 63, 100, 149])
def test_a_mask_offers_the_keys_of_every_later_block(passed):
    schema = WIDE | {"additionalProperties": False}
    opening = dumps({NAMES[passed]: 1})[:-1]
    matcher = after(schema, opening)
    assert allowed(matcher) == accepted(matcher)

    matcher = gk.compile(schema, small_vocabulary()).matcher()
    assert matcher.accept_text(opening)
    offered = []
    for name in NAMES:
        ahead = matcher.fork()
        text = f", {json.dumps(name)}".encode()
        if all(ahead.allowed_tokens()[byte] and ahead.accept_token(byte) for byte in text):
            offered.append(name)
    assert offered == NAMES[passed + 1 :]
