"""Every format, there and back."""

import ast
import functools
import json
import pickle
import random
import re

import jsonschema
import pytest

import grammarkit as gk
from grammarkit.tags.formats import FORMATS
from tests.tags.shapes import Toy, walk
from tests.tags.writers import INTEGER, SCHEMAS, STRING, WRITERS, N, record, tools_of, value_for

TOOLS = tools_of(SCHEMAS)
PIECES = [
    "a",
    " ",
    "\n",
    '"',
    "'",
    "\\",
    "\\n",
    "é😀",
    "5",
    "null",
    "[1]",
    "{",
    ")]",
    "&amp;",
    "<",
    "</",
    "\x01",
    ",",
]
every_format = pytest.mark.parametrize("format", FORMATS)


@functools.cache
def grammar(format, tool_choice="auto", parallel=True):
    return gk.Grammar.from_tools(TOOLS, format, tool_choice, parallel)


def markers(format):
    """Those of a call that has each kind of element."""
    text = WRITERS[format]([("go", {"k": "v", "list": ["v"]})])
    return sorted({*re.findall(r"<[^<>]*>|\[[A-Z_]+\]|｜DSML｜", text), *[N][: N in text], '{"name": '})


def special_tokens(format):
    return [marker for marker in markers(format) if not re.search(r"[\s=]", marker)]


@every_format
def test_calls_are_accepted_and_read_back(format):
    rng, write = random.Random(format), WRITERS[format]
    pieces = PIECES + markers(format)

    def string():
        text = "".join(rng.choices(pieces, k=rng.randrange(5)))
        return string() if any(banned in text for banned in write.banned) else text

    for _ in range(40):
        names = rng.choices(list(SCHEMAS), k=rng.randint(1, 3))
        calls = [(name, value_for(SCHEMAS[name], rng, string)) for name in names]
        text = write(calls)
        assert grammar(format).accepts(text) and grammar(format, "required").accepts(text), text
        assert grammar(format, "required", False).accepts(text) == (len(calls) == 1)
        assert not grammar(format, "none").accepts(text)
        assert json.dumps(gk.parse_tool_calls(text, format, tools=TOOLS)) == json.dumps(["", calls]), text


@every_format
def test_wrong_calls_are_refused(format):
    write = WRITERS[format]
    wrong = [("go", {}), ("search", {}), ("search", {"limit": 51}), ("search", {"limit": 1, "other": 1})]
    wrong += [("search", {"limit": 1, "order": "any"}), ("search.all-2", {"rows": [{"id": "x"}]})]
    for banned in write.banned:
        wrong += [
            ("write_file", {"path": "", "text": f"a{banned}b"}),
            ("search", {"limit": 1, "labels": [banned]}),
        ]
    assert [call for call in wrong if grammar(format, "required").accepts(write([call]))] == []


@every_format
def test_text_and_cuts(format):
    call = WRITERS[format]([("write_file", {"path": "a", "text": "b c"})])
    talk = "See [1], <b> or {x}.\n"
    if format == "harmony":
        messages = [("analysis", "Hm"), ("final", talk)]
        talk = "".join(f"<|channel|>{to}<|message|>{text}<|end|><|start|>assistant" for to, text in messages)
    assert grammar(format).accepts(talk + call) and not grammar(format, "required").accepts(talk + call)
    assert gk.parse_tool_calls(talk + call, format) == (
        "See [1], <b> or {x}.",
        [("write_file", {"path": "a", "text": "b c"})],
    )
    assert gk.parse_tool_calls(" Hello ", format) == ("Hello", [])
    with pytest.raises(ValueError, match=r"the tool call at line 2, .* is malformed or cut short"):
        gk.parse_tool_calls(talk + call[: call.index("b c") + 1], format)


@every_format
@pytest.mark.parametrize("tool_choice", ["auto", "required"])
def test_every_output_parses_to_valid_calls(format, tool_choice):
    toy = Toy(special=special_tokens(format), words=['{"name": ', "[stop(", "search", "write_file"])
    compiled = gk.compile(pickle.loads(pickle.dumps(grammar(format, tool_choice))), toy.vocabulary)
    favourites, called = [*range(256, len(toy.tokens) - 1), *b'<"}]'], 0
    texts = [toy.decode(walk(compiled, random.Random(seed), 250, favourites)) for seed in range(4)]
    for text in texts + [compiled.grammar.sample(seed) for seed in range(15)]:
        assert compiled.grammar.accepts(text)
        calls = gk.parse_tool_calls(text, format, tools=TOOLS).calls
        assert calls or tool_choice == "auto"
        for name, arguments in calls:
            jsonschema.validate(arguments, SCHEMAS[name])
            called += 1
    assert called


