"""One text for each value, so that the items of a set differ as values exactly if they differ as texts.

That rules out all the freedom in JSON: white space is as `json.dumps` writes it, keys come in the schema's
order, and a whole number has no fraction. A number with one has at most 15 digits, since longer ones may be
one double. The texts have to be regular, so an item cannot be recursive, nor have keys that the schema does
not declare.
"""

from __future__ import annotations

from functools import cache

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import ALGEBRA, metered, spend
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.schema.algebra.objects import with_keys_declared
from grammarkit.schema.algebra.scalars import EXACT_DIGITS, step_of
from grammarkit.schema.lowering.all_keys import with_all_keys
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.lowering.numbers import spell_number
from grammarkit.schema.strings.spelling import quoted
from grammarkit.schema.values.presence import ALWAYS
from grammarkit.schema.values.shapes import (
    NO_OTHER_KEYS,
    Arrays,
    Numbers,
    Objects,
    Shape,
    Strings,
    Term,
    is_keywise,
)
from grammarkit.syntax.regex import compile_pattern

_DEEPEST = 8
_MORE = EXACT_DIGITS - 2  # between the first digit and the last
_FRACTIONS = [
    *(rf"[1-9][0-9]{{{count}}}\.[0-9]{{0,{_MORE - count}}}[1-9]" for count in range(_MORE + 1)),
    rf"0\.0{{0,3}}[1-9](?:[0-9]{{0,{_MORE}}}[1-9])?",
    rf"[1-9](?:\.[0-9]{{0,{_MORE}}}[1-9])?e-(?:0[5-9]|[1-9][0-9]|[12][0-9]{{2}})",
]
_NUMBER = f"0|-?(?:[1-9][0-9]*|{'|'.join(_FRACTIONS)})"


class NotCanonical(Exception):
    """Some values cannot be given one text each."""


class Canonical:
    def __init__(self, lowering: Lowering) -> None:
        self.has_fractions = False
        self._lowering = lowering
        self._pool = lowering.pool
        self._values: dict[Term, Expr] = {}

    def shape(self, shape: Shape, depth: int = 0) -> Expr:
        lowering = self._lowering
        spend(4, ALGEBRA)
        if isinstance(shape, Strings):
            return lowering.punctuation.in_quotes(self._pool, lowering.languages().inside(shape))
        if isinstance(shape, Numbers):
            return self._number(shape)
        if not isinstance(shape, Arrays | Objects):
            return lowering.shape(shape)
        gap = {"[0,0]": b"", "[0, 0]": b" "}.get(lowering.punctuation.constant([0, 0]))
        if gap is None or depth == _DEEPEST:
            raise NotCanonical
        return (
            self._array(shape, gap, depth + 1)
            if isinstance(shape, Arrays)
            else self._object(shape, gap, depth + 1)
        )

    def _value(self, term: Term, depth: int) -> Expr:
        if term not in self._values:
            shapes = self._lowering.normaliser.normal_form(term)
            if not has_one_layout(shapes):
                raise NotCanonical
            self._values[term] = self._pool.alt([self.shape(shape, depth) for shape in shapes])
        return self._values[term]

    def _number(self, shape: Numbers) -> Expr:
        if shape.values is not None:
            return self._pool.words([spell_number(each, each == int(each)).encode() for each in shape.values])
        if (step := step_of(shape)) and step.denominator == 1:
            return self._lowering.shape(shape._replace(integer=True))
        if shape.not_steps or (step and (step.numerator > 1 or str(step.denominator).strip("0") != "1")):
            raise NotCanonical  # Their texts are found by arithmetic, and cannot be intersected.
        self.has_fractions = True
        return self._pool.intersect(self._lowering.shape(shape), self._pool.include(*_numbers()[:2]))

    def _array(self, shape: Arrays, gap: bytes, depth: int) -> Expr:
        if shape.counts or shape.unique or shape.repeated:
            raise NotCanonical
        pool, low, high = self._pool, shape.low, shape.high
        comma, size = pool.literal(b"," + gap), max(len(shape.prefix), 1)
        if high is not None and high <= size:
            size, items = high, EMPTY
        else:
            another = pool.concat((comma, self._value(shape.rest, depth)))
            items = pool.repeat(another, max(low - size, 0), None if high is None else high - size)
        for index in reversed(range(size)):
            items = pool.concat((comma if index else EMPTY, self._value(shape.item(index), depth), items))
            items = items if index < low else pool.repeat(items, 0, 1)
        return pool.concat((pool.literal(b"["), items, pool.literal(b"]")))

    def _object(self, shape: Objects, gap: bytes, depth: int) -> Expr:
        pool, normaliser = self._pool, self._lowering.normaliser
        shape = with_keys_declared(normaliser, shape)
        if (
            NO_OTHER_KEYS not in shape.rules
            or shape.presence is not ALWAYS
            or not is_keywise(shape._replace(rules=()))
        ):
            raise NotCanonical
        required = set((with_all_keys(normaliser, shape) if self._lowering.all_keys else shape).required)
        # The entries from some key on: where none has come yet, and where one has.
        first, later = EMPTY, EMPTY
        for name, value in reversed(list(shape.properties.items())):
            entry = pool.concat((pool.literal(quoted(name) + b":" + gap), self._value(value, depth)))
            first = pool.alt([pool.concat((entry, later)), NOTHING if name in required else first])
            entry = pool.concat((pool.literal(b"," + gap), entry))
            later = pool.concat((pool.repeat(entry, int(name in required), 1), later))
        return pool.concat((pool.literal(b"{"), first, pool.literal(b"}")))


def has_one_layout(shapes: tuple[Shape, ...]) -> bool:
    """Two shapes of arrays or objects might write the same keys in different orders."""
    return all(sum(type(shape) is kind for shape in shapes) < 2 for kind in (Arrays, Objects))


@cache
def _numbers() -> Built:
    pool = Pool(DEFAULT_LIMITS)
    with metered(DEFAULT_LIMITS):
        return Built(pool, pool.dfa(compile_pattern(pool, _NUMBER, DEFAULT_LIMITS)))
