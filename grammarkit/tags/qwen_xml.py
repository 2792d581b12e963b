"""The `qwen_xml` style: an object's entries as `<parameter=key>value</parameter>`.

A string value stands as it is, with no quotes or escapes; any other value is JSON. The model writes a value
on a line of its own, and whoever reads it drops one line break from each end. A string's constraints hold
for what is then left.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import product

from grammarkit.core import EMPTY, Expr
from grammarkit.errors import GrammarError, UnsupportedError
from grammarkit.expressions.dispatch import free_text
from grammarkit.expressions.ranges import complement, ranges_of
from grammarkit.limits import Limits
from grammarkit.report import brief
from grammarkit.schema.lowering.styles import Writer
from grammarkit.schema.strings.spelling import Alphabet
from grammarkit.schema.values.shapes import ANY_STRING, Objects, Strings, Term

_OPENER = b"<parameter="
_CLOSER = "</parameter>"
_LETTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
_MOST_BLANKS = 16  # by default, so that a model cannot stall on them


def xml_parameters(writer: Writer, whitespace: str | int, limits: Limits) -> Expr:
    """The objects of a schema, each as a run of parameters."""
    shapes = [shape for shape in writer.shapes(writer.root) if isinstance(shape, Objects)]
    if not shapes:
        raise GrammarError("the style `qwen_xml` writes an object, and this schema allows none")
    pool = writer.pool
    most = None if whitespace == "any" else whitespace if isinstance(whitespace, int) else _MOST_BLANKS
    gap = pool.lexeme(pool.repeat(pool.byte_set(b" \t\n\r"), 0, most))
    syntax = _Parameters(writer, gap, pool.lexeme(free_text(pool, [_CLOSER], limits)))
    options = []
    for shape in shapes:
        try:
            entries, may_be_empty = writer.entries(shape, syntax)
        except UnicodeEncodeError as error:
            raise UnsupportedError(f"{brief(error.object)} holds a lone surrogate") from None
        options += [pool.concat([entries, gap]), *([EMPTY] if may_be_empty else [])]
    return pool.concat([gap, pool.alt(options)])


class _Parameters:
    """An `EntrySyntax`."""

    alphabet = Alphabet(lambda pool, ranges: pool.characters(ranges), str.encode)

    def __init__(self, writer: Writer, gap: Expr, any_string: Expr) -> None:
        self._writer = writer
        self._pool = writer.pool
        self.separator = self._gap = gap
        self._any_string = any_string

    def keys(self, names: Iterable[str]) -> list[bytes]:
        keys = []
        for name in names:
            if ">" in name:
                raise UnsupportedError(f"the style `qwen_xml` cannot write the `>` in the key {brief(name)}")
            keys.append(_OPENER + name.encode() + b">")
        return keys

    def other_key(self, name: Expr | None) -> Expr:
        pool = self._pool
        if name is None:
            later = pool.repeat(pool.byte_set(_LETTERS + b"0123456789"), 0, None)
            name = pool.concat([pool.byte_set(_LETTERS), later])
        else:
            name = pool.intersect(name, pool.repeat(pool.characters(complement(ranges_of(">"))), 0, None))
        return pool.concat([pool.literal(_OPENER), name, pool.literal(b">")])

    def tails(self, values: Iterable[Term]) -> list[Expr]:
        closer = self._pool.literal(_CLOSER.encode())
        return [self._pool.concat([self._value(value), closer]) for value in values]

    def _value(self, term: Term) -> Expr:
        pool = self._pool
        shapes = self._writer.shapes(term)
        if ANY_STRING in shapes:  # the text of every other value is some string's too
            return self._any_string
        strings = [self._strings(shape) for shape in shapes if isinstance(shape, Strings)]
        others = [
            self._writer.json_of_shape(shape, term) for shape in shapes if not isinstance(shape, Strings)
        ]
        return pool.alt([*strings, pool.concat([self._gap, pool.alt(others), self._gap])])

    def _strings(self, shape: Strings) -> Expr:
        """With and without a line break at each end. Without, the string itself cannot have one there."""
        pool = self._pool
        line_break = pool.literal(b"\n")
        options = []
        for before, after in product([line_break, EMPTY], repeat=2):
            banned = [_CLOSER, *([r"^\n"] if before == EMPTY else []), *([r"\n$"] if after == EMPTY else [])]
            options.append(pool.concat([before, self._writer.strings(shape, self.alphabet, banned), after]))
        return pool.lexeme(pool.alt(options))
