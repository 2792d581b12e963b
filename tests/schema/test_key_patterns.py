"""Many patterns that a key can match in any combination."""

import random

import pytest

import grammarkit as gk
from tests.core.walks import accepted, allowed
from tests.schema.support import check, faults, small_vocabulary

WORDS = ["a", "b", "name", "id", "0", "é", "true"]
FAMILIES = {
    "lengths": lambda index: {"type": "string", "maxLength": index},
    "ranges": lambda index: {"minimum": index} if index % 2 else {"maximum": 9 - index},
    "conflicts": lambda index: {"type": ["string", "integer", "array"][index % 3]},
    "records": lambda index: {"required": [WORDS[index]]} if index < 4 else False,
}
VALUES = ["", "xx", "xxxxx", 0, 2, 5, 8, [], {}, {"a": 1}, {"a": 1, "b": 1, "name": 1, "id": 1}]


def schema_of(family, siblings):
    patterns = {word: FAMILIES[family](index) for index, word in enumerate(WORDS)}
    return {"type": "object", "patternProperties": patterns, **siblings}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "siblings",
    [{}, {"additionalProperties": False}, {"additionalProperties": {"type": "integer"}, "minProperties": 1}],
)
def test_a_key_has_the_values_that_all_its_patterns_allow(family, siblings):
    schema, rng = schema_of(family, siblings), random.Random(0)
    objects = [{"".join(rng.sample([*WORDS, "x"], rng.randrange(4))): rng.choice(VALUES)} for _ in range(150)]
    valid = [value for value in objects if not faults(schema, value)]
    assert 5 < len(valid) < 145
    check(schema, valid, [value for value in objects if value not in valid])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_mask_is_what_can_be_read(family):
    compiled = gk.compile(schema_of(family, {}), small_vocabulary())
    for prefix in ["{", '{"', '{"x', '{"nam', '{"name', '{"idb', '{"x": 1, "', '{"x": 1, "x']:
        matcher = compiled.matcher()
        if matcher.accept_text(prefix):
            assert allowed(matcher) == accepted(matcher), prefix


def test_forty_words():
    patterns = {f"w{index}x": {"type": "string", "maxLength": 1 + index} for index in range(40)}
    accept = [{"w39x": "x" * 40}, {"other": 1}, {"w7x w2x": "xxx"}]
    check({"type": "object", "patternProperties": patterns}, accept, [{"w7x w2x": "xxxx"}, {"w39x": 1}], 2)


@pytest.mark.parametrize("pattern", [r"^(?!\s*$).{1,2000}$", r"^(?!\s)[^<>]{1,2000}(?<!\s)$"])
def test_a_look_around_beside_a_count_in_a_key(pattern):
    longest, too_long = "k" * 2000, "k" * 2001
    check(
        {"type": "object", "propertyNames": {"pattern": pattern}},
        [{longest: 1}],
        [{" ": 1}, {too_long: 1}],
        2,
    )
    schema = {"type": "object", "patternProperties": {pattern: {"type": "integer"}}}
    check(schema, [{longest: 1}, {too_long: ""}, {" ": ""}, {"": ""}], [{longest: ""}], 2)
    check({"type": "string", "pattern": pattern, "maxLength": 1500}, ["k" * 1500], ["k" * 1501, " "], 2)
    check({"type": "string", "not": {"pattern": pattern}}, [too_long, " "], [longest, "k"], 2)
