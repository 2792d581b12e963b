import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import grammarkit as gk
from grammarkit.hosts.adapter import Constraint, GrammarCache, Settings, model_vocabulary
from tests.serving.toy import END, SIZE, ids_in, stale_mask, toy_vocabulary


def number(value):
    return Constraint("regex", f"{value:04}")


def compiled_for(cache, constraint):
    return cache.start(constraint)._compiled


def cache_for(grammars):
    size = compiled_for(GrammarCache(toy_vocabulary(), Settings()), number(0)).memory_bytes
    return GrammarCache(toy_vocabulary(), Settings(cache_bytes=int(size * (grammars + 0.5))))


def held_bytes(cache):
    return sum(entry.compiled.memory_bytes for entry in cache._entries.values())


def test_the_least_recently_used_grammar_goes_first():
    cache = cache_for(2)
    first, second = compiled_for(cache, number(1)), compiled_for(cache, number(2))
    assert compiled_for(cache, number(1)) is first
    compiled_for(cache, number(3))
    assert compiled_for(cache, number(1)) is first
    assert compiled_for(cache, number(2)) is not second


def test_a_grammar_that_outgrows_the_bound_is_dropped_and_the_others_stay():
    cache = cache_for(4)
    small = compiled_for(cache, number(1))
    output = cache.start(Constraint("regex", "[ab]*a[ab]{20}"))
    assert len(cache._entries) == 2
    assert output.accept(random.Random(0).choices(b"ab", k=5000))
    assert held_bytes(cache) > cache.settings.cache_bytes
    del output
    assert compiled_for(cache, number(1)) is small
    assert held_bytes(cache) <= cache.settings.cache_bytes


def test_threads_share_a_starved_cache():
    cache = cache_for(3)

    def serve(value):
        return cache.start(number(value)).accept([*b"%04d" % value, END])

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(serve, random.Random(0).choices(range(10), k=400)))
    assert cache._size == sum(entry.size for entry in cache._entries.values()) <= cache.settings.cache_bytes


@pytest.mark.parametrize("pattern", ["a", "(a"])
def test_sequences_that_arrive_together_share_one_reading(monkeypatch, pattern):
    cache, readings, read, arrived = cache_for(0), [], gk.Grammar.from_regex, threading.Barrier(4)

    def read_slowly(*arguments, **keywords):
        readings.append(1)
        (future,) = cache._compiling.values()
        for _ in range(5000):
            if len(future._condition._waiters) == 3:
                break
            time.sleep(0.002)
        return read(*arguments, **keywords)

    def start():
        arrived.wait()
        return cache.start(Constraint("regex", pattern))

    monkeypatch.setattr(gk.Grammar, "from_regex", read_slowly)
    with ThreadPoolExecutor(4) as pool:
        outputs = [pool.submit(start) for _ in range(4)]
    assert {isinstance(output.exception(), gk.GrammarError) for output in outputs} == {pattern == "(a"}
    assert readings == [1] and not cache._compiling


def test_stop_tokens_belong_to_the_request():
    cache, mask = cache_for(2), stale_mask()
    for stop_ids, expected in [((), {END}), ({10, SIZE + 5}, {10}), ({10, END}, {10, END})]:
        output = cache.start(number(1), stop_ids)
        assert output.accept(b"0001")
        output.fill(mask, 0)
        assert ids_in(mask[0]) == expected
    assert len(cache._entries) == 1


def test_tokens_without_logits_are_left_out():
    tokenizers = pytest.importorskip("tokenizers")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({"a": 0, "b": 1}, []))
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(["<end>", "<image>"])
    vocabulary = model_vocabulary(tokenizer, 3, {2})
    assert [vocabulary.token_bytes(token) for token in range(len(vocabulary))] == [b"a", b"b", None]
    assert (vocabulary.eos_token_ids, dict(vocabulary.special_tokens)) == ([2], {"<end>": 2})
    assert gk.compile(gk.Grammar.from_regex("ab"), vocabulary).matcher().forced_tokens() == [0, 1]
