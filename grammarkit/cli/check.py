"""`grammarkit check`: every fault of every file."""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from grammarkit.cli.diagnostics import Diagnostic, Failure, Status, usage_error
from grammarkit.cli.inputs import blaming, build_grammar, load_vocabulary, open_grammar
from grammarkit.cli.terminal import counted, styled
from grammarkit.errors import GrammarError
from grammarkit.files import EXTENSIONS, is_structural_tag, read_source

if TYPE_CHECKING:
    from grammarkit.vocabulary import Vocabulary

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
    return [*map(places.diagnose, warnings), *places.repeated_keys()]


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
