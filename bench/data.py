"""The schemas and vocabularies that the benchmarks read."""

import importlib
import itertools
import json
import lzma
import random
from pathlib import Path


def read_rows(path, limit=None):
    """Rows `{id, schema, tests}` from a .jsonl or .jsonl.xz file, or from MaskBench's own folder."""
    path = Path(path)
    if path.is_dir():
        files = sorted(path.rglob("*.json"))
        random.Random(0).shuffle(files)  # so that any prefix is a fair sample
        return [{"tests": [], **json.loads(file.read_bytes()), "id": file.stem} for file in files[:limit]]
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in itertools.islice(lines, limit)]


def llama_encoding(version=3):
    """The tiktoken `Encoding` of Llama 3 or 4 and its stop ids, from Meta's `llama-models` package."""
    tokenizer = importlib.import_module(f"llama_models.llama{version}.tokenizer").Tokenizer.get_instance()
    return tokenizer.model, tokenizer.stop_tokens


def llama_vocabulary(**options):
    """Llama 3's encoding, and a new `Vocabulary` of it with one end id."""
    import grammarkit

    encoding, stop_ids = llama_encoding()
    return encoding, grammarkit.Vocabulary.from_tokenizer(encoding, eos_token_ids=stop_ids[:1], **options)
