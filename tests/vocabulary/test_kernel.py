"""The Triton kernel without a GPU. An interpreted kernel cannot be compiled, so each check runs alone."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.vocabulary.masks import SHAPES, assert_copies, assert_masks, random_mask

pytestmark = pytest.mark.skipif(importlib.util.find_spec("triton") is None, reason="needs triton")


def interpret():
    import torch

    from grammarkit.masking.devices import apply_plainly
    from grammarkit.masking.kernel import apply_with_triton

    def on_tensors(kernel):
        def apply(logits, mask, rows):
            words = torch.from_numpy(mask if rows is None else mask[rows])
            kernel(logits, words, None if rows is None else torch.tensor(rows))

        return apply

    for dtype in (torch.float32, torch.float16, torch.bfloat16, torch.float64):
        for width, words in SHAPES:
            for rows in (None, [2, 0]):
                wholes = [torch.ones(3, 2 * width + 3, dtype=dtype) for _ in range(2)]
                for whole, kernel in zip(wholes, (apply_with_triton, apply_plainly), strict=True):
                    assert_masks(on_tensors(kernel), whole[:, 1:-2:2], random_mask(3, words), rows)
                assert torch.equal(*wholes)


def interpret_copying():
    import torch

    from grammarkit.masking.kernel import copy_with_triton

    assert_copies(lambda scores, lines: copy_with_triton(scores, torch.from_numpy(lines)), "cpu")


def interpret_the_hook():
    """The hook's path for CUDA, on a device so far behind that it reads no mask before the last step."""
    import torch

    import grammarkit as gk
    from grammarkit.hosts.transformers import masker
    from grammarkit.masking.kernel import copy_with_triton
    from tests.serving.toy import END, SIZE, toy_vocabulary

    compiled = gk.compile(gk.Grammar.from_regex("ab?[0-9]"), toy_vocabulary())
    ids, scores = torch.tensor([[1, *b"ab7", END], [1, *b"a7", END, END], [1] * 5]), torch.randn(3, SIZE + 40)
    scores[0, ord("a")] = -torch.inf

    def run():
        hook = gk.logits_processor([compiled, compiled, None])
        return [hook(ids[:, :length], scores).clone() for length in range(1, 6)]

    expected, pinned, queued = run(), [], []
    masker.suits_triton = lambda scores: True
    masker.pinned_lines = lambda shape: pinned.append(torch.from_numpy(random_mask(*shape))) or pinned[-1]
    masker.copy_on_cuda = lambda scores, lines: queued.append(lines) or scores
    run()
    for own, lines, masked in zip(pinned, queued, expected, strict=True):
        assert lines is own
        assert torch.equal(copy_with_triton(scores, lines), masked)


def compile_for_sm_90():
    import triton
    from triton.backends.compiler import GPUTarget

    from grammarkit.masking.kernel import BLOCK, copy_block, mask_block

    def check(function, pointers, constants):
        constants["BLOCK"] = BLOCK
        signature = (
            dict.fromkeys(function.arg_names, "i32") | pointers | dict.fromkeys(constants, "constexpr")
        )
        source = triton.compiler.ASTSource(function, signature, constants)
        kernel = triton.compile(source, target=GPUTarget("cuda", 90, 32))
        assert ".target sm_90" in kernel.asm["ptx"]
        assert "st.global" in kernel.asm["ptx"]
        assert kernel.asm["cubin"]

    for dtype, picks_rows in [("fp32", False), ("fp16", True), ("bf16", False)]:
        pointers = {"logits": f"*{dtype}", "words": "*i32", "rows": "*i64"}
        check(mask_block, pointers, {"PICKS_ROWS": picks_rows} | ({} if picks_rows else {"rows": None}))
        check(
            copy_block, {"masked": f"*{dtype}", "scores": f"*{dtype}", "lines": "*i32"}, {"BANNED": -65504.0}
        )


def run_alone(check, **variables):
    script = f"from {__name__} import {check.__name__} as check; check()"
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", script], cwd=root, env=os.environ | variables, check=True)


def test_the_interpreted_kernel_agrees_with_plain_torch():
    run_alone(interpret, TRITON_INTERPRET="1")


def test_the_interpreted_copy_restores_a_banned_row():
    run_alone(interpret_copying, TRITON_INTERPRET="1")


def test_the_hook_fills_new_pinned_memory_at_each_step():
    pytest.importorskip("transformers")
    run_alone(interpret_the_hook, TRITON_INTERPRET="1")


def test_the_kernel_compiles_for_sm_90(tmp_path):
    run_alone(compile_for_sm_90, TRITON_INTERPRET="0", TRITON_CACHE_DIR=str(tmp_path))
