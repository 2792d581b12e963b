"""`generate`, on models with random weights and on models whose logits are a known table."""

import math
import pickle
import re
import shutil

import pydantic
import pytest
import torch
import transformers

import grammarkit as gk
from tests.generation.support import END, PERSON, assert_people, reciting, scripted, tiny_llama, tiny_t5
from tests.vocabulary.real_tokenizers import package_file

CHAT = [{"role": "user", "content": "Who?"}]


class Pet(pydantic.BaseModel):
    name: str
    legs: int


def greedy(**fields):
    return gk.SamplingParams(**{"temperature": 0, "max_new_tokens": 12} | fields)


@pytest.fixture(scope="module")
def reciter(tokenizer):
    return reciting(tokenizer, [":", " one", " two", ",", " three", "."])


@pytest.mark.parametrize(
    "fields",
    [
        {"temperature": 0},
        {"temperature": 0, "n": 2},
        {"n": 2, "top_k": 20, "top_p": 0.9, "min_p": 0.01, "frequency_penalty": 1, "repetition_penalty": 1.3},
        {"temperature": 0, "num_beams": 3, "n": 2},
        {"num_beams": 2, "stop": "never in the output"},
        {"min_new_tokens": 18},
        {"lookahead_candidates": 2, "lookahead_depth": 2, "top_k": 5},
    ],
    ids="+".join,
)
def test_a_batch_of_texts_and_chats_parses(model, tokenizer, fields):
    params = gk.SamplingParams(max_new_tokens=18, json_schema=Pet, seed=1, **fields)
    for outputs in gk.generate(model, tokenizer, ["Hi", CHAT], params):
        outputs = outputs if params.n > 1 else [outputs]
        assert len(outputs) == params.n
        for output in outputs:
            assert output.parsed == Pet.model_validate_json(output.text)
            assert (output.finish_reason, output.error) == ("budget", None)
            assert len(output.token_ids) <= 18
            assert tokenizer.decode(output.token_ids) == output.text + tokenizer.eos_token


def test_free_text_is_what_transformers_generates(model, tokenizer):
    inputs = tokenizer.apply_chat_template(CHAT, add_generation_prompt=True, return_tensors="pt")
    start = inputs["input_ids"].shape[1]
    settings = {"temperature": 0.8, "top_k": 30, "top_p": 0.9, "min_p": 0.05, "repetition_penalty": 1.2}
    torch.manual_seed(3)
    expected = model.generate(**inputs, **settings, do_sample=True, max_new_tokens=10)[0, start:].tolist()
    result = gk.generate(model, tokenizer, CHAT, gk.SamplingParams(max_new_tokens=10, seed=3, **settings))
    assert (result.token_ids, result.prompt_tokens) == (expected, start)
    assert (result.text, result.parsed, result.finish_reason) == (tokenizer.decode(expected), None, "length")


def test_padding_does_not_change_an_output(model, tokenizer):
    params = greedy(json_schema=PERSON, max_new_tokens=16)
    assert gk.generate(model, tokenizer, ["Hi", CHAT], params)[0] == gk.generate(
        model, tokenizer, "Hi", params
    )


def test_the_repetition_penalty_does_not_count_padding(tokenizer):
    model = scripted(tokenizer, {":": {"a": 2.0, tokenizer.eos_token: 3.0}})
    results = gk.generate(model, tokenizer, [":", "one two:"], greedy(repetition_penalty=2))
    assert [result.token_ids for result in results] == [[END], [END]]


@pytest.mark.parametrize("bias", [1e29, -1e300])
@pytest.mark.parametrize("temperature", [0, 1])
def test_a_huge_bias_leaves_beams_valid(model, tokenizer, bias, temperature):
    biases = {tokenizer.encode("a")[0]: bias, END: -abs(bias)}
    params = greedy(regex="1a{3}2", num_beams=2, logit_bias=biases, temperature=temperature, seed=0)
    assert gk.generate(model, tokenizer, "Hi", params).parsed == "1aaa2"


