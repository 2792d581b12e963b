"""Threads the contexts that terminals leave through the rules, so that each terminal meets the one before it.

Every term becomes a matrix: entry `(i, j)` is its texts that lead from context `i` to context `j`. A series
is a product of matrices, and a choice a sum. Nearly every grammar has one context, and then keeps its shape.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from grammarkit.syntax.lark.terminals import Terminals
from grammarkit.syntax.rules.nodes import EMPTY_TEXT, NO_TEXT, choice, repeat, series
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Choice, Node, Reference, Repeat, Series, fold

ROOT = "%root"
IN_FIRST_CONTEXT = ":0:0"  # how the name of a rule's first entry ends, which is nearly always its only one
_COST_OF_ENTRY = 5

_Matrix = dict[tuple[int, int], Node]


def with_contexts(
    source: Source, bodies: Mapping[str, Node], start: str, leaves: Sequence[Node], terminals: Terminals
) -> dict[str, Node]:
    """Rules whose `ROOT` matches the same texts as lark does from `start`."""
    contexts = [terminals.beginning]
    numbers = {terminals.beginning: 0}
    matrices: dict[Node, _Matrix] = {leaf: {} for leaf in leaves}
    for number, context in enumerate(contexts):
        for leaf in leaves:
            for after, step in terminals.steps(leaf, context).items():
                if numbers.setdefault(after, len(contexts)) == len(contexts):
                    contexts.append(after)
                matrices[leaf][number, numbers[after]] = step
        source.spend(len(contexts) ** 2, None)
    algebra = _Algebra(source, len(contexts))
    for name, body in bodies.items():
        algebra.define(name, fold(body, algebra.matrix, matrices))
    whole = algebra.call(start)
    endings = (series([whole[0, number], terminals.ending(context)]) for context, number in numbers.items())
    return {**algebra.rules, ROOT: choice(endings)}


class _Algebra:
    def __init__(self, source: Source, size: int) -> None:
        self._source = source
        self._pairs = [(i, j) for i in range(size) for j in range(size)]
        self._identity: _Matrix = {(i, i): EMPTY_TEXT for i in range(size)}
        self.rules: dict[str, Node] = {}

    def call(self, name: str) -> _Matrix:
        self._source.spend(_COST_OF_ENTRY * len(self._pairs), None)
        return {(i, j): Reference(f"{name}:{i}:{j}") for i, j in self._pairs}

    def define(self, name: str, body: _Matrix) -> None:
        self._source.spend(_COST_OF_ENTRY * len(self._pairs), None)
        self.rules.update({f"{name}:{i}:{j}": body.get((i, j), NO_TEXT) for i, j in self._pairs})

    def matrix(self, node: Node, parts: list[_Matrix]) -> _Matrix:
        self._source.spend(len(self._identity) * len(parts), None)
        if isinstance(node, Reference):
            return self.call(node.name)
        if isinstance(node, Choice):
            return self._sum(entry for part in parts for entry in part.items())
        if isinstance(node, Series):
            if all(map(_is_diagonal, parts)):
                return {pair: series(part.get(pair, NO_TEXT) for part in parts) for pair in self._identity}
            return reduce(lambda rest, part: self._product(part, rest), reversed(parts))
        assert isinstance(node, Repeat)
        item = parts[0]
        if _is_diagonal(item):
            return {pair: repeat(item.get(pair, NO_TEXT), node.low, node.high) for pair in self._identity}
        more = self._star(item) if node.high is None else self._up_to(item, node.high - node.low)
        return self._product(self._power(item, node.low), more)

    def _sum(self, entries: Iterable[tuple[tuple[int, int], Node]]) -> _Matrix:
        options = defaultdict(list)
        for pair, node in entries:
            self._source.spend(_COST_OF_ENTRY, None)
            options[pair].append(node)
        return {pair: choice(nodes) for pair, nodes in options.items()}

    def _product(self, left: _Matrix, right: _Matrix) -> _Matrix:
        return self._sum(
            ((i, k), series([first, right[j, k]]))
            for (i, j), first in left.items()
            for k in range(len(self._identity))
            if (j, k) in right
        )

    def _optional(self, item: _Matrix) -> _Matrix:
        return self._sum([*item.items(), *self._identity.items()])

    def _star(self, item: _Matrix) -> _Matrix:
        name = f"%star{len(self.rules)}"
        self.define(name, self._optional(self._product(item, self.call(name))))
        return self.call(name)

    def _power(self, item: _Matrix, count: int) -> _Matrix:
        if count < 2:
            return item if count else self._identity
        even = self._power(self._product(item, item), count // 2)
        return self._product(item, even) if count % 2 else even

    def _up_to(self, item: _Matrix, count: int) -> _Matrix:
        """Zero to `count` times the item, with one way to each number."""
        if count == 0:
            return self._identity
        if count % 2 == 0:
            return self._optional(self._product(item, self._up_to(item, count - 1)))
        return self._product(self._optional(item), self._up_to(self._product(item, item), count // 2))


def _is_diagonal(matrix: _Matrix) -> bool:
    return all(i == j for i, j in matrix)
