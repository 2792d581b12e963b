"""The text of objects: each is one `Pool.members`, or one for each way in which its witnesses can be met."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from types import MappingProxyType
from typing import TYPE_CHECKING

from grammarkit.core import NOTHING, Expr
from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.report import brief
from grammarkit.schema.strings.spelling import JSON_ALPHABET, quoted
from grammarkit.schema.values.presence import ALWAYS, NEVER
from grammarkit.schema.values.shapes import (
    CONFLICT,
    FALSE,
    TRUE,
    KeyRule,
    Objects,
    Pattern,
    Strings,
    Term,
    Witness,
    lesser,
)
from grammarkit.schema.values.terms import Subschema

if TYPE_CHECKING:
    from grammarkit.schema.lowering.document import Lowering

_MOST_WITNESSES = 8  # the marks of `Pool.members`
_PLENTY = 256


class Entries:
    """Lowers what stands between an object's braces. Another syntax overrides the first five members."""

    alphabet = JSON_ALPHABET

    def separator(self, lowering: Lowering) -> Expr:
        return lowering.punctuation.comma

    def keys(self, names: Iterable[str]) -> list[bytes]:
        return [quoted(name) for name in names]

    def other_key(self, lowering: Lowering, name: Expr | None) -> Expr:
        """The key with a name that is spelt in `alphabet`; `None` is any name."""
        punctuation = lowering.punctuation
        return punctuation.any_key if name is None else punctuation.in_quotes(lowering.pool, name)

    def tails(self, lowering: Lowering, values: Iterable[Term]) -> list[Expr]:
        """What follows each key."""
        known = lowering.tails
        return [known[value] if value in known else lowering.tail(value) for value in values]

    def lower(self, lowering: Lowering, shape: Objects, term: Term = TRUE) -> tuple[Expr, bool]:
        """One or more entries, and whether there may also be none. `term` is where the shape comes from."""
        if shape.mentions is not None:
            shape = _closed(lowering, shape)
        if shape.presence is not ALWAYS or shape.names is not TRUE or shape.witnesses:
            shape = _with_declared(lowering, shape, _named_keys(lowering, shape))
        elif not all(map(shape.properties.__contains__, shape.required)):
            shape = _with_declared(lowering, shape, shape.required)
        if shape.witnesses:
            variants = _witnessed(lowering, shape)
            return lowering.pool.alt([self._members(lowering, variant, TRUE) for variant in variants]), False
        may_be_empty = not shape.required and not shape.low
        if may_be_empty and shape.presence is not ALWAYS:
            presence = lowering.algebra.presence
            may_be_empty = (
                presence.both(shape.presence, presence.exactly((), presence.names(shape.presence)))
                is not NEVER
            )
        return self._members(lowering, shape, term), may_be_empty

    def _members(self, lowering: Lowering, shape: Objects, term: Term) -> Expr:
        """Every key that the shape names is in its `properties`, and its witnesses are undeclared keys."""
        if shape.high == 0:
            return NOTHING
        names = shape.properties
        tails = self.tails(lowering, names.values())
        if NOTHING in tails:
            _warn_of_impossible(lowering, shape, tails, term)
        indexes = dict(zip(names, range(len(names)), strict=True))
        others = self._others(lowering, shape)
        marks = (1 << len(shape.witnesses)) - 1
        # With a few names to choose from, a model that may repeat them can go round for ever.
        few_names = shape.names is not TRUE and all(
            lowering.pool.longest(key) is not None for key, _, _ in others
        )
        return lowering.pool.members(
            self.keys(names),
            tails,
            [indexes[name] for name in shape.required],
            self.separator(lowering),
            lowering.ordered,
            others,
            not lowering.ordered or shape.low > 1 or marks > 0 or few_names,
            shape.low,
            shape.high,
            marks,
            () if shape.presence is ALWAYS else lowering.algebra.presence.layers(shape.presence, indexes),
        )

    def _others(self, lowering: Lowering, shape: Objects) -> list[tuple[Expr, Expr, int]]:
        rules = shape.rules
        if shape.names is TRUE and not shape.witnesses and len(rules) < 2:
            value, matched, unmatched = rules[0] if rules else (TRUE, None, ())
            if matched is None and not unmatched:
                return (
                    []
                    if value is FALSE
                    else [(self.other_key(lowering, None), self.tails(lowering, [value])[0], 0)]
                )
        others = []
        for name, value, marks in _KeyKinds(lowering, shape, self).kinds():
            if (tail := self.tails(lowering, [value])[0]) != NOTHING:
                others.append((self.other_key(lowering, name), tail, marks))
        return others


