"""Each style on schemas beyond plain records, against `jsonschema`."""

import random

import jsonschema
import pytest

import grammarkit as gk
from tests.tags.shapes import Toy, grammar, schema, tag, walk
from tests.tags.writers import INTEGER, STRING, WRITERS, N, record, tools_of

# One format for each style.
FORMATS = [
    "qwen_3_coder",
    "mimo",
    "glm_4_7",
    "deepseek_v4",
    "kimi_k3",
    "cohere",
    "minimax_m3",
    "gemma_4",
    "pythonic",
]
TREE = record(["v"], v=INTEGER, below={"type": "array", "items": {"$ref": "#/$defs/tree"}, "maxItems": 2})
# A schema for one argument, with values that are valid and values that are not.
ARGUMENTS = [
    ({"type": "string", "minLength": 2, "maxLength": 3}, ["é<", "a\nb"], ["a", "abcd"]),
    ({"type": "string", "pattern": "^[a'\"\\\\]+$", "maxLength": 4}, ["a'\"\\"], ["b", "aaaaa"]),
    ({"type": "string", "format": "date"}, ["2024-02-29"], ["2023-02-29"]),
    ({"enum": ["it's", 1, None, [2]]}, ["it's", 1, None, [2]], ["its", 2, [1]]),
    (
        {"type": "array", "items": STRING, "uniqueItems": True, "minItems": 2},
        [["a", "b"]],
        [["a", "a"], ["a"]],
    ),
    ({"type": "array", "items": {"enum": [1, 2]}, "uniqueItems": True}, [[], [2, 1]], [[1, 2, 1]]),
    ({"type": "array", "prefixItems": [INTEGER], "items": {"const": "x"}}, [[1, "x"]], [["x"], [1, 2]]),
    ({"type": "array", "items": INTEGER, "contains": {"const": 3}}, [[1, 3]], [[1, 2], []]),
    (
        {"type": "object", "additionalProperties": INTEGER, "minProperties": 1},
        [{"a": 1, "b": 2}],
        [{}, {"a": "x"}],
    ),
    ({"$ref": "#/$defs/tree"}, [{"v": 1, "below": [{"v": 2, "below": []}]}], [{"v": 1, "below": [{}]}]),
]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("argument", "valid", "invalid"), ARGUMENTS)
def test_all_that_json_enforces(format, argument, valid, invalid):
    whole = record(["a"], a=argument) | {"$defs": {"tree": TREE}}
    tools = tools_of({"go": whole})
    source = gk.Grammar.from_tools(tools, format, "go")
    texts = {repr(value): WRITERS[format]([("go", {"a": value})]) for value in valid + invalid}
    if format == "pythonic" and "uniqueItems" in argument:  # where a string has only one spelling
        texts = {value: text.replace("'", '"') for value, text in texts.items()}
    assert [value for value, text in texts.items() if source.accepts(text)] == list(map(repr, valid))
    for text in [*(texts[repr(value)] for value in valid), *map(source.sample, range(8))]:
        [(_, arguments)] = gk.parse_tool_calls(text, format, tools=tools).calls
        jsonschema.validate(arguments, whole)


def test_excludes_hold_in_strings_and_keys_at_any_depth():
    inner = {
        "type": "object",
        "properties": {"bad": {}, "e": {"enum": ["ok", "bad"]}},
        "additionalProperties": True,
    }
    source = grammar(schema({"type": "array", "items": inner}, excludes=["bad", '"}']))
    assert source.accepts('[{"e": "ok", "k": ["ba d", "b\\u0061d"]}]') and source.accepts('[{"k": ""}]')
    texts = ['[{"bad": 1}]', '[{"e": "bad"}]', '[{"k": ["a bad"]}]', '[{"k": {"bade": 1}}]']
    assert not any(map(source.accepts, texts))
    short = grammar(schema({"type": "string", "maxLength": 3}, excludes=["b"]))
    assert short.accepts('"a\\né"') and not short.accepts('"aaaa"') and not short.accepts('"ab"')


@pytest.mark.parametrize("style", ["qwen_xml", "glm_xml", "cohere_xml"])
def test_a_bare_value_as_the_schema(style):
    text = grammar(tag("<", schema({"type": "string", "maxLength": 5}, style=style), "|>"))
    assert text.accepts('<"a"\n\\|>') and not text.accepts("<abcdef|>") and not text.accepts("<a|>b|>")
    assert grammar(schema({"enum": ["a", 1]}, style=style)).accepts("a")
    assert not grammar(schema({"enum": ["a", 1]}, style=style)).accepts('"a"')


def test_a_key_is_escaped_or_refused():
    tools = tools_of({"go": record(['a "<&>'], **{'a "<&>': INTEGER})})
    assert gk.parse_tool_calls(gk.Grammar.from_tools(tools, "cohere", "go").sample(0), "cohere").calls[0][
        1
    ].keys() == {'a "<&>'}
    for format in set(FORMATS) - {"cohere"}:
        with pytest.raises(
            gk.UnsupportedError, match=r"tool 'go': the style .* cannot write the `.` in the key"
        ):
            gk.Grammar.from_tools(tools, format)


