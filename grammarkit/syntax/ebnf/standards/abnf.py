"""ABNF: RFC 5234 with its core rules, the `%s` and `%i` of RFC 7405, and the lists of HTTP's RFCs."""

import re
from collections.abc import Iterator
from functools import cached_property, partial

from grammarkit.expressions.ranges import Ranges, merged, ranges_of
from grammarkit.syntax.bodies import OPTION, PARENTHESES, counted
from grammarkit.syntax.ebnf.standards.notation import MARGIN_NUMBER, SPACE, Definition, Notation, Piece
from grammarkit.syntax.rules.nodes import EMPTY_TEXT
from grammarkit.syntax.source import Token, quoted
from grammarkit.syntax.tree import (
    Characters,
    Choice,
    Node,
    Octets,
    Pattern,
    Prose,
    Reference,
    Repeat,
    Series,
    Text,
)

_NAME = r"[A-Za-z][A-Za-z0-9_-]{0,200}"
_BASES = {"b": (2, "[01]+"), "d": (10, "[0-9]+"), "x": (16, "[0-9a-fA-F]+")}
_MARKS = {
    "(": ("OPEN", PARENTHESES),
    ")": ("CLOSE", ")"),
    "[": ("OPEN", OPTION),
    "]": ("CLOSE", "]"),
    "/": ("_BAR", None),
}
# Each pair of characters is a range.
_CORE_CLASSES = {
    "ALPHA": "AZaz",
    "BIT": "01",
    "CHAR": "\x01\x7f",
    "CR": "\r\r",
    "CTL": "\x00\x1f\x7f\x7f",
    "DIGIT": "09",
    "DQUOTE": '""',
    "HEXDIG": "09AFaf",
    "HTAB": "\t\t",
    "LF": "\n\n",
    "OCTET": "\x00\xff",
    "SP": "  ",
    "VCHAR": "!~",
    "WSP": "\t\t  ",
}
_BLANK = Characters(ranges_of(" \t"), "WSP")
_CORE_TEXTS: dict[str, Node] = {
    "CRLF": Text("\r\n"),
    "LWSP": Repeat(Choice([_BLANK, Series([Text("\r\n"), _BLANK])]), 0, None),
}
_COMMA = Series([Repeat(_BLANK, 0, None), Text(","), Repeat(_BLANK, 0, None)])
_FIRST_OF_TWO_BYTES = re.compile(r"%xC[02]-DF\b", re.IGNORECASE)
_ABOVE_A_BYTE = re.compile(r"%x[0-9A-F.-]{0,80}?[1-9A-F][0-9A-F]{2}", re.IGNORECASE)


