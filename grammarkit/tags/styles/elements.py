"""The styles that write each entry of an object as an element, such as `<parameter=key>value</parameter>`.

A string stands as it is, with no quotes or escapes, and so cannot hold the closer. Any other value is JSON,
whose strings can hold the closer only escaped, since readers look for it first. A style that has `item`
elements writes arrays and objects as elements too.

A marker may be a special token, which a key of `Pool.members` cannot hold. So an element's opener counts as
the end of the separator before it, and its key is just the name and the `"` or `>` that closes that.
"""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, product, repeat
from typing import Any

from grammarkit.core import EMPTY, NOTHING, Expr
from grammarkit.expressions.ranges import complement, ranges_of
from grammarkit.schema.lowering.objects import lower_entries
from grammarkit.schema.lowering.styles import Writer
from grammarkit.schema.values.shapes import (
    ANY_STRING,
    TRUE,
    Arrays,
    Literals,
    Numbers,
    Objects,
    Shape,
    Strings,
    Term,
)
from grammarkit.tags.styles.bare import Bare, Nest
from grammarkit.tags.styles.base import RAW, Setting, Style, Styled, Wrapped, after_blanks, objects_of
from grammarkit.tags.styles.brackets import JsonValues, read_json

_MOST_BLANKS = 16  # by default, so that a model cannot stall on them
_JSON_TYPES = {Strings: "string", Numbers: "number", Arrays: "array", Objects: "object"}


@dataclass(frozen=True, eq=False)
class Elements(Style):
    """`entry` and `item` are templates with the fields `{key}`, `{type}`, `{value}` and `{gap}`."""

    name: str
    entry: str
    item: str = ""
    types: Mapping[str, str] = field(default_factory=dict)
    """What `{type}` is for each JSON type, or for any "other". Else only the schema tells 5 from "5"."""
    entities: Mapping[str, str] = field(default_factory=dict)
    """How a key writes these characters."""
    line_breaks: bool = False
    """The model writes a value on a line of its own, and readers drop one line break from each end."""

    @cached_property
    def closer(self) -> str:
        return self.entry.partition("{value}")[2]

    @cached_property
    def stop(self) -> str:
        """What ends a string. If the closer repeats the key, it is the marker that begins all elements."""
        return self.closer.partition("</{key}")[0]

    @cached_property
    def key_end(self) -> str:
        return self.entry.partition("{key}")[2][0]

    def _lower(self, setting: Setting, writer: Writer) -> Expr:
        return _Values(self, writer, setting).root()

    def read(self, text: str, start: int) -> tuple[Any, int]:
        entries, end = self._read_elements(text, start, self._entry_head)
        return dict(entries) if self.types else Nest(entries), after_blanks(text, end)

    @cached_property
    def _entry_head(self) -> re.Pattern[str]:
        return self._regex("{gap}" + self.entry.partition("{value}")[0])

    @cached_property
    def _item_head(self) -> re.Pattern[str]:
        return self._regex("{gap}" + self.item.removeprefix("{gap}").partition("{value}")[0])

    @cached_property
    def _closing(self) -> re.Pattern[str]:
        return self._regex("{gap}" + self.closer)

    def _regex(self, template: str) -> re.Pattern[str]:
        # Where a closer has a key too, it must not pass for an opener.
        key = rf"{'' if self.stop == self.closer else '(?!/)'}(?P<key>[^{self.key_end}]*)"
        fields = {"{key}": key, "{type}": r"(?P<type>\w+)", "{gap}": r"\s*"}
        return re.compile(
            "".join(fields.get(part, re.escape(part)) for part in re.split(r"({\w+})", template))
        )

    def _read_elements(self, text: str, at: int, head: re.Pattern[str]) -> tuple[list[tuple[str, Any]], int]:
        entries = []
        while opener := head.match(text, at):
            key, label = (opener.groupdict().get(name, "") for name in ("key", "type"))
            for character, entity in reversed(list(self.entities.items())):
                key = key.replace(entity, character)
            value, at = self._read_value(text, opener.end(), label)
            if not (closer := self._closing.match(text, at)):
                raise ValueError(f"the value of {key[:80]!r} does not end with {self.closer}")
            entries.append((key, value))
            at = closer.end()
        return entries, at

    def _read_value(self, text: str, at: int, label: str) -> tuple[Any, int]:
        if self.item and label and label in (self.types["array"], self.types["object"]):
            is_array = label == self.types["array"]
            entries, end = self._read_elements(text, at, self._item_head if is_array else self._entry_head)
            return [value for _, value in entries] if is_array else dict(entries), end
        if self.item and not label and self._entry_head.match(text, at):
            entries, end = self._read_elements(text, at, self._entry_head)
            return Nest(entries), end
        if label and label != self.types["string"]:
            return read_json(text, at)
        end = found if (found := text.find(self.stop, at)) >= 0 else len(text)
        value = text[at:end].removeprefix("\n").removesuffix("\n") if self.line_breaks else text[at:end]
        return value if label else Bare(value, is_nested=bool(self.item)), end


