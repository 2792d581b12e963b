"""The types of values that were written with none: is `<parameter=zip>1010</parameter>` a number or a string?

The tool's schema tells, through its JSON grammar, so that references, unions and patterns need no code here.
Each way to read a value is fed to that grammar as JSON, and the first that stays valid to the end wins. As in
the servers, a text that is valid both as a string and as another type is not the string.
"""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from grammarkit.core import Cursor

_NUMBER = "-0123456789"  # how one starts


class Bare(NamedTuple):
    text: str
    is_nested: bool
    """In a style that writes arrays and objects as elements, and an empty one as no text."""


class Nest(NamedTuple):
    """Elements inside an element: an object or, if all are called `item`, perhaps an array."""

    entries: list[tuple[str, Any]]

    @property
    def may_be_array(self) -> bool:
        return all(key == "item" for key, _ in self.entries)


class _Reading(NamedTuple):
    cursor: Cursor
    written: tuple[Any, ...]  # the JSON so far, as the pair of all before its last piece and that piece


def typed(arguments: Nest, schema: Cursor | None) -> dict[str, Any]:
    """Without a schema, a bare value is a string. An entry that is not valid does not affect the others."""
    if schema is None:
        return {key: _untyped(value) for key, value in arguments.entries}
    schema.feed(b"{")
    readings, comma = [_Reading(schema, ((), "{"))], ""
    invalid = {}
    for key, value in arguments.entries:
        begun = _after(readings, f"{comma}{_json(key)}:")
        if ended := [one for one in _after_value(begun, value) if set(one.cursor.next_bytes()) & set(b",}")]:
            readings, comma = ended, ","
        else:
            invalid[key] = _likeliest(begun, value)
    whole = (reading for reading in readings if b"}" in reading.cursor.next_bytes())
    pieces, written = ["}"], next(whole, readings[0]).written
    while written:
        written, piece = written
        pieces.append(piece)
    values = json.loads("".join(reversed(pieces))) | invalid
    return {key: values[key] for key, _ in arguments.entries}


def _untyped(value: Any) -> Any:
    if not isinstance(value, Nest):
        return value.text if isinstance(value, Bare) else value
    entries = [(key, _untyped(inner)) for key, inner in value.entries]
    return [inner for _, inner in entries] if value.may_be_array else dict(entries)


def _json(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _spellings(value: Bare) -> list[str]:
    """The JSON that it may stand for, likeliest first."""
    text = value.text.strip()
    if value.is_nested and not text:
        return [_json(value.text), "[]", "{}"]
    try:
        other = json.loads(text, parse_constant=int)  # which refuses NaN
    except (ValueError, RecursionError):
        return [_json(value.text)]
    is_text = isinstance(other, str) or (value.is_nested and isinstance(other, list | dict))
    return [_json(value.text)] if is_text else [text, _json(value.text)]


def _after(readings: list[_Reading], *pieces: str) -> list[_Reading]:
    """Each reading with each piece that it takes. Of those with the same future, the first stays."""
    found: dict[object, _Reading] = {}
    for cursor, written in readings:
        for piece in pieces:
            fork, data = cursor.fork(), piece.encode(errors="replace")
            if fork.feed(data) == len(data):
                found.setdefault(fork.state, _Reading(fork, (written, piece)))
    return list(found.values())


def _after_value(readings: list[_Reading], value: Bare | Nest) -> list[_Reading]:
    if isinstance(value, Bare):
        return _after(readings, *_spellings(value))
    for opener, closer in [("[", "]")] * value.may_be_array + [("{", "}")]:
        inside = readings
        for index, (key, inner) in enumerate(value.entries):
            before = ("," if index else opener) + (f"{_json(key)}:" if opener == "{" else "")
            inside = (begun := _after(inside, before)) and _after_value(begun, inner)
        if ended := _after(inside, closer):
            return ended
    return []


def _likeliest(readings: list[_Reading], value: Bare | Nest) -> Any:
    """Of a value that is not valid: the first of its types that the schema has here."""
    spellings = _spellings(value) if isinstance(value, Bare) else []
    fitting = (text for text in spellings if _after(readings, *(_NUMBER if text[0] in _NUMBER else text[0])))
    return json.loads(text) if (text := next(fitting, None)) else _untyped(value)
