"""The Triton kernel. It stores minus infinity where a bit is clear, and never reads the logits."""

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
