"""Where a lexer lets a terminal end, as a condition on the text that follows.

A *guard* is a regular expression that the rest of the text must not begin with. After the name `x` it is
`[a-z]`. After the integer `1`, where floats are tried first, it is `[0-9] | "." [0-9]`: `1.x` is fine, and
`1.5` is not. `END` stands after the last byte, so a guard can also forbid the text to stop.

Rivals are guards too. If the lexer tries `FLOAT` before `INT`, an `INT` is read under the guard `FLOAT`, and
what is left of that guard when the integer ends is handed on to the next terminal. So no lexer has to go
back, however far ahead its choice is decided.

A guard is *lasting* if it can stay open over nearly any text. Where `'''.*?'''` is tried before `'.*?'`, the
text `'''` begins with an empty string only if no other `'''` ever follows. Every later terminal has to be cut
for each set of those.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.errors import limit_error
from grammarkit.expressions.meter import spend
from grammarkit.limits import Limits

State = TypeVar("State", bound=Hashable)

END = b"\xff"  # which is in no UTF-8

# Sets of bytes are bits of an integer.
_ASCII = 2**128 - 1
_ALL_BYTES = 2**256 - 1
_WIDE = 64  # bytes
_COST_OF_STATE = 10


def bits_of(members: bytes) -> int:
    return sum(1 << byte for byte in members)


def automaton(
    pool: Pool,
    start: State,
    edges: Callable[[State], Iterable[tuple[Expr, State]]],
    ending: Callable[[State], Expr],
) -> Expr:
    """The texts along the edges from `start`, each followed by the `ending` of the state where it stops."""
    graph = {start: list(edges(start))}
    sources = defaultdict(list)
    for state in (states := [start]):
        spend(1 + len(graph[state]) // 4)
        for _, target in graph[state]:
            sources[target].append(state)
            if target not in graph:
                graph[target] = list(edges(target))
                states.append(target)
    # Many automata are cut from one graph, and each needs only the states that lead to an ending of its own.
    rules = {state: pool.rule() for state in graph if ending(state) != NOTHING}
    for state in (states := list(rules)):
        fresh = [source for source in dict.fromkeys(sources[state]) if source not in rules]
        rules |= {source: pool.rule() for source in fresh}
        states += fresh
    for state, rule in rules.items():
        options = [pool.concat([label, rules[target]]) for label, target in graph[state] if target in rules]
        spend(_COST_OF_STATE + 2 * len(options))
        pool.define(rule, pool.alt([ending(state), *options]))
    return pool.dfa(rules[start]) if start in rules else NOTHING


class _Reading(NamedTuple):
    """A place inside a terminal."""

    texts: Expr
    guard: Expr
    removed: Expr
    follow: Expr


class TooManyStates(Exception):
    """The cuts have explored more than `Guards.most_explored`."""


class Guards:
    """Cuts terminals at guards. The results share their parts, and so their masks."""

    def __init__(self, pool: Pool, limits: Limits) -> None:
        self.explored = 0  # states
        self.most_explored: int | None = None
        self._strict = False
        self._pool = pool
        self._limits = limits
        self._branches: dict[Expr, list[tuple[int, Expr]]] = {}
        self._firsts: dict[Expr, int] = {}
        self._sets: dict[int, Expr] = {}
        self._plain: dict[Expr, Expr] = {}
        self._cuts: dict[_Reading, Mapping[Expr, Expr]] = {}
        self._foreign: dict[tuple[tuple[int, Expr], ...], Expr] = {(): NOTHING}

    def cut(self, texts: Expr, guard: Expr, removed: Expr, follow: Expr) -> Mapping[Expr, Expr]:
        """The texts that get past `guard`, but for the `removed` ones, by the guard that they leave.

        `follow` is a guard that all of them leave. `texts` is not nullable.
        """
        first = self.first(texts)
        guard, removed = (expr if self.first(expr) & first else NOTHING for expr in (guard, removed))
        start = _Reading(texts, guard, removed, follow)
        if start not in self._cuts:
            self._explore(start)
        return self._cuts[start]

    def may_end(self, guard: Expr) -> bool:
        return not self._pool.matches(guard, END)

    def lasts(self, guard: Expr) -> bool:
        """Whether a wide class of bytes leads it into a loop over such a class."""

        def wide(expr: Expr) -> list[Expr]:
            return [rest for members, rest in self.branches(expr) if members.bit_count() >= _WIDE]

        return any(rest in wide(rest) and not self._pool.is_nullable(rest) for rest in wide(guard))

    def forbid_lasting(self) -> None:
        """From now on a guard that would last forbids the text at once. That loses texts, and adds none."""
        self._strict, self.most_explored = True, None
        self._plain.clear()
        self._cuts.clear()

    def lexeme(self, texts: Expr) -> Expr:
        """The same texts, marked for the masks.

        Nearly every state of a parser takes other keywords out of its names. As one lexeme each, they would
        all have to be run through the vocabulary. Taken apart at the first letter, they are made of a few.
        """
        pool, first = self._pool, self.first(texts)
        if first & bits_of(b"e ") != bits_of(b"e") or pool.longest(texts) is not None:
            return pool.lexeme(texts)
        options = [
            pool.concat([self.byte_set(1 << byte), pool.lexeme(rest)])
            for members, rest in self.branches(texts)
            for byte in _members(members & _ASCII)
        ]
        spend(len(options))
        return pool.alt([*options, pool.lexeme(self._beyond_ascii(texts))])

    def branches(self, expr: Expr) -> list[tuple[int, Expr]]:
        if expr not in self._branches:
            grouped: dict[Expr, int] = defaultdict(int)
            for members, rest in self._pool.branches(expr):
                grouped[rest] |= bits_of(members)
            spend(_COST_OF_STATE + 2 * len(grouped))
            self._branches[expr] = [(members, rest) for rest, members in grouped.items()]
        return self._branches[expr]

    def first(self, expr: Expr) -> int:
        if expr not in self._firsts:
            self._firsts[expr] = sum(members for members, _ in self.branches(expr))
        return self._firsts[expr]

    def byte_set(self, members: int) -> Expr:
        if members not in self._sets:
            self._sets[members] = self._pool.byte_set(_members(members))
        return self._sets[members]

    def plain(self, guard: Expr) -> Expr:
        """One form for all guards that forbid the same, unless they may take any length to decide."""
        pool, known = self._pool, self._plain
        pending, entered = [guard], set()
        while pending:
            expr = pending.pop()
            if expr in known:
                continue
            if pool.is_nullable(expr) or (self._strict and self.lasts(expr)):
                known[expr] = EMPTY
            elif expr not in entered:
                entered.add(expr)
                pending += [expr, *(rest for _, rest in self.branches(expr) if rest not in entered)]
            elif all(
                rest in known and pool.longest(known[rest]) is not None for _, rest in self.branches(expr)
            ):
                known[expr] = self._choice((members, known[rest]) for members, rest in self.branches(expr))
            else:
                known[expr] = expr
        return known[guard]

    def _choice(self, branches: Iterable[tuple[int, Expr]], *others: Expr) -> Expr:
        grouped: dict[Expr, int] = defaultdict(int)
        for members, rest in branches:
            grouped[rest] |= members
        options = (self._pool.concat([self.byte_set(members), rest]) for rest, members in grouped.items())
        return self._pool.alt([*options, *others])

    def _beyond_ascii(self, texts: Expr) -> Expr:
        """Those that start with another character. It stays whole, so that a vocabulary can be fitted."""
        pool = self._pool
        key = tuple((members & ~_ASCII, rest) for members, rest in self.branches(texts) if members & ~_ASCII)
        if key not in self._foreign:
            self._foreign[key] = pool.dfa(self._choice(key))
        return self._foreign[key]

    def _explore(self, start: _Reading) -> None:
        """Reads the three expressions together, until only `texts` is left."""
        graph: dict[_Reading, list[tuple[int, _Reading]]] = {}
        pending = [start]
        while pending:
            state = pending.pop()
            if state not in graph:
                graph[state] = [] if state in self._cuts else self._edges(state)
                pending += [target for _, target in graph[state]]
                if len(graph) > self._limits.states:
                    raise limit_error("states", len(graph), self._limits.states)
        self.explored += len(graph)
        if self.most_explored is not None and self.explored > self.most_explored:
            raise TooManyStates
        sorter = TopologicalSorter({state: [target for _, target in graph[state]] for state in graph})
        try:
            order = list(sorter.static_order())
        except CycleError:
            self._cuts[start] = self._as_automata(start, graph)
            return
        for state in order:
            if state not in self._cuts:
                self._cuts[state] = self._joined(state, graph[state])

    def _edges(self, state: _Reading) -> list[tuple[int, _Reading]]:
        if state.guard == state.removed == NOTHING:
            return []
        wanted = _ASCII if self._leaves_foreign_alone(state) else _ALL_BYTES
        parts: list[tuple[int, tuple[Expr, ...]]] = [
            (members & wanted, (rest,)) for members, rest in self.branches(state.texts)
        ]
        for expr in (state.guard, state.removed):
            branches = [*self.branches(expr), (~self.first(expr), NOTHING)]
            spend(1 + len(parts) * len(branches) // 8)
            parts = [
                (members & other, (*rests, rest))
                for members, rests in parts
                for other, rest in branches
                if members & other
            ]
        spend(_COST_OF_STATE + 3 * len(parts))
        return [
            (members, _Reading(texts, guard, removed, state.follow))
            for members, (texts, guard, removed) in parts
            if not self._pool.is_nullable(guard)
        ]

    def _leaves_foreign_alone(self, state: _Reading) -> bool:
        contested = self.first(state.guard) | self.first(state.removed)
        return bool(self.first(state.texts) & _ASCII) and not contested & self.first(state.texts) & ~_ASCII

    def _endings(self, state: _Reading) -> Mapping[Expr, Expr]:
        """The cut of the texts that go along no edge."""
        pool, follow = self._pool, self.plain(state.follow)
        if state.guard == state.removed == NOTHING:
            return {follow: state.texts}
        endings = {follow: self._beyond_ascii(state.texts)} if self._leaves_foreign_alone(state) else {}
        if pool.is_nullable(state.texts) and not pool.is_nullable(state.removed):
            guard = self.plain(pool.alt([state.guard, follow]))
            endings[guard] = pool.alt([EMPTY, endings.get(guard, NOTHING)])
        return endings

    def _joined(self, state: _Reading, edges: Sequence[tuple[int, _Reading]]) -> dict[Expr, Expr]:
        endings = self._endings(state)
        branches: dict[Expr, list[tuple[int, Expr]]] = {guard: [] for guard in endings}
        for members, target in edges:
            for guard, rest in self._cuts[target].items():
                branches.setdefault(guard, []).append((members, rest))
        return _alive({g: self._choice(each, endings.get(g, NOTHING)) for g, each in branches.items()})

    def _as_automata(
        self, start: _Reading, graph: Mapping[_Reading, Sequence[tuple[int, _Reading]]]
    ) -> dict[Expr, Expr]:
        endings = {
            state: self._cuts[state] if state in self._cuts else self._endings(state) for state in graph
        }
        edges = {state: [(self.byte_set(each), target) for each, target in graph[state]] for state in graph}

        def leaving(guard: Expr) -> Expr:
            return automaton(self._pool, start, edges.__getitem__, lambda at: endings[at].get(guard, NOTHING))

        return _alive({g: leaving(g) for g in dict.fromkeys(g for each in endings.values() for g in each)})


def _alive(cut: Mapping[Expr, Expr]) -> dict[Expr, Expr]:
    return {guard: texts for guard, texts in cut.items() if texts != NOTHING and guard != EMPTY}


def _members(bits: int) -> bytes:
    return bytes(byte for byte in range(bits.bit_length()) if bits >> byte & 1)
