"""The grammar that one prompt's output follows."""

from __future__ import annotations

from typing import Any

from grammarkit.compiled import CompiledGrammar, compile
from grammarkit.decoding.params import SamplingParams, constraints_of
from grammarkit.grammar import Grammar
from grammarkit.vocabulary import Vocabulary
from grammarkit.vocabulary.vocabulary import inventory_of


def compile_constraints(
    params: SamplingParams, grammar: Any, prompts: int, vocabulary: Vocabulary
) -> list[CompiledGrammar | None]:
    """A grammar, or `None`, for each prompt."""
    for name in constraints_of(params):
        if grammar is not None:
            raise ValueError(f"both `grammar` and params.{name} are given, but only one can hold")
        grammar = getattr(Grammar, f"from_{name}")(getattr(params, name))
    if not isinstance(grammar, list | tuple):
        return [None if grammar is None else compiled_for(grammar, vocabulary)] * prompts
    if len(grammar) != prompts:
        raise ValueError(f"there are {len(grammar)} grammars for {prompts} prompts")
    return [None if source is None else compiled_for(source, vocabulary) for source in grammar]


def compiled_for(source: Any, vocabulary: Vocabulary) -> CompiledGrammar:
    if not isinstance(source, CompiledGrammar):
        return compile(source, vocabulary)
    if not inventory_of(vocabulary).agrees_with(inventory_of(source.vocabulary)):
        raise ValueError("the grammar was compiled for another tokenizer than the model's")
    return source
