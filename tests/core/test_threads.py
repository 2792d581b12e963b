"""Threads and forked processes get the masks that one thread gets."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import grammarkit as gk
from tests.core.test_masks import SCHEMAS
from tests.core.walks import END, awkward_tokens


def compile_all(cache_bytes):
    vocabulary = gk.Vocabulary(awkward_tokens(), eos_token_ids=[END], cache_bytes=cache_bytes)
    return [gk.compile(schema, vocabulary, key_order="any") for schema in SCHEMAS]


def batched_walk(grammars, seed, steps=12):
    """The masks of a walk with each grammar, half of them under a budget. Batches release the GIL."""
    rng = np.random.default_rng(seed)
    matchers = [each.matcher(each.min_tokens + 8 if seed % 2 else None) for each in grammars]
    masks = np.zeros((steps, len(matchers), (len(awkward_tokens()) + 31) // 32), dtype=np.int32)
    for mask in masks:
        gk.fill_bitmasks(matchers, mask)
        for matcher, row in zip(matchers, mask, strict=True):
            assert matcher.accept_token(
                rng.choice(np.flatnonzero(np.unpackbits(row.view(np.uint8), bitorder="little")))
            )
    return masks


@pytest.mark.parametrize("cache_bytes", [2**26, 30_000])
def test_eight_threads_share_a_vocabulary_and_grammars(cache_bytes):
    expected = [batched_walk(compile_all(2**26), seed) for seed in range(8)]
    shared = compile_all(cache_bytes)
    with ThreadPoolExecutor(8) as threads:
        found = list(threads.map(batched_walk, [shared] * 8, range(8)))
    assert np.array_equal(found, expected)
    assert (shared[0].vocabulary.cache_stats()["evictions"] > 0) == (cache_bytes < 2**26)


def test_a_large_batch_equals_its_rows():
    grammars = compile_all(2**26)
    matchers = [each.matcher() for each in grammars * 30]
    together = gk.allocate_bitmask(len(matchers) + 1, len(awkward_tokens()))
    gk.fill_bitmasks([*matchers, None], together)
    apart = gk.allocate_bitmask(len(matchers), len(awkward_tokens()))
    for row, matcher in enumerate(matchers):
        matcher.fill_bitmask(apart, row)
    assert np.array_equal(together[:-1], apart)
    assert (together[-1] == -1).all()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_workers_forked_during_batches():
    grammars = compile_all(30_000)
    expected = batched_walk(grammars, 0)
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            batched_walk(grammars, 1, steps=2)

    def work():
        assert np.array_equal(batched_walk(grammars, 0), expected)

    busy = threading.Thread(target=keep_busy)
    busy.start()
    workers = [multiprocessing.get_context("fork").Process(target=work, daemon=True) for _ in range(4)]
    try:
        for worker in workers:
            worker.start()
    finally:
        done.set()
        busy.join()
    for worker in workers:
        worker.join(120)
        assert worker.exitcode == 0


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_workers_forked_while_threads_hold_a_large_grammar():
    fields = {f"k{size}": {"type": "array", "items": {"maxLength": size}} for size in range(1, 2500)}
    grammar = gk.Grammar.from_json_schema({"type": "object", "properties": fields})
    vocabulary = gk.Vocabulary(awkward_tokens(), eos_token_ids=[END])
    done = threading.Event()

    def repeat(job):
        while not done.is_set():
            job()

    jobs = [lambda: (grammar + "x").accepts("{}x"), lambda: gk.compile(grammar, vocabulary)]
    context = multiprocessing.get_context("fork")
    jobs[0]()  # An import that is under way would be locked in the child.
    with ThreadPoolExecutor(2) as threads:
        running = [threads.submit(repeat, job) for job in jobs]
        try:
            for _ in range(4):
                assert not done.wait(0.03)
                worker = context.Process(target=jobs[1], daemon=True)
                worker.start()
                worker.join(60)
                assert worker.exitcode == 0
        finally:
            done.set()
    assert [each.exception() for each in running] == [None, None]
