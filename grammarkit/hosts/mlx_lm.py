"""Structured generation with mlx-lm: a logits processor for `generate`, its stream and its batches."""

from __future__ import annotations

import hashlib
import inspect
from collections import OrderedDict
from typing import Any
from weakref import WeakKeyDictionary

import mlx.core as mx
import numpy as np

from grammarkit.errors import GrammarkitError
from grammarkit.hosts.adapter import Output, compile_for_model
from grammarkit.masking import allocate_bitmask, apply_bitmask

__all__ = ["LogitsProcessor"]

# A place must outlast one round of drafts or, in another loop, one step of the whole batch.
_MOST_PLACES = 8192


class LogitsProcessor:
    """Constrains every sequence that it is shown: those of one batch, a draft model's, and call after call.

    mlx-lm shows a processor only a sequence's tokens. It does not say which row they are, where the prompt
    ends, or which drafts were dropped. So places in the grammar are kept by the tokens that lead to them,
    apart for each of its calls and rows. In a loop that is not mlx-lm's, tokens that are a known sequence and
    one more that its mask allowed continue it, and any others are a prompt.

    For a grammar a row, pass a list of lists of processors to `BatchGenerator.insert`. mlx-lm's `generate`
    drops a first space, and its server has no place for a processor.
    """

    def __init__(
        self, tokenizer: Any, source: Any, max_new_tokens: int | None = None, **options: Any
    ) -> None:
        """`source` is a `CompiledGrammar` or, with `options`, whatever `grammarkit.compile` takes.

        `max_new_tokens` is the token budget: give the call's `max_tokens`, which a processor is not told.
        """
        self._compiled = compile_for_model(source, tokenizer, None, **options)
        self._stop_ids = sorted(
            getattr(tokenizer, "eos_token_ids", None) or self._compiled.vocabulary.eos_token_ids
        )
        self._compiled.matcher(max_new_tokens, self._stop_ids)  # Refuses a small budget, or no stop token.
        self._max_new_tokens = max_new_tokens
        self._width: int | None = None
        self._places: WeakKeyDictionary[object, OrderedDict[bytes, Output]] = WeakKeyDictionary()

    def reset(self) -> None:
        """In a loop of your own, call it before a prompt that is an earlier one and some of its output."""
        self._places.clear()

    def __call__(self, tokens: mx.array, logits: mx.array) -> mx.array:
        width = logits.shape[-1]
        output = self._place(np.array(tokens).astype(np.int32), width)
        mask = allocate_bitmask(1, max(width, len(self._compiled.vocabulary)))
        output.fill(mask, 0)
        if output.error is not None:
            raise output.error
        bias: mx.array = apply_bitmask(mx.zeros_like(logits), mask)
        masked = mx.where(bias == 0, logits, bias)
        # If an earlier processor has banned all that the grammar allows, the grammar wins.
        return mx.where(masked.max() == -mx.inf, bias, masked)

    def _place(self, tokens: Any, width: int) -> Output:
        run = _run_of_caller()
        places = self._places.setdefault(self if run is None else run, OrderedDict())
        digest = hashlib.blake2b(tokens[:-1].tobytes(), digest_size=16)
        before = places.get(digest.digest())
        digest.update(tokens[-1:].tobytes())
        key = digest.digest()
        output = places.pop(key, None) or _continued(before, int(tokens[-1]))
        if output is None and run is not None and places:
            raise GrammarkitError(
                f"token {tokens[-1]} was sampled, but the grammar forbids it: put this processor last"
            )
        places[key] = output = output or self._start(width)
        if len(places) > _MOST_PLACES:
            places.popitem(last=False)
        return output

    def _start(self, width: int) -> Output:
        if width != self._width:
            self._compiled, self._width = compile_for_model(self._compiled, None, width), width
        output = Output(self._compiled, self._stop_ids)
        output.restart(self._max_new_tokens)
        return output


def _run_of_caller() -> object | None:
    """Something that lives as long as the one sequence that mlx-lm is generating. `None` for another loop.

    Only mlx-lm's own variables tell a prompt from output: `1` and `12` may be two prompts of one batch, and
    the first token after `input_embeddings` looks like a prompt of one token.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        variables = frame.f_locals if frame.f_globals.get("__name__") == "mlx_lm.generate" else {}
        if "e" in variables and hasattr(variables.get("self"), "_token_context"):
            row: object = variables["self"]._token_context[variables["e"]]  # noqa: SLF001
            return row
        step: object = variables.get("_step")
        if step is not None:
            if variables.get("input_embeddings") is not None and not len(variables["prompt"]):
                raise GrammarkitError(
                    "mlx-lm samples the first token after `input_embeddings` with no processor if the "
                    "prompt is empty: pass as many token ids as there are embeddings, such as zeros"
                )
            return step
    return None


def _continued(before: Output | None, token: int) -> Output | None:
    """The place after a token that the mask allowed, or one that holds the error met on the way."""
    if before is None or (before.is_finished and token not in before.stop_ids):
        return None
    output = before.fork()
    return output if output.accept([token]) or output.error is not None else None
