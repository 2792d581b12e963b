"""A real `vllm serve`, called with the real OpenAI client. Run by `run.sh`.

Every assertion is about what a grammar guarantees. Where a check needs the model to try something, it says so
with a `wish` (see the stand-in worker).
"""

import itertools
import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import jsonschema
import openai
import pydantic
import pytest
from servers import MODEL, Server
from transformers import AutoTokenizer

import grammarkit as gk

END = "<|im_end|>"
ASK = [{"role": "user", "content": "Describe Alice, who is 30 and lives in Paris, in JSON."}]


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


STORY = closed(title={"type": "string"}, story={"type": "string"}, year={"type": "integer"})
WEATHER = closed(city={"type": "string", "maxLength": 12}, unit={"enum": ["C", "F"]})
SUM = closed(terms={"type": "array", "items": {"type": "integer"}, "maxItems": 3})
TOOLS = {"weather": WEATHER, "sum": SUM}
# vLLM passes on the parameters only of a tool that is strict.
STRICT_TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": parameters, "strict": True}}
    for name, parameters in TOOLS.items()
]


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(MODEL)


@pytest.fixture(scope="module")
def servers(tmp_path_factory, tokenizer):
    """A server with the default settings, and one that reasons, speculates and has every setting changed."""
    folder = tmp_path_factory.mktemp("servers")
    tokenizer.save_pretrained(folder / "tokenizer")
    for file in (folder / "tokenizer").iterdir():
        file.write_text(
            file.read_text().replace("<issue_start>", "<think>").replace("<issue_closed>", "</think>")
        )
    # By default, a termination signal would end pytest without running this fixture's clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        Server(folder / "plain.log", "--enable-auto-tool-choice", "--tool-call-parser", "hermes") as plain,
        Server(
            folder / "tuned.log",
            *("--tokenizer", folder / "tokenizer", "--reasoning-parser", "deepseek_r1"),
            *("--speculative-config", '{"method":"ngram","num_speculative_tokens":3,"prompt_lookup_max":3}'),
            GRAMMARKIT_WHITESPACE="compact",
            GRAMMARKIT_KEY_ORDER="any",
            GRAMMARKIT_UNSUPPORTED="warn",
            GRAMMARKIT_CACHE_BYTES="0",
            GRAMMARKIT_LIMITS="threads=50",
        ) as tuned,
    ):
        yield plain, tuned
        for server in (plain, tuned):
            server.get("/health")


@pytest.fixture(scope="module")
def client(servers):
    return servers[0].connect()


@pytest.fixture(scope="module")
def tuned(servers):
    return servers[1].connect()


def chat(client, wish="", structured_outputs=None, extra=None, **options):
    body = {"vllm_xargs": {"wish": wish}, "structured_outputs": structured_outputs, **(extra or {})}
    options = {"messages": ASK, "max_tokens": 40, "seed": 1} | options
    return client.chat.completions.create(model=MODEL, extra_body=body, **options)


def text_of(client, wish="", **options):
    (choice,) = chat(client, wish, **options).choices
    assert choice.finish_reason == "stop"
    return choice.message.content


def schema_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


def check_json(text, schema):
    value = json.loads(text)
    jsonschema.validate(value, schema)
    return value


def test_chinese_keys_and_patterns(client):
    schema = closed(
        姓名={"type": "string", "pattern": "^[\u4e00-\u9fa5]{2,3}$"},
        电话={"type": "string", "pattern": "^1[3-9][0-9]{9}$"},
    )
    check_json(text_of(client, response_format=schema_format(schema), max_tokens=80), schema)


class Address(pydantic.BaseModel):
    city: str = pydantic.Field(max_length=12)
    country: Literal["FR", "JP"]


class Person(pydantic.BaseModel):
    name: str = pydantic.Field(max_length=12)
    age: int = pydantic.Field(ge=18, le=99)
    addresses: list[Address] = pydantic.Field(min_length=1)


