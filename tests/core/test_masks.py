"""The short cuts of the mask (slices, clamped counters, shared keys) against reading each token."""

import functools
import json
import re

import jsonschema
import pytest

import grammarkit as gk
from bench.data import llama_vocabulary
from tests.core.walks import accepted, after, allowed, awkward_vocabulary, token, walk

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
PERSON = {
    "type": "object",
    "properties": {"name": STRING, "a": INTEGER, "": STRING, "id": {"enum": [1, 12, "a"]}},
}

SCHEMAS = [
    {},
    PERSON,
    {**PERSON, "required": ["id"], "minProperties": 4, "maxProperties": 5},
    {**PERSON, "dependentRequired": {"name": ["id"], "id": ["a"]}},
    {"type": "object", "not": {"additionalProperties": STRING}},
    {"type": "object", "propertyNames": {"maxLength": 2}, "minProperties": 3},
    {"type": "object", "patternProperties": {"^a": INTEGER}, "additionalProperties": STRING},
    *({**STRING, "minLength": low, "maxLength": high} for low, high in [(0, 3), (5, 22), (0, 70), (70, 140)]),
    {**STRING, "pattern": "^[a-z ]+(, [A-Z]+)*$", "minLength": 3, "maxLength": 25},
    {**STRING, "pattern": "ab", "minLength": 70, "maxLength": 200},
    {"type": "array", "items": STRING, "uniqueItems": True, "minItems": 3},
    {"type": "array", "items": {**STRING, "pattern": "^[ab]{0,2}$"}, "uniqueItems": True},
    {"type": "array", "items": {**INTEGER, "minimum": 0, "maximum": 12}, "uniqueItems": True, "minItems": 4},
    {"type": "array", "items": {**INTEGER, "multipleOf": 12, "maximum": 5000}, "minItems": 2},
    {"anyOf": [{**PERSON, "required": ["name"]}, {"type": "object", "additionalProperties": INTEGER}]},
    {"type": "object", "patternProperties": {"a": INTEGER, "b": {"minimum": 5}}, "minProperties": 2},
    {"anyOf": [{"type": "object", "patternProperties": {name: INTEGER}} for name in ("a", "Z_", "^b", "e$")]},
    {**STRING, "pattern": r"^(\S+\s+){0,3}\S+$", "maxLength": 50},
]

PATTERNS = [
    r"[a-z]{3,25}[A-Z]",
    r"\w{1,80}",
    r"[A-Za-z ]+\.[^,]{0,21},",
    r"(\S+ ){0,9}\S+",
    r".{75,}a",
    r"([a-z]{1,30} ?){1,30}",
    r"(?=.*\d)[a-z\d]{2,40}",
    r"[0-9a-f]{4}-[0-9]{1,5}x[0-9a-z]{2,}",
    r"([_. ][a-zA-Z]{1,3})+",
    r"(([a-z]{1,5} ){1,3}\n){1,3}",
    r"[a-z]+([-/._][a-zA-Z]{1,4})*/?",
    r"[^,]{36}(, [^,]{1,45})?",
    r"[^ ,]{1,6},",
]


def checked_mask(matcher):
    ids = allowed(matcher)
    assert ids == accepted(matcher)
    return ids


def walks(compiled):
    """The texts of some finished walks, after every mask of these and of an endless one was checked."""
    walk(compiled.matcher(), 0, 25, checked_mask)
    for slack in (0, 1, 3, 10, 30):
        budget = compiled.min_tokens + slack
        matcher = compiled.matcher(max_new_tokens=budget)
        text = walk(matcher, slack, budget, checked_mask if slack < 30 else allowed)
        assert matcher.is_finished
        yield text.decode()


def without_repeats(pairs):
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


@pytest.mark.parametrize("key_order", ["schema", "any"])
@pytest.mark.parametrize("schema", SCHEMAS, ids=json.dumps)
def test_schema_masks(schema, key_order):
    for text in walks(gk.compile(schema, awkward_vocabulary(), key_order=key_order)):
        jsonschema.validate(
            json.loads(text, object_pairs_hook=without_repeats if key_order == "any" else dict), schema
        )


@pytest.mark.parametrize("pattern", PATTERNS)
def test_regex_masks(pattern):
    for text in walks(gk.compile(gk.Grammar.from_regex(pattern), awkward_vocabulary())):
        assert re.fullmatch(pattern, text, re.ASCII)


@pytest.mark.parametrize("name", ["json", "sql", "csv"])
def test_grammar_masks(name):
    grammar = gk.Grammar.builtin(name)
    assert all(map(grammar.accepts, walks(gk.compile(grammar, awkward_vocabulary()))))


@pytest.mark.parametrize("lexeme", ["([a-z]+ ?)+", "[ _.][a-z]*", "[ _.]?[a-zA-Z]{2,3}"])
@pytest.mark.parametrize("onward", ['"b"', '"Z" [a-z]', '","'])
def test_tokens_that_leave_a_run_of_letters(lexeme, onward):
    grammar = gk.Grammar.from_ebnf(f'root ::= Regex("{lexeme}") {onward} root?')
    assert all(map(grammar.accepts, walks(gk.compile(grammar, awkward_vocabulary()))))


@pytest.mark.parametrize("tail", [b"ab", b"abb", b"bab", b"aaaa", b"Za", b"bZ"])
def test_a_loop_that_may_end_hands_on_what_follows_it(tail):
    """The loop has gone round for every letter before, so that a token of them seems to change nothing."""
    matcher = after(gk.Grammar.from_ebnf('root ::= Regex("[a-zA-Z]*") "b" root? "."'), "aZaZ")
    assert matcher.accept_token(token(tail))
    assert bool(matcher.validate_tokens([token(b".")])) == tail.endswith(b"b")


def test_a_mask_stays_right_however_often_it_is_used():
    matcher = after(PERSON, '{"name":"a')
    expected = accepted(matcher)
    for _ in range(300):
        assert allowed(matcher.fork()) == expected


@functools.cache
def llama_3():
    pytest.importorskip("llama_models")
    return llama_vocabulary()


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (gk.Grammar.from_regex(r"(\S+ ){0,3}[\w.]{1,12}"), "Größe of it foo_bar.baz"),
        (gk.Grammar.from_regex(r"([a-z]{1,9} ?){1,3}"), "lorem ipsum dolor"),
        (gk.Grammar.builtin("sql"), "SELECT total FROM t"),
        ({**PERSON, "additionalProperties": {**STRING, "pattern": "a/b"}}, '{"name": "A", "ids": "a/b"}'),
        ({"patternProperties": {"git": INTEGER, "hub": {"minimum": 5}}, "type": "object"}, '{"a github": 7}'),
        (gk.Grammar.from_regex(r"[\w./-]{1,40}=[ -]{35,50}"), "a.b_c=" + "-" * 48),
        (gk.Grammar.from_regex(r".*e.{20}\n"), "see here"),
    ],
    ids=["words", "letters", "sql", "schema", "kinds of keys", "long tokens", "sets of counts"],
)
def test_masks_of_a_real_vocabulary(source, text):
    encoding, vocabulary = llama_3()
    matcher = gk.compile(source, vocabulary).matcher()
    for token_id in encoding.encode_ordinary(text):
        checked_mask(matcher)
        assert matcher.accept_token(token_id)
