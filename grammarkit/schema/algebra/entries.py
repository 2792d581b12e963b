"""The declared entries of an object, and the condition on which of them stand together.

A `Choice` whose options only speak of single keys need not be multiplied out. In

    {"if": {"properties": {"paid": {"const": true}}}, "then": {"required": ["amount"]}}

the values of "paid" fall into two *classes*, `true` and all others. Each class becomes an entry of its own,
with the same key. Then the choice only says which entries may be present together, like any presence formula,
and n such conditions take n times the room of one.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias, TypeVar

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.values.presence import ALWAYS, NEVER, Formula, Layer, Presence
from grammarkit.schema.values.shapes import (
    ANY_OBJECT,
    FALSE,
    TRUE,
    Arrays,
    Choice,
    Negation,
    Objects,
    Shape,
    Term,
)

_Item = TypeVar("_Item")

_MOST_CLASSES = 64
_MOST_NESTED_TESTS = 2  # of one key, that look inside an array or object

# What is asked of one key's value: each atom, with whichever of itself and its negation some option wants.
Tests: TypeAlias = dict[Term, dict[Term, None]]


class Entries(NamedTuple):
    """As `Pool.members` takes them. Entries with one name are neighbours."""

    names: Collection[str]
    values: Collection[Term]
    required: Sequence[int]
    condition: Sequence[Layer]


class _Class(NamedTuple):
    value: Term
    passed: frozenset[Term]  # the tests that all of it passes


def declared_entries(normaliser: Normaliser, shape: Objects) -> Entries | None:
    """`None` if there is no object. The shape is explicit, with only choices that `decided` leaves."""
    if shape.choices:
        return _Condition(normaliser, shape).entries()
    names, formula = shape.properties, shape.presence
    indexes = {name: index for index, name in enumerate(names)}
    layers = () if formula is ALWAYS else normaliser.algebra.presence.layers(formula, indexes)
    return Entries(names, names.values(), [indexes[name] for name in shape.required], layers)


def allows_no_keys(shape: Objects) -> bool:
    """Of a shape without witnesses."""
    if shape.required or shape.low or not shape.presence.allows_no_keys:
        return False
    counts = ((sum(map(allows_no_keys, choice.options)), choice) for choice in shape.choices)
    return all(count == 1 or (count > 1 and not choice.is_exclusive) for count, choice in counts)


def atom_of(test: Term) -> Term:
    return test.negated() if type(test) is Negation else test


def tests_in(normaliser: Normaliser, choices: Iterable[Choice]) -> dict[str, Tests]:
    """For each key that the choices speak of, in the order in which they first do."""
    tests: dict[str, Tests] = {}
    for choice in choices:
        for option in choice.options:
            spend(1 + len(option.properties) // 8, ALGEBRA)
            for name, value in option.properties.items():
                for test in () if value is TRUE else value.atoms:
                    wanted = tests.setdefault(name, {}).setdefault(atom_of(test), {})
                    wanted.update(dict.fromkeys((test, test.negated()) if choice.is_exclusive else (test,)))
            for name in (*option.required, *normaliser.algebra.presence.names(option.presence)):
                tests.setdefault(name, {})
    return tests


def has_few_classes(normaliser: Normaliser, value: Term, tests: Tests) -> bool:
    classes, nested = _unsplit(normaliser, value), 0
    for atom, wanted in tests.items():
        before, classes = classes, _split(normaliser, classes, atom, wanted)
        nested += len(classes) > len(before) and not _is_flat(normaliser, atom)
        if len(classes) > _MOST_CLASSES or nested > _MOST_NESTED_TESTS:
            return False
    return True


def _unsplit(normaliser: Normaliser, value: Term) -> list[_Class]:
    return [] if normaliser.algebra.is_void(value) else [_Class(value, frozenset())]


def _split(
    normaliser: Normaliser, classes: list[_Class], atom: Term, wanted: Collection[Term]
) -> list[_Class]:
    """By one more test. Each value stays in some class that records all the wanted tests that it passes.

    Classes that overlap are read side by side until another key tells them apart, so they are kept disjoint
    wherever a test is easy to negate. Any other is negated only if an option asks for that.
    """
    algebra, result = normaliser.algebra, []
    spend(2 * len(classes), ALGEBRA)
    sides = (atom, atom.negated()) if len(wanted) == 2 or _is_flat(normaliser, atom) else (*wanted, TRUE)
    for whole, passed in classes:
        parts = [(part, side) for side in sides if not algebra.is_void(part := algebra.both(whole, side))]
        if len(parts) == 2 and (parts[0][0] is whole or _is_implied(normaliser, whole, sides[0])):
            del parts[1]
        result += [_Class(part if len(parts) > 1 else whole, passed | {side}) for part, side in parts]
    return result


def _is_implied(normaliser: Normaliser, value: Term, test: Term) -> bool:
    algebra = normaliser.algebra
    return type(test) is Negation and algebra.is_void(algebra.both(value, test.negated()))


def _is_flat(normaliser: Normaliser, atom: Term) -> bool:
    return all(map(_is_flat_shape, normaliser.normal_form(atom)))


def _is_flat_shape(shape: Shape) -> bool:
    if isinstance(shape, Arrays):
        return shape.rest is TRUE and not (shape.prefix or shape.counts or shape.unique or shape.repeated)
    return shape is ANY_OBJECT or not isinstance(shape, Objects)


class _Condition:
    """A formula whose "keys" are the numbers of entries."""

    def __init__(self, normaliser: Normaliser, shape: Objects) -> None:
        self._shape = shape
        self._logic = Presence()
        self._tests = tests_in(normaliser, shape.choices)
        self._names: list[str] = []
        self._values: list[Term] = []
        self._entries: dict[str, list[tuple[int, frozenset[Term]]]] = {}
        for name, value in shape.properties.items():
            classes = _unsplit(normaliser, value)
            for atom, wanted in self._tests.get(name, {}).items():
                classes = _split(normaliser, classes, atom, wanted)
            classes = classes or [_Class(FALSE, frozenset())]  # With no entry, it would pass as undeclared.
            self._entries[name] = [(len(self._names) + i, each.passed) for i, each in enumerate(classes)]
            self._names += [name] * len(classes)
            self._values += [each.value for each in classes]

    def entries(self) -> Entries | None:
        shape, logic, entries = self._shape, self._logic, self._entries
        # The entries of a key are tested together, and near those of the keys that share a choice with it.
        logic.exactly(str(number) for name in self._tests for number, _ in entries[name])
        parts = [self._holds(choice) for choice in shape.choices]
        parts.append(logic.substituted(shape.presence, self._has))
        parts += [self._has(name) for name in shape.required if len(entries[name]) != 1]
        for numbered in entries.values():
            if len(numbered) > 1:
                parts.append(logic.either(*self._none_or_one([logic.exactly([str(n)]) for n, _ in numbered])))
        formula = _folded(logic.both, sorted(parts, key=lambda part: part.level))
        if formula is NEVER:
            return None
        required = [entries[name][0][0] for name in shape.required if len(entries[name]) == 1]
        layers = logic.layers(formula, {str(number): number for number in range(len(self._names))})
        return Entries(self._names, self._values, required, layers)

    def _has(self, name: str) -> Formula:
        return self._logic.some(str(number) for number, _ in self._entries[name])

    def _holds(self, choice: Choice) -> Formula:
        options = [_folded(self._logic.both, [ALWAYS, *self._demands(option)]) for option in choice.options]
        return self._none_or_one(options)[1] if choice.is_exclusive else _folded(self._logic.either, options)

    def _demands(self, option: Objects) -> Iterator[Formula]:
        logic = self._logic
        yield logic.substituted(option.presence, self._has)
        yield from map(self._has, option.required)
        for name, value in option.properties.items():
            if value is not TRUE:
                failing = (
                    number for number, passed in self._entries[name] if not passed.issuperset(value.atoms)
                )
                yield logic.exactly(absent=map(str, failing))

    def _none_or_one(self, formulas: Sequence[Formula]) -> tuple[Formula, Formula]:
        """Where none of the formulas holds, and where exactly one does."""
        logic = self._logic

        def joined(left: tuple[Formula, Formula], right: tuple[Formula, Formula]) -> tuple[Formula, Formula]:
            return logic.both(left[0], right[0]), logic.choose(
                left[0], right[1], logic.both(left[1], right[0])
            )

        return _folded(joined, [(logic.negate(formula), formula) for formula in formulas])


def _folded(combine: Callable[[_Item, _Item], _Item], items: Sequence[_Item]) -> _Item:
    """From the last on. Combining two formulas copies the one that tests earlier, and shares the other."""
    result = items[-1]
    for item in reversed(items[:-1]):
        result = combine(item, result)
    return result
