"""Shares a text out among the parts of a marked tree. Masks know nothing of this.

It is a depth-first search, so splits are found in order of preference: from the left, a leaf takes as much as
it can (free text as little), a repeat goes round once more unless that round is empty, and a choice takes its
first option. A split that comes to the end of the text is a *thread*. For a whole text, the first thread that
has matched all the parts wins. For a text that arrives in pieces, the search goes on from every thread, in
their order, when the next piece comes.

A *frame* is what remains to be matched, and equal frames are one object. No frame is tried twice at one place
of the text. Nor is a stretch read twice by a leaf that starts at many places: a reading stops where it meets
an earlier one in the same state, whose ends have all been tried. As in RE2's "bit state" search, that keeps
the work in step with the text, times the number of readings that can be alive at one place.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from math import inf
from typing import NamedTuple, TypeAlias

from grammarkit.core import Cursor
from grammarkit.errors import limit_error
from grammarkit.limits import Limits
from grammarkit.parts.marks import Mark
from grammarkit.parts.tree import Choice, Labels, Leaf, Literal, Part, Reader, Repeat, Series, bottom_up

# Sets of first characters are bits: one for each of ASCII, and one for all the others.
_NOT_ASCII = 128
_ANYTHING = (1 << _NOT_ASCII + 1) - 1
_STRIDE = 32  # characters between the places at which the readings of a leaf compare their states
_WORK_PER_STEP = 100  # in the units of `Limits.step_work`, which are the core's and far quicker
_STEPS_PER_CHARACTER = 50  # which come on top of that limit, as do some for each part and option

Marks: TypeAlias = list[tuple[Mark, int]]
"""Those that a split passes, each with its place in the text."""


class Mismatch(NamedTuple):
    """The furthest place at which a fixed text or a reader failed."""

    offset: int
    cause: str


@dataclass(eq=False, slots=True)
class Frame:
    """`part`, and then `rest`. `count` is how many characters of a literal or rounds of a repeat are done."""

    part: Part
    count: int
    rest: Frame
    first: int  # holds every character that can come next


END = object.__new__(Frame)
END.part, END.count, END.rest, END.first = Part(), 0, END, 0


@dataclass(slots=True)
class Thread:
    """It waits for more text at the start of a frame or, with a `cursor`, in a leaf that began at `start`."""

    frame: Frame
    cursor: Cursor | None = None
    start: int = 0


# A frame, a place in the piece, and the end of the innermost round that must not be empty and still is. Since
# that frame is barred, no path leads back to a step, and one that was tried before was tried to its end.
_Step: TypeAlias = tuple[Frame, int, Frame | None]
_Moves: TypeAlias = Iterator[_Step | Thread]


class Splitter:
    """What is known of a marked tree before there is a text."""

    def __init__(self, root: Part, limits: Limits) -> None:
        self.root = root
        self.limits = limits
        self.first: dict[Part, int] = {}
        self.nullable: set[Part] = set()
        self._options: dict[Part, list[tuple[str, Part]]] = {}
        self._leads: dict[Part, str] = {}
        widths: dict[Part, int] = {}
        for part in bottom_up(root, lambda part: part.parts):
            self.first[part], is_nullable = self._starts(part)
            if is_nullable:
                self.nullable.add(part)
            if isinstance(part, Literal):
                self._leads[part] = part.text
            elif isinstance(part, Series):
                self._leads[part] = self._leads.get(part.parts[isinstance(part.parts[0], Mark)], "")
            elif isinstance(part, Choice):
                widths[part] = min(sum(widths.get(option, 1) for option in part.parts), len(self.first))
        self.widest = max(widths.values(), default=0)
        """The most options of a chain of `|`."""

    def _starts(self, part: Part) -> tuple[int, bool]:
        """A set that holds the first characters of the part's texts, and whether one may be empty."""
        if isinstance(part, Reader):
            return (_bits(map(ord, part.first)), False) if part.first else (_ANYTHING, True)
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
        is_optional = isinstance(part, Mark) or (isinstance(part, Repeat) and part.low == 0)
        return first, is_optional or not self.nullable.isdisjoint(part.parts)

    def options(self, choice: Part) -> list[tuple[str, Part]]:
        """Through a whole chain of `|`, each with a fixed text that it begins with."""
        if choice not in self._options:
            options = (part for part in bottom_up(choice, _options_in) if not isinstance(part, Choice))
            self._options[choice] = [(self._leads.get(option, ""), option) for option in options]
        return self._options[choice]

    def split(self, text: str) -> Marks | Mismatch:
        search = Search(self, len(text))
        search.take(text)
        found = (marks for marks, thread in search.threads_after(search.start) if thread.frame is END)
        return next(found, None) or search.failure


