"""The public test sets come out as bench/outcomes/ records. bench/conformance.py runs all of MaskBench."""

import pytest

from bench.conformance import outcome, outcome_file
from bench.data import read_rows


@pytest.mark.parametrize(
    ("name", "key_order", "limit"),
    [
        ("json-schema-test-suite.jsonl", "any", None),
        ("maskbench.jsonl.xz", "schema", 400),
        ("maskbench.jsonl.xz", "any", 400),
    ],
)
def test_outcomes_are_as_recorded(public_data, name, key_order, limit):
    lines = outcome_file(name, key_order).read_text(encoding="utf-8").splitlines()
    recorded = dict(line.split("\t") for line in lines)
    rows = read_rows(public_data(name), limit)
    assert "accepted invalid" not in recorded.values()
    assert {row["id"]: outcome(row, key_order)[0] for row in rows} == {
        row["id"]: recorded.get(row["id"], "pass") for row in rows
    }
