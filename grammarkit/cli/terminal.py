"""Showing text that others wrote, without letting it move the cursor or change the colours."""

import os
import unicodedata
from collections.abc import Sequence
from typing import TextIO

_STYLES = {"error": "1;31", "warning": "1;33", "ok": "1;32", "margin": "1;34", "bold": "1"}


def styled(text: str, style: str, stream: TextIO) -> str:
    """The text in colour, if the stream is a terminal whose user wants colour."""
    if not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def visible(text: str, keep: str = "") -> str:
    """The text with each control or invisible character, but for those in `keep`, written as an escape."""
    return "".join(c if c.isprintable() or c in keep else repr(c)[1:-1] for c in text)


def as_output(text: str, stream: TextIO) -> str:
    """A result for a stream: exact for a file or a pipe, and harmless on a terminal."""
    return visible(text, keep="\n\t\u200d") if stream.isatty() else text


def shortened(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def quoted(data: bytes) -> str:
    """Bytes for a message. They may end inside a character."""
    return f"`{visible(shortened(data.decode('utf-8', 'backslashreplace'), 200))}`"


def width(text: str) -> int:
    """The columns that printable text takes in a monospaced font."""
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def one_of(options: Sequence[str]) -> str:
    *others, last = options
    return f"{', '.join(others)} or {last}" if others else last
