"""`apply_bitmask` on the CPU, and the plain torch path that other devices take."""

import numpy as np
import pytest

import grammarkit as gk
from grammarkit.core import apply_rows
from tests.vocabulary.masks import SHAPES, as_float64, assert_masks, expected_logits, random_mask

torch = pytest.importorskip("torch")

from grammarkit.masking.devices import apply_with_torch  # noqa: E402

TORCH_TYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64]


def random_logits(*shape, dtype=np.float32):
    return np.random.default_rng(1).normal(size=shape).astype(dtype)


@pytest.mark.parametrize("dtype", TORCH_TYPES)
@pytest.mark.parametrize("vector_bytes", [16, 32, 64])
def test_every_vector_width(dtype, vector_bytes):
    for width, words in SHAPES:
        logits = torch.from_numpy(random_logits(3, width)).to(dtype)
        assert_masks(lambda *arguments: apply_rows(*arguments, vector_bytes), logits, random_mask(3, words))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_numpy(dtype):
    for width, words in SHAPES:
        assert_masks(gk.apply_bitmask, random_logits(3, width, dtype=dtype), random_mask(3, words))


@pytest.mark.parametrize("apply", [gk.apply_bitmask, apply_with_torch])
@pytest.mark.parametrize("dtype", TORCH_TYPES)
@pytest.mark.parametrize("rows", [None, [2, 0, 2], []])
def test_torch(apply, dtype, rows):
    for width, words in SHAPES:
        last_position = torch.from_numpy(random_logits(3, 2, width)).to(dtype)[:, -1]
        assert_masks(apply, last_position, random_mask(3, words), rows)


@pytest.mark.parametrize(
    "view",
    [
        lambda array: array[::2, :1000],
        lambda array: array[:3, 5:1005],
        lambda array: array[:3, ::3],
        lambda array: array[2::-1, ::-3],
        lambda array: array.reshape(-1, 3)[:1000].T,
    ],
)
def test_strided_logits_change_nothing_around_them(view):
    whole = random_logits(6, 3000)
    mask = random_mask(3, 32)
    expected = whole.copy()
    view(expected)[...] = expected_logits(view(whole), mask)
    gk.apply_bitmask(view(whole), mask)
    np.testing.assert_array_equal(whole, expected)


def test_one_row_inside_an_array_of_records():
    records = np.zeros(100, [("id", np.int32), ("logit", np.float32), ("p", np.float32)])
    gk.apply_bitmask(records["logit"], np.array([0b101], np.int32))
    assert np.flatnonzero(records["logit"] == 0).tolist() == [0, 2]
    assert not records["id"].any() and not records["p"].any()


@pytest.mark.parametrize("apply", [gk.apply_bitmask, apply_with_torch])
def test_masks_may_be_strided_broadcast_or_tensors(apply):
    wide = random_mask(4, 64)
    for mask in (wide[::2, ::2], wide[::-2, :32], np.broadcast_to(wide[0, :32], (2, 32))):
        assert_masks(apply, torch.zeros(2, 1000), mask)
    logits = torch.zeros(4, 1000)
    apply(logits, torch.from_numpy(wide), [1, 3])
    np.testing.assert_array_equal(logits, expected_logits(torch.zeros(4, 1000), wide, [1, 3]))


@pytest.mark.parametrize("rows", [(1,), range(1, 2), np.array([1]), torch.tensor([1]), iter([1])])
def test_rows_may_come_from_batches_of_different_sizes(rows):
    logits = np.zeros((2, 32), np.float32)
    gk.apply_bitmask(logits, np.zeros((5, 1), np.int32), rows)
    assert np.isinf(logits).sum(axis=1).tolist() == [0, 32]


def test_allowed_logits_keep_even_a_nan_and_forbidden_ones_do_not():
    logits = np.array([np.nan, np.inf] * 32, np.float32)
    gk.apply_bitmask(logits, np.array([-1, 0], np.int32))
    np.testing.assert_array_equal(logits, [np.nan, np.inf] * 16 + [-np.inf] * 32)


def test_autograd_sees_the_mask():
    weights = torch.ones(1, 3, requires_grad=True)
    logits = weights * 2
    gk.apply_bitmask(logits, np.array([[0b101]], np.int32))
    logits.backward(torch.ones(1, 3))
    assert weights.grad.tolist() == [[2, 0, 2]]


def test_inference_mode():
    with torch.inference_mode():
        assert_masks(gk.apply_bitmask, torch.zeros(2, 100), random_mask(2, 4))


def read_only(array):
    array.flags.writeable = False
    return array


CLOSED = np.zeros((2, 2), np.int32)


@pytest.mark.parametrize(
    ("logits", "mask", "rows", "error", "message"),
    [
        (np.zeros((2, 64), np.int32), CLOSED, None, TypeError, "logits must be float32 .*not int32"),
        (np.zeros((2, 64), ">f4"), CLOSED, None, TypeError, "logits must be float32"),
        (torch.zeros(2, 64, dtype=torch.int64), CLOSED, None, TypeError, "not torch.int64"),
        (np.zeros((2, 1, 64)), CLOSED, None, ValueError, r"\(2, 1, 64\)"),
        (read_only(np.zeros((2, 64))), CLOSED, None, ValueError, "read-only"),
        (torch.zeros(1, 64).expand(2, 64), CLOSED, None, ValueError, "broadcast"),
        (np.zeros((2, 64), "f4,i1")["f0"], CLOSED, None, ValueError, "aligned"),
        (np.zeros((2, 64)), CLOSED.astype(np.int64), None, TypeError, "mask must be int32"),
        (np.zeros((2, 64)), CLOSED.tolist(), None, TypeError, "not list"),
        (np.zeros((3, 64)), CLOSED, None, ValueError, "3 rows and mask has 2"),
        (np.zeros((3, 64)), CLOSED, [0, 2], IndexError, "no row 2"),
        (np.zeros((2, 64)), CLOSED, [0, -1], IndexError, "no row -1"),
        (np.zeros((2, 64)), CLOSED, [0, 2**70], IndexError, "no row"),
        (np.zeros((2, 64)), CLOSED, [0, 1.0], TypeError, "row numbers"),
        (np.zeros((2, 64)), CLOSED, np.array([True, False]), TypeError, "row numbers"),
        (np.zeros((2, 64)), CLOSED, 1, TypeError, "row numbers"),
    ],
)
def test_bad_arguments_change_nothing(logits, mask, rows, error, message):
    with pytest.raises(error, match=message):
        gk.apply_bitmask(logits, mask, rows)
    assert not as_float64(logits).any()


def test_the_core_checks_rows_by_itself():
    logits = np.zeros((3, 64), np.float32)
    with pytest.raises(IndexError):
        apply_rows(logits, CLOSED, None)
    assert not logits.any()


def test_a_new_mask_allows_everything():
    mask = gk.allocate_bitmask(2, 65)
    assert (mask.dtype, mask.tolist()) == (np.int32, [[-1] * 3] * 2)
    for batch, size in [(-1, 5), (1, 0)]:
        with pytest.raises(ValueError, match="no bitmask"):
            gk.allocate_bitmask(batch, size)
