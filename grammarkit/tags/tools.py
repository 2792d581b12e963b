"""The grammar of a reply that may call tools: each tool's arguments, in the format's envelope."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from grammarkit.expressions.built import Built
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.parts.building import build
from grammarkit.parts.tree import Leaf, Part
from grammarkit.report import brief
from grammarkit.tags.assembly import Assembly, check_size
from grammarkit.tags.definitions import Tool, read_choice, read_tools
from grammarkit.tags.envelopes import Calls, Format
from grammarkit.tags.formats import call_format
from grammarkit.tags.shared import Shared
from grammarkit.tags.styles import Setting


def build_tools(
    tools: Sequence[Any],
    format: str,
    tool_choice: Any,
    parallel: bool,
    limits: Limits,
    options: SchemaOptions,
) -> Built:
    """`tools` are OpenAI, Anthropic or MCP definitions. Locations are pointers into that list."""
    assembly, form = Assembly(limits, options), call_format(format)
    check_size(tool_choice, limits)
    defined = read_tools(tools, assembly)
    choice = read_choice(tool_choice, list(defined), parallel)
    arguments: dict[str, Part] = {}
    for name in choice.names:
        tool = defined[name]
        if form.names is not None and not re.fullmatch(form.names, name):
            message = f"{tool.subject}the format {brief(format)} cannot write this name"
            assembly.report.fail(tool.name.error(message, "use letters, digits, `_` and `-`"))
        if part := _arguments(tool, form, assembly):
            built = part.as_built()
            arguments[name] = Leaf(built._replace(names=[*built.names, (built.root, name)]), limits)
    assembly.report.raise_errors()
    reply = form.reply(Calls(arguments, form.style, choice.parallel), choice.may_talk)
    return build(reply, limits)._replace(warnings=assembly.report.warnings)


def _arguments(tool: Tool, form: Format, assembly: Assembly) -> Shared | None:
    setting = Setting(assembly.limits, assembly.options.whitespace, form.string_excludes, is_call=True)
    if tool.grammar is None:
        return assembly.schema(tool.schema, form.style, setting, tool.subject)
    from grammarkit.llguidance import build_llguidance, build_rust_regex

    source = tool.grammar.value
    read = (
        partial(build_rust_regex, source)
        if tool.syntax == "regex"
        else partial(build_llguidance, source, "start")
    )
    key = assembly.key(("custom", tool.syntax), source)
    if (text := assembly.part(tool.grammar, key, partial(read, assembly.limits), tool.subject)) is None:
        return None
    return assembly.schema(tool.schema, form.style, setting._replace(text=text.as_built()), tool.subject)
