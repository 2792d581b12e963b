"""vLLM's CPU platform, less its compiled kernels, which the stock wheel lacks.

Its Triton kernels (input preparation, the mask, the sampler, the rejection sampler, n-gram drafts) run in
Triton's interpreter. Only attention is written anew, in torch.
"""

from types import SimpleNamespace

import torch
from vllm.platforms.cpu import CpuPlatform


class InterpretedPlatform(CpuPlatform):
    @classmethod
    def import_kernels(cls):
        torch.ops._C.init_cpu_memory_env = lambda nodes: None

    @classmethod
    def check_and_update_config(cls, config):
        is_asynchronous = config.scheduler_config.async_scheduling  # A CPU would not have it.
        super().check_and_update_config(config)
        config.scheduler_config.async_scheduling = is_asynchronous
        config.parallel_config.distributed_executor_backend = "uni"
        config.compilation_config.custom_ops = ["none"]

    @classmethod
    def get_attn_backend_cls(cls, *arguments, **keywords):
        from vllm import _cpu_ops

        let_integers_mask()
        _cpu_ops.cpu_attn_get_scheduler_metadata = lambda **_: None
        _cpu_ops.cpu_attn_reshape_and_cache = write_cache
        _cpu_ops.cpu_attention_with_kv_cache = attend
        return super().get_attn_backend_cls(*arguments, **keywords)


def let_integers_mask():
    """Triton 3.9's interpreter widens a broadcast comparison of scalars, and then refuses it as a mask."""
    from triton.runtime import interpreter

    native = interpreter._interpreter
    if not isinstance(native, SimpleNamespace):
        lenient = interpreter._interpreter = SimpleNamespace(**vars(native))
        lenient.load = lambda places, mask, *rest: native.load(places, mask.astype(bool), *rest)
        lenient.store = lambda places, values, mask: native.store(places, values, mask.astype(bool))


def write_cache(key, value, key_cache, value_cache, slots, *_, **__):
    """A cache is `[blocks, heads, block size, head size]`. A negative slot is padding."""
    (tokens,) = (slots >= 0).nonzero(as_tuple=True)
    block_size = key_cache.shape[2]
    for new, cache in ((key, key_cache), (value, value_cache)):
        cache[slots[tokens] // block_size, :, slots[tokens] % block_size] = new[tokens]


def attend(*, query, key_cache, value_cache, output, query_start_loc, seq_lens, scale, block_table, **_):
    block_size, starts = key_cache.shape[2], query_start_loc.tolist()
    for blocks, length, start, end in zip(block_table, seq_lens.tolist(), starts, starts[1:], strict=False):
        if start == end:
            continue
        places = torch.arange(length)
        keys, values = (
            cache[blocks[places // block_size], :, places % block_size].transpose(0, 1)
            for cache in (key_cache, value_cache)
        )
        is_earlier = places <= places[start - end :, None]
        output[start:end] = torch.nn.functional.scaled_dot_product_attention(
            query[start:end].transpose(0, 1), keys, values, is_earlier, scale=scale, enable_gqa=True
        ).transpose(0, 1)
