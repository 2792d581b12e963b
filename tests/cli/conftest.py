import io
import sys
from typing import NamedTuple

import pytest

from grammarkit.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in a fresh working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def cli(write, capsys, monkeypatch):
    """Runs a command line in this process, in the folder of `write`."""

    def cli(*argv, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        try:
            status = main(argv)
        except SystemExit as exit:
            status = exit.code
        return Outcome(status, *capsys.readouterr())

    return cli


@pytest.fixture
def terminal(capsys, monkeypatch):
    """Call it to have standard output pass for a terminal."""
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    return lambda: monkeypatch.setattr(sys.stdout, "isatty", lambda: True)


@pytest.fixture(scope="session")
def small_tokenizer(tmp_path_factory):
    """The folder of a byte-level tokenizer that has only these tokens, so no `{`."""
    tokenizers = pytest.importorskip("tokenizers")
    transformers = pytest.importorskip("transformers")
    tokens = ["<end>", *"abnosye!()", "ye", "yes", "no", "a!", "aa"]
    model = tokenizers.models.BPE({token: index for index, token in enumerate(tokens)}, [])
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    folder = tmp_path_factory.mktemp("tokenizer")
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>").save_pretrained(
        folder
    )
    return str(folder)
