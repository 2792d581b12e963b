"""Finds the faults of many schemas that stand in one document, in time in step with its size.

The schemas of an OpenAPI document refer to one another, often each to nearly all. Building a grammar for each
would be quadratic. Here one `Document` lowers them all, so each subschema is read once, and reports once.

What would end the building of one grammar must not end this. So a subschema that raises is recorded, and
stands for any value from then on. And each schema has a meter of its own, which pays for no other schema that
it refers to: a grammar that needs many of them at once may meet a limit that is not reported here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from grammarkit.core import Expr
from grammarkit.errors import GrammarError, GrammarWarning, LimitError, UnsupportedError
from grammarkit.expressions.meter import metered
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.report import Report
from grammarkit.schema.lowering.document import Document
from grammarkit.schema.reading.references import Retrieve
from grammarkit.schema.sources import as_schema
from grammarkit.schema.values.shapes import ANY_VALUE, FALSE, TRUE, Arrays, Objects, Term
from grammarkit.schema.values.terms import Subschema

_NEGATING = frozenset({"not", "oneOf", "if"})


class _Explained(Exception):
    """A schema has no value because another has none, which has been reported."""


class Survey(Document):
    """`progress` is called once for each schema."""

    has_short_path = False  # It follows references by itself, and cannot go on after an error.

    def __init__(
        self,
        document: object,
        limits: Limits,
        options: SchemaOptions,
        retrieve: Retrieve | None,
        progress: Callable[[], object],
    ) -> None:
        resources = {uri: as_schema(raw, limits) for uri, raw in (options.resources or {}).items()}
        super().__init__(document, limits, options._replace(resources=resources), retrieve)
        self.report.is_bounded = False
        self._any_value = self.value(TRUE)
        self._progress = progress
        self._waiting: set[Term] = set()
        self._meters = [metered(limits)]  # of the schemas that are being lowered, the innermost last
        self._postponed_meters: dict[Arrays | Objects, metered] = {}
        self._exhausted: set[object] = set()  # meters and places, each of which gets one error for a limit
        self._explained: set[Term] = set()
        self._causes: list[Term] = []
        self._empty: set[GrammarError] = set()

    def findings(self, starts: Sequence[str]) -> list[GrammarError | GrammarWarning]:
        """`starts` are references to the schemas. Call it once."""
        self._share_pool(len(starts))
        roots: dict[Term, str] = {}
        for start in starts:
            with self._recording():
                roots.setdefault(self.references.root(start), start)
        self._waiting.update(roots)
        for root in roots:
            with self._recording():
                self.value(root)
                self.define_postponed()
        for _ in range(len(starts) - len(roots) + len(self._waiting)):  # These needed no lowering.
            self._progress()
        self._waiting.clear()
        has_faults = bool(self.report.errors)
        for root in roots:
            with self._recording(), metered(self.limits):
                self._explain_if_empty(root, has_faults)
        return [*self.report.errors, *self.report.warnings]

    def is_malformed(self, finding: GrammarError | GrammarWarning) -> bool:
        """Whether it breaks the standard. Other errors say only that no grammar can be built here."""
        if not isinstance(finding, GrammarError) or isinstance(finding, UnsupportedError | LimitError):
            return False
        return finding not in self._empty and "resources" not in (finding.hint or "")

    def _share_pool(self, schemas: int) -> None:
        """A pool counts its nodes, and all that it has ever explored, so it gets each schema's allowance."""
        shared = {name: min(getattr(self.limits, name) * schemas, 2**62) for name in ("nodes", "step_work")}
        self.pool = self.pool.copy(replace(self.limits, **shared))

    def lower_term(self, term: Term) -> Expr:
        meter = None
        if term in self._waiting:
            self._waiting.remove(term)
            self._progress()
            meter = metered(self.limits)
        return self._or_any_value(term, meter, super().lower_term, term)

    def postpone(self, shape: Arrays | Objects, term: Term) -> Expr:
        self._postponed_meters[shape] = self._meters[-1]
        return super().postpone(shape, term)

    def lower_container(self, shape: Arrays | Objects, term: Term) -> Expr:
        meter = self._postponed_meters.pop(shape, None)
        return self._or_any_value(term, meter, super().lower_container, shape, term)

    def _or_any_value(
        self, term: Term, meter: metered | None, lower: Callable[..., Expr], *arguments: object
    ) -> Expr:
        """An error is caught where it arises, so all that is being lowered around it ends as usual."""
        self._meters.append(meter or self._meters[-1])
        try:
            if meter is None:
                return lower(*arguments)
            with meter:
                return lower(*arguments)
        except GrammarError as error:
            if error.location is None and isinstance(term.atoms[0], Subschema):
                error.location = term.atoms[0].pointer()
            self._record(error)
            if term.shapes is None:
                term.shapes = ANY_VALUE
            return self._any_value
        finally:
            self._meters.pop()

    @contextmanager
    def _recording(self) -> Iterator[None]:
        try:
            yield
        except GrammarError as error:
            self._record(error)

    def _record(self, error: GrammarError) -> None:
        if isinstance(error, LimitError):
            meter = self._meters[-1]
            keys = {error.location, meter} if min(meter.left.values()) < 0 else {error.location}
            is_new = self._exhausted.isdisjoint(keys)
            self._exhausted.update(keys)
            if not is_new:
                return
        self.report.fail(error)

    def _explain_if_empty(self, root: Term, has_faults: bool) -> None:
        """One error for each cause, however many schemas require it. `false` is meant to have no value."""
        if root is FALSE or root in self._explained or not self.pool.is_empty(self.value(root)):
            return
        if isinstance(root, Subschema) and root.keywords.get("not") in ({}, True):
            return
        # `why_empty` takes a hint from the report's warnings, which here are those of other schemas too.
        report, self.report = self.report, Report(relax=False)
        self._causes[:] = [root]
        try:
            error = self.why_empty(root)
            if not (has_faults and self._negates(self._causes[-1])):
                report.fail(error)
                self._empty.add(error)
        except _Explained:
            pass
        finally:
            self.report = report
        self._explained.update(term for term in self._causes if term is not FALSE)

    def has_no_value(self, term: Term) -> bool:
        if term in self._explained:
            raise _Explained
        if is_empty := super().has_no_value(term):
            self._causes.append(term)
        return is_empty

    def _negates(self, term: Term) -> bool:
        """A keyword at fault is left out, which allows more values, but under a negation fewer."""
        pending, seen = list(term.atoms), set()
        while pending:
            source = pending.pop()
            if not isinstance(source, Subschema) or source in seen:
                continue
            seen.add(source)
            keywords = source.keywords
            if not _NEGATING.isdisjoint(keywords):
                return True
            if "$ref" in keywords:
                pending.append(self.references.target(source, "$ref"))
            if isinstance(keywords.get("items"), dict):
                pending.append(self.references.subschema(keywords["items"], source, "items"))
            for keyword in ("allOf", "anyOf"):
                branches = keywords[keyword] if isinstance(keywords.get(keyword), list) else []
                pending += (
                    self.references.subschema(raw, source, keyword, i) for i, raw in enumerate(branches)
                )
        return False
