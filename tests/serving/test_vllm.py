"""What can be checked without vLLM. `live/run.sh` checks the rest, against its real server."""

import enum
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import grammarkit as gk
from grammarkit.hosts._serving.settings import Settings
from grammarkit.hosts.vllm import _backend
from tests.serving.toy import END, SIZE, THINK_END, ids_in, toy_vocabulary

pytest.importorskip("torch")

Option = enum.Enum("Option", ["REGEX", "JSON"])
A, B = b"ab"
DRAFTS = 3


class StructuredRequest:
    structured_output_key = (Option.REGEX, "a+b")
    reasoning_ended = None


class Request:
    """The fields of vLLM's request that the backend reads, and its scheduler's part in each step."""

    def __init__(self, max_tokens, prompt_tokens=10, **settings):
        self.max_tokens = max_tokens
        self.num_prompt_tokens = prompt_tokens
        self.output_token_ids = []
        self.sampling_params = SimpleNamespace(all_stop_token_ids={END})
        self.structured_output_request = StructuredRequest()
        model_config = SimpleNamespace(get_vocab_size=lambda: SIZE, max_model_len=100)
        config = SimpleNamespace(model_config=model_config, num_speculative_tokens=DRAFTS)
        backend = _backend.Backend(config, None, Settings(**settings))
        self.grammar = backend.create_grammar(self)
        self._bitmask = backend.allocate_token_bitmask(1)

    def allowed(self):
        self.grammar.fill_bitmask(self._bitmask, 0)
        return ids_in(self._bitmask.numpy()[0])

    def reason(self, count):
        self.structured_output_request.reasoning_ended = False
        self.output_token_ids += [0] * count

    def commit(self, tokens, reasoning=()):
        self.output_token_ids += [*reasoning, *tokens]
        self.structured_output_request.reasoning_ended = True
        assert self.grammar.accept_tokens("id", tokens)

    def write_at_length(self):
        """All the tokens of a model that would never stop by itself."""
        while not self.grammar.is_terminated() and len(self.output_token_ids) < self.max_tokens:
            self.commit([min(self.allowed())])
        return self.output_token_ids


@pytest.fixture(autouse=True)
def _toy_tokenizer(monkeypatch):
    monkeypatch.setattr(_backend, "model_vocabulary", lambda *_: toy_vocabulary())


def test_the_budget_is_max_tokens_or_what_the_context_leaves():
    assert Request(6).write_at_length() == [A, A, A, A, B, END]
    assert Request(50, prompt_tokens=96).write_at_length() == [A, A, B, END]


def test_no_budget_when_switched_off_or_for_a_single_token():
    assert Request(6, token_budget=False).write_at_length() == [A] * 6
    assert Request(1).write_at_length() == [A]


def test_too_few_tokens_are_refused():
    with pytest.raises(ValueError, match=r"takes 3 tokens.* room for 2"):
        Request(2)


def test_reasoning_is_charged_to_the_budget():
    request = Request(10)
    request.reason(4)
    request.commit([], reasoning=[THINK_END])
    assert request.write_at_length()[5:] == [A, A, A, B, END]


@pytest.mark.parametrize("thought", range(8))
def test_drafts_that_end_the_reasoning_fit_the_settled_budget(thought):
    request = Request(11)
    request.reason(thought)
    drafted = request.grammar.validate_tokens([A, A])
    assert request.grammar.accept_tokens("id", drafted)
    bonus = min(request.allowed())
    request.grammar.rollback(len(drafted))
    request.commit([*drafted, bonus], reasoning=[THINK_END])
    assert request.write_at_length()[-2:] == [B, END]


def test_an_unmasked_first_token_may_overrun_the_budget_but_not_fail():
    request = Request(10)
    request.reason(8)
    request.commit([A, A])


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, None),
        ({"key": (Option.REGEX, "a(")}, "column"),
        ({"key": (Option.JSON, '{"type": "strnig"}')}, "#/type"),
        ({"json_object": False}, "json_object"),
        ({"is_diffusion": True}, "diffusion"),
        ({"tokenizer": None}, "tokenizer"),
    ],
)
def test_validation(changes, fault):
    fields = {"key": (Option.REGEX, "a"), "json_object": None, "is_diffusion": False, "tokenizer": "any"}
    request = SimpleNamespace(**fields | changes)
    validator = _backend.Validator(Settings(), lambda request: request.key)
    for _ in range(2):
        found = validator.find_fault(request, request, request.tokenizer)
        assert fault in found if fault else found is None


def test_switched_off_it_imports_neither_vllm_nor_the_engine():
    program = (
        "import sys, grammarkit.hosts.vllm as plugin; plugin.register();"
        "assert not {'vllm', 'torch', 'numpy', 'grammarkit.core'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"GRAMMARKIT_VLLM": "0"})


@pytest.mark.parametrize(
    ("rust", "message"),
    [(False, r"vLLM 0\.20\.2: .*does not take model_config.*0\.35"), (True, "unset VLLM_USE_RUST_FRONTEND")],
)
def test_a_vllm_that_lacks_a_feature_is_refused_untouched(monkeypatch, rust, message):
    class SamplingParams:
        def _validate_structured_outputs(self, structured_outputs_config, tokenizer):
            return "untouched"

    modules = {
        "vllm": SimpleNamespace(__version__="0.20.2"),
        "vllm.envs": SimpleNamespace(VLLM_USE_RUST_FRONTEND=rust),
        "vllm.sampling_params": SimpleNamespace(SamplingParams=SamplingParams),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setenv("GRAMMARKIT_VLLM", "1")
    with pytest.raises(gk.GrammarkitError, match=message):
        gk.hosts.vllm.register()
    assert SamplingParams()._validate_structured_outputs(None, None) == "untouched"
