"""The values of a schema as rules to draw, from the shapes that the compiler makes of it.

Objects, arrays and unions become tracks, and each other constraint of a shape is a note beside it. White
space is left out. Only the terms that the compiler reads are opened; a note just names its terms.
"""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from math import inf
from typing import Any

from grammarkit.cli.draw.railroads import Described, Note, Rows, Separated
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.pointers import steps_of
from grammarkit.schema import read_schema
from grammarkit.schema.algebra.key_kinds import key_kinds
from grammarkit.schema.algebra.objects import with_keys_declared
from grammarkit.schema.reading.references import Retrieve
from grammarkit.schema.values.presence import ALWAYS
from grammarkit.schema.values.shapes import (
    ANY_OF_KIND,
    ANY_VALUE,
    TRUE,
    Arrays,
    Literals,
    Numbers,
    Objects,
    Pattern,
    Shape,
    Shapes,
    Strings,
    Term,
)
from grammarkit.schema.values.terms import Subschema
from grammarkit.syntax.tree import Choice, Node, Reference, Repeat, Series, Text

# Anything deeper gets a rule of its own, which also bounds the recursion here.
_DEEPEST = 4
_COMMA = Text(",")
_DEFINITIONS = ("$defs", "definitions", "schemas")
_KIND_NAMES = {
    Literals: "null or a boolean",
    Numbers: "a number",
    Strings: "a string",
    Arrays: "an array",
    Objects: "an object",
}


