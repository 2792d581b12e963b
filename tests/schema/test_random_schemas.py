"""Random schemas that mix combinators, checked in both directions against `jsonschema`."""

import contextlib
import os
import random

from hypothesis import given, settings
from hypothesis import strategies as st

import grammarkit as gk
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


@settings(max_examples=EXAMPLES)
@given(seed=seeds, unsupported=st.sampled_from(["error", "warn"]))
def test_a_malformed_schema_raises_nothing_but_grammar_error(seed, unsupported):
    schema = Maker(random.Random(seed).randrange, malformed=True).document()
    with contextlib.suppress(gk.GrammarError):
        grammar(schema, limits=LIMITS, unsupported=unsupported)
