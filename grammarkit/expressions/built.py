"""What every front end returns."""

from collections.abc import Sequence
from typing import NamedTuple

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarWarning

# What the source calls some expressions. One may have several names, and a name may come more than once.
Names = Sequence[tuple[Expr, str]]


class Built(NamedTuple):
    """An expression with the pool that owns it. Nothing adds to the pool once it is shared: copy it first."""

    pool: Pool
    root: Expr
    warnings: tuple[GrammarWarning, ...] = ()
    names: Names = ()
