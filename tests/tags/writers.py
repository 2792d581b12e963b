"""Each format as its model's chat template writes it, with no code of the library's; and values to write."""

import html
import json

N = "]<]minimax[>["


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def bare(value):
    return value if isinstance(value, str) else dumps(value)


def type_of(value):
    names = {str: "string", bool: "boolean", type(None): "null", list: "array", dict: "object"}
    return names.get(type(value), "number")


def each(template, joined="", **fields):
    def write(arguments):
        return joined.join(
            template.format(k=key, v=bare(value), **{name: of(value) for name, of in fields.items()})
            for key, value in arguments.items()
        )

    return write


def deepseek(element):
    entry = f'<｜DSML｜{element} name="{{k}}" string="{{s}}">{{v}}</｜DSML｜{element}>'
    return each(entry, "\n", s=lambda value: dumps(isinstance(value, str)))


def cohere(value):
    if not isinstance(value, dict | list):
        return bare(value)
    labels = {"string": "raw", "array": "list", "object": "dict"}
    pairs = value.items() if isinstance(value, dict) else [(None, item) for item in value]
    return "".join(
        "<cofl:value"
        + ("" if key is None else f' name="{html.escape(key)}"')
        + f' type="{labels.get(type_of(inner), "json")}">{cohere(inner)}</cofl:value>'
        for key, inner in pairs
    )


def minimax_m3(value):
    if not isinstance(value, dict | list):
        return bare(value)
    pairs = value.items() if isinstance(value, dict) else [("item", item) for item in value]
    return "".join(f"{N}<{key}>{minimax_m3(inner)}{N}</{key}>" for key, inner in pairs)


