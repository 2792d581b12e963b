"""For a front end that writes a schema's values in a style of its own, such as a tool's arguments in XML."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from grammarkit.core import Expr
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.reading.references import SIMPLE_TYPES
from grammarkit.schema.values.shapes import Shapes, Term


class Writer:
    """What a style starts from. `lowering` writes JSON, with no white space round it, in `pool`."""

    def __init__(self, lowering: Lowering, root: Term) -> None:
        self.pool = lowering.pool
        self.root = root
        self.lowering = lowering

    def shapes(self, term: Term) -> Shapes:
        return self.lowering.normaliser.normal_form(term)

    def of_type(self, term: Term, name: str) -> Term:
        """The term's values that are of one JSON type."""
        return self.lowering.normaliser.algebra.both(term, SIMPLE_TYPES[name])


# Which texts stand for the values of a schema.
Style: TypeAlias = Callable[[Writer], Expr]
