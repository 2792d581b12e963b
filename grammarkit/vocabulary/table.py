"""What is read from a tokenizer, as plain data."""

from collections.abc import Mapping
from typing import Literal, NamedTuple


class EncoderSource(NamedTuple):
    """What it takes to turn text into ids again, without holding on to the tokenizer."""

    library: Literal["tokenizers", "sentencepiece", "tiktoken"]
    data: bytes
    """The tokenizer's JSON, the serialised model, or the splitting pattern."""


class TokenTable(NamedTuple):
    tokens: list[bytes | None]
    """By id, what the token decodes to in the middle of a text; `None` if it is special or unused."""
    special_tokens: dict[str, int]
    eos_token_ids: list[int]
    encoder: EncoderSource | None
    strips_leading_space: bool = False
    """Whether decoding drops a space from the start of the first token."""
    irregular_openers: tuple[int, ...] = ()
    """The ids that decode in some other way than that when they come first."""
    strips_repeatedly: bool = False
    """Whether decoding goes on dropping spaces until the text has begun, so that none can begin it."""

    def below(self, width: int, keep_ids: bool) -> "TokenTable":
        """No id from `width` on is a token any more. The encoder stays, and may still give those."""
        size = len(self.tokens) if keep_ids else width
        return self._replace(
            tokens=self.tokens[:width] + [None] * (size - width),
            special_tokens={name: id_ for name, id_ in self.special_tokens.items() if id_ < width},
            eos_token_ids=[id_ for id_ in self.eos_token_ids if id_ < size],
            irregular_openers=tuple(id_ for id_ in self.irregular_openers if id_ < width),
        )


# gpt-oss ends an answer with the one and a tool call with the other.
_HARMONY_ENDS = ("<|return|>", "<|call|>")
_USUAL_END_TOKENS = (
    "</s>",
    "<eos>",
    "<end_of_turn>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<|im_end|>",
    "<|eom_id|>",
    "<|eot_id|>",
    "<|eom|>",
    "<|eot|>",
    *_HARMONY_ENDS,
)


def usual_end_ids(special_tokens: Mapping[str, int]) -> list[int]:
    """The end ids of a tokenizer that does not name them, told by the names that model families use."""
    return [special_tokens[name] for name in _USUAL_END_TOKENS if name in special_tokens]


def end_ids_with(eos_token_id: int | None, special_tokens: Mapping[str, int]) -> list[int]:
    """The end ids of a tokenizer that may name one, though Harmony needs two."""
    if eos_token_id is None:
        return usual_end_ids(special_tokens)
    harmony = [special_tokens[name] for name in _HARMONY_ENDS if name in special_tokens]
    return [eos_token_id, *(harmony if eos_token_id in harmony else ())]
