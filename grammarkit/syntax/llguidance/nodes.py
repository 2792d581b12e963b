"""What the reader makes of a grammar in llguidance's dialect, beside the nodes of `syntax.tree`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grammarkit.errors import GrammarWarning
from grammarkit.syntax.source import quoted
from grammarkit.syntax.tree import Node, Pattern, Reference, Rule, Text


class Literal(Text):
    def __init__(self, value: str, offset: int) -> None:
        super().__init__(value)
        self.offset = offset


class PythonPattern(Pattern):
    """A regex that the caller gave, which is Python's and not Rust's."""


class Json(Node):
    """One value of a schema, whose text stands between two offsets."""

    source = "%json"

    def __init__(self, schema: Any, offset: int, end: int) -> None:
        self.schema = schema
        self.offset = offset
        self.end = end


class Subgrammar(Reference):
    """`%lark {...}` or `@name`: the start rule of another scope."""


class Application(Reference):
    """`name::argument`. The argument is a function of the parameter of the rule in which it stands."""

    def __init__(self, name: str, offset: int, argument: Callable[[int], int], needs_parameter: bool) -> None:
        super().__init__(name, offset)
        self.argument = argument
        self.needs_parameter = needs_parameter


class Count(NamedTuple):
    """Of these bits, between `low` and `high` are set."""

    bits: int
    low: int
    high: int

    def opposite(self) -> Count | None:
        width = self.bits.bit_count()
        if self.low == 0:
            return Count(self.bits, self.high + 1, width)
        return Count(self.bits, 0, self.low - 1) if self.high == width else None


class Test(NamedTuple):
    holds: Callable[[int], bool]
    counts: tuple[Count, ...] | None
    """The same as counts that must all hold, if it can be said so."""


class Conditional(Node):
    """An alternative that ends in `%if`."""

    def __init__(self, item: Node, test: Test, written: str, offset: int) -> None:
        self.children = (item,)
        self.test = test
        self.written = written
        self.offset = offset

    def shown(self, parts: list[str]) -> str:
        return f"{parts[0]} {self.written}"


class Whole(Node):
    """The body of a rule whose options make one terminal of it."""

    def __init__(self, body: Node, offset: int, *, lazy: bool = False, stop: Node | None = None) -> None:
        self.children = (body,) if stop is None else (body, stop)
        self.offset = offset
        self.lazy = lazy

    def shown(self, parts: list[str]) -> str:
        return parts[0]


@dataclass(eq=False)
class Scope:
    """A grammar with its own names, which all begin with `prefix`, and its own ignored text."""

    prefix: str
    parent: Scope | None
    ignored: list[Node] = field(default_factory=list)
    options: dict[str, bool] = field(default_factory=dict)


class Definitions(NamedTuple):
    rules: dict[str, Rule]
    """Of all scopes, with the terminals among them."""
    scopes: dict[str, Scope]
    """Of each rule."""
    parametric: set[str]
    warnings: list[GrammarWarning]


def plain(name: str) -> str:
    """As it was written, without the prefix of its scope."""
    return name.rpartition(".")[2]


def shown(name: str) -> str:
    return quoted(plain(name))


def is_terminal(name: str) -> bool:
    return plain(name).isupper()
