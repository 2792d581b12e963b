"""ISO/IEC 14977. Commas may be left out, as in Wirth's notation, from which it comes."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, pairwise

from grammarkit.syntax.bodies import OPTION, PARENTHESES, Bracket, counted
from grammarkit.syntax.ebnf.standards.notation import MARGIN_NUMBER, RANGE, SPACE, Definition, Notation, Piece
from grammarkit.syntax.rules.nodes import EMPTY_TEXT
from grammarkit.syntax.source import Token, quoted
from grammarkit.syntax.tree import Node, Prose, Text

_WORD = r"\w(?:\w|-(?=\w)){0,100}"
_NAME = rf"(?!\d){_WORD}(?:[^\S\n]{{1,8}}{_WORD}){{0,12}}"
_STRING = r""" "[^"\n]*" | '[^'\n]*' | `[^`\n]*` """
_SPECIAL = r"\?[^?=]{0,300}\?"
_OUTSIDE_COMMENT = re.compile(
    rf"{_STRING} | {_SPECIAL} | (?P<other>/\*.*?(?:\*/|\Z) | //[^\n]*) | \(\*", re.X | re.S
)
_INSIDE_COMMENT = re.compile(r"""\(\* | \*\) | "(?:\(\*|\*\))" | '(?:\(\*|\*\))'""", re.VERBOSE)
_NAMED_CHARACTER = re.compile(
    r"(?:ISO[ /IEC]{0,5}[0-9]+ |(?:US-)?ASCII |Unicode )?(?:character )?(.*)", re.IGNORECASE
)
_REPETITION = Bracket("{", "}", counted(0, None))
_MARKS = {
    "(": ("OPEN", PARENTHESES),
    ")": ("CLOSE", ")"),
    **dict.fromkeys(["[", "(/"], ("OPEN", OPTION)),
    **dict.fromkeys(["]", "/)"], ("CLOSE", "]")),
    **dict.fromkeys(["{", "(:"], ("OPEN", _REPETITION)),
    **dict.fromkeys(["}", ":)"], ("CLOSE", "}")),
    **dict.fromkeys("|/!", ("_BAR", None)),
}


