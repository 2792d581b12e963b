"""SGLang's own plug-in loader, registry, cache, mask builder, draft-tree walk and reasoning wrapper.

Its server needs a GPU, so the loop that joins these parts is written here. Run by `run.sh`.
"""

import argparse
import contextlib
import importlib.util
import json
import re
import sys
import threading
from types import SimpleNamespace
from unittest import mock

import jsonschema
import manual
import pytest
import torch
import transformers.utils
from servers import MODEL
from transformers import AutoTokenizer

# SGLang imports torchvision for its image models, and PyPI has none that loads beside a CPU build of torch.
# transformers remembers that it is missing, and so is not misled.
if not transformers.utils.is_torchvision_available():
    for name in ("torchvision", "torchvision.transforms", "torchvision.transforms.functional"):
        sys.modules[name] = mock.MagicMock(__spec__=None)
    # Through these, its tokenizer manager would import image processors and GPU kernels.
    unwanted = ["managers.multimodal_processor", "managers.utils", "layers.joint_schema_head"]
    for name in [*unwanted, "disaggregation.encoder.receiver"]:
        sys.modules[f"sglang.srt.{name}"] = mock.MagicMock(__spec__=None)

from sglang.srt.constrained.base_grammar_backend import InvalidGrammarObject, create_grammar_backend
from sglang.srt.parser.answer_frame import InklingAnswerFrame
from sglang.srt.parser.inkling_tokenizer import INKLING_SPECIAL_TOKEN_IDS
from sglang.srt.plugins import load_plugins
from sglang.srt.runtime_context import get_context
from sglang.srt.sampling.grammar_mask import build_grammar_mask, traverse_tree
from sglang.srt.server_args import ServerArgs

import grammarkit as gk

WIDTH = 49216  # Models pad their logits past the tokenizer's last id.
END = 2
PAIR = {
    "type": "array",
    "items": {"enum": [1, 2, 3]},
    "uniqueItems": True,
    "minItems": 2,
}


@pytest.fixture(scope="module")
def tokenizer():
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.add_tokens(["<think>", "</think>"])
    load_plugins()
    return tokenizer


@contextlib.contextmanager
def launched(tokenizer, **flags):
    with get_context().override_server_args(grammar_backend="grammarkit", **flags) as server_args:
        yield create_grammar_backend(server_args, tokenizer, WIDTH, {END})


@pytest.fixture(scope="module")
def backend(tokenizer):
    with launched(tokenizer) as backend:
        return backend


def request(backend, kind, text, reasoning=False):
    """A grammar object, by the route of SGLang's `GrammarManager`."""
    grammar, cached = backend.get_cached_or_future_value((kind, text), reasoning)
    if not cached:
        grammar = grammar.result()
        backend.set_cache((kind, text), grammar.copy())
    return grammar


def allowed(*grammars):
    logits = torch.zeros(len(grammars), WIDTH)
    build_grammar_mask(list(grammars), vocab_size=WIDTH, device="cpu").apply(logits)
    return logits.isfinite()


def write(grammar, tokenizer, text):
    for token in tokenizer.encode(text, add_special_tokens=False):
        assert allowed(grammar)[0, token]
        grammar.accept_token(token)


def sample(grammar, tokenizer, seed):
    random, tokens = torch.Generator().manual_seed(seed), []
    while not grammar.is_terminated():
        tokens.append(int(torch.multinomial(allowed(grammar)[0].float(), 1, generator=random)))
        grammar.accept_token(tokens[-1])
    assert tokens[-1] == END
    return tokenizer.decode(tokens[:-1])


def test_the_command_line_takes_our_name(tokenizer):
    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    _, (_, _, module, *flags) = manual.command("SGLang")
    assert importlib.util.find_spec(module) and parser.parse_args(flags).grammar_backend == "grammarkit"


def test_json(backend, tokenizer):
    for seed in range(10):
        text = sample(request(backend, "json", json.dumps(PAIR)), tokenizer, seed)
        jsonschema.validate(json.loads(text), PAIR)


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("regex", "[ab]{3}"),
        ("ebnf", "root ::= [ab]{3}"),
        ("ebnf", 'start: ("a" | "b") ~ 3'),
        ("structural_tag", '{"type": "structural_tag", "format": {"type": "regex", "pattern": "[ab]{3}"}}'),
    ],
)
def test_other_kinds(backend, tokenizer, kind, text):
    assert re.fullmatch("[ab]{3}", sample(request(backend, kind, text), tokenizer, 0))


