"""What the tests of lark's LALR reading share: lark as the judge, and walks through the masks."""

import lark
import numpy as np
from lark.indenter import Indenter

import grammarkit as gk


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
    return np.flatnonzero(np.unpackbits(mask.view(np.uint8), bitorder="little")).tolist()


def walk(compiled, budget, rng, *, check_masks=False):
    """A random output. Without a budget it is ended by the shortest completion, if it does not end itself."""
    vocabulary, matcher, output = compiled.vocabulary, compiled.matcher(budget), b""
    for _ in range(budget or 25):
        ids = allowed(matcher, len(vocabulary))
        assert ids, f"a dead end after {output!r}"
        if check_masks:
            assert ids == [id for id in range(len(vocabulary)) if matcher.validate_tokens([id])], output
        token = rng.choice(ids)
        assert matcher.accept_token(token), output
        if matcher.is_finished:
            return output.decode()
        output += vocabulary.token_bytes(token)
    assert budget is None, f"{output!r} did not end within {budget} tokens"
    return (output + gk.core.shortest_completion(matcher)).decode()
