"""All that grammarkit changes in vLLM, which has no registry of structured-output backends.

A request passes through two processes. The API server validates it and names a backend; the engine then
builds its grammar. One method is replaced in the first, and one constructor is wrapped in the second.
"""

from __future__ import annotations

import functools
import inspect
import pkgutil
from typing import Any

import vllm

from grammarkit.errors import GrammarkitError
from grammarkit.hosts._serving.settings import Settings
from grammarkit.hosts.vllm._backend import NAME, Backend, RequestGrammar, Validator

_TESTED_VERSIONS = "0.34 and 0.35"
_MANAGER = "vllm.v1.structured_output:StructuredOutputManager"
_PARAMS = "vllm.sampling_params:SamplingParams"


def install(settings: Settings) -> None:
    """Make grammarkit the only backend, or raise and change nothing. A second call does no harm."""
    if _require("vllm.envs").VLLM_USE_RUST_FRONTEND:
        raise GrammarkitError("grammarkit needs vLLM's Python front end: unset VLLM_USE_RUST_FRONTEND")
    _require(
        f"{_PARAMS}._validate_structured_outputs", "model_config", "structured_outputs_config", "tokenizer"
    )
    _require(f"{_MANAGER}._create_grammar", "request")
    _require(f"{_PARAMS}.all_stop_token_ids")
    _require("vllm.v1.structured_output.request:StructuredOutputRequest.reasoning_ended")
    read_key = _require("vllm.v1.structured_output.request:get_structured_output_key")
    bad_request = _require("vllm.exceptions:VLLMValidationError")
    interface = _require("vllm.v1.structured_output.backend_types:StructuredOutputGrammar")
    if unknown := sorted(interface.__abstractmethods__ - set(dir(RequestGrammar))):
        raise _unsupported(f"its grammars must have {', '.join(unknown)}")

    interface.register(RequestGrammar)
    _replace_validation(_require(_PARAMS), Validator(settings, read_key), bad_request)
    _wrap_manager(_require(_MANAGER), settings)


def _replace_validation(params_class: Any, validator: Validator, bad_request: type[Exception]) -> None:
    def validate(self: Any, model_config: Any, structured_outputs_config: Any, tokenizer: Any) -> None:
        if structured_outputs_config is None or self.structured_outputs is None:
            return
        if fault := validator.find_fault(self.structured_outputs, model_config, tokenizer):
            raise bad_request(f"{NAME}: {fault}")
        self.structured_outputs._backend = NAME

    params_class._validate_structured_outputs = validate


def _wrap_manager(manager_class: Any, settings: Settings) -> None:
    initialize = inspect.unwrap(manager_class.__init__)

    @functools.wraps(initialize)
    def initialize_with_backend(self: Any, vllm_config: Any) -> None:
        chosen = vllm_config.structured_outputs_config.backend
        if chosen != "auto":
            raise GrammarkitError(
                f"GRAMMARKIT_VLLM is set, but vLLM was given the backend {chosen}: drop one"
            )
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

    manager_class.__init__ = initialize_with_backend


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
