"""Patterns for the unsigned numbers in a range, built digit by digit.

Between 137 and 582 there are three kinds of text: "1" and then at least "37", one of "234" and then any two
digits, "5" and then at most "82". The digits after a point work the same way, except that a text may stop
early, which is as if it went on with zeros.

Texts of one length compare as their numbers do, by the first digit that differs. So a text is undecided only
while it spells the start of a bound; once it has parted from both, any digits may follow. Each digit of a
bound adds one choice, and the pattern grows with the length of the bounds, not with the width of the range.
"""

from __future__ import annotations

import sys
from fractions import Fraction
from functools import cache
from math import ceil, floor

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.expressions.built import Built
from grammarkit.limits import DEFAULT_LIMITS

DIGITS = b"0123456789"
PLACES = 32  # after the point, so that a model cannot stall there; a step raises it

_MANTISSA_PLACES = 16
_LARGEST_MANTISSA = 10 - Fraction(1, 10**_MANTISSA_PLACES)
_LEAST_EXPONENT = -324
# Where `json.dumps` writes an exponent.
_SMALL = Fraction(5, 10**-_LEAST_EXPONENT), _LARGEST_MANTISSA / 10**5
_LARGE = Fraction(10**16), Fraction(repr(sys.float_info.max))


def integers(pool: Pool, low: int, high: int) -> Expr:
    """Without leading zeros."""
    if low > high:
        return NOTHING
    first, last = str(low), str(high)
    if len(first) == len(last):
        return _span(pool, first, last, len(first))
    options = [
        _span(pool, first, "9" * len(first), len(first)),
        _span(pool, "1".ljust(len(last), "0"), last, len(last)),
    ]
    if len(last) - len(first) > 1:
        rest = pool.repeat(pool.byte_set(DIGITS), len(first), len(last) - 2)
        options.append(pool.concat([pool.byte_set(DIGITS[1:]), rest]))
    return pool.alt(options)


def decimals(pool: Pool, low: Fraction, high: Fraction, places: int, fewest: int = 1) -> Expr:
    """With a point, and `fewest` to `places` digits after it."""
    unit = 10**places
    first, least = divmod(ceil(low * unit), unit)
    last, most = divmod(floor(high * unit), unit)
    if (first, least) > (last, most):
        return NOTHING
    if first == last:
        parts = [(first, first, least, most)]
    else:
        parts = [(first, first, least, unit - 1)] if least else []
        parts += [(last, last, 0, most)] if most < unit - 1 else []
        parts += [(first + (least > 0), last - (most < unit - 1), 0, unit - 1)]
    point = pool.literal(b".")
    return pool.alt(
        [
            pool.concat([integers(pool, a, b), point, fractions(pool, c, d, places, fewest)])
            for a, b, c, d in parts
        ]
    )


def fractions(pool: Pool, low: int, high: int, places: int, fewest: int = 1) -> Expr:
    """The digits after a point. The bounds count in units of the last place."""
    return _span(pool, f"{low:0{places}}", f"{high:0{places}}", fewest) if low <= high else NOTHING


def scientific(pool: Pool, low: Fraction, high: Fraction) -> Expr:
    """With an exponent, in the form and over the ranges in which `json.dumps` writes one."""
    options = []
    for least, most in (_SMALL, _LARGE):
        if low <= least and most <= high:
            options.append(pool.include(*_whole_stretch(least, most)[:2]))
        elif (bottom := max(low, least)) <= (top := min(high, most)):
            options.append(_stretch(pool, bottom, top))
    return pool.alt(options)


@cache
def _whole_stretch(low: Fraction, high: Fraction) -> Built:
    pool = Pool(DEFAULT_LIMITS)
    return Built(pool, _stretch(pool, low, high))


def _stretch(pool: Pool, low: Fraction, high: Fraction) -> Expr:
    options = []
    first, last = _exponent(low), _exponent(high)
    for start, end in {(first, first), (first + 1, last - 1), (last, last)}:
        if start <= end:
            scale = Fraction(10) ** start
            options.append(
                pool.concat([_mantissas(pool, low / scale, high / scale), _exponents(pool, start, end)])
            )
    return pool.alt(options)


