"""A grammar of the user's as the text of one string, which is how the input of a custom tool is written.

In quotes, each character of the grammar is replaced by its escape. A string that stands as it is needs no
change, but must not hold what would end it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.errors import UnsupportedError
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import spend
from grammarkit.limits import Limits
from grammarkit.report import brief
from grammarkit.schema.strings.spelling import Alphabet

_COST_OF_STATE = 10
_ROOMY = Limits(nodes=2**62)  # The meter bounds the work.


def escaped(pool: Pool, grammar: Built, alphabet: Alphabet) -> Expr:
    """The grammar's texts as they are written between quotes."""
    source = grammar.pool.copy(_ROOMY)
    spelt = {code: alphabet.encode(chr(code)) for code in range(0x80)}
    escapes = {code: text for code, text in spelt.items() if len(text) > 1}

    def one_of(members: bytes) -> Expr:
        plain = pool.byte_set(bytes(byte for byte in members if byte not in escapes))
        return pool.alt([plain, pool.words([escapes[byte] for byte in members if byte in escapes])])

    def leaf(expr: Expr) -> Expr:
        node = source.describe(expr)
        if node["kind"] == "bytes":
            return one_of(node["members"])
        if node["kind"] == "words":
            return pool.words([alphabet.encode(text.decode()) for text in node["texts"]])
        # Any other kind is explored, with a rule for each of its states.
        rules, states = {expr: pool.rule()}, [expr]
        for state in states:
            options = [EMPTY if source.is_nullable(state) else NOTHING]
            for members, rest in source.branches(state):
                spend(_COST_OF_STATE)
                if rest not in rules:
                    rules[rest] = pool.rule()
                    states.append(rest)
                options.append(pool.concat([one_of(members), rules[rest]]))
            pool.define(rules[state], pool.alt(options))
        return pool.dfa(rules[expr])

    return _rebuilt(pool, source, grammar.root, leaf, whole=False)


def without(pool: Pool, grammar: Built, banned: Sequence[str], clean: Expr) -> Expr:
    """The grammar's texts that hold nothing banned. `clean` is all such texts.

    They are taken out of each regular piece, such as a terminal. If a recursive grammar could still put one
    together from several pieces, it is refused.
    """

    def piece(expr: Expr) -> Expr:
        texts = pool.include(grammar.pool, expr)
        return texts if pool.subtract(texts, clean) == NOTHING else pool.lexeme(pool.intersect(texts, clean))

    root = _rebuilt(pool, grammar.pool, grammar.root, piece, whole=True)
    for text in () if pool.is_regular(root) else banned:
        if _can_hold(pool, root, text.encode()):
            message = (
                f"the grammar is recursive and can spell {brief(text)}, which would end the tool's input"
            )
            raise UnsupportedError(message, hint="use a format that writes its arguments as JSON")
    return root


def _children(pool: Pool, expr: Expr, whole: bool) -> list[Expr] | None:
    """`None` for a leaf. With `whole`, that is any regular expression."""
    if whole and pool.is_regular(expr):
        return None
    node = pool.describe(expr)
    if node["kind"] == "concat":
        return [node["left"], node["right"]]
    if node["kind"] == "alt":
        return node["options"]
    if node["kind"] == "repeat":
        return [node["item"]]
    if node["kind"] == "call":
        return [node["body"]]
    if node["kind"] == "lexeme":
        return [node["inside"]]
    if not pool.is_regular(expr):
        raise UnsupportedError("the grammar of a custom tool cannot hold `%json` or a special token")
    return None


def _reached(pool: Pool, root: Expr, whole: bool) -> dict[Expr, list[Expr] | None]:
    """In ascending order, in which children come first, but for the body of a rule."""
    found: dict[Expr, list[Expr] | None] = {}
    pending = [root]
    while pending:
        if (expr := pending.pop()) not in found:
            spend(_COST_OF_STATE)
            found[expr] = _children(pool, expr, whole)
            pending += found[expr] or ()
    return dict(sorted(found.items()))


def _rebuilt(pool: Pool, source: Pool, root: Expr, leaf: Callable[[Expr], Expr], *, whole: bool) -> Expr:
    """An expression of `source`, with what `leaf` makes of each of its leaves."""
    made: dict[Expr, Expr] = {}
    bodies = {}
    for expr, children in _reached(source, root, whole).items():
        node = source.describe(expr)
        if children is None:
            made[expr] = expr if expr in (NOTHING, EMPTY) else leaf(expr)
        elif node["kind"] == "call":
            made[expr] = pool.rule()
            bodies[made[expr]] = node["body"]
        elif node["kind"] == "repeat":
            made[expr] = pool.repeat(made[node["item"]], node["low"], node["high"])
        elif node["kind"] == "lexeme":
            made[expr] = pool.lexeme(made[node["inside"]])
        else:
            made[expr] = (pool.alt if node["kind"] == "alt" else pool.concat)(
                [made[child] for child in children]
            )
    for rule, body in bodies.items():
        pool.define(rule, made[body])
    return made[root]


# Pairs of how many bytes of a text have just been written before an expression, and how many after it.
_Moves = frozenset[tuple[int, int]]


def _can_hold(pool: Pool, root: Expr, text: bytes) -> bool:
    """Whether some text of the grammar may hold this one. The counts of repeats are ignored."""
    nodes = _reached(pool, root, whole=True)
    moves = {
        expr: _moves_of(pool, expr, text) if parts is None else frozenset() for expr, parts in nodes.items()
    }
    stay = frozenset((count, count) for count in range(len(text) + 1))

    def chained(first: _Moves, second: _Moves) -> _Moves:
        spend(len(first) * len(second) // 16)
        return frozenset((start, end) for start, middle in first for since, end in second if middle == since)

    is_growing = True
    while is_growing:  # to the least fixed point
        is_growing = False
        for expr, parts in nodes.items():
            if parts is None:
                continue
            kind, found = pool.describe(expr)["kind"], frozenset().union(*(moves[part] for part in parts))
            if kind == "concat":
                found = chained(moves[parts[0]], moves[parts[1]])
            elif kind == "repeat":
                found = stay | chained(moves[expr], found)
            is_growing |= found != moves[expr]
            moves[expr] = found
    return (0, len(text)) in moves[root]


def _moves_of(pool: Pool, regular: Expr, text: bytes) -> _Moves:
    """At 0 the text may begin at any byte, or not at all. Once it is whole, it stays so."""
    whole = len(text)
    moves = set()
    pending = [(start, start, regular) for start in range(whole + 1)]
    seen = set(pending)
    while pending:
        start, count, state = pending.pop()
        if count == whole or pool.is_nullable(state):
            moves.add((start, count))
        for members, rest in pool.branches(state) if count < whole else ():
            spend(_COST_OF_STATE)
            counts = [count + 1] * (text[count] in members) + [0] * (count == 0)
            pending += (new := {(start, after, rest) for after in counts} - seen)
            seen |= new
    return frozenset(moves)
