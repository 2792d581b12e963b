"""A cache for the parts that many schemas share, such as a pattern or a range of numbers."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, Protocol, TypeVar

from grammarkit.core import NOTHING, Expr, Pool, Program
from grammarkit.limits import DEFAULT_LIMITS

_MOST_PARTS = 512
_LARGEST_PART = 256 * 2**10  # so that strangers' schemas cannot fill a server's memory


class _Rooted(Protocol):
    @property
    def pool(self) -> Pool: ...
    @property
    def root(self) -> Expr: ...


_Part = TypeVar("_Part", bound=_Rooted)


def cached_part(key: Hashable, build: Callable[[], _Part]) -> _Part:
    """What `build` returns, which is remembered under `key` if it is small."""
    slot: list[_Part] = _slot(key)
    if slot:
        return slot[0]
    built = build()
    if is_small(built.pool, built.root):
        slot.append(built)
    return built


def is_small(pool: Pool, root: Expr) -> bool:
    """Whether a part has some text, and is worth its room in a cache."""
    return root != NOTHING and Program(pool, root, DEFAULT_LIMITS).memory_bytes <= _LARGEST_PART


@lru_cache(maxsize=_MOST_PARTS)
def _slot(key: Hashable) -> list[Any]:
    return []
