"""Copies of the rules with which a grammar begins, so that its first lexemes stand nowhere else.

Ignored text may not lead, nor lead into a nested grammar.
With the copies, a lexeme has a gap before it in all its rows or in none.
"""

from collections.abc import Mapping

from grammarkit.syntax.llguidance.nodes import Subgrammar
from grammarkit.syntax.llguidance.rows import Lexeme
from grammarkit.syntax.rules.analysis import nullable_nodes
from grammarkit.syntax.rules.nodes import choice, references, repeat, series, with_children
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Choice, Node, Reference, Repeat, Series, fold

LEADING = "^"  # ends the name of a copy
_COST_OF_TERM = 10


def with_own_beginnings(
    source: Source, bodies: Mapping[str, Node], start: str
) -> tuple[dict[str, Node], bool]:
    """The rules with their copies, which lack the empty text; and whether the start has that."""
    nullable = nullable_nodes(bodies)

    def below(node: Node) -> list[Node]:
        firm = (index for index, child in enumerate(node.children) if child not in nullable)
        return list(node.children[: next(firm, len(node.children)) + 1 if isinstance(node, Series) else None])

    def copy(node: Node, parts: list[Node]) -> Node:
        """The texts of a node but for the empty one."""
        source.spend(_COST_OF_TERM + len(node.children), None)
        if isinstance(node, Lexeme):
            return Lexeme(node.terminal, node.gaps, node.written, node.offset)
        if isinstance(node, Reference):
            return Reference(node.name + LEADING)
        if isinstance(node, Repeat):
            low = 0 if node.item in nullable else max(node.low - 1, 0)
            return series([parts[0], repeat(node.item, low, node.high and node.high - 1)])
        if isinstance(node, Choice):
            return choice(parts)
        options, rest = [], series(node.children[len(parts) :])
        for child, part in reversed(list(zip(node.children, parts, strict=False))):
            options.append(series([part, rest]))
            rest = series([child, rest])
        return choice(reversed(options))

    def enter(node: Node, parts: list[Node]) -> Node:
        if isinstance(node, Subgrammar):
            return repeat(Reference(node.name + LEADING), int(node not in nullable), 1)
        return with_children(node, parts)

    rules: dict[str, Node] = {}
    entered: dict[Node, Node] = {}
    pending = [start + LEADING]
    while pending:
        if (name := pending.pop()) not in rules:
            body = bodies[name.removesuffix(LEADING)]
            rules[name] = fold(
                fold(body, copy, below=below) if name.endswith(LEADING) else body, enter, entered
            )
            pending += references(rules[name])
    return rules, bodies[start] in nullable
