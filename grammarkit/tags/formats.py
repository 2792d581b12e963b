"""How each family of models writes tool calls: an argument style in an envelope.

The names are XGrammar's, but for `hermes`, `qwen`, `llama3`, `mistral` and `pythonic`, and so are the markers
that free text excludes. The calls of those five look like this, with optional spaces and line breaks:

    hermes, qwen   <tool_call>{"name": ..., "arguments": ...}</tool_call>
    llama3         {"name": ..., "parameters": ...}, also with "type": "function" or after <|python_tag|>
    mistral        [TOOL_CALLS] and one array, or [TOOL_CALLS]name[ARGS]{...}
    pythonic       [name(key="value"), ...], where a name such as `a-b` or `from` is written as it is
"""

from __future__ import annotations

import re
from functools import cache, partial
from typing import Any

from grammarkit.core import Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.built import Built, include
from grammarkit.expressions.meter import metered
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.parts.tree import Choice, Leaf, Lenient, Literal, Part
from grammarkit.report import brief, suggestion
from grammarkit.tags.envelopes import BLANKS, Calls, Format, fixed, json_object, pattern, text
from grammarkit.tags.styles import JSON, MIMO, MINIMAX_M3, PYTHON, STYLES, Style

_THINK = ("<think>", "</think>")
_SPACE = Literal(" ").optional()
_NO_GAP = Lenient("", BLANKS)


def _tagged(
    style: Style,
    call: str,
    section: str = "{calls}",
    separator: str = "",
    kind: type[Format] = Format,
    **fields: Any,
) -> Format:
    """From the templates of a call and of any section round all calls. The first tag is the trigger."""
    before, between, after = re.split("{name}|{arguments}", call)
    opener, closer = section.split("{calls}")

    def block(calls: Calls) -> Part:
        one = fixed(before) + calls.bare(fixed(between)) + fixed(after)
        if not opener:
            return one
        return fixed(opener) + calls.several(one, Lenient(separator, BLANKS)) + _NO_GAP + fixed(closer)

    trigger = re.match(r".*?>(?!\[<)", opener or before)
    assert trigger is not None
    return kind(style, block, (trigger[0],), separators=() if opener else Format.separators, **fields)


def _json(opener: str, key: str, closer: str, **fields: Any) -> Format:
    """A call is a JSON object, spelt in just one way."""
    head = '{"name": '

    def block(calls: Calls) -> Part:
        call = json_object(head + calls.in_json(f', "{key}": ') + "}", key, () if opener else (head,))
        return fixed(opener) + call + _NO_GAP + fixed(closer) if opener else call

    return Format(JSON, block, (opener.strip() or head,), _THINK, names=None, **fields)


def _deepseek(style: str, section: str, invoke: str, **fields: Any) -> Format:
    call = f'<｜DSML｜{invoke} name="{{name}}">\n{{arguments}}</｜DSML｜{invoke}>\n'
    calls = f"<｜DSML｜{section}>\n{{calls}}</｜DSML｜{section}>"
    return _tagged(STYLES[style], call, calls, excludes=_THINK, lead="\n\n", **fields)


def _loose_object(
    calls: Calls, key: str, heads: tuple[str, ...], ending: Part | str = "}", gap: Part = _SPACE
) -> Part:
    """A call as a JSON object, with or without a space after each `:` and `,`."""
    return Choice(heads) + _SPACE + calls.in_json("," + gap + f'"{key}":' + _SPACE) + ending


def _hermes(calls: Calls) -> Part:
    line_break = Lenient(Literal("\n").optional(), BLANKS)
    call = json_object(_loose_object(calls, "arguments", ('{"name":',)), "arguments")
    return "<tool_call>" + line_break + call + line_break + "</tool_call>"


_LLAMA_SEPARATORS = ("; ", ";", "\n", "")
_LLAMA_HEADS = ('{"name":', '{"type": "function", "name":')


def _llama3(calls: Calls) -> Part:
    indent = "\n    "
    call = _loose_object(calls, "parameters", _LLAMA_HEADS)
    heads = tuple("{" + indent + head[1:].replace(", ", "," + indent) for head in _LLAMA_HEADS)
    indented = _loose_object(calls, "parameters", heads, "\n}", Literal(indent))
    marked = "<|python_tag|>" + json_object(call | indented, "parameters")
    return marked | json_object(call, "parameters", _LLAMA_HEADS)


