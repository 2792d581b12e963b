"""A matcher for a scheduler's loop, where an exception would end every request in the server.

So no step of an output raises. It *fails closed* instead: a failed output allows only its
stop tokens, which gives the sampler something to draw, and then refuses the one drawn. The host takes that
refusal as an error in this one request, never as a finished reply.
"""

from __future__ import annotations

import copy
import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from grammarkit.compiled import CompiledGrammar, programs_of
from grammarkit.core import fill_unbudgeted
from grammarkit.errors import GrammarkitError
from grammarkit.masking.bitmask import set_bits
from grammarkit.matcher import whole_characters
from grammarkit.vocabulary.vocabulary import inventory_of

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_logger = logging.getLogger("grammarkit")

# Where JSON leaves white space open, nothing is forced. This is what most models write after each byte.
_LIKELY_AFTER = {b"{": b'"', b",": b" ", b":": b" "}
_DRAFTED_BYTES_PER_TOKEN = 16


class Output:
    """One sequence's place in its grammar. It ends at one of `stop_ids`, and has no budget until `restart`.

    No step raises. A fault is kept in `error`: the output then allows only its stop tokens, and refuses them.
    """

    def __init__(self, compiled: CompiledGrammar, stop_ids: Sequence[int]) -> None:
        self._compiled = compiled
        self.stop_ids = stop_ids
        self._matcher = compiled.matcher(eos_token_ids=stop_ids)
        # Tokens that the host sent after the stop token. They are free, but a rollback counts them.
        self._past_end = 0
        # Never cleared: the host may already have sampled from a mask that the failure shaped.
        self.error: Exception | None = None

    @cached_property
    def min_tokens(self) -> int:
        """The smallest budget, which depends on the stop tokens if they are text. Raises `LimitError`."""
        return programs_of(self._compiled).min_tokens_for(tuple(self.stop_ids))

    @property
    def is_finished(self) -> bool:
        """Whether a stop token was accepted."""
        return self.error is None and self._matcher.is_finished

    @property
    def budget_limited(self) -> bool:
        """Whether the budget took a token out of a mask on the way here, and so may have closed a value."""
        return self._matcher.budget_limited

    def fork(self) -> Output:
        """An independent output at the same place. Its cost is constant."""
        twin = copy.copy(self)
        twin._matcher = self._matcher.fork()  # noqa: SLF001
        return twin

    def restart(self, budget: int | None = None) -> None:
        """Go back to the beginning, to finish within `budget` tokens or, if too few, as soon as possible."""
        try:
            if budget is not None:
                budget = max(budget, self.min_tokens)
            self._matcher = self._compiled.matcher(max_new_tokens=budget, eos_token_ids=self.stop_ids)
            self._past_end = 0
        except Exception as error:
            self._fail(error)

    def fill(self, mask: NDArray[np.int32], row: int) -> None:
        """Overwrite a row. It always allows some token."""
        if self.error is None:
            try:
                self._matcher.fill_bitmask(mask, row)
                if mask[row].any():
                    return
                raise self._matcher.error or GrammarkitError(
                    "no token can continue the output; does the grammar need one of the stop tokens?"
                )
            except Exception as error:
                self._fail(error)
        mask[row] = 0
        set_bits(mask[row], self.stop_ids, True)

    def budget_narrowed(self, filled: NDArray[np.int32]) -> bool:
        """Whether the budget took a token out of this row, which `fill` has just written."""
        whole = filled[None].copy()
        try:
            fill_unbudgeted(self._matcher, whole)
        except Exception as error:
            self._fail(error)
        return whole.tobytes() != filled.tobytes()

    def count_valid(self, tokens: Sequence[int]) -> int:
        """How many of the tokens the grammar would take, up to and including a stop token."""
        if self.error is not None:
            return 0
        try:
            return self._matcher.validate_tokens(tokens)
        except Exception as error:
            self._fail(error)
            return 0

    def accept(self, tokens: Sequence[int]) -> bool:
        """Take all of the tokens, or none."""
        if self.error is not None:
            return False
        try:
            for count, token in enumerate(tokens):
                if self._matcher.is_finished:
                    self._past_end += 1
                elif not self._matcher.accept_token(token):
                    if self._matcher.error is not None:
                        raise self._matcher.error
                    self._matcher.rollback(count)
                    return False
        except Exception as error:
            self._fail(error)
        return self.error is None

    def rollback(self, count: int) -> None:
        """Take back the last `count` tokens."""
        free = min(count, self._past_end)
        self._past_end -= free
        try:
            self._matcher.rollback(count - free)
        except Exception as error:
            self._fail(error)

    def forced_text(self) -> str:
        """The whole characters that must come next."""
        return whole_characters(self._matcher.forced_bytes()) if self.error is None else ""

    def draft(self, last_token: int, length: int) -> list[int]:
        """At most `length` valid tokens that spell the forced text, for the model to verify in one pass.

        They are only likely: the model may split the text otherwise, or lay it out otherwise.
        """
        if self.error is not None:
            return []
        try:
            inventory = inventory_of(self._compiled.vocabulary)
            text = self._likely_text(
                inventory.table.tokens[last_token] or b"", length * _DRAFTED_BYTES_PER_TOKEN
            )
            tokens = inventory.encode(whole_characters(text))[:length] if text else []
            return tokens[: self._matcher.validate_tokens(tokens)]
        except Exception as error:
            self._fail(error)
            return []

    def _likely_text(self, before: bytes, size: int) -> bytes:
        """The forced text, carried across each open choice of white space after which more is forced."""
        ahead, text = self._matcher.fork(), b""
        while len(text) < size:
            guess = b"" if ahead.forced_bytes() else _LIKELY_AFTER.get((text or before)[-1:], b"")
            forced = ahead.forced_bytes()[:size] if not guess or ahead.accept_text(guess) else b""
            if not forced or not ahead.accept_text(forced):
                break
            text += guess + forced
        return text

    def _fail(self, error: Exception) -> None:
        if self.error is None:
            _logger.error(
                "grammarkit: a request failed: %s", error, exc_info=not isinstance(error, GrammarkitError)
            )
            # A traceback would hold this object, and the host's frames, in a cycle.
            self.error = error.with_traceback(None)
