import random

import jsonschema
import pydantic
import pytest

import grammarkit as gk
from tests.tags.shapes import POINT, Toy, walk

NOTE = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
SCHEMAS = {"go": POINT, "go_note": NOTE, "stop": {"maxProperties": 0}}
TOOLS = [
    {"type": "function", "function": {"name": "go", "description": "Move.", "parameters": POINT}},
    {"name": "go_note", "inputSchema": NOTE},
    {"type": "function", "name": "stop"},
]
FORMATS = ["hermes", "llama3", "mistral"]
GO, STOP = gk.ToolCall("go", {"x": 1}), gk.ToolCall("stop", {})

ONE_CALL = {
    "hermes": '<tool_call>\n{"name": "go", "arguments": {"x": 1}}\n</tool_call>',
    "llama3": '{"name": "go", "parameters": {"x": 1}}',
    "mistral": '[TOOL_CALLS][{"name": "go", "arguments": {"x": 1}}]',
}
TWO_CALLS = {
    "hermes": ONE_CALL["hermes"] + '\n<tool_call>{"name":"stop","arguments":{}}</tool_call>',
    "llama3": "<|python_tag|>"
    + ONE_CALL["llama3"]
    + '; {"type": "function", "name": "stop", "parameters": {}}',
    "mistral": '[TOOL_CALLS] [{"name": "go", "arguments": {"x": 1}}, {"name": "stop", "arguments": {}}]',
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("tool_choice", "parallel", "expected"),
    [
        ("auto", True, "text, one, both, two"),
        ("auto", False, "text, one, both"),
        ("required", True, "one, two"),
        ("required", False, "one"),
        ("none", True, "text"),
        (None, True, "text, one, both, two"),
        ("any", True, "one, two"),
        ({"type": "any"}, True, "one, two"),
        ({"type": "none"}, True, "text"),
        ({"type": "tool", "name": "go"}, True, "one"),
        ("go", True, "one"),
        ({"type": "function", "function": {"name": "go"}}, True, "one"),
        ({"type": "function", "name": "stop"}, True, ""),
        (
            {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": TOOLS[:1]}},
            True,
            "text, one, both",
        ),
        ({"type": "allowed_tools", "mode": "required", "tools": TOOLS}, True, "one, two"),
    ],
)
def test_tool_choice(format, tool_choice, parallel, expected):
    one = ONE_CALL[format]
    replies = {
        "text": "Hello",
        "one": one,
        "both": "Hello\n" + one,
        "two": TWO_CALLS[format],
        "unknown tool": one.replace("go", "went"),
        "wrong type": one.replace("1", '"1"'),
        "extra argument": one.replace("1", '1, "y": 2'),
        "cut short": one[:-1],
    }
    grammar = gk.Grammar.from_tools(TOOLS, format=format, tool_choice=tool_choice, parallel=parallel)
    assert ", ".join(name for name, reply in replies.items() if grammar.accepts(reply)) == expected


@pytest.mark.parametrize("format", FORMATS)
def test_parsing(format):
    assert gk.parse_tool_calls("Hello; {you}", format) == ("Hello; {you}", [])
    assert gk.parse_tool_calls("Hello\n" + TWO_CALLS[format], format) == ("Hello", [GO, STOP])
    for broken in (
        ONE_CALL[format][:-1],
        ONE_CALL[format].replace('"go"', "1"),
        ONE_CALL[format].replace("1", "[" * 10**5),
    ):
        with pytest.raises(ValueError, match="the tool call at line 2"):
            gk.parse_tool_calls("Hello\n" + broken, format)


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("mistral", '[TOOL_CALLS][{"name": "go", "arguments": {"x": 1}, "id": "a1B2c3D4e"}]'),
        ("mistral", '[TOOL_CALLS]go[CALL_ID]a1B2c3D4e[ARGS]{"x": 1}'),
        ("mistral", '[TOOL_CALLS]go[ARGS]{"x": 1}'),
        ("llama3", '<|python_tag|>{\n    "name": "go",\n    "parameters": {\n        "x": 1\n    }\n}'),
    ],
)
@pytest.mark.parametrize("tool_choice", ["auto", "required"])
def test_other_spellings_of_a_call(format, text, tool_choice):
    grammar = gk.Grammar.from_tools(TOOLS, format, tool_choice, parallel=False)
    assert grammar.accepts(text) and gk.parse_tool_calls(text, format) == ("", [GO])
    assert not any(
        map(grammar.accepts, [text + text, text.replace('"x"', '"y"'), text.replace("go", "stop")])
    )