def test_a_grammar_for_another_tokenizer_is_refused(model, tokenizer, t5_tokenizer):
    digit = gk.Grammar.from_regex("[0-9]")
    with pytest.raises(ValueError, match="another tokenizer"):
        gk.generate(model, tokenizer, "Hi", grammar=gk.compile(digit, t5_tokenizer))
    with_other_ends = gk.compile(digit, gk.Vocabulary.from_tokenizer(tokenizer, [0, 100]))
    assert gk.generate(model, tokenizer, "Hi", grammar=with_other_ends).parsed.isdigit()


def test_a_seed_repeats_the_output_and_leaves_the_generator_alone(model, tokenizer):
    state = torch.get_rng_state()
    params = [gk.SamplingParams(max_new_tokens=4, seed=seed) for seed in (0, 0, 1)]
    first, again, other = (gk.generate(model, tokenizer, "Hi", one).text for one in params)
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), state)


def test_the_models_own_sampling_defaults_do_not_apply(tokenizer):
    model = scripted(tokenizer, {":": {"a": 0.0, "b": -0.1}})
    model.generation_config.update(do_sample=True, top_k=1, top_p=0.1, min_p=0.99, max_length=1)
    results = gk.generate(model, tokenizer, ":", gk.SamplingParams(max_new_tokens=1, n=20, seed=0))
    assert {result.text for result in results} == {"a", "b"}


def test_the_mask_comes_before_top_k(tokenizer):
    model = scripted(tokenizer, {":": {"x": 9.0, "y": 9.0, "a": 0.0, "b": 0.0, "c": -0.1}})
    params = gk.SamplingParams(max_new_tokens=2, n=20, seed=0, top_k=2, regex="[abc]")
    assert {result.text for result in gk.generate(model, tokenizer, ":", params)} == {"a", "b"}


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({}, "aaaaa"),
        ({"presence_penalty": 0.9}, "aaaaa"),
        ({"presence_penalty": 1.1}, "abaaa"),
        ({"frequency_penalty": 0.4}, "aaaba"),
        ({"logit_bias": {"b": 1.5}}, "bbbbb"),
        ({"logit_bias": {"a": -math.inf}}, "bbbbb"),
        ({"logit_bias": {"a": -math.inf, "b": 50}, "regex": "aab"}, "aab"),
    ],
)
def test_penalties_count_the_output_alone_and_yield_to_the_grammar(tokenizer, fields, text):
    model = scripted(tokenizer, {last: {"a": 1.0, "b": 0.0} for last in "ab"})
    biases = {tokenizer.encode(token)[0]: bias for token, bias in fields.get("logit_bias", {}).items()}
    params = greedy(**fields | {"logit_bias": biases, "max_new_tokens": 5})
    assert gk.generate(model, tokenizer, "a", params).text == text


@pytest.mark.parametrize("num_beams", [1, 2])
@pytest.mark.parametrize(
    ("fields", "text", "matched"),
    [
        ({}, " one two, three.", END),
        ({"stop": "wo, th"}, " one t", "wo, th"),
        ({"stop": ["o,", "two,"]}, " one ", "two,"),
        ({"stop_regex": r"e\s+\w+,"}, " on", r"e\s+\w+,"),
        ({"stop": "e", "min_new_tokens": 2}, " one two, thr", "e"),
    ],
)
def test_stops_match_across_tokens_and_are_cut(reciter, tokenizer, fields, text, matched, num_beams):
    result = gk.generate(reciter, tokenizer, ":", greedy(num_beams=num_beams, **fields))
    assert (result.text, result.finish_reason, result.matched_stop) == (text, "stop", matched)


def test_each_row_stops_by_itself(reciter, tokenizer):
    results = gk.generate(reciter, tokenizer, [":", " two", " three"], greedy(stop=" three"))
    assert [(one.text, len(one.token_ids)) for one in results] == [(" one two,", 4), (",", 2), (".", 2)]


