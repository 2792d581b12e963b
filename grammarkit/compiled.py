"""`compile` and the public `CompiledGrammar`: a grammar joined to a vocabulary."""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from grammarkit.core import Program, tokens_needed
from grammarkit.errors import GrammarError, GrammarWarning, LimitError
from grammarkit.grammar import Grammar
from grammarkit.matcher import Matcher
from grammarkit.vocabulary.fitting import fit, narrowing_warnings
from grammarkit.vocabulary.shared import shared_vocabulary
from grammarkit.vocabulary.vocabulary import (
    TokenIds,
    Vocabulary,
    as_token_ids,
    check_pickle_format,
    check_token_ids,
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
    return CompiledGrammar(_as_grammar(source, options), shared_vocabulary(tokenizer))


def _as_grammar(source: Any, options: dict[str, Any]) -> Grammar:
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
        self._program = fit(grammar._built, vocabulary, grammar._limits, vocabulary._eos_token_ids)
        self._last_refit = vocabulary._eos_token_ids, self._program

    @property
    def grammar(self) -> Grammar:
        return self._grammar

    @property
    def vocabulary(self) -> Vocabulary:
        return self._vocabulary

    @property
    def warnings(self) -> list[GrammarWarning]:
        """The grammar's warnings, and one if the vocabulary lacks printable characters that it allows."""
        grammar = self._grammar
        return grammar.warnings + narrowing_warnings(grammar._built, self._vocabulary, grammar._limits)

    @property
    def memory_bytes(self) -> int:
        """What the grammar and its derived states take now. The vocabulary's cache is not counted."""
        return sum(program.memory_bytes for program in {self._program, self._last_refit[1]})

    @cached_property
    def min_tokens(self) -> int:
        """The smallest budget: enough for the shortest output and its end token."""
        return self._tokens_needed(self._program, self._vocabulary._eos_token_ids)

    def matcher(self, max_new_tokens: int | None = None, eos_token_ids: TokenIds | None = None) -> Matcher:
        """A matcher at the start of an output.

        max_new_tokens: the output will be valid and finished within this many tokens, the end token included.
        eos_token_ids: the ids that end this output, in place of the vocabulary's.
        """
        program, stop_ids = self._program, self._vocabulary._eos_token_ids
        if eos_token_ids is not None:
            stop_ids = tuple(as_token_ids(eos_token_ids))
            check_token_ids(stop_ids, len(self._vocabulary), "end token id")
            program = self._program_for(stop_ids)
        if not stop_ids:
            raise ValueError("no token could end the output: give eos_token_ids here or to the Vocabulary")
        budget = None if max_new_tokens is None else self._checked_budget(max_new_tokens, stop_ids)
        return Matcher(program, self._vocabulary, stop_ids, budget)

    def logits_processor(
        self, max_new_tokens: int | None = None, eos_token_ids: TokenIds | None = None
    ) -> Any:
        """The hook for transformers' `generate`. The arguments are those of `matcher`."""
        from grammarkit.hosts.transformers import logits_processor

        return logits_processor(self, max_new_tokens, eos_token_ids)

    def _program_for(self, stop_ids: tuple[int, ...]) -> Program:
        """A grammar that names tokens cannot go on after one that ends the output, so it is fitted again."""
        grammar = self._grammar
        if stop_ids == self._vocabulary._eos_token_ids or not grammar._built.pool.token_labels():
            return self._program
        known_ids, program = self._last_refit
        if stop_ids != known_ids:
            program = fit(grammar._built, self._vocabulary, grammar._limits, stop_ids)
            self._last_refit = stop_ids, program
        return program

    def _min_tokens_for(self, stop_ids: tuple[int, ...]) -> int:
        """An end id that is also text, or that the grammar names, cannot help to spell the output."""
        program = self._program_for(stop_ids)
        is_usual = program is self._program and not any(map(self._vocabulary.token_bytes, stop_ids))
        return self.min_tokens if is_usual else self._tokens_needed(program, stop_ids)

    def _checked_budget(self, max_new_tokens: int, stop_ids: tuple[int, ...]) -> int:
        if isinstance(max_new_tokens, bool) or not hasattr(max_new_tokens, "__index__"):
            raise TypeError(f"max_new_tokens must be an integer or None, not {max_new_tokens!r:.60}")
        needed = self._min_tokens_for(stop_ids)
        if max_new_tokens < needed:
            raise ValueError(
                f"max_new_tokens is {max_new_tokens}, but the shortest output takes {needed} tokens, "
                "the end token included"
            )
        return min(operator.index(max_new_tokens), _LARGEST_BUDGET)

    def _tokens_needed(self, program: Program, stop_ids: Sequence[int]) -> int:
        needed = tokens_needed(Matcher(program, self._vocabulary, stop_ids, None))
        if needed is not None:
            return needed
        as_text = {token: text for token in stop_ids if (text := self._vocabulary.token_bytes(token))}
        if as_text:
            raise LimitError(
                f"no budget can be kept: the shortest output needs the text of the end tokens {as_text}",
                hint="an end token never counts as text, so choose one that the grammar does not need",
            )
        raise LimitError("no budget can be kept: the shortest output has more than a million tokens")

    def __repr__(self) -> str:
        return f"<CompiledGrammar for {len(self._vocabulary):,} tokens>"

    def __getstate__(self) -> dict[str, Any]:
        return {"format": _PICKLE_FORMAT, "grammar": self._grammar, "vocabulary": self._vocabulary}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_pickle_format(state, _PICKLE_FORMAT, "CompiledGrammar")
        CompiledGrammar.__init__(self, state["grammar"], state["vocabulary"])