def test_the_forms_that_only_sglang_sends(backend, tokenizer):
    write(request(backend, "json", "$$ANY$$"), tokenizer, '[{"a": null}]<|im_end|>')
    legacy = {
        "type": "structural_tag",
        "structures": [{"begin": "<f>", "schema": None, "end": "</f>"}],
        "triggers": ["<f"],
        "at_least_one": True,
    }
    grammar = request(backend, "structural_tag", json.dumps(legacy))
    assert not allowed(grammar)[0, END]
    write(grammar, tokenizer, "<f>[1]</f><|im_end|>")


def test_a_bad_grammar_is_invalid_with_our_message(backend):
    grammar = request(backend, "ebnf", "root ::= greting")
    assert isinstance(grammar, InvalidGrammarObject)
    assert "line 1, column 10" in grammar.error_message


def test_requests_and_copies_are_independent_and_other_rows_stay_free(backend, tokenizer):
    first, second = (request(backend, "regex", "ab") for _ in range(2))
    write(second, tokenizer, "ab")
    third = second.copy()
    rows = allowed(first, second, None, third)
    assert rows[1].nonzero().tolist() == [[END]]
    assert rows[2].all()
    assert torch.equal(rows[0], rows[3]) and not rows[0, END]


@pytest.mark.parametrize("parser", [None, "deepseek-r1"])
def test_nothing_is_compiled_on_the_scheduler_s_thread(tokenizer, monkeypatch, parser):
    threads, read = [], gk.Grammar.from_regex
    monkeypatch.setenv("GRAMMARKIT_CACHE_BYTES", "0")
    monkeypatch.setattr(
        gk.Grammar,
        "from_regex",
        lambda *given, **named: threads.append(threading.get_ident()) or read(*given, **named),
    )
    with launched(tokenizer, reasoning_parser=parser) as backend:
        for seed in range(3):
            assert sample(request(backend, "regex", "ab"), tokenizer, seed) == "ab"
    assert len(threads) == 3 and threading.get_ident() not in threads


@pytest.mark.parametrize(("ours", "seen"), [("grammarkit", "xgrammar"), ("llguidance", "llguidance")])
def test_the_chat_route_writes_us_the_tool_grammars_that_it_writes_for_xgrammar(tokenizer, ours, seen):
    from sglang.srt.managers.tokenizer_manager import TokenizerManager

    with get_context().override_server_args(grammar_backend=ours, tool_call_parser="grammarkit"):
        assert TokenizerManager.config_value(SimpleNamespace(), "grammar_backend") == seen
        assert TokenizerManager.config_value(SimpleNamespace(), "tool_call_parser") == "grammarkit"


@pytest.mark.parametrize(
    ("kind", "text"),
    [("json", '{"type": "string"}'), ("regex", '"[^"]*"'), ("ebnf", 'root ::= ["] [^"]* ["]')],
)
def test_an_answer_frame_owns_its_tokens(kind, text):
    """Inkling's markers are text to its tokenizer. Here they are all that follows the bytes."""
    ids = INKLING_SPECIAL_TOKEN_IDS
    tokens = [bytes([byte]) for byte in range(256)] + [None] * (max(ids.values()) - 255)
    for name, token in ids.items():
        tokens[token] = name.encode()
    stop, close = ids["<|content_model_end_sampling|>"], ids["<|end_message|>"]

    from grammarkit.hosts.adapter import GrammarCache, Settings
    from grammarkit.hosts.sglang._backend import Backend

    backend, frame = Backend(GrammarCache(gk.Vocabulary(tokens, [stop]), Settings())), InklingAnswerFrame()
    backend.reserve_framing_tokens(frame.framing_token_ids())
    grammar = backend.compile_framed_grammar(
        request(backend, kind, text),
        lambda content: frame.structural_tag(content, in_answer_block=False, max_think_tokens=-1),
    )
    assert not grammar.try_accept_tokens(b'"')
    assert grammar.try_accept_tokens([ids["<|message_model|>"], ids["<|content_thinking|>"], *b"Hm", close])
    assert grammar.try_accept_tokens([ids["<|message_model|>"], ids["<|content_text|>"], *b'"a'])
    assert not grammar.try_accept_tokens([close])
    assert grammar.try_accept_tokens([*b'"', close, stop]) and grammar.is_terminated()


