"""`grammarkit explain`: what a model may write next, and how the engine knows."""

from __future__ import annotations

import json
from argparse import Namespace
from itertools import islice
from typing import Any

from grammarkit.cli.diagnostics import Failure, Status
from grammarkit.cli.documents import Spelling
from grammarkit.cli.inputs import blaming, build_grammar, load_vocabulary, open_one_grammar, warn_if_relaxed
from grammarkit.cli.match import mismatch
from grammarkit.cli.terminal import counted, quoted, visible
from grammarkit.compiled import CompiledGrammar, compile, programs_of
from grammarkit.core import shortest_completion, token_split, tokens_needed
from grammarkit.matcher import Matcher


def run(arguments: Namespace) -> Status:
    places = open_one_grammar(arguments)
    grammar = build_grammar(places, arguments)
    warn_if_relaxed(places, grammar, arguments)
    vocabulary = load_vocabulary(arguments.tokenizer)
    with blaming(places):
        compiled = compile(grammar, vocabulary)
        facts = _facts(compiled, after_prefix(compiled, arguments.prefix), arguments.show)
    if arguments.format == "json":
        print(json.dumps(facts, indent=2))
    else:
        _report(facts)
    return Status.FINE


def after_prefix(compiled: CompiledGrammar, prefix: str) -> Matcher:
    matcher = compiled.matcher()
    if matcher.accept_text(prefix):
        return matcher
    if matcher.error is not None:
        raise matcher.error
    diagnostic = mismatch(programs_of(compiled).usual, "<prefix>", prefix, Spelling(prefix))
    raise Failure(Status.AT_FAULT, [diagnostic])


def _facts(compiled: CompiledGrammar, matcher: Matcher, shown: int) -> dict[str, Any]:
    vocabulary = compiled.vocabulary
    allowed = matcher.allowed_tokens()
    independent, dependent = token_split(matcher)
    names = {token_id: name for name, token_id in vocabulary.special_tokens.items()}
    tokens = [
        {"id": token_id, "text": names.get(token_id) or _text(vocabulary.token_bytes(token_id) or b"")}
        for token_id in islice(
            (token_id for token_id, bit in enumerate(allowed) if bit), min(shown, len(allowed))
        )
    ]
    facts = {
        "vocabulary_size": len(vocabulary),
        "allowed": allowed.count(),
        "context_independent": independent,
        "context_dependent": dependent,
        "can_stop": matcher.can_stop,
        "forced_text": _text(matcher.forced_bytes()),
        "shortest_completion": _text(shortest_completion(matcher)),
        "tokens_to_finish": tokens_needed(matcher),
        "min_tokens": compiled.min_tokens,
        "tokens": tokens,
    }
    if matcher.error is not None:
        raise matcher.error
    return facts


def _text(data: bytes) -> str:
    return data.decode("utf-8", "backslashreplace")


def _report(facts: dict[str, Any]) -> None:
    completion = quoted(facts["shortest_completion"].encode())
    if facts["tokens_to_finish"] is not None:
        completion += f" ({counted(facts['tokens_to_finish'], 'token')}, with the end token)"
    rows = {
        "allowed next tokens": f"{facts['allowed']:,} of {facts['vocabulary_size']:,}",
        "  context-independent": f"{facts['context_independent']:,}",
        "  context-dependent": f"{facts['context_dependent']:,}",
        "may end here": "yes" if facts["can_stop"] else "no",
        "forced text": quoted(facts["forced_text"].encode()) if facts["forced_text"] else "none",
        "shortest completion": completion if facts["shortest_completion"] else "none",
        "min_tokens": f"{facts['min_tokens']:,} (from the start, with the end token)",
    }
    for label, value in rows.items():
        print(f"{label:<23}{value}")
    if facts["tokens"]:
        print(f"\n{'id':>7}  token")
        for token in facts["tokens"]:
            print(f"{token['id']:>7}  `{visible(token['text'])}`")
        if facts["allowed"] > len(facts["tokens"]):
            print(f"{'...':>7}  and {facts['allowed'] - len(facts['tokens']):,} more")
