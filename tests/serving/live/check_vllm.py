"""A real `vllm serve` with its own worker, called with the real OpenAI client. Run by `run.sh`.

Every assertion is about what a grammar guarantees. Where a check needs the model to try something, it says so
with a `wish`. Most run with every feature on, and with `VLLM_SETUPS=all` on each other set of features too.
"""

import itertools
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import jsonschema
import openai
import pydantic
import pytest
import servers
from tiny_model import END, save_tiny_model

FEATURES = {"async": servers.ASYNCHRONOUS, "drafts": servers.speculation(3), "reasoning": servers.REASONING}
TUNED = {
    "GRAMMARKIT_FORCED_DRAFTS": "1",
    "GRAMMARKIT_KEY_ORDER": "any",
    "GRAMMARKIT_UNSUPPORTED": "warn",
    "GRAMMARKIT_CACHE_BYTES": "0",
    "GRAMMARKIT_LIMITS": "threads=50",
}
TUNED_SETUP = "tuned+drafts+reasoning"
SETUPS = ["async+drafts+reasoning"]
if os.environ.get("VLLM_SETUPS") == "all":
    SETUPS += [TUNED_SETUP]
    SETUPS += [
        "+".join(some) or "plain" for count in range(3) for some in itertools.combinations(FEATURES, count)
    ]


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def strict_tools(**tools):
    """vLLM passes on the parameters only of a tool that is strict."""
    return [
        {"type": "function", "function": {"name": name, "parameters": parameters, "strict": True}}
        for name, parameters in tools.items()
    ]


def call(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def schema_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}


STORY = closed(title={"type": "string"}, story={"type": "string"}, year={"type": "integer"})
WEATHER = closed(city={"type": "string", "maxLength": 12}, unit={"enum": ["C", "F"]})
TOOLS = strict_tools(weather=WEATHER, write_file=closed(content={"type": "string"}))
LONG_STORY = json.dumps({"title": "Alice", "story": "Once upon a time, " * 20, "year": 1865})
LONG_CALL = call("write_file", content="one line\n" * 40)
WEATHER_CALL = call("weather", city="Paris", unit="C")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return folder, save_tiny_model(folder, [Path(__file__).read_text(), LONG_STORY, LONG_CALL, WEATHER_CALL])


class Host:
    def __init__(self, server, features, tokenizer):
        self.server, self.features, self.client = server, features, server.connect()
        self.encode = lambda text: tokenizer.encode(text, add_special_tokens=False)

    def needs(self, *features):
        if not set(features) <= set(self.features):
            pytest.skip(f"needs {' and '.join(features)}")

    def accepted_drafts(self):
        return self.server.count("spec_decode_num_accepted_tokens_total")

    def body(self, wish, think=False, **extra):
        return {
            "vllm_xargs": {"wish": self.encode(wish)},
            "chat_template_kwargs": {"enable_thinking": think},
        } | extra

    def chat(self, wish="", prompt="Go.", constraint=None, think=False, extra=None, **options):
        """What the prompt holds, n-gram speculation drafts."""
        body = self.body(wish, think, structured_outputs=constraint, **extra or {})
        options = {"messages": [{"role": "user", "content": prompt}], "max_tokens": 40, "seed": 1} | options
        return self.client.chat.completions.create(model="model", extra_body=body, **options)

    def choice(self, *arguments, **options):
        return self.chat(*arguments, **options).choices[0]

    def text(self, *arguments, **options):
        choice = self.choice(*arguments, **options)
        assert choice.finish_reason == "stop"
        return choice.message.content


def serve(setup, model, tmp_path_factory):
    features = setup.split("+")
    flags = [flag for feature in features for flag in FEATURES.get(feature, ())]
    flags += servers.SYNCHRONOUS * ("async" not in features)
    # By default, a termination signal would end pytest without running this fixture's clean-up.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder, settings = tmp_path_factory.mktemp("server"), TUNED if "tuned" in features else {}
    with servers.Server(model[0], folder, *flags, **settings) as server:
        yield Host(server, features, model[1])
        server.get("/health")


@pytest.fixture(scope="module", params=SETUPS)
def host(request, model, tmp_path_factory):
    yield from serve(request.param, model, tmp_path_factory)


@pytest.fixture(scope="module")
def tuned(model, tmp_path_factory):
    yield from serve(TUNED_SETUP, model, tmp_path_factory)


def check_json(text, schema):
    value = json.loads(text)
    jsonschema.validate(value, schema)
    return value


class Address(pydantic.BaseModel):
    城市: str = pydantic.Field(pattern="^[\u4e00-\u9fa5]{2}$")
    country: Literal["FR", "JP"]