def test_parse_gives_a_nested_pydantic_model(client):
    reply = client.chat.completions.parse(model=MODEL, messages=ASK, response_format=Person, max_tokens=60)
    assert isinstance(reply.choices[0].message.parsed.addresses[0], Address)


def test_json_object(client):
    assert isinstance(json.loads(text_of(client, "[1, 2]", response_format={"type": "json_object"})), dict)


@pytest.mark.parametrize(
    ("constraint", "pattern"),
    [
        ({"regex": r"\d{3}-[A-F]{2}"}, r"\d{3}-[A-F]{2}"),
        ({"choice": ["oui", 'say "no"', "也许"]}, 'oui|say "no"|也许'),
        ({"grammar": 'root ::= "(" root ")" | [a-c]'}, r"\(*[a-c]\)*"),
        ({"grammar": 'start: "n=" INT ("," INT)?\n%import common.INT'}, r"n=\d+(,\d+)?"),
        (
            {
                "structural_tag": json.dumps(
                    {"type": "structural_tag", "format": {"type": "regex", "pattern": "x+y"}}
                )
            },
            "x+y",
        ),
    ],
    ids=["regex", "choice", "gbnf", "lark", "structural_tag"],
)
def test_other_kinds(client, constraint, pattern):
    assert re.fullmatch(pattern, text_of(client, structured_outputs=constraint, max_tokens=12))


def test_grammarkit_ran(client):
    """vLLM's own backends either refuse these keywords or ignore them."""
    schema = {
        "type": "array",
        "items": {"type": "integer", "not": {"const": 7}},
        "uniqueItems": True,
        "minItems": 3,
    }
    options = {"response_format": schema_format(schema), "max_tokens": 20}
    assert text_of(client, "[1, 2, 3]" + END, **options) == "[1, 2, 3]"
    for wish in ("[1, 2, 1]", "[1, 2, 7]"):
        text = text_of(client, wish + END, **options)
        assert text.startswith(wish[:-1])
        check_json(text, schema)


@pytest.mark.parametrize(
    ("tool_choice", "names"),
    [({"type": "function", "function": {"name": "sum"}}, {"sum"}), ("required", set(TOOLS))],
    ids=["named", "required"],
)
def test_tool_calls(client, tool_choice, names):
    reply = chat(client, tools=STRICT_TOOLS, tool_choice=tool_choice, max_tokens=60)
    calls = reply.choices[0].message.tool_calls
    assert calls
    for call in calls:
        assert call.function.name in names
        check_json(call.function.arguments, TOOLS[call.function.name])


def test_the_tool_call_formats_of_every_model_family():
    """Without a server, which has only one tool parser. The manual names the families that are refused."""
    from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
    from vllm.tool_parsers import structural_tag_registry as registry

    families, refused = registry.SUPPORTED_STRUCTURAL_TAG_MODELS, set()
    choices = ["auto", "required", {"type": "function", "function": {"name": "sum"}}]
    for family, choice, reasoning in itertools.product(families, choices, (False, True)):
        request = ChatCompletionRequest(messages=ASK, tools=STRICT_TOOLS, tool_choice=choice)
        tag = registry.get_model_structural_tag(family, request.tools, request.tool_choice, reasoning)
        try:
            gk.Grammar.from_structural_tag(json.dumps(tag.model_dump()))
        except gk.UnsupportedError:
            refused.add(family)
    assert refused <= {"deepseek_v3_2", "deepseek_v4", "deepseek_v4_1", "glm_4_7"}
    assert {"hermes", "llama", "qwen_3", "qwen_3_coder"} <= set(families)


def test_a_reply_cut_short_still_parses(client):
    wish = json.dumps({"title": "Alice", "story": "Once upon a time, " * 20, "year": 1865})
    for max_tokens in (16, 23, 40):
        reply = chat(client, wish, response_format=schema_format(STORY), max_tokens=max_tokens)
        assert reply.choices[0].finish_reason == "stop"
        check_json(reply.choices[0].message.content, STORY)


