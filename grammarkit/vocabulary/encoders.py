"""Turns text into the ids that the tokenizer would give it in the middle of an output.

The tokenizer is rebuilt from its source, so that it reads the name of a special token as plain text, and so
that nothing depends on an object that its owner may change or drop.
"""

from collections.abc import Callable, Sequence
from functools import partial

from grammarkit.vocabulary.table import EncoderSource

Encoder = Callable[[str], list[int]]

# A private-use character, which no tokenizer merges with the text that follows it.
_SEPARATOR = "\ue000"


def load_encoder(source: EncoderSource, tokens: Sequence[bytes | None]) -> Encoder:
    if source.library == "tiktoken":
        return _load_tiktoken(source.data, tokens)
    load = _load_sentencepiece if source.library == "sentencepiece" else _load_tokenizers
    encode = load(source.data)
    adds_space = any(
        (tokens[token_id] or b"").startswith(b" ") for token_id in encode("a") if token_id < len(tokens)
    )
    return partial(_encode_after_separator, encode, encode(_SEPARATOR)) if adds_space else encode


def _encode_after_separator(encode: Encoder, separator_ids: list[int], text: str) -> list[int]:
    """For a tokenizer that puts a space in front of the text: the separator takes it instead."""
    token_ids = encode(_SEPARATOR + text)
    count = len(separator_ids)
    return token_ids[count:] if token_ids[:count] == separator_ids else []


def _load_tiktoken(pattern: bytes, tokens: Sequence[bytes | None]) -> Encoder:
    import tiktoken

    # Only the order of ranks decides the merges, so the ids serve. tiktoken needs a rank for every byte.
    ranks = {bytes([byte]): len(tokens) + byte for byte in range(256)}
    ranks.update((token, token_id) for token_id, token in enumerate(tokens) if token)
    encoding = tiktoken.Encoding(
        "grammarkit", pat_str=pattern.decode(), mergeable_ranks=ranks, special_tokens={}
    )
    return encoding.encode_ordinary


def _load_sentencepiece(model: bytes) -> Encoder:
    import sentencepiece

    encode: Encoder = sentencepiece.SentencePieceProcessor(model_proto=model).encode
    return encode


def _load_tokenizers(description: bytes) -> Encoder:
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_buffer(description)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return lambda text: list(tokenizer.encode(text, add_special_tokens=False).ids)
