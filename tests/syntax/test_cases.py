"""The regex, EBNF and Lark rows of tests/data/cases.jsonl, and the stress inputs of those kinds."""

import json
from functools import partial
from pathlib import Path

import pytest

from grammarkit import LimitError
from tests.stress_inputs import CASES
from tests.syntax.support import READERS, assert_verdicts, refusal

with (Path(__file__).parents[1] / "data" / "cases.jsonl").open(encoding="utf-8") as lines:
    ROWS = [row for row in map(json.loads, lines) if row["kind"] in READERS]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["id"])
def test_case(row):
    read = partial(READERS[row["kind"]], **row.get("options", {}))
    if row.get("error"):
        assert refusal(read, row["source"]).location is not None
        return
    grammar = read(row["source"])
    assert_verdicts(grammar, row["accept"] + [grammar.sample(seed) for seed in range(5)], row["reject"])


@pytest.mark.parametrize(
    "name",
    [
        "regex_words_10k",
        "rule_chain_5000",
        "dfa_blowup_24",
        "word_1_500",
        "unicode_letters",
        "up_to_200_words",
        "nested_counts",
        "ambiguous_counts",
        "ambiguous_expression",
        "left_recursion",
        "right_recursion",
    ],
)
def test_hard_input(name):
    kind, source, text = CASES[name]()[:3]
    grammar = READERS[kind](source)
    assert_verdicts(grammar, [text, grammar.sample(0)], [text + "\0 "])


@pytest.mark.parametrize(
    ("name", "limit"),
    [("regex_100k_deep", "nesting"), ("ebnf_100k_deep", "nesting"), ("pattern_100mb", "source_size")],
)
def test_absurd_input_is_refused(name, limit):
    kind, source, _ = CASES[name]()[:3]
    error = refusal(READERS[kind], source)
    assert isinstance(error, LimitError)
    assert limit in error.message


@pytest.mark.parametrize("name", ["repeat_10^12", "doubling_rules_2^60"])
def test_absurdly_long_output_compiles_but_has_no_sample(name):
    kind, source, _ = CASES[name]()[:3]
    grammar = READERS[kind](source)
    assert not grammar.accepts("a" * 1000)
    assert isinstance(refusal(grammar.sample), LimitError)