def test_minimax_m3_warns_that_it_cannot_pair_an_undeclared_key():
    source = grammar(
        schema({"properties": {"a": INTEGER}, "additionalProperties": True}, style="minimax_m3_xml")
    )
    assert "closer" in source.warnings[0]
    assert source.accepts(f"{N}<a>1{N}</a>{N}<b>x{N}</b>") and not source.accepts(f"{N}<a>1{N}</b>")


def test_mimo_takes_no_line_breaks_round_a_value():
    content = schema(record(a={"const": "x"}), style="qwen_xml")
    for end, has_breaks in (("</function></tool_call>", False), ("\n</function>\n</tool_call>", True)):
        assert grammar(tag("", content, end)).accepts(f"<parameter=a>\nx\n</parameter>{end}") == has_breaks


def custom(syntax, definition):
    return {
        "type": "custom",
        "name": "run",
        "format": {"type": "grammar", "syntax": syntax, "definition": definition},
    }


NESTED = r"""start: "(" start ")" | STRING | start "<" start
STRING: /"[^"]*"/
"""


@pytest.mark.parametrize("format", ["hermes", *FORMATS])
@pytest.mark.parametrize(
    ("tool", "valid", "invalid"),
    [
        (
            custom("regex", r"""[a-z]{1,3}\n["'\\]\p{Greek}+"""),
            ['ab\n"λ', "a\n\\λμ", "a\n'λ"],
            ["ab", 'abcd\n"λ'],
        ),
        (custom("lark", NESTED), ['("a\\"<"\n")', '""'], ['("a"', "a"]),
        ({"type": "custom", "custom": {"name": "run"}}, ["any\ntext"], []),
        (
            {
                "type": "custom",
                "custom": {
                    "name": "run",
                    "format": {"type": "grammar", "grammar": custom("regex", "a+")["format"]},
                },
            },
            ["aa"],
            ["b"],
        ),
    ],
    ids=["regex", "lark", "text", "chat"],
)
def test_custom_tools(format, tool, valid, invalid):
    source = gk.Grammar.from_tools([tool], format, {"type": "custom", "name": "run"})
    texts = {value: WRITERS[format]([("run", {"input": value})]) for value in valid + invalid}
    assert [value for value, text in texts.items() if source.accepts(text)] == valid
    for text in [*map(texts.get, valid), *map(source.sample, range(5))]:
        [(_, arguments)] = gk.parse_tool_calls(text, format, tools=[tool]).calls
        assert source.accepts(WRITERS[format]([("run", arguments)])) or format == "pythonic"
        assert arguments["input"] in valid or text not in texts.values()


def test_a_custom_tool_cannot_write_what_ends_its_input():
    for definition in ("start: /.*/", NESTED):
        source = gk.Grammar.from_tools([custom("lark", definition)], "glm_4_7")
        assert source.accepts(WRITERS["glm_4_7"]([("run", {"input": '"</arg_key>"'})]))
        assert not source.accepts(WRITERS["glm_4_7"]([("run", {"input": '"</arg_value>"'})]))
    xml = custom("lark", 'start: "</" name ">"\nname: "(" name ")" | /[a-z_]+/')
    with pytest.raises(gk.UnsupportedError, match="tool 'run': the grammar is recursive and can spell"):
        gk.Grammar.from_tools([xml], "glm_4_7")


def test_a_fault_in_a_custom_tool_has_its_place():
    with pytest.raises(gk.GrammarError, match="tool 'run': line 2, column 4: ") as caught:
        gk.Grammar.from_tools([custom("lark", "start: a\na: b")])
    assert caught.value.location == "#/0/format/definition"


@pytest.mark.parametrize("format", ["glm_4_7", "gemma_4", "cohere", "minimax_m3", "pythonic"])
def test_masks_keep_items_and_keys_distinct_within_a_budget(format):
    letters = {
        "type": "array",
        "items": {"type": "string", "pattern": "^[a<]?$"},
        "uniqueItems": True,
        "minItems": 2,
    }
    whole = record(["a"], a=letters) | {"additionalProperties": {"type": "boolean"}, "minProperties": 3}
    tools = tools_of({"go": whole})
    toy = Toy(special=['<|"|>', "</arg_key>", N], words=["a<", 'a"', "a:", "a=", "a>"])
    compiled = gk.compile(gk.Grammar.from_tools(tools, format, "go", key_order="any"), toy.vocabulary)
    for seed in range(3):
        ids = walk(
            compiled, random.Random(seed), compiled.min_tokens + 9 * seed, range(256, len(toy.tokens) - 1)
        )
        jsonschema.validate(
            gk.parse_tool_calls(toy.decode(ids), format, tools=tools).calls[0].arguments, whole
        )
