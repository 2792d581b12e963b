"""What EBNF's strings, classes and token sets stand for. Each gets its text with the delimiters."""

import re

from grammarkit.expressions.ranges import LAST_CODE_POINT, complement, merged
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Characters, Tokens

_CONTROLS = {"0": 0, "a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13, "e": 27}
_ESCAPE = r"\\(?:x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)"
_STRING_ESCAPE = re.compile(_ESCAPE, re.DOTALL)
_CLASS_ITEM = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_ID_RANGE = re.compile(r"\s*([0-9]+)\s*(?:-\s*([0-9]+)\s*)?")
_SHORTHANDS = {"d": "[0-9]", "w": "[A-Za-z0-9_]", "s": r"[ \t\n\r]"}


def _code_point(source: Source, written: str, offset: int) -> int:
    if len(written) == 1:
        return ord(written)
    if len(written) > 2:
        code = int(written[2:], 16)
        if code > LAST_CODE_POINT:
            raise source.error(f"{quoted(written)} is beyond the last code point, U+10FFFF", offset)
        return code
    letter = written[1]
    if letter in "xuU":
        raise source.error(f"{quoted(written)} is missing some of its hexadecimal digits", offset)
    if letter.isalnum() and letter not in _CONTROLS:
        hint = f"write `{_SHORTHANDS[letter]}`" if letter in _SHORTHANDS else r"write `\\` for a backslash"
        raise source.error(f"unknown escape {quoted(written)}", offset, hint)
    return _CONTROLS.get(letter, ord(letter))


def read_string(source: Source, written: str, offset: int) -> str:
    if written.isascii() and "\\" not in written:
        return written[1:-1]
    text = _STRING_ESCAPE.sub(lambda m: chr(_code_point(source, m[0], offset + 1 + m.start())), written[1:-1])
    try:
        # This joins the halves of a surrogate pair.
        return text.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise source.error("this string holds a lone surrogate, which UTF-8 cannot write", offset) from None


def read_class(source: Source, written: str, offset: int) -> Characters:
    source.spend(2 * len(written), offset)
    inverted = written.startswith("[^")
    pairs = set()
    for item in _CLASS_ITEM.finditer(written, 1 + inverted, len(written) - 1):
        low = _code_point(source, item[1], offset + item.start())
        high = low if item[2] is None else _code_point(source, item[2], offset + item.start(2))
        if high < low:
            raise source.error(f"the range {quoted(item[0])} runs backwards", offset + item.start())
        pairs.add((low, high))
    return Characters(complement(merged(pairs)) if inverted else merged(pairs), written)


def read_tokens(source: Source, written: str, offset: int) -> Tokens:
    """`<text>`, `<[7]>` or `<[1,5-9]>`, with `!` in front for any other token."""
    negated = written.startswith("!")
    name = written.removeprefix("!")
    if not name.startswith("<["):
        return Tokens([name], written, offset, negated=negated)
    ids: list[int] = []
    for part in name[2:-1].removesuffix("]").split(","):
        bounds = _ID_RANGE.fullmatch(part)
        if bounds is None or not name.endswith("]>"):
            raise source.error(
                f"{quoted(name)} is not a list of token ids", offset, "write it like `<[1,5-9]>`"
            )
        low, high = source.number(bounds[1], offset), source.number(bounds[2] or bounds[1], offset)
        if high < low:
            raise source.error(f"the range {quoted(part)} runs backwards", offset)
        source.spend(high - low + 1, offset)
        ids += range(low, high + 1)
    return Tokens(ids, written, offset, negated=negated)
