"""Each way to make a grammar, with its source and options. A front end is imported when it is first needed.

A step's `kind` and the names of its fields are stored in pickles. So neither may change, and a new field
needs a default that means what its absence did.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, ClassVar

from grammarkit.expressions.built import Built
from grammarkit.limits import Limits
from grammarkit.options import DEFAULT_OPTIONS, SchemaOptions
from grammarkit.parts.tree import Labels, Leaf

# From a text of a grammar to its value. A Python type's own validators may raise `ValueError`.
Parser = Callable[[str], Any]


class Instruction:
    """What one recipe says to do: a `Step` that reads a source, or one of the `joints` between grammars."""

    kind: ClassVar[str]

    def as_data(self) -> dict[str, Any]:
        """The fields, with no class of ours among them."""
        data = vars(self).copy()
        if "options" in data:
            data["options"] = {} if data["options"] is DEFAULT_OPTIONS else data["options"]._asdict()
        return data


class Step(Instruction, ABC):
    @abstractmethod
    def build(self, limits: Limits) -> tuple[Built, Step]:
        """The grammar, and the step to store: one that makes it again without the files that it read."""

    def parser(self) -> Parser:
        """By default a text is its own value."""
        return str

    def leaf(self, built: Built, limits: Limits) -> Leaf:
        """The grammar as a part of others."""
        return Leaf(built, limits, self.parser())


def json_value(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError(
            "the JSON value is nested more deeply than Python's recursion limit allows"
        ) from None


@cache
def _schema_front_end() -> Callable[..., Built]:
    """An `import` statement at each call would show in the time that a usual schema takes to start."""
    from grammarkit.schema import build_schema

    return build_schema


@dataclass
class Schema(Step):
    kind = "json_schema"

    source: Any
    options: SchemaOptions
    folder: Path | None = None
    """Where relative references are read from."""
    documents: Mapping[str, Any] | None = None
    """What they were found to name, by URI."""
    start: str = ""
    """A reference to the schema, if `source` is a larger document."""

    def build(self, limits: Limits) -> tuple[Built, Step]:
        build_schema = _schema_front_end()
        if self.folder is None and self.documents is None:
            return build_schema(self.source, limits, self.options, None, self.start), self
        from grammarkit.files import Neighbours

        neighbours = Neighbours(self.folder, limits, self.documents or {})
        built = build_schema(self.source, limits, self.options, neighbours, self.start)
        return built, replace(self, folder=None, documents=neighbours.documents)

    def parser(self) -> Parser:
        return json_value


@dataclass
class PythonType(Step):
    """It is stored as its schema, so that whoever loads it does not need the class."""

    kind = Schema.kind

    type: Any
    options: SchemaOptions

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.schema import as_schema
        from grammarkit.schema.strings.quotes import require_source

        step = Schema(as_schema(self.type, limits, self.options.extra_keys), self.options)
        built, stored = step.build(limits)
        require_source(built.warnings)
        return built, stored

    def parser(self) -> Parser:
        from inspect import isroutine

        from grammarkit.schema.python_types.generator import instance_of_type

        # pydantic reads a function as the schema of its arguments, and would validate them by calling it.
        if isroutine(self.type) or type(self.type) is partial:
            return json_value
        return partial(instance_of_type, self.type)


def schema_step(source: Any, options: SchemaOptions) -> Step:
    if type(source) is not dict:
        from grammarkit.schema.sources import is_python_type

        if is_python_type(source):
            return PythonType(source, options)
    return Schema(source, options)


@dataclass
class Regex(Step):
    kind = "regex"

    pattern: str

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.syntax.regex import build_regex

        return build_regex(self.pattern, limits), self


@dataclass
class Ebnf(Step):
    kind = "ebnf"

    text: str
    start: str
    notation: str = "gbnf"

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.syntax.ebnf import build_ebnf

        return build_ebnf(self.text, self.start, limits, self.notation), self


@dataclass
class Llguidance(Step):
    kind = "llguidance"

    text: str
    start: str
    terminals: Mapping[str, Sequence[str] | str] = field(default_factory=dict)

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.llguidance import build_llguidance

        return build_llguidance(self.text, self.start, limits, given=self.terminals), self


@dataclass
class Lark(Step):
    kind = "lark"

    text: str
    start: str
    folder: str | None = None
    """Where relative imports are read from."""
    imported: Mapping[str, str] = field(default_factory=dict)
    """The texts of those that were read before, by path."""
    lexer: str = "dynamic_complete"
    indentation: Mapping[str, Any] | None = None
    terminals: Mapping[str, Sequence[str] | str] = field(default_factory=dict)

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.syntax.lark import Imports, Indentation, build_lark

        imports = None if self.folder is None else Imports(Path(self.folder), dict(self.imported))
        indentation = Indentation(**self.indentation) if self.indentation else None
        built = build_lark(
            self.text,
            self.start,
            limits,
            imports,
            lexer=self.lexer,
            indentation=indentation,
            given=self.terminals,
        )
        return built, replace(self, imported=imports.texts) if imports else self


def lark_step(
    text: str,
    start: str,
    folder: str | None = None,
    *,
    lexer: object = Lark.lexer,
    postlex: object = None,
    terminals: object = None,
) -> Lark:
    from grammarkit.syntax.lark.options import checked_lexer, checked_postlex, checked_terminals

    name = checked_lexer(lexer)
    return Lark(text, start, folder, {}, name, checked_postlex(postlex, name), checked_terminals(terminals))


@dataclass
class Database(Step):
    kind = "database"

    tables: Sequence[str]
    columns: Sequence[str]

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.files.database import build_select

        return build_select(self.tables, self.columns, limits), self


@dataclass
class Choices(Step):
    kind = "choices"

    strings: list[str]

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.syntax.choices import build_choices

        return build_choices(self.strings, limits), self

    def leaf(self, built: Built, limits: Limits) -> Leaf:
        return Labels(built, limits)


@dataclass
class Quotation(Step):
    kind = "quote"

    source: str

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.expressions.quotes import build_quote

        return build_quote(self.source, limits), self


@dataclass
class StructuralTag(Step):
    kind = "structural_tag"

    tag: Any
    options: SchemaOptions

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.tags.structural.lowering import build_structural_tag

        return build_structural_tag(self.tag, limits, self.options), self


@dataclass
class Tools(Step):
    kind = "tools"

    tools: list[Any]
    format: str
    tool_choice: Any
    parallel: bool
    options: SchemaOptions

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.tags.tools import build_tools

        return build_tools(
            self.tools, self.format, self.tool_choice, self.parallel, limits, self.options
        ), self


# By kind. `joints` adds its own.
STORED: dict[str, Callable[..., Instruction]] = {
    step.kind: step
    for step in (Schema, Regex, Ebnf, Llguidance, Lark, Database, Choices, Quotation, StructuralTag, Tools)
}


def step_from(kind: str, data: Mapping[str, Any]) -> Instruction:
    """Undoes `as_data`. Raises `KeyError` or `TypeError` for a kind, field or option that there is not."""
    options = {"options": SchemaOptions(**data["options"])} if "options" in data else {}
    return STORED[kind](**{**data, **options})
