"""Splits an object into *cases*, until the choices that are left can be written as a condition on entries.

A choice stays as it is if its options only speak of single keys, ask few different things of each, and agree
on their order: `entries` deals with those. Any other is decided here: there is a case for each value of a
key that many of them switch on (see `switches`), or else for each option of one choice.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from math import inf
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.entries import Tests, has_few_classes, tests_in
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.algebra.operations import objects_in
from grammarkit.schema.algebra.switches import Switch, switch_of
from grammarkit.schema.values.shapes import (
    ANY_OBJECT,
    TRUE,
    Choice,
    Mentions,
    Objects,
    is_keywise,
)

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
            name = switch_of(self._normaliser, hard)
            cases = (
                self._by_option(case, hard[0]) if name is None else self._by_value(case, name, tests[name])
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
        """Whether it speaks only of single keys, and has no say in what `extra_keys=False` closes."""
        own = shape.mentions or Mentions()
        return all(map(is_keywise, choice.options)) and all(
            mentions.patterns <= own.patterns and mentions.speaks_of_others <= own.speaks_of_others
            for option in choice.options
            if (mentions := option.mentions)
        )

    def _asking_much(self, case: _Case, tests: dict[str, Tests]) -> list[Choice]:
        """The choices that test a key which most of them switch on, or which has too many classes."""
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
        """An order of keys that agrees with each option; or else all choices, the first being at odds."""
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

    def _by_value(self, case: _Case, name: str, tests: Tests) -> Iterator[_Case]:
        choices, ranks = [choice for choice, _ in case.choices], case.ranks.copy()
        for choice, rank in case.choices:
            if any(name in option.properties for option in choice.options):
                ranks.setdefault(name, (*rank, inf))
        switch = Switch(self._normaliser, name, tests, choices)
        for fact, left in switch.cases(may_be_absent=name not in case.shape.required):
            ranked = [(choice, case.choices[index][1]) for index, choice in left.items()]
            yield _Case(case.shape, ranks, [(Choice((fact,)), (inf,)), *ranked])
