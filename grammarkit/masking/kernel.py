"""The Triton kernels: one masks logits in place without reading them, and one makes a masked copy."""

import torch
import triton
import triton.language as tl

BLOCK = 4096


@triton.jit  # type: ignore[untyped-decorator]
def mask_block(  # type: ignore[no-untyped-def]
    logits,
    words,
    rows,
    width,
    word_count,
    row_stride,
    column_stride,
    PICKS_ROWS: tl.constexpr,
    BLOCK: tl.constexpr,
):
    """One program masks `BLOCK` columns of one row. Offsets are 64-bit: a batch can pass 2**31 logits."""
    mask_row = tl.program_id(0).to(tl.int64)
    row = tl.load(rows + mask_row) if PICKS_ROWS else mask_row
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    word_index = columns >> 5
    word = tl.load(words + mask_row * word_count + word_index, mask=word_index < word_count, other=0)
    forbidden = ((word >> (columns & 31)) & 1) == 0
    places = logits + row * row_stride + columns.to(tl.int64) * column_stride
    tl.store(places, float("-inf"), mask=forbidden & (columns < width))


def apply_with_triton(logits: torch.Tensor, words: torch.Tensor, rows: torch.Tensor | None) -> None:
    """Row `i` of `words`, which is contiguous, masks row `rows[i]` of the logits."""
    width = logits.shape[1]
    grid = (words.shape[0], -(-width // BLOCK))
    mask_block[grid](logits, words, rows, width, words.shape[1], *logits.stride(), rows is not None, BLOCK)


@triton.jit
def _load_masked(scores, words, columns, width):  # type: ignore[no-untyped-def]
    word = tl.load(words + (columns >> 5), mask=columns < width, other=0)
    allowed = ((word >> (columns & 31)) & 1) != 0
    return allowed, tl.load(scores + columns, mask=allowed, other=float("-inf"))


@triton.jit  # type: ignore[untyped-decorator]
def copy_block(  # type: ignore[no-untyped-def]
    masked, scores, lines, width, line_length, BANNED: tl.constexpr, BLOCK: tl.constexpr
):
    """One program writes `BLOCK` columns of one row. It reads the whole row only if the probe is banned."""
    row = tl.program_id(0).to(tl.int64)
    scores += row * width
    words = lines + row * line_length + 1
    probe = tl.load(words - 1)
    is_banned = tl.load(scores + probe, mask=probe >= 0, other=0).to(tl.float64) <= BANNED
    start = 0
    while is_banned & (start < width):
        _, others = _load_masked(scores, words, start + tl.arange(0, BLOCK), width)
        is_banned = tl.min((others.to(tl.float64) <= BANNED).to(tl.int32)) != 0
        start += BLOCK
    columns = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    allowed, kept = _load_masked(scores, words, columns, width)
    if is_banned:
        kept = tl.where(allowed, tl.zeros_like(kept), kept)
    tl.store(masked + row * width + columns, kept, mask=columns < width)


def copy_with_triton(scores: torch.Tensor, lines: torch.Tensor) -> torch.Tensor:
    """A masked copy of contiguous scores. Where all that a row allows is banned, all of that gets a zero.

    Each row of `lines` is a probe followed by a mask at least as wide as the scores. The probe is an allowed
    token, or -1 for a row that may stay banned. A score is banned if it is its type's least, or lower.
    """
    masked = torch.empty_like(scores)
    rows, width = scores.shape
    banned = torch.finfo(scores.dtype).min
    copy_block[rows, -(-width // BLOCK)](masked, scores, lines, width, lines.shape[1], banned, BLOCK)
    return masked
