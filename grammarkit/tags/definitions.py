"""Tools and `tool_choice` as OpenAI, Anthropic, Mistral and MCP define them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from grammarkit.errors import GrammarError, restated
from grammarkit.report import brief, suggestion
from grammarkit.tags.assembly import Assembly, as_plain_data, check_size
from grammarkit.tags.entry import Entry

_SCHEMA_FIELDS = ("parameters", "inputSchema", "input_schema")
_NO_ARGUMENTS = {"type": "object", "additionalProperties": False}
# Models know only functions, so the servers show them OpenAI's custom tool as this one.
_CUSTOM_ARGUMENTS = {"type": "object", "properties": {"input": {"type": "string"}}, "required": ["input"]}
_MODES = ("auto", "required", "none")


class Tool(NamedTuple):
    name: Entry
    schema: Entry
    syntax: str | None = None
    """Of a custom tool with a grammar: "regex" or "lark"."""
    grammar: Entry | None = None

    @property
    def subject(self) -> str:
        return _subject(self.name.value)


class ToolChoice(NamedTuple):
    may_talk: bool
    names: list[str]
    """Of the tools that may be called."""
    parallel: bool


def _subject(name: object) -> str:
    return f"tool {brief(name)}: "


def read_tools(definitions: Sequence[Any], assembly: Assembly) -> dict[str, Tool]:
    """By name. Locations are pointers into the list."""
    plain = [as_plain_data(tool) for tool in definitions]
    check_size(plain, assembly.limits)
    tools: dict[str, Tool] = {}
    for entry in Entry(plain).items():
        with assembly.carrying_on():
            tool = _tool(entry, assembly)
            if tools.setdefault(tool.name.value, tool) is not tool:
                raise tool.name.error(f"{tool.subject}an earlier tool has this name")
    if len(tools) < len(plain):
        assembly.report.raise_errors()
    return tools


def _tool(tool: Entry, assembly: Assembly) -> Tool:
    if callable(tool.value):
        hint = 'write {"name": ..., "parameters": ...}; the parameters may be a function or a class'
        raise tool.error(f"expected a tool's definition, not {brief(tool.value)}", hint)
    kind = tool.optional("type", "function")
    if kind.value not in ("function", "custom"):
        subject = _subject(tool.value.get("name", kind.value))
        raise kind.error(f"{subject}only tools of the type `function` or `custom` can be enforced")
    inner = _unwrapped(tool)
    name = inner.field("name")
    subject = _subject(name.text(empty=False))
    for field in filter(inner.has, _SCHEMA_FIELDS):  # Anthropic's `custom` is a function.
        return Tool(name, inner.field(field))
    if kind.value == "custom":
        try:
            return Tool(name, Entry(_CUSTOM_ARGUMENTS, inner.pointer), *_grammar_of(inner))
        except GrammarError as error:
            raise restated(error, subject + error.message, error.location) from None
    for field in inner.fields():
        if field not in _SCHEMA_FIELDS and (meant := suggestion(field, _SCHEMA_FIELDS)):
            message = f"{subject}the field {brief(field)} has no effect, so the tool takes no arguments"
            assembly.report.warn(message, inner.pointer, meant)
    return Tool(name, Entry(_NO_ARGUMENTS, inner.pointer))


def _unwrapped(tool: Entry) -> Entry:
    """Chat Completions wraps a definition or a choice in a field, and the others do not."""
    return next(map(tool.field, filter(tool.has, ("function", "custom"))), tool)


def _grammar_of(custom: Entry) -> tuple[str | None, Entry | None]:
    form = custom.optional("format", {"type": "text"})
    kind = form.field("type")
    if kind.value == "text":
        return None, None
    if kind.value != "grammar":
        raise kind.mismatch("`text` or `grammar`")
    grammar = form.field("grammar") if form.has("grammar") else form
    syntax, definition = grammar.field("syntax"), grammar.field("definition")
    if syntax.value not in ("regex", "lark"):
        raise syntax.mismatch("`regex` or `lark`")
    definition.text()
    return syntax.value, definition


def read_choice(tool_choice: Any, names: list[str], parallel: object) -> ToolChoice:
    if not isinstance(parallel, bool):
        raise GrammarError(f"parallel must be True or False, not {brief(parallel)}")
    choice = Entry(as_plain_data(tool_choice), "tool_choice")
    try:
        mode, chosen = _choice(choice, names)
        if isinstance(choice.value, Mapping):  # Anthropic's
            parallel = parallel and not choice.optional("disable_parallel_tool_use", False).flag()
    except GrammarError as error:
        raise GrammarError(f"{error.location}: {error.message}") from None
    known = set(names)
    for name in chosen:
        if name not in known:
            hint = suggestion(name, [*names, *_MODES]) or f"use {', '.join(_MODES)} or a tool's name"
            raise GrammarError(f"tool_choice names the tool {brief(name)}, which is not defined", hint=hint)
    if mode == "required" and not chosen:
        raise GrammarError("tool_choice requires a call, but there is no tool")
    return ToolChoice(mode in ("auto", "none"), chosen, parallel and mode != "named")


def _choice(choice: Entry, names: list[str]) -> tuple[str, list[str]]:
    """One of `_MODES` or "named", and the tools that may be called."""
    given = "auto" if choice.value is None else choice.value
    if isinstance(given, Mapping) and given.get("type") in ("auto", "any", "none"):  # Anthropic's
        given = "required" if given["type"] == "any" else given["type"]
    if given == "any" and given not in names:  # Mistral's
        given = "required"
    if given in _MODES:
        return given, [] if given == "none" else names
    if isinstance(choice.value, str):
        return "named", [choice.value]
    if choice.optional("type", None).value != "allowed_tools":
        return "named", [_chosen_name(choice)]
    allowed = choice.field("allowed_tools") if choice.has("allowed_tools") else choice
    mode = allowed.optional("mode", "auto")
    if mode.value not in ("auto", "required"):
        raise mode.mismatch("`auto` or `required`")
    return mode.value, list(dict.fromkeys(map(_chosen_name, allowed.field("tools").items())))


def _chosen_name(tool: Entry) -> str:
    return _unwrapped(tool).field("name").text()
