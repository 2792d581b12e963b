"""The walk over a structural tag's formats, and the `tag` format, of which a list of tools is made.

Formats nest as deep as `Limits.nesting`, which may be more than Python's stack holds. So a method for a
format that contains others is a generator: it yields each part, and is sent the part's expression.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from grammarkit.core import EMPTY, NOTHING, Expr
from grammarkit.errors import LimitError, limit_error
from grammarkit.expressions.built import Built
from grammarkit.expressions.markers import marked_texts
from grammarkit.expressions.meter import spend
from grammarkit.expressions.token_labels import Token, token_expr
from grammarkit.tags.assembly import Assembly
from grammarkit.tags.entry import Entry
from grammarkit.tags.shared import Key, Shared
from grammarkit.tags.structural.kinds import read_kind, warn_of_other_fields
from grammarkit.tags.structural.known import PlainTag, plain_tag
from grammarkit.tags.structural.leaves import Ends, Leaves, PlaceNeededError
from grammarkit.tags.styles import JSON, Setting

_COST_OF_FORMAT = 20
_FEWEST_SHARED = 5  # A shorter list may well be the sections round the tools, which change with any of them.

_Result = TypeVar("_Result")
Steps: TypeAlias = Generator[tuple[Entry, Ends], Expr, _Result]


class Tag(NamedTuple):
    """`begin` is a text, or with `by_token` a token. `body` is the content and the end."""

    entry: Entry
    begin: Token
    by_token: bool
    body: Expr


class Tags(Leaves):
    def __init__(self, assembly: Assembly, plain_tags: Mapping[int, PlainTag | None], depth: int = 0) -> None:
        """`plain_tags` are known, by the identity of their dicts. A part built apart has a `depth`."""
        super().__init__(assembly, is_apart=depth > 0)
        self._plain_tags = plain_tags
        self._depth = depth  # of the format that is being lowered
        self._endings: dict[tuple[str, ...], Expr] = {}
        self._repeated: dict[PlainTag, Expr] = {}

    def lower(self, root: Entry, ends: Ends) -> Expr:
        open_formats, outer = [self._format(root, ends)], self._depth
        sent: Any = None  # the expression of the format that just finished; nothing, to start a new one
        while open_formats:
            self._depth = outer + len(open_formats)
            if self._depth > self._limits.nesting:
                raise limit_error("nesting", self._depth, self._limits.nesting, root.pointer)
            try:
                open_formats.append(self._format(*open_formats[-1].send(sent)))
                sent = None
            except StopIteration as finished:
                open_formats.pop()
                sent = finished.value
        return Expr(sent)

    def _format(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        with self._assembly.carrying_on():
            try:
                spend(_COST_OF_FORMAT)
                result = getattr(self, f"_lower_{read_kind(entry, self._report)}")(entry, ends)
                return result if isinstance(result, int) else (yield from result)
            except LimitError as error:
                error.location = error.location or entry.pointer
                raise
        return NOTHING

    def _lower_tag(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        """SGLang lists each order of a tool's arguments, so the tag of one argument comes many times."""
        content = entry.value.get("content")
        is_leaf = type(content) is dict and content.get("type") in ("json_schema", "any_text", "const_string")
        plain = plain_tag(entry.value) if is_leaf else None
        if plain in self._repeated:
            return self._repeated[plain]
        expr = self._one_of([(yield from self._tag(entry))])
        if plain:
            self._repeated[plain] = expr
        return expr

    def _tag(self, entry: Entry) -> Steps[Tag]:
        ending, ends = self._ending(entry.field("end"))
        content = entry.field("content")
        body = self._pool.concat([(yield content, ends), ending])
        if ending == EMPTY and _is_endless_text(content):
            raise entry.field("end").error("a tag with `any_text` inside needs an end that is not empty")
        begin = entry.field("begin")
        if isinstance(begin.value, str):
            return Tag(entry, begin.text(), False, body)
        return Tag(entry, self._token_format(begin).token(), True, body)

    def _ending(self, end: Entry) -> tuple[Expr, Ends]:
        if isinstance(end.value, str | list | tuple):
            options = [end] if isinstance(end.value, str) else end.items(empty=False)
            texts = tuple(option.text() for option in options)
            return self._one_end(texts), Ends(texts=tuple(filter(None, texts)))
        token = self._token_format(end)
        ending = token_expr(self._pool, [token.token()], location=self._place(token))
        return ending, Ends(tokens=(token.token(),))

    def _one_end(self, texts: tuple[str, ...]) -> Expr:
        if texts not in self._endings:
            self._endings[texts] = marked_texts(self._pool, [(text, EMPTY) for text in texts])
        return self._endings[texts]

    def _token_format(self, entry: Entry) -> Entry:
        if not isinstance(entry.value, dict):
            raise entry.mismatch("a string or a `token` format")
        read_kind(entry, self._report, only="token")
        return entry.field("token")

    def _one_of(self, tags: list[Tag]) -> Expr:
        pool = self._pool
        options = [marked_texts(pool, [(str(tag.begin), tag.body) for tag in tags if not tag.by_token])]
        for tag in tags:
            if tag.by_token:
                begin = token_expr(pool, [tag.begin], location=self._place(tag.entry.field("begin")))
                options.append(pool.concat([begin, tag.body]))
        return pool.alt(options)

    # Lists of tags.

    def _tags(self, entries: list[Entry]) -> Steps[list[Tag]]:
        tags = self._shared_tags(entries, "content")
        for index in [index for index, tag in enumerate(tags) if tag is None]:
            with self._assembly.carrying_on():
                spend(_COST_OF_FORMAT)
                read_kind(entries[index], self._report, only="tag")
                tags[index] = yield from self._tag(entries[index])
        return list(filter(None, tags))

    def _structures(self, entries: list[Entry]) -> list[Tag]:
        """The tags of the legacy shape."""
        tags = self._shared_tags(entries, "schema")
        for index in [index for index, tag in enumerate(tags) if tag is None]:
            with self._assembly.carrying_on():
                warn_of_other_fields(entry := entries[index], ("begin", "schema", "end"), self._report)
                content = self._assembly.include(self._structure_schema(entry))
                body = self._pool.concat([content, self._one_end((entry.field("end").text(),))])
                tags[index] = Tag(entry, entry.field("begin").text(), False, body)
        return list(filter(None, tags))

    def _structure_schema(self, structure: Entry, key: Key | None = None) -> Shared | None:
        setting = Setting(self._limits, self._assembly.options.whitespace)
        return self._assembly.schema(structure.optional("schema", True), JSON, setting, key=key)

    def _shared_tags(self, entries: list[Entry], inside: str) -> list[Tag | None]:
        """A list of tools, each with a content that grammars share. `None` leaves one to the general path.

        `inside` is the field for a tag's content. This is all the work for a tool that has not changed.
        """
        tags: list[Tag | None] = [None] * len(entries)
        if len(entries) < _FEWEST_SHARED or self._is_apart or self._depth >= self._limits.nesting:
            return tags
        plain = {
            index: tag
            for index, entry in enumerate(entries)
            if (tag := self._plain_tags.get(id(entry.value)) or plain_tag(entry.value))
            and tag.inside == inside
        }
        known = self._assembly.known((inside, self._depth), [tag.content for tag in plain.values()])
        for (index, tag), (key, part) in zip(plain.items(), known, strict=False):
            if part is None or part.warnings:
                try:
                    part = self._content(entries[index], tag, key)
                except PlaceNeededError:
                    continue
            body = self._pool.concat((self._assembly.include(part), self._one_end(tag.ends)))
            tags[index] = Tag(entries[index], tag.begin, False, body)
        return tags

    def _content(self, entry: Entry, tag: PlainTag, key: Key) -> Shared | None:
        with self._assembly.carrying_on():
            if tag.inside == "schema":
                return self._structure_schema(entry, key)
            content, ends = entry.field("content"), Ends(texts=tuple(filter(None, tag.ends)))
            if tag.holds_schema:
                return self._schema(content, ends, key=key)
            return self._assembly.part(content, key, partial(self._apart, content.value, ends))
        return None

    def _apart(self, content: Any, ends: Ends) -> Built:
        assembly = Assembly(self._limits, self._assembly.options)
        return assembly.finish(type(self)(assembly, {}, self._depth).lower(Entry(content), ends))


def _is_endless_text(content: Entry) -> bool:
    if not isinstance(content.value, dict) or content.value.get("type") != "any_text":
        return False
    return not content.value.get("excludes") and not content.has("max_chars")
