"""Finds the stretch of the user's text that a model would best have written in place of a string.

Asked for a value that stands before its eyes, a small model often writes one that only looks likely: a
timestamp for "tomorrow", `rainy_days_playlist` for "Rainy Days". Its belief in the right one is there, but
token by token it never gets its turn. So whole stretches are scored, each with its closing quotation mark.
All that begin at one word lie on one chain of tokens, so a pass over a few chains scores them all:

    Rainy ── Days ── on ── Friday          "Rainy", "Rainy Days", "Rainy Days on", ...
    rainy ── _days ── _on ── _friday       the same, as a model often spells a value; the two add up

A string may be meant to be known, translated or invented, and nothing in a schema says so. But then the model
is sure of its own string, or finds every stretch very unlikely, or likes best the very text that it was given
to rewrite. In each of these cases its string stands.
"""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from grammarkit.decoding.answers.forms import form_words
from grammarkit.vocabulary.inventory import Inventory

_SURE = math.log(0.4)  # A string of the model's own that is this likely stands,
_LEAST = math.log(0.002)  # and a stretch that is less likely than this replaces none.
_TWICE = math.log(2)  # Two spellings add up to at most this much more than the likelier.
_MOST_CHAINS = 12
CHAIN_TOKENS = 14
_MARKS = "\"'`«»‘’“”„"
_WORD = re.compile(r"\w+")

# For each chain of tokens, the log-probabilities of all tokens before it and after each of its own.
Scorer = Callable[[Sequence[Sequence[int]]], Iterator[NDArray[np.float32]]]


class _Start(NamedTuple):
    at: int
    is_snake_case: bool


class _Chain(NamedTuple):
    tokens: list[int]
    stretches: dict[int, str]  # by the number of tokens that spell each


class Stretches:
    def __init__(self, text: str, inventory: Inventory, bias: float) -> None:
        self._text, self._inventory, self._bias = text, inventory, bias
        self.closers = [*inventory.encode('"'), *inventory.index.extensions(b'"')]

    def better(self, own: str, logprob: float, scorer: Scorer) -> list[int] | None:
        """The tokens of the stretch that should replace the model's own string, if there is one."""
        if logprob >= _SURE or (own in self._text and not self._is_form(own)):
            return None
        least = max(logprob - self._bias, _LEAST)
        scores = self._scores(scorer, least)
        best = max(scores, key=scores.__getitem__, default=own)
        if best.casefold() == own.casefold() or scores[best] < least or self._is_set_off(best):
            return None
        return self._inventory.encode(_escaped(best))

    def _scores(self, scorer: Scorer, least: float) -> dict[str, float]:
        """No stretch is likelier than its first token, so only a few places are worth a chain."""
        [first] = next(scorer([()]))
        likely = [token for token in self._starts if token < len(first) and first[token] >= least - _TWICE]
        # A word that comes often must not crowd out the others, so each gets one chain before any gets two.
        turns = sorted(
            (turn, -first[token], start)
            for token in likely
            for turn, start in enumerate(self._starts[token][:_MOST_CHAINS])
        )
        chains = [self._chain(start, len(first)) for *_, start in turns[:_MOST_CHAINS]]
        closers = [token for token in self.closers if token < len(first)]
        spellings: dict[str, dict[tuple[int, ...], float]] = defaultdict(dict)
        for (tokens, stretches), lines in zip(chains, scorer([one.tokens for one in chains]), strict=True):
            for count, stretch in stretches.items():
                if count < len(lines) and not self._is_form(stretch):
                    closed = np.logaddexp.reduce(lines[count, closers])
                    spelling = tokens[:count]
                    spellings[stretch][tuple(spelling)] = lines[range(count), spelling].sum() + closed
        return {stretch: np.logaddexp.reduce([*each.values()]) for stretch, each in spellings.items()}

    def _chain(self, start: _Start, width: int) -> _Chain:
        reach = start.at + CHAIN_TOKENS * self._inventory.longest_token
        line = self._text[start.at : reach].partition("\n")[0]
        stretches = [line[: word.end()] for word in islice(_WORD.finditer(line), CHAIN_TOKENS)]
        spelt = [_snake_case(one) if start.is_snake_case else _escaped(one) for one in stretches]
        encoded = self._inventory.encode(spelt[-1])[:CHAIN_TOKENS]
        tokens = list(takewhile(lambda token: token < width, encoded))
        ends = accumulate(len(self._inventory.table.tokens[token] or b"") for token in tokens)
        by_end = {len(text.encode()): stretch for text, stretch in zip(spelt, stretches, strict=True)}
        return _Chain(tokens, {count: by_end[end] for count, end in enumerate(ends, 1) if end in by_end})

    @cached_property
    def _starts(self) -> dict[int, list[_Start]]:
        """By the token that they begin with."""
        encode = cache(self._inventory.encode)
        starts = defaultdict(list)
        for word in _WORD.finditer(self._text):
            for is_snake_case, spelt in ((False, word[0]), (True, word[0].lower())):
                for token in encode(spelt)[:1]:
                    starts[token].append(_Start(word.start(), is_snake_case))
        return starts

    @cached_property
    def _form_words(self) -> set[str]:
        return form_words(self._text)

    def _is_form(self, string: str) -> bool:
        words = set(_WORD.findall(string.casefold()))
        return bool(words) and words <= self._form_words

    def _is_set_off(self, stretch: str) -> bool:
        """Whether it is set off as the text to work on: in quotation marks, or last after a colon."""
        text = re.escape(stretch)
        pattern = rf"(?:^|[:\n])\W{{0,4}}{text}\W*\Z|[{_MARKS}]{text}[.!?]?[{_MARKS}]"
        return re.search(pattern, self._text) is not None


def _escaped(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _snake_case(text: str) -> str:
    return "_".join(_WORD.findall(text)).lower()
