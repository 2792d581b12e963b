"""A matcher for a scheduler's loop, where an exception would end every request in the server.

So no step of an output raises. It *fails closed* instead: a failed output allows only its
stop tokens, which gives the sampler something to draw, and then refuses the one drawn. The host takes that
refusal as an error in this one request, never as a finished reply.
"""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from grammarkit.compiled import CompiledGrammar, programs_of
from grammarkit.errors import GrammarkitError
from grammarkit.masking.bitmask import set_bits
from grammarkit.matcher import whole_characters

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_logger = logging.getLogger("grammarkit")


class Output:
    """One sequence's place in its grammar."""

    def __init__(self, compiled: CompiledGrammar, stop_ids: Sequence[int]) -> None:
        self._compiled = compiled
        self._stop_ids = stop_ids
        self._matcher = compiled.matcher(eos_token_ids=stop_ids)
        # Tokens that the host sent after the stop token. They are free, but a rollback counts them.
        self._past_end = 0
        # Never cleared: the host may already have sampled from a mask that the failure shaped.
        self.error: Exception | None = None

    @cached_property
    def min_tokens(self) -> int:
        """The smallest budget, which depends on the stop tokens if they are text. Raises `LimitError`."""
        return programs_of(self._compiled).min_tokens_for(tuple(self._stop_ids))

    @property
    def is_finished(self) -> bool:
        return self.error is None and self._matcher.is_finished

    def restart(self, budget: int | None = None) -> None:
        """Go back to the beginning, to finish within `budget` tokens or, if too few, as soon as possible."""
        try:
            if budget is not None:
                budget = max(budget, self.min_tokens)
            self._matcher = self._compiled.matcher(max_new_tokens=budget, eos_token_ids=self._stop_ids)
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
        set_bits(mask[row], self._stop_ids, True)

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
        free = min(count, self._past_end)
        self._past_end -= free
        try:
            self._matcher.rollback(count - free)
        except Exception as error:
            self._fail(error)

    def forced_text(self) -> str:
        """The whole characters that must come next."""
        return whole_characters(self._matcher.forced_bytes()) if self.error is None else ""

    def _fail(self, error: Exception) -> None:
        if self.error is None:
            _logger.error(
                "grammarkit: a request failed: %s", error, exc_info=not isinstance(error, GrammarkitError)
            )
            # A traceback would hold this object, and the host's frames, in a cycle.
            self.error = error.with_traceback(None)
