"""The EBNF of the W3C, as section 6 of the XML specification defines it."""

import re
from collections.abc import Iterator

from grammarkit.expressions.ranges import EVERYTHING, complement, merged
from grammarkit.syntax.bodies import PARENTHESES, counted
from grammarkit.syntax.ebnf.standards.notation import RANGE, SPACE, Definition, Notation, Piece
from grammarkit.syntax.rules.nodes import EMPTY_TEXT
from grammarkit.syntax.source import OPERATORS, Token, quoted
from grammarkit.syntax.tree import Characters, Prose

_NAME = r"[^\W\d](?:\w|[.-](?=\w)){0,200}"
_PHRASE = rf"{_NAME}(?:[ ]\w[\w-]{{0,80}}){{0,12}}"  # Between `<` and `>`, as plain BNF has names.
_HEAD = rf"<?(?P<rule>(?<=<){_PHRASE}|{_NAME})>?\s{{0,200}}::="
_CODE = r"\#x[0-9a-fA-F]+"
_CLASS_ITEM = re.compile(rf"({_CODE}|.)(?:(?:-|[ ]-[ ](?=\#x))({_CODE}|.))?", re.VERBOSE)
_OPTIONAL_TERM = re.compile(rf""""[^"]+"|'[^']+'|({_NAME})""")
_MARKS = {"(": ("OPEN", PARENTHESES), ")": ("CLOSE", ")"), "|": ("_BAR", None), "-": ("MINUS", None)}


class W3c(Notation):
    # `[ WFC: ... ]` and its like name constraints that the text of a specification states in words.
    PIECES = re.compile(
        rf"""(?P<empty>/\*\s*(?i:empty|nothing|epsilon)\s*\*/)
          | (?P<lexer>@terminals\b | @pass\b[^\n]*(?:\n\s{{0,80}}\|[^\n]*){{0,20}}
                    | <\?TOKENS\?> | /\*\s*ws:[^*]{{0,80}}\*/)
          | (?P<layout>{SPACE} | /\*.*?\*/ | (?://|\#(?!x))[^\n]*
                     | \[\s{{0,20}}(?i:wfc|vc|nsc)\s?:[^\]]{{0,200}}\])
          | (?P<number>\[[1-9][0-9]{{0,4}}[a-z]?\](?=\s{{0,200}}{_HEAD.replace("?P<rule>", "?:")}))
          | (?P<head>{_HEAD})
          | (?P<name>{_NAME} | <{_PHRASE}>)
          | {RANGE}
          | (?P<string>"[^"\n]*" | '[^'\n]*')
          | (?P<code>{_CODE})
          | (?P<link>\[https?://[^\]\s]{{1,300}}\](?:[^\S\n]?(?:XML|Names)\b)?)
          | (?P<brackets>\[\^?[^\n][^\]\n]*\])
          | (?P<count>[*+?] | \{{(?P<low>[0-9]+)(?:,(?P<high>[0-9]*))?\}})
          | (?P<mark>[()|.-])
          | (?P<stray>/\*.* | [^\n]+)""",
        re.VERBOSE | re.DOTALL,
    )
    FORM = "`name ::= ...`"
    HINTS = {  # noqa: RUF012
        "\\": "write a character by its number, as in `#xA`",
        "#": "write a character by its number, as in `#xA`",
        "[": "this class is not closed on its line",
        "/": "a comment is written `/* ... */`, and must be closed",
        "{": "a repetition is written `(...)*`",
        ",": "items follow one another without commas",
        ";": "a rule needs no mark at its end",
    }

    def is_layout(self, piece: Piece, body: list[Piece]) -> bool:
        """`[12]` before a rule is its number, unless it stands as the last class of the rule before."""
        if piece.lastgroup == "lexer" and not self.warnings:
            message = "this grammar counts on a lexer, but white space is allowed only where a rule has it"
            self.warnings.append(self.source.warning(message, piece.start()))
        if piece.lastgroup != "number":
            return piece.lastgroup in ("layout", "lexer")
        if body is self.preamble:
            return True
        if not body or body[-1][0] in ("|", "-", "("):
            return False
        text = piece.string
        starts_line = "\n" in text[body[-1].end() : piece.start()]
        return starts_line or not text[piece.end() : piece.end() + 200].lstrip(" \t\xa0").startswith("\n")

    def tokens(self, definition: Definition) -> Iterator[Token]:
        for piece in definition.body:
            kind, written, offset = piece.lastgroup, piece[0], piece.start()
            if kind == "name":
                yield from self.references(written.strip("<>"), offset)
            elif kind == "string":
                yield self.string(piece)
            elif kind == "range":
                yield self.range(piece)
            elif kind == "link":  # to the rule in another specification
                yield Token("LEAF", Prose(written, offset), offset)
            elif kind == "code":
                code = self._code(written, offset)
                yield Token("LEAF", Characters(((code, code),), written), offset)
            elif kind in ("brackets", "number"):
                yield Token("LEAF", self._class(written, offset), offset)
            elif kind == "count":
                bounds = OPERATORS.get(written) or self.source.counts(piece["low"], piece["high"], offset)
                yield Token("SUFFIX", counted(*bounds), offset)
            elif kind == "empty" or written == ".":
                yield Token(
                    "LEAF", EMPTY_TEXT if kind == "empty" else Characters(EVERYTHING, written), offset
                )
            elif kind == "mark":
                yield Token(*_MARKS[written], offset)
            else:
                raise self.unexpected(piece)

    def _code(self, written: str, offset: int) -> int:
        return ord(written) if len(written) == 1 else self.code_point(written[2:], 16, offset)

    def _class(self, written: str, offset: int) -> Characters:
        """A backslash in it is a member like any other."""
        self.source.spend(2 * len(written), offset)
        if self._looks_like_an_option(written[1:-1]):
            message = f"{quoted(written)} is one character of that class, in this notation"
            self.warnings.append(self.source.warning(message, offset, "an option is written `(...)?`"))
        elif re.search(r"\\[nrt]", written):
            self.warn_of_escape(written, offset)
        inverted = written.startswith("[^") and written != "[^]"
        pairs = []
        for item in _CLASS_ITEM.finditer(written, 1 + inverted, len(written) - 1):
            place = offset + item.start()
            low, high = self._code(item[1], place), self._code(item[2] or item[1], place)
            if high < low:
                raise self.source.error(f"the range {quoted(item[0])} runs backwards", place)
            pairs.append((low, high))
        return Characters(complement(merged(pairs)) if inverted else merged(pairs), written)

    def _looks_like_an_option(self, inside: str) -> bool:
        """As `[sign]` and `["_" digit]` are in other kinds of BNF: strings and the names of rules."""
        names = _OPTIONAL_TERM.findall(inside)  # which are empty for a string
        if not names or len(inside) == 1 or _OPTIONAL_TERM.sub("", inside).strip(" |()*+<>"):
            return False
        return all(map(self.defines, filter(None, names)))
