"""Regular expressions: ECMA-262's syntax, and the common forms of Python's."""

import re

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarError, GrammarWarning, Position
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import paying_for
from grammarkit.limits import Limits
from grammarkit.syntax.regex.classes import Mode
from grammarkit.syntax.regex.explorer import Spell
from grammarkit.syntax.regex.lowering import Bounded, compile_bounded, compile_tree
from grammarkit.syntax.regex.reader import read_tree
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Node

# Valid, but likely meant otherwise: the sign, what it is, and a hint.
_SUSPECTS = (
    (r"\[:[a-z]{4,6}:\]", "POSIX classes are read as plain characters", r"write `[a-z]` or `\p{L}`"),
    (r"\{ ?[0-9]+(?: ,|, ) ?[0-9]* ?\}", "with a space, this is text and not a count", "remove the space"),
    (r"\x08", "this is a backspace character", r'for the boundary `\b`, use a raw string: r"..."'),
)


def read_regex(pattern: str, limits: Limits) -> Node:
    return read_tree(Source(pattern, limits), Mode())


def compile_pattern(
    pool: Pool,
    pattern: str,
    limits: Limits,
    *,
    search: bool = False,
    spell: Spell | None = None,
    widest: bool = False,
) -> Expr:
    """The texts that the pattern matches in full or, with `search`, anywhere. Regular, and perhaps `NOTHING`.

    `spell` writes one character of a set, by default as UTF-8. No spelling may begin another. Where
    validators disagree about a character it does not match, or with `widest` it does.
    """
    with paying_for(pool):
        tree = read_tree(Source(pattern, limits), Mode(negated=widest))
        return compile_tree(pool, tree, limits, search=search, spell=spell)


def compile_search(
    pool: Pool, pattern: str, limits: Limits, *, spell: Spell, widest: bool = False
) -> Bounded:
    """`compile_pattern` with `search`, for a caller who will intersect it, and so wants any length apart."""
    with paying_for(pool):
        tree = read_tree(Source(pattern, limits), Mode(negated=widest))
        return compile_bounded(pool, tree, limits, search=True, spell=spell)


def build_regex(pattern: str, limits: Limits) -> Built:
    pool = Pool(limits)
    expr = compile_pattern(pool, pattern, limits)
    if expr == NOTHING:
        hint = "leave out the slashes, and write flags as `(?i)`" if pattern.startswith("/") else None
        raise GrammarError("the pattern matches no text", Position(1, 1), hint)
    warnings = [
        GrammarWarning(message, Position.at(pattern, found.start()), hint)
        for sign, message, hint in _SUSPECTS
        if (found := re.search(sign, pattern)) and not pattern.endswith("\\", 0, found.start())
    ]
    return Built(pool, pool.lexeme(expr), tuple(warnings))
