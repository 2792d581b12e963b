"""Looks for a text that one reading of a grammar takes and another does not."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import heappop, heappush

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.expressions.built import Built
from grammarkit.limits import Limits

_MOST_STATES = 1500


def shortest_difference(wider: Built, narrower: Built, limits: Limits) -> str | None:
    """A shortest text that only `wider` has, if a search of bounded size meets one.

    It reads both grammars together, always going on from the prefix that `wider` can finish soonest.
    """
    pool = Pool(limits)
    start = (pool.include(wider.pool, wider.root), pool.include(narrower.pool, narrower.root))
    queue = [(0, 0, b"", *start)]
    seen = {start}
    for _ in range(_MOST_STATES):
        if not queue:
            break
        _, _, text, wide, narrow = heappop(queue)
        if pool.is_nullable(wide) and not pool.is_nullable(narrow):
            return text.decode()
        for byte, pair in _steps(pool, wide, narrow):
            if pair not in seen:
                seen.add(pair)
                left = pool.shortest(pair[0])
                heappush(queue, (len(text) + 1 + left, left, text + bytes([byte]), *pair))
    return None


def _steps(pool: Pool, wide: Expr, narrow: Expr) -> Iterator[tuple[int, tuple[Expr, Expr]]]:
    """Those with the most readable bytes come first."""
    wides, narrows = (
        {byte: rest for members, rest in pool.branches(expr) for byte in members} for expr in (wide, narrow)
    )
    for byte in sorted(wides, key=lambda byte: (not bytes([byte]).islower(), byte < ord(" "), byte)):
        yield byte, (wides[byte], narrows.get(byte, NOTHING))