def _exponent(value: Fraction) -> int:
    return len(str(floor(value * 10**-_LEAST_EXPONENT))) - 1 + _LEAST_EXPONENT


def _mantissas(pool: Pool, low: Fraction, high: Fraction) -> Expr:
    low, high = max(low, Fraction(1)), min(high, _LARGEST_MANTISSA)
    return pool.alt([integers(pool, ceil(low), floor(high)), decimals(pool, low, high, _MANTISSA_PLACES)])


def _exponents(pool: Pool, first: int, last: int) -> Expr:
    low, high = sorted((abs(first), abs(last)))
    padded = pool.concat([pool.literal(b"0"), integers(pool, low, min(high, 9))])
    digits = pool.alt([padded, integers(pool, max(low, 10), high)])
    return pool.concat([pool.literal(b"e-" if first < 0 else b"e+"), digits])


def _span(pool: Pool, low: str, high: str, fewest: int) -> Expr:
    """Texts of `fewest` or more digits that lie between two of equal length, once padded to it with zeros."""
    size = len(low)
    may_stop = max(fewest, len(low.rstrip("0")))
    shared = next((index for index in range(size) if low[index] != high[index]), size)
    if shared == size:
        zeros = pool.repeat(pool.literal(b"0"), 0, size - may_stop)
        return pool.concat([pool.literal(low[:may_stop].encode()), zeros])
    if not low[shared + 1 :].strip("0") and not high[shared + 1 :].strip("9"):
        options = [_then_any(pool, DIGITS[int(low[shared]) : int(high[shared]) + 1], shared, size, fewest)]
    else:
        options = [
            pool.concat([pool.literal(low[shared].encode()), _at_least(pool, low, shared + 1, fewest)]),
            _then_any(pool, DIGITS[int(low[shared]) + 1 : int(high[shared])], shared, size, fewest),
            pool.concat([pool.literal(high[shared].encode()), _at_most(pool, high, shared + 1, fewest)]),
        ]
    expr = pool.alt([*options, EMPTY if shared >= may_stop else NOTHING])
    for index in reversed(range(shared)):
        expr = pool.concat([pool.literal(low[index].encode()), expr])
        expr = pool.repeat(expr, 0, 1) if index >= may_stop else expr
    return expr


def _any(pool: Pool, start: int, size: int, fewest: int) -> Expr:
    return pool.repeat(pool.byte_set(DIGITS), max(fewest - start, 0), size - start)


def _then_any(pool: Pool, digits: bytes, index: int, size: int, fewest: int) -> Expr:
    return pool.concat([pool.byte_set(digits), _any(pool, index + 1, size, fewest)])


def _at_least(pool: Pool, bound: str, start: int, fewest: int) -> Expr:
    """The digits from `start` on, after those of a lower bound. Its closing zeros ask nothing."""
    end = max(start, len(bound.rstrip("0")))
    expr = _any(pool, end, len(bound), fewest)
    for index in reversed(range(start, end)):
        above = _then_any(pool, DIGITS[int(bound[index]) + 1 :], index, len(bound), fewest)
        expr = pool.alt([pool.concat([pool.literal(bound[index].encode()), expr]), above])
    return expr


def _at_most(pool: Pool, bound: str, start: int, fewest: int) -> Expr:
    """The same for an upper bound. Its closing nines ask nothing, and its closing zeros allow only zeros."""
    size = len(bound)
    end = max(start, len(bound.rstrip(bound[-1]))) if bound[-1] in "09" else size
    if bound[-1] == "9":
        expr = _any(pool, end, size, fewest)
    else:
        expr = pool.repeat(pool.literal(b"0"), max(fewest - end, 0), size - end)
    for index in reversed(range(start, end)):
        below = _then_any(pool, DIGITS[: int(bound[index])], index, size, fewest)
        equal = pool.concat([pool.literal(bound[index].encode()), expr])
        expr = pool.alt([equal, below, EMPTY if index >= fewest else NOTHING])
    return expr
