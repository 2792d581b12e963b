"""llguidance's greedy lexer, worked out at compile time for one set of expected terminals.

The lexer runs all the terminals that the parser expects side by side, and never steps back:

- it stops as soon as a lazy terminal matches, and then the lazy ones that match win;
- otherwise it goes on while any terminal can take the next byte, and then all that match win;
- but ignored text, if it is among those, wins alone.

So a text of a terminal counts only if the terminal wins it, and only before a byte that none of its rivals
could have taken. With `"a"` and `"abc"` expected, `"a"` may not stand before `b`. `Lexer.pieces` sorts a
terminal's texts by the bytes that they bar.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Literal, NamedTuple

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.expressions.meter import spend
from grammarkit.syntax.llguidance.automata import Alone, automaton, reachable, union

_FEW = 1000
_COST_OF_STATE = 6


class Terminal(NamedTuple):
    texts: Expr
    """Never the empty text. No text of a lazy terminal begins another."""
    kind: Literal["greedy", "lazy", "ignored", "inside", "apart"]
    """`inside` is the byte after a bracket of `%json`. A token is `apart`: it has no rival, and is none."""
    uncut: Expr = NOTHING
    """The texts of a lazy terminal, with those that go on after a match."""
    stop: Expr = NOTHING
    """The texts that end it and are not written, if its rule has the option `stop`."""
    is_compact: bool = False
    """It is inside a `%json` without white space."""
    may_be_empty: bool = False
    """As it was written."""


# What the lexer finds of the terminals that may be empty, before a first byte that no terminal takes.
EMPTY_MATCH = Terminal(EMPTY, "apart")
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


class Lexer:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._alone = Alone(pool)
        self._branches = self._alone.branches
        self.first_bytes = self._alone.first_bytes
        self.uncounted = self._alone.uncounted
        self.clashing: set[Terminal] = set()
        """Those that lose texts to one another which llguidance may take."""
        # Rows share most of their states, so every answer is kept, for as long as this lexer lives.
        self._moves = cache(self._find_moves)
        self._openings = cache(self._find_openings)
        self._summary = cache(self._summarise)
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
        if terminal == EMPTY_MATCH:
            return ((EMPTY, follow & union(self.first_bytes(rival.texts) for rival in expected)),)
        return self._sorted(self._openings(expected)[terminal], terminal, follow, winners)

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
        # The lexer is followed through JSON only beside JSON with the same white space, and to just one stop.
        sorts = {(terminal.kind == "inside", terminal.is_compact) for terminal, _ in state}
        if (matching and len(sorts) > 1) or len({terminal.stop for terminal in lazy}) > 1:
            self.clashing.update(lazy if len(sorts) == 1 else (terminal for terminal, _ in state))
            return frozenset(), True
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

    def _sort(
        self, openings: frozenset[_State], terminal: Terminal, follow: int, wanted: Terminals | None
    ) -> Pieces:
        pool = self._pool

        def sort_of(winners: Terminals, barred: int) -> int | None:
            """The bytes that such a text bars; `None` if it does not count, or nothing could follow it."""
            counts = terminal in winners if wanted is None else winners == wanted
            return barred & follow if counts and follow & ~barred else None

        shared: set[int | None] = set() if openings else {sort_of(frozenset([terminal]), 0)}
        alone: set[int | None] = set()
        for summary in map(self._summary, openings):
            spend(_COST_OF_STATE)
            shared.update(sort_of(*ending) for ending in summary.endings.get(terminal, ()))
            for rest in summary.alone.get(terminal, ()):
                bars = {0} if terminal.kind == "lazy" else self._alone.bars(terminal.texts, rest, follow)
                alone.update(sort_of(frozenset([terminal]), barred) for barred in bars)
        kept = sorted(sort for sort in shared | alone if sort is not None)
        if len(shared | alone) == 1:
            return tuple((terminal.texts, sort) for sort in kept)

        # These are the rivals that begin as the terminal may, and no others matter.
        start = frozenset((rival, rival.texts) for state in openings for rival, _ in state)

        def texts(counts: Callable[[int | None], bool], *, to_the_end: bool) -> Expr:
            """Those of some sorts; all of them, or those that end while a rival still runs."""

            def moves(state: _State) -> list[tuple[bytes, _State]]:
                found = (move for move in self._moves(state) if to_the_end or len(move[1]) > 1)
                return [move for move in found if any(terminal == other for other, _ in move[1])]

            def is_final(state: _State) -> bool:
                matches = any(other == terminal and pool.is_nullable(rest) for other, rest in state)
                return matches and counts(sort_of(*self._ending(state)))

            return automaton(pool, start, moves, is_final)

        def piece(sort: int) -> Expr:
            if alone == {sort} and all(rival.kind in ("greedy", "ignored") for rival, _ in start):
                # A name less a few keywords needs no exploring, and shares the name's masks.
                others = texts(lambda other: other != sort, to_the_end=False)
                if pool.longest(others) is not None and len(few := pool.texts(others, _FEW)) < _FEW:
                    return pool.excluding(terminal.texts, few)
            return texts(lambda other: other == sort, to_the_end=sort in alone)

        return tuple((piece(sort), sort) for sort in kept)
