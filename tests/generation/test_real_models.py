"""Trained models, in few and short runs. One hook serves every strategy in turn."""

import json
import re

import jsonschema
import lark
import pydantic
import pytest
import torch
import transformers

import grammarkit as gk
from tests.generation.support import CHAT_MODEL, PERSON, assert_people, complete, ended_text, load, tiny_llama

BUDGET = 16
PROMPTS = ['{"name": "Ada", "age": 36}\n', "Alan Turing, 41, as JSON:\n"]

EXECUTIVE = {
    "type": "object",
    "properties": {
        "姓名": {"type": "string", "maxLength": 12},
        "年龄": {"type": "string", "pattern": r"^\d{1,3}$"},
        "出生年月日": {"type": "string", "pattern": r"^\d{4}-\d{2}-\d{2}$"},
        "职位": {"type": "string", "maxLength": 12},
        "wealth": {"type": "string", "pattern": r"^\$[0-9]+(\.[0-9]{1,2})? (Billion|Million)$"},
    },
    "required": ["姓名", "年龄", "出生年月日", "职位", "wealth"],
    "additionalProperties": False,
}


class Step(pydantic.BaseModel):
    explanation: str
    output: str


class Solution(pydantic.BaseModel):
    steps: list[Step]
    final_answer: str


@pytest.fixture(scope="module")
def model():
    return load(transformers.AutoModelForCausalLM, CHAT_MODEL, dtype=torch.float32)


@pytest.fixture(scope="module")
def hook(tokenizer):
    return gk.compile(PERSON, tokenizer).logits_processor(BUDGET)


def ask(model, tokenizer, question, **fields):
    params = gk.SamplingParams(temperature=0, **fields)
    return gk.generate(model, tokenizer, [{"role": "user", "content": question}], params)


def test_chinese_keys_and_patterns(model, tokenizer):
    result = ask(model, tokenizer, "Describe Bill Gates in JSON.", json_schema=EXECUTIVE, max_new_tokens=96)
    assert result.parsed == json.loads(result.text)
    jsonschema.validate(result.parsed, EXECUTIVE)


def test_a_nested_pydantic_model(model, tokenizer):
    result = ask(model, tokenizer, "Solve 8x + 7 = 23 in steps.", json_schema=Solution, max_new_tokens=40)
    assert result.parsed == Solution.model_validate_json(result.text)


def test_a_regex_that_the_model_finishes_by_itself(model, tokenizer):
    result = ask(model, tokenizer, "What is the capital of France?", regex="Paris|London|Rome")
    assert (result.text, result.finish_reason) == ("Paris", "stop")


def test_an_ebnf_grammar(model, tokenizer):
    grammar = 'root ::= sum "=" [0-9]+\nsum ::= sum [+*] term | term\nterm ::= [0-9]+ | "(" sum ")"'
    judge = lark.Lark('start: sum "=" N\nsum: sum /[+*]/ term | term\nterm: N | "(" sum ")"\nN: /[0-9]+/')
    result = ask(model, tokenizer, "Write an equation.", ebnf=grammar, max_new_tokens=12)
    assert judge.parse(result.text).data == "start"


@pytest.mark.parametrize(
    ("prompts", "settings"),
    [
        (PROMPTS, {}),
        (PROMPTS[:1], {"do_sample": True, "num_return_sequences": 2}),
        (PROMPTS[:1], {"num_beams": 2, "num_return_sequences": 2}),
        (PROMPTS[:1], {"num_beams": 2, "do_sample": True}),
        (PROMPTS[:1], {"prompt_lookup_num_tokens": 4}),
    ],
    ids=["greedy batch", "sampling", "beam search", "beam sampling", "prompt lookup"],
)
def test_strategies(model, tokenizer, hook, prompts, settings):
    texts = complete(model, tokenizer, prompts, hook, max_new_tokens=BUDGET, **settings)
    assert_people(texts, len(prompts) * settings.get("num_return_sequences", 1))


def test_an_assistant(model, tokenizer, hook):
    settings = {"assistant_model": tiny_llama(len(tokenizer)), "max_new_tokens": BUDGET}
    assert_people(complete(model, tokenizer, PROMPTS[:1], hook, **settings), 1)


def test_a_pipeline_over_a_list(model, tokenizer, hook):
    pipeline = transformers.pipeline("text-generation", model=model, tokenizer=tokenizer, device="cpu")
    outputs = pipeline(PROMPTS, max_new_tokens=BUDGET, return_full_text=False, logits_processor=[hook])
    assert_people([output[0]["generated_text"] for output in outputs], 2)


def test_embeddings_in_place_of_a_prompt(model, tokenizer, hook):
    embeddings = model.get_input_embeddings()(tokenizer(PROMPTS[0], return_tensors="pt")["input_ids"])
    rows = model.generate(inputs_embeds=embeddings, max_new_tokens=BUDGET, logits_processor=[hook])
    assert_people([ended_text(tokenizer, rows[0].tolist())], 1)


def test_a_grammar_for_each_prompt(model, tokenizer):
    grammars = [gk.Grammar.from_regex(r"\d{4}"), gk.Grammar.from_choices(["yes", "no"]), None]
    prompts = ["The year is ", "Is ice cold? ", "The capital of France is"]
    year, answer, free = gk.generate(
        model, tokenizer, prompts, gk.SamplingParams(temperature=0, max_new_tokens=5), grammar=grammars
    )
    assert re.fullmatch(r"\d{4}", year.text)
    assert answer.text in ("yes", "no")
    assert free.text.startswith(" Paris")


def test_look_ahead(model, tokenizer):
    fields = {"lookahead_candidates": 2, "lookahead_depth": 2, "max_new_tokens": 4}
    assert (
        ask(model, tokenizer, "What is the capital of France?", regex="Paris|London", **fields).text
        == "Paris"
    )


def test_an_encoder_decoder(t5_tokenizer):
    model = load(transformers.AutoModelForSeq2SeqLM, "google/flan-t5-small")
    hook = gk.compile(gk.Grammar.from_choices(["positive", "negative"]), t5_tokenizer).logits_processor(6)
    prompts = [
        f"Review: {review} Is it positive or negative?" for review in ("I love it!", "Awful, a waste.")
    ]
    assert complete(model, t5_tokenizer, prompts, hook, max_new_tokens=6) == ["positive", "negative"]
