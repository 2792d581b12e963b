"""How `ask` steers tokens: forced text in the tokenizer's split, and strings to the user's text."""

import json
import math

import jsonschema
import pytest
import torch

import grammarkit as gk
from grammarkit.decoding.answers.forms import form_words
from grammarkit.decoding.loop import Feed
from grammarkit.decoding.transformers.passes import CachedModel
from tests.generation.support import grows, tiny_family, typing

PROMPT = "Extract as JSON.\nNote: play Rainy Days on Friday"


def schema(**keywords):
    properties = {"a": {"type": "string", **keywords}, "b": {"type": "integer"}}
    return {"type": "object", "properties": properties, "required": ["a", "b"]}


def torn(tokenizer, strings, rest=-30.0):
    """A model that gives each string's first token this logit, and follows it with the string's number."""
    replies = [
        json.dumps({"a": text, "b": at}, indent=2, ensure_ascii=False) for at, text in enumerate(strings)
    ]
    return typing(tokenizer, *replies, logits={'"a": "': {"zebra": rest, "lion": rest, **strings}})


def unsure(tokenizer, own, others):
    """Its own string has a chance of about one in three."""
    return torn(tokenizer, {own: 0.0, **others}, rest=-0.1)


@pytest.mark.parametrize("in_generate", [False, True])
def test_forced_text_is_split_as_the_tokenizer_would(tokenizer, in_generate):
    """This model would write the key letter by letter, and then a bare blank, as before a digit."""
    letters = {'\n  "': {"s": 5.0}, '"s': {"t": 5.0}, '"state":': {" ": 5.0}}
    model, seen = typing(tokenizer, json.dumps({"state": "Ohio"}, indent=2), logits=letters), []
    model.generation_config.no_repeat_ngram_size = 99 if in_generate else None
    model.register_forward_pre_hook(
        lambda _, __, inputs: seen.append(tokenizer.decode(inputs["input_ids"][0, -1])), with_kwargs=True
    )
    output = {"type": "object", "properties": {"state": {"type": ["string", "null"]}}}
    assert gk.ask(model, tokenizer, "Hi", output, draft=False) == {"state": "Ohio"}
    assert seen[3:7] == [' "', "state", '":', ' "']
    seen.clear()
    gk.ask(model, tokenizer, "Hi", output, draft=False, jump_forward=False)
    assert seen[4:6] == ["s", "t"] and " " in seen


@pytest.mark.parametrize(
    "texts",
    [["x ", "x a"], ["x 的", "x a"], ["x 1", "x a"], ['x"', 'x",'], ["resort", "restaurant"]],
)
def test_splitting_forced_text_leaves_every_choice_open(tokenizer, texts):
    for text in texts:
        assert gk.ask(typing(tokenizer, text), tokenizer, "Hi", gk.Grammar.from_choices(texts)) == text


@pytest.mark.parametrize("draft", [True, False])
@pytest.mark.parametrize("own", ["2024-01-05", "note", "JSON", "x/" * 40])
def test_an_unsure_string_gives_way_and_what_follows_sees_the_stretch(tokenizer, own, draft):
    model = unsure(tokenizer, own, {"Rainy Days": -2.0})
    assert gk.ask(model, tokenizer, PROMPT, schema(), draft=draft) == {"a": "Rainy Days", "b": 1}
    assert gk.ask(model, tokenizer, PROMPT, schema(), draft=draft, prompt_bias=0) == {"a": own, "b": 0}


def test_the_spellings_of_a_stretch_add_up(tokenizer):
    model = unsure(tokenizer, "2024", {"Friday": -1.0, "Rainy Days": -1.5, "rainy_days": -1.5})
    assert gk.ask(model, tokenizer, "play Rainy Days, Friday.", schema())["a"] == "Rainy Days"


@pytest.mark.parametrize(
    ("own", "others", "prompt", "options"),
    [
        ("2024", {"Friday": -4.5}, PROMPT, {}),
        ("2024", {"Friday": -2.0}, PROMPT, {"prompt_bias": 1}),
        ("2024", {"Friday": -6.0}, PROMPT, {"prompt_bias": 20}),
        ("2024", {"Friday": -2.0}, PROMPT, {"logit_bias": {5: -1}}),
        ("Days", {"Friday": -0.2}, PROMPT, {}),
        ("FRIDAY", {"Friday": -0.2}, PROMPT, {}),
        ("a song that one might well play indoors", {"Friday": -0.2}, PROMPT, {}),
        ("的" * 7, {"Friday": -0.2}, PROMPT, {}),
        ("vendredi", {"Friday": -0.2}, "Translate: Friday.", {}),
        ("vendredi", {"Friday": -0.2}, 'Put "Friday" into French', {}),
    ],
)
def test_a_string_stands(tokenizer, own, others, prompt, options):
    assert gk.ask(unsure(tokenizer, own, others), tokenizer, prompt, schema(), **options)["a"] == own


