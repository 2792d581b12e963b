"""Follows one answer as it is written, and weighs against null the strings that the model was forced into.

Once a key stands written, a model seldom says null: it opens a string, whatever it has to say. If the
grammar then allows only an enum's values or quotes, it is forced into one that it does not believe in. That
shows in the probability of the whole string, which is therefore weighed against null's. Or it repeats the
quote that it gave another key. So each mention in the prompt answers one key of an object: the likeliest.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from grammarkit.decoding.result import Follower
from grammarkit.decoding.transcript import Step, Transcriber
from grammarkit.recipe.tree import Recipe

_NULL_ODDS = math.log(20)  # A string must be this much likelier than null,
_SURE = math.log(0.5)  # or else likelier than all other texts together.
_REPEAT_ODDS = math.log(3000)  # A quote that is this much likelier than null may be a repeat.


class Answer:
    def __init__(self, recipe: Recipe, transcriber: Transcriber, prompt: str, weighs_null: bool) -> None:
        self._follower = Follower(recipe, transcriber, self)
        self.reading = self._follower.reading
        self.shortened = self._follower.shortened
        self.weighs_null = weighs_null
        self.is_finished = False
        self._end_ids = transcriber.end_ids
        self._prompt = prompt
        self._steps: list[Step] = []
        self._opening = 0

    def add(self, step: Step) -> None:
        self._steps.append(step)
        self.is_finished = step.token in self._end_ids
        self._follower.add(step)

    def note_opening(self) -> None:
        self._opening = len(self._steps) - 1

    def odds(self) -> float | None:
        """The closing token is left out: it says more of what the model meant to write next."""
        logprob = sum(step.logprob for step in self._steps[self._opening : -1])
        odds = logprob - self._steps[self._opening].null
        return odds if odds >= _NULL_ODDS or logprob >= _SURE else None

    def losers(self, claims: Mapping[str, tuple[str, float]]) -> Iterator[str]:
        for key, (quote, odds) in claims.items():
            likelier = sum(other == quote and others_odds > odds for other, others_odds in claims.values())
            if odds < _REPEAT_ODDS and likelier and likelier >= self._prompt.count(quote):
                yield key
