"""The public `Vocabulary`: the bytes of each token, and the mask cache that all grammars on it share."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, SupportsIndex
from weakref import WeakKeyDictionary

from grammarkit.vocabulary.inventory import MOST_TOKENS, Inventory
from grammarkit.vocabulary.readers.detect import read_tokenizer
from grammarkit.vocabulary.table import EncoderSource, TokenTable

TokenIds = SupportsIndex | Iterable[SupportsIndex]

_CACHE_BYTES = 64 * 2**20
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

    End ids and special ids never match text, whatever `tokens` holds for them. A grammar may name an end
    token, but only its texts that have it last remain. It is then allowed before `can_stop`.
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
        self._inventory = _warmed_up(table, cache_bytes)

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

        A hub name, folder or `tokenizer.json` is loaded, and its `generation_config.json` adds end ids.
        A tokenizer that names no end token ends on special ones with a usual name, such as `</s>`.
        `eos_token_ids` replaces the end ids. `strip_leading_space` defaults to what the tokenizer's `decode`
        does; a host that decodes the output together with the prompt passes `False`.

        The bytes are those that the tokenizer decodes, and added tokens that are not special are text. Tokens
        with no fixed bytes raise `UnsupportedError`: WordPiece, BPE with an end-of-word suffix, CTC, custom
        decoders, and most slow tokenizers of transformers.
        """
        table = read_tokenizer(tokenizer)
        if eos_token_ids is not None:
            table = table._replace(eos_token_ids=as_token_ids(eos_token_ids))
        if strip_leading_space is not None:
            table = table._replace(strips_leading_space=strip_leading_space)
        # A model may end on an id that its tokenizer's file does not list.
        size = min(max(table.eos_token_ids, default=0) + 1, MOST_TOKENS)
        table.tokens.extend([None] * (size - len(table.tokens)))
        return _of_table(cls, table, cache_bytes)

    def __len__(self) -> int:
        return self._inventory.size

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self):,} tokens, ending on {self.eos_token_ids}>"

    @property
    def eos_token_ids(self) -> list[int]:
        return list(self._inventory.eos_token_ids)

    @property
    def special_tokens(self) -> Mapping[str, int]:
        return MappingProxyType(self._inventory.table.special_tokens)

    @property
    def strip_leading_space(self) -> bool:
        """Whether the text of an output is its tokens' bytes with one space dropped from the start."""
        return self._inventory.table.strips_leading_space

    def token_bytes(self, token_id: int) -> bytes | None:
        """The bytes that a token adds to the output; `None` for a special, end or unused id."""
        if not 0 <= token_id < len(self):
            raise IndexError(f"token id {token_id} is outside the vocabulary of {len(self):,} tokens")
        return self._inventory.table.tokens[token_id] or None

    def cache_stats(self) -> dict[str, int]:
        """The mask cache's `entries`, `bytes`, `hits`, `misses` and `evictions`."""
        return self._inventory.index.cache_stats()

    def __getstate__(self) -> dict[str, Any]:
        """Only built-in types, so that a pickle does not depend on how this package is laid out inside."""
        encoder = self._inventory.table.encoder and tuple(self._inventory.table.encoder)
        table = self._inventory.table._asdict() | {"encoder": encoder}
        return {"format": _PICKLE_FORMAT, "table": table, "cache_bytes": self._inventory.cache_bytes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_format(state, _PICKLE_FORMAT, "Vocabulary")
        encoder = state["table"]["encoder"] and EncoderSource(*state["table"]["encoder"])
        self._inventory = _warmed_up(
            TokenTable(**state["table"] | {"encoder": encoder}), state["cache_bytes"]
        )


def inventory_of(vocabulary: Vocabulary) -> Inventory:
    """The inside of a vocabulary, for the rest of the package. A method would be public."""
    return vocabulary._inventory  # noqa: SLF001


def within_width(vocabulary: Vocabulary, width: int, *, keep_ids: bool = False) -> Vocabulary:
    """The vocabulary of a model that has logits only for the ids below `width`, as after `add_tokens`.

    Masking the surplus ids would not do: a budget could count on one of them to finish the output. With
    `keep_ids` they stay as unused ids, for a grammar or a list of end ids that already names them.
    """
    if len(vocabulary) <= width:
        return vocabulary
    known = _CUTS.setdefault(vocabulary, {})
    if (width, keep_ids) not in known:
        inventory = inventory_of(vocabulary)
        known[width, keep_ids] = _of_table(
            Vocabulary, inventory.table.below(width, keep_ids), inventory.cache_bytes
        )
    return known[width, keep_ids]


_CUTS: WeakKeyDictionary[Vocabulary, dict[tuple[int, bool], Vocabulary]] = WeakKeyDictionary()


def _of_table(cls: type[Vocabulary], table: TokenTable, cache_bytes: int) -> Vocabulary:
    vocabulary = cls.__new__(cls)
    vocabulary._inventory = _warmed_up(table, cache_bytes)  # noqa: SLF001
    return vocabulary


def _warmed_up(table: TokenTable, cache_bytes: int) -> Inventory:
    inventory = Inventory(table, cache_bytes)
    if inventory.size >= _WARM_UP_FROM and cache_bytes:
        from grammarkit.vocabulary.warmup import warm_up

        warm_up(inventory)
    return inventory


def as_token_ids(ids: TokenIds) -> list[int]:
    """One id or several, as generation configs hold them, in any integer type."""
    listed = ids.tolist() if hasattr(ids, "tolist") else ids
    try:
        return [operator.index(id_) for id_ in (listed if isinstance(listed, Iterable) else [listed])]
    except TypeError:
        raise TypeError(f"eos_token_ids must be an integer or several, not {ids!r:.60}") from None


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
