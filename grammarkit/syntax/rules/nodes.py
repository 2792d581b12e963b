"""The body of a rule, before it becomes an expression of the core.

Nodes are never changed, compare by identity and may be shared, so a body is a graph that can be far smaller
and far deeper than Python could walk by recursion. Walk it with `fold` or `walk`.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.expressions.notation import counts_shown
from grammarkit.expressions.ranges import Ranges

T = TypeVar("T")

_MANY_WORDS = 100
_LONGEST_SHOWN = 2000  # of one node, since a graph written out may be exponentially long
_SURROGATE = re.compile("[\ud800-\udfff]")


class Node:
    """Prints much as EBNF is written."""

    children: tuple["Node", ...] = ()

    def shown(self, parts: list[str]) -> str:
        """This node as text, given that of its children. By default: as it was written, or as a call."""
        return getattr(self, "source", None) or f"{type(self).__name__}({', '.join(parts)})"

    def __repr__(self) -> str:
        def show(node: Node, parts: list[str]) -> str:
            text = node.shown(parts)
            return text if len(text) <= _LONGEST_SHOWN else text[:_LONGEST_SHOWN] + "..."

        return fold(self, show)

    def _grouped(self, parts: list[str], looser: type | tuple[type, ...]) -> list[str]:
        pairs = zip(self.children, parts, strict=True)
        return [
            f"({text})" if isinstance(child, looser) and child.children else text for child, text in pairs
        ]


class Text(Node):
    def __init__(self, value: str) -> None:
        self.value = value

    def shown(self, parts: list[str]) -> str:
        return json.dumps(self.value, ensure_ascii=False)


class Characters(Node):
    """One character of a set, written as `source`."""

    def __init__(self, ranges: Ranges, source: str) -> None:
        self.ranges = ranges
        self.source = source


class Series(Node):
    """The children, one after another."""

    def __init__(self, children: Iterable[Node]) -> None:
        self.children = tuple(children)

    def shown(self, parts: list[str]) -> str:
        return " ".join(self._grouped(parts, Choice)) or '""'


class Choice(Node):
    """One of the children."""

    def __init__(self, children: Iterable[Node]) -> None:
        self.children = tuple(children)

    def shown(self, parts: list[str]) -> str:
        return " | ".join(parts) or "[]"


class Repeat(Node):
    """`low` to `high` times the item; `None` is no bound. Laziness matters only to a preferred match."""

    def __init__(self, item: Node, low: int, high: int | None, lazy: bool = False) -> None:
        self.item = item
        self.children = (item,)
        self.low = low
        self.high = high
        self.lazy = lazy

    def shown(self, parts: list[str]) -> str:
        [item] = self._grouped(parts, (Series, Choice, Repeat))
        return item + counts_shown(self.low, self.high) + "?" * self.lazy


class Reference(Node):
    """A use of a rule, at `offset` in the source if it was written there."""

    def __init__(self, name: str, offset: int | None = None) -> None:
        self.name = name
        self.offset = offset

    def shown(self, parts: list[str]) -> str:
        return self.name


class Compiled(Node):
    """An expression that is already in the pool. It matches some text, and calls no rule before reading."""

    def __init__(self, expr: Expr, *, nullable: bool) -> None:
        self.expr = expr
        self.nullable = nullable

    def shown(self, parts: list[str]) -> str:
        return f"<expression {self.expr}>"


EMPTY_TEXT: Node = Series(())
NO_TEXT: Node = Choice(())


def series(parts: Iterable[Node]) -> Node:
    kept = [part for part in parts if part is not EMPTY_TEXT]
    if NO_TEXT in kept:
        return NO_TEXT
    if len(kept) > 1:
        return Series(kept)
    return kept[0] if kept else EMPTY_TEXT


def choice(options: Iterable[Node]) -> Node:
    kept = [option for option in options if option is not NO_TEXT]
    if len(kept) > 1:
        return Choice(kept)
    return kept[0] if kept else NO_TEXT


def repeat(item: Node, low: int, high: int | None) -> Node:
    if item is EMPTY_TEXT or high == 0 or (item is NO_TEXT and low == 0):
        return EMPTY_TEXT
    if item is NO_TEXT or low == high == 1:
        return item
    return Repeat(item, low, high)


def with_children(node: Node, children: Sequence[Node]) -> Node:
    """A series, choice or repeat like this one, over other children. Any other node is returned as it is."""
    if isinstance(node, Series):
        return series(children)
    if isinstance(node, Choice):
        return choice(children)
    if isinstance(node, Repeat):
        return repeat(children[0], node.low, node.high)
    return node


def children_of(node: Node) -> Sequence[Node]:
    return node.children


def fold(
    root: Node,
    combine: Callable[[Node, list[T]], T],
    known: dict[Node, T] | None = None,
    below: Callable[[Node], Sequence[Node]] = children_of,
) -> T:
    """The value of `root`, where each node's is `combine(node, values of the nodes below it)`.

    Each node is combined once. `known` keeps the values between calls.
    """
    values = {} if known is None else known
    pending: list[tuple[Node, Sequence[Node] | None]] = [(root, None)]
    while pending:
        node, parts = pending.pop()
        if parts is not None:
            values[node] = combine(node, [values[part] for part in parts])
        elif node not in values:
            parts = below(node)
            if parts:
                pending.append((node, parts))
                pending += [(part, None) for part in reversed(parts)]
            else:
                values[node] = combine(node, [])
    return values[root]


def walk(roots: Iterable[Node], below: Callable[[Node], Sequence[Node]] = children_of) -> Iterator[Node]:
    """Each node that the roots reach, once, in the order of the source."""
    seen = set()
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        if node not in seen:
            seen.add(node)
            yield node
            pending += reversed(below(node))


def literal(pool: Pool, text: str) -> Expr:
    """The UTF-8 of a text. A lone surrogate has none."""
    try:
        return pool.literal(text.encode())
    except UnicodeEncodeError:
        return NOTHING


def joined(pool: Pool, node: Node, exprs: list[Expr]) -> Expr:
    """A series, choice or repeat, over the expressions of its children."""
    if isinstance(node, Repeat):
        return pool.repeat(exprs[0], node.low, node.high)
    return pool.alt(exprs) if isinstance(node, Choice) else pool.concat(exprs)


def above_word_lists(node: Node) -> Sequence[Node]:
    """The `below` of a `fold` that takes a word list as a leaf."""
    return () if len(node.children) >= _MANY_WORDS and is_word_list(node) else node.children


def word_list(pool: Pool, node: Node) -> Expr:
    """A long choice of texts as a trie, whose masks do not take longer as it grows."""
    texts = (option.value for option in node.children if isinstance(option, Text))
    return pool.words([text.encode() for text in texts if not _SURROGATE.search(text)])


def is_word_list(node: Node) -> bool:
    is_long = len(node.children) >= _MANY_WORDS and isinstance(node, Choice)
    return is_long and all(isinstance(option, Text) for option in node.children)


def compiled(pool: Pool, regular: Expr) -> Node:
    return NO_TEXT if regular == NOTHING else Compiled(regular, nullable=pool.is_nullable(regular))


def references(body: Node, below: Callable[[Node], Sequence[Node]] = children_of) -> list[str]:
    """The names of the rules that a body uses, each once."""
    names: dict[str, None] = {}
    seen = set()
    pending = [body]
    while pending:  # `walk`, less its cost for each leaf
        node = pending.pop()
        if isinstance(node, Reference):
            names[node.name] = None
        elif node.children and node not in seen:
            seen.add(node)
            pending += reversed(below(node))
    return list(names)
