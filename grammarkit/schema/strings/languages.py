"""String shapes as regular expressions, in one pool and one spelling.

Two stages need these. The algebra asks whether they are empty or hold some text, and does that in a pool of
its own, which is thrown away. The lowering builds in the grammar's pool those that it writes. The two share
their `Patterns`, so a pattern is compiled and reported once, and an intersection is explored once.
"""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import TypeAlias

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import LimitError
from grammarkit.expressions.built import Built
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.schema.strings.patterns import Patterns
from grammarkit.schema.strings.quotes import QUOTE
from grammarkit.schema.strings.spelling import JSON_ALPHABET, Alphabet
from grammarkit.schema.values.shapes import Pattern, Strings, lesser
from grammarkit.syntax.regex.lowering import Bounded

_LINE_FEED = ((0x0A, 0x0A),)

# A union of languages, each with its bounds on length.
Texts: TypeAlias = list[Bounded]


class Languages:
    """Its expressions are for the inside of a string, without the quotes."""

    def __init__(self, patterns: Patterns, pool: Pool, alphabet: Alphabet = JSON_ALPHABET) -> None:
        self.pool = pool
        self.alphabet = alphabet
        self._patterns = patterns
        self._matching: dict[tuple[Pattern, bool, bool], Bounded] = {}
        self._insides: dict[Strings, Expr] = {}
        self._encoded: dict[frozenset[str], list[tuple[str, bytes]]] = {}

    @cached_property
    def everything(self) -> Expr:
        return self.pool.repeat(self._character, 0, None)

    def allows(self, pattern: Pattern, text: str, negated: bool = False) -> bool:
        """Whether the text matches the pattern, or fails it if `negated`. An unusable pattern allows all."""
        return bool(self.allowed(pattern, frozenset((text,)), negated))

    def allowed(self, pattern: Pattern, texts: frozenset[str], negated: bool) -> frozenset[str]:
        """Those of some texts that it `allows`."""
        if not self.is_usable(pattern, negated):
            return texts
        if texts not in self._encoded:
            self._encoded[texts] = [(text, self.alphabet.encode(text)) for text in texts]
        matches = self.pool.matches
        found = frozenset(
            text
            for expr, low, high in self._matches(pattern, negated)
            for text, spelt in self._encoded[texts]
            if matches(expr, spelt) and low <= len(text) and (high is None or len(text) <= high)
        )
        return texts - found if negated else found

    def is_usable(self, pattern: Pattern, negated: bool) -> bool:
        return self._patterns.compiled(pattern, negated, self.alphabet, bounded=True) is not None

    def narrowed(self, texts: Texts, pattern: Pattern, negated: bool) -> Texts:
        """Those that match a usable pattern, or fail it. The lengths stay apart, and multiply no states."""
        for expr, low, high in self._matches(pattern, negated):
            parts = []
            for own in texts:
                inside = self.intersect(own.expr, expr) if not negated or low or high is not None else NOTHING
                if not negated:
                    parts.append(Bounded(inside, max(own.low, low), lesser(own.high, high)))
                    continue
                parts.append(own._replace(expr=self.pool.subtract(own.expr, expr)))
                parts.append(Bounded(inside, own.low, lesser(own.high, low - 1)))
                parts += [Bounded(inside, max(own.low, high + 1), own.high)] if high is not None else []
            texts = [
                part
                for part in parts
                if part.expr != NOTHING and (part.high is None or part.low <= part.high)
            ]
        return texts

    def intersect(self, left: Expr, right: Expr) -> Expr:
        if self.everything in (left, right):
            return right if left == self.everything else left
        return self.pool.intersect(left, right)

    def joined(self, texts: Texts) -> Expr:
        return self.pool.alt([self._limited(*part) for part in texts])

    def inside(self, shape: Strings) -> Expr:
        """The strings of a shape, in one spelling each."""
        if shape.values is not None:
            return self.pool.words([self.alphabet.encode(value) for value in shape.values])
        if shape not in self._insides:
            explored, key = self._patterns.explored, (shape, self.alphabet)
            try:
                if key in explored:
                    self._insides[shape] = self.pool.include(explored[key].pool, explored[key].root)
                else:
                    self._insides[shape] = self._constrained(shape)
                    explored[key] = Built(self.pool, self._insides[shape])
            except LimitError as error:
                error.location = error.location or self._patterns.pointer(shape.matched + shape.unmatched)
                raise
        return self._insides[shape]

    def _constrained(self, shape: Strings) -> Expr:
        pool, matched = self.pool, shape.matched
        if len(matched) == 1 and shape == Strings(matched=matched):
            # Nothing is intersected, so the pattern keeps its counts and needs no exploring.
            alone = self._included(matched[0], negated=False, bounded=False)
            return self.everything if alone is None else self._limited(*alone)
        texts = [Bounded(self.everything, shape.low, shape.high)]
        if QUOTE in matched:  # It counts without being explored.
            texts = [Bounded(self._patterns.quoted(pool, self.alphabet, shape.low, shape.high))]
            matched = tuple(pattern for pattern in matched if pattern != QUOTE)
        for patterns, negated in ((matched, False), (shape.unmatched, True)):
            for pattern in patterns:
                if self.is_usable(pattern, negated):
                    texts = self.narrowed(texts, pattern, negated)
        return pool.excluding(self.joined(texts), [self.alphabet.encode(text) for text in shape.excluded])

    def _matches(self, pattern: Pattern, negated: bool) -> Texts:
        """For one who wants the rest, that includes what matches only where `$` allows a last line feed."""
        found = self._included(pattern, negated, bounded=True)
        assert found is not None
        if not negated or "$" not in pattern.text:
            return [found]
        expr, low, high = found
        pool, line_feed = self.pool, self.alphabet.spell(self.pool, _LINE_FEED)
        if not low and high is None:
            return [Bounded(pool.concat((expr, pool.repeat(line_feed, 0, 1))))]
        return [found, Bounded(pool.concat((expr, line_feed)), low + 1, None if high is None else high + 1)]

    def _included(self, pattern: Pattern, negated: bool, bounded: bool) -> Bounded | None:
        key = (pattern, negated, bounded)
        if key not in self._matching:
            if (found := self._patterns.compiled(pattern, negated, self.alphabet, bounded)) is None:
                return None
            self._matching[key] = Bounded(self.pool.include(found.pool, found.root), found.low, found.high)
        return self._matching[key]

    def _limited(self, expr: Expr, low: int, high: int | None) -> Expr:
        if not low and high is None:
            return expr
        if expr == self.everything:
            return self.pool.repeat(self._character, low, high)
        return self.pool.limit_length(expr, self._character, low, high)

    @cached_property
    def _character(self) -> Expr:
        return self.pool.include(*_any_character(self.alphabet)[:2])


@lru_cache(maxsize=8)
def _any_character(alphabet: Alphabet) -> Built:
    pool = Pool(DEFAULT_LIMITS)
    return Built(pool, alphabet.spell(pool, EVERYTHING))
