"""What users pass as a schema: a dict, a boolean, JSON text, one of OpenAI's wrappers, or a Python type."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

from grammarkit.errors import GrammarError, Position, limit_error, recursion_error
from grammarkit.limits import DEFAULT_LIMITS, Limits
from grammarkit.report import brief

_WRAPPER_KEYS = frozenset({"name", "description", "schema", "strict"})
_NOT_SCHEMAS = (type(None), int, float, list, tuple, set)


def is_python_type(source: object) -> bool:
    return not isinstance(source, (dict, str, bytes, bytearray, Mapping, *_NOT_SCHEMAS))


def as_schema(
    source: Any, limits: Limits = DEFAULT_LIMITS, extra_keys: bool | None = None
) -> dict[str, Any] | bool:
    """The plain schema of any source. That of a Python type is closed to extra keys unless `extra_keys`."""
    if type(source) is not dict:
        if is_python_type(source):
            from grammarkit.schema.python_types.generator import schema_of_type

            return schema_of_type(source, closed=not extra_keys)
        if isinstance(source, str | bytes | bytearray):
            source = read_json(source, limits)
        if isinstance(source, bool):
            return source
        if not isinstance(source, Mapping):
            hint = (
                "for one of several strings, use Grammar.from_choices" if isinstance(source, list) else None
            )
            raise GrammarError(f"a schema is an object or a boolean, not {brief(source)}", "#", hint)
        source = dict(source)
    inner = _unwrapped(source)
    if not isinstance(inner, dict | bool | str):
        raise GrammarError(f"expected a schema in this response format, not {brief(inner)}", "#")
    return as_schema(inner, limits) if isinstance(inner, str) else inner


def _unwrapped(source: dict[str, Any]) -> object:
    inner: object = source
    if len(source) == 1 and "response_format" in source:
        inner = source["response_format"]
    if isinstance(inner, dict) and inner.get("type") == "json_object":
        return inner.get("schema", {"type": "object"})
    if isinstance(inner, dict) and inner.get("type") == "json_schema":
        inner = inner.get("json_schema", inner)
        if isinstance(inner, dict) and ("schema" in inner or "name" in inner):
            return inner.get("schema")
    if isinstance(inner, dict) and "schema" in inner and _WRAPPER_KEYS.issuperset(inner):
        return inner["schema"] if isinstance(inner.get("name", ""), str) else inner
    return inner


def read_json(text: str | bytes | bytearray, limits: Limits, what: str = "the schema") -> Any:
    """The value of a JSON text. `what` names it in messages."""
    if len(text) > limits.source_size:
        raise limit_error("source_size", len(text), limits.source_size)
    try:
        if not isinstance(text, str):
            text = text.decode(json.detect_encoding(text))
        return json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        is_json = what != "the schema" or error.doc.lstrip()[:1] == "{"
        hint = None if is_json else "for a regex or a grammar, use Grammar.from_regex or Grammar.from_ebnf"
        raise GrammarError(
            f"{what} is not JSON: {error.msg}", Position(error.lineno, error.colno), hint
        ) from None
    except UnicodeDecodeError as error:
        raise GrammarError(f"{what} is not JSON: byte {error.start} is not valid {error.encoding}") from None
    except ValueError:
        raise GrammarError(f"{what} holds a number of more than 4,300 digits") from None
    except RecursionError:
        raise recursion_error(what, _depth(str(text)), limits.nesting) from None


def _depth(text: str) -> int:
    brackets = re.sub(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[^][{}"]+', "", text, flags=re.DOTALL)
    return max(accumulate(1 if bracket in "[{" else -1 for bracket in brackets), default=1)
