import pytest

pytest.importorskip("torch")
pytest.importorskip("transformers")

from tests.generation.support import CHAT_MODEL, load_tokenizer, tiny_llama


@pytest.fixture(scope="session")
def tokenizer():
    return load_tokenizer(CHAT_MODEL)


@pytest.fixture(scope="session")
def t5_tokenizer():
    return load_tokenizer("google/flan-t5-small")


@pytest.fixture(scope="session")
def model(tokenizer):
    """Its weights are random, so it never closes a string or ends an output of its own accord."""
    return tiny_llama(len(tokenizer))
