"""`grammarkit generate`: a model's answer under a grammar. Only the answer goes to standard output."""

from __future__ import annotations

import sys
from argparse import Namespace
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from grammarkit.cli.diagnostics import Diagnostic, Status, usage_error
from grammarkit.cli.inputs import (
    STANDARD_INPUT,
    blaming,
    build_grammar,
    loading,
    open_one_grammar,
    reading,
    warn_if_relaxed,
)
from grammarkit.cli.terminal import as_output
from grammarkit.decoding import SamplingParams
from grammarkit.files import read_text

if TYPE_CHECKING:
    from grammarkit.decoding import Generation


def run(arguments: Namespace) -> Status:
    # All that can be refused quickly comes before the model is loaded.
    params = _sampling_params(arguments)
    if arguments.file == arguments.prompt == "-":
        raise usage_error("the grammar and the prompt cannot both come from standard input")
    places = open_one_grammar(arguments)
    grammar = build_grammar(places, arguments)
    warn_if_relaxed(places, grammar, arguments)
    text = _prompt_text(arguments)
    with loading(f"the model `{arguments.model}`"):
        model, tokenizer = _load_model(arguments.model, arguments.device)
    from grammarkit.decoding import generate

    prompt = _prompt(text, tokenizer, arguments)
    streams = sys.stdout.isatty() and params.n == 1 and params.num_beams == 1
    try:
        with blaming(places):
            result = generate(
                model, tokenizer, prompt, params, grammar=grammar, on_text=_show if streams else None
            )
    except ValueError as error:
        raise usage_error(str(error)) from None
    return max(_finish(one, streams) for one in (result if isinstance(result, list) else [result]))


def _sampling_params(arguments: Namespace) -> SamplingParams:
    given = {field.name: getattr(arguments, field.name, None) for field in fields(SamplingParams)}
    try:
        return SamplingParams(**{name: value for name, value in given.items() if value is not None})
    except ValueError as error:
        raise usage_error(str(error)) from None


def _prompt_text(arguments: Namespace) -> str:
    if arguments.prompt != "-":
        return str(arguments.prompt)
    with reading(STANDARD_INPUT):
        return read_text(sys.stdin.buffer, arguments.limits).removesuffix("\n")


def _load_model(name: str, device: str | None) -> tuple[Any, Any]:
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    # Code that comes with a model is never run. Half precision is slow on most CPUs.
    config = AutoConfig.from_pretrained(name, trust_remote_code=False)
    family: Any = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    model = family.from_pretrained(
        name, dtype="float32" if device == "cpu" else "auto", trust_remote_code=False
    )
    return model.to(device), AutoTokenizer.from_pretrained(name, trust_remote_code=False)


def _prompt(text: str, tokenizer: Any, arguments: Namespace) -> str | list[dict[str, str]]:
    if arguments.raw or not tokenizer.chat_template:
        if arguments.system is not None:
            raise usage_error(f"--system needs a chat template, and `{arguments.model}` has none")
        return text
    system = [] if arguments.system is None else [{"role": "system", "content": arguments.system}]
    return [*system, {"role": "user", "content": text}]


def _show(piece: str) -> None:
    print(as_output(piece, sys.stdout), end="", flush=True)


def _finish(result: Generation, streamed: bool) -> Status:
    _show("\n" if streamed else result.text + "\n")
    if result.error is not None:
        Diagnostic("grammarkit", result.error).write(sys.stderr)
        return Status.AT_FAULT
    if result.finish_reason == "budget":
        message = "the output is valid, but was closed early to fit the budget"
        Diagnostic("grammarkit", message, "warning", hint="raise --max-new-tokens").write(sys.stderr)
    return Status.FINE
