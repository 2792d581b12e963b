"""Fuzzes JSON Schema: any source must compile or raise `GrammarError`, and judge values as `jsonschema` does.

    pip install atheris
    pip install . -C cmake.define.GRAMMARKIT_VALIDATE=ON    # the core then checks its invariants
    python -m tests.fuzz.fuzz_schema CORPUS_FOLDER -max_total_time=600

An input that starts with "{" is the text of a schema. Any other drives the choices of `Maker`, since mutated
text is seldom JSON. An empty folder is seeded with the schemas in tests/data/cases.jsonl.
"""

import json
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["grammarkit.schema"]):
    import grammarkit.schema.reading.registry

from tests.schema.made import Maker, check_made

LIMITS = grammarkit.Limits(source_size=4000, nodes=100_000, states=2000, algebra_work=5000, step_work=500_000)


def seed(folder):
    lines = (Path(__file__).parents[1] / "data" / "cases.jsonl").read_bytes().splitlines()
    for number, row in enumerate(map(json.loads, lines)):
        if row["kind"] == "json_schema":
            (folder / f"seed-{number}").write_text(json.dumps(row["source"]))


def check(data):
    if data.startswith(b"{"):
        source = data
    else:
        choices = iter(data)
        maker = Maker(lambda count: next(choices, 0) % count, malformed=data.startswith(b"!"))
        if not maker.malformed:
            check_made(maker, LIMITS)
            return
        source = maker.document()
    try:
        grammarkit.Grammar.from_json_schema(source, limits=LIMITS).accepts('{"a": [1, "b"]}')
    except grammarkit.GrammarError as error:
        assert len(error.message) < 500


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    if not any(folder.iterdir()):
        seed(folder)
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