class _Values(Styled):
    """`shape` gives what stands inside an element, and `value`, as arrays ask for it, a whole item."""

    def __init__(self, style: Elements, writer: Writer, setting: Setting) -> None:
        super().__init__(writer, setting, style.name)
        self._style = style
        self._banned = (style.stop, *setting.excludes)
        self._json = JsonValues(writer, setting._replace(excludes=self._banned), style.name)
        pool, whitespace = self.pool, setting.whitespace
        most = None if whitespace == "any" else whitespace if isinstance(whitespace, int) else _MOST_BLANKS
        self._gap = pool.lexeme(pool.repeat(pool.byte_set(b" \t\n\r"), 0, most))
        self._entries = _Entries(self, style)
        self.punctuation = copy.copy(self.punctuation)
        self.punctuation.comma, self.punctuation.brackets = EMPTY, (EMPTY, EMPTY)
        self.punctuation.inside = self._gap if "{gap}" in style.item else EMPTY

    def root(self) -> Expr:
        pool, root = self.pool, self.writer.root
        if objects := objects_of(self.writer, self.setting):
            options = [self._object(shape, root) for shape in objects]
        else:  # a single value, for a tag that writes the element round it
            banned = (*self._banned, *self.setting.ends)
            options = [
                self.raw_string(shape, banned) if isinstance(shape, Strings) else self.shape(shape, root)
                for shape in self.writer.shapes(root)
            ]
        self.finish()
        self._json.finish()
        return pool.alt(options)

    def written(self, template: str, **fields: Expr) -> Expr:
        fields["gap"] = self._gap
        parts = re.split(r"{(gap|key|value)}", template)
        return self.pool.concat([fields[part] if n % 2 else self.fixed(part) for n, part in enumerate(parts)])

    def _label(self, shape: Shape) -> str:
        types = self._style.types
        kind = _JSON_TYPES.get(type(shape)) or (
            "null" if shape == Literals(frozenset(["null"])) else "boolean"
        )
        return types.get(kind, types.get("other", ""))

    def _shapes_of(self, term: Term) -> Iterator[Shape]:
        """Each has one label."""
        shapes = self.writer.shapes(term)
        if (
            ANY_STRING in shapes and not self._style.types
        ):  # The text of any other value is some string's too.
            nested = (shape for shape in shapes if self._style.item and isinstance(shape, Arrays | Objects))
            shapes = (ANY_STRING, *nested)
        for shape in shapes:
            if isinstance(shape, Literals):
                yield from (Literals(frozenset([value])) for value in sorted(shape.values))
            else:
                yield shape

    def element(self, template: str, term: Term, key: Expr = EMPTY) -> Expr:
        """A value of the term, in the template of its type."""
        style, shapes = self._style, list(self._shapes_of(term))
        # Blanks round a value are left out where a reader could take them for part of a string.
        has_strings = any(isinstance(shape, Strings) for shape in shapes)
        gap = self._gap if style.types or style.line_breaks or not (style.item or has_strings) else EMPTY
        values: dict[str, list[Expr]] = {}
        for shape in shapes:
            value = self.shape(shape, term)
            if not isinstance(shape, Strings) and not (style.item and isinstance(shape, Objects)):
                value = self.pool.concat([gap, value, gap])
            values.setdefault(self._label(shape), []).append(value)
        return self.pool.alt(
            [
                self.written(template.replace("{type}", label), key=key, value=self.pool.alt(options))
                for label, options in values.items()
            ]
        )

    def value(self, term: Term) -> Expr:
        return self.element(self._style.item, term)

    def shape(self, shape: Shape, term: Term = TRUE) -> Expr:
        is_json = not self._style.item and isinstance(shape, Arrays | Objects)
        return self._json.shape(shape, term) if is_json else super().shape(shape, term)

    def _scalar(self, shape: Strings | Numbers | Literals, term: Term) -> Expr:
        if not isinstance(shape, Strings):
            return self._json.shape(shape, term)
        if not self._style.line_breaks:
            return self.raw_string(shape, self._banned)
        pool, line_break = self.pool, self.pool.literal(b"\n")
        if shape == ANY_STRING:
            margin = EMPTY if self.setting.text is None else line_break
            return pool.concat([margin, self.raw_string(shape, self._banned), margin])
        # With and without a line break at each end. Without, the string itself cannot have one there.
        options = []
        for before, after in product([line_break, EMPTY], repeat=2):
            unmatched = [*([r"^\n"] if before == EMPTY else []), *([r"\n$"] if after == EMPTY else [])]
            options.append(pool.concat([before, self.characters(shape, RAW, self._banned, unmatched), after]))
        return pool.lexeme(pool.alt(options))

    def _wrapped(self, shape: Strings | Numbers | Literals) -> Wrapped:
        opener, closer = self._style.item.replace("{type}", self._label(shape)).split("{value}")
        if isinstance(shape, Strings):
            inside = self.characters(shape, RAW, self._banned)
        else:
            inside = self._number_once(shape) if isinstance(shape, Numbers) else self.shape(shape)
        return Wrapped(self.written(opener), inside, self.written(closer))

    def _object(self, shape: Objects, term: Term) -> Expr:
        entries, may_be_empty = lower_entries(self, self._entries, shape, term)
        # Where an empty element may be a string, blanks in it would be taken for one.
        empty = EMPTY if self._style.item and not self._style.types else self._gap
        return self.pool.alt(
            [
                self.pool.concat([self._entries.separator, entries, self._gap]),
                empty if may_be_empty else NOTHING,
            ]
        )