def test_a_stop_may_name_a_special_token(tokenizer):
    model = reciting(tokenizer, [":", "a", "<|im_start|>", "b"])
    assert gk.generate(model, tokenizer, ":", greedy()).text == "ab"
    assert gk.generate(model, tokenizer, ":", greedy(stop="<|im_start|>")).text == "a"


def test_a_stop_token_ends_free_text_but_waits_for_a_grammar(reciter, tokenizer):
    (two,) = tokenizer.encode(" two")
    result = gk.generate(reciter, tokenizer, ":", greedy(stop_token_ids=[two]))
    assert (result.text, result.matched_stop) == (" one", two)
    assert (
        gk.generate(reciter, tokenizer, ":", greedy(stop_token_ids=[two], regex=" one two")).parsed
        == " one two"
    )


def test_the_models_end_tokens_are_used(tokenizer):
    model = reciting(tokenizer, [":", "1", "<|endoftext|>", "2"])
    model.generation_config.eos_token_id = [0, END]
    result = gk.generate(model, tokenizer, ":", greedy(json_schema=int))
    assert (result.parsed, result.matched_stop) == (1, 0)


def test_a_stop_that_cuts_a_constrained_output_is_reported(tokenizer):
    result = gk.generate(
        reciting(tokenizer, list("=1234")), tokenizer, "=", greedy(json_schema=int, stop="3")
    )
    assert (result.text, result.parsed, result.finish_reason) == ("12", None, "stop")
    assert result.error == "the stop '3' cut the output short"


@pytest.mark.parametrize(("budget", "value", "reason"), [(4, 123, "budget"), (5, 1234, "stop")])
def test_the_finish_reason_is_budget_only_if_it_overruled_the_model(tokenizer, budget, value, reason):
    params = greedy(json_schema=int, max_new_tokens=budget)
    result = gk.generate(reciting(tokenizer, list("=1234")), tokenizer, "=", params)
    assert (result.parsed, result.finish_reason) == (value, reason)


def test_a_validator_that_refuses_the_value_is_reported(model, tokenizer):
    class Picky(pydantic.BaseModel):
        @pydantic.model_validator(mode="after")
        def refuse(self):
            raise ValueError("never good enough")

    result = gk.generate(model, tokenizer, "Hi", greedy(json_schema=Picky))
    assert result.parsed is None
    assert "never good enough" in result.error


@pytest.mark.parametrize("temperature", [0, 1])
def test_beams_that_outnumber_the_valid_outputs_repeat_them(model, tokenizer, temperature):
    params = greedy(regex="[12]", num_beams=6, n=6, temperature=temperature, seed=0)
    assert {result.parsed for result in gk.generate(model, tokenizer, "Hi", params)} <= {"1", "2"}


def test_a_grammar_for_each_prompt(model, tokenizer):
    thoughtful = gk.Grammar.from_json_schema(Pet).after_reasoning("</t>")
    grammars = [gk.compile(Pet, tokenizer), PERSON, gk.Grammar.from_ebnf('root ::= "x"+'), None, thoughtful]
    pet, person, xs, free, thought = gk.generate(
        model, tokenizer, ["Hi"] * 5, greedy(max_new_tokens=20), grammar=grammars
    )
    assert pet.parsed == Pet.model_validate_json(pet.text)
    assert_people([person.text], 1)
    assert re.fullmatch("x+", xs.parsed)
    assert (free.parsed, free.finish_reason) == (None, "length")
    assert thought.parsed == Pet.model_validate_json(thought.text.partition("</t>")[2])


