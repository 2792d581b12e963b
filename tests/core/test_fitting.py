"""Random grammars that name tokens, on vocabularies that lack characters, with end ids of all sorts."""

import random

from hypothesis import assume, given
from hypothesis import strategies as st

import grammarkit as gk
from tests.core.test_against_oracle import thoroughly
from tests.core.walks import accepted, allowed

ATOMS = ['"a"', '"ab"', '" "', "[^a]", '"é"', '""', "[a-c]+", "x", "y", "root"]
SPECIAL = {"<e>": 0, "<x>": 1}


def expression(rng, depth=0):
    draw = rng.random()
    if depth > 2 or draw < 0.3:
        return rng.choice([*ATOMS, *SPECIAL])
    if draw < 0.8:
        return "(" + rng.choice([" ", " | "]).join(expression(rng, depth + 1) for _ in range(2)) + ")"
    return f"({expression(rng, depth + 1)})" + rng.choice(["*", "+", "?", "{0}", "{2,5}", "{1,4}"])


@thoroughly
@given(st.integers(0, 2**32))
def test_no_mask_is_empty_and_each_equals_accept(seed):
    rng = random.Random(seed)
    letters = [b"a", b"b", b" ", b"c", b"\xc3", b"\xa9"][: rng.choice([3, 4, 6])]
    longer = ["".join(rng.choices("ab cé", k=rng.randint(2, 4))).encode() for _ in range(12)]
    tokens = [None, None, *letters, *longer]
    vocabulary = gk.Vocabulary(tokens, 0, SPECIAL, strip_leading_space=rng.random() < 0.3)
    source = "\n".join(f"{name} ::= {expression(rng)}" for name in ("root", "x", "y"))
    stop_ids, budget = rng.choice([[0], [1], [0, 1]]), rng.choice([None, 4, 8, 20])
    try:
        matcher = gk.compile(gk.Grammar.from_ebnf(source), vocabulary).matcher(budget, stop_ids)
    except ValueError:  # It has no text that this vocabulary can write within the budget.
        assume(False)
    for _ in range(budget or 12):
        ids = allowed(matcher)
        assert ids, source
        assert ids == accepted(matcher), source
        assert matcher.accept_token(rng.choice([index for index in ids if index not in stop_ids] or ids))
    assert matcher.is_finished or budget is None
