"""The options of `Grammar.from_json_schema`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from grammarkit.report import brief

_WHITESPACE = ("flexible", "compact", "spaced", "any")


class Options(NamedTuple):
    whitespace: str | int = "flexible"  # a number is "any", with at most that many blanks in a row
    key_order: str = "schema"
    extra_keys: bool | None = None
    unsupported: str = "error"
    resources: Mapping[str, Any] | None = None
    retrieve: Callable[[str], Any] | None = None

    def check(self) -> None:
        if self.whitespace not in _WHITESPACE and not (
            type(self.whitespace) is int and 0 <= self.whitespace < 2**62
        ):
            raise _wrong("whitespace", self.whitespace, _WHITESPACE)
        if self.key_order not in ("schema", "any"):
            raise _wrong("key_order", self.key_order, ("schema", "any"))
        if self.extra_keys is not None and not isinstance(self.extra_keys, bool):
            raise _wrong("extra_keys", self.extra_keys, (True, False))
        if self.unsupported not in ("error", "warn"):
            raise _wrong("unsupported", self.unsupported, ("error", "warn"))
        if self.resources is not None and not (
            isinstance(self.resources, Mapping) and all(isinstance(uri, str) for uri in self.resources)
        ):
            raise ValueError(f"resources must map URIs to schemas, not be {brief(self.resources)}")


def _wrong(option: str, value: object, allowed: tuple[object, ...]) -> ValueError:
    return ValueError(f"{option} must be one of {', '.join(map(repr, allowed))}, not {brief(value)}")
