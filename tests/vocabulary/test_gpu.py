"""`apply_bitmask` on CUDA. These run wherever there is a device."""

import pytest

import grammarkit as gk
from tests.vocabulary.masks import (
    SHAPES,
    as_float64,
    assert_copies,
    assert_masks,
    expected_logits,
    random_mask,
)

torch = pytest.importorskip("torch")

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


@pytest.fixture(params=["triton", "plain torch"], autouse=True)
def kernel(request, monkeypatch):
    if request.param == "triton":
        pytest.importorskip("triton")
    else:
        monkeypatch.setattr("grammarkit.masking.devices._kernels", lambda: None)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("rows", [None, [2, 0, 2], []])
def test_agrees_with_the_reference(dtype, rows):
    for width, words in [*SHAPES, (128256, 4008)]:
        last_position = torch.randn(3, 2, width, device="cuda").to(dtype)[:, -1]
        assert_masks(gk.apply_bitmask, last_position, random_mask(3, words), rows)


@pytest.mark.parametrize("rows", [None, [1]])
def test_the_mask_may_be_on_the_device(rows):
    logits, mask = torch.zeros(2, 1000, device="cuda"), random_mask(2, 32)
    expected = expected_logits(logits, mask, rows)
    gk.apply_bitmask(logits, torch.from_numpy(mask).cuda(), rows)
    assert (as_float64(logits) == expected).all()


@pytest.mark.parametrize("words", [32, 2**14, 2**15], ids=["small", "largest buffered by CUDA", "staged"])
def test_a_pinned_mask_may_be_refilled_while_the_device_is_busy(words):
    mask = torch.zeros(1, words, dtype=torch.int32).pin_memory()
    steps = torch.zeros(8, 1, 1024, device="cuda")
    gk.apply_bitmask(steps[0].clone(), mask)
    torch.cuda._sleep(10**9)
    for step, logits in enumerate(steps):
        mask.fill_(1 << step)
        gk.apply_bitmask(logits, mask)
    assert not torch.cuda.current_stream().query()
    assert steps.argmax(dim=2).flatten().tolist() == list(range(8))


def test_new_pinned_masks_go_up_unstaged_while_the_device_is_busy():
    steps = torch.zeros(8, 1, 1024, device="cuda")
    gk.apply_bitmask(steps[0].clone(), random_mask(1, 32))
    torch.cuda._sleep(10**9)
    for step, logits in enumerate(steps):
        mask = torch.empty(1, 2**15, dtype=torch.int32, pin_memory=True).fill_(1 << step)
        gk.apply_bitmask(logits, mask, non_blocking=True)
    assert steps.argmax(dim=2).flatten().tolist() == list(range(8))


def test_it_never_waits_for_the_device():
    logits, mask = torch.zeros(4, 1000, device="cuda"), random_mask(4, 32)
    expected = expected_logits(logits, mask)
    torch.cuda.set_sync_debug_mode("error")
    try:
        gk.apply_bitmask(logits, mask, [1, 2])
        gk.apply_bitmask(logits, mask)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert (as_float64(logits) == expected).all()


def test_pinned_memory_is_reused():
    logits, mask = torch.zeros(8, 128256, device="cuda"), random_mask(8, 4008)
    allocations = []
    for _ in range(20):
        gk.apply_bitmask(logits, mask)
        torch.cuda.synchronize()
        allocations.append(torch.cuda.host_memory_stats()["num_host_alloc"])
    assert allocations[-1] == allocations[2]


def test_a_masked_copy_restores_a_banned_row():
    from grammarkit.masking.devices import copy_on_cuda, suits_triton

    if not suits_triton(torch.zeros(1, device="cuda")):
        pytest.skip("needs triton")
    assert_copies(lambda scores, lines: copy_on_cuda(scores, torch.from_numpy(lines).pin_memory()), "cuda")
