"""Guesses at the next tokens of an output. A wrong guess costs a little time, and never changes the output.

After `{"name": "Ada`, with "Ada Lovelace was born" in the prompt, there are three sources:

    forced     what the grammar leaves no choice in, such as the next key, split as the tokenizer would
    copied     what followed the last few tokens in the prompt or the output: ` Lovelace was born`
    joined     at the end of forced text, the commonest token that holds it: ` "` for a forced blank

Each guess is tried on a fork of the matcher, so a draft is within the grammar and the budget. How often each
source has been right is counted as the call goes on, and a draft ends where its chance has become small.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, islice
from typing import NamedTuple

from grammarkit.matcher import Matcher, whole_characters
from grammarkit.vocabulary.inventory import Inventory

_LONGEST_DRAFT = 24
_LEAST_CHANCE = 0.2
# A pass must fetch the model's weights however few tokens it reads, which takes about as long as this many.
_TOKENS_FOR_A_PASS = 32
_LONGEST_MATCH = 3  # tokens
_PLACES_TRIED = 4
_COPIED_BYTES = 64

# The chance that a token from each source is right, before any is seen. A number is the length of a match.
_PRIORS: dict[str | int, float] = {"forced": 0.95, "joined": 0.7, 1: 0.45, 2: 0.6, 3: 0.75}
_PRIOR_WEIGHT = 8


class Guess(NamedTuple):
    token: int
    source: str | int
    chance: float
    """That this guess and all before it are right."""


class Drafter:
    """Serves all the rows of one call, which so learn from each other."""

    def __init__(self, inventory: Inventory, width: int, is_on: bool = True) -> None:
        self._is_on = is_on and inventory.table.encoder is not None
        self._width = width  # The model knows no id from here on.
        self._inventory = inventory
        self._longer = cache(lambda start: sorted(inventory.index.extensions(start), key=self._rarity))
        self._tried: Counter[str | int] = Counter()
        self._right: Counter[str | int] = Counter()

    def spell(self, tokens: Sequence[int]) -> bytes:
        table = self._inventory.table.tokens
        return b"".join(table[token] or b"" for token in tokens if token < len(table))

    def guess(
        self, matcher: Matcher | None, tokens: Sequence[int], text: bytearray, room: int
    ) -> list[Guess]:
        """At most `room` tokens to follow `tokens`, the prompt and the output, which spell `text`.

        The last may be too unlikely to send. It is still judged, so a source that began badly can recover.
        """
        if not self._is_on:
            return []
        fork = matcher and matcher.fork()
        recent, chance = list(tokens[-_LONGEST_MATCH:]), 1.0
        guesses: list[Guess] = []
        while run := self._next_run(fork, recent, text):
            for token, source in run:
                if len(guesses) == min(room, _LONGEST_DRAFT) or chance < _LEAST_CHANCE:
                    return guesses
                if token >= self._width or (fork is not None and not fork.accept_token(token)):
                    return guesses
                chance *= self._rate(source)
                guesses.append(Guess(token, source, chance))
                recent.append(token)
        return guesses

    def judge(self, guesses: Sequence[Guess], written: Sequence[int]) -> None:
        for guess, token in zip(guesses, written, strict=False):
            self._tried[guess.source] += 1
            if guess.token != token:
                return
            self._right[guess.source] += 1

    def _rate(self, source: str | int) -> float:
        return (self._right[source] + _PRIORS[source] * _PRIOR_WEIGHT) / (self._tried[source] + _PRIOR_WEIGHT)

    def _next_run(
        self, matcher: Matcher | None, recent: list[int], text: bytearray
    ) -> list[tuple[int, str | int]]:
        if matcher is not None and (forced := matcher.forced_tokens()):
            return [(token, "forced") for token in forced]
        if matcher is not None and (tail := matcher.forced_bytes()):
            return [(token, "joined") for token in self._joined(matcher, tail)]
        for length, following in self._copies(recent, text):
            if allowed := len(following) if matcher is None else matcher.validate_tokens(following):
                run = enumerate(following[:allowed], length)
                return [(token, min(matched, _LONGEST_MATCH)) for matched, token in run]
        return []

    def _joined(self, matcher: Matcher, tail: bytes) -> list[int]:
        """A blank nearly always joins what follows."""
        alone = self._inventory.encode(whole_characters(tail))[:1]
        if tail.strip() and self.spell(alone) == tail:
            return alone
        allowed = matcher.allowed_tokens()
        return list(islice(filter(allowed.__getitem__, self._longer(tail)), 1)) or alone

    def _rarity(self, token: int) -> tuple[bool, int]:
        """Ids rise from the commonest token on. But ` n` is common as a piece, and seldom starts ` null`."""
        return (self._inventory.table.tokens[token] or b"")[-1:].isalpha(), token

    def _copies(self, recent: list[int], text: bytearray) -> Iterator[tuple[int, list[int]]]:
        """The length of each match, and what followed it; the longest and then the latest first.

        Bytes are matched and not tokens, since ` Ada` in the prompt is `Ada` after a quotation mark.
        """
        for length in range(min(_LONGEST_MATCH, len(recent)), 0, -1):
            needle, end = self.spell(recent[-length:]), len(text) - 1
            for _ in range(_PLACES_TRIED if needle else 0):
                if (start := text.rfind(needle, 0, end)) < 0:
                    break
                end = start + len(needle) - 1
                following = whole_characters(bytes(text[end + 1 : end + 1 + _COPIED_BYTES]))
                yield length, [token for token in self._inventory.encode(following) if self.spell([token])]


def worth_sending(guesses: Sequence[Sequence[Guess]]) -> list[list[int]]:
    """The drafts for one pass. Every row pays for the longest, so a large batch gets short ones, or none."""
    likely = [[guess for guess in row if guess.chance >= _LEAST_CHANCE] for row in guesses]
    gains = [float(len(likely))] + [0.0] * max(map(len, likely))
    for row in likely:
        for depth, guess in enumerate(row, 1):
            gains[depth] += guess.chance
    speeds = [
        expected / (_TOKENS_FOR_A_PASS + len(likely) * (depth + 1))
        for depth, expected in enumerate(accumulate(gains))
    ]
    width = speeds.index(max(speeds))
    return [[guess.token for guess in row[:width]] for row in likely]
