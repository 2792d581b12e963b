"""Rewrites a grammar for a decoder that drops one space from the start of the output.

If the text must be `a` or ` b`, the tokens may spell ` a` and `  b`, which lose a space, or `a`, which has
none to lose. They may not spell ` b`. So the new grammar is a space and any text, or a text that starts in
some other way: with another byte, with a whole token, or not at all.
"""

from grammarkit.core import EMPTY, NOTHING, Expr, Pool


def with_leading_space(pool: Pool, root: Expr, strips_repeatedly: bool) -> Expr:
    """If the decoder strips repeatedly, texts that start with a space cannot be written at all."""
    unspaced = _not_starting_with_space(pool, root)
    spaced = pool.concat([pool.literal(b" "), unspaced if strips_repeatedly else root])
    return pool.alt([spaced, unspaced])


def _not_starting_with_space(pool: Pool, root: Expr) -> Expr:
    branches = pool.branches(root)
    if not any(b" " in first for first, _ in branches):
        return root
    others = [pool.concat([pool.byte_set(first.replace(b" ", b"")), rest]) for first, rest in branches]
    return pool.alt([*others, _starting_with_token(pool, root), EMPTY if pool.is_nullable(root) else NOTHING])


def _starting_with_token(pool: Pool, root: Expr) -> Expr:
    """The texts that start with a whole token. Rules never recurse on the left, so the search ends."""
    found: dict[Expr, Expr] = {}
    pending = [root]
    while pending:
        expr = pending[-1]
        if expr in found:
            pending.pop()
        elif pool.view(expr)[0] == "token":
            found[expr] = expr
        else:
            openings = _openings(pool, expr)
            unknown = [head for head, _ in openings if head not in found]
            pending.extend(unknown)
            if not unknown:
                found[expr] = pool.alt([pool.concat([found[head], rest]) for head, rest in openings])
    return found[root]


def _openings(pool: Pool, expr: Expr) -> list[tuple[Expr, Expr]]:
    """Each part that can come first in an expression that may hold tokens, with what then follows it."""
    if pool.is_regular(expr):
        return []
    kind, children, low, high = pool.view(expr)
    if kind == "repeat":
        return [(children[0], pool.repeat(children[0], max(low - 1, 0), high and high - 1))]
    if kind != "concat":
        return [(child, EMPTY) for child in children]
    openings: list[tuple[Expr, Expr]] = []
    rest = EMPTY
    for child in reversed(children):
        if not pool.is_nullable(child):
            openings.clear()
        openings.append((child, rest))
        rest = pool.concat([child, rest])
    return openings
