"""The logits processor that users hold, which serves one `generate` call after another.

Its arguments cannot show where a call begins: an output fed back as the next prompt looks exactly like one
longer generation. So the hook looks up the stack for the running `generate`, and keeps the call's state in
that frame, where it ends with the call. A decoding loop of the user's own has no such frame, and there the
ids decide.
"""

from __future__ import annotations

import inspect
import logging
from dataclasses import dataclass

import torch
from transformers import LogitsProcessor

from grammarkit.compiled import CompiledGrammar
from grammarkit.hosts.adapter.model import compile_for_model
from grammarkit.hosts.transformers.healing import healed
from grammarkit.hosts.transformers.masker import Masker
from grammarkit.hosts.transformers.rows import RowTracker
from grammarkit.matcher import Matcher
from grammarkit.vocabulary.vocabulary import inventory_of

_LOGGER = logging.getLogger("grammarkit")
_GENERATE_MODULE = "transformers.generation.utils"


@dataclass
class _Call:
    """What a hook knows of one `generate` call."""

    masker: Masker | None = None
    openers: int = 0  # tokens that were forced before the output began, such as `forced_bos_token_id`


class GrammarLogitsProcessor(LogitsProcessor):
    """Each row's mask depends only on the tokens generated in it, so any decoding strategy may drive it."""

    supports_continuous_batching = False
    # A hook that was pickled by an earlier release has neither.
    _awaits_call = False
    _heals = False

    def __init__(
        self,
        grammars: list[CompiledGrammar | None],
        budget: int | None,
        end_ids: list[int] | None,
        heal: bool = False,
    ) -> None:
        self._grammars = grammars
        self._budget = budget
        self._end_ids = end_ids
        self._latest: Masker | None = None
        self._heals = heal
        self._new_matchers(grammars, 0)  # A budget that is too small is refused before any model work.
        self._awaits_call = True

    def __del__(self) -> None:
        """A `generate` that ignores its processors never touches them, so only now can this be told."""
        if self._awaits_call:
            _LOGGER.warning(
                "a grammarkit hook was never called, so no output was constrained by it; "
                'transformers ignores it under cache_implementation="paged"; see docs/serving.md'
            )

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if input_ids.ndim != 2 or scores.ndim != 2 or input_ids.shape[0] != scores.shape[0]:
            raise ValueError(
                "input_ids and scores must be matrices with the same rows, "
                f"not of the shapes {tuple(input_ids.shape)} and {tuple(scores.shape)}"
            )
        width = scores.shape[1]
        self._awaits_call = False
        calls = _state_of_running_generate()
        call = None if calls is None else calls.setdefault(self, _Call())
        masker = self._resume_own_loop(input_ids) if call is None else call.masker
        if masker is None:
            if call is not None and self._forces_opener(scores):
                call.openers += 1
                return scores
            masker = self._start(input_ids, width, call.openers if call else 0)
            if call is not None:
                call.masker = masker
        elif width != masker.width or (call is not None and not masker.rows.follow(input_ids)):
            raise ValueError(
                "the prompt or the width of the scores changed in the middle of a generation; "
                "an assistant model with another tokenizer is not supported"
            )
        self._latest = masker
        if self._heals:
            scores = self._healed(scores, masker)
        masked = masker.mask(scores)
        if self._budget is not None:
            masker.note_overruled(scores)
        return masked

    def reset(self) -> None:
        """Take the next ids for a new prompt. `generate` does not need this; a loop of your own may."""
        self._latest = None

    def budget_shaped(self, sequences: torch.Tensor) -> list[bool]:
        """For each sequence that the last `generate` returned, whether the budget overruled the model in it.

        It did if, at some step, it forbade the token that the model liked best of those that the grammar
        allows. Such an output is valid, but may say less than the model meant to: `130` for `1300`.
        """
        paths = masker_of(self).rows.paths(sequences)
        return [any(prefix.overruled for prefix in path[:-1]) for path in paths]

    def _resume_own_loop(self, input_ids: torch.Tensor) -> Masker | None:
        masker = self._latest
        if masker is None or input_ids.shape[1] <= masker.rows.prompt_length:
            return None
        return masker if masker.rows.follow(input_ids) else None

    def _forces_opener(self, scores: torch.Tensor) -> bool:
        """Whether earlier processors have left one token, which has no text and is nothing to any grammar."""
        left = (scores > torch.finfo(scores.dtype).min).any(dim=0).nonzero()
        if len(left) != 1 or not any(self._grammars):
            return False
        token = int(left)
        for grammar in filter(None, self._grammars):
            vocabulary = grammar.vocabulary
            if token in (self._end_ids or vocabulary.eos_token_ids):
                return False
            if token < len(vocabulary) and vocabulary.token_bytes(token):
                return False
            if grammar.matcher(None, self._end_ids).accept_token(token):
                return False
        return True

    def _healed(self, scores: torch.Tensor, masker: Masker) -> torch.Tensor:
        grammars = [self._grammars[row * len(self._grammars) // len(scores)] for row in range(len(scores))]
        inventories = [inventory_of(grammar.vocabulary) if grammar else None for grammar in grammars]
        return healed(scores, [prefix.matcher for prefix in masker.rows.prefixes], inventories)

    def _start(self, prompts: torch.Tensor, width: int, spent: int) -> Masker:
        fitted = {
            grammar: compile_for_model(grammar, None, width) for grammar in set(self._grammars) if grammar
        }
        matchers = self._new_matchers([grammar and fitted[grammar] for grammar in self._grammars], spent)
        usual_end_ids = sorted({token for grammar in fitted for token in grammar.vocabulary.eos_token_ids})
        return Masker(RowTracker(matchers, prompts), width, self._end_ids or usual_end_ids)

    def _new_matchers(self, grammars: list[CompiledGrammar | None], spent: int) -> list[Matcher | None]:
        budget = self._budget - spent if self._budget and spent else self._budget
        return [None if one is None else one.matcher(budget, self._end_ids) for one in grammars]


def has_begun(hook: GrammarLogitsProcessor) -> bool:
    """Whether a new hook has come to the first token of its outputs."""
    return hook._latest is not None  # noqa: SLF001


def masker_of(hook: GrammarLogitsProcessor) -> Masker:
    """The state of the hook's last call, for the rest of the package. A method would be public."""
    masker = hook._latest  # noqa: SLF001
    if masker is None:
        raise ValueError("this hook has not been used since it was made or reset")
    return masker


def _state_of_running_generate() -> dict[GrammarLogitsProcessor, _Call] | None:
    """What hooks keep in the outermost `generate` on this stack. An inner one is its assistant's."""
    outermost = None
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "generate" and frame.f_globals.get("__name__") == _GENERATE_MODULE:
            outermost = frame
        frame = frame.f_back
    return None if outermost is None else outermost.f_locals.setdefault("__grammarkit__", {})
