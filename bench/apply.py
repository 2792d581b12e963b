"""Times `apply_bitmask` beside XGrammar's, on the CPU and, where there is one, on a CUDA device.

    python -m bench.apply [--device cpu|cuda] [--batches 1 32 256]

Both get the same torch tensors through their public calls, on one thread. The masks are Llama 3's at real
places in a JSON document. For CUDA, a mask starts in ordinary memory (as `allocate_bitmask` gives it), in
pinned memory, or on the device, and the times include any upload. A pinned mask is timed twice: staged, so
that the caller may refill it at once, and with `non_blocking=True`, which is how XGrammar always takes it.
"""

import argparse
import functools
import itertools
import statistics
import time

import torch
import xgrammar
from tqdm import tqdm

import grammarkit as gk
from bench.data import llama_encoding
from bench.report import print_table

DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
PLACES = {"in a string": '["a', "in a number": "[1", "unconstrained": None}
ROUNDS = 7
ROUND_SECONDS = 0.01


def make_mask(vocabulary, text, batch):
    matcher = None
    if text is not None:
        matcher = gk.compile({"type": "array"}, vocabulary).matcher()
        assert matcher.accept_text(text)
    mask = gk.allocate_bitmask(batch, len(vocabulary))
    gk.fill_bitmasks([matcher] * batch, mask)
    return torch.from_numpy(mask)


def make_logits(batch, width, dtype, device, strided):
    """Strided logits are the last position of a longer output, as a model returns them."""
    return torch.zeros(batch, 2 if strided else 1, width, dtype=dtype, device=device)[:, -1]


def apply_with_xgrammar(logits, mask):
    on_device = mask if mask.device == logits.device else mask.to(logits.device, non_blocking=True)
    xgrammar.apply_token_bitmask_inplace(logits, on_device)


def seconds_per_call(apply, logits, mask, calls):
    clock = time.perf_counter if logits.is_cuda else time.process_time
    start = clock()
    for _ in range(calls):
        apply(logits, mask)
    if logits.is_cuda:
        torch.cuda.synchronize()
    return (clock() - start) / calls


def compare(logits, mask, **options):
    """The median microseconds of each engine. Their rounds alternate, so that a busy spell slows both."""
    engines = {"grammarkit": functools.partial(gk.apply_bitmask, **options), "xgrammar": apply_with_xgrammar}
    results = [logits.clone() for _ in engines]
    for apply, result in zip(engines.values(), results, strict=True):
        apply(result, mask)
    assert torch.equal(*results)

    once = {name: seconds_per_call(apply, logits, mask, 2) for name, apply in engines.items()}
    rounds = {name: [] for name in engines}
    for _, (name, apply) in itertools.product(range(ROUNDS), engines.items()):
        calls = 1 + int(ROUND_SECONDS / max(once[name], 1e-6))
        rounds[name].append(seconds_per_call(apply, logits, mask, calls))
    return [1e6 * statistics.median(times) for times in rounds.values()]


def measure(vocabulary, device, batch, place):
    mask = make_mask(vocabulary, PLACES[place], batch)
    if device == "cuda":
        pinned = mask.pin_memory()
        starts = {"ordinary": mask, "staged pinned": pinned, "direct pinned": pinned, "device": mask.cuda()}
        for memory, moved in starts.items():
            logits = make_logits(batch, len(vocabulary), torch.float32, device, False)
            ours, theirs = compare(logits, moved, non_blocking=memory == "direct pinned")
            yield [device, batch, f"{place}, {memory} memory", "float32", ours, theirs, theirs / ours]
        return
    for dtype, strided in [(name, False) for name in DTYPES] + [("float32", True)] * (batch > 1):
        ours, theirs = compare(make_logits(batch, len(vocabulary), DTYPES[dtype], device, strided), mask)
        yield [device, batch, place, dtype + ", strided" * strided, ours, theirs, theirs / ours]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: each that exists")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 32, 256])
    options = parser.parse_args(arguments)
    devices = [options.device] if options.device else ["cpu", *["cuda"] * torch.cuda.is_available()]

    torch.set_num_threads(1)
    vocabulary = gk.Vocabulary.from_tokenizer(*llama_encoding(3))
    cases = list(itertools.product(devices, options.batches, PLACES))
    rows = [row for case in tqdm(cases, desc="apply_bitmask") for row in measure(vocabulary, *case)]
    print_table(["device", "batch", "mask", "logits", "grammarkit, µs", "XGrammar, µs", "times faster"], rows)


if __name__ == "__main__":
    main()
