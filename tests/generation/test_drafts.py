"""The loop that verifies drafts: against the hook in transformers' own loop, and on a toy model."""

import itertools
import json
import math
from collections import Counter

import pytest
import torch
import transformers

import grammarkit as gk
from grammarkit.decoding.drafts import Drafter
from grammarkit.decoding.loop import Row, decode
from grammarkit.decoding.stops import Stops
from grammarkit.decoding.transcript import Transcriber
from grammarkit.decoding.transformers.sampling import Sampler
from grammarkit.vocabulary.vocabulary import inventory_of
from tests.generation.support import END, PERSON, tiny_family, tiny_t5, typing

PETS = {
    "type": "object",
    "properties": {
        "kind of pet": {"enum": ["guinea pig", "golden retriever"]},
        "its name": {"maxLength": 6, "type": "string"},
    },
    "required": ["kind of pet", "its name"],
    "additionalProperties": False,
}
PROMPTS = ["Hi", "one two one two one two", "A golden retriever " * 70 + "and", "A golden retriever " * 75]


def with_hook(model, tokenizer, prompt, compiled, budget, heal=False, **settings):
    ids = tokenizer(prompt, return_tensors="pt")
    hook = gk.logits_processor([compiled], budget, heal=heal)
    output = model.generate(
        **ids,
        **settings,
        max_new_tokens=budget,
        logits_processor=[hook],
        output_logits=True,
        return_dict_in_generate=True,
    )
    tokens = output.sequences[0, ids["input_ids"].shape[1] :].tolist()
    logprobs = [
        float(logits[0].log_softmax(0)[token]) for logits, token in zip(output.logits, tokens, strict=True)
    ]
    return tokens, logprobs, hook.budget_shaped(output.sequences)[0]


@pytest.mark.parametrize("family", ["llama", "window", "gpt2", "mamba"])
def test_a_greedy_batch_is_the_hooks_output_for_each_prompt(tokenizer, family):
    model = tiny_family(family, len(tokenizer))
    grammars = [gk.compile(PERSON, tokenizer), None, *[gk.compile(PETS, tokenizer, whitespace="spaced")] * 2]
    params = gk.SamplingParams(max_new_tokens=26, temperature=0)
    for rows in [slice(1), slice(2, 3)] if family == "mamba" else [slice(4), slice(2, 4)]:
        results = gk.generate(model, tokenizer, PROMPTS[rows], params, grammar=grammars[rows])
        for prompt, compiled, result in zip(PROMPTS[rows], grammars[rows], results, strict=True):
            tokens, logprobs, is_shaped = with_hook(model, tokenizer, prompt, compiled, 26)
            assert (result.token_ids, result.finish_reason == "budget") == (tokens, is_shaped)
            assert result.logprobs == pytest.approx(logprobs, abs=1e-3)


@pytest.mark.parametrize("settings", [{"heal": True}, {"repetition_penalty": 1.5, "min_new_tokens": 20}])
def test_settings_act_as_they_do_with_the_hook(model, tokenizer, settings):
    compiled = gk.compile(PERSON, tokenizer)
    for draft in (True, False):
        params = gk.SamplingParams(max_new_tokens=24, temperature=0, draft=draft, **settings)
        result = gk.generate(model, tokenizer, "Hi", params, grammar=compiled)
        assert result.token_ids == with_hook(model, tokenizer, "Hi", compiled, 24, **settings)[0]


def test_forced_and_copied_text_takes_few_passes(tokenizer):
    value = {"the name of the person": "Augusta Ada King, Countess of Lovelace", "her trade": "mathematics"}
    schema = {
        "properties": {key: {"type": "string"} for key in value},
        "required": list(value),
        "type": "object",
    }
    compiled = gk.compile(schema, tokenizer, whitespace="spaced", extra_keys=False)
    prompt, model = "We know of Augusta Ada King, Countess of Lovelace:", typing(tokenizer, json.dumps(value))
    passes = []
    model.register_forward_hook(lambda *_: passes.append(1))
    drafted = gk.generate(model, tokenizer, prompt, gk.SamplingParams(temperature=0), grammar=compiled)
    assert drafted.parsed == value and drafted.passes == len(passes) <= len(drafted.token_ids) / 3
    plain = gk.generate(
        model, tokenizer, prompt, gk.SamplingParams(temperature=0, draft=False), grammar=compiled
    )
    assert plain == drafted and plain.passes == len(plain.token_ids)
    cut = gk.generate(
        model, tokenizer, prompt, gk.SamplingParams(temperature=0, stop="of the"), grammar=compiled
    )
    assert (cut.text, cut.passes, len(cut.token_ids)) == ('{"the name ', 1, 5)


