"""Shares a text out among the parts of a tree, after it has been written. Masks know nothing of this.

It is a depth-first search, so the first split in order of preference wins: from the left, a leaf takes as
much as it can (free text as little), a repeat goes round once more, and a choice takes its first option.

A *frame* is what remains to be matched, and equal frames are one object. No frame is tried twice at one place
of the text. Nor is a stretch read twice by a leaf that starts at many places: a reading stops where it meets
an earlier one in the same state, whose ends have all been tried. As in RE2's "bit state" search, that keeps
the work in step with the text, times the number of readings that can be alive at one place.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from grammarkit.core import Cursor
from grammarkit.errors import limit_error
from grammarkit.expressions.markers import markers_in
from grammarkit.limits import Limits
from grammarkit.parts.tree import Choice, Leaf, Literal, Part, Reader, Repeat, Series, bottom_up

# Sets of first characters are bits: one for each of ASCII, and one for all the others.
_NOT_ASCII = 128
_ANYTHING = (1 << _NOT_ASCII + 1) - 1
_STRIDE = 32  # characters between the places at which the readings of a leaf compare their states
_WORK_PER_STEP = 10  # in the units of `Limits.step_work`
_STEPS_PER_CHARACTER = 50  # which come on top of that limit
_DONE = -1


@dataclass(slots=True)
class Match:
    """One part's share of the text, and those of the parts inside it."""

    part: Part
    start: int
    end: int = 0
    inside: list[Match] = field(default_factory=list)
    value: Any = None  # of a `Reader`


class Mismatch(NamedTuple):
    """The furthest place at which a fixed text or a reader failed."""

    offset: int
    cause: str


@dataclass(eq=False, slots=True)
class _Frame:
    """`part`, and then `rest`. `count` is 0 at its start, `_DONE` at its end, or a repeat's items so far."""

    part: Part
    count: int
    rest: _Frame
    first: int  # holds every character that can come next


_Step = tuple[_Frame, int]


class Splitter:
    """`tokens` allows for what special tokens leave in a text: a leaf that names one then takes any text."""

    def __init__(self, root: Part, limits: Limits, *, tokens: bool = False) -> None:
        self.root = root
        self.limits = limits
        self.tokens = tokens
        self.unread: set[Part] = set()
        self.first: dict[Part, int] = {}
        self.nullable: set[Part] = set()
        for part in bottom_up(root, lambda part: part.parts):
            if tokens and isinstance(part, Leaf) and part.built.pool.token_labels():
                self.unread.add(part)
            self.first[part], is_nullable = self._starts(part)
            if is_nullable:
                self.nullable.add(part)

    def _starts(self, part: Part) -> tuple[int, bool]:
        """A set that holds the first characters of the part's texts, and whether one may be empty."""
        if isinstance(part, Reader) and part.first:
            return _bits(map(ord, part.first)), False
        if isinstance(part, Reader) or part in self.unread:
            return _ANYTHING, True
        if isinstance(part, Literal):
            return _bits(map(ord, part.text[:1])), not part.text
        if isinstance(part, Leaf):
            cursor = Cursor(part.program)
            return _bits(cursor.next_bytes()), cursor.can_stop
        first = 0
        for child in part.parts:
            first |= self.first[child]
            if isinstance(part, Series) and child not in self.nullable:
                return first, False
        is_optional = isinstance(part, Repeat) and part.low == 0
        return first, is_optional or not self.nullable.isdisjoint(part.parts)

    def split(self, text: str) -> Match | Mismatch:
        return _Search(self, text).run()


