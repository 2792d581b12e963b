"""Masks the tensors that the native kernel cannot: those on an accelerator, or tracked by autograd."""

from __future__ import annotations

from functools import cache
from importlib.util import find_spec
from typing import Any

import torch

from grammarkit.masking.bitmask import WORD_BITS


def apply_with_torch(logits: torch.Tensor, mask: Any, rows: list[int] | None) -> None:
    """`apply_bitmask` for checked, two-dimensional arguments. On CUDA it never waits for the device."""
    if rows == [] or logits.numel() == 0:
        return
    indexes = None
    if rows is not None:
        rows = sorted(set(rows))
        indexes = upload(torch.tensor(rows), logits.device)
        mask = mask[indexes] if getattr(mask, "device", None) == logits.device else mask[rows]
    words = upload(mask, logits.device)

    if logits.is_cuda and not logits.requires_grad and _has_triton():
        from grammarkit.masking.kernel import apply_with_triton

        with torch.cuda.device(logits.device):
            apply_with_triton(logits, words, indexes)
    else:
        apply_plainly(logits, words, indexes)


def upload(array: Any, device: torch.device) -> torch.Tensor:
    """A numpy array or a tensor, as a contiguous tensor on the device.

    A copy to CUDA goes through pinned memory, so it does not block. The staging buffer comes from torch's
    caching host allocator, which hands the same blocks out again, each only once the copy from it is done.
    The caller's array is never the source, pinned or not, since it is refilled while the copy may be waiting.
    """
    if isinstance(array, torch.Tensor):
        if not array.is_cpu:
            return array.to(device).contiguous()
        array = array.numpy()
    dtype = torch.int32 if array.itemsize == 4 else torch.int64
    pinned = device.type == "cuda"
    staged = torch.empty(array.shape, dtype=dtype, device="cpu", pin_memory=pinned)
    staged.numpy()[...] = array
    return staged.to(device, non_blocking=pinned)


def apply_plainly(logits: torch.Tensor, words: torch.Tensor, rows: torch.Tensor | None) -> None:
    """With operations that every device has. Row `i` of `words` masks row `rows[i]` of the logits."""
    width = logits.shape[1]
    shifts = torch.arange(WORD_BITS, dtype=torch.int32, device=logits.device)
    forbidden = ((words[:, :, None] >> shifts) & 1 == 0).flatten(1)[:, :width]
    forbidden = torch.nn.functional.pad(forbidden, (0, width - forbidden.shape[1]), value=True)
    if rows is None:
        logits.masked_fill_(forbidden, -torch.inf)
    else:
        logits[rows] = logits[rows].masked_fill_(forbidden, -torch.inf)


@cache
def _has_triton() -> bool:
    return find_spec("triton") is not None
