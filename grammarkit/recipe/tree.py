"""A recipe: one step, the recipes that it builds on, and what came of following it."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from grammarkit.core import Cursor, Pool, Program
from grammarkit.errors import GrammarError, LimitError, Position
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import metered
from grammarkit.limits import Limits
from grammarkit.parts.tree import Leaf, Part
from grammarkit.recipe.joints import Joint
from grammarkit.recipe.steps import Instruction, Parser, Step, step_from
from grammarkit.report import brief

if TYPE_CHECKING:
    from grammarkit.parts import values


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

    def __init__(self, step: Instruction, limits: Limits, parts: Sequence[Recipe] = ()) -> None:
        stored = step
        with metered(limits):
            if isinstance(step, Step):
                self.built, stored = step.build(limits)
                self.part: Part = step.leaf(self.built, limits)
            elif isinstance(step, Joint):
                self.part = step.join([part.part for part in parts], limits)
        self.kind = step.kind
        self.limits = limits
        self.parts = tuple(parts)
        self.why_unstorable: str | None = None
        self._snapshot: bytes | Instruction
        try:
            self._snapshot = _pickled(stored.as_data())  # the quickest deep copy there is
        except (pickle.PicklingError, AttributeError, TypeError, RecursionError) as error:
            self._snapshot, self.why_unstorable = stored, str(error)

    @cached_property
    def built(self) -> Built:
        from grammarkit.parts.building import build

        with metered(self.limits):
            return build(self.part, self.limits)

    @cached_property
    def parser(self) -> values.Parser:
        from grammarkit.parts import values

        return values.Parser(self.part, self.limits)

    @property
    def parse(self) -> Parser:
        """For a text that is known to match."""
        return self.part.parse if isinstance(self.part, Leaf) else self.parser.parse

    def stored_step(self) -> Instruction:
        """The step, with the source as it was when the grammar was built, if that could be copied."""
        if isinstance(self._snapshot, Instruction):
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
        self.check(text)
        return self.parse(text)

    def check(self, text: str) -> None:
        """Raises `GrammarError` at the first character that does not fit."""
        fitting, cursor = fitting_part(self.program, text)
        if len(fitting) == len(text) and cursor.can_stop:
            return
        from grammarkit.expressions.expected import describe_next

        expected, position = describe_next(cursor), Position.at(text, len(fitting))
        if len(fitting) < len(text):
            raise GrammarError(f"expected {expected}, not {brief(text[len(fitting) :][:20])}", position)
        raise GrammarError(f"expected {expected}, not the end of the text", position, self._how_to_end(text))

    def _how_to_end(self, text: str) -> str | None:
        """With letters for any marker. Nothing if there is no such ending, or it is too long to find."""
        pool, (whole, root) = Pool(self.limits), self.built[:2]
        try:
            root = pool.include_narrowed(whole, root, None, dict.fromkeys(whole.token_labels(), ()))
            if pool.is_empty(root):
                return None
            fitting, cursor = fitting_part(Program(pool, root, self.limits), text)
            ending = cursor.completion().decode(errors="replace")
        except LimitError:
            return None
        return f"it could end with {brief(ending)}" if fitting == text else None


def fitting_part(program: Program, text: str) -> tuple[str, Cursor]:
    """The longest beginning of the text that can be continued, and a cursor after it."""
    data, cursor = text.encode("utf-8", "surrogatepass"), Cursor(program)
    if (length := cursor.feed(data)) == len(data):
        return text, cursor
    fitting, cursor = data[:length].decode(errors="ignore"), Cursor(program)  # less half a character
    cursor.feed(fitting.encode())
    return fitting, cursor
