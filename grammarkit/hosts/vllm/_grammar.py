"""What vLLM's scheduler calls at every step of a request."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

from grammarkit.hosts.adapter import Output

if TYPE_CHECKING:
    import torch

STOP_REASON = "token_budget"


class RequestGrammar:
    """vLLM's `StructuredOutputGrammar`. Only `output`, which has no budget, decides what is accepted.

    The budget only narrows masks. vLLM also accepts tokens that no mask of ours has seen, such as one that
    ends the reasoning, and the budget must not turn those into failures.
    """

    def __init__(self, output: Output, request: Any, steering: Steering | None) -> None:
        self._output = output
        self._steering = steering
        self._tokens: list[int] = []
        # The request owns this object, and is freed without a collection if nothing here holds it.
        self._request: Any = weakref.proxy(request)

    def fill_bitmask(self, bitmask: torch.Tensor, batch_index: int) -> None:
        mask = bitmask.numpy()
        if not (self._steering and self._catch_up(self._steering) and self._steering.fill(mask, batch_index)):
            self._output.fill(mask, batch_index)

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        return tokens[: self._output.count_valid(tokens)]

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        steering = self._steering
        if (steering and steering.has_failed) or not self._output.accept(tokens):
            return False
        self._tokens += tokens
        # A drafted stop token is accepted too, and then rolled back. By the real one the request has ended.
        has_ended = self._output.is_finished and self._request.is_finished()
        if has_ended and steering and self._catch_up(steering) and steering.has_shaped:
            self._request.stop_reason = STOP_REASON
        return True

    def rollback(self, num_tokens: int) -> None:
        self._output.rollback(num_tokens)
        del self._tokens[len(self._tokens) - num_tokens :]
        if self._steering:
            self._steering.keep(len(self._tokens))

    def is_terminated(self) -> bool:
        return self._output.is_finished

    def reset(self) -> None:
        self.rollback(len(self._tokens))

    def better_draft(self, proposed: list[int], length: int) -> list[int]:
        """The forced text in place of what the speculator proposed, unless as much of that is valid."""
        if self._is_reasoning() or not self._request.output_token_ids:
            return proposed
        forced = self._output.draft(self._request.output_token_ids[-1], length)
        valid = self._output.count_valid([token for token in proposed if token >= 0])
        return forced if len(forced) > valid else proposed

    def _catch_up(self, steering: Steering) -> bool:
        generated = len(self._request.output_token_ids)
        return self._output.error is None and steering.follow(self._tokens, generated, self._is_reasoning())

    def _is_reasoning(self) -> bool:
        return self._request.structured_output_request.reasoning_ended is False


class Steering:
    """A second output, with the budget, that follows the accepted tokens for as long as it can take them.

    A reasoning model spends part of `max_tokens` before vLLM shows the grammar any token, so the budget is
    *settled* only when the reasoning has ended. Until then vLLM may ask about drafts that end it, without
    saying where; the budget then assumes the latest place, so that what it allows also fits the settled one.

    is_whole: whether `output` has the request's whole grammar. If not, the model may call tools instead.
    """

    def __init__(self, output: Output, budget: int, draft_length: int, is_whole: bool) -> None:
        self._output = output
        self._budget = budget
        self._draft_length = draft_length
        self._is_whole = is_whole
        self._is_settled = False
        self._spent = 0  # on reasoning, as the output's present budget has it
        self._followed = 0
        self._shaped_early = False  # under a budget that was not settled yet
        output.restart(budget)

    @property
    def has_failed(self) -> bool:
        return self._output.error is not None

    @property
    def has_shaped(self) -> bool:
        return self._shaped_early or self._output.budget_limited

    def follow(self, tokens: list[int], generated: int, is_reasoning: bool) -> bool:
        """Catch up with the grammar's tokens, and say whether all of them fit."""
        if not self._is_settled:
            # A step fills its first mask before it accepts a draft, so once the reasoning is over, the first
            # call finds only tokens that were really generated.
            self._is_settled = not is_reasoning
            spent = generated + self._draft_length if is_reasoning else generated - len(tokens)
            if spent != self._spent:
                self._spent, self._followed = spent, 0
                self._output.restart(self._budget - spent)
        while self._followed < len(tokens) and self._output.accept([tokens[self._followed]]):
            self._followed += 1
        return self._followed == len(tokens)

    def fill(self, mask: Any, row: int) -> bool:
        """Overwrite the row, and say whether it stands.

        A reply that shares its grammar with tool calls may begin as they do. So its mask stands only once it
        has begun, and then only where the budget forbids something.
        """
        if not self._is_whole and not self._followed:
            return False
        self._output.fill(mask, row)
        return self._is_whole or self._output.budget_narrowed(mask[row])

    def keep(self, count: int) -> None:
        """Forget all but the first `count` tokens."""
        if self._followed > count:
            self._shaped_early |= not self._is_settled and self._output.budget_limited
            self._output.rollback(self._followed - count)
            self._followed = count