def test_the_context_length_is_a_budget_too(client):
    wish = json.dumps({"title": "Alice", "story": "Once upon a time, " * 200, "year": 1865})
    check_json(text_of(client, wish, response_format=schema_format(STORY), max_tokens=None), STORY)


def test_too_few_tokens_are_refused_with_both_numbers(client):
    with pytest.raises(openai.BadRequestError, match=r"takes \d+ tokens.* room for 3"):
        chat(client, response_format=schema_format(STORY), max_tokens=3)


def test_several_sequences(client):
    reply = chat(client, response_format=schema_format(WEATHER), n=3, temperature=1.5, max_tokens=24)
    assert len(reply.choices) == 3
    for choice in reply.choices:
        check_json(choice.message.content, WEATHER)


def test_streaming(client):
    chunks = chat(client, response_format=schema_format(WEATHER), stream=True, max_tokens=24)
    check_json("".join(chunk.choices[0].delta.content or "" for chunk in chunks), WEATHER)


def test_a_request_s_stop_token_waits_until_the_text_is_complete(client, tokenizer):
    (stop,) = tokenizer.encode(" stop", add_special_tokens=False)
    options = {"structured_outputs": {"regex": "[a-z ]{3,}!"}, "extra": {"stop_token_ids": [stop]}}
    assert re.fullmatch(
        "please[a-z ]*!( stop)?", text_of(client, "please stop now!", max_tokens=10, **options)
    )
    assert chat(client, "please! stop", **options).choices[0].stop_reason == stop


def test_ignore_eos_runs_on_past_the_end(client):
    reply = chat(client, structured_outputs={"choice": ["yes"]}, extra={"ignore_eos": True}, max_tokens=8)
    assert reply.choices[0].message.content.startswith("yes")
    assert reply.usage.completion_tokens == 8


def nested(depth):
    return '{"items":' * depth + "{}" + "}" * depth


BAD_CONSTRAINTS = [
    ({"json": closed(a={"type": "strnig"})}, "#/properties/a"),
    ({"json": {"$ref": "#/$defs/missing"}}, "missing"),
    ({"json": "{not json"}, "line 1"),
    ({"json": nested(5000)}, "nest"),
    ({"regex": "(a"}, "column"),
    ({"choice": []}, ""),
    ({"grammar": "root ::= greting"}, "greting"),
    ({"grammar": "start: missing"}, "missing"),
]


