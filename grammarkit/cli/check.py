"""`grammarkit check`: every fault of every file."""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse
from typing import TYPE_CHECKING

from grammarkit.cli.diagnostics import Diagnostic, Failure, Status, usage_error
from grammarkit.cli.inputs import blaming, build_grammar, load_vocabulary, open_grammar
from grammarkit.cli.places import Places
from grammarkit.cli.terminal import counted, styled
from grammarkit.errors import GrammarError, GrammarWarning, LimitError
from grammarkit.files import EXTENSIONS, is_structural_tag, read_source
from grammarkit.files.builtin import builtin_options
from grammarkit.grammar import Grammar, grammar_in, recipe_of
from grammarkit.report import shortened

if TYPE_CHECKING:
    from grammarkit.vocabulary import Vocabulary

_SAMPLES = 50  # in which a difference of two readings is looked for
_SKIPPED_NAMES = {"node_modules", "package.json", "site-packages", "venv"}
# In a folder, a JSON or YAML file with none of these at its top is some other data.
_SCHEMA_SIGNS = {"$schema", "$ref", "$defs", "type", "properties", "enum", "const", "allOf", "anyOf", "oneOf"}


def run(arguments: Namespace) -> Status:
    names = list(dict.fromkeys(name for given in arguments.files for name in _expand(given, arguments)))
    vocabulary = None if arguments.tokenizer is None else load_vocabulary(arguments.tokenizer)
    status = Status.FINE
    diagnostics: list[Diagnostic] = []
    for name in names:
        try:
            diagnostics += _in_order(_warnings(name, vocabulary, arguments))
        except Failure as failure:
            diagnostics += _in_order(list(failure.diagnostics))
            status = max(status, failure.status)
    if diagnostics and arguments.strict:
        status = max(status, Status.AT_FAULT)
    if arguments.format == "json":
        print(json.dumps([diagnostic.as_json() for diagnostic in diagnostics], indent=2))
    else:
        _report(diagnostics, len(names))
    return status


def _expand(name: str, arguments: Namespace) -> list[str]:
    if not os.path.isdir(name):
        return [name]
    found = [path for path in _files_below(name) if _is_grammar(path, arguments)]
    if not found:
        raise usage_error("the folder holds no grammar", f"grammars end in {' '.join(EXTENSIONS)}", file=name)
    return found


def _files_below(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(filter(_is_wanted, folders))
        yield from (os.path.join(parent, name) for name in sorted(filter(_is_wanted, files)))


def _is_wanted(name: str) -> bool:
    return not name.startswith(".") and name not in _SKIPPED_NAMES


def _is_grammar(path: str, arguments: Namespace) -> bool:
    """Whether a file met in a folder is meant as a grammar. One that cannot be read may well be."""
    stem, extension = os.path.splitext(os.path.basename(path).lower())
    if extension not in EXTENSIONS or not os.path.isfile(path):
        return False
    if EXTENSIONS[extension] not in ("json", "yaml") or stem.endswith("schema"):
        return True
    try:
        value = read_source(path, None, arguments.limits).value(arguments.limits)
    except (OSError, GrammarError):
        return True
    return is_structural_tag(value) or (isinstance(value, dict) and not _SCHEMA_SIGNS.isdisjoint(value))


def _warnings(name: str, vocabulary: Vocabulary | None, arguments: Namespace) -> list[Diagnostic]:
    """The warnings of a file with no fault. Raises `Failure` for any other."""
    places = open_grammar(name, arguments)
    grammar = build_grammar(places, arguments)
    warnings = grammar.warnings
    if vocabulary is not None:
        from grammarkit.compiled import compile

        with blaming(places):
            warnings = compile(grammar, vocabulary).warnings
    if places.source.notation == "lark" and not (arguments.lexer or builtin_options(places.source.path)):
        warnings += _other_reading(places, grammar, arguments)
    return [*map(places.diagnose, warnings), *places.repeated_keys()]


def _other_reading(places: Places, grammar: Grammar, arguments: Namespace) -> list[GrammarWarning]:
    """A warning if lark's LALR parser, which most grammars are written for, rejects an output of this one."""
    from grammarkit.syntax.lark import NO_TEXT
    from grammarkit.syntax.lark.readings import shortest_difference

    options = {"start": arguments.start or "start", "lexer": "contextual"}
    try:
        strict = grammar_in(places.source, arguments.limits, options)
    except GrammarError as error:
        if NO_TEXT not in error.message:
            return []  # It is not for that parser.
        text: str | None = grammar.sample(0)
    else:
        text = None
        with suppress(LimitError):
            text = shortest_difference(recipe_of(grammar).built, recipe_of(strict).built, arguments.limits)
        if text is None:
            with suppress(LimitError):
                samples = map(grammar.sample, range(_SAMPLES))
                text = min(filterfalse(strict.accepts, samples), key=len, default=None)
    if text is None:
        return []
    return [
        GrammarWarning(
            f"this reading allows {shortened(repr(text), 300)}, which lark's LALR parser rejects",
            hint='if that parser reads the output, pass lexer="contextual"; if not, lexer="dynamic_complete"',
        )
    ]


def _in_order(diagnostics: list[Diagnostic]) -> list[Diagnostic]:
    return sorted(dict.fromkeys(diagnostics), key=lambda found: (found.file, found.position or (0, 0)))


def _report(diagnostics: list[Diagnostic], files: int) -> None:
    for diagnostic in diagnostics:
        diagnostic.write(sys.stdout)
    severities = [diagnostic.severity for diagnostic in diagnostics]
    totals = [
        styled(counted(severities.count(severity), severity), severity, sys.stdout)
        for severity in ("error", "warning")
        if severity in severities
    ]
    print(f"Checked {counted(files, 'file')}: {', '.join(totals) or styled('ok', 'ok', sys.stdout)}")
