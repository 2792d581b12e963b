"""Random schemas that mix combinators, checked in both directions against `jsonschema`."""

import contextlib
import os
import random
from collections import Counter
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarkit as gk
from grammarkit.errors import limit_error
from tests.schema.made import Maker, check_made
from tests.schema.support import grammar

EXAMPLES = int(os.environ.get("GRAMMARKIT_EXAMPLES", 400))
LIMITS = gk.Limits(algebra_work=5000, states=2000)
seeds = st.integers(0, 2**32)


@settings(max_examples=EXAMPLES)
@given(seed=seeds)
def test_a_grammar_judges_values_as_jsonschema_does(seed):
    check_made(Maker(random.Random(seed).randrange), LIMITS)


@settings(max_examples=EXAMPLES // 2)
@given(choices=st.randoms(use_true_random=False))
def test_the_same_for_the_small_schemas_that_hypothesis_prefers(choices):
    check_made(Maker(choices.randrange), LIMITS)


def check_share_of_refusals():
    """Of 6,000 such schemas, 3% are unsupported, 1% meet a limit, and 18% are unsatisfiable."""
    outcomes = Counter(check_made(Maker(random.Random(seed).randrange), LIMITS) for seed in range(200))
    assert outcomes["unsupported"] <= 14 and outcomes["limit"] <= 6 and outcomes["unsatisfiable"] <= 46, (
        outcomes
    )


def test_few_schemas_are_refused():
    check_share_of_refusals()


@pytest.mark.parametrize(
    "error",
    [
        gk.UnsupportedError("too hard", "#"),
        gk.UnsupportedError("`uniqueItems` cannot be negated", "#"),
        limit_error("algebra_work", 5001, 5000, "#"),
        gk.GrammarError("no JSON value satisfies this schema", "#"),
    ],
    ids=lambda error: error.message,
)
def test_a_compiler_that_refuses_everything_fails(error):
    with mock.patch("tests.schema.made.grammar", side_effect=error), pytest.raises(AssertionError):
        check_share_of_refusals()


def test_a_limit_that_is_met_in_a_walk_is_no_pass():
    error = limit_error("step_work", 2, 1)
    with mock.patch("tests.schema.made.walks", side_effect=error), pytest.raises(gk.LimitError):
        check_share_of_refusals()


@settings(max_examples=EXAMPLES)
@given(
    seed=seeds, unsupported=st.sampled_from(["error", "warn"]), dialect=st.sampled_from(["standard", "loose"])
)
def test_a_malformed_schema_raises_nothing_but_grammar_error(seed, unsupported, dialect):
    schema = Maker(random.Random(seed).randrange, malformed=True).document()
    with contextlib.suppress(gk.GrammarError):
        grammar(schema, limits=LIMITS, unsupported=unsupported, dialect=dialect)
