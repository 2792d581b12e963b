"""Free text that a trigger interrupts.

A dispatch is `free (trigger body free)*`, where `free` holds no trigger and no excluded string. `free` is the
Aho-Corasick automaton of those patterns less the states in which one has been seen, read over whole
characters. It is one lexeme, so its masks are cached per vocabulary.

A pattern must not hide in the seam between `free` and a trigger either. With the triggers `ab` and `b`, the
text `ab` may not be read as the free text `a` and the trigger `b`, or it would escape the body of `ab`. So
each trigger has the set of states from which it may start: of two overlapping triggers the one that starts
first wins, and an excluded string wins over any trigger.

Free text takes no special token. A special token is accepted only as part of a route's fixed text, so writing
it commits to that route, even where its letters alone would be just the beginning of a trigger.
"""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.errors import GrammarError, Location, limit_error
from grammarkit.expressions.built import Built
from grammarkit.expressions.cache import cached_part
from grammarkit.expressions.markers import marked_texts
from grammarkit.expressions.meter import spend
from grammarkit.expressions.ranges import EVERYTHING, complement, ranges_of
from grammarkit.expressions.token_labels import Token, token_expr
from grammarkit.limits import Limits

_COST_OF_MOVE = 6
_MOST_STATES_KEPT = 200


class Route(NamedTuple):
    """Once `trigger` has been written, `rest` follows, then `body`. A marker may span `trigger + rest`."""

    trigger: str
    body: Expr
    rest: str = ""


