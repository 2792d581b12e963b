"""From what the caller passes as a prompt to token ids that are known to fit the model."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Any, NamedTuple

Chat = Sequence[Mapping[str, Any]]
Prompt = str | Chat

_MEDIA = ("image", "audio", "video")
_OWN_OPTIONS = {"conversation", "tokenize", "return_dict", "return_tensors"}
_CONTEXT_FIELDS = ("max_position_embeddings", "max_seq_len", "seq_length", "max_sequence_length")


class Encoded(NamedTuple):
    ids: list[int]
    media: Mapping[str, Any]
    """What a processor made of images or sounds, as further arguments of the model."""

    def followed_by(self, text: list[int]) -> Encoded:
        """An argument with a number for each token says which are not text, so it gets zeros."""
        media = dict(self.media)
        for name, tensor in self.media.items():
            if tuple(tensor.shape) == (1, len(self.ids)):
                media[name] = tensor.new_zeros(1, len(self.ids) + len(text))
                media[name][:, : len(self.ids)] = tensor
        return Encoded(self.ids + text, media)


def check_model(model: Any, tokenizer: Any, caller: str) -> None:
    if not hasattr(model, "generation_config") or not hasattr(tokenizer, "apply_chat_template"):
        raise TypeError(
            f"{caller} takes a transformers model that can generate and then its tokenizer, "
            f"not {type(model).__name__} and {type(tokenizer).__name__}"
        )


def template_options(given: Any) -> Mapping[str, Any]:
    """`chat_template_kwargs`, checked."""
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise TypeError(f"chat_template_kwargs takes a dict of keyword arguments, not {given!r:.60}")
    for name in given.keys() & _OWN_OPTIONS:
        raise TypeError(f"chat_template_kwargs cannot hold `{name}`: grammarkit tokenizes the prompt itself")
    return given


@contextmanager
def naming_prompt(number: int, is_batch: bool) -> Iterator[None]:
    """A plain `ValueError` or `TypeError` about one prompt of a batch says which."""
    try:
        yield
    except (ValueError, TypeError) as error:
        if not is_batch or type(error) not in (ValueError, TypeError):
            raise
        raise type(error)(f"prompt {number}: {error}") from error.__cause__


def text_tokenizer(tokenizer: Any) -> Any:
    """The tokenizer itself, or the one within a multimodal model's processor."""
    return tokenizer if hasattr(tokenizer, "encode") else tokenizer.tokenizer


def as_batch(prompt: Any) -> tuple[list[Prompt], bool]:
    """The prompts, and whether they came as a list."""
    is_batch = isinstance(prompt, Sequence) and not isinstance(prompt, bytes) and not _is_one_prompt(prompt)
    prompts = list(prompt) if is_batch else [prompt]
    for number, one in enumerate(prompts):
        with naming_prompt(number, is_batch):
            _check_prompt(one)
    return prompts, is_batch


def _check_prompt(prompt: Any) -> None:
    if not _is_one_prompt(prompt):
        raise TypeError(f"a prompt is a string or a list of chat messages, not {prompt!r:.60}")
    for message in () if isinstance(prompt, str) else prompt:
        if "role" not in message or len(message) < 2:
            raise ValueError(f"a chat message needs a `role` and a `content`, not {message!r:.60}")
    _check_encodable(prompt)


def _check_encodable(prompt: Prompt) -> None:
    """A tokenizer's own error for this speaks only of types."""
    messages = [{"content": prompt}] if isinstance(prompt, str) else prompt
    for text in (str(part.get("text")) for message in messages for part in parts_of(message)):
        try:
            text.encode()
        except UnicodeEncodeError as error:
            place = text[max(error.start - 20, 0) : error.start + 1]
            raise ValueError(
                f"a prompt holds a lone surrogate, which UTF-8 cannot write: {place!r}"
            ) from None


def _is_one_prompt(prompt: object) -> bool:
    if isinstance(prompt, str):
        return True
    return isinstance(prompt, Sequence) and bool(prompt) and all(isinstance(one, Mapping) for one in prompt)


