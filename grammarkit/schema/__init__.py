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
from grammarkit.options import DEFAULT_OPTIONS, SchemaOptions
from grammarkit.schema.lowering.document import Lowering
from grammarkit.schema.reading.references import Retrieve
from grammarkit.schema.sources import as_schema

__all__ = ["as_schema", "build_schema", "open_schema"]


def build_schema(
    source: Any, limits: Limits, options: SchemaOptions = DEFAULT_OPTIONS, retrieve: Retrieve | None = None
) -> Built:
    """The grammar of a schema's values."""
    return open_schema(source, limits, options, retrieve).document()


def open_schema(
    source: Any, limits: Limits, options: SchemaOptions, retrieve: Retrieve | None = None
) -> Lowering:
    """For a caller that writes a schema's values in a syntax of its own."""
    if options.resources:
        resources = {uri: as_schema(raw, limits) for uri, raw in options.resources.items()}
        options = options._replace(resources=resources)
    return Lowering(as_schema(source, limits, options.extra_keys), limits, options, retrieve)
