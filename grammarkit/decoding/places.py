"""What a grammar says of each place in its JSON value, as far as a reader of the text needs to know.

The reader does not work out which branch of a union a text is in. A `Place` holds the shapes of all the
branches, and says only what is true for each of them.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from grammarkit.files import Neighbours
from grammarkit.recipe.steps import Schema
from grammarkit.recipe.tree import Recipe
from grammarkit.schema import read_schema
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.lowering.all_keys import may_be_null
from grammarkit.schema.strings.quotes import QUOTE
from grammarkit.schema.values.presence import ALWAYS
from grammarkit.schema.values.shapes import Arrays, Objects, Strings, Term


class Place:
    def __init__(self, normaliser: Normaliser, terms: Iterable[Term], is_plain: bool = True) -> None:
        self._normaliser = normaliser
        self._terms = frozenset(terms)
        # No container around it counts its items or keys by their values, so any valid value may stand here.
        self._is_plain = is_plain
        self._shapes = shapes = [shape for term in self._terms for shape in normaliser.normal_form(term)]
        self._objects = [
            one for shape in shapes if isinstance(shape, Objects) for one in _with_options(shape)
        ]
        self._arrays = [shape for shape in shapes if isinstance(shape, Arrays)]
        self._strings = [shape for shape in shapes if isinstance(shape, Strings)]

    def of_key(self, key: str) -> Place:
        terms = [self._normaliser.algebra.value_of(shape, key) for shape in self._objects]
        return Place(self._normaliser, terms, self._has_plain_objects)

    def of_item(self, index: int) -> Place:
        is_plain = self._is_plain and not any(shape.counts or shape.unique for shape in self._arrays)
        return Place(self._normaliser, [shape.item(index) for shape in self._arrays], is_plain)

    def may_omit(self, key: str) -> bool:
        """Whether the schema declares the key, and a valid object stays valid without it."""
        declaring = [shape for shape in self._objects if key in shape.properties]
        return (
            self._has_plain_objects
            and bool(declaring)
            and not any(key in shape.required or shape.presence is not ALWAYS for shape in declaring)
            and not any(shape.low for shape in self._objects)
        )

    @property
    def is_listed(self) -> bool:
        """Whether a string here may be one of an enum's values."""
        return any(shape.values is not None for shape in self._strings)

    @property
    def labels(self) -> list[str]:
        """The values, if they are all strings that are listed."""
        if len(self._strings) < len(self._shapes) or any(shape.values is None for shape in self._strings):
            return []
        return sorted({value for shape in self._strings for value in shape.values or ()})

    @property
    def is_null_or_closed(self) -> bool:
        """Whether null may replace a string here, which the model cannot word freely."""
        return (
            self._is_plain
            and all(shape.values is not None or QUOTE in shape.matched for shape in self._strings)
            and all(may_be_null(self._normaliser, term) for term in self._terms)
        )

    @cached_property
    def _has_plain_objects(self) -> bool:
        return self._is_plain and not any(shape.witnesses or shape.choices for shape in self._objects)


def _with_options(shape: Objects) -> list[Objects]:
    """The unions within an object may say more of its keys."""
    found = [shape]
    for one in found:
        found += [option for choice in one.choices for option in choice.options]
    return found


def json_in(recipe: Recipe) -> Place | None:
    """The root's place, if the grammar is a schema's."""
    if not isinstance(step := recipe.stored_step(), Schema):
        return None
    neighbours = None if step.documents is None else Neighbours(None, recipe.limits, step.documents)
    root, normaliser = read_schema(step.source, recipe.limits, step.options, neighbours, step.start)
    return Place(normaliser, [root])
