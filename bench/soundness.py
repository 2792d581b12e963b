"""Takes random walks through the masks of real schemas, and validates each output with `jsonschema`.

    python -m bench.soundness maskbench.jsonl.xz --key-order any --walks 4

Every other walk has a token budget. The exit status is 1 if an output is invalid or a walk meets a dead end.
"""

import argparse
import json
import sys
from collections import Counter

import grammarkit as gk
from bench.data import read_rows
from tests.schema.support import faults, walks


def outcome(schema, key_order, count, seed, budgets):
    """`(kind, detail)` for the first walk that goes wrong."""
    try:
        grammar = gk.Grammar.from_json_schema(schema, key_order=key_order)
    except gk.GrammarError:
        return "refused", ""
    try:
        texts = list(walks(grammar, count, seed, steps=120, budgets=budgets))
    except (AssertionError, gk.LimitError) as error:
        return "dead end", f"{str(error)[:100]!r} ... {str(error)[-200:]!r}"
    for text in texts:
        try:
            found = faults(schema, json.loads(text))
        except Exception as error:
            return "jsonschema failed", repr(error)[:200]
        if found:
            return "invalid", f"{found[0][:150]!r} ... {found[0][-100:]!r} in {text[:200]!r}"
    return "valid", ""


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--key-order", choices=["schema", "any"], default="schema")
    parser.add_argument("--walks", type=int, default=4, help="outputs for each schema")
    parser.add_argument("--no-budgets", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    kinds = Counter()
    for number, row in enumerate(read_rows(arguments.data, arguments.limit)):
        seed, budgets = f"{arguments.seed} {number}", not arguments.no_budgets
        kind, detail = outcome(row["schema"], arguments.key_order, arguments.walks, seed, budgets)
        kinds[kind] += 1
        if detail:
            print(row["id"], kind, detail, sep="\t", flush=True)
    for kind, count in kinds.most_common():
        print(f"{kind:20}{count:6}")
    sys.exit(bool(kinds["invalid"] or kinds["dead end"]))


if __name__ == "__main__":
    main()
