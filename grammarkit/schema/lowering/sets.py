"""The text of arrays with `uniqueItems`.

The core compares items by value (`Pool.items`), whatever their white space, key order and numerals. It asks
only that their strings have one spelling and their objects no key twice, which `Lowering.for_set` sees to.

Where every item is a label, a string or an integer, each value has one text. Those are written as the keys of
a `Pool.members`, which counts its way through 200,000 labels where `Pool.items` would search.
"""

from __future__ import annotations

from grammarkit.core import EMPTY, NOTHING, Expr
from grammarkit.schema.algebra.counting import State, Tallies, counts_every_item
from grammarkit.schema.algebra.scalars import step_of
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.lowering.numbers import spell_number
from grammarkit.schema.strings.spelling import quoted
from grammarkit.schema.values.shapes import Arrays, Literals, Numbers, Origin, Shape, Strings, Term


def unique_items(lowering: Lowering, shape: Arrays, source: Origin) -> Expr | None:
    """One or more items with different values; `None` if that cannot be enforced, which is reported."""
    normaliser = lowering.normaliser
    if (
        not shape.prefix
        and all(map(_has_one_text, normaliser.normal_form(shape.rest)))
        and all(counts_every_item(normaliser, shape, count) for count in shape.counts)
    ):
        return _by_text(lowering, shape)
    return _by_value(lowering.for_set(), shape, source)


def _has_one_text(shape: Shape) -> bool:
    if isinstance(shape, Numbers) and shape.values is None:
        return (step := step_of(shape)) is not None and step.denominator == 1
    return isinstance(shape, Literals | Numbers | Strings)


def _by_text(lowering: Lowering, shape: Arrays) -> Expr:
    pool = lowering.pool
    listed: list[bytes] = []
    ranged: list[Expr] = []
    for option in lowering.normaliser.normal_form(shape.rest):
        if isinstance(option, Literals):
            listed += (value.encode() for value in option.values)
        elif isinstance(option, Strings) and option.values is not None:
            listed += (quoted(value) for value in option.values)
        elif isinstance(option, Strings):
            ranged.append(lowering.punctuation.in_quotes(pool, lowering.languages().inside(option)))
        elif isinstance(option, Numbers) and option.values is not None:
            listed += (spell_number(value, value == int(value)).encode() for value in option.values)
        elif isinstance(option, Numbers):
            ranged.append(lowering.shape(option._replace(integer=True)))
    others = [(pool.alt(ranged), EMPTY, 0)] if ranged else []
    low = max([shape.low, *(count.start + count.low for count in shape.counts if count.low)])
    if not (listed or others):
        return NOTHING
    return pool.members(listed, None, (), lowering.punctuation.comma, False, others, True, low, shape.high)


def _by_value(lowering: Lowering, shape: Arrays, source: Origin) -> Expr | None:
    tallies = Tallies(lowering.normaliser, shape._replace(low=0, high=None))  # The core counts the items.
    moves: dict[State, list[tuple[Term, State]]] = {}
    reached, count = [tallies.start], 0
    while reached:
        for state in reached:
            steps = () if count == shape.high else tallies.moves(state)
            moves[state] = [(term, after) for term, after in steps if lowering.value(term) != NOTHING]
        onward = {after for state in reached for _, after in moves[state]}
        reached, count = sorted(onward - moves.keys()), count + 1
    numbers = {state: number for number, state in enumerate(sorted(moves))}
    stages = [
        ([(lowering.value(term), numbers[after]) for term, after in moves[state]], tallies.is_enough(state))
        for state in numbers
    ]
    can_owe = shape.low > 1 or not all(may_end for _, may_end in stages[1:])
    items = lowering.pool.alt([item for steps, _ in stages for item, _ in steps])
    if can_owe and lowering.reaches_back(items):
        reason = (
            "`uniqueItems` cannot be enforced beside `contains`, or a `minItems` above 1, "
            "on an array that its own items may hold"
        )
        lowering.report.unsupported(reason, source.pointer("uniqueItems"))
        return None
    return lowering.pool.items(stages, lowering.punctuation.comma, shape.low, shape.high)
