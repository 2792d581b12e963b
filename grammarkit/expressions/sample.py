"""Random texts of a grammar that look like something a person or a model might write.

The expression is expanded from the left, with a weighted choice at each fork. Each choice that makes the text
longer than it had to be uses up some *slack*, and the less is left, the likelier the next choice is a
shortest one. So every sample ends, whatever the recursion, and stays near the size of the shortest text.
"""

from __future__ import annotations

import random
import string
from collections.abc import Sequence
from functools import cache

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.errors import UnsupportedError, limit_error
from grammarkit.expressions.built import Built
from grammarkit.limits import Limits

_SLACK = (40, 400)  # bytes, drawn for each sample
_LONGEST_EXTRA = 10_000  # bytes; a longer part is written only if it must be
_DEEP = 50  # with this many things pending, nothing more is begun that need not be
# How many rounds a loop makes beyond its least: over the characters of a word, and over anything else.
_MORE_LETTERS = (0, 2, 3, 4, 4, 5, 5, 6, 7, 8, 10, 14, 24)
_MORE_ITEMS = (0, 0, 0, 1, 1, 1, 2, 2, 3, 5)
_LONGEST_CHARACTER = 12  # bytes, as in JSON's `\ud83d\ude00`
_FAMILIAR = [character.encode() for character in "éüñßçøåÉÖαβλΩжядЯאبक中文字日本語かなカ한글€—😀🎉🚀"]
_CLASS = 5  # this many first bytes are a class of characters, and fewer are marks
_ANYTHING = 70  # this many are nearly all of printable ASCII
_PLAIN = frozenset(string.printable.encode()) - frozenset(b"\\\t\n\r\v\f")
_BYTE_WEIGHTS = [0.001] * 256
for _bytes, _weight in (
    (string.punctuation, 0.15),
    (string.digits + string.ascii_uppercase, 0.4),
    (string.ascii_lowercase, 3.0),
    (" ", 6.0),
    ("\t\n", 0.3),
):
    for _byte in _bytes.encode():
        _BYTE_WEIGHTS[_byte] = _weight


def sample_text(built: Built, seed: int | None, limits: Limits) -> str:
    pool = Pool(limits)
    root = pool.include_narrowed(built.pool, built.root, None, dict.fromkeys(built.pool.token_labels(), ()))
    if pool.is_empty(root):
        raise UnsupportedError("every output of this grammar holds a special token, so it has no plain text")
    if pool.shortest(root) > limits.source_size:
        raise limit_error("source_size", pool.shortest(root), limits.source_size)
    return _Sampler(pool, random.Random(seed), limits).text(root).decode(errors="replace")