@pytest.mark.parametrize(("pattern", "answer"), [("7", "7"), (r"\n7", "\n7"), (r"\n*7", "7")])
def test_the_answer_is_parsed_without_the_gap_after_the_reasoning(tokenizer, pattern, answer):
    grammar = pickle.loads(pickle.dumps(gk.Grammar.from_regex(pattern).after_reasoning(";")))
    model = reciting(tokenizer, [":", " one", ";", "\n\n", "7"])
    result = gk.generate(model, tokenizer, ":", greedy(), grammar=grammar)
    assert (result.text, result.parsed) == (" one;\n\n7", answer)


def test_a_function_gives_its_arguments_and_is_not_called(model, tokenizer):
    def launch(now: bool):
        pytest.fail("the function was called")

    assert gk.generate(model, tokenizer, "Hi", greedy(json_schema=launch)).parsed.keys() == {"now"}


def test_a_special_token_that_a_structural_tag_asks_for_is_in_the_text(tokenizer):
    content = {"type": "json_schema", "json_schema": {"type": "integer"}}
    tag = {
        "type": "structural_tag",
        "format": {"type": "tag", "begin": "<|im_start|>", "content": content, "end": ";"},
    }
    model = reciting(tokenizer, [":", "<|im_start|>", "7", ";"])
    result = gk.generate(model, tokenizer, ":", greedy(structural_tag=tag))
    assert (result.text, result.token_ids[0]) == ("<|im_start|>7;", 1)


@pytest.mark.parametrize("fields", [{}, {"num_beams": 2}, {"lookahead_candidates": 2}])
def test_an_encoder_decoder(t5_tokenizer, fields):
    params = greedy(regex="[a-z]+ [0-9]", **fields)
    for result in gk.generate(tiny_t5(32128), t5_tokenizer, ["a", "b c d"], params):
        assert re.fullmatch("[a-z]+ [0-9]", result.text)
        assert result.text == t5_tokenizer.decode(result.token_ids[:-1])


@pytest.mark.parametrize(
    ("fields", "pieces"),
    [
        ({}, [" one", " two", ",", " three", "."]),
        ({"stop": "o, th"}, [" one", " tw"]),
        ({"stop": "o, x"}, [" one", " tw", "o, three", "."]),
        ({"stop": "o, x", "max_new_tokens": 3}, [" one", " tw", "o,"]),
    ],
)
def test_streaming_holds_back_only_what_a_stop_could_cut(reciter, tokenizer, fields, pieces):
    seen = []
    result = gk.generate(reciter, tokenizer, ":", greedy(**fields), on_text=seen.append)
    assert (seen, result.text) == (pieces, "".join(pieces))


def test_streaming_never_splits_a_character(model, tokenizer):
    seen = []
    gk.generate(model, tokenizer, "Hi", greedy(regex="鱻龘"), on_text=seen.append)
    assert seen == ["鱻", "龘"]


@pytest.mark.parametrize("temperature", [0, 1])
@pytest.mark.parametrize(("depth", "text"), [(1, "147"), (2, "258")])
def test_look_ahead_avoids_a_dead_end_within_its_depth(tokenizer, temperature, depth, text):
    table = {":": {"1": 0.0, "2": -1.0}, "1": {"4": 0.0}, "4": {"x": 0.0}, "2": {"5": 0.0}, "5": {"8": 0.0}}
    params = greedy(regex="147|258", lookahead_candidates=3, lookahead_depth=depth, temperature=temperature)
    assert gk.generate(scripted(tokenizer, table), tokenizer, ":", params).text == text


def test_look_ahead_agrees_with_a_search_that_has_no_cache(model, tokenizer):
    digits = torch.tensor(tokenizer.convert_tokens_to_ids(list("0123456789")))

    def next_digits(ids, count):
        best = model(torch.tensor([ids])).logits[0, -1].log_softmax(0)[digits].topk(count)
        return zip(best.values.tolist(), digits[best.indices].tolist(), strict=True)

    def likelihood(ids, depth):
        if depth == 0:
            return 0
        ((score, token),) = next_digits(ids, 1)
        return score + likelihood([*ids, token], depth - 1)

    prompts = ["Hi", "A somewhat longer prompt"]
    params = greedy(regex=r"\d{6}", max_new_tokens=7, lookahead_candidates=3, lookahead_depth=2)
    for prompt, result in zip(prompts, gk.generate(model, tokenizer, prompts, params), strict=True):
        ids = tokenizer.encode(prompt)
        for _ in range(4):
            ids.append(max((s + likelihood([*ids, t], 2), t) for s, t in next_digits(ids, 3))[1])
        assert result.token_ids[:4] == ids[-4:]