class Person(pydantic.BaseModel):
    age: int = pydantic.Field(ge=18, le=99)
    addresses: list[Address] = pydantic.Field(min_length=1)


def test_parse_gives_a_nested_pydantic_model(host):
    reply = host.client.chat.completions.parse(
        model="model",
        messages=[{"role": "user", "content": "Go."}],
        response_format=Person,
        max_tokens=45,
        extra_body=host.body(""),
    )
    assert isinstance(reply.choices[0].message.parsed.addresses[0], Address)


@pytest.mark.parametrize(
    ("constraint", "pattern"),
    [
        ({"json_object": True}, r"(?s)\{.*\}"),
        ({"regex": r"[0-9]{3}-[A-F]{2}"}, r"\d{3}-[A-F]{2}"),
        ({"choice": ["oui", 'say "no"', "也许"]}, 'oui|say "no"|也许'),
        ({"grammar": 'start: "n=" %json {"enum": [true, null]}'}, r"n=\s*(true|null)\s*"),
        ({"grammar": 'root ::= "(" root ")" | [a-c]'}, r"\(*[a-c]\)*"),
        ({"grammar": 'start: "n=" INT ("," INT)?\n%import common.INT'}, r"n=\d+(,\d+)?"),
        (
            {"structural_tag": '{"type": "structural_tag", "format": {"type": "regex", "pattern": "x+y"}}'},
            "x+y",
        ),
    ],
    ids=["json_object", "regex", "choice", "llguidance", "gbnf", "lark", "structural_tag"],
)
def test_each_kind(host, constraint, pattern):
    assert re.fullmatch(pattern, host.text(constraint=constraint, max_tokens=10))


def test_grammarkit_ran(host):
    """vLLM's own backends either refuse these keywords or ignore them."""
    items = {"type": "integer", "not": {"const": 7}}
    schema = {"type": "array", "items": items, "uniqueItems": True, "minItems": 3}
    options = {"response_format": schema_format(schema), "max_tokens": 14}
    assert host.text("[1, 2, 3]" + END, **options) == "[1, 2, 3]"
    for wish in ("[1, 2, 1]", "[1, 2, 7]"):
        check_json(host.text(wish + END, **options), schema)


NAMED = {"type": "function", "function": {"name": "weather"}}


@pytest.mark.parametrize("tool_choice", [NAMED, "required", "auto"], ids=["named", "required", "auto"])
def test_a_tool_call_keeps_to_its_schema(host, tool_choice):
    wish = call("weather", city="Paris", unit="K") + END
    choice = host.choice(wish, tools=TOOLS, tool_choice=tool_choice)
    (made,) = choice.message.tool_calls
    assert made.function.name == "weather" and choice.finish_reason != "length"
    assert check_json(made.function.arguments, WEATHER)["city"] == "Paris"


@pytest.mark.parametrize(
    ("wish", "options"),
    [
        (LONG_CALL, {"tool_choice": "required"}),
        (LONG_CALL, {"tool_choice": {"type": "function", "function": {"name": "write_file"}}}),
        (LONG_CALL, {"response_format": schema_format(WEATHER)}),
        ("Once upon a time, " * 20, {}),
    ],
    ids=["required", "named", "beside a format", "free text"],
)
def test_a_cut_call_or_text_ends_with_length(host, wish, options):
    choice = host.choice(wish, wish, tools=TOOLS, max_tokens=30, extra={"return_token_ids": True}, **options)
    assert (choice.finish_reason, choice.stop_reason) == ("length", None)
    assert choice.token_ids == host.encode(wish)[:30]


@pytest.mark.parametrize("options", [{}, {"tools": TOOLS}], ids=["alone", "beside tools"])
def test_a_reply_cut_short_parses_and_says_so(host, options):
    options = options | {"response_format": schema_format(STORY)}
    choice = host.choice(LONG_STORY, LONG_STORY, max_tokens=30, **options)
    assert (choice.finish_reason, choice.stop_reason) == ("stop", "token_budget")
    assert check_json(choice.message.content, STORY)["story"].startswith("Once upon")
    short = json.dumps({"title": "Alice", "story": "Once", "year": 1865})
    choice = host.choice(short + END, short, max_tokens=200, **options)
    assert (choice.message.content, choice.finish_reason, choice.stop_reason) == (short, "stop", None)


def test_a_stream_says_so_too(host):
    chunks = list(host.chat(LONG_STORY, response_format=schema_format(STORY), stream=True, max_tokens=24))
    check_json("".join(chunk.choices[0].delta.content or "" for chunk in chunks), STORY)
    assert chunks[-1].choices[0].stop_reason == "token_budget"


