"""XGrammar's built-in formats: ours compile, and what we write it accepts."""

import json
import re

import jsonschema
import pytest

import grammarkit as gk
from tests.tags.writers import SCHEMAS, WRITERS, record, tools_of

xgrammar = pytest.importorskip("xgrammar")

NAMES = sorted(WRITERS.keys() - {"hermes", "qwen", "llama3", "mistral", "pythonic"})
every_format = pytest.mark.parametrize("format", NAMES)


def builtin(format, tools, tool_choice, reasoning=False):
    tag = xgrammar.get_model_structural_tag(format, tools=tools, tool_choice=tool_choice, reasoning=reasoning)
    return tag.model_dump_json()


def judge(tag):
    compiler = xgrammar.GrammarCompiler(xgrammar.TokenizerInfo([]), max_threads=1, cache_enabled=False)
    compiled = compiler.compile_structural_tag(tag)

    def accepts(text):
        matcher = xgrammar.GrammarMatcher(compiled)
        return matcher.accept_string(text) and matcher.is_completed()

    return accepts


def test_these_are_all():
    with pytest.raises(ValueError, match="supported types") as caught:
        xgrammar.get_model_structural_tag("?")
    assert sorted(json.loads(str(caught.value).partition("types: ")[2].replace("'", '"'))) == NAMES


@every_format
@pytest.mark.parametrize("strict", [True, False])
def test_what_a_tag_writes(format, strict):
    tools = tools_of(SCHEMAS, strict=strict)
    tag = builtin(format, tools, "required")
    ours = gk.Grammar.from_structural_tag(tag)
    is_beyond_xgrammar = format == "minimax_m3" and not strict
    assert bool(ours.warnings) == is_beyond_xgrammar
    accepts = ours.accepts if is_beyond_xgrammar else judge(tag)
    for text in map(ours.sample, range(25)):
        assert accepts(text), text
        if strict:
            calls = gk.parse_tool_calls(text, format, tools=tools).calls
            assert calls or (format, text) == ("harmony", "")  # which that tag allows
            for name, arguments in calls:
                jsonschema.validate(arguments, SCHEMAS[name])


@every_format
def test_what_from_tools_writes(format):
    tools = tools_of(SCHEMAS)
    accepts = judge(builtin(format, tools, "auto", reasoning=format == "harmony"))
    # XGrammar has MiniMax close its thinking itself, and Kimi K3's prompt open the response.
    before = "\n</think>\n\n\n\n" if format == "minimax" else ""
    for tool_choice in ("auto", "required"):
        for text in map(gk.Grammar.from_tools(tools, format, tool_choice).sample, range(15)):
            text = text.removeprefix("<|open|>response<|sep|>")
            # It lacks the spellings that gpt-oss itself uses after a recipient.
            text = re.sub(r"(commentary to=functions\.[\w.-]+) (<\|constrain\|>)?", r"\1<|constrain|>", text)
            assert accepts(before + text), text


@every_format
def test_two_hundred_tools(format):
    schemas = {
        f"tool_{n}": record([f"a{n}"], **{f"a{n}": {"type": "string", "maxLength": 99}}) for n in range(200)
    }
    source = gk.Grammar.from_structural_tag(builtin(format, tools_of(schemas), "auto", reasoning=True))
    thinking = {"gemma_4": "<|channel>thought\n<channel|>", "cohere": "<|END_THINKING|>", "harmony": ""}
    thinking |= {"kimi_k3": "<|close|>think<|sep|><|open|>response<|sep|>", "minimax_m3": "</mm:think>"}
    before = thinking.get(
        format, "<think></think>" if format == "mimo" else "" if format == "llama" else "</think>\n\n"
    )
    assert source.accepts(before + WRITERS[format]([("tool_199", {"a199": "x"})]))
    assert not source.accepts(before + WRITERS[format]([("tool_199", {"a19": "x"})]))
