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
from grammarkit.schema.algebra.scalars import meet_strings
from grammarkit.schema.lowering.document import Lowering
from grammarkit.schema.lowering.objects import Entries
from grammarkit.schema.strings.spelling import Alphabet
from grammarkit.schema.values.shapes import ANY_STRING, Objects, Strings, Term
from grammarkit.schema.values.terms import Subschema

_OPENER = b"<parameter="
_CLOSER = "</parameter>"
_LETTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
_MOST_BLANKS = 16  # by default, so that a model cannot stall on them


def xml_parameters(lowering: Lowering, whitespace: str | int, limits: Limits) -> Expr:
    """The objects of a schema, each as a run of parameters."""
    shapes = [shape for shape in lowering.algebra.normal_form(lowering.root) if isinstance(shape, Objects)]
    if not shapes:
        raise GrammarError("the style `qwen_xml` writes an object, and this schema allows none")
    pool = lowering.pool
    most = None if whitespace == "any" else whitespace if isinstance(whitespace, int) else _MOST_BLANKS
    gap = pool.lexeme(pool.repeat(pool.byte_set(b" \t\n\r"), 0, most))
    syntax = _Parameters(gap, pool.lexeme(free_text(pool, [_CLOSER], limits)))
    options = []
    for shape in shapes:
        try:
            entries, may_be_empty = syntax.lower(lowering, shape, lowering.root)
        except UnicodeEncodeError as error:
            raise UnsupportedError(f"{brief(error.object)} holds a lone surrogate") from None
        options += [pool.concat([entries, gap]), *([EMPTY] if may_be_empty else [])]
    return pool.concat([gap, pool.alt(options)])


class _Parameters(Entries):
    alphabet = Alphabet(lambda pool, ranges: pool.characters(ranges), str.encode)

    def __init__(self, gap: Expr, any_string: Expr) -> None:
        self._gap = gap
        self._any_string = any_string

    def separator(self, lowering: Lowering) -> Expr:
        return self._gap

    def keys(self, names: Iterable[str]) -> list[bytes]:
        keys = []
        for name in names:
            if ">" in name:
                raise UnsupportedError(f"the style `qwen_xml` cannot write the `>` in the key {brief(name)}")
            keys.append(_OPENER + name.encode() + b">")
        return keys

    def other_key(self, lowering: Lowering, name: Expr | None) -> Expr:
        pool = lowering.pool
        if name is None:
            later = pool.repeat(pool.byte_set(_LETTERS + b"0123456789"), 0, None)
            name = pool.concat([pool.byte_set(_LETTERS), later])
        else:
            name = pool.intersect(name, pool.repeat(pool.characters(complement(ranges_of(">"))), 0, None))
        return pool.concat([pool.literal(_OPENER), name, pool.literal(b">")])

    def tails(self, lowering: Lowering, values: Iterable[Term]) -> list[Expr]:
        closer = lowering.pool.literal(_CLOSER.encode())
        return [lowering.pool.concat([self._value(lowering, value), closer]) for value in values]

    def _value(self, lowering: Lowering, term: Term) -> Expr:
        pool = lowering.pool
        shapes = lowering.algebra.normal_form(term)
        if ANY_STRING in shapes:  # the text of every other value is some string's too
            return self._any_string
        strings = [self._strings(lowering, shape) for shape in shapes if isinstance(shape, Strings)]
        others = [lowering.shape(shape, term) for shape in shapes if not isinstance(shape, Strings)]
        return pool.alt([*strings, pool.concat([self._gap, pool.alt(others), self._gap])])

    def _strings(self, lowering: Lowering, shape: Strings) -> Expr:
        """With and without a line break at each end. Without, the string itself cannot have one there."""
        pool, patterns, root = lowering.pool, lowering.algebra.patterns, lowering.root
        assert isinstance(root, Subschema), "only a written schema constrains a string"
        line_break = pool.literal(b"\n")
        options = []
        for before, after in product([line_break, EMPTY], repeat=2):
            banned = [_CLOSER, *([r"^\n"] if before == EMPTY else []), *([r"\n$"] if after == EMPTY else [])]
            writable = Strings(unmatched=tuple(patterns.add(regex, root, "properties") for regex in banned))
            if (strings := meet_strings(shape, writable, patterns)) is not None:
                options.append(pool.concat([before, patterns.inside(strings, self.alphabet), after]))
        return pool.lexeme(pool.alt(options))
