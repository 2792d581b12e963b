r"""Writes out the back-references to groups that have only a few texts.

    (['"])\w*\1    becomes    '\w*'|"\w*"

From the group to its last use, the pattern is copied for each text, in the order in which a backtracking
engine tries them. The group must be sure to have matched by each use, since engines disagree about one that
has not.
"""

from collections.abc import Callable
from itertools import product

from grammarkit.errors import GrammarError
from grammarkit.expressions.meter import spend
from grammarkit.expressions.ranges import size
from grammarkit.syntax.regex.lengths import flattened
from grammarkit.syntax.rules.nodes import walk
from grammarkit.syntax.tree import Atomic, Characters, Choice, Look, Node, Repeat, Series, Text, fold

_MOST_TEXTS = 256
_COST_OF_COPY = 6  # of a node


class Group(Node):
    """One that captures. It is only in the trees of patterns with back-references."""

    def __init__(self, item: Node, *, number: int) -> None:
        self.item = item
        self.children = (item,)
        self.number = number


class BackReference(Node):
    def __init__(self, number: int, source: str, offset: int, *, ignores_case: bool) -> None:
        self.number = number
        self.source = source
        self.offset = offset
        self.ignores_case = ignores_case


# The error for a reference, given why it cannot be enforced.
Refuse = Callable[[BackReference, str], GrammarError]


def without_references(tree: Node, refuse: Refuse) -> Node:
    """The same matches, with the same preference, and no `Group` or `BackReference`."""
    numbers = {node.number for node in walk([tree]) if isinstance(node, BackReference)}

    def expand(node: Node, parts: list[Node]) -> Node:
        """A series ends only where a choice, a count or a look-around holds it, and not at a plain group."""
        if isinstance(node, Group) and node.number not in numbers:
            return parts[0]
        if not isinstance(node, Series):
            parts = [_expanded(part, refuse) for part in parts]
        return _rebuilt(node, parts)

    tree = _expanded(fold(tree, expand), refuse)
    for use in _uses([tree]):
        raise refuse(use, "its group may not have matched by then")
    return fold(tree, _ungrouped)


def _ungrouped(node: Node, parts: list[Node]) -> Node:
    return parts[0] if isinstance(node, Group) else _rebuilt(node, parts)


def _expanded(series: Node, refuse: Refuse) -> Node:
    """Writes out the references that follow a group of this very series, the last group first."""
    items = flattened(series)
    if not any(isinstance(item, Group) for item in items):
        return series
    for start in reversed(range(len(items))):
        if isinstance(group := items[start], Group):
            using = [index for index in range(start + 1, len(items)) if _uses([items[index]], group.number)]
            if using:
                items[start : using[-1] + 1] = [
                    _copies(group, Series(items[start + 1 : using[-1] + 1]), refuse)
                ]
    return Series(items)


def _copies(group: Group, scope: Node, refuse: Refuse) -> Node:
    uses, texts = _uses([scope], group.number), fold(group, _texts)
    if texts is None:
        raise refuse(uses[0], f"its group is not a plain choice of at most {_MOST_TEXTS} texts")
    if any(use.ignores_case for use in uses) and any(text.lower() != text.upper() for text in texts):
        raise refuse(uses[0], "it ignores case")
    written: list[Node] = [Text(text) if text else Series(()) for text in texts]
    return Choice(Series([text, fold(scope, _rebuilt, dict.fromkeys(uses, text))]) for text in written)


def _uses(nodes: list[Node], number: int | None = None) -> list[BackReference]:
    inside = list(walk(nodes))
    spend(len(inside))
    return [node for node in inside if isinstance(node, BackReference) and number in (None, node.number)]


def _rebuilt(node: Node, parts: list[Node]) -> Node:
    spend(_COST_OF_COPY)
    if all(old is new for old, new in zip(node.children, parts, strict=True)):
        return node
    if isinstance(node, Repeat):
        return Repeat(parts[0], node.low, node.high, node.lazy)
    if isinstance(node, Look):
        return Look(parts[0], ahead=node.ahead, negated=node.negated)
    if isinstance(node, Group):
        return Group(parts[0], number=node.number)
    if isinstance(node, Atomic):
        return Atomic(parts[0])
    return Choice(parts) if isinstance(node, Choice) else Series(parts)


def _texts(node: Node, found: list[list[str] | None]) -> list[str] | None:
    """Those of a node in order of preference, if they are few and do not depend on what is around."""
    parts = [part for part in found if part is not None]
    texts: list[str] | None = None
    if isinstance(node, Text):
        texts = [node.value]
    elif isinstance(node, Characters) and size(node.ranges) <= _MOST_TEXTS:
        texts = [chr(code) for low, high in node.ranges for code in range(low, high + 1)]
    elif len(parts) < len(found):
        return None
    elif isinstance(node, Choice | Group):
        texts = [text for part in parts for text in part]
    elif isinstance(node, Series):
        texts = [""]
        for part in parts:
            texts = _followed(texts, part)[: _MOST_TEXTS + 1]
    elif isinstance(node, Repeat) and node.high is not None and node.high <= _MOST_TEXTS:
        texts = [""]
        for count in reversed(range(node.high)):
            more, stop = _followed(parts[0], texts), [""] * (count >= node.low)
            texts = (stop + more if node.lazy else more + stop)[: _MOST_TEXTS + 1]
    return list(dict.fromkeys(texts)) if texts is not None and len(texts) <= _MOST_TEXTS else None


def _followed(firsts: list[str], seconds: list[str]) -> list[str]:
    spend(len(firsts) * len(seconds) // 8 + sum(map(len, firsts + seconds)) // 8)
    return [first + second for first, second in product(firsts, seconds)]
