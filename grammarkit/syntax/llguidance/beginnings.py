"""Copies of rules, so that a lexeme stands in fewer places: above all of those with which a grammar begins.

Ignored text may not lead, nor lead into a nested grammar.
With the copies, a lexeme has a gap before it in all its rows or in none.
"""

from collections.abc import Mapping

from grammarkit.syntax.llguidance.gaps import Lexeme
from grammarkit.syntax.llguidance.lexer import EMPTY_MATCH
from grammarkit.syntax.llguidance.nodes import Subgrammar
from grammarkit.syntax.rules.analysis import components, nullable_nodes
from grammarkit.syntax.rules.nodes import choice, references, repeat, series, with_children
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Choice, Node, Reference, Repeat, Series, fold

LEADING = "^"  # ends the name of a copy
_COST_OF_TERM = 10
_COST_OF_PLACING = 2
_MOST_PLACED = 3


def with_own_beginnings(
    source: Source, bodies: Mapping[str, Node], start: str, *, is_alone: bool
) -> tuple[dict[str, Node], bool]:
    """The rules with their copies, which lack the empty text; and whether the start has that.

    If the grammar `is_alone`, the copies begin only the whole text. A gap may follow an empty match there.
    """
    nullable = nullable_nodes(bodies)

    def below(node: Node) -> list[Node]:
        firm = (index for index, child in enumerate(node.children) if child not in nullable)
        return list(node.children[: next(firm, len(node.children)) + 1 if isinstance(node, Series) else None])

    def copy(node: Node, parts: list[Node]) -> Node:
        """The texts of a node but for the empty one."""
        source.spend(_COST_OF_TERM + len(node.children), None)
        if isinstance(node, Lexeme):
            empty = Lexeme(EMPTY_MATCH, node.gaps, node.written, node.offset)
            return choice([node.copy(), empty]) if is_alone and node.terminal.may_be_empty else node.copy()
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


def with_names_in_place(source: Source, bodies: Mapping[str, Node], start: str) -> dict[str, Node]:
    """Each use of a rule like `name: WORD | QUOTED` gets lexemes of its own, which tell what comes next."""
    rules = dict(bodies)
    small: dict[str, list[Lexeme]] = {}

    def place(node: Node, parts: list[Node]) -> Node:
        source.spend(_COST_OF_PLACING, None)
        if isinstance(node, Reference) and type(node) is Reference and node.name in small:
            return choice(lexeme.copy() for lexeme in small[node.name])
        return with_children(node, parts)

    groups = list(components([start], lambda name: references(bodies[name])))
    if all(len(group) == 1 and group[0] not in references(bodies[group[0]]) for group in groups):
        return rules  # Without recursion, the rows tell.
    for name in (name for group in groups for name in group):
        rules[name] = body = fold(bodies[name], place)
        options = body.children if isinstance(body, Choice) else [body]
        lexemes = [option for option in options if isinstance(option, Lexeme)]
        if 0 < len(lexemes) == len(options) <= _MOST_PLACED and not name.startswith("%%"):
            small[name] = lexemes
    return rules
