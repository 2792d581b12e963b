"""What may come next in a text, in words.

A cursor knows only the next bytes. Where there are few, each is followed for as long as nothing else can
come, so that the reader sees `true` and not `t`. Where there are many, they are folded into ranges.
"""

from itertools import groupby

from grammarkit.core import Cursor
from grammarkit.report import one_of, quoted

_ASCII = frozenset(range(0x80))
_PRINTABLE = frozenset(range(0x20, 0x7F))
_BLANKS = frozenset(b" \t\n\r")
_MOST_WORDS = 12
_LONGEST_WORD = 40


def describe_next(cursor: Cursor) -> str:
    allowed = frozenset(cursor.next_bytes())
    if len(allowed & _PRINTABLE) > len(_PRINTABLE) - _MOST_WORDS:
        options = [_describe_nearly_all(allowed)]
    else:
        options = _describe_few(cursor, allowed)
    if cursor.can_stop:
        options.append("the end of the text")
    return one_of(options or ["a special token"])


def _describe_nearly_all(allowed: frozenset[int]) -> str:
    any_character = "any character" if allowed - _ASCII else "any ASCII character"
    missing = _ASCII - allowed
    exceptions = [quoted(bytes([byte])) for byte in sorted(missing & _PRINTABLE)]
    if len(missing - _PRINTABLE) > len(_BLANKS):
        exceptions.append("a control character")
    else:
        exceptions += [quoted(bytes([byte])) for byte in sorted(missing - _PRINTABLE)]
    return f"{any_character} (but not {one_of(exceptions)})" if exceptions else any_character


def _describe_few(cursor: Cursor, allowed: frozenset[int]) -> list[str]:
    blanks = allowed & _BLANKS if len(allowed & _BLANKS) > 1 else frozenset()
    options = []
    singles = []
    for run in _runs(sorted((allowed & _ASCII) - blanks)):
        if len(run) > 4:
            options.append(f"{quoted(run[:1])} to {quoted(run[-1:])}")
        else:
            singles += [bytes([byte]) for byte in run]
    characters = _whole_characters(cursor, [bytes([byte]) for byte in sorted(allowed - _ASCII)])
    options += map(quoted, _words(cursor, singles + (characters or [])))
    if characters is None:
        options.append("a non-ASCII character")
    return [*options, "white space"] if blanks else options


def _runs(values: list[int]) -> list[bytes]:
    """Sorted bytes, in groups of neighbours."""
    groups = groupby(enumerate(values), key=lambda pair: pair[1] - pair[0])
    return [bytes(value for _, value in group) for _, group in groups]


def _after(cursor: Cursor, text: bytes) -> Cursor:
    fork = cursor.fork()
    fork.feed(text)
    return fork


def _continuations(cursor: Cursor, text: bytes) -> list[bytes]:
    return [text + bytes([byte]) for byte in _after(cursor, text).next_bytes()]


def _is_whole(text: bytes) -> bool:
    return text.decode("utf-8", "ignore").encode() == text


def _whole_characters(cursor: Cursor, beginnings: list[bytes]) -> list[bytes] | None:
    """The characters that begin with these bytes, or `None` if they are too many to list."""
    for _ in range(3):
        beginnings = [
            longer
            for text in beginnings
            for longer in ([text] if _is_whole(text) else _continuations(cursor, text))
        ]
        if len(beginnings) > _MOST_WORDS:
            return None
    return beginnings


def _words(cursor: Cursor, beginnings: list[bytes]) -> list[bytes]:
    """Each beginning with the text that must follow it. A lone quote is split by the words that it opens."""
    words = [_with_forced_text(cursor, text) for text in beginnings]
    if len(words) == 1 and not _after(cursor, words[0]).can_stop:
        longer = _continuations(cursor, words[0])
        if 1 < len(longer) <= _MOST_WORDS and all(text[-1:].isalpha() for text in longer):
            return [_with_forced_text(cursor, text) for text in longer]
    return words


def _with_forced_text(cursor: Cursor, text: bytes) -> bytes:
    ahead = _after(cursor, text)
    while len(text) < _LONGEST_WORD and not ahead.can_stop and len(forced := ahead.next_bytes()) == 1:
        ahead.feed(forced)
        text += forced
    return text.decode("utf-8", "ignore").encode()
