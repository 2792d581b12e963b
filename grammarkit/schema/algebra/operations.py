"""Intersection (`meet`), union (`join`) and complement of normal forms.

All three are exact, and a wide product of objects is not multiplied out (see `deferral`).

They also drop the shapes that they can cheaply see to be empty, which keeps products small. Missing one is
sound: an empty shape adds no value to a union, and the pool finds that it has no text. So a normal form of
`()` proves that there is no value, and any other proves nothing. Every test here relies only on the former.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from grammarkit.core import Pool
from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.limits import Limits
from grammarkit.schema.algebra.complements import others
from grammarkit.schema.algebra.deferral import all_choices, deferred, frame_of
from grammarkit.schema.algebra.scalars import (
    cost_of_numbers,
    cost_of_strings,
    has_string,
    meet_numbers,
    meet_strings,
)
from grammarkit.schema.strings.languages import Languages
from grammarkit.schema.strings.patterns import Patterns
from grammarkit.schema.values.presence import ALWAYS, NEVER, Presence
from grammarkit.schema.values.shapes import (
    ANY_OF_KIND,
    ANY_VALUE,
    CONFLICT,
    NO_OTHER_KEYS,
    TRUE,
    Arrays,
    KeyRule,
    Literals,
    Mentions,
    Negation,
    Numbers,
    Objects,
    Pattern,
    Shape,
    Shapes,
    Strings,
    Term,
    Witness,
    lesser,
)
from grammarkit.schema.values.terms import Conjunction, Listed

_KINDS = len(ANY_VALUE)  # Tuples compare their items before their lengths, which is slower.
_MOST_MULTIPLIED = 8  # a product of more objects is left as a `Choice` for each factor

# A listed value, with the kind of shape that lists it.
Scalar: TypeAlias = tuple[Any, Any]


class Bearers(NamedTuple):
    """The declared keys that could be a witness."""

    sure: list[str]  # those that are one whenever they are present
    narrowed: dict[str, Term]  # the others, each with what its value must then satisfy
    is_met: bool  # a sure one is required


class Algebra:
    """Knows nothing of keywords. It combines the parts of arrays and objects as terms, unread.

    `peek` is its one way to look inside a term. It gives the normal form, or `None` if that cannot be had
    just now. It serves only to simplify, so every result stands for the same values whichever it gives.
    """

    def __init__(self, patterns: Patterns, limits: Limits, peek: Callable[[Term], Shapes | None]) -> None:
        self.patterns = patterns
        self.presence = Presence()
        self._limits = limits
        self._peek = peek
        self._languages: Languages | None = None
        self._lists: dict[frozenset[Scalar], Term] = {}
        self._conjunctions: dict[tuple[Term, ...], Term] = {}

    @property
    def languages(self) -> Languages:
        """For questions about strings. Its pool is no part of any grammar."""
        if self._languages is None:
            self._languages = Languages(self.patterns, Pool(self._limits))
        return self._languages

    def is_void(self, term: Term) -> bool:
        """True only if no value satisfies the term."""
        return (self._peek(term) if term.shapes is None else term.shapes) == ()

    def both(self, left: Term, right: Term) -> Term:
        """The same atoms give the same term, so a recursive product meets itself again, and ends."""
        if right is TRUE or left is right:
            return left
        if left is TRUE:
            return right
        if left.shapes == () or right.shapes == ():
            return CONFLICT
        atoms = left.atoms
        added = tuple([atom for atom in right.atoms if atom not in atoms])
        if not added:
            return left
        if any(atom.negation in atoms for atom in added):
            return CONFLICT
        atoms += added
        if atoms not in self._conjunctions:
            spend(1 + len(atoms) // 16, ALGEBRA)
            self._conjunctions[atoms] = Conjunction(left, right, atoms)
        return self._conjunctions[atoms]

    def meet(self, lefts: Shapes, rights: Shapes) -> Shapes:
        """Keys that both sides declare come in the order of the left."""
        if len(lefts) == _KINDS and lefts == ANY_VALUE:
            return rights
        if len(rights) == _KINDS and rights == ANY_VALUE:
            return lefts
        product = self._product(lefts, rights)
        # `join` puts the objects last.
        if len(product) < 2 or type(product[-2]) is not Objects:
            return product
        count = len(objects_in(product))
        left_objects, right_objects = objects_in(lefts), objects_in(rights)
        is_wide = count > max(_MOST_MULTIPLIED, len(left_objects), len(right_objects))
        if is_wide and len(left_objects) > 1 and len(right_objects) > 1:
            kept = self._product(
                (deferred(left_objects, self.value_of),), (deferred(right_objects, self.value_of),)
            )
        elif count > len(left_objects) and all(shape.choices for shape in left_objects):
            kept = self._product(left_objects, (deferred(right_objects, self.value_of),))
        elif count > len(right_objects) and all(shape.choices for shape in right_objects):
            kept = self._product((deferred(left_objects, self.value_of),), right_objects)
        else:
            return product
        return product[:-count] + kept

    def _product(self, lefts: Shapes, rights: Shapes) -> Shapes:
        spend(1 + len(lefts) * len(rights) // 32, ALGEBRA)
        shapes = [self._meet(left, right) for left in lefts for right in rights if type(left) is type(right)]
        return self.join([shape for shape in shapes if shape is not None])

    def listed(self, values: frozenset[Scalar]) -> Term:
        """The same values give the same term, which keeps the terms of a recursive schema finite."""
        if values not in self._lists:
            self._lists[values] = Listed(self.join([kind(frozenset({value})) for kind, value in values]))
        return self._lists[values]

    def meet_all(self, factors: Iterable[Shapes]) -> Shapes:
        return reduce(self.meet, factors, ANY_VALUE)

    def join(self, shapes: Sequence[Shape]) -> Shapes:
        if len(shapes) < 2:
            return tuple(shapes)
        kinds: dict[type, dict[Any, None]] = {}
        for shape in shapes:
            kinds.setdefault(type(shape), {})[shape] = None
        joined: list[Shape] = []
        for kind, everything in ANY_OF_KIND.items():
            group = kinds.get(kind, ())
            if len(group) < 2:
                joined += group
            elif everything in group:
                joined.append(everything)
            elif kind is Objects:
                joined += self._join_objects(group)
            elif kind is Arrays:
                joined += _distinct_arrays(group)
            elif kind is Strings:
                joined += self._widest_strings(_join_values(group))
            else:
                joined += _join_values(group)
        return tuple(joined)

    def complement(self, shapes: Shapes) -> Shapes:
        """Of shapes as they were read from one subschema's keywords, or from constants."""
        outside: list[Shape] = []
        for kind, everything in ANY_OF_KIND.items():
            rest: Shapes = (everything,)
            for shape in shapes:
                if type(shape) is kind:
                    rest = self.meet(rest, self.join(list(others(shape, self.presence))))
            outside += rest
        return tuple(outside)

    def selects(self, rule: KeyRule, name: str) -> bool:
        if rule.matched is not None and not self.languages.allows(rule.matched, name):
            return False
        return not rule.unmatched or not any(
            self.languages.allows(pattern, name) for pattern in rule.unmatched
        )

    def value_by_rules(self, rules: Iterable[KeyRule], name: str) -> Term:
        value = TRUE
        for rule in rules:
            if self.selects(rule, name):
                value = self.both(value, rule.term)
        return value

    def value_of(self, shape: Objects, name: str) -> Term:
        properties = shape.properties
        return properties[name] if name in properties else self.value_by_rules(shape.rules, name)

    def has_name(self, names: Shapes, name: str) -> bool:
        return any(isinstance(shape, Strings) and has_string(shape, name, self.languages) for shape in names)

    def _meet(self, left: Any, right: Any) -> Shape | None:
        kind = type(left)
        if left is right or right is ANY_OF_KIND[kind]:
            return left  # type: ignore[no-any-return]
        if left is ANY_OF_KIND[kind]:
            return right  # type: ignore[no-any-return]
        spend(1, ALGEBRA)
        if kind is Objects:
            return self._meet_objects(left, right)
        if kind is Arrays:
            return self._meet_arrays(left, right)
        if kind is Strings:
            spend(cost_of_strings(left, right) + cost_of_strings(right, left), ALGEBRA)
            return meet_strings(left, right, self.languages)
        if kind is Numbers:
            spend(cost_of_numbers(left, right) + cost_of_numbers(right, left), ALGEBRA)
            return meet_numbers(left, right)
        return Literals(values) if (values := left.values & right.values) else None

    def _meet_arrays(self, left: Arrays, right: Arrays) -> Arrays | None:
        low, high = max(left.low, right.low), lesser(left.high, right.high)
        if high is not None and low > high:
            return None
        size = max(len(left.prefix), len(right.prefix))
        spend(size // 4, ALGEBRA)
        shape = Arrays(
            tuple([self.both(left.item(index), right.item(index)) for index in range(size)]),
            self.both(left.rest, right.rest),
            low,
            high,
            tuple(dict.fromkeys(left.counts + right.counts)),
            left.unique or right.unique,
            left.repeated or right.repeated,
        )
        if shape.unique and shape.repeated:
            return None
        if any(self.is_void(shape.item(index)) for index in range(min(low, size + 1))):
            return None
        for count in shape.counts:
            items = (*shape.prefix[count.start :], shape.rest)
            if count.low and all(self.is_void(self.both(item, count.term)) for item in items):
                return None
        return shape

    def _meet_objects(self, left: Objects, right: Objects) -> Objects | None:
        low, high = max(left.low, right.low), lesser(left.high, right.high)
        required = tuple(dict.fromkeys(left.required + right.required))
        presence = self.presence.both(left.presence, right.presence)
        if presence is NEVER or (high is not None and max(low, len(required)) > high):
            return None
        spend(len(required) // 6, ALGEBRA)
        for name in required:  # Most meets of tagged objects end here.
            is_shared = name in left.properties and name in right.properties
            if is_shared and self.is_void(self.both(left.properties[name], right.properties[name])):
                return None
        copied = len(left.properties) // (6 if right.rules else 64)
        spend(2 + copied + len(right.properties) // 6, ALGEBRA)
        properties, absent = self._meet_properties(left, right)
        if absent:
            presence = self.presence.both(presence, self.presence.exactly((), absent))
        rules = tuple(dict.fromkeys(left.rules + right.rules))
        shape = Objects(
            MappingProxyType(properties),
            required,
            (NO_OTHER_KEYS,) if NO_OTHER_KEYS in rules else rules,
            left.origin or right.origin,
            presence,
            self.both(left.names, right.names),
            low,
            high,
            tuple(dict.fromkeys(left.witnesses + right.witnesses)),
            _all_mentions([left, right]),
            choices=all_choices(left, right) if right.choices else left.choices,
        )
        if shape.witnesses:
            shape = self._settled(shape)
        return shape if self._has_room_for_keys(shape) else None

    def _meet_properties(self, left: Objects, right: Objects) -> tuple[dict[str, Term], list[str]]:
        """Also the keys that a negation leaves no value for: as absent keys, they let shapes be joined."""
        properties, absent = left.properties.copy(), []
        if right.rules:
            for name in left.properties:
                if name not in right.properties:
                    properties[name] = self.both(properties[name], self.value_by_rules(right.rules, name))
        for name, value in right.properties.items():
            combined = self.both(self.value_of(left, name), value)
            if type(value) is Negation and self.is_void(combined):
                absent.append(name)
            else:
                properties[name] = combined
        return properties, absent

    def _has_room_for_keys(self, shape: Objects) -> bool:
        """False only if the keys that must be present cannot all have values."""
        if any(self.is_void(self.value_of(shape, name)) for name in shape.required):
            return False
        if shape.presence in (ALWAYS, NEVER):
            return shape.presence is ALWAYS
        names = self.presence.names(shape.presence)
        spend(len(names) // 4, ALGEBRA)
        present = set(shape.required).intersection(names)
        absent = [name for name in names if self.is_void(self.value_of(shape, name))]
        return self.presence.both(shape.presence, self.presence.exactly(present, absent)) is not NEVER

    def bearers(self, shape: Objects, witness: Witness, names: Shapes) -> Bearers:
        """`names` is the normal form of `witness.name`."""
        sure, narrowed = [], {}
        for name, own in shape.properties.items():
            if name not in witness.exempt and self.selects(witness.rule, name) and self.has_name(names, name):
                spend(1, ALGEBRA)
                if self.is_void(value := self.both(own, witness.rule.term)):
                    continue
                if value is own:
                    sure.append(name)
                else:
                    narrowed[name] = value
        return Bearers(sure, narrowed, not set(sure).isdisjoint(shape.required))

    def _settled(self, shape: Objects) -> Objects:
        """Drops each witness that is sure to be there, or only asks for one of some keys to be present."""
        unsettled, formula = [], shape.presence
        for witness in shape.witnesses:
            if (names := self._peek(witness.name)) is not None:
                sure, narrowed, is_met = self.bearers(shape, witness, names)
                if is_met:
                    continue
                if not narrowed and self.only_declared_keys_bear(shape, witness):
                    formula = self.presence.both(formula, self.presence.some(sure))
                    continue
            unsettled.append(witness)
        return shape._replace(presence=formula, witnesses=tuple(unsettled))

    def only_declared_keys_bear(self, shape: Objects, witness: Witness) -> bool:
        """True only if one rule governs all other keys that could be the witness, and forbids its values."""
        wanted = witness.rule
        return any(
            rule.matched in (None, wanted.matched)
            and set(rule.unmatched) <= set(wanted.unmatched)
            and self.is_void(self.both(rule.term, wanted.term))
            for rule in shape.rules
        )

    def _widest_strings(self, shapes: Iterable[Any]) -> list[Strings]:
        """Drops each shape that only adds patterns to another, as most do in a product of unions."""
        kept: dict[Strings, list[set[tuple[Pattern, bool]]]] = {}
        widest = []
        for shape in sorted(shapes, key=lambda shape: len(shape.matched + shape.unmatched)):
            tests = {(pattern, True) for pattern in shape.matched}
            tests |= {(pattern, False) for pattern in shape.unmatched}
            wider = kept.setdefault(shape._replace(matched=(), unmatched=()), [])
            spend(len(wider) // 64, ALGEBRA)
            if not any(map(tests.issuperset, wider)):
                wider.append(tests)
                widest.append(shape)
        return widest

    def _join_objects(self, shapes: Iterable[Objects]) -> Iterator[Objects]:
        """Objects that differ only in which keys are present become one."""
        groups: dict[object, list[Objects]] = {}
        for shape in shapes:
            values = tuple(shape.properties.items())
            rest = (frame_of(shape), tuple(shape.choices))
            groups.setdefault((values, rest, shape.mentions and shape.mentions[1:]), []).append(shape)
        for group in groups.values():
            if len(group) == 1:
                yield group[0]
                continue
            shared = set(group[0].required).intersection(*(shape.required for shape in group))
            formula = NEVER
            for shape in group:
                own = self.presence.exactly(name for name in shape.required if name not in shared)
                formula = self.presence.either(formula, self.presence.both(own, shape.presence))
            required = tuple(name for name in group[0].required if name in shared)
            mentions = _all_mentions(group)
            yield group[0]._replace(required=required, presence=formula, mentions=mentions, constant=None)


def objects_in(shapes: Shapes) -> tuple[Objects, ...]:
    return tuple([shape for shape in shapes if type(shape) is Objects])


def _distinct_arrays(shapes: Iterable[Arrays]) -> Iterable[Arrays]:
    return {
        (shape.prefix, shape.rest, shape.low, shape.high, shape.counts, shape.unique, shape.repeated): shape
        for shape in shapes
    }.values()


def _join_values(shapes: Iterable[Literals | Numbers | Strings]) -> Iterator[Shape]:
    """Scalar shapes of one kind, with those that list their values made into one."""
    listed: dict[Any, set[Any]] = {}
    for shape in shapes:
        if shape.values is None:
            yield shape
        else:
            listed.setdefault(shape._replace(values=frozenset()), set()).update(shape.values)
    for shape, values in listed.items():
        yield shape._replace(values=frozenset(values))


def _all_mentions(shapes: Iterable[Objects]) -> Mentions | None:
    mentions = [shape.mentions for shape in shapes if shape.mentions is not None]
    return reduce(Mentions.union, mentions) if mentions else None
