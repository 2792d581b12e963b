"""What vLLM's and SGLang's own builders send compiles, and their own parsers read back what we then write.

No server is started. Run by `run.sh`.
"""

import json
import re
import sys
from collections import defaultdict
from pathlib import Path
from unittest import mock

import jsonschema
import pytest
import transformers.utils

# SGLang imports torchvision for its image models, and PyPI has none that loads beside a CPU build of torch.
if not transformers.utils.is_torchvision_available():
    for name in ("torchvision", "torchvision.transforms", "torchvision.transforms.functional"):
        sys.modules.setdefault(name, mock.MagicMock(__spec__=None))

import vllm.parser.harmony  # noqa: F401, which registers its builder
from sglang.srt.entrypoints.openai.protocol import Tool, ToolChoice
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.tool_parsers import ToolParserManager, structural_tag_registry

import grammarkit as gk

sys.path.append(str(Path(__file__).parents[2] / "tags"))  # not the project's root, which has its sources
from writers import SCHEMAS, STRING, WRITERS, record, tools_of

TOOLS = {re.sub(r"\W", "_", name): schema for name, schema in SCHEMAS.items()}
CHOICES = ["auto", "required", {"type": "function", "function": {"name": "tool_0"}}]


def many(count):
    schemas = list(TOOLS.values())
    return {
        f"tool_{n}": record(
            [f"id_{n}"], **schemas[n % len(schemas)]["properties"], **{f"id_{n}": STRING | {"maxLength": 64}}
        )
        for n in range(count)
    }


def vllm_request(tools, tool_choice="auto"):
    return ChatCompletionRequest(messages=[], tools=tools, tool_choice=tool_choice)


def vllm_tag(family, tools, tool_choice, reasoning=False):
    request = vllm_request(tools, tool_choice)
    tag = structural_tag_registry.get_model_structural_tag(
        family, request.tools, request.tool_choice, reasoning
    )
    return tag and gk.Grammar.from_structural_tag(json.dumps(tag.model_dump()))


def sglang_parser(name, tools):
    return FunctionCallParser([Tool(**tool) for tool in tools], name)


def sglang_constraint(name, tools, tool_choice, reasoning=False):
    choice = tool_choice if isinstance(tool_choice, str) else ToolChoice(**tool_choice)
    kind, value = sglang_parser(name, tools).get_structure_constraint(choice, thinking_mode=reasoning) or (
        "",
        None,
    )
    if kind == "structural_tag":
        return gk.Grammar.from_structural_tag(value.model_dump_json(by_alias=True))
    if kind == "json_schema":
        return gk.Grammar.from_json_schema(value)
    return value and gk.Grammar.from_ebnf(value)


class Tokenizer:
    """A parser only looks up the ids of its markers, which are of no use for a whole text."""

    def __init__(self):
        self.ids = defaultdict(lambda: len(self.ids) + 1)

    def get_vocab(self):
        return {name: self.ids[name] for name in MARKERS}

    def encode(self, text, **options):
        return [self.ids[text]]

    def decode(self, ids, **options):
        names = {number: name for name, number in self.ids.items()}
        return "".join(names.get(number, "") for number in ids)


MARKERS = re.findall(r"<[^<>]*>", "".join(write([("go", {"k": 1})]) for write in WRITERS.values()))


def read_by_vllm(name, text, tools):
    request = vllm_request(tools)
    parser = ToolParserManager.get_tool_parser(name)(Tokenizer(), request.tools)
    calls = parser.extract_tool_calls(text, request).tool_calls
    return [(call.function.name, json.loads(call.function.arguments)) for call in calls]


def read_by_sglang(name, text, tools):
    text = "<|start|>assistant" * (name == "gpt-oss") + text  # as its reasoning parser hands it on
    return [
        (call.name, json.loads(call.parameters))
        for call in sglang_parser(name, tools).parse_non_stream(text)[1]
    ]


VLLM_FAMILIES = sorted(structural_tag_registry.SUPPORTED_STRUCTURAL_TAG_MODELS | {"harmony", "minimax"})
# The two that are left out need a model's tokenizer or template.
SGLANG_PARSERS = sorted(FunctionCallParser.ToolCallParserEnum.keys() - {"ergo", "response_template"})


