"""A pattern as pydantic reads it, narrowed to what it means in JSON Schema as well."""

from __future__ import annotations

import re
from typing import Any

from grammarkit.report import brief
from grammarkit.schema.dialects import UNSUPPORTED

_ESCAPE = re.compile(r"\\.")
_CLASS = re.compile(r"\\.|\[(?:\\.|[^]\\])+\]")
_ALL_SCRIPTS = {r"\d": r"\p{Nd}", r"\w": r"\p{Alphabetic}\p{M}\p{N}\p{Pc}\u200c\u200d"}
_IN_NO_SCRIPT = {r"\D": r"\P{Nd}", r"\W": r"\x00-/:-@\[-^`{-\x7f\p{Z}\p{Po}\p{Pd}\p{Sc}\p{Sm}"}
_SET_SYNTAX = re.compile(r"&&|--|~~|\[")
_FLAGS = {re.IGNORECASE: "(?i)", re.MULTILINE: "(?m)", re.DOTALL: "(?s)", re.VERBOSE: "(?x)"}
ASCII = r"^[\x00-\x7f]*$"


def pattern_schema(pattern: str | re.Pattern[str], engine: str) -> dict[str, Any]:
    """pydantic gives a pattern to Rust's `regex`, and a compiled one to Python's `re`."""
    if not isinstance(pattern, str):
        pattern = "".join(text for flag, text in _FLAGS.items() if pattern.flags & flag) + pattern.pattern
    elif engine == "rust-regex" and (piece := next(filter(_is_rust_only, _CLASS.findall(pattern)), None)):
        return {UNSUPPORTED: f"pydantic reads {brief(piece)} in this pattern with Rust's own syntax"}
    generated: dict[str, Any] = {"pattern": _CLASS.sub(_without_other_scripts, pattern)}
    if not {r"\b", r"\B"}.isdisjoint(_ESCAPE.findall(pattern)):
        generated["allOf"] = [{"pattern": ASCII}]  # where the two kinds of word end alike
    return generated


def _is_rust_only(piece: str) -> bool:
    """For an escape or a class: a word edge, a POSIX or nested class, or an operation on sets."""
    return piece in (r"\<", r"\>") or _SET_SYNTAX.search(_ESCAPE.sub("a", piece), 1) is not None


def _without_other_scripts(match: re.Match[str]) -> str:
    r"""pydantic's `\d` and `\w` take every script, so their complements must leave all of those out."""
    piece = match[0]
    if piece[0] == "\\":
        return f"[^{_ALL_SCRIPTS[piece.lower()]}]" if piece in (r"\D", r"\W") else piece
    if piece[1] == "^":
        return _ESCAPE.sub(lambda escape: _ALL_SCRIPTS.get(escape[0], escape[0]), piece)
    return _ESCAPE.sub(lambda escape: _IN_NO_SCRIPT.get(escape[0], escape[0]), piece)
