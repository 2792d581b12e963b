"""A *switch* is a key that the options of many choices compare with listed values.

    "allOf": [{"if": {"properties": {"kind": {"const": "a"}}}, "then": A}, ... and so on for "b", "c", ...]

has a case for each of those values, one for any other value, and one for no such key. The choices are worked
out once for "any other value". A listed one changes only those that list it, so n cases take n steps.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from types import MappingProxyType

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.entries import Tests, atom_of, tests_in
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.algebra.operations import Scalar
from grammarkit.schema.values.presence import ALWAYS, NEVER
from grammarkit.schema.values.shapes import TRUE, Arrays, Choice, Objects, Term, is_keywise

_FEWEST_LISTS = 3


def switch_of(normaliser: Normaliser, choices: Iterable[Choice]) -> str | None:
    """The key that they compare with the most lists of values, if that is several."""
    tests = tests_in(normaliser, choices)
    counts = Counter({name: sum(bool(_listed(normaliser, atom)) for atom in tests[name]) for name in tests})
    return next((name for name, lists in counts.most_common(1) if lists >= _FEWEST_LISTS), None)


class Switch:
    def __init__(self, normaliser: Normaliser, name: str, tests: Tests, choices: Sequence[Choice]) -> None:
        self._algebra = normaliser.algebra
        self._name = name
        self._choices = choices
        self._listing: dict[Scalar, list[Term]] = defaultdict(list)  # the tests that list each value
        for atom in tests:
            for value in _listed(normaliser, atom):
                self._listing[value].append(atom)
        self._users: dict[Term, set[int]] = {
            atom: set() for atoms in self._listing.values() for atom in atoms
        }
        for index, choice in enumerate(choices):
            for option in choice.options:
                for test in option.properties.get(name, TRUE).atoms:
                    self._users.get(atom_of(test), set()).add(index)

    def cases(self, may_be_absent: bool) -> Iterator[tuple[Objects, dict[int, Choice]]]:
        """What each says of the key, and by their indexes, what is left of the choices that may then fail."""
        algebra, name, everything = self._algebra, self._name, range(len(self._choices))
        alike: dict[tuple[Term, ...], list[Scalar]] = defaultdict(list)
        for scalar, atoms in self._listing.items():
            alike[tuple(atoms)].append(scalar)
        unlisted = algebra.listed(frozenset(self._listing)).negated()
        usual = self._left(everything, unlisted, ())
        for passed, scalars in alike.items():
            value = reduce(algebra.both, passed, algebra.listed(frozenset(scalars)))
            touched = {index for atom in passed for index in self._users[atom]}
            spend(len(usual) // 16, ALGEBRA)
            left = {index: choice for index, choice in usual.items() if index not in touched}
            yield (
                Objects(MappingProxyType({name: value}), (name,)),
                left | self._left(sorted(touched), value, passed),
            )
        yield Objects(MappingProxyType({name: unlisted}), (name,)), usual
        if may_be_absent:
            yield Objects(presence=algebra.presence.exactly(absent=[name])), self._left(everything, None, ())

    def _left(self, indexes: Iterable[int], value: Term | None, passed: Sequence[Term]) -> dict[int, Choice]:
        """`value` is `None` if the key is absent. Of the tests that list values, it passes only `passed`."""
        left = {}
        for index in indexes:
            choice = self._choices[index]
            spend(len(choice.options), ALGEBRA)
            given = (self._given(option, value, passed) for option in choice.options)
            options = tuple(option for option in given if option is not None)
            if choice.is_exclusive or not any(map(_asks_nothing, options)):
                left[index] = choice._replace(options=options)
        return left

    def _given(self, option: Objects, value: Term | None, passed: Sequence[Term]) -> Objects | None:
        presence, name, formula = self._algebra.presence, self._name, option.presence
        if name in presence.names(formula):
            fact = NEVER if value is None else ALWAYS
            formula = presence.substituted(
                formula, lambda key: fact if key == name else presence.exactly([key])
            )
        if formula is NEVER or (value is None and name in option.required):
            return None
        option = option._replace(
            required=tuple(key for key in option.required if key != name), presence=formula
        )
        if name not in option.properties:
            return option
        left = TRUE if value is None else self._undecided(option.properties[name], value, passed)
        return (
            None
            if left is None
            else option._replace(properties=MappingProxyType(option.properties | {name: left}))
        )

    def _undecided(self, wanted: Term, value: Term, passed: Sequence[Term]) -> Term | None:
        """Those of the wanted tests that list no values; `None` if one of the others fails."""
        algebra, left = self._algebra, TRUE
        for test in wanted.atoms:
            if (atom := atom_of(test)) not in self._users:
                left = algebra.both(left, test)
            elif test is atom:
                if atom not in passed:
                    return None
            # Where a keyword is relaxed, a value may pass both a test and its negation.
            elif atom in passed and algebra.is_void(algebra.both(value, test)):
                return None
        return left


def _listed(normaliser: Normaliser, atom: Term) -> list[Scalar]:
    """All the values of a term, if it lists them and they are scalars."""
    values: list[Scalar] = []
    for shape in normaliser.normal_form(atom):
        if isinstance(shape, Arrays | Objects) or shape.values is None:
            return []
        values += [(type(shape), value) for value in sorted(shape.values)]
    spend(len(values) // 16, ALGEBRA)
    return values


def _asks_nothing(option: Objects) -> bool:
    is_free = not option.required and option.presence is ALWAYS and is_keywise(option)
    return is_free and all(value is TRUE for value in option.properties.values())
