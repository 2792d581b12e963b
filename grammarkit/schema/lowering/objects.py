"""The text of objects: each is one `Pool.members`, or one for each case of its choices and witnesses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Protocol

from grammarkit.core import NOTHING, Expr
from grammarkit.report import brief
from grammarkit.schema.algebra.choices import decided
from grammarkit.schema.algebra.entries import allows_no_keys, declared_entries
from grammarkit.schema.algebra.key_kinds import key_kinds
from grammarkit.schema.algebra.objects import with_keys_declared, witnessed
from grammarkit.schema.lowering.all_keys import with_all_keys
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.strings.spelling import JSON_ALPHABET, Alphabet, quoted
from grammarkit.schema.values.shapes import (
    FALSE,
    TRUE,
    Objects,
    Term,
)
from grammarkit.schema.values.terms import Subschema


class EntrySyntax(Protocol):
    """How the entries of an object are spelt."""

    alphabet: Alphabet
    separator: Expr

    def keys(self, names: Iterable[str]) -> list[bytes]: ...

    def other_key(self, name: Expr | None) -> Expr:
        """The key with a name that is spelt in `alphabet`; `None` is any name."""

    def tails(self, values: Iterable[Term], names: Iterable[str] = ()) -> list[Expr]:
        """What follows each key. `names` are the keys, if they are declared."""


class _JsonEntries:
    alphabet = JSON_ALPHABET

    def __init__(self, lowering: Lowering) -> None:
        self._lowering = lowering
        self.separator = lowering.punctuation.comma

    def keys(self, names: Iterable[str]) -> list[bytes]:
        return [quoted(name) for name in names]

    def other_key(self, name: Expr | None) -> Expr:
        punctuation = self._lowering.punctuation
        return punctuation.any_key if name is None else punctuation.in_quotes(self._lowering.pool, name)

    def tails(self, values: Iterable[Term], names: Iterable[str] = ()) -> list[Expr]:
        known, tail = self._lowering.tails, self._lowering.tail
        return [known[value] if value in known else tail(value) for value in values]


def lower_object(lowering: Lowering, shape: Objects, term: Term) -> Expr:
    entries, may_be_empty = lower_entries(lowering, _JsonEntries(lowering), shape, term)
    return lowering.punctuation.enclose(lowering.pool, lowering.punctuation.braces, entries, may_be_empty)


def lower_entries(lowering: Lowering, syntax: EntrySyntax, shape: Objects, term: Term) -> tuple[Expr, bool]:
    """One or more entries, and whether there may also be none. `term` is where the shape comes from."""
    if shape.choices:
        cases = decided(lowering.normaliser, shape, lowering.ordered)
        parts = [_lower_case(lowering, syntax, case, TRUE) for case in cases]
        return lowering.pool.alt([entries for entries, _ in parts]), any(empty for _, empty in parts)
    return _lower_case(lowering, syntax, shape, term)


def _lower_case(lowering: Lowering, syntax: EntrySyntax, shape: Objects, term: Term) -> tuple[Expr, bool]:
    shape = with_keys_declared(lowering.normaliser, shape)
    if lowering.all_keys:
        shape = with_all_keys(lowering.normaliser, shape)
    if shape.witnesses:
        ways = witnessed(lowering.normaliser, shape)
        return lowering.pool.alt([_members(lowering, syntax, way, TRUE) for way in ways]), False
    return _members(lowering, syntax, shape, term), allows_no_keys(shape)


def _members(lowering: Lowering, syntax: EntrySyntax, shape: Objects, term: Term) -> Expr:
    if shape.high == 0:
        return NOTHING
    pool = lowering.pool
    if (entries := declared_entries(lowering.normaliser, shape)) is None:
        return NOTHING
    tails = syntax.tails(entries.values, entries.names)
    if NOTHING in tails:
        _warn_of_impossible(lowering, shape, tails, term)
    others, wider = _others(lowering, syntax, shape)
    marks = (1 << len(shape.witnesses)) - 1
    # With a few names to choose from, a model that may repeat them can go round for ever.
    few_names = shape.names is not TRUE and all(pool.longest(key) is not None for key, _, _ in others)
    return pool.members(
        syntax.keys(entries.names),
        tails,
        entries.required,
        syntax.separator,
        lowering.ordered,
        others,
        not lowering.ordered or shape.low > 1 or marks > 0 or few_names or bool(wider) or lowering.in_set,
        shape.low,
        shape.high,
        marks,
        entries.condition,
        wider,
    )


def _others(
    lowering: Lowering, syntax: EntrySyntax, shape: Objects
) -> tuple[list[tuple[Expr, Expr, int]], list[int | None]]:
    """The `others` and `wider` of `Pool.members`."""
    rules = shape.rules
    if shape.names is TRUE and not shape.witnesses and len(rules) < 2:
        value, matched, unmatched = rules[0] if rules else (TRUE, None, ())
        if matched is None and not unmatched:
            tail = NOTHING if value is FALSE else syntax.tails([value])[0]
            return ([] if tail == NOTHING else [(syntax.other_key(None), tail, 0)]), []
    others, unselected = [], []
    for kind in key_kinds(lowering.normaliser, shape, lowering.languages(syntax.alphabet)):
        if (tail := syntax.tails([kind.value])[0]) != NOTHING:
            others.append((syntax.other_key(kind.names), tail, kind.marks))
            unselected += [] if kind.unselected is None else [kind.unselected]
    by_width = sorted(range(len(unselected)), key=lambda index: len(unselected[index]))
    return others, [
        next((index for index in by_width if unselected[index] < own), None) for own in unselected
    ]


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
