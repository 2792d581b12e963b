"""Tells the families of tokenizers apart by their methods, so that no library has to be imported."""

import json
import os
from pathlib import Path
from typing import Any

from grammarkit.errors import UnsupportedError
from grammarkit.vocabulary.readers.huggingface import read_tokenizers
from grammarkit.vocabulary.readers.sentencepiece import read_sentencepiece
from grammarkit.vocabulary.readers.tiktoken import read_tekken, read_tiktoken
from grammarkit.vocabulary.table import TokenTable


def read_tokenizer(tokenizer: Any) -> TokenTable:
    """Read anything that `Vocabulary.from_tokenizer` takes."""
    if isinstance(tokenizer, str | os.PathLike):
        return _read_pretrained(os.fspath(tokenizer))
    tokenizer = _unwrap_mistral(tokenizer)
    if hasattr(tokenizer, "id_to_byte_piece"):
        return read_tekken(tokenizer)
    if hasattr(tokenizer, "decode_single_token_bytes"):
        return read_tiktoken(tokenizer)
    if hasattr(tokenizer, "serialized_model_proto"):
        return read_sentencepiece(tokenizer)
    if hasattr(tokenizer, "get_added_tokens_decoder"):
        return read_tokenizers(tokenizer)
    if hasattr(tokenizer, "all_special_ids"):
        return _read_transformers(tokenizer)
    raise TypeError(
        f"{type(tokenizer).__name__} is not a tokenizer that grammarkit reads: pass a transformers or "
        "tokenizers tokenizer, a hub name or folder, a tiktoken Encoding, a SentencePiece processor, a "
        "mistral-common tokenizer, or a Vocabulary made from the bytes of each token"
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
    if backend is None:
        raise UnsupportedError(
            f"{type(tokenizer).__name__} decodes with code of its own, so its tokens' bytes are unknown",
            hint="load the model's fast tokenizer, or pass Vocabulary(bytes_of_each_token, eos_token_ids)",
        )
    table = read_tokenizers(backend)
    named = dict(zip(tokenizer.all_special_tokens, tokenizer.all_special_ids, strict=True))
    eos = tokenizer.eos_token_id
    return table._replace(
        special_tokens=table.special_tokens | {name: id_ for name, id_ in named.items() if id_ is not None},
        eos_token_ids=table.eos_token_ids if eos is None else [eos],
    )


def _read_pretrained(name: str) -> TokenTable:
    try:
        from transformers import AutoTokenizer
    except ImportError as error:
        raise ImportError(
            f"loading the tokenizer {name!r} by name or folder needs transformers: "
            "install grammarkit's `transformers` extra, or pass a tokenizer object"
        ) from error
    table = read_tokenizer(AutoTokenizer.from_pretrained(name))
    return table._replace(eos_token_ids=[*table.eos_token_ids, *_configured_end_ids(name)])


def _configured_end_ids(name: str) -> list[int]:
    """The ids at which `generate` stops, which the tokenizer does not know."""
    from transformers.utils.hub import cached_file

    path = cached_file(name, "generation_config.json", _raise_exceptions_for_missing_entries=False)
    ids = json.loads(Path(path).read_bytes()).get("eos_token_id") if path else None
    return [ids] if isinstance(ids, int) else list(ids or ())