def parts_of(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    content = message.get("content") or []
    listed = content if isinstance(content, list | tuple) else [content]
    return [part if isinstance(part, Mapping) else {"type": "text", "text": str(part)} for part in listed]


def users_text(prompt: Prompt) -> str:
    if isinstance(prompt, str):
        return prompt
    parts = (part for message in prompt if message["role"] in ("user", "tool") for part in parts_of(message))
    return "\n".join(str(part["text"]) for part in parts if part.get("text"))


def encode(tokenizer: Any, prompt: Prompt, given: Mapping[str, Any]) -> Encoded:
    """A text is continued as it stands; messages go through the chat template."""
    plain, media = text_tokenizer(tokenizer), {}
    options = {"add_generation_prompt": not given.get("continue_final_message"), **given}
    if isinstance(prompt, str):
        ids = plain.encode(prompt)
    elif plain is tokenizer:
        if kind := _medium_in(prompt):
            raise ValueError(
                f"a message holds {kind!r}, which a tokenizer would drop: pass the model's processor instead"
            )
        ids = _templated(tokenizer, list(prompt), return_dict=False, **options)
    else:
        chat = [{**message, "content": parts_of(message)} for message in prompt]
        inputs = _templated(tokenizer, chat, return_dict=True, return_tensors="pt", **options)
        ids = inputs["input_ids"][0].tolist()
        if _medium_in(prompt):
            media = {name: inputs[name] for name in inputs if name not in ("input_ids", "attention_mask")}
    if not ids and plain.bos_token_id is None:
        raise ValueError("the prompt is empty, and the tokenizer has no token to begin a text with")
    return Encoded(list(ids) or [plain.bos_token_id], media)


def _templated(tokenizer: Any, chat: Chat, **options: Any) -> Any:
    from jinja2 import UndefinedError

    try:
        return tokenizer.apply_chat_template(chat, tokenize=True, **options)
    except (TypeError, UndefinedError) as error:
        raise TypeError(
            f"the tokenizer's chat template cannot take these messages ({error}); "
            "is each one's `content` a string?"
        ) from error


def _medium_in(chat: Chat) -> str | None:
    kinds = (str(part.get("type")) for message in chat for part in parts_of(message))
    return next((kind for kind in kinds if any(medium in kind for medium in _MEDIA)), None)


def shared_length(first: Iterable[object], second: Iterable[object]) -> int:
    """Of what both begin with."""
    return sum(takewhile(bool, map(operator.eq, first, second)))


def check_embedded(model: Any, prompts: Sequence[list[int]]) -> None:
    """On a GPU, an id past the embeddings is an assertion that the process does not recover from."""
    size = getattr(model.get_input_embeddings(), "num_embeddings", None)
    highest = max(map(max, prompts))
    if size is not None and highest >= size:
        raise ValueError(
            f"the prompt has the token id {highest}, but the model has only {size} tokens; "
            "is this the model's own tokenizer?"
        )


def check_context(config: Any, prompt_tokens: int, max_new_tokens: int, is_given: bool = True) -> None:
    """is_given: whether the caller chose `max_new_tokens`. If not, it is the least that will do."""
    context = context_length(config)
    # An encoder-decoder model gives the prompt and the output a context each.
    needed = (
        max(prompt_tokens, max_new_tokens) if config.is_encoder_decoder else prompt_tokens + max_new_tokens
    )
    if context is not None and needed > context:
        output = "max_new_tokens is" if is_given else "the answer needs"
        raise ValueError(
            f"the prompt has {prompt_tokens} tokens and {output} {max_new_tokens}, but the model's context "
            f"length is {context} tokens; shorten the prompt" + " or lower max_new_tokens" * is_given
        )


def context_length(config: Any) -> int | None:
    """`None` for a model that states no limit, such as one with relative positions."""
    config = config.get_text_config()
    stated = [getattr(config, name, None) for name in _CONTEXT_FIELDS]
    length = next((value for value in stated if isinstance(value, int) and value > 0), None)
    rope = getattr(config, "rope_parameters", None) or {}
    if length is None or rope.get("rope_type") not in ("linear", "dynamic", "yarn"):
        return length
    return max(length, int(rope.get("original_max_position_embeddings", length) * (rope.get("factor") or 1)))
