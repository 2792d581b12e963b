"""What a reader of one keyword gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from grammarkit.schema.values.terms import Subschema


class Meaning(NamedTuple):
    """What stands in the place of one keyword."""

    sentence: str | None
    """Goes on from the keyword's name, in the warning. `None` if the standard allows the same values."""
    keywords: Mapping[str, Any] = {}
    """Those of another name replace what the subschema says under that name."""
    implied: dict[str, Any] | None = None
    """A standard schema that holds as well."""
    is_enforced: bool = True


class Ambiguous(Exception):
    """Tools mean different things by a keyword."""

    def __init__(self, cause: str, hint: str) -> None:
        self.cause = cause
        self.hint = hint


# From the keywords under their standard names, and their subschema. `None` leaves the keyword as it is.
Reader: TypeAlias = Callable[[dict[str, Any], Subschema], Meaning | None]


def is_true(value: object) -> bool:
    return value is True or (isinstance(value, str) and value.lower() == "true")