JSON_ENTRIES = Entries()


class _KeyKinds:
    """Splits the undeclared keys by which patterns they match, and by which witnesses they can be."""

    def __init__(self, lowering: Lowering, shape: Objects, entries: Entries) -> None:
        self._lowering = lowering
        self._shape = shape
        self._alphabet = entries.alphabet
        self._every = lowering.pool.repeat(self._alphabet.spell(lowering.pool, EVERYTHING), 0, None)

    def kinds(self) -> Iterator[tuple[Expr, Term, int]]:
        """Names, the term of their values, and the witnesses that they are, as bits."""
        algebra, witnesses = self._lowering.algebra, self._shape.witnesses
        for name, matches in self._classes():
            value = TRUE
            for rule in self._shape.rules:
                value = algebra.both(value, rule.term) if _selects(rule, matches) else value
            yield name, value, 0
            possible = [index for index, witness in enumerate(witnesses) if _selects(witness.rule, matches)]
            for size in range(1, len(possible) + 1):
                for chosen in combinations(possible, size):
                    yield from self._marked(name, value, chosen)

    def _marked(self, name: Expr, value: Term, chosen: Sequence[int]) -> Iterator[tuple[Expr, Term, int]]:
        lowering = self._lowering
        spend(4, ALGEBRA)
        for index in chosen:
            witness = self._shape.witnesses[index]
            name = self._intersect(name, self._names(witness.name))
            value = lowering.algebra.both(value, witness.rule.term)
        if name != NOTHING and not lowering.algebra.is_void(value):
            yield name, value, sum(1 << index for index in chosen)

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
        expr = self._lowering.algebra.patterns.expr(pattern, not matching, self._alphabet)
        if expr is None:  # reported already
            return NOTHING
        return self._intersect(names, expr) if matching else self._lowering.pool.subtract(names, expr)

    def _names(self, term: Term) -> Expr:
        if term is TRUE:
            return self._every
        algebra = self._lowering.algebra
        shapes = [shape for shape in algebra.normal_form(term) if isinstance(shape, Strings)]
        return self._lowering.pool.alt([algebra.patterns.inside(shape, self._alphabet) for shape in shapes])

    def _intersect(self, left: Expr, right: Expr) -> Expr:
        if self._every in (left, right):
            return right if left == self._every else left
        return self._lowering.pool.intersect(left, right)


def _selects(rule: KeyRule, matches: dict[Pattern, bool]) -> bool:
    """Whether the rule is sure to select the keys that are known to match, or not to match, some patterns."""
    if rule.matched is not None and not matches.get(rule.matched):
        return False
    return all(matches.get(pattern) is False for pattern in rule.unmatched)


def _closed(lowering: Lowering, shape: Objects) -> Objects:
    """For `extra_keys=False`: only the keys that the schema describes."""
    assert shape.mentions is not None
    names, patterns, declares, speaks_of_others = shape.mentions
    if not declares or speaks_of_others:
        return shape
    shape = _with_declared(lowering, shape, [name for name in _named_keys(lowering, shape) if name in names])
    rule = KeyRule(FALSE, None, tuple(sorted(patterns)))
    kept = {
        name: value if name in names or not lowering.algebra.selects(rule, name) else FALSE
        for name, value in shape.properties.items()
    }
    return shape._replace(properties=MappingProxyType(kept), rules=(*shape.rules, rule))


def _named_keys(lowering: Lowering, shape: Objects) -> list[str]:
    names = [*shape.required]
    if shape.presence is not ALWAYS:
        names += lowering.algebra.presence.names(shape.presence)
    if shape.witnesses:
        names += sorted(name for witness in shape.witnesses for name in witness.exempt)
    return names


