"""The grammar that one prompt's output follows, and how that output is read back as a value."""

from __future__ import annotations

from functools import partial
from inspect import isroutine
from typing import Any

from grammarkit.compiled import CompiledGrammar, compile
from grammarkit.decoding.params import SamplingParams
from grammarkit.grammar import Grammar
from grammarkit.vocabulary import Vocabulary


def compile_constraints(
    params: SamplingParams, grammar: Any, prompts: int, vocabulary: Vocabulary
) -> list[CompiledGrammar | None]:
    """A grammar, or `None`, for each prompt."""
    for name in params._constraints:
        if grammar is not None:
            raise ValueError(f"both `grammar` and params.{name} are given, but only one can hold")
        grammar = getattr(Grammar, f"from_{name}")(getattr(params, name))
    if not isinstance(grammar, list | tuple):
        return [_compiled(grammar, vocabulary)] * prompts
    if len(grammar) != prompts:
        raise ValueError(f"there are {len(grammar)} grammars for {prompts} prompts")
    return [_compiled(source, vocabulary) for source in grammar]


def _compiled(source: Any, vocabulary: Vocabulary) -> CompiledGrammar | None:
    if source is None:
        return None
    if not isinstance(source, CompiledGrammar):
        return compile(source, vocabulary)
    if not vocabulary._agrees_with(source.vocabulary):
        raise ValueError("the grammar was compiled for another tokenizer than the model's")
    return source


def parse(grammar: Grammar, text: str) -> Any:
    """The value of a text that the grammar accepts. A Python type's own validators may raise `ValueError`."""
    recipe = grammar._recipe
    if grammar._answer is not None:
        return parse(grammar._answer, _answer(grammar._answer, recipe.reasoning_ends[-1], text))
    if recipe.kind != "json_schema":
        return text

    from grammarkit.schema import parse_output

    # pydantic reads a function as the schema of its arguments, and would validate them by calling it.
    is_plain = (
        recipe.python_type is None or isroutine(recipe.python_type) or type(recipe.python_type) is partial
    )
    return parse_output(True if is_plain else recipe.python_type, text)


def _answer(grammar: Grammar, end: str, text: str) -> str:
    """What follows the reasoning. It keeps only those line breaks at its start that its grammar needs."""
    from grammarkit.tags.reasoning import gaps_after

    text = text.partition(end)[2]
    answers = [text.removeprefix(gap) for gap in gaps_after(end) if text.startswith(gap)]
    return next(filter(grammar.accepts, answers), answers[0])
