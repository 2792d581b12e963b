"""From a model's logits to its next token: penalties, healing, the mask, the warpers and the draw."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence

import torch
from transformers import (
    LogitsProcessorList,
    MinPLogitsWarper,
    RepetitionPenaltyLogitsProcessor,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

from grammarkit.decoding.loop import Row
from grammarkit.decoding.params import SamplingParams, changes_scores, is_greedy
from grammarkit.decoding.transcript import Step
from grammarkit.hosts.transformers.healing import grammar_mask, healed
from grammarkit.hosts.transformers.masker import Masker
from grammarkit.hosts.transformers.rows import Prefix, RowTracker
from grammarkit.masking import apply_bitmask
from grammarkit.vocabulary import Vocabulary
from grammarkit.vocabulary.vocabulary import inventory_of

# This much decides any choice. A sum of larger ones would pass the 1e9 by which beam search marks its rows.
_LARGEST_BIAS = 1e4

# Given a row's number, the tokens whose next logits are changed, and by how much.
Favour = Callable[[int], tuple[Sequence[int], float]] | None


def favoured(scores: torch.Tensor, rows: Iterable[int], favour: Favour) -> torch.Tensor:
    if favour is None:
        return scores
    scores = scores.clone()
    for line, (tokens, bias) in enumerate(map(favour, rows)):
        if tokens:
            scores[line, [token for token in tokens if token < scores.shape[1]]] += bias
    return scores


class Penalties:
    """All that `SamplingParams` does to the scores before the mask."""

    def __init__(self, params: SamplingParams, end_ids: list[int]) -> None:
        self._params = params
        self._end_ids = end_ids
        self._biases = {int(token): _bounded(bias) for token, bias in (params.logit_bias or {}).items()}
        self._counts = bool(params.frequency_penalty or params.presence_penalty)
        self.is_idle = not changes_scores(params)

    def apply(self, ids: torch.Tensor, generated: int, scores: torch.Tensor) -> torch.Tensor:
        """New scores for rows of `ids`, whose last `generated` columns are output."""
        params = self._params
        if self.is_idle:
            return scores
        scores = RepetitionPenaltyLogitsProcessor(params.repetition_penalty)(ids, scores)
        if generated < params.min_new_tokens:
            scores[:, self._end_ids] = -math.inf
        scores[:, list(self._biases)] += scores.new_tensor(list(self._biases.values()))
        if self._counts:
            output = ids[:, ids.shape[1] - generated :]
            counts = torch.zeros_like(scores).scatter_add_(1, output, scores.new_ones(output.shape))
            scores = scores - params.frequency_penalty * counts - params.presence_penalty * (counts > 0)
        return scores


def _bounded(bias: float) -> float:
    return bias if bias == -math.inf else min(max(bias, -_LARGEST_BIAS), _LARGEST_BIAS)


def warpers(params: SamplingParams) -> LogitsProcessorList:
    """What `generate` applies after the mask, in its order."""
    listed = LogitsProcessorList([TemperatureLogitsWarper(params.temperature)])
    if params.top_k > 0:
        listed.append(TopKLogitsWarper(params.top_k))
    if params.top_p < 1:
        listed.append(TopPLogitsWarper(params.top_p))
    if params.min_p > 0:
        listed.append(MinPLogitsWarper(params.min_p))
    return listed


def wanted_token(prefix: Prefix, scores: torch.Tensor) -> int | None:
    """The token that the budget took away after this prefix, if it took the best one."""
    if prefix.matcher is None or not prefix.overruled:
        return None
    liked = scores.clone()
    apply_bitmask(liked, grammar_mask(prefix.matcher, len(scores)))
    return int(liked.argmax())


def null_logprobs(logprobs: torch.Tensor, vocabulary: Vocabulary) -> list[float]:
    found = map(inventory_of(vocabulary).find_token, ("null", " null"))
    tokens = [token for token in found if token is not None and token < logprobs.shape[1]]
    return logprobs[:, tokens].logsumexp(dim=1).tolist()


class Sampler:
    """The loop's `Picker`. It masks with the hook's own code, and draws as `generate` does."""

    def __init__(self, params: SamplingParams, end_ids: list[int], favour: Favour) -> None:
        self._favour = favour
        self._heals = params.heal
        self._end_ids = end_ids
        self._penalties = Penalties(params, end_ids)
        self._warpers = None if is_greedy(params) else warpers(params)

    def __call__(self, rows: Sequence[Row], all_logits: torch.Tensor, lines: list[int]) -> list[Step]:
        scores = logits = all_logits[lines].float()
        if not self._penalties.is_idle:
            scores = torch.cat([self._penalised(row, line) for row, line in zip(rows, logits, strict=True)])
        scores = favoured(scores, (row.number for row in rows), self._favour)
        matchers = [row.matcher for row in rows]
        if self._heals:
            scores = healed(scores, matchers, [inventory_of(row.transcriber.vocabulary) for row in rows])
        no_ids = torch.empty(len(rows), 0, dtype=torch.long)
        masker = Masker(RowTracker(matchers, no_ids), scores.shape[1], self._end_ids)
        masked = masker.mask(scores)
        masker.note_overruled(scores)
        if self._warpers is None:
            tokens = masked.argmax(dim=1, keepdim=True)
        else:
            tokens = self._warpers(no_ids, masked).softmax(dim=1).multinomial(1)  # type: ignore[arg-type]
        logprobs = logits.log_softmax(dim=1)
        nulls = null_logprobs(logprobs, rows[0].transcriber.vocabulary)
        wanted = map(wanted_token, masker.rows.prefixes, scores)
        return list(
            map(Step, tokens[:, 0].tolist(), logprobs.gather(1, tokens)[:, 0].tolist(), wanted, nulls)
        )

    def _penalised(self, row: Row, logits: torch.Tensor) -> torch.Tensor:
        ids = torch.tensor([row.tokens], device=logits.device)
        return self._penalties.apply(ids, len(row.steps), logits[None])
