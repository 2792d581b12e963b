"""The public `ValueReader`: the growing value of a text that arrives in pieces, and is not trusted."""

from __future__ import annotations

import codecs
import json
from dataclasses import replace
from typing import Any

from grammarkit.compiled import CompiledGrammar, as_grammar
from grammarkit.core import Cursor
from grammarkit.decoding.json_reader import JsonReader
from grammarkit.decoding.stream import Reading
from grammarkit.errors import GrammarError
from grammarkit.expressions.expected import describe_next
from grammarkit.grammar import recipe_of
from grammarkit.parts.values import NO_VALUE
from grammarkit.recipe.steps import Schema, json_value
from grammarkit.recipe.tree import Recipe, fitting_part
from grammarkit.report import brief

_LONGEST_INTEGER = 32  # digits, for which every schema's grammar has room


class ValueReader:
    """Reads a value from text that arrives in pieces, as from a server. Nothing shown is ever taken back.

    output: the `Grammar`, or anything else that `compile` takes, which the text was generated under. Without
        it, the text is any JSON. A schema's or a type's value may be spelt in any way and is checked when it
        is whole; the text of any other grammar is checked as it comes.
    options: those of `Grammar.from_json_schema`.
    """

    def __init__(self, output: Any = None, **options: Any) -> None:
        if output is None and options:
            raise TypeError(f"ValueReader has no output that {', '.join(options)} could apply to")
        grammar = output.grammar if isinstance(output, CompiledGrammar) else output
        self._recipe = recipe = None if grammar is None else recipe_of(as_grammar(grammar, options))
        self._cursor = Cursor(recipe.program) if recipe and recipe.kind != Schema.kind else None
        self._reading = Reading(recipe)
        self._decoder = codecs.getincrementaldecoder("utf-8")()
        self._pieces: list[str] = []
        self._changes = 0
        self._fault: ValueError | None = None

    def feed(self, piece: str | bytes) -> bool:
        """Read on, and say whether `value` has grown.

        Text that cannot become valid is a `ValueError`, here and at each later call. `value` stays.
        """
        if not isinstance(piece, str | bytes):
            raise TypeError(f"a piece of text is a str or bytes, not {type(piece).__name__}")
        if isinstance(piece, bytes):
            piece = self._decoder.decode(piece)
        elif piece:
            self._decoder.decode(b"", final=True)  # Half a character cannot wait for later bytes.
        if self._fault:
            raise self._fault
        if not piece:
            return False
        try:
            self._read(piece)
        except ValueError as error:
            self._fault = error
            raise
        before, self._changes = self._changes, self._reading.changes
        return self._changes > before

    @property
    def value(self) -> Any:
        """What is sure so far, as plain JSON data that later pieces do not change. At first, `None`."""
        value = self._reading.value() if self._pieces else None
        return None if value is NO_VALUE else value

    def finish(self) -> Any:
        """The whole value, as `Generation.parsed` would be. A cut-off or invalid one is a `ValueError`."""
        self._decoder.decode(b"", final=True)
        if self._fault:
            raise self._fault
        recipe, text = self._recipe, "".join(self._pieces)
        if recipe and self._cursor and not self._cursor.can_stop:
            recipe.check(text)
        value = self._reading.finish()
        if recipe and recipe.parse is json_value and not recipe.accepts(text):
            _check_value(recipe, json.dumps(value))
        return value

    def _read(self, piece: str) -> None:
        self._pieces.append(piece)
        if self._recipe and self._cursor:
            data = piece.encode(errors="surrogatepass")
            if self._cursor.feed(data) < len(data):
                self._recipe.check("".join(self._pieces))
        self._reading.feed(piece)


def _check_value(recipe: Recipe, text: str) -> None:
    """A grammar writes a value in only some of the ways that JSON has, and a server may have used another.

    So the value is spelt as the grammar spells it, for one that leaves the layout and the order of keys open.
    """
    step = recipe.stored_step()
    assert isinstance(step, Schema)
    options = step.options._replace(whitespace="spaced", key_order="any", all_keys=False, indent=None)
    lax = Recipe(replace(step, options=options), recipe.limits)
    text = json.dumps(json.loads(text, parse_float=_number), ensure_ascii=False)
    text = text.encode(errors="backslashreplace").decode()  # which is JSON's escape for a lone surrogate
    fitting, cursor = fitting_part(lax.program, text)
    if fitting != text or not cursor.can_stop:
        reader, rest = JsonReader(None), text[len(fitting) :]
        reader.feed(fitting)
        found = f"{brief(rest[:20])}" if rest else "its end"
        message = f"the value does not fit the schema: expected {describe_next(cursor)}, not {found}"
        raise GrammarError(message, "#" + reader.pointer(rest))


def _number(text: str) -> int | float:
    """To a schema, `1.0` is an integer."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 10**_LONGEST_INTEGER else number
