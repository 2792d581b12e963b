"""An operator's settings. They are environment variables, which reach every process of a server."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, get_args

from grammarkit.errors import GrammarkitError
from grammarkit.grammar import KeyOrder, Unsupported, Whitespace
from grammarkit.limits import DEFAULT_LIMITS, Limits


@dataclass(frozen=True)
class Settings:
    """Each field is read from `GRAMMARKIT_<FIELD>`."""

    whitespace: Whitespace = "flexible"
    key_order: KeyOrder = "schema"
    extra_keys: bool | None = None
    unsupported: Unsupported = "error"
    token_budget: bool = True
    cache_bytes: int = 512 * 2**20
    limits: Limits = DEFAULT_LIMITS

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Settings:
        values = {}
        for field, read in _READERS.items():
            variable = f"GRAMMARKIT_{field.upper()}"
            if text := environment.get(variable, "").strip():
                try:
                    values[field] = read(text)
                except ValueError as error:
                    raise GrammarkitError(f"{variable}={text} is not valid: {error}") from None
        return cls(**values)

    @property
    def schema_options(self) -> dict[str, Any]:
        return {
            "whitespace": self.whitespace,
            "key_order": self.key_order,
            "extra_keys": self.extra_keys,
            "unsupported": self.unsupported,
        }


def _one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in choices:
            raise ValueError(f"expected one of {', '.join(choices)}")
        return text

    return read


def _read_switch(text: str) -> bool:
    if text.lower() in ("1", "true", "yes", "on"):
        return True
    if text.lower() in ("0", "false", "no", "off"):
        return False
    raise ValueError("expected 1 or 0")


def _read_bytes(text: str) -> int:
    if not text.isdecimal():
        raise ValueError("expected a whole number of bytes")
    return int(text)


def _read_limits(text: str) -> Limits:
    names = [field.name for field in fields(Limits)]
    values = {}
    for pair in text.split(","):
        name, _, amount = (part.strip() for part in pair.partition("="))
        if name not in names or not amount.isdecimal():
            raise ValueError(f"expected name=number pairs between commas, with names from {', '.join(names)}")
        values[name] = int(amount)
    return Limits(**values)


_READERS: dict[str, Callable[[str], Any]] = {
    "whitespace": _one_of(*get_args(Whitespace)),
    "key_order": _one_of(*get_args(KeyOrder)),
    "extra_keys": _read_switch,
    "unsupported": _one_of(*get_args(Unsupported)),
    "token_budget": _read_switch,
    "cache_bytes": _read_bytes,
    "limits": _read_limits,
}
