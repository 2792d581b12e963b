"""`SamplingParams`: what to generate and how, checked and normalised as it is built."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

_GREEDY_BELOW = 1e-6
_CONSTRAINTS = ("json_schema", "regex", "ebnf", "structural_tag")

# A field's type, a test that NaN fails, and the two in words. The widest ranges keep float32 logits finite.
_Range = tuple[type, Callable[[Any], bool], str]
_COUNT: _Range = (int, lambda value: value >= 1, "an integer from 1 up")
_PENALTY: _Range = (float, lambda value: -2 <= value <= 2, "a number from -2 to 2")
_RANGES: dict[str, _Range] = {
    "max_new_tokens": _COUNT,
    "min_new_tokens": (int, lambda value: value >= 0, "an integer from 0 up"),
    "temperature": (float, lambda value: 0 <= value <= 1e6, "a number from 0 to 1e6"),
    "top_k": (int, lambda value: value == -1 or value >= 1, "an integer from 1 up, or -1 for all tokens"),
    "top_p": (float, lambda value: 0 < value <= 1, "a number above 0 and at most 1"),
    "min_p": (float, lambda value: 0 <= value <= 1, "a number from 0 to 1"),
    "repetition_penalty": (float, lambda value: 1e-6 <= value <= 1e6, "a number from 1e-6 to 1e6"),
    "frequency_penalty": _PENALTY,
    "presence_penalty": _PENALTY,
    "n": _COUNT,
    "num_beams": _COUNT,
    "lookahead_candidates": _COUNT,
    "lookahead_depth": _COUNT,
}
_SEED: _Range = (int, lambda value: -(2**63) <= value < 2**64, "an integer of at most 64 bits, or None")
_TOKEN_ID: _Range = (int, lambda value: value >= 0, "token ids, which are integers from 0 up")
_BIAS: _Range = (float, lambda value: value < math.inf, "biases that are finite numbers, or -inf for a ban")


@dataclass(frozen=True, kw_only=True)
class SamplingParams:
    """The fields have the names that SGLang and vLLM use. A bad one is a `ValueError` that names it.

    Each step applies the penalties and the bias, healing, the mask, and then temperature, top-k, top-p and
    min-p. The model's other settings still apply, its `stop_strings` only to free text.

    heal: only the 32 likeliest tokens are healed, and a start that is blank inherits nothing.
    logit_bias: `-inf` bans a token, and any other bias counts for at most 10,000 either way.
    seed: repeats a call's outputs, and leaves torch's generator as it was.
    num_beams: at least `n`. If the search finds fewer outputs than that, the best is repeated.
    lookahead_candidates: a choice costs up to `lookahead_depth` more passes. Not with beams.
    min_new_tokens: holds back end tokens and stops, unless the grammar allows nothing else.
    stop_regex: a pattern with a look-ahead or no longest match holds `on_text` back until the end.
    """

    max_new_tokens: int = 128
    """The end token counts. A constrained output is finished within it."""
    min_new_tokens: int = 0
    """No end token or stop ends the output sooner, unless the grammar allows nothing else."""
    temperature: float = 1.0
    """Below 1e-6 is greedy, and sets `top_k` to 1."""
    top_k: int = -1
    top_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    """Scales down the logit of each token in the prompt or the output."""
    frequency_penalty: float = 0.0
    """Taken from a token's logit for each time that it is in the output."""
    presence_penalty: float = 0.0
    """Taken from a token's logit once, if it is in the output."""
    logit_bias: Mapping[int, float] | Mapping[str, float] | None = None
    """Added to the logits of these ids, which may be written as digits, as in JSON."""
    n: int = 1
    """Outputs for each prompt."""
    seed: int | None = None
    num_beams: int = 1
    """Above 1, beam search if greedy and beam sampling if not."""
    lookahead_candidates: int = 1
    """Above 1, each token is the one of this many candidates whose continuation is likeliest."""
    lookahead_depth: int = 4
    """Tokens by which each candidate is continued."""
    stop: str | Sequence[str] | None = None
    """Texts that end the output, and are cut from it."""
    stop_regex: str | Sequence[str] | None = None
    """The same, as patterns for Python's `re`."""
    stop_token_ids: Iterable[int] | None = None
    """End tokens beyond the model's own."""
    json_schema: Any = None
    """A schema as a dict, bool or JSON text, or a Python type such as a pydantic model."""
    regex: str | None = None
    ebnf: str | None = None
    structural_tag: Mapping[str, Any] | str | None = None
    heal: bool = False
    """A forbidden token's probability goes to the longest start of it that is an allowed token."""
    draft: bool = True
    """Each pass of the model also verifies a guess at the next tokens. The output is the same."""

    def __post_init__(self) -> None:
        normal = {name: _number(name, getattr(self, name), allowed) for name, allowed in _RANGES.items()}
        if normal["temperature"] < _GREEDY_BELOW:
            normal["top_k"] = 1
        normal["seed"] = None if self.seed is None else _number("seed", self.seed, _SEED)
        normal["logit_bias"] = None if self.logit_bias is None else _biases(self.logit_bias)
        normal["stop"] = _texts("stop", self.stop)
        normal["stop_regex"] = _patterns(self.stop_regex)
        normal["stop_token_ids"] = [
            _number("stop_token_ids", token, _TOKEN_ID) for token in _as_list(self.stop_token_ids)
        ]
        for name, value in normal.items():
            object.__setattr__(self, name, value)
        self._check_combinations()

    def _check_combinations(self) -> None:
        for name in ("heal", "draft"):
            if not isinstance(value := getattr(self, name), bool):
                raise ValueError(f"{name} takes True or False, not {value!r:.60}")
        if self.min_new_tokens > self.max_new_tokens:
            raise ValueError(
                f"min_new_tokens is {self.min_new_tokens}, but max_new_tokens is only {self.max_new_tokens}"
            )
        if 1 < self.num_beams < self.n:
            raise ValueError(f"n is {self.n}, but num_beams is {self.num_beams}: a beam gives one output")
        if self.num_beams > 1 and self.lookahead_candidates > 1:
            raise ValueError(
                f"num_beams is {self.num_beams} and lookahead_candidates is {self.lookahead_candidates}, "
                "but only one search can run"
            )
        given = [f"{name}={getattr(self, name)!r:.40}" for name in constraints_of(self)]
        if len(given) > 1:
            raise ValueError(f"only one of {', '.join(_CONSTRAINTS)} can hold, not {' and '.join(given)}")


