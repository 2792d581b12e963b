import json
import re
import subprocess
import sys

import jsonschema
import pytest

from grammarkit import Grammar, Limits, UnsupportedError
from tests.syntax.support import refusal


def samples(grammar, count=100):
    return [grammar.sample(seed) for seed in range(count)]


@pytest.mark.parametrize(
    "pattern", [r"[^,]+(,\S+)*", r"(?=.*\d)(?=.*[A-Z])\w{8,}", r"\b[а-я]*\w+@\w+\.(com|org)", r"[😀-😏]{2,9}"]
)
def test_samples_of_a_regex_match_it_and_vary(pattern):
    texts = samples(Grammar.from_regex(pattern))
    assert all(re.fullmatch(pattern, text, re.ASCII) for text in texts)
    assert len(set(texts)) > 80


def test_free_text_is_mostly_printable_ascii():
    text = "".join(samples(Grammar.from_regex(r"[\s\S]{20}")))
    plain = sum(character.isascii() and character.isprintable() for character in text)
    assert 0.9 * len(text) < plain < len(text)


def test_explosive_recursion_stays_modest():
    lengths = [len(text) for text in samples(Grammar.from_ebnf('root ::= "(" root root root root ")" | "x"'))]
    assert 20 < max(lengths) < 1000


def test_every_choice_comes_up():
    choices = ["yes", "no", "not sure", "是"]
    assert set(samples(Grammar.from_choices(choices))) == set(choices)


def test_samples_of_a_schema_are_valid_and_use_its_properties():
    properties = {
        "name": {"type": "string"},
        "age": {"type": "integer"},
        "tags": {"items": {"enum": ["a", "b"]}},
    }
    schema = {"type": "object", "properties": properties, "required": ["name"]}
    values = [json.loads(text) for text in samples(Grammar.from_json_schema(schema))]
    for value in values:
        jsonschema.validate(value, schema)
    assert 10 < sum("age" in value for value in values) < 90
    assert sum(value.keys() <= properties.keys() for value in values) > 50


def test_a_seed_gives_the_same_text_in_another_process():
    source = "start: (/a+\\b/ | /[b-z]+/)+\n%ignore /#.*/\n%ignore /\\s+/"
    code = (
        f"import grammarkit as gk; print(ascii([gk.Grammar.from_lark({source!r}).sample(n) for n in (0, 1)]))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == ascii(samples(Grammar.from_lark(source), 2))


def test_tokens_are_left_out():
    assert set(samples(Grammar.from_ebnf('root ::= <think> | "a" <[1]>*'), 10)) == {"a"}
    assert isinstance(refusal(Grammar.from_ebnf("root ::= <think>").sample), UnsupportedError)


def test_an_optional_part_that_is_huge_is_left_out():
    grammar = Grammar.from_regex("a(b{100000000000})*c", limits=Limits(step_work=50_000))
    assert {grammar.sample(seed) for seed in range(20)} == {"ac"}


def test_a_familiar_character_does_not_put_off_the_end_for_ever():
    grammar = Grammar.from_lark("start: /.*\ufffd{8}/ /x+/ /y+/", limits=Limits(step_work=50_000))
    assert all(grammar.accepts(grammar.sample(seed)) for seed in range(20))
