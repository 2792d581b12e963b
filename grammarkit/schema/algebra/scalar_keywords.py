"""Reads the keywords of numbers and strings, and checks their values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from decimal import Decimal

from grammarkit.core import NOTHING
from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.report import Report, brief
from grammarkit.schema.algebra.operations import Algebra
from grammarkit.schema.algebra.scalars import EXACT_DOUBLES, as_written, meet_numbers
from grammarkit.schema.dialects import (
    LOOSE_HINT,
    REREAD,
)
from grammarkit.schema.reading.loose import loose_hint
from grammarkit.schema.strings.formats import format_named, warn_of_format
from grammarkit.schema.strings.quotes import QUOTE
from grammarkit.schema.values.shapes import (
    HUGE_COUNT,
    Numbers,
    Pattern,
    Strings,
    Term,
)
from grammarkit.schema.values.terms import Subschema


class ScalarReader:
    """The part of `KeywordReader` that needs no other subschema."""

    def __init__(self, algebra: Algebra, report: Report) -> None:
        self._algebra = algebra
        self._report = report

    def _malformed(self, source: Subschema, keyword: str, expected: str, hint: str | None = None) -> None:
        hint = loose_hint(source, keyword, hint)
        self._report.malformed(source.keywords[keyword], expected, source.pointer(keyword), hint)

    def _count(self, source: Subschema, keyword: str) -> int | None:
        if keyword not in source.keywords:
            return None
        value = source.keywords[keyword]
        number = value if type(value) is int else as_number(value)
        if number is None or number < 0 or (isinstance(number, float) and not number.is_integer()):
            self._malformed(source, keyword, "a non-negative integer")
            return None
        return int(min(number, HUGE_COUNT))

    def _numbers(self, source: Subschema, typed: Numbers) -> Numbers | None:
        keywords = source.keywords
        low, low_open = self._bound(source, "minimum", "exclusiveMinimum", -1)
        high, high_open = self._bound(source, "maximum", "exclusiveMaximum", 1)
        step = None
        if "multipleOf" in keywords:
            divisor = as_number(keywords["multipleOf"])
            if divisor is not None and 0 < divisor < math.inf:
                step = as_written(divisor)
            else:
                self._malformed(source, "multipleOf", "a positive number")
        shape = Numbers(None, typed.integer, low, low_open, high, high_open, step)
        return shape if low < high else meet_numbers(shape, typed)

    def _bound(
        self, source: Subschema, inclusive: str, exclusive: str, sign: int
    ) -> tuple[int | float, bool]:
        """The tighter of two keywords, and whether it is open. `sign` points away from the range."""
        keywords = source.keywords
        bound, is_open = sign * math.inf, False
        for keyword in (inclusive, exclusive):
            if keyword not in keywords:
                continue
            if keyword is exclusive and isinstance(keywords[keyword], bool):  # draft 4's spelling
                is_open = keywords[keyword] and inclusive in keywords
            elif (number := as_number(keywords[keyword])) is None:
                self._malformed(source, keyword, "a number")
            elif sign * number <= sign * bound:
                bound, is_open = number, keyword is exclusive
        return bound, is_open

    def _check_format(self, source: Subschema) -> None:
        name = source.keywords["format"]
        if not isinstance(name, str):
            self._malformed(source, "format", "a string")
        else:
            warn_of_format(
                source,
                name,
                self._report,
                self._algebra.patterns.quotes is not None,
                loose_hint(source, "format"),
            )

    def _strings(self, source: Subschema, others: Sequence[Term]) -> Strings | None:
        """`others` are further schemas that the same string must satisfy."""
        keywords = source.keywords
        low, high = self._count(source, "minLength") or 0, self._count(source, "maxLength")
        matched = []
        if isinstance(name := keywords.get("format"), str) and format_named(name):
            if not self._loses_format(source, (source, *others)):
                matched.append(Pattern(name, is_format=True))
        elif name == QUOTE.text and self._algebra.patterns.quotes is not None:
            matched.append(QUOTE)
        if isinstance(text := keywords.get("pattern"), str):
            matched.append(self._algebra.patterns.add(text, source, "pattern"))
        elif "pattern" in keywords:
            self._malformed(source, "pattern", "a string")
        return Strings(None, low, high, tuple(matched)) if high is None or low <= high else None

    def _loses_format(self, source: Subschema, family: Sequence[Term]) -> bool:
        """Warns if the patterns of some schemas contradict its format. The loose dialect then leaves it out.

        Most validators ignore `format`, so it is the pattern that its author has tried.
        """
        name, algebra = source.keywords["format"], self._algebra
        spend(len(family) // 4, ALGEBRA)
        patterns = [
            algebra.patterns.add(text, term, "pattern")
            for term in family
            if type(term) is Subschema and isinstance(text := term.keywords.get("pattern"), str)
        ]
        if not patterns or not isinstance(name, str) or not format_named(name):
            return False
        low, high = self._count(source, "minLength") or 0, self._count(source, "maxLength")
        alone = Strings(None, low, high, tuple(dict.fromkeys(patterns)))
        both = alone._replace(matched=(Pattern(name, is_format=True), *alone.matched))
        if algebra.languages.inside(both) != NOTHING or algebra.languages.inside(alone) == NOTHING:
            return False
        algebra.patterns.has_warned = True
        clash = (
            f"no string has both the format {brief(source.raw.get(source.spelt('format')))} and the `pattern`"
        )
        if source.scope.is_loose:
            self._report.warn(f"{REREAD}{clash}, so the format is left out", source.pointer("format"))
        else:
            self._report.warn(clash, source.pointer("format"), LOOSE_HINT)
        return source.scope.is_loose


def as_number(value: object) -> int | float | None:
    """A JSON number. A whole one is an `int` wherever a float is exact."""
    if isinstance(value, Decimal) and value.is_finite():
        value = int(value) if value.adjusted() < 400 and value == value.to_integral_value() else float(value)
    if isinstance(value, float) and not math.isnan(value):
        return int(value) if value.is_integer() and abs(value) < EXACT_DOUBLES else float(value)
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else None
