"""Random sets against `jsonschema`, and against all the texts that a small one has."""

import json
import os
import random
from itertools import product

import pytest

import grammarkit as gk
from grammarkit.core import shortest_completion
from tests.schema.repeaters import END, TOKENS, is_valid, random_set, steps, vocabulary
from tests.schema.support import grammar

SEEDS = range(int(os.environ.get("GRAMMARKIT_EXAMPLES", 600)) // 10)


def texts_of(schema, most):
    """All compact texts of a finite schema in any key order, or `None` if they are more than `most`."""
    built = grammar(schema, whitespace="compact", key_order="any")
    matcher, texts = gk.compile(built, vocabulary()).matcher(), []

    def extend(text):
        for token in matcher.allowed_tokens().search(1):
            if token == END:
                texts.append(text)
            elif len(TOKENS[token]) == 1 and len(texts) <= most:
                matcher.accept_token(token)
                extend(text + TOKENS[token])
                matcher.rollback(1)

    extend(b"")
    return texts if len(texts) <= most else None


def valid_texts(schema):
    """By brute force: each array of the items' texts, if `jsonschema` finds it valid.

    `None` if they are too many, or for a set of labels, in which 1 cannot be written as 1.0.
    """
    parts = [texts_of(part, 12) for part in (*schema.get("prefixItems", ()), schema["items"])]
    if None in parts or (len(parts) == 1 and not any(text[0] in b"[{" for text in parts[0])):
        return None
    places = [parts[min(index, len(parts) - 1)] for index in range(schema["maxItems"])]
    arrays = (
        b"[%s]" % b",".join(items) for size in range(len(places) + 1) for items in product(*places[:size])
    )
    return {text for text in arrays if is_valid(schema, json.loads(text))}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_finite_set_allows_exactly_the_tokens_that_lead_to_a_valid_text(seed):
    rng = random.Random(seed)
    while (texts := valid_texts(schema := random_set(rng, rng.randint(1, 2), finite=True))) is None:
        pass
    if not texts:
        with pytest.raises(gk.GrammarError, match="satisfies"):
            grammar(schema)
        return
    compiled = gk.compile(grammar(schema, whitespace="compact", key_order="any"), vocabulary())
    prefixes = {text[:size] for text in texts for size in range(len(text) + 1)}
    for _ in range(8):
        for text, allowed in steps(compiled.matcher(), rng, 200):
            expected = [token for token, piece in enumerate(TOKENS) if text + piece in prefixes]
            assert allowed == expected + [END] * (text in texts), (schema, text)


def random_compiled(rng, **limits):
    while True:
        schema = random_set(rng, rng.randint(0, 3))
        layout = rng.choice([{"whitespace": "compact"}] * 3 + [{}, {"whitespace": "any"}, {"indent": 1}])
        try:
            built = grammar(
                schema, key_order=rng.choice(["schema", "any"]), limits=gk.Limits(**limits), **layout
            )
        except gk.GrammarError as error:
            assert "satisfies" in error.message or "its own items" in error.message, schema
            continue
        return schema, gk.compile(built, vocabulary())


@pytest.mark.parametrize("seed", SEEDS)
def test_no_walk_repeats_a_value_or_gets_stuck(seed):
    rng = random.Random(seed)
    schema, compiled = random_compiled(rng, **rng.choice([{}, {"arena_bytes": 2**23}]))
    for spare in (None, None, 0, 3, 10, 40):
        budget = None if spare is None else compiled.min_tokens + spare
        matcher = compiled.matcher(budget)
        for text, allowed in steps(matcher, rng, budget or 50):
            accepted = [token for token in range(END + 1) if matcher.fork().accept_token(token)]
            assert allowed == accepted, (schema, budget, text)
            if budget is None:
                ending = shortest_completion(matcher)
                assert matcher.fork().accept_text(ending), (schema, text, ending)
                assert is_valid(schema, json.loads(text + ending)), (schema, text + ending)
        if budget:
            assert matcher.is_finished and is_valid(schema, json.loads(text)), (schema, budget, text)


LONG_LISTS = {
    "strings": {"items": {"type": "string"}},
    "few strings": {"items": {"type": "string", "pattern": "^[abc]{1,3}$"}},
    "integers": {"items": {"type": "integer"}},
    "labels or strings": {"items": {"anyOf": [{"enum": [1, 22, None, "name"]}, {"type": "string"}]}},
    "keys": {"type": "object", "additionalProperties": {"type": "integer"}},
    "some declared keys": {"type": "object", "properties": {"a": {}, "bb": {}}, "required": ["bb"]},
}


@pytest.mark.parametrize("name", LONG_LISTS)
@pytest.mark.parametrize("spare", [0, 1, 3, 12])
def test_a_long_list_may_write_the_keys_that_its_plan_counts_on(name, spare):
    rng = random.Random(spare)
    schema = {"type": "array", "uniqueItems": True, "minItems": 14, "minProperties": 14, **LONG_LISTS[name]}
    built = grammar(schema, key_order=rng.choice(["schema", "any"]))
    compiled = gk.compile(built, vocabulary())
    matcher = compiled.matcher(budget := compiled.min_tokens + spare)
    for text, allowed in steps(matcher, rng, budget):
        assert allowed == [token for token in range(END + 1) if matcher.fork().accept_token(token)], text
    assert matcher.is_finished and is_valid(schema, json.loads(text)), text
