"""Splits the undeclared keys of an object into kinds, within which every key may have the same values.

    {"patternProperties": {"^a": A, "b$": B}}

has four: the keys that match both patterns, whose values satisfy A and B; those that match only the one or
the other; and the rest. These are the minterms of the patterns, less those that hold no name. Each kind comes
again for each set of witnesses that its keys can be, with their conditions on the name and the value added.

Patterns that a key can match in any combination have exponentially many minterms, but seldom as many
different values: n bounds on a length give n. Then there is a kind for each value, with the keys that no rule
asks more of. Those kinds overlap, which is sound: a key is only offered values that are narrower than its
own.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple, TypeAlias

from grammarkit.core import NOTHING, Expr
from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.strings.languages import Languages, Texts
from grammarkit.schema.values.shapes import (
    ANY_OF_KIND,
    FALSE,
    TRUE,
    Arrays,
    KeyRule,
    Objects,
    Pattern,
    Strings,
    Term,
)
from grammarkit.syntax.regex.lowering import Bounded

_SPARE_MINTERMS = 2  # beyond one for each pattern
_MOST_VALUES = 512
_COST_OF_PART = 20

_Matches: TypeAlias = dict[Pattern, bool]


class KeyKind(NamedTuple):
    names: Expr
    matches: _Matches  # whether they match each pattern
    value: Term
    marks: int = 0  # the witnesses that such a key is, as bits
    unselected: frozenset[KeyRule] | None = (
        None  # where kinds overlap: it is all keys that none of these selects
    )


def key_kinds(normaliser: Normaliser, shape: Objects, languages: Languages) -> Iterator[KeyKind]:
    """The names are built in the caller's `languages`. If keys are counted, unmarked kinds share none."""
    return _KeyKinds(normaliser, shape, languages).kinds()


