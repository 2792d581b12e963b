"""Facts about a set of rules, each found in time linear in its size."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from grammarkit.syntax.rules.nodes import (
    Characters,
    Choice,
    Compiled,
    Node,
    Reference,
    Repeat,
    Series,
    Text,
    walk,
)

_SURROGATES = range(0xD800, 0xE000)


def finishing_nodes(bodies: Mapping[str, Node]) -> set[Node]:
    """The nodes that match some text."""
    return _least_solution(bodies, _leaf_finishes)


def nullable_nodes(bodies: Mapping[str, Node]) -> set[Node]:
    """The nodes that match the empty text."""
    return _least_solution(bodies, _leaf_is_nullable)


def _leaf_finishes(leaf: Node) -> bool:
    if isinstance(leaf, Characters):
        return any(low not in _SURROGATES or high not in _SURROGATES for low, high in leaf.ranges)
    return True


def _leaf_is_nullable(leaf: Node) -> bool:
    return (isinstance(leaf, Text) and not leaf.value) or (isinstance(leaf, Compiled) and leaf.nullable)


def _least_solution(bodies: Mapping[str, Node], leaf_holds: Callable[[Node], bool]) -> set[Node]:
    """The nodes with a property that a series has if all its parts do, and a choice if one does.

    This is unit propagation over Horn clauses. `missing` counts the parts that a node still waits for, and a
    node joins `holding` once, when that comes to zero. Nothing is assumed, so `x ::= "a" x` never finishes.
    """
    waiting: dict[Node, list[Node]] = defaultdict(list)
    missing: dict[Node, int] = {}
    for node in walk(bodies.values()):
        parts = [bodies[node.name]] if isinstance(node, Reference) else node.children
        if isinstance(node, Series):
            missing[node] = len(parts)
        elif isinstance(node, Repeat):
            missing[node] = min(node.low, 1)
        elif isinstance(node, Choice | Reference):
            missing[node] = 1
        else:
            missing[node], parts = int(not leaf_holds(node)), ()
        for part in parts:
            waiting[part].append(node)
    holding = [node for node, count in missing.items() if count == 0]
    for node in holding:
        for parent in waiting[node]:
            missing[parent] -= 1
            if missing[parent] == 0:
                holding.append(parent)
    return set(holding)


def components(roots: Iterable[str], successors: Callable[[str], Sequence[str]]) -> Iterator[list[str]]:
    """The strongly connected components that the roots reach, each after all that it leads to (Tarjan)."""
    order: dict[str, int] = {}
    lowest: dict[str, int] = {}  # of the names on `stack` only
    stack: list[str] = []
    path: list[tuple[str, Iterator[str]]] = []

    def enter(name: str) -> None:
        order[name] = lowest[name] = len(order)
        stack.append(name)
        path.append((name, iter(successors(name))))

    for root in roots:
        if root not in order:
            enter(root)
        while path:
            name, remaining = path[-1]
            successor = next(remaining, None)
            if successor is None:
                path.pop()
                if lowest[name] < order[name]:
                    caller = path[-1][0]
                    lowest[caller] = min(lowest[caller], lowest[name])
                    continue
                component = []
                while name in lowest:
                    component.append(stack.pop())
                    del lowest[component[-1]]
                yield component
            elif successor not in order:
                enter(successor)
            elif successor in lowest:
                lowest[name] = min(lowest[name], order[successor])
