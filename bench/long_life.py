"""Resident memory over many different schemas on one vocabulary, and over many steps on one grammar."""

import argparse
import json
import random

import numpy as np
from tqdm import trange

import grammarkit as gk
from bench.data import llama_vocabulary
from bench.replay import process_bytes
from bench.report import print_table
from tests.stress_inputs import INTEGER, STRING, record


def new_schema(number):
    """A schema whose lexemes no other has, and a text of it."""
    code = {**STRING, "pattern": f"^[a-z]+-{number}$"}
    schema = record({f"code_{number}": code, "size": {**INTEGER, "maximum": number}})
    return schema, json.dumps({f"code_{number}": f"part-{number}", "size": number // 2})


def masks(compiled, token_ids):
    matcher, mask = compiled.matcher(), gk.allocate_bitmask(1, len(compiled.vocabulary))
    for token in token_ids:
        matcher.fill_bitmask(mask)
        yield mask
        assert matcher.accept_token(token)


def many_schemas(count, encoding, vocabulary):
    """Every 200th schema's masks are compared with those of a vocabulary that caches nothing."""
    _, witness = llama_vocabulary(cache_bytes=0)
    for number in trange(count, desc="schemas", leave=False, disable=None):
        schema, text = new_schema(number)
        token_ids = encoding.encode_ordinary(text)
        expected = masks(gk.compile(schema, witness), token_ids) if number % 200 == 0 else None
        for mask in masks(gk.compile(schema, vocabulary), token_ids):
            assert expected is None or np.array_equal(mask, next(expected))
        yield


def many_steps(count, encoding, vocabulary):
    """Keys in any order are tracked by their text, so each output derives states that no other has."""
    compiled, rng = gk.compile({"type": "object"}, vocabulary, key_order="any"), random.Random(0)
    steps = iter(())
    for _ in trange(count, desc="steps", leave=False, disable=None):
        while next(steps, None) is None:
            text = json.dumps({f"key {rng.random()}": [rng.random(), "text"] for _ in range(10)})
            steps = masks(compiled, encoding.encode_ordinary(text))
        yield


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schemas", type=int, default=100_000)
    parser.add_argument("--steps", type=int, default=1_000_000)
    options = parser.parse_args(arguments)
    encoding, vocabulary = llama_vocabulary()
    rows = []
    for name, count, work in (
        ("steps", options.steps, many_steps),
        ("schemas", options.schemas, many_schemas),
    ):
        sizes = [
            process_bytes() for done, _ in enumerate(work(count, encoding, vocabulary)) if done % 100 == 0
        ]
        peaks = [fifth.max() / 1e6 for fifth in np.array_split(sizes, 5)]
        rows.append([f"{count:,} {name}", *peaks, vocabulary.cache_stats()["evictions"]])
    print_table(["most resident MB in each fifth of", "1", "2", "3", "4", "5", "evictions"], rows)


if __name__ == "__main__":
    main()
