"""Says which tool a fault in a tag is about. Whoever sent the tools has never seen the tag."""

from __future__ import annotations

from typing import Any

from grammarkit.errors import GrammarError, first_of, restated, warnings_beside
from grammarkit.pointers import steps_of

_LONGEST_SHOWN = 200
_SCHEMA_FIELDS = ("json_schema", "schema")


def with_tools_named(error: GrammarError, tag: Any) -> GrammarError:
    """A tag has no field for a tool's name, but that is always in the fixed text before its arguments."""
    faults = []
    for fault in error.errors:
        before = _text_before(tag, fault.location)
        subject = f"in the tag {before[-_LONGEST_SHOWN:]!r}: " if before else ""
        faults.append(restated(fault, subject + fault.message, fault.location))
    return first_of(faults, warnings_beside(error))


def _text_before(value: Any, pointer: object) -> str:
    """The `begin` of each tag on the way to a schema or grammar, and the constants that come before it."""
    texts: list[object] = []
    for step in steps_of(pointer[1:]) if isinstance(pointer, str) else ():
        if isinstance(value, list) and step.isdigit() and int(step) < len(value):
            value = value[int(step)]
        elif isinstance(value, dict) and step in value and step not in _SCHEMA_FIELDS:
            texts.append(value.get("begin"))
            if value.get("type") == "sequence" and isinstance(value[step], list):
                texts += (part.get("value") for part in value[step] if isinstance(part, dict))
            value = value[step]
        else:
            break
    if isinstance(value, dict):
        texts.append(value.get("begin"))
    return "".join(text for text in texts if isinstance(text, str))
