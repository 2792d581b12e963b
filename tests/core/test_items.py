"""`Pool.items` by itself. tests/schema/test_random_sets.py holds its masks against brute force."""

from itertools import product

import pytest

import grammarkit as gk
from grammarkit.core import NOTHING, Pool


def texts_of(pool, expr, text=""):
    found = {text} if pool.is_nullable(expr) else set()
    for members, rest in pool.branches(expr):
        assert not pool.is_empty(rest)
        for byte in members:
            found |= texts_of(pool, rest, text + chr(byte))
    return found


@pytest.mark.parametrize(("low", "high"), [(0, None), (2, 2), (3, None), (4, None)])
def test_all_the_texts_of_a_set(low, high):
    pool = Pool(gk.Limits())
    values = {"1": 1, "1.0": 1, "10": 10, "1e1": 10, "[]": (), "[ ]": ()}
    first, later = pool.words([b"1", b"10"]), pool.words([text.encode() for text in values])
    items = pool.items([([(first, 1)], False), ([(later, 1)], True)], pool.literal(b","), low, high)
    assert texts_of(pool, items) == {
        ",".join(texts)
        for size in range(max(low, 1), (high or 4) + 1)
        for texts in product(values, repeat=size)
        if texts[0] in ("1", "10") and len({values[text] for text in texts}) == size
    }
    assert (items == NOTHING) == (low == 4)


@pytest.mark.parametrize("stages", [[], [([(1, 0)], True)], [([(1, 2)], True), ([], True)]])
def test_stages_that_lead_nowhere_are_refused(stages):
    pool = Pool(gk.Limits())
    with pytest.raises(ValueError, match="each move leads"):
        pool.items(stages, pool.literal(b","), 0, None)


def test_a_set_that_owes_itself_meets_a_limit():
    pool = Pool(gk.Limits(depth=200))
    item = pool.rule()
    items = pool.items([([(item, 1)], False), ([(item, 1)], True)], pool.literal(b","), 2, None)
    pool.define(
        item, pool.alt([pool.byte_set(b"01"), pool.concat([pool.literal(b"["), items, pool.literal(b"]")])])
    )
    with pytest.raises(gk.LimitError, match="depth"):
        pool.is_empty(items)
