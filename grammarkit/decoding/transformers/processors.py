"""What runs at each step of transformers' loop, beside the mask: penalties, stops and streaming."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import torch
from transformers import LogitsProcessor, StoppingCriteria

from grammarkit.decoding.params import SamplingParams
from grammarkit.decoding.transcript import Transcriber, Transcript

# This much decides any choice. A sum of larger ones would pass the 1e9 by which beam search marks its rows.
_LARGEST_BIAS = 1e4


class Penalties(LogitsProcessor):
    """The logit bias, and the frequency and presence penalties, which count only generated tokens."""

    def __init__(self, params: SamplingParams) -> None:
        self._frequency = params.frequency_penalty
        self._presence = params.presence_penalty
        self._biases = {int(token): _bounded(bias) for token, bias in (params.logit_bias or {}).items()}
        self._bias_row: torch.Tensor | None = None
        self._prompt_length = 0

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if self._bias_row is None:
            self._prompt_length = input_ids.shape[1]
            self._bias_row = torch.zeros_like(scores[0])
            self._bias_row[list(self._biases)] = scores.new_tensor(list(self._biases.values()))
        generated = input_ids[:, self._prompt_length :]
        counts = torch.zeros_like(scores).scatter_add_(1, generated, scores.new_ones(generated.shape))
        return scores + self._bias_row - self._frequency * counts - self._presence * (counts > 0)


def _bounded(bias: float) -> float:
    return bias if bias == -math.inf else min(max(bias, -_LARGEST_BIAS), _LARGEST_BIAS)


class Watcher(StoppingCriteria):
    """Ends each row at its first stop, and passes on the text of the first row as it settles.

    There is one transcriber for each prompt, whose rows are adjacent. Beam search reorders the rows, so a
    row's transcript is found by its tokens.
    """

    def __init__(self, transcribers: Sequence[Transcriber], on_text: Callable[[str], object] | None) -> None:
        self._transcribers = transcribers
        self._on_text = on_text
        self._prompt_length: int | None = None
        self._transcripts: dict[tuple[int, ...], Transcript] = {}
        self._streamed = 0

    def __call__(self, input_ids: torch.Tensor, scores: object, **kwargs: object) -> torch.Tensor:
        if self._prompt_length is None:
            self._prompt_length = input_ids.shape[1] - 1
        before, self._transcripts = self._transcripts, {}
        transcripts = []
        for row, tokens in enumerate(input_ids[:, self._prompt_length :].tolist()):
            prompt = row * len(self._transcribers) // len(input_ids)
            key = (prompt, *tokens)
            parent = before[key[:-1]] if before else Transcript()
            self._transcripts[key] = self._transcribers[prompt].add(parent, tokens[-1])
            transcripts.append(self._transcripts[key])
        if self._on_text is not None:
            self.stream(self._transcribers[0].settled_text(transcripts[0]))
        return torch.tensor([one.ending is not None for one in transcripts], device=input_ids.device)

    def stream(self, text: str) -> None:
        """Pass on what is new in the text."""
        if self._on_text is not None and len(text) > self._streamed:
            self._on_text(text[self._streamed :])
            self._streamed = len(text)
