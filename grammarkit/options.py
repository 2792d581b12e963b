"""The options that say how a schema's values are written.

`SchemaOptions` is their one list. The methods of `Grammar`, the pickles and the servers' settings all take
their names, values and defaults from it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypedDict, TypeVar, get_args, get_type_hints

from grammarkit.report import brief

Whitespace = Literal["flexible", "compact", "spaced", "any"]
KeyOrder = Literal["schema", "any"]
Unsupported = Literal["error", "warn"]
SchemaDialect = Literal["standard", "loose"]

_WIDEST_INDENT = 64

_Method = TypeVar("_Method", bound=Callable[..., Any])


class SchemaOptions(NamedTuple):
    """`Grammar.from_json_schema` says what each means."""

    whitespace: Whitespace | int = "flexible"  # a number is "any", with at most that many blanks in a row
    key_order: KeyOrder = "schema"
    extra_keys: bool | None = None
    unsupported: Unsupported = "error"
    resources: Mapping[str, Any] | None = None
    all_keys: bool = False
    indent: int | None = None
    quotes: str | None = None
    dialect: SchemaDialect = "standard"


class SchemaKeywords(TypedDict, total=False):
    """The same as `**options`, for type checkers, which cannot derive that. A test keeps the two alike."""

    whitespace: Whitespace
    key_order: KeyOrder
    extra_keys: bool | None
    unsupported: Unsupported
    resources: Mapping[str, Any] | None
    all_keys: bool
    indent: int | None
    quotes: str | None
    dialect: SchemaDialect


DEFAULT_OPTIONS = SchemaOptions()
# The values of each option that has only a few.
CHOICES: dict[str, tuple[str, ...]] = {
    "whitespace": get_args(Whitespace),
    "key_order": get_args(KeyOrder),
    "unsupported": get_args(Unsupported),
    "dialect": get_args(SchemaDialect),
}


def schema_options(keywords: Mapping[str, Any]) -> SchemaOptions:
    """The options that a caller gave. Raises `TypeError` for a wrong name, `ValueError` for a wrong value."""
    for name, value in keywords.items():
        if name not in SchemaOptions._fields:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(SchemaOptions._fields)}")
        _check(name, value)
    if keywords.get("indent") is not None and keywords.get("whitespace", "flexible") != "flexible":
        raise ValueError(f"indent sets all white space, so whitespace={keywords['whitespace']!r} cannot hold")
    return SchemaOptions(**keywords) if keywords else DEFAULT_OPTIONS


def _check(name: str, value: object) -> None:
    if name == "whitespace" and type(value) is int and 0 <= value < 2**62:
        return
    if name in CHOICES and value not in CHOICES[name]:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, CHOICES[name]))}, not {brief(value)}")
    if value is None and name != "all_keys":
        return
    if name in ("extra_keys", "all_keys") and not isinstance(value, bool):
        raise ValueError(f"{name} must be one of True, False, not {brief(value)}")
    if name == "indent" and not (type(value) is int and 0 <= value <= _WIDEST_INDENT):
        raise ValueError(f"indent must be a number of blanks from 0 to {_WIDEST_INDENT}, not {brief(value)}")
    if name == "quotes" and not isinstance(value, str):
        raise ValueError(f"quotes must be the text to quote, as a str, not {brief(value)}")
    if name == "resources" and not (
        isinstance(value, Mapping) and all(isinstance(uri, str) for uri in value)
    ):
        raise ValueError(f"resources must map URIs to schemas, not be {brief(value)}")


def lists_options(method: _Method) -> _Method:
    """Has `help` and `inspect` show each option with its default, in place of the method's `**options`."""
    signature = inspect.signature(method)
    *own, limits, _ = signature.parameters.values()
    types = get_type_hints(SchemaKeywords)
    defaults = DEFAULT_OPTIONS._asdict()
    options = [limits.replace(name=name, default=defaults[name], annotation=types[name]) for name in defaults]
    del method.__annotations__["options"]
    method.__annotations__.update(types)
    method.__signature__ = signature.replace(parameters=[*own, *options, limits])  # type: ignore[attr-defined]
    return method