def _with_declared(lowering: Lowering, shape: Objects, names: Iterable[str]) -> Objects:
    """The same objects, with these keys in `properties` and `propertyNames` applied to all of those."""
    algebra = lowering.algebra
    properties = {name: algebra.value_of(shape, name) for name in (*shape.properties, *names)}
    if shape.names is not TRUE:
        allowed = algebra.normal_form(shape.names)
        properties |= {name: CONFLICT for name in properties if not algebra.has_name(allowed, name)}
    return shape._replace(properties=MappingProxyType(properties))


def _witnessed(lowering: Lowering, shape: Objects) -> Iterator[Objects]:
    """Shapes that together allow the same objects, in which only undeclared keys are left to be witnesses."""
    pending = [shape]
    while pending:
        shape = pending.pop()
        variants = [shape._replace(witnesses=())]
        for witness in shape.witnesses:
            variants = [way for variant in variants for way in _ways_to_witness(lowering, variant, witness)]
        for variant in variants:
            supplies = _finite_supplies(lowering, variant)
            if few := [name for names in supplies if len(names) < _PLENTY for name in names]:
                pending.append(_with_declared(lowering, variant, few))
            else:
                yield variant._replace(high=lesser(variant.high, _PLENTY)) if supplies else variant


def _finite_supplies(lowering: Lowering, shape: Objects) -> list[list[str]]:
    """For each kind of witness whose names can run out, up to `_PLENTY` of them.

    `Pool.members` counts on an unused name being left. So where there are few they are declared, and where
    there are plenty the object is kept from using them all.
    """
    pool, supplies = lowering.pool, []
    for name, _, marks in _KeyKinds(lowering, shape, JSON_ENTRIES).kinds() if shape.witnesses else ():
        if marks and pool.longest(name) is not None:
            undeclared = pool.excluding(name, [JSON_ALPHABET.encode(key) for key in shape.properties])
            texts = pool.texts(undeclared, _PLENTY)
            spend(len(texts) // 4, ALGEBRA)
            supplies += [[json.loads(b'"%s"' % text) for text in texts]] if texts else []
    return supplies


def _ways_to_witness(lowering: Lowering, shape: Objects, witness: Witness) -> Iterator[Objects]:
    algebra = lowering.algebra
    algebra.normal_form(witness.name)
    bearers = algebra.bearers(shape, witness, shape.properties) or {}
    spend((1 + len(bearers)) * (8 + len(shape.properties) // 4), ALGEBRA)
    sure = [name for name, value in bearers.items() if value is shape.properties[name]]
    if not set(sure).isdisjoint(shape.required):
        yield shape
        return
    some = algebra.presence.both(shape.presence, algebra.presence.negate(algebra.presence.exactly((), sure)))
    if some is not NEVER:
        yield shape._replace(presence=some)
    for name, value in bearers.items():
        if value is not shape.properties[name]:
            required = tuple(dict.fromkeys((*shape.required, name)))
            yield shape._replace(
                properties=MappingProxyType(shape.properties | {name: value}), required=required
            )
    if not algebra.only_declared_keys_bear(shape, witness):
        if len(shape.witnesses) < _MOST_WITNESSES:
            yield shape._replace(witnesses=(*shape.witnesses, witness))
        else:
            reason = f"more than {_MOST_WITNESSES} conditions on undeclared keys cannot be negated at once"
            lowering.report.unsupported(reason, shape.origin.pointer() if shape.origin else "#")
            yield shape


def _warn_of_impossible(lowering: Lowering, shape: Objects, tails: Sequence[Expr], term: Term) -> None:
    """In one of several alternatives, a key that cannot appear is nothing to remark on."""
    if not isinstance(term, Subschema) or sum(type(option) is Objects for option in term.shapes or ()) != 1:
        return
    for (name, value), tail in zip(shape.properties.items(), tails, strict=True):
        if tail == NOTHING and value is not FALSE:
            declared = (
                shape.origin.keywords.get("properties") if isinstance(shape.origin, Subschema) else None
            )
            owner = shape.origin if isinstance(declared, dict) and name in declared else None
            where = owner.pointer("properties", name) if owner else term.pointer()
            lowering.report.warn(
                f"the property {brief(name)} can never appear: no value is valid for it", where
            )
