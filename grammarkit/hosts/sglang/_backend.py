"""The objects that SGLang calls, in the scheduler of every parallel rank.

SGLang caches a `copy()` of each new grammar object, and weighs it once, before any matching has made it
grow. So a copy holds only its text until it is used, and compiled grammars stay in our own cache. That also
gives every rank the same weights, so their caches hit and miss together, as SGLang needs.
"""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

import torch
from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    BaseGrammarObject,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving
from sglang.srt.utils.device import is_pin_memory_available

from grammarkit.errors import GrammarError
from grammarkit.hosts._serving.cache import GrammarCache, model_vocabulary
from grammarkit.hosts._serving.constraint import Constraint
from grammarkit.hosts._serving.output import Output
from grammarkit.hosts._serving.settings import Settings
from grammarkit.masking import apply_bitmask
from grammarkit.masking.bitmask import set_bits

_TEXT_CACHE_BYTES = 64 * 2**20
_UNUSED_COPY_BYTES = 1024


def create_backend(tokenizer: Any, width: int, eos_token_ids: set[int] | None) -> BaseGrammarBackend:
    """Our backend, inside the reasoning wrapper that SGLang gives only to its built-in ones."""
    serving = get_serving()
    settings = Settings.from_environment(os.environ)
    if serving.constrained_json_disable_any_whitespace:
        settings = dataclasses.replace(settings, options=settings.options._replace(whitespace="compact"))
    backend = Backend(GrammarCache(model_vocabulary(tokenizer, width, eos_token_ids), settings))
    if not serving.reasoning_parser:
        return backend
    parser = ReasoningParser(model_type=serving.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer)
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasonerGrammarBackend(
        backend, parser, tokenizer, enable_strict_thinking=serving.enable_strict_thinking
    )


class _Masks:
    """SGLang asks for these now of a backend, now of a grammar object."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> torch.Tensor:
        # All ones: the rows of requests without a grammar are never filled.
        shape = (batch_size, (vocab_size + 31) // 32)
        return torch.full(shape, -1, dtype=torch.int32, pin_memory=is_pin_memory_available())

    @staticmethod
    def reset_vocab_mask(vocab_mask: torch.Tensor) -> None:
        vocab_mask.fill_(-1)

    @staticmethod
    def move_vocab_mask(vocab_mask: torch.Tensor, device: Any) -> torch.Tensor:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: torch.Tensor, vocab_mask: torch.Tensor) -> None:
        apply_bitmask(logits, vocab_mask)


class Backend(_Masks, BaseGrammarBackend):
    is_support_token_filter = True

    def __init__(self, grammars: GrammarCache) -> None:
        super().__init__(cache_limit_bytes=_TEXT_CACHE_BYTES)
        self._grammars = grammars

    def dispatch_json(self, key_string: str) -> BaseGrammarObject:
        return self._compile(Constraint("json", "true" if key_string == "$$ANY$$" else key_string))

    def dispatch_regex(self, key_string: str) -> BaseGrammarObject:
        return self._compile(Constraint("regex", key_string))

    def dispatch_ebnf(self, key_string: str) -> BaseGrammarObject:
        return self._compile(Constraint("grammar", key_string))

    def dispatch_structural_tag(self, key_string: str) -> BaseGrammarObject:
        return self._compile(Constraint("structural_tag", key_string))

    def _compile(self, constraint: Constraint) -> BaseGrammarObject:
        try:
            output = self._grammars.start(constraint)
        except GrammarError as error:
            return InvalidGrammarObject(str(error))
        return RequestGrammar(self._grammars, constraint, output)

    @staticmethod
    def set_token_filter(
        vocab_mask: torch.Tensor,
        token_ids: Sequence[int],
        batch_idx: int,
        is_allowed: bool = True,
        reset_vocab_mask: bool = True,
    ) -> None:
        """How the reasoning wrapper edits a row: with a reset, all other tokens get the opposite verdict."""
        row = vocab_mask.numpy()[batch_idx]
        if reset_vocab_mask:
            row[:] = 0 if is_allowed else -1
        set_bits(row, token_ids, is_allowed)

    def reset(self) -> None:
        super().reset()
        self._grammars.clear()


class RequestGrammar(_Masks, BaseGrammarObject):
    def __init__(self, grammars: GrammarCache, constraint: Constraint, output: Output | None) -> None:
        super().__init__()
        self.grammar_stats = GrammarStats(dispatch_type=constraint.kind, is_cache_hit=output is None)
        self.current_token: int | None = None
        self._grammars = grammars
        self._constraint = constraint
        self._started = output

    @property
    def _output(self) -> Output:
        if self._started is None:
            self._started = self._grammars.start(self._constraint)
        return self._started

    def copy(self) -> RequestGrammar:
        """The same grammar at its beginning."""
        return RequestGrammar(self._grammars, self._constraint, None)

    def memory_size_bytes(self) -> int:
        return _UNUSED_COPY_BYTES

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        self._output.fill(vocab_mask.numpy(), idx)

    def accept_token(self, token: int) -> None:
        """SGLang catches `ValueError`, and aborts that request with its message."""
        if not self.try_accept_tokens([token]) and not self.is_terminated():
            raise ValueError(f"grammarkit: {self._output.error or f'the grammar forbids token {token} here'}")

    def try_accept_tokens(self, tokens: Sequence[int]) -> bool:
        if self.is_terminated() or not self._output.accept(tokens):
            return False
        if tokens:
            self.current_token = tokens[-1]
        return True

    def rollback(self, k: int) -> None:
        self._output.rollback(k)

    def is_terminated(self) -> bool:
        return self._output.is_finished

    def try_jump_forward(self, tokenizer: Any) -> tuple[list[int], str] | None:
        forced = self._output.forced_text()
        return ([], forced) if forced else None

    def jump_forward_str_state(self, helper: tuple[list[int], str]) -> tuple[str, int]:
        return helper[1], -1

    def jump_and_retokenize(
        self, old_output_ids: list[int], new_output_ids: list[int], next_state: int
    ) -> None:
        """Follow the host, which has added the forced text and tokenized the whole output anew."""
        shared = 0
        for old, new in zip(old_output_ids, new_output_ids, strict=False):
            if old != new:
                break
            shared += 1
        self.rollback(len(old_output_ids) - shared)
        for token in new_output_ids[shared:]:
            self.accept_token(token)
