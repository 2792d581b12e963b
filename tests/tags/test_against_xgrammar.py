"""Our verdicts are XGrammar's, on generated tags and on the tags that it makes for real models."""

import json
import os
import random
from collections import Counter

import pytest

import grammarkit as gk
from tests.tags.generated import TOKENS, Generator
from tests.tags.shapes import ANY_TEXT, POINT, const, envelope, form, replays, schema, tag, token

xgrammar = pytest.importorskip("xgrammar")

TAGS = int(os.environ.get("GRAMMARKIT_GENERATED_TAGS", "300"))
TEXTS_PER_TAG = 20
END = len(TOKENS)


@pytest.fixture(scope="module")
def compiler():
    tokenizer = xgrammar.TokenizerInfo([*TOKENS, "<eos>"], stop_token_ids=[END])
    return xgrammar.GrammarCompiler(tokenizer, max_threads=1, cache_enabled=False)


@pytest.fixture(scope="module")
def vocabulary():
    return gk.Vocabulary([*(text.encode() for text in TOKENS), None], eos_token_ids=[END])


def peer_accepts_text(compiled, text):
    matcher = xgrammar.GrammarMatcher(compiled)
    return matcher.accept_string(text) and matcher.is_completed()


def peer_accepts_tokens(compiled, ids):
    matcher = xgrammar.GrammarMatcher(compiled)
    return all(map(matcher.accept_token, ids)) and matcher.is_completed()


def generated(by_token, name_token=TOKENS.index):
    """Tags as JSON, each with some outputs as lists of pieces."""
    for seed in range(TAGS):
        generator = Generator(
            random.Random(seed),
            by_token=by_token,
            schemas=not by_token,
            name_token=name_token if by_token else None,
        )
        format, write = generator.format(depth=1 + seed % 3)
        yield json.dumps(envelope(format)), [generator.mutated(write()) for _ in range(TEXTS_PER_TAG)]


def assert_both_verdicts_are_common(verdicts):
    assert min(verdicts[True], verdicts[False]) > TAGS * TEXTS_PER_TAG / 5, verdicts


def test_generated_tags_on_text(compiler):
    verdicts = Counter()
    for source, outputs in generated(by_token=False):
        ours, theirs = gk.Grammar.from_structural_tag(source), compiler.compile_structural_tag(source)
        for text in map("".join, outputs):
            verdict = ours.accepts(text)
            assert verdict == peer_accepts_text(theirs, text), (source, text)
            verdicts[verdict] += 1
    assert_both_verdicts_are_common(verdicts)


def test_generated_tags_on_tokens(compiler, vocabulary):
    verdicts = Counter()
    for (source, outputs), (named, _) in zip(generated(True), generated(True, name_token=str), strict=True):
        try:
            theirs = compiler.compile_structural_tag(source)
        except RuntimeError as error:
            assert "overlap" in str(error)  # of a trigger with the end of the tag round it
            continue
        by_id, by_name = (gk.compile(gk.Grammar.from_structural_tag(s), vocabulary) for s in (source, named))
        for pieces in outputs:
            ids = list(map(TOKENS.index, pieces))
            verdict = replays(by_id, ids)
            assert verdict == replays(by_name, ids) == peer_accepts_tokens(theirs, ids), (source, pieces)
            verdicts[verdict] += 1
    assert_both_verdicts_are_common(verdicts)


@pytest.mark.parametrize(
    ("format", "texts"),
    [
        (form("any_text", max_chars=2, excludes=["ab"]), ["", "éé", "ééé", "ab", "ba"]),
        (tag("<", form("any_text", max_chars=1), ">"), ["<>", "<é>", "<aa>", "<>>"]),
        (schema(POINT, max_whitespace_cnt=2), ['{"x":1}', '{  "x" :\n1}', '{   "x":1}', ' {"x":1}']),
        (schema({"properties": {"a": {}, "b": {}}}, any_order=True), ['{"b":1,"a":2}', '{"c":1}']),
        (form("grammar", grammar='start: "a"+ "b"', syntax="lark"), ["aab", "b"]),
        (form("dispatch", rules=[["ab", const("1")], ["abc", const("2")]]), ["ab1", "abc2", "abc", "abd"]),
        (form("dispatch", rules=[["ab", const("1")], ["b", const("2")]]), ["ab1", "ab2", "b2", "ab"]),
        ({"begin": "<", "content": {"value": "a"}, "end": ["", ">"]}, ["<a", "<a>", "<>"]),
    ],
)
def test_options(compiler, format, texts):
    source = json.dumps(envelope(format))
    ours, theirs = gk.Grammar.from_structural_tag(source), compiler.compile_structural_tag(source)
    assert [ours.accepts(text) for text in texts] == [peer_accepts_text(theirs, text) for text in texts]


