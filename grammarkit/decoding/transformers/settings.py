"""`SamplingParams` in the terms of transformers' `generate`."""

from typing import Any

from grammarkit.decoding.params import SamplingParams, is_greedy

# A model's settings that are turned off. Stops are found by `Transcriber`, and drafts are our own.
_TAKEN_OVER = ("stop_strings", "prompt_lookup_num_tokens", "assistant_early_exit", "use_mtp")
# Those that make no difference to which token is picked.
_IDLE = (
    *("transformers_version", "bos_token_id", "decoder_start_token_id", "use_cache"),
    *("length_penalty", "early_stopping", "output_attentions", "output_hidden_states"),
)


def has_own_settings(config: Any) -> bool:
    """Whether a model's generation config asks for something that only `generate` does."""
    known = {*generation_settings(SamplingParams(), [0], config), *_IDLE}
    given = {name for name, value in config.to_diff_dict().items() if value or type(value) is int}
    return any(name not in known and not name.startswith("_") for name in given)


def generation_settings(params: SamplingParams, end_ids: list[int], config: Any) -> dict[str, Any]:
    """Every setting is given, also where it is neutral, so that the model's defaults cannot replace it.

    The penalties and the least length are left to `Penalties`, so that the model's own scores can be seen.
    """
    samples = not is_greedy(params)
    return {
        **{name: None for name in _TAKEN_OVER if getattr(config, name, None)},
        **({"cache_implementation": None} if config.cache_implementation == "paged" else {}),
        "max_new_tokens": params.max_new_tokens,
        "max_length": None,
        "min_new_tokens": None,
        "min_length": None,
        "do_sample": samples,
        "temperature": params.temperature if samples else None,
        "top_k": params.top_k if samples and params.top_k > 0 else None,
        "top_p": params.top_p if samples else None,
        "min_p": params.min_p if samples and params.min_p > 0 else None,
        "repetition_penalty": 1.0,
        "num_beams": params.num_beams,
        "num_return_sequences": params.n if params.num_beams > 1 else 1,
        "eos_token_id": end_ids,
        "pad_token_id": end_ids[0],
        "return_dict_in_generate": False,
    }