def test_the_responses_api_does_not_steer_a_call(host):
    tools = [{"type": "function", **tool["function"]} for tool in TOOLS]
    reply = host.client.responses.create(
        model="model", input=LONG_CALL, tools=tools, max_output_tokens=30, extra_body=host.body(LONG_CALL)
    )
    assert reply.status == "incomplete"


def test_the_context_length_is_a_budget_too(host):
    options = {"prompt": "\x01" * 480, "response_format": schema_format(STORY), "max_tokens": None}
    check_json(host.text(LONG_STORY, **options), STORY)


def test_too_few_tokens_are_refused_with_both_numbers(host):
    with pytest.raises(openai.BadRequestError, match=r"takes \d+ tokens.* room for 3"):
        host.chat(response_format=schema_format(STORY), max_tokens=3)


def test_several_sequences(host):
    reply = host.chat(response_format=schema_format(WEATHER), n=3, temperature=1.5, max_tokens=20)
    assert len({choice.message.content for choice in reply.choices}) == 3
    for choice in reply.choices:
        check_json(choice.message.content, WEATHER)


def test_a_request_s_stop_token_waits_until_the_text_is_complete(host):
    (stop,) = host.encode(" stop")
    options = {"constraint": {"regex": "[a-z ]{3,}!"}, "extra": {"stop_token_ids": [stop]}}
    assert re.fullmatch("please[a-z ]*!( stop)?", host.text("please stop now!", max_tokens=10, **options))
    assert host.choice("please! stop", **options).stop_reason == stop


def test_ignore_eos_runs_on_past_the_end(host):
    reply = host.chat(constraint={"choice": ["yes"]}, extra={"ignore_eos": True}, max_tokens=8)
    assert reply.choices[0].message.content.startswith("yes")
    assert reply.usage.completion_tokens == 8


BAD_TAG = {"type": "tag", "begin": "<f=lookup>", "content": {"type": "regex", "pattern": "(a"}, "end": "</f>"}
BAD_REQUESTS = [
    ({"constraint": {"json": closed(a={"type": "strnig"})}}, "#/properties/a"),
    ({"constraint": {"json": "{not json"}}, "line 1"),
    ({"constraint": {"json": '{"items":' * 5000 + "{}" + "}" * 5000}}, "nest"),
    ({"constraint": {"choice": []}}, ""),
    ({"constraint": {"grammar": "root ::= greting"}}, "greting"),
    ({"tools": [*TOOLS, *strict_tools(lookup=closed(a={"type": "strnig"}))]}, "/properties/a/type.*lookup"),
    ({"tools": strict_tools(lookup=closed(a={"$ref": "#/b"})), "tool_choice": "required"}, "/a.*lookup"),
    ({"response_format": {"type": "structural_tag", "format": BAD_TAG}}, "#/format/content.*lookup"),
]


def test_a_bad_stream_gets_400_too(host):
    with pytest.raises(openai.BadRequestError, match=r"/a/pattern.*lookup"):
        host.chat(tools=strict_tools(lookup=closed(a={"pattern": "(a"})), stream=True)


def test_bad_requests_get_400_and_disturb_no_other(host):
    def ask_well(index):
        schema = closed(
            **{f"n{index}": {"type": "integer", "minimum": index * 10, "maximum": index * 10 + 5}}
        )
        check_json(host.text(response_format=schema_format(schema), max_tokens=12), schema)

    def ask_badly(options, cause):
        with pytest.raises(openai.BadRequestError, match=f"grammarkit: .*{cause}"):
            host.chat(**options)

    with ThreadPoolExecutor(2 * len(BAD_REQUESTS)) as pool:
        pairs = [
            (pool.submit(ask_well, index), pool.submit(ask_badly, *bad))
            for index, bad in enumerate(BAD_REQUESTS)
        ]
    for request in itertools.chain(*pairs):
        request.result()


@pytest.mark.parametrize("words", range(4))
def test_speculation_rolls_back_across_the_end_token(host, words):
    """Each added word moves the end token to another place in the last draft."""
    host.needs("drafts")
    text = "one two three four five" + "".join([" six", " seven", " eight"][:words])
    options = {"prompt": f"{text}{END} and then some more", "constraint": {"regex": "[a-z ]+"}}
    before = host.accepted_drafts()
    assert host.text(text + END, **options) == text
    assert host.accepted_drafts() > before
    # The end is drafted as before, but not taken, and the grammar must still hold after it.
    assert re.fullmatch(f"{text} more[a-z ]*", host.text(f"{text} more 123", max_tokens=22, **options))