@pytest.mark.parametrize(
    ("prompt", "fields", "options", "message"),
    [
        (" a" * 25, {"max_new_tokens": 8}, {}, "25 tokens.* 8,.* 32 tokens"),
        ("a", {"logit_bias": {49152: 1}}, {}, "logit_bias has the id 49152"),
        ("a", {"stop_token_ids": [60000]}, {}, "stop_token_ids has the id 60000"),
        ("a", {"regex": r"\d{20}"}, {}, "is 12, but the shortest output takes 21"),
        ("a", {"regex": "("}, {}, "line 1"),
        ("a", {"regex": "a"}, {"grammar": PERSON}, "`grammar` and params.regex"),
        (["a", "b"], {}, {"grammar": [None]}, "1 grammars for 2 prompts"),
        ("a", {"num_beams": 2}, {"on_text": print}, "on_text"),
        ("a", {}, {"chat_template_kwargs": {"tools": []}}, "need chat messages"),
        ([{"content": "a"}], {}, {}, "needs a `role` and a `content`"),
    ],
)
def test_a_bad_request_is_refused_before_any_model_work(tokenizer, prompt, fields, options, message):
    model = tiny_llama(len(tokenizer), context=32)
    model.register_forward_pre_hook(lambda *_: pytest.fail("the model ran"))
    with pytest.raises(ValueError, match=message):
        gk.generate(model, tokenizer, prompt, greedy(**fields), **options)


def test_the_context_may_be_filled_exactly(tokenizer):
    model = tiny_llama(len(tokenizer), context=32)
    assert len(gk.generate(model, tokenizer, " a" * 25, greedy(max_new_tokens=7)).token_ids) == 7


def test_odd_prompts(model, tokenizer, t5_tokenizer):
    assert gk.generate(model, tokenizer, []) == []
    assert gk.generate(model, tokenizer, "", greedy(max_new_tokens=1)).prompt_tokens == 1
    with pytest.raises(TypeError, match="a prompt is a string or a list of chat messages"):
        gk.generate(model, tokenizer, [1, 2])
    with pytest.raises(TypeError, match="then its tokenizer, not LlamaForCausalLM and str"):
        gk.generate(model, "gpt2", "Hi")
    with pytest.raises(ValueError, match="chat_template is not set"):
        gk.generate(model, t5_tokenizer, CHAT)
    with pytest.raises(ValueError, match="the model has only 99 tokens"):
        gk.generate(tiny_llama(99), tokenizer, "Hello")
    with pytest.raises(TypeError, match="on_text must be a function"):
        gk.generate(model, tokenizer, "Hi", on_text=True)


def test_mistrals_own_tokenizer_writes_a_chat_without_a_template(tmp_path):
    pytest.importorskip("mistral_common.tokens.tokenizers.mistral")
    name = "mistral_instruct_tokenizer_241114.model.v7"
    shutil.copy(package_file("mistral_common", f"data/{name}"), tmp_path / "tokenizer.model.v7")
    tokenizer = transformers.MistralCommonBackend.from_pretrained(tmp_path)
    result = gk.generate(
        tiny_llama(len(tokenizer)), tokenizer, CHAT, greedy(json_schema=Pet, max_new_tokens=20)
    )
    assert result.parsed == Pet.model_validate_json(
        tokenizer.decode(result.token_ids, skip_special_tokens=True)
    )
