"""The decoding loop, which verifies a draft in each pass of the model. It knows no framework.

A pass reads a row's newest token and its draft `d1 d2`, and so gives the scores at three places: after the
newest token, after `d1` and after `d2`. The first token is picked as it always is. Only if it turns out to be
`d1` do the second scores apply, and a second token is picked from them; and so on.

So each token is picked once, by the usual rule, from the scores of the very text before it. A draft decides
only whether those scores are already at hand. Greedy output is therefore unchanged, and sampling keeps its
distribution.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from grammarkit.decoding.drafts import Drafter, worth_sending
from grammarkit.decoding.transcript import Output, Step, Transcriber, Transcript
from grammarkit.matcher import Matcher

MOST_TAKEN_BACK = 32
_MOST_DRAFTING_ROWS = 16  # More keep the model busy as they are, and guessing for each would only cost time.


class Row:
    """One output in the making."""

    def __init__(
        self, number: int, prompt: Sequence[int], matcher: Matcher | None, transcriber: Transcriber
    ) -> None:
        self.number = number
        self.tokens = list(prompt)  # and then the output
        self.steps: list[Step] = []
        self.matcher = matcher
        self.transcriber = transcriber
        self.transcript = Transcript()
        self.passes = 0
        self._earlier: deque[Transcript] = deque(maxlen=MOST_TAKEN_BACK)

    def add(self, step: Step) -> None:
        if self.matcher is not None and not self.matcher.accept_token(step.token):
            raise self.matcher.error or ValueError("the model's scores are not numbers")
        self.tokens.append(step.token)
        self.steps.append(step)
        self._earlier.append(self.transcript)
        self.transcript = self.transcriber.add(self.transcript, step.token)

    def take_back(self, count: int) -> None:
        if self.matcher is not None:
            self.matcher.rollback(count)
        del self.tokens[-count:], self.steps[-count:]
        for _ in range(count):
            self.transcript = self._earlier.pop()


class Feed(NamedTuple):
    """What a model reads for one row. From pass to pass `tokens` grows or is cut back, and rows drop out."""

    row: int
    tokens: Sequence[int]
    draft: Sequence[int]


class Model(Protocol):
    passes: int
    """How many it has made."""

    def read(self, feeds: Sequence[Feed]) -> Sequence[Any]:
        """Item n of the result has a line of scores for each feed: those after n tokens of its draft.

        Lines past the end of a draft are never used. A model may stop short of the drafts, after item 0.
        """


# From some rows, an item of `Model.read`, and the rows' lines in it, to the next step of each.
Picker = Callable[[Sequence[Row], Any, list[int]], Sequence[Step]]

# A look aside, which leaves a row as it is. Given a number of steps to go back and some chains of tokens to
# follow there, it yields for each chain the log-probabilities before it and after each of its tokens.
Peek = Callable[[int, Sequence[Sequence[int]]], Iterator[Any]]


def decode(
    model: Model,
    pick: Picker,
    drafter: Drafter,
    rows: Sequence[Row],
    max_new_tokens: int,
    on_step: Callable[[int, Step], int | None] | None = None,
) -> list[Output]:
    """Write each row to its end. They are numbered from 0, and `on_step` is told the number too.

    It may return a number of the row's latest steps to take back.
    """

    def room(row: Row) -> int:
        return max_new_tokens - len(row.steps) if row.transcript.ending is None else 0

    def add(row: Row, step: Step) -> bool:
        """Whether the row goes on from this step."""
        row.add(step)
        text = texts[row.number]
        text += drafter.spell([step.token])
        if count := on_step and on_step(row.number, step):
            del text[len(text) - len(drafter.spell(row.tokens[-count:])) :]
            row.take_back(count)
        return not count and room(row) > 0

    texts = [bytearray(drafter.spell(row.tokens)) for row in rows]
    while live := list(filter(room, rows)):
        drafts_pay = len(live) <= _MOST_DRAFTING_ROWS
        guesses = [
            drafter.guess(row.matcher, row.tokens, texts[row.number], room(row) - 1) if drafts_pay else []
            for row in live
        ]
        drafts = worth_sending(guesses)
        feeds = [Feed(row.number, row.tokens, draft) for row, draft in zip(live, drafts, strict=True)]
        written: list[list[int]] = [[] for _ in live]
        lines = list(range(len(live)))  # of the rows that have kept to their drafts
        for depth, scores in enumerate(model.read(feeds)):
            steps = zip(lines, pick([live[line] for line in lines], scores, lines), strict=True)
            lines = []
            for line, step in steps:
                written[line].append(step.token)
                if add(live[line], step) and drafts[line][depth : depth + 1] == [step.token]:
                    lines.append(line)
            if not lines:
                break
        for row, guessed, tokens in zip(live, guesses, written, strict=True):
            drafter.judge(guessed, tokens)
            row.passes = model.passes
    return [Output(row.steps, row.passes) for row in rows]
