"""The grammar of a reply that may call tools."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from string import ascii_letters, digits
from typing import Any

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.built import Built
from grammarkit.expressions.dispatch import Route, text_dispatch
from grammarkit.expressions.markers import marked_text, marked_texts
from grammarkit.expressions.ranges import ranges_of
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.report import brief, suggestion
from grammarkit.schema.lowering.styles import Writer
from grammarkit.schema.strings.spelling import quoted
from grammarkit.schema.values.shapes import Objects
from grammarkit.tags.assembly import Assembly, as_plain_data, check_size
from grammarkit.tags.calls import ARGUMENTS, BARE_NAME, CALL_ID, CallFormat, call_format
from grammarkit.tags.entry import Entry

_SCHEMA_FIELDS = ("parameters", "inputSchema", "input_schema")
_NO_ARGUMENTS = {"type": "object", "additionalProperties": False}
_MODES = ("auto", "required", "none")
_CALL_ID_LENGTH = 9


def build_tools(
    tools: Sequence[Any],
    format: str,
    tool_choice: Any,
    parallel: bool,
    limits: Limits,
    options: SchemaOptions,
) -> Built:
    """`tools` are OpenAI or MCP definitions. Locations are pointers into that list."""
    assembly = Assembly(limits, options)
    form = call_format(format)
    if not isinstance(parallel, bool):
        raise GrammarError(f"parallel must be True or False, not {brief(parallel)}")
    definitions = [as_plain_data(tool) for tool in tools]
    check_size([definitions, tool_choice], limits)
    schemas = _read_tools(Entry(definitions), assembly)
    mode, names = _read_choice(tool_choice, list(schemas))
    parallel = parallel and mode != "named"
    arguments = {name: assembly.schema(schemas[name], _objects, _subject(name)) for name in names}
    assembly.names += [(expr, name) for name, expr in arguments.items()]
    routes = _blocks(assembly.pool, form, arguments, parallel)
    several_blocks = parallel and not form.in_array
    if mode in ("auto", "none"):
        return assembly.finish(text_dispatch(assembly.pool, routes, limits, loop=several_blocks))
    return assembly.finish(_only_blocks(assembly.pool, form, routes, several_blocks))


def _subject(name: str) -> str:
    return f"tool {brief(name)}: "


def _read_tools(tools: Entry, assembly: Assembly) -> dict[str, Entry]:
    """The schema of each tool's arguments, by its name."""
    schemas: dict[str, Entry] = {}
    for tool in tools.items():
        with assembly.carrying_on():
            if callable(tool.value):
                hint = 'write {"name": ..., "parameters": ...}; the parameters may be a function or a class'
                raise tool.error(f"expected a tool's definition, not {brief(tool.value)}", hint)
            kind = tool.optional("type", "function")
            # Anthropic's `custom` is a function. OpenAI's takes free text, and has no schema.
            if kind.value != "function" and not (kind.value == "custom" and tool.has("input_schema")):
                subject = _subject(tool.value.get("name", kind.value))
                raise kind.error(f"{subject}only tools of the type `function` have a schema to enforce")
            function = _function_of(tool)
            name = function.field("name").text(empty=False)
            if name in schemas:
                raise function.field("name").error(f"{_subject(name)}an earlier tool has this name")
            schemas[name] = _schema_of(function, name, assembly)
    if len(schemas) < len(tools.value):
        assembly.report.raise_errors()
    return schemas


def _function_of(tool: Entry) -> Entry:
    """OpenAI wraps a definition or a choice in `function`, and the others do not."""
    return tool.field("function") if tool.has("function") else tool


def _schema_of(function: Entry, name: str, assembly: Assembly) -> Entry:
    for field in filter(function.has, _SCHEMA_FIELDS):
        return function.field(field)
    for field in function.fields():
        if field not in _SCHEMA_FIELDS and (hint := suggestion(field, _SCHEMA_FIELDS)):
            message = (
                f"{_subject(name)}the field {brief(field)} has no effect, so the tool takes no arguments"
            )
            assembly.report.warn(message, function.pointer, hint)
    return Entry(_NO_ARGUMENTS, function.pointer)


def _read_choice(tool_choice: Any, names: list[str]) -> tuple[str, list[str]]:
    """One of `_MODES` or "named", and the tools that may be called."""
    try:
        mode, chosen = _choice(Entry(as_plain_data(tool_choice), "tool_choice"), names)
    except GrammarError as error:
        raise GrammarError(f"{error.location}: {error.message}") from None
    known = set(names)
    for name in chosen:
        if name not in known:
            hint = suggestion(name, [*names, *_MODES]) or f"use {', '.join(_MODES)} or a tool's name"
            raise GrammarError(f"tool_choice names the tool {brief(name)}, which is not defined", hint=hint)
    if mode == "required" and not chosen:
        raise GrammarError("tool_choice requires a call, but there is no tool")
    return mode, chosen


