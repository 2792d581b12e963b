"""Parametric rules that say "each of these at most once, in any order" become the core's `Members`.

    p::_: "a" x p::set_bit(0) %if bit_clear(0) | "b" y p::set_bit(1) %if bit_clear(1) | "" %if is_ones([0:2])

Each entry begins with a text of its own, its key. The entries may also go on to a second rule, which has the
way out and `"," p::_`. The lexer is worked out for a loop over the entries, in which the keys that are used
up are rivals still, and then the loop is replaced.

An entry that does not test its bit may come again, so the same shape says "each of these at least once".
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from grammarkit.core import Expr, Pool
from grammarkit.syntax.llguidance.automata import NO_BYTE, byte_bits, union
from grammarkit.syntax.llguidance.gaps import Lexeme
from grammarkit.syntax.llguidance.greedy import Greedy
from grammarkit.syntax.llguidance.neighbours import Span, last_bars
from grammarkit.syntax.llguidance.nodes import Application, Conditional, Count
from grammarkit.syntax.rules.nodes import EMPTY_TEXT, Compiled, choice, repeat, series, walk
from grammarkit.syntax.tree import Choice, Node, Reference, Series

_FEWEST_ENTRIES = 6  # Fewer are quick as plain rules, which the lexer follows exactly.
_ALL = 2**64 - 1
_MOST_OPENED = 20


class NoList(Exception):
    """The rule has another shape, or its keys have rivals that matter."""


class List(NamedTuple):
    loop: str
    """The name of its rule. Entry `n` has the tail `{loop}.{n}`, and `{loop}.` is the separator."""
    keys: dict[bytes, Lexeme]
    """As they stand after another entry."""
    required: list[int]
    repeating: list[int]
    low: int
    high: int


class _Way(NamedTuple):
    """An alternative: its parts, and then perhaps a call of `rule` that sets the bits `adds`."""

    parts: list[Node]
    counts: tuple[Count, ...]
    rule: str | None
    adds: int


def as_loop(pool: Pool, bodies: Mapping[str, Node], name: str) -> tuple[List, dict[str, Node]]:
    """The list that a rule is when it is given 0, and rules for that with a loop in its place."""
    ways = _ways(bodies[name])
    entries, others = [way for way in ways if way.adds], [way for way in ways if not way.adds]
    bits = union(way.adds for way in entries)
    targets = {way.rule for way in entries}
    if len(entries) < _FEWEST_ENTRIES or len(entries) != bits.bit_count() or len(targets) > 1:
        raise NoList
    separator = _Way([], (), name, 0)
    if targets != {name}:
        rest = _ways(bodies[str(entries[0].rule)])
        if others or len(rest) != 2 or any(way.adds for way in rest):
            raise NoList
        *others, separator = sorted(rest, key=lambda way: way.rule is not None)
    if [way.rule for way in others] != [None] or separator.rule != name:
        raise NoList
    # The count before an entry, and before a separator.
    clear = union(way.adds for way in entries for count in way.counts if count.bits & bits == way.adds)
    before = {_bounds(way.counts, bits, way.adds & clear) for way in entries}
    joins, (required, low, high) = _bounds(separator.counts, bits, 0), _bounds(others[0].counts, bits, 0)
    if len(before) > 1 or any(needed or least for needed, least, _ in [*before, joins]):
        raise NoList
    most = min(before.pop()[2], joins[2])
    repeating = [n for n, way in enumerate(entries) if not way.adds & clear]
    if repeating and most < min(high, len(entries)):  # In the core it could come again even in a full list.
        raise NoList
    high = min(high, most + 1)
    split = [_with_key(pool, bodies, way.parts) for way in entries]
    keys = {text: key.copy() for text, key, _ in split}
    if len(keys) < len(entries) or high < max(low, required.bit_count(), 1):
        raise NoList
    loop = f"%%{name}"

    def entry(lexemes: list[Lexeme]) -> Node:
        return choice(series([key, Reference(f"{loop}.{n}")]) for n, key in enumerate(lexemes))

    later = series([Reference(f"{loop}."), entry(list(keys.values()))])
    may_be_empty = targets == {name} and not required and low == 0
    rules = {f"{loop}.{n}": tail for n, (_, _, tail) in enumerate(split)} | {
        f"{loop}.": series(separator.parts),
        loop: series([entry([key.copy() for _, key, _ in split]), repeat(later, 0, None)]),
        f"{name}::0x0": series([repeat(Reference(loop), int(not may_be_empty), 1), *others[0].parts]),
    }
    needed = [n for n, way in enumerate(entries) if way.adds & required]
    return List(loop, keys, needed, repeating, low, high), rules


def _ways(body: Node) -> list[_Way]:
    ways = []
    for option in body.children if isinstance(body, Choice) else [body]:
        item, counts = (
            (option.children[0], option.test.counts) if isinstance(option, Conditional) else (option, ())
        )
        parts, rule, adds = _parts(item), None, 0
        if parts and isinstance(call := parts[-1], Application) and call.needs_parameter:
            parts, rule, adds = parts[:-1], call.name, call.argument(0)
            # Of all the arguments, only those that set bits leave these two values as they are.
            if call.argument(adds) != adds or call.argument(_ALL) != _ALL or adds.bit_count() > 1:
                raise NoList
        if counts is None or any(map(_needs_parameter, walk(parts))):
            raise NoList
        ways.append(_Way(parts, counts, rule, adds))
    return ways


def _parts(node: Node) -> list[Node]:
    return list(node.children) if isinstance(node, Series) else [node]


def _needs_parameter(node: Node) -> bool:
    return isinstance(node, Conditional) or (isinstance(node, Application) and node.needs_parameter)


def _bounds(counts: tuple[Count, ...], bits: int, clear: int) -> tuple[int, int, int]:
    """Which of the `bits` must be set, and how many at least and at most. Just `clear` must be clear."""
    ones, zeros, low, high = 0, 0, 0, bits.bit_count()
    for count in counts:
        own = count.bits & bits  # No other bit is ever set.
        if count.low == own.bit_count() <= count.high:
            ones |= own
        elif count.low == count.high == 0:
            zeros |= own
        elif own == bits:
            low, high = max(low, count.low), min(high, count.high)
        else:
            raise NoList
    if zeros != clear:
        raise NoList
    return ones, low, high


def _with_key(pool: Pool, bodies: Mapping[str, Node], parts: list[Node]) -> tuple[bytes, Lexeme, Node]:
    """The one text with which an entry begins, its lexeme, and the rest."""
    for first in (parts[0] for _ in range(_MOST_OPENED) if parts):
        if isinstance(first, Lexeme):
            if first.terminal.kind == "greedy" and len(texts := pool.texts(first.terminal.texts, 2)) == 1:
                return texts[0], first, series(parts[1:])
        elif isinstance(first, Series) or (isinstance(first, Reference) and type(first) is Reference):
            parts = [*_parts(bodies[first.name] if isinstance(first, Reference) else first), *parts[1:]]
    raise NoList


def as_members(
    pool: Pool, greedy: Greedy, rules: dict[str, Node], loop: str, body: Node, found: List
) -> dict[str, Expr]:
    """Replaces the rule `loop` among the `rules` over spans. `body` is what it was over lexemes.

    Returns the new rules that the list calls, each with the call that is yet to be defined.
    """
    later = list(found.keys.values())
    firsts = {node.terminal: node for node in walk([body]) if isinstance(node, Lexeme) and node not in later}
    opening, going_on = greedy.as_keys([firsts[key.terminal] for key in later]), greedy.as_keys(later)
    if opening is None or going_on is None:
        raise NoList
    first = byte_bits(key[0] for key in found.keys)
    tails = [f"{loop}:{n}" for n in range(len(later))]
    for n, (name, one, other) in enumerate(zip(tails, opening[1], going_on[1], strict=True)):
        rules[name] = series([_mark(NO_BYTE, one | other), Reference(f"{found.loop}.{n}")])
    # The separator does not know its neighbours, so it must suit them all.
    ends = last_bars(pool, rules, tails)
    between = series([Reference(f"{found.loop}."), going_on[0]])
    cuts = (node.barred & first for node in walk(rules.values()) if isinstance(node, Span))
    if len(set(ends)) > 1 or set(cuts) - {0, first}:
        if going_on[0] is EMPTY_TEXT:
            raise NoList
        greedy.doubts.of_rivals(later)
    rules[f"{loop}:"] = series([_mark(NO_BYTE, union(ends)), between, _mark(first, 0)])
    calls = {name: pool.rule() for name in [*tails, f"{loop}:"]}
    *parts, separator = calls.values()
    members = pool.members(
        list(found.keys),
        parts,
        found.required,
        separator,
        False,
        low=found.low,
        high=found.high,
        repeating=found.repeating,
    )
    rules[loop] = series([opening[0], Span(Compiled(members, nullable=False), None, first, union(ends))])
    return calls


def _mark(first: int, barred: int) -> Node:
    """No text, in the place of a neighbour."""
    return Span(EMPTY_TEXT, None, first, barred)
