"""The format types of a structural tag, and the fields of each.

    const_string             the text `value`
    json_schema              one instance, in a `style` of `tags.styles.STYLES`. No text of `excludes` is
                             written in its strings or keys. In an XML style, a schema that allows no object
                             is one bare value
    qwen_xml_parameter       the same, in the style `qwen_xml`
    regex, grammar           the texts of `pattern`; of `grammar`, whose `syntax` is "ebnf" or "lark"
    any_text                 text that holds nothing of `excludes`, nor the end of the tag around it
    sequence, or             each of `elements` in turn; one of them
    optional, star, plus     `content` at most once; any number of times; at least once
    repeat                   `content` from `min` to `max` times, where a `max` of -1 is no limit
    tag                      `begin`, `content` and `end`, which may be a list. Either mark may be a `token`
    triggered_tags           free text, in which each of `triggers` commits to a tag that begins with it
    tags_with_separator      tags with only `separator` between them
    dispatch                 free text, in which the string of each pair in `rules` is followed by its format
    token, exclude_token     that token, given by its id or its text; any one other token
    any_tokens               a run of other tokens
    token_triggered_tags     `triggered_tags` over tokens
    token_dispatch           `dispatch` over tokens

`at_least_one` also forbids text before the first tag, and `stop_after_first` anything after it. The legacy
shape, `{"structures": [{"begin", "schema", "end"}], "triggers": [...]}`, is read as one `triggered_tags`.
"""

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
