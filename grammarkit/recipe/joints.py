"""Free text, and the joints that compose grammars. Their names and fields are stored, as with `steps`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

from grammarkit.errors import GrammarError
from grammarkit.expressions.built import Built
from grammarkit.limits import Limits
from grammarkit.parts import tree
from grammarkit.recipe.steps import STORED, Instruction, Step
from grammarkit.report import brief

_COUNT_CEILING = 2**62


@dataclass
class Text(Step):
    kind = "text"

    until: str | Sequence[str] | None
    max_chars: int | None

    def __post_init__(self) -> None:
        self.max_chars = None if self.max_chars is None else _count(self.max_chars, "max_chars")

    def build(self, limits: Limits) -> tuple[Built, Step]:
        from grammarkit.parts.text import build_text

        until = [] if self.until is None else self.until
        if not isinstance(until, str | list | tuple):
            raise GrammarError(f"`until` must be a str or a list of them, not {type(until).__name__}")
        excludes = [_checked(text, "`until`") for text in ([until] if isinstance(until, str) else until)]
        return build_text(excludes, limits, max_chars=self.max_chars), self

    def leaf(self, built: Built, limits: Limits) -> tree.Leaf:
        return tree.FreeText(built, limits, takes_all=not self.until and self.max_chars is None)


class Joint(Instruction, ABC):
    """It only joins its parts. Its grammar is built when first used, so a chain is built once."""

    @abstractmethod
    def join(self, parts: Sequence[tree.Part], limits: Limits) -> tree.Part: ...


@dataclass
class Literal(Joint):
    kind = "literal"

    text: str

    def join(self, parts: Sequence[tree.Part], limits: Limits) -> tree.Part:
        return tree.Literal(self.text and _checked(self.text, "a fixed text"))


@dataclass
class Series(Joint):
    kind = "sequence"

    def join(self, parts: Sequence[tree.Part], limits: Limits) -> tree.Part:
        return tree.Series(*parts)


@dataclass
class Choice(Joint):
    kind = "choice"

    def join(self, parts: Sequence[tree.Part], limits: Limits) -> tree.Part:
        return tree.Choice(parts)


@dataclass
class Maybe(Joint):
    kind = "optional"

    def join(self, parts: Sequence[tree.Part], limits: Limits) -> tree.Part:
        return tree.Maybe(*parts)


@dataclass
class Repeat(Joint):
    """Its parts are the item and any separator."""

    kind = "repeat"

    low: int
    high: int | None

    def __post_init__(self) -> None:
        self.low = _count(self.low, "min")
        self.high = None if self.high is None else _count(self.high, "max")
        if self.high is not None and self.high < self.low:
            raise GrammarError(f"max is {self.high}, which is less than min, {self.low}")

    def join(self, parts: Sequence[tree.Part], limits: Limits) -> tree.Part:
        return tree.Repeat(parts[0], self.low, self.high, *parts[1:])


@dataclass
class Named(Joint):
    kind = "named"

    name: str

    def join(self, parts: Sequence[tree.Part], limits: Limits) -> tree.Part:
        return tree.Named(parts[0], _checked(self.name, "the name of a part"))


@dataclass
class AfterReasoning(Joint):
    """Its one part is the answer."""

    kind = "after_reasoning"

    end: str

    def join(self, parts: Sequence[tree.Part], limits: Limits) -> tree.Part:
        from grammarkit.tags.reasoning import after_reasoning

        return after_reasoning(parts[0], _checked(self.end, "the end of reasoning"), limits)


def _checked(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise GrammarError(f"{what} must be a str, not {type(text).__name__}")
    if not text:
        raise GrammarError(f"{what} cannot be empty")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise GrammarError(f"{what} holds a lone surrogate, which UTF-8 cannot write") from None
    return text


def _count(count: object, name: str) -> int:
    """NumPy's integers become Python's, which a pickle can hold without NumPy."""
    if isinstance(count, Integral) and not isinstance(count, bool) and 0 <= int(count) < _COUNT_CEILING:
        return int(count)
    raise GrammarError(f"{name} must be an integer from 0 to below 2**62, not {brief(count)}")


STORED.update(
    {step.kind: step for step in (Text, Literal, Series, Choice, Maybe, Repeat, Named, AfterReasoning)}
)
