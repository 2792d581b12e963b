"""transformers' continuous batching, with a grammar for each request."""

from __future__ import annotations

import copy
import dataclasses
import inspect
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import torch
import transformers

from grammarkit.errors import GrammarkitError
from grammarkit.hosts.adapter import Output, compile_for_model
from grammarkit.masking import allocate_bitmask, apply_bitmask
from grammarkit.vocabulary.vocabulary import as_token_ids

__all__ = ["continuous_batching"]

_LACKS_THE_SEAM = (
    f"grammarkit cannot plug into the continuous batching of transformers {transformers.__version__}. "
    "It was tested with 5.25 and 5.27"
)
try:
    from transformers import ContinuousBatchingConfig
    from transformers.generation.continuous_batching.cb_logits_processors import (
        ContinuousBatchingLogitsProcessor,
    )
except ImportError as error:
    raise GrammarkitError(_LACKS_THE_SEAM) from error


@contextmanager
def continuous_batching(
    model: Any, tokenizer: Any, generation_config: Any = None, continuous_batching_config: Any = None
) -> Iterator[Any]:
    """A running `ContinuousBatchingManager`, whose `add_request` and `add_requests` also take `grammar=`.

    That is a `CompiledGrammar`, or whatever `grammarkit.compile` takes. The request's `max_new_tokens` is its
    token budget. If a matcher meets a limit, its request ends at once and has that as its `error`.
    """
    config = copy.copy(continuous_batching_config) or ContinuousBatchingConfig()
    unset = {
        name: False for name in ("use_async_batching", "use_cuda_graph") if getattr(config, name) is None
    }
    attention = model.config._attn_implementation  # noqa: SLF001
    manager = model.init_continuous_batching(generation_config, dataclasses.replace(config, **unset))
    if manager.batch_processor is not None:
        raise GrammarkitError(
            "the model keeps a manager that has run: call destroy_cached_continuous_batching_manager"
        )
    try:
        _check_steps_are_plain(manager)
        _add_processor(manager.logit_processor)
        _take_grammars(manager, tokenizer)
        manager.start()
        yield manager
    finally:
        manager.stop(block=True)
        manager.destroy()
        model.set_attn_implementation(attention)  # A manager that never started would leave its own.


def _check_steps_are_plain(manager: Any) -> None:
    config = manager.continuous_batching_config
    obstacles = {
        "`use_async_batching`, which begins a step before the last token is known": config.use_async_batching,
        "`use_cuda_graph`, which replays a step without calling a processor": any(config.cuda_graph_booleans),
        "a compiled step": config.varlen_compile_config or config.decode_compile_config,
        "tensor parallelism": manager.distributed_helper.tp_size > 1,
    }
    for obstacle, is_there in obstacles.items():
        if is_there:
            raise GrammarkitError(f"continuous batching cannot keep to a grammar with {obstacle}")


def _add_processor(processors: Any) -> None:
    """There is no public way. Ours goes first, since top-k could leave no token that the grammar allows."""
    if not hasattr(processors, "tensors_required"):
        raise GrammarkitError(_LACKS_THE_SEAM)
    processors.logits_processor.insert(0, _Processor())
    processors.tensors_required += 1
    processors.do_processing = True
    processors.supported_keys |= _Processor.supported_kwargs


def _take_grammars(manager: Any, tokenizer: Any) -> None:
    """Compiles on the caller's thread, where an error can be raised and delays no other request."""
    add, defaults = manager.add_request, manager.generation_config
    width = manager.model.config.get_text_config().vocab_size
    signature = inspect.signature(add)

    def add_request(*arguments: Any, grammar: Any = None, **keywords: Any) -> Any:
        if grammar is None:
            return add(*arguments, **keywords)
        given = signature.bind(*arguments, **keywords).arguments
        budget, ends = (
            getattr(defaults, name) if given.get(name) is None else given[name]
            for name in ("max_new_tokens", "eos_token_id")
        )
        stop_ids = [token for token in as_token_ids(ends) if token >= 0]
        compiled = compile_for_model(grammar, tokenizer, width)
        compiled.matcher(budget, stop_ids)  # Refuses too small a budget, or no stop token.
        output = Output(compiled, stop_ids)
        output.restart(budget)
        place = _Place(output, len(given["input_ids"]), max(width, len(compiled.vocabulary)))
        return add(*arguments, grammar=place, **keywords)

    manager.add_request = add_request


@dataclasses.dataclass
class _Place:
    """Travels with a request, which the host copies to fork it, or to begin it again for lack of cache."""

    output: Output
    seen: int  # how many of the request's tokens, the prompt's included
    width: int

    def __deepcopy__(self, memo: dict[int, Any]) -> _Place:
        return dataclasses.replace(self, output=self.output.fork())

    def follow(self, state: Any) -> None:
        # A request that begins again has what it generated before at the end of its prompt.
        prompt, generated = state.initial_tokens, state.generated_tokens
        new = prompt[self.seen :] + generated[max(0, self.seen - len(prompt)) :]
        self.seen += len(new)
        if not self.output.accept(new) and self.output.error is None:
            self.output.error = GrammarkitError("a later logits processor banned all that the grammar allows")


class _Processor(ContinuousBatchingLogitsProcessor):
    supported_kwargs: ClassVar[dict[str, type]] = {"grammar": _Place}  # type: ignore[misc]
    ignored_kwargs = ()

    def __init__(self) -> None:
        self._rows: list[int] = []
        self._mask = allocate_bitmask(0, 1)

    def fill_defaults(self, int32_tensor: torch.Tensor) -> None:
        int32_tensor.zero_()

    def prepare_tensor_args(self, requests_with_new_token: list[Any]) -> torch.Tensor:
        """Fills the masks of the coming step. They do not fit the one number a row that the host carries."""
        states = [request.state for request in requests_with_new_token]
        places = {row: state.logit_processor_kwargs.get("grammar") for row, state in enumerate(states)}
        self._rows = [row for row, place in places.items() if place]
        if self._rows:
            self._mask = allocate_bitmask(len(states), max(places[row].width for row in self._rows))
        for row in self._rows:
            places[row].follow(states[row])
            places[row].output.fill(self._mask, row)
            if error := places[row].output.error:
                states[row].error = f"grammarkit: {error}"
        return torch.zeros(len(states), dtype=torch.int32)

    def __call__(self, scores: torch.Tensor, tensor_arg: torch.Tensor) -> torch.Tensor:
        if self._rows:
            apply_bitmask(scores, self._mask, self._rows)
        return scores
