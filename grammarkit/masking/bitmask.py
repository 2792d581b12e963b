"""The bitmask's layout."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    import numpy as np
    from numpy.typing import NDArray

WORD_BITS = 32


def allocate_bitmask(batch: int, vocab_size: int) -> NDArray[np.int32]:
    """A mask that allows everything. `torch.from_numpy` gives the same memory as a tensor."""
    import numpy as np

    if operator.index(batch) < 0 or operator.index(vocab_size) < 1:
        raise ValueError(f"no bitmask has batch={batch} and vocab_size={vocab_size}")
    return np.full((batch, -(-vocab_size // WORD_BITS)), -1, np.int32)


def set_bits(row: NDArray[np.int32], tokens: Sequence[int], allowed: bool) -> None:
    """Allow or forbid these tokens in one row of a bitmask, and leave the others."""
    import numpy as np

    words = row.view(np.uint32)
    for token in tokens:
        bit = np.uint32(1 << token % WORD_BITS)
        index = token // WORD_BITS
        words[index] = words[index] | bit if allowed else words[index] & ~bit