def constraints_of(params: SamplingParams) -> list[str]:
    """The names of the fields that hold a grammar. Once the parameters are checked, there is at most one."""
    return [name for name in _CONSTRAINTS if getattr(params, name) is not None]


def is_greedy(params: SamplingParams) -> bool:
    return params.top_k == 1


def changes_scores(params: SamplingParams) -> bool:
    penalties = params.frequency_penalty or params.presence_penalty or params.repetition_penalty != 1
    return bool(penalties or params.logit_bias or params.min_new_tokens)


def check_token_ids(params: SamplingParams, vocabulary_size: int) -> None:
    """The one check that has to wait for a model."""
    for name in ("logit_bias", "stop_token_ids"):
        for token in getattr(params, name) or ():
            if token >= vocabulary_size:
                raise ValueError(
                    f"{name} has the id {token}, outside the vocabulary of {vocabulary_size} tokens"
                )


def _number(name: str, value: Any, allowed: _Range) -> Any:
    kind, fits, description = allowed
    if isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool):
        try:
            if fits(value):
                return kind(value)
        except OverflowError:
            pass
    raise ValueError(f"{name} takes {description}, not {value!r:.60}")


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def _texts(name: str, value: Any) -> list[str]:
    texts = _as_list(value)
    for text in texts:
        if not isinstance(text, str) or not text:
            raise ValueError(f"{name} takes strings that are not empty, not {text!r:.60}")
    return texts


def _patterns(value: Any) -> list[str]:
    patterns = _texts("stop_regex", value)
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(
                f"stop_regex has {pattern!r:.60}, which is not a valid pattern: {error}"
            ) from None
    return patterns


def _biases(value: Any) -> dict[int, float]:
    if not isinstance(value, Mapping):
        raise ValueError(f"logit_bias takes a mapping from token ids to numbers, not {value!r:.60}")
    biases = {}
    for key, bias in value.items():
        token = int(key) if isinstance(key, str) and key.isdecimal() else key
        biases[_number("logit_bias", token, _TOKEN_ID)] = _number("logit_bias", bias, _BIAS)
    return biases
