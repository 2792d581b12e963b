"""The format types of a structural tag, and the fields of each."""

from __future__ import annotations

from typing import NamedTuple

from grammarkit.report import Report, brief, suggestion
from grammarkit.tags.entry import Entry


class Kind(NamedTuple):
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    @property
    def fields(self) -> tuple[str, ...]:
        return self.required + self.optional


_HOW_MANY = ("at_least_one", "stop_after_first")

# A format that names no type gets the first one here that fits its fields best.
KINDS = {
    "tag": Kind(("begin", "content", "end")),
    "const_string": Kind(("value",)),
    "json_schema": Kind(("json_schema",), ("style", "any_order", "max_whitespace_cnt", "excludes")),
    "qwen_xml_parameter": Kind(("json_schema",)),
    "regex": Kind(("pattern",)),
    "grammar": Kind(("grammar",), ("syntax",)),
    "any_text": Kind((), ("excludes", "max_tokens", "max_chars")),
    "sequence": Kind(("elements",)),
    "or": Kind(("elements",)),
    "optional": Kind(("content",)),
    "star": Kind(("content",)),
    "plus": Kind(("content",)),
    "repeat": Kind(("min", "max", "content")),
    "triggered_tags": Kind(("triggers", "tags"), (*_HOW_MANY, "excludes")),
    "tags_with_separator": Kind(("tags", "separator"), _HOW_MANY),
    "dispatch": Kind(("rules",), ("loop", "excludes")),
    "token": Kind(("token",)),
    "any_tokens": Kind((), ("exclude_tokens", "max_tokens")),
    "exclude_token": Kind((), ("exclude_tokens",)),
    "token_triggered_tags": Kind(("trigger_tokens", "tags"), (*_HOW_MANY, "exclude_tokens")),
    "token_dispatch": Kind(("rules",), ("loop", "exclude_tokens")),
}


def read_kind(entry: Entry, report: Report, only: str | None = None) -> str:
    """The type of a format, which must be `only` if that is given."""
    kind = _named_kind(entry.field("type"), only) if entry.has("type") else only or _guessed_kind(entry)
    warn_of_other_fields(entry, KINDS[kind].fields, report)
    return kind


def _named_kind(name: Entry, only: str | None) -> str:
    kind = name.text()
    if only not in (None, kind):
        raise name.mismatch(f"the type `{only}`")
    if kind not in KINDS:
        raise name.error(f"{brief(kind)} is not a format type", suggestion(kind, KINDS))
    return kind


def _guessed_kind(entry: Entry) -> str:
    fitting = [name for name, kind in KINDS.items() if all(map(entry.has, kind.required))]
    fields_used = {name: sum(map(entry.has, KINDS[name].fields)) for name in fitting}
    best = max(fields_used, key=fields_used.__getitem__)
    if not fields_used[best]:
        raise entry.error("the field `type` is missing")
    return best


def warn_of_other_fields(entry: Entry, known: tuple[str, ...], report: Report) -> None:
    for name in entry.fields():
        if name != "type" and name not in known:
            report.warn(f"the field {brief(name)} has no effect", entry.pointer, suggestion(name, known))
