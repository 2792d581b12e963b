"""llama-cpp-python with a real GGUF model. Run by `run.sh llama_cpp`."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files

import jsonschema
import manual
import pytest
import torch
from huggingface_hub import snapshot_download
from llama_cpp import Llama
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

import grammarkit as gk
from grammarkit.hosts.llama_cpp import LogitsProcessor, vocabulary

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ASK = [{"role": "user", "content": "Tell a long story about Alice, in JSON."}]
STORY = {
    "type": "object",
    "properties": {"标题": {"type": "string"}, "story": {"type": "string"}, "year": {"type": "integer"}},
    "required": ["标题", "story", "year"],
}


def convert(source, folder):
    path = folder / "model.gguf"
    command = [sys.executable, os.environ["GGUF_CONVERTER"], source, "--outtype", "q8_0", "--outfile", path]
    subprocess.run(command, check=True)
    return path


def load(path):
    return Llama(str(path), n_ctx=128, n_threads=1, n_threads_batch=1, verbose=False)


@pytest.fixture(scope="module")
def gguf(tmp_path_factory):
    source = snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    return convert(source, tmp_path_factory.mktemp("gguf"))


@pytest.fixture(scope="module")
def llama(gguf):
    return load(gguf)


def test_the_vocabulary_is_the_tokenizer_s_less_what_the_host_would_lose(llama):
    ours, reference = vocabulary(llama), gk.Vocabulary.from_tokenizer(AutoTokenizer.from_pretrained(MODEL))
    assert ours is vocabulary(llama)
    assert len(ours) == len(reference)
    assert {0, 2} <= set(ours.eos_token_ids)
    assert ours.special_tokens["<|im_start|>"] == 1
    for token in range(len(ours)):
        expected = reference.token_bytes(token)
        assert ours.token_bytes(token) == (expected if llama.detokenize([token]) == expected else None)


def test_one_processor_serves_call_after_call_within_the_budget(llama):
    with LogitsProcessor(llama, STORY, max_new_tokens=32) as processor:
        for seed in range(4):
            reply = llama.create_chat_completion(
                ASK, max_tokens=32, temperature=0.5 * seed, seed=seed, logits_processor=[processor]
            )
            assert reply["choices"][0]["finish_reason"] == "stop"
            jsonschema.validate(json.loads(reply["choices"][0]["message"]["content"]), STORY)


def test_streaming_up_to_the_end_of_the_context(llama):
    with LogitsProcessor(llama, STORY, max_new_tokens=500) as processor:
        chunks = llama("Alice " * 95, max_tokens=500, stream=True, seed=0, logits_processor=[processor])
        jsonschema.validate(json.loads("".join(chunk["choices"][0]["text"] for chunk in chunks)), STORY)


def test_long_runs_of_one_character_survive_detokenizing(llama):
    compiled = gk.compile(gk.Grammar.from_regex("-{70}"), vocabulary(llama))
    with LogitsProcessor(llama, compiled, max_new_tokens=compiled.min_tokens) as processor:
        assert llama("A rule:", max_tokens=70, logits_processor=[processor])["choices"][0]["text"] == "-" * 70


def test_a_sentencepiece_model_neither_gains_nor_loses_a_first_space(tmp_path):
    """Mistral's tokenizer, under random weights."""
    torch.manual_seed(0)
    config = LlamaConfig(hidden_size=64, intermediate_size=64, num_hidden_layers=1, num_attention_heads=2)
    LlamaForCausalLM(config).save_pretrained(tmp_path)
    shutil.copy(files("mistral_common") / "data/tokenizer.model.v1", tmp_path / "tokenizer.model")
    llama = load(convert(tmp_path, tmp_path))
    for pattern in ("[a-z]+ 鱻", " [a-z]+"):
        with LogitsProcessor(llama, gk.Grammar.from_regex(pattern), max_new_tokens=12) as processor:
            for seed in range(10):
                reply = llama("Hi", max_tokens=12, seed=seed, logits_processor=[processor])
                assert re.fullmatch(pattern, reply["choices"][0]["text"])


def test_a_fault_ends_the_output_and_is_raised(llama):
    def sabotage(input_ids, scores):
        scores[llama.tokenize(b"x", add_bos=False)] = 1e4 if len(input_ids) == 3 else -1e4
        return scores

    digits = gk.Grammar.from_regex("[0-9]{9}")
    with pytest.raises(gk.GrammarkitError, match="forbids"), LogitsProcessor(llama, digits) as processor:
        reply = llama([504], max_tokens=20, temperature=0, logits_processor=[processor, sabotage])
    assert re.fullmatch("[0-9]{2}x", reply["choices"][0]["text"])


@pytest.mark.parametrize("bias", [{}, {504: 1.0}])
def test_a_logit_bias_is_refused_and_never_drops_the_grammar(llama, bias):
    options = {"max_tokens": 2, "logit_bias": bias}
    with pytest.raises(gk.GrammarkitError, match="logit_bias"):
        llama.create_chat_completion(ASK, logits_processor=[LogitsProcessor(llama, STORY)], **options)
    assert llama("Hi", **options)["choices"]


def test_special_tokens_that_the_host_drops_are_warned_of_and_kept(llama):
    parts = [{"type": "token", "token": "<|im_start|>"}, {"type": "const_string", "value": "hi"}]
    grammar = gk.Grammar.from_structural_tag({"format": {"type": "sequence", "elements": parts}})
    with pytest.warns(UserWarning, match="im_start"), LogitsProcessor(llama, grammar) as processor:
        reply = llama("Say", max_tokens=8, logits_processor=[processor])
    assert (reply["choices"][0]["text"], processor.text) == ("hi", "<|im_start|>hi")


def test_the_manual_s_example(gguf, monkeypatch, capsys):
    monkeypatch.chdir(gguf.parent)
    names = manual.run("llama-cpp-python")
    jsonschema.validate(json.loads(capsys.readouterr().out), names["schema"])
