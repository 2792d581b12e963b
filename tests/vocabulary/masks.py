"""Random bitmasks, and what masking should do, worked out one way for every kernel."""

import numpy as np

# Logit widths and mask words: narrower, equal and wider, with ragged ends, and past one GPU block.
SHAPES = [(1, 1), (31, 1), (32, 1), (33, 1), (70, 0), (40, 5), (1100, 35), (1100, 20), (5003, 157)]


def random_mask(batch, words, seed=0):
    """With runs of full and of empty words, which kernels may treat apart."""
    rng = np.random.default_rng(seed)
    mask = rng.integers(-(2**31), 2**31, (batch, words), dtype=np.int32)
    run_kind = rng.integers(0, 3, (batch, words // 40 + 1)).repeat(40, axis=1)[:, :words]
    mask[run_kind == 0] = -1
    mask[run_kind == 1] = 0
    return mask


def expected_logits(logits, mask, rows=None):
    """As float64 numpy, from numpy or torch."""
    expected = as_float64(logits)
    width = expected.shape[1]
    for row in range(len(expected)) if rows is None else rows:
        bits = int.from_bytes(mask[row].astype("<i4").tobytes(), "little")
        expected[row, [column for column in range(width) if not bits >> column & 1]] = -np.inf
    return expected


def as_float64(logits):
    return np.array(
        logits if isinstance(logits, np.ndarray) else logits.detach().cpu().double().numpy(), float
    )


def assert_masks(apply, logits, mask, rows=None):
    expected = expected_logits(logits, mask, rows)
    apply(logits, mask, rows)
    np.testing.assert_array_equal(as_float64(logits), expected)


def assert_copies(copy, device):
    """Checks `copy(scores, lines)` on rows with no score banned, the probe's, all but one, and all."""
    import torch

    width, last = 5000, 4999
    lines = random_mask(6, 1 + 160)
    lines[:, 1] |= 1
    lines[:, 1 + last // 32] |= 1 << last % 32
    lines[:, 0] = [0, 0, 0, 0, 0, -1]
    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.float64):
        scores = torch.randn(6, width, device=device).to(dtype)
        scores[1, 0] = scores[2, :last] = scores[3] = scores[5] = -torch.inf
        scores[4] = torch.finfo(dtype).min
        restored = scores.clone()
        restored[3:5] = 0
        before = scores.clone()
        assert (as_float64(copy(scores, lines)) == expected_logits(restored, lines[:, 1:].copy())).all(), (
            dtype
        )
        assert torch.equal(scores, before)
