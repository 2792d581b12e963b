"""What one release stored, every later one loads. Add a file for a new format; never make these again."""

import pickle
from pathlib import Path


def test_a_compiled_grammar_of_format_1():
    compiled = pickle.loads((Path(__file__).parent / "data" / "compiled-format-1.pickle").read_bytes())
    vocabulary = compiled.vocabulary
    assert [vocabulary.token_bytes(index) for index in range(5)] == [b'"', b"a", b"1", b' "', None]
    assert list(vocabulary.eos_token_ids) == [4]
    assert vocabulary.special_tokens == {"</s>": 4}
    assert vocabulary.strip_leading_space
    assert compiled.matcher().validate_tokens([0, 1, 0, 4]) == 4
    assert not compiled.grammar.accepts("11")
