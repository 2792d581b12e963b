"""From the tree of a regex to a regular expression of the core.

There are three ways, and the first that fits is taken. The first two never unroll a count.

1. Without assertions, each node is one constructor of the pool.
2. Assertions outside every loop cut the pattern into a sequence. `^` leaves nothing of what stands before it,
   and `$` nothing of what follows. A look-ahead restricts what follows it: `x(?=y)z` is `x` and then the
   texts of `z` that begin with `y`. A look-behind does the same for what precedes it.
3. The `Explorer` decides all else.

A pattern that looks around first has its length taken out (see `lengths`).
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, product
from math import prod
from operator import mul
from typing import NamedTuple

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.expressions.meter import spend
from grammarkit.expressions.ranges import Ranges
from grammarkit.limits import Limits
from grammarkit.syntax.regex.anchors import ANY_CHARACTER, ANY_TEXT, END, START
from grammarkit.syntax.regex.explorer import Explorer, Spell
from grammarkit.syntax.regex.lengths import measured, run_in
from grammarkit.syntax.rules.nodes import (
    above_word_lists,
    children_of,
    is_word_list,
    joined,
    literal,
    word_list,
)
from grammarkit.syntax.tree import Anchor, Atomic, Characters, Choice, Look, Node, Repeat, Series, Text, fold

_MOST_SEQUENCES = 64
_COST_OF_LOOK = 50

# One way through a pattern: expressions, with the assertions between them.
_Sequence = tuple[Expr | Look, ...]
# What a node comes to: an expression, or its ways, or `None` if it needs the explorer.
_Lowered = Expr | list[_Sequence] | None


def utf8(pool: Pool, ranges: Ranges) -> Expr:
    return pool.characters(ranges)


class Bounded(NamedTuple):
    """The texts of `expr` that have `low` to `high` characters."""

    expr: Expr
    low: int = 0
    high: int | None = None


def compile_tree(
    pool: Pool, tree: Node, limits: Limits, *, search: bool = False, spell: Spell | None = None
) -> Expr:
    lowering = _Lowering(pool, spell, limits)
    if not lowering.looks_around(tree):
        return lowering.texts(tree, search)
    options = tree.children if isinstance(tree, Choice) and len(tree.children) <= _MOST_SEQUENCES else [tree]
    return pool.alt([lowering.limited(lowering.bounded(option, search)) for option in options])


def compile_bounded(pool: Pool, tree: Node, limits: Limits, *, search: bool, spell: Spell | None) -> Bounded:
    """The same for a caller who will intersect it, and so wants any length apart."""
    return _Lowering(pool, spell, limits).bounded(tree, search)


class _Lowering:
    def __init__(self, pool: Pool, spell: Spell | None, limits: Limits) -> None:
        self._pool = pool
        self._spell = spell
        self._limits = limits
        self._spelt: dict[Ranges, Expr] = {}
        self._lowered: dict[Node, _Lowered] = {START: [(START,)], END: [(END,)]}

    def looks_around(self, tree: Node) -> bool:
        """Whether it has any assertion but `^` and `$`."""
        lowered = self._fold(tree)
        return lowered is None or any(
            isinstance(item, Look) and item not in (START, END) for way in _ways(lowered) for item in way
        )

    def bounded(self, tree: Node, search: bool) -> Bounded:
        """Each look-ahead at the start is a language of its own. Only their intersection is large."""
        tree, looks, low, high = measured(tree, search)
        expr = self.texts(tree, search)
        for look in looks:
            spend(_COST_OF_LOOK)
            wanted = self.texts(Series([look.item, ANY_TEXT]), search=False)
            expr = (self._pool.subtract if look.negated else self._pool.intersect)(expr, wanted)
        return Bounded(expr, low, high) if high is None or low <= high else Bounded(NOTHING)

    def limited(self, bounded: Bounded) -> Expr:
        expr, low, high = bounded
        if not low and high is None:
            return expr
        return self._pool.limit_length(expr, self._character(ANY_CHARACTER.ranges), low, high)

    def texts(self, tree: Node, search: bool) -> Expr:
        if (expr := self._structural(tree, search)) is not None:
            return expr
        if search:
            tree = Series([ANY_TEXT, tree, ANY_TEXT])
        explorer = Explorer([tree], self._limits)
        dfa = explorer.explore(tree, explorer.beginning)
        return dfa.texts(
            self._pool, (context for context in dfa.endings if context.can_end), self._spell or utf8
        )

    def _fold(self, tree: Node) -> _Lowered:
        return fold(
            tree, self._lower, self._lowered, above_word_lists if self._spell is None else children_of
        )

    def _structural(self, tree: Node, search: bool) -> Expr | None:
        if (lowered := self._fold(tree)) is None:
            return None
        options = []
        for sequence in _ways(lowered):
            if (option := self._resolve(sequence, search, search)) is None:
                return None
            options.append(option)
        return self._pool.alt(options)

    def _character(self, ranges: Ranges) -> Expr:
        if ranges not in self._spelt:
            self._spelt[ranges] = (self._spell or utf8)(self._pool, ranges) if ranges else NOTHING
        return self._spelt[ranges]

    @cached_property
    def _any_text(self) -> Expr:
        return self._pool.repeat(self._character(ANY_CHARACTER.ranges), 0, None)

    def _lower(self, node: Node, parts: list[_Lowered]) -> _Lowered:
        pool = self._pool
        if isinstance(node, Characters):
            return self._character(node.ranges)
        if isinstance(node, Text):
            if self._spell is None:
                return literal(pool, node.value)
            spend(len(node.value))
            return pool.concat([self._character(((code, code),)) for code in map(ord, node.value)])
        if not parts and is_word_list(node):
            return word_list(pool, node)
        if isinstance(node, Anchor):
            return parts[0]
        if None in parts or isinstance(node, Atomic):
            return None
        if isinstance(node, Look):
            return [(node,)]
        exprs = [part for part in parts if isinstance(part, int)]
        if len(exprs) < len(parts):
            return self._distribute(node, [_ways(part) for part in parts if part is not None])
        return joined(pool, node, exprs)

    def _distribute(self, node: Node, parts: list[list[_Sequence]]) -> _Lowered:
        """The ways through a node that holds assertions."""
        spend(sum(map(len, parts)))
        if isinstance(node, Choice):
            return [way for ways in parts for way in ways]
        if isinstance(node, Repeat):
            if node.high != 1:
                return None
            return parts[0] if node.low else [*parts[0], ()]
        if any(count > _MOST_SEQUENCES for count in accumulate(map(len, parts), mul)):
            return None
        spend(prod(map(len, parts)) * sum(max(map(len, ways)) for ways in parts))
        return [tuple(item for way in chosen for item in way) for chosen in product(*parts)]

    def _resolve(self, sequence: _Sequence, open_before: bool, open_after: bool) -> Expr | None:
        """The texts of a sequence, with any text allowed on its open sides."""
        items = list(sequence)
        for edge, is_open in ((START, open_before), (END, open_after)):
            # Each edge is dealt with at the end of the list, where it is cheap to cut.
            items.reverse()
            if edge not in items:
                items += [self._any_text] if is_open else []
                continue
            cut = items.index(edge)
            beyond = [item for item in items[cut:] if item is not edge]
            if any(isinstance(item, int) and not self._pool.is_nullable(item) for item in beyond):
                return NOTHING
            items[cut:] = [item for item in beyond if isinstance(item, Look)]
        return self._restrict(items)

    def _restrict(self, items: list[Expr | Look]) -> Expr | None:
        """Apply the look-arounds. One that is inside the stretch that another one restricts cannot be."""
        places = [index for index, item in enumerate(items) if isinstance(item, int)]
        first, last = (places[0], places[-1] + 1) if places else (len(items), len(items))
        middle = items[first:last]
        split = next(
            (i for i, item in enumerate(middle) if isinstance(item, Look) and item.ahead), len(middle)
        )
        before = self._sweep(middle[:split], ahead=False)
        after = self._sweep(middle[split:][::-1], ahead=True)
        if before is None or after is None:
            return None
        whole = self._sweep([self._pool.concat([before, after]), *items[last:]], ahead=False)
        return None if whole is None else self._sweep([whole, *items[:first][::-1]], ahead=True)

    def _sweep(self, items: Sequence[Expr | Look], *, ahead: bool) -> Expr | None:
        """Join items that come in order, or in reverse for look-aheads: each look faces those seen."""
        seen: list[Expr] = []
        for item in items:
            if isinstance(item, int):
                seen.append(item)
                continue
            faced = self._face(self._pool.concat(seen[::-1] if ahead else seen), item, ahead)
            if faced is None:
                return None
            seen = [faced]
        return self._pool.concat(seen[::-1] if ahead else seen)

    def _face(self, texts: Expr, look: Look, ahead: bool) -> Expr | None:
        """The texts that satisfy a look-around which stands right before them, or right after."""
        if look.ahead != ahead:
            return None
        spend(_COST_OF_LOOK)
        if not look.negated and (found := run_in(look)) and found[1]:
            run = found[0]
            unit = self._lowered[run.item]
            assert isinstance(unit, int)
            texts = self._pool.intersect(texts, self._pool.repeat(unit, 0, None))
            return self._pool.limit_length(texts, unit, run.low, run.high)
        body = self._lowered[look.item]
        assert body is not None
        edge = END if ahead else START
        ways = _ways(body)
        if any(isinstance(item, Look) and item is not edge for way in ways for item in way):
            return None
        options = [self._resolve(way, not ahead, ahead) for way in ways]
        wanted = self._pool.alt([option for option in options if option is not None])
        return (self._pool.subtract if look.negated else self._pool.intersect)(texts, wanted)


def _ways(lowered: Expr | list[_Sequence]) -> list[_Sequence]:
    return [(lowered,)] if isinstance(lowered, int) else lowered