class SchemaRules:
    """Adds the rules of one schema to `rules`, under names that are not yet there."""

    def __init__(
        self,
        rules: dict[str, Node],
        source: Any,
        limits: Limits,
        options: SchemaOptions,
        retrieve: Retrieve | None = None,
        start: str = "",
    ) -> None:
        self._rules = rules
        self._root, self._normaliser = read_schema(source, limits, options, retrieve, start)
        self._any_order = options.key_order == "any"
        self._names: dict[Shapes | Term, str] = {}
        self._definitions: dict[int, Subschema] = {}  # by the identity of their one shape
        self._referenced = 0  # how many of the subschemas that references led to have been seen
        self._enums: dict[Shape, list[Any]] = {}
        self._drawn: set[Shape] = set()
        self._pending: deque[tuple[str, Shapes]] = deque()

    def add(self, name: str) -> Node:
        """Returns a use of the root's rule, which is named `name` if that is free."""
        root = self._rule(name, self._shapes(self._root), self._root)
        while self._pending:
            name, shapes = self._pending.popleft()
            self._rules[name] = self._union(name, shapes, 0)
        return root

    def _shapes(self, term: Term) -> Shapes:
        """The normal form. It has no names and no order of values, so those of the source are noted here."""
        shapes = self._normaliser.normal_form(term)
        reached = self._normaliser.references.referenced[self._referenced :]
        self._referenced += len(reached)
        for known in (term, *reached):
            if isinstance(known, Subschema) and known.shapes:
                if len(known.shapes) == 1 and known.shapes[0] not in ANY_VALUE and _defined_name(known):
                    self._definitions.setdefault(id(known.shapes[0]), known)
                if isinstance(values := known.keywords.get("enum"), list):
                    self._enums.update(dict.fromkeys(known.shapes, values))
        return shapes

    def _rule(self, name: str, shapes: Shapes, term: Term = TRUE) -> Node:
        key = _key(shapes, term)
        if key not in self._names:
            self._names[key] = name = name if name not in self._rules else f"{name} ({len(self._rules)})"
            self._rules[name] = Series(())  # Keeps its place.
            self._pending.append((name, shapes))
        return Reference(self._names[key])

    def _value(self, name: str, term: Term, depth: int) -> Node:
        shapes = self._shapes(term)
        defined = _defined_name(term)
        records = list(filter(_is_record, shapes))
        # A record that may also be null, say, gets one rule for both.
        if defined or _key(shapes, term) in self._names or (len(records) == 1 and self._is_new(records[0])):
            return self._rule(defined or name, shapes, term)
        return self._union(name, shapes, depth + 1)

    def _is_new(self, shape: Shape) -> bool:
        """A shape that comes again gets a rule, or the picture would grow as a tree does."""
        return shape not in self._drawn and (shape,) not in self._names

    def _union(self, name: str, shapes: Shapes, depth: int) -> Node:
        """At depth 0 it is the whole of a rule."""
        is_whole_rule = depth == 0 and len(shapes) == 1
        has_room_for_record = depth == 0 and sum(map(_is_record, shapes)) == 1
        options: list[Node] = []
        constrained = [kind for kind, everything in ANY_OF_KIND.items() if everything not in shapes]
        if len(constrained) < 2:  # as in every schema without `type`
            options = [Described(" but ".join(["any value", *map(_KIND_NAMES.__getitem__, constrained)]))]
            shapes = tuple(shape for shape in shapes if shape not in ANY_VALUE)
        for shape in shapes:
            fits = depth <= _DEEPEST and (has_room_for_record or not _is_record(shape))
            definition = self._definitions.get(id(shape)) if len(shapes) > 1 else None
            if definition is not None:
                options.append(self._rule(_defined_name(definition) or name, (shape,), definition))
            elif not (isinstance(shape, Arrays | Objects) and _has_parts(shape)):
                options += self._leaves(shape)
            elif is_whole_rule or (fits and self._is_new(shape)):
                self._drawn.add(shape)
                options.append(
                    self._array(name, shape, depth)
                    if isinstance(shape, Arrays)
                    else self._object(shape, depth)
                )
            else:
                defined = _defined_name(shape.origin) if isinstance(shape, Objects) else None
                options.append(self._rule(defined or name, (shape,)))
        return options[0] if len(options) == 1 else Choice(options)

    def _leaves(self, shape: Shape) -> list[Node]:
        if isinstance(shape, Literals):
            return [Text(value) for value in sorted(shape.values, reverse=True)]
        if isinstance(shape, Arrays | Objects):
            if shape.constant is None:
                return [Described("array" if isinstance(shape, Arrays) else "object")]
            return [_literal(shape.constant)]
        if shape.values is not None:
            listed = (value for value in self._enums.get(shape, ()) if type(value) in (str, int, float))
            places = {value: place for place, value in enumerate(listed)}
            return [
                _literal(value) for value in sorted(shape.values, key=lambda one: (places.get(one, 0), one))
            ]
        if isinstance(shape, Numbers):
            return [_noted(Described("integer" if shape.integer else "number"), _number_notes(shape))]
        return [_noted(Described("string"), self._string_notes(shape))]

    def _string_notes(self, shape: Strings) -> Iterator[str]:
        is_enforced = self._normaliser.algebra.patterns.is_usable
        yield from _counts(shape, "Length")
        yield from map(_pattern, filter(is_enforced, shape.matched))
        yield from (f"not {_pattern(pattern)}" for pattern in filter(is_enforced, shape.unmatched))
        yield from (f"not {json.dumps(value, ensure_ascii=False)}" for value in sorted(shape.excluded))

    def _object(self, shape: Objects, depth: int) -> Node:
        shape = with_keys_declared(self._normaliser, shape)
        members: dict[str, Node] = {}
        others: list[Node] = []
        if shape.high != 0:
            members = {
                key: Series([_literal(key), Text(":"), self._value(key, value, depth)])
                for key, value in shape.properties.items()
                if key in shape.required or self._normaliser.normal_form(value)
            }
            others = list(self._other_members(shape, depth))
        if shape.required and members:
            rows = list(_member_rows(members, set(shape.required)))
            rows += [Repeat(Series([_COMMA, Choice(others)]), 0, None)] if others else []
            inside: list[Node] = [Rows(rows)]
        else:
            options = [*members.values(), *others]
            inside = [Repeat(Separated(Choice(options), _COMMA), 0, 1)] if options else []
        return _noted(Series([Text("{"), *inside, Text("}")]), self._object_notes(shape))

    def _other_members(self, shape: Objects, depth: int) -> Iterator[Node]:
        languages = self._normaliser.algebra.languages
        for kind in key_kinds(self._normaliser, shape._replace(witnesses=()), languages):
            if self._normaliser.normal_form(kind.value):
                tests = (("" if side else "not ") + _pattern(test) for test, side in kind.matches.items())
                key = _noted(Described("other key"), tests)
                yield Series([key, Text(":"), self._value("other value", kind.value, depth)])

    def _object_notes(self, shape: Objects) -> Iterator[str]:
        if self._any_order and shape.properties:
            yield "in any order"
        yield from _counts(shape, "Properties")
        if shape.presence is not ALWAYS:
            yield f"with the keys {shape.presence!r}"
        if shape.choices:
            yield "with conditions between its keys"
        if shape.names is not TRUE:
            yield f"propertyNames {shape.names!r}"
        for witness in shape.witnesses:
            is_of_name = witness.name is not TRUE
            yield f"some key is {witness.name!r}" if is_of_name else f"some value is {witness.rule.term!r}"

    def _array(self, name: str, shape: Arrays, depth: int) -> Node:
        terms = [*shape.prefix, shape.rest][: shape.high]
        items: list[Node] = []
        for index, term in enumerate(terms):
            if not self._normaliser.normal_form(term):
                break
            item = self._value(f"{name} item", term, depth)
            repeats = index == len(shape.prefix) and shape.high != index + 1
            items.append(Separated(item, _COMMA) if repeats else item)
        tail: list[Node] = []
        for index, item in reversed(list(enumerate(items))):
            part = [_COMMA, item, *tail] if index else [item, *tail]
            tail = part if index < shape.low else [Repeat(Series(part), 0, 1)]
        return _noted(Series([Text("["), *tail, Text("]")]), _array_notes(shape))


