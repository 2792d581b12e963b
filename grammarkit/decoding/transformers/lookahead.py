"""Look-ahead search: of k allowed tokens, keep the one whose continuation the model finds likeliest.

A mask sees one token ahead. The likeliest allowed token may lead to where the grammar forces text that the
model finds absurd, and only going there shows it. So each candidate is continued greedily, under the grammar
and from a copy of the model's cache, and scored by the model's own probabilities before any mask.
"""

from __future__ import annotations

import copy
import math
from typing import Any

import torch
from transformers import DynamicCache, EncoderDecoderCache, LogitsProcessor

from grammarkit.decoding.params import SamplingParams, is_greedy
from grammarkit.decoding.transformers.passes import cache_argument
from grammarkit.decoding.transformers.sampling import warpers
from grammarkit.decoding.transformers.settings import generation_settings
from grammarkit.hosts.transformers.hook import GrammarLogitsProcessor, has_begun, masker_of
from grammarkit.hosts.transformers.masker import Masker
from grammarkit.hosts.transformers.rows import RowTracker


class LookAhead(LogitsProcessor):
    """Runs after the hook, and leaves each row one token. `generate` must be given `cache_settings`."""

    def __init__(
        self,
        model: Any,
        inputs: dict[str, torch.Tensor],
        params: SamplingParams,
        hook: GrammarLogitsProcessor,
        end_ids: list[int],
    ) -> None:
        self.passes = 0
        self._model = model
        self._inputs = inputs
        self._params = params
        self._hook = hook
        self._end_ids = end_ids
        self._cache = _new_cache(model.config)

    def cache_settings(self, cache: Any = None) -> dict[str, Any]:
        """Arguments that make `generate` work in this cache; by default the one that continuations copy."""
        return {
            cache_argument(self._model): self._cache if cache is None else cache,
            "use_cache": True,
            "cache_implementation": None,
        }

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        if not has_begun(self._hook):
            return scores
        candidates, is_drawn = self._draw(input_ids, scores)
        totals = scores.gather(1, candidates).masked_fill(~is_drawn, -math.inf)
        has_choice = is_drawn.sum(dim=1, keepdim=True) > 1
        goes_on = is_drawn & has_choice & ~self._is_end(candidates)
        generated = input_ids.shape[1] - masker_of(self._hook).rows.prompt_length
        depth = min(self._params.lookahead_depth, self._params.max_new_tokens - generated - 1)
        if depth > 0 and goes_on.any():
            totals[goes_on] += self._continue(input_ids, goes_on.nonzero()[:, 0], candidates[goes_on], depth)
        winners = candidates.gather(1, totals.argmax(dim=1, keepdim=True))
        return torch.full_like(scores, -math.inf).scatter_(1, winners, 0.0)

    def _draw(self, input_ids: torch.Tensor, scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """k different tokens a row, the best or sampled, and which are real: fewer may be allowed."""
        if not is_greedy(self._params):
            for warper in warpers(self._params):
                scores = warper(input_ids, scores)
            # The top k under Gumbel noise are a sample without replacement.
            scores = scores - torch.empty_like(scores).exponential_().clamp_(min=1e-30).log()
        keys, candidates = scores.topk(min(self._params.lookahead_candidates, scores.shape[1]))
        return candidates, keys > -math.inf

    def _continue(
        self, input_ids: torch.Tensor, rows: torch.Tensor, tokens: torch.Tensor, depth: int
    ) -> torch.Tensor:
        """The log-probability of each token's greedy continuation, where `tokens[i]` follows `rows[i]`."""
        starts = torch.cat([input_ids[rows], tokens[:, None]], dim=1)
        cache = copy.deepcopy(self._cache)
        cache.reorder_cache(rows)
        greedy = SamplingParams(max_new_tokens=depth, temperature=0)
        settings = generation_settings(greedy, self._end_ids, self._model.generation_config)
        settings |= self.cache_settings(cache) | {"return_dict_in_generate": True}
        output = self._model.generate(
            **self._inputs_for(rows, starts),
            **settings,
            logits_processor=[self._forked_masks(rows, starts)],
            output_logits=True,
        )
        self.passes += len(output.logits)
        written = output.sequences[:, starts.shape[1] :]
        steps = [
            logits.log_softmax(dim=1).gather(1, written[:, step, None])
            for step, logits in enumerate(output.logits)
        ]
        is_end = self._is_end(written)
        is_padding = is_end.cumsum(dim=1) > is_end
        return torch.cat(steps, dim=1).masked_fill(is_padding, 0.0).sum(dim=1)

    def _inputs_for(self, rows: torch.Tensor, starts: torch.Tensor) -> dict[str, torch.Tensor]:
        inputs = {name: tensor[rows] for name, tensor in self._inputs.items()}
        if self._model.config.is_encoder_decoder:
            return inputs | {"decoder_input_ids": starts}
        added = starts.shape[1] - inputs["input_ids"].shape[1]
        attention_mask = torch.nn.functional.pad(inputs["attention_mask"], (0, added), value=1)
        return {"input_ids": starts, "attention_mask": attention_mask}

    def _forked_masks(self, rows: torch.Tensor, starts: torch.Tensor) -> _Masks:
        main = masker_of(self._hook)
        pairs = zip(rows.tolist(), starts[:, -1].tolist(), strict=True)
        matchers = [main.rows.prefixes[row].after(token).matcher for row, token in pairs]
        return _Masks(Masker(RowTracker(matchers, starts), main.width, self._end_ids))

    def _is_end(self, tokens: torch.Tensor) -> torch.Tensor:
        return torch.isin(tokens, tokens.new_tensor(self._end_ids))


class _Masks(LogitsProcessor):
    def __init__(self, masker: Masker) -> None:
        self._masker = masker

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        self._masker.rows.follow(input_ids)
        return self._masker.mask(scores)


def _new_cache(config: Any) -> Any:
    decoder = config.get_text_config(decoder=True)
    if config.is_encoder_decoder:
        return EncoderDecoderCache(DynamicCache(config=decoder), DynamicCache(config=decoder))
    return DynamicCache(config=decoder)