def test_sglang_s_tiktoken_tokenizer(tmp_path):
    from sglang.srt.tokenizer.tiktoken_tokenizer import TiktokenTokenizer

    regular = [{"bytes": [byte], "token": byte + 2} for byte in range(256)]
    special = [{"bytes": list(name), "token": token} for token, name in enumerate([b"<|pad|>", b"<|eos|>"])]
    path = tmp_path / "tokenizer.tok.json"
    path.write_text(json.dumps({"regular_tokens": regular, "special_tokens": special, "word_split": "V1"}))
    vocabulary = gk.Vocabulary.from_tokenizer(TiktokenTokenizer(str(path)))
    assert (vocabulary.eos_token_ids, vocabulary.token_bytes(ord("a") + 2)) == ([1], b"a")


def test_a_forbidden_token_is_a_value_error_that_changes_nothing(backend, tokenizer):
    grammar = request(backend, "regex", "ab")
    with pytest.raises(ValueError, match="forbids"):
        grammar.accept_token(END)
    assert not grammar.try_accept_tokens(tokenizer.convert_tokens_to_ids(["a", "a"]))
    assert grammar.current_token is None
    assert sample(grammar, tokenizer, 0) == "ab"


def test_a_tree_of_drafts_with_the_end_token_in_it(backend, tokenizer):
    grammar = request(backend, "regex", "ab?")
    a, b, c = tokenizer.convert_tokens_to_ids(["a", "b", "c"])
    # The root has the children `c` and `a`; `a` has the children END and `b`.
    drafts, child, sibling = [0, c, a, END, b], [1, -1, 3, -1, -1], [-1, 2, -1, 4, -1]
    before = allowed(grammar)
    mask = grammar.allocate_vocab_mask(WIDTH, len(drafts), "cpu")
    traverse_tree(torch.tensor(child), torch.tensor(sibling), torch.tensor(drafts), grammar, mask, WIDTH)
    logits = torch.zeros(len(drafts), WIDTH)
    grammar.apply_vocab_mask(logits=logits, vocab_mask=mask)
    assert logits[2].isfinite().nonzero().flatten().tolist() == [END, b]
    assert logits[4].isfinite().nonzero().flatten().tolist() == [END]
    assert torch.equal(allowed(grammar), before)


def test_jump_forward(backend, tokenizer):
    grammar = request(backend, "regex", "(hel|y)lo world[!?]")
    assert grammar.try_jump_forward(tokenizer) is None
    write(grammar, tokenizer, "h")
    forced, state = grammar.jump_forward_str_state(grammar.try_jump_forward(tokenizer))
    assert forced == "ello world"
    grammar.jump_and_retokenize(tokenizer.encode("h"), tokenizer.encode("hello world"), state)
    assert sample(grammar, tokenizer, 0) in ("!", "?")


def test_sglang_s_own_white_space_flag(tokenizer):
    with launched(tokenizer, constrained_json_disable_any_whitespace=True) as backend:
        assert sample(request(backend, "json", '{"const": [1, 2]}'), tokenizer, 0) == "[1,2]"


def test_the_grammar_waits_for_the_end_of_reasoning(tokenizer):
    with launched(tokenizer, reasoning_parser="deepseek-r1") as backend:
        for _ in ("compiled", "cached"):
            grammar = request(backend, "regex", "[0-9]{2}", reasoning=True)
            write(grammar, tokenizer, "Let me see.</think>4")
            grammar.rollback(2)
            assert allowed(grammar).all()
            write(grammar, tokenizer, "</think>")
            assert re.fullmatch("[0-9]{2}", sample(grammar, tokenizer, 0))


def test_strict_thinking_ends_at_its_budget(tokenizer):
    with launched(tokenizer, reasoning_parser="qwen3", enable_strict_thinking=True) as backend:
        for grammar in (request(backend, "regex", "a", True), backend.init_strict_reasoning_grammar(True)):
            grammar.continue_open_reasoning()
            grammar.max_think_tokens = 2
            assert not allowed(grammar)[0, END]
            write(grammar, tokenizer, "Well well")
            assert allowed(grammar)[0].nonzero().flatten().tolist() == tokenizer.encode("</think>")
