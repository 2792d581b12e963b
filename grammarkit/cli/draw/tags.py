"""A structural tag as rules to draw. It has been compiled, so every field is as its format type needs."""

from __future__ import annotations

from typing import Any

from grammarkit.cli.draw.railroads import Described, Note, Separated
from grammarkit.cli.draw.schemas import SchemaRules
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.syntax.tree import Choice, Node, Repeat, Series, Text
from grammarkit.tags.assembly import Assembly
from grammarkit.tags.entry import Entry
from grammarkit.tags.structural.kinds import read_kind

_DEEPEST = 16
_FREE_TEXT = Described("free text")
_REPEATS = {"optional": (0, 1), "star": (0, None), "plus": (1, None)}


def tag_rules(tag: Any, limits: Limits, options: SchemaOptions) -> dict[str, Node]:
    formats = _Formats(Assembly(limits, options))
    formats.rules["root"] = formats.envelope(Entry(tag))
    return formats.rules


class _Formats:
    def __init__(self, assembly: Assembly) -> None:
        self.rules: dict[str, Node] = {"root": Series(())}  # Keeps its place at the top.
        self._assembly = assembly

    def envelope(self, tag: Entry) -> Node:
        if not tag.has("structures"):
            return self._format(tag.field("format"), 0)
        return _triggered(tag, Choice(map(self._structure, tag.field("structures").items())))

    def _structure(self, entry: Entry) -> Node:
        content = self._schema("json", entry.optional("schema", True), any_order=False)
        return Series([Text(entry.field("begin").text()), content, Text(entry.field("end").text())])

    def _format(self, entry: Entry, depth: int, only: str | None = None) -> Node:
        """One with no shape to show is drawn as its type."""
        if depth > _DEEPEST:
            return Note("...")
        depth += 1
        match kind := read_kind(entry, self._assembly.report, only):
            case "const_string":
                return Text(entry.field("value").text())
            case "json_schema" | "qwen_xml_parameter":
                style = entry.optional("style", "json" if kind == "json_schema" else "qwen_xml").text()
                return self._schema(
                    style, entry.field("json_schema"), entry.optional("any_order", False).flag()
                )
            case "regex":
                return Described(entry.field("pattern").text())
            case "token":
                return Described(str(entry.field("token").token()))
            case "sequence" | "or":
                elements = [self._format(element, depth) for element in entry.field("elements").items()]
                return Choice(elements) if kind == "or" else Series(elements)
            case "optional" | "star" | "plus" | "repeat":
                low, high = _REPEATS.get(kind) or (
                    entry.field("min").integer(),
                    entry.field("max").integer(-1),
                )
                return Repeat(self._format(entry.field("content"), depth), low, None if high == -1 else high)
            case "tag":
                content = self._format(entry.field("content"), depth)
                return Series([self._marker(entry.field("begin")), content, self._marker(entry.field("end"))])
            case "triggered_tags" | "token_triggered_tags" | "tags_with_separator":
                tag = Choice(self._format(tag, depth, "tag") for tag in entry.field("tags").items())
                return _separated(entry, tag) if kind == "tags_with_separator" else _triggered(entry, tag)
        return Described(kind)

    def _marker(self, entry: Entry) -> Node:
        if isinstance(entry.value, str):
            return Text(entry.value)
        if isinstance(entry.value, list):
            return Choice(map(self._marker, entry.items()))
        return self._format(entry, 0, "token")

    def _schema(self, name: str, source: Entry, any_order: bool) -> Node:
        options = self._assembly.options
        options = options._replace(key_order="any") if any_order else options
        return SchemaRules(self.rules, source.value, self._assembly.limits, options).add(name)


def _separated(entry: Entry, tag: Node) -> Node:
    only_one = entry.optional("stop_after_first", False).flag()
    tags = tag if only_one else Separated(tag, Text(entry.field("separator").text()))
    return tags if entry.optional("at_least_one", False).flag() else Repeat(tags, 0, 1)


def _triggered(entry: Entry, tag: Node) -> Node:
    only_one = entry.optional("stop_after_first", False).flag()
    tags = tag if only_one else Series([Separated(tag, _FREE_TEXT), _FREE_TEXT])
    return tags if entry.optional("at_least_one", False).flag() else Series([_FREE_TEXT, Repeat(tags, 0, 1)])
