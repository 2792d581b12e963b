"""Healing: the probability of a forbidden token goes to the longest start of it that is allowed.

A mask can block the way out. In the last string of an object the model may want `",`, which is forbidden.
Masking shares that probability among all allowed tokens, most of which go on inside the string, and so the
string ends in junk. But whoever wants `",` wants `"`, and healing says so.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from grammarkit.core import fill_unbudgeted, vocabulary_size
from grammarkit.masking import allocate_bitmask
from grammarkit.masking.bitmask import WORD_BITS
from grammarkit.matcher import Matcher, whole_characters
from grammarkit.vocabulary.inventory import Inventory

# Only a row's likeliest tokens are healed, and of those none that an allowed one outscores by this much.
_CANDIDATES = 32
_NEGLIGIBLE = 10


def healed(
    scores: torch.Tensor, matchers: Sequence[Matcher | None], inventories: Sequence[Inventory | None]
) -> torch.Tensor:
    """Scores to be masked. The budget plays no part, so where it overrules the model that is still seen."""
    best = scores.topk(min(_CANDIDATES, scores.shape[1]))
    gifts: dict[tuple[int, int], float] = {}
    rows = zip(matchers, inventories, best.indices.tolist(), best.values.tolist(), strict=True)
    for row, (matcher, inventory, tokens, values) in enumerate(rows):
        if matcher is None or inventory is None:
            continue
        allows = partial(_has, grammar_mask(matcher, scores.shape[1]))
        least = -math.inf
        for token, value in zip(tokens, values, strict=True):
            if value <= least:
                break
            if allows(token):
                least = max(least, value - _NEGLIGIBLE)
            elif (heir := _heir(token, inventory, allows)) is not None:
                gifts[row, heir] = float(np.logaddexp(gifts.get((row, heir), -math.inf), value))
    if not gifts:
        return scores
    places = tuple(torch.tensor(list(gifts), device=scores.device).T)
    own = scores[places]
    is_banned = own <= torch.finfo(scores.dtype).min  # by an earlier processor, whose ban stands
    return scores.index_put(places, own.where(is_banned, own.logaddexp(own.new_tensor([*gifts.values()]))))


def grammar_mask(matcher: Matcher, width: int) -> NDArray[np.int32]:
    """One row of what the grammar allows, whatever the budget."""
    mask = allocate_bitmask(1, max(width, vocabulary_size(matcher)))
    fill_unbudgeted(matcher, mask)
    row: NDArray[np.int32] = mask[0]
    return row


def _has(mask: NDArray[np.int32], token: int) -> bool:
    return bool(mask.item(token // WORD_BITS) >> token % WORD_BITS & 1)


def _heir(token: int, inventory: Inventory, allows: Callable[[int], bool]) -> int | None:
    """White space alone inherits nothing: it says nothing of what was wanted, and would only pile up."""
    text = whole_characters(inventory.table.tokens[token] or b"") if token < inventory.size else ""
    for end in range(len(text), len(text) - len(text.lstrip()), -1):
        if (start := inventory.find_token(text[:end])) is not None and allows(start):
            return start
    return None
