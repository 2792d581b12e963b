"""What the readers make of a source: the nodes of `rules.nodes`, and the forms that only a syntax has.

`read_regex` returns a `Node`; `read_ebnf` and `read_lark` return a `RuleSet`. A tree may be deeper than
Python's stack, so use `fold`. A node that has a `source` is best shown as that text.
"""

from collections.abc import Sequence
from typing import NamedTuple

from grammarkit.errors import GrammarWarning
from grammarkit.syntax.rules.nodes import Characters, Choice, Node, Reference, Repeat, Series, Text, fold

__all__ = [
    "Anchor",
    "Atomic",
    "Characters",
    "Choice",
    "Complement",
    "Difference",
    "Dispatch",
    "Intersection",
    "Look",
    "Node",
    "Octets",
    "Pattern",
    "Prose",
    "Reference",
    "Repeat",
    "Rule",
    "RuleSet",
    "Series",
    "Substring",
    "Text",
    "Tokens",
    "fold",
]


class Look(Node):
    """Reads nothing, and holds where the item matches just ahead or just behind (or, negated, does not)."""

    def __init__(self, item: Node, *, ahead: bool, negated: bool) -> None:
        self.item = item
        self.children = (item,)
        self.ahead = ahead
        self.negated = negated

    def shown(self, parts: list[str]) -> str:
        return f"(?{'' if self.ahead else '<'}{'!' if self.negated else '='} {parts[0]})"


class Anchor(Node):
    """`^`, `$`, `\\b` or the like. The item says the same with look-arounds."""

    def __init__(self, item: Node, source: str) -> None:
        self.item = item
        self.children = (item,)
        self.source = source


class Atomic(Node):
    """Only the match of the item that a backtracking engine would find first."""

    def __init__(self, item: Node) -> None:
        self.item = item
        self.children = (item,)

    def shown(self, parts: list[str]) -> str:
        return f"(?> {parts[0]})"


class Pattern(Node):
    """A whole regex as one leaf of a rule: EBNF's `Regex(...)`, or a terminal of Lark."""

    def __init__(self, regex: Node, source: str, offset: int | None) -> None:
        self.regex = regex
        self.source = source
        self.offset = offset


class Tokens(Node):
    """One whole token that is among these ids and names or, negated, is not."""

    def __init__(self, tokens: Sequence[int | str], source: str, offset: int, *, negated: bool) -> None:
        self.tokens = tokens
        self.source = source
        self.offset = offset
        self.negated = negated


class Substring(Node):
    """Any run of neighbouring chunks, or none."""

    def __init__(self, chunks: Sequence[str], source: str) -> None:
        self.chunks = chunks
        self.source = source


class Octets(Node):
    """One byte of a set, whether or not that makes valid UTF-8."""

    def __init__(self, members: bytes, source: str) -> None:
        self.members = members
        self.source = source


class Prose(Node):
    """Texts that a standard describes in words."""

    def __init__(self, source: str, offset: int) -> None:
        self.source = source
        self.offset = offset


class _SetOperation(Node):
    """Its children must turn out to be regular. Its `sign` stands at `offset`."""

    sign: str

    def __init__(self, children: Sequence[Node], offset: int) -> None:
        self.children = tuple(children)
        self.offset = offset

    @property
    def source(self) -> str:
        return repr(self)

    def shown(self, parts: list[str]) -> str:
        operands = self._grouped(parts, (Series, Choice))
        return self.sign + operands[0] if len(operands) == 1 else f"({f' {self.sign} '.join(operands)})"


class Difference(_SetOperation):
    """The texts of the first child that are not texts of the second."""

    sign = "-"


class Intersection(_SetOperation):
    sign = "&"


class Complement(_SetOperation):
    """All strings of bytes but the texts of its one child."""

    sign = "~"


class Dispatch(Node):
    """Free output in which each trigger, a text or a token, is followed by the child at its index."""

    def __init__(
        self,
        triggers: Sequence[int | str],
        rules: Sequence[Node],
        excludes: Sequence[int | str],
        source: str,
        offset: int,
        *,
        loop: bool,
        by_token: bool,
    ) -> None:
        self.triggers = triggers
        self.children = tuple(rules)
        self.excludes = excludes
        self.source = source
        self.offset = offset
        self.loop = loop
        self.by_token = by_token


class Rule(NamedTuple):
    body: Node
    offset: int | None
    """Where its name stands in the source; `None` for a rule that was imported or made from a template."""
    max_chars: int | None = None
    lazy: bool = False
    """The rule ends as soon as it can."""


class RuleSet(NamedTuple):
    rules: dict[str, Rule]
    """By name, in the order of the source. Every `Reference` names one of them."""
    ignored: tuple[Node, ...] = ()
    """What Lark's `%ignore` allows around the terminals."""
    warnings: tuple[GrammarWarning, ...] = ()

    def __repr__(self) -> str:
        lines = [f"{name}{_options_shown(rule)} ::= {rule.body!r}" for name, rule in self.rules.items()]
        return "\n".join([*lines, *(f"%ignore {node!r}" for node in self.ignored)])


def _options_shown(rule: Rule) -> str:
    options = [*["lazy"] * rule.lazy, *[f"max_chars={rule.max_chars}"] * (rule.max_chars is not None)]
    return f"[{', '.join(options)}]" if options else ""
