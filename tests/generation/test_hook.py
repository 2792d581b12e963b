"""The hook inside transformers' `generate`, on models with random weights and real tokenizers."""

import gc
import json
import re
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers

import grammarkit as gk
from tests.generation.support import (
    CHAT_MODEL,
    END,
    PERSON,
    assert_people,
    complete,
    ended_text,
    load_tokenizer,
    reciting,
    tiny_llama,
    tiny_t5,
)

BUDGET = 20
PROMPTS = ["Hi", 'Copy {"name": "Ada", "age": 36} and <|im_end|> then stop:']
DATE = r"\d{4}-\d\d-\d\d"


@pytest.fixture(scope="module")
def person(tokenizer):
    return gk.compile(PERSON, tokenizer)


@pytest.fixture(scope="module")
def hook(person):
    """One for every test, since it is meant to serve call after call."""
    return person.logits_processor(max_new_tokens=BUDGET)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"do_sample": True, "temperature": 2.0, "top_k": 0},
        {"do_sample": True, "num_return_sequences": 3, "top_k": 5, "top_p": 0.5},
        {"num_beams": 3, "num_return_sequences": 3},
        {"num_beams": 3, "do_sample": True},
        {"min_new_tokens": BUDGET},
        {"min_new_tokens": BUDGET, "remove_invalid_values": True, "do_sample": True, "temperature": 0.5},
        {"no_repeat_ngram_size": 1, "do_sample": True},
        {"forced_eos_token_id": END, "forced_bos_token_id": 1, "repetition_penalty": 2.0},
        {"use_cache": False},
    ],
    ids=lambda settings: "+".join(settings) or "greedy",
)
def test_a_left_padded_batch_is_valid_and_finished(model, tokenizer, hook, settings):
    texts = complete(model, tokenizer, PROMPTS, hook, max_new_tokens=BUDGET, **settings)
    assert_people(texts, 2 * settings.get("num_return_sequences", 1))


@pytest.mark.parametrize("drafter", ["assistant", "itself", "lookup"])
def test_drafts_do_not_change_a_greedy_output_and_keep_a_sampled_one_valid(model, tokenizer, hook, drafter):
    settings = {"max_new_tokens": BUDGET}
    plain = complete(model, tokenizer, PROMPTS[1:], hook, **settings)
    if drafter == "lookup":
        settings["prompt_lookup_num_tokens"] = 5
    else:
        settings["assistant_model"] = tiny_llama(len(tokenizer), seed=0 if drafter == "itself" else 1)
        settings["assistant_model"].generation_config.assistant_confidence_threshold = 0
    assert complete(model, tokenizer, PROMPTS[1:], hook, **settings) == plain
    assert_people(complete(model, tokenizer, PROMPTS[1:], hook, do_sample=True, **settings), 1)


def test_an_assistant_with_another_tokenizer_is_refused(model, tokenizer, t5_tokenizer, hook):
    assistant = {"assistant_model": tiny_llama(len(t5_tokenizer)), "assistant_tokenizer": t5_tokenizer}
    inputs = tokenizer("Hi there", return_tensors="pt")
    with pytest.raises(ValueError, match="another tokenizer"):
        model.generate(
            **inputs, **assistant, tokenizer=tokenizer, max_new_tokens=BUDGET, logits_processor=[hook]
        )


@pytest.mark.parametrize("do_sample", [False, True])
def test_beams_outnumber_the_valid_outputs(model, tokenizer, do_sample):
    hook = gk.compile(gk.Grammar.from_choices(["1", "2"]), tokenizer).logits_processor()
    texts = complete(model, tokenizer, PROMPTS, hook, max_new_tokens=8, num_beams=5, do_sample=do_sample)
    assert set(texts) <= {"1", "2"}


