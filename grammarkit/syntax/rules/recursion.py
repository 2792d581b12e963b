"""Rewrites recursion at the ends of a rule as loops. The core cannot run left recursion at all.

The rules that can begin with one another are a system of linear equations. Write `X+` for the texts of `X`
that are not empty. Looking through whatever can be empty at the start of its body, each rule comes to

    X+ = head | X+ tail | Y+ tail | ...

where no head begins with a rule of the system. So `root ::= "-"? root "b" | "a"` has the head
`"-" root "b" | "a"` and the tail `"b"`. Gaussian elimination solves the system: `X = head | X tail` is
`head tail*` (Arden's rule), which is put in for `X` wherever a later equation begins with it. In the end each
rule begins only with later ones.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from grammarkit.core import Pool
from grammarkit.errors import UnsupportedError
from grammarkit.expressions.meter import spend
from grammarkit.syntax.rules.analysis import components, nullable_nodes
from grammarkit.syntax.rules.nodes import (
    EMPTY_TEXT,
    NO_TEXT,
    Choice,
    Compiled,
    Node,
    Reference,
    Repeat,
    Series,
    choice,
    compiled,
    fold,
    references,
    repeat,
    series,
)

_COST_OF_TERM = 4


class _Equation(NamedTuple):
    """The non-empty texts of a term: its head, or a rule of the system and then that rule's tail."""

    head: Node
    tails: dict[str, Node]

    def followed_by(self, suffix: Node) -> _Equation:
        tails = {name: series([tail, suffix]) for name, tail in self.tails.items()}
        return _Equation(series([self.head, suffix]), tails)


def _either(equations: Sequence[_Equation]) -> _Equation:
    tails = defaultdict(list)
    for equation in equations:
        for name, tail in equation.tails.items():
            tails[name].append(tail)
    head = choice(equation.head for equation in equations)
    return _Equation(head, {name: choice(options) for name, options in tails.items()})


def without_left_recursion(bodies: dict[str, Node], pool: Pool) -> dict[str, Node]:
    """Equivalent rules, some of them new. Every rule that is given must match some text."""
    return _LeftRecursion(bodies, pool).solve()


