"""mlx-lm, ONNX Runtime GenAI and fastokens, with a real model. Run by `run.sh others`."""

import json
import re
import subprocess
import sys

import jsonschema
import manual
import mlx.core as mx
import mlx_lm
import pytest
from mlx_lm.generate import BatchGenerator
from mlx_lm.models import llama
from mlx_lm.sample_utils import make_logits_processors, make_sampler

import grammarkit as gk
from grammarkit.hosts.mlx_lm import LogitsProcessor

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STORY = {
    "type": "object",
    "properties": {"标题": {"type": "string"}, "year": {"type": "integer"}},
    "required": ["标题", "year"],
}


@pytest.fixture(scope="module")
def tokenizer():
    return mlx_lm.load(MODEL, lazy=True)[1]


def random_model(seed, width=49152):
    """MLX is slow on a CPU, and a model that knows nothing leaves all to the grammar."""
    mx.random.seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    return llama.Model(llama.ModelArgs("llama", rms_norm_eps=1e-5, vocab_size=width, **sizes))


def check_story(text):
    jsonschema.validate(json.loads(text), STORY)


def test_the_manual_s_mlx_example(capsys):
    names = manual.run("mlx-lm")
    jsonschema.validate(json.loads(capsys.readouterr().out), names["schema"])


def test_call_after_call_within_the_budget(tokenizer):
    processor, prompt = LogitsProcessor(tokenizer, STORY, max_new_tokens=24), "Go."
    options = {"max_tokens": 24, "sampler": make_sampler(1.0), "logits_processors": [processor]}
    for seed in range(4):
        chunks = list(mlx_lm.stream_generate(random_model(seed), tokenizer, prompt, **options))
        check_story(text := "".join(chunk.text for chunk in chunks))
        assert chunks[-1].finish_reason == "stop"
        prompt += f"{text}<|im_end|>Again." * (seed % 2)


@pytest.mark.parametrize("drafter", [0, 1], ids=["drafts that hold", "drafts that fail"])
@pytest.mark.parametrize("length", [1, 3])
def test_a_draft_model_changes_nothing(tokenizer, drafter, length):
    options = {"max_tokens": 24, "logits_processors": [LogitsProcessor(tokenizer, STORY, 24)]}
    alone = mlx_lm.generate(random_model(0), tokenizer, "Go on.", **options)
    check_story(alone)
    options |= {"draft_model": random_model(drafter), "num_draft_tokens": length}
    for _ in range(2):
        assert mlx_lm.generate(random_model(0), tokenizer, "Go on.", **options) == alone


def test_one_processor_for_a_batch_with_equal_prompts(tokenizer):
    prompts = [tokenizer.encode(prompt) for prompt in ("Go.", "Go.", "Go.", "Go. On", "Another one")]
    options = {"sampler": make_sampler(1.0), "logits_processors": [LogitsProcessor(tokenizer, STORY, 24)]}
    texts = mlx_lm.batch_generate(random_model(0), tokenizer, prompts, max_tokens=24, **options).texts
    assert len(set(texts)) == 5
    for text in texts:
        check_story(text)


def test_a_prompt_that_is_another_and_a_token_that_the_grammar_allows(tokenizer):
    processor = LogitsProcessor(tokenizer, gk.Grammar.from_regex("[0-9]{4}"), 8)
    prompts, options = [tokenizer.encode("123"[:n]) for n in (1, 2, 3)], {"logits_processors": [processor]}
    texts = mlx_lm.batch_generate(random_model(0), tokenizer, prompts, max_tokens=8, **options).texts
    texts += [mlx_lm.generate(random_model(0), tokenizer, prompt, **options) for prompt in prompts]
    assert [len(text) for text in texts] == [4] * 6


def test_embeddings_need_a_prompt(tokenizer):
    model, processor = random_model(0), LogitsProcessor(tokenizer, STORY, 24)
    options = {"input_embeddings": mx.random.normal((3, 16)), "logits_processors": [processor]}
    with pytest.raises(gk.GrammarkitError, match="as many token ids as there are embeddings"):
        next(mlx_lm.stream_generate(model, tokenizer, [], **options))
    check_story(mlx_lm.generate(model, tokenizer, [0, 0, 0], **options))


