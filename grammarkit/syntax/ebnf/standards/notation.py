"""What the three standard notations have in common: a text that was printed, and rules cut from it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import ClassVar, NamedTuple

from grammarkit.errors import GrammarError, GrammarWarning
from grammarkit.expressions.ranges import LAST_CODE_POINT
from grammarkit.syntax.source import Source, Token, quoted
from grammarkit.syntax.tree import Characters, Node, Reference, Text

Piece = re.Match[str]

# The foot and the head of an RFC's page, the fences of Markdown and of RFCs, and the link after a paragraph.
_FURNITURE = re.compile(
    r"""^[^\n"=;]{0,100}\[Page[ ][0-9]+\][ \t\f]*$
      | ^\f?[ \t]{0,8}(?:RFC[ ][0-9]+|Internet-Draft)[ \t][^\n=]{0,100}[ ][0-9]{4}[ \t]*$
      | ^[ \t]{0,80}(?:```|~~~|<CODE[ ](?:BEGINS|ENDS)>)[^\n]*
      | ¶(?=[ \t]{0,80}$)""",
    re.VERBOSE | re.MULTILINE,
)
SPACE = r"[\s\ufeff\u200b]+"
RANGE = r"""(?P<range>["'](?P<first>.)["']\s{0,8}(?:…|\.\.\.?)\s{0,8}["'](?P<last>.)["'])"""
# A number in the margin, such as `(12)` or `6.1.2`.
MARGIN_NUMBER = r"(?:\[[0-9]{1,5}[a-z]?\] | \([0-9]{1,5}[a-z]?\) | [0-9]{1,5}(?:\.[0-9]{1,5}){0,5}[.):]?\s)"
_HEADING = re.compile(r"\s{0,80}(?:[0-9][0-9.]{0,20}\s{1,20})?(?P<words>[A-Z][\w .,-]{0,100})\s*")
# Its label shows that this is no part of a rule, whatever its words are.
_LABELLED = re.compile(
    r"""\s{0,80}(?P<words>
        (?:(?:Appendix|Figure|Table)[ ][0-9A-Z]{1,3}[.:] | (?:[0-9]{1,3}|[A-Z](?=\.[0-9]))\.[0-9.]{0,20})
        \s{1,20}[A-Z][^"=|;]{0,100})""",
    re.VERBOSE,
)
_STRAYS = {
    '"': ("this string is never closed", None),
    "'": ("this string is never closed", None),
    **{quote: (f"unexpected `{quote}`", "use straight quotes") for quote in "“”„‘’"},
    **{dash: (f"unexpected `{dash}`", "use a plain hyphen") for dash in "–—−"},
}
_COST_OF_PIECE = 6


class Definition(NamedTuple):
    head: Piece
    body: list[Piece]


def blanked(match: re.Match[str]) -> str:
    return " " * len(match[0])


class Notation(ABC):
    """The reader of one text. Its pattern of pieces has the groups `layout`, `head`, `rule` and `stray`."""

    PIECES: ClassVar[re.Pattern[str]]
    FORM: ClassVar[str]
    """How a rule is written."""
    HINTS: ClassVar[dict[str, str]] = {}
    """For a character that is out of place."""
    ALLOWS_EMPTY: ClassVar[bool] = False
    """Whether an alternative may have nothing in it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.warnings: list[GrammarWarning] = []
        self.preamble: list[Piece] = []
        self.definitions: list[Definition] = []
        self._names: dict[str, str] = {}  # as each was first written, by its key
        body = self.preamble
        for piece in self.PIECES.finditer(self.visible_text()):
            source.spend(_COST_OF_PIECE, piece.start())
            if piece.lastgroup == "head":
                body = []
                self.definitions.append(Definition(piece, body))
                self._names.setdefault(self.key(piece["rule"]), " ".join(piece["rule"].split()))
            elif not self.is_layout(piece, body):
                body.append(piece)
        bodies = [self.preamble, *(body for _, body in self.definitions)]
        for body, head in zip_longest(bodies, (head for head, _ in self.definitions)):
            while body and self._drop_heading(body, head):
                pass

    def _drop_heading(self, body: list[Piece], head: Piece | None) -> bool:
        """Takes the last line off the body if it is one. `head` is that of the next rule."""
        text, end = body[-1].string, body[-1].end()
        start = text.rfind("\n", 0, body[-1].start()) + 1
        heading = _LABELLED.fullmatch(text, start, end) or (head and self._bare_heading(start, end, head))
        if not heading or (head and "\n" not in text[end : head.start("rule")]):
            return False
        message = f"{quoted(heading[0].strip())} is passed over as a heading"
        self.warnings.append(self.source.warning(message, heading.start("words")))
        while body and body[-1].start() >= start:
            body.pop()
        return True

    def _bare_heading(self, start: int, end: int, head: Piece) -> Piece | None:
        """A line of words that are not all names, after a blank line or before a number."""
        text = head.string
        heading = _HEADING.fullmatch(text, start, end)
        if not heading or all(
            self.defines(word) or self.supplied(word.upper()) for word in heading["words"].split()
        ):
            return None
        above, below = text[max(start - 200, 0) : start], text[end : head.start("rule")]
        is_apart = not above[:-1].rpartition("\n")[2].strip()
        return heading if is_apart or ("[" in below and not text[start].isspace()) else None

    def visible_text(self) -> str:
        """The source at the same offsets, with spaces for what is no part of the grammar."""
        return _FURNITURE.sub(blanked, self.source.text.replace("\r\n", " \n").replace("\r", "\n"))

    def is_layout(self, piece: Piece, body: list[Piece]) -> bool:
        return piece.lastgroup == "layout"

    def key(self, name: str) -> str:
        """What two spellings of one name share."""
        return name

    def defines(self, name: str) -> bool:
        return self.key(name) in self._names

    def name(self, written: str) -> str:
        return self._names.get(self.key(written), written)

    def supplied(self, name: str) -> Node | None:
        """The body of a rule that needs no definition."""
        return None

    @abstractmethod
    def tokens(self, definition: Definition) -> Iterator[Token]:
        """Those of `syntax.bodies`."""

    def references(self, written: str, offset: int) -> Iterable[Token]:
        """A name or, if no rule has it and rules have its halves, a difference such as `letter-vowel`."""
        left, _, right = written.partition("-")
        if self.defines(written) or not (self.defines(left) and self.defines(right)):
            return [Token("LEAF", Reference(self.name(written), offset), offset)]
        dash = offset + len(left)
        return [*self.references(left, offset), Token("MINUS", None, dash), *self.references(right, dash + 1)]

    def string(self, piece: Piece) -> Token:
        text = piece[0][1:-1]
        if text in (r"\n", r"\r", r"\t", r"\r\n"):
            self.warn_of_escape(piece[0], piece.start())
        return Token("LEAF", Text(text), piece.start())

    def warn_of_escape(self, written: str, offset: int) -> None:
        message = f"{quoted(written)} holds a backslash and a letter: this notation has no escapes"
        self.warnings.append(self.source.warning(message, offset, self.HINTS["\\"]))

    def range(self, piece: Piece) -> Token:
        """`"a" .. "z"`, which is in none of the standards, and in many specifications that cite them."""
        first, last = ord(piece["first"]), ord(piece["last"])
        if last < first:
            raise self.source.error(f"the range {quoted(piece[0])} runs backwards", piece.start())
        return Token("LEAF", Characters(((first, last),), piece[0]), piece.start())

    def code_point(self, digits: str, base: int, offset: int) -> int:
        if len(digits.lstrip("0")) > 24 or int(digits[-24:], base) > LAST_CODE_POINT:
            raise self.source.error(f"{quoted(digits)} is beyond the last code point, U+10FFFF", offset)
        return int(digits[-24:], base)

    def unexpected(self, piece: Piece) -> GrammarError:
        mark = piece[0][0]
        message, hint = f"unexpected {quoted(mark)}", self.HINTS.get(mark)
        if hint is None and mark in "=:":
            hint = f"a rule is written {self.FORM}"
        if hint is None:
            message, hint = _STRAYS.get(mark, (message, None))
        return self.source.error(message, piece.start(), hint)
