"""Warnings about keywords that have no effect, and guesses at what was meant."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

from grammarkit.report import Report, suggestion
from grammarkit.schema.dialects import (
    ARRAY_KEYWORDS,
    ASSERTIONS,
    NUMBER_KEYWORDS,
    OBJECT_KEYWORDS,
    OR_NULL,
    STRING_KEYWORDS,
    UNCHECKED,
    UNSUPPORTED,
    with_loose_hint,
)
from grammarkit.schema.reading.loose import FOREIGN_WORDS, loose_hint
from grammarkit.schema.reading.loose.openapi import bars_null, says_only_nullable
from grammarkit.schema.reading.loose.type_names import schema_of_name
from grammarkit.schema.values.shapes import TYPES
from grammarkit.schema.values.terms import Subschema

_SHORT_FORMS = {
    "min": "minimum",
    "max": "maximum",
    "regex": "pattern",
    "minlen": "minLength",
    "maxlen": "maxLength",
}
_LONGEST = 30
_REMARKABLE = ASSERTIONS | FOREIGN_WORDS | {UNCHECKED, UNSUPPORTED}

_KEYWORDS_OF = {
    "integer": NUMBER_KEYWORDS,
    "number": NUMBER_KEYWORDS,
    "string": STRING_KEYWORDS - {"format"},  # which OpenAPI also puts on numbers
    "array": ARRAY_KEYWORDS,
    "object": OBJECT_KEYWORDS,
}
_IDLE = {
    name: frozenset().union(*_KEYWORDS_OF.values()).difference(_KEYWORDS_OF.get(name, ())) for name in TYPES
}
_SIZES = {"integer": "imum", "number": "imum", "string": "Length", "array": "Items", "object": "Properties"}
_TOOL_KEYS = ("parameters", "inputSchema", "input_schema")
_TOOL_HINT = "for a tool, pass the schema of its parameters, or use Grammar.from_tools"


def type_hint(names: object) -> str | None:
    """What the author of a malformed `type` may have meant."""
    if names == "function":
        return _TOOL_HINT
    for name in names[:10] if isinstance(names, list | tuple) else [names]:
        if name is None or (isinstance(name, str) and name not in TYPES):
            word = str(name)[:_LONGEST].lower()
            meant = (schema_of_name(word) or {}).get("type", word)
            if hint := suggestion(meant, TYPES, '"{}"'.format, likeness=0.7):
                return hint
    return None


def warn_of_idle_keywords(source: Subschema, report: Report) -> None:
    """Those that speak of a type which the subschema's one `type` rules out."""
    raw = source.keywords
    kind = raw["type"]
    if type(kind) is not str or kind not in _IDLE or _IDLE[kind].isdisjoint(raw) or report.is_full:
        return
    for word in filter(_IDLE[kind].__contains__, raw):
        hint = None
        if word == "required" and raw[word] is True:
            hint = "list the required keys in the object that holds them"
        elif kind in _SIZES and word[3:] in _SIZES.values():
            hint = f"did you mean `{word[:3]}{_SIZES[kind]}`?"
        report.warn(
            f'`{word}` has no effect on the type "{kind}"',
            source.pointer(word),
            loose_hint(source, word, hint),
        )


def warn_of_idle_nullable(source: Subschema, report: Report) -> None:
    """As OpenAPI 3.0.3 has it, `nullable` adds to `type` and lifts no other condition."""
    raw = source.keywords
    barring, hint = bars_null(raw), 'write {"anyOf": [..., {"type": "null"}]}'
    is_branch = source.path in ("allOf", "anyOf", "oneOf") and says_only_nullable(raw)
    if "type" not in raw and (barring or is_branch):
        message = "`nullable` has no effect without `type`"
    elif barring:
        message, hint = f"`nullable` does not add null to `{barring[0]}`", "allow it there"
    else:
        return
    report.warn(message, source.pointer("nullable"), with_loose_hint(hint))


def warn_of_no_value(source: Subschema, word: str, report: Report) -> None:
    """For a `type`, `enum` or `const` that is valid, but was hardly meant as it stands."""
    if hint := loose_hint(source, word):
        allowed = "only null" if source.raw[word] is None else "no array" if source.raw[word] else "no value"
        report.warn(f"this `{word}` allows {allowed}", source.pointer(word), hint)


def warn_of_unknown_keywords(source: Subschema, raw: dict[str, Any], report: Report) -> None:
    """`raw` is the subschema's own, or what the loose dialect made of it."""
    dialect = source.scope.dialect
    has_fields = False
    for word, value in raw.items():
        if report.is_full:
            return
        if word in dialect.keywords or not isinstance(word, str):
            continue
        if word == UNCHECKED and isinstance(value, list):
            for sentence in value[:20]:
                if isinstance(sentence, str):
                    report.warn(sentence[:200], source.pointer(), "validate it after generation")
        elif word in ASSERTIONS:
            message = f"`{word}` is not a keyword of {dialect.name}, so it is ignored"
            report.warn(message, source.pointer(word), loose_hint(source, word, "change or remove `$schema`"))
        elif word in FOREIGN_WORDS:
            if hint := loose_hint(source, word):
                report.warn(f"`{word}` is ignored", source.pointer(word), hint)
        elif len(word) < _LONGEST and (meant := _meant(word)) and meant not in raw:
            hint = loose_hint(source, word, f"did you mean `{meant}`?")
            report.warn(f"unknown keyword `{word}` is ignored", source.pointer(word), hint)
        elif isinstance(value, dict) and "type" in value and not word.startswith("x-"):
            has_fields = True
    if UNCHECKED in raw or UNSUPPORTED in raw or OR_NULL in raw:
        return
    hint = 'to describe fields, write {"type": "object", "properties": {...}}'
    if "name" in raw and any(isinstance(raw.get(key), dict) for key in _TOOL_KEYS):
        hint = _TOOL_HINT
    if ASSERTIONS.isdisjoint(raw) and (has_fields or source.depth <= 1):
        report.warn("this schema constrains nothing, so any JSON value satisfies it", source.pointer(), hint)
    elif has_fields and ASSERTIONS.intersection(raw) <= {"type", "required"} and raw.get("type") == "object":
        report.warn(
            "this schema has fields outside `properties`, where they constrain nothing",
            source.pointer(),
            hint,
        )


def is_harmless(word: str) -> bool:
    """Whether a word that the dialect does not know is nothing to warn of, beside keywords that it does."""
    return word not in _REMARKABLE and (len(word) >= _LONGEST or _meant(word) is None)


@lru_cache(maxsize=4096)
def _meant(word: str) -> str | None:
    """The keyword that is one slip away, apart from case and punctuation."""
    if word.startswith(("x-", "_")):
        return None
    plain = _plain(word)
    table = _near_keywords()
    if plain in table:
        return table[plain]
    return next((table[short] for short in _shortened(plain) if short in table and len(short) > 4), None)


@cache
def _near_keywords() -> dict[str, str]:
    """Two words are a slip apart if dropping at most one letter from each makes them equal."""
    keywords = sorted(ASSERTIONS)
    table = {short: word for word in keywords if len(word) > 4 for short in _shortened(_plain(word))}
    slips = {"tpye": "type", "tyep": "type", "typ": "type", "types": "type", "enums": "enum", "emum": "enum"}
    return table | slips | _SHORT_FORMS | {_plain(word): word for word in keywords}


def _plain(word: str) -> str:
    return "".join(filter(str.isalpha, word.lower()))


def _shortened(word: str) -> list[str]:
    return [word[:index] + word[index + 1 :] for index in range(len(word))]
