"""Lexemes that write something else than the lexer reads: the parts of a `%json`, and rules with `stop`.

llguidance lexes JSON as it does any grammar. Only the first lexeme of a value has rivals, and the second if a
rival reads the same bracket. So a `%json` is a choice of these:

    true, null, 1 | 2       a terminal like any other
    a string, a number      the lexer is taken to read any, which can only give others more of a rival
    a bracket, its inside   the lexer sees the first byte of the inside, and must be alone in it

A rule with `stop` is a lazy terminal that ends in the text of `stop`, and writes what comes before that.
"""

from collections.abc import Iterator
from itertools import islice, product

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.syntax.llguidance.automata import automaton, beginning_with, byte_bits, first_bits, reachable
from grammarkit.syntax.llguidance.gaps import Gaps, Lexeme
from grammarkit.syntax.llguidance.lexer import Terminal
from grammarkit.syntax.llguidance.nodes import Json
from grammarkit.syntax.rules.nodes import choice, series
from grammarkit.syntax.tree import Node

_DIGITS = b"0123456789"
DIGITS = byte_bits(_DIGITS)
_SPACES = b"\t\n\r "
_FEW_NUMBERS = 200
_MOST_STATES = 500  # of a number, in which to look for a fraction


def json_lexemes(pool: Pool, node: Json, values: Expr, outer: tuple[Gaps, ...], *, has_gaps: bool) -> Node:
    """`has_gaps` says whether llguidance skips white space in it."""
    spaces = pool.repeat(pool.byte_set(_SPACES), 1, None) if has_gaps else NOTHING
    gaps = (Gaps(Terminal(spaces, "ignored"), once=True), *outer)

    def lexeme(texts: Expr, written: Expr = NOTHING) -> Lexeme:
        return Lexeme(Terminal(texts, "greedy"), gaps, node, node.offset, written)

    def kind(first: bytes) -> Expr:
        return beginning_with(pool, values, byte_bits(first))

    options: list[Node] = []
    if (words := kind(b"tfn")) != NOTHING:
        options.append(lexeme(words))
    if (strings := kind(b'"')) != NOTHING:
        options.append(lexeme(_any_string(pool), strings))
    if (numbers := kind(b"-" + _DIGITS)) != NOTHING:
        if (
            len(few := pool.texts(numbers, _FEW_NUMBERS)) < _FEW_NUMBERS
        ):  # llguidance writes no `1.0` for these
            options.append(lexeme(pool.words([n for n in few if not (b"." in n and n.endswith(b"0"))])))
        else:
            options.append(lexeme(_any_number(pool, numbers), numbers))
    for bracket in (b"[", b"{"):
        for _, inside in pool.branches(kind(bracket)):
            first = b"".join(members for members, _ in pool.branches(inside)) + _SPACES
            terminal = Terminal(pool.byte_set(first), "inside", is_compact=not has_gaps)
            options.append(
                series([lexeme(pool.literal(bracket)), Lexeme(terminal, gaps, node, node.offset, inside)])
            )
    return choice(options)


def _any_string(pool: Pool) -> Expr:
    quote, visible = pool.literal(b'"'), bytes(range(0x20, 0x100))
    escape = pool.concat([pool.literal(b"\\"), pool.byte_set(visible)])
    plain = pool.byte_set(visible.translate(None, b'"\\'))
    return pool.concat([quote, pool.repeat(pool.alt([plain, escape]), 0, None), quote])


def _any_number(pool: Pool, numbers: Expr) -> Expr:
    """Any integer, if the numbers are only such."""
    digits = pool.repeat(pool.byte_set(_DIGITS), 1, None)

    def optional(members: bytes, *rest: Expr) -> Expr:
        return pool.alt([EMPTY, pool.concat([pool.byte_set(members), *rest])])

    states = islice(reachable(numbers, lambda at: (rest for _, rest in pool.branches(at))), _MOST_STATES)
    if not any(first_bits(pool, state) & byte_bits(b".eE") for state in states):
        return pool.concat([optional(b"-"), digits])
    return pool.concat(
        [optional(b"-"), digits, optional(b".", digits), optional(b"eE", optional(b"+-"), digits)]
    )


def written_for(pool: Pool, lexeme: Lexeme, read: Expr) -> Expr:
    """What a lexeme with `values` writes where the lexer reads these of its terminal's texts."""
    terminal = lexeme.terminal
    if terminal.stop != NOTHING:
        return pool.intersect(_before(pool, read, terminal.stop), lexeme.values)
    if read == terminal.texts:
        return lexeme.values
    if terminal.kind == "inside":
        return beginning_with(pool, lexeme.values, first_bits(pool, read))
    return pool.intersect(lexeme.values, read)


def _before(pool: Pool, texts: Expr, stop: Expr) -> Expr:
    """What a text of `stop` can follow, to make one of the texts."""

    def both(pair: tuple[Expr, Expr]) -> Iterator[tuple[Expr, Expr]]:
        for (members, left), (others, right) in product(*map(pool.branches, pair)):
            if not set(members).isdisjoint(others):
                yield left, right

    def can_stop(rest: Expr) -> bool:
        return any(all(map(pool.is_nullable, pair)) for pair in reachable((rest, stop), both))

    return automaton(pool, texts, pool.branches, can_stop)
