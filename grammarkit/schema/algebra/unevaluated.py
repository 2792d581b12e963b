"""`unevaluatedProperties` and `unevaluatedItems`, which depend on every branch that a value satisfies.

    {"anyOf": [{"properties": {"a": A}}, {"properties": {"b": B}}], "unevaluatedProperties": false}

allows both keys only where both branches pass. So the values are split into *cases*, one for each set of keys
(or items) that the branches can evaluate together, and in each the keyword acts like `additionalProperties`.

To pass, it is enough that each value falls in the case of all that it evaluates, and in none that evaluates
more. It may also fall in smaller ones: they forbid more, so they add no value to the union. That spares the
complement of each branch. To fail, a value must fall in its own case only, and the split has to be `exact`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.report import Report
from grammarkit.schema.algebra.keywords import KeywordReader
from grammarkit.schema.algebra.on_demand import OnDemand
from grammarkit.schema.algebra.operations import Algebra
from grammarkit.schema.dialects import REFERENCES
from grammarkit.schema.values.shapes import (
    ANY_VALUE,
    TRUE,
    Arrays,
    KeyRule,
    Objects,
    Pattern,
    Shape,
    Shapes,
    Term,
)
from grammarkit.schema.values.terms import Either, Subschema

_DEEPEST = 40
_KINDS: dict[str, type] = {"unevaluatedProperties": Objects, "unevaluatedItems": Arrays}


class _Evaluated(NamedTuple):
    everything: bool = False
    names: frozenset[str] = frozenset()
    patterns: frozenset[Pattern] = frozenset()
    prefix: int = 0
    contained: tuple[Term, ...] = ()

    def union(self, other: _Evaluated) -> _Evaluated:
        if self.everything or other.everything:
            return _EVERYTHING
        contained = tuple(dict.fromkeys(self.contained + other.contained))
        prefix = max(self.prefix, other.prefix)
        return _Evaluated(False, self.names | other.names, self.patterns | other.patterns, prefix, contained)


_Cases: TypeAlias = dict[_Evaluated, Shapes]

_NOTHING = _Evaluated()
_EVERYTHING = _Evaluated(everything=True)
_NO_CASES: _Cases = {_NOTHING: ANY_VALUE}


@dataclass
class Unevaluated:
    """Applies the two keywords of one subschema to the values that its other keywords allow."""

    algebra: Algebra
    forms: OnDemand
    reader: KeywordReader
    report: Report
    source: Subschema

    def passing(self, shapes: Shapes) -> Shapes:
        kinds = [kind for keyword, kind in _KINDS.items() if keyword in self.source.keywords]
        result = [shape for shape in shapes if type(shape) not in kinds]
        for values, condition in self._conditions(shapes, exact=False):
            result += self.algebra.meet(values, (condition,))
        return self.algebra.join(result)

    def failing(self, shapes: Shapes) -> Iterator[Shape]:
        for values, condition in self._conditions(shapes, exact=True):
            yield from self.algebra.meet(values, self.algebra.complement((condition,)))

    def _conditions(self, shapes: Shapes, exact: bool) -> Iterator[tuple[Shapes, Shape]]:
        source = self.source
        for keyword, kind in _KINDS.items():
            values = tuple(shape for shape in shapes if type(shape) is kind)
            if keyword not in source.keywords or not values:
                continue
            rest = self.reader.child(source, keyword)
            cases = (
                {_EVERYTHING: values}
                if rest is TRUE
                else _Splitter(self, keyword, exact).split(source, values)
            )
            for evaluated, case in cases.items():
                if evaluated.everything:
                    yield case, Objects() if kind is Objects else Arrays()
                elif kind is Objects:
                    rule = KeyRule(rest, None, tuple(sorted(evaluated.patterns)))
                    declared = MappingProxyType(dict.fromkeys(sorted(evaluated.names), TRUE))
                    yield case, Objects(declared, (), (rule,), source)
                else:
                    item = Either((rest, *evaluated.contained)) if evaluated.contained else rest
                    yield case, Arrays((TRUE,) * evaluated.prefix, item)


class _Splitter:
    """Finds the cases of one of the two keywords. Each applicator is a factor of their product."""

    def __init__(self, owner: Unevaluated, keyword: str, exact: bool) -> None:
        self._algebra = owner.algebra
        self._forms = owner.forms
        self._reader = owner.reader
        self._report = owner.report
        self._keyword = keyword
        self._exact = exact
        self._known: dict[Term, _Cases] = {}
        self._depth = 0

    def split(self, source: Subschema, values: Shapes) -> _Cases:
        """The cases of values that pass the subschema."""
        cases = {self._own(source): values}
        for keyword in source.keywords:
            for factor in (
                self._factors(source, keyword) if _EVERYTHING not in cases or len(cases) > 1 else ()
            ):
                cases = self._product(cases, factor)
        return cases

    def _own(self, source: Subschema) -> _Evaluated:
        algebra, keywords = self._algebra, source.keywords
        if self._keyword == "unevaluatedItems":
            is_tuple = isinstance(keywords.get("items"), list | tuple)
            if ("additionalItems" if is_tuple else "items") in keywords:
                return _EVERYTHING
            prefix = keywords["items"] if is_tuple else keywords.get("prefixItems")
            counts = (
                "contains" in keywords and "prefixItems" in source.scope.dialect.keywords
            )  # since 2020-12
            contained = (self._reader.tested(source, "contains"),) if counts else ()
            return _Evaluated(
                prefix=len(prefix) if isinstance(prefix, list | tuple) else 0, contained=contained
            )
        if "additionalProperties" in keywords:
            return _EVERYTHING
        texts = self._reader.mapping(source, "patternProperties")
        patterns = [algebra.patterns.add(text, source, "patternProperties", text) for text in texts]
        usable = frozenset(filter(algebra.patterns.is_usable, patterns))
        if len(usable) < len(patterns) and not self._exact:
            return _EVERYTHING
        return _Evaluated(names=frozenset(self._reader.mapping(source, "properties")), patterns=usable)

    def _factors(self, source: Subschema, keyword: str) -> Iterator[_Cases]:
        if keyword == "allOf" or keyword in REFERENCES:
            yield from map(self._cases, self._reader.branches(source, keyword))
        elif keyword == "anyOf":
            for branch in self._reader.branches(source, keyword):
                if list(self._cases(branch)) != [_NOTHING]:
                    skipped = self._forms.failing(branch) if self._exact else ANY_VALUE
                    yield self._merge(self._where_passing(branch), {_NOTHING: skipped})
        elif keyword == "oneOf":
            yield self._merge(*map(self._where_passing, self._reader.branches(source, keyword)))
        elif keyword == "if":
            test = self._reader.tested(source, keyword)
            then, otherwise = (self._cases(self._reader.child(source, word)) for word in ("then", "else"))
            failed = self._product({_NOTHING: self._forms.failing(test)}, otherwise)
            yield self._merge(self._product(self._where_passing(test), then), failed)
        elif keyword in ("dependencies", "dependentSchemas"):
            for having, without, term in self._reader.dependents(source, keyword):
                yield self._merge(self._product({_NOTHING: having}, self._cases(term)), {_NOTHING: without})

    def _cases(self, term: Term) -> _Cases:
        if not isinstance(term, Subschema):
            return _NO_CASES
        if term not in self._known:
            if self._keyword in term.keywords:
                return {_EVERYTHING: ANY_VALUE}
            if self._depth == _DEEPEST:
                reason = f"`{self._keyword}` cannot see through more than {_DEEPEST} levels of schemas"
                self._report.unsupported(reason, term.pointer())
                return _NO_CASES if self._exact else {_EVERYTHING: ANY_VALUE}
            self._depth += 1
            self._known[term] = self.split(term, ANY_VALUE)
            self._depth -= 1
        return self._known[term]

    def _where_passing(self, term: Term) -> _Cases:
        return self._product({_NOTHING: self._forms.shapes(term)}, self._cases(term))

    def _product(self, lefts: _Cases, rights: _Cases) -> _Cases:
        spend(len(lefts) * len(rights), ALGEBRA)
        meet = self._algebra.meet
        return self._merge(*({a.union(b): meet(lefts[a], rights[b])} for a in lefts for b in rights))

    def _merge(self, *groups: _Cases) -> _Cases:
        merged: dict[_Evaluated, list[Shape]] = {}
        for group in groups:
            for evaluated, shapes in group.items():
                merged.setdefault(evaluated, []).extend(shapes)
        return {evaluated: self._algebra.join(shapes) for evaluated, shapes in merged.items() if shapes}
