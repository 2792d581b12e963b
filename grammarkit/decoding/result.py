"""What `generate` returns for each output, and how it is read from the model's tokens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from grammarkit.compiled import CompiledGrammar
from grammarkit.decoding.json_reader import Judge
from grammarkit.decoding.prompts import shared_length
from grammarkit.decoding.request import Request
from grammarkit.decoding.stream import Reading
from grammarkit.decoding.transcript import Output, Step, Transcriber, Transcript
from grammarkit.grammar import recipe_of
from grammarkit.recipe.tree import Recipe


@dataclass(frozen=True, kw_only=True)
class Generation:
    """One output."""

    text: str
    """Without the end token, and cut before a stop. Special tokens show only where a grammar asked."""
    parsed: Any = None
    """What the grammar's `parse` gives: a schema's or a type's value, else a dict of the named parts, else
    the text. `None` with no grammar, or with an `error`."""
    finish_reason: Literal["stop", "length", "budget"]
    """An end token or a stop came; free text ran out of tokens; valid text was closed to fit the budget."""
    matched_stop: int | str | None
    """The end token, stop string or stop pattern that ended the output."""
    error: str | None = None
    """Why a constrained output has no `parsed`: a stop cut it short, or a Python validator refused it."""
    prompt_tokens: int
    token_ids: list[int] = field(repr=False)
    """All that was generated, the end token or the stop included."""
    logprobs: list[float] = field(default_factory=list, repr=False, compare=False)
    """Of each of `token_ids`, as the model gave it: before any penalty, mask or temperature."""
    passes: int = field(default=0, compare=False)
    """Of the model, the prompt's included, until this output was finished."""
    shortened: list[str] = field(default_factory=list)
    """The JSON pointers of the values that the budget shaped. `""` is the whole."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """One that was pickled by an earlier release lacks some fields."""
        Generation.__init__(self, **state)


def read_outputs(outputs: Sequence[Output], request: Request) -> list[Generation]:
    """The outputs of one prompt. Those of a beam search come best first."""
    compiled, transcriber = request.grammar, request.transcriber
    results: list[Generation] = []
    for steps, passes in outputs:
        transcript = transcriber.read(step.token for step in steps)
        result = Generation(
            text=transcript.text,
            finish_reason="length" if transcript.ending is None else "stop",
            matched_stop=transcript.ending,
            prompt_tokens=len(request.ids),
            token_ids=[step.token for step in steps],
            logprobs=[step.logprob for step in steps],
            passes=passes,
        )
        if compiled is None:
            results.append(result)
        elif isinstance(result.matched_stop, str):
            results.append(replace(result, error=f"the stop {result.matched_stop!r} cut the output short"))
        elif _is_whole(compiled, result.token_ids, transcriber.end_ids):
            results.append(_with_value(result, recipe_of(compiled.grammar), steps, transcriber))
        elif results:
            results.append(results[0])  # Beam search found fewer outputs than asked, and made up the number.
        else:
            results.append(replace(result, error="the model's generation settings broke the output off"))
    return results


class Follower:
    """Reads an output's value step by step, and notes where the budget shaped it."""

    def __init__(self, recipe: Recipe, transcriber: Transcriber, judge: Judge | None = None) -> None:
        self.reading = Reading(recipe, judge)
        self.shortened: dict[str, None] = {}
        self._transcriber = transcriber
        self._transcript = Transcript()

    def add(self, step: Step) -> None:
        before = self._transcript
        self._transcript = self._transcriber.piece(before, step.token)
        piece, agreed = self._transcript.text, 0
        if step.wanted is not None:  # The budget took effect where the two tokens part.
            wanted = self._transcriber.piece(before, step.wanted).text
            agreed = shared_length(piece, wanted)
            self.reading.feed(piece[:agreed])
            if (pointer := self.reading.pointer(wanted[agreed:])) is not None:
                self.shortened[pointer] = None
        self.reading.feed(piece[agreed:])


def _is_whole(compiled: CompiledGrammar, tokens: list[int], end_ids: list[int]) -> bool:
    matcher = compiled.matcher(eos_token_ids=end_ids)
    return all(map(matcher.accept_token, tokens)) and matcher.is_finished


def _with_value(
    result: Generation, recipe: Recipe, steps: list[Step], transcriber: Transcriber
) -> Generation:
    try:
        if any(step.wanted is not None for step in steps):
            result = replace(result, finish_reason="budget")
            follower = Follower(recipe, transcriber)
            for step in steps:
                follower.add(step)
            result = replace(result, shortened=list(follower.shortened))
        return replace(result, parsed=recipe.parse(result.text))
    except ValueError as error:
        return replace(result, error=str(error))
