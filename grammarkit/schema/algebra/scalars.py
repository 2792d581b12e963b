"""Intersection and complement of number and string shapes."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from math import gcd, inf, lcm

from grammarkit.core import NOTHING
from grammarkit.schema.strings.languages import Languages
from grammarkit.schema.values.shapes import Numbers, Strings, lesser

EXACT_DOUBLES = 2**53  # every integer up to this is a double
EXACT_DIGITS = 15  # decimals with no more digits than this round to different doubles
_ONE = Fraction(1)


def as_written(number: int | float) -> Fraction:
    """The decimal that a number's author wrote: 0.1 is a tenth, not the double nearest to it."""
    return Fraction(number if isinstance(number, int) else repr(number))


def step_of(shape: Numbers) -> Fraction | None:
    """What every number of the shape is a multiple of."""
    return common_multiple(shape.step, _ONE) if shape.integer else shape.step


def cost_of_numbers(own: Numbers, other: Numbers) -> int:
    """The steps that one side adds to `meet_numbers`."""
    if own.values is not None:
        return len(own.values) * (1 + 16 * (bool(other.step) + len(other.not_steps))) // 16
    bits = own.step.numerator.bit_length() + own.step.denominator.bit_length() if own.step else 0
    return (1 + (bits // 512) ** 2) * (1 + len(own.not_steps) + len(other.not_steps)) - 1


def cost_of_strings(own: Strings, other: Strings) -> int:
    """The steps that one side adds to `meet_strings`."""
    if own.values is not None:
        return len(own.values) * (1 + 16 * (len(other.matched) + len(other.unmatched))) // 32
    return len(own.excluded) // 128 + len(own.matched) + len(own.unmatched)


def meet_numbers(left: Numbers, right: Numbers) -> Numbers | None:
    integer = left.integer or right.integer
    if right.values is not None:
        left, right = right, left
    if left.values is not None:
        if right.values is not None:
            values = left.values & right.values
        else:
            values = frozenset(value for value in left.values if _has_number(right, value))
        return Numbers(values, integer) if values else None
    low, low_open = max((left.low, left.low_open), (right.low, right.low_open))
    high, high_closed = min((left.high, not left.high_open), (right.high, not right.high_open))
    if low > high or (low == high and (low_open or not high_closed or abs(low) == inf)):
        return None
    step = common_multiple(left.step, right.step)
    shape = Numbers(
        None, integer, low, low_open, high, not high_closed, step, left.not_steps | right.not_steps
    )
    if shape.not_steps and (step := step_of(shape)) and any(step % other == 0 for other in shape.not_steps):
        return None
    return shape


def other_numbers(shape: Numbers) -> Iterator[Numbers]:
    """The numbers outside a shape that was read from keywords, as shapes that may overlap."""
    if shape.values is not None:
        for low, high in pairwise([-inf, *sorted(shape.values), inf]):
            yield Numbers(low=low, low_open=low != -inf, high=high, high_open=high != inf)
        return
    if shape.low != -inf:
        yield Numbers(high=shape.low, high_open=not shape.low_open)
    if shape.high != inf:
        yield Numbers(low=shape.high, low_open=not shape.high_open)
    if step := step_of(shape):
        yield Numbers(not_steps=frozenset({step}))


def meet_strings(left: Strings, right: Strings, languages: Languages) -> Strings | None:
    if right.values is not None:
        left, right = right, left
    if left.values is not None:
        if right.values is not None:
            values = left.values & right.values
        else:
            values = _among(right, left.values, languages)
        return Strings(values) if values else None
    low, high = max(left.low, right.low), lesser(left.high, right.high)
    matched = tuple(dict.fromkeys(left.matched + right.matched))
    unmatched = tuple(dict.fromkeys(left.unmatched + right.unmatched))
    if (high is not None and low > high) or any(pattern in unmatched for pattern in matched):
        return None
    may_conflict = matched and len(matched) + len(unmatched) > 1
    if may_conflict and languages.inside(Strings(matched=matched, unmatched=unmatched)) == NOTHING:
        return None
    return Strings(None, low, high, matched, unmatched, left.excluded | right.excluded)


def other_strings(shape: Strings) -> Iterator[Strings]:
    """The strings outside a shape that was read from keywords, as shapes that may overlap."""
    if shape.values is not None:
        yield Strings(excluded=shape.values)
    if shape.low:
        yield Strings(high=shape.low - 1)
    if shape.high is not None:
        yield Strings(low=shape.high + 1)
    for pattern in shape.matched:
        yield Strings(unmatched=(pattern,))


def has_string(shape: Strings, value: str, languages: Languages) -> bool:
    if shape.values is not None:
        return value in shape.values
    return bool(_among(shape, frozenset((value,)), languages))


def _among(shape: Strings, values: frozenset[str], languages: Languages) -> frozenset[str]:
    """Those that are in a shape which lists none."""
    low, high = shape.low, inf if shape.high is None else shape.high
    if shape.excluded:
        values -= shape.excluded
    if low or high != inf:
        values = frozenset(value for value in values if low <= len(value) <= high)
    for patterns, negated in ((shape.matched, False), (shape.unmatched, True)):
        for pattern in patterns:
            values = languages.allowed(pattern, values, negated) if values else values
    return values


def _has_number(shape: Numbers, value: int | float) -> bool:
    if value < shape.low or (shape.low_open and value == shape.low):
        return False
    if value > shape.high or (shape.high_open and value == shape.high):
        return False
    if shape.integer and value != int(value):
        return False
    if shape.step and as_written(value) % shape.step:
        return False
    return all(as_written(value) % step for step in shape.not_steps)


def common_multiple(left: Fraction | None, right: Fraction | None) -> Fraction | None:
    if left is None or right is None:
        return left or right
    return Fraction(lcm(left.numerator, right.numerator), gcd(left.denominator, right.denominator))
