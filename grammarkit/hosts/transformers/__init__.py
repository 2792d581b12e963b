"""The hook for transformers: `hook` tells calls apart, `rows` follows their rows, `masker` masks them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from grammarkit.compiled import CompiledGrammar
from grammarkit.vocabulary.vocabulary import TokenIds, as_token_ids

if TYPE_CHECKING:
    from grammarkit.hosts.transformers.hook import GrammarLogitsProcessor


def logits_processor(
    grammars: CompiledGrammar | Iterable[CompiledGrammar | None],
    max_new_tokens: int | None = None,
    eos_token_ids: TokenIds | None = None,
    *,
    heal: bool = False,
) -> GrammarLogitsProcessor:
    """The hook for `model.generate(logits_processor=[hook])`.

    grammars: one for all prompts, or a list with one for each, where `None` leaves that prompt free.
    max_new_tokens: every output will be valid and finished within this many tokens. Give `generate` the same.
    eos_token_ids: the ids on which `generate` stops, if they are not the vocabulary's end ids.
    heal: a forbidden token's probability goes to the longest start of it that is an allowed token.

    It returns new scores, so `output_logits` stays raw; they may be wider or narrower than the tokenizer. A
    `forced_bos_token_id` is let through before the output, and counts against the budget. In a loop of your
    own, the first call has the prompts alone; later, rows may be reordered, go back or skip ahead.
    """
    from grammarkit.hosts.transformers.hook import GrammarLogitsProcessor

    listed: list[CompiledGrammar | None] = [*grammars] if isinstance(grammars, Iterable) else [grammars]
    if not all(isinstance(grammar, CompiledGrammar | None) for grammar in listed):
        raise TypeError(f"give what grammarkit.compile returns, or a list of that, not {grammars!r:.80}")
    if not listed:
        raise ValueError("the list of grammars is empty; give one for each prompt")
    if not isinstance(heal, bool):
        raise TypeError(f"heal takes True or False, not {heal!r:.60}")
    end_ids = None if eos_token_ids is None else as_token_ids(eos_token_ids)
    return GrammarLogitsProcessor(listed, max_new_tokens, end_ids, heal)
