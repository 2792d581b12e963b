"""Lowers XGrammar's structural tags: one method for each format type.

Formats nest as deep as `Limits.nesting`, which may be more than Python's stack holds. So a method for a
format that contains others is a generator: it yields each part, and is sent the part's expression.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Generator
from typing import Any, NamedTuple, TypeAlias, TypeVar

from grammarkit.core import EMPTY, NOTHING, Expr
from grammarkit.errors import LimitError, limit_error
from grammarkit.expressions.built import Built
from grammarkit.expressions.dispatch import Route, text_dispatch, token_dispatch
from grammarkit.expressions.markers import marked_text, marked_texts
from grammarkit.expressions.meter import spend
from grammarkit.expressions.token_labels import Token, token_expr
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.report import brief
from grammarkit.schema.sources import read_json
from grammarkit.tags.assembly import Assembly, as_plain_data, check_size, json_values
from grammarkit.tags.entry import Entry
from grammarkit.tags.structural.kinds import read_kind, warn_of_other_fields
from grammarkit.tags.structural.leaves import Ends, Leaves


class _Tag(NamedTuple):
    """`begin` is a text, or with `by_token` a token. `body` is the content and the end."""

    entry: Entry
    begin: Token
    by_token: bool
    body: Expr


_COST_OF_FORMAT = 20

_Result = TypeVar("_Result")
_Steps: TypeAlias = Generator[tuple[Entry, Ends], Expr, _Result]


def build_structural_tag(tag: Any, limits: Limits, options: SchemaOptions) -> Built:
    """The grammar of a structural tag, given as JSON text, plain data or a pydantic object."""
    assembly = Assembly(limits, options)
    if isinstance(tag, str | bytes):
        tag = read_json(tag, limits, "the structural tag")
    else:
        check_size(tag := as_plain_data(tag), limits)
    return assembly.finish(_Formats(assembly).envelope(Entry(tag)))


class _Formats(Leaves):
    def envelope(self, tag: Entry) -> Expr:
        kind = tag.optional("type", "structural_tag")
        if kind.value != "structural_tag":
            hint = 'put a format inside {"type": "structural_tag", "format": ...}'
            raise kind.error(f"expected the type `structural_tag`, not {brief(kind.value)}", hint)
        if tag.has("structures"):
            warn_of_other_fields(tag, ("structures", "triggers", "at_least_one"), self._report)
            return self._triggered(tag, self._structures(tag.field("structures")), Ends())
        warn_of_other_fields(tag, ("format",), self._report)
        return self._lower(tag.field("format"))

    def _lower(self, root: Entry) -> Expr:
        open_formats = [self._format(root, Ends())]
        sent: Any = None  # the expression of the format that just finished; nothing, to start a new one
        while open_formats:
            try:
                part, ends = open_formats[-1].send(sent)
            except StopIteration as finished:
                open_formats.pop()
                sent = finished.value
                continue
            if len(open_formats) == self._limits.nesting:
                raise limit_error("nesting", len(open_formats) + 1, self._limits.nesting, root.pointer)
            open_formats.append(self._format(part, ends))
            sent = None
        return Expr(sent)

    def _format(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        with self._assembly.carrying_on():
            try:
                spend(_COST_OF_FORMAT)
                result = getattr(self, f"_lower_{read_kind(entry, self._report)}")(entry, ends)
                return result if isinstance(result, int) else (yield from result)
            except LimitError as error:
                error.location = error.location or entry.pointer
                raise
        return NOTHING

    # Combinations.

    def _lower_sequence(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        return self._pool.concat((yield from self._elements(entry, ends)))

    def _lower_or(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        return self._pool.alt((yield from self._elements(entry, ends)))

    def _elements(self, entry: Entry, ends: Ends) -> _Steps[list[Expr]]:
        elements = []
        for element in entry.field("elements").items(empty=False):
            elements.append((yield element, ends))
        return elements

    def _lower_optional(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        return self._pool.repeat((yield entry.field("content"), ends), 0, 1)

    def _lower_star(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        return self._pool.repeat((yield entry.field("content"), ends), 0, None)

    def _lower_plus(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        return self._pool.repeat((yield entry.field("content"), ends), 1, None)

    def _lower_repeat(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        content = yield entry.field("content"), ends
        low, high = entry.field("min").integer(), entry.field("max").integer(-1)
        if 0 <= high < low:
            raise entry.field("max").error(f"`max` is less than `min`, {low}", "-1 means no limit")
        return self._pool.repeat(content, low, None if high == -1 else high)

    # Tags.

    def _lower_tag(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        return self._one_of([(yield from self._tag(entry))])

    def _tag(self, entry: Entry) -> _Steps[_Tag]:
        ending, ends = self._ending(entry.field("end"))
        content = entry.field("content")
        body = self._pool.concat([(yield content, ends), ending])
        if ending == EMPTY and _is_endless_text(content):
            raise entry.field("end").error("a tag with `any_text` inside needs an end that is not empty")
        begin = entry.field("begin")
        if isinstance(begin.value, str):
            return _Tag(entry, begin.text(), False, body)
        return _Tag(entry, self._token_format(begin).token(), True, body)

    def _ending(self, end: Entry) -> tuple[Expr, Ends]:
        if isinstance(end.value, str | list | tuple):
            options = [end] if isinstance(end.value, str) else end.items(empty=False)
            texts = [option.text() for option in options]
            ending = marked_texts(self._pool, [(text, EMPTY) for text in texts])
            return ending, Ends(texts=tuple(filter(None, texts)))
        token = self._token_format(end)
        return token_expr(self._pool, [token.token()], location=token.pointer), Ends(tokens=(token.token(),))

    def _token_format(self, entry: Entry) -> Entry:
        if not isinstance(entry.value, dict):
            raise entry.mismatch("a string or a `token` format")
        read_kind(entry, self._report, only="token")
        return entry.field("token")

    def _tags(self, entry: Entry) -> _Steps[list[_Tag]]:
        tags = []
        for tag in entry.field("tags").items(empty=False):
            with self._assembly.carrying_on():
                read_kind(tag, self._report, only="tag")
                tags.append((yield from self._tag(tag)))
        return tags

    def _structures(self, structures: Entry) -> list[_Tag]:
        """The tags of the legacy shape."""
        tags = []
        for structure in structures.items(empty=False):
            with self._assembly.carrying_on():
                warn_of_other_fields(structure, ("begin", "schema", "end"), self._report)
                content = self._assembly.schema(structure.optional("schema", True), json_values)
                body = self._pool.concat([content, marked_text(self._pool, structure.field("end").text())])
                tags.append(_Tag(structure, structure.field("begin").text(), False, body))
        return tags

    def _one_of(self, tags: list[_Tag]) -> Expr:
        pool = self._pool
        options = [marked_texts(pool, [(str(tag.begin), tag.body) for tag in tags if not tag.by_token])]
        for tag in tags:
            if tag.by_token:
                begin = token_expr(pool, [tag.begin], location=tag.entry.field("begin").pointer)
                options.append(pool.concat([begin, tag.body]))
        return pool.alt(options)

    def _lower_tags_with_separator(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        pool = self._pool
        tag = self._one_of((yield from self._tags(entry)))
        another = pool.concat([marked_text(pool, entry.field("separator").text()), tag])
        some = pool.concat([tag, pool.repeat(another, 0, None if _loops(entry) else 0)])
        return some if entry.optional("at_least_one", False).flag() else pool.repeat(some, 0, 1)

    # Free text with triggers.

    def _lower_triggered_tags(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        return self._triggered(entry, (yield from self._tags(entry)), ends)

    def _triggered(self, entry: Entry, tags: list[_Tag], ends: Ends) -> Expr:
        triggers = [trigger.text(empty=False) for trigger in entry.field("triggers").items(empty=False)]
        known, lengths = set(triggers), sorted(set(map(len, triggers)))
        routes = [Route(trigger, NOTHING) for trigger in triggers]  # a trigger with no tag cannot be written
        for tag in tags:
            with self._assembly.carrying_on():
                trigger = _trigger_of(tag, known, lengths)
                routes.append(Route(trigger, tag.body, str(tag.begin)[len(trigger) :]))
        return self._with_first_tag(entry, tags, self._text_dispatch(entry, routes, ends, _loops(entry)))

    def _lower_token_triggered_tags(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        tags = yield from self._tags(entry)
        triggers = dict.fromkeys(
            trigger.token() for trigger in entry.field("trigger_tokens").items(empty=False)
        )
        # Whether an id and a name are the same token is not known without a vocabulary.
        ways_of_naming = {type(trigger) for trigger in triggers}
        for tag in tags:
            begin = tag.entry.field("begin")
            if not tag.by_token:
                self._report.fail(begin.error("expected a `token` format", "`triggered_tags` takes strings"))
            elif tag.begin not in triggers and ways_of_naming == {type(tag.begin)}:
                self._report.fail(begin.error(f"the token {brief(tag.begin)} is not one of `trigger_tokens`"))
        excludes = [*triggers, *entry.optional("exclude_tokens", []).tokens(), *ends.tokens]
        routes = [(tag.begin, tag.body) for tag in tags]
        mixed = token_dispatch(
            self._pool, routes, excludes=excludes, loop=_loops(entry), location=entry.pointer
        )
        return self._with_first_tag(entry, tags, mixed)

    def _with_first_tag(self, entry: Entry, tags: list[_Tag], mixed: Expr) -> Expr:
        """`at_least_one` puts a tag at the very start, before `mixed`, which is free text and tags."""
        if not entry.optional("at_least_one", False).flag():
            return mixed
        return self._pool.concat([self._one_of(tags), mixed if _loops(entry) else EMPTY])

    def _lower_dispatch(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        routes = []
        for trigger, content in map(Entry.pair, entry.field("rules").items(empty=False)):
            routes.append(Route(trigger.text(empty=False), (yield content, ends)))
        return self._text_dispatch(entry, routes, Ends(), entry.optional("loop", True).flag())

    def _lower_token_dispatch(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        routes = []
        for trigger, content in map(Entry.pair, entry.field("rules").items(empty=False)):
            routes.append((trigger.token(), (yield content, ends)))
        excludes, loop = entry.optional("exclude_tokens", []).tokens(), entry.optional("loop", True).flag()
        return token_dispatch(self._pool, routes, excludes=excludes, loop=loop, location=entry.pointer)

    def _text_dispatch(self, entry: Entry, routes: list[Route], ends: Ends, loop: bool) -> Expr:
        excludes = self._excludes(entry, ends)
        triggers = dict.fromkeys(route.trigger for route in routes)
        allowed = self._free_text(excludes)
        for trigger in triggers:
            if not self._pool.matches(allowed, trigger.encode()):
                message = f"the trigger {brief(trigger)} can never be written"
                self._report.warn(
                    message, entry.pointer, "it holds an excluded string, or the end of a tag round it"
                )
        return text_dispatch(self._pool, routes, self._limits, excludes=excludes, loop=loop)


def _trigger_of(tag: _Tag, triggers: set[str], lengths: list[int]) -> str:
    """The one trigger with which a tag begins. `lengths` are those of the triggers, in ascending order."""
    entry = tag.entry.field("begin")
    if tag.by_token:
        raise entry.error("expected a string", "`token_triggered_tags` takes tokens")
    begin = entry.text()
    found = [begin[:n] for n in lengths[: bisect(lengths, len(begin))] if begin[:n] in triggers]
    if len(found) != 1:
        raise entry.error(f"exactly one trigger must begin {brief(begin)}, and {len(found)} do")
    return found[0]


def _loops(entry: Entry) -> bool:
    return not entry.optional("stop_after_first", False).flag()


def _is_endless_text(content: Entry) -> bool:
    if not isinstance(content.value, dict) or content.value.get("type") != "any_text":
        return False
    return not content.value.get("excludes") and not content.has("max_chars")