def gemma(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{gemma(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(gemma, value)) + "]"
    return f'<|"|>{value}<|"|>' if isinstance(value, str) else dumps(value)


def keywords(arguments):
    return ", ".join(f"{key}={value!r}" for key, value in arguments.items())


def reply(call, arguments=dumps, section="@", joined="", banned=()):
    """`call` holds NAME and ARGS, and `section` an @ for the calls. No string can hold a banned text."""

    def write(calls):
        before, after = call.split("ARGS", 1) if "[ARGS]" not in call else (call, "")
        texts = (before.replace("NAME", name) + arguments(values) + after for name, values in calls)
        return section.replace("@", joined.join(texts))

    write.banned = banned
    return write


def dsml(section, invoke, parameter):
    return reply(
        f'<｜DSML｜{invoke} name="NAME">\nARGS\n</｜DSML｜{invoke}>\n',
        deepseek(parameter),
        f"<｜DSML｜{section}>\n@</｜DSML｜{section}>",
        banned=[f"</｜DSML｜{parameter}>"],
    )


HERMES = reply('<tool_call>\n{"name": "NAME", "arguments": ARGS}\n</tool_call>', joined="\n")
LLAMA = reply('{"name": "NAME", "parameters": ARGS}', joined="\n")
QWEN_XML = reply(
    "<tool_call>\n<function=NAME>\nARGS\n</function>\n</tool_call>",
    each("<parameter={k}>\n{v}\n</parameter>", "\n"),
    joined="\n",
    banned=["</parameter>"],
)
DEEPSEEK_CALLS = "<｜tool▁calls▁begin｜>@<｜tool▁calls▁end｜>"
WRITERS = {
    "hermes": HERMES,
    "qwen": HERMES,
    "qwen_3": HERMES,
    "llama3": LLAMA,
    "llama": LLAMA,
    "mistral": reply("[TOOL_CALLS]NAME[ARGS]"),
    "pythonic": reply("NAME(ARGS)", keywords, "[@]", ", "),
    "exaone": reply('<tool_call>{"name": "NAME", "arguments": ARGS}</tool_call>'),
    "qwen_3_5": QWEN_XML,
    "qwen_3_coder": QWEN_XML,
    "mimo": reply(
        "<tool_call><function=NAME>ARGS</function></tool_call>",
        each("<parameter={k}>{v}</parameter>"),
        banned=["</parameter>"],
    ),
    "kimi": reply(
        "<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>ARGS<|tool_call_end|>",
        section="<|tool_calls_section_begin|>@<|tool_calls_section_end|>",
    ),
    "kimi_k3": reply(
        '<|open|>call tool="NAME" index="1"<|sep|>ARGS<|close|>call<|sep|>',
        each('<|open|>argument key="{k}" type="{t}"<|sep|>{v}<|close|>argument<|sep|>', t=type_of),
        "<|close|>response<|sep|><|open|>tools<|sep|>@<|close|>tools<|sep|><|close|>message<|sep|>",
        banned=["<|open|>", "<|close|>", "<|sep|>"],
    ),
    "deepseek_r1": reply(
        "<｜tool▁call▁begin｜>function<｜tool▁sep｜>NAME\n```json\nARGS\n```<｜tool▁call▁end｜>",
        section=DEEPSEEK_CALLS,
        joined="\n",
    ),
    "deepseek_v3_1": reply(
        "<｜tool▁call▁begin｜>NAME<｜tool▁sep｜>ARGS<｜tool▁call▁end｜>", section=DEEPSEEK_CALLS
    ),
    "deepseek_v3_2": dsml("function_calls", "invoke", "parameter"),
    "deepseek_v4": dsml("tool_calls", "invoke", "parameter"),
    "deepseek_v4_1": dsml(" calls", " invoke", " parameter"),
    "harmony": reply(
        " to=functions.NAME<|channel|>commentary json<|message|>ARGS<|call|>", joined="<|start|>assistant"
    ),
    "minimax": reply(
        '<invoke name="NAME">\nARGS\n</invoke>\n',
        each('<parameter name="{k}">{v}</parameter>', "\n"),
        "<minimax:tool_call>\n@</minimax:tool_call>",
        banned=["</parameter>"],
    ),
    "minimax_m3": reply(
        f'{N}<invoke name="NAME">ARGS{N}</invoke>\n',
        minimax_m3,
        f"{N}<tool_call>\n@{N}</tool_call>",
        banned=[N],
    ),
    "glm_4_7": reply(
        "<tool_call>NAMEARGS</tool_call>",
        each("<arg_key>{k}</arg_key><arg_value>{v}</arg_value>"),
        banned=["</arg_value>"],
    ),
    "gemma_4": reply(
        "<|tool_call>call:NAMEARGS<tool_call|>",
        gemma,
        banned=['<|"|>', "<|channel>", "<channel|>", "<|tool_call>", "<tool_call|>"],
    ),
    "cohere": reply(
        '<cofl:tool_call id="0" name="NAME">ARGS</cofl:tool_call>',
        cohere,
        "<cofl:tool_calls>@</cofl:tool_calls>",
        banned=["</cofl:value>"],
    ),
}


def record(required=(), **properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


STRING, INTEGER = {"type": "string"}, {"type": "integer"}
SCHEMAS = {
    "write_file": record(["path", "text"], path=STRING, text=STRING, append={"type": "boolean"}),
    "search": record(
        ["limit"],
        limit={"type": "integer", "minimum": 1, "maximum": 50},
        weight={"type": "number"},
        order={"type": "string", "enum": ["new", "old", "7"]},
        after={"type": ["integer", "null"]},
        labels={"type": "array", "items": STRING},
    ),
    "search.all-2": record(
        rows={"type": "array", "items": record(["id"], id=INTEGER, note=STRING, item={"type": "boolean"})},
        grid={"type": "array", "items": {"type": "array", "items": INTEGER}},
        inner=record(name=STRING),
    ),
    "stop": record(),
}


def tools_of(schemas, **fields):
    return [
        {"type": "function", "function": {"name": n, "parameters": s, **fields}} for n, s in schemas.items()
    ]


def value_for(schema, rng, string):
    if "enum" in schema:
        return rng.choice(schema["enum"])
    match rng.choice(schema["type"]) if isinstance(schema["type"], list) else schema["type"]:
        case "object":
            return {
                key: value_for(inner, rng, string)
                for key, inner in schema["properties"].items()
                if key in schema["required"] or rng.random() < 0.6
            }
        case "array":
            return [value_for(schema["items"], rng, string) for _ in range(rng.randrange(3))]
        case "string":
            return string()
        case kind:
            options = {
                "integer": [1, 50],
                "number": [-0.5, 3, 1e-07],
                "boolean": [True, False],
                "null": [None],
            }
            return rng.choice(options[kind])
