"""The public `Vocabulary`: the bytes of each token, and the mask cache that all grammars on it share."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, SupportsIndex

from grammarkit.core import TokenIndex
from grammarkit.vocabulary.alphabet import find_alphabet
from grammarkit.vocabulary.encoders import Encoder, load_encoder
from grammarkit.vocabulary.readers.detect import read_tokenizer
from grammarkit.vocabulary.table import EncoderSource, TokenTable

TokenIds = SupportsIndex | Iterable[SupportsIndex]

_CACHE_BYTES = 64 * 2**20
_MOST_TOKENS = 2**24
_PICKLE_FORMAT = 1

# Below this many tokens, any mask takes less time than precomputing it would save.
_WARM_UP_FROM = 10_000


class Vocabulary:
    """A frozen table of tokens. Build it once for a model, and share it between grammars and threads.

    tokens: by id, the token's bytes, or `None` for a special or unused id.
    eos_token_ids: the ids that end an output, unless a matcher is given others.
    special_tokens: names for special ids, by which grammars can ask for them.
    strip_leading_space: whether the output is read with one space dropped from its start, as SentencePiece
        decodes it. An output may then begin with a space that is no part of the text.
    cache_bytes: the most memory that cached masks may take.

    End ids and special ids never match text, whatever `tokens` holds for them.
    """

    def __init__(
        self,
        tokens: Iterable[bytes | None],
        eos_token_ids: TokenIds = (),
        special_tokens: Mapping[str, int] | None = None,
        *,
        strip_leading_space: bool = False,
        cache_bytes: int = _CACHE_BYTES,
    ) -> None:
        table = TokenTable(
            tokens=_checked_tokens(tokens),
            special_tokens={name: operator.index(id_) for name, id_ in (special_tokens or {}).items()},
            eos_token_ids=as_token_ids(eos_token_ids),
            encoder=None,
            strips_leading_space=strip_leading_space,
        )
        self._build(table, cache_bytes)

    @classmethod
    def from_tokenizer(
        cls,
        tokenizer: Any,
        eos_token_ids: TokenIds | None = None,
        *,
        strip_leading_space: bool | None = None,
        cache_bytes: int = _CACHE_BYTES,
    ) -> Vocabulary:
        """Read a transformers, `tokenizers`, tiktoken, SentencePiece or mistral-common tokenizer.

        A hub name or folder is loaded with transformers, and its `generation_config.json` adds end ids.
        `eos_token_ids` replaces the end ids. `strip_leading_space` defaults to what the tokenizer's `decode`
        does; a host that decodes the output together with the prompt passes `False`.
        """
        table = read_tokenizer(tokenizer)
        if eos_token_ids is not None:
            table = table._replace(eos_token_ids=as_token_ids(eos_token_ids))
        if strip_leading_space is not None:
            table = table._replace(strips_leading_space=strip_leading_space)
        # A model may end on an id that its tokenizer's file does not list.
        size = min(max(table.eos_token_ids, default=0) + 1, _MOST_TOKENS)
        table.tokens.extend([None] * (size - len(table.tokens)))

        vocabulary = cls.__new__(cls)
        vocabulary._build(table, cache_bytes)
        return vocabulary

    def _build(self, table: TokenTable, cache_bytes: int) -> None:
        if not 0 <= operator.index(cache_bytes) < 2**63:
            raise ValueError(f"cache_bytes must be a number of bytes from 0 up, not {cache_bytes!r}")
        if not 0 < len(table.tokens) <= _MOST_TOKENS:
            raise ValueError(f"a vocabulary has 1 to {_MOST_TOKENS:,} tokens, not {len(table.tokens):,}")
        check_token_ids(table.eos_token_ids, len(table.tokens), "end token id")
        check_token_ids(table.special_tokens.values(), len(table.tokens), "special token id")
        for token_id in (*table.eos_token_ids, *table.special_tokens.values()):
            table.tokens[token_id] = None

        self._table = table
        self._eos_token_ids = tuple(dict.fromkeys(table.eos_token_ids))
        self._cache_bytes = cache_bytes
        self._index = TokenIndex(table.tokens, cache_bytes)
        self._alphabet = find_alphabet(table.tokens)
        if len(table.tokens) >= _WARM_UP_FROM and cache_bytes:
            # The one import that reaches a later layer: the JSON lexemes come from the schema front end.
            from grammarkit.vocabulary.warmup import warm_up

            warm_up(self)

    def __len__(self) -> int:
        return len(self._table.tokens)

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} tokens, ending on {list(self._eos_token_ids)}>"

    @property
    def eos_token_ids(self) -> list[int]:
        return list(self._eos_token_ids)

    @property
    def special_tokens(self) -> Mapping[str, int]:
        return MappingProxyType(self._table.special_tokens)

    @property
    def strip_leading_space(self) -> bool:
        """Whether the text of an output is its tokens' bytes with one space dropped from the start."""
        return self._table.strips_leading_space

    def token_bytes(self, token_id: int) -> bytes | None:
        """The bytes that a token adds to the output; `None` for a special, end or unused id."""
        if not 0 <= token_id < len(self):
            raise IndexError(f"token id {token_id} is outside the vocabulary of {len(self):,} tokens")
        return self._table.tokens[token_id] or None

    def cache_stats(self) -> dict[str, int]:
        """The mask cache's `entries`, `bytes`, `hits`, `misses` and `evictions`."""
        return self._index.cache_stats()

    def _agrees_with(self, other: Vocabulary) -> bool:
        """Whether each id that is text in both is the same text. End ids and added tokens may differ."""
        pairs = zip(self._table.tokens, other._table.tokens, strict=False)
        return self is other or all(ours == theirs for ours, theirs in pairs if ours and theirs)

    def _find_token(self, name: str) -> int | None:
        """The id of a special token, or else of the token with this text: some models' tags are ordinary."""
        if name in self._table.special_tokens:
            return self._table.special_tokens[name]
        return self._id_of_text.get(name.encode(errors="surrogatepass"))

    @cached_property
    def _id_of_text(self) -> dict[bytes, int]:
        return {token: token_id for token_id, token in enumerate(self._table.tokens) if token}

    @cached_property
    def _unwritable_ids(self) -> frozenset[int]:
        """What "any token but these" leaves out too: the end ids, and ids that are no token at all."""
        textless = {token_id for token_id, token in enumerate(self._table.tokens) if not token}
        return frozenset(textless.difference(self._table.special_tokens.values()).union(self._eos_token_ids))

    @cached_property
    def _longest_token(self) -> int:
        return max(map(len, filter(None, self._table.tokens)), default=0)

    @cached_property
    def _encode(self) -> Encoder:
        if self._table.encoder is None:
            raise ValueError(
                "forced_tokens needs to know how the model splits text: "
                "use Vocabulary.from_tokenizer, or tokenise forced_bytes() yourself"
            )
        return load_encoder(self._table.encoder, self._table.tokens)

    def __getstate__(self) -> dict[str, Any]:
        """Only built-in types, so that a pickle does not depend on how this package is laid out inside."""
        encoder = self._table.encoder and tuple(self._table.encoder)
        table = self._table._asdict() | {"encoder": encoder}
        return {"format": _PICKLE_FORMAT, "table": table, "cache_bytes": self._cache_bytes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_format(state, _PICKLE_FORMAT, "Vocabulary")
        encoder = state["table"]["encoder"] and EncoderSource(*state["table"]["encoder"])
        self._build(TokenTable(**state["table"] | {"encoder": encoder}), state["cache_bytes"])


def as_token_ids(ids: TokenIds) -> list[int]:
    """One id or several, as generation configs hold them, in any integer type."""
    listed = ids.tolist() if hasattr(ids, "tolist") else ids
    try:
        return [operator.index(id_) for id_ in (listed if isinstance(listed, Iterable) else [listed])]
    except TypeError:
        raise TypeError(f"eos_token_ids must be an integer or several, not {ids!r:.60}") from None


def check_token_ids(ids: Iterable[int], size: int, role: str) -> None:
    for token_id in ids:
        if not 0 <= token_id < size:
            raise ValueError(f"{role} {token_id} is outside the vocabulary of {size:,} tokens")


def check_pickle_format(state: Mapping[str, Any], known: int, name: str) -> None:
    if state["format"] > known:
        raise ValueError(f"this {name} was pickled in format {state['format']} by a newer grammarkit")


def _checked_tokens(tokens: Iterable[bytes | None]) -> list[bytes | None]:
    checked = list(tokens)
    for token_id, token in enumerate(checked):
        if token is not None and not isinstance(token, bytes):
            raise TypeError(
                f"token {token_id} is {type(token).__name__}, not bytes or None; "
                "to read a tokenizer, use Vocabulary.from_tokenizer"
            )
    return checked
