"""The public `ask` and `ask_stream`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Generator, Mapping, Sequence
from numbers import Integral
from typing import Any

from grammarkit.decoding.answers.answer import Answer
from grammarkit.decoding.answers.batches import progress_bar
from grammarkit.decoding.answers.pulling import pulled
from grammarkit.decoding.answers.questions import Questions, Settings
from grammarkit.decoding.prompts import Prompt, check_model

_PROMPT_BIAS = 4.0
_COPIES_PER_TOKEN = 1024  # entries of the open arrays and objects, which each partial value copies
_PLACES_SHOWN = 5


class RefusedAnswerError(ValueError):
    """A type's own validator refused some answers of a batch. `values` has each answer, or its error."""

    values: list[Any]


def ask(
    model: Any,
    tokenizer: Any,
    prompt: Prompt | Sequence[Prompt],
    output: Any,
    *,
    quotes: str | Sequence[str | None] | None = None,
    think: bool = False,
    prompt_bias: float = _PROMPT_BIAS,
    weigh_null: bool = True,
    jump_forward: bool = True,
    batch_size: int = 32,
    progress: bool = True,
    chat_template_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """The model's answer as a value, with the settings that give the most right answers.

    prompt: a user's message, a list of chat messages, or a batch: a list of these, which returns a list.
    output: anything that `compile` takes, or a `CompiledGrammar`. For a batch it may be a list.
    quotes: the text of which each `Quote` is a stretch; by default what the user wrote. It may be a list too.
    think: the model first replies freely, or up to its `</think>`, within half of `max_new_tokens`.
    prompt_bias: a short string that the model is unsure of gives way to the likeliest stretch of what the
        user wrote, unless its log-probability is this much higher. 0 turns that off. So do sampling,
        penalties, and the models and settings that cannot take drafts.
    weigh_null: an enum's value or a quote becomes null, if it may, unless it is 20 times likelier than null
        or likelier than not. Of such keys that repeat one quote only the likeliest keeps it, unless the
        prompt repeats it too or null is 3,000 times less likely.
    jump_forward: text that the grammar forces, such as a key, is split as the tokenizer would split it.
    batch_size, progress: the most prompts that run together, within 32,768 tokens; and whether a long batch
        shows a bar.
    options: fields of `SamplingParams` but for `n` and stops, and options of `Grammar.from_json_schema`, in
        place of those chosen. By default `max_new_tokens` is 512 more than twice the shortest answer,
        doubled by `think`, as far as the context allows.

    Every prompt is checked before the model runs. An optional key that is null is left out. A `UserWarning`
    says where the budget shaped a value. If a type's validator refuses an answer, its error is raised; in a
    batch, a `ValueError` whose `values` holds each answer or its error.
    """
    check_model(model, tokenizer, "ask")
    if not isinstance(batch_size, Integral) or batch_size < 1:
        raise ValueError(f"batch_size takes an integer from 1 up, not {batch_size!r:.60}")
    settings = Settings(quotes, think, prompt_bias, weigh_null, jump_forward, chat_template_kwargs, options)
    questions = Questions(model, tokenizer, prompt, output, settings)
    values: list[Any] = [None] * len(questions)
    shortened: dict[int, list[str]] = {}
    refused: dict[int, ValueError] = {}
    with progress_bar("ask", len(questions), progress) as bar:
        for numbers in questions.batches(batch_size):
            answers = questions.answer(numbers, lambda answer: bar.update(int(answer.is_finished)))
            for number, answer in zip(numbers, answers, strict=True):
                shortened[number] = list(answer.shortened)
                try:
                    values[number] = answer.reading.finish()
                except ValueError as error:
                    values[number] = refused[number] = error
    _warn_if_shortened(shortened, questions.is_batch)
    if refused and not questions.is_batch:
        raise refused[0]
    if refused:
        first = min(refused)
        failure = RefusedAnswerError(
            f"{len(refused)} of {len(values)} answers were refused (this error's `values` holds them all); "
            f"the first is that to prompt {first}: {refused[first]}"
        )
        failure.values = values
        raise failure from refused[first]
    return values if questions.is_batch else values[0]


def ask_stream(
    model: Any,
    tokenizer: Any,
    prompt: Prompt,
    output: Any,
    *,
    quotes: str | None = None,
    think: bool = False,
    prompt_bias: float = _PROMPT_BIAS,
    weigh_null: bool = True,
    jump_forward: bool = True,
    chat_template_kwargs: Mapping[str, Any] | None = None,
    **options: Any,
) -> Generator[Any, None, None]:
    """`ask` for one prompt, as growing values of plain JSON data, and then the very value that `ask` returns.

    No value takes anything back, or changes once it is yielded. So a quote that may become null appears when
    its object closes, a string's first words come together, and of a repeated key the first value stands.
    Each value copies the lists and dicts that are still open, and fewer come once those hold 1,024 entries.
    The model runs only while the next value is awaited, and closing the iterator ends it.
    """
    check_model(model, tokenizer, "ask_stream")
    settings = Settings(quotes, think, prompt_bias, weigh_null, jump_forward, chat_template_kwargs, options)
    questions = Questions(model, tokenizer, prompt, output, settings)
    if questions.is_batch:
        raise ValueError(f"ask_stream takes one prompt, not a list of {len(questions)}")
    return _values(questions)


def _values(questions: Questions) -> Generator[Any, None, None]:
    def run(push: Callable[[Any], None]) -> Answer:
        shown, tokens = 0, 0

        def on_step(answer: Answer) -> None:
            """A value that has grown very wide is shown less often, so the work for a token stays bounded."""
            nonlocal shown, tokens
            reading, tokens = answer.reading, tokens + 1
            if (
                reading.changes > shown
                and reading.size <= tokens * _COPIES_PER_TOKEN
                and not reading.is_whole
            ):
                shown, tokens = reading.changes, 0
                push(reading.value())

        return questions.answer([0], on_step)[0]

    answer = yield from pulled(run)
    _warn_if_shortened({0: list(answer.shortened)}, is_batch=False)
    yield answer.reading.finish()


def _warn_if_shortened(pointers: dict[int, list[str]], is_batch: bool) -> None:
    places = [
        (f"the value at {pointer}" if pointer else "the value") + f" for prompt {number}" * is_batch
        for number in sorted(pointers)
        for pointer in pointers[number]
    ]
    if places:
        more = f" and {len(places) - _PLACES_SHOWN} more" * (len(places) > _PLACES_SHOWN)
        listed = ", ".join(places[:_PLACES_SHOWN]) + more
        warnings.warn(f"the token budget shaped {listed}; raise max_new_tokens", stacklevel=3)
