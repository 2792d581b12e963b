"""What all styles share. `Styled` walks a schema's shapes as `Document` does, and a subclass spells them.

The rules of objects and arrays, such as required keys and `contains`, stay with `schema.lowering`, which
calls back for each value. So a style enforces all that JSON does.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from string import ascii_letters, digits
from typing import Any, NamedTuple

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarError, UnsupportedError
from grammarkit.expressions.built import Built
from grammarkit.expressions.dispatch import free_text
from grammarkit.expressions.markers import marked_text
from grammarkit.expressions.meter import spend
from grammarkit.expressions.ranges import EVERYTHING, ranges_of
from grammarkit.limits import Limits
from grammarkit.options import Whitespace
from grammarkit.report import brief
from grammarkit.schema.algebra.scalars import meet_strings, step_of
from grammarkit.schema.lowering.arrays import lower_array
from grammarkit.schema.lowering.numbers import spell_number
from grammarkit.schema.lowering.styles import Writer
from grammarkit.schema.strings.spelling import Alphabet
from grammarkit.schema.values.shapes import (
    ANY_STRING,
    TRUE,
    Arrays,
    Literals,
    Numbers,
    Objects,
    Pattern,
    Shape,
    Strings,
    Term,
)
from grammarkit.tags.shared import key_of, shared

RAW = Alphabet(lambda pool, ranges: pool.characters(ranges), str.encode)
BLANKS = re.compile(r"\s*")

_COST_OF_SHAPE = 20


class Setting(NamedTuple):
    """What a style needs to know besides the schema."""

    limits: Limits
    whitespace: Whitespace | int
    excludes: tuple[str, ...] = ()
    """No string or key holds one of these."""
    ends: tuple[str, ...] = ()
    """Those of the tag round it, which a string that nothing else closes cannot hold."""
    is_call: bool = False
    """The value is a call's arguments, and so an object."""
    text: Built | None = None
    """What stands for "any string", which is how a custom tool's grammar gets in."""


class Style(ABC):
    name: str

    def lower(self, setting: Setting, writer: Writer) -> Expr:
        """The texts of the schema's values."""
        try:
            return self._lower(setting, writer)
        except UnicodeEncodeError as error:
            raise UnsupportedError(f"{brief(error.object)} holds a lone surrogate") from None

    @abstractmethod
    def _lower(self, setting: Setting, writer: Writer) -> Expr: ...

    @abstractmethod
    def read(self, text: str, start: int) -> tuple[Any, int]:
        """The arguments that stand here, and their end. Raises `ValueError`. See `bare` for their types."""


def objects_of(writer: Writer, setting: Setting) -> list[Objects]:
    """The root's. A schema such as `{}` allows other values too, but no reader of calls takes those."""
    shapes = [shape for shape in writer.shapes(writer.root) if isinstance(shape, Objects)]
    if setting.is_call and not shapes and writer.shapes(writer.root):
        raise GrammarError("the arguments of a call are an object, and this schema allows none")
    return shapes


class Wrapped(NamedTuple):
    """Values as a set holds them: `inside` has one text for each, and no special token."""

    opener: Expr
    inside: Expr
    closer: Expr


