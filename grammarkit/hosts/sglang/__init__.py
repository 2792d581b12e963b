"""The plug-in for SGLang. It adds a choice, `--grammar-backend grammarkit`, and changes no other.

It works with `--reasoning-parser`, its answer frames and `--enable-strict-thinking`. Of the
`--constrained-json-*` flags, only `disable-any-whitespace` is read.
"""

from typing import Any

_NAME = "grammarkit"


def register() -> None:
    """The `sglang.srt.plugins` entry point."""
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.plugins.hook_registry import HookRegistry
    from sglang.srt.server_args import add_grammar_backend_choices

    register_grammar_backend(_NAME, _create_backend)
    add_grammar_backend_choices([_NAME])
    HookRegistry.register(
        "sglang.srt.managers.tokenizer_manager.TokenizerManager.config_value", _pass_for_xgrammar
    )


def _pass_for_xgrammar(value: Any, manager: Any, name: str) -> str | None:
    """The chat route writes some tool grammars only for "xgrammar", and else leaves the calls free."""
    return "xgrammar" if name == "grammar_backend" and value == _NAME else None


def _create_backend(server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: set[int] | None) -> Any:
    from grammarkit.hosts.sglang._backend import create_backend

    return create_backend(tokenizer, vocab_size, eos_token_ids)
