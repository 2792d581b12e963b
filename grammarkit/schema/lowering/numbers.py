"""The text of numbers.

A parser reads digits without a point exactly, and rounds any other text to a double. So each range is kept
twice: as it was given, for integer texts, and pulled in to the nearest doubles inside it, for the rest. That
way `0.99999999999999999999` is not below 1.
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.errors import UnsupportedError
from grammarkit.expressions.built import Built
from grammarkit.limits import Limits
from grammarkit.schema.algebra.scalars import EXACT_DIGITS, EXACT_DOUBLES, as_written, step_of
from grammarkit.schema.lowering.digits import DIGITS, decimals, integers, scientific
from grammarkit.schema.values.shapes import ANY_NUMBER, Numbers

# Digits before and after the point, so that a model cannot stall on them. Bounds and steps raise both.
_WHOLE_DIGITS = 32
_PLACES = 32
_ZERO = Fraction(0)
_LARGEST = 10**400
_LARGEST_DOUBLE = as_written(sys.float_info.max)
_FIRST_EXPONENT = 5  # `json.dumps` writes 0.0001, but 1e-05
_MULTIPLES_BELOW = 10**36  # what `Pool.multiples` can count
_MOST_REMAINDERS = 1000


class _Magnitudes(NamedTuple):
    """The inclusive range of one sign's texts: those without a point or exponent, and those with."""

    least: int
    most: int
    low: Fraction
    high: Fraction


def spell_number(value: int | float, integer: bool) -> str:
    """The usual text of a listed number."""
    if isinstance(value, float):
        return str(int(value)) if integer else json.dumps(value)
    if abs(value) > _LARGEST:
        raise UnsupportedError("a number of more than 400 digits cannot be written")
    return str(value)


def listed_numbers(pool: Pool, values: Iterable[int | float], integer: bool) -> Expr:
    texts = [spell_number(value, integer) for value in values]
    if not integer:
        texts += [f"{value}.0" for value in values if isinstance(value, int) and abs(value) <= EXACT_DOUBLES]
    return pool.words([text.encode() for text in texts])


def cost_of_range(shape: Numbers) -> int:
    """The steps that `ranged_numbers` takes: some for each digit of a bound, and more for each remainder."""
    bounds = (min(abs(bound), _LARGEST) for bound in (shape.low, shape.high) if abs(bound) != math.inf)
    digits = sum(int(bound).bit_length() for bound in bounds) // 3
    places = shape.step.denominator.bit_length() if shape.step else 0
    remainders = sum(min(step.numerator * step.denominator, _MOST_REMAINDERS) for step in shape.not_steps)
    return digits + places + 4 * remainders + (10 if shape.integer else 100)


def ranged_numbers(shape: Numbers, limits: Limits) -> Built:
    """The numbers of a shape that does not list them, as a regular expression in a pool of its own."""
    pool = Pool(limits)
    if shape == ANY_NUMBER:
        return Built(pool, _any_number(pool))
    if shape.integer and shape.step is None and not shape.not_steps:
        return Built(pool, _integer_range(pool, shape))
    positive = _magnitudes(shape.low, shape.low_open, shape.high, shape.high_open)
    negative = _magnitudes(-shape.high, shape.high_open, -shape.low, shape.low_open)
    options = [_unsigned(pool, shape, positive)] if shape.high >= 0 else []
    if shape.low < 0:
        unsigned = _unsigned(pool, shape, negative._replace(least=max(negative.least, 1)))
        options.append(pool.concat([pool.literal(b"-"), unsigned]))
    return Built(pool, pool.alt(options))


def _any_number(pool: Pool) -> Expr:
    digit = pool.byte_set(DIGITS)
    fraction = pool.concat([pool.literal(b"."), pool.repeat(digit, 1, _PLACES)])
    small = pool.concat([pool.literal(b"-"), pool.repeat(digit, 1, 3)])
    large = pool.concat([pool.words([b"", b"+", b"0", b"+0"]), pool.repeat(digit, 1, 2)])
    exponent = pool.concat([pool.byte_set(b"eE"), pool.alt([small, large])])
    whole = integers(pool, 0, 10**_WHOLE_DIGITS - 1)
    usual = pool.concat([whole, pool.repeat(fraction, 0, 1), pool.repeat(exponent, 0, 1)])
    huge = scientific(pool, Fraction(10**100), _LARGEST_DOUBLE)
    return pool.concat([pool.repeat(pool.literal(b"-"), 0, 1), pool.alt([usual, huge])])


