"""What every front end returns."""

from collections.abc import Iterable
from typing import NamedTuple

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarWarning

# What the source calls some expressions. One may have several names, and a name may come more than once.
Names = Iterable[tuple[Expr, str]]


class Built(NamedTuple):
    """An expression with the pool that owns it. Nothing adds to the pool once it is shared: copy it first."""

    pool: Pool
    root: Expr
    warnings: tuple[GrammarWarning, ...] = ()
    names: Names = ()
    common_names: Names = ()
    """Those that the front end has for parts of all its grammars, such as `STRING`. Many are not used."""

    @property
    def all_names(self) -> list[tuple[Expr, str]]:
        """Common names come first: a property that is just a string must not rename every string."""
        return [*self.common_names, *self.names]


def include(pool: Pool, built: Built) -> tuple[Expr, list[tuple[Expr, str]]]:
    """A grammar of another pool, rebuilt in this one with its names."""
    names = built.all_names
    root, *parts = pool.include_with_parts(built.pool, built.root, [expr for expr, _ in names])
    return root, [(part, name) for part, (_, name) in zip(parts, names, strict=True) if part != NOTHING]
