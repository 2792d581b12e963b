"""`generate`: checks a request, has the model run it, and reads the outputs back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from grammarkit.compiled import CompiledGrammar
from grammarkit.decoding.constraint import compile_constraints
from grammarkit.decoding.params import SamplingParams, check_token_ids
from grammarkit.decoding.prompts import Prompt, check_context, check_embedded, encode, is_one_prompt
from grammarkit.decoding.result import Generation, read_outputs
from grammarkit.decoding.stops import Stops
from grammarkit.decoding.transcript import Transcriber
from grammarkit.vocabulary import Vocabulary
from grammarkit.vocabulary.shared import shared_vocabulary
from grammarkit.vocabulary.vocabulary import as_token_ids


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

    prompt: a text, which is continued as it stands; a list of chat messages; or a batch, as a list of these.
    grammar: in place of a constraint in `params`, a `CompiledGrammar` or anything that `compile` takes; or a
        list with one of these, or `None`, for each prompt.
    on_text: is called with each new piece of the text, as soon as no stop can cut it.
    chat_template_kwargs: for the tokenizer's `apply_chat_template`, such as `tools`.

    Returns a `Generation`, or a list of `params.n` of them if that is above 1. A batch returns a list that
    holds the same for each prompt.
    """
    if not isinstance(params, SamplingParams | None):
        raise TypeError(f"params must be a grammarkit.SamplingParams, not {type(params).__name__}")
    if not hasattr(model, "generation_config") or not hasattr(tokenizer, "apply_chat_template"):
        raise TypeError(
            "generate takes a transformers model that can generate and then its tokenizer, "
            f"not {type(model).__name__} and {type(tokenizer).__name__}"
        )
    if on_text is not None and not callable(on_text):
        raise TypeError(f"on_text must be a function that takes each piece of text, not {on_text!r:.60}")
    params = params or SamplingParams()
    is_batch = isinstance(prompt, Sequence) and not is_one_prompt(prompt)
    batch: Any = prompt if is_batch else [prompt]
    prompts = [encode(tokenizer, one, chat_template_kwargs or {}) for one in batch]
    if not prompts:
        return []
    if chat_template_kwargs and all(isinstance(one, str) for one in batch):
        raise ValueError("chat_template_kwargs need chat messages: a text is continued without the template")
    if on_text is not None and (len(prompts) > 1 or params.n > 1 or params.num_beams > 1):
        raise ValueError(
            "on_text streams one output without beams, "
            f"not {len(prompts)} prompts with n={params.n} and num_beams={params.num_beams}"
        )
    check_embedded(model, prompts)
    check_context(model.config, max(map(len, prompts)), params.max_new_tokens)

    results = _generate(model, shared_vocabulary(tokenizer), prompts, params, grammar, on_text)
    shaped = results if params.n > 1 else [outputs[0] for outputs in results]
    return shaped if is_batch else shaped[0]


def _generate(
    model: Any,
    vocabulary: Vocabulary,
    prompts: list[list[int]],
    params: SamplingParams,
    grammar: Any,
    on_text: Callable[[str], object] | None,
) -> list[list[Generation]]:
    from grammarkit.decoding.transformers.processors import Watcher
    from grammarkit.decoding.transformers.run import run_model

    size = min(len(vocabulary), model.config.get_text_config(decoder=True).vocab_size)
    check_token_ids(params, size)
    end_ids = _end_ids(model, vocabulary, params, size)
    grammars = compile_constraints(params, grammar, len(prompts), vocabulary)
    transcribers = [_transcriber(compiled, vocabulary, params, end_ids) for compiled in grammars]
    is_watched = on_text is not None or params.stop or params.stop_regex
    watcher = Watcher(transcribers, on_text) if is_watched else None

    outputs = run_model(model, prompts, grammars, params, end_ids, watcher)
    results = []
    for index, prompt in enumerate(prompts):
        own = outputs[index * params.n : (index + 1) * params.n]
        results.append(read_outputs(own, grammars[index], transcribers[index], len(prompt)))
    if watcher is not None:
        watcher.stream(results[0][0].text)
    return results


def _end_ids(model: Any, vocabulary: Vocabulary, params: SamplingParams, size: int) -> list[int]:
    """The model's, the tokenizer's and the request's, as far as both model and tokenizer have them."""
    of_model = model.generation_config.eos_token_id
    listed = [] if of_model is None else as_token_ids(of_model)
    listed += [*vocabulary.eos_token_ids, *(params.stop_token_ids or ())]
    end_ids = [token for token in dict.fromkeys(listed) if 0 <= token < size]
    if not end_ids:
        raise ValueError("neither the model nor its tokenizer names an end token, so give stop_token_ids")
    return end_ids


def _transcriber(
    compiled: CompiledGrammar | None, vocabulary: Vocabulary, params: SamplingParams, end_ids: list[int]
) -> Transcriber:
    if compiled is not None:
        vocabulary = compiled.vocabulary
    strings = list(params.stop or ())
    # A grammar lets a special token through only where it asks for one, as the marker of a tool call.
    shown = {token: name for name, token in vocabulary.special_tokens.items() if compiled or name in strings}
    stops = Stops(strings, params.stop_regex or ())
    return Transcriber(vocabulary, end_ids, stops, params.min_new_tokens, shown)
