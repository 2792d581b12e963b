"""What `generate` returns for each output, and how it is read from the model's tokens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from grammarkit.compiled import CompiledGrammar
from grammarkit.decoding.transcript import Transcriber
from grammarkit.grammar import recipe_of


@dataclass(frozen=True, kw_only=True)
class Generation:
    """One output."""

    text: str
    """Without the end token, and cut before a stop string or stop regex."""
    parsed: Any = None
    """A schema's value or instance, or another grammar's text. `None` with no grammar, or with an `error`."""
    finish_reason: Literal["stop", "length", "budget"]
    """An end token or a stop came; free text ran out of tokens; valid text was closed to fit the budget."""
    matched_stop: int | str | None
    """The end token, stop string or stop pattern that ended the output."""
    error: str | None = None
    """Why a constrained output has no `parsed`: a stop cut it short, or a Python validator refused it."""
    prompt_tokens: int
    token_ids: list[int] = field(repr=False)
    """All that was generated, the end token or the stop included."""


class Output(NamedTuple):
    tokens: list[int]
    """What follows the prompt, with padding after its end."""
    budget_shaped: bool


def read_outputs(
    outputs: Sequence[Output], compiled: CompiledGrammar | None, transcriber: Transcriber, prompt_tokens: int
) -> list[Generation]:
    """The outputs of one prompt. Those of a beam search come best first."""
    results: list[Generation] = []
    for output in outputs:
        transcript = transcriber.read(output.tokens)
        result = Generation(
            text=transcript.text,
            finish_reason="length" if transcript.ending is None else "stop",
            matched_stop=transcript.ending,
            prompt_tokens=prompt_tokens,
            token_ids=output.tokens[: transcript.tokens],
        )
        if compiled is None:
            results.append(result)
        elif isinstance(result.matched_stop, str):
            results.append(replace(result, error=f"the stop {result.matched_stop!r} cut the output short"))
        elif _is_whole(compiled, result.token_ids, transcriber.end_ids):
            results.append(_with_value(result, compiled, output.budget_shaped))
        elif results:
            results.append(results[0])  # Beam search found fewer outputs than asked, and made up the number.
        else:
            results.append(replace(result, error="the model's generation settings broke the output off"))
    return results


def _is_whole(compiled: CompiledGrammar, tokens: list[int], end_ids: list[int]) -> bool:
    matcher = compiled.matcher(eos_token_ids=end_ids)
    return all(map(matcher.accept_token, tokens)) and matcher.is_finished


def _with_value(result: Generation, compiled: CompiledGrammar, budget_shaped: bool) -> Generation:
    if budget_shaped:
        result = replace(result, finish_reason="budget")
    try:
        return replace(result, parsed=recipe_of(compiled.grammar).parse(result.text))
    except ValueError as error:
        return replace(result, error=str(error))
