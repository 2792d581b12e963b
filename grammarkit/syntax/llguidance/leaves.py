"""What the strings, regexes, tokens and `%regex` of llguidance's dialect stand for."""

import re
from collections.abc import Sequence
from itertools import groupby

from grammarkit.errors import GrammarError
from grammarkit.report import suggestion
from grammarkit.syntax.llguidance.nodes import Json, Literal, PythonPattern
from grammarkit.syntax.llguidance.rust_regex import any_case, read_rust_regex
from grammarkit.syntax.llguidance.scanner import Piece
from grammarkit.syntax.regex.classes import Mode
from grammarkit.syntax.regex.measures import looks_outside
from grammarkit.syntax.regex.reader import read_tree
from grammarkit.syntax.source import Source, Words, quoted
from grammarkit.syntax.tree import Characters, Node, Pattern, Series, Substring, Tokens

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)")
_CONTROLS = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\", "/": "/"}
_SUBSTRINGS = ("substring_chunks", "substring_words", "substring_chars")
_ID_RANGE = re.compile(r"([0-9]+)(?:-([0-9]+))?")
_IDS_PER_UNIT = 4


def read_leaf(source: Source, piece: Piece, flags: frozenset[str]) -> Node | None:
    """`None` for a piece of another kind. `flags` are those with which a regex starts."""
    written, offset = piece.written, piece.offset
    if piece.kind == "string":
        text = read_string(source, written.removesuffix("i"), offset)
        if written.endswith("i") and text:
            return Pattern(Series(any_case(source, text, flags)), written, offset)
        return Literal(text, offset)
    if piece.kind == "range":
        return Pattern(_range(source, piece), written, offset)
    if piece.kind == "regex":
        end = written.rindex("/")
        if "l" in written[end:]:
            raise source.error("llguidance has no flag `l`", offset + written.index("l", end))
        regex = read_rust_regex(source, offset + 1, offset + end, flags.union(written[end + 1 :]))
        return Pattern(regex, written, offset)
    if piece.kind == "token":
        return _tokens(source, written, offset)
    if written == "%json":
        return Json(piece.value, offset, piece.end)
    if written == "%regex":
        shown = source.text[offset : piece.end]
        return Pattern(Substring(_chunks(source, piece), shown), shown, offset)
    return None


def given_terminal(source: Source, name: str, value: Sequence[str] | str) -> Node:
    """A terminal that the caller defines, by its texts or by the source of a regex."""
    if not isinstance(value, str):
        source.spend(Words.COST * len(value), None)
        return Words(value)
    try:
        regex = read_tree(Source(value, source.limits), Mode(python=True))
    except GrammarError as error:
        raise source.relocated(error, None, f"in the terminal {quoted(name)}, ") from None
    if looks_outside(regex):
        raise source.unsupported(f"the terminal {quoted(name)} looks at the text around it", None)
    return PythonPattern(regex, f"/{value}/", None)


def read_string(source: Source, written: str, offset: int) -> str:
    """The escapes are JSON's, and `\\x41`."""

    def unescaped(escape: re.Match[str]) -> str:
        if len(escape[1]) > 1:
            return chr(int(escape[1][1:], 16))
        if escape[1] not in _CONTROLS:
            place = offset + 1 + escape.start()
            raise source.error(f"unknown escape {quoted(escape[0])}", place, r"write `\\` for a backslash")
        return _CONTROLS[escape[1]]

    try:
        # This joins the halves of a surrogate pair.
        return _ESCAPE.sub(unescaped, written[1:-1]).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise source.error("this string holds a lone surrogate, which UTF-8 cannot write", offset) from None


def _range(source: Source, piece: Piece) -> Node:
    low, high = (read_string(source, piece.value[end], piece.value.start(end)) for end in ("first", "last"))
    if len(low) != 1 or len(high) != 1:
        raise source.error("a range goes from one character to another", piece.offset)
    if high < low:
        raise source.error(f"the range {quoted(piece.written)} runs backwards", piece.offset)
    below, above = (ord(low), min(ord(high), 0xD7FF)), (max(ord(low), 0xE000), ord(high))
    return Characters(tuple((first, last) for first, last in (below, above) if first <= last), piece.written)


def _tokens(source: Source, written: str, offset: int) -> Tokens:
    if not (written.startswith("<[") and written.endswith("]>")):
        return Tokens([written], written, offset, negated=False)
    if written == "<[*]>":
        return Tokens([], written, offset, negated=True)
    ids: list[int] = []
    for part in written[2:-2].removeprefix("^").rstrip(",").split(","):
        bounds = _ID_RANGE.fullmatch(part)
        if bounds is None:
            hint = "write it like `<[1,5-9]>`, `<[^7]>` or `<[*]>`"
            raise source.error(f"{quoted(written)} is not a list of token ids", offset, hint)
        low, high = source.number(bounds[1], offset), source.number(bounds[2] or bounds[1], offset)
        if high < low:
            raise source.error(f"the range {quoted(part)} runs backwards", offset)
        source.spend((high - low) // _IDS_PER_UNIT, offset)
        ids += range(low, high + 1)
    return Tokens(ids, written, offset, negated=written.startswith("<[^"))


def _chunks(source: Source, piece: Piece) -> list[str]:
    fields = piece.value if isinstance(piece.value, dict) else {}
    given = [(name, value) for name, value in fields.items() if value is not None]
    if len(given) != 1 or given[0][0] not in _SUBSTRINGS:
        hint = suggestion(given[0][0], _SUBSTRINGS) if len(given) == 1 else None
        message = f"`%regex` takes an object with one of {', '.join(map(quoted, _SUBSTRINGS))}"
        raise source.error(message, piece.offset, hint)
    [(name, value)] = given
    if name == "substring_chunks":
        if not isinstance(value, list) or not all(isinstance(chunk, str) for chunk in value):
            raise source.error(f"`{name}` must be a list of strings", piece.offset)
        return value
    if not isinstance(value, str):
        raise source.error(f"`{name}` must be a string", piece.offset)
    if name == "substring_chars":
        return list(value)
    import regex

    sorts = regex.compile(r"(\p{White_Space})|([\p{Alphabetic}\p{N}_])|(?s:.)").finditer(value)
    return ["".join(m[0] for m in run) for _, run in groupby(sorts, lambda match: match.lastindex)]
