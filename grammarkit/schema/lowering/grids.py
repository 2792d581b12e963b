"""Decimals that must not be multiples of some steps, neither as text nor once they are rounded to a double.

All multiples of the steps lie on one *grid*, such as the halves for 1.5 and 2. A text on the grid is judged
by arithmetic. Any other is safe if it is too far from the nearest point to become the same double:
`27.000000000000004` is no integer, but `27.000000000000001` is read as 27.

Doubles are evenly spaced between two powers of two, so that margin is one number for each such stretch. Where
the points are doubles themselves it is half the spacing, which loses no double. A point such as 0.3 may lie
anywhere among the texts that round with it, so it needs the whole spacing, which can cost its neighbours.
"""

from __future__ import annotations

from fractions import Fraction
from functools import lru_cache
from math import ceil, floor, log10, nextafter, ulp
from typing import NamedTuple

from grammarkit.core import Pool
from grammarkit.expressions.built import Built
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.schema.lowering.digits import PLACES, decimals, fractions, integers

_MANTISSA_BITS = 52
_SIGNIFICANT_DIGITS = 17  # the most that it takes to write a double
_MOST_GAPS = 8


class Grid(NamedTuple):
    """The multiples of one over `density`, which divides a power of ten."""

    density: int

    @property
    def spacing(self) -> Fraction:
        return Fraction(1, self.density)

    def margin(self, double: float) -> Fraction:
        """Enough for the points up to this one."""
        return Fraction(ulp(double)) / (2 if self.density.bit_count() == 1 else 1)

    @property
    def resolved_up_to(self) -> Fraction:
        """No two points up to here are one double."""
        return Fraction(2) ** (_MANTISSA_BITS + 1 - (self.density - 1).bit_length())


@lru_cache(maxsize=16)
def between_points(grid: Grid) -> Built:
    """The plain decimals that keep their margin from every point.

    Each is a *head* with a fixed number of places, and a *tail* in one of the gaps between two heads. On the
    grid of twentieths the heads are tenths, and the tails keep clear of 0, one half and 1.
    """
    pool, options = Pool(DEFAULT_LIMITS), []
    digits = str(grid.density)
    scale = len(digits) - len(digits.rstrip("0"))
    if (gaps := grid.density // 10**scale) > _MOST_GAPS:
        scale, gaps = scale_of(grid.spacing), 1
    unit, places = 10**scale, max(PLACES - scale, _SIGNIFICANT_DIGITS)
    # A head belongs to the stretch in which its gaps end.
    power = Fraction(1, 2 ** unit.bit_length())
    while power < grid.resolved_up_to:
        first, last = floor(power * unit), floor(2 * power * unit) - 1
        if scale:
            head = decimals(pool, Fraction(first, unit), Fraction(last, unit), scale, scale)
        else:
            head = pool.concat([integers(pool, first, last), pool.literal(b".")])
        # No double is written more finely than this, so the margin is rounded up to it.
        fineness = min(max(_SIGNIFICANT_DIGITS - 1 - floor(log10(power * unit)), 1), places)
        fine, padding = 10**fineness, 10 ** (places - fineness)
        tails = []
        for gap in range(gaps):
            start, end = Fraction(gap, gaps), Fraction(gap + 1, gaps)
            start += unit * grid.margin(float((last + start) / unit))
            end -= unit * grid.margin(nextafter(float((last + end) / unit), 0))
            low = (floor(start * fine) + 1) * padding if first or gap else 1
            high = (ceil(end * fine) - 1) * padding
            tails.append(fractions(pool, low, high, places))
        options.append(pool.concat([head, pool.alt(tails)]))
        power *= 2
    return Built(pool, pool.dfa(pool.alt(options)))


def scale_of(step: Fraction) -> int:
    """How many digits after the point it takes to write the step."""
    return next(scale for scale in range(step.denominator.bit_length()) if 10**scale % step.denominator == 0)
