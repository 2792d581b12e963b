"""From what the caller passes as a prompt to token ids that are known to fit the model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

Chat = Sequence[Mapping[str, Any]]
Prompt = str | Chat

_CONTEXT_FIELDS = ("max_position_embeddings", "max_seq_len", "seq_length", "max_sequence_length")


def is_one_prompt(prompt: object) -> bool:
    if isinstance(prompt, str):
        return True
    return isinstance(prompt, Sequence) and bool(prompt) and all(isinstance(one, Mapping) for one in prompt)


def encode(tokenizer: Any, prompt: Prompt, template_options: Mapping[str, Any]) -> list[int]:
    """A text is continued as it stands; messages go through the tokenizer's chat template."""
    if not is_one_prompt(prompt):
        raise TypeError(f"a prompt is a string or a list of chat messages, not {prompt!r:.60}")
    if isinstance(prompt, str):
        ids = tokenizer.encode(prompt)
    else:
        for message in prompt:
            if "role" not in message or len(message) < 2:
                raise ValueError(f"a chat message needs a `role` and a `content`, not {message!r:.60}")
        options = {
            "add_generation_prompt": not template_options.get("continue_final_message"),
            **template_options,
        }
        ids = tokenizer.apply_chat_template(list(prompt), tokenize=True, return_dict=False, **options)
    if not ids and tokenizer.bos_token_id is None:
        raise ValueError("the prompt is empty, and the tokenizer has no token to begin a text with")
    return list(ids) or [tokenizer.bos_token_id]


def check_embedded(model: Any, prompts: Sequence[list[int]]) -> None:
    """On a GPU, an id past the embeddings is an assertion that the process does not recover from."""
    size = getattr(model.get_input_embeddings(), "num_embeddings", None)
    highest = max(map(max, prompts))
    if size is not None and highest >= size:
        raise ValueError(
            f"the prompt has the token id {highest}, but the model has only {size} tokens; "
            "is this the model's own tokenizer?"
        )


def check_context(config: Any, prompt_tokens: int, max_new_tokens: int) -> None:
    context = _context_length(config.get_text_config())
    # An encoder-decoder model gives the prompt and the output a context each.
    needed = (
        max(prompt_tokens, max_new_tokens) if config.is_encoder_decoder else prompt_tokens + max_new_tokens
    )
    if context is not None and needed > context:
        raise ValueError(
            f"the prompt has {prompt_tokens} tokens and max_new_tokens is {max_new_tokens}, "
            f"but the model's context length is {context} tokens; shorten the prompt or lower max_new_tokens"
        )


def _context_length(config: Any) -> int | None:
    """`None` for a model that states no limit, such as one with relative positions."""
    stated = [getattr(config, name, None) for name in _CONTEXT_FIELDS]
    length = next((value for value in stated if isinstance(value, int) and value > 0), None)
    rope = getattr(config, "rope_parameters", None) or {}
    if length is None or rope.get("rope_type") not in ("linear", "dynamic", "yarn"):
        return length
    return max(length, int(rope.get("original_max_position_embeddings", length) * (rope.get("factor") or 1)))
