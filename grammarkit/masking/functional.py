"""Masks the arrays of JAX and MLX with their own operations, so on their own device and without waiting."""

from __future__ import annotations

import sys
from typing import Any

from grammarkit.masking.bitmask import WORD_BITS


def library_of(array: Any) -> Any:
    """`jax.numpy` or `mlx.core` for an array of theirs, else `None`. Whoever holds one has imported it."""
    jax, mlx = sys.modules.get("jax"), sys.modules.get("mlx.core")
    if jax is not None and isinstance(array, jax.Array):
        return jax.numpy
    return mlx if mlx is not None and isinstance(array, mlx.array) else None


def masked_copy(library: Any, logits: Any, mask: Any, rows: list[int] | None) -> Any:
    """For checked, two-dimensional arguments. The mask is numpy's or the library's."""
    if rows == []:
        return logits
    batch, width = logits.shape
    # JAX may read numpy's memory after this has returned, when the caller is filling it again.
    words = (mask if library_of(mask) else library.array(mask.copy()))[:batch]
    shifts = library.arange(WORD_BITS, dtype=library.int32)
    bits = ((words[:, :, None] >> shifts) & 1).reshape(len(words), words.shape[1] * WORD_BITS)[:, :width]
    allowed = library.pad(bits, [(0, batch - len(words)), (0, width - bits.shape[1])]) != 0
    if rows is not None:
        picked = set(rows)
        allowed = allowed | library.array([[row not in picked] for row in range(batch)])
    return library.where(allowed, logits, float("-inf"))
