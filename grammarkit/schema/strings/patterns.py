"""Compiles the patterns and formats of one schema, each into a pool of its own.

Validators disagree about a few strings: whether `.` takes a carriage return, what `\\s` is, and whether `$`
matches before a last line feed. Such a string is written neither as a match nor as a failure.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import NamedTuple

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarError, Position, UnsupportedError, restated
from grammarkit.expressions.built import Built
from grammarkit.expressions.cache import cached_part
from grammarkit.expressions.meter import metered
from grammarkit.expressions.quotes import quotes_of
from grammarkit.limits import DEFAULT_LIMITS, Limits
from grammarkit.report import Report, brief
from grammarkit.schema.dialects import REREAD, with_loose_hint
from grammarkit.schema.strings.formats import format_named
from grammarkit.schema.strings.quotes import QUOTE
from grammarkit.schema.strings.spelling import JSON_ALPHABET, Alphabet
from grammarkit.schema.values.shapes import Pattern, Strings
from grammarkit.schema.values.terms import Subschema
from grammarkit.syntax.regex import compile_pattern, compile_search
from grammarkit.syntax.regex.foreign import translated

_LONGEST_CACHED = 2000
_POSIX_CLASS = re.compile(r"\[:\^?[a-z]{4,6}:\]")
_DISPUTED = re.compile(r"\.|\\[sS]|\(\?[a-z]*i")  # a dot, white space, or a flag that ignores case
_LITERAL = re.compile(r"/.+/[a-z]*", re.DOTALL)  # as JavaScript's source has it
_COUNT = re.compile(r"\{[0-9,]*(?:9|[0-9]{2})[0-9,]*\}")  # one that may be worth keeping apart


class Compiled(NamedTuple):
    """The texts of `root` that have `low` to `high` characters."""

    pool: Pool
    root: Expr
    low: int = 0
    high: int | None = None


def _searching(regex: str, alphabet: Alphabet, limits: Limits, widest: bool, bounded: bool) -> Compiled:
    """The strings that match for every validator or, if `widest`, for any."""
    pool, spell = Pool(limits), alphabet.spell
    if bounded:
        return Compiled(pool, *compile_search(pool, regex, limits, spell=spell, widest=widest))
    return Compiled(pool, compile_pattern(pool, regex, limits, search=True, spell=spell, widest=widest))


@lru_cache(maxsize=128)
def _format(regex: str, alphabet: Alphabet, longest: int | None) -> Compiled:
    pool = Pool(DEFAULT_LIMITS)
    with metered(DEFAULT_LIMITS):
        return Compiled(pool, compile_pattern(pool, regex, DEFAULT_LIMITS, spell=alphabet.spell), 0, longest)


class Patterns:
    """Compiles each pattern of one schema when it is first needed, and reports those that cannot be used."""

    def __init__(self, limits: Limits, report: Report) -> None:
        # The string shapes that some `Languages` has built, for the others to copy.
        self.explored: dict[tuple[Strings, Alphabet], Built] = {}
        self.quotes: str | None = None  # the text that `QUOTE` matches the stretches of
        self.has_warned = False  # If so, what was built from them is not for other schemas.
        self._limits = limits
        self._report = report
        self._places: dict[Pattern, tuple[Subschema, str, str | None]] = {}
        self._uses: dict[Pattern, list[tuple[Subschema, str, str | None]]] = {}
        self._remarks: dict[Pattern, Callable[[str], None]] = {}  # what to report at the pointer of each use
        self._compiled: dict[tuple[Pattern, bool, Alphabet, bool], Compiled | None] = {}

    def add(self, text: str, source: Subschema, keyword: str, name: str | None = None) -> Pattern:
        pattern = Pattern(text)
        self._places.setdefault(pattern, (source, keyword, name))
        self._uses.setdefault(pattern, []).append((source, keyword, name))
        if pattern in self._remarks:
            self._remarks[pattern](source.pointer(keyword, name))
        return pattern

    def _remark(self, pattern: Pattern, report_at: Callable[[str], None]) -> None:
        """A pattern is compiled once, and its fault stands wherever it is written."""
        self._remarks[pattern] = report_at
        for source, keyword, name in self._uses[pattern]:
            report_at(source.pointer(keyword, name))

    def pointer(self, patterns: Iterable[Pattern]) -> str | None:
        """The subschema that holds the first of these to have been read from one."""
        return next(
            (self._places[pattern][0].pointer() for pattern in patterns if pattern in self._places), None
        )

    def is_usable(self, pattern: Pattern) -> bool:
        return self.compiled(pattern, False, JSON_ALPHABET, bounded=True) is not None

    def is_spoilt_by_slashes(self, pattern: Pattern) -> bool:
        """Whether it is written as `/^a$/i`, and so matches nothing."""
        if pattern not in self._places or not _LITERAL.fullmatch(pattern.text):
            return False
        compiled = self.compiled(pattern, False, JSON_ALPHABET, bounded=True)
        return compiled is not None and compiled.pool.is_empty(compiled.root)

    def compiled(self, pattern: Pattern, negated: bool, alphabet: Alphabet, bounded: bool) -> Compiled | None:
        """The strings that match, without quotes.

        `negated` says that the caller wants the rest, and `bounded` that it wants any length kept apart.
        """
        key = (pattern, negated, alphabet, bounded and _COUNT.search(pattern.text) is not None)
        if key not in self._compiled:
            self._compiled[key] = self._compile(*key)
        return self._compiled[key]

    def quoted(self, pool: Pool, alphabet: Alphabet, low: int = 1, high: int | None = None) -> Expr:
        return quotes_of(pool, self.quotes or "", self._limits, alphabet.encode, low, high)

    def _compile(self, pattern: Pattern, negated: bool, alphabet: Alphabet, bounded: bool) -> Compiled | None:
        if pattern == QUOTE:
            return Compiled(pool := Pool(self._limits), self.quoted(pool, alphabet))
        if pattern.is_format:
            known = format_named(pattern.text)
            assert known is not None
            written, recognised, longest, _ = known
            if negated:
                return _format(recognised or written, alphabet, None)
            return _format(written, alphabet, longest)
        place = self._places.get(pattern)  # One of our own has none, and can only meet a limit.
        text = meant = pattern.text
        try:
            if place and place[0].scope.is_loose:
                text = meant = translated(text, self._limits)
            elif place:
                meant = self._as_meant(text)
            widest = negated and _DISPUTED.search(text) is not None
            build = partial(_searching, text, alphabet, self._limits, widest, bounded)
            compiled = cached_part(build.args, build) if len(text) <= _LONGEST_CACHED else build()
        except GrammarError as error:
            if place is None:
                raise
            self._refuse(pattern, error, text, meant)
            return None
        if place:
            self._warn_of_classes(pattern, text, meant)
        return compiled

    def _as_meant(self, text: str) -> str:
        """What the loose dialect would compile. The same text, if it would refuse it."""
        try:
            return translated(text, self._limits)
        except GrammarError as error:
            if type(error) is not GrammarError:
                raise
            return text

    def _warn_of_classes(self, pattern: Pattern, text: str, meant: str) -> None:
        hint: str | None = "list the members, as in [A-Za-z]"
        if text != pattern.text:
            message, hint = f"{REREAD}{brief(pattern.text)} has the character classes of Go and Java", None
        elif posix := _POSIX_CLASS.search(text):
            message = f"`{posix[0]}` is no POSIX class in JSON Schema: it stands for those very characters"
        elif text != meant:
            message = f"the character classes of {brief(text)} do not mean here what they do in Java"
        else:
            return
        self.has_warned = True
        hint = hint if text == meant else with_loose_hint(hint)
        self._remark(pattern, lambda where: self._report.warn(message, where, hint))

    def _refuse(self, pattern: Pattern, error: GrammarError, text: str, meant: str) -> None:
        """`text` is what was being compiled."""
        keyword = self._places[pattern][1]
        place = error.location if text == pattern.text else None
        column = f" at column {place.column}" if isinstance(place, Position) else ""
        message = f"`{keyword}` {brief(pattern.text)}{column}: {error.message}"
        if isinstance(error, UnsupportedError):
            self._remark(pattern, partial(self._report.unsupported, message))
        else:
            fault = restated(error, message, None)
            fault.hint = fault.hint if text == meant else with_loose_hint(fault.hint)
            self._remark(pattern, lambda where: self._report.fail(restated(fault, message, where)))