class _LeftRecursion:
    def __init__(self, bodies: dict[str, Node], pool: Pool) -> None:
        self._bodies = bodies
        self._pool = pool
        self._nullable = nullable_nodes(bodies)
        self._solved: dict[str, Node] = {}
        self._system: Collection[str] = ()

    def solve(self) -> dict[str, Node]:
        first = {name: references(body, self._leading) for name, body in self._bodies.items()}
        for system in components(self._bodies, first.__getitem__):
            if len(system) > 1 or system[0] in first[system[0]]:
                self._system = set(system)
                known: dict[Node, _Equation] = {}
                found = {x: fold(self._bodies[x], self._equation, known, self._below) for x in system}
                # Two rules may share a body, and elimination changes an equation in place.
                self._eliminate({x: _either([equation]) for x, equation in found.items()})
        return self._bodies | self._solved

    def _not_empty(self, name: str) -> str:
        """The name of the rule for the non-empty texts of a left-recursive one."""
        return f"{name}+" if self._bodies[name] in self._nullable else name

    def _leading(self, node: Node) -> Sequence[Node]:
        """The children that can match at the very start of a node."""
        if isinstance(node, Series):
            for index, part in enumerate(node.children):
                if part not in self._nullable:
                    return node.children[: index + 1]
        return node.children

    def _below(self, node: Node) -> Sequence[Node]:
        if not isinstance(node, Reference):
            return self._leading(node)
        settled = node.name in self._system or node.name in self._solved or node not in self._nullable
        return () if settled else [self._bodies[node.name]]

    def _equation(self, node: Node, parts: list[_Equation]) -> _Equation:
        """The non-empty texts of a node, given those of the children that can come first in it.

        A non-empty text has a first child that is not empty. So for `a? b? c` it is `a+ b? c | b+ c | c`, and
        for `x{2,5}` it is `x+ x{1,4}`. Leaving out the empty text is what keeps a head from beginning with a
        rule of the system.
        """
        spend(_COST_OF_TERM * (1 + sum(len(part.tails) for part in parts)))
        if isinstance(node, Reference) and node.name in self._system:
            return _Equation(NO_TEXT, {node.name: EMPTY_TEXT})
        if node not in self._nullable and not any(part.tails for part in parts):
            return _Equation(node, {})
        if isinstance(node, Reference):
            return parts[0] if parts else _Equation(Reference(self._not_empty(node.name)), {})
        if isinstance(node, Repeat):
            low = 0 if node in self._nullable else node.low - 1
            return parts[0].followed_by(repeat(node.item, low, node.high and node.high - 1))
        if isinstance(node, Series):
            suffix = series(node.children[len(parts) :])
            for index in reversed(range(len(parts))):
                parts[index] = parts[index].followed_by(suffix)
                suffix = series([node.children[index], suffix])
        if isinstance(node, Compiled):
            if not self._pool.is_regular(node.expr):
                raise UnsupportedError("a dispatch cannot stand at the start of a left-recursive rule")
            return _Equation(compiled(self._pool, self._pool.excluding(node.expr, [b""])), {})
        return _either(parts)

    def _eliminate(self, equations: dict[str, _Equation]) -> None:
        users: dict[str, dict[str, None]] = defaultdict(dict)
        for name, equation in equations.items():
            for leader in equation.tails:
                users[leader][name] = None
        # The rule that most others begin with goes last, and so gathers all the operators in one loop.
        for name in sorted(equations, key=lambda name: len(users[name])):
            equation = self._close(name, equations.pop(name))
            for user in users[name]:
                if user in equations:
                    tail = equations[user].tails.pop(name)
                    equations[user] = _either([equations[user], equation.followed_by(tail)])
                    spend(len(equations[user].tails) + _COST_OF_TERM * (1 + len(equation.tails)))
                    for leader in equation.tails:
                        users[leader][user] = None
            starts = (series([Reference(self._not_empty(x)), tail]) for x, tail in equation.tails.items())
            self._solved[name] = repeat(Reference(self._not_empty(name)), 0, 1)
            self._solved[self._not_empty(name)] = choice([equation.head, *starts])

    def _close(self, name: str, equation: _Equation) -> _Equation:
        """Take a rule out of its own equation."""
        loop = equation.tails.pop(name, NO_TEXT)
        if equation.tails or loop is NO_TEXT:
            return equation.followed_by(repeat(loop, 0, None))
        # `e = atom | prefix e | e postfix | e infix e` can read a text in exponentially many ways. The same
        # texts are `operand (postfix | infix operand)*`, where the operand is `prefix* atom`.
        atom, prefix = _split_tail(equation.head, self._not_empty(name))
        postfix, infix = _split_tail(loop, self._not_empty(name))
        operand = series([repeat(prefix, 0, None), atom])
        return _Equation(series([operand, repeat(choice([postfix, series([infix, operand])]), 0, None)]), {})


def trailing(node: Node) -> Sequence[Node]:
    """The children after which nothing of a node can follow."""
    if isinstance(node, Series):
        return node.children[-1:]
    return node.children if isinstance(node, Choice) or (isinstance(node, Repeat) and node.high == 1) else ()


def _split_tail(term: Node, name: str) -> tuple[Node, Node]:
    """`(ending, prefix)` such that the term is `ending | prefix name`."""

    def split(node: Node, parts: list[tuple[Node, Node]]) -> tuple[Node, Node]:
        if isinstance(node, Reference) and node.name == name:
            return NO_TEXT, EMPTY_TEXT
        if all(prefix is NO_TEXT for _, prefix in parts):
            return node, NO_TEXT
        ending, prefix = (choice(options) for options in zip(*parts, strict=True))
        if isinstance(node, Series):
            before = series(node.children[:-1])
            return series([before, ending]), series([before, prefix])
        return repeat(ending, node.low, 1) if isinstance(node, Repeat) else ending, prefix

    return fold(term, split, below=trailing)


def without_tail_recursion(name: str, body: Node) -> Node:
    """`x = first (ending | prefix x)` as `first (prefix first)* ending`, in which `first` is read once."""
    first, last = EMPTY_TEXT, body
    if isinstance(body, Series) and body.children:
        first, last = series(body.children[:-1]), body.children[-1]
    ending, prefix = _split_tail(last, name)
    return body if prefix is NO_TEXT else series([first, repeat(series([prefix, first]), 0, None), ending])