class _KeyKinds:
    def __init__(self, normaliser: Normaliser, shape: Objects, languages: Languages) -> None:
        self._normaliser = normaliser
        self._algebra = normaliser.algebra
        self._shape = shape
        self._languages = languages
        self._marks: set[int] = set()

    def kinds(self) -> Iterator[KeyKind]:
        shape, witnesses = self._shape, self._shape.witnesses
        tested = [*shape.rules, *(witness.rule for witness in witnesses)]
        patterns = dict.fromkeys(
            pattern for rule in tested for pattern in (rule.matched, *rule.unmatched) if pattern
        )
        may_overlap = not witnesses and shape.low <= 1
        minterms: list[tuple[Texts, _Matches]] = [([Bounded(self._names(shape.names))], {})]
        for count, pattern in enumerate(patterns, 1):
            minterms = list(self._halves(minterms, pattern))
            if may_overlap and len(minterms) > count + _SPARE_MINTERMS:
                may_overlap = False
                if values := self._values():
                    yield from self._by_value(values)
                    return
        for texts, matches in minterms:
            if (names := self._languages.joined(texts)) == NOTHING:
                continue
            value = TRUE
            for rule in shape.rules:
                value = self._algebra.both(value, rule.term) if _selects(rule, matches) else value
            yield (kind := KeyKind(names, matches, value))
            possible = [index for index, witness in enumerate(witnesses) if _selects(witness.rule, matches)]
            for size in range(1, len(possible) + 1):
                for chosen in combinations(possible, size):
                    yield from self._marked(kind, chosen)

    def _marked(self, kind: KeyKind, chosen: Sequence[int]) -> Iterator[KeyKind]:
        name, value = kind.names, kind.value
        spend(4, ALGEBRA)
        for index in chosen:
            witness = self._shape.witnesses[index]
            name = self._languages.intersect(name, self._names(witness.name))
            value = self._algebra.both(value, witness.rule.term)
        if name != NOTHING and not self._algebra.is_void(value):
            if (marks := sum(1 << index for index in chosen)) not in self._marks:
                # The core tries the ways to cover all marks with these sets. Paying first refuses sooner.
                self._marks.add(marks)
                spend(len(self._marks) ** 2 // 4, ALGEBRA)
            yield KeyKind(name, kind.matches, value, marks)

    def _halves(
        self, minterms: list[tuple[Texts, _Matches]], pattern: Pattern
    ) -> Iterator[tuple[Texts, _Matches]]:
        rules = self._shape.rules
        spend((_COST_OF_PART + len(rules) // 8) * len(minterms), ALGEBRA)
        for texts, known in minterms:
            for side in (True, False):
                matches = {**known, pattern: side}
                is_forbidden = any(rule.term is FALSE and _selects(rule, matches) for rule in rules)
                if not is_forbidden and (part := self._part(texts, pattern, side)):
                    yield part, matches

    def _part(self, texts: Texts, pattern: Pattern, matching: bool) -> Texts:
        if not self._languages.is_usable(pattern, negated=not matching):  # reported already
            return []
        return self._languages.narrowed(texts, pattern, negated=not matching)

    def _values(self) -> dict[Term, list[KeyRule]] | None:
        """What rules can ask together, each with the rules that would ask more; `None` if that is many."""
        terms, seen = [TRUE], {self._identity(TRUE)}
        values: dict[Term, list[KeyRule]] = {}
        for term in terms:
            stricter = values[term] = []
            own = self._identity(term)
            for rule in self._shape.rules:
                if (identity := self._identity(both := self._algebra.both(term, rule.term))) != own:
                    stricter.append(rule)
                    if identity not in seen and not self._algebra.is_void(both):
                        seen.add(identity)
                        terms.append(both)
            if len(terms) > _MOST_VALUES:
                return None
        return values

    def _identity(self, term: Term) -> Hashable:
        """Equal only for terms with the same values."""
        shapes = self._normaliser.normal_form(term)
        spend(1, ALGEBRA)
        nests = any(
            isinstance(each, Arrays | Objects) and each is not ANY_OF_KIND[type(each)] for each in shapes
        )
        return frozenset(term.atoms if nests else shapes)

    def _by_value(self, values: dict[Term, list[KeyRule]]) -> Iterator[KeyKind]:
        # Taking away the commonest rules first lets kinds share that work.
        uses = Counter(rule for rules in values.values() for rule in rules)
        known: dict[tuple[KeyRule, ...], Texts] = {(): [Bounded(self._names(self._shape.names))]}
        for value, stricter in values.items():
            rules = tuple(sorted(stricter, key=lambda rule: -uses[rule]))
            done = next(count for count in range(len(rules), -1, -1) if rules[:count] in known)
            for count in range(done, len(rules)):
                known[rules[: count + 1]] = self._unselected(known[rules[:count]], rules[count])
            if (names := self._languages.joined(known[rules])) != NOTHING:
                matches = {rule.matched: False for rule in rules if rule.matched}
                yield KeyKind(names, matches, value, unselected=frozenset(rules))

    def _unselected(self, texts: Texts, rule: KeyRule) -> Texts:
        languages = self._languages
        spend(_COST_OF_PART * (1 + len(rule.unmatched)), ALGEBRA)
        failing = self._part(texts, rule.matched, matching=False) if rule.matched else []
        matching = languages.pool.alt([languages.inside(Strings(matched=(each,))) for each in rule.unmatched])
        parts = (
            part._replace(expr=languages.intersect(part.expr, matching)) for part in texts if rule.unmatched
        )
        return failing + [part for part in parts if part.expr != NOTHING]

    def _names(self, term: Term) -> Expr:
        if term is TRUE:
            return self._languages.everything
        shapes = [shape for shape in self._normaliser.normal_form(term) if isinstance(shape, Strings)]
        return self._languages.pool.alt([self._languages.inside(shape) for shape in shapes])


def _selects(rule: KeyRule, matches: _Matches) -> bool:
    """Whether the rule is sure to select the keys that are known to match, or not to match, some patterns."""
    if rule.matched is not None and not matches.get(rule.matched):
        return False
    return all(matches.get(pattern) is False for pattern in rule.unmatched)
