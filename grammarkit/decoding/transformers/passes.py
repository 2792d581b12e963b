"""A transformers model as the loop's `Model`: passes over a cache from which refused drafts are cut out.

Before each pass the cache is arranged as `generate` would have it, with every row's known tokens flush
right. The new tokens follow at once, so distances are true, as a sliding window needs:

              cache         | read in this pass
    row 0     . . a b c d   | e  d1 d2 d3            `.` is padding, `e` and `w` are the newest tokens,
    row 1     p q r s t u   | w  d1 .  .             and `d1 d2 d3` a draft
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Iterator, Sequence
from typing import Any, cast

import torch
from transformers import DynamicCache, GenerationMixin
from transformers.cache_utils import DynamicLayer, DynamicSlidingWindowLayer

from grammarkit.decoding.loop import Feed
from grammarkit.decoding.prompts import shared_length

_WORTH_A_PASS = 256  # tokens that are spared by reading once what all prompts begin with
_PEEK_TOKENS = 8192  # Each chain needs a copy of its row's cache, so those of a long row take turns.

# For each row: its line in the cache, the column of its first token, and how many it has there.
_Places = dict[int, tuple[int, int, int]]


def cache_argument(model: Any) -> str:
    """transformers 5 renamed it along the way."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


def has_plain_cache(model: Any, length: int) -> bool:
    """Whether the model's state is a key and a value for each of `length` tokens, at places that we give."""
    decoder = model.config.get_text_config(decoder=True)
    rope = getattr(decoder, "rope_parameters", None) or {}
    # Past their first context, these rescale all positions by the last one in the pass.
    if rope.get("rope_type") in ("dynamic", "longrope") and length > rope.get(
        "original_max_position_embeddings", decoder.max_position_embeddings
    ):
        return False
    return (
        not model.config.is_encoder_decoder
        and getattr(model.generate, "__func__", None) is GenerationMixin.generate
        and {cache_argument(model), "position_ids"} <= inspect.signature(model.forward).parameters.keys()
        and not getattr(model, "_is_stateful", False)
        and model._supports_default_dynamic_cache()  # noqa: SLF001
        and not getattr(decoder, "attention_chunk_size", None)
        and {*map(type, DynamicCache(config=decoder).layers)} <= {DynamicLayer, DynamicSlidingWindowLayer}
    )


def last_logits(model: Any, count: int, **inputs: Any) -> torch.Tensor:
    """One pass, and the logits of its last `count` places. Most models can leave out the others."""
    if "logits_to_keep" in inspect.signature(model.forward).parameters:
        inputs["logits_to_keep"] = count
    with torch.no_grad():
        logits: torch.Tensor = model(**inputs, return_dict=True).logits
    return logits[:, -count:]


class CachedModel:
    """For a model that `has_plain_cache`."""

    def __init__(self, model: Any, cache: Any = None, places: _Places | None = None) -> None:
        self.passes = 0
        self._model = model
        # Made without a config it keeps all, so that any draft can be undone.
        self._cache = DynamicCache() if cache is None else cache
        self._places = places or {}
        self._scores_drafts = True

    def read(self, feeds: Sequence[Feed]) -> Sequence[torch.Tensor]:
        if not self._places and len(feeds) > 1:
            shared = feeds[0].tokens[
                : min(shared_length(feeds[0].tokens, feed.tokens[:-1]) for feed in feeds)
            ]
            if len(shared) * (len(feeds) - 1) >= _WORTH_A_PASS:
                self._pass([Feed(0, shared, ())])
                self._places = {feed.row: self._places[0] for feed in feeds}
        if self._scores_drafts:
            logits = self._pass(feeds)
            if logits.shape[1] > max(len(feed.draft) for feed in feeds):
                return logits.unbind(1)
            self._scores_drafts = False  # Its head scores the last place alone.
        return self._pass([feed._replace(draft=()) for feed in feeds]).unbind(1)

    def peek(self, row: int, tokens: Sequence[int], chains: Sequence[Sequence[int]]) -> Iterator[Any]:
        """For each chain, the log-probabilities after `tokens`, which the row has read, and along the chain.

        The chains are read as the drafts of a twin. A pass replaces a layer's tensors and never writes to
        them, so the twin can start from ours.
        """
        size = max(1, _PEEK_TOKENS // len(tokens))
        for start in range(0, len(chains), size):
            feeds = [Feed(at, tokens, chain) for at, chain in enumerate(chains[start : start + size])]
            cache = copy.copy(self._cache)
            cache.layers = list(map(copy.copy, cache.layers))
            twin = CachedModel(self._model, cache, dict.fromkeys(range(len(feeds)), self._places[row]))
            depths = twin.read(feeds)
            for line, feed in enumerate(feeds):
                logits = torch.stack([scores[line] for scores in depths[: len(feed.draft) + 1]])
                yield logits.log_softmax(dim=1, dtype=torch.float32).cpu().numpy()

    def _pass(self, feeds: Sequence[Feed]) -> torch.Tensor:
        places = [self._places.get(feed.row, (0, 0, 0)) for feed in feeds]
        lengths = [len(feed.tokens) for feed in feeds]
        unread = max(1, *(length - held for length, (_, _, held) in zip(lengths, places, strict=True)))
        longest, drafted = max(lengths), max(len(feed.draft) for feed in feeds)
        starts = [longest - length for length in lengths]
        shifts = [old - new for (_, old, _), new in zip(places, starts, strict=True)]
        self._arrange([line for line, _, _ in places], shifts, longest - unread)

        ids = [
            [
                *[0] * (unread - length),
                *feed.tokens[-unread:],
                *feed.draft,
                *[0] * (drafted - len(feed.draft)),
            ]
            for feed, length in zip(feeds, lengths, strict=True)
        ]
        totals = [length + len(feed.draft) for feed, length in zip(feeds, lengths, strict=True)]
        positions = torch.arange(longest + drafted) - torch.tensor(starts)[:, None]
        is_token = (positions >= 0) & (positions < torch.tensor(totals)[:, None])
        self._places = {feed.row: (line, starts[line], totals[line]) for line, feed in enumerate(feeds)}
        self.passes += 1
        device = self._model.device
        return last_logits(
            self._model,
            drafted + 1,
            input_ids=torch.tensor(ids, device=device),
            attention_mask=is_token.long().to(device),
            position_ids=(positions * is_token)[:, longest - unread :].to(device),
            use_cache=True,
            **{cache_argument(self._model): self._cache},
        )

    def _arrange(self, lines: list[int], shifts: list[int], width: int) -> None:
        """Column c of new line i is column `c + shifts[i]` of `lines[i]`. Padding holds whatever was near."""
        if width == 0:
            self._cache = DynamicCache()
            return
        layers = [layer for layer in cast("list[Any]", self._cache.layers) if layer.get_seq_length()]
        if not any(shifts) and lines == list(range(len(layers[0].keys))):
            for layer in layers:
                layer.keys, layer.values = layer.keys[:, :, :width], layer.values[:, :, :width]
            return
        columns = (torch.arange(width) + torch.tensor(shifts)[:, None]).clamp(min=0)
        rows = torch.tensor(lines)[:, None]
        for layer in layers:
            layer.keys = layer.keys[rows, :, columns].transpose(1, 2)
            layer.values = layer.values[rows, :, columns].transpose(1, 2)
