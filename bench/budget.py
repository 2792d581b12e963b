"""The token budget on MaskBench with Llama 3's vocabulary: it must not meddle, and it must always finish."""

import argparse
import json
from collections import Counter
from time import perf_counter

import numpy as np
from tqdm import tqdm

import grammarkit as gk
from bench import grammars
from bench.data import llama_vocabulary, read_rows
from bench.report import print_table
from tests.schema.support import faults

SLACKS = (0, 1, 2, 5, 15, 60)


def replay(compiled, token_ids, budget, mask):
    """Whether the masks let the tokens through, and how long that took."""
    if budget is not None and budget < compiled.min_tokens:
        return False, 0.0
    matcher, began = compiled.matcher(budget), perf_counter()
    for token in token_ids:
        matcher.fill_bitmask(mask)
        if not matcher.accept_token(token):
            return False, 0.0
    return True, perf_counter() - began


def random_output(compiled, budget, mask, rng):
    """The bytes of a walk that stops only when it must; None if it does not finish in time."""
    matcher, vocabulary, output = compiled.matcher(budget), compiled.vocabulary, b""
    for _ in range(budget):
        matcher.fill_bitmask(mask)
        ids = np.unpackbits(mask.view(np.uint8), bitorder="little").view(bool).nonzero()[0]
        ids = ids[:-1] if len(ids) > 1 and matcher.can_stop else ids  # the end id is the highest
        # Half of the draws favour the low ids, among which is the punctuation.
        pool = ids[:100] if rng.random() < 0.5 else ids
        if not len(pool) or not matcher.accept_token(token := pool[rng.integers(len(pool))]):
            return None
        if matcher.is_finished:
            return output
        output += vocabulary.token_bytes(token)
    return None


def count_walks(counts, name, compiled, is_valid, mask, rng):
    for slack in SLACKS:
        output = random_output(compiled, compiled.min_tokens + slack, mask, rng)
        counts["random walks"] += 1
        if output is not None and is_valid(output):
            counts["valid and in time"] += 1
        else:
            tqdm.write(f"{name}, {slack} tokens to spare: {output!r:.300}")


def count_instances(counts, compiled, sequences, mask):
    for token_ids in sequences:
        if not replay(compiled, token_ids, None, mask)[0]:
            continue
        passes, seconds = replay(compiled, token_ids, int(len(token_ids) * 1.25) + 8, mask)
        counts["valid instances"] += 1
        counts["pass at 1.25 × tokens + 8"] += passes
        counts["tight"] += seconds
        counts["free"] += replay(compiled, token_ids, None, mask)[1] if passes else 0
        counts["roomy"] += replay(compiled, token_ids, 4 * len(token_ids) + 500, mask)[1] if passes else 0


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a .jsonl or .jsonl.xz file of rows, or MaskBench's own folder")
    parser.add_argument("--limit", type=int, default=400, help="how many schemas (default: %(default)s)")
    parser.add_argument("--key-order", default="schema", choices=["schema", "any"])
    options = parser.parse_args(arguments)
    encoding, vocabulary = llama_vocabulary()
    mask, rng, counts = gk.allocate_bitmask(1, len(vocabulary)), np.random.default_rng(0), Counter()

    for row in tqdm(read_rows(options.data, options.limit), leave=False, disable=None):
        try:
            compiled = gk.compile(row["schema"], vocabulary, key_order=options.key_order)
        except gk.GrammarError:
            continue
        texts = [json.dumps(test["data"], ensure_ascii=False) for test in row["tests"] if test["valid"]]
        sequences = [[*encoding.encode_ordinary(text), *vocabulary.eos_token_ids] for text in texts]
        count_instances(counts, compiled, sequences, mask)

        def is_valid(output, schema=row["schema"]):
            return not faults(schema, json.loads(output))

        count_walks(counts, row["id"], compiled, is_valid, mask, rng)
    for job in list(grammars.jobs()) * 10:
        grammar = getattr(gk.Grammar, f"from_{job.kind}")(job.source)
        count_walks(counts, job.name, gk.compile(grammar, vocabulary), grammar.accepts, mask, rng)

    free, tight, roomy = (counts.pop(name) for name in ("free", "tight", "roomy"))
    costs = [("cost of a step at that budget", tight / free), ("and at 4 × tokens + 500", roomy / free)]
    print_table(["", "count, or ratio to no budget"], [*counts.items(), *costs])


if __name__ == "__main__":
    main()
