"""A JSON document as a schema's grammar spells it.

The grammar has one spelling for a key, an `enum` value or an integer, so that a model cannot slip past a
rule. An existing document may well have `"\\u00e9"` for `"é"` and `2.0` for `2`, and is valid all the same.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from decimal import Decimal
from typing import NamedTuple

from grammarkit.files.json_file import TOKEN

_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,4})?")
_BLANKS = " \t\n\r"


class Spelling(NamedTuple):
    """A rewritten text. An anchor pairs an offset in it with that in the original, up to the next anchor."""

    text: str
    anchors: tuple[tuple[int, int], ...] = ((0, 0),)

    def original_offset(self, offset: int) -> int:
        index = bisect_right(self.anchors, offset, key=lambda anchor: anchor[0])
        here, there = self.anchors[index - 1]
        end = self.anchors[index][1] - 1 if index < len(self.anchors) else there + offset - here
        return min(there + offset - here, end)


def stripped(document: str) -> Spelling:
    """The document without the white space around its value."""
    return Spelling(document.strip(_BLANKS), ((0, len(document) - len(document.lstrip(_BLANKS))),))


def respelled(document: str) -> Spelling:
    """`stripped`, with each string and number as `json.dumps(ensure_ascii=False)` writes it."""
    text, anchors = stripped(document)
    start = anchors[0][1]
    moved = list(anchors)

    def respell(token: re.Match[str]) -> str:
        word = _canonical(token.group())
        if word != token.group():
            here, there = moved[-1]
            moved.append((start + token.start() - there + here + len(word), start + token.end()))
        return word

    return Spelling(TOKEN.sub(respell, text), tuple(moved))


def _canonical(word: str) -> str:
    if word.startswith('"') and "\\" in word:
        try:
            return json.dumps(json.loads(word), ensure_ascii=False).encode().decode()
        except ValueError:  # A bad escape or a lone surrogate, which the grammar will point at.
            return word
    if not _NUMBER.fullmatch(word):
        return word
    value = Decimal(word)
    if value.adjusted() < 20 and value == int(value):
        return str(int(value))
    shortest = repr(float(word))
    return shortest if Decimal(shortest) == value and not word.lstrip("-").isdigit() else word
