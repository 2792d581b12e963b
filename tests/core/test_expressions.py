"""The constructors that the oracle's notation lacks, each against plain enumeration."""

import itertools
import json
import random
import re
from fractions import Fraction

import pytest

from grammarkit import LimitError, Limits, core

LIMITS = Limits()


def reading(pool, expr, text):
    """Whether the text can still become valid, and whether it is."""
    cursor = core.Cursor(core.Program(pool, expr, LIMITS))
    is_alive = cursor.feed(text) == len(text)
    return is_alive, is_alive and cursor.can_stop


@pytest.mark.parametrize("seed", range(20))
def test_characters_are_exactly_the_utf8_of_the_ranges(seed):
    rng = random.Random(seed)
    edges = [0, 0x7F, 0x80, 0x7FF, 0x800, 0xD7FF, 0xE000, 0xFFFF, 0x10000, 0x10FFFF]
    points = [
        min(max(rng.choice(edges) + rng.randint(-5000, 5000) // rng.choice([1, 70, 5000]), 0), 0x10FFFF)
        for _ in range(6)
    ]
    ranges = [tuple(sorted(points[index : index + 2])) for index in (0, 2, 4)]
    pool = core.Pool(LIMITS)
    expr = pool.characters(ranges)
    for code in {*(near + step for near in points + edges for step in range(-70, 70))} & set(range(0x110000)):
        expected = any(low <= code <= high for low, high in ranges) and not 0xD800 <= code <= 0xDFFF
        assert pool.matches(expr, chr(code).encode("utf-8", "surrogatepass")) == expected
    assert not any(
        pool.matches(expr, overlong) for overlong in (b"\xc0\x80", b"\xe0\x80\x80", b"\xf4\x90\x80\x80")
    )


@pytest.mark.parametrize("seed", range(40))
def test_multiples_are_exactly_the_decimals_in_range(seed):
    rng = random.Random(seed)
    scale, step = rng.randint(0, 2), rng.choice([1, 3, 7, 25, 40, 150])
    places = rng.choice([0, scale, scale + 1])
    low, high = sorted(rng.randint(0, 1500) for _ in range(2))
    expected = set()
    for scaled in range(-(-low // step) * step, high + 1, step):
        for digits in range(places + 1):
            text = f"{scaled / 10**scale:.{digits}f}"
            expected |= {text.encode()} if Fraction(text) * 10**scale == scaled else set()
    pool = core.Pool(LIMITS)
    expr = pool.multiples(step, low, high, scale, places)
    assert set(pool.texts(expr, 10**6)) == expected
    assert pool.is_empty(expr) == (not expected)
    for text in rng.sample(sorted(expected), min(10, len(expected))):
        prefix = text[: rng.randrange(len(text))]
        for longer in (prefix + bytes([byte]) for byte in b"0123456789."):
            assert reading(pool, expr, longer)[0] == any(each.startswith(longer) for each in expected)


def test_marks_are_carried_by_distinct_keys_within_the_count():
    pool = core.Pool(LIMITS)
    key = pool.concat([pool.repeat(pool.byte_set(b"ab"), 1, None), pool.literal(b"=")])
    others = [(key, pool.literal(b"%d" % marks), marks) for marks in range(3)]
    expr = pool.members([], [], [], pool.literal(b","), False, others, distinct=True, high=3, marks=3)
    for count in range(1, 5):
        for entries in itertools.product(itertools.product(["a", "b", "ab"], "012"), repeat=count):
            keys, marks = zip(*entries, strict=True)
            is_alive = len(set(keys)) == count and count + len({"1", "2"} - set(marks)) <= 3
            text = ",".join(map("=".join, entries)).encode()
            assert reading(pool, expr, text) == (is_alive, is_alive and {"1", "2"} <= set(marks))


@pytest.mark.parametrize("alphabet", [["a", "b"], ["a", "b", "é", "中"], ["b", "ü"]], ids=json.dumps)
def test_narrowing_keeps_exactly_the_writable_texts(alphabet):
    source = core.Pool(LIMITS)
    letter = source.characters([(0x61, 0x63), (0xE9, 0xEA), (0x4E2D, 0x4E2D)])
    bounded = source.limit_length(
        source.concat([source.repeat(letter, 0, None), source.literal(b"b")]), letter, 3, 3
    )
    root = source.alt([bounded, source.words(["éa".encode(), "üü".encode()]), letter])
    pool = core.Pool(LIMITS)
    narrowed = pool.include_narrowed(source, root, [each.encode() for each in alphabet], {})
    candidates = ("".join(each) for size in range(5) for each in itertools.product(alphabet, repeat=size))
    expected = {text.encode() for text in candidates if re.fullmatch("[a-cé-ê中]{2}b|éa|üü|[a-cé-ê中]", text)}
    assert set(pool.texts(narrowed, 1000)) == expected


def test_equal_structures_are_one_node():
    pool = core.Pool(LIMITS)
    one, two = pool.literal(b"ab"), pool.repeat(pool.literal(b"c"), 2, 5)
    assert pool.alt([one, pool.alt([two, one]), core.NOTHING]) == pool.alt([two, one])
    assert pool.alt([two, pool.repeat(pool.literal(b"c"), 3, 4)]) == two
    assert pool.intersect(one, two) == core.NOTHING


def test_exploring_stops_at_the_limit_on_states():
    pool = core.Pool(Limits(states=1000))
    either = pool.byte_set(b"ab")
    expr = pool.concat([pool.repeat(either, 0, None), pool.literal(b"a"), pool.repeat(either, 24, 24)])
    with pytest.raises(LimitError, match=r"`states` is 1,000.*Limits\(states="):
        pool.dfa(expr)
