"""The text of arrays."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, TypeAlias

from grammarkit.core import EMPTY, NOTHING, Expr
from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.scalars import step_of
from grammarkit.schema.lowering.numbers import spell_number
from grammarkit.schema.strings.spelling import quoted
from grammarkit.schema.values.shapes import (
    TRUE,
    Arrays,
    Count,
    Literals,
    Numbers,
    Objects,
    Origin,
    Shape,
    Strings,
    Term,
)

if TYPE_CHECKING:
    from grammarkit.schema.lowering.document import Lowering

# The index of the next item, and how many items each `Count` has counted.
_State: TypeAlias = tuple[int, tuple[int, ...]]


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
        items = _CountedItems(lowering, shape).lower() if shape.counts else _items_from(lowering, shape, 0)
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


class _CountedItems:
    """Arrays with `contains` and its kin, as an automaton whose tallies only grow.

    The index stops growing at `_last`, beyond which it makes no difference. So the only cycles are loops on
    one state, and each state's expression can be made from those of later states.
    """

    def __init__(self, lowering: Lowering, shape: Arrays) -> None:
        self._lowering = lowering
        self._shape = shape
        starts = (count.start for count in shape.counts)
        self._last = max(len(shape.prefix), shape.low, 1, *starts) if shape.high is None else shape.high

    def lower(self) -> Expr:
        start: _State = (0, (0,) * len(self._shape.counts))
        moves: dict[_State, list[tuple[Expr, _State]]] = {}
        pending = [start]
        while pending:
            if (state := pending.pop()) not in moves:
                moves[state] = [] if self._is_free(state) else list(self._moves(state))
                pending += [following for _, following in moves[state]]
        exprs: dict[_State, Expr] = {}
        for state in sorted(moves, reverse=True):
            exprs[state] = self._expr(state, moves[state], exprs)
        return exprs[start]

    def _is_free(self, state: _State) -> bool:
        counted = zip(self._shape.counts, state[1], strict=True)
        return all(count.high is None and tally >= count.low for count, tally in counted)

    def _moves(self, state: _State) -> Iterator[tuple[Expr, _State]]:
        index, tallies = state
        if index == self._shape.high:
            return
        algebra = self._lowering.algebra
        choices = [
            _choices(count, index, tally) for count, tally in zip(self._shape.counts, tallies, strict=True)
        ]
        for chosen in product(*choices):
            spend(2, ALGEBRA)
            item = self._shape.item(index)
            for term, _ in chosen:
                item = algebra.both(item, term)
            if (expr := self._lowering.value(item)) != NOTHING:
                yield expr, (min(index + 1, self._last), tuple(tally for _, tally in chosen))

    def _expr(self, state: _State, moves: list[tuple[Expr, _State]], later: dict[_State, Expr]) -> Expr:
        index, tallies = state
        if self._is_free(state):
            return _items_from(self._lowering, self._shape, index)
        pool = self._lowering.pool
        comma = self._lowering.punctuation.comma if index else EMPTY
        loop = pool.concat([comma, pool.alt([item for item, following in moves if following == state])])
        onward = pool.alt(
            [pool.concat([item, later[following]]) for item, following in moves if following != state]
        )
        enough = all(tally >= count.low for count, tally in zip(self._shape.counts, tallies, strict=True))
        stop = EMPTY if enough and index >= max(self._shape.low, 1) else NOTHING
        return pool.concat([pool.repeat(loop, 0, None), pool.alt([pool.concat([comma, onward]), stop])])


def _choices(count: Count, index: int, tally: int) -> list[tuple[Term, int]]:
    """What the next item may satisfy, with the tally after it. Only an upper bound forces counting."""
    if index < count.start:
        return [(TRUE, tally)]
    uncounted = (TRUE if count.high is None else count.term.negated(), tally)
    has_room = tally < (count.low if count.high is None else count.high)
    return [uncounted, (count.term, tally + 1)] if has_room else [uncounted]


def _unique_items(lowering: Lowering, shape: Arrays, source: Origin) -> Expr | None:
    """Items that differ as values because they differ as texts; `None` where that cannot be arranged."""
    pool, options = lowering.pool, lowering.algebra.normal_form(shape.rest)
    if not options and len(shape.prefix) < 2:
        return None
    if shape.prefix or not all(_counts_every_item(lowering, shape, count) for count in shape.counts):
        reason = "`uniqueItems` cannot be enforced together with `prefixItems`, `contains` or negated `items`"
    elif not all(map(_has_one_spelling, options)):
        reason = "`uniqueItems` can be enforced only on strings, integers and enums"
    else:
        listed: dict[object, bytes] = {}
        ranged = []
        for option in options:
            if isinstance(option, Strings) and option.values is None:
                ranged.append(lowering.punctuation.in_quotes(pool, lowering.algebra.patterns.inside(option)))
            elif isinstance(option, Numbers) and option.values is None:
                ranged.append(lowering.shape(option._replace(integer=True)))
            else:
                listed.update(_spellings(lowering, option))
        others = [(pool.alt(ranged), EMPTY, 0)] if ranged else []
        tails = [EMPTY] * len(listed)
        comma = lowering.punctuation.comma
        low = max([shape.low, *(count.start + count.low for count in shape.counts if count.low)])
        if shape.high is not None and low > shape.high:
            return NOTHING
        return pool.members(sorted(listed.values()), tails, (), comma, False, others, True, low, shape.high)
    lowering.report.unsupported(reason, source.pointer("uniqueItems"))
    return None


def _counts_every_item(lowering: Lowering, shape: Arrays, count: Count) -> bool:
    """Then the count is only a least length, as in a `oneOf` of unique strings and unique integers."""
    algebra = lowering.algebra
    return count.high is None and not algebra.normal_form(algebra.both(shape.rest, count.term.negated()))


def _has_one_spelling(shape: Shape) -> bool:
    if isinstance(shape, Arrays | Objects):
        return shape.constant is not None
    if isinstance(shape, Numbers) and shape.values is None:
        step = step_of(shape)
        return step is not None and step.denominator == 1
    return True


def _spellings(lowering: Lowering, shape: Shape) -> dict[object, bytes]:
    """One text for each listed value, under a key that is the same for equal values."""
    if isinstance(shape, Literals):
        return {(Literals, value): value.encode() for value in shape.values}
    if isinstance(shape, Strings):
        return {value: quoted(value) for value in shape.values or ()}
    if isinstance(shape, Numbers):
        return {value: spell_number(value, value == int(value)).encode() for value in shape.values or ()}
    lowering.shape(shape)  # which refuses a value that is too large or too deep to write out
    text = json.dumps(
        shape.constant, ensure_ascii=False, separators=lowering.punctuation.separators, default=float
    )
    value = json.loads(text, parse_float=lambda digits: int(x) if (x := float(digits)).is_integer() else x)
    return {(type(shape), json.dumps(value, sort_keys=True)): text.encode()}
