"""What a character class matches.

An output may be checked by JavaScript or by Python, and they disagree about a few characters: JavaScript
counts the byte order mark as `\\s` and Python four control characters; only Python's dot takes `\\r`. So a
class is worked out once for each *reading*, and keeps the characters on which they agree. `\\s` and `\\S`
then both refuse a disputed character, while `[\\s\\S]` still takes everything. Inside a negative look-around
a match rejects the text, so there a class takes what either reading does.
"""

from functools import lru_cache
from typing import NamedTuple

from grammarkit.expressions.ranges import EVERYTHING, Ranges, complement, intersection, merged, ranges_of
from grammarkit.syntax.regex.unicode import python_class, with_other_cases

_ASCII = {
    "d": ((0x30, 0x39),),
    "w": ((0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)),
    "s": ranges_of(" \t\n\v\f\r"),
}
_AGREED_SPACES = merged(
    [*_ASCII["s"], (0x2000, 0x200A), *ranges_of("\xa0\u1680\u2028\u2029\u202f\u205f\u3000")]
)
_JAVASCRIPT_SPACES = merged([*_AGREED_SPACES, (0xFEFF, 0xFEFF)])
_PYTHON_SPACES = merged([*_AGREED_SPACES, (0x1C, 0x1F), (0x85, 0x85)])
_JAVASCRIPT_DOT = complement(ranges_of("\n\r\u2028\u2029"))
_PYTHON_DOT = complement(ranges_of("\n"))


class Mode(NamedTuple):
    """All that decides the meaning of a piece of a pattern, besides its own text."""

    flags: frozenset[str] = frozenset()
    python: bool = False
    """The pattern belongs to Python's `re` alone, as in Lark, so `\\d` and `\\w` take every script."""
    negated: bool = False
    """Inside an odd number of negative look-arounds."""
    alphabet: Ranges = EVERYTHING
    """No class matches a character outside it."""


# A member of a class: a set of characters, or the letter of a shorthand such as `\\d`, or "." for the dot.
Member = Ranges | str


@lru_cache(maxsize=256)
def class_ranges(members: tuple[Member, ...], inverted: bool, mode: Mode) -> Ranges:
    first, second = (_reading(members, inverted, mode, by_python) for by_python in (False, True))
    agreed = merged(first + second) if mode.negated else intersection(first, second)
    return intersection(agreed, mode.alphabet)


def _reading(members: tuple[Member, ...], inverted: bool, mode: Mode, by_python: bool) -> Ranges:
    ranges = merged(pair for member in members if not isinstance(member, str) for pair in member)
    if "i" in mode.flags:
        ranges = _either_case(ranges, mode, by_python)
    shorthands = [_shorthand(member, mode, by_python) for member in members if isinstance(member, str)]
    ranges = merged(pair for member in (ranges, *shorthands) for pair in member)
    return complement(ranges) if inverted else ranges


def _either_case(ranges: Ranges, mode: Mode, by_python: bool) -> Ranges:
    if "a" not in mode.flags:
        return with_other_cases(ranges, across_ascii=by_python)
    return merged(ranges + with_other_cases(intersection(ranges, _ASCII["w"]), across_ascii=False))


def _shorthand(letter: str, mode: Mode, by_python: bool) -> Ranges:
    if letter == ".":
        if "s" in mode.flags:
            return EVERYTHING
        return _PYTHON_DOT if by_python or mode.python else _JAVASCRIPT_DOT
    if letter.isupper():
        return complement(_shorthand(letter.lower(), mode, by_python))
    if "a" in mode.flags:
        return _ASCII[letter]
    if letter == "s":
        return _PYTHON_SPACES if by_python or mode.python else _JAVASCRIPT_SPACES
    return python_class(letter) if mode.python else _ASCII[letter]
