"""Tool calls as their makers' own encoders write them, token for token."""

import json
from base64 import b64encode

import pytest

import grammarkit as gk
from tests.tags.test_tools import GO, TOOLS
from tests.vocabulary.real_tokenizers import package_file

CALLS = [GO, gk.ToolCall("go_note", {"text": 'é "[ARGS]"'})]


def assert_written(format, vocabulary, ids):
    """`ids` are a reply of `CALLS`, with its end token."""
    for tool_choice in ("auto", "required"):
        compiled = gk.compile(gk.Grammar.from_tools(TOOLS, format, tool_choice), vocabulary)
        assert compiled.matcher(eos_token_ids=ids[-1:]).validate_tokens(ids) == len(ids)
    names = {token: name.encode() for name, token in vocabulary.special_tokens.items()}
    text = b"".join(names.get(token) or vocabulary.token_bytes(token) for token in ids[:-1]).decode()
    assert gk.parse_tool_calls(text, format) == ("", CALLS)


@pytest.mark.parametrize("version", ["V2", "V3", "V7", "V11", "V13"])
def test_mistral(version):
    instruct = pytest.importorskip("mistral_common.tokens.tokenizers.instruct")
    from mistral_common.protocol.instruct.messages import AssistantMessage
    from mistral_common.tokens.tokenizers.base import TokenizerVersion
    from mistral_common.tokens.tokenizers.sentencepiece import SentencePieceTokenizer
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    if version in ("V11", "V13"):  # The package has no file of these, so their tokens are single bytes.
        words = [
            {"rank": byte, "token_bytes": b64encode(bytes([byte])).decode(), "token_str": None}
            for byte in range(256)
        ]
        names = [
            *(token["token_str"] for token in Tekkenizer.DEPRECATED_SPECIAL_TOKENS),
            "[ARGS]",
            "[CALL_ID]",
        ]
        special = [{"rank": rank, "token_str": name, "is_control": True} for rank, name in enumerate(names)]
        tokenizer = Tekkenizer(words, special, ".", 256 + 99, 99, TokenizerVersion(version.lower()))
    else:
        name = {"V2": "240216.model.v2", "V3": "240323.model.v3", "V7": "241114.model.v7"}[version]
        tokenizer = SentencePieceTokenizer(
            package_file("mistral_common", f"data/mistral_instruct_tokenizer_{name}")
        )
    calls = [
        {"id": "a1B2c3D4e", "function": {"name": name, "arguments": json.dumps(values)}}
        for name, values in CALLS
    ]
    encoder = getattr(instruct, f"InstructTokenizer{version}")(tokenizer)
    ids = encoder.encode_assistant_message(AssistantMessage(tool_calls=calls), False)
    assert_written("mistral", gk.Vocabulary.from_tokenizer(tokenizer), ids)


def test_llama3():
    chat_format = pytest.importorskip("llama_models.llama3.chat_format")
    from llama_models.datatypes import RawMessage, ToolPromptFormat
    from llama_models.llama3.tokenizer import Tokenizer

    tokenizer = Tokenizer.get_instance()
    calls = [{"call_id": "", "tool_name": name, "arguments": values} for name, values in CALLS]
    message = RawMessage(role="assistant", content="", tool_calls=calls)
    ids, _ = chat_format.ChatFormat(tokenizer).encode_message(message, ToolPromptFormat.json)
    reply = ids[ids.index(tokenizer.special_tokens["<|end_header_id|>"]) + 2 :]
    assert_written("llama3", gk.Vocabulary.from_tokenizer(tokenizer.model), reply)
