"""Structured generation: a language model writes only what a schema, regex or grammar allows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from grammarkit.errors import GrammarError, GrammarkitError, GrammarWarning, LimitError, UnsupportedError
from grammarkit.limits import Limits

if TYPE_CHECKING:
    from grammarkit.compiled import CompiledGrammar, compile
    from grammarkit.decoding import (
        Choice,
        Generation,
        SamplingParams,
        ValueReader,
        ask,
        ask_stream,
        choose,
        generate,
    )
    from grammarkit.grammar import Grammar
    from grammarkit.hosts.transformers import logits_processor
    from grammarkit.masking import allocate_bitmask, apply_bitmask, fill_bitmasks
    from grammarkit.matcher import Matcher
    from grammarkit.schema.python_types.quote import Quote
    from grammarkit.tags.calls import ToolCall, ToolReply, parse_tool_calls
    from grammarkit.vocabulary import Vocabulary

__version__ = "0.1.0"

__all__ = [
    "Choice",
    "CompiledGrammar",
    "Generation",
    "Grammar",
    "GrammarError",
    "GrammarWarning",
    "GrammarkitError",
    "LimitError",
    "Limits",
    "Matcher",
    "Quote",
    "SamplingParams",
    "ToolCall",
    "ToolReply",
    "UnsupportedError",
    "ValueReader",
    "Vocabulary",
    "allocate_bitmask",
    "apply_bitmask",
    "ask",
    "ask_stream",
    "choose",
    "compile",
    "fill_bitmasks",
    "generate",
    "logits_processor",
    "parse_tool_calls",
]

# Each name's module is imported when the name is first used, so a program pays only for what it needs.
_MODULE_OF = {
    "Choice": "decoding",
    "CompiledGrammar": "compiled",
    "Generation": "decoding",
    "Grammar": "grammar",
    "Matcher": "matcher",
    "Quote": "schema.python_types.quote",
    "SamplingParams": "decoding",
    "ToolCall": "tags.calls",
    "ToolReply": "tags.calls",
    "ValueReader": "decoding",
    "Vocabulary": "vocabulary",
    "allocate_bitmask": "masking",
    "apply_bitmask": "masking",
    "ask": "decoding",
    "ask_stream": "decoding",
    "choose": "decoding",
    "compile": "compiled",
    "fill_bitmasks": "masking",
    "generate": "decoding",
    "logits_processor": "hosts.transformers",
    "parse_tool_calls": "tags.calls",
}

if not TYPE_CHECKING:  # A type checker that saw this would accept any misspelt name.

    def __getattr__(name: str) -> Any:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
