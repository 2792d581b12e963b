"""Lowers XGrammar's structural tags: one method for each format type.

Formats nest as deep as `Limits.nesting`, which may be more than Python's stack holds. So a method for a
format that contains others is a generator: it yields each part, and is sent the part's expression.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Generator, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from grammarkit.core import EMPTY, NOTHING, Expr
from grammarkit.errors import GrammarError, LimitError, limit_error
from grammarkit.expressions.built import Built
from grammarkit.expressions.dispatch import Route, text_dispatch, token_dispatch
from grammarkit.expressions.markers import marked_text, marked_texts
from grammarkit.expressions.meter import spend
from grammarkit.expressions.token_labels import Token, token_expr
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.report import brief
from grammarkit.tags.assembly import Assembly, as_plain_data, check_size
from grammarkit.tags.entry import Entry
from grammarkit.tags.structural.blame import with_tools_named
from grammarkit.tags.structural.kinds import read_kind, warn_of_other_fields
from grammarkit.tags.structural.known import PlainTag, plain_tag, read_tag
from grammarkit.tags.structural.leaves import Ends, Leaves, PlaceNeededError
from grammarkit.tags.styles import JSON, Setting


class _Tag(NamedTuple):
    """`begin` is a text, or with `by_token` a token. `body` is the content and the end."""

    entry: Entry
    begin: Token
    by_token: bool
    body: Expr


_COST_OF_FORMAT = 20
_FEWEST_SHARED = 5  # A shorter list may well be the sections round the tools, which change with any of them.

_Result = TypeVar("_Result")
_Steps: TypeAlias = Generator[tuple[Entry, Ends], Expr, _Result]


def build_structural_tag(tag: Any, limits: Limits, options: SchemaOptions) -> Built:
    """The grammar of a structural tag, given as JSON text, plain data or a pydantic object."""
    formats = _Formats(assembly := Assembly(limits, options))
    if isinstance(tag, str | bytes):
        tag, formats.plain_tags = read_tag(tag, limits)
    else:
        check_size(tag := as_plain_data(tag), limits)
    try:
        built = assembly.finish(formats.envelope(Entry(tag)))
    except GrammarError as error:
        raise with_tools_named(error, tag) from None
    if built.pool.is_empty(built.root):
        raise GrammarError("no output fits", "#", "look for an excluded string that must also be written")
    return built


class _Formats(Leaves):
    plain_tags: Mapping[int, PlainTag | None] = {}
    _depth = 0  # of the formats round the one that is being lowered

    def envelope(self, tag: Entry) -> Expr:
        kind = tag.optional("type", "structural_tag")
        if kind.value != "structural_tag":
            hint = 'put a format inside {"type": "structural_tag", "format": ...}'
            raise kind.error(f"expected the type `structural_tag`, not {brief(kind.value)}", hint)
        if tag.has("structures"):
            warn_of_other_fields(tag, ("structures", "triggers", "at_least_one"), self._report)
            return self._triggered(tag, self._structures(tag.field("structures")), Ends())
        warn_of_other_fields(tag, ("format",), self._report)
        return self._run(self._format(tag.field("format"), Ends()), tag.field("format").pointer)

    def _run(self, steps: _Steps[Expr], place: str) -> Expr:
        open_formats, outer = [steps], self._depth
        sent: Any = None  # the expression of the format that just finished; nothing, to start a new one
        while open_formats:
            self._depth = outer + len(open_formats)
            try:
                part, ends = open_formats[-1].send(sent)
            except StopIteration as finished:
                open_formats.pop()
                sent = finished.value
                continue
            if self._depth >= self._limits.nesting:
                raise limit_error("nesting", self._depth + 1, self._limits.nesting, place)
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
        return self._pool.concat((yield from self._each(entry.field("elements").items(empty=False), ends)))

    def _lower_or(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        """Its tags share one trie."""
        tags: list[Entry] = []
        others: list[Entry] = []
        for option in entry.field("elements").items(empty=False):
            (tags if type(option.value) is dict and option.value.get("type") == "tag" else others).append(
                option
            )
        return self._pool.alt(
            [self._one_of((yield from self._tags(tags))), *(yield from self._each(others, ends))]
        )

    def _each(self, entries: list[Entry], ends: Ends) -> _Steps[list[Expr]]:
        exprs = []
        for entry in entries:
            exprs.append((yield entry, ends))
        return exprs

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

    def _body(self, tag: Entry) -> _Steps[Expr]:
        ending, ends = self._ending(tag.field("end"))
        content = tag.field("content")
        body = self._pool.concat([(yield content, ends), ending])
        if ending == EMPTY and _is_endless_text(content):
            raise tag.field("end").error("a tag with `any_text` inside needs an end that is not empty")
        return body

    def _tag(self, entry: Entry) -> _Steps[_Tag]:
        body = yield from self._body(entry)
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
        return token_expr(self._pool, [token.token()], location=self._place(token)), Ends(
            tokens=(token.token(),)
        )

    def _token_format(self, entry: Entry) -> Entry:
        if not isinstance(entry.value, dict):
            raise entry.mismatch("a string or a `token` format")
        read_kind(entry, self._report, only="token")
        return entry.field("token")

    def _tags(self, entries: list[Entry]) -> _Steps[list[_Tag]]:
        tags = []
        for entry, tag in zip(entries, self._shared_tags(entries, "content"), strict=True):
            if tag:
                tags.append(tag)
                continue
            with self._assembly.carrying_on():
                spend(_COST_OF_FORMAT)
                read_kind(entry, self._report, only="tag")
                tags.append((yield from self._tag(entry)))
        return tags

    def _structures(self, structures: Entry) -> list[_Tag]:
        """The tags of the legacy shape."""
        tags, entries = [], structures.items(empty=False)
        for entry, tag in zip(entries, self._shared_tags(entries, "schema"), strict=True):
            if tag:
                tags.append(tag)
                continue
            with self._assembly.carrying_on():
                warn_of_other_fields(entry, ("begin", "schema", "end"), self._report)
                tags.append(_Tag(entry, entry.field("begin").text(), False, self._structure_body(entry)))
        return tags

    def _structure_body(self, structure: Entry) -> Expr:
        setting = Setting(self._limits, self._assembly.options.whitespace)
        content = self._assembly.include(
            self._assembly.schema(structure.optional("schema", True), JSON, setting)
        )
        return self._pool.concat([content, marked_text(self._pool, structure.field("end").text())])

    def _shared_tags(self, entries: list[Entry], inside: str) -> Iterator[_Tag | None]:
        """A list of tools, each with a body that grammars share. `None` leaves one to the general path.

        `inside` is the field for a tag's content. This is all the work for a tool that has not changed.
        """
        assembly, known = self._assembly, None
        if len(entries) >= _FEWEST_SHARED and not self._is_apart:
            tags = [self.plain_tags.get(id(entry.value)) or plain_tag(entry.value) for entry in entries]
            bodies = [tag.body if tag and tag.inside == inside else b"" for tag in tags]
            known = assembly.known((inside, self._depth), bodies)
        if known is None:
            yield from [None] * len(entries)
            return
        for entry, tag, (key, part) in zip(entries, tags, known, strict=True):
            try:
                if tag and key[1] and (part is None or part.warnings):
                    build = partial(self._body_apart, entry.value, inside, self._depth)
                    part = assembly.part(entry, key, build)
            except PlaceNeededError:
                yield None
            else:
                yield _Tag(entry, tag.begin, False, assembly.include(part)) if tag and key[1] else None

    def _body_apart(self, fields: dict[str, Any], inside: str, depth: int) -> Built:
        assembly = Assembly(self._limits, self._assembly.options)
        formats, tag = _Formats(assembly, is_apart=True), Entry(fields)
        formats._depth, body = depth - 1, NOTHING
        with assembly.carrying_on():
            body = (
                formats._structure_body(tag) if inside == "schema" else formats._run(formats._body(tag), "#")
            )
        return assembly.finish(body)

    def _one_of(self, tags: list[_Tag]) -> Expr:
        pool = self._pool
        options = [marked_texts(pool, [(str(tag.begin), tag.body) for tag in tags if not tag.by_token])]
        for tag in tags:
            if tag.by_token:
                begin = token_expr(pool, [tag.begin], location=self._place(tag.entry.field("begin")))
                options.append(pool.concat([begin, tag.body]))
        return pool.alt(options)

    def _lower_tags_with_separator(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        pool = self._pool
        tag = self._one_of((yield from self._tags(_listed(entry))))
        another = pool.concat([marked_text(pool, entry.field("separator").text()), tag])
        some = pool.concat([tag, pool.repeat(another, 0, None if _loops(entry) else 0)])
        return some if entry.optional("at_least_one", False).flag() else pool.repeat(some, 0, 1)

    # Free text with triggers.

    def _lower_triggered_tags(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        return self._triggered(entry, (yield from self._tags(_listed(entry))), ends)

    def _triggered(self, entry: Entry, tags: list[_Tag], ends: Ends) -> Expr:
        triggers = [trigger.text(empty=False) for trigger in entry.field("triggers").items(empty=False)]
        known, lengths = set(triggers), sorted(set(map(len, triggers)))
        routes = [Route(trigger, NOTHING) for trigger in triggers]  # a trigger with no tag cannot be written
        for tag in tags:
            begin = "" if tag.by_token else str(tag.begin)
            found = [begin[:n] for n in lengths[: bisect(lengths, len(begin))] if begin[:n] in known]
            if len(found) == 1:
                routes.append(Route(found[0], tag.body, begin[len(found[0]) :]))
            else:
                self._report.fail(_trigger_error(tag, len(found)))
        return self._with_first_tag(entry, tags, self._text_dispatch(entry, routes, ends, _loops(entry)))

    def _lower_token_triggered_tags(self, entry: Entry, ends: Ends) -> _Steps[Expr]:
        tags = yield from self._tags(_listed(entry))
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
            self._pool, routes, excludes=excludes, loop=_loops(entry), location=self._place(entry)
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
        return token_dispatch(self._pool, routes, excludes=excludes, loop=loop, location=self._place(entry))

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


def _trigger_error(tag: _Tag, triggers: int) -> GrammarError:
    begin = tag.entry.field("begin")
    if tag.by_token:
        return begin.error("expected a string", "`token_triggered_tags` takes tokens")
    return begin.error(f"exactly one trigger must begin {brief(tag.begin)}, and {triggers} do")


def _listed(entry: Entry) -> list[Entry]:
    return entry.field("tags").items(empty=False)


def _loops(entry: Entry) -> bool:
    return not entry.optional("stop_after_first", False).flag()


def _is_endless_text(content: Entry) -> bool:
    if not isinstance(content.value, dict) or content.value.get("type") != "any_text":
        return False
    return not content.value.get("excludes") and not content.has("max_chars")
