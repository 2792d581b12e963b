"""How texts, character classes and counts are written in dumps."""

from grammarkit.core import EMPTY, Expr, Pool
from grammarkit.expressions.ranges import Ranges, complement, merged

_MOST_RANGES = 24
_SURROGATES = (0xD800, 0xDFFF)
_OPERATORS = {(0, None): "*", (1, None): "+", (0, 1): "?"}


def counts_shown(low: int, high: int | None) -> str:
    if low == high:
        return f"{{{low}}}"
    return _OPERATORS.get((low, high)) or f"{{{low},{'' if high is None else high}}}"


def text_shown(data: bytes) -> str:
    """In quotes, as Python writes it. A text that starts or ends inside a character is shown as bytes."""
    try:
        return repr(data.decode())
    except UnicodeDecodeError:
        return repr(data)


def code_points(pool: Pool, known: dict[Expr, Ranges], expr: Expr) -> Ranges:
    """The characters whose UTF-8 an expression matches. For the rest of one, the bits that its bytes hold."""
    if expr not in known:
        spans = [(0, 0)] if expr == EMPTY else []
        for members, rest in pool.branches(expr):
            more, lasts = pool.shortest(rest), code_points(pool, known, rest)
            for byte in members:
                start = (byte & (0x7F if byte < 0x80 else 0x3F if byte < 0xC0 else 0x3F >> more)) << 6 * more
                spans += [(start + low, start + high) for low, high in lasts]
        known[expr] = merged(spans)
    return known[expr]


def class_shown(ranges: Ranges) -> str:
    """A set of characters, by what it leaves out if that is less to write."""
    others = complement(merged([*ranges, _SURROGATES]))
    if not others:
        return "."
    negated = ranges[-1][1] >= 0x10FFFF and len(others) <= len(ranges)
    return f"[{'^' * negated}{_spans(others if negated else ranges)}]"


def bytes_shown(members: bytes) -> str:
    """A set of bytes that are not all characters by themselves."""
    spans = merged((byte, byte) for byte in members)
    return "b[" + "".join(f"\\x{low:02x}" + f"-\\x{high:02x}" * (high > low) for low, high in spans) + "]"


def _spans(ranges: Ranges) -> str:
    shown = [
        _member(low) + "-" * (high > low + 1) + _member(high) * (high > low)
        for low, high in ranges[:_MOST_RANGES]
    ]
    return "".join(shown) + f"... of {len(ranges):,} ranges" * (len(ranges) > len(shown))


def _member(code: int) -> str:
    character = chr(code)
    return "\\" + character if character in "^-]" else repr(character)[1:-1]
