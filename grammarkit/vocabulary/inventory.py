"""What the engine knows of a vocabulary: its table, and the indexes that are made from it."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from functools import cached_property

from grammarkit.core import TokenIndex
from grammarkit.vocabulary.alphabet import find_alphabet
from grammarkit.vocabulary.encoders import Encoder, load_encoder
from grammarkit.vocabulary.table import TokenTable

MOST_TOKENS = 2**24


class Inventory:
    """The inside of a `Vocabulary`. It takes over the table, where end ids and special ids lose any text."""

    def __init__(self, table: TokenTable, cache_bytes: int) -> None:
        self.size = len(table.tokens)
        if not 0 <= operator.index(cache_bytes) < 2**63:
            raise ValueError(f"cache_bytes must be a number of bytes from 0 up, not {cache_bytes!r}")
        if not 0 < self.size <= MOST_TOKENS:
            raise ValueError(f"a vocabulary has 1 to {MOST_TOKENS:,} tokens, not {self.size:,}")
        self.check_ids(table.eos_token_ids, "end token id")
        self.check_ids(table.special_tokens.values(), "special token id")
        for token_id in (*table.eos_token_ids, *table.special_tokens.values()):
            table.tokens[token_id] = None

        self.table = table
        self.cache_bytes = cache_bytes
        self.eos_token_ids = tuple(dict.fromkeys(table.eos_token_ids))
        self.index = TokenIndex(table.tokens, cache_bytes)
        self.alphabet = find_alphabet(table.tokens)

    def check_ids(self, ids: Iterable[int], role: str) -> None:
        for token_id in ids:
            if not 0 <= token_id < self.size:
                raise ValueError(f"{role} {token_id} is outside the vocabulary of {self.size:,} tokens")

    def agrees_with(self, other: Inventory) -> bool:
        """Whether each id that is text in both is the same text. End ids and added tokens may differ."""
        pairs = zip(self.table.tokens, other.table.tokens, strict=False)
        return self is other or all(ours == theirs for ours, theirs in pairs if ours and theirs)

    def find_token(self, name: str) -> int | None:
        """The id of a special token, or else of the token with this text: some models' tags are ordinary."""
        if name in self.table.special_tokens:
            return self.table.special_tokens[name]
        return self._id_of_text.get(name.encode(errors="surrogatepass"))

    @cached_property
    def _id_of_text(self) -> dict[bytes, int]:
        return {token: token_id for token_id, token in enumerate(self.table.tokens) if token}

    @cached_property
    def unwritable_ids(self) -> frozenset[int]:
        """What "any token but these" leaves out too: the end ids, and ids that are no token at all."""
        textless = {token_id for token_id, token in enumerate(self.table.tokens) if not token}
        return frozenset(textless.difference(self.table.special_tokens.values()).union(self.eos_token_ids))

    @cached_property
    def longest_token(self) -> int:
        return max(map(len, filter(None, self.table.tokens)), default=0)

    @cached_property
    def encode(self) -> Encoder:
        if self.table.encoder is None:
            raise ValueError(
                "forced_tokens needs to know how the model splits text: "
                "use Vocabulary.from_tokenizer, or tokenise forced_bytes() yourself"
            )
        return load_encoder(self.table.encoder, self.table.tokens)
