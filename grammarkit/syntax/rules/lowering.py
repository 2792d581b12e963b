"""From any context-free rules to expressions of the core.

Rules that never finish are dropped, and recursion at the ends of a rule becomes loops. A rule that is then
not recursive is simply its body's expression, shared by all its uses.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from grammarkit.core import Expr, Pool
from grammarkit.errors import LimitError
from grammarkit.expressions.meter import spend
from grammarkit.syntax.rules.analysis import components, finishing_nodes
from grammarkit.syntax.rules.lexemes import Piece, join_pieces, leaf_piece, regular_piece
from grammarkit.syntax.rules.nodes import (
    NO_TEXT,
    Characters,
    Compiled,
    Node,
    Reference,
    Text,
    above_word_lists,
    fold,
    references,
    walk,
    with_children,
)
from grammarkit.syntax.rules.recursion import trailing, without_left_recursion, without_tail_recursion

# A state machine written as rules is explored once for each rule at which it is entered.
_MOST_ENTRIES = 8
_COST_OF_REWRITING = 10  # a term of a recursive rule
_COST_OF_SHARING = 25  # a term that becomes a rule


def build_rules(pool: Pool, bodies: Mapping[str, Node], roots: Sequence[str]) -> dict[str, Expr]:
    """The expression of each rule that the roots need; `NOTHING` for one that matches no text.

    Among them are the rules that rewriting made, whose names start with "%" or end in "+".
    """
    rules = dict(bodies)
    uses = _Uses(rules)
    groups = list(components(roots, uses.__getitem__))
    if recursive := [name for group in groups if uses.is_recursive(group) for name in group]:
        # No pass changes what a rule matches, so the rules that recursion does not reach stay as they are.
        rules.update(_with_loops(pool, reached(bodies, recursive)))
        uses = _Uses(rules)
        groups = list(components(roots, uses.__getitem__))
    pieces = _Builder(pool, rules, uses).build(roots, groups)
    return {name: piece.expr for name, piece in pieces.items()}


class _Uses(dict[str, list[str]]):
    """The rules that each rule names, found when first asked for."""

    def __init__(self, bodies: Mapping[str, Node]) -> None:
        self._bodies = bodies

    def __missing__(self, name: str) -> list[str]:
        return self.setdefault(name, references(self._bodies[name]))

    def is_recursive(self, group: list[str]) -> bool:
        return len(group) > 1 or group[0] in self[group[0]]


def _with_loops(pool: Pool, bodies: dict[str, Node]) -> dict[str, Node]:
    """The same rules and some new ones, with no recursion on the left or in their own tails."""
    rules = _as_trees(without_left_recursion(_finishing(bodies), pool))
    loops = {name: without_tail_recursion(name, body) for name, body in rules.items()}
    return dict.fromkeys(bodies, NO_TEXT) | loops


def reached(bodies: Mapping[str, Node], roots: Sequence[str]) -> dict[str, Node]:
    """The rules that the roots use, at any remove."""

    def below(node: Node) -> Sequence[Node]:
        return [bodies[node.name]] if isinstance(node, Reference) else node.children

    nodes = walk(map(Reference, roots), below)
    return {node.name: bodies[node.name] for node in nodes if isinstance(node, Reference)}


def _finishing(bodies: dict[str, Node]) -> dict[str, Node]:
    finishing = finishing_nodes(bodies)
    spend(_COST_OF_REWRITING * len(finishing))
    known: dict[Node, Node] = {}

    def prune(node: Node, parts: list[Node]) -> Node:
        return with_children(node, parts) if node in finishing else NO_TEXT

    return {name: fold(body, prune, known) for name, body in bodies.items() if body in finishing}


def _as_trees(bodies: dict[str, Node]) -> dict[str, Node]:
    """Make a rule of each term that is shared, so that no later pass meets it more than once."""
    uses = Counter(bodies.values())
    uses.update(part for node in walk(bodies.values()) for part in node.children)
    trees: dict[str, Node] = {}
    known: dict[Node, Node] = {}

    def cut(node: Node, parts: list[Node]) -> Node:
        if uses[node] == 1 or not parts:
            return with_children(node, parts)
        spend(_COST_OF_SHARING)
        name = f"%shared{len(trees)}"
        trees[name] = with_children(node, parts)
        return Reference(name)

    return {name: fold(body, cut, known) for name, body in bodies.items()} | trees


class _Builder:
    def __init__(self, pool: Pool, bodies: dict[str, Node], uses: _Uses) -> None:
        self._pool = pool
        self._bodies = bodies
        self._uses = uses
        self._known: dict[Node, Piece] = {}
        self._may_explore = True
        self._rules: dict[str, Piece] = {}

    def build(self, roots: Sequence[str], groups: list[list[str]]) -> dict[str, Piece]:
        """`groups` are the strongly connected components, each after those that it uses."""
        entries = set(roots)
        for group in groups:
            entries |= {used for name in group for used in self._uses[name]}.difference(group)
        for group in groups:
            if not self._uses.is_recursive(group):
                self._rules[group[0]] = fold(
                    self._bodies[group[0]], self._piece, self._known, above_word_lists
                )
                continue
            self._add_recursive(group)
            entered = [name for name in group if name in entries]
            if self._may_explore and len(entered) <= _MOST_ENTRIES and self._is_state_machine(group):
                self._explore(entered)
        return self._rules

    def _piece(self, node: Node, parts: list[Piece]) -> Piece:
        if isinstance(node, Reference):
            return self._rules[node.name]
        if isinstance(node, Text | Characters | Compiled):
            return leaf_piece(self._pool, node)
        return join_pieces(self._pool, node, parts)

    def _add_recursive(self, group: list[str]) -> None:
        calls = {name: self._pool.rule() for name in group}
        self._rules.update({name: Piece(call) for name, call in calls.items()})
        known: dict[Node, Piece] = {}
        for name, call in calls.items():
            self._pool.define(call, fold(self._bodies[name], self._piece, known, above_word_lists).expr)

    def _is_state_machine(self, group: list[str]) -> bool:
        """Whether the rules call one another only last, and all else in them is regular."""
        members = set(group)
        nodes = list(walk(self._bodies[name] for name in group))
        for node in nodes:
            if isinstance(node, Compiled) and not self._pool.is_regular(node.expr):
                return False
            if (
                isinstance(node, Reference)
                and node.name not in members
                and self._rules[node.name].plain is None
            ):
                return False
        followed = (
            part for node in nodes for part in node.children[: len(node.children) - len(trailing(node))]
        )
        return not any(isinstance(node, Reference) and node.name in members for node in walk(followed))

    def _explore(self, names: list[str]) -> None:
        try:
            for name in names:
                self._rules[name] = regular_piece(self._pool, self._pool.dfa(self._rules[name].expr))
        except LimitError:
            # The rules still work as they are. Finding that out took long, so no others are tried.
            self._may_explore = False
