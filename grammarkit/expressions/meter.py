"""The one meter on which all the work of building a grammar is counted.

A grammar may hold thousands of regexes, and a structural tag thousands of grammars. A limit on each would
multiply, so everything that runs inside `with metered(limits)` is counted together, against two fields of
`Limits`:

    nodes          reading regexes, rules and tags    a unit is about a microsecond
    algebra_work   combining schemas                  a unit is some microseconds: two shapes met, say

Work is never measured by a clock, so a source that fits on one machine fits on all. Where the amount is known
beforehand, pay first, and so refuse at once. The core counts its own steps, since it also runs while
matching; what it explores for a front end is brought onto the meter by `spend_steps`.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token
from typing import Final, Literal

from grammarkit.core import Pool
from grammarkit.errors import GrammarError, LimitError, limit_error
from grammarkit.limits import Limits

Field = Literal["nodes", "algebra_work"]
ALGEBRA: Final = "algebra_work"

_CORE_STEPS_PER_UNIT: dict[Field, int] = {"nodes": 10, ALGEBRA: 100}
_RUNNING: ContextVar["metered | None"] = ContextVar("meter", default=None)


class metered:
    """A context manager. One inside another counts apart, for a part that all grammars share."""

    __slots__ = ("_token", "left", "limits", "paid")
    _token: "Token[metered | None]"

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.left: dict[Field, int] = {"nodes": limits.nodes, ALGEBRA: limits.algebra_work}
        self.paid: set[Hashable] = set()

    def __enter__(self) -> None:
        self._token = _RUNNING.set(self)

    def __exit__(self, *_: object) -> None:
        _RUNNING.reset(self._token)


def spend(units: int, field: Field = "nodes") -> None:
    """Raises `LimitError`, without a location, once the field is used up."""
    if (meter := _RUNNING.get()) is not None:
        meter.left[field] = left = meter.left[field] - units
        if left < 0:
            limit = getattr(meter.limits, field)
            raise limit_error(field, limit - left, limit)


def spend_once(job: Hashable, units: int) -> None:
    """Pay for work whose result is kept."""
    if (meter := _RUNNING.get()) is not None and job not in meter.paid:
        meter.paid.add(job)
        spend(units)


def spend_steps(steps: int, field: Field = "nodes") -> None:
    """Pay for steps of the core, as `Pool.explored` counts them."""
    spend(steps // _CORE_STEPS_PER_UNIT[field], field)


@contextmanager
def paying_for(pool: Pool) -> Iterator[None]:
    """Pay for what the core explores in the block, even if the source then turns out to be at fault."""
    before = pool.explored
    try:
        yield
    except GrammarError as error:
        if not isinstance(error, LimitError):
            spend_steps(pool.explored - before)
        raise
    spend_steps(pool.explored - before)
