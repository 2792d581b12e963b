"""The token budget where keys or items must differ, and where much is still owed."""

import json
import os
import random

import jsonschema
import pytest

import grammarkit as gk
from grammarkit.vocabulary.vocabulary import inventory_of
from tests.stress_inputs import STRING, array, names

INTEGER = {"type": "integer"}
SEEDS = range(int(os.environ.get("GRAMMARKIT_EXAMPLES", 600)) // 4)
WORDS = ["a", "b", "ab", "tax", "taxes", "net-of-fees-2024", "ab" * 6]
PIECES = [*'"""",,::{}[] 012', "a", "b", "ab", "tax", "es", "net", "-of", "10"]


def tokens_of(vocabulary):
    return inventory_of(vocabulary).table.tokens


def vocabulary_of(rng):
    """Single characters, and some tokens that run across the quotes and commas."""
    glued = {"".join(rng.choices(PIECES, k=rng.randint(1, 4))) for _ in range(rng.choice([10, 80]))}
    tokens = sorted({*"".join(WORDS), *'"!,:{}[] 0123456789ul', '","', '":', *glued})
    return gk.Vocabulary([None, *(token.encode() for token in tokens)], eos_token_ids=[0])


def few_strings(rng):
    words = rng.sample(WORDS, rng.randint(2, 5))
    return rng.choice(
        [
            {"enum": words},
            {**STRING, "pattern": f"^({'|'.join(words)})$"},
            {**STRING, "pattern": f"^(a|{words[0]}b*)$"},
            {**STRING, "pattern": "^(tax|net-of-fees-2024[ab]*)$"},
            {**STRING, "pattern": "^[ab]+$"},
            STRING,
        ]
    )


def set_or_map(rng):
    least = rng.choice([0, 2, 2, 3, 4, 11])
    if rng.random() < 0.5:
        numbers = {**INTEGER, "minimum": rng.choice([0, 8, 98]), "maximum": 101}
        items = rng.choice([few_strings(rng), numbers, {"anyOf": [few_strings(rng), {"enum": ["b", None]}]}])
        return array(items, uniqueItems=True, minItems=least)
    declared = rng.sample(WORDS, rng.choice([0, 0, 1, 3]))
    schema = {
        "type": "object",
        "minProperties": least,
        "propertyNames": few_strings(rng),
        "properties": dict.fromkeys(declared, rng.choice([INTEGER, {"const": "taxes"}])),
        "additionalProperties": rng.choice([INTEGER, {"type": ["string", "integer"]}]),
    }
    if rng.random() < 0.25:  # Some key that is not declared has to exist.
        schema["not"] = {"additionalProperties": STRING}
    if len(declared) > 1 and rng.random() < 0.5:
        schema["dependentRequired"] = {declared[0]: declared[1:2]}
    return schema


def walk(compiled, budget, rng):
    """The output of a walk that never stops of its own accord, with each mask checked on the way."""
    matcher, tokens, written = compiled.matcher(budget), tokens_of(compiled.vocabulary), b""
    for _ in range(budget):
        mask = list(matcher.allowed_tokens().search(1))
        assert mask, written
        assert [token for token in range(len(tokens)) if matcher.validate_tokens([token])] == mask, written
        token = rng.choice([token for token in mask if token and tokens[token].strip()] or mask)
        assert matcher.accept_token(token)
        if matcher.is_finished:
            return written
        written += tokens[token]
    raise AssertionError(f"{written} was not finished in time")


@pytest.mark.parametrize("seed", SEEDS)
def test_sets_and_maps_finish_valid_under_the_tightest_budgets(seed):
    rng = random.Random(seed)
    vocabulary, compiled = vocabulary_of(rng), None
    while compiled is None:
        schema = set_or_map(rng)
        try:
            compiled = gk.compile(schema, vocabulary, key_order=rng.choice(["schema", "any"]))
        except gk.GrammarError:  # There are too few keys or items.
            continue
    for slack in (0, 1, 2, 3, 4, 12):
        text = walk(compiled, compiled.min_tokens + slack, rng)
        jsonschema.validate(json.loads(text), schema)


def vocabulary_with(*tokens):
    characters = (bytes([byte]) for byte in range(32, 127))
    return gk.Vocabulary([None, *characters, *map(str.encode, tokens)], eos_token_ids=[0])


def ids_of(vocabulary, *tokens):
    return [tokens_of(vocabulary).index(token.encode()) for token in tokens]


def test_an_item_is_allowed_only_if_the_others_still_fit():
    vocabulary = vocabulary_with('["', '","', '"]', "tax", "net-of-", "fees")
    items = {**STRING, "pattern": "^(tax|net-of-fees|x{20})$"}
    compiled = gk.compile(array(items, uniqueItems=True, minItems=2), vocabulary)
    assert compiled.min_tokens == 7
    for order in (["tax", '","', "net-of-", "fees"], ["net-of-", "fees", '","', "tax"]):
        assert compiled.matcher(7).validate_tokens([*ids_of(vocabulary, '["', *order, '"]'), 0]) == 7
    assert compiled.matcher(7).validate_tokens(ids_of(vocabulary, '["', "tax", '"')) == 2
    assert compiled.matcher(7).validate_tokens(ids_of(vocabulary, '["', "x")) == 1


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_long_set_can_come_in_any_order_within_the_least_budget(is_listed):
    labels = names(40)
    vocabulary = vocabulary_with('["', '","', '"]', *labels)
    items = {"enum": labels} if is_listed else {**STRING, "pattern": f"^({'|'.join(labels)})$"}
    compiled = gk.compile(array(items, uniqueItems=True, minItems=40), vocabulary)
    tokens = [token for label in random.Random(0).sample(labels, 40) for token in (label, '","')]
    output = [*ids_of(vocabulary, '["', *tokens[:-1], '"]'), 0]
    assert compiled.min_tokens == len(output)
    assert compiled.matcher(len(output)).validate_tokens(output) == len(output)


def test_a_least_length_is_spelled_in_the_longest_tokens():
    vocabulary = vocabulary_with(" " * 10, "word ")
    compiled = gk.compile({**STRING, "minLength": 1000}, vocabulary)
    assert compiled.min_tokens == 103
    words = ids_of(vocabulary, '"', *["word "] * 50)
    assert compiled.matcher(103 + 10).validate_tokens(words) in range(1 + 12, 1 + 21)


def test_a_token_may_finish_the_output_although_it_could_stay_in_a_loop():
    vocabulary = vocabulary_with("cats", ").")
    plural = gk.compile(gk.Grammar.from_regex("[a-z]+") + "s", vocabulary)
    assert plural.matcher(3).validate_tokens([*ids_of(vocabulary, "a", "cats"), 0]) == 3
    sentence = gk.compile(gk.Grammar.from_text() + ".", vocabulary)
    assert sentence.matcher(2).validate_tokens([*ids_of(vocabulary, ")."), 0]) == 2


@pytest.mark.parametrize(
    "schema",
    [
        array({**STRING, "pattern": "^(tax|net-of-fees-2024)$"}, uniqueItems=True, minItems=2),
        {"type": "object", "minProperties": 2, "propertyNames": {"enum": ["tax", "net-of-fees-2024"]}},
    ],
)
def test_the_plan_does_not_count_on_what_is_used(schema):
    vocabulary = vocabulary_with('["', '{"', ',"', '","', "tax", "net", "-of", "-fe", "es", "202")
    compiled = gk.compile(schema, vocabulary)
    for seed in range(20):
        text = walk(compiled, compiled.min_tokens + seed % 5, random.Random(seed))
        assert sorted(json.loads(text)) == ["net-of-fees-2024", "tax"]


@pytest.mark.parametrize("seed", SEEDS[:24])
def test_long_items_and_long_plans_finish_valid(seed):
    rng = random.Random(seed)
    long = {**STRING, "minLength": rng.choice([5, 14])}
    digit = {**INTEGER, "minimum": 0, "maximum": 5}
    schema = rng.choice(
        [
            array(long, uniqueItems=True, minItems=rng.randint(1, 4)),
            {"type": "object", "propertyNames": long, "minProperties": rng.randint(1, 3)},
            # A spare may open otherwise than the item whose place it takes.
            array({"anyOf": [digit, STRING, array(digit)]}, uniqueItems=True, minItems=rng.randint(10, 14)),
        ]
    )
    compiled = gk.compile(schema, vocabulary_of(rng), whitespace="compact")
    for slack in (0, 2, 4):
        jsonschema.validate(json.loads(walk(compiled, compiled.min_tokens + slack, rng)), schema)


def test_the_work_for_a_token_that_takes_a_planned_value_does_not_grow_with_the_plan():
    vocabulary = vocabulary_with(*map(str, range(10, 1000)))
    schema = array({"type": "number"}, uniqueItems=True, minItems=1000)
    limits = gk.Limits(step_work=700_000)
    compiled = gk.compile(gk.Grammar.from_json_schema(schema, limits=limits), vocabulary)
    matcher = compiled.matcher(compiled.min_tokens + 4)
    assert matcher.accept_text("[")
    assert matcher.allowed_tokens()[ids_of(vocabulary, "7", "77", "777")].all(), matcher.error


def test_the_tokens_that_end_a_long_item_share_the_plan_for_the_others():
    endings = [f'{one}{other}",' for one in "abcdefghijklmnopqrst" for other in "abcdefghijklmnopqrst"]
    vocabulary = vocabulary_with(" " * 20, *endings)
    schema = array({**STRING, "minLength": 200}, uniqueItems=True)
    limits = gk.Limits(step_work=50_000)
    compiled = gk.compile(gk.Grammar.from_json_schema(schema, limits=limits), vocabulary)
    matcher = compiled.matcher(20)
    assert matcher.accept_text('["' + "x" * 200)
    assert matcher.allowed_tokens()[ids_of(vocabulary, *endings)].all(), matcher.error