class Iso(Notation):
    PIECES = re.compile(
        rf"""(?P<layout>{SPACE})
          | (?P<head>(?:{MARGIN_NUMBER}\s{{0,80}})?(?P<rule>{_NAME})\s{{0,200}}=)
          | (?P<times>(?P<number>[0-9]+)\s{{0,80}}\*)
          | (?P<word>{_WORD})
          | {RANGE}
          | (?P<string>{_STRING})
          | (?P<special>{_SPECIAL})
          | (?P<end>; | \.(?!\.))
          | (?P<mark>\([/:] | [/:]\) | [][(){{}}|/!,-])
          | (?P<stray>[^\n]+)""",
        re.VERBOSE,
    )
    FORM = "`name = ... ;`"
    HINTS = {  # noqa: RUF012
        "\\": "name a character in a special sequence, as in `? line feed ?` or `? U+000A ?`",
        "*": "a repetition is written `{...}` or `3 * x`",
        "+": "one or more is written `{...}-`",
        "?": "an option is written `[...]`, and a special sequence ends in a second `?`",
        ".": 'a range is written `"a" .. "z"`',
    }
    ALLOWS_EMPTY = True

    def visible_text(self) -> str:
        """Comments may nest."""
        text = super().visible_text()
        kept, offset = [], 0
        while found := _OUTSIDE_COMMENT.search(text, offset):
            self.source.spend(2, found.start())
            if found["other"] and found[0].startswith("/*") and not found[0].endswith("*/"):
                raise self.source.error("this comment is never closed", found.start())
            end = self._end_of_comment(text, found.start()) if found[0] == "(*" else found.end()
            is_comment = found["other"] or found[0] == "(*"
            kept += [text[offset : found.start()], " " * (end - found.start()) if is_comment else found[0]]
            offset = end
        return "".join([*kept, text[offset:]])

    def _end_of_comment(self, text: str, start: int) -> int:
        depth = 0
        for mark in _INSIDE_COMMENT.finditer(text, start):
            depth += (mark[0] == "(*") - (mark[0] == "*)")
            if depth == 0:
                return mark.end()
        raise self.source.error("this comment is never closed", start)

    def key(self, name: str) -> str:
        return "".join(name.split())

    def tokens(self, definition: Definition) -> Iterator[Token]:
        source, (head, pieces) = self.source, definition
        end = next((index for index, piece in enumerate(pieces) if piece.lastgroup == "end"), len(pieces))
        if end == 0 and pieces:
            # A comment in place of a body describes its texts.
            comment = source.text[head.end() : pieces[0].start()].strip()
            if comment and not re.fullmatch(r"(?i)\W*(?:empty|nothing|epsilon)\W*", comment):
                yield Token("LEAF", Prose(comment, source.text.index(comment, head.end())), head.end())
        yield from self._terms(pieces[:end])
        if end == len(pieces):
            last = pieces[-1] if pieces else head
            raise source.error(f"the rule {quoted(self.name(head['rule']))} does not end in `;`", last.end())
        if pieces[end + 1 :]:
            raise source.error(f"expected a rule, as {self.FORM}", pieces[end + 1].start())

    def _terms(self, pieces: list[Piece]) -> Iterator[Token]:
        runs = [(is_word, list(run)) for is_word, run in groupby(pieces, lambda p: p.lastgroup == "word")]
        following = dict(pairwise(pieces))
        for is_word, run in runs:
            if is_word:
                yield from self._names_in(run)
                continue
            for piece in run:
                written, offset, after = piece[0], piece.start(), following.get(piece)
                if written == "-":
                    yield Token("MINUS", None, offset)
                    if after is None or after[0] == "," or _MARKS.get(after[0], "?")[0] in ("CLOSE", "_BAR"):
                        yield Token("LEAF", EMPTY_TEXT, offset)
                elif written in _MARKS:
                    yield Token(*_MARKS[written], offset)
                elif written != ",":
                    yield self._term(piece)

    def _names_in(self, words: list[Piece]) -> Iterator[Token]:
        """Words in a row are one name. If no rule has it, and no rule's name has a space, each is a name."""
        phrase = " ".join(word[0] for word in words)
        if self.defines(phrase) or self._has_phrases:
            yield from self.references(phrase, words[0].start())
        else:
            for word in words:
                yield from self.references(word[0], word.start())

    @cached_property
    def _has_phrases(self) -> bool:
        return any(len(head["rule"].split()) > 1 for head, _ in self.definitions)

    def _term(self, piece: Piece) -> Token:
        kind, offset = piece.lastgroup, piece.start()
        if kind == "string":
            return self.string(piece)
        if kind == "times":
            return Token("PREFIX", counted(*self.source.counts(piece["number"], None, offset)), offset)
        if kind == "special":
            return Token("LEAF", self._special(piece), offset)
        if kind != "range":
            raise self.unexpected(piece)
        return self.range(piece)

    def _special(self, piece: Piece) -> Node:
        """The standard gives a special sequence no meaning, but one that names a character is plain."""
        words = _NAMED_CHARACTER.sub(r"\1", " ".join(piece[0][1:-1].split()), count=1)
        if code := re.fullmatch(r"(?:U\+|0x|#x)([0-9a-fA-F]+)", words):
            return Text(chr(self.code_point(code[1], 16, piece.start())))
        if "ASCII" in piece[0] and re.fullmatch("[1-9][0-9]{0,2}", words) and int(words) < 0x80:
            return Text(chr(int(words)))
        try:
            character = unicodedata.lookup("LINE FEED" if words.lower() == "newline" else words)
        except (KeyError, UnicodeError):
            character = ""
        # Other names, such as "key" or "label", are those of pictures as well as of ideas.
        return Text(character) if character and character.isascii() else Prose(piece[0], piece.start())
