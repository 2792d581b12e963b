"""The faults and warnings of one source. They are collected, so that reading can go on and find them all."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Sequence

from grammarkit.errors import GrammarError, GrammarWarning, Position, UnsupportedError, first_of

MOST_ERRORS = 100
MOST_WARNINGS = 1000
# Comparing takes time in the product of the lengths.
_LONGEST_COMPARED = 60


def brief(value: object) -> str:
    """A value from the schema, short enough for a message."""
    return _BRIEF.repr(value)


class _Brief(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        return "a very large integer" if x.bit_length() > 256 else super().repr_int(x, level)


_BRIEF = _Brief()
_BRIEF.maxstring = 80
_BRIEF.maxlevel = 2


def visible(text: str, keep: str = "") -> str:
    """The text with each control or invisible character, but for those in `keep`, written as an escape."""
    return "".join(c if c.isprintable() or c in keep else repr(c)[1:-1] for c in text)


def shortened(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def quoted(data: bytes) -> str:
    """Bytes for a message. They may end inside a character."""
    return f"`{visible(shortened(data.decode('utf-8', 'backslashreplace'), 200))}`"


def one_of(options: Sequence[str]) -> str:
    *others, last = options
    return f"{', '.join(others)} or {last}" if others else last


def suggestion(
    word: object, known: Iterable[object], shown: Callable[[str], str] = "`{}`".format, likeness: float = 0.6
) -> str | None:
    """A hint that names the known word nearest to this one, whatever its case, if any is near.

    Each comparison takes microseconds, so a caller with many words or a huge list passes only a part.
    """
    close = nearest(word, known, likeness, most=1)
    return f"did you mean {shown(close[0])}?" if close else None


def nearest(word: object, known: Iterable[object], likeness: float = 0.6, most: int = 3) -> list[str]:
    """The known words that are near to this one, whatever their case, the nearest first."""
    from difflib import get_close_matches

    if not isinstance(word, str) or len(word) > _LONGEST_COMPARED:
        return []
    names = (name for name in known if isinstance(name, str))
    candidates = {name.lower(): name for name in names if len(name) <= _LONGEST_COMPARED}
    return [candidates[name] for name in get_close_matches(word.lower(), candidates, most, likeness)]


def place_of(finding: GrammarError | GrammarWarning) -> tuple[float, int]:
    """Sorts by line and column. What has neither comes last, in the order in which it was found."""
    return finding.location if isinstance(finding.location, Position) else (float("inf"), 0)


def raise_all(errors: Iterable[GrammarError], warnings: Sequence[GrammarWarning] = ()) -> None:
    """Raise the faults, if there are any, in the order of the source."""
    if found := sorted(errors, key=place_of):
        raise first_of(found[:MOST_ERRORS], warnings)


class Report:
    """Whoever records a fault goes on as if the keyword at fault were absent."""

    def __init__(self, relax: bool) -> None:
        self.is_bounded = True
        """Whether it stops at `MOST_ERRORS` faults, and drops the warnings past a thousand."""
        self._relax = relax
        self._errors: dict[str, GrammarError] = {}
        self._warnings: dict[GrammarWarning, None] = {}

    @property
    def errors(self) -> tuple[GrammarError, ...]:
        return tuple(self._errors.values())

    @property
    def warnings(self) -> tuple[GrammarWarning, ...]:
        return tuple(self._warnings)

    @property
    def is_full(self) -> bool:
        """Whether further warnings are dropped, so that there is no need to look for them."""
        return len(self._warnings) >= MOST_WARNINGS and self.is_bounded

    @property
    def is_exact(self) -> bool:
        """Whether no keyword can have been left out so far."""
        return not self._relax and not self._errors

    def warn(self, message: str, location: str, hint: str | None = None) -> None:
        if not self.is_full:
            self._warnings[GrammarWarning(message, location, hint)] = None

    def fail(self, error: GrammarError) -> None:
        self._errors.setdefault(str(error), error)
        if len(self._errors) >= MOST_ERRORS and self.is_bounded:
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
            raise_all(errors, self.warnings)
