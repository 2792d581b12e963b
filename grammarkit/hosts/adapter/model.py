"""A tokenizer may have ids that its model has no logits for, and a budget must not count on one of those."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from grammarkit.compiled import CompiledGrammar, compile
from grammarkit.vocabulary import Vocabulary
from grammarkit.vocabulary.vocabulary import within_width


def model_vocabulary(tokenizer: Any, width: int, eos_token_ids: Collection[int] | None = None) -> Vocabulary:
    """The vocabulary of a server whose logits are `width` wide. Build it once, at start-up."""
    # Servers decode a reply together with the end of its prompt, so its first space stays.
    whole = Vocabulary.from_tokenizer(tokenizer, eos_token_ids or None, strip_leading_space=False)
    return within_width(whole, width)


def compile_for_model(source: Any, tokenizer: Any, width: int | None, **options: Any) -> CompiledGrammar:
    """`grammarkit.compile`, which here takes a compiled grammar too, and allows no id from `width` on."""
    is_compiled = isinstance(source, CompiledGrammar)
    if is_compiled and options:
        raise TypeError(
            f"the grammar is already compiled: pass {', '.join(options)} to the call that does that"
        )
    compiled: CompiledGrammar = source if is_compiled else compile(source, tokenizer, **options)
    vocabulary = compiled.vocabulary
    if width is None or not any(map(vocabulary.token_bytes, range(width, len(vocabulary)))):
        return compiled
    return CompiledGrammar(compiled.grammar, within_width(vocabulary, width, keep_ids=True))