def _integer_range(pool: Pool, shape: Numbers) -> Expr:
    positive = integers(pool, *_whole_range(shape.low, shape.low_open, shape.high, shape.high_open))
    least, most = _whole_range(-shape.high, shape.high_open, -shape.low, shape.low_open)
    return pool.alt([positive, pool.concat([pool.literal(b"-"), integers(pool, max(least, 1), most)])])


def _whole_range(low: int | float, low_open: bool, high: int | float, high_open: bool) -> tuple[int, int]:
    """The least and the greatest unsigned integer between two bounds."""
    if low > _LARGEST:
        raise UnsupportedError("a number of more than 400 digits cannot be written")
    least = 0 if low < 0 else _integer_above(low, low_open)
    if high > _LARGEST:
        return least, 10 ** max(_WHOLE_DIGITS, len(str(least)) + 1) - 1
    return least, -_integer_above(-max(high, -1), high_open)


def _magnitudes(low: int | float, low_open: bool, high: int | float, high_open: bool) -> _Magnitudes:
    least, most = _whole_range(low, low_open, high, high_open)
    bottom = _ZERO if low < 0 else _decimal_above(low, low_open)
    top = _LARGEST_DOUBLE if high > _LARGEST else -_decimal_above(-max(high, -1), high_open)
    return _Magnitudes(least, most, bottom, min(top, _LARGEST_DOUBLE))


def _integer_above(bound: int | float, is_open: bool) -> int:
    """The least integer that a lower bound allows, both as it was written and as a double."""
    exact = bound if abs(bound) < EXACT_DOUBLES else max(as_written(bound), Fraction(bound))
    return math.floor(exact) + 1 if is_open else math.ceil(exact)


def _decimal_above(bound: int | float, is_open: bool) -> Fraction:
    """The least decimal that a lower bound still allows once it is rounded to a double."""
    double = float(max(-sys.float_info.max, min(bound, sys.float_info.max)))
    if double < bound or (is_open and (double == bound or as_written(double) <= as_written(bound))):
        double = math.nextafter(double, math.inf)
    return 2 * _LARGEST_DOUBLE if math.isinf(double) else max(as_written(double), as_written(bound))


def _unsigned(pool: Pool, shape: Numbers, magnitudes: _Magnitudes) -> Expr:
    least, most, low, high = magnitudes
    step = step_of(shape)
    if shape.integer:
        high = Fraction(-1)
    # Far from zero a double has no room for a fraction, nor for every multiple.
    plain_high = min(high, Fraction(EXACT_DOUBLES if step or shape.not_steps else most + 1))
    if plain_high == most + 1:
        plain_high -= Fraction(1, 10**_PLACES)
    if step is None:
        plain = pool.alt([integers(pool, least, most), decimals(pool, low, plain_high, _PLACES)])
    else:
        plain = _multiples(pool, magnitudes._replace(high=plain_high), step, explorable=bool(shape.not_steps))
    if shape.not_steps:
        plain = _without_multiples(pool, plain, shape.not_steps)
        high = min(high, min(shape.not_steps) / 2)
    if step is None:
        return pool.alt([plain, scientific(pool, low, high)])
    return plain if shape.not_steps else pool.alt([plain, _tiny_multiples(pool, low, high, step)])


def _tiny_multiples(pool: Pool, low: Fraction, high: Fraction, step: Fraction) -> Expr:
    """Those that `json.dumps` writes with an exponent, where the step is a power of ten."""
    scale = _scale(step)
    if scale < _FIRST_EXPONENT or step * 10**scale != 1:
        return NOTHING
    digit, options = pool.byte_set(DIGITS), []
    for exponent in range(_FIRST_EXPONENT, scale + 1):
        fraction = pool.concat([pool.literal(b"."), pool.repeat(digit, 0, scale - exponent)])
        options.append(pool.concat([digit, pool.repeat(fraction, 0, 1), pool.literal(b"e-%02d" % exponent)]))
    return pool.intersect(scientific(pool, low, high), pool.alt(options))


