"""`choose`, against plain passes over one sequence at a time."""

import math

import pytest
import torch

import grammarkit as gk
from grammarkit.decoding.answers.forms import form_of, without_list
from grammarkit.decoding.transformers.endings import score_endings
from tests.generation.support import tiny_family, tiny_llama, tiny_t5

LABELS = ["good", "bad", "bad enough"]


@pytest.mark.parametrize("family", ["llama", "gpt2", "window", "mamba", "t5"])
def test_scores_are_those_of_each_sequence_alone(family):
    model = tiny_t5(50) if family == "t5" else tiny_family(family, 50)
    long = torch.randint(3, 50, (520 if family in ("llama", "gpt2") else 9,)).tolist()
    prompts = [[5], [5, 6, 7], [5, 6, 8], long, [*long[:-3], 4, 4, 4], [9, 9], long[1:500], long[2:500]]
    endings, closers = [[6], [6, 7, 3], [6, 4], [10]], [1, 2]

    def alone(prompt, ending):
        inputs = {"input_ids": torch.tensor([prompt + ending])}
        if family == "t5":
            inputs = {"input_ids": torch.tensor([prompt]), "decoder_input_ids": torch.tensor([[0, *ending]])}
        logprobs = model(**inputs).logits[0, -len(ending) - 1 :].log_softmax(1)
        return (logprobs[range(len(ending)), ending].sum() + logprobs[-1, closers].logsumexp(0)).item()

    expected = [alone(prompt, ending) for prompt in prompts for ending in endings]
    assert list(score_endings(model, prompts, endings, closers)) == pytest.approx(expected, abs=1e-3)


def test_one_pass_gives_probabilities_that_no_batch_changes(tokenizer):
    model, passes = tiny_llama(len(tokenizer)), []
    model.register_forward_hook(lambda *_: passes.append(1))
    prompts = [
        f"Rate it. Labels: good, bad, bad enough\nReview: {text}" for text in ("fine", "no good at all")
    ]
    choice = gk.choose(model, tokenizer, prompts[0], LABELS)
    assert len(passes) == 1 and list(choice.probabilities) == LABELS
    assert choice.probabilities[choice.label] == max(choice.probabilities.values())
    assert sum(choice.probabilities.values()) == pytest.approx(1)
    [first, _] = gk.choose(model, tokenizer, [[{"role": "user", "content": prompts[0]}], prompts[1]], LABELS)
    assert first.probabilities == pytest.approx(choice.probabilities, abs=1e-4)
    assert gk.choose(model, tokenizer, [], LABELS) == []


def test_a_bias_is_taken_out(tokenizer):
    model = tiny_llama(len(tokenizer))
    prompts, options = ["Review: fine", "Review: awful"], [False, True, "batch"]

    def log_odds():
        choices = [gk.choose(model, tokenizer, prompts, ["good", "bad"], calibrate=one)[0] for one in options]
        return torch.tensor(
            [math.log(one.probabilities["good"] / one.probabilities["bad"]) for one in choices]
        )

    def favour_good(module, arguments, logits):
        logits[..., tokenizer.encode("good")] += 1

    before = log_odds()
    model.lm_head.register_forward_hook(favour_good)
    assert (log_odds() - before).tolist() == pytest.approx([1, 0.1, 0], abs=0.01)


def test_an_encoder_decoder(t5_tokenizer):
    assert gk.choose(tiny_t5(32128), t5_tokenizer, "Is it good or bad?", LABELS).label in LABELS


@pytest.mark.parametrize(
    ("prompt", "form", "unlisted"),
    [
        (
            "Rate it. The labels:\n1. Good\n2. Bad\nReview: good, I say.\nMore of it.\nWhich?",
            "Rate it. The labels:\n1. Good\n2. Bad\nReview:",
            "Rate it.\nReview: good, I say.\nMore of it.\nWhich?",
        ),
        ("Text: I loved it\nWhich is it?", "Text:\nWhich is it?", None),
        ("I loved it. Is that good or bad?", "good or bad", None),
        ("Classify as good or bad: I loved it", "good or bad", None),
        (
            "Pick one of: 'good', 'bad'.\n\nDid I love it?",
            "Pick one of: 'good', 'bad",
            "Pick one of:\n\nDid I love it?",
        ),
        ("I loved it. The verdict is:", "The verdict is:", None),
        ("Is ice cold?", "", None),
        ("Which?\ngood) 12\nbad) two", "", None),
    ],
)
def test_a_form_holds_nothing_of_its_case(prompt, form, unlisted):
    assert form_of(prompt, ["good", "bad"]) == form
    assert without_list(prompt, ["good", "bad"]) == (unlisted or prompt)


@pytest.mark.parametrize(
    ("prompt", "labels", "options", "message"),
    [
        (["a", " a" * 80], LABELS, {}, "context length is 64"),
        ("a", [], {}, "labels is empty"),
        ("a", ["a", " "], {}, "label 1 is empty"),
        ("a", ["a", "b", "a"], {}, "'a' is repeated"),
        ("a", "ab", {}, "a list of strings"),
        ("a", ["a", 1], {}, "label 1 is 1"),
        ("a", LABELS, {"calibrate": "batch"}, "needs many prompts"),
        ("a", LABELS, {"calibrate": "yes"}, "calibrate takes"),
    ],
)
def test_a_bad_request_is_refused_before_any_model_work(tokenizer, prompt, labels, options, message):
    model = tiny_llama(len(tokenizer), context=64)
    model.register_forward_pre_hook(lambda *_: pytest.fail("the model ran"))
    with pytest.raises((ValueError, TypeError), match=message):
        gk.choose(model, tokenizer, prompt, labels, **options)
