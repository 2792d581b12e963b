"""For a model with fewer logits than its tokenizer has tokens, as after `add_tokens`.

Masking the surplus ids would not do: a budget could count on one of them to finish the output.
"""

from weakref import WeakKeyDictionary

from grammarkit.compiled import CompiledGrammar
from grammarkit.vocabulary import Vocabulary

_narrowed: WeakKeyDictionary[Vocabulary, dict[int, Vocabulary]] = WeakKeyDictionary()


def within_width(compiled: CompiledGrammar, width: int) -> CompiledGrammar:
    """The same grammar, spelt only with the ids below `width`."""
    vocabulary = compiled.vocabulary
    if not any(map(vocabulary.token_bytes, range(width, len(vocabulary)))):
        return compiled
    by_width = _narrowed.setdefault(vocabulary, {})
    if width not in by_width:
        by_width[width] = _narrow(vocabulary, width)
    return CompiledGrammar(compiled.grammar, by_width[width])


def _narrow(vocabulary: Vocabulary, width: int) -> Vocabulary:
    tokens = list(map(vocabulary.token_bytes, range(len(vocabulary))))
    # A table of bytes cannot say that a token decodes differently at the start. Each such token has a twin.
    for token in (*range(width, len(tokens)), *vocabulary._table.irregular_openers):
        tokens[token] = None
    specials = {name: token for name, token in vocabulary.special_tokens.items() if token < width}
    strips = vocabulary.strip_leading_space
    return Vocabulary(tokens, vocabulary.eos_token_ids, specials, strip_leading_space=strips)
