"""How likely a model finds each of some endings after each of some prompts.

All of them go into one trie, which is read in one pass. A token sees only its ancestors, and its position is
its depth, so it is scored just as in a sequence of its own, while what sequences share is read once:

    Is it ─┬─ ice ? ─┬─ yes
           │         └─ no ── way
           └─ tea ? ─┬─ yes
                     └─ no ── way

A model that cannot take such a mask reads each sequence as a row.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

from grammarkit.decoding.prompts import shared_length
from grammarkit.decoding.transformers.passes import cache_argument, has_plain_cache, last_logits

_PASS_TOKENS = 768  # It bounds the mask, which is square, and the logits.
_LONG_PROMPT = 512  # A longer one is read beforehand, in an ordinary pass.

Ids = Sequence[int]


def score_endings(
    model: Any, prompts: Sequence[Ids], endings: Sequence[Ids], closers: Ids
) -> Iterator[float]:
    """Prompt by prompt, the log-probability of each ending and then any one of the tokens `closers`."""
    longest = max(map(len, prompts)) + max(map(len, endings))
    read = _read_as_trees if _takes_trees(model, longest) else _read_as_rows
    for logprobs, places, ending in read(model, product(prompts, endings)):
        closed = logprobs[places[-1], list(closers)].logsumexp(0)
        yield float(logprobs[places[:-1], list(ending)].sum() + closed)


# Log-probabilities; their lines before each token of an ending and after its last; and the ending.
_Reading = tuple[torch.Tensor, list[int], Ids]


def _takes_trees(model: Any, longest: int) -> bool:
    """A mask of ours replaces the model's window, and cannot reach what goes by places in the pass."""
    decoder = model.config.get_text_config(decoder=True)
    return (
        has_plain_cache(model, longest)
        and decoder._attn_implementation in ("sdpa", "eager")  # noqa: SLF001
        and longest <= (getattr(decoder, "sliding_window", None) or longest)
        and not any(getattr(decoder, name, None) for name in ("alibi", "window_size"))
    )


class _Tree:
    """The sequences of one pass, all of which go on from `opening`."""

    def __init__(self, opening: Ids) -> None:
        self.opening = opening
        self.nodes: dict[tuple[int, int], int] = {}  # by parent, which is -1 for a root, and token
        self.endings: list[tuple[list[int], Ids]] = []

    def add(self, prompt: Ids, ending: Ids) -> None:
        path = [-1]
        for token in (*prompt[len(self.opening) :], *ending):
            path.append(self.nodes.setdefault((path[-1], token), len(self.nodes)))
        self.endings.append((path[-len(ending) - 1 :], ending))

    def read(self, model: Any, cache: Any) -> Iterator[_Reading]:
        # The nodes that are scored go last, where the model can work out their logits alone. All that
        # follows a scored node goes there too, so a parent still comes before its children.
        scored = {node for path, _ in self.endings for node in path}
        sees = torch.eye(len(self.nodes), dtype=torch.bool)
        for (parent, _), node in self.nodes.items():
            if parent >= 0:
                sees[node] |= sees[parent]
            if parent in scored:
                scored.add(node)
        order = sorted(range(len(self.nodes)), key=scored.__contains__)
        sees = torch.nn.functional.pad(sees[order][:, order], (len(self.opening), 0), value=True)
        mask = torch.zeros(sees.shape, dtype=model.dtype).masked_fill(~sees, torch.finfo(model.dtype).min)
        logits = last_logits(
            model,
            len(scored),
            input_ids=torch.tensor([token for _, token in self.nodes])[None, order].to(model.device),
            attention_mask=mask[None, None].to(model.device),
            position_ids=(sees.sum(dim=1) - 1)[None].to(model.device),
            use_cache=True,
            **{cache_argument(model): cache},
        )
        logprobs = logits[0].log_softmax(dim=1, dtype=torch.float32)
        line_of = {node: line for line, node in enumerate(order[-len(scored) :])}
        for path, ending in self.endings:
            yield logprobs, [line_of[node] for node in path], ending


def _trees(pairs: Iterator[tuple[Ids, Ids]]) -> Iterator[_Tree]:
    tree = _Tree(())
    for prompt, ending in pairs:
        opening = prompt[:-1] if len(prompt) > _LONG_PROMPT else ()
        if opening != tree.opening or len(tree.nodes) >= _PASS_TOKENS:
            yield from [tree] if tree.endings else []
            tree = _Tree(opening)
        tree.add(prompt, ending)
    yield tree


def _read_as_trees(model: Any, pairs: Iterator[tuple[Ids, Ids]]) -> Iterator[_Reading]:
    cache, held = DynamicCache(), list[int]()
    for tree in _trees(pairs):
        if kept := shared_length(held, tree.opening):
            cache.crop(kept - cache.get_seq_length())
        else:
            cache = DynamicCache()
        held = list(tree.opening)
        if kept < len(held):
            ids = torch.tensor([held[kept:]], device=model.device)
            last_logits(model, 1, input_ids=ids, use_cache=True, **{cache_argument(model): cache})
        yield from tree.read(model, cache)


def _read_as_rows(model: Any, pairs: Iterator[tuple[Ids, Ids]]) -> Iterator[_Reading]:
    """The rows of a pass have one prompt. So they are padded only at the end, where it does no harm."""
    prompt: Ids = ()
    endings: list[Ids] = []
    for following, ending in pairs:
        if endings and (
            following != prompt or (len(endings) + 1) * (len(prompt) + len(ending)) > _PASS_TOKENS
        ):
            yield from _read_rows(model, prompt, endings)
            endings = []
        prompt = following
        endings.append(ending)
    yield from _read_rows(model, prompt, endings)


def _read_rows(model: Any, prompt: Ids, endings: list[Ids]) -> Iterator[_Reading]:
    def rows(start: Ids) -> torch.Tensor:
        listed = [torch.tensor([*start, *ending]) for ending in endings]
        return pad_sequence(listed, batch_first=True).to(model.device)

    inputs = {"input_ids": rows(prompt)}
    if model.config.is_encoder_decoder:
        settings = model.generation_config
        start = (
            settings.bos_token_id
            if settings.decoder_start_token_id is None
            else settings.decoder_start_token_id
        )
        forced = [] if settings.forced_bos_token_id is None else [settings.forced_bos_token_id]
        inputs = {
            "input_ids": inputs["input_ids"][:, : len(prompt)],
            "decoder_input_ids": rows([start, *forced]),
        }
    logits = last_logits(model, max(map(len, endings)) + 1, **inputs, use_cache=False)
    for line, ending in zip(logits, endings, strict=True):
        yield line.log_softmax(dim=1, dtype=torch.float32), list(range(len(ending) + 1)), ending
