"""JSON pointers (RFC 6901), as URI fragments: "#/properties/a~1b" is the key "a/b" of `properties`."""

from collections.abc import Iterable
from typing import Any

Steps = tuple[str, ...]

_LONGEST_STEP = 200


def escape(step: str | int) -> str:
    """One step of a pointer. An absurdly long name is cut, since every message would repeat it."""
    text = str(step)
    if len(text) > _LONGEST_STEP:
        text = text[:_LONGEST_STEP] + "..."
    return text.replace("~", "~0").replace("/", "~1")


def as_pointer(steps: Iterable[str | int]) -> str:
    return "#" + "".join("/" + escape(step) for step in steps)


def steps_of(pointer: str) -> list[str]:
    """The keys and indexes that a pointer names. Its "#" may be left out, and "%" means nothing here."""
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def members_of(value: Any) -> Iterable[tuple[str, Any]]:
    """Each step into a JSON value, with what it leads to."""
    if isinstance(value, list):
        return zip(map(str, range(len(value))), value, strict=True)
    return value.items() if isinstance(value, dict) else ()


def part_at(value: Any, steps: Iterable[str]) -> Any:
    """What the steps lead to, or `None`."""
    for step in steps:
        if isinstance(value, list) and step.isdecimal() and len(step) < 10 and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
