"""What the tests of the readers share."""

import os
from functools import partial
from itertools import product

import pytest
from hypothesis import settings

from grammarkit import Grammar, GrammarError

READERS = {
    "regex": Grammar.from_regex,
    "ebnf": Grammar.from_ebnf,
    **{notation: partial(Grammar.from_ebnf, notation=notation) for notation in ("w3c", "iso", "abnf")},
    "lark": Grammar.from_lark,
    "llguidance": partial(Grammar.from_lark, dialect="llguidance"),
}


def examples(count):
    """Settings for a property test. GRAMMARKIT_THOROUGH=50 tries 50 times as many examples."""
    return settings(max_examples=count * int(os.environ.get("GRAMMARKIT_THOROUGH", "1")))


def all_texts(alphabet, longest):
    return ["".join(letters) for length in range(longest + 1) for letters in product(alphabet, repeat=length)]


def accepted(read, source, texts):
    """The texts that a source accepts. One that matches nothing at all is refused, and accepts none."""
    try:
        grammar = read(source)
    except GrammarError as error:
        if "matches no text" not in error.message and "can never finish" not in error.message:
            raise
        return set()
    return set(filter(grammar.accepts, texts))


def assert_verdicts(grammar, accept, reject):
    assert [text for text in accept if not grammar.accepts(text)] == []
    assert [text for text in reject if grammar.accepts(text)] == []


def refusal(read, *arguments, **options):
    with pytest.raises(GrammarError) as caught:
        read(*arguments, **options)
    assert len(str(caught.value)) < 400
    return caught.value
