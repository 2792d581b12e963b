"""What the code for one JSON type sees of the walk over the whole schema, which is in `document`."""

from __future__ import annotations

from typing import Protocol

from grammarkit.core import Expr, Pool
from grammarkit.report import Report
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.lowering.punctuation import Punctuation
from grammarkit.schema.reading.references import References
from grammarkit.schema.strings.languages import Languages
from grammarkit.schema.strings.spelling import Alphabet
from grammarkit.schema.values.shapes import Shape, Term


class Lowering(Protocol):
    pool: Pool
    punctuation: Punctuation
    ordered: bool  # keys come in the schema's order
    all_keys: bool  # each key that may be null is written
    in_set: bool  # it writes the items of a set, as `Pool.items` needs them
    report: Report
    references: References
    tails: dict[Term, Expr]  # what `tail` has made, to spare the call

    @property
    def normaliser(self) -> Normaliser: ...

    def languages(self, alphabet: Alphabet = ...) -> Languages:
        """In `pool`."""

    def for_set(self) -> Lowering:
        """The same, but `in_set`."""

    def reaches_back(self, expr: Expr) -> bool:
        """Whether the expression holds an array or object that is still being lowered."""

    def value(self, term: Term) -> Expr: ...

    def tail(self, term: Term) -> Expr:
        """A colon and a value."""

    def shape(self, shape: Shape, term: Term = ...) -> Expr:
        """`term` is where the shape comes from, for messages."""
