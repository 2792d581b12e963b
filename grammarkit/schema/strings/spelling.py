"""How the characters of a string are written.

A free string takes every JSON escape. A string that is compared with anything has one spelling, that of
`json.dumps(ensure_ascii=False)`: otherwise `"\\u0061"` would slip past the rule for `"a"`.
"""

from __future__ import annotations

from collections.abc import Callable
from json.encoder import encode_basestring
from typing import NamedTuple

from grammarkit.core import Expr, Pool
from grammarkit.expressions.ranges import Ranges

_UNESCAPED: Ranges = ((0x20, 0x21), (0x23, 0x5B), (0x5D, 0x10FFFF))
_HEX = b"0123456789abcdefABCDEF"


class Alphabet(NamedTuple):
    """One spelling for each character: as an expression for a class of them, and as the bytes of a string."""

    spell: Callable[[Pool, Ranges], Expr]
    encode: Callable[[str], bytes]


def quoted(text: str) -> bytes:
    return encode_basestring(text).encode()


def _encode(text: str) -> bytes:
    return quoted(text)[1:-1]


_ESCAPES = {code: _encode(chr(code)) for code in (*range(0x20), ord('"'), ord("\\"))}


def _spell(pool: Pool, ranges: Ranges) -> Expr:
    if len(ranges) == 1 and ranges[0][0] > ord('"') and not ranges[0][0] <= ord("\\") <= ranges[0][1]:
        return pool.characters(ranges)  # as for most letters of a pattern, which need no escape
    overlaps = ((max(low, first), min(high, last)) for low, high in ranges for first, last in _UNESCAPED)
    plain = pool.characters([(low, high) for low, high in overlaps if low <= high])
    codes = (code for low, high in ranges for code in range(low, min(high, ord("\\")) + 1))
    escapes = [_ESCAPES[code] for code in codes if code in _ESCAPES]
    return pool.alt([plain, pool.words(escapes)]) if escapes else plain


JSON_ALPHABET = Alphabet(_spell, _encode)


def free_character(pool: Pool) -> Expr:
    """One code point in any of its spellings. A surrogate is written only as half of a pair."""
    digit, d = pool.byte_set(_HEX), pool.byte_set(b"dD")
    below_surrogates = pool.concat([d, pool.byte_set(b"01234567"), digit, digit])
    elsewhere = pool.concat([pool.byte_set(_HEX.translate(None, b"dD")), digit, digit, digit])
    high = pool.concat([d, pool.byte_set(b"89abAB"), digit, digit])
    low = pool.concat([d, pool.byte_set(b"cdefCDEF"), digit, digit])
    code = pool.alt([below_surrogates, elsewhere, pool.concat([high, pool.literal(b"\\u"), low])])
    escape = pool.alt([pool.byte_set(b'"\\/bfnrt'), pool.concat([pool.literal(b"u"), code])])
    return pool.alt([pool.characters(_UNESCAPED), pool.concat([pool.literal(b"\\"), escape])])
