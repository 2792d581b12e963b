"""The kinds of part. Parts never change, and compare by identity.

Joining two takes no work on their expressions, so a chain is made in time in step with its length. A tree may
be deeper than Python's stack, and may hold one part many times: nothing recurses over it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

from rpds import HashTrieSet

from grammarkit.core import Program
from grammarkit.errors import GrammarError
from grammarkit.expressions.built import Built
from grammarkit.limits import Limits
from grammarkit.report import brief

_Node = TypeVar("_Node")
_NO_NAMES: HashTrieSet[str] = HashTrieSet()


class Part:
    parts: tuple[Part, ...] = ()
    names = _NO_NAMES
    """Of the named parts inside that no other name encloses. The set shares its memory with theirs."""
    is_typed = False
    """Whether it has a value of its own, other than its text."""

    def __add__(self, other: Part | str) -> Part:
        return Series(self, as_part(other))

    def __radd__(self, other: str) -> Part:
        return Series(Literal(other), self)

    def __or__(self, other: Part | str) -> Part:
        return Choice([self, other])

    def optional(self) -> Part:
        return Maybe(self)

    def repeat(self, low: int = 0, high: int | None = None, separator: Part | str | None = None) -> Part:
        return Repeat(self, low, high, None if separator is None else as_part(separator))

    def named(self, name: str) -> Part:
        return Named(self, name)


def as_part(part: Part | str) -> Part:
    return Literal(part) if isinstance(part, str) else part


class Literal(Part):
    """A fixed text, whose markers may be special tokens. With `word`, so may any text of a single word."""

    def __init__(self, text: str, *, word: bool = False) -> None:
        self.text = text
        self.word = word


class Leaf(Part):
    """What a front end built. Given a choice, it takes as much text as it can or, if `lazy`, as little."""

    def __init__(
        self, built: Built, limits: Limits, parse: Callable[[str], Any] = str, *, lazy: bool = False
    ) -> None:
        self.built = built
        self.parse = parse
        self.lazy = lazy
        self.is_typed = parse is not str
        self._limits = limits

    @cached_property
    def program(self) -> Program:
        return Program(self.built.pool, self.built.root, self._limits)


class Labels(Leaf):
    """One of a list of texts. The beginning of one is no value, so it is shown only when it is whole."""


class FreeText(Leaf):
    """Each ending of one of its texts is one too. With `takes_all`, every text is."""

    def __init__(self, built: Built, limits: Limits, *, takes_all: bool = False) -> None:
        super().__init__(built, limits, lazy=True)
        self.takes_all = takes_all


class Reader(Part):
    """It can only be read: `read(text, start)` gives a value and its end, or raises `ValueError`.

    `first` holds the characters that it can start with, if they are few.
    """

    is_typed = True

    def __init__(self, read: Callable[[str, int], tuple[Any, int]], first: str | None = None) -> None:
        self.read = read
        self.first = first


class Lenient(Part):
    """It is `written` in a grammar, but what is `read` back may be more, such as a call of any tool."""

    def __init__(self, written: Part | str, read: Part | str) -> None:
        self.written = as_part(written)
        self.parts = (as_part(read),)
        self.names, self.is_typed = self.parts[0].names, self.parts[0].is_typed


class Series(Part):
    def __init__(self, *parts: Part) -> None:
        self.parts = parts
        self.names = _united(self.parts, distinct=True)


class Framed(Series):
    """A series whose value is that of its second part."""

    is_typed = True


class Choice(Part):
    """With no options it matches nothing."""

    def __init__(self, options: Iterable[Part | str]) -> None:
        self.parts = tuple(map(as_part, options))
        self.names = _united(self.parts, distinct=False)
        self.is_typed = any(part.is_typed for part in self.parts)


class Repeat(Part):
    def __init__(self, item: Part, low: int, high: int | None, separator: Part | None = None) -> None:
        self.parts = (item,) if separator is None else (item, separator)
        self.item, self.low, self.high, self.separator = item, low, high, separator
        self.names, self.is_typed = _united(self.parts, distinct=True), item.is_typed


class Maybe(Repeat):
    """Its value is no list."""

    def __init__(self, item: Part) -> None:
        super().__init__(item, 0, 1)


class Named(Part):
    def __init__(self, part: Part, name: str) -> None:
        self.parts = (part,)
        self.name = name
        self.names = _NO_NAMES.insert(name)


def _united(parts: tuple[Part, ...], *, distinct: bool) -> HashTrieSet[str]:
    """The smaller sets go into the largest, so a long chain does not copy its names at each link."""
    names, *others = sorted((part.names for part in parts), key=len, reverse=True) or [_NO_NAMES]
    for other in others:
        for name in sorted(other):
            if distinct and name in names:
                hint = "rename one; for a list of values, repeat one named part"
                raise GrammarError(f"two parts of one sequence are named {brief(name)}", hint=hint)
            names = names.insert(name)
    return names


def bottom_up(root: _Node, parts_of: Callable[[_Node], Iterable[_Node]]) -> list[_Node]:
    """Each part once, after those that it holds."""
    done: dict[_Node, None] = {}
    path = [(root, iter(parts_of(root)))]
    while path:
        part, waiting = path[-1]
        if (child := next((child for child in waiting if child not in done), None)) is None:
            done[part] = None
            path.pop()
        else:
            path.append((child, iter(parts_of(child))))
    return list(done)