def test_a_later_processor_that_overrules_the_grammar_is_an_error(tokenizer):
    processors = [LogitsProcessor(tokenizer, STORY), lambda tokens, logits: -mx.clip(logits, -9, 9)]
    with pytest.raises(gk.GrammarkitError, match="put this processor last"):
        mlx_lm.generate(random_model(0), tokenizer, "Go.", logits_processors=processors)


def test_a_composed_grammar_in_a_loop_of_one_s_own(tokenizer):
    parts = gk.Grammar.from_text(until="{").named("why") + gk.Grammar.from_json_schema(STORY).named("story")
    processor, tokens = LogitsProcessor(tokenizer, parts, 24), [5]
    while tokens[-1] not in tokenizer.eos_token_ids:
        tokens.append(processor(mx.array(tokens), mx.random.normal((1, 49152))).argmax().item())
    assert len(tokens) <= 25 and parts.parse(tokenizer.decode(tokens[1:-1])).keys() == {"why", "story"}


def test_a_grammar_for_each_row(tokenizer):
    patterns = ["[0-9]{4}", "(yes|no)!"]
    processors = [[LogitsProcessor(tokenizer, gk.Grammar.from_regex(pattern), 8)] for pattern in patterns]
    batch = BatchGenerator(random_model(0), stop_tokens=[[token] for token in tokenizer.eos_token_ids])
    tokens = {row: [] for row in batch.insert([[5, 6]] * 2, [8, 8], logits_processors=processors)}
    while responses := batch.next_generated():
        for response in responses:
            tokens[response.uid].append(response.token)
    for pattern, written in zip(patterns, tokens.values(), strict=True):
        assert re.fullmatch(pattern, tokenizer.decode(written[:-1]))


def test_a_model_with_fewer_ids_and_a_ban_on_all_that_is_allowed(tokenizer):
    (x,) = tokenizer.encode("x")
    processors = [
        *make_logits_processors({x: -mx.inf}),
        LogitsProcessor(tokenizer, gk.Grammar.from_regex("x-{6}"), 8),
    ]
    assert mlx_lm.generate(random_model(0, 300), tokenizer, [5, 6], logits_processors=processors) == "x------"


def test_a_limit_is_raised(tokenizer):
    rules = "".join(f'x{count} ::= "a" x{count} "{count}" | "ab"\n' for count in range(4))
    grammar = gk.Grammar.from_ebnf(f"root ::= x0 | x1 | x2 | x3\n{rules}", limits=gk.Limits(threads=2))
    with pytest.raises(gk.LimitError):
        mlx_lm.generate(
            random_model(0), tokenizer, "Go.", logits_processors=[LogitsProcessor(tokenizer, grammar)]
        )


def test_the_manual_s_onnx_recipe(monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    source = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    flags = ["-i", source, "-o", "model", "-p", "fp32", "-e", "cpu", "--extra_options", "hf_token=false"]
    subprocess.run(
        [sys.executable, "-m", "onnxruntime_genai.models.builder", *flags], cwd=tmp_path, check=True
    )
    monkeypatch.chdir(tmp_path)
    names = manual.run("ONNX Runtime GenAI")
    jsonschema.validate(json.loads(capsys.readouterr().out), names["schema"])


def test_fastokens_gives_the_same_vocabulary():
    import fastokens
    from transformers import AutoTokenizer

    usual = gk.Vocabulary.from_tokenizer(AutoTokenizer.from_pretrained(MODEL))
    fastokens.patch_transformers()
    try:
        patched = AutoTokenizer.from_pretrained(MODEL)
        assert type(patched.backend_tokenizer).__module__.startswith("fastokens")
        fast = gk.compile(gk.Grammar.from_regex("Paint it red!"), patched)
    finally:
        fastokens.unpatch_transformers()
    assert all(fast.vocabulary.token_bytes(token) == usual.token_bytes(token) for token in range(len(usual)))
    assert fast.vocabulary.special_tokens == usual.special_tokens
    assert fast.matcher().forced_tokens() == patched.encode("Paint it red!")
