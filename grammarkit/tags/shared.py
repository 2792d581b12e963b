"""The parts that grammars share, such as a tool's arguments: agents send nearly the same tools each time.

What is kept never shows. A part is built on a meter of its own, and each grammar that uses it pays what that
read, so a source meets the same limits whether or not its parts were known. It is always copied from a pool
of its own, so the expressions, and with them dumps and samples, are the same too.
"""

from __future__ import annotations

import marshal
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from itertools import compress
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarWarning
from grammarkit.expressions.built import Built, include
from grammarkit.expressions.meter import ALGEBRA, metered, spend
from grammarkit.limits import Limits

# `context` stands for all else that the part depends on. It is small, and shared by the keys of one grammar.
Key = tuple[Hashable, bytes]

_COST_OF_PART = 200  # for a pool and a reader of its own
_BYTES_PER_PART = 16_000  # a pool's first block of nodes, and the objects round it
_BYTES_PER_NOTE = 150  # a name or a warning, without its text


class Shared(NamedTuple):
    """A `Built` in a pool that holds nothing else, with what it cost."""

    pool: Pool
    root: Expr
    warnings: tuple[GrammarWarning, ...]
    named: list[Expr]
    names: list[str]
    nodes: int
    algebra_work: int
    size: int

    def as_built(self) -> Built:
        return Built(self.pool, self.root, self.warnings, list(zip(self.named, self.names, strict=True)))


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value", bound=_Sized)


class Cache(Generic[_Key, _Value]):
    """Drops the least recently used values beyond `capacity` bytes. Safe to share between threads."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.size = 0
        self._values: OrderedDict[_Key, _Value] = OrderedDict()
        self._lock = threading.Lock()

    def get_all(self, keys: Sequence[_Key]) -> list[_Value | None]:
        with self._lock:
            found = list(map(self._values.get, keys))
            for key in compress(keys, found):
                self._values.move_to_end(key)
        return found

    def put(self, key: _Key, value: _Value) -> None:
        with self._lock:
            # One huge value must not drive out all the others.
            if key not in self._values and value.size <= self.capacity // 8:
                self._values[key] = value
                self.size += value.size
            while self.size > self.capacity:
                self.size -= self._values.popitem(last=False)[1].size

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self.size = 0


CACHE: Cache[Key, Shared] = Cache(64 * 2**20)


def key_of(context: Hashable, source: Any) -> Key | None:
    """`None` for a source that is not plain data. Unlike `==`, it tells key orders apart, and 1 from true."""
    try:
        return context, marshal.dumps(source, 2)  # the last version that does not depend on object identity
    except ValueError:
        return None


def recall(keys: Sequence[Key]) -> dict[Key, Shared]:
    """Those of the parts that are kept. The running meter pays for them."""
    found = {key: part for key, part in zip(keys, CACHE.get_all(keys), strict=True) if part}
    spend(sum([part.nodes for part in found.values()]))
    spend(sum([part.algebra_work for part in found.values()]), ALGEBRA)
    return found


def shared(key: Key | None, limits: Limits, build: Callable[[], Built]) -> Shared:
    """What `build` returns, or returned before under this key. The running meter pays for it either way."""
    if key is not None and (known := recall([key])):
        return known[key]
    meter = metered(limits)
    try:
        with meter:
            spend(_COST_OF_PART)
            built = build()
    finally:
        nodes, algebra_work = limits.nodes - meter.left["nodes"], limits.algebra_work - meter.left[ALGEBRA]
        if nodes <= limits.nodes and algebra_work <= limits.algebra_work:  # or it has raised that already
            spend(nodes)
            spend(algebra_work, ALGEBRA)
    pool = Pool(limits)
    root, names = include(pool, built)
    notes = [*built.warnings, *(name for _, name in names)]
    size = _BYTES_PER_PART + pool.memory_bytes + sum(_BYTES_PER_NOTE + 2 * len(note) for note in notes)
    size += 2 * len(key[1]) if key else 0  # the source, and its keys and texts inside the pool
    named, texts = [expr for expr, _ in names], [name for _, name in names]
    part = Shared(pool, root, built.warnings, named, texts, nodes, algebra_work, size)
    if key is not None:
        CACHE.put(key, part)
    return part
