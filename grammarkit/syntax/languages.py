"""Regular languages that more than one notation builds."""

from collections.abc import Sequence

from grammarkit.core import EMPTY, Expr, Pool
from grammarkit.syntax.rules.nodes import literal


def any_bytes(pool: Pool, least: int = 0) -> Expr:
    return pool.repeat(pool.byte_set(bytes(range(256))), least, None)


def first_matches(pool: Pool, regular: Expr) -> Expr:
    """The texts that do not begin with a shorter one."""
    return pool.subtract(regular, pool.concat([regular, any_bytes(pool, 1)]))


def substrings(pool: Pool, chunks: Sequence[str]) -> Expr:
    """Any run of neighbouring chunks, or none."""
    runs = [EMPTY]  # from each chunk on, last first
    for chunk in filter(None, reversed(chunks)):
        runs.append(pool.concat([literal(pool, chunk), pool.repeat(runs[-1], 0, 1)]))
    return pool.alt(runs)
