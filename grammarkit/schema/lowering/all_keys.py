"""`all_keys`: the keys that are written although the schema does not require them.

A mask cannot go back: once a model has begun a late key, the optional ones before it are lost. If every key
has its turn, none is, and the model says `null` where it has nothing to say.
"""

from __future__ import annotations

from grammarkit.schema.algebra.entries import tests_in
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.values.presence import ALWAYS, NEVER
from grammarkit.schema.values.shapes import Literals, Objects, Term


def may_be_null(normaliser: Normaliser, term: Term) -> bool:
    return any(type(shape) is Literals and "null" in shape.values for shape in normaliser.normal_form(term))


def with_all_keys(normaliser: Normaliser, shape: Objects) -> Objects:
    """Requires each key that may be null, unless the object could not then be written."""
    tested = tests_in(normaliser, shape.choices)  # A condition decides whether these are written.
    nullable = [
        name
        for name, term in shape.properties.items()
        if name not in tested and may_be_null(normaliser, term)
    ]
    required = tuple(dict.fromkeys((*shape.required, *nullable)))
    presence = normaliser.algebra.presence
    if presence.both(shape.presence, presence.exactly(required)) is NEVER:
        return shape
    most_needed = len(required if shape.presence is ALWAYS and not tested else shape.properties) + len(
        shape.witnesses
    )
    return shape if shape.high is not None and shape.high < most_needed else shape._replace(required=required)
