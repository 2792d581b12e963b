"""String shapes as regular expressions, in one pool and one spelling.

Two stages need these. The algebra asks whether they are empty or hold some text, and does that in a pool of
its own, which is thrown away. The lowering builds in the grammar's pool those that it writes. The two share
their `Patterns`, so a pattern is compiled and reported once, and an intersection is explored once.
"""

from __future__ import annotations

from functools import lru_cache

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import LimitError
from grammarkit.expressions.built import Built
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.schema.strings.formats import FORMATS
from grammarkit.schema.strings.patterns import Patterns
from grammarkit.schema.strings.quotes import QUOTE
from grammarkit.schema.strings.spelling import JSON_ALPHABET, Alphabet
from grammarkit.schema.values.shapes import Pattern, Strings, lesser

_LINE_FEED = ((0x0A, 0x0A),)


class Languages:
    """Its expressions are for the inside of a string, without the quotes."""

    def __init__(self, patterns: Patterns, pool: Pool, alphabet: Alphabet = JSON_ALPHABET) -> None:
        self.pool = pool
        self.alphabet = alphabet
        self._patterns = patterns
        self._matching: dict[tuple[Pattern, bool], Expr] = {}
        self._insides: dict[Strings, Expr] = {}

    def allows(self, pattern: Pattern, text: str, negated: bool = False) -> bool:
        """Whether the text matches the pattern, or fails it if `negated`. An unusable pattern allows all."""
        expr = self.matching(pattern, negated)
        if expr is None:
            return True
        longest = _longest(pattern)
        fits = longest is None or len(text) <= longest
        return (fits and self.pool.matches(expr, self.alphabet.encode(text))) != negated

    def matching(self, pattern: Pattern, negated: bool = False) -> Expr | None:
        """`negated` says that the caller wants the rest. `None` is a pattern that cannot be used."""
        if (pattern, negated) not in self._matching:
            if (built := self._patterns.compiled(pattern, negated, self.alphabet)) is None:
                return None
            pool = self.pool
            expr = pool.include(built.pool, built.root)
            if negated and "$" in pattern.text:
                expr = pool.concat((expr, pool.repeat(self.alphabet.spell(pool, _LINE_FEED), 0, 1)))
            self._matching[pattern, negated] = expr
        return self._matching[pattern, negated]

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
        pool, high = self.pool, shape.high
        text: Expr | None = None
        if QUOTE in shape.matched and (shape.low or high is not None):  # It counts without being explored.
            text, high = self._patterns.quoted(pool, self.alphabet, shape.low, high), None
            shape = shape._replace(low=0, matched=tuple(one for one in shape.matched if one != QUOTE))
        for pattern in shape.matched:
            high = lesser(high, _longest(pattern))
            if (expr := self.matching(pattern)) is not None:
                text = expr if text is None else pool.intersect(text, expr)
        for pattern in shape.unmatched:
            if (expr := self.matching(pattern, negated=True)) is not None:
                text = pool.subtract(pool.repeat(self._character(), 0, None) if text is None else text, expr)
        if high is not None and shape.low > high:
            return NOTHING
        if text is None:
            text = pool.repeat(self._character(), shape.low, high)
        elif shape.low or high is not None:
            text = pool.limit_length(text, self._character(), shape.low, high)
        if shape.excluded:
            return pool.excluding(text, [self.alphabet.encode(value) for value in shape.excluded])
        return text

    def _character(self) -> Expr:
        return self.pool.include(*_any_character(self.alphabet)[:2])


@lru_cache(maxsize=8)
def _any_character(alphabet: Alphabet) -> Built:
    pool = Pool(DEFAULT_LIMITS)
    return Built(pool, alphabet.spell(pool, EVERYTHING))


def _longest(pattern: Pattern) -> int | None:
    return FORMATS[pattern.text].longest if pattern.is_format and pattern != QUOTE else None
