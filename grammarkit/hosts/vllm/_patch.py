"""All that grammarkit changes in vLLM, which has no registry of structured-output backends.

A request passes through two processes. The API server lets its parsers write the tools into a constraint, and
names a backend. The engine reads the constraint, in a thread pool, and sends any fault back as HTTP 400.
"""

from __future__ import annotations

import functools
import inspect
import pkgutil
from collections.abc import Callable
from typing import Any

import vllm

from grammarkit.errors import GrammarkitError
from grammarkit.hosts.adapter import Settings
from grammarkit.hosts.vllm import _drafts
from grammarkit.hosts.vllm._backend import NAME, Backend, OfflineValidator, request_fault
from grammarkit.hosts.vllm._grammar import RequestGrammar
from grammarkit.hosts.vllm._replies import noting_changes
from grammarkit.hosts.vllm._streams import stream_or_error

_TESTED_VERSIONS = "0.34 and 0.35"
_MANAGER = "vllm.v1.structured_output:StructuredOutputManager"
_PARAMS = "vllm.sampling_params:SamplingParams"
_RENDERER = "vllm.renderers.online_renderer:OnlineRenderer"
_CHAT = "vllm.entrypoints.openai.chat_completion.serving:OpenAIServingChat"
_OFFLINE_ENGINE = "vllm.v1.engine.llm_engine:LLMEngine"
_XGRAMMAR = "vllm.v1.structured_output.backend_xgrammar"
_RUNNER = "vllm.v1.worker.gpu.model_runner:GPUModelRunner"


def install(settings: Settings) -> None:
    """Make grammarkit the only backend, or raise and change nothing. A second call does no harm."""
    if _require("vllm.envs").VLLM_USE_RUST_FRONTEND:
        raise GrammarkitError("grammarkit needs vLLM's Python front end: unset VLLM_USE_RUST_FRONTEND")
    _require(
        f"{_PARAMS}._validate_structured_outputs", "model_config", "structured_outputs_config", "tokenizer"
    )
    _require(f"{_PARAMS}.all_stop_token_ids")
    _require(f"{_MANAGER}._create_grammar", "request")
    _require(f"{_RENDERER}.preprocess_chat", "request")
    _require(f"{_RENDERER}.adjust_harmony_request", "request")
    _require(f"{_CHAT}.create_chat_completion", "request")
    _require(f"{_OFFLINE_ENGINE}.add_request", "request_id", "prompt", "params")
    _require(f"{_XGRAMMAR}:validate_xgrammar_grammar")
    _require("vllm.v1.structured_output.request:StructuredOutputRequest.reasoning_ended")
    if settings.forced_drafts:
        _require(f"{_MANAGER}.trim_spec_tokens", "request", "spec_tokens")
        _require(f"{_RUNNER}.update_requests", "scheduler_output")
    read_key = _require("vllm.v1.structured_output.request:get_structured_output_key")
    bad_request = _require("vllm.exceptions:VLLMValidationError")
    error_response = _require("vllm.entrypoints.serve.engine.protocol:ErrorResponse")
    interface = _require("vllm.v1.structured_output.backend_types:StructuredOutputGrammar")
    if unknown := sorted(interface.__abstractmethods__ - set(dir(RequestGrammar))):
        raise _unsupported(f"its grammars must have {', '.join(unknown)}")

    interface.register(RequestGrammar)
    _replace_validation(_require(_PARAMS), bad_request)
    # vLLM has XGrammar read some grammars on the event loop, whatever the backend. It would refuse what we
    # serve, or leave the tools out beside a format that only we can enforce.
    _require(_XGRAMMAR).validate_xgrammar_grammar = lambda sampling_params: None
    _wrap_offline_engine(_require(_OFFLINE_ENGINE), OfflineValidator(settings, read_key), bad_request)
    _wrap_renderer(_require(_RENDERER))
    _wrap_chat(_require(_CHAT), error_response)
    _wrap_manager(_require(_MANAGER), settings)
    if settings.forced_drafts:
        _wrap_drafting(_require(_MANAGER), _require(_RUNNER))


def _wrapping(owner: Any, name: str) -> Callable[[Callable[..., Any]], None]:
    """Decorates what replaces a method. That gets vLLM's own method first, however often it is installed."""
    current = getattr(owner, name)
    original = getattr(current, "_without_grammarkit", current)

    def replace(replacement: Callable[..., Any]) -> None:
        @functools.wraps(original)
        def method(*arguments: Any, **keywords: Any) -> Any:
            return replacement(original, *arguments, **keywords)

        vars(method)["_without_grammarkit"] = original
        setattr(owner, name, method)

    return replace


