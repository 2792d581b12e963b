"""A tree of parts as one expression, into which each front end's is copied once.

The copies are the very nodes that the parts have alone, so their masks come from the same cache entries.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarWarning
from grammarkit.expressions.built import Built, include
from grammarkit.expressions.markers import marked_text, marked_texts
from grammarkit.expressions.meter import spend
from grammarkit.limits import Limits
from grammarkit.parts.tree import (
    Choice,
    Framed,
    Leaf,
    Lenient,
    Literal,
    Named,
    Part,
    Repeat,
    Series,
    bottom_up,
)

_COST_OF_PART = 5


def build(root: Part, limits: Limits) -> Built:
    return _Builder(root, limits).built()


def _written(part: Part) -> Sequence[Part]:
    return (part.written,) if isinstance(part, Lenient) else part.parts


class _Builder:
    def __init__(self, root: Part, limits: Limits) -> None:
        self._root = root
        self._pool = Pool(limits)
        self._uses = Counter(child for part in bottom_up(root, _written) for child in _written(part))
        self._exprs: dict[Part, Expr] = {}
        self._included: dict[Pool, dict[Expr, Expr]] = {}
        self._names: list[tuple[Expr, str]] = []
        self._warnings: dict[GrammarWarning, None] = {}

    def built(self) -> Built:
        for part in bottom_up(self._root, self._operands):
            spend(_COST_OF_PART)
            self._exprs[part] = self._expr(part)
        root = self._exprs[self._root]
        self._pool.is_empty(root)  # which settles the rules, before threads share the pool
        return Built(self._pool, root, tuple(self._warnings), self._names)

    def _flat(self, part: Part, kind: type[Part]) -> list[Part]:
        """The links of a chain of `+` or of `|`.

        Joined as it was written, `a + b + c + ...` would nest to the left, and reading `a` would enter every
        link. A link that is used twice stays whole, or `g + g` repeated would double the work each time.
        """
        links, pending = [], list(reversed(part.parts))
        while pending:
            link = pending.pop()
            if type(link) is kind and self._uses[link] == 1:
                pending += reversed(link.parts)
            else:
                links.append(link)
        return links

    def _options(self, choice: Choice) -> list[tuple[str, list[Part]]]:
        """The fixed text that each option starts with, and the rest of it."""
        options = []
        for option in self._flat(choice, Choice):
            is_chain = type(option) is Series and self._uses[option] == 1
            first, *rest = self._flat(option, Series) if is_chain else [option]
            if isinstance(first, Literal) and not first.word:
                options.append((first.text, rest))
            else:
                options.append(("", [first, *rest]))
        return options

    def _operands(self, part: Part) -> Sequence[Part]:
        if isinstance(part, Choice):
            return [link for _, links in self._options(part) for link in links]
        return self._flat(part, Series) if type(part) is Series else _written(part)

    def _expr(self, part: Part) -> Expr:
        match part:
            case Literal():
                return marked_text(self._pool, part.text, words=part.word)
            case Leaf():
                return self._include(part.built)
            case Choice():
                options = [(text, self._in_turn(links)) for text, links in self._options(part)]
                return marked_texts(self._pool, options, words=False)
            case Repeat():
                return self._repeated(part)
            case Named():
                self._names.append((self._exprs[part.parts[0]], part.name))
            case Framed():
                self._names.append((self._exprs[part.parts[1]], "answer"))
        return self._in_turn(self._operands(part))

    def _in_turn(self, parts: Sequence[Part]) -> Expr:
        return self._pool.concat([self._exprs[part] for part in parts])

    def _include(self, built: Built) -> Expr:
        copies = self._included.setdefault(built.pool, {})
        if built.root not in copies:
            copies[built.root], names = include(self._pool, built)
            self._names += names
        self._warnings.update(dict.fromkeys(built.warnings))
        return copies[built.root]

    def _repeated(self, part: Repeat) -> Expr:
        pool, item, low, high = self._pool, self._exprs[part.item], part.low, part.high
        if part.separator is None or high == 0:
            return pool.repeat(item, low, high)
        another = pool.concat([self._exprs[part.separator], item])
        some = pool.concat([item, pool.repeat(another, low and low - 1, high and high - 1)])
        return some if low else pool.repeat(some, 0, 1)
