"""The grammar that one prompt's output follows, and how that output is read back as a value."""

from __future__ import annotations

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
    for end in reversed(recipe.reasoning_ends):
        text = text.partition(end)[2]
    if recipe.kind != "json_schema":
        return text

    from grammarkit.schema import parse_output

    return parse_output(True if recipe.python_type is None else recipe.python_type, text)
