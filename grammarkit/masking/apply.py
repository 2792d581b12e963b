"""`apply_bitmask`: checks its arguments once, then picks the kernel for the logits' device."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

from grammarkit.core import apply_rows
from grammarkit.masking.functional import library_of, masked_copy


def apply_bitmask(
    logits: Any, mask: Any, rows: Iterable[int] | None = None, *, non_blocking: bool = False
) -> Any:
    """Set the logits of forbidden tokens to minus infinity, in place.

    logits: of numpy, torch, MLX or JAX, on any device, `[batch, width]` or `[width]`, with any strides.
        Columns past the end of the mask are forbidden. For MLX and JAX the result is returned, and JAX's
        argument, which is immutable, stays as it is.
    mask: `int32[batch, words]` or `[words]`, of numpy, torch or the logits' library. It may be refilled as
        soon as this returns.
    rows: the rows to mask, the same in both; the others stay as they are. Without it the batches are equal.
    non_blocking: a pinned mask goes to CUDA with no copy on the host, and must not be refilled until the
        device has read it. A new `torch.empty(..., pin_memory=True)` at each step is cheap, and always safe.
    """
    given, library = logits, library_of(logits)
    logits = _as_matrix(logits, "logits", ("float32", "float16", "bfloat16", "float64"), library)
    mask = _as_matrix(mask, "mask", ("int32",), library)
    picked = _checked_rows(rows, logits.shape[0], mask.shape[0])
    if library is not None:
        words = mask.cpu().numpy() if _is_tensor(mask) else mask
        masked = masked_copy(library, logits, words, picked).reshape(given.shape)
        if library.__name__ == "mlx.core":
            given[...] = masked
        return masked

    _check_writable(logits)
    if _is_tensor(logits) and (not logits.is_cpu or logits.requires_grad):
        from grammarkit.masking.devices import apply_with_torch

        apply_with_torch(logits, mask, picked, non_blocking)
    else:
        apply_rows(_exported(logits), _exported(mask), picked)
    return None


def _is_tensor(array: Any) -> bool:
    """Without importing torch: whoever holds a tensor has done that."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def _exported(array: Any) -> Any:
    """A tensor as a DLPack capsule, which the core reads several times sooner than the tensor itself."""
    return sys.modules["torch"].utils.dlpack.to_dlpack(array.cpu()) if _is_tensor(array) else array


def _as_matrix(array: Any, name: str, dtypes: tuple[str, ...], library: Any) -> Any:
    import numpy as np

    if not (isinstance(array, np.ndarray) or _is_tensor(array) or (library and library_of(array) is library)):
        other = "an array of MLX or JAX" if name == "logits" else "an array like the logits"
        raise TypeError(
            f"{name} must be a numpy array or a torch tensor, or {other}, not {type(array).__name__}"
        )
    if _dtype_name(array.dtype) not in dtypes:
        raise TypeError(f"{name} must be {' or '.join(dtypes)}, not {array.dtype}")
    if isinstance(array, np.ndarray) and not array.flags.aligned:
        raise ValueError(f"the entries of {name} are not aligned in memory: pass a copy")
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, not the shape {tuple(array.shape)}")
    return array if array.ndim == 2 else array[None]


@cache
def _dtype_name(dtype: Any) -> str:
    return str(dtype).rpartition(".")[2]


def _checked_rows(rows: Any, logits_rows: int, mask_rows: int) -> list[int] | None:
    if rows is None:
        if logits_rows != mask_rows:
            raise ValueError(
                f"logits has {logits_rows} rows and mask has {mask_rows}; pass `rows` to pick some"
            )
        return None
    listed = rows.tolist() if hasattr(rows, "tolist") else rows
    if not isinstance(listed, Iterable):
        raise TypeError(f"rows must be a list of row numbers, not {rows!r:.60}")
    picked = []
    for row in listed:
        if isinstance(row, bool) or not hasattr(row, "__index__"):
            raise TypeError(f"rows must hold row numbers, not {row!r:.60}")
        if not 0 <= row < min(logits_rows, mask_rows):
            raise IndexError(f"there is no row {row}: logits has {logits_rows} rows and mask has {mask_rows}")
        picked.append(operator.index(row))
    return picked


def _check_writable(logits: Any) -> None:
    is_tensor = _is_tensor(logits)
    if not is_tensor and not logits.flags.writeable:
        raise ValueError("logits is read-only, and is masked in place: pass a copy")
    strides = logits.stride() if is_tensor else logits.strides
    repeats = 0 in strides and any(
        stride == 0 and size > 1 for stride, size in zip(strides, logits.shape, strict=True)
    )
    if repeats and 0 not in logits.shape:
        raise ValueError("logits is broadcast, so several of its entries share their memory: pass a copy")
