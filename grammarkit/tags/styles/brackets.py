"""The styles that have JSON's brackets, commas and colons, and differ in their strings, keys and literals.

json     {"city": "Oslo", "days": [1, 2], "exact": true}
gemma    {city:<|"|>Oslo<|"|>,days:[1,2],exact:true}
python   city="Oslo", days=[1, 2], exact=True
"""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, repeat
from typing import Any, ClassVar, NamedTuple

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.expressions.built import Built
from grammarkit.expressions.dispatch import free_text
from grammarkit.expressions.ranges import EVERYTHING, Ranges, complement, intersection, merged, ranges_of
from grammarkit.limits import Limits
from grammarkit.schema.lowering.objects import lower_entries
from grammarkit.schema.lowering.styles import Writer
from grammarkit.schema.strings.spelling import JSON_ALPHABET, Alphabet, free_character
from grammarkit.schema.values.shapes import ANY_STRING, Literals, Numbers, Objects, Strings, Term
from grammarkit.tags.styles.base import (
    RAW,
    Setting,
    Style,
    Styled,
    Wrapped,
    after_blanks,
    is_free,
    objects_of,
)

_GEMMA_QUOTE = '<|"|>'
_PYTHON_WORDS = {"true": "True", "false": "False", "null": "None"}
_UNFIT_FOR_KEYS = ":=,{}[]()<>\"'\n"
_QUOTES = ranges_of("'\"")


def _spell_for_single_quotes(pool: Pool, ranges: Ranges) -> Expr:
    quotes = [_encode_for_single_quotes(chr(low)) for low, _ in intersection(ranges, _QUOTES)]
    return pool.alt(
        [JSON_ALPHABET.spell(pool, intersection(ranges, complement(_QUOTES))), pool.words(quotes)]
    )


def _encode_for_single_quotes(text: str) -> bytes:
    return b'"'.join(JSON_ALPHABET.encode(part).replace(b"'", b"\\'") for part in text.split('"'))


def _python_character(quote: str) -> Callable[[Pool], Expr]:
    def character(pool: Pool) -> Expr:
        from grammarkit.syntax.regex import build_regex

        digit = "[0-9a-fA-F]"
        code = (
            rf"x{digit}{{2}}|u([0-9a-cefA-CEF]{digit}|[dD][0-7]){digit}{{2}}|U00(0[1-9a-fA-F]|10){digit}{{4}}"
        )
        built = build_regex(rf"""[^{quote}\\\x00-\x1f]|\\(['"\\abfnrtv]|{code})""", Limits())
        return pool.include(built.pool, built.root)

    return character


class _Quoting(NamedTuple):
    """`alphabet` has one spelling for each character, and `character` builds all of them."""

    quote: str
    alphabet: Alphabet
    character: Callable[[Pool], Expr]


_QUOTINGS = {
    "json": _Quoting('"', JSON_ALPHABET, free_character),
    "double": _Quoting('"', JSON_ALPHABET, _python_character('"')),
    "single": _Quoting(
        "'", Alphabet(_spell_for_single_quotes, _encode_for_single_quotes), _python_character("'")
    ),
}


def _character(quoting: str, limits: Limits) -> Built:
    pool = Pool(limits)
    return Built(pool, _QUOTINGS[quoting].character(pool))


def _free_inside(quoting: str, is_key: bool, banned: Sequence[str], limits: Limits) -> Built:
    """What may stand between the quotes. A key has one spelling, so that it cannot pass for another."""
    pool, (_, alphabet, character) = Pool(limits), _QUOTINGS[quoting]
    texts = pool.repeat(alphabet.spell(pool, EVERYTHING) if is_key else character(pool), 0, None)
    return Built(pool, pool.intersect(texts, free_text(pool, banned, limits)) if banned else texts)


