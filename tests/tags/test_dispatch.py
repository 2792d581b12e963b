"""Free text and triggers, against a plain search of the text."""

import itertools
import random

import pytest

from grammarkit import Limits
from grammarkit.core import Cursor, Pool, Program
from grammarkit.expressions.dispatch import Route, free_text, text_dispatch

LIMITS = Limits()
TEXTS = ["".join(letters) for length in range(7) for letters in itertools.product("aé1", repeat=length)]


def words(rng, most):
    return ["".join(rng.choices("aé", k=rng.randint(1, 4))) for _ in range(rng.randint(0, most))]


def occurrences(patterns, text):
    return [start for start in range(len(text)) if text.startswith(tuple(patterns), start)]


def fits(text, bodies, excludes, loop):
    """A trigger fires if, once it is written, no other has been written that starts earlier."""
    if not occurrences([*bodies, *excludes], text):
        return True
    for start, (trigger, body) in itertools.product(range(len(text)), bodies.items()):
        written = text[: start + len(trigger)]
        if text.startswith(trigger + body, start) and occurrences(bodies, written)[0] == start:
            rest = text[len(written + body) :]
            if not occurrences(excludes, written) and (
                fits(rest, bodies, excludes, True) if loop else not rest
            ):
                return True
    return False


@pytest.mark.parametrize("seed", range(60))
def test_overlapping_triggers_and_excludes(seed):
    rng = random.Random(seed)
    bodies = {trigger: "1" * index for index, trigger in enumerate(words(rng, 3))}
    excludes, loop = words(rng, 1), rng.random() < 0.7
    pool = Pool(LIMITS)
    routes = [Route(trigger, pool.literal(body.encode())) for trigger, body in bodies.items()]
    root = text_dispatch(pool, routes, LIMITS, excludes=excludes, loop=loop)
    expected = [text for text in TEXTS if fits(text, bodies, excludes, loop)]
    program = Program(pool, root, LIMITS)

    def accepts(data):
        cursor = Cursor(program)
        return cursor.feed(data) == len(data) and cursor.can_stop

    assert [text for text in TEXTS if accepts(text.encode())] == expected


@pytest.mark.parametrize("seed", range(20))
def test_free_text_counts_characters(seed):
    excludes = words(random.Random(seed), 3)
    pool = Pool(LIMITS)
    texts = free_text(pool, excludes, LIMITS, max_chars=4)
    for text in TEXTS:
        assert pool.matches(texts, text.encode()) == (len(text) <= 4 and not occurrences(excludes, text))


@pytest.mark.parametrize("data", [b"\xc3", b"\xa9", b"\xed\xa0\x80", b"\xc0\xaf", b"\xff"])
def test_free_text_is_utf8(data):
    pool = Pool(LIMITS)
    assert not pool.matches(free_text(pool, ["é!"], LIMITS), data)
