"""Checked access to the JSON of a structural tag or of tool definitions."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from grammarkit.errors import GrammarError
from grammarkit.expressions.token_labels import Token
from grammarkit.pointers import escape
from grammarkit.report import brief

_COUNT_CEILING = 2**63
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_writable(text: str) -> bool:
    return text.isascii() or not _SURROGATE.search(text)


class Entry(NamedTuple):
    """A value and its JSON pointer. Each reading method returns a plain value, or raises `GrammarError`."""

    value: Any
    pointer: str = "#"

    def error(self, message: str, hint: str | None = None) -> GrammarError:
        return GrammarError(message, self.pointer, hint)

    def mismatch(self, expected: str) -> GrammarError:
        return self.error(f"expected {expected}, not {brief(self.value)}")

    def fields(self) -> Mapping[str, Any]:
        if not isinstance(self.value, Mapping):
            raise self.mismatch("an object")
        return self.value

    def has(self, name: str) -> bool:
        """A field that is null counts as absent: pydantic writes unset fields that way."""
        return self.fields().get(name) is not None

    def field(self, name: str) -> Entry:
        if name not in self.fields():
            raise self.error(f"the field `{name}` is missing")
        return self.optional(name, None)

    def optional(self, name: str, default: object) -> Entry:
        return Entry(self.value[name] if self.has(name) else default, f"{self.pointer}/{escape(name)}")

    def items(self, *, empty: bool = True) -> list[Entry]:
        if not isinstance(self.value, list | tuple):
            raise self.mismatch("an array")
        if not self.value and not empty:
            raise self.mismatch("an array of at least one item")
        return [Entry(item, f"{self.pointer}/{index}") for index, item in enumerate(self.value)]

    def pair(self) -> tuple[Entry, Entry]:
        if not isinstance(self.value, list | tuple) or len(self.value) != 2:
            raise self.mismatch("a pair of a trigger and a format")
        first, second = self.items()
        return first, second

    def text(self, *, empty: bool = True) -> str:
        if not isinstance(self.value, str):
            raise self.mismatch("a string")
        if not self.value and not empty:
            raise self.error("this string cannot be empty")
        if not is_writable(self.value):
            raise self.error("this string holds a lone surrogate, which UTF-8 cannot write")
        return self.value

    def texts(self) -> list[str]:
        return [item.text(empty=False) for item in self.items()]

    def flag(self) -> bool:
        if not isinstance(self.value, bool):
            raise self.mismatch("true or false")
        return self.value

    def integer(self, least: int = 0) -> int:
        if type(self.value) is not int or not least <= self.value < _COUNT_CEILING:
            raise self.mismatch(f"an integer of at least {least}, and below 2**63")
        return self.value

    def bound(self, name: str) -> int | None:
        """The field's count, or `None` if it is absent."""
        return self.field(name).integer() if self.has(name) else None

    def token(self) -> Token:
        if not isinstance(self.value, int | str):
            raise self.mismatch("a token's id or text")
        return self.text(empty=False) if isinstance(self.value, str) else self.integer()

    def tokens(self) -> list[Token]:
        return [item.token() for item in self.items()]
