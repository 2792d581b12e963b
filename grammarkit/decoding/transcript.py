"""Turns generated tokens into text, and decides where an output ends.

The text is made of the very bytes that the grammar matched. A tokenizer's `decode` may tidy spaces, and it
cannot decode one token at a time.
"""

from __future__ import annotations

import codecs
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from grammarkit.decoding.stops import Stops
from grammarkit.vocabulary import Vocabulary


class Step(NamedTuple):
    """One token of an output. The log-probabilities are the model's own, before any penalty or mask."""

    token: int
    logprob: float
    wanted: int | None
    """The token that the model liked best of those that the grammar allows, if the budget forbade it."""
    null: float
    """The log-probability of `null` in the token's place."""


class Output(NamedTuple):
    steps: list[Step]
    passes: int


class Transcript(NamedTuple):
    """An output so far. It is immutable, so beams can share one."""

    text: str = ""
    tokens: int = 0
    ending: int | str | None = None
    """The end token, stop string or stop pattern that ended the output. Later tokens are padding."""
    unfinished: bytes = b""
    """The first bytes of a character."""
    has_begun: bool = False
    too_early: int = 0
    """The length of the text before `min_new_tokens` was reached."""


class Transcriber(NamedTuple):
    vocabulary: Vocabulary
    end_ids: list[int]
    stops: Stops
    min_new_tokens: int
    special_names: dict[int, str]
    """The special tokens that show in the text."""

    def read(self, tokens: Iterable[int]) -> Transcript:
        return reduce(self.add, tokens, Transcript())

    def add(self, before: Transcript, token: int) -> Transcript:
        if before.ending is not None:
            return before
        after = before._replace(tokens=before.tokens + 1)
        if token in self.end_ids:
            return after._replace(ending=token)

        after = self._append(after, self._bytes_of(token))
        if after.tokens < self.min_new_tokens:
            return after._replace(too_early=len(after.text))
        stop = self.stops.find(after.text, len(before.text), after.too_early)
        return after if stop is None else after._replace(text=after.text[: stop.start], ending=stop.source)

    def piece(self, before: Transcript, token: int) -> Transcript:
        """`add` for a reader that keeps the text itself and has no stops: `text` is the new piece alone."""
        return (
            before._replace(text="")
            if token in self.end_ids
            else self._append(before._replace(text=""), self._bytes_of(token))
        )

    def settled_text(self, transcript: Transcript) -> str:
        """The part of the text that will be in the final output, whatever follows."""
        if transcript.ending is not None:
            return transcript.text
        return transcript.text[: self.stops.settled_length(transcript.text)]

    def _bytes_of(self, token: int) -> bytes:
        if token in self.special_names:
            return self.special_names[token].encode()
        return (self.vocabulary.token_bytes(token) if token < len(self.vocabulary) else None) or b""

    def _append(self, transcript: Transcript, piece: bytes) -> Transcript:
        if not piece:
            return transcript
        if self.vocabulary.strip_leading_space and not transcript.has_begun:
            piece = piece.removeprefix(b" ")
        data = transcript.unfinished + piece
        text, used = codecs.utf_8_decode(data, "replace", False)
        return transcript._replace(text=transcript.text + text, unfinished=data[used:], has_begun=True)