@every_format
def test_each_marker_may_be_a_special_token(format):
    special = (
        [N] if format == "minimax_m3" else [name for name in special_tokens(format) if name[1:3] != "/｜"]
    )
    toy = Toy(special=special)
    text = WRITERS[format]([("search", {"limit": 1, "order": "new", "labels": ["a"]})])
    pieces = re.split(f"({'|'.join(map(re.escape, special)) or '(?!)'})", text)
    assert toy.accepts(grammar(format), *([piece] if piece in special else piece for piece in pieces))


def test_pythonic_calls_are_python():
    source = gk.Grammar.from_tools(tools_of({"go": {}}), "pythonic", "required", parallel=False)
    for seed in range(200):
        text = source.sample(seed)
        [(_, arguments)] = gk.parse_tool_calls(text, "pythonic").calls
        if not any(key in ("as", "if", "in", "is", "or") for key in arguments):
            [call] = ast.parse(re.sub(r"<\|python_\w+\|>", "", text), mode="eval").body.elts
            assert {word.arg: ast.literal_eval(word.value) for word in call.keywords} == arguments


TEXT_OR_NUMBER = {"anyOf": [record(["v", "is"], v=STRING, **{"is": {"const": "text"}}), record(v=INTEGER)]}


@pytest.mark.parametrize("format", ["glm_4_7", "qwen_3_coder", "minimax", "minimax_m3"])
@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        (record(a=STRING, b=INTEGER), {"b": 1, "a": "1"}),
        (record(a={"anyOf": [STRING, {"type": "integer", "minimum": 10}]}), {"a": "5"}),
        (record(a={"anyOf": [STRING, {"type": "integer", "minimum": 10}]}), {"a": 50}),
        (record(a={"type": ["string", "null"]}), {"a": None}),
        (record(a={}, b={}, c={}), {"a": '"quoted"', "b": "NaN", "c": [1, {"k": True}]}),
        ({**record(a={"$ref": "#/$defs/n"}), "$defs": {"n": INTEGER}}, {"a": 1}),
        (TEXT_OR_NUMBER, {"v": "5", "is": "text"}),
        (TEXT_OR_NUMBER, {"v": 5}),
        (record(a={"type": "integer", "maximum": 3}, b=INTEGER), {"a": 9, "unknown": "1", "b": 2}),
    ],
)
def test_the_tools_give_bare_values_their_types(format, schema, arguments):
    text = WRITERS[format]([("go", arguments)])
    assert json.dumps(gk.parse_tool_calls(text, format, tools=tools_of({"go": schema})).calls) == json.dumps(
        [("go", arguments)]
    )


def test_without_the_tools_a_bare_value_is_a_string():
    assert gk.parse_tool_calls(WRITERS["glm_4_7"]([("go", {"a": 1})]), "glm_4_7").calls == [
        ("go", {"a": "1"})
    ]


def test_harmony_is_read_without_its_end_token_and_in_its_other_spellings():
    text = "<|channel|>commentary to=functions.go <|constrain|>json<|message|>{}"
    assert gk.parse_tool_calls(text, "harmony").calls == [("go", {})]
    assert gk.parse_tool_calls("<|channel|>final<|message|>Hi", "harmony") == ("Hi", [])


def test_a_name_that_a_format_cannot_write():
    with pytest.raises(gk.GrammarError, match="tool 'a>b': the format 'mimo' cannot write") as caught:
        gk.Grammar.from_tools([*TOOLS, {"name": "a>b"}], "mimo")
    assert caught.value.location == "#/4/name"


def test_anthropic_can_disable_parallel_calls():
    one, two = (WRITERS["hermes"]([("stop", {})] * count) for count in (1, 2))
    for kind in ("auto", "any"):
        source = gk.Grammar.from_tools(TOOLS, tool_choice={"type": kind, "disable_parallel_tool_use": True})
        assert source.accepts(one) and not source.accepts(two)