def _mistral(calls: Calls) -> Part:
    """One array or, from version 11 of Mistral's tokenizer, each call by its name."""
    call_id = pattern("[a-zA-Z0-9]{9}")
    ending = ("," + _SPACE + '"id":' + _SPACE + '"' + call_id + '"').optional() + "}"
    array = "[" + calls.several(_loose_object(calls, "arguments", ('{"name":',), ending), "," + _SPACE) + "]"
    between = ("[CALL_ID]" + Lenient(call_id, pattern(r"\w+"))).optional() + "[ARGS]"
    named = calls.several(calls.bare(between, r"[^\s\[]+"), "[TOOL_CALLS]")
    return "[TOOL_CALLS]" + (named | json_object(_SPACE + array, "arguments"))


class _KimiK3(Format):
    """Text stands in a `response` block, whose opener may be in the prompt, and the calls come after that."""

    def reply(self, calls: Calls, may_talk: bool) -> Part:
        opener, closer = "<|open|>response<|sep|>", "<|close|>response<|sep|>"
        frame = (opener, closer, end := "<|close|>message<|sep|>")
        block = self.block(calls)
        rest = text(("<|open|>", "<|close|>")) + closer + block.optional() if may_talk else closer + block
        read = text((*frame, *self.triggers)).named("text").repeat(1, None, Choice([*frame, block]))
        return Lenient(Literal(opener).optional() + rest + end, read)


def _harmony_call(calls: Calls) -> Part:
    """The recipient stands before or after the channel. XGrammar has the type with no space too."""
    channel = Lenient("<|channel|>commentary", pattern(r"<\|channel\|>[a-z]+"))
    types, any_type = Choice([" <|constrain|>json", " json"]), pattern(r" ?(<\|constrain\|>)? ?(json)?")
    first = calls.bare(channel + Lenient(types, any_type) + "<|message|>")
    last = calls.bare(Lenient(types | "<|constrain|>json", any_type) + "<|message|>")
    recipient = Lenient(" to=functions.", pattern(r" ?to=functions\."))
    end = Lenient("<|call|>", Choice(["<|call|>", "<|end|>", ""]))
    return (recipient + first | channel + recipient + last) + end


class _Harmony(Format):
    """A reply is messages. The model reasons on the channel `analysis`, which a reader drops.

    It may do so first even where a call is required.
    """

    def reply(self, calls: Calls, may_talk: bool) -> Part:
        start, ends, call = "<|start|>assistant", ("<|end|>", "<|return|>"), self.block(calls)
        words = text((*ends, "<|start|>"), ("<|channel|>", "<|call|>"))
        end = Lenient(Choice(ends), Choice([*ends, ""]))  # The last is an end token, which decoding drops.
        analysis = "<|channel|>analysis<|message|>" + words + end
        channel = Lenient("final", Choice(["final", "commentary"]))
        final = "<|channel|>" + channel + "<|message|>" + words.named("text") + end
        talk = analysis | final if may_talk else analysis
        messages = (talk | call).repeat(1, None, start)
        if may_talk and calls.parallel:
            return Lenient(messages, Choice([start, ""]) + messages | text(("<|",)).named("text"))
        last = talk | call if may_talk else calls.several(call, start)
        return Lenient(talk + start, "").repeat() + last


_PYTHON_NAME = r"[A-Za-z_][A-Za-z0-9_.-]*"


def _pythonic(calls: Calls) -> Part:
    call, comma = calls.bare(Literal("("), _PYTHON_NAME) + ")", Lenient("," + _SPACE, pattern(r"\s*,\s*"))
    array = "[" + calls.several(call, comma) + Lenient("]", pattern(r"\s*,?\s*\]"))
    return array | "<|python_start|>" + array + "<|python_end|>"


class _Pythonic(Format):
    """A bracket begins the calls only if a name and `(` follow, so that text can hold brackets."""

    def talk(self) -> Part:
        return _text_without(rf"\[{_PYTHON_NAME}\(|<\|python_start\|>")


@cache
def _text_without(regex: str) -> Part:
    from grammarkit.syntax.regex import build_regex

    pool = Pool(DEFAULT_LIMITS)
    with metered(DEFAULT_LIMITS):
        every, some = (
            include(pool, build_regex(f"[^]*{one}", DEFAULT_LIMITS))[0] for one in ("", f"({regex})[^]*")
        )
    return Leaf(Built(pool, pool.lexeme(pool.subtract(every, some))), DEFAULT_LIMITS, lazy=True)


_HERMES = Format(JSON, _hermes, ("<tool_call>",), names=None)
_QWEN_XML = _tagged(
    STYLES["qwen_xml"],
    "<tool_call>\n<function={name}>\n{arguments}\n</function>\n</tool_call>",
    excludes=_THINK,
)
_DEEPSEEK_V3 = partial(
    _tagged, JSON, section="<｜tool▁calls▁begin｜>{calls}<｜tool▁calls▁end｜>", excludes=_THINK
)
_M3 = MINIMAX_M3

