"""Masked copies of the scores. `generate` keeps the originals for `output_logits`, so they must not change.

On the CPU the copy is most of a step's cost, and most of that is the system handing out fresh pages. So the
copies are made in a few buffers, each used again once the last tensor that views it is gone.
"""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from grammarkit.core import apply_rows
from grammarkit.masking import apply_bitmask

_MOST_BUFFERS = 2  # `generate` still holds one step's scores while it asks for the next


class ScoreCopier:
    """For scores that all have one shape."""

    def __init__(self) -> None:
        # Each buffer, and the view of it that the tensors hold.
        self._lent: list[tuple[NDArray[np.float32], weakref.ref[Any]]] = []

    def masked_copy(
        self, scores: torch.Tensor, mask: NDArray[np.int32], probes: list[int | None]
    ) -> tuple[torch.Tensor, list[float]]:
        """The masked copy, and for each row a score in it: that of its probe, or a higher one."""
        if not scores.is_cpu or scores.dtype != torch.float32 or scores.requires_grad:
            masked = scores.clone()
            apply_bitmask(masked, mask)
            return masked, masked.amax(dim=1).tolist()
        source = scores.numpy()
        copy = self._borrow(source.shape)
        for row in range(len(copy)):  # A row at a time, so that it is masked while it is in the cache.
            copy[row] = source[row]
            apply_rows(copy, mask, [row])
        return torch.from_numpy(copy), [copy.item(row, probe or 0) for row, probe in enumerate(probes)]

    def _borrow(self, shape: tuple[int, ...]) -> NDArray[np.float32]:
        free = next((place for place, (_, view) in enumerate(self._lent) if view() is None), None)
        buffer = np.empty(shape, np.float32) if free is None else self._lent.pop(free)[0]
        view = buffer.view()
        self._lent = [(buffer, weakref.ref(view)), *self._lent][:_MOST_BUFFERS]
        return view