class _Scanner:
    """The Aho-Corasick automaton of some patterns.

    A state stands for the longest end of the text so far that begins a pattern; 0 stands for none.
    """

    def __init__(self, patterns: Iterable[str], limits: Limits) -> None:
        self._limits = limits
        self._patterns = frozenset(patterns)
        self._depth = [0]  # how many characters the state stands for
        self._found = [0]  # the length of the longest pattern that ends here, or 0
        self._moves: list[dict[str, int]] = [{}]  # any other character leads to state 0
        for pattern in sorted(self._patterns):
            self._add(pattern)
        self._add_fallbacks()
        self._clean = self._clean_states()

    def _add(self, pattern: str) -> None:
        if not pattern:
            raise GrammarError("a trigger or an excluded string cannot be empty")
        spend(len(pattern))
        state = 0
        for depth, character in enumerate(pattern, 1):
            state = self._moves[state].setdefault(character, len(self._moves))
            if state == len(self._moves):
                if state >= self._limits.states:
                    raise limit_error("states", state + 1, self._limits.states)
                self._depth.append(depth)
                self._found.append(0)
                self._moves.append({})
        self._found[state] = len(pattern)

    def _add_fallbacks(self) -> None:
        """Give each state of the trie the moves and finds of its longest suffix, shallow ones first."""
        queue = deque((state, 0) for state in self._moves[0].values())
        while queue:
            state, suffix = queue.popleft()
            inherited = self._moves[suffix]
            queue.extend((child, inherited.get(letter, 0)) for letter, child in self._moves[state].items())
            self._moves[state] = inherited | self._moves[state]
            self._found[state] = self._found[state] or self._found[suffix]
            spend(2 + len(self._moves[state]) // 8)

    def _clean_states(self) -> list[int]:
        """The states that a text without any pattern can reach."""
        states = [0]
        for state in states:
            children = (s for s in self._moves[state].values() if self._depth[s] > self._depth[state])
            states.extend(child for child in children if not self._found[child])
        return states

    def blocked_states(self, triggers: Iterable[str]) -> dict[str, frozenset[int]]:
        """For each trigger, the states in which writing it would complete a pattern that began earlier."""
        carried_on = defaultdict(list)
        for state in self._clean:
            spend(1 + len(self._moves[state]) // 4)
            for character, target in self._moves[state].items():
                if self._depth[target] > 1:
                    carried_on[character].append(state)
        return {
            trigger: frozenset(state for state in carried_on[trigger[0]] if self._straddles(state, trigger))
            for trigger in triggers
        }

    def _straddles(self, state: int, text: str) -> bool:
        """Whether writing `text` in this state completes a pattern that began before it.

        A state stands for the last `depth` characters. Once those all lie inside `text`, no pattern that
        began earlier is alive, and so the rest need not be read.
        """
        for written, character in enumerate(text, 1):
            spend(1)
            state = self._moves[state].get(character, 0)
            if self._found[state] > written or self._depth[state] <= written:
                return self._found[state] > written
        return False

    def finds_any(self, text: str) -> bool:
        state = 0
        for character in text:
            state = self._moves[state].get(character, 0)
            if self._found[state]:
                return True
        return False

    def clean_texts(self, pool: Pool, blocked: frozenset[int] = frozenset()) -> Expr:
        """The texts that hold no pattern and do not end in a blocked state."""
        spend(_COST_OF_MOVE * sum(2 + len(self._moves[state]) for state in self._clean))
        build = partial(self._explored, blocked)
        is_small = len(self._moves) <= _MOST_STATES_KEPT
        built = cached_part((self._patterns, blocked, self._limits), build) if is_small else build()
        return pool.include(built.pool, built.root)

    def _explored(self, blocked: frozenset[int]) -> Built:
        """Each clean state becomes a rule that calls the next one last, and the core makes a DFA of those.

        A move to a state in which a pattern ends has no rule to call, which is all that forbids the pattern.
        """
        pool = Pool(self._limits)
        rules = {state: pool.rule() for state in self._clean}
        for state, rule in rules.items():
            moves = self._moves[state]
            options = [pool.concat([pool.characters(complement(ranges_of(moves))), rules[0]])]
            for character, target in moves.items():
                if target in rules:
                    options.append(pool.concat([pool.literal(character.encode()), rules[target]]))
            pool.define(rule, pool.alt(options if state in blocked else [*options, EMPTY]))
        return Built(pool, pool.dfa(rules[0]))


def free_text(
    pool: Pool,
    excludes: Iterable[str],
    limits: Limits,
    *,
    max_chars: int | None = None,
    before: Iterable[str] = (),
) -> Expr:
    """Any text that holds none of the strings. It is regular, and not yet wrapped in a lexeme.

    Nor does one begin in it and end in a marker of `before` that follows: `a=` is no text before `==`.
    """
    scanner = _Scanner(excludes, limits)
    texts = scanner.clean_texts(pool, frozenset().union(*scanner.blocked_states(before).values()))
    if max_chars is None:
        return texts
    return pool.limit_length(texts, pool.characters(EVERYTHING), 0, max_chars)


def text_dispatch(
    pool: Pool,
    routes: Sequence[Route],
    limits: Limits,
    *,
    excludes: Sequence[str] = (),
    loop: bool = True,
) -> Expr:
    """Free text in which each trigger commits to one of its routes.

    With `loop`, free text resumes after a route; without, the first route ends the text.
    """
    triggers = dict.fromkeys(route.trigger for route in routes)
    scanner = _Scanner([*triggers, *excludes], limits)
    blocked = scanner.blocked_states(triggers)
    excluded = _Scanner(excludes, limits)
    # Nearly always no state is blocked, so that there is one group, and one lexeme before all the triggers.
    groups: dict[frozenset[int], list[tuple[str, Expr]]] = defaultdict(list)
    writable = {trigger for trigger in triggers if not excluded.finds_any(trigger)}
    for trigger, body, rest in routes:
        if trigger in writable:
            groups[blocked[trigger]].append((trigger + rest, body))
    free = pool.lexeme(scanner.clean_texts(pool))
    taken = {
        pool.lexeme(scanner.clean_texts(pool, states)) if states else free: marked_texts(pool, openings)
        for states, openings in groups.items()
    }
    return _alternate(pool, free, taken, loop=loop)


def token_dispatch(
    pool: Pool,
    routes: Sequence[tuple[Token, Expr]],
    *,
    excludes: Sequence[Token] = (),
    loop: bool = True,
    location: Location | None = None,
) -> Expr:
    """`text_dispatch` for whole tokens: each route is a trigger token and the body that follows it."""
    unfree = [*(trigger for trigger, _ in routes), *excludes]
    free = pool.repeat(token_expr(pool, unfree, negated=True, location=location), 0, None)
    taken = [pool.concat([token_expr(pool, [trigger], location=location), body]) for trigger, body in routes]
    return _alternate(pool, free, {free: pool.alt(taken)}, loop=loop)


def _alternate(pool: Pool, free: Expr, taken: dict[Expr, Expr], *, loop: bool) -> Expr:
    """Free text and routes in turn. `taken` maps each kind of free text to the routes that may follow it."""

    def stretch(then: Expr) -> Expr:
        following = {before: pool.concat([routes, then]) for before, routes in taken.items()}
        following[free] = pool.alt([following.get(free, NOTHING), EMPTY])
        return pool.alt([pool.concat([before, after]) for before, after in following.items()])

    resumed = EMPTY
    if loop:
        resumed = pool.rule()
        pool.define(resumed, stretch(resumed))
    return stretch(resumed)
