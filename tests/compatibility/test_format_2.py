"""As test_stored.py, for the pickles of format 2."""

import pickle
from pathlib import Path

import pytest

import grammarkit as gk
from grammarkit.grammar import recipe_of

DATA = Path(__file__).parents[1] / "data" / "format-2"
RECORD = '{\n "q": "two",\n "n": null\n}'
# A valid text, then an invalid one for each option that the grammar was made with. Its files are gone.
TEXTS = {
    "schema": [RECORD, RECORD.replace("two", "wo"), RECORD.replace("\n ", ""), '{\n "q": "two"\n}'],
    "python type": ['{"x": 1}', '{"x": 1, "y": 2}'],
    "pointer": ["[5, 6]", "[4]"],
    "regex": ["ca", "c"],
    "abnf": ["1X", "x"],
    "lark": ["a:\n  a b\n", "a:\n  ab\n", "a:\na b\n", "c:\n  a b\n"],
    "llguidance": ["xtrue", "x1"],
    "database": ["SELECT name FROM pet", "SELECT age FROM pet"],
    "choices": ["no", "maybe"],
    "quote": ["two", "wo"],
    "structural tag": ["x", "y"],
    "tools": ["[add(a=1)]", "no call"],
    "reasoning": ["so</a>7", "7"],
    "parts": ["so:1,none!", "long:1", "so:", "so:1,2,3"],
}


def load(name):
    return pickle.loads((DATA / f"{name}.pickle").read_bytes())


def test_a_grammar_of_each_kind():
    grammars = load("grammars")
    assert list(grammars) == list(TEXTS)
    for name, (valid, *invalid) in TEXTS.items():
        assert grammars[name].accepts(valid), name
        assert not any(map(grammars[name].accepts, invalid)), name
    assert grammars["parts"].parse("so:1,2") == {"why": "so", "n": [1, 2]}
    assert recipe_of(grammars["regex"]).limits == gk.Limits(depth=77)


def test_a_hook_keeps_its_budget_and_heals():
    torch = pytest.importorskip("torch")
    scores = load("hook")(torch.tensor([[4]]), torch.zeros(1, 5))[0]
    assert scores.isfinite().nonzero().flatten().tolist() == [2]
    assert scores[2] > 0  # "ab" has the probability of "abc" too


def test_values():
    values = load("values")
    error, generation = values["limit"], values["generation"]
    assert (error.field, error.limit, error.amount) == ("nesting", 1, 2)
    assert values["params"] == gk.SamplingParams(heal=True, draft=False)
    assert (generation.passes, generation.logprobs, generation.shortened) == (1, [-0.5, -1.0], [""])
    assert (values["choice"].label, values["choice"].probabilities) == ("yes", {"yes": 0.75, "no": 0.25})
