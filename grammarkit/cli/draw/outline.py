"""The shape of a schema or a structural tag, as rules to draw.

This is for the eye only. Objects, arrays, choices and references become tracks; white space is left out,
and every other keyword is named in a note beside the value that it constrains.
"""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from grammarkit.cli.draw.railroads import Described, Note, Rows, Separated
from grammarkit.syntax.tree import Choice, Node, Reference, Repeat, Series, Text

# Anything deeper gets a rule of its own, which also bounds the recursion here.
_DEEPEST = 4
_COMMA = Text(",")
_FREE_TEXT = Described("free text")
_DRAWN = {
    "type",
    "enum",
    "const",
    "$ref",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "prefixItems",
}
_ANNOTATIONS = {"title", "description", "default", "examples", "definitions", "id", "deprecated", "readOnly"}
_REPEATS = {"optional": (0, 1), "star": (0, None), "plus": (1, None)}


def outline(kind: str, document: Any, *, extra_keys: bool) -> dict[str, Node]:
    rules = _Outline(extra_keys)
    if kind == "json_schema":
        rules.schema_rule("root", document, document)
    else:
        legacy = {"type": "triggered_tags", "tags": document.get("structures")}
        rules.bodies["root"] = Series(())  # Keeps its place at the top.
        rules.bodies["root"] = rules.format(document.get("format", legacy), 0)
    return rules.finish()


def _literal(value: Any) -> Node:
    return Text(json.dumps(value, ensure_ascii=False, default=str))


