"""Quotes, against a plain list of a source's stretches."""

import itertools
import json
import pickle
import random
import re
from typing import Annotated

import pydantic
import pytest

import grammarkit as gk

QUOTE = {"type": "string", "format": "quote"}
BYTES = gk.Vocabulary([None, *(bytes([byte]) for byte in range(256)), b'",', b"to be", b'e"'], [0])


def all_slices(source):
    return {source[start:end] for start, end in itertools.combinations(range(len(source) + 1), 2)}


def stretches(source):
    cuts = [at for at in range(len(source) + 1) if not (at and re.match(r"\w\w", source[at - 1 :]))]
    return {source[start:end] for start, end in itertools.combinations(cuts, 2)}


def written(compiled, rng, budget=None):
    matcher, text = compiled.matcher(budget), b""
    for _ in range(budget or 1000):
        token = rng.choice(list(matcher.allowed_tokens().search(1)))
        assert matcher.accept_token(token)
        if matcher.is_finished:
            return text.decode()
        text += compiled.vocabulary.token_bytes(token)
    raise AssertionError(f"not finished in time: {text}")


@pytest.mark.parametrize("seed", range(12))
def test_a_quote_is_a_stretch_that_cuts_no_word(seed):
    rng = random.Random(seed)
    source = "".join(rng.choices(["to", "be", "t", " ", " ", '"', "\\", "\n", "Ö", "×", "7", "\x01"], k=14))
    low, high = rng.choice([(0, 99), (0, 4), (3, 99), (4, 6)])
    bounds = {"minLength": low, "maxLength": high} if seed % 3 else {}
    expected = {text for text in stretches(source) if not bounds or low <= len(text) <= high}
    bare = pickle.loads(pickle.dumps(gk.Grammar.from_quote(source)))
    inside = pickle.loads(pickle.dumps(gk.Grammar.from_json_schema(QUOTE | bounds, quotes=source)))
    for text in all_slices(source) | {"", "to to to to"}:
        assert bare.accepts(text) == (text in stretches(source))
        assert inside.accepts(json.dumps(text, ensure_ascii=False)) == (text in expected)
    compiled = gk.compile(inside, BYTES)
    for spare in (0, 1, 2, 5, 40):
        assert json.loads(written(compiled, rng, compiled.min_tokens + spare)) in expected
    assert json.loads(inside.sample(seed)) in expected


@pytest.mark.parametrize(
    ("source", "quote", "cut"),
    [
        ("東京タワーに行く", "東京", "京都"),
        ("cafe\u0301 noir", "cafe\u0301", "cafe"),
        ("नमस्ते जी", "जी", "नमस"),
    ],
)
def test_words_in_other_scripts(source, quote, cut):
    grammar = gk.Grammar.from_quote(source)
    assert grammar.accepts(quote) and not grammar.accepts(cut)


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (QUOTE | {"pattern": r"^\d+$"}, {"12", "345"}),
        (QUOTE | {"pattern": r"^\d+$", "maxLength": 2}, {"12"}),
        (QUOTE | {"enum": ["12", "34", "or"]}, {"12", "or"}),
        (QUOTE | {"not": {"const": "or"}}, stretches("12 or 345") - {"or"}),
        ({"type": "string", "not": {"format": "quote"}}, all_slices("12 or 345") - stretches("12 or 345")),
    ],
)
def test_other_keywords_hold_too(schema, expected):
    grammar = gk.Grammar.from_json_schema(schema, quotes="12 or 345")
    assert {text for text in all_slices("12 or 345") if grammar.accepts(f'"{text}"')} == expected


def test_the_type():
    class Claim(pydantic.BaseModel):
        who: Annotated[gk.Quote, pydantic.Field(max_length=3)] | None
        words: set[gk.Quote]

    compiled = gk.compile(Claim, BYTES, quotes="Ada wrote it")
    for seed in range(10):
        claim = Claim.model_validate_json(written(compiled, random.Random(seed), 50))
        assert {claim.who or "Ada", *claim.words} <= stretches("Ada wrote it") and len(claim.who or "") <= 3
    assert "quote(12 bytes)" in compiled.grammar.dump()
    with pytest.raises(gk.GrammarError, match="a Quote needs a text"):
        gk.Grammar.from_json_schema(Claim)


def test_a_word_that_the_vocabulary_cannot_write_is_not_begun():
    compiled = gk.compile(gk.Grammar.from_quote("ab ac b"), gk.Vocabulary([None, b"a", b"b", b" "], [0]))
    seen = {written(compiled, random.Random(seed)) for seed in range(60)}
    assert seen == {"ab", "ab ", " ", " b", "b"}


@pytest.mark.parametrize("unit", ["to be or not ", "a ", "x"])
def test_a_megabyte_fits_the_default_limits(unit):
    source = "so " + unit * (2**20 // len(unit)) + " be it"
    compiled = gk.compile(QUOTE | {"maxLength": 400}, BYTES, quotes=source)
    assert compiled.memory_bytes < 64 * len(source)
    assert json.loads(written(compiled, random.Random(0), 30)) in source
    assert compiled.grammar.accepts('" be it"') and not compiled.grammar.accepts('"it so"')


def test_sources_that_are_missing_or_faulty():
    [warning] = gk.Grammar.from_json_schema(QUOTE).warnings
    assert "not enforced without a text" in warning.message
    assert gk.Grammar.from_json_schema(gk.Quote | None, quotes="").sample(0) == "null"
    for source, message in [("", "is empty"), ("\ud800", "lone surrogate"), (b"a", "must be a str")]:
        with pytest.raises(gk.GrammarError, match=message):
            gk.Grammar.from_quote(source)
    with pytest.raises(gk.LimitError, match="source_size"):
        gk.Grammar.from_quote("a" * 11, limits=gk.Limits(source_size=10))
    with pytest.raises(ValueError, match="quotes must be the text"):
        gk.Grammar.from_json_schema(QUOTE, quotes=["a"])
