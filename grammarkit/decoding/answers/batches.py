"""What `ask` and `choose` share: a string as a user's message, arguments for each prompt, and progress."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from grammarkit.decoding.prompts import Encoded, Prompt, encode, text_tokenizer

THINK_START, THINK_END = "<think>", "</think>"
_QUIET_SECONDS = 2


def encode_question(
    tokenizer: Any, prompt: Prompt, options: Mapping[str, Any] | None, thinks: bool
) -> Encoded:
    """A string is a user's message, or plain text for a model that does not chat.

    Unless the model is to think, a template that would have it do so is told not to, or is answered for it.
    """
    template = getattr(tokenizer, "chat_template", None)
    if isinstance(prompt, str):
        # Mistral's own tokenizer chats without a template.
        if not template and type(tokenizer).__name__ != "MistralCommonBackend":
            return encode(tokenizer, prompt, {})
        prompt = [{"role": "user", "content": prompt}]
    switch = {"enable_thinking": thinks} if "enable_thinking" in str(template) else {}
    encoded = encode(tokenizer, prompt, {**switch, **(options or {})})
    if not thinks and is_thinking(tokenizer, encoded.ids):
        return encoded.followed_by(plain_ids(tokenizer, f"{THINK_END}\n\n"))
    return encoded


def is_thinking(tokenizer: Any, prompt: list[int]) -> bool:
    return bool(text_tokenizer(tokenizer).decode(prompt[-8:]).rstrip().endswith(THINK_START))


def plain_ids(tokenizer: Any, text: str) -> list[int]:
    return list(text_tokenizer(tokenizer).encode(text, add_special_tokens=False))


def for_each_prompt(name: str, value: Any, count: int, is_batch: bool) -> list[Any]:
    if not is_batch or not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"`{name}` is a list of {len(value)}, but there are {count} prompts")
    return list(value)


def progress_bar(name: str, prompts: int, is_wanted: bool) -> Any:
    """It appears on standard error once a batch has turned out to be long."""
    from tqdm.auto import tqdm

    return tqdm(
        desc=name, total=prompts, unit="prompt", delay=_QUIET_SECONDS, disable=prompts < 2 or not is_wanted
    )
