"""`compile` and the public `CompiledGrammar`: a grammar joined to a vocabulary."""

from __future__ import annotations

import operator
import os
import re
from typing import Any

from grammarkit.errors import GrammarError, GrammarWarning
from grammarkit.grammar import Grammar, recipe_of
from grammarkit.matcher import Matcher
from grammarkit.programs import Programs
from grammarkit.vocabulary.fitting import narrowing_warnings
from grammarkit.vocabulary.shared import shared_vocabulary
from grammarkit.vocabulary.vocabulary import (
    TokenIds,
    Vocabulary,
    as_token_ids,
    check_pickle_format,
    inventory_of,
)

_PICKLE_FORMAT = 1

# No output is this long, so a larger budget is the same as this one.
_LARGEST_BUDGET = 2**31 - 1

_SCHEMA_TEXT = re.compile(r"\ufeff?\s*(\{\s*[\"'}/]|(true|false)\s*\Z)")


def compile(source: Any, tokenizer: Any, **options: Any) -> CompiledGrammar:
    """Prepare a grammar for generating with one vocabulary.

    source: a `Grammar`; a JSON Schema as a dict, bool or JSON text; a `Path`; or a Python type.
    tokenizer: a `Vocabulary`, or anything that `Vocabulary.from_tokenizer` takes, which is read only once.
    options: those of `Grammar.from_json_schema`.
    """
    return CompiledGrammar(as_grammar(source, options), shared_vocabulary(tokenizer))


def as_grammar(source: Any, options: dict[str, Any]) -> Grammar:
    if isinstance(source, Grammar):
        if options:
            raise TypeError(
                f"a Grammar is already built: pass {', '.join(options)} to the call that makes it"
            )
        return source
    if isinstance(source, os.PathLike):
        return Grammar.from_file(source, **options)
    if isinstance(source, str) and not _SCHEMA_TEXT.match(source):
        raise GrammarError(
            "text is read as a JSON Schema, and this text is not one",
            hint="use Grammar.from_regex for a regex, Grammar.from_ebnf for a grammar, or a Path for a file",
        )
    return Grammar.from_json_schema(source, **options)


class CompiledGrammar:
    """Frozen, so threads share it; each output gets a matcher of its own."""

    def __init__(self, grammar: Grammar, vocabulary: Vocabulary) -> None:
        self._grammar = grammar
        self._vocabulary = vocabulary
        self._programs = Programs(recipe_of(grammar), inventory_of(vocabulary))

    @property
    def grammar(self) -> Grammar:
        return self._grammar

    @property
    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    @property
    def warnings(self) -> list[GrammarWarning]:
        """The grammar's warnings, and one if the vocabulary lacks printable characters that it allows."""
        recipe = recipe_of(self._grammar)
        return self._grammar.warnings + narrowing_warnings(
            recipe.built, self._programs.inventory, recipe.limits
        )

    @property
    def memory_bytes(self) -> int:
        """What the grammar and its derived states take now. The vocabulary's cache is not counted."""
        return self._programs.memory_bytes

    @property
    def min_tokens(self) -> int:
        """The smallest budget: enough for the shortest output and its end token."""
        return self._programs.min_tokens

    def matcher(self, max_new_tokens: int | None = None, eos_token_ids: TokenIds | None = None) -> Matcher:
        """A matcher at the start of an output.

        max_new_tokens: the output will be valid and finished within this many tokens, the end token included.
        eos_token_ids: the ids that end this output, in place of the vocabulary's. They do not narrow the
            grammar, so give the `Vocabulary` an end id that is also the only token for some character.
        """
        programs = self._programs
        program, stop_ids = programs.usual, programs.inventory.eos_token_ids
        if eos_token_ids is not None:
            stop_ids = tuple(as_token_ids(eos_token_ids))
            programs.inventory.check_ids(stop_ids, "end token id")
            program = programs.ending_on(stop_ids)
        if not stop_ids:
            raise ValueError("no token could end the output: give eos_token_ids here or to the Vocabulary")
        budget = None if max_new_tokens is None else self._checked_budget(max_new_tokens, stop_ids)
        return Matcher(program, programs.inventory, stop_ids, budget)

    def logits_processor(
        self, max_new_tokens: int | None = None, eos_token_ids: TokenIds | None = None, *, heal: bool = False
    ) -> Any:
        """The hook for transformers' `generate`. The arguments are those of `grammarkit.logits_processor`."""
        from grammarkit.hosts.transformers import logits_processor

        return logits_processor(self, max_new_tokens, eos_token_ids, heal=heal)

    def _checked_budget(self, max_new_tokens: int, stop_ids: tuple[int, ...]) -> int:
        if isinstance(max_new_tokens, bool) or not hasattr(max_new_tokens, "__index__"):
            raise TypeError(f"max_new_tokens must be an integer or None, not {max_new_tokens!r:.60}")
        needed = self._programs.min_tokens_for(stop_ids)
        if max_new_tokens < needed:
            raise ValueError(
                f"max_new_tokens is {max_new_tokens}, but the shortest output takes {needed} tokens, "
                "the end token included"
            )
        return min(operator.index(max_new_tokens), _LARGEST_BUDGET)

    def __repr__(self) -> str:
        return f"<CompiledGrammar for {len(self._vocabulary):,} tokens>"

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, "grammar": self._grammar, "vocabulary": self._vocabulary}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_format(state, _PICKLE_FORMAT, "CompiledGrammar")
        CompiledGrammar.__init__(self, state["grammar"], state["vocabulary"])


def programs_of(compiled: CompiledGrammar) -> Programs:
    """The inside of a compiled grammar, for the rest of the package. A method would be public."""
    return compiled._programs  # noqa: SLF001
