"""`"format": "quote"`: a string that is a stretch of the text in the option `quotes`."""

from __future__ import annotations

from collections.abc import Iterable

from grammarkit.errors import GrammarError, GrammarWarning
from grammarkit.schema.values.shapes import Pattern

QUOTE = Pattern("quote", is_format=True)
NO_SOURCE = "format 'quote' is not enforced without a text to quote"
NO_SOURCE_HINT = "pass the text as `quotes`"


def require_source(warnings: Iterable[GrammarWarning]) -> None:
    """In a schema the name may be someone else's, and only warns. In a Python type it is a promise."""
    for warning in warnings:
        if warning.message == NO_SOURCE:
            raise GrammarError("a Quote needs a text to quote", warning.location, NO_SOURCE_HINT)
