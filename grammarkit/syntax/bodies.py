"""The structure of a rule's body, for every notation whose scanner can name its operators with these tokens.

From the tightest to the loosest:

    LEAF          its value is a node
    OPEN, CLOSE   a group; the values are a `Bracket` and the closing mark
    PREFIX        its value makes a node of the item after it, as for `~x` or ABNF's `1*x`
    SUFFIX        the same for the item before it
    MINUS         `a - b`
                  one item after another
    AND           `a & b`
    TRAILER       its value makes a node of the whole alternative before it
    _BAR          `a | b`
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from grammarkit.errors import GrammarError
from grammarkit.syntax.source import Parser, Source, Token, TreeBuilder, quoted
from grammarkit.syntax.tree import Difference, Intersection, Node, Repeat

_GRAMMAR = """
choice: option (_BAR option)*
?option: conjunction | option TRAILER -> suffixed
?conjunction: series | conjunction AND series -> intersection
series: term*
?term: factor | term MINUS factor -> difference
?factor: item | factor SUFFIX -> suffixed
?item: LEAF -> leaf | PREFIX item -> prefixed | OPEN choice CLOSE -> group
%declare LEAF OPEN CLOSE PREFIX SUFFIX MINUS AND TRAILER _BAR
"""
_COST_OF_TOKEN = 14

Wrap = Callable[[Node], Node]


class Bracket(NamedTuple):
    opener: str
    closer: str
    wrap: Wrap | None = None


def counted(low: int, high: int | None) -> Wrap:
    return partial(Repeat, low=low, high=high)


PARENTHESES = Bracket("(", ")")
OPTION = Bracket("[", "]", counted(0, 1))


class _Builder(TreeBuilder):
    def suffixed(self, parts: list[Any]) -> Any:
        return parts[1].value(parts[0])

    def prefixed(self, parts: list[Any]) -> Any:
        return parts[0].value(parts[1])

    def group(self, parts: list[Any]) -> Any:
        wrap = parts[0].value.wrap
        return parts[1] if wrap is None else wrap(parts[1])

    def intersection(self, parts: list[Any]) -> Node:
        return Intersection(parts[::2], parts[1].offset)

    def difference(self, parts: list[Any]) -> Node:
        return Difference(parts[::2], parts[1].offset)


_PARSER = Parser(_GRAMMAR, "choice", _Builder())


def read_body(source: Source, tokens: Iterable[Token]) -> Node:
    last: list[Token] = []

    def misplaced(token: Token | None) -> GrammarError:
        # An operator that still waits for its operand is the cause, whatever follows it.
        waiting = [earlier for earlier in last if earlier is not token][-1:]
        if waiting and waiting[0].type in ("PREFIX", "MINUS"):
            return source.error(f"nothing follows {_mark(source, waiting[0])}", waiting[0].offset)
        assert token is not None
        fault = "has nothing to repeat" if token.type == "SUFFIX" else "is out of place here"
        return source.error(f"{_mark(source, token)} {fault}", token.offset)

    body: Node = _PARSER.parse(_balanced(source, tokens, last), misplaced)
    return body


def _mark(source: Source, token: Token) -> str:
    return f"this {quoted(source.text[token.offset])}"


def _balanced(source: Source, tokens: Iterable[Token], last: list[Token]) -> Iterator[Token]:
    """The same tokens, as long as their brackets match. The latest two are kept in `last`."""
    unclosed: list[Token] = []
    for token in tokens:
        source.spend(_COST_OF_TOKEN, token.offset)
        if token.type == "OPEN":
            unclosed.append(token)
            source.check_nesting(len(unclosed), token.offset)
        elif token.type == "CLOSE":
            if not unclosed:
                raise source.error(f"this `{token.value}` closes nothing", token.offset)
            opened = unclosed.pop()
            if opened.value.closer != token.value:
                message = f"this `{token.value}` does not close the `{opened.value.opener}`"
                raise source.error(f"{message} at {source.position(opened.offset)}", token.offset)
        last[:] = [*last[-1:], token]
        yield token
    if unclosed:
        raise source.error(f"this `{unclosed[-1].value.opener}` is never closed", unclosed[-1].offset)
