"""The objects that SGLang calls, in the scheduler of every parallel rank.

SGLang's own cache of grammars is left empty, so every request goes through its thread pool, where ours is
asked. Its cache weighs a grammar once, before matching has made it grow, and so cannot bound ours. Nor can it
follow ours: the ranks must hit and miss together, and what ours has dropped differs from rank to rank.
"""

from __future__ import annotations

import dataclasses
import json
import os
from collections.abc import Callable, Sequence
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
from grammarkit.hosts.adapter import Constraint, GrammarCache, Output, Settings, model_vocabulary
from grammarkit.masking import apply_bitmask
from grammarkit.masking.bitmask import set_bits
from grammarkit.vocabulary import Vocabulary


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
    return ReasoningBackend(backend, parser, tokenizer, enable_strict_thinking=serving.enable_strict_thinking)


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


class _Uncached:
    def set_cache(self, key: tuple[str, str], value: BaseGrammarObject) -> None:
        pass


class ReasoningBackend(_Uncached, ReasonerGrammarBackend):
    pass


class Backend(_Uncached, _Masks, BaseGrammarBackend):
    is_support_token_filter = True

    def __init__(self, grammars: GrammarCache) -> None:
        super().__init__()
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
        return RequestGrammar(constraint, output)

    def reserve_framing_tokens(self, token_ids: Sequence[int]) -> None:
        """At start-up: make these tokens special, so that they frame a reply and never stand in its text."""
        old = self._grammars.vocabulary
        tokens = [old.token_bytes(token) for token in range(len(old))]
        texts = {token: tokens[token] for token in token_ids if token < len(tokens)}
        if names := {text.decode(errors="replace"): token for token, text in texts.items() if text}:
            vocabulary = Vocabulary(tokens, old.eos_token_ids, {**old.special_tokens, **names})
            self._grammars = GrammarCache(vocabulary, self._grammars.settings)

    def compile_framed_grammar(
        self, grammar: RequestGrammar, frame: Callable[[dict[str, Any]], dict[str, Any]]
    ) -> BaseGrammarObject:
        """The reply inside the messages of a model that reasons in messages of its own."""
        return self._compile(Constraint("structural_tag", json.dumps(frame(_as_format(grammar.constraint)))))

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


def _as_format(constraint: Constraint) -> Any:
    """As a part of a structural tag."""
    match constraint.kind:
        case "json":
            return {"type": "json_schema", "json_schema": json.loads(constraint.text)}
        case "regex":
            return {"type": "regex", "pattern": constraint.text}
        case "grammar":
            return {
                "type": "grammar",
                "grammar": constraint.text,
                "syntax": "ebnf" if constraint.is_ebnf else "lark",
            }
    return json.loads(constraint.text)["format"]


class RequestGrammar(_Masks, BaseGrammarObject):
    def __init__(self, constraint: Constraint, output: Output) -> None:
        super().__init__()
        self.grammar_stats = GrammarStats(dispatch_type=constraint.kind)
        self.current_token: int | None = None
        self.constraint = constraint
        self._output = output

    def copy(self) -> RequestGrammar:
        """The same grammar at its beginning."""
        output = self._output.fork()
        output.restart()
        return RequestGrammar(self.constraint, output)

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
