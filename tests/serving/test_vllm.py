"""What can be checked without vLLM. `live/run.sh` checks the rest, against its real server."""

import asyncio
import enum
import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

import grammarkit as gk
from grammarkit.hosts.adapter import Settings
from grammarkit.hosts.vllm import _backend, _drafts, _replies, _streams
from tests.serving.toy import END, SIZE, THINK_END, ids_in, toy_vocabulary

pytest.importorskip("torch")

Option = enum.Enum("Option", ["REGEX", "JSON", "STRUCTURAL_TAG"])
A, B = b"ab"
DRAFTS = 3


REPLY = {"type": "regex", "pattern": "a+b"}
CALL = {"type": "tag", "begin": "<", "content": REPLY, "end": ">"}


def tag(part):
    return Option.STRUCTURAL_TAG, json.dumps({"type": "structural_tag", "format": part})


class Request:
    """The fields of vLLM's request that the backend reads, and its scheduler's part in each step."""

    def __init__(self, max_tokens, prompt_tokens=10, key=(Option.REGEX, "a+b"), extra_args=None, **settings):
        self.max_tokens = max_tokens
        self.num_prompt_tokens = prompt_tokens
        self.output_token_ids = []
        self.sampling_params = SimpleNamespace(all_stop_token_ids={END}, extra_args=extra_args)
        self.stop_reason = None
        self.structured_output_request = SimpleNamespace(structured_output_key=key, reasoning_ended=None)
        model_config = SimpleNamespace(get_vocab_size=lambda: SIZE, max_model_len=100)
        config = SimpleNamespace(model_config=model_config, num_speculative_tokens=DRAFTS)
        backend = _backend.Backend(config, None, Settings(**settings))
        self.grammar = backend.create_grammar(self)
        self._bitmask = backend.allocate_token_bitmask(1)

    def is_finished(self):
        return END in self.output_token_ids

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


def test_the_stop_reason_says_whether_the_budget_shaped_the_reply():
    shaped, whole = Request(6), Request(6)
    shaped.write_at_length()
    for token in (A, B, END):
        assert token in whole.allowed()
        whole.commit([token])
    assert (shaped.stop_reason, whole.stop_reason) == ("token_budget", None)


def test_a_budget_that_forbids_only_the_last_token_says_so():
    request = Request(3, key=(Option.REGEX, "a+"))
    assert (request.write_at_length(), request.stop_reason) == ([A, A, END], "token_budget")


def test_a_drafted_end_sets_no_stop_reason():
    request = Request(3)
    request.commit([A])
    assert request.allowed() == {B}
    assert request.grammar.accept_tokens("id", [B, END])
    request.grammar.rollback(2)
    assert request.stop_reason is None


@pytest.mark.parametrize(
    ("part", "is_steered"),
    [
        (REPLY, True),
        (CALL, False),
        ({"type": "sequence", "elements": [REPLY, {"type": "any_text"}]}, False),
        ({"type": "triggered_tags", "triggers": ["<"], "tags": [CALL]}, False),
    ],
)
def test_a_client_s_tag_is_steered_unless_it_has_calls_or_free_text(part, is_steered):
    request = Request(6, key=tag(part))
    request.write_at_length()
    assert (request.stop_reason == "token_budget") == is_steered


def noted(asked, written, tools, tool_choice):
    """The extra arguments of a request whose parsers turn one constraint into another."""
    request = SimpleNamespace(tools=tools, tool_choice=tool_choice, vllm_xargs=None, constraint=asked)
    request.extract_structured_outputs = lambda: request.constraint
    with _replies.noting_changes(request):
        request.constraint = written
    return request.vllm_xargs


FORMAT, REWRITTEN = SimpleNamespace(structural_tag=None), SimpleNamespace(structural_tag="rewritten")


@pytest.mark.parametrize(
    ("asked", "written", "tools", "tool_choice", "is_steered"),
    [
        (FORMAT, FORMAT, ["tool"], "auto", True),
        (FORMAT, FORMAT, ["tool"], "required", False),
        (FORMAT, REWRITTEN, None, "auto", True),
        (FORMAT, REWRITTEN, ["tool"], "none", True),
        (FORMAT, REWRITTEN, ["tool"], "required", False),
        (FORMAT, REWRITTEN, ["tool"], "auto", False),
        (None, FORMAT, ["tool"], "required", False),
        (None, REWRITTEN, None, "none", False),
    ],
)
def test_only_what_the_client_asked_for_is_steered(asked, written, tools, tool_choice, is_steered):
    """Some parsers write a call, or free text, as a plain schema or grammar."""
    request = Request(6, extra_args=noted(asked, written, tools, tool_choice))
    assert request.write_at_length() == ([A, A, A, A, B, END] if is_steered else [A] * 6)


@pytest.mark.parametrize(("first", "expected"), [(b"a", [*b"aaaab", END]), (b"<", [*b"<aaaaa"])])
def test_a_format_beside_tools_is_steered_and_they_are_not(first, expected):
    key = tag({"type": "or", "elements": [CALL, REPLY]})
    request = Request(6, key=key, extra_args=noted(FORMAT, REWRITTEN, ["tool"], "auto"))
    assert request.allowed() == {*b"a<"}
    request.commit([*first])
    assert request.write_at_length() == expected


@pytest.mark.parametrize("thought", range(8))
def test_a_draft_that_ends_the_reasoning_is_accepted_before_any_mask(thought):
    request = Request(9)
    request.reason(thought)
    assert request.grammar.accept_tokens("id", [A])
    bonus = min(request.allowed())
    assert request.grammar.accept_tokens("id", [bonus])
    request.grammar.rollback(2)
    request.commit([A, bonus])
    assert request.write_at_length()[-1] == (END if thought <= 6 else B)


@pytest.mark.parametrize(
    ("method", "is_asynchronous", "stages", "needed"),
    [("eagle", False, 1, "ngram"), ("ngram", True, 1, "--no-async"), ("ngram", False, 2, "--pipeline")],
)
def test_forced_drafts_refuse_a_server_that_cannot_verify_them(method, is_asynchronous, stages, needed):
    config = SimpleNamespace(
        speculative_config=SimpleNamespace(method=method),
        scheduler_config=SimpleNamespace(async_scheduling=is_asynchronous),
        parallel_config=SimpleNamespace(pipeline_parallel_size=stages),
    )
    with pytest.raises(gk.GrammarkitError, match=needed):
        _drafts.check_config(config)


@pytest.mark.parametrize("leaves", [False, True], ids=["stays", "leaves"])
def test_a_stream_that_waits_in_the_queue_begins_anyway(monkeypatch, leaves):
    monkeypatch.setattr(_streams, "_PATIENCE_SECONDS", 0)
    ended = []

    async def events(scheduled):
        try:
            await scheduled.wait()
            yield "first"
            yield "second"
        finally:
            ended.append(True)

    async def read(stream):
        return [event async for event in stream]

    async def serve():
        scheduled = asyncio.Event()
        reading = asyncio.create_task(read(await _streams.stream_or_error(events(scheduled), None)))
        await asyncio.sleep(0)
        reading.cancel() if leaves else scheduled.set()
        await asyncio.wait([reading])
        assert ended and (reading.cancelled() if leaves else reading.result() == ["first", "second"])

    asyncio.run(serve())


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
    drafted = []
    while len(drafted) < 2 and A in request.allowed():
        assert request.grammar.accept_tokens("id", [A])
        drafted.append(A)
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
    validator = _backend.OfflineValidator(Settings(), lambda request: request.key)
    for _ in range(2):
        found = _backend.request_fault(request, request, request.tokenizer) or validator.find_fault(request)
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
