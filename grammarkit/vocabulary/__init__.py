"""The bytes of every token, from each family of tokenizers, and what a vocabulary can spell of a grammar."""

from grammarkit.vocabulary.vocabulary import Vocabulary

__all__ = ["Vocabulary"]
