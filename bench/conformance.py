"""Replays the labelled instances of JSON Schemas.

    python -m bench.conformance maskbench.jsonl.xz --key-order any
    python -m bench.conformance json-schema-test-suite.jsonl --key-order any --masks

A row passes if it compiles and every instance is judged as labelled, or if it is refused as unsatisfiable and
has no valid instance. `--record` writes the rows that do not pass to bench/outcomes/, to be read as a diff.
The exit status is 1 if an invalid instance is accepted or anything crashes.
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

import grammarkit as gk
from bench.data import llama_encoding, read_rows
from tests.schema.support import dumps

OUTCOMES = Path(__file__).parent / "outcomes"


def outcome_file(data, key_order):
    return OUTCOMES / f"{Path(data).name.split('.')[0]}.{key_order}.tsv"


def outcome(row, key_order, judge=lambda grammar: grammar.accepts):
    """`(kind, detail)`, where the kind is "pass" or says what went wrong."""
    try:
        grammar = gk.Grammar.from_json_schema(row["schema"], key_order=key_order)
    except gk.GrammarError as error:
        if row["tests"] and not any(test["valid"] for test in row["tests"]) and "satisfies" in error.message:
            return "pass", ""
        return type(error).__name__, error.message[:100]
    accepts = judge(grammar)
    wrong = {
        index: test
        for index, test in enumerate(row["tests"])
        if accepts(dumps(test["data"])) != test["valid"]
    }
    for kind, valid in (("accepted invalid", False), ("rejected valid", True)):
        if indexes := [str(index) for index, test in wrong.items() if test["valid"] == valid]:
            return kind, "instance " + " ".join(indexes)
    return "pass", ""


def through_masks():
    """A judge that tokenises each text as Llama 3 does, and looks every token up in the mask."""
    encoding, stop_ids = llama_encoding(3)
    vocabulary = gk.Vocabulary.from_tokenizer(encoding, eos_token_ids=stop_ids)
    mask = gk.allocate_bitmask(1, len(vocabulary))

    def judge(grammar):
        compiled = gk.compile(grammar, vocabulary)

        def accepts(text):
            matcher = compiled.matcher()
            for token in [*encoding.encode_ordinary(text), stop_ids[0]]:
                matcher.fill_bitmask(mask)
                allowed = bool(int(mask[0, token // 32]) >> token % 32 & 1)
                assert matcher.accept_token(token) == allowed and not matcher.error, (
                    text,
                    token,
                    matcher.error,
                )
                if not allowed:
                    return False
            return True

        return accepts

    return judge


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--key-order", choices=["schema", "any"], default="schema")
    parser.add_argument("--masks", action="store_true", help="replay through Llama 3's masks, not bytes")
    parser.add_argument("--record", action="store_true")
    arguments = parser.parse_args()
    if arguments.record and arguments.limit:
        parser.error("--record needs every row")

    rows = read_rows(arguments.data, arguments.limit)
    options = {"judge": through_masks()} if arguments.masks else {}
    kinds, lines, slowest = Counter(), [], (0.0, "")
    for row in rows:
        start = time.process_time()
        try:
            kind, detail = outcome(row, arguments.key_order, **options)
        except Exception as error:
            kind, detail = "crash", repr(error)[:300]
        slowest = max(slowest, (time.process_time() - start, row["id"]))
        kinds[kind] += 1
        if kind != "pass":
            lines.append(f"{row['id']}\t{kind}\n")
            print(row["id"], kind, detail, sep="\t", flush=True)
    for kind, count in kinds.most_common():
        print(f"{kind:20}{count:6} {count / len(rows):7.2%}")
    print(f"slowest row: {slowest[0]:.2f} s of CPU, {slowest[1]}")
    if arguments.record:
        OUTCOMES.mkdir(exist_ok=True)
        outcome_file(arguments.data, arguments.key_order).write_text("".join(sorted(lines)), encoding="utf-8")
    sys.exit(bool(kinds["accepted invalid"] or kinds["crash"]))


if __name__ == "__main__":
    main()
