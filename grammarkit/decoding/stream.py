"""The growing value of a text, for any grammar.

`Agreement` says which marks are sure, and how far the text is settled. All that is left to do here is to show
the one text that is open: as it stands, through a `JsonReader` or, if it is a label, not yet.
"""

from __future__ import annotations

import io
from functools import cached_property
from typing import Any

from grammarkit.decoding.json_reader import JsonReader, Judge
from grammarkit.decoding.places import Place, json_in
from grammarkit.parts.agreement import Agreement
from grammarkit.parts.marks import Mark
from grammarkit.parts.tree import Part, bottom_up
from grammarkit.parts.values import NO_VALUE, Builder
from grammarkit.recipe.joints import AfterReasoning
from grammarkit.recipe.steps import Schema, json_value
from grammarkit.recipe.tree import Recipe


class Reading:
    """With no recipe, the text is any JSON. A schema's text is not split, so it may be spelt in any way.

    A judge must see each token as it comes, which is sure only where one schema gives the whole value.
    Without one, a text is split only when something is asked of it.
    """

    def __init__(self, recipe: Recipe | None, judge: Judge | None = None) -> None:
        answer = recipe
        while answer and answer.kind == AfterReasoning.kind:
            answer = answer.parts[0]
        self._recipe = recipe
        self._judge = judge if answer and answer.kind == Schema.kind else None
        self._text = io.StringIO(newline="")
        self._unread: list[str] = []
        self._builder = Builder()
        self._changes = 0  # but for those of `_json`
        self._open: Mark | None = None
        self._start = self._end = 0  # of what is sure of the open text
        self._places: dict[Part, Place | None] = {}
        self._agreement: Agreement | None = None
        self._json: JsonReader | None = None  # of the open text, if that is typed
        self._whole_json: JsonReader | None = None  # of a schema's text, or of the one that is judged
        self._is_split = recipe is not None and recipe.kind != Schema.kind
        if not self._is_split:
            self._json = self._whole_json = JsonReader(json_in(recipe) if recipe else None, judge)
        elif recipe and (splitter := recipe.parser.for_pieces):
            self._agreement, self._unread = Agreement(splitter), [""]

    def feed(self, piece: str) -> None:
        if self._json and not self._is_split:
            self._json.feed(piece)
        elif piece:
            self._unread.append(piece)
            if self._judge:
                self._read_on()

    @property
    def changes(self) -> int:
        """It rises whenever `value()` has grown."""
        self._read_on()
        return self._changes + (self._json.changes if self._json else 0)

    @property
    def size(self) -> int:
        """The entries that `value()` copies, with 64 characters of an open text for one."""
        self._read_on()
        return self._builder.size + (self._json.size if self._json else (self._end - self._start) // 64)

    @property
    def is_whole(self) -> bool:
        self._read_on()
        return self._builder.is_whole or bool(self._json and self._json.text and self._builder.is_at_root)

    @property
    def is_at_string_start(self) -> bool:
        return self._whole_json is not None and self._whole_json.is_at_string_start

    def value(self) -> Any:
        """What is sure so far, as plain data, or `NO_VALUE`."""
        self._read_on()
        if self._json:
            return self._builder.value(self._json.value())
        is_shown = self._open is not None and self._open.kind == "text"
        return self._builder.value(self._between(self._start, self._end) if is_shown else NO_VALUE)

    def pointer(self, following: str) -> str | None:
        """As for `JsonReader`. `None` before the value can have begun, as while the model is reasoning."""
        self._read_on()
        if self._agreement and not self._agreement.has_begun:
            return None
        inner = self._json.pointer(following) if self._json else ""
        return self._builder.pointer(is_in_text=self._open is not None) + inner

    def finish(self) -> Any:
        """The whole value, of its Python type. That type's validators may raise `ValueError`."""
        recipe = self._recipe
        if self._json and not self._is_split:
            return (recipe.parse if recipe else json_value)(self._json.finish())
        assert recipe is not None
        judged = self._whole_json and self._whole_json.text
        text = self._text.getvalue() + "".join(self._unread)
        return recipe.parser.parse(text, lambda json: judged or _with_first_values(json))

    def _read_on(self) -> None:
        if self._unread and self._agreement:
            piece, self._unread = "".join(self._unread), []
            self._text.seek(0, io.SEEK_END)
            self._text.write(piece)
            for mark, at in self._agreement.feed(piece):
                self._pass(mark, at)
            if self._open:
                self._grow(self._open, self._agreement.settled)

    def _pass(self, mark: Mark, at: int) -> None:
        if self._open:
            self._grow(self._open, at)
            self._builder.put(self._last_value(self._open))
            self._open, self._json, self._start = None, None, at
        elif mark.is_of_text:
            self._open, self._start, self._end = mark, at, at
            self._changes += mark.kind == "text"
            if mark.kind == "typed":
                self._json = JsonReader(self._place(mark.detail), self._judge)
                self._whole_json = self._json if self._judge else None
        else:
            self._changes += self._builder.add(mark)

    def _grow(self, mark: Mark, end: int) -> None:
        if self._json:
            self._json.feed(self._between(self._end, end))
        self._changes += mark.kind == "text" and end > self._end
        self._end = end

    def _last_value(self, mark: Mark) -> Any:
        if self._json is None:
            self._changes += mark.kind == "label"
            return self._between(self._start, self._end)
        self._json.finish()
        self._changes += self._json.changes
        return self._json.value()

    def _between(self, start: int, end: int) -> str:
        self._text.seek(start)
        return self._text.read(end - start)

    def _place(self, leaf: Part) -> Place | None:
        if leaf not in self._places:
            self._places[leaf] = json_in(self._leaves[leaf])
        return self._places[leaf]

    @cached_property
    def _leaves(self) -> dict[Part, Recipe]:
        assert self._recipe is not None
        return {one.part: one for one in bottom_up(self._recipe, lambda one: one.parts) if not one.parts}


def _with_first_values(text: str) -> str:
    """Of a key that comes twice in JSON, since the first value may have been shown."""
    reader = JsonReader(None)
    reader.feed(text)
    return reader.finish()