class Abnf(Notation):
    PIECES = re.compile(
        rf"""(?P<layout>{SPACE} | ;[^\n]*)
          | (?P<head>(?:{MARGIN_NUMBER}[^\S\n]{{0,80}})?<?(?P<rule>{_NAME})>?\s{{0,200}}=/?)
          | (?P<name>{_NAME})
          | (?P<string>(?:%[sSiI])?"[^"\n]*")
          | (?P<values>%[bdxBDX][0-9A-Za-z.-]*)
          | (?P<prose><[^<>]{{0,1000}}>)
          | (?P<count>(?P<low>[0-9]*)(?P<sign>[*\#])(?P<high>[0-9]*) | [0-9]+)
          | (?P<mark>[][()/])
          | (?P<stray>[^\n]+)""",
        re.VERBOSE,
    )
    FORM = "`name = ...`"
    HINTS = {  # noqa: RUF012
        "|": "alternatives are separated by `/`",
        "'": "use double quotes",
        ",": "items follow one another without commas",
        "+": "one or more is written `1*x`",
        "?": "an option is written `[x]`",
        "{": "a repetition is written `*x`",
        "%": "a value is written like `%x41`, `%d13.10` or `%x30-39`",
        "<": "this prose is never closed",
        "\\": "write a character by its number, as in `%x0A`",
    }

    def key(self, name: str) -> str:
        return name.upper()

    def name(self, written: str) -> str:
        is_core = not self.defines(written) and written.upper() in {*_CORE_CLASSES, *_CORE_TEXTS}
        return written.upper() if is_core else super().name(written)

    def supplied(self, name: str) -> Node | None:
        """A core rule uses no other, so that a grammar may have its own `char` or `digit`."""
        if name not in _CORE_CLASSES:
            return _CORE_TEXTS.get(name)
        bounds = list(map(ord, _CORE_CLASSES[name]))
        return self._one_of(merged(zip(bounds[::2], bounds[1::2], strict=True)), name)

    @cached_property
    def _counts_in_bytes(self) -> bool:
        """Values are code points, unless the grammar spells out UTF-8 itself, as RFC 3629 does."""
        values = " ".join(p[0] for _, body in self.definitions for p in body if p.lastgroup == "values")
        return _FIRST_OF_TWO_BYTES.search(values) is not None and _ABOVE_A_BYTE.search(values) is None

    def _one_of(self, ranges: Ranges, written: str) -> Node:
        if 0x7F < ranges[-1][1] <= 0xFF and self._counts_in_bytes:
            return Octets(bytes(code for low, high in ranges for code in range(low, high + 1)), written)
        return Characters(ranges, written)

    def tokens(self, definition: Definition) -> Iterator[Token]:
        for piece in definition.body:
            kind, written, offset = piece.lastgroup, piece[0], piece.start()
            if kind == "name" or (kind == "prose" and self._is_bracketed_name(written[1:-1], definition)):
                yield Token("LEAF", Reference(self.name(written.strip("<>")), offset), offset)
            elif kind == "prose":
                yield Token("LEAF", Prose(" ".join(written.split()), offset), offset)
            elif kind == "string":
                yield Token("LEAF", self._string(written, offset), offset)
            elif kind == "values":
                yield Token("LEAF", self._values(written, offset), offset)
            elif kind == "count":
                yield self._count(piece)
            elif kind == "mark":
                yield Token(*_MARKS[written], offset)
            else:
                raise self.unexpected(piece)

    def _is_bracketed_name(self, name: str, definition: Definition) -> bool:
        return self.defines(name) and self.key(name) != self.key(definition.head["rule"])

    def _count(self, piece: Piece) -> Token:
        low, high = (piece["low"], piece["high"]) if piece["sign"] else (piece[0], None)
        bounds = self.source.counts(low, high, piece.start())
        return Token(
            "PREFIX", partial(_list, *bounds) if piece["sign"] == "#" else counted(*bounds), piece.start()
        )

    def _string(self, written: str, offset: int) -> Node:
        text = written[written.index('"') + 1 : -1]
        if (written[1] in "sS" and written[0] == "%") or not re.search("[A-Za-z]", text):
            return Text(text)
        self.source.spend(3 * len(text), offset)
        cases = [ranges_of(letter + letter.swapcase() * letter.isascii()) for letter in text]
        if len(text) == 1:
            return Characters(cases[0], written)
        return Pattern(Series(Characters(ranges, written) for ranges in cases), written, offset)

    def _values(self, written: str, offset: int) -> Node:
        base, digits = _BASES[written[1].lower()]
        if not re.fullmatch(rf"{digits}(?:-{digits}|(?:\.{digits})*)", written[2:]):
            raise self.source.error(f"{quoted(written)} is not a value", offset, self.HINTS["%"])
        self.source.spend(len(written), offset)
        codes = [self.code_point(number, base, offset) for number in re.split("[.-]", written[2:])]
        if "-" in written:
            if codes[1] < codes[0]:
                raise self.source.error(f"the range {quoted(written)} runs backwards", offset)
            return self._one_of(((codes[0], codes[1]),), written)
        if max(codes) > 0x7F and self._counts_in_bytes:
            return Series(self._one_of(((code, code),), written) for code in codes)
        return Text("".join(map(chr, codes)))


def _list(low: int, high: int | None, item: Node) -> Node:
    """`1#item`, as a sender writes it: with no empty element."""
    if high == 0:
        return EMPTY_TEXT
    items = Series([item, Repeat(Series([_COMMA, item]), max(low - 1, 0), high and high - 1)])
    return items if low else Repeat(items, 0, 1)
