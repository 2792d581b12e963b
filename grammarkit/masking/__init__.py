"""Bitmasks: making them, and applying them to logits.

A bitmask is `int32[batch, ceil(tokens / 32)]`. Bit `id % 32` of word `id // 32` is set if `id` is allowed.
"""

from grammarkit.core import fill_bitmasks
from grammarkit.masking.apply import apply_bitmask
from grammarkit.masking.bitmask import allocate_bitmask

__all__ = ["allocate_bitmask", "apply_bitmask", "fill_bitmasks"]