class _Keys:
    """An `EntrySyntax`. Keys are in quotes or, with no `quoting`, bare; `sign` stands before each value."""

    def __init__(self, styled: JsonValues, quoting: str | None, sign: Expr) -> None:
        self.styled, self.quoting, self.sign = styled, quoting, sign
        self.separator = styled.punctuation.comma
        self.alphabet = RAW if quoting is None else _QUOTINGS[quoting].alphabet

    def keys(self, names: Iterable[str]) -> list[bytes]:
        if self.quoting is None:
            return [name.encode() for name in self.styled.checked_keys(names, _UNFIT_FOR_KEYS)]
        quote = _QUOTINGS[self.quoting].quote.encode()
        return [quote + self.alphabet.encode(name) + quote for name in names]

    def other_key(self, name: Expr | None) -> Expr:
        styled, pool, banned = self.styled, self.styled.pool, self.styled.setting.excludes
        if self.quoting is None:
            if name is None:
                return styled.identifier(banned)
            # Python's keywords are identifiers, but Gemma writes whatever a pattern asks for.
            plain = pool.repeat(
                pool.characters(complement(merged([(0, 0x20), *ranges_of(_UNFIT_FOR_KEYS)]))), 1, None
            )
            return pool.intersect(
                name, styled.identifier(banned) if styled.words else styled.lacking(plain, banned)
            )
        inside = (
            styled.common(_free_inside, self.quoting, True, banned)
            if name is None
            else styled.lacking(name, banned)
        )
        return styled.in_quotes(self.quoting, inside)

    def tails(self, values: Iterable[Term], names: Iterable[str] = ()) -> list[Expr]:
        styled, allowed = self.styled, chain(map(self.styled.allows_key, names), repeat(True))
        return [
            styled.pool.concat([self.sign, styled.value(one)]) if next(allowed) else NOTHING for one in values
        ]


class JsonValues(Styled):
    """JSON whose strings and keys hold no excluded text."""

    quotings: ClassVar[tuple[str, ...]] = ("json",)
    words: ClassVar[dict[str, str]] = {}

    def in_quotes(self, quoting: str, inside: Expr) -> Expr:
        quote = self.pool.literal(_QUOTINGS[quoting].quote.encode())
        return self.pool.concat([quote, inside, quote])

    def _scalar(self, shape: Strings | Numbers | Literals, term: Term) -> Expr:
        if isinstance(shape, Literals):
            return self.pool.words([self.words.get(value, value).encode() for value in shape.values])
        return self._string(shape) if isinstance(shape, Strings) else self.writer.lowering.shape(shape, term)

    def _string(self, shape: Strings) -> Expr:
        pool, banned = self.pool, self.setting.excludes
        if shape == ANY_STRING and self.setting.text is not None:
            from grammarkit.tags.styles.embedding import escaped

            texts = [
                (name, escaped(pool, self.setting.text, _QUOTINGS[name].alphabet)) for name in self.quotings
            ]
            return pool.alt([self.in_quotes(name, inside) for name, inside in texts])
        options = []
        for name in self.quotings:
            if not is_free(shape):
                inside = self.characters(shape, _QUOTINGS[name].alphabet, banned)
            elif banned:
                inside = self.within(
                    self.common(_free_inside, name, False, banned), self.common(_character, name), shape
                )
            else:
                inside = pool.repeat(self.common(_character, name), shape.low, shape.high)
            options.append(self.in_quotes(name, inside))
        return pool.lexeme(pool.alt(options))

    def _wrapped(self, shape: Strings | Numbers | Literals) -> Wrapped:
        if isinstance(shape, Strings):
            name = self.quotings[0]
            inside = self.in_quotes(
                name, self.characters(shape, _QUOTINGS[name].alphabet, self.setting.excludes)
            )
        else:
            inside = self._number_once(shape) if isinstance(shape, Numbers) else self.shape(shape)
        return Wrapped(EMPTY, inside, EMPTY)

    def _object(self, shape: Objects, term: Term) -> Expr:
        """The keys of one object have the same quotes."""
        marks, objects = self.punctuation, []
        for quoting in self.quotings or [None]:
            entries, may_be_empty = lower_entries(self, _Keys(self, quoting, marks.colon), shape, term)
            objects.append(marks.enclose(self.pool, marks.braces, entries, may_be_empty))
        return self.pool.alt(objects)

    def arguments(self, shape: Objects) -> Expr:
        return self._object(shape, self.writer.root)


class _GemmaValues(JsonValues):
    quotings = ()

    def _string(self, shape: Strings) -> Expr:
        quote = self.fixed(_GEMMA_QUOTE)
        return self.pool.concat(
            [quote, self.raw_string(shape, (_GEMMA_QUOTE, *self.setting.excludes)), quote]
        )

    def _wrapped(self, shape: Strings | Numbers | Literals) -> Wrapped:
        if not isinstance(shape, Strings):
            return super()._wrapped(shape)
        quote = self.fixed(_GEMMA_QUOTE)
        return Wrapped(quote, self.characters(shape, RAW, (_GEMMA_QUOTE, *self.setting.excludes)), quote)


class _PythonValues(JsonValues):
    quotings = ("double", "single")
    words = _PYTHON_WORDS

    def arguments(self, shape: Objects) -> Expr:
        keywords = _Keys(self, None, self.pool.literal(b"="))
        entries, may_be_empty = lower_entries(self, keywords, shape, self.writer.root)
        return self.pool.repeat(entries, 0, 1) if may_be_empty else entries