@pytest.mark.parametrize(
    "format",
    [
        {},
        form("sequence", elements=[]),
        form("regex", pattern=""),
        form("repeat", min=2, max=1, content=ANY_TEXT),
        form("repeat", min=-1, max=1, content=ANY_TEXT),
        tag("<", ANY_TEXT, ""),
        tag("<", ANY_TEXT, []),
        token(-1),
        form("triggered_tags", triggers=["<"], tags=[tag("[", ANY_TEXT, "]")]),
        form("triggered_tags", triggers=["<", "<a"], tags=[tag("<a", ANY_TEXT, ">")]),
        form("triggered_tags", triggers=["<"], tags=[tag(token(1), ANY_TEXT, ">")]),
        form("token_triggered_tags", trigger_tokens=[1], tags=[tag("<", ANY_TEXT, ">")]),
        form("token_triggered_tags", trigger_tokens=[1], tags=[tag(token(2), ANY_TEXT, ">")]),
    ],
)
def test_both_refuse(compiler, format):
    source = json.dumps(envelope(format))
    with pytest.raises(RuntimeError):
        compiler.compile_structural_tag(source)
    with pytest.raises(gk.GrammarError):
        gk.Grammar.from_structural_tag(source)


@pytest.mark.parametrize(
    ("trigger", "rest", "end"),
    [
        ("<tool_call>", '\n{"name":"NAME", "arguments":', "}\n</tool_call>"),
        ("[TOOL_CALLS]", "NAME[ARGS]", ""),
        ("<|python_tag|>", '{"name":"NAME", "arguments":', "}"),
        ("<|action_start|> <|plugin|>", '\n{"name": "NAME", "parameters": ', "}<|action_end|>"),
        ("<｜tool▁call▁begin｜>", "NAME<｜tool▁sep｜>", "<｜tool▁call▁end｜>"),
    ],
)
@pytest.mark.parametrize("required", [False, True])
def test_legacy_tags_as_sglang_sends_them(compiler, trigger, rest, end, required):
    schemas = {"go": POINT, "goto": {}}  # A tool that is not strict gets the empty schema.
    structures = [
        {"begin": trigger + rest.replace("NAME", name), "schema": schemas[name], "end": end}
        for name in schemas
    ]
    ours = gk.Grammar.from_structural_tag(
        {"type": "structural_tag", "structures": structures, "triggers": [trigger], "at_least_one": required}
    )
    tags = [tag(one["begin"], schema(one["schema"]), end) for one in structures]
    same = form("triggered_tags", triggers=[trigger], tags=tags, at_least_one=required)
    theirs = compiler.compile_structural_tag(json.dumps(envelope(same)))
    calls = [one["begin"] + arguments + end for one in structures for arguments in ('{"x": 1}', '{"y": []}')]
    texts = ["", trigger, *calls, *(f"So: {call}\n{call}" for call in calls), *(call[:-1] for call in calls)]
    verdicts = [ours.accepts(text) for text in texts]
    assert verdicts == [peer_accepts_text(theirs, text) for text in texts]
    assert verdicts[2:6] == [True, False, True, True]


@pytest.mark.parametrize(
    "model",
    ["llama", "qwen_3", "qwen_3_coder", "qwen_3_5", "harmony", "kimi", "deepseek_r1", "mimo", "exaone"],
)
@pytest.mark.parametrize("choice", ["auto", "required"])
def test_tags_of_real_models(compiler, model, choice):
    tools = [{"type": "function", "function": {"name": name, "parameters": POINT}} for name in ("go", "goto")]
    source = xgrammar.get_model_structural_tag(model, tools=tools, tool_choice=choice)
    ours, theirs = gk.Grammar.from_structural_tag(source), compiler.compile_structural_tag(source)
    assert not ours.warnings
    for seed in range(20):
        text = ours.sample(seed)
        assert peer_accepts_text(theirs, text), text
        for changed in (text[:-1], text.replace("goto", "got"), text.replace("x", "y")):
            assert ours.accepts(changed) == peer_accepts_text(theirs, changed), changed