class Search:
    """Through one text of at most `length` characters. A `Reader` needs it to come in one piece."""

    def __init__(self, splitter: Splitter, length: float = inf) -> None:
        self._splitter = splitter
        self._length = length
        self._frames: dict[tuple[Part, int, Frame], Frame] = {}
        self._cursors: dict[Leaf, Cursor] = {}
        self._overdraft = 0  # steps beyond those that the pieces allowed
        self._text = ""  # the latest piece
        self._offset = 0  # of that piece
        self._tried: set[Hashable] = set()  # steps, threads and readings in that piece
        self._fewest: dict[Hashable, int] = {}
        self.start = Thread(self._frame(splitter.root, 0, END))
        self.failure = Mismatch(0, "")

    def take(self, piece: str) -> None:
        """Go on to the next piece. Steps that earlier ones did not need are lost, so that none takes long."""
        self._offset += len(self._text)
        self._text, self._tried, self._fewest = piece, set(), {}
        allowed = (_STEPS_PER_CHARACTER + self._splitter.widest) * len(piece) + 2 * len(self._splitter.first)
        self._overdraft = max(self._overdraft, 0) - allowed

    def threads_after(self, thread: Thread) -> Iterator[tuple[Marks, Thread]]:
        """What the piece makes of a thread, best first. The list of the marks passed is used again."""
        tried, marks = self._tried, Marks()
        first = self._in_leaf(thread, 0) if thread.cursor else iter([(thread.frame, 0, None)])
        path: list[tuple[_Moves, int]] = [(first, 0)]
        while path:
            moves, passed = path[-1]
            if (move := next(moves, None)) is None:
                path.pop()
                continue
            del marks[passed:]
            self.count_step()
            if isinstance(move, Thread):
                if (waiting := (move.frame, move.cursor and move.cursor.state)) not in tried:
                    tried.add(waiting)
                    yield marks, move
                continue
            frame, at, barred = move
            while isinstance(part := frame.part, (Mark, Series)):
                self.count_step()
                if isinstance(part, Mark):
                    marks.append((part, self._offset + at))
                frame = frame.rest if isinstance(part, Mark) else self.opened(frame)
            if (step := (frame, at, barred)) not in tried:
                tried.add(step)
                path.append((self._moves(*step), len(marks)))

    def count_step(self) -> None:
        """Some texts keep a reading alive for each of their characters, as `[[[[` does after free text."""
        self._overdraft += 1
        if (work := self._overdraft * _WORK_PER_STEP) > (limit := self._splitter.limits.step_work):
            raise limit_error("step_work", work, limit)

    def opened(self, series: Frame) -> Frame:
        """The frame of a series, as one frame for each of its parts."""
        rest = series.rest
        for part in reversed(series.part.parts):
            rest = self._frame(part, 0, rest)
        return rest

    def _frame(self, part: Part, count: int, rest: Frame) -> Frame:
        if (frame := self._frames.get((part, count, rest))) is None:
            first = 0 if isinstance(part, Repeat) and count == part.high else self._splitter.first[part]
            if count or part in self._splitter.nullable:
                first |= rest.first
            frame = self._frames[part, count, rest] = Frame(part, count, rest, first)
        return frame

    def _moves(self, frame: Frame, at: int, barred: Frame | None) -> _Moves:
        """What may come after a step, best first."""
        part, rest = frame.part, frame.rest
        if isinstance(part, Literal):
            wanted = part.text[frame.count :]
            if (length := self._fitting(wanted, at)) == len(wanted):
                yield rest, at + length, None if length else barred
            elif length is not None:
                yield Thread(self._frame(part, frame.count + length, rest))
        elif isinstance(part, Leaf):
            if part not in self._cursors:
                self._cursors[part] = Cursor(part.program)
            empty = [(rest, at, barred)] if part in self._splitter.nullable else []
            yield from empty if part.lazy else ()
            yield from self._in_leaf(Thread(frame, self._cursors[part].fork(), self._offset + at), at)
            yield from () if part.lazy else empty
        elif isinstance(part, Repeat):
            yield from self._rounds(part, frame, at, barred)
        elif isinstance(part, Choice):
            for lead, option in self._splitter.options(part):
                if self._fitting(lead, at) is not None:
                    yield self._frame(option, 0, rest), at, barred
        elif isinstance(part, Reader):
            try:
                end = part.read(self._text, at)[1]
            except ValueError as error:
                self._fail(at, str(error))
            except RecursionError:
                self._fail(at, "it is nested too deeply")
            else:
                yield rest, end, barred if end == at else None
        elif at == len(self._text):
            yield Thread(END)

    def _fitting(self, wanted: str, at: int) -> int | None:
        """How much of a fixed text stands here, if that is all of it or the piece ends."""
        found = self._text[at : at + len(wanted)]
        if found != wanted and (at > self.failure.offset or not self.failure.cause):
            self._fail(at, f"expected {wanted!r}")
        return len(found) if wanted.startswith(found) else None

    def _rounds(self, part: Repeat, frame: Frame, at: int, barred: Frame | None) -> _Moves:
        count, high, may_end = frame.count, part.high, frame.count >= part.low
        if frame is barred:
            return
        if may_end:  # With fewer rounds behind it, the repeat can do all that it can with more.
            if self._fewest.get(key := (part, frame.rest, at, barred), inf) <= count:
                return
            self._fewest[key] = count
        if count != high:
            is_counted = not may_end or (high is not None and high <= part.low + self._length)
            after = self._frame(part, count + is_counted, frame.rest)
            yield self._frame(part.item, 0, after), at, after if may_end else barred
        if may_end:
            yield frame.rest, at, barred

    def _in_leaf(self, thread: Thread, at: int) -> _Moves:
        leaf, moves = thread.frame.part, self._reading(thread, at)
        return moves if isinstance(leaf, Leaf) and leaf.lazy else reversed(list(moves))

    def _reading(self, thread: Thread, at: int) -> _Moves:
        """The leaf's ends after `at`, less those where what follows cannot start. Last, the thread itself."""
        frame, cursor, text = thread.frame, thread.cursor, self._text
        assert cursor is not None
        find_follower = _finder(frame.rest.first)
        while at < len(text):
            limit = min(len(text), at - at % _STRIDE + _STRIDE)
            follower = find_follower(text, at + 1, limit + 1)
            data = text[at : (at := follower.start() if follower else limit)].encode(errors="replace")
            if cursor.feed(data) < len(data):
                return
            if (can_stop := cursor.can_stop) or at % _STRIDE == 0:
                if (reading := (frame, at, cursor.state)) in self._tried:
                    return
                self._tried.add(reading)
                self.count_step()
            if can_stop and (follower or at == len(text)):
                yield frame.rest, at, None
        # Any other leaf that cannot go on shows as much while it is open, so its thread may fail later.
        if not isinstance(frame.part, Labels) or cursor.next_bytes():
            yield thread

    def _fail(self, at: int, cause: str) -> None:
        if at > self.failure.offset or not self.failure.cause:
            self.failure = Mismatch(at, cause)


def _options_in(part: Part) -> tuple[Part, ...]:
    return part.parts if isinstance(part, Choice) else ()


def _bits(codes: Iterable[int]) -> int:
    return sum({1 << min(code, _NOT_ASCII) for code in codes})


@lru_cache(maxsize=256)
def _finder(bits: int) -> Callable[[str, int, int], re.Match[str] | None]:
    members = "".join(rf"\x{code:02x}" for code in range(_NOT_ASCII) if bits >> code & 1)
    others = r"\x80-\U0010ffff" if bits >> _NOT_ASCII else ""
    return re.compile(f"[{members}{others}]" if bits else "(?!)").search
