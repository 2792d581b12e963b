"""Token bytes from tiktoken, and from Mistral's Tekken, which is built on it."""

from typing import Any

from grammarkit.vocabulary.table import EncoderSource, TokenTable, usual_end_ids

_PROBE = '{"name":[1,2.5],"é":null}'


def is_tiktoken(candidate: Any) -> bool:
    return hasattr(candidate, "decode_single_token_bytes")


def read_tiktoken(encoding: Any) -> TokenTable:
    """Read a `tiktoken.Encoding`. Its ids may have gaps."""
    tokens: list[bytes | None] = [None] * encoding.n_vocab
    # The underscored attributes are the ones that tiktoken's README gives for extending an encoding.
    for token, rank in encoding._mergeable_ranks.items():
        tokens[rank] = token
    special_tokens = dict(encoding._special_tokens)
    encoder = EncoderSource("tiktoken", encoding._pat_str.encode())
    return TokenTable(tokens, special_tokens, usual_end_ids(special_tokens), encoder)


def read_tiktoken_wrapper(wrapper: Any) -> TokenTable | None:
    """Read a tokenizer that has an encoding as an attribute, as Kimi's and SGLang's do. `None` for any other.

    A wrapper's own code could shift the ids or change the text, so it must first decode as its encoding does.
    """
    encoding = next(filter(is_tiktoken, getattr(wrapper, "__dict__", {}).values()), None)
    if encoding is None or not hasattr(wrapper, "decode"):
        return None
    if wrapper.decode(encoding.encode_ordinary(_PROBE)) != _PROBE:
        return None
    table = read_tiktoken(encoding)
    # tiktoken calls every added token special, where transformers decodes some as text.
    for token_id, added in getattr(wrapper, "added_tokens_decoder", {}).items():
        if not added.special and table.special_tokens.get(added.content) == token_id:
            del table.special_tokens[added.content]
            table.tokens[token_id] = added.content.encode()
    return table


def read_tekken(tekken: Any) -> TokenTable:
    """Read a `Tekkenizer` of mistral-common, whose special ids come before the ranks."""
    special_ids = range(tekken.num_special_tokens)
    ranked = read_tiktoken(tekken._model)
    return TokenTable(
        tokens=[*[None] * len(special_ids), *ranked.tokens],
        special_tokens={tekken.id_to_piece(token_id): token_id for token_id in special_ids},
        eos_token_ids=[tekken.eos_id],
        encoder=ranked.encoder,
    )
