"""Splits the undeclared keys of an object into kinds, within which every key may have the same values.

    {"patternProperties": {"^a": A, "b$": B}}

has four: the keys that match both patterns, whose values satisfy A and B; those that match only the one or
the other; and the rest. These are the minterms of the patterns, less those that hold no name. Each kind comes
again for each set of witnesses that its keys can be, with their conditions on the name and the value added.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from grammarkit.core import NOTHING, Expr
from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.strings.languages import Languages
from grammarkit.schema.values.shapes import FALSE, TRUE, KeyRule, Objects, Pattern, Strings, Term


class KeyKind(NamedTuple):
    names: Expr
    matches: dict[Pattern, bool]  # whether they match each pattern
    value: Term
    marks: int  # the witnesses that such a key is, as bits


def key_kinds(normaliser: Normaliser, shape: Objects, languages: Languages) -> Iterator[KeyKind]:
    """The names are built in the caller's `languages`. The unmarked kinds share no name."""
    return _KeyKinds(normaliser, shape, languages).kinds()


class _KeyKinds:
    def __init__(self, normaliser: Normaliser, shape: Objects, languages: Languages) -> None:
        self._normaliser = normaliser
        self._algebra = normaliser.algebra
        self._shape = shape
        self._languages = languages
        self._pool = pool = languages.pool
        self._every = pool.repeat(languages.alphabet.spell(pool, EVERYTHING), 0, None)

    def kinds(self) -> Iterator[KeyKind]:
        algebra, witnesses = self._algebra, self._shape.witnesses
        for name, matches in self._classes():
            value = TRUE
            for rule in self._shape.rules:
                value = algebra.both(value, rule.term) if _selects(rule, matches) else value
            yield (kind := KeyKind(name, matches, value, 0))
            possible = [index for index, witness in enumerate(witnesses) if _selects(witness.rule, matches)]
            for size in range(1, len(possible) + 1):
                for chosen in combinations(possible, size):
                    yield from self._marked(kind, chosen)

    def _marked(self, kind: KeyKind, chosen: Sequence[int]) -> Iterator[KeyKind]:
        name, value = kind.names, kind.value
        spend(4, ALGEBRA)
        for index in chosen:
            witness = self._shape.witnesses[index]
            name = self._intersect(name, self._names(witness.name))
            value = self._algebra.both(value, witness.rule.term)
        if name != NOTHING and not self._algebra.is_void(value):
            yield KeyKind(name, kind.matches, value, sum(1 << index for index in chosen))

    def _classes(self) -> list[tuple[Expr, dict[Pattern, bool]]]:
        rules = self._shape.rules
        tested = [*rules, *(witness.rule for witness in self._shape.witnesses)]
        patterns = dict.fromkeys(
            pattern for rule in tested for pattern in (rule.matched, *rule.unmatched) if pattern
        )
        classes: list[tuple[Expr, dict[Pattern, bool]]] = [(self._names(self._shape.names), {})]
        for pattern in patterns:
            spend((20 + len(rules) // 8) * len(classes), ALGEBRA)
            parts = [
                (name, {**matches, pattern: side}) for name, matches in classes for side in (True, False)
            ]
            classes = [
                (self._part(name, pattern, matches[pattern]), matches)
                for name, matches in parts
                if not any(rule.term is FALSE and _selects(rule, matches) for rule in rules)
            ]
            classes = [(name, matches) for name, matches in classes if name != NOTHING]
        return [(name, matches) for name, matches in classes if name != NOTHING]

    def _part(self, names: Expr, pattern: Pattern, matching: bool) -> Expr:
        expr = self._languages.matching(pattern, negated=not matching)
        if expr is None:  # reported already
            return NOTHING
        return self._intersect(names, expr) if matching else self._pool.subtract(names, expr)

    def _names(self, term: Term) -> Expr:
        if term is TRUE:
            return self._every
        shapes = [shape for shape in self._normaliser.normal_form(term) if isinstance(shape, Strings)]
        return self._pool.alt([self._languages.inside(shape) for shape in shapes])

    def _intersect(self, left: Expr, right: Expr) -> Expr:
        if self._every in (left, right):
            return right if left == self._every else left
        return self._pool.intersect(left, right)


def _selects(rule: KeyRule, matches: dict[Pattern, bool]) -> bool:
    """Whether the rule is sure to select the keys that are known to match, or not to match, some patterns."""
    if rule.matched is not None and not matches.get(rule.matched):
        return False
    return all(matches.get(pattern) is False for pattern in rule.unmatched)
