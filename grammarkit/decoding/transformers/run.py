"""One call of transformers' `generate`, set up from `SamplingParams`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from transformers import LogitsProcessorList, StoppingCriteriaList

from grammarkit.compiled import CompiledGrammar
from grammarkit.decoding.params import SamplingParams
from grammarkit.decoding.result import Output
from grammarkit.decoding.transformers.lookahead import LookAhead
from grammarkit.decoding.transformers.processors import Penalties, Watcher
from grammarkit.decoding.transformers.settings import generation_settings
from grammarkit.hosts.transformers import logits_processor
from grammarkit.hosts.transformers.hook import masker_of


def run_model(
    model: Any,
    prompts: Sequence[list[int]],
    grammars: Sequence[CompiledGrammar | None],
    params: SamplingParams,
    end_ids: list[int],
    watcher: Watcher | None,
) -> list[Output]:
    """`params.n` outputs for each prompt, in order."""
    # transformers refuses several sequences from a greedy search, so those are several rows from the start.
    copies = params.n if params.num_beams == 1 else 1
    inputs = _batch([prompt for prompt in prompts for _ in range(copies)], model)
    settings = generation_settings(params, end_ids)

    hook = logits_processor(grammars, params.max_new_tokens, end_ids)
    processors = LogitsProcessorList([hook])
    if params.logit_bias or params.frequency_penalty or params.presence_penalty:
        processors.insert(0, Penalties(params))
    if params.lookahead_candidates > 1:
        look_ahead = LookAhead(model, inputs, params, hook, end_ids)
        processors.append(look_ahead)
        settings |= look_ahead.cache_settings()
    criteria = StoppingCriteriaList([] if watcher is None else [watcher])

    with _seeded(params.seed, model.device):
        sequences = model.generate(
            **inputs, **settings, logits_processor=processors, stopping_criteria=criteria
        )
    generated = sequences[:, masker_of(hook).rows.prompt_length :].tolist()
    return list(map(Output, generated, hook.budget_shaped(sequences)))


def _batch(prompts: Sequence[list[int]], model: Any) -> dict[str, torch.Tensor]:
    """A decoder continues its input, so that is padded on the left; an encoder's is padded on the right.

    The repetition penalty counts padding too, so each row is padded with a token that it holds anyway.
    """
    width = max(map(len, prompts))
    input_ids = torch.tensor([prompt[:1] for prompt in prompts]).repeat(1, width)
    attention_mask = torch.zeros_like(input_ids)
    for row, prompt in enumerate(prompts):
        place = slice(len(prompt)) if model.config.is_encoder_decoder else slice(width - len(prompt), None)
        input_ids[row, place] = torch.tensor(prompt)
        attention_mask[row, place] = 1
    return {"input_ids": input_ids.to(model.device), "attention_mask": attention_mask.to(model.device)}


@contextmanager
def _seeded(seed: int | None, device: torch.device) -> Iterator[None]:
    """Seed the generator that transformers samples from, and leave it afterwards as it was."""
    if seed is None:
        yield
        return
    on_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if on_cpu else [device], device_type=device.type):
        state = torch.Generator(device).manual_seed(seed).get_state()
        if on_cpu:
            torch.set_rng_state(state)
        else:
            torch.get_device_module(device).set_rng_state(state, device)
        yield
