"""Real tokenizers of each family, loaded by their makers' code, with that code's own encode and decode."""

import base64
import importlib.util
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import pytest

import grammarkit as gk

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
T5 = "google-t5/t5-small"


@dataclass
class RealTokenizer:
    tokenizer: object
    encode: Callable[[str], list[int]]
    decode: Callable[[list[int]], str]

    @cached_property
    def vocabulary(self):
        return gk.Vocabulary.from_tokenizer(self.tokenizer)


def package_file(package, path):
    """A data file of a package that may be installed without its dependencies."""
    spec = importlib.util.find_spec(package)
    if spec is None:
        pytest.skip(f"needs `pip install --no-deps {package.replace('_', '-')}`")
    return Path(spec.submodule_search_locations[0], path)


def from_transformers(tokenizer):
    return RealTokenizer(
        tokenizer,
        lambda text: tokenizer.encode(text, add_special_tokens=False),
        lambda ids: tokenizer.decode(ids, clean_up_tokenization_spaces=False),
    )


def from_hub(name):
    return from_transformers(pytest.importorskip("transformers").AutoTokenizer.from_pretrained(name))


def from_tiktoken(encoding):
    return RealTokenizer(encoding, encoding.encode_ordinary, encoding.decode)


def llama(version):
    return from_tiktoken(
        pytest.importorskip(f"llama_models.llama{version}.tokenizer").Tokenizer.get_instance().model
    )


def qwen():
    tiktoken = pytest.importorskip("tiktoken")
    lines = package_file("dashscope", "resources/qwen.tiktoken").read_bytes().splitlines()
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}
    # Any pattern serves here. The gap in the special ids is on purpose.
    pattern = r" ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+|\s+"
    special = {"<|endoftext|>": 151643, "<|im_end|>": 151645}
    return from_tiktoken(
        tiktoken.Encoding("qwen", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special)
    )


def mistral_sentencepiece(file):
    return from_sentencepiece(package_file("mistral_common", f"data/{file}"))


def t5_sentencepiece():
    return from_sentencepiece(pytest.importorskip("huggingface_hub").hf_hub_download(T5, "spiece.model"))


def from_sentencepiece(path):
    processor = pytest.importorskip("sentencepiece").SentencePieceProcessor(model_file=str(path))
    return RealTokenizer(processor, processor.encode, processor.decode)


def mistral_transformers():
    pytest.importorskip("google.protobuf")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(
            package_file("mistral_common", "data/tokenizer.model.v1"), Path(folder, "tokenizer.model")
        )
        return from_transformers(pytest.importorskip("transformers").LlamaTokenizer.from_pretrained(folder))


def tekken():
    module = pytest.importorskip("mistral_common.tokens.tokenizers.tekken")
    tokenizer = module.Tekkenizer.from_file(package_file("mistral_common", "data/tekken_240911.json"))
    return RealTokenizer(
        tokenizer, lambda text: tokenizer.encode(text, bos=False, eos=False), tokenizer.decode
    )


LOADERS = {
    "gpt2": lambda: from_hub(GPT2),
    "smollm2": lambda: from_hub(SMOLLM2),
    "t5": lambda: from_hub(T5),
    "t5-sentencepiece": t5_sentencepiece,
    "llama3": lambda: llama(3),
    "llama4": lambda: llama(4),
    "qwen": qwen,
    "mistral-v1": lambda: mistral_sentencepiece("tokenizer.model.v1"),
    "mistral-v7": lambda: mistral_sentencepiece("mistral_instruct_tokenizer_241114.model.v7"),
    "mistral-transformers": mistral_transformers,
    "tekken": tekken,
}


@cache
def real(name):
    return LOADERS[name]()
