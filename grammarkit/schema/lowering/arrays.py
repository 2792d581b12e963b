"""The text of arrays."""

from __future__ import annotations

import json

from grammarkit.core import EMPTY, NOTHING, Expr
from grammarkit.schema.algebra.counting import State, Tallies, counts_every_item
from grammarkit.schema.algebra.scalars import EXACT_DIGITS
from grammarkit.schema.lowering.canonical import Canonical, NotCanonical, has_one_layout
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.lowering.numbers import spell_number
from grammarkit.schema.strings.spelling import quoted
from grammarkit.schema.values.shapes import (
    Arrays,
    Literals,
    Numbers,
    Objects,
    Origin,
    Shape,
    Shapes,
    Strings,
)


def lower_array(lowering: Lowering, shape: Arrays) -> Expr:
    if shape.repeated:
        reason = "`uniqueItems` cannot be negated, as it is under `not`, `if` or overlapping `oneOf`"
        lowering.report.unsupported(reason, shape.repeated.pointer("uniqueItems"))
    items = None
    if shape.high == 0:
        items = NOTHING
    elif shape.unique and shape.high != 1:
        items = _unique_items(lowering, shape, shape.unique)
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


def _unique_items(lowering: Lowering, shape: Arrays, source: Origin) -> Expr | None:
    """Items that differ as values because they differ as texts; `None` where that cannot be arranged."""
    pool, options = lowering.pool, lowering.normaliser.normal_form(shape.rest)
    if not options and len(shape.prefix) < 2:
        return None
    if shape.prefix or not all(
        counts_every_item(lowering.normaliser, shape, count) for count in shape.counts
    ):
        reason = "`uniqueItems` cannot be enforced together with `prefixItems`, `contains` or negated `items`"
    elif (found := _candidates(lowering, options, source)) is None:
        reason = "`uniqueItems` can be enforced only on scalars, enums, and arrays or closed objects of those"
    else:
        listed, ranged = found
        others = [(pool.alt(ranged), EMPTY, 0)] if ranged else []
        tails = [EMPTY] * len(listed)
        comma = lowering.punctuation.comma
        low = max([shape.low, *(count.start + count.low for count in shape.counts if count.low)])
        if shape.high is not None and low > shape.high:
            return NOTHING
        return pool.members(sorted(listed.values()), tails, (), comma, False, others, True, low, shape.high)
    lowering.report.unsupported(reason, source.pointer("uniqueItems"))
    return None


def _candidates(
    lowering: Lowering, options: Shapes, source: Origin
) -> tuple[dict[object, bytes], list[Expr]] | None:
    """The texts of the listed values, and those of all others; `None` if a value would have two."""
    canonical, listed, ranged = Canonical(lowering), {}, []
    for option in options:
        if (option.constant if isinstance(option, Arrays | Objects) else option.values) is not None:
            listed.update(_spellings(lowering, option))
        elif isinstance(option, Arrays | Objects) and not has_one_layout(options):
            return None
        else:
            try:
                ranged.append(canonical.shape(option))
            except NotCanonical:
                return None
    if canonical.has_fractions:
        message = f"among unique items, a number with a fraction has at most {EXACT_DIGITS} digits"
        lowering.report.warn(message, source.pointer("uniqueItems"))
    return listed, ranged


def _spellings(lowering: Lowering, shape: Shape) -> dict[object, bytes]:
    """One text for each listed value, under a key that is the same for equal values."""
    if isinstance(shape, Literals):
        return {(Literals, value): value.encode() for value in shape.values}
    if isinstance(shape, Strings):
        return {value: quoted(value) for value in shape.values or ()}
    if isinstance(shape, Numbers):
        return {value: spell_number(value, value == int(value)).encode() for value in shape.values or ()}
    lowering.shape(shape)  # which refuses a value that is too large or too deep to write out
    text = lowering.punctuation.constant(shape.constant)
    value = json.loads(text, parse_float=lambda digits: int(x) if (x := float(digits)).is_integer() else x)
    return {(type(shape), json.dumps(value, sort_keys=True)): text.encode()}
