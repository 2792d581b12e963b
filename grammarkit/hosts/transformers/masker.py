"""Masks the scores of one generation, step after step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import cast

import numpy as np
import torch

from grammarkit.core import fill_unbudgeted, vocabulary_size
from grammarkit.hosts.transformers.rows import Prefix, RowTracker
from grammarkit.hosts.transformers.scores import ScoreCopier
from grammarkit.masking import allocate_bitmask, apply_bitmask, fill_bitmasks
from grammarkit.masking.bitmask import WORD_BITS, set_bits
from grammarkit.masking.devices import copy_on_cuda, pinned_lines, suits_triton
from grammarkit.matcher import Matcher


class Masker:
    """Turns the matchers that `rows` has found into masked scores, `width` to a row."""

    def __init__(self, rows: RowTracker, width: int, end_ids: Sequence[int]) -> None:
        self.rows = rows
        self.width = width
        self.end_ids = end_ids
        sizes = [vocabulary_size(prefix.matcher) for prefix in rows.prefixes if prefix.matcher is not None]
        size = max([width, *sizes, *(token + 1 for token in end_ids)])
        # Each row's mask, behind one word for `copy_on_cuda`'s probe, so that one upload carries both.
        self._lines = allocate_bitmask(len(rows.prefixes), WORD_BITS + size)
        self._mask = self._lines[:, 1:]
        self._unbudgeted = allocate_bitmask(1, size)
        self._only_ends = np.zeros_like(self._unbudgeted[0])
        set_bits(self._only_ends, end_ids, True)
        self._copier = ScoreCopier()

    def mask(self, scores: torch.Tensor) -> torch.Tensor:
        """New scores, in which each row has only what may follow its prefix, and at least one such token."""
        pinned = pinned_lines(self._lines.shape) if suits_triton(scores) else None
        if pinned is not None:  # The masks are written where CUDA reads them, in new memory at each step.
            self._lines = pinned.numpy()
            self._mask = self._lines[:, 1:]
        fill_bitmasks([prefix.matcher for prefix in self.rows.prefixes], self._mask)
        for row, prefix in enumerate(self.rows.prefixes):
            if prefix.is_over:
                self._mask[row] = self._only_ends
        # One allowed token that has a score clears its row, which spares nearly every row a full scan.
        probes = self._probes()
        if pinned is not None and None not in probes:
            self._lines[:, 0] = cast("list[int]", probes)
            return copy_on_cuda(scores, pinned)
        masked, probed = self._copier.masked_copy(scores, self._mask, probes)
        banned = torch.finfo(scores.dtype).min  # `remove_invalid_values` writes this for minus infinity
        for row, score in enumerate(probed):
            if score <= banned and masked[row].max() <= banned:
                self._restore(row, masked[row])
        return masked

    def _probes(self) -> list[int | None]:
        """For each row a token that it allows; -1 if it has no grammar, and None if none was found."""
        lines = self._lines.view(np.uint32)  # numpy would copy the mask alone, since its rows have gaps
        lines[:, 0] = 0
        probes: list[int | None] = []
        for row, place in enumerate(lines.argmax(axis=1).tolist()):
            bits = lines.item(row, place)
            token = (place - 1) * WORD_BITS + bits.bit_length() - 1
            found = token if bits and token < self.width else None
            probes.append(-1 if self.rows.prefixes[row].is_free else found)
        return probes

    def _restore(self, row: int, scores: torch.Tensor) -> None:
        """Earlier processors have banned all that the grammar allows, and the grammar wins."""
        prefix = self.rows.prefixes[row]
        if prefix.is_free:
            return
        if prefix.matcher is not None and prefix.matcher.error is not None:
            raise prefix.matcher.error
        apply_bitmask(scores.zero_(), self._mask[row])
        if scores.max() == -math.inf:
            raise ValueError(
                f"the grammar allows none of the model's {self.width:,} tokens here; check that the model "
                f"has the end tokens {list(self.end_ids)}, and that the grammar needs none of them as text"
            )

    def note_overruled(self, scores: torch.Tensor) -> None:
        """After `mask`, mark each prefix where the budget forbade the best token that the grammar allows."""
        # A later step on the same prefix replaces the verdict, since the model comes after its drafter.
        verdicts: dict[Prefix, bool] = {}
        for row, prefix in enumerate(self.rows.prefixes):
            if prefix.matcher is not None and not verdicts.get(prefix):
                prefix.overruled = verdicts[prefix] = self._is_overruled(prefix.matcher, row, scores)

    def _is_overruled(self, matcher: Matcher, row: int, scores: torch.Tensor) -> bool:
        fill_unbudgeted(matcher, self._unbudgeted)
        if self._unbudgeted.tobytes() == self._mask[row].tobytes():
            return False
        liked = scores[row].clone()
        apply_bitmask(liked, self._unbudgeted)
        best, token = liked.max(dim=0)
        word, bit = divmod(int(token), WORD_BITS)
        return bool(best > -math.inf) and not self._mask.item(row, word) >> bit & 1
