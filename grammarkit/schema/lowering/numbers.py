"""The text of numbers.

A parser reads digits without a point exactly, and rounds any other text to a double. So each range is kept
twice: as it was given, for integer texts, and pulled in to the nearest doubles inside it, for the rest. That
way `0.99999999999999999999` is not below 1.
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Collection, Iterable
from fractions import Fraction
from typing import NamedTuple

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import UnsupportedError
from grammarkit.expressions.built import Built
from grammarkit.limits import Limits
from grammarkit.schema.algebra.scalars import EXACT_DOUBLES, as_written, common_multiple, step_of
from grammarkit.schema.lowering.digits import DIGITS, PLACES, decimals, integers, scientific
from grammarkit.schema.lowering.grids import Grid, between_points, scale_of
from grammarkit.schema.values.shapes import ANY_NUMBER, Numbers

_WHOLE_DIGITS = 32  # so that a model cannot stall on them; a bound raises it
_ZERO = Fraction(0)
_LARGEST = 10**400
_LARGEST_DOUBLE = as_written(sys.float_info.max)
_LEAST_IN_SET = Fraction(1, 10**307)  # Below this a double loses digits, and very different texts are equal.
_FIRST_EXPONENT = 5  # `json.dumps` writes 0.0001, but 1e-05
_COST_OF_MARGINS = 500
_MULTIPLES_BELOW = 10**36  # what `Pool.multiples` can count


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
    """The steps that `ranged_numbers` takes: some for each digit of a bound, and more for non-multiples."""
    bounds = (min(abs(bound), _LARGEST) for bound in (shape.low, shape.high) if abs(bound) != math.inf)
    digits = sum(int(bound).bit_length() for bound in bounds) // 3
    places = shape.step.denominator.bit_length() if shape.step else 0
    margins = _COST_OF_MARGINS + 10 * len(shape.not_steps) if shape.not_steps and not shape.integer else 0
    return digits + places + margins + (10 if shape.integer else 100)


def ranged_numbers(shape: Numbers, limits: Limits, in_set: bool = False) -> Built:
    """The numbers of a shape that does not list them, as a regular expression in a pool of its own."""
    pool = Pool(limits)
    if shape == ANY_NUMBER:
        return Built(pool, _any_number(pool, in_set))
    if shape.integer and shape.step is None and not shape.not_steps:
        return Built(pool, _integer_range(pool, shape))
    tiniest = _LEAST_IN_SET if in_set else _ZERO
    if shape.step and Fraction(1, 10 ** scale_of(shape.step)) < tiniest:
        raise UnsupportedError("among unique items, `multipleOf` cannot be enforced past 307 places")
    positive = _magnitudes(shape.low, shape.low_open, shape.high, shape.high_open)
    negative = _magnitudes(-shape.high, shape.high_open, -shape.low, shape.low_open)
    options = [_unsigned(pool, shape, positive, tiniest)] if shape.high >= 0 else []
    if shape.low < 0:
        unsigned = _unsigned(pool, shape, negative._replace(least=max(negative.least, 1)), tiniest)
        options.append(pool.concat([pool.literal(b"-"), unsigned]))
    return Built(pool, pool.alt(options))


def _any_number(pool: Pool, in_set: bool) -> Expr:
    digit = pool.byte_set(DIGITS)
    fraction = pool.concat([pool.literal(b"."), pool.repeat(digit, 1, PLACES)])
    small = pool.concat([pool.literal(b"-"), pool.repeat(digit, 1, 2 if in_set else 3)])
    large = pool.concat([pool.words([b"", b"+", b"0", b"+0"]), pool.repeat(digit, 1, 2)])
    exponent = pool.concat([pool.byte_set(b"eE"), pool.alt([small, large])])
    whole = integers(pool, 0, 10**_WHOLE_DIGITS - 1)
    usual = pool.concat([whole, pool.repeat(fraction, 0, 1), pool.repeat(exponent, 0, 1)])
    huge = scientific(pool, Fraction(10**100), _LARGEST_DOUBLE)
    tiny = scientific(pool, _LEAST_IN_SET, Fraction(1, 10**99)) if in_set else NOTHING
    return pool.concat([pool.repeat(pool.literal(b"-"), 0, 1), pool.alt([usual, huge, tiny])])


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


def _unsigned(pool: Pool, shape: Numbers, magnitudes: _Magnitudes, tiniest: Fraction) -> Expr:
    least, most, low, high = magnitudes
    step = step_of(shape)
    if shape.integer:
        high = Fraction(-1)
    # Far from zero a double has no room for a fraction, nor for every multiple.
    plain_high = min(high, Fraction(EXACT_DOUBLES if step or shape.not_steps else most + 1))
    if plain_high == most + 1:
        plain_high -= Fraction(1, 10**PLACES)
    if shape.not_steps:
        plain = _non_multiples(pool, magnitudes._replace(high=plain_high), step, shape.not_steps)
        high = min(high, min(shape.not_steps) / 2)
    elif step is None:
        plain = pool.alt([integers(pool, least, most), decimals(pool, low, plain_high, PLACES)])
    else:
        plain = _multiples(pool, magnitudes._replace(high=plain_high), step)
    if step is None:
        return pool.alt([plain, scientific(pool, max(low, tiniest), high)])
    return plain if shape.not_steps else pool.alt([plain, _tiny_multiples(pool, low, high, step)])


def _tiny_multiples(pool: Pool, low: Fraction, high: Fraction, step: Fraction) -> Expr:
    """Those that `json.dumps` writes with an exponent, where the step is a power of ten."""
    scale = scale_of(step)
    if scale < _FIRST_EXPONENT or step * 10**scale != 1:
        return NOTHING
    digit, options = pool.byte_set(DIGITS), []
    for exponent in range(_FIRST_EXPONENT, scale + 1):
        fraction = pool.concat([pool.literal(b"."), pool.repeat(digit, 0, scale - exponent)])
        options.append(pool.concat([digit, pool.repeat(fraction, 0, 1), pool.literal(b"e-%02d" % exponent)]))
    return pool.intersect(scientific(pool, low, high), pool.alt(options))


def _multiples(
    pool: Pool, magnitudes: _Magnitudes, step: Fraction, avoided: Collection[Fraction] = ()
) -> Expr:
    """`avoided` are steps that they must not be multiples of."""
    least, most, low, high = magnitudes
    scale = scale_of(step)
    units = int(step * 10**scale)
    if units == 1 and not avoided:
        if scale:
            head = decimals(pool, low, high, scale)
        else:
            head = pool.concat([integers(pool, math.ceil(low), math.floor(high)), pool.literal(b".0")])
        padded = pool.concat([head, pool.repeat(pool.literal(b"0"), 0, PLACES)])
        return pool.alt([integers(pool, least, most), padded])
    # An integer is a multiple of a fraction in lowest terms exactly if it is one of its numerator.
    whole_steps = sorted({other.numerator for other in avoided})
    scaled_steps = sorted({(other * 10**scale).numerator for other in avoided})
    if max(units, max(least, 1) * 10**scale, *scaled_steps) >= _MULTIPLES_BELOW:
        raise UnsupportedError("`multipleOf` cannot be enforced on numbers of more than 36 digits")
    top, options = _MULTIPLES_BELOW - 1, []
    if least <= most:
        options.append(pool.multiples(step.numerator, least, min(most, top), 0, 0, whole_steps))
    first, last = math.ceil(low * 10**scale), min(math.floor(high * 10**scale), top)
    if first <= last:
        options.append(pool.multiples(units, first, last, scale, max(scale, PLACES), scaled_steps))
    return pool.alt(options)


def _non_multiples(
    pool: Pool, magnitudes: _Magnitudes, step: Fraction | None, avoided: frozenset[Fraction]
) -> Expr:
    """The plain texts of multiples of `step`, if there is one, that are multiples of none of `avoided`."""
    # Only the multiples of a power of ten are a pattern. The grid has to hold those of any other step.
    held = [step] if step and step * 10 ** scale_of(step) != 1 else []
    grid = Grid(math.lcm(*(other.denominator for other in (*avoided, *held))))
    shared = common_multiple(step, grid.spacing) or grid.spacing
    on_grid = NOTHING
    if all(shared % other for other in avoided):
        resolved = magnitudes._replace(high=min(magnitudes.high, grid.resolved_up_to))
        on_grid = _multiples(pool, resolved, shared, avoided)
    if shared == step:
        return on_grid
    between = pool.include(*between_points(grid)[:2])
    if step is not None:
        between = pool.intersect(_multiples(pool, magnitudes, step), between)
    elif magnitudes.low > 0 or magnitudes.high < grid.resolved_up_to:
        between = pool.intersect(decimals(pool, magnitudes.low, magnitudes.high, PLACES), between)
    return pool.alt([on_grid, between])