class _Brackets(Style):
    """It reads with a recursive descent. A subclass says how strings are written."""

    values: ClassVar[type[JsonValues]]
    _string: ClassVar[re.Pattern[str]]
    _KEY = re.compile(rf"[^{re.escape(_UNFIT_FOR_KEYS)}]+")
    _WORD = re.compile(r"[\w.+-]+")

    def _lower(self, setting: Setting, writer: Writer) -> Expr:
        styled = self.values(writer, setting, self.name)
        shapes = objects_of(writer, setting)
        root = writer.pool.alt(list(map(styled.arguments, shapes))) if shapes else styled.value(writer.root)
        styled.finish()
        return root

    def _decoded(self, string: re.Match[str]) -> str:
        return string[1]

    def _read_value(self, text: str, at: int) -> tuple[Any, int]:
        at = after_blanks(text, at)
        if string := self._string.match(text, at):
            return self._decoded(string), string.end()
        if text.startswith(("{", "["), at):
            is_object = text[at] == "{"
            entries, end = self._read_entries(
                text, at + 1, ":" if is_object else "", "}" if is_object else "]"
            )
            return dict(entries) if is_object else [value for _, value in entries], end + 1
        if not (word := self._WORD.match(text, at)):
            raise ValueError("a value is missing, or a string does not end")
        spelt = {spelling: name for name, spelling in self.values.words.items()}
        try:
            return json.loads(spelt.get(word[0], word[0])), word.end()
        except ValueError:
            raise ValueError(f"{word[0][:40]!r} is no value") from None

    def _read_entries(self, text: str, at: int, sign: str, closer: str) -> tuple[list[tuple[str, Any]], int]:
        """The pairs or, with no `sign`, the items, and where their closer stands."""
        entries: list[tuple[str, Any]] = []
        while not text.startswith(closer, at := after_blanks(text, at)):
            name = ""
            if sign:
                key = self._string.match(text, at) or self._KEY.match(text, at)
                if key is None or not text.startswith(sign, at := after_blanks(text, key.end())):
                    raise ValueError(f"expected a key and {sign!r}, or {closer!r}")
                name, at = key[0].strip() if key.re is self._KEY else self._decoded(key), at + 1
            value, at = self._read_value(text, at)
            entries.append((name, value))
            if not text.startswith((",", closer), at := after_blanks(text, at)):
                raise ValueError(f"expected ',' or {closer!r}")
            at += text[at] == ","
        return entries, at


class _Gemma(_Brackets):
    name, values = "gemma", _GemmaValues
    _string = re.compile(rf"{re.escape(_GEMMA_QUOTE)}(.*?){re.escape(_GEMMA_QUOTE)}", re.DOTALL)

    def read(self, text: str, start: int) -> tuple[Any, int]:
        if not text.startswith("{", start):
            raise ValueError("expected '{'")
        return self._read_value(text, start)


class _Python(_Brackets):
    name, values = "python", _PythonValues
    _string = re.compile(r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'""")

    def _decoded(self, string: re.Match[str]) -> str:
        try:
            return str(ast.literal_eval(string[0]))
        except SyntaxError as error:
            raise ValueError(f"a string is malformed: {error.msg}") from None

    def read(self, text: str, start: int) -> tuple[Any, int]:
        entries, end = self._read_entries(text, start, "=", ")")
        return dict(entries), end


class _Json(_Brackets):
    name, values = "json", JsonValues

    def _lower(self, setting: Setting, writer: Writer) -> Expr:
        if setting.excludes or setting.text is not None:
            styled = JsonValues(writer, setting, self.name)
            root = styled.value(self._root(setting, writer))
            styled.finish()
            return root
        return writer.lowering.value(self._root(setting, writer))

    def _root(self, setting: Setting, writer: Writer) -> Term:
        if setting.is_call and len(objects_of(writer, setting)) < len(writer.shapes(writer.root)):
            return writer.of_type(writer.root, "object")
        return writer.root

    def read(self, text: str, start: int) -> tuple[Any, int]:
        value, end = read_json(text, start)
        if not isinstance(value, dict):
            raise ValueError("the arguments are not an object")
        return value, end


def read_json(text: str, start: int) -> tuple[Any, int]:
    try:
        return json.JSONDecoder().raw_decode(text, after_blanks(text, start))
    except ValueError as error:
        raise ValueError(f"it is not complete JSON: {error}") from None


JSON, GEMMA, PYTHON = _Json(), _Gemma(), _Python()
