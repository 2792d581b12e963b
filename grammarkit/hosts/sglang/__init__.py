"""The plug-in for SGLang. It adds a choice, `--grammar-backend grammarkit`, and changes nothing else."""

from typing import Any

_NAME = "grammarkit"


def register() -> None:
    """The `sglang.srt.plugins` entry point."""
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.server_args import add_grammar_backend_choices

    register_grammar_backend(_NAME, _create_backend)
    add_grammar_backend_choices([_NAME])


def _create_backend(server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: set[int] | None) -> Any:
    from grammarkit.hosts.sglang._backend import create_backend

    return create_backend(tokenizer, vocab_size, eos_token_ids)
