"""The parts of JSON text that are the same in every grammar with the same white space."""

from __future__ import annotations

import json

from grammarkit.core import EMPTY, Expr, Pool
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.schema.strings.spelling import JSON_ALPHABET, free_character

_LONGEST_INDENT = 64


class Punctuation:
    """Its expressions are valid in the pool that it was made with, and in copies of that pool.

    `whitespace` is a mode, or a number: "any", with at most that many blanks in a row.
    """

    def __init__(self, pool: Pool, whitespace: str | int) -> None:
        inside, after, before = _gaps(pool, whitespace)
        self.margin = before  # round the whole value
        self.inside = inside  # after an opening bracket, and before a closing one
        self.colon = pool.concat([before, pool.literal(b":"), after])
        self.comma = pool.concat([before, pool.literal(b","), after])
        self.braces = pool.concat([pool.literal(b"{"), inside]), pool.literal(b"}")
        self.brackets = pool.concat([pool.literal(b"["), inside]), pool.literal(b"]")
        self._separators = (",", ":") if after == EMPTY else (", ", ": ")
        self.quote = pool.literal(b'"')
        self.character = free_character(pool)
        self.any_key = self.in_quotes(pool, pool.repeat(JSON_ALPHABET.spell(pool, EVERYTHING), 0, None))
        self.names = [(self.character, "CHARACTER"), (self.any_key, "KEY")]
        if inside != EMPTY:
            self.names.append((inside, "WS"))

    def in_quotes(self, pool: Pool, inside: Expr) -> Expr:
        return pool.concat((self.quote, inside, self.quote))

    def constant(self, value: object) -> str:
        """An array or object in one of its spellings, as an item or a key's value."""
        return json.dumps(value, ensure_ascii=False, separators=self._separators, default=float)

    def free_string(self, pool: Pool, low: int, high: int | None) -> Expr:
        """A string of so many characters, each in any of its spellings."""
        return pool.lexeme(pool.concat((self.quote, pool.repeat(self.character, low, high), self.quote)))

    def enclose(self, pool: Pool, pair: tuple[Expr, Expr], content: Expr, may_be_empty: bool) -> Expr:
        """`content` is one or more items or entries."""
        if may_be_empty:
            return pool.concat((pair[0], pool.repeat(pool.concat((content, self.inside)), 0, 1), pair[1]))
        return pool.concat((pair[0], content, self.inside, pair[1]))


class Indented(Punctuation):
    """For the arrays and objects whose content `json.dumps(indent=indent)` indents `depth` times."""

    def __init__(self, pool: Pool, indent: int, depth: int) -> None:
        super().__init__(pool, "spaced")
        self._indent = indent
        self._new_line = "\n" + " " * (indent * depth)
        self._opening = pool.literal(self._new_line.encode())
        self._closing = pool.literal(b"\n" + b" " * (indent * (depth - 1)))
        self.comma = pool.concat([pool.literal(b","), self._opening])

    def constant(self, value: object) -> str:
        text = json.dumps(value, ensure_ascii=False, indent=self._indent, default=float)
        return text.replace("\n", self._new_line)

    def enclose(self, pool: Pool, pair: tuple[Expr, Expr], content: Expr, may_be_empty: bool) -> Expr:
        return super().enclose(pool, pair, pool.concat((self._opening, content, self._closing)), may_be_empty)


def _gaps(pool: Pool, whitespace: str | int) -> tuple[Expr, Expr, Expr]:
    """What may stand inside brackets, after a comma or colon, and before one."""
    if whitespace == "compact":
        return EMPTY, EMPTY, EMPTY
    if whitespace == "spaced":
        return EMPTY, pool.literal(b" "), EMPTY
    if whitespace == "flexible":
        new_line = pool.concat([pool.literal(b"\n"), pool.repeat(pool.byte_set(b" \t"), 0, _LONGEST_INDENT)])
        gap = pool.lexeme(pool.alt([EMPTY, pool.literal(b" "), new_line]))
        return gap, gap, EMPTY
    most = whitespace if isinstance(whitespace, int) else None
    gap = pool.lexeme(pool.repeat(pool.byte_set(b" \t\n\r"), 0, most))
    return gap, gap, gap
