"""The public `Matcher`. What runs at every step is inherited from the core, so Python adds nothing to it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from grammarkit import core
from grammarkit.masking import allocate_bitmask
from grammarkit.vocabulary.inventory import Inventory

if TYPE_CHECKING:
    from bitarray import bitarray


class Matcher(core.Matcher):
    """Follows one output, token by token, on one thread at a time. `CompiledGrammar.matcher` makes it."""

    __slots__ = ("_inventory", "_program")

    def __init__(
        self, program: core.Program, inventory: Inventory, stop_ids: Sequence[int], budget: int | None
    ) -> None:
        super().__init__(program, stop_ids, budget)
        self._program = program
        self._inventory = inventory

    def fork(self) -> Matcher:
        """An independent matcher in the same state, which can roll back as far. Its cost is constant."""
        twin = Matcher(self._program, self._inventory, (), None)
        twin._become(self)
        return twin

    def __copy__(self) -> Matcher:
        return self.fork()

    def __deepcopy__(self, memo: dict[int, Any]) -> Matcher:
        return self.fork()

    def allowed_tokens(self) -> bitarray:
        """The mask, indexed by token id."""
        from bitarray import bitarray

        mask = allocate_bitmask(1, self._inventory.size)
        self.fill_bitmask(mask)
        allowed = bitarray(endian="little")
        allowed.frombytes(mask.astype("<i4", copy=False).tobytes())
        del allowed[self._inventory.size :]
        return allowed

    def accept_text(self, text: str | bytes) -> bool:
        """Accept all of the text or none. It is one step for `rollback`, and costs the budget nothing.

        A string is text as it is decoded. Bytes are as tokens spell them, so they may hold part of a
        character, or a leading space that the decoder drops.
        """
        if isinstance(text, bytes):
            return core.accept_bytes(self, text)
        if not isinstance(text, str):
            raise TypeError(f"text must be str or bytes, not {type(text).__name__}")
        if text.startswith(" ") and self._inventory.table.strips_leading_space and self._at_start:
            text = " " + text
        return core.accept_bytes(self, text.encode(errors="surrogatepass"))

    def forced_tokens(self) -> list[int]:
        """Tokens that can be appended without asking the model, split as its tokenizer would split them.

        They spell the start of `forced_bytes`. If `{"name":"` is forced, the model would likely write the
        last bytes as `":"`, but might want `":"/` or `":""`. A tail like that is left to the model.
        """
        encode, tokens = self._inventory.encode, self._inventory.table.tokens
        forced = self.forced_bytes()
        settled = forced[: self._settled_length(forced)]
        token_ids, length = [], 0
        for token_id in encode(whole_characters(forced)):
            token = tokens[token_id] if token_id < len(tokens) else None
            # A normaliser may change the text, too.
            if not token or not settled.startswith(token, length):
                break
            token_ids.append(token_id)
            length += len(token)
        return token_ids[: self.validate_tokens(token_ids)]

    def _settled_length(self, forced: bytes) -> int:
        """How many of the forced bytes come before any allowed token that would run past their end."""
        for start in range(max(0, len(forced) - self._inventory.longest_token), len(forced)):
            longer = self._inventory.index.extensions(forced[start:])
            if longer:
                ahead = self.fork()
                ahead.accept_text(forced[:start])
                if ahead.allowed_tokens()[longer].any():
                    return start
        return len(forced)


def whole_characters(data: bytes) -> str:
    """The text up to a character that is cut short; nothing if it starts in the middle of one."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        return data[: error.start].decode()
