"""`generate`: checks a request, has the model run it, and reads the outputs back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from grammarkit.decoding.constraint import compile_constraints
from grammarkit.decoding.params import SamplingParams
from grammarkit.decoding.prompts import (
    Prompt,
    as_batch,
    check_context,
    check_model,
    encode,
    naming_prompt,
    template_options,
    text_tokenizer,
)
from grammarkit.decoding.request import requests_for
from grammarkit.decoding.result import read_outputs
from grammarkit.decoding.transcript import Step, Transcriber, Transcript
from grammarkit.vocabulary.shared import shared_vocabulary


def generate(
    model: Any,
    tokenizer: Any,
    prompt: Prompt | Sequence[Prompt],
    params: SamplingParams | None = None,
    *,
    grammar: Any = None,
    on_text: Callable[[str], object] | None = None,
    chat_template_kwargs: Mapping[str, Any] | None = None,
) -> Any:
    """Generate with a transformers model. A constrained output is valid and finished within `max_new_tokens`.

    tokenizer: the model's tokenizer or, for messages with images or sounds, its processor. Those run singly.
    prompt: a text, which is continued as it stands; a list of chat messages; or a batch, as a list of these.
    grammar: in place of a constraint in `params`, a `CompiledGrammar` or anything that `compile` takes; or a
        list with one of these, or `None`, for each prompt.
    on_text: is called with each new piece of the text, once no stop can cut it. For one output, no beams.
    chat_template_kwargs: for the tokenizer's `apply_chat_template`, such as `tools`.

    Returns a `Generation`, or a list of `params.n` of them if that is above 1. A batch returns a list that
    holds the same for each prompt.
    """
    if not isinstance(params, SamplingParams | None):
        raise TypeError(f"params must be a grammarkit.SamplingParams, not {type(params).__name__}")
    check_model(model, tokenizer, "generate")
    if on_text is not None and not callable(on_text):
        raise TypeError(f"on_text must be a function that takes each piece of text, not {on_text!r:.60}")
    params = params or SamplingParams()
    batch, is_batch = as_batch(prompt)
    options, prompts = template_options(chat_template_kwargs), []
    for number, one in enumerate(batch):
        with naming_prompt(number, is_batch):
            prompts.append(encode(tokenizer, one, options))
            check_context(model.config, len(prompts[-1].ids), params.max_new_tokens)
    if not prompts:
        return []
    if chat_template_kwargs and all(isinstance(one, str) for one in batch):
        raise ValueError("chat_template_kwargs need chat messages: a text is continued without the template")
    if on_text is not None and (len(prompts) > 1 or params.n > 1 or params.num_beams > 1):
        raise ValueError(
            "on_text streams one output without beams, "
            f"not {len(prompts)} prompts with n={params.n} and num_beams={params.num_beams}"
        )
    vocabulary = shared_vocabulary(text_tokenizer(tokenizer))
    grammars = compile_constraints(params, grammar, len(prompts), vocabulary)
    requests = requests_for(model, vocabulary, prompts, grammars, params)

    from grammarkit.decoding.transformers.run import run_model

    teller = None if on_text is None else _Teller(requests[0].transcriber, on_text)
    outputs = run_model(model, requests, params, teller.add if teller else None)
    results = [
        read_outputs(outputs[index * params.n : (index + 1) * params.n], request)
        for index, request in enumerate(requests)
    ]
    if teller is not None:
        teller.tell(results[0][0].text)
    shaped = results if params.n > 1 else [outputs[0] for outputs in results]
    return shaped if is_batch else shaped[0]


class _Teller:
    """Passes on the text of one output as it settles."""

    def __init__(self, transcriber: Transcriber, on_text: Callable[[str], object]) -> None:
        self._transcriber = transcriber
        self._on_text = on_text
        self._transcript = Transcript()
        self._told = 0

    def add(self, _row: int, step: Step, _peek: object) -> None:
        self._transcript = self._transcriber.add(self._transcript, step.token)
        self.tell(self._transcriber.settled_text(self._transcript))

    def tell(self, text: str) -> None:
        if len(text) > self._told:
            self._on_text(text[self._told :])
            self._told = len(text)
