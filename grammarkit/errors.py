"""What grammarkit raises and warns of, each with the place in the source that caused it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

_Fault = TypeVar("_Fault", bound="GrammarError")


class Position(NamedTuple):
    """A place in a text. Lines and columns count characters from 1."""

    line: int
    column: int

    @classmethod
    def at(cls, text: str, offset: int) -> Position:
        """The position of `text[offset]`."""
        return cls(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset))

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}"


# A position in a text, or a JSON pointer written as a URI fragment: "#/properties/name".
Location = Position | str


def _describe(message: str, location: Location | None, hint: str | None) -> str:
    place = "" if location is None else f"{location}: "
    if len(place) > 200:
        place = f"{place[:60]} ... {place[-120:]}"
    advice = "" if hint is None else f" (hint: {hint})"
    return place + message + advice


class GrammarkitError(Exception):
    """The root of every error that grammarkit defines."""


class GrammarError(GrammarkitError, ValueError):
    """A fault in a schema, regex or grammar."""

    def __init__(self, message: str, location: Location | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.location = location
        self.hint = hint
        self._others: tuple[GrammarError, ...] = ()
        self._warnings: tuple[GrammarWarning, ...] = ()

    @property
    def errors(self) -> tuple[GrammarError, ...]:
        """Every fault that was found in the source, starting with this one."""
        return (self, *self._others)

    def __str__(self) -> str:
        return _describe(self.message, self.location, self.hint)


class UnsupportedError(GrammarError):
    """The source is valid, but asks for something that cannot be enforced."""


class LimitError(GrammarError):
    """The source needs more than a field of `Limits` allows.

    The three attributes are `None` for a bound that no field sets, such as the size of a thread's stack.
    """

    field: str | None = None
    """The name of the field."""
    limit: int | None = None
    """Its value."""
    amount: int | None = None
    """How much was needed at least. Work stops at the limit, so more may be."""


def limit_error(field: str, amount: int, limit: int, location: Location | None = None) -> LimitError:
    """The error for needing `amount` of the resource that `Limits.<field>` bounds."""
    error = LimitError(
        f"the limit `{field}` is {limit:,}, and at least {amount:,} is needed",
        location,
        hint=f"pass limits=grammarkit.Limits({field}=...) to raise it",
    )
    error.field, error.limit, error.amount = field, limit, amount
    return error


def stack_error(levels: int) -> LimitError:
    """The error for running out of a thread's stack before `Limits.depth`."""
    return LimitError(
        f"the stack of this thread holds only {levels:,} levels of the grammar's depth, and more are needed",
        hint="use a thread that was started after a larger threading.stack_size(...)",
    )


def recursion_error(what: str, depth: int, nesting: int) -> LimitError:
    """The error for a text that a library's recursive parser gave up on, which it may before `nesting`."""
    if depth > nesting:
        return limit_error("nesting", depth, nesting)
    return LimitError(f"{what} is nested too deeply to read: it has {depth:,} levels")


def restated(error: _Fault, message: str, location: Location | None) -> _Fault:
    """A fault of a part, as a fault of the source that holds the part. It keeps its class and its facts."""
    twin = type(error)(message, location, error.hint)
    vars(twin).update(vars(error) | vars(twin))
    return twin


def first_of(errors: Sequence[GrammarError], warnings: Sequence[GrammarWarning] = ()) -> GrammarError:
    """The error to raise for several faults: the first, which lists them all in `errors`."""
    first, *others = errors
    first._others, first._warnings = tuple(others), tuple(warnings)  # noqa: SLF001
    return first


def warnings_beside(error: GrammarError) -> tuple[GrammarWarning, ...]:
    """Those found in the same source. The command line shows them, as a misspelt keyword may be the cause."""
    return error._warnings  # noqa: SLF001


class GrammarWarning(str):
    """Something a careful author would want to know: a readable sentence that also carries its parts."""

    message: str
    location: Location | None
    hint: str | None

    def __new__(
        cls, message: str, location: Location | None = None, hint: str | None = None
    ) -> GrammarWarning:
        warning = super().__new__(cls, _describe(message, location, hint))
        warning.message = message
        warning.location = location
        warning.hint = hint
        return warning

    def __getnewargs__(self) -> tuple[str, Location | None, str | None]:  # type: ignore[override]
        return self.message, self.location, self.hint
