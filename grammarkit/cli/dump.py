"""`grammarkit dump`: what the compiler made of a grammar, and where a text stands in it."""

from __future__ import annotations

import sys
from argparse import Namespace

from grammarkit.cli.diagnostics import Failure, Status
from grammarkit.cli.documents import Spelling
from grammarkit.cli.inputs import blaming, build_grammar, load_vocabulary, open_one_grammar, warn_if_relaxed
from grammarkit.cli.match import mismatch
from grammarkit.cli.terminal import as_output
from grammarkit.core import Cursor
from grammarkit.expressions.stacks import dump_split, dump_stack
from grammarkit.grammar import Grammar, recipe_of
from grammarkit.recipe.tree import Recipe


def run(arguments: Namespace) -> Status:
    places = open_one_grammar(arguments)
    grammar = build_grammar(places, arguments)
    warn_if_relaxed(places, grammar, arguments)
    with blaming(places):
        sections = [grammar.dump()]
        if arguments.tokenizer is not None:
            sections += _stack_and_mask(grammar, arguments.tokenizer, arguments.prefix or "")
        elif arguments.prefix is not None:
            sections.append(_stack(recipe_of(grammar), arguments.prefix))
    print(as_output("\n\n".join(sections), sys.stdout))
    return Status.FINE


def _stack(recipe: Recipe, prefix: str) -> str:
    cursor, data = Cursor(recipe.program), prefix.encode("utf-8", "surrogatepass")
    if cursor.feed(data) < len(data):
        raise Failure(Status.AT_FAULT, [mismatch(recipe.program, "<prefix>", prefix, Spelling(prefix))])
    return f"# The stack\n{dump_stack(cursor, recipe.built.all_names)}"


def _stack_and_mask(grammar: Grammar, tokenizer: str, prefix: str) -> list[str]:
    from grammarkit.cli.explain import after_prefix
    from grammarkit.compiled import compile
    from grammarkit.vocabulary.fitting import is_narrowed
    from grammarkit.vocabulary.vocabulary import inventory_of

    vocabulary, built = load_vocabulary(tokenizer), recipe_of(grammar).built
    matcher = after_prefix(compile(grammar, vocabulary), prefix)
    names = () if is_narrowed(built, inventory_of(vocabulary)) else built.all_names
    split = dump_split(matcher, vocabulary.token_bytes)
    return [
        f"# The stack\n{dump_stack(matcher, names)}",
        f"# The mask, by the frame in which a token ends\n{split}",
    ]