def _follow(document: Any, reference: str) -> Any:
    """What a local pointer names; `None` for any other reference."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    for step in unquote(reference).split("/")[1:]:
        members = (
            {str(i): item for i, item in enumerate(document)} if isinstance(document, list) else document
        )
        document = (
            members.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(members, dict) else None
        )
    return document


def _notes(schema: Mapping[str, Any], drawn: set[str]) -> Iterator[str]:
    for keyword, value in schema.items():
        if keyword not in drawn and keyword not in _ANNOTATIONS and not keyword.startswith(("$", "x-")):
            yield keyword if isinstance(value, dict | list) else f"{keyword} {value}"


class _Outline:
    def __init__(self, extra_keys: bool) -> None:
        self.bodies: dict[str, Node] = {}
        self._extra_keys = extra_keys
        self._names: dict[int, str] = {}
        self._pending: deque[tuple[str, Any, Any]] = deque()

    def schema_rule(self, name: str, schema: Any, document: Any) -> Node:
        """A use of the rule for a schema, whose references start from `document`."""
        if id(schema) not in self._names:
            unique = name if name not in self.bodies else f"{name} ({len(self.bodies)})"
            self._names[id(schema)] = unique
            self.bodies[unique] = Series(())
            self._pending.append((unique, schema, document))
        return Reference(self._names[id(schema)])

    def finish(self) -> dict[str, Node]:
        while self._pending:
            name, schema, document = self._pending.popleft()
            self.bodies[name] = self._value(name, schema, document, 0)
        return self.bodies

    def _value(self, name: str, schema: Any, document: Any, depth: int) -> Node:
        if not isinstance(schema, dict):
            return Described("any value") if schema else Choice(())
        if depth > _DEEPEST or (depth > 0 and "properties" in schema):
            return self.schema_rule(name, schema, document)
        union = next(
            (keyword for keyword in ("anyOf", "oneOf", "allOf") if _is_drawn_as_union(schema, keyword)), ""
        )
        if union:
            shape: Node = Choice(self._value(name, option, document, depth + 1) for option in schema[union])
        else:
            shape = self._shape(name, schema, document, depth + 1)
        notes = ", ".join(_notes(schema, _DRAWN | {union}))
        return Series([shape, Note(notes)]) if notes else shape

    def _shape(self, name: str, schema: dict[str, Any], document: Any, depth: int) -> Node:
        if isinstance(reference := schema.get("$ref"), str):
            target = _follow(document, reference)
            if target is None:
                return Described(reference)
            return self.schema_rule(unquote(reference.rpartition("/")[2]), target, document)
        if "const" in schema:
            return _literal(schema["const"])
        if isinstance(schema.get("enum"), list):
            return Choice(map(_literal, schema["enum"]))
        types = schema.get("type", "object" if "properties" in schema else "any value")
        options = [
            self._of_type(name, kind, schema, document, depth)
            for kind in (types if isinstance(types, list) else [types])
        ]
        return options[0] if len(options) == 1 else Choice(options)

    def _of_type(self, name: str, kind: Any, schema: dict[str, Any], document: Any, depth: int) -> Node:
        if kind == "object":
            return self._object(schema, document, depth)
        if kind == "array":
            return self._array(name, schema, document, depth)
        if kind == "boolean":
            return Choice([Text("true"), Text("false")])
        return Text("null") if kind == "null" else Described(str(kind))

    def _object(self, schema: dict[str, Any], document: Any, depth: int) -> Node:
        required = [key for key in _typed(schema, "required", list) if isinstance(key, str)]
        properties = _typed(schema, "properties", dict)
        others = schema.get("additionalProperties", self._extra_keys or not properties)
        members = {
            key: Series(
                [_literal(key), Text(":"), self._value(key, properties.get(key, others), document, depth)]
            )
            for key in dict.fromkeys([*properties, *required])
        }
        other = Series(
            [Described("other key"), Text(":"), self._value("other value", others, document, depth)]
        )
        if not required:
            options = [*members.values(), other] if others is not False else list(members.values())
            inside = [Repeat(Separated(Choice(options), _COMMA), 0, 1)] if options else []
            return Series([Text("{"), *inside, Text("}")])
        rows = list(_member_rows(members, set(required)))
        if others is not False:
            rows.append(Repeat(Series([_COMMA, other]), 0, None))
        return Series([Text("{"), Rows(rows), Text("}")])

    def _array(self, name: str, schema: dict[str, Any], document: Any, depth: int) -> Node:
        first = _typed(schema, "prefixItems", list) or _typed(schema, "items", list)
        rest = schema.get("additionalItems" if isinstance(schema.get("items"), list) else "items", True)
        items = [self._value(f"{name} item", item, document, depth) for item in first]
        if rest is not False:
            items.append(Separated(self._value(f"{name} item", rest, document, depth), _COMMA))
        tail: list[Node] = []
        least = _typed(schema, "minItems", int)
        for index, item in reversed(list(enumerate(items))):
            part = Series([_COMMA, item, *tail] if index else [item, *tail])
            tail = [part if index < least else Repeat(part, 0, 1)]
        return Series([Text("["), *tail, Text("]")])

    def format(self, form: Any, depth: int) -> Node:
        """One format of a structural tag. Those with no shape to show are drawn as their type."""
        if isinstance(form, str):
            return Text(form)
        if isinstance(form, list):
            return Choice(self.format(option, depth) for option in form)
        if depth > 4 * _DEEPEST or not isinstance(form, dict):
            return Note("...")
        if "begin" in form:
            content = form.get("content", {"json_schema": form.get("schema")})
            return Series(self.format(part, depth + 1) for part in (form["begin"], content, form["end"]))
        if "json_schema" in form:
            schema = {} if form["json_schema"] is None else form["json_schema"]
            return self.schema_rule(form.get("style", "json"), schema, schema)
        if "tags" in form:
            return _tags(form, self.format(form["tags"], depth + 1))
        if "elements" in form:
            elements = [self.format(element, depth + 1) for element in form["elements"]]
            return Choice(elements) if form.get("type") == "or" else Series(elements)
        if "content" in form:
            low, high = _REPEATS.get(form.get("type", "optional")) or (form["min"], form["max"])
            return Repeat(self.format(form["content"], depth + 1), low, None if high == -1 else high)
        if "value" in form:
            return Text(form["value"])
        return Described(str(form.get("pattern") or form.get("token") or form.get("type")))


def _typed(schema: dict[str, Any], keyword: str, kind: type) -> Any:
    """A keyword's value if it is of that kind, or else the empty one."""
    value = schema.get(keyword)
    return value if isinstance(value, kind) else kind()


def _is_drawn_as_union(schema: dict[str, Any], keyword: str) -> bool:
    options = _typed(schema, keyword, list)
    has_own_shape = not schema.keys().isdisjoint(("properties", "items", "enum", "const", "$ref"))
    return bool(options) and not has_own_shape and (keyword != "allOf" or len(options) == 1)


def _member_rows(members: Mapping[str, Node], required: set[str]) -> Iterator[Node]:
    """The comma follows each member up to the first required one, and precedes each after it."""
    begun = False
    for key, member in members.items():
        if key in required:
            yield Series([_COMMA, member]) if begun else member
            begun = True
        else:
            yield Repeat(Series([_COMMA, member] if begun else [member, _COMMA]), 0, 1)


def _tags(form: dict[str, Any], tag: Node) -> Node:
    only_one, at_least_one = form.get("stop_after_first"), form.get("at_least_one")
    separator = Text(form["separator"]) if "separator" in form else _FREE_TEXT
    tags = tag if only_one else Separated(tag, separator)
    if "separator" in form:
        return tags if at_least_one else Repeat(tags, 0, 1)
    tags = tags if only_one else Series([tags, _FREE_TEXT])
    return tags if at_least_one else Series([_FREE_TEXT, Repeat(tags, 0, 1)])