@pytest.mark.parametrize("strict", [True, False])
@pytest.mark.parametrize(
    ("build", "name"),
    [(vllm_tag, name) for name in VLLM_FAMILIES] + [(sglang_constraint, name) for name in SGLANG_PARSERS],
)
def test_all_that_the_builders_send_compiles(build, name, strict):
    cases = [(1, choice, True) for choice in CHOICES if (name, choice) != ("beam", "auto")]
    made = [
        build(name, tools_of(many(count), strict=strict), choice, reasoning)
        for count, choice, reasoning in [*cases, (200, "required", False)]
    ]
    assert made[-1] or name in ("hunyuan", "muse", "spark25")  # These send no constraint.


# A format of `from_tools`, and the parsers that vLLM and SGLang have for it. Neither reads Cohere's elements
# by itself. vLLM's parser for harmony takes only the ids of its own tokenizer.
PARSERS = {
    "deepseek_r1": ("deepseek_v3", "deepseekv3"),
    "deepseek_v3_1": ("deepseek_v31", "deepseekv31"),
    "deepseek_v3_2": ("deepseek_v32", "deepseekv32"),
    "deepseek_v4": ("deepseek_v4", "deepseekv4"),
    "deepseek_v4_1": ("deepseek_v41", "deepseekv41"),
    "exaone": ("hermes", "hermes"),
    "gemma_4": ("gemma4", "gemma4"),
    "glm_4_7": ("glm47", "glm47"),
    "harmony": (None, "gpt-oss"),
    "kimi": ("kimi_k2", "kimi_k2"),
    "kimi_k3": ("kimi_k3", "kimi_k3"),
    "llama": ("llama3_json", "llama3"),
    "mimo": ("mimo", "mimo"),
    "minimax": ("minimax_m2", "minimax-m2"),
    "minimax_m3": ("minimax_m3", "minimax-m3"),
    "pythonic": ("llama4_pythonic", "pythonic"),
    "qwen_3": ("hermes", "qwen"),
    "qwen_3_coder": ("qwen3_coder", "qwen3_coder"),
}
STRICT = tools_of(TOOLS, strict=True)


def assert_valid(calls, text):
    assert calls, text
    for name, arguments in calls:
        jsonschema.validate(arguments, TOOLS[name])


# What SGLang drops: harmony's other spellings, and a pythonic call with a negative number.
UNREAD_BY_SGLANG = {"harmony": r"(^|assistant) to=| json<|\w<\|constrain", "pythonic": r"-\d"}


@pytest.mark.parametrize("format", PARSERS)
def test_the_parsers_read_what_from_tools_writes(format):
    source = gk.Grammar.from_tools(STRICT, format, "required", parallel=format not in ("harmony", "llama"))
    texts, (vllm_name, sglang_name) = list(map(source.sample, range(60))), PARSERS[format]
    for text in texts if vllm_name else ():
        assert read_by_vllm(vllm_name, text, STRICT) == gk.parse_tool_calls(text, format, tools=STRICT).calls
    texts = [text for text in texts if not re.search(UNREAD_BY_SGLANG.get(format, "(?!)"), text)]
    assert len(texts) > 3
    for text in texts:
        assert_valid(read_by_sglang(sglang_name, text, STRICT), text)


# Left out are the tags that allow more than their own host reads: any keys (vLLM's kimi_k3), text after a
# call (llama3_json), a call without its section (deepseekv31), and other spellings (gpt-oss, beam).
OWN_TAGS = {
    read_by_vllm: "deepseek_v3 deepseek_v31 deepseek_v32 deepseek_v4 deepseek_v41 glm47 hermes kimi_k2 ling3 "
    "mimo minimax_m2 qwen3_coder",
    read_by_sglang: "deepseekv3 deepseekv32 deepseekv4 deepseekv41 ernie55 glm47 hermes kimi_k2 kimi_k3 "
    "llama3 mistral qwen qwen3_coder qwen4 xing4_0",
}


@pytest.mark.parametrize(
    ("read", "name"), [(read, name) for read in OWN_TAGS for name in OWN_TAGS[read].split()]
)
def test_a_parser_reads_valid_arguments_from_its_own_hosts_tag(read, name):
    if read is read_by_vllm:
        source = vllm_tag(ToolParserManager.get_tool_parser(name).structural_tag_model, STRICT, "required")
    else:
        source = sglang_constraint(name, STRICT, "required")
    for text in map(source.sample, range(25)):
        assert_valid(read(name, text, STRICT), text)
