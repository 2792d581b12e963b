"""One call that fills the masks of a whole batch, whose rows stand at different places in their outputs."""

import argparse
import json
from functools import partial
from time import perf_counter

import numpy as np

import grammarkit as gk
from bench.data import llama_encoding
from bench.engines import Grammarkit, Llguidance, XGrammar
from bench.report import over, print_table
from tests.stress_inputs import INTEGER, STRING, array, names, prose, record

STEPS = 60


def order(key):
    """A schema, and a text of it."""
    schema = record({key: STRING, "lines": array(record({"item": STRING, "count": INTEGER}))})
    lines = [{"item": prose(30), "count": count} for count in range(12)]
    return schema, json.dumps({key: prose(60), "lines": lines})


def ours(engine, compiled, mask):
    matchers = [each.matcher() for each in compiled]
    return partial(gk.fill_bitmasks, matchers, mask), [matcher.accept_token for matcher in matchers]


def llguidance(engine, compiled, mask):
    from llguidance import LLExecutor
    from llguidance.numpy import fill_next_token_bitmask_par

    matchers = [each.deep_copy() for each in compiled]
    rows = [(matcher, row) for row, matcher in enumerate(matchers)]
    fill = partial(fill_next_token_bitmask_par, LLExecutor(), rows, mask)
    return fill, [matcher.consume_token for matcher in matchers]


def xgrammar(engine, compiled, mask):
    import torch

    matchers = [engine.api.GrammarMatcher(each) for each in compiled]
    fill = partial(
        engine.api.BatchGrammarMatcher().batch_fill_next_token_bitmask, matchers, torch.from_numpy(mask)
    )
    return fill, [matcher.accept_token for matcher in matchers]


def microseconds_per_call(start, engine, compiled, sequences):
    mask = np.zeros((len(compiled), engine.mask.shape[1]), dtype=np.int32)
    fill, accepts = start(engine, compiled, mask)
    rests = [iter(sequence) for sequence in sequences]
    for row, (accept, rest) in enumerate(zip(accepts, rests, strict=True)):
        for _ in range(row % 40):
            accept(next(rest))
    total = 0.0
    for _ in range(STEPS):
        began = perf_counter()
        fill()
        total += perf_counter() - began
        for row, (accept, rest) in enumerate(zip(accepts, rests, strict=True)):
            token = next(rest)
            assert mask[row, token >> 5] >> (token & 31) & 1
            accept(token)
    return total / STEPS * 1e6


def main(arguments=None):
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    encoding, stop_ids = llama_encoding()
    orders = [order(key) for key in names(256)]
    sequences = [encoding.encode_ordinary(text) for _, text in orders]
    cases = [(1, True), *((size, shared) for size in (8, 32, 256) for shared in (True, False))]
    columns = []
    for start, kind in ((ours, Grammarkit), (llguidance, Llguidance), (xgrammar, XGrammar)):
        engine = kind(encoding, stop_ids[0])
        compiled = [engine.load("json_schema", schema) for schema, _ in orders]
        columns.append(
            [
                microseconds_per_call(start, engine, compiled[:1] * size, sequences[:1] * size)
                if shared
                else microseconds_per_call(start, engine, compiled[:size], sequences[:size])
                for size, shared in cases
            ]
        )
    print_table(
        ["rows", "grammars", "grammarkit, µs", "llguidance", "xgrammar"],
        [
            [size, 1 if shared else size, own, *(over(other, own) for other in others)]
            for (size, shared), own, *others in zip(cases, *columns, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
