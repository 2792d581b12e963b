"""What the tests of lark's LALR reading share: lark as the judge, and walks through the masks."""

import re

import lark
import numpy as np
from lark.indenter import Indenter

import grammarkit as gk
from grammarkit.core import shortest_completion


class SmallIndenter(Indenter):
    NL_type, INDENT_type, DEDENT_type = "_NL", "_IN", "_OUT"
    OPEN_PAREN_types, CLOSE_PAREN_types = ("LPAR",), ("RPAR",)
    tab_len = 2


def parses(parser, text):
    try:
        parser.parse(text)
    except (lark.LarkError, IndexError, AssertionError):  # the last two are the Indenter's
        return False
    return True


def vocabulary_of(texts):
    """Its last id is the end token."""
    return gk.Vocabulary([*(text.encode() for text in texts), None], eos_token_ids=[len(texts)])


def allowed(matcher, size):
    mask = np.zeros((1, (size + 31) // 32), dtype=np.int32)
    matcher.fill_bitmask(mask)
    return np.unpackbits(mask.view(np.uint8), bitorder="little").view(bool).nonzero()[0]


def walk(compiled, budget, rng, *, choose=None, steps=25, check_masks=False):
    """A random output. Without a budget, the shortest completion ends it after so many steps."""
    vocabulary, matcher, output = compiled.vocabulary, compiled.matcher(budget), b""
    for _ in range(budget or steps):
        ids = allowed(matcher, len(vocabulary))
        assert len(ids), f"a dead end after {output!r}: {matcher.error}"
        if check_masks:
            assert list(ids) == [id for id in range(len(vocabulary)) if matcher.validate_tokens([id])], output
        token = int((choose or rng.choice)(ids))
        assert matcher.accept_token(token), output
        if matcher.is_finished:
            return output.decode()
        output += vocabulary.token_bytes(token)
    assert budget is None, f"{output!r} did not end within {budget} tokens"
    return (output + shortest_completion(matcher)).decode()


def walks(compiled, count, rng, words):
    """Yields outputs, and whether each had a budget: every other one has, with at most 20 tokens to spare.

    An even draw from a large vocabulary would write one long name. So most draws favour punctuation, the
    `words` or single bytes.
    """
    vocabulary = compiled.vocabulary
    texts = [vocabulary.token_bytes(id) or b"" for id in range(len(vocabulary))]
    marks = np.array([bool(re.fullmatch(rb"[\s!-/:-@\[-`{-~]{1,3}", text)) for text in texts])
    keywords = np.array([text.strip().lower().decode(errors="replace") in words for text in texts])
    short = np.array([len(text) == 1 for text in texts])

    def choose(ids):
        if (kind := rng.choice([marks, marks, keywords, keywords, short, None])) is not None:
            ids = favoured if len(favoured := ids[kind[ids]]) else ids
        return rng.choice(ids)

    for number in range(count):
        budget = compiled.min_tokens + rng.choice([0, 1, 2, 5, 10, 20]) if number % 2 else None
        yield walk(compiled, budget, rng, choose=choose, steps=40), budget is not None


def words_of(source):
    """The keywords of a grammar, in lower case."""
    return {word.lower() for word in re.findall(r'"(\w+)"', source)}


def code_vocabulary(source):
    """Every byte, the grammar's keywords with and without a space, and tokens that span terminals."""
    words = sorted(words_of(source))
    spanning = [
        "):",
        "))",
        "),",
        "()",
        "(x",
        ".a",
        "x1",
        " =",
        "==",
        "\n ",
        ":\n",
        "\n  x",
        "1.",
        '")',
        " (",
        "é",
    ]
    texts = [*words, *(" " + word for word in words), *spanning]
    tokens = [*(bytes([byte]) for byte in range(256)), *(text.encode() for text in texts)]
    return gk.Vocabulary([*tokens, None], eos_token_ids=[len(tokens)])
