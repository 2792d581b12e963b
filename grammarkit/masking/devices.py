"""Masks the tensors that the native kernel cannot: those on an accelerator, or tracked by autograd."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import torch

from grammarkit.masking.bitmask import WORD_BITS

# CUDA takes this many bytes of ordinary memory into a buffer of its own without waiting for the device, which
# costs less than half of what pinning them does.
_BUFFERED_BY_CUDA = 64 * 1024


def apply_with_torch(
    logits: torch.Tensor, mask: Any, rows: list[int] | None, non_blocking: bool = False
) -> None:
    """`apply_bitmask` for checked, two-dimensional arguments. On CUDA it never waits for the device."""
    if rows == [] or logits.numel() == 0:
        return
    if non_blocking and logits.is_cuda and isinstance(mask, torch.Tensor) and mask.is_pinned():
        mask = mask.to(logits.device, non_blocking=True)
    indexes = None
    if rows is not None:
        rows = sorted(set(rows))
        indexes = upload(torch.tensor(rows), logits.device)
        mask = mask[indexes] if getattr(mask, "device", None) == logits.device else mask[rows]
    words = upload(mask, logits.device)

    if suits_triton(logits):
        with torch.cuda.device(logits.get_device()):
            _kernels().apply_with_triton(logits, words, indexes)
    else:
        apply_plainly(logits, words, indexes)


def suits_triton(logits: torch.Tensor) -> bool:
    return logits.is_cuda and not logits.requires_grad and _kernels() is not None


def pinned_lines(shape: tuple[int, ...]) -> torch.Tensor:
    """Memory to fill for one upload, and then to drop. It holds stale words.

    torch's caching host allocator hands the same few blocks out again, each only once the copy from it is
    done. So nothing waits, and no step overwrites a mask that the device has yet to read.
    """
    return torch.empty(shape, dtype=torch.int32, device="cpu", pin_memory=True)


def copy_on_cuda(scores: torch.Tensor, lines: torch.Tensor) -> torch.Tensor:
    """`copy_with_triton` for scores that suit it, and `pinned_lines`. It never waits for the device."""
    with torch.cuda.device(scores.get_device()):
        uploaded = lines.to(scores.device, non_blocking=True)
        masked: torch.Tensor = _kernels().copy_with_triton(scores.contiguous(), uploaded)
    return masked


def upload(array: Any, device: torch.device) -> torch.Tensor:
    """A numpy array or a tensor, as a contiguous tensor on the device.

    A copy to CUDA does not block. A large one is staged in memory like that of `pinned_lines`. The caller's
    array is never the source, pinned or not, since it is refilled while the copy may be waiting.
    """
    if isinstance(array, torch.Tensor):
        if not array.is_cpu:
            return array.to(device).contiguous()
        array = array.numpy()
    to_cuda = device.type == "cuda"
    if to_cuda and array.nbytes > _BUFFERED_BY_CUDA:
        dtype = torch.int32 if array.itemsize == 4 else torch.int64
        staged = torch.empty(array.shape, dtype=dtype, device="cpu", pin_memory=True)
        staged.numpy()[...] = array
    else:
        staged = torch.from_numpy(array.copy())
    return staged.to(device, non_blocking=to_cuda)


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
def _kernels() -> Any:
    """The module of Triton kernels, or None without Triton."""
    return import_module("grammarkit.masking.kernel") if find_spec("triton") else None
