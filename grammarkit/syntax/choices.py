"""One of a list of strings."""

from collections.abc import Iterable

from grammarkit.core import Pool
from grammarkit.errors import GrammarError, limit_error
from grammarkit.expressions.built import Built
from grammarkit.limits import Limits


def build_choices(strings: Iterable[str], limits: Limits) -> Built:
    texts = []
    size = 0
    for index, string in enumerate(strings):
        if not isinstance(string, str):
            raise GrammarError(f"a choice must be a str, not {type(string).__name__}", f"#/{index}")
        size += len(string) + 1
        if size > limits.source_size:
            raise limit_error("source_size", size, limits.source_size)
        try:
            texts.append(string.encode())
        except UnicodeEncodeError:
            raise GrammarError("a lone surrogate cannot be written in UTF-8", f"#/{index}") from None
    if not texts:
        raise GrammarError("there are no choices, so no text can match")
    pool = Pool(limits)
    return Built(pool, pool.words(texts))
