"""Reads the keywords of one subschema, and checks their values.

Those that speak of a single JSON type become shapes. Those that apply further schemas become terms.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from types import MappingProxyType
from typing import Any, TypeGuard

from grammarkit.errors import limit_error
from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.limits import Limits
from grammarkit.report import Report
from grammarkit.schema.algebra.operations import Algebra
from grammarkit.schema.algebra.scalar_keywords import ScalarReader, as_number
from grammarkit.schema.dialects import (
    ARRAY_KEYWORDS,
    NUMBER_KEYWORDS,
    OBJECT_KEYWORDS,
    REFERENCES,
    STRING_KEYWORDS,
)
from grammarkit.schema.reading.lint import (
    type_hint,
    warn_of_idle_keywords,
    warn_of_idle_nullable,
    warn_of_no_value,
)
from grammarkit.schema.reading.loose import loose_hint
from grammarkit.schema.reading.references import References, typed_term
from grammarkit.schema.values.presence import ALWAYS, Formula
from grammarkit.schema.values.shapes import (
    ANY_VALUE,
    NO_OTHER_KEYS,
    NOT_OBJECTS,
    TRUE,
    TYPES,
    Arrays,
    Count,
    KeyRule,
    Literals,
    Mentions,
    Numbers,
    Objects,
    Pattern,
    Shape,
    Shapes,
    Strings,
    Term,
)
from grammarkit.schema.values.terms import Constant, Subschema

_RARE_OBJECT_KEYWORDS = OBJECT_KEYWORDS - {"properties", "required", "additionalProperties"}
_RARE_ARRAY_KEYWORDS = ARRAY_KEYWORDS - {"items"}
_CONJUNCTIONS = ("$ref", "allOf")
_LITERALS = {None: "null", True: "true", False: "false"}


class KeywordReader(ScalarReader):
    def __init__(
        self, references: References, algebra: Algebra, limits: Limits, report: Report, closing: bool
    ) -> None:
        super().__init__(algebra, report)
        self._references = references
        self._nesting = limits.nesting
        self._closing = closing

    def shapes(self, source: Subschema) -> Shapes:
        """At most one shape for each type that `type` allows."""
        keywords = source.keywords
        allowed = self._types(source) if "type" in keywords else ANY_VALUE
        if "format" in keywords:
            self._check_format(source)
        if keywords.get("nullable") is True:
            warn_of_idle_nullable(source, self._report)
        shapes: list[Shape] = []
        for shape in allowed:
            kind = type(shape)
            read: Shape | None = shape
            if kind is Objects:
                if not OBJECT_KEYWORDS.isdisjoint(keywords) or (
                    self._closing and "unevaluatedProperties" in keywords
                ):
                    read = self._objects(source)
            elif kind is Strings:
                if not STRING_KEYWORDS.isdisjoint(keywords):
                    read = self._strings(source, self._conjuncts(source) if "format" in keywords else ())
            elif kind is Arrays:
                if not ARRAY_KEYWORDS.isdisjoint(keywords):
                    read = self._arrays(source)
            elif isinstance(shape, Numbers) and not NUMBER_KEYWORDS.isdisjoint(keywords):
                read = self._numbers(source, shape)
            if read is not None:
                shapes.append(read)
        return tuple(shapes)

    def constants(self, values: Sequence[Any], owner: Subschema, depth: int = 0) -> Shapes:
        """The shapes of exactly these values."""
        if values and _all_strings(values):
            # A generator lets other threads run meanwhile.
            return (Strings(frozenset(values if len(values) < 10_000 else (each for each in values))),)
        if depth > self._nesting:
            raise limit_error("nesting", depth, self._nesting, owner.pointer())
        shapes: list[Shape] = []
        # With a shape for each of very many values, Python's collector would hold up the other threads.
        strings: set[str] = set()
        numbers: set[int | float] = set()
        for value in values:
            if value is None or isinstance(value, bool):
                shapes.append(Literals(frozenset({_LITERALS[value]})))
            elif isinstance(value, str):
                strings.add(value)
            elif (number := as_number(value)) is not None and abs(number) != math.inf:
                numbers.add(number)
            elif isinstance(value, list | tuple):
                items = tuple(Constant(item, owner, depth + 1) for item in value)
                shapes.append(Arrays(items, low=len(items), high=len(items), constant=value))
            elif isinstance(value, dict) and _all_strings(value):
                members: dict[str, Term] = {
                    key: Constant(item, owner, depth + 1) for key, item in value.items()
                }
                shapes.append(
                    Objects(
                        MappingProxyType(members), tuple(members), (NO_OTHER_KEYS,), owner, constant=value
                    )
                )
            else:
                self._report.malformed(
                    value, "a JSON value", owner.pointer("enum" if "enum" in owner.keywords else "const")
                )
        if strings:
            shapes.append(Strings(frozenset(strings)))
        if numbers:
            shapes.append(Numbers(frozenset(numbers)))
        if depth:
            spend(3, ALGEBRA)
        return self._algebra.join(shapes)

    def sequence(self, source: Subschema, keyword: str) -> Sequence[Any] | None:
        value = source.keywords[keyword]
        if isinstance(value, list | tuple):
            return value
        self._malformed(source, keyword, "an array")
        return None

    def mapping(self, source: Subschema, keyword: str) -> dict[str, Any]:
        """The value of a keyword that is an object; empty if it is absent."""
        value = source.keywords.get(keyword, {})
        if isinstance(value, dict) and _all_strings(value):
            return value
        self._malformed(source, keyword, "an object with string keys")
        return {}

    def child(self, source: Subschema, keyword: str) -> Term:
        """The value of a keyword that is a schema; `TRUE` if it is absent."""
        if keyword not in source.keywords:
            return TRUE
        return self._references.subschema(source.keywords[keyword], source, keyword)

    def children(self, source: Subschema, keyword: str) -> tuple[Term, ...]:
        values = self.sequence(source, keyword) or ()
        subschema = self._references.subschema
        return tuple([subschema(value, source, keyword, index) for index, value in enumerate(values)])

    def tested(self, source: Subschema, keyword: str) -> Term:
        """The value of `if`, `not` or `contains`."""
        return self._references.tested(source, keyword)

    def branches(self, source: Subschema, keyword: str) -> tuple[Term, ...]:
        """The schemas of `allOf`, `anyOf` or `oneOf`, or the one that a reference leads to."""
        branches = self._as_written(source, keyword)
        if keyword not in _CONJUNCTIONS or not any(map(_has_format, branches)):
            return branches
        family = [source, *self._conjuncts(source)]
        with_patterns = [term for term in family if type(term) is Subschema and "pattern" in term.keywords]
        return tuple(
            term.without("format") if _has_format(term) and self._loses_format(term, with_patterns) else term
            for term in branches
        )

    def _conjuncts(self, source: Subschema) -> list[Term]:
        return [
            term
            for word in _CONJUNCTIONS
            if word in source.keywords
            for term in self._as_written(source, word)
        ]

    def _as_written(self, source: Subschema, keyword: str) -> tuple[Term, ...]:
        if keyword in REFERENCES:
            return (self._references.target(source, keyword),)
        branches = self.children(source, keyword)
        if not branches and keyword != "allOf":
            self._malformed(source, keyword, "an array of at least one schema")
        return branches or (TRUE,)

    def dependents(self, source: Subschema, keyword: str) -> Iterator[tuple[Shapes, Shapes, Term]]:
        """For each dependent schema: the values with its key, those without, and the schema."""
        for name, raw in self.mapping(source, keyword).items():
            if keyword == "dependentSchemas" or not isinstance(raw, list | tuple):
                without = Objects(origin=source, presence=self._algebra.presence.exactly(absent=[name]))
                term = self._references.subschema(raw, source, keyword, name)
                yield (Objects(required=(name,), origin=source),), (*NOT_OBJECTS, without), term

    def _types(self, source: Subschema) -> Shapes:
        names = source.keywords["type"]
        if source.keywords.get("nullable") is True:
            names = [*names, "null"] if isinstance(names, list | tuple) else [names, "null"]
        term = typed_term(names)
        if term is None or term.shapes is None:
            self._malformed(
                source, "type", f"one of {', '.join(TYPES)}, or an array of them", type_hint(names)
            )
            return ANY_VALUE
        if not names:
            warn_of_no_value(source, "type", self._report)
        warn_of_idle_keywords(source, self._report)
        return term.shapes

    def _names(self, value: Any, source: Subschema, keyword: str, name: str | None = None) -> tuple[str, ...]:
        if isinstance(value, list | tuple) and _all_strings(value):
            return tuple(dict.fromkeys(value))
        hint = "list the required keys in the object that holds them" if isinstance(value, bool) else None
        self._report.malformed(
            value, "an array of strings", source.pointer(keyword, name), loose_hint(source, keyword, hint)
        )
        return ()

    def _arrays(self, source: Subschema) -> Arrays | None:
        keywords = source.keywords
        if isinstance(keywords.get("items"), list | tuple):
            prefix, rest = self.children(source, "items"), self.child(source, "additionalItems")
        else:
            prefix, rest = (), self.child(source, "items")
        if _RARE_ARRAY_KEYWORDS.isdisjoint(keywords):
            return Arrays(prefix, rest)
        if "prefixItems" in keywords:
            if prefix:
                self._malformed(source, "items", "one schema beside `prefixItems`")
            prefix = self.children(source, "prefixItems")
        low, high = self._count(source, "minItems") or 0, self._count(source, "maxItems")
        unique = keywords.get("uniqueItems", False)
        if not isinstance(unique, bool):
            self._malformed(source, "uniqueItems", "a boolean")
        counts: tuple[Count, ...] = ()
        if "contains" in keywords:
            least, most = self._count(source, "minContains"), self._count(source, "maxContains")
            counts = (Count(self.tested(source, "contains"), 0, 1 if least is None else least, most),)
        if high is not None and low > high:
            return None
        return Arrays(prefix, rest, low, high, counts, source if unique is True else None)

    def _objects(self, source: Subschema) -> Objects | None:
        keywords, subschema = source.keywords, self._references.subschema
        declared = self.mapping(source, "properties")
        properties = {name: subschema(value, source, "properties", name) for name, value in declared.items()}
        required = self._names(keywords["required"], source, "required") if "required" in keywords else ()
        rules: tuple[KeyRule, ...] = ()
        if keywords.get("additionalProperties") is False:
            rules = (NO_OTHER_KEYS,)
        elif (others := self.child(source, "additionalProperties")) is not TRUE:
            rules = (KeyRule(others),)
        shape = Objects(MappingProxyType(properties), required, rules, source)
        patterns: tuple[Pattern, ...] = ()
        if not _RARE_OBJECT_KEYWORDS.isdisjoint(keywords):
            if "patternProperties" in keywords:
                shape, patterns = self._with_patterns(source, shape)
            shape = shape._replace(
                presence=self._dependencies(source),
                names=self.child(source, "propertyNames"),
                low=self._count(source, "minProperties") or 0,
                high=self._count(source, "maxProperties"),
            )
        if self._closing and not source.scope.testing:
            names = frozenset([*properties, *required, *self._algebra.presence.names(shape.presence)])
            speaks = (
                "additionalProperties" in keywords or "unevaluatedProperties" in keywords or shape.relaxed
            )
            shape = shape._replace(
                mentions=Mentions(names, frozenset(patterns), "properties" in keywords, speaks)
            )
        return shape if shape.high is None or shape.low <= shape.high else None

    def _with_patterns(self, source: Subschema, shape: Objects) -> tuple[Objects, tuple[Pattern, ...]]:
        """Also the patterns that can be used. Without one, which keys are "additional" is not known."""
        algebra = self._algebra
        rules = []
        patterns = []
        relaxed = False
        for text, value in self.mapping(source, "patternProperties").items():
            pattern = algebra.patterns.add(text, source, "patternProperties", text)
            if not algebra.patterns.is_usable(pattern):
                relaxed = True
                continue
            patterns.append(pattern)
            if (term := self._references.subschema(value, source, "patternProperties", text)) is not TRUE:
                rules.append(KeyRule(term, pattern))
        properties = {
            name: algebra.both(term, algebra.value_by_rules(rules, name))
            for name, term in shape.properties.items()
        }
        if shape.rules and not relaxed:
            rules.append(shape.rules[0]._replace(unmatched=tuple(patterns)))
        shape = Objects(MappingProxyType(properties), shape.required, tuple(rules), source, relaxed=relaxed)
        return shape, tuple(patterns)

    def _dependencies(self, source: Subschema) -> Formula:
        presence, formula = self._algebra.presence, ALWAYS
        for keyword in ("dependencies", "dependentRequired"):
            implications = []
            for name, value in self.mapping(source, keyword).items():
                if keyword == "dependentRequired" or isinstance(value, list | tuple):
                    absent = presence.exactly(absent=[name])
                    implications.append(
                        presence.either(absent, presence.exactly(self._names(value, source, keyword, name)))
                    )
            for implication in reversed(implications):  # later keys are tested later, so this copies least
                formula = presence.both(implication, formula)
        return formula


def _has_format(term: Term) -> TypeGuard[Subschema]:
    return type(term) is Subschema and "format" in term.keywords


def _all_strings(values: Any) -> bool:
    try:
        "".join(values)
    except TypeError:
        return False
    return True
