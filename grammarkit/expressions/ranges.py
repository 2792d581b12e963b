"""Sets of code points."""

from collections.abc import Iterable

# Inclusive pairs of code points. They are sorted and never touch, so equal sets are equal tuples.
Ranges = tuple[tuple[int, int], ...]

LAST_CODE_POINT = 0x10FFFF
EVERYTHING: Ranges = ((0, LAST_CODE_POINT),)


def merged(pairs: Iterable[tuple[int, int]]) -> Ranges:
    """The union of pairs that come in any order."""
    result: list[tuple[int, int]] = []
    for low, high in sorted(pairs):
        if not result or low > result[-1][1] + 1:
            result.append((low, high))
        elif high > result[-1][1]:
            result[-1] = (result[-1][0], high)
    return tuple(result)


def ranges_of(characters: Iterable[str]) -> Ranges:
    return merged((code, code) for code in map(ord, characters))


def complement(ranges: Ranges) -> Ranges:
    result = []
    start = 0
    for low, high in ranges:
        if low > start:
            result.append((start, low - 1))
        start = high + 1
    if start <= LAST_CODE_POINT:
        result.append((start, LAST_CODE_POINT))
    return tuple(result)


def intersection(left: Ranges, right: Ranges) -> Ranges:
    return complement(merged(complement(left) + complement(right)))


def size(ranges: Ranges) -> int:
    return sum(high - low + 1 for low, high in ranges)