class _Search:
    def __init__(self, splitter: Splitter, text: str) -> None:
        self._splitter = splitter
        self._text = text
        self._end = object.__new__(_Frame)  # It has no part, and nothing comes after it.
        self._end.first = 0
        self._frames: dict[tuple[Part, int, _Frame], _Frame] = {}
        self._cursors: dict[Leaf, Cursor] = {}
        self._options: dict[Part, list[Part]] = {}
        self._read: dict[_Step, Any] = {}
        self._readings: set[tuple[_Frame, int, tuple[int, int]]] = set()
        self._fewest: dict[tuple[Part, _Frame, int], int] = {}
        self._failure = Mismatch(0, "")
        self._work = -_WORK_PER_STEP * _STEPS_PER_CHARACTER * len(text)

    def run(self) -> Match | Mismatch:
        start = (self._frame(self._splitter.root, 0, self._end), 0)
        path, choices, tried = [start], [self._moves(*start)], {start}
        while path:
            step = next(choices[-1], None)
            if step is None:
                del path[-1], choices[-1]
            elif step[0] is self._end:
                if step[1] == len(self._text):
                    return self._matches([*path, step])
            elif step not in tried:
                tried.add(step)
                self._count_step()
                path.append(step)
                choices.append(self._moves(*step))
        return self._failure

    def _count_step(self) -> None:
        """Some texts keep a reading alive for each of their characters, as `[[[[` does after free text."""
        self._work += _WORK_PER_STEP
        if self._work > (limit := self._splitter.limits.step_work):
            raise limit_error("step_work", self._work, limit)

    def _frame(self, part: Part, count: int, rest: _Frame) -> _Frame:
        if (frame := self._frames.get((part, count, rest))) is None:
            first = 0 if count == _DONE else self._splitter.first[part]
            if count > 0 and isinstance(part, Repeat) and part.separator:
                is_skippable = part.separator in self._splitter.nullable
                first = self._splitter.first[part if is_skippable else part.separator]
            if count or part in self._splitter.nullable:
                first |= rest.first
            frame = self._frames[part, count, rest] = _Frame(part, count, rest, first)
        return frame

    def _moves(self, frame: _Frame, at: int) -> Iterator[_Step]:
        """What may come after a step, best first."""
        part, rest = frame.part, frame.rest
        if frame.count == _DONE:
            yield rest, at
        elif isinstance(part, Literal):
            if self._text.startswith(part.text, at):
                yield rest, at + len(part.text)
            elif self._splitter.tokens and self._lacks_only_a_marker(part.text, at):
                yield rest, len(self._text)
            else:
                self._fail(at, f"expected {part.text!r}")
        elif isinstance(part, Leaf):
            ends = self._ends(part, frame, at)
            yield from ((rest, end) for end in (ends if part.lazy else reversed(list(ends))))
        elif isinstance(part, Reader):
            try:
                self._read[frame, at], end = part.read(self._text, at)
            except ValueError as error:
                self._fail(at, str(error))
            except RecursionError:
                self._fail(at, "it is nested too deeply")
            else:
                yield rest, end
        elif isinstance(part, Repeat):
            yield from self._rounds(part, frame, at)
        elif isinstance(part, Choice):
            for option in self._options_of(part):
                is_hopeless = isinstance(option, Literal) and not self._text.startswith(option.text, at)
                if not is_hopeless or self._splitter.tokens:
                    yield self._frame(option, 0, self._frame(part, _DONE, rest)), at
        else:
            rest = self._frame(part, _DONE, rest)
            for child in reversed(part.parts):
                rest = self._frame(child, 0, rest)
            yield rest, at

    def _lacks_only_a_marker(self, text: str, at: int) -> bool:
        """The end token is not in the output's text, and may have been written for the last marker."""
        found = len(self._text) - at
        return found < len(text) and text.startswith(self._text[at:]) and text[found:] in markers_in(text)

    def _options_of(self, choice: Choice) -> list[Part]:
        """Through a whole chain of `|`."""
        if choice not in self._options:
            reached = bottom_up(choice, lambda part: part.parts if isinstance(part, Choice) else ())
            self._options[choice] = [part for part in reached if not isinstance(part, Choice)]
        return self._options[choice]

    def _rounds(self, part: Repeat, frame: _Frame, at: int) -> Iterator[_Step]:
        count, high = frame.count, part.high
        if count >= part.low and (count or part.separator is None):
            # With fewer items behind it, the repeat can do all that it can with more. So no round is empty.
            if self._fewest.get((part, frame.rest, at), count + 1) <= count:
                return
            self._fewest[part, frame.rest, at] = count
        if count != high:
            is_counted = count < max(part.low, 1) or (high is not None and high <= part.low + len(self._text))
            another = self._frame(part.item, 0, self._frame(part, count + is_counted, frame.rest))
            yield self._frame(part.separator, 0, another) if count and part.separator else another, at
        if count >= part.low:
            yield frame.rest, at

    def _ends(self, leaf: Leaf, frame: _Frame, at: int) -> Iterator[int]:
        """Where the leaf can end, in ascending order, but for places at which what follows cannot start."""
        text, find_follower = self._text, _finder(frame.rest.first)
        if leaf in self._splitter.unread:
            yield from range(at, len(text) + 1)
            return
        if leaf not in self._cursors:
            self._cursors[leaf] = Cursor(leaf.program)
        cursor = self._cursors[leaf].fork()
        while True:
            if can_stop := cursor.can_stop:
                yield at
            if can_stop or at % _STRIDE == 0:
                if (reading := (frame, at, cursor.state)) in self._readings:
                    return
                self._readings.add(reading)
                self._count_step()
            limit = min(len(text), at - at % _STRIDE + _STRIDE)
            follower = find_follower(text, at + 1, limit)
            data = text[at : (at := follower.start() if follower else limit)].encode(errors="replace")
            if not data or cursor.feed(data) < len(data):
                return

    def _fail(self, at: int, cause: str) -> None:
        if at > self._failure.offset or not self._failure.cause:
            self._failure = Mismatch(at, cause)

    def _matches(self, path: list[_Step]) -> Match:
        """A part starts at its frame with the count 0, and ends where the path comes to that frame's rest."""
        whole = Match(self._splitter.root, 0)
        unfinished: list[tuple[Match, _Frame | None]] = [(whole, None)]
        for frame, at in path:
            if unfinished[-1][1] is frame:
                unfinished.pop()[0].end = at
            if frame is not self._end and frame.count == 0:
                match = Match(frame.part, at, value=self._read.get((frame, at)))
                unfinished[-1][0].inside.append(match)
                unfinished.append((match, frame.rest))
        return whole.inside[0]


def _bits(codes: Iterable[int]) -> int:
    return sum({1 << min(code, _NOT_ASCII) for code in codes})


@lru_cache(maxsize=256)
def _finder(bits: int) -> Callable[[str, int, int], re.Match[str] | None]:
    members = "".join(rf"\x{code:02x}" for code in range(_NOT_ASCII) if bits >> code & 1)
    others = r"\x80-\U0010ffff" if bits >> _NOT_ASCII else ""
    return re.compile(f"[{members}{others}]" if bits else "(?!)").search