def test_a_value_that_may_be_null_takes_one_pass(tokenizer):
    value = dict.fromkeys(["first", "second", "third", "fourth"], "pub")
    schema = {"properties": {key: {"enum": ["pub", "inn", None]} for key in value}, "type": "object"}
    compiled = gk.compile(schema, tokenizer, whitespace="spaced", extra_keys=False, all_keys=True)
    model = typing(tokenizer, json.dumps(value))
    result = gk.generate(model, tokenizer, ":", gk.SamplingParams(temperature=0), grammar=compiled)
    assert result.parsed == value and result.passes <= len(value) + 1


def test_sampling_keeps_its_distribution(tokenizer):
    """The text is forced, so it is drafted, but the toy model often spells it in another way."""
    weights = {"a": 1, "b": 2, "ab": 3, "ba": 1, "aba": 2, "c": 1}
    ids = {text: tokenizer.convert_tokens_to_ids(text) for text in weights}
    vocabulary = gk.Vocabulary.from_tokenizer(tokenizer)
    compiled, texts = gk.compile(gk.Grammar.from_choices(["abab", "abac"]), vocabulary), ("abab", "abac")

    def weight(before, text):
        return weights[text] * (1 + 2 * (len(before) % 2 and len(text) == 1))

    def paths(before):
        if "".join(before) in texts:
            return {before: 1.0}
        fits = [text for text in weights if any(whole.startswith("".join(before) + text) for whole in texts)]
        total = sum(weight(before, text) for text in fits)
        return {
            path: p * weight(before, text) / total
            for text in fits
            for path, p in paths((*before, text)).items()
        }

    class Toy:
        passes = 0

        def read(self, feeds):
            self.passes += 1
            [feed] = feeds
            scores = torch.full((len(feed.draft) + 1, 1, max(ids.values()) + 1), -math.inf)
            scores[:, 0, END] = 0
            for depth, text in itertools.product(range(len(scores)), weights):
                scores[depth, 0, ids[text]] = math.log(weight([*feed.tokens, *feed.draft[:depth]], text))
            return scores

    torch.manual_seed(0)
    transcriber, sampler = (
        Transcriber(vocabulary, [END], Stops([], []), 0, {}),
        Sampler(gk.SamplingParams(), [END], None),
    )
    seen, passes, tokens, runs = Counter(), 0, 0, 400
    for _ in range(runs):
        drafter = Drafter(inventory_of(vocabulary), len(vocabulary))
        [output] = decode(Toy(), sampler, drafter, [Row(0, [], compiled.matcher(), transcriber)], 9)
        seen[tuple(tokenizer.decode(step.token) for step in output.steps[:-1])] += 1
        passes, tokens = passes + output.passes, tokens + len(output.steps)
    expected = paths(())
    assert seen.keys() <= expected.keys() and passes < 0.95 * tokens
    chi_squared = sum((seen[path] - runs * p) ** 2 / (runs * p) for path, p in expected.items())
    assert chi_squared < 3 * len(expected)


def test_a_seed_gives_one_output_with_drafts_or_without(model, tokenizer):
    both = [
        gk.SamplingParams(max_new_tokens=30, seed=4, top_p=0.9, json_schema=PETS, draft=draft)
        for draft in (True, False)
    ]
    assert gk.generate(model, tokenizer, "Hi", both[0]) == gk.generate(model, tokenizer, "Hi", both[1])


def test_a_setting_that_only_transformers_has_still_applies(tokenizer):
    model = typing(tokenizer, "1111")
    model.generation_config.no_repeat_ngram_size = 2
    result = gk.generate(model, tokenizer, ":", gk.SamplingParams(temperature=0, regex="[12]{3}"))
    assert result.text == "112"


@pytest.mark.parametrize("fields", [{"num_beams": 3, "n": 2}, {"lookahead_candidates": 2}])
def test_the_searches_report_the_models_own_logprobs(model, tokenizer, fields):
    params = gk.SamplingParams(
        max_new_tokens=5, temperature=0, regex="[a-c]+", repetition_penalty=1.3, **fields
    )
    results = gk.generate(model, tokenizer, "Hi", params)
    for result in results if params.n > 1 else [results]:
        logits = model(torch.tensor([tokenizer.encode("Hi") + result.token_ids[:-1]])).logits[0]
        expected = logits.log_softmax(1)[range(len(logits)), result.token_ids].tolist()
        assert result.logprobs == pytest.approx(expected, abs=1e-4) and result.passes >= len(expected)


