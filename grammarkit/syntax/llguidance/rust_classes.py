"""The sets of characters that a regex of Rust's names: escapes, and brackets with their set operations.

Without the flag `u` a class is a set of bytes. No text holds a surrogate, so a byte above 0x7F is kept as
one, as in Python's `surrogateescape`.
"""

import re
from functools import cache

from grammarkit.expressions.meter import spend_once
from grammarkit.expressions.ranges import LAST_CODE_POINT, Ranges, complement, intersection, merged, ranges_of
from grammarkit.syntax.regex.unicode import property_ranges, with_other_cases
from grammarkit.syntax.source import Source, quoted

ESCAPED_BYTES = 0xDC00
ASCII: Ranges = ((0, 0x7F),)
HIGH_BYTES: Ranges = ((ESCAPED_BYTES + 0x80, ESCAPED_BYTES + 0xFF),)
_CHARACTERS = complement(((0xD800, 0xDFFF),))
_FOLDED = complement(ranges_of("\u0130\u0131"))  # Simple case folding pairs the Turkish i's with nothing.

_CONTROLS = {"a": 7, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
# Each pair of characters is a range.
_POSIX = {
    "alnum": "09AZaz",
    "alpha": "AZaz",
    "ascii": "\0\x7f",
    "blank": "\t\t  ",
    "cntrl": "\0\x1f\x7f\x7f",
    "digit": "09",
    "graph": "!~",
    "lower": "az",
    "print": " ~",
    "punct": "!/:@[`{~",
    "space": "\t\r  ",
    "upper": "AZ",
    "word": "09AZ__az",
    "xdigit": "09AFaf",
}
_SHORTHANDS = {"d": ("digit", "Nd"), "s": ("space", "White_Space"), "w": ("word", "Word")}
_ESCAPE = re.compile(
    r"""\\(?: (?P<hex>x[0-9a-fA-F]{2} | u[0-9a-fA-F]{4} | U[0-9a-fA-F]{8} | [xuU]\{[0-9a-fA-F]{1,8}\})
            | (?P<property>[pP](?:[A-Za-z] | \{[^{}]{1,80}\}))
            | (?P<other>.))""",
    re.VERBOSE | re.DOTALL,
)
_POSIX_CLASS = re.compile(rf"\[:(\^?)({'|'.join(_POSIX)}):\]")
LAYOUT = re.compile(r"(?:\s+|#[^\n]*){0,1000}")
_COST_OF_PROPERTY = 25_000  # a search of all code points
_COST_OF_CASES = 1000
_COST_OF_MEMBER = 5


@cache
def _posix(name: str) -> Ranges:
    bounds = list(map(ord, _POSIX[name]))
    return merged(zip(bounds[::2], bounds[1::2], strict=True))


class _Open:
    """A class whose `]` has not come yet: `left`, its `operator`, and the `members` after that."""

    def __init__(self, offset: int, inverted: bool) -> None:
        self.offset = offset
        self.inverted = inverted
        self.left: Ranges = ()
        self.operator = ""
        self.members: list[tuple[int, int]] = []


class Classes:
    """Reads the classes of a pattern that ends at `end`, under one set of flags."""

    def __init__(self, source: Source, end: int, flags: frozenset[str]) -> None:
        self._source = source
        self._end = end
        self.flags = flags

    def inverse(self, ranges: Ranges) -> Ranges:
        return intersection(complement(ranges), _CHARACTERS if "u" in self.flags else ASCII + HIGH_BYTES)

    def cased(self, ranges: Ranges) -> Ranges:
        if "i" not in self.flags:
            return ranges
        self._source.spend(min(sum(high - low + 10 for low, high in ranges), _COST_OF_CASES), None)
        letters = _FOLDED if "u" in self.flags else ASCII
        others = with_other_cases(intersection(ranges, letters), across_ascii=True)
        return merged(ranges + intersection(others, letters))

    def escape(self, start: int) -> tuple[int | Ranges, int]:
        """The code point or the set that the backslash at `start` stands for, and where the escape ends."""
        source = self._source
        match = _ESCAPE.match(source.text, start, self._end)
        if match is None:
            raise source.error("the pattern ends in a backslash", start, r"write `\\` to match one")
        letter, written = match[0][1], match[0]
        if match["hex"]:
            code = int(written[2:].strip("{}"), 16)
            if code > LAST_CODE_POINT or 0xD800 <= code <= 0xDFFF:
                raise source.error(f"{quoted(written)} is not a Unicode character", start)
            is_byte = "u" not in self.flags and len(written) == 4 and code > 0x7F
            return code + ESCAPED_BYTES * is_byte, match.end()
        if match["property"]:
            name = written[2:].strip("{}")
            ranges = self.cased(self._property(name.replace("!=", "=").replace(":", "="), start))
            return self.inverse(ranges) if (letter == "P") != ("!=" in name) else ranges, match.end()
        if letter in "dswDSW":
            posix, name = _SHORTHANDS[letter.lower()]
            ranges = self._property(name, start) if "u" in self.flags else _posix(posix)
            return self.inverse(ranges) if letter.isupper() else ranges, match.end()
        if letter in "xuUpP":
            what = "a property in braces" if letter in "pP" else "hexadecimal digits"
            raise source.error(f"{quoted(written)} must be followed by {what}", start)
        if (letter.isalnum() and letter not in _CONTROLS) or not letter.isascii():
            raise source.error(f"unknown escape {quoted(written)}", start, r"write `\\` to match a backslash")
        return _CONTROLS.get(letter, ord(letter)), match.end()

    def _property(self, name: str, start: int) -> Ranges:
        spend_once(name, _COST_OF_PROPERTY)
        ranges = property_ranges(name)
        if ranges is None:
            hint = "use a general category such as `Lu`, or a script such as `Greek`"
            raise self._source.error(f"unknown Unicode property {quoted(name)}", start, hint)
        self._source.spend(len(ranges), start)
        return intersection(ranges, _CHARACTERS)

    def brackets(self, start: int) -> tuple[Ranges, int]:
        """The class that opens at `start`, and where it ends."""
        source, text = self._source, self._source.text
        unclosed: list[_Open] = []
        offset = start
        while True:
            offset = self._past_layout(offset)
            source.spend(_COST_OF_MEMBER, offset)
            if offset >= self._end:
                hint = r"write `\[` to match a bracket"
                raise source.error("this `[` is never closed", unclosed[-1].offset, hint)
            if unclosed and (posix := _POSIX_CLASS.match(text, offset, self._end)):
                ranges, offset = self.cased(_posix(posix[2])), posix.end()
                unclosed[-1].members += self.inverse(ranges) if posix[1] else ranges
            elif text[offset] == "[":
                offset = self._open(unclosed, offset)
            elif text[offset] == "]":
                closed = unclosed.pop()
                ranges, offset = self._so_far(closed), offset + 1
                ranges = self.inverse(ranges) if closed.inverted else ranges
                if not unclosed:
                    return ranges, offset
                unclosed[-1].members += ranges
            elif text.startswith(("&&", "--", "~~"), offset, self._end):
                inner = unclosed[-1]
                inner.left, inner.operator, inner.members = self._so_far(inner), text[offset], []
                offset += 2
            else:
                ranges, offset = self._member(offset)
                unclosed[-1].members += ranges

    def _past_layout(self, offset: int) -> int:
        layout = LAYOUT.match(self._source.text, offset, self._end) if "x" in self.flags else None
        return offset if layout is None else layout.end()

    def _open(self, unclosed: list[_Open], start: int) -> int:
        text, offset = self._source.text, self._past_layout(start + 1)
        opened = _Open(start, inverted=text.startswith("^", offset, self._end))
        unclosed.append(opened)
        self._source.check_nesting(len(unclosed), start)
        offset = self._past_layout(offset + opened.inverted)
        # Hyphens, or else one `]`, are members where they come first.
        while text.startswith("-" if opened.members else ("-", "]"), offset, self._end):
            opened.members += ranges_of(text[offset])
            offset += 1
            if text[offset - 1] == "]":
                break
        return offset

    def _so_far(self, opened: _Open) -> Ranges:
        self._source.spend(len(opened.left) + len(opened.members), opened.offset)
        left, right = opened.left, self.cased(merged(opened.members))
        if opened.operator == "&":
            return intersection(left, right)
        if opened.operator == "-":
            return intersection(left, complement(right))
        return intersection(merged(left + right), complement(intersection(left, right)))

    def _member(self, start: int) -> tuple[Ranges, int]:
        source, text = self._source, self._source.text
        low, offset = self._item(start)
        dash = self._past_layout(offset)
        after = self._past_layout(dash + 1)
        high = low
        if text.startswith("-", dash, self._end) and after < self._end and text[after] not in "]-":
            high, offset = self._item(after)
        elif not isinstance(low, int):
            return low, offset
        if not isinstance(low, int) or not isinstance(high, int):
            hint = r"write `\-` to match a hyphen"
            raise source.error(f"a class cannot bound the range {quoted(text[start:offset])}", start, hint)
        if high < low:
            raise source.error(f"the range {quoted(text[start:offset])} runs backwards", start)
        if "u" not in self.flags and (0x7F < low < HIGH_BYTES[0][0] or 0x7F < high < HIGH_BYTES[0][0]):
            raise source.error("without the flag `u`, a class holds bytes and not characters", start)
        return self.inverse(complement(((low, high),))), offset

    def _item(self, offset: int) -> tuple[int | Ranges, int]:
        character = self._source.text[offset]
        return self.escape(offset) if character == "\\" else (ord(character), offset + 1)
