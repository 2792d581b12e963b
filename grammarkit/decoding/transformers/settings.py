"""`SamplingParams` in the terms of transformers' `generate`."""

from typing import Any

from grammarkit.decoding.params import SamplingParams, is_greedy


def generation_settings(params: SamplingParams, end_ids: list[int]) -> dict[str, Any]:
    """Every setting is given, also where it is neutral, so that the model's defaults cannot replace it."""
    samples = not is_greedy(params)
    return {
        "max_new_tokens": params.max_new_tokens,
        "max_length": None,
        "min_new_tokens": params.min_new_tokens or None,
        "min_length": None,
        "do_sample": samples,
        "temperature": params.temperature if samples else None,
        "top_k": params.top_k if samples and params.top_k > 0 else None,
        "top_p": params.top_p if samples else None,
        "min_p": params.min_p if samples and params.min_p > 0 else None,
        "repetition_penalty": params.repetition_penalty,
        "num_beams": params.num_beams,
        "num_return_sequences": params.n if params.num_beams > 1 else 1,
        "eos_token_id": end_ids,
        "pad_token_id": end_ids[0],
        "return_dict_in_generate": False,
    }
