"""The value of a text: a leaf's own, a dict of the named parts, a list for a repeat, or else the text.

Only the leaves whose values are asked for are parsed, so a validator does not run for a part that is dropped.
"""

from __future__ import annotations

from collections.abc import Generator
from functools import cached_property
from typing import Any, TypeAlias

from grammarkit.limits import Limits
from grammarkit.parts.splitting import Match, Mismatch, Splitter
from grammarkit.parts.tree import Choice, Framed, Leaf, Lenient, Maybe, Named, Part, Reader, Repeat

# Parts may nest deeper than Python's stack. So a job yields the job whose result it needs, and is sent that.
_Job: TypeAlias = Generator["_Job", Any, Any]


class Parser:
    """Takes the texts that the tree's grammar has written."""

    def __init__(self, root: Part, limits: Limits) -> None:
        self._root = root
        self._limits = limits

    @cached_property
    def _by_letters(self) -> Splitter:
        return Splitter(self._root, self._limits)

    def __call__(self, text: str) -> Any:
        if not self._root.names and not self._root.is_typed:
            return text
        match = self._by_letters.split(text)
        if isinstance(match, Mismatch):
            match = Splitter(self._root, self._limits, tokens=True).split(text)
        if isinstance(match, Mismatch):
            raise ValueError("the text cannot be shared out among the parts of the grammar")
        return value_of(match, text)


def value_of(match: Match, text: str) -> Any:
    jobs = [_Values(text).whole(match)]
    result = None
    while jobs:
        try:
            jobs.append(jobs[-1].send(result))
            result = None
        except StopIteration as finished:
            jobs.pop()
            result = finished.value
    return result


class _Values:
    def __init__(self, text: str) -> None:
        self._text = text

    def whole(self, match: Match) -> _Job:
        """Of a whole grammar: a dict if it has names, even if it is a repeat."""
        while isinstance(match.part, Framed):
            match = match.inside[1]
        if match.part.names:
            return (yield self._named(match))
        return (yield self._own(match)) if match.part.is_typed else self._text[match.start : match.end]

    def _own(self, match: Match) -> _Job:
        """Of a part that has a name, or is an item."""
        part = match.part
        if isinstance(part, Reader):
            return match.value
        if isinstance(part, Repeat):
            items = []
            for item in _rounds(part, match)[:: len(part.parts)]:
                items.append((yield self._own(item)))
            return next(iter(items), None) if isinstance(part, Maybe) else items
        if isinstance(part, Framed) or (isinstance(part, Choice | Lenient) and not part.names):
            return (yield self._own(match.inside[-1]))
        if part.names:
            return (yield self._named(match))
        text = self._text[match.start : match.end]
        return part.parse(text) if isinstance(part, Leaf) else text

    def _named(self, whole: Match) -> _Job:
        values: dict[str, Any] = {}
        pending = [whole]
        while pending:
            match = pending.pop()
            part = match.part
            if not part.names:
                continue
            if isinstance(part, Named):
                values[part.name] = yield self._own(match.inside[0])
            elif isinstance(part, Repeat) and not isinstance(part, Maybe):
                lists: dict[str, list[Any]] = {name: [] for name in sorted(part.names)}
                for item in _rounds(part, match):
                    for name, value in (yield self._named(item)).items():
                        lists[name].append(value)
                values |= lists
            else:
                pending += reversed(_rounds(part, match) if isinstance(part, Repeat) else match.inside)
        return values


def _rounds(part: Repeat, match: Match) -> list[Match]:
    """The items, with any separators between them. An empty text holds no item unless it must."""
    return [] if match.start == match.end and part.low == 0 else match.inside
