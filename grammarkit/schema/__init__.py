"""JSON Schema, exactly or not at all.

The stages run one way. Each works on demand, so a subschema that no value reaches is never read.

    sources, python_types/   a dict, JSON text, a wrapper or a Python type becomes a plain schema
    reading/                 its subschemas become terms, with their references followed
    algebra/                 a term becomes a union of shapes, by intersection, union and complement
    lowering/                a shape becomes an expression for the text of its values

They share `dialects` (the keywords of each draft), `values/` (terms and shapes) and `strings/` (patterns,
formats and spelling). `normal_form_text` shows what the algebra makes of a schema.
"""

from __future__ import annotations

from typing import Any

from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import metered, paying_for
from grammarkit.limits import DEFAULT_LIMITS, Limits
from grammarkit.options import DEFAULT_OPTIONS, SchemaOptions
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.lowering.document import Document, plain_grammar
from grammarkit.schema.lowering.styles import Style, Writer
from grammarkit.schema.reading.references import Retrieve
from grammarkit.schema.sources import as_schema
from grammarkit.schema.values.shapes import Term

__all__ = ["as_schema", "build_in_style", "build_schema", "normal_form_text", "read_schema"]


def build_schema(
    source: Any,
    limits: Limits,
    options: SchemaOptions = DEFAULT_OPTIONS,
    retrieve: Retrieve | None = None,
    start: str = "",
) -> Built:
    """The grammar of a schema's values. With `start`, the schema is what that reference names in `source`."""
    if start:
        return _open(source, limits, options, retrieve, start).build()
    options = _with_plain_resources(options, limits)
    schema = _plain(source, limits, options)
    return plain_grammar(schema, limits, options) or Document(schema, limits, options, retrieve).build()


def build_in_style(source: Any, limits: Limits, options: SchemaOptions, style: Style) -> Built:
    """The same in another style, as one of many parts of a grammar: what the core explores is paid for."""
    document = _open(source, limits, options, None)
    with paying_for(document.pool), paying_for(document.normaliser.algebra.languages.pool):
        return document.finish(style(Writer(document.outermost(), document.root)))


def read_schema(
    source: Any,
    limits: Limits,
    options: SchemaOptions = DEFAULT_OPTIONS,
    retrieve: Retrieve | None = None,
    start: str = "",
) -> tuple[Term, Normaliser]:
    """A schema's root, and what gives the shapes of its terms. Faults gather in the normaliser's `report`."""
    document = _open(source, limits, options, retrieve, start)
    return document.root, document.normaliser


def build_bare_value(source: Any, limits: Limits, options: SchemaOptions) -> Built:
    """A schema's values with no white space around them, as one of many parts of a grammar."""
    document = _open(source, limits, options, None)
    with paying_for(document.pool), paying_for(document.normaliser.algebra.languages.pool):
        return document.finish(document.value(document.root))


def normal_form_text(
    source: Any, limits: Limits = DEFAULT_LIMITS, options: SchemaOptions = DEFAULT_OPTIONS
) -> str:
    """The shapes of a schema's root, one to a line. Their parts are named, and not worked out."""
    with metered(limits):
        root, normaliser = read_schema(source, limits, options)
        shapes = normaliser.normal_form(root)
    normaliser.report.raise_errors()
    return "\n".join(map(repr, shapes)) or "nothing"


def _open(
    source: Any, limits: Limits, options: SchemaOptions, retrieve: Retrieve | None, start: str = ""
) -> Document:
    schema = source if start else _plain(source, limits, options)
    return Document(schema, limits, _with_plain_resources(options, limits), retrieve, start=start)


def _plain(source: Any, limits: Limits, options: SchemaOptions) -> object:
    """PHP writes the empty schema as an empty list, which is for the dialect to judge."""
    return source if type(source) is list and not source else as_schema(source, limits, options.extra_keys)


def _with_plain_resources(options: SchemaOptions, limits: Limits) -> SchemaOptions:
    if not options.resources:
        return options
    return options._replace(resources={uri: as_schema(raw, limits) for uri, raw in options.resources.items()})
