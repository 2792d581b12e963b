"""The short path: subschemas that combine nothing are lowered straight from their keywords.

Most of a real schema is records, lists and string enums. This is a second reader of their keywords, which is
here only for speed: without it, the median real schema takes about 1.3 times as long to build. Whatever is
unusual or malformed in any way is left to the general path, which reports the faults.

Both paths allow the same texts. They give the very same expression too, except round a recursive value
("any object" is one), where they may put the rule in different places.
"""

from __future__ import annotations

from json.encoder import encode_basestring
from typing import Any

from grammarkit.core import NOTHING, Expr
from grammarkit.schema.dialects import ANNOTATIONS
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.reading.lint import warn_of_idle_keywords
from grammarkit.schema.reading.references import typed_term
from grammarkit.schema.values.shapes import ANY_OBJECT, FALSE, HUGE_COUNT, TRUE
from grammarkit.schema.values.terms import Subschema

_TYPED = ANNOTATIONS | {"type"}
_RECORD = _TYPED | {"properties", "required", "additionalProperties"}
_LIST = _TYPED | {"items", "minItems", "maxItems"}
_TEXT = _TYPED | {"minLength", "maxLength"}
_CHOICE = _TYPED | {"enum"}


def lower_plain(lowering: Lowering, source: Subschema) -> Expr | None:
    """The text of a subschema's values, or `None` if it needs the general path."""
    keywords = source.keywords
    kind = keywords.get("type")
    if kind == "object":
        return _record(lowering, source, keywords) if _RECORD.issuperset(keywords) else None
    if kind == "array":
        return _list(lowering, source, keywords) if _LIST.issuperset(keywords) else None
    if "enum" in keywords:
        is_choice = _CHOICE.issuperset(keywords) and (kind == "string" or "type" not in keywords)
        return _choice(lowering, keywords["enum"]) if is_choice else None
    if kind == "string":
        return _text(lowering, keywords) if _TEXT.issuperset(keywords) else None
    return _of_any_type(lowering, source, keywords) if _RECORD.issuperset(keywords) else None


def _record(lowering: Lowering, source: Subschema, keywords: dict[str, Any]) -> Expr | None:
    pool, punctuation = lowering.pool, lowering.punctuation
    declared, required = keywords.get("properties", {}), keywords.get("required", [])
    if type(declared) is not dict or type(required) is not list or lowering.all_keys:
        return None
    try:
        keys = [encode_basestring(name).encode() for name in declared]
        indexes = {name: index for index, name in enumerate(declared)} if required else {}
        needed = [indexes[name] for name in dict.fromkeys(required)]
    except (TypeError, KeyError):
        return None
    subschema, known, tail = lowering.references.subschema, lowering.tails.get, lowering.tail
    values = [subschema(value, source, "properties", name) for name, value in declared.items()]
    rest = keywords.get("additionalProperties", True)
    extra = (
        TRUE if rest is True else FALSE if rest is False else subschema(rest, source, "additionalProperties")
    )
    tails = [known(value) or tail(value) for value in values]
    if NOTHING in tails:
        return None
    others = [] if extra is FALSE else [(punctuation.any_key, known(extra) or tail(extra), 0)]
    ordered = lowering.ordered
    entries = pool.members(keys, tails, needed, punctuation.comma, ordered, others, not ordered)
    return punctuation.enclose(pool, punctuation.braces, entries, not needed)


def _of_any_type(lowering: Lowering, source: Subschema, keywords: dict[str, Any]) -> Expr | None:
    """The keywords of a record leave the values of other types as they are."""
    typed = typed_term(keywords["type"]) if "type" in keywords else TRUE
    if typed is None or not (shapes := typed.shapes):
        return None
    if ANY_OBJECT not in shapes:
        warn_of_idle_keywords(source, lowering.report)
        return lowering.value(typed)
    if (record := _record(lowering, source, keywords)) is None:
        return None
    return lowering.pool.alt([record if shape is ANY_OBJECT else lowering.shape(shape) for shape in shapes])


def _list(lowering: Lowering, source: Subschema, keywords: dict[str, Any]) -> Expr | None:
    pool, punctuation = lowering.pool, lowering.punctuation
    items, bounds = keywords.get("items", True), _bounds(keywords, "minItems", "maxItems")
    if bounds is None or not (items is True or type(items) is dict):
        return None
    low, high = bounds
    item = lowering.value(lowering.references.subschema(items, source, "items"))
    more = pool.repeat(pool.concat((punctuation.comma, item)), low and low - 1, high and high - 1)
    return punctuation.enclose(pool, punctuation.brackets, pool.concat((item, more)), not low)


def _text(lowering: Lowering, keywords: dict[str, Any]) -> Expr | None:
    bounds = _bounds(keywords, "minLength", "maxLength")
    return None if bounds is None else lowering.punctuation.free_string(lowering.pool, *bounds)


def _choice(lowering: Lowering, values: object) -> Expr | None:
    if type(values) is not list:
        return None
    try:
        return lowering.pool.words([encode_basestring(value).encode() for value in values])
    except TypeError:
        return None


def _bounds(keywords: dict[str, Any], least: str, most: str) -> tuple[int, int | None] | None:
    """Two counts, if they are ordinary ones and allow more than nothing."""
    low, high = keywords.get(least, 0), keywords.get(most, HUGE_COUNT)
    if type(low) is int and type(high) is int and 0 <= low <= high and 0 < high <= HUGE_COUNT:
        return low, high if most in keywords else None
    return None
