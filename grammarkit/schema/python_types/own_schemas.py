"""A type may write its own JSON Schema, and what it writes need not be what its validator checks.

`Latitude` of pydantic_extra_types writes "a number in range, or any decimal string", and then refuses "99".
So the schema of its validator is made as well, and the two are compared.
"""

from __future__ import annotations

from typing import Any

from pydantic.json_schema import WithJsonSchema

from grammarkit.errors import GrammarError
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.report import Report
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.dialects import ASSERTIONS, UNCHECKED, UNSUPPORTED
from grammarkit.schema.reading.references import References

TAKEN_AT_ITS_WORD = "this type's own schema is followed, which may allow more than its validator does"

_HOOKS = ("pydantic_js_functions", "pydantic_js_annotation_functions")
_MEANINGFUL = ASSERTIONS | {UNCHECKED, UNSUPPORTED}
_PARTS = ("items", "prefixItems", "additionalProperties", "propertyNames", "anyOf", "oneOf")


def without_own_schema(schema: Any) -> Any | None:
    """A core schema with only pydantic's hooks for its JSON Schema. `None` if it has no others."""
    metadata = schema.get("metadata", {})
    plain = metadata | {
        word: list(filter(_is_pydantics, metadata[word])) for word in _HOOKS if word in metadata
    }
    extra = metadata.get("pydantic_js_extra") or {}
    if callable(extra) or not ASSERTIONS.isdisjoint(extra):
        del plain["pydantic_js_extra"]
    if plain == metadata:
        return None
    return {word: part for word, part in schema.items() if word != "ref"} | {"metadata": plain}


def _is_pydantics(hook: Any) -> bool:
    package = (getattr(getattr(hook, "func", hook), "__module__", None) or "").partition(".")[0]
    return package == "pydantic" and not isinstance(getattr(hook, "__self__", None), WithJsonSchema)


def keeps(own: Any, checked: Any) -> bool:
    """Whether one schema plainly has every condition of another."""
    if isinstance(own, list) and isinstance(checked, list) and len(own) == len(checked):
        return all(map(keeps, own, checked))
    if not isinstance(own, dict) or not isinstance(checked, dict):
        return checked is True or bool(own == checked)
    return all(word in own and _keeps_word(word, own, checked) for word in _MEANINGFUL.intersection(checked))


def _keeps_word(word: str, own: dict[str, Any], checked: dict[str, Any]) -> bool:
    mine, theirs = own[word], checked[word]
    if word == "properties" and isinstance(mine, dict):
        is_closed = own.get("additionalProperties") is False
        has_all = is_closed or mine.keys() >= theirs.keys()
        return has_all and all(name in theirs and keeps(mine[name], theirs[name]) for name in mine)
    if word in ("required", "allOf") and isinstance(mine, list):
        return all(item in mine for item in theirs)
    return keeps(mine, theirs) if word in _PARTS else bool(mine == theirs)


def can_both_hold(own: dict[str, Any], checked: dict[str, Any]) -> bool:
    """Whether a string or a number satisfies both. Null would not do, since any optional type has it."""
    if UNCHECKED in repr(checked):  # Python code may turn a value of the one into a value of the other.
        return False
    report = Report(relax=False)
    both = {"allOf": [own, checked], "type": ["number", "string"]}
    references = References(both, None, None, DEFAULT_LIMITS, report, is_loose=False)
    try:
        shapes = Normaliser(references, DEFAULT_LIMITS, report, closing=False).normal_form(references.root())
    except GrammarError:
        return False
    return bool(shapes) and report.is_exact