class Styled(ABC):
    """A `Lowering`. What it does not define is the document's."""

    def __init__(self, writer: Writer, setting: Setting, name: str) -> None:
        self.writer = writer
        self.setting = setting
        self.name = name
        self.pool: Pool = writer.pool
        self.punctuation = writer.lowering.punctuation
        self._shapes: dict[Shape, Expr] = {}
        self._parts: dict[tuple[object, ...], Expr] = {}
        self._undefined: list[tuple[Expr, Arrays | Objects, Term]] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self.writer.lowering, name)

    @abstractmethod
    def _scalar(self, shape: Strings | Numbers | Literals, term: Term) -> Expr: ...

    @abstractmethod
    def _object(self, shape: Objects, term: Term) -> Expr: ...

    @abstractmethod
    def _wrapped(self, shape: Strings | Numbers | Literals) -> Wrapped: ...

    def value(self, term: Term) -> Expr:
        return self.pool.alt([self.shape(shape, term) for shape in self.writer.shapes(term)])

    def shape(self, shape: Shape, term: Term = TRUE) -> Expr:
        """An array or object is a rule that `finish` defines, so nothing here recurses."""
        if shape not in self._shapes:
            spend(_COST_OF_SHAPE)
            if isinstance(shape, Arrays | Objects):
                self._shapes[shape] = self.pool.rule()
                self._undefined.append((self._shapes[shape], shape, term))
            else:
                self._shapes[shape] = self._scalar(shape, term)
        return self._shapes[shape]

    def finish(self) -> None:
        while self._undefined:
            rule, shape, term = self._undefined.pop()
            self.pool.define(
                rule, self._object(shape, term) if isinstance(shape, Objects) else self._array(shape)
            )

    def _array(self, shape: Arrays) -> Expr:
        if shape.unique and shape.high not in (0, 1) and not shape.repeated:
            if (items := self._distinct(shape)) is not None:
                return self.punctuation.enclose(self.pool, self.punctuation.brackets, items, not shape.low)
            reason = (
                f"in the style `{self.name}`, `uniqueItems` can be enforced only on strings or on integers"
            )
            self.report.unsupported(reason, shape.unique.pointer("uniqueItems"))
        return lower_array(self, shape._replace(unique=None))

    def _distinct(self, shape: Arrays) -> Expr | None:
        """Items that differ as values because they differ as texts; `None` where that cannot be arranged."""
        pool, options = self.pool, self.writer.shapes(shape.rest)
        kinds = [
            self._wrapped(one)
            for one in options
            if _has_one_spelling(one) and not isinstance(one, Arrays | Objects)
        ]
        if shape.prefix or shape.counts or len(kinds) < len(options):
            return None
        if len({(kind.opener, kind.closer) for kind in kinds}) != 1:
            return None if kinds else NOTHING
        (opener, _, closer), insides = kinds[0], pool.alt([kind.inside for kind in kinds])
        # The core tells entries apart by their keys, and a key cannot be empty.
        others = [(pool.excluding(insides, [b""]) if pool.is_nullable(insides) else insides, closer, 0)]
        separator = pool.concat([self.punctuation.comma, opener])
        return pool.concat(
            [opener, pool.members((), (), (), separator, False, others, True, shape.low, shape.high)]
        )

    def _number_once(self, shape: Numbers) -> Expr:
        """With one spelling for each value."""
        if shape.values is None:
            return self.writer.lowering.shape(shape._replace(integer=True))
        return self.pool.words([spell_number(value, value == int(value)).encode() for value in shape.values])

    # Texts.

    def fixed(self, text: str) -> Expr:
        if (key := ("fixed", text)) not in self._parts:
            self._parts[key] = marked_text(self.pool, text, words=False)
        return self._parts[key]

    def common(self, build: Callable[..., Built], *arguments: object) -> Expr:
        """`build(*arguments, limits)`, which many schemas need."""
        if (key := (build, *arguments)) not in self._parts:
            limits = self.setting.limits
            part = shared(key_of((build, limits), arguments), limits, partial(build, *arguments, limits))
            self._parts[key] = self.pool.include(part.pool, part.root)
        return self._parts[key]

    def identifier(self, banned: Sequence[str] = ()) -> Expr:
        """An undeclared key, where keys have no quotes."""
        pool = self.pool
        later = pool.repeat(pool.characters(ranges_of(ascii_letters + digits + "_")), 0, None)
        return self.lacking(
            pool.concat([pool.characters(ranges_of(ascii_letters + "_")), later]), banned, r"\w+"
        )

    def lacking(self, texts: Expr, banned: Sequence[str], possible: str = "(?s).+") -> Expr:
        """The regular texts that hold none of the banned, of which only `possible` ones can occur."""
        banned = tuple(text for text in banned if re.fullmatch(possible, text))
        return self.pool.intersect(texts, self.common(clean_text, banned)) if banned else texts

    def characters(
        self, shape: Strings, alphabet: Alphabet, banned: Sequence[str], unmatched: Iterable[str] = ()
    ) -> Expr:
        """The strings, without quotes, in which neither a banned text nor a regex of `unmatched` is found."""
        if shape.values is not None and not unmatched:
            texts = map(alphabet.encode, shape.values)
            return self.pool.words([text for text in texts if not any(b.encode() in text for b in banned)])
        if alphabet is RAW and is_free(shape) and not unmatched:
            return self.within(
                self.common(clean_text, tuple(banned)), self.pool.characters(EVERYTHING), shape
            )
        patterns = [*(["|".join(map(_as_regex, banned))] if banned else []), *unmatched]
        writable = Strings(unmatched=tuple(map(Pattern, patterns)))
        strings = meet_strings(shape, writable, self.normaliser.algebra.languages)
        return NOTHING if strings is None else self.writer.lowering.languages(alphabet).inside(strings)

    def within(self, texts: Expr, character: Expr, shape: Strings) -> Expr:
        """Those that have the shape's length."""
        if not shape.low and shape.high is None:
            return texts
        return self.pool.limit_length(texts, character, shape.low, shape.high)

    def raw_string(self, shape: Strings, banned: Sequence[str]) -> Expr:
        """As it stands, with no quotes or escapes."""
        if shape == ANY_STRING and self.setting.text is not None:
            from grammarkit.tags.styles.embedding import without

            return without(self.pool, self.setting.text, banned, self.common(clean_text, tuple(banned)))
        return self.pool.lexeme(self.characters(shape, RAW, banned))

    def checked_keys(self, names: Iterable[str], unfit: str, *, is_closed: bool = False) -> list[str]:
        """Keys hold no character of `unfit`. Unless one closes them, they have no white space at an end."""
        names = list(names)
        for name in names:
            culprit = next((f"the `{character}` in " for character in name if character in unfit), "")
            if culprit or not (is_closed or (name and name == name.strip())):
                raise UnsupportedError(f"the style `{self.name}` cannot write {culprit}the key {brief(name)}")
        return names

    def allows_key(self, name: str) -> bool:
        return not any(text in name for text in self.setting.excludes)


def clean_text(banned: Sequence[str], limits: Limits) -> Built:
    pool = Pool(limits)
    return Built(pool, free_text(pool, banned, limits))


def is_free(shape: Strings) -> bool:
    """Whether nothing but its length is bounded."""
    return shape._replace(low=0, high=None) == ANY_STRING


def after_blanks(text: str, offset: int) -> int:
    blanks = BLANKS.match(text, offset)
    return blanks.end() if blanks else offset


def _has_one_spelling(shape: Shape) -> bool:
    if isinstance(shape, Numbers) and shape.values is None:
        return (step := step_of(shape)) is not None and step.denominator == 1
    return True


def _as_regex(text: str) -> str:
    return "".join(
        letter if letter.isalnum() or not letter.isascii() else rf"\x{ord(letter):02x}" for letter in text
    )
