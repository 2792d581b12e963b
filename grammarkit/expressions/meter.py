"""The one budget from which all the work on a grammar is paid.

A grammar may hold thousands of regexes, and a structural tag thousands of grammars. A limit on each would
multiply, so all the readers and passes that run inside `with metered(limits)` draw on `Limits.nodes`.
Work is counted in nodes: one is about what a microsecond builds. It is never measured by a clock, so a source
that fits on one machine fits on all. Where the amount is known beforehand, pay first, and so refuse at once.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token

from grammarkit.core import Pool
from grammarkit.errors import GrammarError, LimitError, limit_error
from grammarkit.limits import Limits

_CORE_STEPS_PER_NODE = 10
_OPEN: ContextVar["metered | None"] = ContextVar("budget", default=None)


class metered:
    """A context manager. Inside another one it changes nothing."""

    __slots__ = ("_token", "limit", "paid", "spent")
    _token: "Token[metered | None]"

    def __init__(self, limits: Limits) -> None:
        self.limit = limits.nodes
        self.spent = 0
        self.paid: set[Hashable] = set()

    def __enter__(self) -> None:
        self._token = _OPEN.set(_OPEN.get() or self)

    def __exit__(self, *_: object) -> None:
        _OPEN.reset(self._token)


def spend(nodes: int) -> None:
    """Raises `LimitError`, without a location, once the budget is used up."""
    if (account := _OPEN.get()) is not None:
        account.spent += nodes
        if account.spent > account.limit:
            raise limit_error("nodes", account.spent, account.limit)


@contextmanager
def paying_for(pool: Pool) -> Iterator[None]:
    """Pay for what the core explores in the block, even if the source then turns out to be at fault."""
    before = pool.explored
    try:
        yield
    except GrammarError as error:
        if not isinstance(error, LimitError):
            spend((pool.explored - before) // _CORE_STEPS_PER_NODE)
        raise
    spend((pool.explored - before) // _CORE_STEPS_PER_NODE)


def spend_once(job: Hashable, nodes: int) -> None:
    """Pay for work whose result is kept."""
    if (account := _OPEN.get()) is not None and job not in account.paid:
        account.paid.add(job)
        spend(nodes)
