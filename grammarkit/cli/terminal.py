"""Showing text that others wrote, without letting it move the cursor or change the colours."""

import os
import unicodedata
from typing import TextIO

from grammarkit.report import quoted, shortened, visible

__all__ = ["as_output", "counted", "quoted", "shortened", "styled", "visible", "width"]

_STYLES = {"error": "1;31", "warning": "1;33", "ok": "1;32", "margin": "1;34", "bold": "1"}


def styled(text: str, style: str, stream: TextIO) -> str:
    """The text in colour, if the stream is a terminal whose user wants colour."""
    if not stream.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def as_output(text: str, stream: TextIO) -> str:
    """A result for a stream: exact for a file or a pipe, and harmless on a terminal."""
    return visible(text, keep="\n\t\u200d") if stream.isatty() else text


def width(text: str) -> int:
    """The columns that printable text takes in a monospaced font."""
    wide = sum(unicodedata.east_asian_width(c) in "WF" for c in text)
    return len(text) + wide - sum(unicodedata.combining(c) > 0 for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
