"""`indent`: white space as `json.dumps(indent=n)` writes it.

That depends on how deep a value lies, so an array or object is lowered once for each depth at which it can
stand. There is a last depth, where no more can open, and that is what ends a recursive schema.
"""

from __future__ import annotations

from grammarkit.core import NOTHING, Expr
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.lowering.arrays import lower_array
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.lowering.objects import lower_object
from grammarkit.schema.lowering.punctuation import Indented
from grammarkit.schema.strings.languages import Languages
from grammarkit.schema.strings.spelling import JSON_ALPHABET, Alphabet
from grammarkit.schema.values.shapes import TRUE, Arrays, Objects, Shape, Term

_DEEPEST = 48  # Each takes about ten frames of Python's stack.


class Level:
    """The `Lowering` for what stands within `depth` brackets. All but containers is left to `plain`."""

    def __init__(self, plain: Lowering, indent: int, depth: int = 0) -> None:
        self.pool, self.report, self.references = plain.pool, plain.report, plain.references
        self.ordered, self.all_keys, self.in_set = plain.ordered, plain.all_keys, plain.in_set
        self.punctuation = Indented(plain.pool, indent, depth) if depth else plain.punctuation
        self.tails: dict[Term, Expr] = {}
        self._plain = plain
        self._indent = indent
        self._depth = depth
        self._inner: Level | None = None
        self._for_set: Level | None = None
        self._containers: dict[Shape, Expr] = {}

    @property
    def normaliser(self) -> Normaliser:
        return self._plain.normaliser

    def languages(self, alphabet: Alphabet = JSON_ALPHABET) -> Languages:
        return self._plain.languages(alphabet)

    def for_set(self) -> Lowering:
        if self._for_set is None and not self.in_set:
            self._for_set = Level(self._plain.for_set(), self._indent, self._depth)
        return self._for_set or self

    def reaches_back(self, expr: Expr) -> bool:
        return False  # What it holds lies deeper, and so is lowered apart.

    def value(self, term: Term) -> Expr:
        unindented = self._plain.value(term)  # which finds the term's faults, and knows their places
        shapes = self.normaliser.normal_form(term)
        if not any(isinstance(shape, Arrays | Objects) for shape in shapes):
            return unindented
        return self.pool.alt([self.shape(shape, term) for shape in shapes])

    def tail(self, term: Term) -> Expr:
        expr = self.tails[term] = self.pool.concat((self.punctuation.colon, self.value(term)))
        return expr

    def shape(self, shape: Shape, term: Term = TRUE) -> Expr:
        if not isinstance(shape, Arrays | Objects):
            return self._plain.shape(shape, term)
        if self._depth == _DEEPEST:
            return NOTHING
        if shape not in self._containers:
            inner = self._inner = self._inner or Level(self._plain, self._indent, self._depth + 1)
            if isinstance(shape, Arrays):
                self._containers[shape] = lower_array(inner, shape)
            else:  # A key that is impossible only this deep is no fault of the schema's, so no term is named.
                self._containers[shape] = lower_object(inner, shape, TRUE)
        return self._containers[shape]
