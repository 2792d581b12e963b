"""What every front end returns."""

from collections.abc import Sequence
from typing import NamedTuple

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarWarning

# What the source calls some expressions. One may have several names, and a name may come more than once.
Names = Sequence[tuple[Expr, str]]


class Built(NamedTuple):
    """An expression with the pool that owns it. Nothing adds to the pool once it is shared: copy it first."""

    pool: Pool
    root: Expr
    warnings: tuple[GrammarWarning, ...] = ()
    names: Names = ()


def include(pool: Pool, built: Built) -> tuple[Expr, Names]:
    """A grammar of another pool, rebuilt in this one with its names."""
    root, *parts = pool.include_with_parts(built.pool, built.root, [expr for expr, _ in built.names])
    return root, [(part, name) for part, (_, name) in zip(parts, built.names, strict=True) if part != NOTHING]
