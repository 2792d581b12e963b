"""JSON files: their value, the cause of a syntax error, and the place of each part."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from grammarkit.errors import GrammarError, Position
from grammarkit.files.data import Data
from grammarkit.limits import Limits
from grammarkit.pointers import Steps

# A string, a bracket or comma, or a number or word. White space and colons are skipped.
TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}\[\],]|[^\s"{}\[\],:]+')

_GAP = re.compile(r"[\s,:]*")

# What people write in place of JSON, by the text at which the parser gave up: cause and hint.
_MISTAKES = (
    (r"//|/\*|#", "JSON has no comments", 'remove it; a schema can hold a note in "$comment"'),
    (r",\s*[}\]]", "JSON allows no trailing comma", "remove it"),
    (r"['“”‘’]", "a JSON string needs straight double quotes", None),
    (r"(?:True|False|None)\b", "JSON spells these words true, false and null", None),
    (r"```", "this is a Markdown code fence, not JSON", "remove it"),
    (r"[^\S \t\n\r]|[\u200b\ufeff]", "an invisible character that is not white space in JSON", "remove it"),
    (r"\\[^u]", "JSON has no such escape", "write a backslash twice, as in \\\\d"),
)


class JsonData(Data):
    """It knows a part by the offset of its value, and opens only the parts on the way to a finding."""

    def __init__(self, text: str, limits: Limits) -> None:
        self.value = parse_json(text, limits)
        self.text = text
        self._known: dict[int, dict[str, tuple[int, int]]] = {}

    def repeated_keys(self) -> Iterator[tuple[Steps, int]]:
        surplus: set[int] = set()  # Going through every token is slow, and this tells whether to.
        json.loads(self.text, object_pairs_hook=lambda pairs: surplus.add(len(pairs) - len(dict(pairs))))
        last_seen: dict[Steps, int] = {}
        for steps, offset in walk_json(self.text) if any(surplus) else ():
            # An earlier key that stands before the latest parent belongs to a parent that is itself hidden.
            if steps in last_seen and last_seen[steps] >= last_seen[steps[:-1]]:
                yield steps, offset
            last_seen[steps] = offset

    def _top(self) -> tuple[int, Any]:
        return self._next(0), self._next(0)

    def _members(self, part: Any) -> Mapping[str, tuple[int, Any]]:
        text, read = self.text, json.JSONDecoder().raw_decode
        if part not in self._known:
            members = self._known[part] = {}
            offset = self._next(part + 1)
            while text[part] in "{[" and text[offset] not in "}]":
                step, end = read(text, offset) if text[part] == "{" else (str(len(members)), offset)
                members[step] = offset, (start := self._next(end))
                offset = self._next(read(text, start)[1])
        return self._known[part]

    def _next(self, offset: int) -> int:
        gap = _GAP.match(self.text, offset)
        return gap.end() if gap else offset


def parse_json(text: str, limits: Limits) -> Any:
    from grammarkit.schema.sources import read_json

    try:
        return read_json(text, limits, "the file")
    except GrammarError as error:
        if not isinstance(error.location, Position):
            raise
        line, column = error.location
        offset = sum(len(earlier) + 1 for earlier in text.split("\n")[: line - 1]) + column - 1
        raise _known_mistake(text, offset) or GrammarError(error.message, error.location) from None


def _known_mistake(text: str, offset: int) -> GrammarError | None:
    before = text[:offset].rstrip()
    if not text[offset:].strip():
        return GrammarError("the JSON ends too early", Position.at(text, len(before)), "close each { and [")
    if before.endswith(",") and text.startswith(("}", "]"), offset):
        offset = len(before) - 1  # Python before 3.13 points past the comma.
    for pattern, cause, hint in _MISTAKES:
        if re.compile(pattern).match(text, offset):
            return GrammarError(cause, Position.at(text, offset), hint)
    return None


def _paths(text: str) -> Iterator[tuple[list[str | int], re.Match[str], bool]]:
    """Each token, with the path that it lies on (valid until the next) and whether it begins that part."""
    path: list[str | int] = []
    previous = ""
    for token in TOKEN.finditer(text):
        word = token.group()
        begins = word not in ("}", "]") and previous in ("", "{", "[", ",")
        if word in ("}", "]"):
            del path[-1:]
        elif begins and path:
            step = path[-1]
            path[-1] = step + 1 if isinstance(step, int) else _key(word)
        yield path, token, begins
        if word in ("{", "["):
            path.append("" if word == "{" else -1)
        previous = word


def walk_json(text: str) -> Iterator[tuple[tuple[str, ...], int]]:
    """The path and offset of the whole, and of each member and item, in the order written."""
    return ((tuple(map(str, path)), token.start()) for path, token, begins in _paths(text) if begins)


def path_at(text: str, offset: int) -> tuple[str, ...] | None:
    """The path of the part that holds an offset, in a text that is JSON up to there."""
    found = (path for path, token, _ in _paths(text) if token.end() > offset)
    path = next(found, None)
    return None if path is None else tuple(map(str, path))


def _key(word: str) -> str:
    try:
        return str(json.loads(word))
    except ValueError:
        return word
