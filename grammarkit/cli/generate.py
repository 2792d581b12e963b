"""`grammarkit generate`: a model's answer under a grammar. Only the answer goes to standard output."""

from __future__ import annotations

import json
import pickle
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict, fields
from typing import Any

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
from grammarkit.decoding import Generation, SamplingParams, ask, ask_stream, choose, generate
from grammarkit.decoding.answers.questions import best_options
from grammarkit.decoding.places import json_in
from grammarkit.decoding.prompts import Prompt, shared_length
from grammarkit.files import read_text
from grammarkit.grammar import Grammar, recipe_of


def run(arguments: Namespace) -> Status:
    # All that can be refused quickly comes before the model is loaded.
    params = _sampling_params(arguments)
    if arguments.file == arguments.prompt == "-":
        raise usage_error("the grammar and the prompt cannot both come from standard input")
    asks = arguments.ask or arguments.think
    if (asks or arguments.choose) and (arguments.raw or params.stop or params.n > 1):
        raise usage_error("--raw, --stop and -n do not go with --ask, --think or --choose")
    places = open_one_grammar(arguments)
    grammar = build_grammar(places, arguments)
    warn_if_relaxed(places, grammar, arguments)
    labels = _labels(grammar) if arguments.choose else []
    text = _prompt_text(arguments)
    texts = [line for line in text.splitlines() if line.strip()] if arguments.lines else [text]
    with loading(f"the model `{arguments.model}`"):
        model, tokenizer = _load_model(arguments.model, arguments.device)
    prompts = [_prompt(one, tokenizer, arguments) for one in texts]
    streams = sys.stdout.isatty() and len(prompts) == params.n == params.num_beams == 1
    try:
        with blaming(places):
            if labels:
                for choice in choose(model, tokenizer, prompts, labels):
                    _show(json.dumps(asdict(choice), ensure_ascii=False) + "\n")
            elif asks:
                best = best_options({"whitespace": arguments.whitespace} if arguments.whitespace else {})
                grammars = [build_grammar(places, arguments, **best, quotes=one) for one in texts]
                if places.source.notation == "python":  # A pickle keeps a type's schema, which gives JSON.
                    grammars = pickle.loads(pickle.dumps(grammars))
                streams = streams and recipe_of(grammars[0]).parser.grows_at_its_end
                return _ask(model, tokenizer, prompts, grammars, arguments, streams)
            else:
                return _generate(model, tokenizer, prompts, grammar, params, streams)
    except ValueError as error:
        raise usage_error(str(error)) from None
    return Status.FINE


def _generate(
    model: Any, tokenizer: Any, prompts: list[Prompt], grammar: Grammar, params: SamplingParams, streams: bool
) -> Status:
    status = Status.FINE
    for prompt in prompts:
        result = generate(
            model, tokenizer, prompt, params, grammar=grammar, on_text=_show if streams else None
        )
        status = max(status, *(_finish(one, streams) for one in (result if params.n > 1 else [result])))
    return status


def _ask(
    model: Any,
    tokenizer: Any,
    prompts: list[Prompt],
    grammars: list[Grammar],
    arguments: Namespace,
    streams: bool,
) -> Status:
    def written(value: Any) -> str:
        if isinstance(value, str) and recipe_of(grammars[0]).kind != "json_schema":
            return value
        return json.dumps(value, ensure_ascii=False, indent=None if arguments.lines else 2)

    options = _sampling_flags(arguments) | {"think": arguments.think}
    options.pop("n", None)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        if streams:
            _show_growing(map(written, ask_stream(model, tokenizer, prompts[0], grammars[0], **options)))
        elif not arguments.lines:
            _show(written(ask(model, tokenizer, prompts[0], grammars[0], **options)) + "\n")
        else:
            for value in ask(model, tokenizer, prompts, grammars, **options):
                _show(written(value) + "\n")
    for warning in caught:
        message = str(warning.message).replace("max_new_tokens", "--max-new-tokens")
        Diagnostic("grammarkit", message, "warning").write(sys.stderr)
    return Status.FINE


def _show_growing(texts: Iterable[str]) -> None:
    """A value grows only at its end. So what two texts in a row begin with is final."""
    last, shown = "", 0
    for text in texts:
        settled = shared_length(last, text) if text != last else shown
        _show(text[shown:settled])
        last, shown = text, max(shown, settled)
    _show(last[shown:] + "\n")


def _labels(grammar: Grammar) -> list[str]:
    found = json_in(recipe_of(grammar))
    if found is None or not (labels := found.labels):
        raise usage_error(
            "--choose needs a schema that is an enum of strings", 'such as {"enum": ["yes", "no"]}'
        )
    return labels


def _sampling_flags(arguments: Namespace) -> dict[str, Any]:
    given = {field.name: getattr(arguments, field.name, None) for field in fields(SamplingParams)}
    return {name: value for name, value in given.items() if value is not None}


def _sampling_params(arguments: Namespace) -> SamplingParams:
    try:
        return SamplingParams(**_sampling_flags(arguments))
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


def _prompt(text: str, tokenizer: Any, arguments: Namespace) -> Prompt:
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