@pytest.mark.parametrize("draft", [True, False])
@pytest.mark.parametrize(
    ("value", "lacking", "pointers"),
    [
        ({"a/b": [1, 23456]}, 2, ["/a~1b/1"]),
        ({"a": [1, 2, 3, 4]}, 2, ["/a"]),
        ({"a": "one two three four"}, 2, ["/a"]),
        ({"a": 1, "b": 2}, 4, [""]),
        ({"a": 1, "b": 2}, 0, []),
    ],
)
def test_shortened_names_what_the_budget_shaped(tokenizer, value, lacking, pointers, draft):
    text = json.dumps(value)
    params = gk.SamplingParams(
        temperature=0, max_new_tokens=len(tokenizer.encode(text)) + 1 - lacking, draft=draft
    )
    result = gk.generate(typing(tokenizer, text), tokenizer, ":", params, grammar={"type": "object"})
    assert result.shortened[:1] == pointers


@pytest.mark.parametrize("num_beams", [1, 2])
def test_a_forced_first_token_comes_before_the_grammar(t5_tokenizer, num_beams):
    model, compiled = tiny_t5(32128), gk.compile(gk.Grammar.from_choices(["yes", "no"]), t5_tokenizer)
    model.generation_config.forced_bos_token_id = 32099
    for answer in ("yes", "no"):
        [token] = t5_tokenizer.encode(answer, add_special_tokens=False)
        params = gk.SamplingParams(
            temperature=0, max_new_tokens=4, logit_bias={token: 100}, num_beams=num_beams
        )
        assert gk.generate(model, t5_tokenizer, "Hi", params, grammar=compiled).parsed == answer
        ids, hook = t5_tokenizer("Hi", return_tensors="pt"), compiled.logits_processor(4)
        output = model.generate(
            **ids, max_new_tokens=4, sequence_bias=[[[token], 100.0]], logits_processor=[hook]
        )
        assert output[0, 1:].tolist() == [32099, token, t5_tokenizer.eos_token_id]


@pytest.mark.parametrize("draft", [True, False])
def test_a_models_stop_strings_and_prompt_lookup(tokenizer, draft):
    model = typing(tokenizer, " one two one two three")
    model.generation_config.update(stop_strings=["three"], prompt_lookup_num_tokens=3)
    params = {"temperature": 0, "draft": draft, "max_new_tokens": 9}
    assert gk.generate(model, tokenizer, ":", gk.SamplingParams(**params)).text == " one two one two "
    assert gk.generate(model, tokenizer, ":", gk.SamplingParams(**params, stop="o o")).text == " one tw"
    assert gk.generate(model, tokenizer, ":", gk.SamplingParams(**params, regex=".*")).parsed.endswith(
        "three"
    )


def test_a_hook_that_was_never_called_says_so(tokenizer, caplog):
    gk.compile(bool, tokenizer).logits_processor()
    assert "never called" in caplog.text and "paged" in caplog.text


def test_images_reach_the_model(tokenizer):
    image_module = pytest.importorskip("PIL.Image")
    template = (
        "{% for p in messages[0].content %}{{ p.text if p.type == 'text' else '<repo_name>' }}{% endfor %}"
    )
    images = transformers.CLIPImageProcessor(size={"shortest_edge": 8}, crop_size={"height": 8, "width": 8})
    processor = transformers.LlavaProcessor(
        images, tokenizer, 4, "default", template, image_token="<repo_name>", num_additional_image_tokens=1
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlavaConfig(
        vision_config=transformers.CLIPVisionConfig(**sizes, image_size=8, patch_size=4),
        text_config=tiny_family("llama", len(tokenizer)).config,
        image_token_index=tokenizer.convert_tokens_to_ids("<repo_name>"),
    )
    model = transformers.LlavaForConditionalGeneration(config).eval()
    parts = [
        {"type": "image", "image": image_module.new("RGB", (8, 8), colour)} for colour in ("red", "blue")
    ]
    chats = [[{"role": "user", "content": [part, {"type": "text", "text": "Hi"}]}] for part in parts]
    params = gk.SamplingParams(temperature=0, regex="[a-z]{3}")
    results = gk.generate(model, processor, chats, params)
    for chat, result in zip(chats, results, strict=True):
        inputs = processor.apply_chat_template(chat, tokenize=True, return_dict=True, return_tensors="pt")
        expected = model(**inputs).logits[0, -1].log_softmax(0)[result.token_ids[0]]
        assert result.logprobs[0] == pytest.approx(expected.item(), abs=1e-4)
    assert results[0].logprobs != results[1].logprobs
    assert gk.ask(model, processor, [chats[0], "Hi"], {"const": 7}, think=True, max_new_tokens=20) == [7, 7]
    with pytest.raises(ValueError, match="holds 'image', which a tokenizer would drop"):
        gk.generate(model, tokenizer, chats[0], params)
