"""Text from bytes, as editors and shells save it."""

import codecs
import re

from grammarkit.errors import GrammarError, Position

# UTF-32 comes first, as its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Without a mark, the zero bytes of the first two characters tell, since grammars begin with ASCII.
_ZEROS = (
    (re.compile(rb"[^\0]\0\0\0"), "utf-32-le"),
    (re.compile(rb"\0\0\0[^\0]"), "utf-32-be"),
    (re.compile(rb"[^\0]\0[^\0]\0"), "utf-16-le"),
    (re.compile(rb"\0[^\0]\0[^\0]"), "utf-16-be"),
)


class UnreadableError(GrammarError):
    """A file is not text in a known encoding, or is of no known kind."""


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    return next((encoding for zeros, encoding in _ZEROS if zeros.match(data)), "utf-8")


def decode(data: bytes) -> str:
    """The text without its byte-order mark. A legacy code page is refused, as any guess might misread it."""
    encoding = _encoding(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        before = with_line_feeds(data[: error.start].decode(encoding).lstrip("\ufeff"))
        raise UnreadableError(
            f"unknown encoding: byte 0x{data[error.start]:02X} is not valid {encoding.upper()}",
            Position.at(before, len(before)),
            hint="save the file as UTF-8",
        ) from None


def with_line_feeds(text: str) -> str:
    """The text with every line ending as on Unix. CR CR LF is a CRLF that was converted once too often."""
    return re.sub(r"\r\r\n|\r\n?", "\n", text)
