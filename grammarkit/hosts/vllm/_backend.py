"""Checks a request in the process that receives it, and makes its grammar in the engine."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from grammarkit.errors import GrammarError
from grammarkit.hosts.adapter import Constraint, GrammarCache, Output, Settings, model_vocabulary
from grammarkit.hosts.vllm._grammar import RequestGrammar, Steering
from grammarkit.hosts.vllm._replies import steered_part
from grammarkit.masking import allocate_bitmask

if TYPE_CHECKING:
    import torch

NAME = "grammarkit"
_REMEMBERED_CONSTRAINTS = 10_000

# vLLM gives handlers only to the loggers under its own name.
_logger = logging.getLogger("vllm.grammarkit")


def _constraint(key: tuple[Any, str]) -> Constraint:
    option, text = key
    return Constraint(option.name.lower(), text)


def request_fault(structured_outputs: Any, model_config: Any, tokenizer: Any) -> str | None:
    """Why a request cannot be served, or `None`. It runs on the HTTP event loop, and so reads no grammar."""
    if tokenizer is None:
        return "structured outputs need a tokenizer, and the server runs with `skip_tokenizer_init`"
    if model_config.is_diffusion:
        return "structured outputs need a model that writes from left to right, not a diffusion model"
    if structured_outputs.json_object is False:
        return "`json_object` must be true or left out"
    return None


class OfflineValidator:
    """Reads the grammars of `LLM.generate`, which unlike a server drops the message of the engine's error."""

    def __init__(self, settings: Settings, read_key: Callable[[Any], tuple[Any, str]]) -> None:
        self._settings = settings
        self._read_key = read_key
        self._known_good: set[bytes] = set()

    def find_fault(self, structured_outputs: Any) -> str | None:
        try:
            self._check(_constraint(self._read_key(structured_outputs)))
        except RecursionError:
            return "the schema is nested too deeply"
        except GrammarError as error:
            return str(error)
        return None

    def _check(self, constraint: Constraint) -> None:
        digest = constraint.digest()
        if digest not in self._known_good:
            constraint.grammar(self._settings)
            if len(self._known_good) >= _REMEMBERED_CONSTRAINTS:
                self._known_good.clear()
            self._known_good.add(digest)


class Backend:
    """One for each engine. It is built at start-up, so no request waits for the vocabulary."""

    def __init__(self, vllm_config: Any, tokenizer: Any, settings: Settings) -> None:
        self._width: int = vllm_config.model_config.get_vocab_size()
        self._config = vllm_config
        self._cache = GrammarCache(model_vocabulary(tokenizer, self._width), settings)
        if settings.forced_drafts:  # The first draft loads the tokenizer's encoder, which takes long.
            first = self._cache.start(Constraint("regex", "a"), [self._width - 1])
            first.draft(0, 1)
            if first.error is not None:
                raise first.error
        _logger.info("grammarkit is the structured-output backend: %s", settings)

    def create_grammar(self, request: Any) -> RequestGrammar:
        """Runs in a thread pool, once for each sequence. vLLM answers an exception with HTTP 400."""
        try:
            constraint = _constraint(request.structured_output_request.structured_output_key)
            output = self._cache.start(constraint, request.sampling_params.all_stop_token_ids)
            return RequestGrammar(output, request, self._steering(request, constraint, output))
        except (GrammarError, RecursionError) as error:
            raise ValueError(f"{NAME}: {error}") from None

    def _steering(self, request: Any, constraint: Constraint, output: Output) -> Steering | None:
        params = request.sampling_params
        # A request for one token wants its log-probabilities, or the prefill half of a disaggregated reply.
        if not self._cache.settings.token_budget or request.max_tokens == 1:
            return None
        part = steered_part(constraint, params.extra_args)
        if part is None:
            return None
        budget = min(request.max_tokens, self._config.model_config.max_model_len - request.num_prompt_tokens)
        is_whole = part is constraint
        if is_whole and budget < output.min_tokens:
            raise GrammarError(
                f"the shortest valid reply takes {output.min_tokens} tokens, "
                f"but `max_tokens` and the model's context leave room for {budget}"
            )
        steered = output.fork() if is_whole else self._cache.start(part, params.all_stop_token_ids)
        return Steering(steered, budget, self._config.num_speculative_tokens, is_whole)

    def allocate_token_bitmask(self, rows: int) -> torch.Tensor:
        import torch

        return torch.from_numpy(allocate_bitmask(rows, self._width))

    def destroy(self) -> None:
        self._cache.clear()