def _scale(step: Fraction) -> int:
    """How many digits after the point it takes to write the step."""
    return next(scale for scale in range(step.denominator.bit_length()) if 10**scale % step.denominator == 0)


def _multiples(pool: Pool, magnitudes: _Magnitudes, step: Fraction, explorable: bool) -> Expr:
    least, most, low, high = magnitudes
    scale = _scale(step)
    units = int(step * 10**scale)
    if units == 1 or explorable:
        if scale:
            head = decimals(pool, low, high, scale)
        else:
            head = pool.concat([integers(pool, math.ceil(low), math.floor(high)), pool.literal(b".0")])
        padded = pool.concat([head, pool.repeat(pool.literal(b"0"), 0, _PLACES)])
        texts = pool.alt([integers(pool, least, most), padded])
        return texts if units == 1 else pool.intersect(texts, _remainder_automaton(pool, step))
    if max(units, max(least, 1) * 10**scale) >= _MULTIPLES_BELOW:
        raise UnsupportedError("`multipleOf` cannot be enforced on numbers of more than 36 digits")
    whole_step, top = step.numerator, _MULTIPLES_BELOW - 1
    options = [pool.multiples(whole_step, least, min(most, top), 0, 0)] if least <= most else []
    first, last = math.ceil(low * 10**scale), min(math.floor(high * 10**scale), top)
    if first <= last:
        options.append(pool.multiples(units, first, last, scale, max(scale, _PLACES)))
    return pool.alt(options)


def _without_multiples(pool: Pool, texts: Expr, steps: frozenset[Fraction]) -> Expr:
    """Keeps only texts that are short or well clear of every multiple, since others could round to one."""
    digit, point = pool.byte_set(DIGITS), pool.literal(b".")
    safe = [pool.repeat(digit, 1, None), pool.repeat(pool.byte_set(DIGITS + b"."), 1, EXACT_DIGITS + 1)]
    scale, window = max(map(_scale, steps)), EXACT_DIGITS // 2
    if scale < window:
        digits = pool.repeat(digit, window, window)
        clear = pool.excluding(digits, [b"0" * window, b"9" * window])
        whole = pool.repeat(digit, 1, EXACT_DIGITS - window - scale)
        safe.append(
            pool.concat([whole, point, pool.repeat(digit, scale, scale), clear, pool.repeat(digit, 0, None)])
        )
    texts = pool.intersect(texts, pool.alt(safe))
    for step in sorted(steps):
        texts = pool.subtract(texts, _remainder_automaton(pool, step))
    return texts


def _remainder_automaton(pool: Pool, step: Fraction) -> Expr:
    """The plain decimals that are multiples of `step`, with a state for each remainder and decimal place."""
    scale = _scale(step)
    units = int(step * 10**scale)
    if units * (scale + 1) > _MOST_REMAINDERS:
        raise UnsupportedError("a `multipleOf` with this many digits cannot be negated")
    digits = [pool.literal(bytes([digit])) for digit in DIGITS]
    whole = [pool.rule() for _ in range(units)]
    after = [[pool.rule() for _ in range(units)] for _ in range(scale)]
    after.append([pool.repeat(digits[0], 0, None), *[NOTHING] * (units - 1)])

    def state(remainder: int, place: int, following: list[Expr]) -> list[Expr]:
        moves = [
            pool.concat([digits[digit], following[(10 * remainder + digit) % units]]) for digit in range(10)
        ]
        return [*moves, NOTHING if remainder * 10 ** (scale - place) % units else EMPTY]

    for remainder in range(units):
        fraction = pool.concat([pool.literal(b"."), after[0][remainder]])
        pool.define(whole[remainder], pool.alt([*state(remainder, 0, whole), fraction]))
        for place in range(scale):
            pool.define(after[place][remainder], pool.alt(state(remainder, place, after[place + 1])))
    return pool.dfa(whole[0])
