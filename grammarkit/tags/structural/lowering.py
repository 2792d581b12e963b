"""Lowers XGrammar's structural tags: one method for each format type, here and in `tags` and `leaves`."""

from __future__ import annotations

from bisect import bisect
from typing import Any

from grammarkit.core import EMPTY, NOTHING, Expr
from grammarkit.errors import GrammarError
from grammarkit.expressions.built import Built
from grammarkit.expressions.dispatch import Route, text_dispatch, token_dispatch
from grammarkit.expressions.markers import marked_text
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.report import brief
from grammarkit.tags.assembly import Assembly, as_plain_data, check_size
from grammarkit.tags.entry import Entry
from grammarkit.tags.structural.blame import with_tools_named
from grammarkit.tags.structural.kinds import warn_of_other_fields
from grammarkit.tags.structural.known import read_tag
from grammarkit.tags.structural.leaves import Ends
from grammarkit.tags.structural.tags import Steps, Tag, Tags


def build_structural_tag(tag: Any, limits: Limits, options: SchemaOptions) -> Built:
    """The grammar of a structural tag, given as JSON text, plain data or a pydantic object."""
    assembly = Assembly(limits, options)
    if isinstance(tag, str | bytes):
        tag, plain_tags = read_tag(tag, limits)
    else:
        tag, plain_tags = as_plain_data(tag), {}
        check_size(tag, limits)
    try:
        built = assembly.finish(_Formats(assembly, plain_tags).envelope(Entry(tag)))
    except GrammarError as error:
        raise with_tools_named(error, tag) from None
    if built.pool.is_empty(built.root):
        raise GrammarError("no output fits", "#", "look for an excluded string that must also be written")
    return built


class _Formats(Tags):
    def envelope(self, tag: Entry) -> Expr:
        kind = tag.optional("type", "structural_tag")
        if kind.value != "structural_tag":
            hint = 'put a format inside {"type": "structural_tag", "format": ...}'
            raise kind.error(f"expected the type `structural_tag`, not {brief(kind.value)}", hint)
        if tag.has("structures"):
            warn_of_other_fields(tag, ("structures", "triggers", "at_least_one"), self._report)
            return self._triggered(tag, self._structures(tag.field("structures").items(empty=False)), Ends())
        warn_of_other_fields(tag, ("format",), self._report)
        return self.lower(tag.field("format"), Ends())

    # Combinations.

    def _lower_sequence(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        return self._pool.concat((yield from self._each(entry.field("elements").items(empty=False), ends)))

    def _lower_or(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        """Its tags share one trie."""
        tags: list[Entry] = []
        others: list[Entry] = []
        for option in entry.field("elements").items(empty=False):
            is_tag = type(option.value) is dict and option.value.get("type") == "tag"
            (tags if is_tag else others).append(option)
        tag = self._one_of((yield from self._tags(tags))) if tags else NOTHING
        return self._pool.alt([tag, *(yield from self._each(others, ends))])

    def _each(self, entries: list[Entry], ends: Ends) -> Steps[list[Expr]]:
        exprs = []
        for entry in entries:
            exprs.append((yield entry, ends))
        return exprs

    def _lower_optional(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        return self._pool.repeat((yield entry.field("content"), ends), 0, 1)

    def _lower_star(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        return self._pool.repeat((yield entry.field("content"), ends), 0, None)

    def _lower_plus(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        return self._pool.repeat((yield entry.field("content"), ends), 1, None)

    def _lower_repeat(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        content = yield entry.field("content"), ends
        low, high = entry.field("min").integer(), entry.field("max").integer(-1)
        if 0 <= high < low:
            raise entry.field("max").error(f"`max` is less than `min`, {low}", "-1 means no limit")
        return self._pool.repeat(content, low, None if high == -1 else high)

    def _lower_tags_with_separator(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        pool = self._pool
        tag = self._one_of((yield from self._tags(_listed(entry))))
        another = pool.concat([marked_text(pool, entry.field("separator").text()), tag])
        some = pool.concat([tag, pool.repeat(another, 0, None if _loops(entry) else 0)])
        return some if entry.optional("at_least_one", False).flag() else pool.repeat(some, 0, 1)

    # Free text with triggers.

    def _lower_triggered_tags(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        return self._triggered(entry, (yield from self._tags(_listed(entry))), ends)

    def _triggered(self, entry: Entry, tags: list[Tag], ends: Ends) -> Expr:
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

    def _lower_token_triggered_tags(self, entry: Entry, ends: Ends) -> Steps[Expr]:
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

    def _with_first_tag(self, entry: Entry, tags: list[Tag], mixed: Expr) -> Expr:
        """`at_least_one` puts a tag at the very start, before `mixed`, which is free text and tags."""
        if not entry.optional("at_least_one", False).flag():
            return mixed
        return self._pool.concat([self._one_of(tags), mixed if _loops(entry) else EMPTY])

    def _lower_dispatch(self, entry: Entry, ends: Ends) -> Steps[Expr]:
        routes = []
        for trigger, content in map(Entry.pair, entry.field("rules").items(empty=False)):
            routes.append(Route(trigger.text(empty=False), (yield content, ends)))
        return self._text_dispatch(entry, routes, Ends(), entry.optional("loop", True).flag())

    def _lower_token_dispatch(self, entry: Entry, ends: Ends) -> Steps[Expr]:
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


def _trigger_error(tag: Tag, triggers: int) -> GrammarError:
    begin = tag.entry.field("begin")
    if tag.by_token:
        return begin.error("expected a string", "`token_triggered_tags` takes tokens")
    return begin.error(f"exactly one trigger must begin {brief(tag.begin)}, and {triggers} do")


def _listed(entry: Entry) -> list[Entry]:
    return entry.field("tags").items(empty=False)


def _loops(entry: Entry) -> bool:
    return not entry.optional("stop_after_first", False).flag()