def test_a_string_that_the_model_is_sure_of_stands(tokenizer):
    assert gk.ask(torn(tokenizer, {"2024": 0.0, "Friday": -0.2}), tokenizer, PROMPT, schema())["a"] == "2024"


def test_a_stretch_keeps_to_the_grammar(tokenizer):
    model = unsure(tokenizer, "2024", {"Rainy Days": -1.0, "Friday": -2.0})
    answers = gk.ask(model, tokenizer, [PROMPT] * 3, [schema(), schema(maxLength=6), schema(pattern="^2")])
    assert [answer["a"] for answer in answers] == ["Rainy Days", "2024", "2024"]


def test_a_stretch_is_escaped(tokenizer):
    stretch = 'Zoë "Z\\ B'
    assert (
        gk.ask(unsure(tokenizer, "2", {stretch: -1.0}), tokenizer, f"To {stretch} now", schema())["a"]
        == stretch
    )


@pytest.mark.filterwarnings("ignore:the token budget")
@pytest.mark.parametrize("family", ["llama", "window", "gpt2"])
def test_taking_back_is_valid_and_the_same_in_a_batch_and_a_stream(tokenizer, family, monkeypatch):
    """A random model's strings all lose, once no stretch is too unlikely."""
    monkeypatch.setattr("grammarkit.decoding.answers.stretches._LEAST", -math.inf)
    model, string = tiny_family(family, len(tokenizer)), {"type": "string", "pattern": "^[a-z ]{1,9}$"}
    output = {"type": "array", "items": string, "minItems": 3, "maxItems": 3}
    prompts = ["an ox, a cat", "é 中 x\ny z", "one two " * 9]
    answers = gk.ask(model, tokenizer, prompts, output, prompt_bias=100)
    assert answers != gk.ask(model, tokenizer, prompts, output, prompt_bias=0)
    for prompt, answer in zip(prompts, answers, strict=True):
        values = list(gk.ask_stream(model, tokenizer, prompt, output, prompt_bias=100, draft=False))
        assert values[-1] == answer and all(map(grows, values, values[1:]))
    for answer in answers + gk.ask(model, tokenizer, prompts, output, prompt_bias=100, max_new_tokens=24):
        jsonschema.validate(answer, output)


def test_a_stream_never_shows_the_first_try(tokenizer):
    model = unsure(tokenizer, "2024-01-05", {"Rainy Days": -2.0})
    values = list(gk.ask_stream(model, tokenizer, PROMPT, schema()))
    assert values[-1] == {"a": "Rainy Days", "b": 1} and all(map(grows, values, values[1:]))
    assert {"a": "Rainy"} in values


@pytest.mark.parametrize("family", ["llama", "window", "gpt2"])
@pytest.mark.parametrize("most_tokens", [8192, 1])
def test_a_peek_scores_as_a_plain_pass_does_and_leaves_the_rows_alone(family, most_tokens, monkeypatch):
    monkeypatch.setattr("grammarkit.decoding.transformers.passes._PEEK_TOKENS", most_tokens)
    model, rows, chains = tiny_family(family, 50), [[*range(3, 15)], [*range(20, 29)]], [[], [7, 8, 9], [4]]

    def plain(tokens):
        return model(torch.tensor([tokens])).logits[0].log_softmax(1).detach()

    cached = CachedModel(model)
    cached.read([Feed(0, rows[0], [5, 6]), Feed(1, rows[1], [])])
    for chain, lines in zip(chains, cached.peek(1, rows[1][:7], chains), strict=True):
        assert lines == pytest.approx(plain(rows[1][:7] + chain)[6:].numpy(), abs=1e-3)
    rows = [[*rows[0], 5], rows[1][:4]]
    [logits] = cached.read([Feed(0, rows[0], []), Feed(1, rows[1], [])])
    assert torch.allclose(logits.log_softmax(1), torch.stack([plain(row)[-1] for row in rows]), atol=1e-3)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Read it.\nThe Mail: hi", {"the", "mail"}),
        ("Read it.\r\nMail:\r\nhi", {"mail"}),
        ("Alien: Covenant is a film.", set()),
        ("Who speaks?\nAnn: hi\nBob: hello", set()),
        ("See\nhttp://a.org", set()),
    ],
)
def test_only_a_sole_name_under_the_instructions_is_form(text, words):
    assert form_words(text) == {"json", *words}
