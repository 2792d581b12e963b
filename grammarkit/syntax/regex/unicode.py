"""Unicode's tables, each found on first use by running a search over every code point."""

import re
from bisect import bisect_left
from collections import defaultdict
from functools import cache, lru_cache

from grammarkit.expressions.ranges import LAST_CODE_POINT, Ranges, merged

_PLANE = 0x10000
_PLANES_WITH_CASE = 2
_PROPERTY_NAME = re.compile(r"[A-Za-z][\w &.=-]{0,80}", re.ASCII)


def _code_points(planes: int = (LAST_CODE_POINT + 1) // _PLANE) -> str:
    """The text whose character at each index has that code. Slices make it 20 times faster than `chr`."""
    utf32 = bytearray(4 * _PLANE * planes)
    utf32[0::4] = bytes(range(256)) * 256 * planes
    utf32[1::4] = b"".join(bytes([row]) * 256 for row in range(256)) * planes
    utf32[2::4] = b"".join(bytes([plane]) * _PLANE for plane in range(planes))
    return utf32.decode("utf-32-le", "surrogatepass")


@cache
def python_class(letter: str) -> Ranges:
    """What Python's `re` matches with `\\d`, `\\s` or `\\w`."""
    return tuple((run.start(), run.end() - 1) for run in re.finditer(rf"\{letter}+", _code_points()))


def property_ranges(name: str) -> Ranges | None:
    """The characters of `\\p{name}`, or `None` if there is no such property."""
    if not _PROPERTY_NAME.fullmatch(name):
        return None
    return _scan_property("LC" if name == "L&" else name)


@lru_cache(maxsize=1024)
def _scan_property(name: str) -> Ranges | None:
    import regex

    try:
        runs = regex.compile(rf"\p{{{name}}}+")
    except (regex.error, ValueError, OverflowError):
        return None
    return tuple((run.start(), run.end() - 1) for run in runs.finditer(_code_points()))


@cache
def _case_partners() -> tuple[list[int], dict[int, list[int]]]:
    """The sorted characters that have another case, and for each the group that differs only in case."""
    groups = defaultdict(list)
    text = _code_points(_PLANES_WITH_CASE)
    for start in range(0, len(text), 128):
        block = text[start : start + 128]
        if block.lower() != block.upper():
            for character in block:
                # Only the dotted capital I has a lower case of two characters, and `re` takes the first.
                groups[character.lower()[0].upper()].append(ord(character))
    partners = {code: group for group in groups.values() if len(group) > 1 for code in group}
    return sorted(partners), partners


def with_other_cases(ranges: Ranges, *, across_ascii: bool) -> Ranges:
    """Add each letter's other cases. `across_ascii` also pairs `k` with the Kelvin sign, and the like."""
    codes, partners = _case_partners()
    added = [
        (partner, partner)
        for low, high in ranges
        for code in codes[bisect_left(codes, low) : bisect_left(codes, high + 1)]
        for partner in partners[code]
        if not low <= partner <= high and (across_ascii or (code < 128) == (partner < 128))
    ]
    return merged([*ranges, *added])
