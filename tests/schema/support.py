"""An independent judge of JSON values, and random walks through real masks."""

import json
import random
from fractions import Fraction
from functools import cache, lru_cache
from types import SimpleNamespace
from unittest import mock

import jsonschema
import pytest
import regex
from bitarray import bitarray

import grammarkit as gk
from grammarkit.core import shortest_completion

# Tokens that cross the joints of JSON. ␣ is a space and ↵ a line feed.
_PIECES = r"""
    {" ": ":␣ ", ",␣" ":" "} "] [" "}, "]," ",""," }} ]] },{ [] {} "" ,␣ true false null 1, 0, 1] 0. .5 10 00
    99 e-0 a" b" "a" "b" "c" "a": "b": ab name id \n \u00 é 日本 ↵␣␣
""".split()  # noqa: SIM905
TOKENS = [bytes([byte]) for byte in range(256)] + [
    piece.replace("␣", " ").replace("↵", "\n").encode() for piece in _PIECES
]
END = len(TOKENS)
_STRUCTURAL = bitarray([*(not set(token).isdisjoint(b'"{}[],:') for token in TOKENS), False], "little")
_USUAL = bitarray([*(len(token) > 1 or token in b"abcxz0123456789-." for token in TOKENS), False], "little")


@cache
def small_vocabulary():
    return gk.Vocabulary([*TOKENS, None], eos_token_ids=[END])


def walks(grammar, count, seed=0, steps=60, budgets=True):
    """Outputs chosen at random from the masks.

    With `budgets`, every other walk may take up to `steps` tokens more than it needs, and follows the masks
    to its end. The rest are finished by the shortest way after `steps` tokens.
    """
    compiled = gk.compile(grammar, small_vocabulary())
    rng = random.Random(seed)
    for number in range(count):
        budget = compiled.min_tokens + rng.randrange(steps) if budgets and number % 2 else None
        matcher = compiled.matcher(budget)
        text = _wander(matcher, budget or steps, rng)
        if budget:
            assert matcher.is_finished, f"not finished within {budget} tokens: {text!r}"
        elif not matcher.is_finished:
            ending = shortest_completion(matcher)
            finishes = all(map(matcher.accept_token, ending)) and matcher.can_stop
            assert finishes, f"dead end after {text!r}: {matcher.error}"
            text += ending
        yield text.decode()


def _wander(matcher, steps, rng):
    text = b""
    for _ in range(steps):
        allowed = matcher.allowed_tokens()
        assert allowed.any(), f"dead end after {text!r}: {matcher.error}"
        favoured = allowed & rng.choice([_STRUCTURAL, _USUAL, _USUAL, allowed])
        token = rng.choice(list((favoured if favoured.any() else allowed).search(1)))
        assert matcher.accept_token(token), f"token {token} is in the mask after {text!r}, but refused"
        if token == END:
            break
        text += TOKENS[token]
    return text


_SPACES = "\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
_AS_IN_ECMA = {"$": r"\Z", ".": "[^\n\r\u2028\u2029]", r"\s": f"[{_SPACES}]", r"\S": f"[^{_SPACES}]"}
_IN_CLASS = {r"\s": _SPACES, r"\d": "0-9", r"\w": "A-Za-z0-9_"}
_AS_IN_ECMA |= {
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": "[A-Za-z0-9_]",
    r"\W": "[^A-Za-z0-9_]",
    r"\b": r"(?a:\b)",
}


@lru_cache(maxsize=4096)
def _ecma(pattern):
    """`jsonschema` reads patterns as Python's, where `$` allows a last newline and `\\d` is Unicode."""

    def translate(match):
        text = match[0]
        if text[0] != "[":
            return _AS_IN_ECMA.get(text, text)
        members = regex.sub(r"\\.", lambda escape: _IN_CLASS.get(escape[0], escape[0]), text)
        return f"(?a:{members})" if r"\W" in text or r"\D" in text else members

    return regex.compile(regex.sub(r"(?s)\\.|\[\^?(?:\\.|[^]\\])*\]|[$.]", translate, pattern))


_ECMA_RE = SimpleNamespace(search=lambda pattern, text: _ecma(pattern).search(text, timeout=5))


def _multiple_of(validator, step, instance, schema):
    """By the decimal text, where `jsonschema` divides doubles and finds 0.07 no multiple of 0.01."""
    if validator.is_type(instance, "number") and Fraction(repr(instance)) % Fraction(repr(step)):
        yield jsonschema.ValidationError(f"{instance} is not a multiple of {step}")


def faults(schema, value):
    """What `jsonschema` finds wrong with a value, formats included."""
    kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
    extra = {"multipleOf": _multiple_of}
    if isinstance(schema, dict) and "$schema" not in schema:
        extra["dependencies"] = jsonschema.Draft7Validator.VALIDATORS["dependencies"]
    with (
        mock.patch.dict(kind.VALIDATORS, extra),
        mock.patch("jsonschema._keywords.re", _ECMA_RE),
        mock.patch("jsonschema._legacy_keywords.re", _ECMA_RE),
        mock.patch("jsonschema._utils.re", _ECMA_RE),
    ):
        return [error.message for error in kind(schema, format_checker=_format_checker()).iter_errors(value)]


@cache
def _format_checker():
    """`jsonschema` passes a format silently where the package that checks it is missing."""
    checker = jsonschema.Draft202012Validator.FORMAT_CHECKER
    missing = {"date-time", "duration", "hostname", "json-pointer", "uri", "uri-template"} - set(
        checker.checkers
    )
    assert not missing, f"install jsonschema[format-nongpl] to check {sorted(missing)}"
    return checker


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def grammar(schema, **options):
    return gk.Grammar.from_json_schema(schema, **options)


def check(schema, accept=(), reject=(), walk_count=10, **options):
    """The grammar accepts and rejects these values, and writes only what `jsonschema` finds valid."""
    built = grammar(schema, **options)
    assert [value for value in accept if not built.accepts(dumps(value))] == []
    assert [value for value in reject if built.accepts(dumps(value))] == []
    for text in walks(built, walk_count, steps=30):
        assert faults(schema, json.loads(text)) == [], text
    return built


def refusal(schema, kind=gk.GrammarError, **options):
    """The error for a schema, which is of exactly this kind."""
    with pytest.raises(gk.GrammarError) as caught:
        grammar(schema, **options)
    assert type(caught.value) is kind, caught.value
    return caught.value
