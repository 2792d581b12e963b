"""Splits an object into *cases*, until the choices that are left can be written as a condition on entries.

A choice stays as it is if its options only speak of single keys, ask few different things of each, and agree
on their order: `entries` deals with those. Any other is decided here, in one of two ways.

    "allOf": [{"if": {"properties": {"kind": {"const": "a"}}}, "then": A}, ... and so on for "b", "c", ...]

has a *switch*: a key that many options compare with listed values. There is a case for each of its values, and
only the choices that list that value are looked at again. With no switch, each option of a choice is a case.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import count
from math import inf
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.entries import Tests, atom_of, has_few_classes, tests_in
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.algebra.operations import Scalar, objects_in
from grammarkit.schema.values.presence import ALWAYS, NEVER
from grammarkit.schema.values.shapes import (
    ANY_OBJECT,
    TRUE,
    Arrays,
    Choice,
    Mentions,
    Objects,
    Term,
    is_keywise,
)

_FEWEST_SWITCHED = 3
_MOST_UNSWITCHED = 8

# Sorts the keys, and the choices that add keys among them. All that an option adds starts with its choice's.
_Rank: TypeAlias = tuple[float, ...]
_Ranked: TypeAlias = tuple[Choice, _Rank]


class _Case(NamedTuple):
    shape: Objects  # has no choices
    ranks: dict[str, _Rank]
    choices: Sequence[_Ranked]


def decided(normaliser: Normaliser, shape: Objects, ordered: bool) -> Iterator[Objects]:
    """Shapes that together allow the same objects. Each declares all the keys that its choices speak of."""
    return _Decider(normaliser, ordered).shapes(shape)


class _Decider:
    def __init__(self, normaliser: Normaliser, ordered: bool) -> None:
        self._normaliser = normaliser
        self._algebra = normaliser.algebra
        self._ordered = ordered

    def shapes(self, whole: Objects) -> Iterator[Objects]:
        pending = [_Case(ANY_OBJECT, {}, [(Choice((whole,)), ())])]
        while pending:
            if (case := self._simplified(pending.pop())) is None:
                continue
            tests = tests_in(self._normaliser, (choice for choice, _ in case.choices))
            hard = [choice for choice, _ in case.choices if not self._is_plain(case.shape, choice)]
            hard = hard or self._asking_much(case, tests)
            if not hard:
                ranks, hard = self._merged_ranks(case)
                if not hard:
                    yield self._finished(case, ranks, tests)
                    continue
            switch = self._switch(hard)
            cases = (
                self._by_option(case, hard[0])
                if switch is None
                else self._by_value(case, switch, tests[switch])
            )
            pending += reversed(list(cases))

    def _simplified(self, case: _Case) -> _Case | None:
        """Takes the option of each choice that has only one. `None` if no object is left."""
        shape, ranks, pending, kept = case.shape, case.ranks.copy(), list(case.choices), []
        spend(4 + len(pending) // 4 + len(ranks) // 16, ALGEBRA)
        for choice, rank in pending:
            if len(choice.options) > 1:
                kept.append((choice, rank))
                continue
            if not choice.options:
                return None
            [option] = choice.options
            met = objects_in(self._algebra.meet((shape,), (option._replace(choices=ANY_OBJECT.choices),)))
            if not met:
                return None
            [shape] = met
            for index, name in enumerate(option.properties):
                ranks[name] = min(ranks.get(name, (inf,)), (*rank, index, inf))
            for number, (inner, place) in enumerate(option.choices.items()):
                pending.append((inner, (*rank, place, number)))
        return _Case(shape, ranks, sorted(kept, key=lambda ranked: ranked[1]))

    def _is_plain(self, shape: Objects, choice: Choice) -> bool:
        """Whether it speaks only of single keys, and has no say in whether `extra_keys=False` closes the object."""
        own = shape.mentions or Mentions()
        return all(map(is_keywise, choice.options)) and all(
            mentions.patterns <= own.patterns and mentions.speaks_of_others <= own.speaks_of_others
            for option in choice.options
            if (mentions := option.mentions)
        )

    def _asking_much(self, case: _Case, tests: dict[str, Tests]) -> list[Choice]:
        """The choices that test a key which most of them switch on, or which has too many classes of values."""
        for name, own in tests.items():
            is_switch = len(own) > _MOST_UNSWITCHED and 2 * len(own) > len(case.choices)
            if is_switch or not has_few_classes(
                self._normaliser, self._algebra.value_of(case.shape, name), own
            ):
                choices = (choice for choice, _ in case.choices)
                return [
                    c for c in choices if any(o.properties.get(name, TRUE) is not TRUE for o in c.options)
                ]
        return []

    def _merged_ranks(self, case: _Case) -> tuple[dict[str, _Rank], list[Choice]]:
        """One order of keys that agrees with that of each option; or else all choices, the first being at odds."""
        certain, merged, serial = case.ranks.copy(), dict[str, _Rank](), count()
        for choice, rank in case.choices:
            for option in choice.options:
                names = [name for name in option.properties if certain.get(name, (inf,)) > rank]
                known = [merged[name] for name in names if name in merged]
                if self._ordered and known != sorted(known):
                    return {}, [choice, *(other for other, _ in case.choices if other is not choice)]
                # A new key goes just before the next one that has its place, or else after all.
                following = iter(known)
                before = next(following, (*rank, inf))
                for name in names:
                    if name in merged:
                        before = next(following, (*rank, inf))
                    else:
                        merged[name] = (*before[:-1], next(serial), inf)
            for name in choice.options[0].properties:
                if name in merged and all(name in option.properties for option in choice.options):
                    certain[name] = merged[name]
        return certain | merged, []

    def _finished(self, case: _Case, ranks: dict[str, _Rank], tests: Iterable[str]) -> Objects:
        shape = case.shape
        choices = [choice for choice, _ in case.choices]
        options = [option for choice in choices for option in choice.options]
        if mentions := [each.mentions for each in (shape, *options) if each.mentions]:
            whole = mentions[0]._replace(
                names=frozenset().union(*(each.names for each in mentions)),
                declares=any(each.declares for each in mentions),
            )
            if whole.declares and not whole.speaks_of_others and not whole.patterns:
                choices += self._closing(shape, options)
            shape = shape._replace(mentions=whole)
        names = (*sorted(ranks, key=ranks.__getitem__), *shape.properties, *shape.required, *tests)
        properties = {name: self._algebra.value_of(shape, name) for name in names}
        return shape._replace(
            properties=MappingProxyType(properties), choices=MappingProxyType(dict.fromkeys(choices, 0))
        )

    def _closing(self, shape: Objects, options: Sequence[Objects]) -> Iterator[Choice]:
        """A key that only some options describe is absent unless one of them holds."""
        described = shape.mentions.names if shape.mentions else frozenset()
        describing = defaultdict(list)
        for option in options:
            for name in sorted(option.mentions.names - described) if option.mentions else ():
                describing[name].append(option)
        for name, own in describing.items():
            yield Choice((Objects(presence=self._algebra.presence.exactly(absent=[name])), *own))

    def _by_option(self, case: _Case, choice: Choice) -> Iterator[_Case]:
        algebra = self._algebra
        rank = next(rank for other, rank in case.choices if other is choice)
        rest = [ranked for ranked in case.choices if ranked[0] is not choice]
        for number, option in enumerate(choice.options):
            taken = [(Choice((option,)), (*rank, 0))]
            for other, rival in enumerate(choice.options if choice.is_exclusive else ()):
                if other != number and algebra.meet((option,), (rival,)):
                    taken.append((Choice(objects_in(algebra.complement((rival,)))), (*rank, 1 + other)))
            spend(len(rest) // 16, ALGEBRA)
            yield case._replace(choices=taken + rest)

    def _switch(self, choices: Iterable[Choice]) -> str | None:
        """The key that they compare with the most lists of values, if that is several."""
        tests = tests_in(self._normaliser, choices)
        counts = Counter({name: sum(bool(self._listed(atom)) for atom in own) for name, own in tests.items()})
        return next((name for name, lists in counts.most_common(1) if lists >= _FEWEST_SWITCHED), None)

    def _listed(self, atom: Term) -> list[Scalar]:
        """All the values of a term, if it lists them and they are scalars."""
        values: list[Scalar] = []
        for shape in self._normaliser.normal_form(atom):
            if isinstance(shape, Arrays | Objects) or shape.values is None:
                return []
            values += [(type(shape), value) for value in sorted(shape.values)]
        spend(len(values) // 16, ALGEBRA)
        return values

    def _by_value(self, case: _Case, name: str, tests: Tests) -> Iterator[_Case]:
        algebra = self._algebra
        listing: dict[Scalar, list[Term]] = defaultdict(list)
        for atom in tests:
            for value in self._listed(atom):
                listing[value].append(atom)
        alike: dict[tuple[Term, ...], list[Scalar]] = defaultdict(list)
        for value, atoms in listing.items():
            alike[tuple(atoms)].append(value)
        lists = {atom for atoms in alike for atom in atoms}
        users: dict[Term, set[int]] = defaultdict(set)
        ranks = case.ranks.copy()
        for index, (choice, rank) in enumerate(case.choices):
            for option in (option for option in choice.options if name in option.properties):
                ranks.setdefault(name, (*rank, inf))
                for test in option.properties[name].atoms:
                    users[atom_of(test)].add(index)

        def given(indexes: Iterable[int], known: _Known) -> dict[int, _Ranked]:
            left = ((index, self._given(case.choices[index][0], known)) for index in indexes)
            return {index: (choice, case.choices[index][1]) for index, choice in left if choice is not None}

        def case_of(option: Objects, choices: dict[int, _Ranked]) -> _Case:
            return _Case(case.shape, ranks, [(Choice((option,)), (inf,)), *choices.values()])

        everything = range(len(case.choices))
        unlisted = algebra.listed(frozenset(listing)).negated()
        usual = given(everything, _Known(name, unlisted, lists, ()))
        for passed, values in alike.items():
            value = reduce(algebra.both, passed, algebra.listed(frozenset(values)))
            touched = {index for atom in passed for index in users[atom]}
            spend(len(usual) // 16, ALGEBRA)
            choices = {index: ranked for index, ranked in usual.items() if index not in touched}
            choices |= given(sorted(touched), _Known(name, value, lists, passed))
            yield case_of(Objects(MappingProxyType({name: value}), (name,)), choices)
        yield case_of(Objects(MappingProxyType({name: unlisted}), (name,)), usual)
        if name not in case.shape.required:
            absent = Objects(presence=algebra.presence.exactly(absent=[name]))
            yield case_of(absent, given(everything, _Known(name, None, lists, ())))

    def _given(self, choice: Choice, known: _Known) -> Choice | None:
        """What is left of a choice; `None` if it surely holds."""
        spend(len(choice.options), ALGEBRA)
        options = [
            left for option in choice.options if (left := self._option_given(option, known)) is not None
        ]
        if not choice.is_exclusive and any(map(_asks_nothing, options)):
            return None
        return choice._replace(options=tuple(options))

    def _option_given(self, option: Objects, known: _Known) -> Objects | None:
        algebra, presence, name = self._algebra, self._algebra.presence, known.name
        if known.value is None and name in option.required:
            return None
        formula = option.presence
        if name in presence.names(formula):
            fact = NEVER if known.value is None else ALWAYS
            formula = presence.substituted(
                formula, lambda key: fact if key == name else presence.exactly([key])
            )
        if formula is NEVER:
            return None
        option = option._replace(
            required=tuple(key for key in option.required if key != name), presence=formula
        )
        if name not in option.properties:
            return option
        left = TRUE
        for test in option.properties[name].atoms if known.value is not None else ():
            if (atom := atom_of(test)) not in known.lists:
                left = algebra.both(left, test)
            elif (test is atom) != (atom in known.passed):
                # Where a keyword is relaxed, a value may pass both a test and its negation.
                if test is atom or algebra.is_void(algebra.both(known.value, test)):
                    return None
        return option._replace(properties=MappingProxyType(option.properties | {name: left}))


class _Known(NamedTuple):
    """What one case knows of its switch."""

    name: str
    value: Term | None  # `None` if the key is absent
    lists: set[Term]  # the tests that list values
    passed: Sequence[Term]  # those of them that hold


def _asks_nothing(option: Objects) -> bool:
    is_free = not option.required and option.presence is ALWAYS and is_keywise(option)
    return is_free and all(value is TRUE for value in option.properties.values())
