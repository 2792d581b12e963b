"""Token bytes from tiktoken, and from Mistral's Tekken, which is built on it."""

from typing import Any

from grammarkit.vocabulary.table import EncoderSource, TokenTable, usual_end_ids


def read_tiktoken(encoding: Any) -> TokenTable:
    """Read a `tiktoken.Encoding`. Its ids may have gaps."""
    tokens: list[bytes | None] = [None] * encoding.n_vocab
    # The underscored attributes are the ones that tiktoken's README gives for extending an encoding.
    for token, rank in encoding._mergeable_ranks.items():
        tokens[rank] = token
    special_tokens = dict(encoding._special_tokens)
    encoder = EncoderSource("tiktoken", encoding._pat_str.encode())
    return TokenTable(tokens, special_tokens, usual_end_ids(special_tokens), encoder)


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
