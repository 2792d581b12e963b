"""llguidance's greedy lexer, worked out at compile time for one set of expected terminals.

The lexer runs all the terminals that the parser expects side by side, and never steps back:

- it stops as soon as a lazy terminal matches, and then the lazy ones that match win;
- otherwise it goes on while any terminal can take the next byte, and then all that match win;
- but ignored text, if it is among those, wins alone.

So a text of a terminal counts only if the terminal wins it, and only before a byte that none of its rivals
could have taken. With `"a"` and `"abc"` expected, `"a"` may not stand before `b`. `Lexer.pieces` sorts a
terminal's texts by the bytes that they bar.

A set of bytes is an integer with a bit for each, and the bit `NO_BYTE` for a whole token or the end.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, reduce
from operator import or_
from typing import Literal, NamedTuple, TypeVar

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.expressions.meter import spend

NO_BYTE = 1 << 256
_COST_OF_STATE = 6

T = TypeVar("T", bound=Hashable)


class Terminal(NamedTuple):
    texts: Expr
    """Never the empty text. No text of a lazy terminal begins another."""
    kind: Literal["greedy", "lazy", "ignored", "apart"]
    """One that is apart, such as a token or `%json`, has no rivals and is no rival."""
    bars: int = 0
    """What may not follow one that is apart."""
    stop: Expr = NOTHING
    """The texts before which it ends, if its rule has the option `stop`."""


Terminals = frozenset[Terminal]
# Texts, with the bytes that may not come after them.
Pieces = tuple[tuple[Expr, int], ...]
# The terminals that are still running, each with what is left of it.
_State = frozenset[tuple[Terminal, Expr]]


class _Summary(NamedTuple):
    """What can happen from a state on. It stops where a terminal runs alone, which may be a long way."""

    endings: dict[Terminal, set[tuple[Terminals, int]]]
    """Wherever a terminal matches or is cut off: the winners, and the bytes that would have gone on."""
    alone: dict[Terminal, set[Expr]]


def byte_bits(members: Iterable[int]) -> int:
    return sum(1 << byte for byte in set(members))


def bytes_in(bits: int) -> bytes:
    return bytes(byte for byte in range(256) if bits >> byte & 1)


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def reachable(start: T, successors: Callable[[T], Iterable[T]]) -> list[T]:
    found, seen = [start], {start}
    for state in found:
        fresh = [target for target in dict.fromkeys(successors(state)) if target not in seen]
        spend(1 + len(fresh))
        seen.update(fresh)
        found += fresh
    return found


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


class Lexer:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        # Rows share most of their states, so every answer is kept, for as long as this lexer lives.
        self._branches = cache(pool.branches)
        self.first_bytes = cache(self._first_bytes)
        self._moves = cache(self._find_moves)
        self._openings = cache(self._find_openings)
        self._summary = cache(self._summarise)
        self._alphabet = cache(self._find_alphabet)
        self._barred_alone = cache(self._find_barred_alone)
        self._sorted = cache(self._sort)

    def outcomes(self, expected: Terminals) -> set[Terminals]:
        """Each set of terminals that wins some text."""
        found = set()
        for terminal, states in self._openings(expected).items():
            summaries = list(map(self._summary, states))
            found |= {winners for summary in summaries for winners, _ in summary.endings.get(terminal, ())}
            if not states or any(terminal in summary.alone for summary in summaries):
                found.add(frozenset([terminal]))
        return found

    def pieces(
        self, expected: Terminals, terminal: Terminal, follow: int, winners: Terminals | None = None
    ) -> Pieces:
        """The texts that a terminal wins, or that exactly `winners` win, before one of the bytes `follow`."""
        return self._sorted(self._openings(expected)[terminal], terminal, follow, winners)

    def _first_bytes(self, texts: Expr) -> int:
        return byte_bits(b"".join(members for members, _ in self._branches(texts)))

    def _find_openings(self, expected: Terminals) -> dict[Terminal, frozenset[_State]]:
        """The states after one byte in which each terminal runs."""
        states: dict[Terminal, list[_State]] = {terminal: [] for terminal in expected}
        for _, state in self._moves(frozenset((t, t.texts) for t in expected if t.kind != "apart")):
            for terminal, _ in state:
                states[terminal].append(state)
        return {terminal: frozenset(found) for terminal, found in states.items()}

    def _winners(self, state: _State) -> tuple[Terminals, bool]:
        """Those that would win here, and whether the lexer stops at once."""
        matching = [terminal for terminal, rest in state if self._pool.is_nullable(rest)]
        lazy = [terminal for terminal in matching if terminal.kind == "lazy"]
        ignored = [terminal for terminal in matching if terminal.kind == "ignored"]
        return frozenset(lazy or ignored or matching), bool(lazy)

    def _find_moves(self, state: _State) -> list[tuple[bytes, _State]]:
        spend(_COST_OF_STATE)
        if self._winners(state)[1]:
            return []
        running = defaultdict(list)
        for terminal, rest in state:
            for members, after in self._branches(rest):
                spend(1 + len(members) // 4)
                for byte in members:
                    running[byte].append((terminal, after))
        targets: dict[_State, bytearray] = defaultdict(bytearray)
        for byte in sorted(running):
            targets[frozenset(running[byte])].append(byte)
        return [(bytes(members), target) for target, members in targets.items()]

    def _ending(self, state: _State) -> tuple[Terminals, int]:
        winners, stops = self._winners(state)
        return winners, 0 if stops else union(self.first_bytes(rest) for _, rest in state)

    def _summarise(self, start: _State) -> _Summary:
        summary = _Summary(defaultdict(set), defaultdict(set))
        for state in reachable(start, lambda s: (t for _, t in self._moves(s)) if len(s) > 1 else ()):
            spend(2 * len(state))
            ending, is_last = self._ending(state), self._winners(state)[1]
            for terminal, rest in state:
                if len(state) == 1:
                    summary.alone[terminal].add(rest)
                elif is_last or self._pool.is_nullable(rest):
                    summary.endings[terminal].add(ending)
        return summary

    def _rests(self, texts: Expr) -> list[Expr]:
        return reachable(texts, lambda rest: (after for _, after in self._branches(rest)))

    def _find_barred_alone(self, texts: Expr) -> set[int]:
        return {self.first_bytes(rest) for rest in self._rests(texts) if self._pool.is_nullable(rest)}

    def _find_alphabet(self, texts: Expr) -> int:
        """The bytes that a terminal's texts may hold. A count is not unrolled for it."""

        def parts(expr: Expr) -> list[Expr]:
            node = self._pool.describe(expr)
            if node["kind"] == "except":
                return [node["whole"]]
            kind, children, _, _ = self._pool.view(expr)
            return [after for _, after in self._branches(expr)] if kind == "bytes" else children

        return union(map(self.first_bytes, reachable(texts, parts)))

    def _sort(
        self, openings: frozenset[_State], terminal: Terminal, follow: int, wanted: Terminals | None
    ) -> Pieces:
        def sort_of(winners: Terminals, barred: int) -> int | None:
            """The bytes that such a text bars; `None` if it does not count, or nothing could follow it."""
            counts = terminal in winners if wanted is None else winners == wanted
            return barred & follow if counts and follow & ~barred else None

        def alone(rest: Expr) -> Iterator[int | None]:
            is_harmless = terminal.kind == "lazy" or not self._alphabet(terminal.texts) & follow
            for barred in (0,) if is_harmless else self._barred_alone(rest):
                yield sort_of(frozenset([terminal]), barred)

        sorts = set() if openings else {sort_of(frozenset([terminal]), terminal.bars)}
        for summary in map(self._summary, openings):
            spend(_COST_OF_STATE)
            sorts.update(sort_of(*ending) for ending in summary.endings.get(terminal, ()))
            sorts.update(sort for rest in summary.alone.get(terminal, ()) for sort in alone(rest))
        kept = sorted(sort for sort in sorts if sort is not None)
        if len(sorts) == 1:
            return tuple((terminal.texts, sort) for sort in kept)

        # These are the rivals that begin as the terminal may, and no others matter.
        start = frozenset((rival, rival.texts) for state in openings for rival, _ in state)

        def moves(state: _State) -> list[tuple[bytes, _State]]:
            return [move for move in self._moves(state) if any(terminal == other for other, _ in move[1])]

        def texts(sort: int) -> Expr:
            return automaton(self._pool, start, moves, lambda state: sort_of(*self._ending(state)) == sort)

        return tuple((texts(sort), sort) for sort in kept)
