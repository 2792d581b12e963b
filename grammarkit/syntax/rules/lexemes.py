"""Chooses the parts of a rule that the core matches as lexemes.

Any choice gives the same language. Masks are cached for each state of a lexeme, by its structure, so the aim
is lexemes that hold the loops over characters and that recur: a string or a number, but not the keyword
before it, which would make a new lexeme of every field of a record.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from grammarkit.core import Expr, Pool
from grammarkit.expressions.ranges import size
from grammarkit.syntax.rules.nodes import (
    Characters,
    Compiled,
    Node,
    Repeat,
    Series,
    Text,
    is_word_list,
    joined,
    literal,
    word_list,
)

_MOST_LOOPS = 4  # enough for a number with a fraction and an exponent, and the white space after it
_MOST_TERMS = 200
_LONGEST_MARK = 3  # a longer literal is a keyword
_SMALLEST_CLASS = 10  # a smaller class is a choice of punctuation
_WIDE = 90  # a class this large takes nearly any token


class Piece(NamedTuple):
    """A term in the pool, with what is needed to decide about the terms around it."""

    expr: Expr
    """With its lexemes marked."""
    plain: Expr | None = None
    """The same without them, if it is regular."""
    loops: int = 0
    terms: int = 1
    widest: int = 0
    """The size of its largest character class."""
    has_keyword: bool = False
    text: str = ""
    """What it matches, if it is a literal."""
    runs_on: bool = False
    """It is a loop over a wide class, so it could end almost anywhere inside almost any token."""


def leaf_piece(pool: Pool, leaf: Text | Characters | Compiled) -> Piece:
    if isinstance(leaf, Text):
        expr = literal(pool, leaf.value)
        return Piece(expr, expr, has_keyword=len(leaf.value) > _LONGEST_MARK, text=leaf.value)
    if isinstance(leaf, Characters):
        expr, width = pool.characters(leaf.ranges), size(leaf.ranges)
        return Piece(pool.lexeme(expr) if width >= _SMALLEST_CLASS else expr, expr, widest=width)
    return regular_piece(pool, leaf.expr) if pool.is_regular(leaf.expr) else Piece(leaf.expr)


def regular_piece(pool: Pool, regular: Expr) -> Piece:
    """A lexeme that was made elsewhere. If it has a loop, it stays as it is."""
    width = sum(len(members) for members, _ in pool.branches(regular))
    if pool.longest(regular) is not None:
        return Piece(pool.lexeme(regular), regular, widest=width, has_keyword=True)
    return Piece(pool.lexeme(regular), regular, _MOST_LOOPS + 1, widest=width, runs_on=width >= _WIDE)


def join_pieces(pool: Pool, node: Node, parts: Sequence[Piece]) -> Piece:
    """The piece for a series, choice or repeat. A word list needs no parts."""
    if is_word_list(node):
        words = word_list(pool, node)
        return Piece(pool.lexeme(words), words, has_keyword=True)
    plains = [part.plain for part in parts if part.plain is not None]
    if len(plains) < len(parts):
        return Piece(_structure(pool, node, parts))
    is_loop = isinstance(node, Repeat) and node.high != 1
    plain = joined(pool, node, plains)
    # The counts stop just past their bounds, since shared terms could double them at every level.
    loops = min(is_loop + sum(part.loops for part in parts), _MOST_LOOPS + 1)
    terms = min(1 + sum(part.terms for part in parts), _MOST_TERMS + 1)
    widest = max((part.widest for part in parts), default=0)
    has_keyword = any(part.has_keyword for part in parts)
    is_word = (loops > 0 or widest >= _SMALLEST_CLASS) and not has_keyword and terms <= _MOST_TERMS
    whole = (is_loop or is_word) and loops <= _MOST_LOOPS
    expr = pool.lexeme(plain) if whole else _structure(pool, node, parts)
    return Piece(
        expr, plain, loops, terms, widest, has_keyword, runs_on=whole and is_loop and widest >= _WIDE
    )


def _structure(pool: Pool, node: Node, parts: Sequence[Piece]) -> Expr:
    """Join the pieces, except that a wide loop takes in the character that closes it.

    As a lexeme, `[^"]*` may end after any byte of any token, so nearly every token would leave it and
    be walked again for what follows. With its closing quote it ends only in the few tokens that hold one.
    """
    exprs = [part.expr for part in parts]
    if isinstance(node, Series):
        for index, (loop, closer) in enumerate(pairwise(parts)):
            if loop.runs_on and loop.plain is not None and closer.text:
                exprs[index] = pool.lexeme(pool.concat([loop.plain, literal(pool, closer.text[0])]))
                exprs[index + 1] = literal(pool, closer.text[1:])
    return joined(pool, node, exprs)
