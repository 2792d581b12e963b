"""The regular side of strings: patterns, formats, and the expression for the inside of a string shape.

Validators disagree about a few strings: whether `.` takes a carriage return, what `\\s` is, and whether `$`
matches before a last line feed. Such a string is written neither as a match nor as a failure.
"""

from __future__ import annotations

import re
from functools import lru_cache, partial

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarError, LimitError, Position, UnsupportedError, restated
from grammarkit.expressions.built import Built
from grammarkit.expressions.cache import cached_part
from grammarkit.expressions.meter import metered
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.limits import DEFAULT_LIMITS, Limits
from grammarkit.report import Report, brief
from grammarkit.schema.strings.formats import FORMATS
from grammarkit.schema.strings.spelling import JSON_ALPHABET, Alphabet
from grammarkit.schema.values.shapes import Pattern, Strings, lesser
from grammarkit.schema.values.terms import Subschema
from grammarkit.syntax.regex import compile_pattern

_LONGEST_CACHED = 2000
_LINE_FEED = ((0x0A, 0x0A),)
_POSIX_CLASS = re.compile(
    r"\[:(?:al(?:num|pha)|ascii|blank|cntrl|x?digit|graph|(?:low|upp)er|print|punct|space|word):\]"
)
_DISPUTED = re.compile(r"\.|\\[sS]|\(\?[a-z]*i")  # a dot, white space, or a flag that ignores case


def _compiled(regex: str, search: bool, alphabet: Alphabet, limits: Limits, widest: bool = False) -> Built:
    """The strings that match for every validator or, if `widest`, for any."""
    pool = Pool(limits)
    return Built(
        pool, compile_pattern(pool, regex, limits, search=search, spell=alphabet.spell, widest=widest)
    )


@lru_cache(maxsize=128)
def _format(regex: str, alphabet: Alphabet) -> Built:
    with metered(DEFAULT_LIMITS):
        return _compiled(regex, False, alphabet, DEFAULT_LIMITS)


class Patterns:
    """Compiles each pattern of one schema when it is first needed, and reports those that cannot be used."""

    def __init__(self, pool: Pool, limits: Limits, report: Report) -> None:
        self._pool = pool
        self._limits = limits
        self._report = report
        self._places: dict[Pattern, tuple[Subschema, str, str | None]] = {}
        self._exprs: dict[tuple[Pattern, bool, Alphabet], Expr | None] = {}
        self._insides: dict[tuple[Strings, Alphabet], Expr] = {}

    def add(self, text: str, source: Subschema, keyword: str, name: str | None = None) -> Pattern:
        pattern = Pattern(text)
        self._places.setdefault(pattern, (source, keyword, name))
        return pattern

    def is_usable(self, pattern: Pattern) -> bool:
        return self.expr(pattern) is not None

    def allows(self, pattern: Pattern, text: str, negated: bool = False) -> bool:
        """Whether the text matches the pattern, or fails it if `negated`. An unusable pattern allows all."""
        expr = self.expr(pattern, negated)
        if expr is None:
            return True
        longest = _longest(pattern)
        matches = (longest is None or len(text) <= longest) and self._pool.matches(
            expr, JSON_ALPHABET.encode(text)
        )
        return matches != negated

    def expr(
        self, pattern: Pattern, negated: bool = False, alphabet: Alphabet = JSON_ALPHABET
    ) -> Expr | None:
        """The strings that match, without quotes. `negated` says that the caller wants the rest."""
        key = (pattern, negated, alphabet)
        if key not in self._exprs:
            self._exprs[key] = self._compile(*key)
        return self._exprs[key]

    def inside(self, shape: Strings, alphabet: Alphabet = JSON_ALPHABET) -> Expr:
        """The strings of a shape, without quotes and in one spelling each."""
        pool = self._pool
        if shape.values is not None:
            return pool.words([alphabet.encode(value) for value in shape.values])
        if (shape, alphabet) not in self._insides:
            try:
                self._insides[shape, alphabet] = self._constrained(shape, alphabet)
            except LimitError as error:
                places = (self._places.get(pattern) for pattern in shape.matched + shape.unmatched)
                error.location = error.location or next((at[0].pointer() for at in places if at), None)
                raise
        return self._insides[shape, alphabet]

    def _constrained(self, shape: Strings, alphabet: Alphabet) -> Expr:
        pool, high = self._pool, shape.high
        text: Expr | None = None
        for pattern in shape.matched:
            high = lesser(high, _longest(pattern))
            if (expr := self.expr(pattern, False, alphabet)) is not None:
                text = expr if text is None else pool.intersect(text, expr)
        for pattern in shape.unmatched:
            if (expr := self.expr(pattern, True, alphabet)) is not None:
                text = pool.subtract(
                    pool.repeat(self._character(alphabet), 0, None) if text is None else text, expr
                )
        if high is not None and shape.low > high:
            return NOTHING
        if text is None:
            text = pool.repeat(self._character(alphabet), shape.low, high)
        elif shape.low or high is not None:
            text = pool.limit_length(text, self._character(alphabet), shape.low, high)
        return (
            pool.excluding(text, [alphabet.encode(value) for value in shape.excluded])
            if shape.excluded
            else text
        )

    def _character(self, alphabet: Alphabet) -> Expr:
        return self._pool.include(*_any_character(alphabet)[:2])

    def _compile(self, pattern: Pattern, negated: bool, alphabet: Alphabet) -> Expr | None:
        if pattern.is_format:
            written, recognised = FORMATS[pattern.text][:2]
            built = _format(recognised if negated and recognised else written, alphabet)
            return self._pool.include(built.pool, built.root)
        if posix := _POSIX_CLASS.search(pattern.text):
            source, keyword, name = self._places[pattern]
            message = f"`{posix[0]}` is no POSIX class in JSON Schema: it stands for those very characters"
            self._report.warn(message, source.pointer(keyword, name), "list the members, as in [A-Za-z]")
        widest = negated and _DISPUTED.search(pattern.text) is not None
        build = partial(_compiled, pattern.text, True, alphabet, self._limits, widest)
        try:
            built = cached_part(build.args, build) if len(pattern.text) <= _LONGEST_CACHED else build()
        except GrammarError as error:
            self._refuse(pattern, error)
            return None
        pool = self._pool
        expr = pool.include(built.pool, built.root)
        if negated and "$" in pattern.text:
            return pool.concat((expr, pool.repeat(alphabet.spell(pool, _LINE_FEED), 0, 1)))
        return expr

    def _refuse(self, pattern: Pattern, error: GrammarError) -> None:
        source, keyword, name = self._places[pattern]
        where = source.pointer(keyword, name)
        column = f" at column {error.location.column}" if isinstance(error.location, Position) else ""
        message = f"`{keyword}` {brief(pattern.text)}{column}: {error.message}"
        if isinstance(error, UnsupportedError):
            self._report.unsupported(message, where)
        else:
            self._report.fail(restated(error, message, where))


@lru_cache(maxsize=8)
def _any_character(alphabet: Alphabet) -> Built:
    pool = Pool(DEFAULT_LIMITS)
    return Built(pool, alphabet.spell(pool, EVERYTHING))


def _longest(pattern: Pattern) -> int | None:
    return FORMATS[pattern.text].longest if pattern.is_format else None
