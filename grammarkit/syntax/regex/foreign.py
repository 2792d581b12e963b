r"""Rewrites what Go, Java and PHP have in their patterns, and ECMA-262 lacks or reads otherwise.

    [[:upper:]\p{Digit}]   becomes   [A-Z0-9]
    [a-z&&[^aeiou]]        becomes   [b-df-hj-np-tv-z]
    \Q1+1\E                becomes   1\+1

The named classes are ASCII, as in those languages. Whoever reads them as Unicode takes those characters too.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property, reduce

from grammarkit.errors import GrammarError
from grammarkit.expressions.ranges import Ranges, complement, intersection, merged
from grammarkit.limits import Limits
from grammarkit.syntax.regex.classes import Mode, class_ranges
from grammarkit.syntax.regex.escapes import BRACKET_IS_MEMBER, read_class
from grammarkit.syntax.source import Source, quoted

# Each as the ends of its ranges.
_POSIX = {
    "alnum": "09AZaz", "alpha": "AZaz", "ascii": "\0\x7f", "blank": "\t\t  ", "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~", "space": "\t\r  ",
    "upper": "AZ", "word": "09AZ__az", "xdigit": "09AFaf",
}  # fmt: skip
# Java's classes that are named after a method of `Character`.
_JAVA_SPACES = "\t\r\x1c \u1680\u1680\u2000\u2006\u2008\u200a\u2028\u2029\u205f\u205f\u3000\u3000"
_JAVA_PROPERTIES = {
    "Alphabetic": "Alphabetic", "Digit": "Nd", "ISOControl": "Cc", "Letter": "L", "LowerCase": "Lowercase",
    "SpaceChar": "Z", "TitleCase": "Lt", "UpperCase": "Uppercase",
}  # fmt: skip
_PIECE = re.compile(
    rf"""\\(?P<sign>[pP])\{{(?:
            (?P<ascii>Alnum|Alpha|Blank|Cntrl|Digit|Graph|Lower|Print|Punct|Space|Upper|XDigit)
          | java(?P<method>{"|".join(_JAVA_PROPERTIES)}|LetterOrDigit|Whitespace)
          | Is(?P<category>[CLMNPSZ][a-z]?|Letter|Digit|Punctuation|Control))\}}
      | \\Q(?P<text>.*?)(?:\\E|\Z)
      | (?P<posix>\[:\^?[a-z]{{1,20}}:\])
      | \\. | && | \w+ | .""",
    re.VERBOSE | re.DOTALL,
)
_SIGN = re.compile(r"\[[^\[\]]*\[|\[:|&&|\\[Qh]|\\[pP]\{(?:[A-Z][A-Za-z]{4}|java|Is)")
# To all but Java a `[` in a class is a member. So it opens a class only after `&&`, or if it looks like one.
_INNER_CLASS = re.compile(r"(?<=&&)\[|\[\^?(?:\w-\w|\\[pP]\{)")
_OPERAND = re.compile(r"\[|\\[pPdDsSwW]")
_CASE_FLAG = re.compile(r"\(\?[a-z-]{0,9}i[a-z-]{0,9}[:)]")
_DEEPEST = 4
_COST_OF_PIECE = 2


def translated(pattern: str, limits: Limits) -> str:
    """The pattern in the syntax that `read_tree` knows. Raises `GrammarError` for the ambiguous."""
    return _Translator(Source(pattern, limits)).whole() if _SIGN.search(pattern) else pattern


class _Translator:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._offset = 0

    def whole(self) -> str:
        parts = []
        while piece := self._next():
            start = piece.start()
            if piece[0][2:-2] in _POSIX and piece["posix"]:
                message = f"{quoted(piece[0])} is ambiguous: outside brackets it is a set of those characters"
                raise self._source.error(message, start, f"for the POSIX class, write `[{piece[0]}]`")
            if piece[0] == "[":
                closed = self._class(start, _DEEPEST) or self._class(start, 0)
                parts.append(closed or self._source.text[start:])  # which the reader refuses
            elif piece["sign"]:
                parts.append(f"[{self._members(piece)}]")
            else:
                parts.append(piece[0] if piece["posix"] else self._members(piece))
        return "".join(parts)

    def _next(self) -> re.Match[str] | None:
        if piece := _PIECE.match(self._source.text, self._offset):
            self._source.spend(_COST_OF_PIECE, self._offset)
            self._offset = piece.end()
        return piece

    def _class(self, start: int, levels: int) -> str | None:
        """For the class that opens at `start`, with up to `levels` inside. `None` if it is not closed."""
        text = self._source.text
        inverted = text.startswith("^", start + 1)
        self._offset = start + 1 + inverted
        members = ["]"] if BRACKET_IS_MEMBER.match(text, self._offset) else []
        self._offset += len(members)
        inner: list[str] = []
        operands: list[Ranges] = []  # of `&&`, before the one that is being read
        while piece := self._next():
            if piece[0] == "]":
                if not inner and not operands:
                    return f"[{'^' * inverted}{''.join(members)}]"
                common = reduce(intersection, operands, self._union(members, inner, start))
                return f"[{_written(complement(common) if inverted else common)}]"
            if levels and piece[0] == "[" and _INNER_CLASS.match(text, piece.start()):
                if not (nested := self._class(piece.start(), levels - 1)):
                    return None
                inner.append(nested)
            elif levels and piece[0] == "&&" and (members or inner) and _OPERAND.match(text, piece.end()):
                operands.append(self._union(members, inner, start))
                members, inner = [], []
            else:
                if (piece["sign"] or piece["posix"]) and members[-1:] == ["-"]:
                    members[-1] = r"\-"  # A class cannot end a range.
                members.append(self._members(piece))
        return None

    def _union(self, members: list[str], inner: list[str], start: int) -> Ranges:
        own = re.sub(r"^[]^]", r"\\\g<0>", "".join(members))
        pairs: list[tuple[int, int]] = []
        for text in [f"[{own}]", *inner] if own else inner:
            try:
                read, inverted, _ = read_class(Source(text, self._source.limits), 0, python=False)
            except GrammarError as error:
                raise self._source.relocated(error, start) from None
            pairs += class_ranges(read, inverted, self._mode)
        return merged(pairs)

    @cached_property
    def _mode(self) -> Mode:
        """Case has to be ignored before sets are subtracted, and flags are not followed here."""
        flags = list(_CASE_FLAG.finditer(self._source.text))
        if flags and (len(flags) > 1 or not self._source.text.startswith(("(?i)", "^(?i)"))):
            reason = "a class inside a class cannot be enforced where only a part of the pattern ignores case"
            raise self._source.unsupported(reason, flags[-1].start())
        return Mode(frozenset("ai" if flags else "a"))

    def _members(self, piece: re.Match[str]) -> str:
        """As it is written inside brackets."""
        written, sign = piece[0], piece["sign"]
        if written == r"\h":
            message = r"`\h` is ambiguous: it is a blank in Java and PHP, and a hexadecimal digit in Ruby"
            raise self._source.error(message, piece.start(), r"write `[ \t]` or `[0-9A-Fa-f]`")
        if piece["text"] is not None:
            return re.escape(piece["text"])
        if piece["posix"]:
            if (name := written[2:-2].removeprefix("^")) not in _POSIX:
                hint = f"the classes are {', '.join(_POSIX)}"
                raise self._source.error(f"unknown POSIX class {quoted(written)}", piece.start(), hint)
            return _ranges(_POSIX[name], negated="^" in written)
        if piece["ascii"] or piece["method"] == "Whitespace":
            return _ranges(_POSIX[piece["ascii"].lower()] if piece["ascii"] else _JAVA_SPACES, sign == "P")
        if piece["method"] == "LetterOrDigit":
            others = ("C", "M", "Nl", "No", "P", "S", "Z")
            return _properties("p", ("L", "Nd") if sign == "p" else others)
        return (
            _properties(sign, [piece["category"] or _JAVA_PROPERTIES[piece["method"]]]) if sign else written
        )


def _ranges(ends: str, negated: bool) -> str:
    ranges = merged(zip(map(ord, ends[::2]), map(ord, ends[1::2]), strict=True))
    return _written(complement(ranges) if negated else ranges)


def _written(ranges: Ranges) -> str:
    """Each has both its ends, so that a hyphen after it is a member."""
    return "".join(rf"\u{{{low:x}}}-\u{{{high:x}}}" for low, high in ranges) or r"^\s\S"


def _properties(sign: str, names: Iterable[str]) -> str:
    return "".join(rf"\{sign}{{{name}}}" for name in names)
