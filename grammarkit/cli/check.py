"""`grammarkit check`: every fault of every file."""

from __future__ import annotations

import json
import os
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from itertools import filterfalse
from pathlib import Path
from typing import TYPE_CHECKING

from grammarkit.cli.check_data import Checked, DataCheck, findings_of
from grammarkit.cli.diagnostics import Diagnostic, Failure, Status, usage_error
from grammarkit.cli.inputs import STANDARD_INPUT, build_grammar, load_vocabulary, open_contents, open_grammar
from grammarkit.cli.places import Places
from grammarkit.cli.progress import progress
from grammarkit.cli.terminal import counted, styled, visible
from grammarkit.errors import GrammarError, GrammarWarning, LimitError
from grammarkit.files import EXTENSIONS, read_file
from grammarkit.files.builtin import builtin_options
from grammarkit.files.outline import SCHEMA, TAG, constrains
from grammarkit.grammar import Grammar, grammar_in, recipe_of
from grammarkit.report import shortened
from grammarkit.syntax.notations import LARK_DIALECTS

if TYPE_CHECKING:
    from grammarkit.vocabulary import Vocabulary

_SAMPLES = 50  # in which a difference of two readings is looked for
_MOST_ALIKE = 5  # warnings with one message that are shown, lest they bury the errors
_SKIPPED_NAMES = {"node_modules", "package.json", "site-packages", "venv"}
# In a folder, a JSON or YAML file with none of these at its top is some other data.
_SCHEMA_SIGNS = {"$schema", "$ref", "$defs", "type", "properties", "enum", "const", "allOf", "anyOf", "oneOf"}


def run(arguments: Namespace) -> Status:
    folders = {name: list(_files_below(name)) for name in arguments.files if os.path.isdir(name)}
    names = list(dict.fromkeys(name for given in arguments.files for name in folders.get(given, [given])))
    vocabulary = None if arguments.tokenizer is None else load_vocabulary(arguments.tokenizer)
    status, named = Status.FINE, set(arguments.files)
    results: dict[str, Checked] = {}
    with progress("Checking", len(names), " files", is_slow=False) as show:
        for done, name in enumerate(names, 1):
            try:
                if result := _check(name, name in named, vocabulary, arguments):
                    results[name] = result
            except Failure as failure:
                results[name] = Checked(list(failure.diagnostics))
                status = max(status, failure.status)
            show(done)
    for folder, found in folders.items():
        if results.keys().isdisjoint(found):
            hint = f"grammars end in {' '.join(EXTENSIONS)}"
            raise usage_error("the folder holds no grammar", hint, file=folder)
    diagnostics = _each_once(results.values())
    if any(arguments.strict or diagnostic.severity == "error" for diagnostic in diagnostics):
        status = max(status, Status.AT_FAULT)
    if arguments.format == "json":
        print(json.dumps([diagnostic.as_json() for diagnostic in diagnostics], indent=2))
    else:
        _report(diagnostics, results)
    return status


def _files_below(folder: str) -> Iterator[str]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(filter(_is_wanted, folders))
        paths = (os.path.join(parent, name) for name in sorted(filter(_is_wanted, files)))
        yield from (path for path in paths if _notation_of(path) and os.path.isfile(path))


def _is_wanted(name: str) -> bool:
    return not name.startswith(".") and name not in _SKIPPED_NAMES


def _notation_of(path: str) -> str | None:
    return EXTENSIONS.get(os.path.splitext(path)[1].lower())


def _check(name: str, is_named: bool, vocabulary: Vocabulary | None, arguments: Namespace) -> Checked | None:
    """`None` is a file of other data that was met in a folder. Raises `Failure` if checking cannot go on."""
    if not is_named:
        arguments = _for_its_kind(_notation_of(name), arguments)
    places = open_grammar(name, arguments)
    if not is_named and _notation_of(name) in ("json", "yaml") and _is_other_data(places, arguments):
        return None
    if places.source.notation in ("json", "yaml"):
        contents, part = open_contents(places, arguments)
        if not places.source.is_tag(part):
            return DataCheck(places, contents, vocabulary, arguments).run(part)
        places.root = part.steps
    grammar = build_grammar(places, arguments)
    findings = findings_of(lambda: grammar, vocabulary)
    if places.source.notation == "lark" and not (arguments.lexer or builtin_options(places.source.path)):
        findings += _other_reading(places, grammar, arguments)
    return Checked([*map(places.diagnose, findings), *places.repeated_keys(places.root)])


def _for_its_kind(notation: str | None, arguments: Namespace) -> Namespace:
    """In a folder, `--notation` is for the EBNF files, and a dialect of Lark for the Lark files."""
    fitting = copy(arguments)
    if notation in ("json", "yaml", "lark", "regex"):
        fitting.notation = None
    if notation != "lark" and arguments.dialect in LARK_DIALECTS:
        fitting.dialect = None
    return fitting


def _is_other_data(places: Places, arguments: Namespace) -> bool:
    """A file that cannot be read may well be meant as a schema."""
    if Path(places.name).stem.lower().endswith("schema"):
        return False
    try:
        if not places.source.is_data:  # `--kind` says so, but it is meant for other files.
            places = Places(places.name, read_file(places.name, None, None, arguments.limits))
        contents, top = open_contents(places, arguments)
    except (Failure, OSError, GrammarError):
        return False
    if top.role == SCHEMA and isinstance(top.value, dict) and not _SCHEMA_SIGNS.isdisjoint(top.value):
        return False
    schemas = contents.find(top, nested=True).schemas
    return top.role != TAG and not any(constrains(part.value) for part in schemas if part is not top)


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


def _each_once(results: Iterable[Checked]) -> list[Diagnostic]:
    """In the order of each file. A fault may be reached by several ways: from other files, or by an alias."""
    known: dict[object, Diagnostic] = {}
    for result in results:
        for found in sorted(result.diagnostics, key=lambda found: (found.file, found.position or (0, 0))):
            place = found.position or found.pointer
            known.setdefault((os.path.abspath(found.file), place, found.message), found)
    return list(known.values())


def _report(diagnostics: list[Diagnostic], results: dict[str, Checked]) -> None:
    counts, shown = Counter(found.message for found in diagnostics), Counter[str]()
    for found in diagnostics:
        shown[found.message] += found.severity == "warning"
        if shown[found.message] == _MOST_ALIKE and (more := counts[found.message] - _MOST_ALIKE):
            found = found._replace(notes=(f"and {more:,} more like this, which --format json lists",))
        if shown[found.message] <= _MOST_ALIKE:
            found.write(sys.stdout)
    for name, result in results.items():
        if result.schemas:
            name = STANDARD_INPUT if name == "-" else visible(name)
            print(f"Found {counted(result.schemas, 'schema')} in {name}")
    severities = [diagnostic.severity for diagnostic in diagnostics]
    totals = [
        styled(counted(severities.count(severity), severity), severity, sys.stdout)
        for severity in ("error", "warning")
        if severity in severities
    ]
    print(f"Checked {counted(len(results), 'file')}: {', '.join(totals) or styled('ok', 'ok', sys.stdout)}")
