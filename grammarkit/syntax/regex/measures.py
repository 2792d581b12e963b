"""What can be told about a regex from its tree alone."""

from math import inf
from typing import NamedTuple

from grammarkit.expressions.meter import spend
from grammarkit.expressions.ranges import Ranges, intersection, merged, ranges_of, size
from grammarkit.syntax.rules.nodes import walk
from grammarkit.syntax.tree import Characters, Choice, Look, Node, Repeat, Series, Text, fold

_COST_OF_MERGING = 2  # for each range


def widths(tree: Node) -> dict[Node, tuple[float, float]]:
    """The fewest and the most characters that each node reads."""

    def width(node: Node, parts: list[tuple[float, float]]) -> tuple[float, float]:
        if isinstance(node, Text | Characters):
            return (len(node.value),) * 2 if isinstance(node, Text) else (1, 1)
        if isinstance(node, Look):
            return 0, 0
        if isinstance(node, Choice):
            return min(low for low, _ in parts), max(high for _, high in parts)
        low, high = sum(low for low, _ in parts), sum(high for _, high in parts)
        if isinstance(node, Repeat):
            most = inf if node.high is None else float(node.high)
            return node.low and low * float(node.low), high and most and high * most
        return low, high

    known: dict[Node, tuple[float, float]] = {}
    fold(tree, width, known)
    return known


def looks_outside(tree: Node) -> bool:
    """Whether a look-around might see a character that is not part of the match."""
    width = widths(tree)
    pending = [(tree, 0.0, 0.0)]  # a node, and the fewest characters that are read before and after it
    while pending:
        node, before, after = pending.pop()
        if isinstance(node, Look):
            spend(1)
            nests = any(isinstance(inner, Look) for inner in walk([node.item]))
            if nests or width[node.item][1] > (after if node.ahead else before):
                return True
        elif isinstance(node, Series):
            after += width[node][0]
            for part in node.children:
                after -= width[part][0]
                pending.append((part, before, after))
                before += width[part][0]
        else:
            pending += [(part, before, after) for part in node.children]
    return False


def prefers_longest(tree: Node) -> bool:
    """Whether a backtracking engine is sure to find the longest match first. It may do so and get `False`."""
    if isinstance(tree, Choice):
        # lark sorts the alternatives of a terminal, so a list of words comes longest first.
        width = widths(tree)
        sizes = [width[option] for option in tree.children]
        if all(low == high for low, high in sizes) and sizes == sorted(sizes, reverse=True):
            return True
    return fold(tree, _decided) is not None


class _Decided(NamedTuple):
    """A greedy regex in which the next character settles every choice (it is one-unambiguous).

    A text then has at most one way through it, and where a match may either stop or go on, a backtracking
    engine tries going on first. So the first match that it finds is the longest. `[0-9]+(\\.[0-9]+)?` is one.
    `a?(ab)?` is not, since `a` may both lengthen the first part and begin the second: on `ab` it finds `a`.
    """

    nullable: bool
    first: Ranges
    continuing: Ranges
    """The characters that can make a match longer."""


def _decided(node: Node, found: list[_Decided | None]) -> _Decided | None:
    parts = [part for part in found if part is not None]
    if len(parts) < len(found):
        return None
    spend(_COST_OF_MERGING * sum(len(part.first) + len(part.continuing) for part in parts))
    if isinstance(node, Text | Characters):
        return _Decided(False, ranges_of(node.value[0]) if isinstance(node, Text) else node.ranges, ())
    if isinstance(node, Choice):
        first = merged(pair for part in parts for pair in part.first)
        if any(part.nullable for part in parts) or size(first) < sum(size(part.first) for part in parts):
            return None
        return _Decided(False, first, merged(pair for part in parts for pair in part.continuing))
    if isinstance(node, Repeat):
        nullable, first, continuing = parts[0]
        if node.lazy or nullable or intersection(first, continuing):
            return None
        return _Decided(
            node.low == 0, first, continuing if node.low == node.high else merged(first + continuing)
        )
    if not isinstance(node, Series):
        return None
    whole = _Decided(True, (), ())
    for part in parts:
        spend(_COST_OF_MERGING * (2 + len(whole.first) * whole.nullable + len(whole.continuing)))
        if intersection(whole.continuing, part.first):
            return None
        whole = _Decided(
            whole.nullable and part.nullable,
            merged(whole.first + part.first) if whole.nullable else whole.first,
            merged(whole.continuing + part.continuing) if part.nullable else part.continuing,
        )
    return whole
