"""A recipe: one step, the recipes that it builds on, and what came of following it."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from functools import cached_property

from grammarkit.core import Cursor, Program
from grammarkit.expressions.meter import metered
from grammarkit.limits import Limits
from grammarkit.recipe.steps import Step, step_from


class Recipe:
    """All that a `Grammar` is. It never changes: nothing that the caller later does to the source reaches it.

    `Grammar.from_json_schema(Person).after_reasoning()` is a tree of two recipes:

        AfterReasoning(end="</think>")
          Schema(source={"title": "Person", ...}, options=...)

    Each keeps what it built, so a larger grammar does not build its parts again.
    """

    def __init__(self, step: Step, limits: Limits, parts: Sequence[Recipe] = ()) -> None:
        with metered(limits):
            self.built, stored = step.build(parts, limits)
        self.kind = step.kind
        self.limits = limits
        self.parts = tuple(parts)
        self.parse = step.parser(parts)
        self.why_unstorable: str | None = None
        self._snapshot: bytes | Step
        try:
            self._snapshot = pickle.dumps(stored.as_data())  # the quickest deep copy there is
        except (pickle.PicklingError, AttributeError, TypeError, RecursionError) as error:
            self._snapshot, self.why_unstorable = stored, str(error)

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
