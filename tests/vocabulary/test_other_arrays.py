"""`apply_bitmask` for JAX and MLX. `tests/serving/live/run.sh others` installs both."""

import numpy as np
import pytest

import grammarkit as gk
from tests.vocabulary.masks import SHAPES, expected_logits, random_mask


@pytest.fixture(params=["jax.numpy", "mlx.core"])
def library(request):
    return pytest.importorskip(request.param)


@pytest.mark.parametrize(("dtype", "rows"), [("float32", None), ("bfloat16", [2, 0, 2]), ("float16", [])])
def test_agrees_with_the_reference(library, dtype, rows):
    for width, words in SHAPES:
        values = np.random.default_rng(0).integers(-99, 99, (3, width)).astype(np.float32)
        logits, mask = library.array(values).astype(getattr(library, dtype)), random_mask(3, words)
        expected = expected_logits(values, mask, rows)
        masked = gk.apply_bitmask(logits, mask, rows)
        mask[:] = 0
        assert masked.dtype == logits.dtype
        np.testing.assert_array_equal(np.array(masked.astype(library.float32)), expected)
        is_mutable = library.__name__ == "mlx.core"
        np.testing.assert_array_equal(
            np.array(logits.astype(library.float32)), expected if is_mutable else values
        )


@pytest.mark.parametrize(("batch", "mask_rows"), [(4, 2), (2, 4)])
def test_batches_of_other_sizes_and_the_library_s_own_mask(library, batch, mask_rows):
    values, mask = np.ones((batch, 40), np.float32), random_mask(mask_rows, 2, seed=1)
    masked = gk.apply_bitmask(library.array(values), library.array(mask), [1])
    np.testing.assert_array_equal(np.array(masked), expected_logits(values, mask, [1]))


def test_one_row(library):
    masked = gk.apply_bitmask(library.zeros(3), np.array([5], np.int32))
    assert np.array(masked).tolist() == [0, -np.inf, 0]


def test_bad_arguments(library):
    with pytest.raises(TypeError, match="logits must be float32"):
        gk.apply_bitmask(library.arange(3), np.array([5], np.int32))
    with pytest.raises(TypeError, match="mask must be a numpy array"):
        gk.apply_bitmask(np.zeros(3), library.array([5]))


def test_inside_a_jitted_function():
    jax = pytest.importorskip("jax")
    masked = jax.jit(gk.apply_bitmask)(np.zeros((1, 3), np.float32), np.array([[6]], np.int32))
    assert masked.tolist() == [[-np.inf, 0, 0]]
