"""Tells the families of tokenizers apart by their methods, so that no library has to be imported."""

import json
import os
from pathlib import Path
from typing import Any

from grammarkit.errors import UnsupportedError
from grammarkit.vocabulary.readers.huggingface import read_tokenizers
from grammarkit.vocabulary.readers.sentencepiece import read_sentencepiece
from grammarkit.vocabulary.readers.tiktoken import (
    is_tiktoken,
    read_tekken,
    read_tiktoken,
    read_tiktoken_wrapper,
)
from grammarkit.vocabulary.table import TokenTable, end_ids_with


def read_tokenizer(tokenizer: Any) -> TokenTable:
    """Read anything that `Vocabulary.from_tokenizer` takes."""
    if isinstance(tokenizer, str | os.PathLike):
        name = os.fspath(tokenizer)
        return _read_file(Path(name)) if os.path.isfile(name) else _read_pretrained(name)
    tokenizer = _unwrap_mistral(tokenizer)
    if hasattr(tokenizer, "id_to_byte_piece"):
        return read_tekken(tokenizer)
    if is_tiktoken(tokenizer):
        return read_tiktoken(tokenizer)
    if hasattr(tokenizer, "serialized_model_proto"):
        return read_sentencepiece(tokenizer)
    if hasattr(tokenizer, "get_added_tokens_decoder"):
        return read_tokenizers(tokenizer)
    if hasattr(tokenizer, "all_special_ids"):
        return _read_transformers(tokenizer)
    if table := read_tiktoken_wrapper(tokenizer):
        return table._replace(
            eos_token_ids=end_ids_with(getattr(tokenizer, "eos_token_id", None), table.special_tokens)
        )
    raise TypeError(
        f"{type(tokenizer).__name__} is not a tokenizer that grammarkit reads: pass a transformers or "
        "tokenizers tokenizer, a hub name, folder or tokenizer.json, a tiktoken Encoding, a SentencePiece "
        "processor, a mistral-common tokenizer, or a Vocabulary made from the bytes of each token"
    )


def _unwrap_mistral(tokenizer: Any) -> Any:
    """What does the work inside mistral-common's layers, which transformers and vLLM wrap once more."""
    inner = getattr(tokenizer, "tokenizer", tokenizer)
    if hasattr(inner, "instruct_tokenizer"):
        inner = inner.instruct_tokenizer.tokenizer
    if not type(inner).__module__.startswith("mistral_common."):
        return tokenizer
    return inner if hasattr(inner, "id_to_byte_piece") else inner._model


def _read_transformers(tokenizer: Any) -> TokenTable:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    table = read_tiktoken_wrapper(tokenizer) if backend is None else read_tokenizers(backend)
    if table is None:
        raise UnsupportedError(
            f"{type(tokenizer).__name__} decodes with code of its own, so its tokens' bytes are unknown",
            hint="load the model's fast tokenizer, or pass Vocabulary(bytes_of_each_token, eos_token_ids)",
        )
    named = dict(zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True))
    return table._replace(
        special_tokens=table.special_tokens | {name: id_ for name, id_ in named.items() if id_ is not None},
        eos_token_ids=end_ids_with(tokenizer.eos_token_id, table.special_tokens),
    )


def _read_file(path: Path) -> TokenTable:
    import tokenizers

    try:
        tokenizer = tokenizers.Tokenizer.from_str(path.read_text(encoding="utf-8-sig"))
    except OSError:
        raise
    except Exception as error:  # The library has no narrower class.
        raise ValueError(
            f"{path} is not a tokenizer.json ({error}): pass the model's folder, or a loaded tokenizer"
        ) from None
    return _with_configured_ends(read_tokenizers(tokenizer), path.with_name("generation_config.json"))


def _read_pretrained(name: str) -> TokenTable:
    try:
        from transformers import AutoTokenizer
        from transformers.utils.hub import cached_file
    except ImportError as error:
        raise ImportError(
            f"loading the tokenizer {name!r} by name or folder needs transformers: "
            "install grammarkit's `transformers` extra, or pass a tokenizer object"
        ) from error
    table = read_tokenizer(AutoTokenizer.from_pretrained(name))
    config = cached_file(name, "generation_config.json", _raise_exceptions_for_missing_entries=False)
    return _with_configured_ends(table, Path(config)) if config else table


def _with_configured_ends(table: TokenTable, config: Path) -> TokenTable:
    """Adds the ids at which `generate` stops, which the tokenizer does not know."""
    ids = json.loads(config.read_bytes()).get("eos_token_id") if config.is_file() else None
    return table._replace(
        eos_token_ids=[*table.eos_token_ids, *([ids] if isinstance(ids, int) else ids or ())]
    )