class _Entries:
    """An `EntrySyntax`."""

    alphabet = RAW

    def __init__(self, values: _Values, style: Elements) -> None:
        self._values, self._style, self._pool = values, style, values.pool
        opener, _, rest = style.entry.partition("{key}")
        self._key_end = style.key_end if style.key_end in '">' else ""
        self._after_key = rest.removeprefix(self._key_end)
        self._repeats_key = "{key}" in style.closer
        self._plain_key = self._pool.repeat(self._pool.characters(complement(ranges_of('\0\n<>&"'))), 1, None)
        self.separator = values.written("{gap}" + opener)

    def keys(self, names: Iterable[str]) -> list[bytes]:
        entities = str.maketrans(dict(self._style.entities))
        names = [name.translate(entities) for name in names]
        unfit = self._style.key_end
        if self._repeats_key:  # `<` and `/key` would pass for a closer.
            self._values.checked_keys((name for name in names if name.startswith("/")), "/")
        checked = self._values.checked_keys(names, unfit, is_closed=bool(self._key_end))
        return [(name + self._key_end).encode() for name in checked]

    def other_key(self, name: Expr | None) -> Expr:
        values, pool, banned = self._values, self._pool, self._values.setting.excludes
        if self._repeats_key:
            message = f"the style `{self._style.name}` cannot make an undeclared key's closer repeat that key"
            values.report.warn(message, "#", "declare each key, and set `additionalProperties` to false")
        if name is not None:
            name = values.lacking(pool.intersect(name, self._plain_key), banned)
        else:
            name = (
                values.lacking(self._plain_key, banned) if self._style.entities else values.identifier(banned)
            )
        return pool.concat([name, pool.literal(self._key_end.encode())])

    def tails(self, values: Iterable[Term], names: Iterable[str] = ()) -> list[Expr]:
        pool, tails = self._pool, []
        for value, name in zip(values, chain(names, repeat(None)), strict=False):
            key = pool.lexeme(self._plain_key) if name is None else pool.literal(name.encode())
            is_allowed = name is None or self._values.allows_key(name)
            tails.append(self._values.element(self._after_key, value, key) if is_allowed else NOTHING)
        return tails