class _Sampler:
    def __init__(self, pool: Pool, generator: random.Random, limits: Limits) -> None:
        self._pool = pool
        self._branches = cache(pool.branches)
        self._random = generator
        self._limits = limits
        self._slack = generator.randint(*_SLACK)
        self._used = 0
        self._text = bytearray()
        self._pending: list[tuple[Expr, int]] = []  # what is still to be written and how often, next last

    def text(self, root: Expr) -> bytes:
        self._pending.append((root, 1))
        for _ in range(self._limits.step_work):
            if not self._pending:
                return bytes(self._text)
            expr, times = self._pending.pop()
            if times > 1:
                self._pending.append((expr, times - 1))
            if times > 0 and expr != EMPTY:
                self._expand(expr)
        raise limit_error("step_work", self._limits.step_work + 1, self._limits.step_work)

    def _is_frugal(self) -> bool:
        return self._random.random() < (self._used / self._slack + len(self._pending) / _DEEP) ** 2

    def _is_character(self, expr: Expr) -> bool:
        longest = self._pool.longest(expr) if self._pool.is_regular(expr) else None
        return longest is not None and longest <= _LONGEST_CHARACTER

    def _first_bytes(self, expr: Expr) -> bytes:
        return b"".join(members for members, _ in self._branches(expr))

    def _expand(self, expr: Expr) -> None:
        kind, children, low, high = self._pool.view(expr)
        if kind == "concat" and self._pool.is_nullable(expr) and self._is_frugal():
            return
        if kind == "repeat":
            self._pending.append((children[0], self._count(children[0], low, high)))
        elif kind == "bytes" or self._is_character(expr):
            self._write_character(expr)
        elif kind == "concat":
            self._pending += [(child, 1) for child in reversed(children)]
        else:
            options = [child for child in children if not self._pool.is_empty(child)]
            firsts = [self._first_bytes(option) for option in options]
            index = self._choose(firsts, list(map(self._pool.shortest, options)), of_characters=False)
            self._pending.append((options[index], 1))

    def _count(self, item: Expr, low: int, high: int | None) -> int:
        if self._pool.is_empty(item):
            return 0
        count = 0 if self._pool.is_nullable(item) else low
        is_word = (
            high != 1 and self._is_character(item) and self._first_bytes(item).strip(b"0123456789 \t\r\n")
        )
        for _ in range(self._random.choice(_MORE_LETTERS if is_word else _MORE_ITEMS)):
            if count == high or self._is_frugal() or self._pool.shortest(item) > _LONGEST_EXTRA:
                break
            count += 1
            self._used += max(self._pool.shortest(item), 1)
        return count

    def _choose(self, firsts: list[bytes], lengths: list[int], *, of_characters: bool) -> int:
        """The index of an option, given the bytes that each can start with and its least length."""
        least = min(lengths)
        room = 0 if self._is_frugal() else max(self._slack, 10 * least)
        # A number has forms for its extremes, such as its longest exponents, that should be rare.
        is_number = not b"".join(firsts).strip(b"0123456789.eE+-")
        weights = [
            weight * (extra <= room) / ((1 + extra) ** 2 if is_number else 1 + extra / 8)
            for weight, extra in zip(
                _weights(firsts, of_characters), (n - least for n in lengths), strict=True
            )
        ]
        [index] = self._random.choices(range(len(weights)), weights)
        self._used += lengths[index] - least
        return index

    def _write_character(self, expr: Expr) -> None:
        """Write the first character of an expression, unless it ends here, and leave the rest pending."""
        pool = self._pool
        branches = self._branches(expr)
        lengths = [1 + pool.shortest(rest) for _, rest in branches]
        firsts = [members for members, _ in branches]
        if pool.is_nullable(expr):
            lengths.append(0)
            firsts.append(b"")
        index = self._choose(firsts, lengths, of_characters=True)
        if index == len(branches):
            return
        members, rest = branches[index]
        written = bytes(self._random.choices(members, [_BYTE_WEIGHTS[byte] for byte in members]))
        if written[0] >= 0xC0 and self._used < self._slack:
            written, rest = self._random.choice([*self._familiar(expr) * 2, (written, rest)])
            self._used += max(0, len(written) + pool.shortest(rest) - lengths[index])
        self._text += written
        self._pending.append((rest, 1))

    def _familiar(self, expr: Expr) -> list[tuple[bytes, Expr]]:
        """The familiar non-ASCII characters that can come first, each with what remains after it."""
        found = []
        for character in _FAMILIAR:
            rest = expr
            for byte in character:
                rest = next((after for members, after in self._branches(rest) if byte in members), NOTHING)
            if rest != NOTHING:
                found.append((character, rest))
        return found


def _weights(firsts: Sequence[bytes], of_characters: bool) -> list[float]:
    """How likely each option should be, from the bytes that it can start with.

    Among characters, a class is likelier than a mark. Among longer things, one that can start with anything,
    such as a key that the schema does not declare, is less likely than one that was spelt out.
    """
    plain = [len(_PLAIN.intersection(first)) for first in firsts]
    among_classes = any(count >= _CLASS for count in plain) or any(b" " in first for first in firsts)

    def weight(first: bytes, count: int) -> float:
        if first and not count:
            return 0.02 if among_classes else 0.5
        if of_characters:
            return 5.0 if count >= _CLASS else 1.0
        return 0.1 if count >= _ANYTHING else 1.0

    return list(map(weight, firsts, plain))
