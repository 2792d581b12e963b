"""`grammarkit match`: whether a text fits and, if not, where it stops and what could have come there."""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from pathlib import Path
from typing import Literal
from unicodedata import normalize

from grammarkit.cli.diagnostics import Diagnostic, Failure, Status, usage_error
from grammarkit.cli.documents import Spelling, respelled, stripped
from grammarkit.cli.inputs import (
    STANDARD_INPUT,
    blaming,
    build_grammar,
    open_one_grammar,
    reading,
    warn_if_relaxed,
)
from grammarkit.cli.places import Places
from grammarkit.cli.terminal import quoted, styled, visible
from grammarkit.core import Cursor, Program
from grammarkit.expressions.expected import describe_next
from grammarkit.files import GrammarFile
from grammarkit.files.encoding import decode, with_line_feeds
from grammarkit.files.json_file import path_at, walk_json
from grammarkit.grammar import recipe_of
from grammarkit.pointers import as_pointer
from grammarkit.recipe.tree import Recipe

_ARGUMENT = "<text>"
_NORMAL_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
_OTHER_NORMAL_FORM = (
    "the text and the grammar look alike, but encode accents differently (Unicode NFC and NFD)"
)
_WORD_SO_FAR = re.compile(r"(?<![^\W\d])[^\W\d]{1,40}\Z")


def run(arguments: Namespace) -> Status:
    paths = _paths(arguments)
    places = open_one_grammar(arguments)
    if not arguments.exact and places.source.is_data:
        arguments.whitespace = arguments.whitespace or "any"
        arguments.key_order = arguments.key_order or "any"
    grammar = build_grammar(places, arguments)
    warn_if_relaxed(places, grammar, arguments)
    recipe = recipe_of(grammar)
    with blaming(places):
        if not paths:
            return _judge(recipe, _ARGUMENT, arguments.text, arguments.exact)
        return max(_judge_file(recipe, path, arguments.exact) for path in paths)


def _paths(arguments: Namespace) -> list[str]:
    """The files to judge; none if the text is on the command line."""
    if arguments.inputs and arguments.text is not None:
        raise usage_error("give either TEXT or --input")
    if arguments.text is None and not arguments.inputs and sys.stdin.isatty():
        raise usage_error("there is no text to match", "give TEXT, --input PATH, or - for standard input")
    paths: list[str] = arguments.inputs or (["-"] if arguments.text in (None, "-") else [])
    if arguments.file == "-" and "-" in paths:
        raise usage_error("the grammar and the text cannot both come from standard input")
    return paths


def _judge_file(recipe: Recipe, path: str, exact: bool) -> Status:
    name = STANDARD_INPUT if path == "-" else path
    try:
        with reading(name):
            text = decode(sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes())
    except Failure as failure:
        failure.diagnostics[0].write(sys.stderr)
        return failure.status
    return _judge(recipe, name, text if exact else _as_meant(recipe, text), exact)


def _as_meant(recipe: Recipe, text: str) -> str:
    """An editor chose the line endings and added the last. They are kept only if the grammar wants them."""
    unix = with_line_feeds(text)
    forms = dict.fromkeys([text, text.removesuffix("\n").removesuffix("\r"), unix, unix.removesuffix("\n")])
    for form in forms:
        if recipe.accepts(form):
            return form
    wants_returns = "\r\n" in text[: _fitting_length(recipe.program, text)]
    return text if wants_returns else unix.removesuffix("\n")


def _judge(recipe: Recipe, name: str, text: str, exact: bool) -> Status:
    is_json = recipe.kind == "json_schema"
    spelling = stripped(text) if is_json and not exact else Spelling(text)
    if is_json and not exact and not recipe.accepts(spelling.text):
        spelling = respelled(text)
    if recipe.accepts(spelling.text):
        print(f"{visible(name)}: {styled('matches', 'ok', sys.stdout)}")
        return Status.FINE
    diagnostic = mismatch(recipe.program, name, text, spelling)
    if is_json and (path := path_at(spelling.text, _fitting_length(recipe.program, spelling.text))):
        diagnostic = diagnostic._replace(pointer=as_pointer(path))
        if sum(steps == path for steps, _ in walk_json(spelling.text)) > 1:
            diagnostic = diagnostic._replace(hint="this key comes more than once in its object")
    if name == _ARGUMENT and os.path.isfile(text):
        diagnostic = diagnostic._replace(hint="to match what that file holds, put --input before its name")
    elif any(recipe.accepts(normalize(form, spelling.text)) for form in _NORMAL_FORMS):
        diagnostic = diagnostic._replace(hint=_OTHER_NORMAL_FORM)
    diagnostic.write(sys.stdout)
    return Status.AT_FAULT


def _fitting_length(program: Program, text: str) -> int:
    """How many characters at the start of the text can begin a valid one."""
    data = text.encode("utf-8", "surrogatepass")
    return len(data[: Cursor(program).feed(data)].decode("utf-8", "ignore"))


def mismatch(program: Program, name: str, text: str, spelling: Spelling) -> Diagnostic:
    """Where a text that does not match goes wrong. The grammar reads it as `spelling`."""
    length = _fitting_length(program, spelling.text)
    cursor = Cursor(program)
    cursor.feed(spelling.text[:length].encode())
    found = spelling.text[length : length + 1].encode("utf-8", "backslashreplace")
    message = f"unexpected {quoted(found)}" if found else "the text ends too early"
    notes = [f"expected {describe_next(cursor)}"]
    begun = _WORD_SO_FAR.search(spelling.text, max(0, length - 41), length)
    if begun and not cursor.can_stop and cursor.next_bytes().isalpha():
        notes[0] += f" after {quoted(begun[0].encode())}"
    if completion := cursor.completion():
        notes.append(f"the shortest way to finish from here is {quoted(completion)}")
    diagnostic = Diagnostic(name, message, notes=tuple(notes))
    return Places(name, GrammarFile(text, "text")).at_offset(diagnostic, spelling.original_offset(length))
