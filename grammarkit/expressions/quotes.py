"""Quotes: the stretches of a source text that are not empty and cut no word."""

from __future__ import annotations

from collections.abc import Callable

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarError, UnsupportedError, limit_error
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import spend
from grammarkit.limits import Limits

# In the scripts that put no blanks between words, a quote may begin and end at any character.
_UNSPACED = r"\p{Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# What is never cut: a word, or another character with the marks on it.
_PIECE = rf"(?s)[^\W{_UNSPACED}]+|.\p{{M}}*"
_PIECES_PER_UNIT = 4


def quotes_of(
    pool: Pool, source: str, limits: Limits, encode: Callable[[str], bytes], low: int, high: int | None
) -> Expr:
    """Those of `low` to `high` characters, spelt by `encode`."""
    import regex  # It takes longer to load than most schemas do to compile.

    if len(source) > limits.source_size:
        raise limit_error("source_size", len(source), limits.source_size)
    pieces = regex.findall(_PIECE, source)
    spend(len(pieces) // _PIECES_PER_UNIT)
    try:
        spelt = {piece: encode(piece) for piece in set(pieces)}
    except UnicodeEncodeError:
        raise UnsupportedError("the text to quote holds a lone surrogate, which UTF-8 cannot write") from None
    return pool.stretches([spelt[piece] for piece in pieces], list(map(len, pieces)), low, high)


def build_quote(source: str, limits: Limits) -> Built:
    if not source:
        raise GrammarError("the text to quote is empty, so no text can match")
    pool = Pool(limits)
    return Built(pool, pool.lexeme(quotes_of(pool, source, limits, str.encode, 1, None)))
