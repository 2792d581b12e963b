"""Walks over the states of regular expressions.

A set of bytes is an integer with a bit for each, and the bit `NO_BYTE` for a whole token or the end.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, partial, reduce
from itertools import islice
from operator import or_
from typing import TypeVar

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.expressions.meter import spend
from grammarkit.syntax.languages import any_bytes

NO_BYTE = 1 << 256
ANY_BYTE = 2 * NO_BYTE - 1
_MOST_UNROLLED_STATES = 5000
_SHORT_COUNT = 2
_COST_OF_STATE = 6

T = TypeVar("T", bound=Hashable)


def byte_bits(members: Iterable[int]) -> int:
    return sum(1 << byte for byte in set(members))


def bytes_in(bits: int) -> bytes:
    return bytes(byte for byte in range(256) if bits >> byte & 1)


def first_bits(pool: Pool, texts: Expr) -> int:
    return byte_bits(b"".join(members for members, _ in pool.branches(texts)))


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def reachable(start: T, successors: Callable[[T], Iterable[T]]) -> Iterator[T]:
    found, seen = [start], {start}
    for state in found:
        yield state
        fresh = [target for target in dict.fromkeys(successors(state)) if target not in seen]
        spend(1 + len(fresh))
        seen.update(fresh)
        found += fresh


def automaton(
    pool: Pool, start: T, moves: Callable[[T], Iterable[tuple[bytes, T]]], is_final: Callable[[T], bool]
) -> Expr:
    """The texts that lead to a final state."""
    states = reachable(start, lambda state: (target for _, target in moves(state)))
    calls = {state: pool.rule() for state in states}
    for state, call in calls.items():
        options = [pool.concat([pool.byte_set(members), calls[target]]) for members, target in moves(state)]
        spend(_COST_OF_STATE * len(options))
        pool.define(call, pool.alt([*options, EMPTY] if is_final(state) else options))
    return pool.dfa(calls[start])


def beginning_with(pool: Pool, texts: Expr, first: int) -> Expr:
    """Those that begin with one of the bytes. Entries in any order are kept only if all of them do."""
    known: dict[Expr, Expr] = {}
    pending = [texts]
    while pending:
        expr = pending[-1]
        spend(_COST_OF_STATE)
        own = first_bits(pool, expr)
        if not own & first or not (own & ~first or pool.is_nullable(expr)):
            known[pending.pop()] = expr if own & first else NOTHING
            continue
        kind, parts, low, high = pool.view(expr)
        firm = (n for n, part in enumerate(parts) if kind == "concat" and not pool.is_nullable(part))
        leading = parts[: next(firm, len(parts)) + 1]
        if missing := [part for part in leading if part not in known]:
            pending += missing
            continue
        if kind == "alt":
            options = [known[part] for part in parts]
        elif kind == "concat":
            options = [pool.concat([known[part], *parts[n + 1 :]]) for n, part in enumerate(leading)]
        elif kind == "repeat":
            rest = pool.repeat(parts[0], max(low - 1, 0), high and high - 1)
            options = [pool.concat([known[parts[0]], rest])]
        else:
            beginning = pool.concat([pool.byte_set(bytes_in(first)), any_bytes(pool)])
            options = [pool.intersect(expr, beginning)] if pool.is_regular(expr) else []
        known[pending.pop()] = pool.alt(options)
    return known[texts]


class Alone:
    """What a greedy terminal bars when no rival runs beside it: the bytes with which it could go on."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self.branches = cache(pool.branches)
        self.first_bytes = cache(partial(first_bits, pool))
        self._alphabet = cache(self._find_alphabet)
        self._bars = cache(self._find_bars)
        self._stand_in = cache(self._find_stand_in)
        self.uncounted: set[Expr] = set()
        """The texts whose bars are those of a stand-in."""

    def bars(self, texts: Expr, rest: Expr, follow: int) -> set[int]:
        """Each set that a text can bar once only `rest` is left of `texts`, as far as `follow` can tell."""
        if not self._alphabet(texts) & follow:
            return {0}
        stand_in = self._stand_in(texts)
        if stand_in != texts:
            self.uncounted.add(texts)
        bars = {barred & follow for barred in self._bars(stand_in)}
        return self._bars(rest) if stand_in == texts and len(bars) > 1 else {union(bars)}

    def _rests(self, texts: Expr) -> Iterator[Expr]:
        return reachable(texts, lambda rest: (after for _, after in self.branches(rest)))

    def _find_bars(self, texts: Expr) -> set[int]:
        return {self.first_bytes(rest) for rest in self._rests(texts) if self._pool.is_nullable(rest)}

    def _parts(self, expr: Expr) -> list[Expr]:
        node = self._pool.describe(expr)
        if node["kind"] == "concat":
            return [node["left"], node["right"]]
        if node["kind"] == "alt":
            return node["options"]
        if node["kind"] == "except":
            return [node["whole"]]
        return [node["item"]] if node["kind"] == "repeat" else []

    def _find_alphabet(self, texts: Expr) -> int:
        """The bytes that the texts may hold. A count is not unrolled for it."""
        leaves = [expr for expr in reachable(texts, self._parts) if not self._parts(expr)]
        return union(self.first_bytes(rest) for leaf in leaves for rest in self._rests(leaf))

    def _find_stand_in(self, texts: Expr) -> Expr:
        """The texts themselves or, if their counts make too many states, the same with short counts.

        `\\w{1,64}` is then taken for `\\w+`, so that even its longest texts may not touch a word.
        """
        pool = self._pool
        short: dict[Expr, Expr] = {}
        for expr in sorted(reachable(texts, self._parts)):  # Parts are older than their whole.
            node, parts = pool.describe(expr), [short[part] for part in self._parts(expr)]
            if node["kind"] == "repeat" and max(node["low"], node["high"] or 0) > _SHORT_COUNT:
                low = min(node["low"], _SHORT_COUNT)
                short[expr] = pool.repeat(parts[0], low, low if node["low"] == node["high"] else None)
            elif parts == self._parts(expr):
                short[expr] = expr
            elif node["kind"] == "repeat":
                short[expr] = pool.repeat(parts[0], node["low"], node["high"])
            else:
                short[expr] = pool.alt(parts) if node["kind"] == "alt" else pool.concat(parts)
        is_large = short[texts] != texts and any(islice(self._rests(texts), _MOST_UNROLLED_STATES, None))
        return short[texts] if is_large else texts
