"""What is sure of the split of a text that still grows: the marks that every thread has passed.

The threads' marks form a trie, from which a branch is cut when its last thread fails. After "Two fit.``":

    <dict> <key why> <text> at 0 ─┬─ a thread that is still in the free text
                                  ├─ </> at 8, </> ── one that has read two characters of the fence
                                  └─ </> at 9, </> ── one that has read one

The stem is sure, and the text of `why` is at least the first 8 characters. The stem is handed out and
forgotten, so the work for a piece depends on the number of threads, and not on the text so far.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from grammarkit.errors import LimitError
from grammarkit.parts.marks import Mark
from grammarkit.parts.splitting import END, Frame, Marks, Search, Splitter, Thread
from grammarkit.parts.tree import FreeText, Repeat, Series

_LONGEST_PIECE = 256  # Each thread copies the marks that it passed in a piece.


@dataclass(eq=False, slots=True)
class _Node:
    mark: Mark
    at: int
    before: _Node | None = None
    after: dict[Hashable, _Node] = field(default_factory=dict)
    threads: int = 0  # whose last mark this is


def _key(mark: Mark, at: int) -> Hashable:
    """Options of a choice have marks of their own, which agree if they mean the same."""
    return mark.kind, mark.detail, at


class Agreement:
    """Nothing more becomes sure once the text cannot match, or splits in more ways than the limits allow."""

    def __init__(self, splitter: Splitter) -> None:
        self.settled = 0
        """No split passes a mark before this place, but for those that were handed out."""
        self.has_begun = False
        """Whether any thread has passed a mark."""
        self._nullable = splitter.nullable
        self._search = Search(splitter)
        self._stem = _Node(Mark("close"), 0, threads=1)
        self._threads = [(self._search.start, self._stem)]
        self._length = 0
        self._passes: dict[tuple[Frame, Frame], bool] = {}

    def feed(self, text: str) -> Marks:
        """The marks that have become sure, which some are before there is any text."""
        sure = Marks()
        for start in range(0, len(text) or 1, _LONGEST_PIECE):
            try:
                self._advance(text[start : start + _LONGEST_PIECE])
            except LimitError:
                self._threads = []
            if not self._threads:
                break
            sure += self._cut_stem()
        return sure

    def _advance(self, piece: str) -> None:
        self._search.take(piece)
        self._length += len(piece)
        earlier, self._threads = self._threads, []
        starts: dict[Frame, int] = {}
        goals: set[Frame] = set()
        for old, node in earlier:
            for marks, thread in self._search.threads_after(old):
                if self._may_win(thread, starts, goals):
                    self._threads.append((thread, _extended(node, marks)))
                    self.has_begun |= bool(marks)
        for _, node in earlier:
            node.threads -= 1
            while node.before and not node.threads and not node.after:
                del node.before.after[_key(node.mark, node.at)]
                node = node.before

    def _cut_stem(self) -> Iterator[tuple[Mark, int]]:
        while len(self._stem.after) == 1 and not self._stem.threads:
            [self._stem] = self._stem.after.values()
            self._stem.before = None
            yield self._stem.mark, self._stem.at
        self.settled = min((node.at for node in self._stem.after.values()), default=self._length)

    def _may_win(self, thread: Thread, starts: dict[Frame, int], goals: set[Frame]) -> bool:
        """False if a better thread takes every text that this one does. Notes what this one takes.

        Free text that could have ended goes on in a worse thread, which may never fail. So it would hold back
        all that follows, unless it is seen that it cannot win.

        starts: for a frame of free text, where a better thread began it. One that began later has read an
            ending of what the other has, so it can go on wherever that one can.
        goals: the frames to which a better thread can get by any text at all.
        """
        frame, part = thread.frame, thread.frame.part
        if frame is not END and any(self._must_pass(frame.rest, goal) for goal in goals):
            return False
        if isinstance(part, FreeText):
            if starts.get(frame, -1) >= thread.start:
                return False
            starts[frame] = thread.start
            if part.takes_all:
                goals.add(self._first_needed(frame.rest))
        return True

    def _first_needed(self, frame: Frame) -> Frame:
        """The first frame from here on that cannot be passed with no text."""
        while frame.part in self._nullable or (
            isinstance(frame.part, Repeat) and frame.count >= frame.part.low
        ):
            self._search.count_step()
            frame = frame.rest
        return frame

    def _must_pass(self, start: Frame, goal: Frame) -> bool:
        if (start, goal) not in self._passes:
            frame = start
            while goal is not END and frame not in (goal, END):
                self._search.count_step()
                frame = self._search.opened(frame) if isinstance(frame.part, Series) else frame.rest
            self._passes[start, goal] = goal in (frame, END)
        return self._passes[start, goal]


def _extended(node: _Node, marks: Marks) -> _Node:
    for mark, at in marks:
        if (key := _key(mark, at)) not in node.after:
            node.after[key] = _Node(mark, at, node)
        node = node.after[key]
    node.threads += 1
    return node
