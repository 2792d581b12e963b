"""Rules as the tracks and boxes of `railroad-diagrams`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import railroad  # type: ignore[import-untyped]

from grammarkit.cli.terminal import shortened, visible, width
from grammarkit.syntax import tree

# Past these a picture tells nothing, so the rest is drawn as an ellipsis.
_DEEPEST = 40
_MOST_CHILDREN = 100
_MOST_PARTS = 50_000

_ROW_WIDTH = 820

railroad.INTERNAL_ALIGNMENT = "left"  # The keys of an object then stand in a column.


class Note(tree.Node):
    """A remark written on the track."""

    def __init__(self, text: str) -> None:
        self.text = text


class Described(tree.Node):
    """Texts that are told in words, such as "integer"."""

    def __init__(self, source: str) -> None:
        self.source = source


class Rows(tree.Series):
    """A series with one child to a row."""


class Separated(tree.Node):
    """One or more of the item, with the separator between them."""

    def __init__(self, item: tree.Node, separator: tree.Node) -> None:
        self.item = item
        self.separator = separator


class _Link(railroad.NonTerminal):  # type: ignore[misc]
    """The library writes the text of a linked box twice, one over the other."""

    def format(self, x: float, y: float, width: float) -> Any:
        super().format(x, y, width)
        del self.children[-1].children[1:]
        return self


class Figure(NamedTuple):
    name: str
    anchor: str
    diagram: Any


def lay_out(rules: Mapping[str, tree.Node]) -> list[Figure]:
    # Anchors are numbers, so that no text of the grammar ends up in a link.
    anchors = {name: f"rule-{number}" for number, name in enumerate(rules, 1)}
    layout = _Layout(anchors)
    return [
        Figure(_label(name), anchors[name], railroad.Diagram(layout.item(body, 0)).format(10))
        for name, body in rules.items()
    ]


def _label(text: str) -> str:
    return visible(shortened(text, 80))


def _box(shape: Any, text: str, **attributes: str | None) -> Any:
    label = _label(text)
    box = shape(label, **attributes)
    box.width += (
        width(label) - len(label)
    ) * railroad.CHAR_WIDTH  # The library takes every character as narrow.
    return box


def _counts(low: int, high: int | None) -> str | None:
    if high is None:
        return f"at least {low:,} times" if low > 1 else None
    return f"{low:,} times" if low == high else f"{max(low, 1):,} to {high:,} times"


def _wrapped(items: list[Any]) -> Any:
    """The items in a row, or in several if that would be too wide."""
    rows: list[list[Any]] = [[]]
    for item in items:
        if rows[-1] and sum(other.width + 20 for other in rows[-1]) + item.width > _ROW_WIDTH:
            rows.append([])
        rows[-1].append(item)
    tracks = [railroad.Sequence(*row) for row in rows]
    return railroad.Stack(*tracks) if len(tracks) > 1 else tracks[0]


class _Layout:
    def __init__(self, anchors: Mapping[str, str]) -> None:
        self._anchors = anchors
        self._parts = 0

    def item(self, node: tree.Node, depth: int) -> Any:
        self._parts += 1
        if depth > _DEEPEST or self._parts > _MOST_PARTS:
            return railroad.Comment("...")
        match node:
            case tree.Text(value=value):
                # Blanks at either end would not show.
                text = value if value == value.strip(" ") else value.replace(" ", "␣")
                return _box(railroad.Terminal, text) if text else railroad.Skip()
            case tree.Reference(name=name):
                return _box(_Link, name, href=f"#{self._anchors[name]}")
            case Note(text=text):
                return _box(railroad.Comment, text)
            case object(source=str(source)):
                return _box(
                    railroad.Terminal, source, title=visible(shortened(source, 2000)), cls="described"
                )
        return self._compound(node, depth + 1)

    def _compound(self, node: tree.Node, depth: int) -> Any:
        match node:
            case tree.Repeat():
                return self._repeat(node, depth)
            case Separated():
                return railroad.OneOrMore(self.item(node.item, depth), self.item(node.separator, depth))
            case tree.Look():
                side = "followed by" if node.ahead else "preceded by"
                return railroad.Group(self.item(node.item, depth), f"not {side}" if node.negated else side)
            case tree.Atomic():
                return railroad.Group(self.item(node.item, depth), "atomic")
        items = self._items(node.children, depth)
        if isinstance(node, tree.Choice):
            return railroad.Choice(0, *items) if items else railroad.Comment("no text")
        if isinstance(node, Rows):
            return railroad.Stack(*items)
        return _wrapped(items) if items else railroad.Skip()

    def _items(self, nodes: Sequence[tree.Node], depth: int) -> list[Any]:
        items = [self.item(node, depth) for node in nodes[:_MOST_CHILDREN]]
        if len(nodes) > _MOST_CHILDREN:
            items.append(railroad.Comment(f"... and {len(nodes) - _MOST_CHILDREN:,} more"))
        return items

    def _repeat(self, node: tree.Repeat, depth: int) -> Any:
        if node.high == 0:
            return railroad.Skip()
        item = self.item(node.item, depth)
        if node.high != 1:
            counts = _counts(node.low, node.high)
            item = railroad.OneOrMore(item, railroad.Comment(counts) if counts else None)
        return railroad.Optional(item) if node.low == 0 else item
