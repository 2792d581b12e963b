"""Gathers schemas, regexes and grammars into one pool, and their faults into one report."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarError, GrammarWarning, LimitError, limit_error, restated, warnings_beside
from grammarkit.expressions.built import Built, include
from grammarkit.expressions.meter import spend
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.report import Report
from grammarkit.schema import build_in_style
from grammarkit.schema.lowering.styles import Style, Writer
from grammarkit.tags.entry import Entry

__all__ = ["Assembly", "Style", "as_plain_data", "check_size", "json_values"]

_PUNCTUATION_PER_VALUE = 2
_COST_OF_PART = 200  # for a pool and a reader of its own


class Assembly:
    """One tag or list of tools on its way to a grammar. Its parts share the limits of one grammar."""

    def __init__(self, limits: Limits, options: SchemaOptions) -> None:
        # An undeclared argument would break the call, so objects are closed, as in XGrammar's strict mode.
        self.options = options._replace(extra_keys=bool(options.extra_keys))
        self.limits = limits
        self.pool = Pool(limits)
        self.report = Report(relax=options.unsupported == "warn")
        self.names: list[tuple[Expr, str]] = []

    def schema(self, source: Entry, style: Style, subject: str = "", **overrides: Any) -> Expr:
        build = partial(build_in_style, source.value, self.limits, self.options._replace(**overrides), style)
        return self.include(source, build, subject)

    def include(self, source: Entry, build: Callable[[], Built], subject: str = "") -> Expr:
        """What another front end makes of `source`. Its messages get a place, and begin with `subject`."""
        try:
            spend(_COST_OF_PART)
            built = build()
            (expr, names), warnings = include(self.pool, built), built.warnings
            self.names += names
        except LimitError as error:
            raise restated(error, *_placed(error, source, subject)) from None
        except GrammarError as error:
            for fault in error.errors:
                self.report.fail(restated(fault, *_placed(fault, source, subject)))
            expr, warnings = NOTHING, warnings_beside(error)
        for warning in warnings:
            self.report.warn(*_placed(warning, source, subject), warning.hint)
        return expr

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        """Records a fault and goes on after the block, so that all are found. A limit stops the work."""
        try:
            yield
        except GrammarError as error:
            if isinstance(error, LimitError) or len(error.errors) > 1:  # or the report is full
                raise
            self.report.fail(error)

    def finish(self, root: Expr) -> Built:
        self.report.raise_errors()
        if self.pool.is_empty(root):
            raise GrammarError("no output fits", "#", "look for an excluded string that must also be written")
        return Built(self.pool, root, self.report.warnings, self.names)


def _placed(fault: GrammarError | GrammarWarning, source: Entry, subject: str) -> tuple[str, str]:
    """The message and pointer of something found inside `source`."""
    inside = fault.location
    if isinstance(inside, str) and inside.startswith("#") and isinstance(source.value, Mapping):
        return subject + fault.message, source.pointer + inside[1:]
    place = "" if inside in (None, "#") else f"{inside}: "
    return subject + place + fault.message, source.pointer


def json_values(writer: Writer) -> Expr:
    """The style of plain JSON, with no white space round it."""
    return writer.json(writer.root)


def as_plain_data(source: Any) -> Any:
    """The fields of a pydantic object, such as XGrammar's `StructuralTag` or MCP's `Tool`."""
    is_model = hasattr(source, "model_dump") and not isinstance(source, type)
    return source.model_dump(by_alias=True) if is_model else source


def check_size(source: object, limits: Limits) -> None:
    """Bounds the size that plain data would have as text. It may share its parts, or even contain itself."""
    size = 0
    pending = [source]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            size += len(value)
        elif isinstance(value, dict | list | tuple | Mapping):
            parts = value if isinstance(value, list | tuple) else [*value, *value.values()]
            size += _PUNCTUATION_PER_VALUE * len(parts)
            spend(len(parts))
            pending += parts
        if size > limits.source_size:
            raise limit_error("source_size", size, limits.source_size)
