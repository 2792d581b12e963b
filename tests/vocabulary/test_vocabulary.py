"""`Vocabulary` from a table of bytes, and how grammars are fitted to it."""

import gc
import itertools
import pickle
import random
import re
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import grammarkit as gk
from grammarkit.vocabulary.vocabulary import inventory_of
from tests.vocabulary.real_tokenizers import real
from tests.vocabulary.support import BYTES, allowed, random_output, replays, toy_vocabulary


def regex(pattern, vocabulary):
    return gk.compile(gk.Grammar.from_regex(pattern), vocabulary)


def test_what_it_shows_of_itself():
    vocabulary = gk.Vocabulary([b"a", b"", b"<s>", b"</s>"], np.array([3, 3]), {"<s>": 2})
    assert len(vocabulary) == 4
    assert vocabulary.eos_token_ids == [3]
    assert vocabulary.special_tokens == {"<s>": 2}
    assert [vocabulary.token_bytes(token_id) for token_id in range(4)] == [b"a", None, None, None]
    for outside in (-1, 4):
        with pytest.raises(IndexError, match="outside the vocabulary of 4"):
            vocabulary.token_bytes(outside)


def test_the_callers_list_is_neither_changed_nor_kept():
    tokens = [b"a", b"</s>"]
    vocabulary = gk.Vocabulary(tokens, 1)
    tokens[0] = b"b"
    assert (vocabulary.token_bytes(0), tokens[1]) == (b"a", b"</s>")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"tokens": ["a", None]}, TypeError, "token 0 is str"),
        ({"tokens": []}, ValueError, "not 0"),
        ({"eos_token_ids": [2]}, ValueError, "end token id 2 is outside"),
        ({"eos_token_ids": [-1]}, ValueError, "end token id -1 is outside"),
        ({"eos_token_ids": "</s>"}, TypeError, "eos_token_ids must be"),
        ({"special_tokens": {"<s>": 7}}, ValueError, "special token id 7 is outside"),
        ({"cache_bytes": -1}, ValueError, "cache_bytes"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        gk.Vocabulary(**{"tokens": [b"a", None], "eos_token_ids": [1]} | arguments)


def test_a_missing_character_takes_away_the_texts_that_need_it():
    compiled = regex("ab|ca|c~", toy_vocabulary([b"a", b"c", b"ab"]))
    assert allowed(compiled.matcher()) == [1]
    assert compiled.warnings == ["the vocabulary has no token for 'b', '~', so no output will hold them"]


def test_missing_characters_that_the_grammar_does_not_use_are_not_mentioned():
    assert regex("(ac){1,100000}", toy_vocabulary([b"a", b"c"])).warnings == []


def test_a_grammar_with_no_output_left_is_refused():
    with pytest.raises(gk.UnsupportedError, match=r"no token for '中', '\\n'"):
        regex("a中\n", toy_vocabulary([b"a"]))


def test_whole_characters_serve_where_no_token_is_part_of_one():
    vocabulary = toy_vocabulary([b"a", "中".encode(), "文字".encode()])
    assert allowed(regex("中|文字|a文", vocabulary).matcher()) == [1]


def test_bytes_that_utf8_never_uses_are_not_missed():
    in_utf8 = [token for token in BYTES if token[0] not in (0xC0, 0xC1) and token[0] < 0xF5]
    assert inventory_of(toy_vocabulary(in_utf8)).alphabet is None
    assert inventory_of(toy_vocabulary(in_utf8[:-1])).alphabet == in_utf8[:-1]


@pytest.mark.parametrize("seed", range(20))
def test_no_walk_meets_a_dead_end(seed):
    rng = random.Random(seed)
    pool = BYTES if seed % 2 else [character.encode() for character in 'é中😀"\\un09af,: {}[]']
    tokens = [b'"', *rng.sample(pool, len(pool) // 2), *[b'"\\', b"\\u", "é😀".encode()]]
    compiled = gk.compile({"type": "string", "maxLength": 5}, toy_vocabulary(tokens))
    for _ in range(20):
        output = random_output(compiled.matcher(), rng)
        assert compiled.grammar.accepts(b"".join(tokens[token_id] for token_id in output))


@pytest.mark.parametrize("pattern", ["a+", "a*", " a|b", "[ a]{0,2}", " ", "( |a)b?", ""])
def test_exactly_one_leading_space_is_stripped(pattern):
    tokens = [b" ", b"a", b"b", b" a", b"  "]
    compiled = regex(pattern, toy_vocabulary(tokens, strip_leading_space=True))
    for length in range(4):
        for output in itertools.product(range(len(tokens)), repeat=length):
            text = b"".join(tokens[token_id] for token_id in output).decode().removeprefix(" ")
            assert replays(compiled, output) == bool(re.fullmatch(pattern, text)), text


def test_accept_text_takes_the_text_as_it_is_decoded():
    compiled = regex(" a b|c", toy_vocabulary(BYTES, strip_leading_space=True))
    matcher = compiled.matcher()
    assert not matcher.accept_text(" c")
    assert matcher.accept_text("") and matcher.accept_text(" a") and matcher.accept_text(" b")
    assert matcher.can_stop


@pytest.mark.parametrize("strip", [False, True])
def test_tokens_are_found_by_name_or_text(strip):
    tokens = [b" ", b"a", b"<a>", None, None, None]
    vocabulary = gk.Vocabulary(tokens, [5], {"<s>": 3, "</s>": 5}, strip_leading_space=strip)
    grammar = gk.Grammar.from_ebnf('root ::= (<s> | " a") <a> !<[0]>')
    matcher = gk.compile(grammar, vocabulary).matcher()
    assert allowed(matcher) == [0, 3]
    assert matcher.accept_token(3) and allowed(matcher) == [2]
    assert matcher.accept_token(2) and allowed(matcher) == [1, 2, 3]


@pytest.mark.parametrize("name", ["gpt2", "smollm2", "mistral-v1"])
def test_json_is_precomputed(name):
    vocabulary = gk.Vocabulary.from_tokenizer(real(name).tokenizer)
    counted = [
        {"type": "string", "minLength": low, "maxLength": high} for low in (0, 1) for high in (3, 17, 999)
    ]
    strings = [{"type": "string"}, {}, *counted]
    for value, text in [*((string, '"a') for string in strings), ({"type": "number"}, "1.5")]:
        matcher = gk.compile({"properties": {"unseen": value}}, vocabulary).matcher()
        assert matcher.accept_text('{"unseen": ' + text)
        before = vocabulary.cache_stats()
        matcher.allowed_tokens()
        after = vocabulary.cache_stats()
        assert after["hits"] > before["hits"]
        assert after["bytes"] - before["bytes"] < len(vocabulary) / 8, "a new bitmap was computed"


def byte_encoding():
    tiktoken = pytest.importorskip("tiktoken")
    ranks = {token: rank for rank, token in enumerate(BYTES)}
    return tiktoken.Encoding("bytes", pat_str=".", mergeable_ranks=ranks, special_tokens={"</s>": 256})


def test_threads_get_one_vocabulary_for_one_tokenizer():
    encoding = byte_encoding()
    with ThreadPoolExecutor(8) as threads:
        vocabularies = list(threads.map(lambda _: gk.compile(True, encoding).vocabulary, range(32)))
    assert all(vocabulary is vocabularies[0] for vocabulary in vocabularies)


def test_few_tokenizers_are_kept_of_those_that_cannot_be_watched():
    encoding = byte_encoding()

    class Unwatchable:
        __slots__ = ()

        def __getattr__(self, name):
            return getattr(encoding, name)

    vocabularies = [weakref.ref(gk.compile(True, Unwatchable()).vocabulary) for _ in range(10)]
    assert [vocabulary() is not None for vocabulary in vocabularies] == [False] * 6 + [True] * 4


def test_a_tokenizers_vocabulary_goes_when_it_does():
    encoding = byte_encoding()
    vocabulary = weakref.ref(gk.compile(True, encoding).vocabulary)
    assert vocabulary() is gk.compile(True, encoding).vocabulary
    del encoding
    gc.collect()
    assert vocabulary() is None


def test_pickles_keep_the_masks():
    vocabulary = gk.Vocabulary([*BYTES, b' "', None], 257, {"</s>": 257}, strip_leading_space=True)
    compiled = gk.compile({"enum": ["a", 1]}, vocabulary)
    copy = pickle.loads(pickle.dumps(compiled))
    assert allowed(copy.matcher()) == allowed(compiled.matcher()) == [*b' "1', 256]
    assert copy.vocabulary.special_tokens == {"</s>": 257}


@pytest.mark.parametrize(
    "make", [lambda: toy_vocabulary(BYTES), lambda: gk.compile(True, toy_vocabulary(BYTES))]
)
def test_a_pickle_from_the_future_is_refused(make):
    original = make()
    with pytest.raises(ValueError, match="newer grammarkit"):
        original.__setstate__(original.__getstate__() | {"format": 99})


def test_matching_imports_no_model_library():
    script = """
import sys
import grammarkit as gk
compiled = gk.compile({"type": "integer"}, gk.Vocabulary([b"1", None], 1))
assert "numpy" not in sys.modules
assert compiled.matcher().allowed_tokens().tolist() == [1, 0]
assert not {"torch", "transformers", "tokenizers", "tiktoken"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
