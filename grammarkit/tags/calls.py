"""The way back from a reply to its calls."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from grammarkit.core import Cursor, Program
from grammarkit.errors import GrammarError, Position
from grammarkit.expressions.meter import metered
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.options import SchemaOptions
from grammarkit.parts.marks import marked_in_order
from grammarkit.parts.splitting import Mismatch, Splitter
from grammarkit.parts.values import value_of
from grammarkit.tags.assembly import Assembly
from grammarkit.tags.definitions import Tool, read_tools
from grammarkit.tags.envelopes import Calls
from grammarkit.tags.formats import FORMATS, call_format
from grammarkit.tags.styles import JSON, Setting
from grammarkit.tags.styles.bare import Nest, typed

# For the grammar that tells the types of a tool's arguments, however they were written.
_ANY_SPELLING = SchemaOptions(whitespace="any", key_order="any", unsupported="warn")


class ToolCall(NamedTuple):
    """One call that a model asked for."""

    name: str
    arguments: dict[str, Any]


class ToolReply(NamedTuple):
    """A model's reply, taken apart."""

    content: str
    """The text outside the calls, without white space at its ends."""
    calls: list[ToolCall]


def parse_tool_calls(text: str, format: str = "hermes", *, tools: Iterable[Any] | None = None) -> ToolReply:
    """The calls in an output of `Grammar.from_tools` with the same format.

    tools: the definitions. Where a format writes 5 and "5" alike they tell which it is; without, it is "5".

    Decode the output with its special tokens kept, since a marker may be one. Raises `ValueError` for a call
    that is malformed or cut short. The arguments are not checked against any schema.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    form, types = call_format(format), _Types(tools)
    split = _splitter(format).split(text)
    if isinstance(split, Mismatch):
        starts = (text.rfind(trigger, 0, split.offset + len(trigger)) for trigger in form.triggers)
        start, place = Position.at(text, max(0, *starts)), Position.at(text, split.offset)
        raise ValueError(f"the tool call at {start} is malformed or cut short at {place}: {split.cause}")
    content: list[str] = []
    calls: list[ToolCall] = []
    between = ""
    for entry in value_of(split, text):
        [(name, value)] = entry.items()
        if name == "text":
            between += value
            continue
        if between not in form.separators or not calls:
            content.append(between)
        between = ""
        calls += (types.call(**call) for call in (value if isinstance(value, list) else [value]))
    return ToolReply("".join([*content, between]).strip(), calls)


@cache
def _splitter(format: str) -> Splitter:
    form = FORMATS[format]
    return Splitter(marked_in_order(form.reply(Calls({}, form.style), may_talk=True)), DEFAULT_LIMITS)


class _Types:
    """Gives bare values their types. Only the schemas of the tools that were called are compiled."""

    def __init__(self, tools: Iterable[Any] | None) -> None:
        if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable | None):
            raise GrammarError(f"tools must be a list of tool definitions, not {type(tools).__name__}")
        self._assembly = Assembly(DEFAULT_LIMITS, _ANY_SPELLING)
        self._tools = read_tools(list(tools or ()), self._assembly)

    def call(self, name: str, arguments: dict[str, Any] | Nest) -> ToolCall:
        if not isinstance(arguments, Nest):
            return ToolCall(name, arguments)
        return ToolCall(
            name, typed(arguments, self._schema(self._tools[name]) if name in self._tools else None)
        )

    def _schema(self, tool: Tool) -> Cursor | None:
        with metered(DEFAULT_LIMITS):
            setting = Setting(DEFAULT_LIMITS, "any", is_call=True)
            # The grammar's dialect is not known. Where both read a schema, the loose one knows more types.
            part = Assembly(DEFAULT_LIMITS, _ANY_SPELLING).schema(tool.schema, JSON, setting, dialect="loose")
            part = part or self._assembly.schema(tool.schema, JSON, setting, tool.subject)
        self._assembly.report.raise_errors()
        return part and Cursor(Program(part.pool, part.root, DEFAULT_LIMITS))
