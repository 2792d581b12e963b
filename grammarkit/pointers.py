"""JSON pointers (RFC 6901), as URI fragments: "#/properties/a~1b" is the key "a/b" of `properties`."""

from collections.abc import Iterable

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
