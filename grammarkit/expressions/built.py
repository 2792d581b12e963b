"""What every front end returns."""

from typing import NamedTuple

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarWarning


class Built(NamedTuple):
    """An expression with the pool that owns it. Nothing adds to the pool once it is shared: copy it first."""

    pool: Pool
    root: Expr
    warnings: tuple[GrammarWarning, ...] = ()
