"""Reads the two places where a regex names characters: after a backslash, and between brackets."""

import re
import unicodedata

from grammarkit.expressions.meter import spend_once
from grammarkit.expressions.ranges import LAST_CODE_POINT, Ranges, complement
from grammarkit.syntax.regex.classes import Member
from grammarkit.syntax.regex.unicode import property_ranges
from grammarkit.syntax.source import Source, quoted

_CONTROLS = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_ESCAPE = re.compile(
    r"""\\(?:
        (?P<shorthand>[dDsSwW])
      | (?P<pair>u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})
      | (?P<hex>x[0-9a-fA-F]{2} | u[0-9a-fA-F]{4} | U[0-9a-fA-F]{8} | [xu]\{[0-9a-fA-F]{1,8}\})
      | (?P<octal>0[0-7]{0,2} | [1-3][0-7]{2})
      | (?P<control>c[A-Za-z])
      | (?P<property>[pP](?:[A-Z] | \{[^{}]*\}))
      | (?P<name>N\{[^{}]*\})
      | (?P<other>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_COST_OF_PROPERTY = 25_000  # a search of all code points
_COST_OF_MEMBER = 3
_SHORT_OCTAL = re.compile(r"\\([1-7][0-7]?)(?![0-7])")
_INCOMPLETE = {
    "x": "two hexadecimal digits",
    "u": "four hexadecimal digits",
    "U": "eight hexadecimal digits",
    "c": "a letter",
    "p": "a property in braces",
    "P": "a property in braces",
    "N": "a character's name in braces",
}
# `[]` and `[^]` are whole classes in JavaScript, while in Python a first `]` is a member. It is read as a
# member where the class would then be closed before another opens.
BRACKET_IS_MEMBER = re.compile(r"\](?:\[\]|[^\[\]\\]*(?:\\.[^\[\]\\]*)*\])", re.DOTALL)


def read_escape(source: Source, start: int) -> tuple[int | Member, int]:
    """The code point or the set that the backslash at `start` stands for, and where the escape ends."""
    match = _ESCAPE.match(source.text, start)
    if match is None:
        raise source.error("the pattern ends in a backslash", start, r"write `\\` to match one")
    return _escaped(source, match), match.end()


def _escaped(source: Source, match: re.Match[str]) -> int | Member:
    kind, body, start = match.lastgroup, match[0][1:], match.start()
    if kind == "shorthand":
        return body
    if kind == "pair":
        return ord(bytes.fromhex(body[1:5] + body[7:]).decode("utf-16-be"))
    if kind == "hex":
        code = int(body[1:].strip("{}"), 16)
        if code > LAST_CODE_POINT:
            raise source.error(f"{quoted(match[0])} is beyond the last code point, U+10FFFF", start)
        return code
    if kind == "octal":
        return int(body, 8)
    if kind == "control":
        return ord(body[1]) % 32
    if kind == "property":
        return _property(source, body, start)
    if kind == "name":
        try:
            return ord(unicodedata.lookup(body[2:-1]))
        except (KeyError, TypeError, UnicodeError):
            raise source.error(f"no character is named {quoted(body[2:-1])}", start) from None
    if body in _INCOMPLETE:
        raise source.error(f"{quoted(match[0])} must be followed by {_INCOMPLETE[body]}", start)
    if body.isascii() and body.isalnum() and body not in _CONTROLS:
        raise source.error(f"unknown escape {quoted(match[0])}", start, r"write `\\` to match a backslash")
    return _CONTROLS.get(body, ord(body))


def _property(source: Source, body: str, start: int) -> Ranges:
    name = body[1:].strip("{}")
    spend_once(name, _COST_OF_PROPERTY)
    ranges = property_ranges(name.removeprefix("^"))
    if ranges is None:
        hint = "use a general category such as `Lu`, or a script such as `Script=Greek`"
        raise source.error(f"unknown Unicode property {quoted(name)}", start, hint)
    source.spend(len(ranges) // 4, start)
    return complement(ranges) if (body[0] == "P") != name.startswith("^") else ranges


def as_member(item: int | Member) -> Member:
    return ((item, item),) if isinstance(item, int) else item


def read_class(source: Source, start: int, *, python: bool) -> tuple[tuple[Member, ...], bool, int]:
    """The members of the class that opens at `start`, whether it is inverted, and where it ends."""
    text = source.text
    inverted = text.startswith("^", start + 1)
    offset = start + 1 + inverted
    bracket_is_member = python or BRACKET_IS_MEMBER.match(text, offset) is not None
    members: dict[Member, None] = {}
    while not text.startswith("]", offset) or (bracket_is_member and not members):
        if offset == len(text):
            raise source.error("this `[` is never closed", start, r"write `\[` to match a bracket")
        low, end = _class_item(source, offset)
        if isinstance(low, int) and text.startswith("-", end) and text[end + 1 : end + 2] not in ("]", ""):
            high, after = _class_item(source, end + 1)
            if isinstance(high, int):
                if high < low:
                    raise source.error(f"the range {quoted(text[offset:after])} runs backwards", offset)
                low, end = ((low, high),), after
        elif not isinstance(low, int) and text.startswith("-", end):
            # A set cannot bound a range, so the hyphen of `[\w-.]` is a member.
            members[as_member(ord("-"))] = None
            end += 1
        members[as_member(low)] = None
        source.spend(_COST_OF_MEMBER + len(as_member(low)) // 8, offset)
        offset = end
    return tuple(members), inverted, offset + 1


def _class_item(source: Source, offset: int) -> tuple[int | Member, int]:
    if source.text[offset] != "\\":
        return ord(source.text[offset]), offset + 1
    if octal := _SHORT_OCTAL.match(source.text, offset):
        return int(octal[1], 8), octal.end()
    return read_escape(source, offset)
