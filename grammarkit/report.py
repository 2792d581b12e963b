"""Collects the faults and warnings of one schema, so that reading can go on and find them all."""

from __future__ import annotations

import reprlib

from grammarkit.errors import GrammarError, GrammarWarning, UnsupportedError, first_of

_MOST_ERRORS = 100
_MOST_WARNINGS = 1000


def brief(value: object) -> str:
    """A value from the schema, short enough for a message."""
    return _BRIEF.repr(value)


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return "a very large integer" if x.bit_length() > 256 else super().repr_int(x, level)


_BRIEF = _Brief()
_BRIEF.maxstring = 80
_BRIEF.maxlevel = 2


class Report:
    """Whoever records a fault goes on as if the keyword at fault were absent."""

    def __init__(self, relax: bool) -> None:
        self._relax = relax
        self._errors: dict[str, GrammarError] = {}
        self._warnings: dict[GrammarWarning, None] = {}

    @property
    def warnings(self) -> tuple[GrammarWarning, ...]:
        return tuple(self._warnings)

    @property
    def is_full(self) -> bool:
        """Whether further warnings are dropped, so that there is no need to look for them."""
        return len(self._warnings) >= _MOST_WARNINGS

    def warn(self, message: str, location: str, hint: str | None = None) -> None:
        if not self.is_full:
            self._warnings[GrammarWarning(message, location, hint)] = None

    def fail(self, error: GrammarError) -> None:
        self._errors.setdefault(str(error), error)
        if len(self._errors) >= _MOST_ERRORS:
            self.raise_errors()

    def malformed(self, value: object, expected: str, location: str, hint: str | None = None) -> None:
        self.fail(GrammarError(f"expected {expected}, not {brief(value)}", location, hint))

    def unsupported(self, reason: str, location: str) -> None:
        """The caller goes on with a looser constraint, which stands only under `unsupported="warn"`."""
        if self._relax:
            self._warnings[GrammarWarning(f"not enforced: {reason}", location)] = None
        else:
            hint = 'pass unsupported="warn" to enforce the rest, and validate this after generation'
            self.fail(UnsupportedError(reason, location, hint))

    def raise_errors(self) -> None:
        """Raise if there was any fault. A malformed schema is reported ahead of an unsupported one."""
        if self._errors:
            errors = sorted(self._errors.values(), key=lambda error: type(error) is UnsupportedError)
            raise self.with_warnings(first_of(errors))

    def with_warnings(self, error: GrammarError) -> GrammarError:
        """For the command line, which shows them too: a misspelt keyword may be the cause."""
        error._warnings = self.warnings
        return error
