"""`ask`, `ask_stream` and healing, on models that write a known reply."""

import copy
import json
import math
import threading
from typing import Literal

import pydantic
import pytest
import torch

import grammarkit as gk
from tests.generation.support import PERSON, grows, tiny_llama, tiny_t5, typing

STRING = {"type": ["string", "null"]}
SIZE = {"enum": ["large", "small", None]}


class Order(pydantic.BaseModel):
    dish: str
    size: Literal["large one", "large two"]
    extras: list[int]
    note: str | None = None


ORDER = {
    "dish": 'Cr\u00e8me "br\u00fbl\u00e9e" \U0001f36e',
    "size": "large two",
    "extras": [120, 7],
    "note": None,
}


def reply(value):
    return json.dumps(value, indent=2)


def record(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


@pytest.fixture(params=["ours", "transformers"])
def loop(request, monkeypatch):
    if request.param == "transformers":
        monkeypatch.setattr("grammarkit.decoding.transformers.run._suits_loop", lambda *_: False)


def test_healing_adds_a_forbidden_token_to_its_allowed_start(tokenizer):
    compiled = gk.compile(gk.Grammar.from_regex(r'[a-z ]*"'), tokenizer)
    given = {'",': 0.3, '".': 0.2, '"': 0.05, " and": 0.25, " {": 0.2}
    ids = {text: tokenizer.encode(text)[0] for text in [*given, " "]}
    scores = torch.full((1, len(tokenizer)), -40.0)
    scores[0, [ids[text] for text in given]] = torch.tensor([*given.values()]).log()
    healed = compiled.logits_processor(heal=True)(torch.tensor([[1]]), scores)[0].exp()
    assert [healed[ids[text]].item() for text in ids] == pytest.approx([0, 0, 0.55, 0.25, 0, 0], abs=1e-6)
    assert compiled.logits_processor()(torch.tensor([[1]]), scores).argmax() == ids[" and"]
    scores[0, ids['"']] = -math.inf
    assert compiled.logits_processor(heal=True)(torch.tensor([[1]]), scores)[0, ids['"']] == -math.inf


@pytest.mark.parametrize("options", [{}, {"draft": False}, {"num_beams": 2}])
def test_the_answer_has_its_type(tokenizer, options):
    model = typing(tokenizer, reply(ORDER))
    assert gk.ask(model, tokenizer, "Order?", Order, max_new_tokens=90, **options) == Order(**ORDER)


@pytest.mark.parametrize(
    ("keywords", "kept"),
    [
        ({}, ""),
        ({"required": ["a"]}, "a"),
        ({"minProperties": 1}, "ab"),
        ({"dependentRequired": {"a": ["b"]}}, "ab"),
    ],
)
def test_a_null_is_left_out_only_where_the_schema_allows(tokenizer, keywords, kept):
    model = typing(tokenizer, reply([{"a": None, "b": None}]))
    schema = {"type": "array", "items": record(a=STRING, b=STRING) | keywords}
    assert gk.ask(model, tokenizer, "Hi", schema) == [dict.fromkeys(kept)]


def test_a_null_under_a_key_of_the_models_own_stays(tokenizer):
    assert gk.ask(typing(tokenizer, reply({"a": None})), tokenizer, "Hi", dict[str, None]) == {"a": None}


@pytest.mark.parametrize(("required", "expected"), [([], {}), (["size"], {"size": None})])
def test_a_value_that_the_model_was_forced_into_becomes_null(tokenizer, required, expected):
    logits = {'"size":': {" null": -4.0}, '"size": "': {"unknown": 3.0}}
    model, schema = typing(tokenizer, reply({"size": "large"}), logits=logits), record(required, size=SIZE)
    assert gk.ask(model, tokenizer, "Hi", schema) == expected
    assert gk.ask(model, tokenizer, "Hi", schema, weigh_null=False) == {"size": "large"}
    assert gk.ask(model, tokenizer, "Hi", record(["size"], size={"enum": ["large"]})) == {"size": "large"}
    sure = typing(tokenizer, reply({"size": "large"}), logits={'"size":': {" null": -1.0}})
    assert gk.ask(sure, tokenizer, "Hi", schema) == {"size": "large"}


@pytest.mark.parametrize(
    ("prompt", "null", "expected"),
    [("To Rome", -4.0, {"b": "Rome"}), ("Rome to Rome", -4.0, None), ("To Rome", -9.0, None)],
)
def test_one_mention_answers_the_likeliest_key(tokenizer, prompt, null, expected):
    both, quote = {"a": "Rome", "b": "Rome"}, STRING | {"format": "quote"}
    model = typing(tokenizer, reply(both), logits={'"a":': {" null": null}})
    values = gk.ask_stream(model, tokenizer, prompt, record(a=quote, b=quote), quotes="Rome")
    assert list(values) == [{}, expected or both]


def test_a_batch_has_an_output_and_a_source_for_each_prompt(model, tokenizer):
    prompts = ["a longer prompt", [{"role": "user", "content": "beta"}], "c", "d"]
    outputs = [gk.Quote, gk.Quote, gk.Grammar.from_regex("x"), gk.compile(Literal[3], tokenizer)]
    for size in (1, 4):
        values = gk.ask(
            model, tokenizer, prompts, outputs, quotes=["alpha", None, None, None], batch_size=size
        )
        assert values == ["alpha", "beta", "x", 3]
    assert gk.ask(model, tokenizer, [], int) == []


def test_a_long_batch_shows_progress(model, tokenizer, capsys, monkeypatch):
    monkeypatch.setattr("grammarkit.decoding.answers.batches._QUIET_SECONDS", 0)
    gk.ask(model, tokenizer, ["a", "b", "c"], bool, progress=False)
    assert not capsys.readouterr().err
    gk.ask(model, tokenizer, ["a", "b", "c"], bool)
    assert "3/3" in capsys.readouterr().err


def test_a_model_that_does_not_chat_and_a_file(t5_tokenizer, tmp_path):
    (tmp_path / "a.regex").write_text("yes")
    (tmp_path / "a.json").write_text('{"const": 7}')
    assert gk.ask(tiny_t5(32128), t5_tokenizer, ["a", "b"], sorted(tmp_path.iterdir())) == [7, "yes"]


def test_thinking_comes_first_and_leaves_the_answer_room(model, tokenizer):
    thinker = typing(
        tokenizer, "It is 6 times 7.", logits={"7.\n\nFinal answer:\n": {"4": 9.0}, "\n4": {"2": 9.0}}
    )
    assert gk.ask(thinker, tokenizer, "Hi", int, think=True) == 42
    with pytest.warns(UserWarning, match="budget"):
        assert gk.ask(model, tokenizer, "Hi", PERSON, think=True, max_new_tokens=24).keys() == {"name", "age"}


def test_a_template_that_opens_a_thought_has_it_closed(tokenizer):
    opening = copy.copy(tokenizer)
    opening.chat_template = "{{ messages[0].content }}\n<think>\n{{ '' }}"
    logits = {"<think>\n</think>\n\n": {"1": 9.0}, "Hm.\n</think>\n\n": {"2": 9.0}}
    model = typing(tokenizer, "Hm.", logits=logits)
    assert [gk.ask(model, opening, "Hi", Literal[0, 1, 2], think=think) for think in (False, True)] == [1, 2]


def test_a_tight_budget_gets_a_shorter_spelling_and_a_warning(model, tokenizer):
    budget = gk.compile(PERSON, tokenizer).min_tokens
    with pytest.warns(UserWarning, match="budget shaped the value.* for prompt 0"):
        [value] = gk.ask(model, tokenizer, ["Hi"], PERSON, max_new_tokens=budget)
    assert value.keys() == {"name", "age"}


def test_a_refused_answer_loses_no_other(tokenizer):
    class Picky(pydantic.BaseModel):
        @pydantic.model_validator(mode="after")
        def refuse(self):
            raise ValueError("never good enough")

    with pytest.raises(ValueError, match=r"(?s)1 of 2 .* prompt 1.*never good") as caught:
        gk.ask(typing(tokenizer, "{}"), tokenizer, ["a", "b"], [dict[str, int], Picky])
    assert caught.value.values[0] == {}


@pytest.mark.parametrize(
    ("prompt", "output", "options", "message"),
    [
        (
            ["a", " a" * 80],
            int,
            {},
            "prompt 1: .* the answer needs .* 64 tokens; shorten the prompt$",
        ),
        (["a", "b"], [int], {}, "`output` is a list of 1, but there are 2 prompts"),
        (["a", "b"], int, {"quotes": ["a"] * 3}, "`quotes` is a list of 3"),
        (["a", "b"], [int, {"type": "strng"}], {}, "strng"),
        ("a", PERSON, {"max_new_tokens": 3}, "the shortest output takes"),
        ("a", int, {"temprature": 1}, "temperature"),
        ("a", int, {"stop": "x"}, "use generate"),
        ("a", int, {"top_p": 2}, "top_p"),
        ("a", int, {"min_new_tokens": "3"}, "min_new_tokens takes an integer"),
        (["a", ""], gk.Quote, {}, "the text to quote is empty for prompt 1"),
        ("", {"type": "strng"}, {}, "strng"),
        ("caf\udce9", int, {}, "lone surrogate.*caf"),
        ([{"role": "system", "content": "caf\udce9"}], int, {}, "lone surrogate"),
        ("a", int, {"chat_template_kwargs": 3}, "chat_template_kwargs takes a dict"),
        ("a", int, {"chat_template_kwargs": {"tokenize": False}}, "cannot hold `tokenize`"),
        (b"a", int, {}, "^a prompt is a string .* not b'a'"),
        ([{"role": "user", "content": None}], int, {}, "chat template cannot take"),
        ([{"role": "user", "content": 3}], int, {}, "chat template cannot take"),
        (["a", 3], int, {}, "prompt 1: a prompt is a string"),
        ("a", int, {"batch_size": 0}, "batch_size"),
        ("a", gk.Grammar.from_regex("a"), {"quotes": "a"}, "already built"),
    ],
)
def test_a_bad_question_is_refused_before_any_model_work(tokenizer, prompt, output, options, message):
    model = tiny_llama(len(tokenizer), context=64)
    model.register_forward_pre_hook(lambda *_: pytest.fail("the model ran"))
    with pytest.raises((ValueError, TypeError), match=message):
        gk.ask(model, tokenizer, prompt, output, **{"batch_size": 1} | options)


def test_a_stream_grows_to_the_answer(tokenizer, loop):
    *partial, last = gk.ask_stream(typing(tokenizer, reply(ORDER)), tokenizer, "Hi", Order)
    assert last == Order(**ORDER) and all(map(grows, partial, [*partial[1:], ORDER]))
    assert len({value.get("dish") for value in partial}) > 5
    assert {value.get("size") for value in partial} == {None, "large two"}
    assert not any("note" in value for value in partial)


def test_other_grammars_stream_as_far_as_they_can(tokenizer):
    def values(text, grammar):
        return list(gk.ask_stream(typing(tokenizer, text), tokenizer, "Hi", grammar))

    assert values("one two", gk.Grammar.from_regex("[a-z ]+"))[:2] == ["one", "one two"]
    assert values("one two", gk.Grammar.from_choices(["one", "one two"])) == ["one two"]
    assert values("n=12;", "n=" + gk.Grammar.from_json_schema(int).named("n") + ";") == [{}, {"n": 12}]
    assert values("[a]</t>[1,2]", gk.Grammar.from_json_schema(list[int]).after_reasoning("</t>")) == [
        [],
        [1],
        [1, 2],
    ]


def test_named_parts_stream_and_an_answer_after_reasoning_is_tidied(tokenizer):
    why, order = gk.Grammar.from_text(until="{"), gk.Grammar.from_json_schema(Order, indent=2, all_keys=True)
    model = typing(tokenizer, "So be it.</t>" + reply(ORDER))
    *partial, last = gk.ask_stream(model, tokenizer, "Hi", why.named("why") + order.named("order"))
    assert partial[:2] == [{"why": "So"}, {"why": "So be"}] and all(map(grows, partial, partial[1:]))
    assert last == {"why": "So be it.</t>", "order": Order(**ORDER)} and partial[-1]["order"] == ORDER
    *partial, last = gk.ask_stream(model, tokenizer, "Hi", order.after_reasoning("</t>"))
    assert last == Order(**ORDER) and len(partial) > 5 and not any("note" in value for value in partial)


def test_closing_a_stream_stops_the_model(tokenizer, loop):
    model, passes, threads = typing(tokenizer, reply(ORDER)), [], threading.active_count()
    model.register_forward_hook(lambda *_: passes.append(1))
    stream = gk.ask_stream(model, tokenizer, "Hi", Order)
    assert not passes and next(stream) == {}
    stream.close()
    assert (len(passes), threading.active_count()) == (1, threads)


@pytest.mark.filterwarnings("ignore:the token budget")
def test_a_seeded_stream_and_its_reader_keep_their_own_random_numbers(model, tokenizer, loop):
    question = (model, tokenizer, "Hi", gk.Grammar.from_text())
    options = {"seed": 3, "temperature": 1, "max_new_tokens": 8}
    torch.manual_seed(1)
    values, draws = zip(
        *[(value, torch.rand(1)) for value in gk.ask_stream(*question, **options)], strict=True
    )
    stream = gk.ask_stream(*question, **options)
    next(stream)
    draws += (torch.rand(1),)
    stream.close()
    draws += (torch.rand(1),)
    assert len(values) > 3 and values[-1] == gk.ask(*question, **options)
    torch.manual_seed(1)
    assert draws == tuple(torch.rand(1) for _ in draws)


def test_a_stream_raises_what_the_model_does(model, tokenizer):
    broken = typing(tokenizer, "1")
    broken.register_forward_hook(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        next(gk.ask_stream(broken, tokenizer, "Hi", int))
    with pytest.raises(ValueError, match="one prompt"):
        gk.ask_stream(model, tokenizer, ["a", "b"], int)
