"""What the readers share: places in a source text, its limits, and a parser fed by their own scanners."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from grammarkit.errors import (
    GrammarError,
    GrammarWarning,
    LimitError,
    Position,
    UnsupportedError,
    limit_error,
    restated,
)
from grammarkit.expressions.meter import spend
from grammarkit.limits import Limits
from grammarkit.syntax.tree import Choice, Node, Series, Text

OPERATORS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
# The start of a rule, by which a text is known to be EBNF. No line of Lark, JSON or YAML begins like this.
EBNF_RULE = r"^[ \t\ufeff]*[\w.-]+\s*(?:\[[^\n]*\]\s*)?::="
_LARGEST_COUNT = 2**63 - 1
_COST_OF_SOURCE = 30
_COST_OF_ESCAPE = 3
_CHARACTERS_PER_NODE = 10


def quoted(text: str) -> str:
    """A piece of a source, short and printable enough for a message."""
    shown = text if len(text) <= 40 else text[:37] + "..."
    return "`" + "".join(c if c.isprintable() else repr(c)[1:-1] for c in shown) + "`"


class Source:
    """A text that is within `Limits.source_size`."""

    def __init__(self, text: str, limits: Limits) -> None:
        if len(text) > limits.source_size:
            raise limit_error("source_size", len(text), limits.source_size)
        self.text = text
        self.limits = limits
        # The readers' own regexes take memory for each escape that they pass.
        self.spend(
            _COST_OF_SOURCE + _COST_OF_ESCAPE * text.count("\\") + len(text) // _CHARACTERS_PER_NODE, None
        )

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\r?\r?\n|\r", self.text))]

    def position(self, offset: int | None) -> Position | None:
        if offset is None:
            return None
        line = bisect_right(self._line_starts, offset)
        return Position(line, offset - self._line_starts[line - 1] + 1)

    def error(self, message: str, offset: int | None, hint: str | None = None) -> GrammarError:
        return GrammarError(message, self.position(offset), hint)

    def unsupported(self, message: str, offset: int | None, hint: str | None = None) -> UnsupportedError:
        return UnsupportedError(message, self.position(offset), hint)

    def warning(self, message: str, offset: int | None, hint: str | None = None) -> GrammarWarning:
        return GrammarWarning(message, self.position(offset), hint)

    def relocated(self, error: GrammarError, offset: int | None, context: str = "") -> GrammarError:
        """An error about a part of this source, as an error at that part's place."""
        return restated(error, context + error.message, self.position(offset))

    def check_nesting(self, depth: int, offset: int) -> None:
        if depth > self.limits.nesting:
            raise limit_error("nesting", depth, self.limits.nesting, self.position(offset))

    def spend(self, nodes: int, offset: int | None) -> None:
        try:
            spend(nodes)
        except LimitError as error:
            raise self.relocated(error, offset) from None

    def number(self, digits: str, offset: int) -> int:
        digits = digits.lstrip("0") or "0"
        if len(digits) > len(str(_LARGEST_COUNT)) or int(digits) > _LARGEST_COUNT:
            raise self.unsupported(f"the number {quoted(digits)} is not below 2**63", offset)
        return int(digits)

    def counts(self, low: str, high: str | None, offset: int) -> tuple[int, int | None]:
        """The bounds of `{low,high}`. Either may be left empty, and `high` is `None` without the comma."""
        least = self.number(low, offset)
        if high == "":
            return least, None
        most = least if high is None else self.number(high, offset)
        if most < least:
            raise self.error(f"the maximum count {most} is below the minimum {least}", offset)
        return least, most


class Token:
    """A terminal of a `Parser`'s grammar, with what its scanner read at `offset`."""

    __slots__ = ("offset", "type", "value")
    # lark copies these from the last token to the end of the input.
    start_pos = end_pos = line = end_line = column = end_column = None

    def __init__(self, kind: str, value: Any, offset: int) -> None:
        self.type = kind
        self.value = value
        self.offset = offset


class Words(Choice):
    """Neighbouring alternatives that are each a plain text. Such lists get long, so they skip the parser."""

    COST = 6  # of each

    def __init__(self, texts: Iterable[str]) -> None:
        super().__init__(map(Text, texts))


class TreeBuilder:
    """Makes the nodes for the rules that both parsers' grammars have."""

    def choice(self, options: list[Node]) -> Node:
        """A scanner may read a run of plain alternatives as one `Words`."""
        flat = [
            part for option in options for part in (option.children if type(option) is Words else [option])
        ]
        return flat[0] if len(flat) == 1 else Choice(flat)

    def series(self, items: list[Node]) -> Node:
        return items[0] if len(items) == 1 else Series(items)

    def leaf(self, parts: list[Token]) -> Any:
        return parts[0].value


class Parser:
    """lark's LALR parser, made on first use. It calls the builder as it reduces, so nothing recurses.

    The tokens come from a scanner, since what a character means can depend on the flags in force, and since
    a run of plain characters should cost one token.
    """

    def __init__(self, grammar: str, start: str, builder: TreeBuilder) -> None:
        self._start = start
        self._grammar = grammar
        self._builder = builder

    @cached_property
    def _lark(self) -> Any:
        from lark import Lark
        from lark.lexer import Lexer

        class Scanned(Lexer):
            def __init__(self, _: object) -> None:
                pass

            def lex(self, tokens: Any) -> Any:  # type: ignore[override]
                return tokens

        return Lark(self._grammar, start=self._start, parser="lalr", lexer=Scanned, transformer=self._builder)

    def parse(self, tokens: Iterable[Token], misplaced: Callable[[Token | None], GrammarError]) -> Any:
        """What the builder makes. `misplaced` explains a token that does not fit, or `None` for the end."""
        parser = self._lark
        from lark.exceptions import UnexpectedToken

        try:
            return parser.parse(tokens)
        except UnexpectedToken as error:
            token: object = error.token
            raise misplaced(token if isinstance(token, Token) else None) from None
