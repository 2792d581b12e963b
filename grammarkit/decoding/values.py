"""The public `ValueReader`: the growing value of a text that arrives in pieces."""

from __future__ import annotations

import codecs
import json
from typing import Any

from grammarkit.compiled import CompiledGrammar, as_grammar
from grammarkit.decoding.json_reader import NO_VALUE, JsonReader, Judge
from grammarkit.decoding.places import json_in
from grammarkit.grammar import recipe_of
from grammarkit.recipe.tree import Recipe


class Reading:
    """The text of any grammar. JSON grows, as does a text that is its own value; any other comes whole."""

    def __init__(self, recipe: Recipe | None, judge: Judge | None = None) -> None:
        found = ("", None) if recipe is None else json_in(recipe)
        self._recipe = recipe
        self._json = None if found is None else JsonReader(found[1], judge)
        self._marker = found[0] if found else ""  # until it has come
        self._tail = ""  # of the text before the marker
        self._pieces: list[str] = []  # of a text that is not JSON
        self._grows = recipe is not None and recipe.kind != "choices" and recipe.parse is str
        self._length = 0

    def feed(self, piece: str) -> None:
        if self._json is None:
            self._pieces.append(piece)
            self._length += len(piece)
            return
        if self._marker:
            before, marker, piece = (self._tail + piece).partition(self._marker)
            self._tail, self._marker = before[-len(self._marker) :], "" if marker else self._marker
        self._json.feed(piece)

    @property
    def changes(self) -> int:
        return self._json.changes if self._json else self._length * self._grows

    @property
    def size(self) -> int:
        return self._json.size if self._json else self._length // 64

    @property
    def is_whole(self) -> bool:
        return self._json is not None and self._json.text is not None

    @property
    def is_at_string_start(self) -> bool:
        return self._json is not None and self._json.is_at_string_start

    def value(self) -> Any:
        if self._json is not None:
            return self._json.value()
        self._pieces = ["".join(self._pieces)]
        return self._pieces[0] if self.changes else NO_VALUE

    def pointer(self, following: str) -> str | None:
        """As for `JsonReader`; the root for other texts, and `None` while the model is still reasoning."""
        return None if self._marker else self._json.pointer(following) if self._json else ""

    def finish(self, is_trusted: bool = True) -> Any:
        """The whole value, of its Python type. That type's validators may raise `ValueError`."""
        recipe = self._recipe
        if self._marker:
            raise ValueError(f"the text breaks off before {self._marker!r}, which ends the reasoning")
        text = "".join(self._pieces) if self._json is None else self._json.finish()
        if recipe is None:
            return json.loads(text)
        if self._json is None:
            return recipe.parse(text) if is_trusted else recipe.checked_value(text)
        return (recipe.parts[0] if recipe.parts else recipe).parse(text)


class ValueReader:
    """Reads a value from text that arrives in pieces, as from a server. Nothing shown is ever taken back.

    output: the `Grammar`, or anything else that `compile` takes, which the text was generated under. It tells
        which strings are an enum's, and gives the whole value its type. Without it, the text is any JSON.
    options: those of `Grammar.from_json_schema`.
    """

    def __init__(self, output: Any = None, **options: Any) -> None:
        if output is None and options:
            raise TypeError(f"ValueReader has no output that {', '.join(options)} could apply to")
        grammar = output.grammar if isinstance(output, CompiledGrammar) else output
        self._reading = Reading(None if grammar is None else recipe_of(as_grammar(grammar, options)))
        self._decoder = codecs.getincrementaldecoder("utf-8")()

    def feed(self, piece: str | bytes) -> bool:
        """Read on, and say whether `value` has grown. Text that cannot become JSON is a `ValueError`."""
        if not isinstance(piece, str | bytes):
            raise TypeError(f"a piece of text is a str or bytes, not {type(piece).__name__}")
        before = self._reading.changes
        if isinstance(piece, bytes):
            piece = self._decoder.decode(piece)
        elif piece:
            self._decoder.decode(b"", final=True)  # Half a character cannot wait for later bytes.
        self._reading.feed(piece)
        return self._reading.changes > before

    @property
    def value(self) -> Any:
        """What is sure so far, as plain JSON data that later pieces do not change. At first, `None`."""
        value = self._reading.value()
        return None if value is NO_VALUE else value

    def finish(self) -> Any:
        """The whole value, as `Generation.parsed` would be. A text that was cut off is a `ValueError`."""
        self._decoder.decode(b"", final=True)
        return self._reading.finish(is_trusted=False)