THOUGHTS = ["one two three four five" + " six seven eight"[:length] for length in (0, 4, 10, 16)]


@pytest.mark.parametrize(
    "options", [{}, {"response_format": schema_format(STORY)}], ids=["tools", "and a format"]
)
@pytest.mark.parametrize("thought", THOUGHTS)
def test_a_drafted_call_may_end_the_reasoning(host, thought, options):
    host.needs("reasoning")
    wish = thought + WEATHER_CALL + END
    choice = host.choice(wish, wish, think=True, tools=TOOLS, max_tokens=60, **options)
    assert choice.finish_reason == "tool_calls"
    assert json.loads(choice.message.tool_calls[0].function.arguments) == {"city": "Paris", "unit": "C"}


@pytest.mark.parametrize("thought", THOUGHTS)
def test_the_answer_gets_the_tokens_that_reasoning_left(host, thought):
    host.needs("reasoning")
    wish = f"{thought}</think>{LONG_STORY}"
    choice = host.choice(wish, wish, think=True, response_format=schema_format(STORY), max_tokens=38)
    assert (choice.message.reasoning, choice.stop_reason) == (thought, "token_budget")
    assert check_json(choice.message.content, STORY)["story"].startswith("Once upon")


def test_forced_text_is_drafted_and_the_output_stays_the_model_s(tuned):
    """Nothing in the prompt could be drafted. The last two wishes split or lay out forced text otherwise."""
    before = tuned.accepted_drafts()
    constraint = {"regex": "Once upon a time, one two three four five [0-9]"}
    assert tuned.text("Once upon a time, one two three four five 7" + END, constraint=constraint).endswith(
        "7"
    )
    assert tuned.accepted_drafts() - before >= 6
    spelled = [token for character in "Once upon a time" for token in tuned.encode(character)]
    body = {"vllm_xargs": {"wish": spelled}, "return_token_ids": True}
    assert tuned.choice(constraint=constraint, extra=body).token_ids[: len(spelled)] == spelled
    compact = '{"city":"Paris","unit":"C"}'
    assert tuned.text(compact + END, constraint={"json": WEATHER}) == compact


def test_a_matcher_that_meets_a_limit_fails_only_its_own_request(tuned):
    # Cheap to finish at once, but after an "a" there are a hundred readings.
    rules = [f'x{count} ::= "a" x{count} "{count}" | "b"' for count in range(100)]
    readings = " | ".join(f"x{count}" for count in range(100))
    ambiguous = "\n".join([f'root ::= "" | "{"1 " * 10}" ({readings})', *rules])
    with ThreadPoolExecutor(2) as pool:
        healthy = pool.submit(tuned.text, constraint={"regex": "[0-9]{20}"})
        failing = pool.submit(tuned.text, "1 " * 10 + "aaaa", constraint={"grammar": ambiguous})
    assert isinstance(failing.exception(), openai.InternalServerError)
    assert re.fullmatch("[0-9]{20}", healthy.result())
    assert "the limit `threads` is 50" in tuned.server.log.read_text()


def test_settings(tuned):
    reordered = '{"unit":"C","city":"Paris"}'
    assert tuned.text(reordered + END, constraint={"json": WEATHER}) == reordered
    assert tuned.text('"c"' + END, constraint={"json": {"type": "string", "pattern": r"^(a+)b\1$"}}) == '"c"'
    assert "grammarkit: #/pattern" in tuned.server.log.read_text()


def test_switched_off_it_changes_nothing_and_switched_on_it_checks_offline_requests(tmp_path):
    program = """
import os, sys, pytest
from vllm import SamplingParams, plugins
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1.engine.llm_engine import LLMEngine
before = SamplingParams._validate_structured_outputs
plugins.load_general_plugins()
assert "grammarkit.hosts.vllm" in sys.modules and "grammarkit.core" not in sys.modules
assert SamplingParams._validate_structured_outputs is before

os.environ["GRAMMARKIT_VLLM"] = "1"
sys.modules["grammarkit.hosts.vllm"].register()
params = SamplingParams(structured_outputs=StructuredOutputsParams(regex="(a"))
with pytest.raises(VLLMValidationError, match="grammarkit: line 1, column 1"):
    LLMEngine.add_request(None, "0", "Go.", params)
"""
    environment = servers.environment_in(tmp_path) | {"GRAMMARKIT_VLLM": "0"}
    subprocess.run([sys.executable, "-c", program], check=True, env=environment)