def _key(shapes: Shapes, term: Term) -> Shapes | Term:
    """What a rule is known by. Equal scalars in two places are not one definition."""
    return shapes if any(map(_has_parts, shapes)) else term


def _has_parts(shape: Shape) -> bool:
    return isinstance(shape, Arrays | Objects) and shape.constant is None and shape not in ANY_VALUE


def _is_record(shape: Shape) -> bool:
    return isinstance(shape, Objects) and shape.constant is None and bool(shape.properties)


def _defined_name(term: object) -> str | None:
    """The name of a definition, or of another document."""
    if not isinstance(term, Subschema):
        return None
    document, _, pointer = term.pointer().partition("#")
    steps = steps_of(pointer)
    if not steps:
        return document or None
    return steps[-1] if len(steps) > 1 and steps[-2] in _DEFINITIONS else None


def _literal(value: object) -> Node:
    return Text(json.dumps(value, ensure_ascii=False, default=float))


def _noted(node: Node, notes: Iterable[str]) -> Node:
    text = ", ".join(notes)
    return Series([node, Note(text)]) if text else node


def _pattern(pattern: Pattern) -> str:
    return f"{'format' if pattern.is_format else 'pattern'} {pattern.text}"


def _counts(shape: Strings | Arrays | Objects, noun: str) -> Iterator[str]:
    if shape.low:
        yield f"min{noun} {shape.low}"
    if shape.high is not None:
        yield f"max{noun} {shape.high}"


def _decimal(number: float | Fraction) -> str:
    """Through `Decimal`, since `str` refuses an integer of thousands of digits."""
    if isinstance(number, float):
        return repr(number)
    top, bottom = number.as_integer_ratio()
    return str(Decimal(top) if bottom == 1 else Decimal(top) / bottom)


def _number_notes(shape: Numbers) -> Iterator[str]:
    if shape.low != -inf:
        yield f"{'exclusiveMinimum' if shape.low_open else 'minimum'} {_decimal(shape.low)}"
    if shape.high != inf:
        yield f"{'exclusiveMaximum' if shape.high_open else 'maximum'} {_decimal(shape.high)}"
    if shape.step:
        yield f"multipleOf {_decimal(shape.step)}"
    yield from (f"not multipleOf {_decimal(step)}" for step in sorted(shape.not_steps))


def _array_notes(shape: Arrays) -> Iterator[str]:
    yield from _counts(shape, "Items")
    if shape.unique:
        yield "uniqueItems"
    for term, start, low, high in shape.counts:
        amount = f"at least {low}" if high is None else f"{low} to {high}"
        yield f"contains {amount} of {term!r}" + (f" from index {start}" if start else "")


def _member_rows(members: Mapping[str, Node], required: set[str]) -> Iterator[Node]:
    """The comma follows each member up to the first required one, and precedes each after it."""
    begun = False
    for key, member in members.items():
        if key in required:
            yield Series([_COMMA, member]) if begun else member
            begun = True
        else:
            yield Repeat(Series([_COMMA, member] if begun else [member, _COMMA]), 0, 1)
