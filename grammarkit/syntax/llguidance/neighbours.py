"""Takes the conditions on the next byte out of rules, by choosing which texts may stand side by side.

Let `NAME` bar letters, and `value: NAME | "(" value ")"`. In `value ("+" | "and")` the right side is cut by
its first byte, and the left side is narrowed for each part:

    value "+" | value' "and"        value': "(" value ")"

So a *variant* of a term has the bytes with which it may begin, and the bars with which it may not end. Both
are cut down to what the term can have at all. Most variants are then the whole term, which keeps its shape.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from grammarkit.core import Expr, Pool
from grammarkit.expressions.meter import spend
from grammarkit.syntax.llguidance.automata import beginning_with, union
from grammarkit.syntax.rules.analysis import nullable_nodes
from grammarkit.syntax.rules.nodes import (
    EMPTY_TEXT,
    NO_TEXT,
    Compiled,
    choice,
    repeat,
    series,
    walk,
    with_children,
)
from grammarkit.syntax.tree import Choice, Node, Reference, Repeat, Series, fold

_ANY = -1  # as the first bytes of a variant: any, and the empty text too
_COST_OF_TERM = 6
_COST_OF_VARIANT = 12


class Span(Node):
    """A leaf with some texts, none of them empty, after which the bytes `barred` may not come.

    Without `texts` it cannot be cut, and stands only where all of its `first` may. Those may be any marks.
    """

    def __init__(self, leaf: Node, texts: Expr | None, first: int, barred: int) -> None:
        self.leaf = leaf
        self.texts = texts
        self.first = first
        self.barred = barred


class _Variant(Node):
    """`banned` has a bit for each bar. The empty text is among its texts only if `first` is `_ANY`."""

    def __init__(self, term: Node, first: int, banned: int) -> None:
        self.term = term
        self.first = first
        self.banned = banned


def without_bars(pool: Pool, bodies: Mapping[str, Node], roots: Sequence[str]) -> dict[str, Node]:
    """Rules over the leaves, whose `roots` have the texts in which no span is followed by what it bars."""
    if any(isinstance(node, Span) and node.barred for node in walk(bodies.values())):
        return _Neighbours(pool, bodies).rules(roots)
    known: dict[Node, Node] = {}

    def plain(node: Node, parts: list[Node]) -> Node:
        return node.leaf if isinstance(node, Span) else with_children(node, parts)

    return {name: fold(body, plain, known) for name, body in bodies.items()}


def last_bars(pool: Pool, bodies: Mapping[str, Node], names: Iterable[str]) -> list[int]:
    """For each of some rules, the bytes that a text of it may bar."""
    return list(map(_Neighbours(pool, bodies).bars_after, names))


def _in_pairs(node: Node, parts: list[Node]) -> Node:
    spend(_COST_OF_TERM * (1 + len(parts)))
    if not isinstance(node, Series) or len(parts) <= 2:
        return with_children(node, parts)
    rest = parts[-1]
    for part in reversed(parts[:-1]):
        rest = series([part, rest])
    return rest


class _Neighbours:
    def __init__(self, pool: Pool, bodies: Mapping[str, Node]) -> None:
        self._pool = pool
        known: dict[Node, Node] = {}
        self._bodies = {name: fold(body, _in_pairs, known) for name, body in bodies.items()}
        self._nullable = nullable_nodes(self._bodies)
        self._terms = list(walk(self._bodies.values()))
        spans = [term for term in self._terms if isinstance(term, Span)]
        self._bars = list(dict.fromkeys(span.barred for span in spans if span.barred))
        bits = {barred: 1 << number for number, barred in enumerate(self._bars)}
        self._first = self._spread({span: span.first for span in spans}, 0)
        self._last = self._spread({span: bits.get(span.barred, 0) for span in spans}, -1)
        self._interned = cache(_Variant)
        self._cuts = cache(self._cut)
        self._after_one = cache(self._find_after_one)
        self._recipes: dict[Node, Callable[[list[Node]], Node]] = {}
        self._loops: dict[Node, Node] = {}  # the call of each loop that has become a rule
        self._names: dict[Node, str] = {}
        self._pending: list[tuple[str, Node]] = []

    def rules(self, roots: Sequence[str]) -> dict[str, Node]:
        rules: dict[str, Node] = {}
        known: dict[Node, Node] = {}
        for root in roots:
            self._pending.append((root, self._variant(self._bodies[root], _ANY, 0)))
        for name, body in self._pending:
            rules[name] = fold(body, lambda node, parts: self._recipes.pop(node)(parts), known, self._plan)
        return rules

    def bars_after(self, name: str) -> int:
        last = self._last[self._bodies[name]]
        return union(barred for number, barred in enumerate(self._bars) if last >> number & 1)

    def _spread(self, seeds: dict[Node, int], side: int) -> dict[Node, int]:
        """For each term, the union of the sets of the spans that can stand first in it, or last."""
        parents = defaultdict(list)
        for term in self._terms:
            parts = [self._bodies[term.name]] if isinstance(term, Reference) else term.children
            if isinstance(term, Series) and parts and parts[side] not in self._nullable:
                parts = [parts[side]]
            for part in parts:
                parents[part].append(term)
        sets = defaultdict(int, seeds)
        changed = list(seeds)
        for term in changed:
            spend(1 + len(parents[term]))
            for parent in parents[term]:
                if sets[term] & ~sets[parent]:
                    sets[parent] |= sets[term]
                    changed.append(parent)
        return sets

    def _variant(self, term: Node, first: int, banned: int) -> _Variant:
        if first != _ANY:
            first &= self._first[term]
            first = _ANY if first == self._first[term] and term not in self._nullable else first
        return self._interned(term, first, banned & self._last[term])

    def _cut(self, last: int, first: int) -> dict[int, int]:
        """The bytes `first`, by which of the bars `last` they run into."""
        parts = {0: first}
        for number, barred in enumerate(self._bars):
            if last >> number & 1 and barred & first:
                spend(len(parts))
                hit = {banned | 1 << number: members & barred for banned, members in parts.items()}
                missed = {banned: members & ~barred for banned, members in parts.items()}
                parts = {banned: members for banned, members in (missed | hit).items() if members}
        return parts

    def _clashes(self, left: Node, right: Node) -> bool:
        return any(self._cuts(self._last[left], self._first[right]))

    def _call(self, name: str, body: _Variant) -> Reference:
        if body not in self._names:
            is_whole = body.first == _ANY and not body.banned
            self._names[body] = name if is_whole else self._fresh(f"%{name}'{len(self._names)}")
            self._pending.append((self._names[body], body))
        return Reference(self._names[body])

    def _fresh(self, name: str) -> str:
        """The rules may have been through here before."""
        return name + "'" * (name in self._bodies)

    def _plan(self, variant: Node) -> Sequence[Node]:
        """The variants that one is made of. How to join them is put by."""
        assert isinstance(variant, _Variant)
        parts, self._recipes[variant] = self._parts(variant.term, variant.first, variant.banned)
        spend(_COST_OF_VARIANT + 2 * len(parts))
        return parts

    def _parts(self, term: Node, first: int, banned: int) -> tuple[list[Node], Callable[[list[Node]], Node]]:
        if first == 0 or (isinstance(term, Span) and banned):
            return [], lambda _: NO_TEXT
        if isinstance(term, Span):
            if first == _ANY:
                return [], lambda _: term.leaf
            if (texts := term.texts) is None:
                return [], lambda _: NO_TEXT
            return [], lambda _: Compiled(self._beginning_with(texts, first), nullable=False)
        if isinstance(term, Reference):
            return [], lambda _: self._call(term.name, self._variant(self._bodies[term.name], first, banned))
        if isinstance(term, Choice) or not term.children:
            options: list[Node] = [self._variant(option, first, banned) for option in term.children]
            return options, lambda parts: with_children(term, parts)
        if isinstance(term, Series):
            left, right = term.children
            passes_on = right in self._nullable and banned & self._last[left]
            if first == _ANY and not passes_on and not self._clashes(left, right):
                return [self._variant(left, _ANY, 0), self._variant(right, _ANY, banned)], _joined
            return self._pair(term, left, right, first, banned, left in self._nullable)
        assert isinstance(term, Repeat)
        item = term.item
        if first == _ANY and (term.high == 1 or not (banned or self._clashes(item, item))):
            return [self._variant(item, _ANY, banned)], lambda parts: with_children(term, parts)
        return self._pair(term, item, self._after_one(term), first, banned, False)

    def _pair(
        self, term: Node, left: Node, right: Node, first: int, banned: int, may_skip: bool
    ) -> tuple[list[Node], Callable[[list[Node]], Node]]:
        """`left right`, cut by the first byte of `right`. If `may_skip`, `left` may be empty."""
        has_empty = first == _ANY and term in self._nullable
        first &= self._first[term]
        pairs: list[Node] = []
        for hit, members in self._cuts(self._last[left], self._first[right]).items():
            pairs += [self._variant(left, first, hit), self._variant(right, members, banned)]
        alone = [self._variant(left, first, banned)] if right in self._nullable else []
        skipped = [self._variant(right, first, banned)] if may_skip else []

        def join(parts: list[Node]) -> Node:
            rests: dict[Node, list[Node]] = defaultdict(list)
            for head, rest in zip(parts[: len(pairs) : 2], parts[1 : len(pairs) : 2], strict=True):
                rests[head].append(rest)
            if alone:
                rests[parts[len(pairs)]].append(EMPTY_TEXT)
            options = [series([head, choice(found)]) for head, found in rests.items()]
            return choice([*options, *parts[len(pairs) + len(alone) :], *[EMPTY_TEXT] * has_empty])

        return [*pairs, *alone, *skipped], join

    def _find_after_one(self, term: Repeat) -> Node:
        """What is left of a count after an item that is not empty. A loop is a rule, which it may call."""
        if term in self._loops:
            return self._loops[term]
        low = 0 if term.item in self._nullable else max(term.low - 1, 0)
        rest = repeat(term.item, low, term.high and term.high - 1)
        made = [] if rest is EMPTY_TEXT or rest is term.item else [rest]
        if term.high is None and low == 0:
            name = self._fresh(f"%loop{len(self._bodies)}")
            self._bodies[name], self._loops[rest] = rest, Reference(name)
            rest = self._loops[rest]
            made.append(rest)
        for node in made:
            self._first[node], self._last[node] = self._first[term], self._last[term]
        self._nullable.update([rest, *made] if low == 0 else [])
        return rest

    def _beginning_with(self, texts: Expr, first: int) -> Expr:
        spend(_COST_OF_VARIANT)
        kept = beginning_with(self._pool, texts, first)
        return self._pool.lexeme(kept) if kept != texts and self._pool.is_regular(kept) else kept


def _joined(parts: Iterable[Node]) -> Node:
    """A pair, as flat as it was written, which matters to the choice of lexemes."""
    left, right = parts
    return series(
        [left, *(right.children if isinstance(right, Series) and len(right.children) < 50 else [right])]
    )
