"""For a front end that writes a schema's values in a style of its own, such as a tool's arguments in XML."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

from grammarkit.core import NOTHING, Expr
from grammarkit.schema.algebra.scalars import meet_strings
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.lowering.objects import EntrySyntax, lower_entries
from grammarkit.schema.reading.references import SIMPLE_TYPES
from grammarkit.schema.strings.spelling import Alphabet
from grammarkit.schema.values.shapes import Objects, Pattern, Shape, Shapes, Strings, Term


class Writer:
    """All that a style may ask of a schema. Every expression is in `pool`."""

    def __init__(self, lowering: Lowering, root: Term) -> None:
        self.pool = lowering.pool
        self.root = root
        self._lowering = lowering

    def shapes(self, term: Term) -> Shapes:
        return self._lowering.normaliser.normal_form(term)

    def of_type(self, term: Term, name: str) -> Term:
        """The term's values that are of one JSON type."""
        return self._lowering.normaliser.algebra.both(term, SIMPLE_TYPES[name])

    def json(self, term: Term) -> Expr:
        """With no white space round it."""
        return self._lowering.value(term)

    def json_of_shape(self, shape: Shape, term: Term) -> Expr:
        """`term` is where the shape comes from, for messages."""
        return self._lowering.shape(shape, term)

    def entries(self, shape: Objects, syntax: EntrySyntax) -> tuple[Expr, bool]:
        """One or more entries of one of the root's shapes, and whether there may also be none."""
        return lower_entries(self._lowering, syntax, shape, self.root)

    def strings(self, shape: Strings, alphabet: Alphabet, without: Iterable[str]) -> Expr:
        """With no quotes, and only those in which none of some regexes is found."""
        writable = Strings(unmatched=tuple(map(Pattern, without)))
        strings = meet_strings(shape, writable, self._lowering.normaliser.algebra.languages)
        return NOTHING if strings is None else self._lowering.languages(alphabet).inside(strings)


# Which texts stand for the values of a schema.
Style: TypeAlias = Callable[[Writer], Expr]
