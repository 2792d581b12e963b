"""The last steps on an object, which must wait until nothing more will be met with it.

They make it *explicit*: every key that it names anywhere is in `properties`, and its witnesses are all
undeclared keys. The text of an object can then be written from the shape alone.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from types import MappingProxyType

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.algebra.key_kinds import key_kinds
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.values.presence import ALWAYS, NEVER
from grammarkit.schema.values.shapes import CONFLICT, FALSE, TRUE, KeyRule, Mentions, Objects, Witness, lesser

_MOST_WITNESSES = 8  # the marks of `Pool.members`
_PLENTY = 256


def with_keys_declared(normaliser: Normaliser, shape: Objects) -> Objects:
    """The shape with all that it names in `properties`, and closed if `extra_keys=False` asks for that."""
    if shape.mentions is not None:
        shape = _closed(normaliser, shape, shape.mentions)
    if shape.presence is not ALWAYS or shape.names is not TRUE or shape.witnesses:
        return _declaring(normaliser, shape, _named_keys(normaliser, shape))
    if all(map(shape.properties.__contains__, shape.required)):
        return shape
    return _declaring(normaliser, shape, shape.required)


def witnessed(normaliser: Normaliser, shape: Objects) -> Iterator[Objects]:
    """Shapes that together allow the same objects, in which only undeclared keys are left to be witnesses.

        {"properties": {"a": {}}, "not": {"additionalProperties": {"type": "string"}}}

    needs some value that is no string. That is the value of "a", which is then required, or that of an
    undeclared key. Each key is one or the other, so no object is lost. The shapes may overlap.
    """
    pending = [shape]
    while pending:
        shape = pending.pop()
        variants = [shape._replace(witnesses=())]
        for witness in shape.witnesses:
            variants = [way for variant in variants for way in _ways_to_witness(normaliser, variant, witness)]
        for variant in variants:
            supplies = _finite_supplies(normaliser, variant)
            if few := [name for names in supplies if len(names) < _PLENTY for name in names]:
                pending.append(_declaring(normaliser, variant, few))
            else:
                yield variant._replace(high=lesser(variant.high, _PLENTY)) if supplies else variant


def _closed(normaliser: Normaliser, shape: Objects, mentions: Mentions) -> Objects:
    """Only the keys that are described. Done sooner, one branch of `allOf` would shut out another's."""
    names, patterns, declares, speaks_of_others = mentions
    if not declares or speaks_of_others:
        return shape
    shape = _declaring(normaliser, shape, [name for name in _named_keys(normaliser, shape) if name in names])
    rule = KeyRule(FALSE, None, tuple(sorted(patterns)))
    kept = {
        name: value if name in names or not normaliser.algebra.selects(rule, name) else FALSE
        for name, value in shape.properties.items()
    }
    return shape._replace(properties=MappingProxyType(kept), rules=(*shape.rules, rule))


def _named_keys(normaliser: Normaliser, shape: Objects) -> list[str]:
    names = [*shape.required]
    if shape.presence is not ALWAYS:
        names += normaliser.algebra.presence.names(shape.presence)
    if shape.witnesses:
        names += sorted(name for witness in shape.witnesses for name in witness.exempt)
    return names


def _declaring(normaliser: Normaliser, shape: Objects, names: Iterable[str]) -> Objects:
    """The same objects, with these keys in `properties` and `propertyNames` applied to all of those."""
    algebra = normaliser.algebra
    properties = shape.properties | {name: algebra.value_of(shape, name) for name in names}
    if shape.names is not TRUE:
        allowed = normaliser.normal_form(shape.names)
        properties |= {name: CONFLICT for name in properties if not algebra.has_name(allowed, name)}
    return shape._replace(properties=MappingProxyType(properties))


def _finite_supplies(normaliser: Normaliser, shape: Objects) -> list[list[str]]:
    """For each kind of witness whose names can run out, up to `_PLENTY` of them.

    `Pool.members` counts on an unused name being left. So where there are few they are declared, and where
    there are plenty the object is kept from using them all.
    """
    languages, supplies = normaliser.algebra.languages, []
    pool = languages.pool
    for kind in key_kinds(normaliser, shape, languages) if shape.witnesses else ():
        if kind.marks and pool.longest(kind.names) is not None:
            undeclared = pool.excluding(
                kind.names, [languages.alphabet.encode(key) for key in shape.properties]
            )
            texts = pool.texts(undeclared, _PLENTY)
            spend(len(texts) // 4, ALGEBRA)
            supplies += [[json.loads(b'"%s"' % text) for text in texts]] if texts else []
    return supplies


def _ways_to_witness(normaliser: Normaliser, shape: Objects, witness: Witness) -> Iterator[Objects]:
    algebra = normaliser.algebra
    sure, narrowed, is_met = algebra.bearers(shape, witness, normaliser.normal_form(witness.name))
    spend((1 + len(sure) + len(narrowed)) * (8 + len(shape.properties) // 4), ALGEBRA)
    if is_met:
        yield shape
        return
    if (formula := algebra.presence.both(shape.presence, algebra.presence.some(sure))) is not NEVER:
        yield shape._replace(presence=formula)
    for name, value in narrowed.items():
        required = tuple(dict.fromkeys((*shape.required, name)))
        yield shape._replace(properties=MappingProxyType(shape.properties | {name: value}), required=required)
    if not algebra.only_declared_keys_bear(shape, witness):
        if len(shape.witnesses) < _MOST_WITNESSES:
            yield shape._replace(witnesses=(*shape.witnesses, witness))
        else:
            reason = f"more than {_MOST_WITNESSES} conditions on undeclared keys cannot be negated at once"
            normaliser.report.unsupported(reason, shape.origin.pointer() if shape.origin else "#")
            yield shape
