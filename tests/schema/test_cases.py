"""The `json_schema` rows of tests/data/cases.jsonl."""

import json
from pathlib import Path

import pytest

import grammarkit as gk
from tests.schema.support import check, grammar

LINES = (Path(__file__).parents[1] / "data" / "cases.jsonl").read_text(encoding="utf-8").split("\n")
ROWS = [row for row in map(json.loads, filter(None, LINES)) if row["kind"] == "json_schema"]


def rows(error):
    return [pytest.param(row, id=row["id"]) for row in ROWS if row.get("error", False) == error]


@pytest.mark.parametrize("key_order", ["schema", "any"])
@pytest.mark.parametrize("row", rows(error=False))
def test_texts_are_judged_as_labelled(row, key_order):
    built = grammar(row["source"], key_order=key_order)
    assert [text for text in row["accept"] if not built.accepts(text)] == []
    assert [text for text in row["reject"] if built.accepts(text)] == []


@pytest.mark.parametrize("row", rows(error=False))
def test_random_outputs_are_valid(row):
    check(row["source"], walk_count=4)


@pytest.mark.parametrize("row", rows(error=True))
def test_faulty_schemas_are_refused_with_a_pointer(row):
    with pytest.raises(gk.GrammarError) as caught:
        grammar(row["source"])
    assert caught.value.location.startswith("#")