def test_32_requests_at_once_with_bad_ones_among_them(client):
    def ask_well(index):
        number = {"type": "integer", "minimum": index * 10, "maximum": index * 10 + 5}
        schema = closed(tag={"enum": [f"a{index}", f"b{index}"]}, **{f"n{index}": number})
        # Right but for its last digit, so that the model itself has few tokens to compute.
        wish = json.dumps({"tag": f"a{index}", f"n{index}": index * 10 + 9})
        check_json(text_of(client, wish, response_format=schema_format(schema)), schema)

    def ask_badly(constraint, cause):
        with pytest.raises(openai.BadRequestError, match=f"grammarkit: .*{re.escape(cause)}"):
            chat(client, structured_outputs=constraint)

    with ThreadPoolExecutor(32) as pool:
        requests = [
            pool.submit(ask_well, index)
            if index % 4
            else pool.submit(ask_badly, *BAD_CONSTRAINTS[index // 4])
            for index in range(32)
        ]
    for request in requests:
        request.result()


def complete(tuned, prompt, wish, constraint, max_tokens=60):
    """A raw prompt decides what n-gram speculation drafts, and whether the model begins by reasoning."""
    body = {"vllm_xargs": {"wish": wish}, "structured_outputs": constraint, "skip_special_tokens": False}
    reply = tuned.completions.create(
        model=MODEL, prompt=prompt, max_tokens=max_tokens, seed=1, extra_body=body
    )
    assert reply.choices[0].finish_reason == "stop"
    return reply.choices[0].text


def accepted_drafts(server):
    pattern = r"^vllm:spec_decode_num_accepted_tokens_total\S* (\S+)"
    return float(re.search(pattern, server.get("/metrics"), re.MULTILINE)[1])


@pytest.mark.parametrize("words", range(4))
def test_speculation_rolls_back_across_the_end_token(servers, tuned, words):
    """Each added word moves the end token to another place in the last draft."""
    text = "one two three four five" + "".join([" six", " seven", " eight"][:words])
    constraint = {"regex": "[a-z ]+"}
    prompt = f"{text}{END} and then some more</think>"
    before = accepted_drafts(servers[1])
    assert complete(tuned, prompt, text + END, constraint) == text
    assert accepted_drafts(servers[1]) > before
    # The end is drafted as before, but not taken, and the grammar must still hold after it.
    longer = complete(tuned, prompt, f"{text} more 123", constraint, max_tokens=14)
    assert re.fullmatch(f"{text} more[a-z ]*", longer)


def test_drafts_that_break_the_grammar_are_not_taken(tuned):
    wrong = '{"city":"Paris","unit":"K"}'
    check_json(complete(tuned, f"{wrong}{END}</think>", wrong + END, {"json": WEATHER}), WEATHER)


@pytest.mark.parametrize("drafted", [False, True])
@pytest.mark.parametrize("thought", ["Not JSON, yet.", "Hm. Not JSON, yet.", "Hm, so. Not JSON, yet."])
def test_the_answer_gets_the_tokens_that_reasoning_left(tuned, thought, drafted):
    wish = f'{thought}</think>{{"title":"Alice","story":"{"Once upon a time, " * 9}","year":1865}}'
    text = complete(tuned, f"{wish if drafted else 'Go.'}<think>", wish, {"json": STORY}, max_tokens=40)
    reasoning, answer = text.split("</think>")
    assert reasoning == thought
    assert check_json(answer, STORY)["story"].startswith("Once upon")


def test_a_matcher_that_meets_a_limit_fails_only_its_own_request(servers, tuned):
    # Cheap to finish at once, but after an "a" there are a hundred readings.
    rules = [f'x{count} ::= "a" x{count} "{count}" | "b"' for count in range(100)]
    readings = " | ".join(f"x{count}" for count in range(100))
    ambiguous = "\n".join([f'root ::= "" | "{"1 " * 10}" ({readings})', *rules])
    with ThreadPoolExecutor(2) as pool:
        healthy = pool.submit(complete, tuned, "</think>", "", {"regex": "[0-9]{20}"})
        failing = pool.submit(complete, tuned, "</think>", "1 " * 10 + "aaaa", {"grammar": ambiguous})
    assert isinstance(failing.exception(), openai.InternalServerError)
    assert re.fullmatch("[0-9]{20}", healthy.result())
    assert "the limit `threads` is 50" in servers[1].log.read_text()


def test_settings(tuned):
    reordered = '{"unit":"C","city":"Paris"}'
    assert complete(tuned, "</think>", reordered + END, {"json": WEATHER}) == reordered
    assert complete(tuned, "</think>", "[ 1 ]", {"json": {"const": [1]}}) == "[1]"


def test_a_keyword_that_cannot_be_enforced_is_refused_or_logged(servers, client, tuned):
    schema = {"type": "string", "pattern": r"^(a+)b\1$"}
    with pytest.raises(openai.BadRequestError, match=r"grammarkit: #/pattern"):
        chat(client, response_format=schema_format(schema))
    assert complete(tuned, "</think>", '"c"' + END, {"json": schema}) == '"c"'
    assert "grammarkit: #/pattern" in servers[1].log.read_text()


def test_switched_off_the_plug_in_changes_nothing():
    program = """
import sys
from vllm import SamplingParams, plugins
before = SamplingParams._validate_structured_outputs
plugins.load_general_plugins()
assert "grammarkit.hosts.vllm" in sys.modules and "grammarkit.core" not in sys.modules
assert SamplingParams._validate_structured_outputs is before
"""
    subprocess.run([sys.executable, "-c", program], check=True)
