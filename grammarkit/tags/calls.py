"""How each family of models writes tool calls, and the way back from such a text to the calls."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from grammarkit.errors import GrammarError, Position
from grammarkit.report import brief


class CallFormat(NamedTuple):
    """A reply is free text and *blocks*. A block is `marker`, a call or an array of calls, and `closer`."""

    marker: str
    arguments_key: str
    closer: str = ""
    padding: str = ""
    """May stand after the marker and before the closer."""
    separators: tuple[str, ...] = ()
    """One of these stands between two blocks where there is no free text."""
    heads: tuple[str, ...] = ('{"name":',)
    """How a call begins, up to its name."""
    needs_marker: bool = True
    """If not, a head begins a block too."""
    indent: str = ""
    """After the marker, a call may also put each of its entries on a line, behind this."""
    in_array: bool = False
    """If so, the calls end the reply, and each may have an id. They are one array or, as Mistral writes them
    from version 11 of its tokenizer, one *named* block each: `marker`, name, `ARGUMENTS` and the object."""


CALL_ID, ARGUMENTS = "[CALL_ID]", "[ARGS]"
# A name that a named block can hold. The bracket tells it from an array.
BARE_NAME = re.compile(r"[^\s\[]+")
_NAMED = re.compile(rf"({BARE_NAME.pattern})(?:{re.escape(CALL_ID)}\w+)?{re.escape(ARGUMENTS)}")


_HERMES = CallFormat("<tool_call>", "arguments", closer="</tool_call>", padding="\n", separators=("\n", ""))
_FORMATS = {
    "hermes": _HERMES,
    "qwen": _HERMES,
    "llama3": CallFormat(
        "<|python_tag|>",
        "parameters",
        separators=("; ", ";", "\n", ""),
        heads=('{"name":', '{"type": "function", "name":'),
        needs_marker=False,
        indent="\n    ",
    ),
    "mistral": CallFormat("[TOOL_CALLS]", "arguments", padding=" ", in_array=True),
}


def call_format(name: object) -> CallFormat:
    if not isinstance(name, str) or name not in _FORMATS:
        raise GrammarError(f"{brief(name)} is not a tool-call format", hint=f"use {', '.join(_FORMATS)}")
    return _FORMATS[name]


class ToolCall(NamedTuple):
    """One call that a model asked for."""

    name: str
    arguments: dict[str, Any]


class ToolReply(NamedTuple):
    """A model's reply, taken apart."""

    content: str
    """The text outside the calls, without white space at its ends."""
    calls: list[ToolCall]


def parse_tool_calls(text: str, format: str = "hermes") -> ToolReply:
    """The calls in an output of `Grammar.from_tools` with the same format.

    Decode the output with its special tokens kept, since a marker may be one. Raises `ValueError` for a call
    that is malformed or cut short. The arguments are not checked against any schema.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a str, not {type(text).__name__}")
    form = call_format(format)
    openings = [re.escape(form.marker), *(f"(?={re.escape(h)})" for h in form.heads if not form.needs_marker)]
    opening = re.compile("|".join(openings))
    content: list[str] = []
    calls: list[ToolCall] = []
    offset = 0
    while found := opening.search(text, offset):
        between = text[offset : found.start()]
        if between not in form.separators or not calls:
            content.append(between)
        block, offset = _read_block(text, found.end(), form)
        calls += block
    return ToolReply("".join([*content, text[offset:]]).strip(), calls)


def _read_block(text: str, start: int, form: CallFormat) -> tuple[list[ToolCall], int]:
    """The calls that follow a marker, and where their block ends."""

    def malformed(cause: str) -> ValueError:
        return ValueError(f"the tool call at {Position.at(text, start)} {cause}")

    named = _NAMED.match(text, start) if form.in_array else None
    try:
        value, end = json.JSONDecoder().raw_decode(text, _after_blanks(text, named.end() if named else start))
    except (ValueError, RecursionError) as error:
        raise malformed(f"is not complete JSON: {error}") from None
    if named:
        value = {"name": named[1], form.arguments_key: value}
    if form.closer:
        end = _after_blanks(text, end)
        if not text.startswith(form.closer, end):
            raise malformed(f"does not end with {form.closer}")
    calls = []
    for call in value if form.in_array and isinstance(value, list) else [value]:
        match call:
            case {"name": str(name)} if isinstance(call.get(form.arguments_key), dict):
                calls.append(ToolCall(name, call[form.arguments_key]))
            case _:
                raise malformed(f"needs a string `name` and an object `{form.arguments_key}`")
    return calls, end + len(form.closer)


def _after_blanks(text: str, offset: int) -> int:
    while text[offset : offset + 1].isspace():
        offset += 1
    return offset
