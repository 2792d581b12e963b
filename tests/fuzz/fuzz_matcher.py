"""Fuzzes the core: the bytes choose a grammar, a vocabulary and a series of calls, which the oracle follows.

    pip install atheris
    pip install . -C cmake.define.GRAMMARKIT_VALIDATE=ON    # the core then checks its invariants
    python -m tests.fuzz.fuzz_matcher CORPUS_FOLDER -max_total_time=600

For coverage of the C++, build it with clang and `GRAMMARKIT_SANITIZE=fuzzer-no-link,address`, and preload
`asan_with_fuzzer.so` from `atheris.path()`.
"""

import random
import sys

import atheris

from grammarkit import core
from tests.core import small
from tests.core.oracle import Oracle
from tests.core.small import STOP


class Draws(random.Random):
    """Takes each choice from one byte of the input, so that a small mutation makes a small change."""

    def __init__(self, data):
        super().__init__(0)
        self.data = iter(data)

    def random(self):
        byte = next(self.data, None)
        return super().random() if byte is None else byte / 256


def check(data):
    maker = small.Maker(data, Draws)
    bodies, tokens, rng = maker.grammar(), maker.vocabulary(), maker.random
    oracle, (pool, root) = Oracle(bodies), small.build(bodies)
    assert pool.is_empty(root) == oracle.is_empty
    if oracle.is_empty:
        return
    program = small.program(pool, root, tokens, cache_bytes=rng.choice([0, 3000, 10**6]))
    needed = core.tokens_needed(core.Matcher(program, [STOP], None))
    budget = rng.choice([None, None, needed, needed + 1, needed + 4, needed + 30])
    matcher, history = core.Matcher(program, [STOP], budget), [[oracle.start()]]
    ids = [index for index, text in enumerate(tokens) if text or 0 < index < 12]
    for _ in range(16):
        charts, mask = history[-1], small.allowed(matcher, len(tokens))
        onward = {index: oracle.read_token(charts, index, tokens[index]) for index in ids}
        expected = {index for index in ids if onward[index]} | ({STOP} if oracle.can_stop(charts) else set())
        assert mask, "a dead end"
        assert mask == expected if budget is None else mask <= expected and len(history) <= budget
        assert {index for index in [STOP, *ids] if matcher.validate_tokens([index])} == mask
        matcher.forced_bytes()
        if rng.random() < 0.2:
            matcher = small.fork(matcher, program)
        if mask == {STOP} or rng.random() < 0.15:
            count = rng.randrange(len(history))
            matcher.rollback(count)
            del history[len(history) - count :]
        else:
            token = rng.choice(sorted(mask - {STOP}))
            assert matcher.accept_token(token)
            history.append(onward[token])
            if len(history[-1]) > 8:  # the oracle would take too long
                return


if __name__ == "__main__":
    atheris.Setup(sys.argv, atheris.instrument_func(check))
    atheris.Fuzz()
