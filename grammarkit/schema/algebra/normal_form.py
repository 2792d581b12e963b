"""Works out the normal form of a term, following the keywords that apply further schemas to the same value.

Each keyword is read twice over: what holds if it passes, and what holds if it fails. A subschema passes if
all its keywords do and fails if any does, so a negation is never taken of anything that was computed. Under
`unsupported="warn"` both readings only ever grow, and so does every combination of them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from grammarkit.errors import LimitError
from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.limits import Limits
from grammarkit.report import Report
from grammarkit.schema.algebra.keywords import KeywordReader
from grammarkit.schema.algebra.one_of import exactly_one, not_exactly_one
from grammarkit.schema.algebra.operations import Algebra
from grammarkit.schema.algebra.unevaluated import Unevaluated
from grammarkit.schema.dialects import APPLICATORS, REFERENCES, UNEVALUATED
from grammarkit.schema.reading.references import References, cycle_error
from grammarkit.schema.strings.patterns import Patterns
from grammarkit.schema.values.shapes import (
    ANY_VALUE,
    NOT_OBJECTS,
    TRUE,
    Negation,
    Objects,
    Shape,
    Shapes,
    Term,
)
from grammarkit.schema.values.terms import Conjunction, Constant, Either, Subschema

# How many terms may wait for one another on Python's stack. Longer chains are worked out from the far end.
_DEEPEST = 40
_COMBINING = APPLICATORS | UNEVALUATED


class _Cycle(Exception):
    """A term's normal form is needed to work out that same normal form."""


class _TooDeep(Exception):
    """Carries a term that has to be worked out first."""


