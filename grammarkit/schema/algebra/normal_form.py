"""Works out the normal form of a term, following the keywords that apply further schemas to the same value.

Each keyword is read twice over: what holds if it passes, and what holds if it fails. A subschema passes if
all its keywords do and fails if any does, so a negation is never taken of anything that was computed. Under
`unsupported="warn"` both readings only ever grow, and so does every combination of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from grammarkit.errors import LimitError
from grammarkit.limits import Limits
from grammarkit.report import Report
from grammarkit.schema.algebra.keywords import KeywordReader
from grammarkit.schema.algebra.on_demand import OnDemand
from grammarkit.schema.algebra.one_of import exactly_one, not_exactly_one
from grammarkit.schema.algebra.operations import Algebra
from grammarkit.schema.algebra.unevaluated import Unevaluated
from grammarkit.schema.dialects import ANNOTATIONS, APPLICATORS, OR_NULL, UNEVALUATED
from grammarkit.schema.reading.lint import warn_of_no_value
from grammarkit.schema.reading.references import References
from grammarkit.schema.strings.patterns import Patterns
from grammarkit.schema.values.shapes import ANY_VALUE, TYPES, Shape, Shapes, Term
from grammarkit.schema.values.terms import Conjunction, Constant, Either, Subschema

_COMBINING = APPLICATORS | UNEVALUATED | {OR_NULL}
_NULL = (TYPES["null"],)
_CONDITIONAL = ANNOTATIONS | {"if", "then", "else"}


def _is_only_if(source: Subschema) -> bool:
    return "if" in source.keywords and _CONDITIONAL.issuperset(source.keywords)


class Normaliser:
    """From the terms of one schema to their shapes. `closing` is `extra_keys=False`."""

    def __init__(self, references: References, limits: Limits, report: Report, closing: bool) -> None:
        self.references = references
        self.report = report
        self._forms = OnDemand(self._work_out)
        self.algebra = Algebra(Patterns(limits, report), limits, self._forms.peek)
        self._reader = KeywordReader(references, self.algebra, limits, report, closing)

    def normal_form(self, term: Term) -> Shapes:
        return self._forms.normal_form(term) if term.shapes is None else term.shapes

    def _work_out(self, term: Term) -> Shapes:
        if type(term) is not Subschema:
            return self._derived(term)
        if _COMBINING.isdisjoint(keywords := term.keywords):
            return self._reader.shapes(term)
        shapes = self._applied(term)
        if not UNEVALUATED.isdisjoint(keywords):
            shapes = self._unevaluated(term).passing(shapes)
        return self.algebra.join(shapes + _NULL) if OR_NULL in keywords else shapes

    def _derived(self, term: Term) -> Shapes:
        if isinstance(term, Conjunction):
            return self.algebra.meet(self._forms.shapes(term.left), self._forms.shapes(term.right))
        if isinstance(term, Constant):
            return self._reader.constants([term.value], term.owner, term.depth)
        if isinstance(term, Either):
            return self._any_of(term.options)
        atom = term.negated()
        if isinstance(atom, Subschema):
            return self._failing(atom)
        return (
            self._none_of(atom.options)
            if isinstance(atom, Either)
            else self.algebra.complement(self._forms.shapes(atom))
        )

    def _applied(self, source: Subschema, context: Shapes = ANY_VALUE) -> Shapes:
        """A subschema without its `unevaluated*`. Keys come in the order of their keywords."""
        shapes = self.algebra.meet(context, self._reader.shapes(source))
        written = [word for word in source.keywords if word in APPLICATORS or word == "properties"]
        own = written.index("properties") if "properties" in written else -1
        for index in (*range(own - 1, -1, -1), *range(own + 1, len(written))):
            try:
                shapes = self._apply(source, written[index], shapes, index < own)
            except LimitError as error:
                error.location = error.location or source.pointer(written[index])
                raise
        return shapes

    def _apply(self, source: Subschema, keyword: str, shapes: Shapes, before: bool) -> Shapes:
        def meet(own: Shapes, added: Shapes) -> Shapes:
            return self.algebra.meet(added, own) if before else self.algebra.meet(own, added)

        if keyword == "oneOf":
            branches = self._reader.branches(source, keyword)
            return exactly_one(self.algebra, self._forms, branches, partial(meet, shapes))
        if keyword == "allOf" and not before:
            for branch in self._reader.branches(source, keyword):
                shapes = self._narrowed(shapes, branch)
            return shapes
        conditions = list(self._conditions(source, keyword))
        for condition in reversed(conditions) if before else conditions:
            shapes = meet(shapes, condition)
        return shapes

    def _narrowed(self, shapes: Shapes, term: Term) -> Shapes:
        """`meet`. The branches of a `oneOf` often overlap by themselves, but not where a key is required."""
        if (
            isinstance(term, Subschema)
            and term.shapes is None
            and _COMBINING.intersection(term.keywords) == {"oneOf"}
        ):
            return self._applied(term, shapes)
        return self.algebra.meet(shapes, self._forms.shapes(term))

    def _conditions(self, source: Subschema, keyword: str) -> Iterator[Shapes]:
        """The keyword passes where all of these hold."""
        if keyword in ("enum", "const"):
            yield self._listed(source, keyword)
        elif keyword == "anyOf":
            yield self._any_of(self._reader.branches(source, keyword))
        elif keyword == "not":
            yield self._forms.failing(self._reader.tested(source, keyword))
        elif keyword == "if":
            yield self._conditional(source, negated=False)
        elif keyword in ("dependencies", "dependentSchemas"):
            for having, without, term in self._reader.dependents(source, keyword):
                yield self.algebra.join(without + self.algebra.meet(having, self._forms.shapes(term)))
        else:
            yield from map(self._forms.shapes, self._reader.branches(source, keyword))

    def _failing(self, source: Subschema) -> Shapes:
        shapes: list[Shape] = [*self.algebra.complement(self._reader.shapes(source))]
        for keyword in source.keywords:
            if keyword in APPLICATORS:
                shapes += self._violations(source, keyword)
        if not UNEVALUATED.isdisjoint(source.keywords):
            shapes += self._unevaluated(source).failing(self._applied(source))
        failing = self.algebra.join(shapes)
        return (
            self.algebra.meet(failing, self.algebra.complement(_NULL))
            if OR_NULL in source.keywords
            else failing
        )

    def _violations(self, source: Subschema, keyword: str) -> Shapes:
        if keyword in ("enum", "const"):
            return self.algebra.complement(self._listed(source, keyword))
        if keyword == "anyOf":
            return self._none_of(self._reader.branches(source, keyword))
        if keyword == "oneOf":
            return not_exactly_one(self.algebra, self._forms, self._reader.branches(source, keyword))
        if keyword == "not":
            return self._forms.shapes(self._reader.tested(source, keyword))
        if keyword == "if":
            return self._conditional(source, negated=True)
        if keyword in ("dependencies", "dependentSchemas"):
            dependents = self._reader.dependents(source, keyword)
            return tuple(
                shape
                for having, _, term in dependents
                for shape in self.algebra.meet(having, self._forms.failing(term))
            )
        return self._any_of([branch.negated() for branch in self._reader.branches(source, keyword)])

    def _listed(self, source: Subschema, keyword: str) -> Shapes:
        values = [source.keywords["const"]] if keyword == "const" else self._reader.sequence(source, keyword)
        if values is not None and (not source.keywords[keyword] or source.keywords.get("type") == "array"):
            warn_of_no_value(source, keyword, self.report)
        return ANY_VALUE if values is None else self._reader.constants(values, source)

    def _conditional(self, source: Subschema, negated: bool) -> Shapes:
        """A chain of `else` and `if` is followed from its top, so that each test is failed once for all."""
        algebra, forms = self.algebra, self._forms
        shapes_of = forms.failing if negated else forms.shapes
        shapes: list[Shape] = []
        rest, chain = ANY_VALUE, {source}
        while True:
            then, otherwise = self._reader.child(source, "then"), self._reader.child(source, "else")
            if then is otherwise:
                break
            test = self._reader.tested(source, "if")
            shapes += algebra.meet(algebra.meet(rest, forms.shapes(test)), shapes_of(then))
            rest = algebra.meet(rest, forms.failing(test))
            if not isinstance(otherwise, Subschema) or otherwise in chain or not _is_only_if(otherwise):
                break
            chain.add(source := otherwise)
        return algebra.join([*shapes, *algebra.meet(rest, shapes_of(otherwise))])

    def _any_of(self, terms: Sequence[Term]) -> Shapes:
        return self.algebra.join([shape for term in terms for shape in self._forms.shapes(term)])

    def _none_of(self, atoms: Sequence[Term]) -> Shapes:
        return self.algebra.meet_all(map(self._forms.failing, atoms))

    def _unevaluated(self, source: Subschema) -> Unevaluated:
        return Unevaluated(self.algebra, self._forms, self._reader, self.report, source)