FORMATS: dict[str, Format] = {
    "hermes": _HERMES,
    "qwen": _HERMES,
    "llama3": Format(
        JSON, _llama3, ("<|python_tag|>", *_LLAMA_HEADS), separators=_LLAMA_SEPARATORS, names=None
    ),
    "mistral": Format(JSON, _mistral, ("[TOOL_CALLS]",), separators=(), ends_reply=True, names=None),
    "pythonic": _Pythonic(PYTHON, _pythonic, ("[",), separators=(), ends_reply=True, names=_PYTHON_NAME),
    "cohere": _tagged(
        STYLES["cohere_xml"],
        '<cofl:tool_call id="{id}" name="{name}">{arguments}</cofl:tool_call>',
        "<cofl:tool_calls>{calls}</cofl:tool_calls>",
        excludes=("<|START_THINKING|>", "<|END_THINKING|>"),
    ),
    "deepseek_r1": _DEEPSEEK_V3(
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>{name}\n```json\n{arguments}\n```<｜tool▁call▁end｜>",
        separator="\n",
    ),
    "deepseek_v3_1": _DEEPSEEK_V3("<｜tool▁call▁begin｜>{name}<｜tool▁sep｜>{arguments}<｜tool▁call▁end｜>"),
    "deepseek_v3_2": _deepseek("deepseek_xml", "function_calls", "invoke"),
    "deepseek_v4": _deepseek("deepseek_xml", "tool_calls", "invoke", ends_reply=True),
    "deepseek_v4_1": _deepseek("deepseek_v4_1_xml", " calls", " invoke", ends_reply=True),
    "exaone": _json("<tool_call>", "arguments", "</tool_call>"),
    "gemma_4": _tagged(
        STYLES["gemma"],
        "<|tool_call>call:{name}{arguments}<tool_call|>",
        excludes=("<|channel>", "<channel|>"),
        string_excludes=("<|channel>", "<channel|>", "<|tool_call>", "<tool_call|>"),
    ),
    "glm_4_7": _tagged(
        STYLES["glm_xml"],
        "<tool_call>{name}{arguments}</tool_call>",
        excludes=(*_THINK, "</tool_call>", "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>"),
    ),
    "harmony": _Harmony(JSON, _harmony_call, ("<|channel|>", " to=functions.")),
    "kimi": _tagged(
        JSON,
        "<|tool_call_begin|>functions.{name}:{id}<|tool_call_argument_begin|>{arguments}<|tool_call_end|>",
        "<|tool_calls_section_begin|>{calls}<|tool_calls_section_end|>",
        excludes=(*_THINK, "<|tool_call_begin|>"),
    ),
    "kimi_k3": _tagged(
        STYLES["kimi_k3_xml"],
        '<|open|>call tool="{name}" index="{id}"<|sep|>{arguments}<|close|>call<|sep|>',
        "<|open|>tools<|sep|>{calls}<|close|>tools<|sep|>",
        kind=_KimiK3,
        string_excludes=("<|open|>", "<|close|>", "<|sep|>"),
    ),
    "llama": _json("", "parameters", "", separators=_LLAMA_SEPARATORS),
    "mimo": _tagged(
        MIMO,
        "<tool_call><function={name}>{arguments}</function></tool_call>",
        excludes=(*_THINK, "</tool_call>", "<function="),
    ),
    "minimax": _tagged(
        STYLES["minimax_xml"],
        '<invoke name="{name}">\n{arguments}</invoke>\n',
        "<minimax:tool_call>\n{calls}</minimax:tool_call>",
        excludes=_THINK,
        lead="\n",
    ),
    "minimax_m3": _tagged(
        STYLES["minimax_m3_xml"],
        f'{_M3}<invoke name="{{name}}">{{arguments}}{_M3}</invoke>\n',
        f"{_M3}<tool_call>\n{{calls}}{_M3}</tool_call>",
        excludes=("<mm:think>", "</mm:think>", f"{_M3}</tool_call>", f"{_M3}<invoke", f"{_M3}</invoke>"),
    ),
    "qwen_3": _json("<tool_call>\n", "arguments", "\n</tool_call>"),
    "qwen_3_5": _QWEN_XML,
    "qwen_3_coder": _QWEN_XML,
}


def call_format(name: object) -> Format:
    if not isinstance(name, str) or name not in FORMATS:
        hint = f"{suggestion(name, FORMATS) or ''} the formats are {', '.join(FORMATS)}".strip()
        raise GrammarError(f"{brief(name)} is not a tool-call format", hint=hint)
    return FORMATS[name]
