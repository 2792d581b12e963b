"""A recipe: one step, the recipes that it builds on, and what came of following it."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from grammarkit.core import Cursor, Program
from grammarkit.errors import GrammarError, LimitError, Position
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import metered
from grammarkit.limits import Limits
from grammarkit.parts.tree import Leaf, Part
from grammarkit.recipe.joints import Joint, Text
from grammarkit.recipe.steps import Parser, Step, step_from
from grammarkit.report import brief


class _Frames(list[bytes]):
    def write(self, frame: bytes) -> None:
        self.append(frame)


def _pickled(data: object) -> bytes:
    """`pickle.dumps`, but by way of Python code every 64 KB, at which other threads get their turn."""
    pickle.dump(data, frames := _Frames())
    return b"".join(frames)


class Recipe:
    """All that a `Grammar` is. It never changes: nothing that the caller later does to the source reaches it.

    `Grammar.from_json_schema(Person).after_reasoning()` is a tree of two recipes:

        AfterReasoning(end="</think>")
          Schema(source={"title": "Person", ...}, options=...)

    Each keeps what it built, so a larger grammar does not build its parts again. One that only joins others
    is built when it is first used.
    """

    def __init__(self, step: Step, limits: Limits, parts: Sequence[Recipe] = ()) -> None:
        stored = step
        with metered(limits):
            if isinstance(step, Joint):
                self.part = step.join([part.part for part in parts], limits)
            else:
                self.built, stored = step.build(limits)
                self.parse = step.parser()
        self.kind = step.kind
        self.limits = limits
        self.parts = tuple(parts)
        self.why_unstorable: str | None = None
        self._snapshot: bytes | Step
        try:
            self._snapshot = _pickled(stored.as_data())  # the quickest deep copy there is
        except (pickle.PicklingError, AttributeError, TypeError, RecursionError) as error:
            self._snapshot, self.why_unstorable = stored, str(error)

    # `__init__` sets either the first of these three, or the other two.

    @cached_property
    def part(self) -> Part:
        return Leaf(self.built, self.limits, self.parse, lazy=self.kind == Text.kind)

    @cached_property
    def built(self) -> Built:
        from grammarkit.parts.building import build

        with metered(self.limits):
            return build(self.part, self.limits)

    @cached_property
    def parse(self) -> Parser:
        """For a text that is known to match."""
        from grammarkit.parts import values

        return values.Parser(self.part, self.limits)

    def stored_step(self) -> Step:
        """The step, with the source as it was when the grammar was built, if that could be copied."""
        if isinstance(self._snapshot, Step):
            return self._snapshot
        return step_from(self.kind, pickle.loads(self._snapshot))

    @cached_property
    def program(self) -> Program:
        """For reading bytes, with no vocabulary."""
        return Program(self.built.pool, self.built.root, self.limits)

    def accepts(self, text: str | bytes) -> bool:
        data = text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text
        cursor = Cursor(self.program)
        return cursor.feed(data) == len(data) and cursor.can_stop

    def checked_value(self, text: str) -> Any:
        """Raises `GrammarError` at the first character that does not fit."""
        data, cursor = text.encode("utf-8", "surrogatepass"), Cursor(self.program)
        length = cursor.fork().feed(data)
        fitting = data[:length].decode(errors="ignore")  # less a character that only begins well
        cursor.feed(fitting.encode())
        if len(fitting) == len(text) and cursor.can_stop:
            return self.parse(text)
        from grammarkit.expressions.expected import describe_next

        expected, position = describe_next(cursor), Position.at(text, len(fitting))
        if len(fitting) < len(text):
            raise GrammarError(f"expected {expected}, not {brief(text[len(fitting) :][:20])}", position)
        raise GrammarError(f"expected {expected}, not the end of the text", position, _how_to_end(cursor))


def _how_to_end(cursor: Cursor) -> str | None:
    """Nothing if the shortest ending is too long to find, or holds a special token, which has no text."""
    try:
        ending = cursor.completion()
    except LimitError:
        return None
    cursor.feed(ending)
    return f"it could end with {brief(ending.decode(errors='replace'))}" if cursor.can_stop else None