def test_markers_inside_arguments_are_just_text():
    text = '<tool_call>{"name": "go_note", "arguments": {"text": "</tool_call><tool_call>"}}</tool_call>'
    assert gk.Grammar.from_tools(TOOLS, format="qwen").accepts(text)
    assert gk.parse_tool_calls(text, "qwen").calls == [("go_note", {"text": "</tool_call><tool_call>"})]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("tool_choice", ["auto", "required"])
def test_every_output_parses_to_valid_calls(format, tool_choice):
    markers = ["<tool_call>", "</tool_call>", "<|python_tag|>", "[TOOL_CALLS]", "[ARGS]", "[CALL_ID]"]
    toy = Toy(special=markers, words=['{"name":', '"}}', "<tool_", "call>"])
    compiled = gk.compile(gk.Grammar.from_tools(TOOLS, format, tool_choice), toy.vocabulary)
    called = set()
    for seed in range(30):
        ids = walk(compiled, random.Random(seed), 120, [*range(256, len(toy.tokens) - 1), ord("}")])
        calls = gk.parse_tool_calls(toy.decode(ids), format).calls
        assert calls or tool_choice == "auto"
        for name, arguments in calls:
            jsonschema.validate(arguments, SCHEMAS[name])
            called.add(name)
    assert called == set(SCHEMAS)


class Point(pydantic.BaseModel):
    x: int


class McpTool(pydantic.BaseModel):
    name: str
    input_schema: dict = pydantic.Field(alias="inputSchema")


@pytest.mark.parametrize(
    "tool",
    [
        {"name": "go", "parameters": Point},
        {"type": "custom", "name": "go", "input_schema": POINT},
        McpTool(name="go", inputSchema=POINT),
        {"name": "go", "parameters": {}},
        {"name": "go", "parameters": {"$ref": "#/$defs/a", "$defs": {"a": {"required": ["x"]}}}},
    ],
)
def test_other_definitions_and_arguments_are_always_an_object(tool):
    grammar = gk.Grammar.from_tools([tool], "llama3", "required")
    assert grammar.accepts(ONE_CALL["llama3"])
    assert not grammar.accepts('{"name": "go", "parameters": 1}')


def test_a_name_is_written_as_json():
    grammar = gk.Grammar.from_tools([{"name": 'é"'}], "llama3", "required")
    assert gk.parse_tool_calls(grammar.sample(0), "llama3").calls[0].name == 'é"'


@pytest.mark.parametrize(
    ("tool", "pointer", "words"),
    [
        ({"name": "bad", "inputSchema": {"type": "objet"}}, "/inputSchema/type", "tool 'bad': "),
        (
            {"function": {"name": "bad", "parameters": {"type": "string"}}},
            "/function/parameters",
            "tool 'bad': the",
        ),
        ({"name": "bad", "parameters": False}, "/parameters", "tool 'bad': no JSON value"),
        ({"name": "bad", "parameters": 3}, "/parameters", "tool 'bad': a schema is"),
        ({"name": "go"}, "/name", "tool 'go': an earlier tool"),
        ({"type": "web_search"}, "/type", "tool 'web_search': only"),
        ({"description": "Nameless."}, "", "`name` is missing"),
        ("go", "", "expected an object"),
        (
            {"type": "custom", "name": "bad", "format": {"type": "xml"}},
            "/format/type",
            "tool 'bad': expected",
        ),
        (Point, "", "may be a function or a class"),
    ],
)
def test_an_error_names_the_tool(tool, pointer, words):
    with pytest.raises(gk.GrammarError, match=words) as caught:
        gk.Grammar.from_tools([*TOOLS, tool])
    assert caught.value.location == "#/3" + pointer


def test_a_misspelt_schema_field_is_warned_of():
    (warning,) = gk.Grammar.from_tools([{"name": "go", "paramters": POINT}]).warnings
    assert "tool 'go'" in warning and "`parameters`" in warning


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": "gpt"}, "hermes, qwen, llama3, mistral"),
        ({"tool_choice": "stpo"}, "did you mean `stop`"),
        ({"tool_choice": {"type": "function"}}, "tool_choice: the field `name`"),
        ({"tool_choice": 1}, "tool_choice: expected an object"),
        ({"parallel": "no"}, "True or False"),
        ({"tools": [], "tool_choice": "required"}, "there is no tool"),
    ],
)
def test_wrong_options(options, words):
    with pytest.raises(gk.GrammarError, match=words):
        gk.Grammar.from_tools(**{"tools": TOOLS, **options})
