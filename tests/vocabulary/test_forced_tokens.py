"""Jump-forward keeps to the tokenisation that the model would have written."""

import json

import pytest

import grammarkit as gk
from grammarkit.vocabulary.vocabulary import within_width
from tests.vocabulary.real_tokenizers import real
from tests.vocabulary.support import BYTES, toy_vocabulary

NAMES = ["gpt2", "smollm2", "llama3", "mistral-v1", "mistral-transformers", "tekken"]

SCHEMA = {
    "type": "object",
    "properties": {
        "name_of_the_person": {"type": "string"},
        "出生年月日": {"type": "array", "items": {"type": "integer"}},
        "favourite colour": {"enum": ["orange", "orange-red", "ultramarine"]},
        "kind": {"const": "an unusually long constant <|endoftext|> </s>"},
    },
    "required": ["name_of_the_person", "出生年月日", "favourite colour"],
    "additionalProperties": False,
}
VALUES = [
    {"name_of_the_person": "Ada", "出生年月日": [1815, 12], "favourite colour": "ultramarine"},
    {"name_of_the_person": "", "出生年月日": [], "favourite colour": "orange"},
    {"name_of_the_person": "/home", "出生年月日": [-1], "favourite colour": "orange-red"},
]


def matcher_for(pattern, name, **options):
    return gk.compile(gk.Grammar.from_regex(pattern), real(name).vocabulary).matcher(**options)


def spelled(name, token_ids):
    return b"".join(map(real(name).vocabulary.token_bytes, token_ids))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("whitespace", "separators"), [("compact", (",", ":")), ("spaced", (", ", ": "))])
def test_forced_tokens_are_those_of_the_whole_text(name, whitespace, separators):
    compiled = gk.compile(SCHEMA, real(name).vocabulary, whitespace=whitespace)
    for value in VALUES:
        expected = real(name).encode(json.dumps(value, ensure_ascii=False, separators=separators))
        matcher, position, skipped = compiled.matcher(), 0, 0
        while position < len(expected):
            forced = matcher.forced_tokens()
            assert forced == expected[position : position + len(forced)]
            for token_id in forced or [expected[position]]:
                assert matcher.accept_token(token_id)
                position += 1
            skipped += len(forced)
        assert skipped > len(expected) / 3


def test_a_tail_that_a_longer_token_could_overlap_is_held_back():
    matcher = matcher_for("Paint it orange[a-z]*", "gpt2")
    assert matcher.forced_bytes() == b"Paint it orange"
    assert spelled("gpt2", matcher.forced_tokens()) == b"Paint it"


def test_a_longer_token_that_is_not_allowed_holds_nothing_back():
    matcher = matcher_for("Paint it orange[0-9]", "gpt2")
    assert matcher.forced_tokens() == real("gpt2").encode("Paint it orange")
    assert matcher.forced_bytes() == b"Paint it orange"


@pytest.mark.parametrize("name", NAMES)
def test_the_name_of_a_special_token_is_forced_as_text(name):
    text = "<|endoftext|> and </s> and <|eot_id|>"
    matcher = matcher_for("x" + text.replace("|", r"\|"), name)
    matcher.accept_text("x")
    assert spelled(name, matcher.forced_tokens()) == text.encode()


@pytest.mark.parametrize("name", ["gpt2", "llama3"])
def test_forced_bytes_may_start_or_end_inside_a_character(name):
    matcher = matcher_for("one two[一丁]three[0-9]", name)
    assert matcher.forced_bytes() == b"one two\xe4\xb8"
    assert spelled(name, matcher.forced_tokens()) == b"one two"

    matcher = matcher_for("丁three", name)
    assert matcher.accept_text(b"\xe4")
    assert matcher.forced_bytes() == b"\xb8\x81three"
    assert matcher.forced_tokens() == []


def test_text_that_the_normaliser_changes_is_left_to_the_model():
    matcher = matcher_for("one two  three", "t5")
    matcher.accept_text("one")
    assert spelled("t5", matcher.forced_tokens()) == b" two"


def test_forced_tokens_fit_the_budget():
    compiled = gk.compile({"const": "Pneumonoultramicroscopicsilicovolcanoconiosis"}, real("gpt2").vocabulary)
    matcher = compiled.matcher(max_new_tokens=compiled.min_tokens)
    forced = matcher.forced_tokens()
    assert matcher.validate_tokens(forced) == len(forced) < compiled.min_tokens


def test_nothing_is_forced_after_the_end():
    matcher = matcher_for("a", "gpt2")
    assert matcher.accept_text("a") and matcher.accept_token(50256)
    assert matcher.forced_tokens() == []


def test_a_bare_vocabulary_cannot_tokenise():
    matcher = gk.compile({"const": 12}, toy_vocabulary(BYTES)).matcher()
    with pytest.raises(ValueError, match="from_tokenizer"):
        matcher.forced_tokens()


@pytest.mark.parametrize("name", NAMES)
def test_a_vocabulary_that_is_cut_to_the_logits_still_tokenises(name):
    def forced_with(vocabulary):
        matcher = gk.compile(gk.Grammar.from_regex("> The quick brown fox"), vocabulary).matcher(None, [0])
        assert matcher.accept_text(">")
        return matcher.forced_tokens()

    whole = real(name).vocabulary
    expected = forced_with(whole)
    assert len(expected) >= 4 and forced_with(within_width(whole, len(whole) - 1)) == expected
    narrow = within_width(whole, max(expected))
    assert (len(narrow), narrow.strip_leading_space) == (max(expected), whole.strip_leading_space)
    assert max(expected) not in forced_with(narrow)
