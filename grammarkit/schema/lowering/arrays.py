"""The text of arrays."""

from __future__ import annotations

from grammarkit.core import EMPTY, NOTHING, Expr
from grammarkit.schema.algebra.counting import State, Tallies
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.lowering.sets import unique_items
from grammarkit.schema.values.shapes import Arrays


def lower_array(lowering: Lowering, shape: Arrays) -> Expr:
    if shape.repeated:
        reason = "`uniqueItems` cannot be negated, as it is under `not`, `if` or overlapping `oneOf`"
        lowering.report.unsupported(reason, shape.repeated.pointer("uniqueItems"))
    items = None
    if shape.high == 0:
        items = NOTHING
    elif shape.unique and shape.high != 1:
        items = unique_items(lowering, shape, shape.unique)
    if items is None:
        items = _counted_items(lowering, shape) if shape.counts else _items_from(lowering, shape, 0)
    may_be_empty = shape.low == 0 and not (shape.counts and any(count.low for count in shape.counts))
    return lowering.punctuation.enclose(lowering.pool, lowering.punctuation.brackets, items, may_be_empty)


def _items_from(lowering: Lowering, shape: Arrays, start: int) -> Expr:
    """The items from index `start` on, each after a comma. At index 0: the first item, and the rest."""
    pool, comma, low, high = lowering.pool, lowering.punctuation.comma, shape.low, shape.high
    end = max(len(shape.prefix), start, 1)
    if high is not None and high <= end:
        end, expr = high, EMPTY
    else:
        another = pool.concat((comma, lowering.value(shape.rest)))
        expr = pool.repeat(another, max(low - end, 0), None if high is None else high - end)
    for index in range(end - 1, max(start, 1) - 1, -1):
        expr = pool.concat((comma, lowering.value(shape.prefix[index]), expr))
        expr = expr if index < low else pool.repeat(expr, 0, 1)
    return expr if start else pool.concat((lowering.value(shape.item(0)), expr))


def _counted_items(lowering: Lowering, shape: Arrays) -> Expr:
    """The items of an array with `contains` or its kin.

    No move leads to an earlier state, so the only cycles are loops on one state. Taken last first, each state
    is its loop, repeated, and then a move to one that is done (Arden's rule). No rule is needed.
    """
    pool, tallies = lowering.pool, Tallies(lowering.normaliser, shape)
    moves: dict[State, list[tuple[Expr, State]]] = {}
    pending = [tallies.start]
    while pending:
        if (state := pending.pop()) not in moves:
            steps = () if tallies.is_free(state) else tallies.moves(state)
            moves[state] = [
                (item, after) for term, after in steps if (item := lowering.value(term)) != NOTHING
            ]
            pending += [after for _, after in moves[state]]
    exprs: dict[State, Expr] = {}
    for state in sorted(moves, reverse=True):
        index = state[0]
        if tallies.is_free(state):
            exprs[state] = _items_from(lowering, shape, index)
            continue
        comma = lowering.punctuation.comma if index else EMPTY
        loop = pool.concat([comma, pool.alt([item for item, after in moves[state] if after == state])])
        onward = pool.alt(
            [pool.concat([item, exprs[after]]) for item, after in moves[state] if after != state]
        )
        stop = EMPTY if tallies.is_enough(state) and index >= max(shape.low, 1) else NOTHING
        exprs[state] = pool.concat(
            [pool.repeat(loop, 0, None), pool.alt([pool.concat([comma, onward]), stop])]
        )
    return exprs[tallies.start]
