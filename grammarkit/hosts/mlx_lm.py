"""Structured generation with mlx-lm: a logits processor for `generate`, its stream and its batches."""

from __future__ import annotations

import hashlib
from collections import OrderedDict
from typing import Any

import mlx.core as mx
import numpy as np

from grammarkit.hosts.adapter import Output, compile_for_model
from grammarkit.masking import allocate_bitmask, apply_bitmask

__all__ = ["LogitsProcessor"]

# A row's place must outlast one step of the whole batch, or one round of drafts. No batch is near this size.
_MOST_PLACES = 8192


class LogitsProcessor:
    """Constrains every sequence that it is shown: those of one batch, a draft model's, and call after call.

    mlx-lm shows a processor only a sequence's tokens. It does not say which row they are, where the prompt
    ends, or which drafts were dropped. So places in the grammar are kept by the tokens that lead to them.
    Tokens that are a known sequence and one more that its mask allowed continue it; any others are a prompt.

    For a grammar a row, pass a list of lists of processors to `BatchGenerator.insert`. mlx-lm calls no
    processor for the first token after `input_embeddings` without a prompt, its `generate` drops a first
    space, and its server has no place for a processor.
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
        self._compiled.matcher(
            max_new_tokens, self._stop_ids
        )  # Refuses too small a budget, or no stop token.
        self._max_new_tokens = max_new_tokens
        self._places: OrderedDict[bytes, Output] = OrderedDict()

    def reset(self) -> None:
        """Forget all sequences. Needed before a prompt that is an earlier one and only output after it."""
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
        digest = hashlib.blake2b(tokens[:-1].tobytes(), digest_size=16)
        before = self._places.get(digest.digest())
        digest.update(tokens[-1:].tobytes())
        key = digest.digest()
        output = self._places.pop(key, None) or _continued(before, int(tokens[-1])) or self._start(width)
        self._places[key] = output
        if len(self._places) > _MOST_PLACES:
            self._places.popitem(last=False)
        return output

    def _start(self, width: int) -> Output:
        if not self._places:
            self._compiled = compile_for_model(self._compiled, None, width)
        output = Output(self._compiled, self._stop_ids)
        output.restart(self._max_new_tokens)
        return output


def _continued(before: Output | None, token: int) -> Output | None:
    """The place after a token that the mask allowed, or one that holds the error met on the way."""
    if before is None or (before.is_finished and token not in before.stop_ids):
        return None
    output = before.fork()
    return output if output.accept([token]) or output.error is not None else None