class Normaliser(Algebra):
    def __init__(
        self, references: References, patterns: Patterns, limits: Limits, report: Report, closing: bool
    ) -> None:
        super().__init__(patterns)
        self.references = references
        self.reader = KeywordReader(references, self, limits, report, closing)
        self.report = report
        self._open: list[Term] = []
        self._peeking = False
        self._hidden: set[Term] = set()

    def normal_form(self, term: Term) -> Shapes:
        """`shapes`, for callers outside the algebra."""
        pending = [term]
        while term.shapes is None:
            try:
                self.shapes(pending[-1])
                pending.pop()
            except _TooDeep as deep:
                spend(_DEEPEST + len(pending) // 16, ALGEBRA)
                if deep.args[0] in pending:
                    raise cycle_error(_source_of(deep.args[0])) from None
                pending.append(deep.args[0])
            except _Cycle as cycle:
                raise cycle_error(_source_of(cycle.args[0])) from None
        return term.shapes

    def shapes(self, term: Term) -> Shapes:
        if term.shapes is not None:
            return term.shapes
        stack = self._open
        if term in stack:
            raise _Cycle(term)
        if len(stack) == _DEEPEST:
            raise _TooDeep(stack[_DEEPEST // 2])
        stack.append(term)
        try:
            term.shapes = self._passing(term) if type(term) is Subschema else self._derived(term)
        finally:
            stack.pop()
        return term.shapes

    def peek(self, term: Term) -> Shapes | None:
        if term.shapes is not None or term in self._hidden:
            return term.shapes
        was_peeking, self._peeking = self._peeking, True
        try:
            return self.shapes(term)
        except (_Cycle, _TooDeep) as obstacle:
            # Give up a deep look as a whole. Its last steps, unable to look further, would prune nothing.
            if was_peeking and isinstance(obstacle, _TooDeep):
                raise
            self._hidden.add(term)
            return None
        finally:
            self._peeking = was_peeking

    def failing(self, atom: Term) -> Shapes:
        return self.shapes(atom.negated())

    def any_of(self, terms: Sequence[Term]) -> Shapes:
        return self.join([shape for term in terms for shape in self.shapes(term)])

    def none_of(self, atoms: Sequence[Term]) -> Shapes:
        shapes = ANY_VALUE
        for atom in atoms:
            shapes = self.meet(shapes, self.failing(atom))
        return shapes

    def branches(self, source: Subschema, keyword: str) -> tuple[Term, ...]:
        """The schemas of `allOf`, `anyOf` or `oneOf`, or the one that a reference leads to."""
        if keyword in REFERENCES:
            return (self.references.target(source, keyword),)
        branches = self.reader.children(source, keyword)
        if not branches and keyword != "allOf":
            self.report.malformed(
                source.keywords[keyword], "an array of at least one schema", source.pointer(keyword)
            )
        return branches or (TRUE,)

    def dependents(self, source: Subschema, keyword: str) -> Iterator[tuple[Shapes, Shapes, Term]]:
        """For each dependent schema: the values with its key, those without, and the schema."""
        for name, raw in self.reader.mapping(source, keyword).items():
            if keyword == "dependentSchemas" or not isinstance(raw, list | tuple):
                without = Objects(origin=source, presence=self.presence.exactly(absent=[name]))
                term = self.references.subschema(raw, source, keyword, name)
                yield (Objects(required=(name,), origin=source),), (*NOT_OBJECTS, without), term

    def _derived(self, term: Term) -> Shapes:
        if isinstance(term, Conjunction):
            return self.meet(self.shapes(term.left), self.shapes(term.right))
        if isinstance(term, Constant):
            return self.reader.constants([term.value], term.owner, term.depth)
        if isinstance(term, Either):
            return self.any_of(term.options)
        atom = term.negated()
        if isinstance(atom, Subschema):
            return self._failing(atom)
        return self.none_of(atom.options) if isinstance(atom, Either) else self.complement(self.shapes(atom))

    def _passing(self, source: Subschema) -> Shapes:
        if _COMBINING.isdisjoint(source.keywords):
            return self.reader.shapes(source)
        shapes = self._applied(source)
        return (
            shapes if UNEVALUATED.isdisjoint(source.keywords) else Unevaluated(self, source).passing(shapes)
        )

    def _applied(self, source: Subschema, context: Shapes = ANY_VALUE) -> Shapes:
        """A subschema without its `unevaluated*`. Keys come in the order of their keywords."""
        shapes = self.meet(context, self.reader.shapes(source))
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
            return self.meet(added, own) if before else self.meet(own, added)

        if keyword == "oneOf":
            branches = self.branches(source, keyword)
            return exactly_one(self, branches, [meet(shapes, self.shapes(branch)) for branch in branches])
        if keyword == "allOf" and not before:
            for branch in self.branches(source, keyword):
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
        return self.meet(shapes, self.shapes(term))

    def _conditions(self, source: Subschema, keyword: str) -> Iterator[Shapes]:
        """The keyword passes where all of these hold."""
        if keyword in ("enum", "const"):
            yield self._listed(source, keyword)
        elif keyword == "anyOf":
            yield self.any_of(self.branches(source, keyword))
        elif keyword == "not":
            yield self.failing(self.references.tested(source, keyword))
        elif keyword == "if":
            yield self._conditional(
                source, self.reader.child(source, "then"), self.reader.child(source, "else")
            )
        elif keyword in ("dependencies", "dependentSchemas"):
            for having, without, term in self.dependents(source, keyword):
                yield self.join(without + self.meet(having, self.shapes(term)))
        else:
            yield from map(self.shapes, self.branches(source, keyword))

    def _failing(self, source: Subschema) -> Shapes:
        shapes: list[Shape] = [*self.complement(self.reader.shapes(source))]
        for keyword in source.keywords:
            if keyword in APPLICATORS:
                shapes += self._violations(source, keyword)
        if not UNEVALUATED.isdisjoint(source.keywords):
            shapes += Unevaluated(self, source).failing(self._applied(source))
        return self.join(shapes)

    def _violations(self, source: Subschema, keyword: str) -> Shapes:
        if keyword in ("enum", "const"):
            return self.complement(self._listed(source, keyword))
        if keyword == "anyOf":
            return self.none_of(self.branches(source, keyword))
        if keyword == "oneOf":
            return not_exactly_one(self, self.branches(source, keyword))
        if keyword == "not":
            return self.shapes(self.references.tested(source, keyword))
        if keyword == "if":
            then, otherwise = self.reader.child(source, "then"), self.reader.child(source, "else")
            return self._conditional(source, then.negated(), otherwise.negated())
        if keyword in ("dependencies", "dependentSchemas"):
            dependents = self.dependents(source, keyword)
            return tuple(
                shape for having, _, term in dependents for shape in self.meet(having, self.failing(term))
            )
        return self.any_of([branch.negated() for branch in self.branches(source, keyword)])

    def _listed(self, source: Subschema, keyword: str) -> Shapes:
        values = [source.keywords["const"]] if keyword == "const" else self.reader.sequence(source, keyword)
        return ANY_VALUE if values is None else self.reader.constants(values, source)

    def _conditional(self, source: Subschema, then: Term, otherwise: Term) -> Shapes:
        if then is otherwise:
            return self.shapes(then)
        test = self.references.tested(source, "if")
        passed = self.meet(self.shapes(test), self.shapes(then))
        return self.join(passed + self.meet(self.failing(test), self.shapes(otherwise)))


def _source_of(term: Term) -> Subschema:
    """A subschema behind a term that takes part in a cycle."""
    pending = [term]
    while not isinstance(term := pending.pop(), Subschema):
        if isinstance(term, Negation):
            pending.append(term.negated())
        elif isinstance(term, Either | Conjunction):
            pending += term.options if isinstance(term, Either) else term.atoms
    return term