@pytest.mark.parametrize("copies", [{}, {"num_beams": 2, "num_return_sequences": 2}])
def test_each_prompt_has_its_own_grammar_or_none(model, tokenizer, person, copies):
    date = gk.compile(gk.Grammar.from_regex(DATE), tokenizer)
    inputs = tokenizer(["Hi", "Say a date", "Go on"], return_tensors="pt", padding=True)
    start = inputs["input_ids"].shape[1]
    hook = gk.logits_processor([person, date, None], max_new_tokens=BUDGET)
    processors = transformers.LogitsProcessorList([hook])
    rows = model.generate(**inputs, **copies, max_new_tokens=BUDGET, logits_processor=processors)
    people, dates, free = rows[:, start:].chunk(3)

    assert_people([ended_text(tokenizer, row) for row in people.tolist()], len(people))
    assert all(re.fullmatch(DATE, ended_text(tokenizer, row)) for row in dates.tolist())
    assert torch.equal(free, model.generate(**inputs, **copies, max_new_tokens=BUDGET)[:, start:].chunk(3)[2])


@pytest.mark.parametrize("kept", [1, 5, -1, None], ids=["one token", "a part", "all but the end", "all"])
def test_a_prompt_may_extend_the_last_one(model, tokenizer, hook, kept):
    prompt = tokenizer("Hi", return_tensors="pt")["input_ids"]
    first = model.generate(prompt, max_new_tokens=BUDGET, logits_processor=[hook])
    longer = torch.cat([prompt, first[:, 1:][:, :kept]], dim=1)
    second = model.generate(longer, max_new_tokens=BUDGET, logits_processor=[hook])
    assert_people([ended_text(tokenizer, second[0, longer.shape[1] :].tolist())], 1)


def test_threads_may_share_a_hook(model, tokenizer, hook):
    in_step = threading.Barrier(2)

    def wait(input_ids, scores):
        if input_ids.shape[1] < 8:
            in_step.wait(timeout=60)
        return scores

    def write(token):
        return model.generate(torch.tensor([[token]]), max_new_tokens=BUDGET, logits_processor=[wait, hook])

    with ThreadPoolExecutor(2) as threads:
        outputs = list(threads.map(write, [100, 200]))
    assert_people([ended_text(tokenizer, output[0, 1:].tolist()) for output in outputs], 2)


def test_a_hook_does_not_keep_the_models_cache_alive(model, hook):
    output = model.generate(
        torch.tensor([[100]]), max_new_tokens=BUDGET, logits_processor=[hook], return_dict_in_generate=True
    )
    caches = [weakref.ref(value) for value in output.values() if isinstance(value, transformers.Cache)]
    del output
    gc.collect()
    assert [cache() for cache in caches] == [None]


def test_raw_logits_stay_raw(model, hook):
    settings = {"max_new_tokens": 2, "output_logits": True, "return_dict_in_generate": True}
    output = model.generate(torch.tensor([[100]]), logits_processor=[hook], **settings)
    assert torch.stack(output.logits).isfinite().all()


def test_embeddings_in_place_of_a_prompt(model, tokenizer, hook):
    for _ in range(2):
        rows = model.generate(
            inputs_embeds=torch.randn(2, 3, 16), max_new_tokens=BUDGET, logits_processor=[hook]
        )
        assert_people([ended_text(tokenizer, row) for row in rows.tolist()], 2)


@pytest.mark.parametrize("batch_size", [1, 2])
def test_a_pipeline_over_a_list(model, tokenizer, hook, batch_size):
    pipeline = transformers.pipeline("text-generation", model=model, tokenizer=tokenizer, device="cpu")
    settings = {"max_new_tokens": BUDGET, "return_full_text": False, "clean_up_tokenization_spaces": False}
    outputs = pipeline(["Hi", "Hi {", "Hi"], batch_size=batch_size, logits_processor=[hook], **settings)
    assert_people([output[0]["generated_text"] for output in outputs], 3)


