"""From the text of a regex to a tree: a scanner that follows the flags, and lark for the structure."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from grammarkit.errors import GrammarError
from grammarkit.expressions.ranges import complement, size
from grammarkit.syntax.regex.anchors import anchor
from grammarkit.syntax.regex.classes import Member, Mode, class_ranges
from grammarkit.syntax.regex.escapes import as_member, read_class, read_escape
from grammarkit.syntax.regex.references import BackReference, Group, without_references
from grammarkit.syntax.source import OPERATORS, Parser, Source, Token, TreeBuilder, Words, quoted
from grammarkit.syntax.tree import Atomic, Characters, Look, Node, Repeat, Text

_GRAMMAR = """
choice: series (_BAR series)*
series: item*
?item: ATOM -> leaf | ANCHOR -> leaf | group | ATOM COUNT -> counted | group COUNT -> counted
group: OPEN choice _CLOSE
%declare ATOM ANCHOR COUNT OPEN _CLOSE _BAR
"""

_WORDS = re.compile(r"(?:[^\\\[(){|*+?^$.]{1,200}\|){2,1000}")
_PIECE = re.compile(
    r"""(?P<plain>[^\\\[(){|*+?^$.\s#]{1,200})
      | (?P<brackets>\[)
      | (?P<count>(?:[*+?] | \{(?=[0-9,])(?P<low>[0-9]*)(?:,(?P<high>[0-9]*))?\}) (?P<manner>[?+]?))
      | (?P<anchor>[\^$] | \\[AZzbB])
      | (?P<reference>\\(?![1-3][0-7]{2})[1-9][0-9]* | \\k<[\w$]+> | \(\?P=[\w$]+\))
      | (?P<recursion>\\k[<{'] | \\g[<{0-9] | \(\?P[=>] | \(\?[(&R0-9])
      | (?P<escape>\\)
      | (?P<comment>\(\?\#[^)]*\))
      | (?P<flags>\(\?(?P<on>[a-zA-Z]*)(?:-(?P<off>[a-zA-Z]+))?(?P<scope>[:)]))
      | (?P<open>\((?:\?(?:[=!>] | <[=!] | P?<(?!\d)[\w$]+>) | (?!\?)))
      | (?P<unknown>\(\?.?)
      | (?P<mark>[)|.])
      | (?P<loose>.)""",
    re.VERBOSE | re.DOTALL,
)
_LOOKS = {"(?=": (True, False), "(?!": (True, True), "(?<=": (False, False), "(?<!": (False, True)}
_REFERS = re.compile(r"\\[1-9k]|\(\?P=")
_FLAGS = "aimsux"
_COST_OF_PIECE = 12
_COST_OF_NEW_RANGE = 3
_COST_OF_CASES = 1000  # finding the other cases of a large class


class _Builder(TreeBuilder):
    def group(self, parts: list[Any]) -> Any:
        wrap, body = parts[0].value, parts[1]
        return body if wrap is None else wrap(body)

    def counted(self, parts: list[Any]) -> Node:
        item, count = parts
        low, high, manner = count.value
        node = Repeat(item.value if isinstance(item, Token) else item, low, high, lazy=manner == "?")
        return Atomic(node) if manner == "+" else node


_PARSER = Parser(_GRAMMAR, "choice", _Builder())


class _Scanner:
    def __init__(self, source: Source, mode: Mode) -> None:
        self._source = source
        self._mode = mode
        self._offset = 0
        self._open: list[tuple[int, Mode]] = []  # each unclosed group's place, and the mode outside it
        self._literal: list[str] = []  # characters that are waiting to become one token
        self._classes: dict[tuple[str, Mode], Characters] = {}
        self.captures = _REFERS.search(source.text) is not None  # whether groups have to be kept
        self._groups: dict[str, int] = {}  # the number of each so far, by that number and by any name
        self._group_count = 0

    def tokens(self) -> Iterator[Token]:
        text = self._source.text
        while match := _PIECE.match(text, self._offset):
            self._offset = match.end()
            self._source.spend(_COST_OF_PIECE, match.start())
            token = self._read(match)
            if token is not None:
                if self._literal:
                    yield from self._flush(counted=token.type == "COUNT")
                yield token
                if token.type == "_BAR" and self._mode.flags.isdisjoint("ix"):
                    yield from self._words()
        yield from self._flush(counted=False)

    def _words(self) -> Iterator[Token]:
        while run := _WORDS.match(self._source.text, self._offset):
            self._offset = run.end()
            words = run[0].split("|")[:-1]
            self._source.spend(Words.COST * len(words), run.start())
            yield Token("ATOM", Words(words), run.start())
            yield Token("_BAR", None, run.end() - 1)

    def _flush(self, *, counted: bool) -> Iterator[Token]:
        """The waiting text. A count applies to its last character alone."""
        text = "".join(self._literal)
        self._literal.clear()
        for part in (text[:-1], text[-1]) if counted else (text,):
            if part:
                yield Token("ATOM", Text(part), self._offset)

    def _add_literal(self, text: str, start: int) -> Token | None:
        if "i" not in self._mode.flags or text.lower() == text.upper():
            self._literal.append(text)
            return None
        return Token("ATOM", self._characters((as_member(ord(text)),), False, text), start)

    def _characters(self, members: tuple[Member, ...], inverted: bool, written: str) -> Node:
        key = (written, self._mode)
        if key not in self._classes:
            ranges = class_ranges(members, inverted, self._mode)
            self._classes[key] = Characters(ranges, written)
            self._source.spend(_COST_OF_PIECE + _COST_OF_NEW_RANGE * len(ranges), self._offset)
            if "i" in self._mode.flags:
                cased = size(complement(ranges) if inverted else ranges)
                self._source.spend(min(cased, _COST_OF_CASES), self._offset)
        self._source.spend(len(self._classes[key].ranges) // 8, self._offset)
        return self._classes[key]

    def _class(self, members: tuple[Member, ...], inverted: bool, start: int) -> Token:
        return Token(
            "ATOM", self._characters(members, inverted, self._source.text[start : self._offset]), start
        )

    def _read(self, match: re.Match[str]) -> Token | None:
        """The token for a piece of the pattern. Literal text is put by, and layout is dropped."""
        kind, written, start = match.lastgroup, match[0], match.start()
        if kind == "plain":
            if "i" in self._mode.flags:
                written, self._offset = written[0], start + 1
            return self._add_literal(written, start)
        if kind == "brackets":
            members, inverted, self._offset = read_class(self._source, start, python=self._mode.python)
            return self._class(members, inverted, start)
        if kind == "count":
            bounds = OPERATORS.get(written[0]) or self._source.counts(match["low"], match["high"], start)
            return Token("COUNT", (*bounds, match["manner"]), start)
        if kind == "anchor":
            self._source.spend(_COST_OF_PIECE, start)
            return Token("ANCHOR", anchor(written, self._mode), start)
        if kind == "escape":
            item, self._offset = read_escape(self._source, start)
            if not isinstance(item, int):
                return self._class((item,), False, start)
            return self._add_literal(chr(item), start)
        if kind == "flags":
            return self._read_flags(match)
        if kind == "open":
            return self._read_open(written, start)
        if kind == "reference":
            return self._read_reference(written, start)
        if kind == "mark":
            return self._read_mark(written, start)
        if kind == "loose":
            self._read_loose(written)
        elif kind != "comment":
            raise self._refusal(match)
        return None

    def _read_loose(self, character: str) -> None:
        """White space, `#`, or a `{` that starts no count."""
        if "x" not in self._mode.flags or character not in "# \t\n\v\f\r":
            self._literal.append(character)
        elif character == "#":
            self._offset = self._source.text.find("\n", self._offset) + 1 or len(self._source.text)

    def _read_flags(self, match: re.Match[str]) -> Token | None:
        """`(?i:` opens a group; `(?i)` holds to the end of the group that it stands in."""
        on, off, start = match["on"], match["off"] or "", match.start()
        if set(on + off) - set(_FLAGS) or match[0] == "(?)":
            raise self._source.error(
                f"unknown flag in {quoted(match[0])}", start, f"the flags are `{_FLAGS}`"
            )
        token = self._enter(None, start) if match["scope"] == ":" else None
        if on or off:
            self._mode = self._mode._replace(flags=self._mode.flags.union(on).difference(off))
        return token

    def _read_open(self, written: str, start: int) -> Token:
        if written == "(?>":
            return self._enter(Atomic, start)
        if written not in _LOOKS:
            self._group_count = number = self._group_count + 1
            self._groups |= {str(number): number, written.partition("<")[2][:-1]: number}
            return self._enter(partial(Group, number=number) if self.captures else None, start)
        ahead, negated = _LOOKS[written]
        token = self._enter(partial(Look, ahead=ahead, negated=negated), start)
        self._mode = self._mode._replace(negated=self._mode.negated != negated)
        return token

    def _read_reference(self, written: str, start: int) -> Token:
        number = self._groups.get(written[1:] if written[1].isdigit() else written[3:-1].removeprefix("="), 0)
        use = BackReference(number, written, start, ignores_case="i" in self._mode.flags)
        if not number:
            raise self.refuse(use, "no such group comes before it")
        if any(self._source.text.startswith(("(?<=", "(?<!"), place) for place, _ in self._open):
            raise self.refuse(use, "it is in a look-behind")
        return Token("ATOM", use, start)

    def refuse(self, use: BackReference, reason: str) -> GrammarError:
        message = f"{quoted(use.source)} is a back-reference, which cannot be enforced: {reason}"
        return self._source.unsupported(message, use.offset, "list the alternatives instead")

    def _enter(self, wrap: Callable[[Node], Node] | None, start: int) -> Token:
        self._open.append((start, self._mode))
        self._source.check_nesting(len(self._open), start)
        return Token("OPEN", wrap, start)

    def _read_mark(self, mark: str, start: int) -> Token:
        if mark == ".":
            return self._class((".",), False, start)
        if mark == "|":
            return Token("_BAR", None, start)
        if not self._open:
            raise self._source.error("this `)` closes no group", start, r"write `\)` to match a parenthesis")
        self._mode = self._open.pop()[1]
        return Token("_CLOSE", None, start)

    def _refusal(self, match: re.Match[str]) -> GrammarError:
        written, start = match[0], match.start()
        if match.lastgroup == "unknown":
            return self._source.error(f"unknown kind of group {quoted(written)}", start)
        what = "a back-reference" if written[0] == "\\" or "=" in written else "a conditional or a recursion"
        message = f"{quoted(written)} is {what}, which cannot be enforced"
        return self._source.unsupported(message, start, "list the alternatives instead")

    def misplaced(self, token: Token | None) -> GrammarError:
        if token is None:
            hint = r"write `\(` to match a parenthesis"
            return self._source.error("this `(` is never closed", self._open[-1][0], hint)
        mark = self._source.text[token.offset]
        return self._source.error(
            f"`{mark}` has nothing to repeat", token.offset, rf"write `\{mark}` to match the character itself"
        )


def read_tree(source: Source, mode: Mode) -> Node:
    scanner = _Scanner(source, mode)
    tree: Node = _PARSER.parse(scanner.tokens(), scanner.misplaced)
    return without_references(tree, scanner.refuse) if scanner.captures else tree
