"""The hook and `generate` with a model on CUDA. These run wherever there is a device."""

import jsonschema
import pytest
import torch

import grammarkit as gk
from tests.generation.support import PERSON, assert_people, complete, tiny_llama

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

BUDGET = 20


@pytest.fixture(scope="module", params=[torch.float32, torch.bfloat16])
def model(request, tokenizer):
    return tiny_llama(len(tokenizer)).to("cuda", request.param)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_sample": True, "num_return_sequences": 3},
        {"num_beams": 3, "num_return_sequences": 3},
        {"num_beams": 3, "do_sample": True},
        {"min_new_tokens": BUDGET, "do_sample": True},
    ],
    ids=lambda settings: "+".join(settings) or "greedy",
)
def test_the_hook(model, tokenizer, settings):
    hook = gk.compile(PERSON, tokenizer).logits_processor(BUDGET)
    texts = complete(model, tokenizer, ["Hi", "A longer one"], hook, max_new_tokens=BUDGET, **settings)
    assert_people(texts, 2 * settings.get("num_return_sequences", 1))


def test_drafts(model, tokenizer):
    hook = gk.compile(PERSON, tokenizer).logits_processor(BUDGET)
    for drafter in (
        {"prompt_lookup_num_tokens": 4},
        {"assistant_model": tiny_llama(len(tokenizer), 1).cuda()},
    ):
        assert_people(complete(model, tokenizer, ['{"name": "'], hook, max_new_tokens=BUDGET, **drafter), 1)


@pytest.mark.parametrize(
    "fields",
    [
        {"n": 2, "top_p": 0.9, "frequency_penalty": 1, "logit_bias": {100: 2}, "stop": "never written"},
        {"num_beams": 2, "n": 2},
        {"lookahead_candidates": 2, "lookahead_depth": 2, "n": 2},
    ],
    ids="+".join,
)
def test_generate_repeats_a_seed_and_leaves_the_generator_alone(model, tokenizer, fields):
    params = gk.SamplingParams(max_new_tokens=BUDGET, json_schema=PERSON, seed=1, **fields)
    state = torch.cuda.get_rng_state()
    results = gk.generate(model, tokenizer, "Hi", params)
    assert_people([result.text for result in results], 2)
    assert {result.finish_reason for result in results} == {"budget"}
    assert gk.generate(model, tokenizer, "Hi", params) == results
    assert torch.equal(torch.cuda.get_rng_state(), state)


def test_our_own_drafts_write_the_tokens_of_the_hook(tokenizer):
    model = tiny_llama(len(tokenizer)).cuda()
    prompts = ["Hi", "A longer one"]
    hook = gk.compile(PERSON, tokenizer).logits_processor(BUDGET)
    params = gk.SamplingParams(max_new_tokens=BUDGET, json_schema=PERSON, temperature=0)
    results = gk.generate(model, tokenizer, prompts, params)
    assert [result.text for result in results] == complete(
        model, tokenizer, prompts, hook, max_new_tokens=BUDGET
    )


@pytest.mark.filterwarnings("ignore:.*budget")
def test_ask_stream_and_choose(model, tokenizer):
    value = gk.ask(model, tokenizer, "Who is Ada?", PERSON, max_new_tokens=40)
    jsonschema.validate(value, PERSON)
    assert list(gk.ask_stream(model, tokenizer, "Who is Ada?", PERSON, max_new_tokens=40))[-1] == value
    labels = ["yes", "no", "no way"]
    on_cpu = gk.choose(tiny_llama(len(tokenizer)), tokenizer, "Is it tea?", labels).probabilities
    tolerance = 1e-3 if model.dtype == torch.float32 else 0.2
    assert gk.choose(model, tokenizer, "Is it tea?", labels).probabilities == pytest.approx(
        on_cpu, abs=tolerance
    )
