"""Runs requests on a transformers model: in the loop that verifies drafts if it can, else in `generate`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from transformers import LogitsProcessorList, StoppingCriteriaList

from grammarkit.decoding.drafts import Drafter
from grammarkit.decoding.loop import Peek, Row, decode
from grammarkit.decoding.params import SamplingParams
from grammarkit.decoding.request import Request
from grammarkit.decoding.transcript import Output, Step
from grammarkit.decoding.transformers.lookahead import LookAhead
from grammarkit.decoding.transformers.passes import CachedModel, has_plain_cache
from grammarkit.decoding.transformers.processors import Recorder
from grammarkit.decoding.transformers.sampling import Favour, Penalties, Sampler
from grammarkit.decoding.transformers.settings import generation_settings, has_own_settings
from grammarkit.hosts.adapter.model import compile_for_model
from grammarkit.hosts.transformers import logits_processor
from grammarkit.vocabulary.vocabulary import inventory_of

# With a row's step it gets a `Peek`, if the loop is ours. It may then return a number of steps to take back.
OnStep = Callable[[int, Step, Peek | None], int | None] | None


def run_model(
    model: Any,
    requests: Sequence[Request],
    params: SamplingParams,
    on_step: OnStep = None,
    favour: Favour = None,
) -> list[Output]:
    """`params.n` outputs for each request, in order. Without beams, callbacks get their numbers."""
    # transformers refuses several sequences from a greedy search, so those are several rows from the start.
    rows = [request for request in requests for _ in range(params.n if params.num_beams == 1 else 1)]
    with _seeded(params.seed, model.device, on_step) as tell:
        if any(row.media for row in rows):  # Each model has a way of its own to pad those, so they go singly.
            return [
                output
                for at, row in enumerate(rows)
                for output in _in_generate(model, [row], params, _of_row(tell, at), _of_row(favour, at))
            ]
        is_wanted = params.draft or favour is not None  # An answer must not depend on `draft`.
        run = _in_loop if is_wanted and _suits_loop(model, rows, params) else _in_generate
        return run(model, rows, params, tell, favour)


def _of_row(function: Callable[..., Any] | None, number: int) -> Callable[..., Any] | None:
    return None if function is None else lambda _, *rest: function(number, *rest)


def _suits_loop(model: Any, requests: Sequence[Request], params: SamplingParams) -> bool:
    return (
        params.num_beams == params.lookahead_candidates == 1
        and not has_own_settings(model.generation_config)
        and has_plain_cache(model, max(len(request.ids) for request in requests) + params.max_new_tokens)
    )


def _in_loop(
    model: Any, requests: Sequence[Request], params: SamplingParams, on_step: OnStep, favour: Favour
) -> list[Output]:
    width = model.config.get_text_config(decoder=True).vocab_size
    end_ids, vocabulary = requests[0].transcriber.end_ids, requests[0].transcriber.vocabulary
    fitted = {
        one: compile_for_model(one, None, width) for one in {request.grammar for request in requests} if one
    }
    rows = [
        Row(
            number,
            ids,
            fitted[grammar].matcher(params.max_new_tokens, end_ids) if grammar else None,
            transcriber,
        )
        for number, (ids, _, grammar, transcriber) in enumerate(requests)
    ]
    drafter, cached = Drafter(inventory_of(vocabulary), width, params.draft), CachedModel(model)

    def peek(number: int, back: int, chains: Sequence[Sequence[int]]) -> Iterator[Any]:
        return cached.peek(number, rows[number].tokens[:-back], chains)

    def tell(number: int, step: Step) -> int | None:
        return None if on_step is None else on_step(number, step, partial(peek, number))

    return decode(cached, Sampler(params, end_ids, favour), drafter, rows, params.max_new_tokens, tell)


def _in_generate(
    model: Any, requests: Sequence[Request], params: SamplingParams, on_step: OnStep, favour: Favour
) -> list[Output]:
    end_ids = requests[0].transcriber.end_ids
    inputs = _batch([request.ids for request in requests], model)
    for name, tensor in requests[0].media.items():
        inputs[name] = tensor.to(model.device, model.dtype if tensor.is_floating_point() else None)
    settings = generation_settings(params, end_ids, model.generation_config)

    grammars = [request.grammar for request in requests]
    hook = logits_processor(grammars, params.max_new_tokens, end_ids, heal=params.heal)
    transcribers = [request.transcriber for request in requests]
    tell = None if on_step is None else lambda number, step: on_step(number, step, None)
    recorder = Recorder(Penalties(params, end_ids), hook, transcribers, params.num_beams > 1, tell, favour)
    processors = LogitsProcessorList([recorder])
    look_ahead = LookAhead(model, inputs, params, hook, end_ids) if params.lookahead_candidates > 1 else None
    if look_ahead is not None:
        processors.append(look_ahead)
        settings |= look_ahead.cache_settings()

    criteria = StoppingCriteriaList([recorder.criterion])
    sequences = model.generate(**inputs, **settings, logits_processor=processors, stopping_criteria=criteria)
    if look_ahead is None and params.num_beams == 1:
        return [Output(steps, len(steps)) for steps in recorder.steps(sequences)]
    passes = recorder.passes + (look_ahead.passes if look_ahead else 0)
    return [Output(steps, passes) for steps in recorder.steps(sequences)]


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
def _seeded(seed: int | None, device: torch.device, on_step: OnStep) -> Iterator[OnStep]:
    """Seed the generator that transformers samples from, and leave it afterwards as it was.

    The caller's code runs within `on_step`, where a stream also waits. So the `on_step` that is yielded puts
    the caller's state back meanwhile, and neither side's draws change the other's.
    """
    if seed is None:
        yield on_step
        return
    module, where = (torch, ()) if device.type == "cpu" else (torch.get_device_module(device), (device,))
    aside = torch.Generator(device).manual_seed(seed).get_state()

    def swap() -> None:
        nonlocal aside
        state, aside = aside, module.get_rng_state(*where)
        module.set_rng_state(state, *where)

    @contextmanager
    def swapped() -> Iterator[None]:
        swap()
        try:
            yield
        finally:
            swap()

    with swapped():
        yield None if on_step is None else swapped()(on_step)