def _replace_validation(params_class: Any, bad_request: type[Exception]) -> None:
    def validate(self: Any, model_config: Any, structured_outputs_config: Any, tokenizer: Any) -> None:
        if structured_outputs_config is None or self.structured_outputs is None:
            return
        if fault := request_fault(self.structured_outputs, model_config, tokenizer):
            raise bad_request(f"{NAME}: {fault}")
        self.structured_outputs._backend = NAME

    params_class._validate_structured_outputs = validate


def _wrap_offline_engine(
    engine_class: Any, validator: OfflineValidator, bad_request: type[Exception]
) -> None:
    @_wrapping(engine_class, "add_request")
    def add_request(
        add: Any, self: Any, request_id: str, prompt: Any, params: Any, *rest: Any, **named: Any
    ) -> Any:
        asked = getattr(params, "structured_outputs", None)
        if asked is not None and asked.json_object is not False and (fault := validator.find_fault(asked)):
            raise bad_request(f"{NAME}: {fault}")
        return add(self, request_id, prompt, params, *rest, **named)


def _wrap_renderer(renderer_class: Any) -> None:
    @_wrapping(renderer_class, "preprocess_chat")
    async def preprocess_chat(preprocess: Any, self: Any, request: Any, *rest: Any, **named: Any) -> Any:
        with noting_changes(request):
            return await preprocess(self, request, *rest, **named)

    @_wrapping(renderer_class, "adjust_harmony_request")
    def adjust_harmony_request(adjust: Any, self: Any, request: Any) -> None:
        with noting_changes(request):
            adjust(self, request)


def _wrap_chat(chat_class: Any, error_class: Any) -> None:
    @_wrapping(chat_class, "create_chat_completion")
    async def create_chat_completion(create: Any, self: Any, request: Any, *rest: Any, **named: Any) -> Any:
        reply = await create(self, request, *rest, **named)
        if inspect.isasyncgen(reply) and request.extract_structured_outputs() is not None:
            return await stream_or_error(reply, error_class)
        return reply


def _wrap_drafting(manager_class: Any, runner_class: Any) -> None:
    @_wrapping(manager_class, "trim_spec_tokens")
    def trim_spec_tokens(trim: Any, self: Any, request: Any, spec_tokens: list[int]) -> Any:
        length = self.vllm_config.num_speculative_tokens
        return trim(self, request, _drafts.with_forced_text(request, spec_tokens, length))

    @_wrapping(runner_class, "update_requests")
    def update_requests(update: Any, self: Any, scheduler_output: Any) -> None:
        update(self, scheduler_output)
        _drafts.copy_to_worker(scheduler_output.scheduled_spec_decode_tokens, self.req_states)


def _wrap_manager(manager_class: Any, settings: Settings) -> None:
    @_wrapping(manager_class, "__init__")
    def initialize_with_backend(initialize: Any, self: Any, vllm_config: Any) -> None:
        chosen = vllm_config.structured_outputs_config.backend
        if chosen != "auto":
            raise GrammarkitError(
                f"GRAMMARKIT_VLLM is set, but vLLM was given the backend {chosen}: drop one"
            )
        if settings.forced_drafts:
            _drafts.check_config(vllm_config)
        initialize(self, vllm_config)
        if vllm_config.model_config.skip_tokenizer_init or vllm_config.model_config.runner_type != "generate":
            return
        backend = Backend(vllm_config, self.tokenizer, settings)
        if hasattr(self, "backends"):
            self.backends[NAME] = backend
        elif hasattr(self, "backend_name"):
            self.backend, self.backend_name = backend, NAME
        else:
            raise _unsupported("its StructuredOutputManager has neither `backends` nor `backend_name`")
        # vLLM would show a backend only the grammar's text, and the token budget needs the whole request.
        self._create_grammar = lambda request, *_: backend.create_grammar(request)


def _require(name: str, *parameters: str) -> Any:
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise _unsupported(f"it lacks {name}") from error
    if parameters and not set(parameters) <= set(inspect.signature(found).parameters):
        raise _unsupported(f"{name} does not take {', '.join(parameters)}")
    return found


def _unsupported(reason: str) -> GrammarkitError:
    return GrammarkitError(
        f"grammarkit cannot plug into vLLM {vllm.__version__}: {reason}. It was tested with vLLM "
        f"{_TESTED_VERSIONS}. Install one of those, or unset GRAMMARKIT_VLLM to use vLLM's own backends."
    )
