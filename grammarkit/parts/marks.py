"""What value a tree of parts has. It is said once, by marks that match the empty text:

    word.named("k") + "=" + number.named("v")

    <dict> <key k> <text> word </> </> "=" <key v> <typed> number </> </> </>

A split of a text is then just the marks that it passes, each with its place. Parts whose values nobody asks
for get none, so two splits that differ only there are the same. The marked tree is simpler too: it has no
names, no `Lenient` part and no separators.
"""

from __future__ import annotations

import typing
from collections.abc import Generator, Mapping, Sequence
from enum import Enum, auto
from types import MappingProxyType
from typing import Any, TypeAlias

from grammarkit.parts.tree import (
    Choice,
    Framed,
    Labels,
    Leaf,
    Lenient,
    Literal,
    Maybe,
    Named,
    Part,
    Reader,
    Repeat,
    Series,
)

Kind = typing.Literal["dict", "key", "columns", "list", "optional", "text", "label", "typed", "close"]


class Mark(Part):
    """Opens a value, or closes the latest one. The `detail` depends on the kind.

    dict, list, optional    hold the values that are opened inside them; an empty optional is `None`
    key                     an entry of the dict around it, with this name
    columns                 an entry for each of these names, which is a list of the entries opened inside
    text, label, typed      the text up to the next mark; for `typed`, as this leaf or reader reads it
    """

    def __init__(self, kind: Kind, detail: Any = None) -> None:
        self.kind = kind
        self.detail = detail

    @property
    def is_of_text(self) -> bool:
        return self.kind in ("text", "label", "typed")

    def around(self, part: Part) -> Part:
        return Series(self, part, _CLOSE)


_CLOSE = Mark("close")


class _Want(Enum):
    NOTHING = auto()
    WHOLE = auto()  # the value of a whole grammar: a dict if it has names, even if it is a repeat
    VALUE = auto()  # that of a part that has a name, or is an item
    TEXT = auto()
    ENTRIES = auto()  # of the named parts inside
    ENTRIES_IN_ORDER = auto()  # the same, with one for each round of a repeat


# Parts may nest deeper than Python's stack. So a job yields what it needs marked, and is sent the result.
_Job: TypeAlias = Generator[tuple[Part, _Want], Any, Part]


def marked(root: Part, stand_ins: Mapping[Part, Part] = MappingProxyType({})) -> Part:
    """For the value of `Grammar.parse`. A leaf's stand-in matches the text in its place."""
    return _run(root, _Want.WHOLE, {(leaf, _Want.NOTHING): other for leaf, other in stand_ins.items()})


def marked_in_order(root: Part) -> Part:
    """For a list with `{name: value}` for each named part, in the order of the text."""
    return Mark("list").around(_run(root, _Want.ENTRIES_IN_ORDER, {}))


def _run(root: Part, want: _Want, done: dict[tuple[Part, _Want], Part]) -> Part:
    jobs, result = [((root, want), _marking(root, want))], None
    while jobs:
        task, job = jobs[-1]
        try:
            needed = job.send(result)
        except StopIteration as finished:
            result = done[task] = finished.value
            jobs.pop()
        else:
            if (result := done.get(needed)) is None:
                jobs.append((needed, _marking(*needed)))
    return done[root, want]


def _marking(part: Part, want: _Want) -> _Job:
    if want in (_Want.WHOLE, _Want.VALUE):
        return _with_value(part, want)
    if want is _Want.TEXT and not isinstance(part, Choice):
        return _enclosing(
            Mark("label" if isinstance(part, Literal | Labels) else "text"), part, _Want.NOTHING
        )
    if want in (_Want.ENTRIES, _Want.ENTRIES_IN_ORDER):
        return _with_entries(part, want)
    return _rebuilt(part, want)


def _with_value(part: Part, want: _Want) -> _Job:
    if isinstance(part, Framed):
        return Series((yield part.parts[0], _Want.NOTHING), (yield part.parts[1], want))
    if want is _Want.WHOLE and not part.names:
        return (yield from _as(part, _Want.VALUE if part.is_typed else _Want.TEXT))
    if isinstance(part, Repeat) and want is _Want.VALUE:
        item = yield part.item, want
        separator = part.separator and (yield part.separator, _Want.NOTHING)
        return Mark("optional" if isinstance(part, Maybe) else "list").around(_rounds(part, item, separator))
    if part.names:
        return (yield from _enclosing(Mark("dict"), part, _Want.ENTRIES))
    if isinstance(part, Choice | Lenient):
        return (yield from _rebuilt(part, want))
    if isinstance(part, Leaf | Reader) and part.is_typed:
        return (yield from _enclosing(Mark("typed", part), part, _Want.NOTHING))
    return (yield from _as(part, _Want.TEXT))


def _with_entries(part: Part, want: _Want) -> _Job:
    if not part.names:
        return (yield from _as(part, _Want.NOTHING))
    if isinstance(part, Named):
        return (yield from _enclosing(Mark("key", part.name), part.parts[0], _Want.VALUE))
    whole = yield from _rebuilt(part, want)
    has_columns = type(part) is Repeat and want is _Want.ENTRIES
    return Mark("columns", tuple(sorted(part.names))).around(whole) if has_columns else whole


def _as(part: Part, want: _Want) -> _Job:
    result: Part = yield part, want
    return result


def _enclosing(mark: Mark, part: Part, want: _Want) -> _Job:
    return mark.around((yield part, want))


def _rebuilt(part: Part, want: _Want) -> _Job:
    """With the same wanted of each part inside."""
    inside: list[Part] = []
    for child in part.parts:
        inside.append((yield child, want))
    return _joined(part, inside)


def _joined(part: Part, inside: Sequence[Part]) -> Part:
    if isinstance(part, Repeat):
        return _rounds(part, *inside)
    if isinstance(part, Choice):
        return Choice(inside)
    if isinstance(part, Series):
        return Series(*inside)
    return inside[0] if inside else part


def _rounds(part: Repeat, item: Part, separator: Part | None = None) -> Part:
    low, high = part.low, part.high
    if separator is None or high == 0:
        return Repeat(item, low, high)
    some = item + Repeat(separator + item, low and low - 1, high and high - 1)
    return some if low else Maybe(some)
