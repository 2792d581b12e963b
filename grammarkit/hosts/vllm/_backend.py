"""The objects that vLLM calls: a validator in the API server, a backend and its grammars in the engine."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from grammarkit.errors import GrammarError
from grammarkit.hosts._serving.cache import GrammarCache, model_vocabulary
from grammarkit.hosts._serving.constraint import Constraint
from grammarkit.hosts._serving.output import Output
from grammarkit.hosts._serving.settings import Settings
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


class Validator:
    """Keeps bad grammars away from the engine. It runs on the HTTP event loop, so it uses no vocabulary."""

    def __init__(self, settings: Settings, read_key: Callable[[Any], tuple[Any, str]]) -> None:
        self._settings = settings
        self._read_key = read_key
        self._known_good: set[bytes] = set()

    def find_fault(self, structured_outputs: Any, model_config: Any, tokenizer: Any) -> str | None:
        """Why a request cannot be served, or `None`."""
        if tokenizer is None:
            return "structured outputs need a tokenizer, and the server runs with `skip_tokenizer_init`"
        if model_config.is_diffusion:
            return "structured outputs need a model that writes from left to right, not a diffusion model"
        if structured_outputs.json_object is False:
            return "`json_object` must be true or left out"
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
        self._cache = GrammarCache(model_vocabulary(tokenizer, self._width, None), settings)
        _logger.info("grammarkit is the structured-output backend: %s", settings)

    def create_grammar(self, request: Any) -> RequestGrammar:
        """Runs in a thread pool, once for each sequence. vLLM answers an exception with HTTP 400."""
        constraint = _constraint(request.structured_output_request.structured_output_key)
        output = self._cache.start(constraint, request.sampling_params.all_stop_token_ids)
        budget = self._budget(request)
        if budget is not None and budget < output.min_tokens:
            raise ValueError(
                f"{NAME}: the shortest valid reply takes {output.min_tokens} tokens, "
                f"but `max_tokens` and the model's context leave room for {budget}"
            )
        return RequestGrammar(output, request, budget, self._config.num_speculative_tokens)

    def _budget(self, request: Any) -> int | None:
        # A request for one token wants its log-probabilities, or the prefill half of a disaggregated reply.
        if not self._cache.settings.token_budget or request.max_tokens == 1:
            return None
        return int(
            min(request.max_tokens, self._config.model_config.max_model_len - request.num_prompt_tokens)
        )

    def allocate_token_bitmask(self, rows: int) -> torch.Tensor:
        import torch

        return torch.from_numpy(allocate_bitmask(rows, self._width))

    def destroy(self) -> None:
        self._cache.clear()


class RequestGrammar:
    """vLLM's `StructuredOutputGrammar`, with a token budget.

    A reasoning model spends part of `max_tokens` before vLLM shows the grammar any token, so the budget
    is *settled* only when the reasoning has ended. Until then vLLM may ask about drafts that end it, without
    saying where; the budget then assumes the latest place, so that what it allows also fits the settled one.
    """

    def __init__(self, output: Output, request: Any, budget: int | None, draft_length: int) -> None:
        self._output = output
        self._budget = budget
        self._draft_length = draft_length
        # The request owns this object. Holding only these parts of it lets it be freed without a collection.
        self._generated = request.output_token_ids
        self._structured_request = weakref.proxy(request.structured_output_request)
        self._settled = budget is None
        # What the output's current budget takes to be spent on reasoning.
        self._spent = 0
        output.restart(budget)

    def fill_bitmask(self, bitmask: torch.Tensor, batch_index: int) -> None:
        self._follow_reasoning()
        self._output.fill(bitmask.numpy(), batch_index)

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        self._follow_reasoning()
        return tokens[: self._output.count_valid(tokens)]

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        if self._settled or self._is_reasoning():
            return self._output.accept(tokens)
        self._settled = True
        self._spend(max(0, len(self._generated) - len(tokens)))
        if self._output.accept(tokens):
            return True
        # A token that both ends the reasoning and opens the answer is sampled without our mask.
        self._output.restart(None)
        return self._output.accept(tokens)

    def rollback(self, num_tokens: int) -> None:
        self._output.rollback(num_tokens)

    def is_terminated(self) -> bool:
        return self._output.is_finished

    def reset(self) -> None:
        self._settled = self._budget is None
        self._spent = 0
        self._output.restart(self._budget)

    def _is_reasoning(self) -> bool:
        return self._structured_request.reasoning_ended is False

    def _follow_reasoning(self) -> None:
        if not self._settled and self._is_reasoning():
            self._spend(len(self._generated) + self._draft_length)

    def _spend(self, spent: int) -> None:
        if self._budget is not None and spent != self._spent:
            self._spent = spent
            self._output.restart(self._budget - spent)
