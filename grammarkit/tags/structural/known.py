"""Reads a tag's JSON text, and skips the tools in it that an earlier text had.

With the tools' grammars shared, parsing their JSON would be most of the work that is left. So the text is cut
wherever a `tag` format seems to start, and the value at the start of each piece is remembered. The parser
then reads the text with `NaN` in place of each such value, and its hook for constants puts the value back:

    {"tags": [{"begin": "a", ...}, {"begin": "b", ...}]}      is read as      {"tags": [NaN, NaN]}

The cuts are guesses, but the result is exact: if the parser meets every `NaN` as a value, and no other, then
each stands where a whole value stood. If not, or on any fault, the text is read again in the plain way.
"""

from __future__ import annotations

import json
import re
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from grammarkit.limits import Limits
from grammarkit.schema.sources import read_json
from grammarkit.tags.entry import is_writable
from grammarkit.tags.shared import Cache, key_of
from grammarkit.tags.structural.kinds import KINDS

_SHORTEST = 4000  # A shorter text is parsed in less time than it takes to cut it.
_START_OF_TAG = re.compile(r'\{\s*"(?:type"\s*:\s*"tag"|begin")')
_FIELDS = {inside: {"type", "begin", inside, "end"} for inside in ("content", "schema")}
_FIELDS_OF_SCHEMA = {"type", *KINDS["json_schema"].fields}
# About what Python's objects take, for each of these signs of the text.
_BYTES_PER_SIGN = {"{": 250, "[": 100, ",": 150}


class PlainTag(NamedTuple):
    """A `tag` format or a legacy structure that begins with a text, and has only the usual fields."""

    begin: str
    inside: str
    """The field for what stands between `begin` and `end`."""
    ends: tuple[str, ...]
    holds_schema: bool
    """The content is a `json_schema` format with only the usual fields."""
    content: bytes
    """All that the content's grammar depends on, as the source of a key."""


class _Piece(NamedTuple):
    """It is kept under the text after its `start`."""

    start: str
    value: Any
    tag: PlainTag | None
    stand_in: str
    size: int


PIECES: Cache[str, _Piece] = Cache(32 * 2**20)


def plain_tag(fields: Any) -> PlainTag | None:
    if type(fields) is not dict or fields.get("type", "tag") != "tag":
        return None
    begin: Any
    content: Any
    inside = "content" if "content" in fields else "schema"
    begin, content, end = map(fields.get, ("begin", inside, "end"))
    ends = tuple(end) if type(end) is list and inside == "content" else (end,)
    if not all(type(text) is str and is_writable(text) for text in (begin, *ends)):
        return None
    kind = content.get("type") if inside == "content" and type(content) is dict else None
    if not ends or not fields.keys() <= _FIELDS[inside] or (kind == "any_text" and not any(ends)):
        return None
    holds_schema = kind == "json_schema" and content.keys() <= _FIELDS_OF_SCHEMA
    is_json = inside == "schema" or (holds_schema and content.get("style") in (None, "json"))
    key = key_of(None, (content, None if is_json else ends))
    return key and PlainTag(begin, inside, ends, holds_schema, key[1])


def read_tag(text: str | bytes, limits: Limits) -> tuple[Any, dict[int, PlainTag | None]]:
    """The value, which must not be changed, and the `plain_tag` of some dicts in it by their identity."""
    is_long = _SHORTEST <= len(text) <= limits.source_size
    # In the middle, it is a tool's tag and not one round it, which may be indented differently.
    if is_long and isinstance(text, str) and (start := _START_OF_TAG.search(text, len(text) // 2)):
        with suppress(ValueError, RecursionError):
            return _read_in_pieces(text, start[0])
    return read_json(text, limits, "the structural tag"), {}


def _read_in_pieces(text: str, start: str) -> tuple[Any, dict[int, PlainTag | None]]:
    head, *rests = text.split(start)
    outline, pieces = [head], []
    for rest, known in zip(rests, PIECES.get_all(rests), strict=True):
        piece = known if known and known.start == start else _read_piece(start, rest)
        outline.append(piece.stand_in if piece else start + rest)
        if piece:
            pieces.append(piece)
    values, joined = [piece.value for piece in reversed(pieces)], "".join(outline)
    if joined.count("NaN") != len(pieces) or "Infinity" in joined:
        raise ValueError("the text has constants of its own")
    whole = json.loads(joined, parse_constant=lambda _: values.pop())
    if values:
        raise ValueError("a cut was inside a string")
    return whole, {id(piece.value): piece.tag for piece in pieces}


def _read_piece(start: str, rest: str) -> _Piece | None:
    """`None` if the value does not end in this piece, as when it holds other tags."""
    text = start + rest
    try:
        value, end = json.JSONDecoder().raw_decode(text)
    except ValueError:
        return None
    size = 4 * sys.getsizeof(text) + sum(each * text.count(sign) for sign, each in _BYTES_PER_SIGN.items())
    piece = _Piece(start, value, plain_tag(value), "NaN" + text[end:], size)
    PIECES.put(rest, piece)
    return piece
