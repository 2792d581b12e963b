"""The public `choose`: the probability of each label, corrected for what the model would say of anything.

A model favours some labels whatever the case: common words, short ones, and above all the first in a list.
Two things take that out. Each label's probability is divided by what it gets for the prompt's empty form. And
a prompt that lists the labels is read without the list too, since a small model mostly copies from a list.
The two readings are averaged.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from grammarkit.decoding.answers.batches import encode_question, plain_ids, progress_bar
from grammarkit.decoding.answers.forms import form_of, without_list
from grammarkit.decoding.params import SamplingParams
from grammarkit.decoding.prompts import (
    Prompt,
    as_batch,
    check_embedded,
    check_model,
    context_length,
    naming_prompt,
    parts_of,
    template_options,
    text_tokenizer,
)
from grammarkit.decoding.request import end_ids_of
from grammarkit.vocabulary.shared import shared_vocabulary
from grammarkit.vocabulary.vocabulary import inventory_of

_OPENING = '{"label": "'  # Left to itself, a model begins with a sentence, and not with the label.
# The form is only an estimate of the bias. Taking out a little less than all of it is kinder to a poor one.
_BIAS_SHARE = 0.9
_PROMPTS_AT_A_TIME = 16


@dataclass(frozen=True)
class Choice:
    label: str
    """The likeliest."""
    probabilities: dict[str, float]
    """Of each label, in the order given. They add up to 1."""


def choose(
    model: Any,
    tokenizer: Any,
    prompt: Prompt | Sequence[Prompt],
    labels: Iterable[str],
    *,
    calibrate: bool | Literal["batch"] = True,
    progress: bool = True,
    chat_template_kwargs: Mapping[str, Any] | None = None,
) -> Any:
    """The label that answers the prompt, with the probability of each: a `Choice`, or a list for a batch.

    prompt: as for `ask`.
    calibrate: True corrects for the model's bias, as the prompt shows it with its case left out. "batch"
        takes the bias from the mean of the batch, which is better if all labels are about as common in it.
        False gives the model's own probabilities.
    progress: whether a long batch shows a bar.

    Each label is scored as the reply `{"label": "…"`, all in one pass. Recurrent and encoder-decoder models,
    FlashAttention, and prompts beyond a sliding window take a row for each label.
    """
    check_model(model, tokenizer, "choose")
    prompts, is_batch = as_batch(prompt)
    names = _checked(labels)
    if calibrate is not True and calibrate is not False and calibrate != "batch":
        raise ValueError(f'calibrate takes True, False or "batch", not {calibrate!r:.60}')
    if calibrate == "batch" and len(prompts) == 1:
        raise ValueError('calibrate="batch" needs many prompts; for one, leave it at True')
    scorer = _Scorer(model, tokenizer, names, template_options(chat_template_kwargs))
    readings = []
    for number, one in enumerate(prompts):
        with naming_prompt(number, is_batch):
            readings.append([list(map(scorer.encode, view)) for view in _views(one, names, calibrate)])
    with progress_bar("choose", len(prompts), progress) as bar:
        for start in range(0, len(prompts), _PROMPTS_AT_A_TIME):
            some = readings[start : start + _PROMPTS_AT_A_TIME]
            scorer.score([ids for views in some for view in views for ids in view])
            bar.update(len(some))

    scores = np.array([np.mean([scorer.evidence(*view) for view in views], axis=0) for views in readings])
    if calibrate == "batch" and prompts:
        scores -= scores.mean(axis=0)
    choices = [_choice(names, row) for row in scores]
    return choices if is_batch else choices[0]


class _Scorer:
    """Scores each distinct prompt once, so a batch pays for its form once."""

    def __init__(self, model: Any, tokenizer: Any, labels: list[str], options: Mapping[str, Any]) -> None:
        self._model, self._tokenizer, self._options = model, tokenizer, options
        self._scores: dict[tuple[int, ...], NDArray[np.float64]] = {}
        vocabulary = shared_vocabulary(text_tokenizer(tokenizer))
        inventory = inventory_of(vocabulary)
        if model.config.is_encoder_decoder:  # Such models are trained to give the bare label.
            self._opening: list[int] = []
            self._labels = [plain_ids(tokenizer, label) for label in labels]
            self._closers = end_ids_of(model, vocabulary, SamplingParams())
        else:
            self._opening = inventory.encode(_OPENING)
            self._labels = [inventory.encode(json.dumps(label, ensure_ascii=False)[1:-1]) for label in labels]
            self._closers = [*inventory.encode('"'), *inventory.index.extensions(b'"')]
        check_embedded(model, [[*self._opening, *self._closers, *ids] for ids in self._labels])

    def encode(self, prompt: Prompt) -> tuple[int, ...]:
        ids, media = encode_question(self._tokenizer, prompt, self._options, thinks=False)
        if media:
            raise ValueError("choose reads only text; for images or sounds, use ask with an enum")
        check_embedded(self._model, [ids])
        config = self._model.config
        added = 0 if config.is_encoder_decoder else len(self._opening) + max(map(len, self._labels))
        if (context := context_length(config)) is not None and len(ids) + added > context:
            raise ValueError(
                f"the prompt has {len(ids)} tokens and the longest label needs {added} more, "
                f"but the model's context length is {context} tokens; shorten the prompt"
            )
        return (*ids, *self._opening)

    def score(self, prompts: Iterable[tuple[int, ...]]) -> None:
        from grammarkit.decoding.transformers.endings import score_endings

        if new := sorted(set(prompts) - self._scores.keys()):  # Neighbours then share the most.
            scores = np.fromiter(score_endings(self._model, new, self._labels, self._closers), float)
            self._scores.update(zip(new, scores.reshape(len(new), -1), strict=True))

    def evidence(self, case: tuple[int, ...], form: tuple[int, ...] | None = None) -> NDArray[np.float64]:
        """A prompt that is all form has no case to tell from it, and is taken as it is."""
        return self._scores[case] - (0 if form is None or form == case else _BIAS_SHARE * self._scores[form])


def _checked(labels: Iterable[str]) -> list[str]:
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise TypeError(f"labels must be a list of strings, not {labels!r:.60}")
    seen: dict[str, None] = {}
    for number, label in enumerate(labels):
        if not isinstance(label, str):
            raise TypeError(f"label {number} is {label!r:.60}, and not a string")
        if not label.strip():
            raise ValueError(f"label {number} is empty")
        if re.search("[\ud800-\udfff]", label):
            raise ValueError(f"label {number} holds a lone surrogate: {label!r:.60}")
        if label in seen:
            raise ValueError(f"the label {label!r:.60} is repeated")
        seen[label] = None
    if not seen:
        raise ValueError("the list of labels is empty")
    return list(seen)


def _views(prompt: Prompt, labels: list[str], calibrate: bool | str) -> list[list[Prompt]]:
    """Each reading of the prompt: as a whole and, if that is to show the bias, as an empty form."""
    view = [prompt, _rewritten(prompt, partial(form_of, labels=labels))] if calibrate is True else [prompt]
    if not calibrate:
        return [view]
    unlisted = [_rewritten(one, partial(without_list, labels=labels), every_message=True) for one in view]
    return [view] if unlisted[0] == prompt else [view, unlisted]


def _rewritten(prompt: Prompt, rewrite: Callable[[str], str], every_message: bool = False) -> Prompt:
    """The case is in the user's last message. All before that, such as examples, is form."""
    if isinstance(prompt, str):
        return rewrite(prompt)
    last = max(
        (at for at, message in enumerate(prompt) if message["role"] == "user"), default=len(prompt) - 1
    )
    chat = list(prompt)
    for at in range(len(chat)) if every_message else [last]:
        if isinstance(content := chat[at].get("content"), str):
            chat[at] = {**chat[at], "content": rewrite(content)}
        elif content:
            parts = [
                {**part, "text": rewrite(part["text"])} if "text" in part else part
                for part in parts_of(chat[at])
            ]
            chat[at] = {**chat[at], "content": parts}
    return chat


def _choice(labels: list[str], scores: NDArray[np.float64]) -> Choice:
    weights = np.exp(scores - scores.max())
    return Choice(
        labels[int(scores.argmax())], dict(zip(labels, (weights / weights.sum()).tolist(), strict=True))
    )
