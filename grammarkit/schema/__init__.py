"""JSON Schema, exactly or not at all.

sources                        a dict, JSON text, a wrapper or a Python type becomes a plain schema
references, registry           its subschemas become terms
keywords, normal_form          a term becomes a union of shapes, one JSON type each
algebra, one_of, unevaluated   shapes are intersected, united and complemented, as sets of values
lowering                       a shape becomes an expression for the text of its values
"""

from __future__ import annotations

from typing import Any

from grammarkit.expressions.built import Built
from grammarkit.limits import Limits
from grammarkit.schema.lowering.document import Lowering
from grammarkit.schema.options import Options
from grammarkit.schema.sources import as_schema, parse_output

__all__ = ["as_schema", "build_schema", "open_schema", "parse_output"]


def build_schema(source: Any, limits: Limits, **options: Any) -> Built:
    """The grammar of a schema's values. `options` are the fields of `Options`."""
    return open_schema(source, limits, **options).document()


def open_schema(source: Any, limits: Limits, **options: Any) -> Lowering:
    """For a caller that writes a schema's values in a syntax of its own."""
    if not options.keys() <= set(Options._fields):
        unknown = min(options.keys() - set(Options._fields))
        raise TypeError(f"unknown option {unknown!r}; the options are {', '.join(Options._fields[:-1])}")
    chosen = Options(**options)
    chosen.check()
    if chosen.resources:
        chosen = chosen._replace(
            resources={uri: as_schema(raw, limits) for uri, raw in chosen.resources.items()}
        )
    return Lowering(as_schema(source, limits, chosen.extra_keys), limits, chosen)
