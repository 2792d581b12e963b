"""Text from bytes, as editors and shells save it."""

import json
import re

from grammarkit.errors import GrammarError, Position


class UnreadableError(GrammarError):
    """A file is not text in a known encoding, or is of no known kind."""


class NoSuchPartError(UnreadableError):
    """What follows a file's name picks nothing in it, or more than one thing."""


def decode(data: bytes) -> str:
    """The text without its byte-order mark. A legacy code page is refused, as any guess might misread it."""
    try:
        return data.decode(json.detect_encoding(data)).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        before = with_line_feeds(error.object[: error.start].decode(error.encoding).lstrip("\ufeff"))
        raise UnreadableError(
            f"unknown encoding: byte 0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}",
            Position.at(before, len(before)),
            hint="save the file as UTF-8",
        ) from None


def with_line_feeds(text: str) -> str:
    """The text with every line ending as on Unix. CR CR LF is a CRLF that was converted once too often."""
    return re.sub(r"\r\r\n|\r\n?", "\n", text)
