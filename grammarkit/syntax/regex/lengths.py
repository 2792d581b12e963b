"""Finds the counts in a regex that only bound the length of the whole text, and takes them out.

An intersection has a state for each value of a count, times those of the other side. A length is not
multiplied in: it stays a counter (`Pool.limit_length`). So

    ^(?=.*\\d)[a-z]\\w{7,255}$    becomes    ^(?=.*\\d)[a-z]\\w*$    with 8 to 256 characters

That is the same language if the match is the whole text and all else in it has a fixed width: then the length
says how many rounds there were. A look-ahead at the start, as in `(?=.{1,253}$)`, is a length too.
"""

from itertools import dropwhile, takewhile
from typing import NamedTuple

from grammarkit.expressions.ranges import Ranges, complement, intersection, ranges_of
from grammarkit.syntax.regex.anchors import END, START
from grammarkit.syntax.regex.measures import widths
from grammarkit.syntax.rules.nodes import walk
from grammarkit.syntax.tree import Anchor, Characters, Look, Node, Repeat, Series, Text

_MOST_UNROLLED = 8
_EXACT_WIDTHS = 2**53  # they are floats
_LONGEST = 2**62  # no text reaches it, and the core's counters hold it


class Measured(NamedTuple):
    """The texts that start as `looks` ask, match `tree`, and have `low` to `high` characters."""

    tree: Node
    looks: tuple[Look, ...] = ()
    low: int = 0
    high: int | None = None


def measured(tree: Node, search: bool) -> Measured:
    items, width = flattened(tree), widths(tree)
    front = list(takewhile(lambda item: width[item][1] == 0, items))
    if search and not any(map(_holds_only_at_start, front)):
        return Measured(tree)
    back = takewhile(lambda item: width[item][1] == 0, reversed(items))
    is_whole = not search or any(_is_anchor(item, END) for item in back)
    rest = items[len(front) :]
    bounds: list[tuple[int, int | None]] = [(0, None)]
    looks, others = [], list[Node]([START])
    for item in front:
        if not isinstance(item, Look) or not item.ahead:
            others.append(item)
        elif (found := _length_in(item, rest if is_whole else None)) is None:
            looks.append(item)
        else:
            looks += found.looks
            bounds.append((found.low, found.high))
    counted = [item for item in rest if isinstance(item, Repeat) and _largest_count(item) > _MOST_UNROLLED]
    if is_whole and counted:
        run = max(counted, key=_largest_count)
        fixed = [width[item] for item in (run.item, *rest) if item is not run]
        if all(least == most < _EXACT_WIDTHS for least, most in fixed) and (each := int(fixed[0][0])):
            beside = sum(int(least) for least, _ in fixed[1:])
            bounds.append((beside + each * run.low, None if run.high is None else beside + each * run.high))
            rest[rest.index(run)] = Repeat(run.item, 0, None)
    elif counted and counted[-1] is rest[-1]:  # A search that has found the least has found a match.
        rest[-1] = Repeat(counted[-1].item, counted[-1].low, counted[-1].low)
    low = max(least for least, _ in bounds)
    high = min((most for _, most in bounds if most is not None), default=None)
    for index, item in enumerate(rest if high is not None else ()):
        # No text is long enough to exceed this count.
        if isinstance(item, Repeat) and item.high and (item.high + 1) * width[item.item][0] > (high or 0):
            rest[index] = Repeat(item.item, item.low, None)
    tree = Series([*others, *rest])
    return Measured(tree, tuple(looks), min(low, _LONGEST), None if high is None else min(high, _LONGEST))


def flattened(tree: Node) -> list[Node]:
    """What a node matches one after another, without the groups."""
    items, pending = [], [tree]
    while pending:
        if type(node := pending.pop()) is Series:
            pending += reversed(node.children)
        else:
            items.append(node)
    return items


def run_in(look: Look) -> tuple[Repeat, bool] | None:
    """The count in `(?=.{1,253}$)` or `(?!.{254})`, and whether the end of the text follows it."""
    run, *after = flattened(look.item) or [look]
    if not look.ahead or not isinstance(run, Repeat) or not isinstance(run.item, Characters):
        return None
    return (run, bool(after)) if all(_is_anchor(item, END) for item in after) else None


def _length_in(look: Look, whole: list[Node] | None) -> Measured | None:
    """A look-ahead at the start, as a length and a look without a count. `whole` reads all the text."""
    items = dropwhile(lambda item: _is_anchor(item, START), flattened(look.item))
    found = run_in(Look(Series(items), ahead=True, negated=look.negated))
    if found is None or _largest_count(found[0]) < 2:
        return None
    run, ends = found
    assert isinstance(run.item, Characters)
    if ends and not look.negated:
        only = Look(Series([Repeat(run.item, 0, None), END]), ahead=True, negated=False)
        return Measured(look, (only,), run.low, run.high)
    if whole is None or (ends and run.high is not None) or not _reads_only(whole, run.item.ranges):
        return None
    return Measured(look, high=run.low - 1) if look.negated else Measured(look, low=run.low)


def _reads_only(items: list[Node], allowed: Ranges) -> bool:
    outside = complement(allowed)
    for node in walk(items, lambda node: () if isinstance(node, Look) else node.children):
        read = ranges_of(node.value) if isinstance(node, Text) else ()
        if intersection(node.ranges if isinstance(node, Characters) else read, outside):
            return False
    return True


def _largest_count(run: Repeat) -> int:
    return run.low if run.high is None else run.high


def _is_anchor(node: Node, edge: Look) -> bool:
    return isinstance(node, Anchor) and node.item is edge


def _holds_only_at_start(node: Node) -> bool:
    if isinstance(node, Look) and node.ahead and not node.negated:
        return any(_is_anchor(first, START) for first in flattened(node.item)[:1])
    return _is_anchor(node, START)
