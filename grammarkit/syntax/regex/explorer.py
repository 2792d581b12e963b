"""A deterministic automaton for a regex with assertions anywhere.

A *thread* is a state of the NFA and the conditions that the rest of the text must meet. In `((?!ab).)*` the
thread that waits for a character carries "the rest does not match `ab`". After `a` that has become "the rest
does not match `b`"; then `b` kills the thread, and any other character frees it. A condition is itself a set
of threads, advanced in the same way, so look-aheads nest.

A look-behind is answered by a *tracker*: threads of its body, started anew at every character. The trackers'
states together are a *place*, which is all that the text so far can mean to any look-behind.

There are finitely many sets of threads and places, and each pair of them is a state of the automaton. This is
the subset construction, over threads where it usually has bare states.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.errors import limit_error
from grammarkit.expressions.meter import spend
from grammarkit.expressions.ranges import LAST_CODE_POINT, Ranges, merged
from grammarkit.limits import Limits
from grammarkit.syntax.regex.nfa import FINAL, FOUND, Ahead, Behind, Enter, Fork, Guard, Leave, Nfa, Read
from grammarkit.syntax.tree import Node

Spell = Callable[[Pool, Ranges], Expr]

_COST_OF_STEP = 5


class _Condition:
    """Some thread reaches `goal` in the rest of the text or, negated, none does. Equal ones are shared."""

    __slots__ = ("_hash", "classes", "goal", "holds_at_end", "negated", "threads")

    def __init__(self, threads: _Threads, goal: int, negated: bool, classes: int) -> None:
        self.threads = threads
        self.goal = goal
        self.negated = negated
        self.classes = classes  # a bit for each class that a thread of it is about to read
        self.holds_at_end: bool = negated != any(
            state == FOUND and _hold_at_end(conditions) for state, conditions in threads
        )
        self._hash = hash((threads, goal, negated))

    def __hash__(self) -> int:
        """By content, so that sets of conditions have the same order in every run."""
        return self._hash


_Conditions = frozenset[_Condition]
_Thread = tuple[int, _Conditions]
_Threads = frozenset[_Thread]

_FREE: _Conditions = frozenset()
_CERTAIN: _Thread = (FOUND, _FREE)


def _hold_at_end(conditions: _Conditions) -> bool:
    return all(condition.holds_at_end for condition in conditions)


class _Place:
    """The state of every tracker, and what has been worked out for it. Equal ones are one object."""

    def __init__(self) -> None:
        self.trackers: list[_Threads] = []
        self.classes = 0
        self.following: dict[int, _Place] = {}
        self.closures: dict[tuple[int, int, int], _Threads] = {}
        self.advanced: dict[tuple[_Condition, int], _Condition | bool] = {}


class Context(NamedTuple):
    """All that a text passes on to the text after it."""

    place: _Place
    conditions: _Conditions

    @property
    def can_end(self) -> bool:
        return _hold_at_end(self.conditions)


class CharacterDfa(NamedTuple):
    """A DFA over characters that starts at state 0."""

    moves: list[dict[int, Ranges]]
    endings: dict[Context, list[int]]
    """For each context that a match can leave, the states where it does."""

    def texts(self, pool: Pool, contexts: Iterable[Context], spell: Spell) -> Expr:
        """The matches that leave one of the contexts."""
        final = {state for context in contexts for state in self.endings[context]}
        if not final:
            return NOTHING
        # Of a DFA with many contexts, few states lead to any one.
        useful, sources = set(final), defaultdict(list)
        for state, row in enumerate(self.moves):
            for target in row:
                sources[target].append(state)
        for state in (pending := list(final)):
            pending += (fresh := set(sources[state]) - useful)
            useful |= fresh
        rows = {s: {t: ranges for t, ranges in self.moves[s].items() if t in useful} for s in sorted(useful)}
        labels = [ranges for row in rows.values() for ranges in row.values()]
        spend(sum(map(len, self.moves)) // 8 + sum(_COST_OF_STEP + 2 * len(ranges) for ranges in set(labels)))
        spend(sum(_COST_OF_STEP + len(ranges) // 8 for ranges in labels))
        rules = {state: pool.rule() for state in rows}
        spelt = {ranges: spell(pool, ranges) for ranges in dict.fromkeys(labels)}
        for state, row in rows.items():
            options = [pool.concat([spelt[ranges], rules[target]]) for target, ranges in row.items()]
            pool.define(rules[state], pool.alt([*options, EMPTY] if state in final else options))
        return pool.dfa(rules[0])


class Explorer:
    """Explores regexes that may follow one another in a text.

    A *symbol* stands for a character: it has a bit for each class, among those that matter, that holds it.
    """

    def __init__(self, trees: Sequence[Node], limits: Limits) -> None:
        self._limits = limits
        self._nfa = Nfa(trees, limits)
        self._starts = dict(zip(trees, self._nfa.starts, strict=True))
        bits = [1 << index for index in range(len(self._nfa.classes))]
        self._reads = [bits[op.characters] if isinstance(op, Read) else 0 for op in self._nfa.code]
        self._conditions: dict[tuple[_Threads, int, bool], _Condition] = {}
        self._places: dict[tuple[_Threads, ...], _Place] = {}
        self._alphabets: dict[int, list[tuple[int, Ranges]]] = {}
        self.beginning = Context(self._place([frozenset()] * len(self._nfa.trackers), 0), _FREE)

    def explore(self, tree: Node, context: Context) -> CharacterDfa:
        """The matches of one of the trees, after a text that left this context."""
        closure = self._closure(self._starts[tree], FOUND, context.place)
        states = [(frozenset((state, own | context.conditions) for state, own in closure), context.place)]
        numbers = {states[0]: 0}
        dfa = CharacterDfa([], {})
        for number, (threads, place) in enumerate(states):
            row: dict[int, Ranges] = {}
            for target, ranges in self._moves(threads, place):
                index = numbers.setdefault(target, len(states))
                if index == len(states):
                    states.append(target)
                row[index] = merged(row[index] + ranges) if index in row else ranges
            if len(states) > self._limits.states:
                raise limit_error("states", len(states), self._limits.states)
            dfa.moves.append(row)
            for conditions in (own for state, own in threads if state == FINAL):
                dfa.endings.setdefault(Context(place, conditions), []).append(number)
        return dfa

    def _moves(self, threads: _Threads, place: _Place) -> Iterator[tuple[tuple[_Threads, _Place], Ranges]]:
        for symbol, ranges in self._alphabet(self._classes(threads) | place.classes):
            relevant = symbol & place.classes
            if relevant not in place.following:
                place.following[relevant] = self._place(place.trackers, relevant)
            after = place.following[relevant]
            if advanced := self._advance(threads, FOUND, symbol, after):
                yield (advanced, after), ranges

    def _classes(self, threads: Iterable[_Thread]) -> int:
        classes = 0
        for state, conditions in threads:
            classes |= self._reads[state]
            for condition in conditions:
                classes |= condition.classes
        return classes

    def _alphabet(self, classes: int) -> list[tuple[int, Ranges]]:
        """Divide all characters into the symbols that these classes tell apart (their minterms).

        One sweep over the code points flips a class's bit at both ends of each of its ranges. So `[a-m]` and
        `[h-z]` give four symbols: `a-g` is 01, `h-m` is 11, `n-z` is 10, and all else is 00.
        """
        if classes not in self._alphabets:
            toggles = defaultdict(int, {0: 0, LAST_CODE_POINT + 1: 0})
            for bit in _bits(classes):
                for low, high in self._nfa.classes[bit.bit_length() - 1]:
                    toggles[low] ^= bit
                    toggles[high + 1] ^= bit
            spend(2 * len(toggles))
            symbol, blocks = 0, defaultdict(list)
            for low, end in pairwise(sorted(toggles)):
                symbol ^= toggles[low]
                blocks[symbol].append((low, end - 1))
            self._alphabets[classes] = [(symbol, tuple(pairs)) for symbol, pairs in blocks.items()]
        return self._alphabets[classes]

    def _place(self, trackers: Sequence[_Threads], symbol: int) -> _Place:
        """The place after a symbol.

        It is consulted while it is being filled. That is safe: a look-behind asks only about those inside it,
        and their trackers come first.
        """
        place = _Place()
        for start, threads in zip(self._nfa.trackers, trackers, strict=True):
            place.trackers.append(
                self._advance(threads, FOUND, symbol, place) | self._closure(start, FOUND, place)
            )
            place.classes |= self._classes(place.trackers[-1])
        return self._places.setdefault(tuple(place.trackers), place)

    def _advance(self, threads: _Threads, goal: int, symbol: int, after: _Place) -> _Threads:
        """What becomes of the threads when they read a symbol."""
        result: set[_Thread] = set()
        for state, conditions in threads:
            op = self._nfa.code[state]
            if state == FOUND:
                closure: Collection[_Thread] = [_CERTAIN]
            elif symbol & self._reads[state] and isinstance(op, Read):
                closure = self._closure(op.then, goal, after)
            else:
                continue
            spend(2 + len(closure) + 2 * len(conditions))
            left = self._advance_conditions(conditions, symbol, after)
            if left is not None:
                result.update([(target, own | left) for target, own in closure] if left else closure)
        spend(_COST_OF_STEP + len(threads))
        return _without_subsumed(result)

    def _advance_conditions(self, conditions: _Conditions, symbol: int, after: _Place) -> _Conditions | None:
        """The conditions that are still open after a symbol, or `None` if one has failed."""
        left = []
        for condition in conditions:
            key = (condition, symbol & condition.classes)
            if key not in after.advanced:
                threads = self._advance(condition.threads, condition.goal, symbol, after)
                after.advanced[key] = self._condition(threads, condition.goal, condition.negated)
            outcome = after.advanced[key]
            if outcome is False:
                return None
            if outcome is not True:
                left.append(outcome)
        return frozenset(left)

    def _condition(self, threads: _Threads, goal: int, negated: bool) -> _Condition | bool:
        """A condition is decided as soon as it can be: when no thread is left, or one is sure of its goal."""
        if not threads or _CERTAIN in threads:
            return bool(threads) != negated
        key = (threads, goal, negated)
        if key not in self._conditions:
            self._conditions[key] = _Condition(threads, goal, negated, self._classes(threads))
        return self._conditions[key]

    def _closure(self, start: int, goal: int, place: _Place, empty_rounds: int = 0) -> _Threads:
        """The threads that `start` leads to without reading. Those that reach `goal` are `FOUND`.

        `empty_rounds` counts the loops around the state whose current round has read nothing yet.
        """
        key = (start, goal, empty_rounds)
        if key not in place.closures:
            threads = set()
            pending = [(start, _FREE, empty_rounds)]
            seen = set(pending)
            while pending:
                state, conditions, rounds = pending.pop()
                if state in (goal, FINAL) or self._reads[state]:
                    threads.add((FOUND if state == goal else state, conditions))
                    continue
                steps = set(self._steps(state, conditions, rounds, goal, place)) - seen
                spend(_COST_OF_STEP + len(conditions))
                seen |= steps
                pending += steps
            place.closures[key] = _without_subsumed(threads)
        return place.closures[key]

    def _steps(
        self, state: int, conditions: _Conditions, rounds: int, goal: int, place: _Place
    ) -> list[tuple[int, _Conditions, int]]:
        op = self._nfa.code[state]
        if isinstance(op, Fork):
            return [(option, conditions, rounds) for option in op.options]
        if isinstance(op, Enter):
            return [(op.then, conditions, rounds + 1)]
        if isinstance(op, Leave):
            return [(op.if_empty, conditions, rounds - 1) if rounds else (op.then, conditions, 0)]
        assert not isinstance(op, Read)
        outcome = self._test(op, rounds, goal, place)
        if isinstance(outcome, bool):
            return [(op.then, conditions, rounds)] if outcome else []
        return [(op.then, conditions | {outcome}, rounds)]

    def _test(self, op: Ahead | Behind | Guard, rounds: int, goal: int, place: _Place) -> _Condition | bool:
        if isinstance(op, Ahead):
            return self._condition(self._closure(op.start, FOUND, place), FOUND, op.negated)
        if isinstance(op, Behind):
            matches = frozenset((FOUND, own) for state, own in place.trackers[op.tracker] if state == FINAL)
            return self._condition(matches, FOUND, op.negated)
        # A guard asks only whether its group's end can be reached, and preference does not change that.
        return op.goal == goal or self._condition(
            self._closure(op.start, op.goal, place, rounds), op.goal, True
        )


def _without_subsumed(threads: set[_Thread]) -> _Threads:
    """A thread without conditions makes the others at its state needless."""
    if _CERTAIN in threads:
        return frozenset([_CERTAIN])
    return frozenset((state, own) for state, own in threads if not own or (state, _FREE) not in threads)


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield mask & -mask
        mask &= mask - 1
