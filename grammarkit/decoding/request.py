"""What a model is asked for one prompt, checked before it runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from grammarkit.compiled import CompiledGrammar
from grammarkit.decoding.params import SamplingParams, check_token_ids
from grammarkit.decoding.prompts import Encoded, check_context, check_embedded
from grammarkit.decoding.stops import Stops
from grammarkit.decoding.transcript import Transcriber
from grammarkit.vocabulary import Vocabulary
from grammarkit.vocabulary.vocabulary import as_token_ids


class Request(NamedTuple):
    ids: list[int]
    media: Mapping[str, Any]
    grammar: CompiledGrammar | None
    transcriber: Transcriber


def requests_for(
    model: Any,
    vocabulary: Vocabulary,
    prompts: Sequence[Encoded],
    grammars: Sequence[CompiledGrammar | None],
    params: SamplingParams,
) -> list[Request]:
    check_embedded(model, [prompt.ids for prompt in prompts])
    check_context(model.config, max(len(prompt.ids) for prompt in prompts), params.max_new_tokens)
    end_ids = end_ids_of(model, vocabulary, params)
    for grammar in filter(None, set(grammars)):
        grammar.matcher(params.max_new_tokens, end_ids)  # which refuses a budget that is too small
    return [
        Request(*prompt, grammar, _transcriber(model, grammar, vocabulary, params, end_ids))
        for prompt, grammar in zip(prompts, grammars, strict=True)
    ]


def end_ids_of(model: Any, vocabulary: Vocabulary, params: SamplingParams) -> list[int]:
    """The model's, the tokenizer's and the request's, as far as both model and tokenizer have them."""
    size = min(len(vocabulary), model.config.get_text_config(decoder=True).vocab_size)
    check_token_ids(params, size)
    of_model = model.generation_config.eos_token_id
    listed = [] if of_model is None else as_token_ids(of_model)
    listed += [*vocabulary.eos_token_ids, *(params.stop_token_ids or ())]
    end_ids = [token for token in dict.fromkeys(listed) if 0 <= token < size]
    if not end_ids:
        raise ValueError("neither the model nor its tokenizer names an end token, so give stop_token_ids")
    return end_ids


def _transcriber(
    model: Any,
    compiled: CompiledGrammar | None,
    vocabulary: Vocabulary,
    params: SamplingParams,
    end_ids: list[int],
) -> Transcriber:
    strings = list(params.stop or ())
    if compiled is not None:
        vocabulary = compiled.vocabulary
    elif own := model.generation_config.stop_strings:  # A grammar says for itself where its output ends.
        strings += [own] if isinstance(own, str) else own
    # A grammar lets a special token through only where it asks for one, as the marker of a tool call.
    shown = {token: name for name, token in vocabulary.special_tokens.items() if compiled or name in strings}
    stops = Stops(strings, params.stop_regex or ())
    return Transcriber(vocabulary, end_ids, stops, params.min_new_tokens, shown)