@pytest.mark.parametrize("settings", [{}, {"do_sample": True}, {"num_beams": 3}])
def test_an_encoder_decoder_with_logits_wider_than_its_tokenizer(t5_tokenizer, settings):
    pattern = "[a-z]+( [a-z]+)*, [0-9]{2}"
    hook = gk.compile(gk.Grammar.from_regex(pattern), t5_tokenizer).logits_processor(12)
    texts = complete(tiny_t5(32128), t5_tokenizer, ["a", "b c d"], hook, max_new_tokens=12, **settings)
    assert [text for text in texts if not re.fullmatch(pattern, text)] == []


def test_logits_narrower_than_the_tokenizer(model):
    grown = load_tokenizer(CHAT_MODEL)
    grown.add_tokens(['","age":0}'])
    hook = gk.compile(PERSON, grown).logits_processor(BUDGET)
    assert_people(complete(model, grown, PROMPTS, hook, max_new_tokens=BUDGET), 2)


def test_any_of_several_end_tokens_ends_a_row(model, tokenizer):
    ends = [0, END, tokenizer.encode("\n")[0]]
    hook = gk.compile(gk.Grammar.from_regex(r"\d\d"), tokenizer).logits_processor(eos_token_ids=ends)
    torch.manual_seed(0)
    settings = {"do_sample": True, "temperature": 100.0, "num_return_sequences": 24, "eos_token_id": ends}
    rows = model.generate(torch.tensor([[100]]), max_new_tokens=8, logits_processor=[hook], **settings)
    assert rows.shape[1] == 4
    assert set(rows[:, -1].tolist()) == set(ends)


def test_the_smallest_budget_is_enough(model, tokenizer, person):
    hook = person.logits_processor(person.min_tokens)
    assert_people(complete(model, tokenizer, PROMPTS, hook, max_new_tokens=person.min_tokens), 2)


@pytest.mark.parametrize("settings", [{}, {"num_beams": 2}])
@pytest.mark.parametrize(("budget", "value", "shaped"), [(4, 123, True), (5, 1234, False), (9, 1234, False)])
def test_the_caller_sees_whether_the_budget_overruled_the_model(tokenizer, settings, budget, value, shaped):
    hook = gk.compile({"type": "integer"}, tokenizer).logits_processor(budget)
    prompt = tokenizer("=", return_tensors="pt")["input_ids"]
    rows = reciting(tokenizer, list("=1234")).generate(
        prompt, max_new_tokens=budget, logits_processor=[hook], **settings
    )
    assert hook.budget_shaped(rows) == [shaped]
    assert json.loads(ended_text(tokenizer, rows[0, 1:].tolist())) == value


def test_an_end_token_without_a_logit_is_passed_over():
    vocabulary = gk.Vocabulary([b"a", None, b"aa", None], [1, 3])
    hook = gk.compile(gk.Grammar.from_regex("aa"), vocabulary).logits_processor(3, [1, 3])
    masks = [hook(torch.zeros(1, length, dtype=torch.long), torch.zeros(1, 2)) for length in (1, 2, 3)]
    assert [mask.isfinite().tolist() for mask in masks] == [[[True, False]], [[True, False]], [[False, True]]]


@pytest.mark.parametrize(("rule", "allowed"), [('!<[6]> "a"', [0, 1, 2, 4]), ('"a" | <[5]> | <[6]>', [0])])
@pytest.mark.parametrize("end_ids", [None, [3, 6]])
def test_a_grammar_may_name_a_token_without_a_logit(rule, allowed, end_ids):
    vocabulary = gk.Vocabulary([b"a", b"b", b"ab", None, b"c", None, b"abc"], [3], {"<x>": 5})
    hook = gk.compile(gk.Grammar.from_ebnf(f"root ::= {rule}"), vocabulary).logits_processor(None, end_ids)
    scores = hook(torch.zeros(1, 1, dtype=torch.long), torch.zeros(1, 5))
    assert scores[0].isfinite().nonzero().flatten().tolist() == allowed
