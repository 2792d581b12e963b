"""Regexes in the syntax of Rust's `regex` crate.

A pattern stands for its plain regular language: no alternative is preferred, and a lazy count is a count.
"""

import re
from collections.abc import Iterator

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.ranges import Ranges, complement, intersection, ranges_of
from grammarkit.syntax.bodies import PARENTHESES, counted, read_body
from grammarkit.syntax.llguidance.rust_classes import ESCAPED_BYTES, HIGH_BYTES, LAYOUT, Classes
from grammarkit.syntax.regex.anchors import anchor
from grammarkit.syntax.regex.classes import Mode
from grammarkit.syntax.regex.lowering import compile_tree
from grammarkit.syntax.rules.nodes import walk
from grammarkit.syntax.source import OPERATORS, Source, Token, quoted
from grammarkit.syntax.tree import Characters, Node, Text

_PIECE = re.compile(
    r"""(?P<plain>[^\\\[(){|*+?^$.\s#]{1,200}(?![*+?{\s#]))
      | (?P<count>(?:[*+?] | \{\s*(?=[0-9,])(?P<low>[0-9]*)\s*(?:,\s*(?P<high>[0-9]*)\s*)?\}) \??)
      | (?P<anchor>[\^$] | \\[Az])
      | (?P<refused>\\[bB<>0-9] | \(\?<?[=!])
      | (?P<flags>\(\?(?P<on>[a-zA-Z]*)(?:-(?P<off>[a-zA-Z]+))?(?P<scope>[:)]))
      | (?P<open>\((?:\?P?<[^\W\d][\w.\[\]]{0,200}> | (?!\?)))
      | (?P<unknown>\(\?.? | \{)
      | (?P<mark>[)|])
      | (?P<character>.)""",
    re.VERBOSE | re.DOTALL,
)
_FLAGS = "imsxuUR"
UNICODE = frozenset("u")


def read_rust_regex(source: Source, start: int, end: int, flags: frozenset[str]) -> Node:
    """The pattern between two offsets. One that starts without the flag `u` may match any bytes."""
    return read_body(source, _Scanner(source, end, flags).tokens(start))


def any_case(source: Source, text: str, flags: frozenset[str]) -> list[Node]:
    """The characters of a text, each with its other cases."""
    classes = Classes(source, 0, flags | {"i"})
    return [Characters(classes.cased(ranges_of(character)), character) for character in text]


def compile_rust_regex(pool: Pool, source: Source, tree: Node) -> Expr:
    has_bytes = any(isinstance(node, Characters) and _high_bytes(node.ranges) for node in walk([tree]))
    return compile_tree(pool, tree, source.limits, spell=_with_bytes if has_bytes else None)


def _high_bytes(ranges: Ranges) -> Ranges:
    return intersection(ranges, HIGH_BYTES) if ranges and ranges[-1][1] > ESCAPED_BYTES else ()


def _with_bytes(pool: Pool, ranges: Ranges) -> Expr:
    members = bytes(
        code - ESCAPED_BYTES for low, high in _high_bytes(ranges) for code in range(low, high + 1)
    )
    return pool.alt([pool.characters(ranges), pool.byte_set(members)])


class _Scanner:
    def __init__(self, source: Source, end: int, flags: frozenset[str]) -> None:
        self._source = source
        self._end = end
        self._allows_bytes = "u" not in flags
        self._classes = Classes(source, end, flags)
        self._outside: list[Classes] = []  # of each unclosed group
        self._offset = 0

    def tokens(self, start: int) -> Iterator[Token]:
        text, self._offset = self._source.text, start
        while match := _PIECE.match(text, self._offset, self._end):
            self._offset = match.end()
            if "x" in self._classes.flags and (match[0].isspace() or match[0] == "#"):
                layout = LAYOUT.match(text, match.start(), self._end)
                assert layout is not None
                self._offset = layout.end()
            else:
                yield from self._read(match)

    def _read(self, match: re.Match[str]) -> Iterator[Token]:
        source, flags = self._source, self._classes.flags
        kind, written, start = match.lastgroup, match[0], match.start()
        if kind == "plain":
            nodes = any_case(source, written, flags) if "i" in flags else [Text(written)]
            yield from (Token("LEAF", node, start) for node in nodes)
        elif kind == "character":
            yield Token("LEAF", self._character(written, start), start)
        elif kind == "count":
            bounds = OPERATORS.get(written[0]) or source.counts(match["low"], match["high"], start)
            yield Token("SUFFIX", counted(*bounds), start)
        elif kind == "anchor":
            yield Token("LEAF", anchor(written, Mode(flags & {"m"})), start)
        elif kind == "open" or (kind == "flags" and match["scope"] == ":"):
            self._outside.append(self._classes)
            yield Token("OPEN", PARENTHESES, start)
        elif written == ")":
            self._classes = self._outside.pop() if self._outside else self._classes
            yield Token("CLOSE", written, start)
        elif written == "|":
            yield Token("_BAR", None, start)
        elif kind != "flags":
            raise self._refusal(written, start)
        if kind == "flags":
            on, off = match["on"], match["off"] or ""
            if set(on + off) - set(_FLAGS) or written == "(?)":
                raise source.error(f"unknown flag in {quoted(written)}", start, f"the flags are `{_FLAGS}`")
            self._classes = Classes(source, self._end, flags.union(on).difference(off))

    def _character(self, written: str, start: int) -> Node:
        classes = self._classes
        item: int | Ranges = ord(written)
        if written == "[":
            item, self._offset = classes.brackets(start)
        elif written == "\\":
            item, self._offset = classes.escape(start)
        elif written == ".":
            breaks = "" if "s" in classes.flags else "\r\n" if "R" in classes.flags else "\n"
            item = classes.inverse(ranges_of(breaks))
        ranges = classes.cased(((item, item),)) if isinstance(item, int) else item
        if "u" in classes.flags:
            ranges = intersection(ranges, complement(HIGH_BYTES))
        elif _high_bytes(ranges) and not self._allows_bytes:
            raise self._source.error("without the flag `u`, this can match invalid UTF-8", start)
        self._source.spend(len(ranges), start)
        return Characters(ranges, self._source.text[start : self._offset])

    def _refusal(self, written: str, start: int) -> GrammarError:
        source = self._source
        if written == "{":
            return source.error("this is not a count", start, r"write `{2,5}`, or `\{` to match a brace")
        if written[-1].isdigit():
            return source.unsupported(f"{quoted(written)} is a back-reference, which Rust's lacks", start)
        if written[0] == "\\" or written[-1] in "=!":
            message = f"{quoted(written)} looks around, which llguidance's regexes cannot"
            return source.unsupported(message, start, "in a terminal, `A & ~B` is an A that is not a B")
        return source.error(f"unknown kind of group {quoted(written)}", start)
