"""An operator's settings. They are environment variables, which reach every process of a server."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from grammarkit.errors import GrammarkitError
from grammarkit.limits import DEFAULT_LIMITS, Limits
from grammarkit.options import CHOICES, DEFAULT_OPTIONS, SchemaOptions


@dataclass(frozen=True)
class Settings:
    """Each field, and each option in `options`, is read from `GRAMMARKIT_<NAME>`.

    The options hold inside tool calls too, where `extra_keys` is off unless it is set. With
    `unsupported="warn"`, what was relaxed is logged. A `cache_bytes` of 0 keeps no grammar. Only vLLM reads
    `token_budget` and `forced_drafts`.
    """

    options: SchemaOptions = DEFAULT_OPTIONS
    token_budget: bool = True
    cache_bytes: int = 512 * 2**20
    limits: Limits = DEFAULT_LIMITS
    lark_dialect: Literal["auto", "lark", "llguidance"] = "auto"
    forced_drafts: bool = False

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> Settings:
        """Raises `GrammarkitError`, which names the variable, for a value that is not valid."""
        values = {}
        for name, read in _READERS.items():
            variable = f"GRAMMARKIT_{name.upper()}"
            if text := environment.get(variable, "").strip():
                try:
                    values[name] = read(text)
                except ValueError as error:
                    raise GrammarkitError(f"{variable}={text} is not valid: {error}") from None
        options = {name: values.pop(name) for name in SchemaOptions._fields if name in values}
        return cls(SchemaOptions(**options), **values)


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
    **{name: _one_of(*choices) for name, choices in CHOICES.items()},
    "extra_keys": _read_switch,
    "token_budget": _read_switch,
    "cache_bytes": _read_bytes,
    "limits": _read_limits,
    "lark_dialect": _one_of("auto", "lark", "llguidance"),
    "forced_drafts": _read_switch,
}
