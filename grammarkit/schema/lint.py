"""Warnings about keywords that have no effect, and guesses at what was meant."""

from __future__ import annotations

from functools import cache, lru_cache

from grammarkit.schema.dialects import ASSERTIONS
from grammarkit.schema.report import Report
from grammarkit.schema.shapes import TYPES
from grammarkit.schema.terms import Source

# In the schema of a Python type: sentences on what its validators check and no keyword can say, for warnings,
# and one sentence on a constraint that was left out, for a refusal.
UNCHECKED = "x-grammarkit-unchecked"
UNSUPPORTED = "x-grammarkit-unsupported"

_SHORT_FORMS = {
    "min": "minimum",
    "max": "maximum",
    "regex": "pattern",
    "minlen": "minLength",
    "maxlen": "maxLength",
}
_OTHER_TYPE_NAMES = {
    "str": "string", "text": "string", "int": "integer", "float": "number", "double": "number",
    "bool": "boolean", "list": "array", "tuple": "array", "dict": "object", "map": "object", "none": "null",
}  # fmt: skip
_LONGEST = 30


def type_hint(names: object) -> str | None:
    """What the author of a malformed `type` may have meant."""
    from difflib import get_close_matches

    for name in names[:10] if isinstance(names, list | tuple) else [names]:
        if name is None or (isinstance(name, str) and name not in TYPES):
            word = str(name)[:_LONGEST].lower()
            if close := get_close_matches(_OTHER_TYPE_NAMES.get(word, word), TYPES, n=1, cutoff=0.7):
                return f'did you mean "{close[0]}"?'
    return None


def drop_unknown_keywords(source: Source, report: Report) -> None:
    """Leave in `source.raw` only the keywords of its dialect."""
    known = source.scope.dialect.keywords
    if not known.issuperset(source.raw):
        _warn_of_unknown_keywords(source, report)
        source.raw = {word: value for word, value in source.raw.items() if word in known}


def _warn_of_unknown_keywords(source: Source, report: Report) -> None:
    raw, dialect = source.raw, source.scope.dialect
    if isinstance(raw.get(UNSUPPORTED), str):
        report.unsupported(raw[UNSUPPORTED][:200], source.pointer())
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
            report.warn(message, source.pointer(word), "change or remove `$schema`")
        elif len(word) < _LONGEST and (meant := _meant(word)) and meant not in raw:
            report.warn(
                f"unknown keyword `{word}` is ignored", source.pointer(word), f"did you mean `{meant}`?"
            )
        elif isinstance(value, dict) and "type" in value and not word.startswith("x-"):
            has_fields = True
    if UNCHECKED in raw or UNSUPPORTED in raw:
        return
    hint = 'to describe fields, write {"type": "object", "properties": {...}}'
    if ASSERTIONS.isdisjoint(raw) and (has_fields or source.depth <= 1):
        report.warn("this schema constrains nothing, so any JSON value satisfies it", source.pointer(), hint)
    elif has_fields and ASSERTIONS.intersection(raw) <= {"type", "required"} and raw.get("type") == "object":
        report.warn(
            "this schema has fields outside `properties`, where they constrain nothing",
            source.pointer(),
            hint,
        )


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