def _choice(choice: Entry, names: list[str]) -> tuple[str, list[str]]:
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
    return _function_of(tool).field("name").text()


def _objects(writer: Writer) -> Expr:
    """Arguments are an object, even where the schema, like `{}`, would allow other values too."""
    kinds = {type(shape) for shape in writer.shapes(writer.root)}
    if kinds <= {Objects}:
        return writer.json(writer.root)
    if Objects not in kinds:
        raise GrammarError("the arguments of a call are an object, and this schema allows none")
    return writer.json(writer.of_type(writer.root, "object"))


def _maybe(pool: Pool, text: str) -> Expr:
    return pool.alt([EMPTY, pool.literal(text.encode())])


def _call_id(pool: Pool) -> Expr:
    return pool.repeat(pool.characters(ranges_of(ascii_letters + digits)), _CALL_ID_LENGTH, _CALL_ID_LENGTH)


def _call_after_head(pool: Pool, form: CallFormat, arguments: dict[str, Expr], indent: str = "") -> Expr:
    """What follows `{"name":` in a call of any of the tools."""
    space = _maybe(pool, " ")

    def key(name: str) -> Expr:
        gap = pool.literal(indent.encode()) if indent else space
        return pool.concat([pool.literal(b","), gap, pool.literal(quoted(name) + b":"), space])

    before, ending = key(form.arguments_key), pool.literal(b"\n}" if indent else b"}")
    if form.in_array:
        ending = pool.alt(
            [ending, pool.concat([key("id"), pool.literal(b'"'), _call_id(pool), pool.literal(b'"}')])]
        )
    named = [(quoted(name).decode(), pool.concat([before, values])) for name, values in arguments.items()]
    return pool.concat([space, marked_texts(pool, named), ending])


def _named_blocks(pool: Pool, form: CallFormat, arguments: dict[str, Expr], parallel: bool) -> Expr:
    """What follows the first marker in `[TOOL_CALLS]name[ARGS]{...}[TOOL_CALLS]...`."""
    call_id = pool.alt([EMPTY, pool.concat([marked_text(pool, CALL_ID), _call_id(pool)])])
    between = pool.concat([call_id, marked_text(pool, ARGUMENTS)])
    call = pool.alt(
        [
            pool.concat([pool.literal(name.encode()), between, values])
            for name, values in arguments.items()
            if BARE_NAME.fullmatch(name)
        ]
    )
    another = pool.concat([marked_text(pool, form.marker), call]) if parallel else NOTHING
    return pool.concat([call, pool.repeat(another, 0, None)])


def _blocks(pool: Pool, form: CallFormat, arguments: dict[str, Expr], parallel: bool) -> list[Route]:
    """Each way to begin a block, with the rest of the block. With no tool to call, the rest is `NOTHING`."""
    after_head = _call_after_head(pool, form, arguments)
    calls = pool.concat([pool.words([head.encode() for head in form.heads]), after_head])
    if form.indent:
        heads = ["{" + form.indent + head[1:].replace(", ", "," + form.indent) for head in form.heads]
        after = _call_after_head(pool, form, arguments, form.indent)
        calls = pool.alt([calls, pool.concat([pool.words([head.encode() for head in heads]), after])])
    if form.in_array:
        another = pool.concat([pool.literal(b","), _maybe(pool, " "), calls]) if parallel else NOTHING
        calls = pool.concat([pool.literal(b"["), calls, pool.repeat(another, 0, None), pool.literal(b"]")])
    padding = _maybe(pool, form.padding)
    closing = pool.concat([padding, marked_text(pool, form.closer)]) if form.closer else EMPTY
    body = pool.concat([padding, calls, closing])
    if form.in_array:
        body = pool.alt([body, _named_blocks(pool, form, arguments, parallel)])
    routes = [Route(form.marker, body)]
    return routes if form.needs_marker else [*routes, *(Route(head, after_head) for head in form.heads)]


def _only_blocks(pool: Pool, form: CallFormat, routes: list[Route], several: bool) -> Expr:
    block = marked_texts(pool, [(route.trigger, route.body) for route in routes])
    if not several:
        return block
    separator = pool.words([separator.encode() for separator in form.separators])
    return pool.concat([block, pool.repeat(pool.concat([separator, block]), 0, None)])
