"""What the commands load: a grammar by path, name or standard input, and a tokenizer."""

from __future__ import annotations

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grammarkit.cli.diagnostics import Diagnostic, Failure, Status, usage_error
from grammarkit.cli.places import Places
from grammarkit.cli.progress import progress
from grammarkit.cli.terminal import shortened, visible
from grammarkit.errors import GrammarError, GrammarkitError, GrammarWarning, warnings_beside
from grammarkit.files import GrammarFile, for_documents, make_source, read_file, read_text, split_address
from grammarkit.files.builtin import builtin_paths, find_builtin
from grammarkit.files.contents import Contents, how_to_pick
from grammarkit.files.encoding import UnreadableError
from grammarkit.files.outline import Part, says_nothing
from grammarkit.grammar import Grammar, grammar_in
from grammarkit.pointers import as_pointer
from grammarkit.report import suggestion
from grammarkit.syntax.llguidance.signs import uses_llguidance_syntax
from grammarkit.syntax.notations import EBNF_NOTATIONS, LARK_DIALECTS, likely_notation

if TYPE_CHECKING:
    from grammarkit.vocabulary import Vocabulary

STANDARD_INPUT = "<stdin>"
LARGE_TEXT = 1_000_000  # characters, which take long enough for a progress bar

# How each kind shows itself on standard input, which has no extension. A regex has no such sign.
_SIGNS = (
    ("llguidance", r'\A\s*\{\s*"grammars"'),
    ("json", r"\A\s*(?:\{|\[\s*[{\]]|(?:true|false)\s*\Z)"),
    ("lark", r"^[?!]?start[ \t]*:|^%(?:import|ignore|llguidance)\b"),
    ("yaml", r"^(?:\$schema|\$ref|type|properties|enum|anyOf|oneOf|allOf):"),
    ("yaml", r"^(?:openapi|swagger|apiVersion|\$defs|definitions|tools|- name|- type):(?!:)"),
)
# The options of the `from_*` methods, and the flag of each.
_FLAGS = {
    "start": "--start",
    "lexer": "--lexer",
    "postlex": "--postlex",
    "whitespace": "--whitespace",
    "key_order": "--key-order",
    "extra_keys": "--no-extra-keys",
    "all_keys": "--all-keys",
    "indent": "--indent",
    "quotes": "--quotes",
    "unsupported": "--unsupported",
    "dialect": "--dialect",
    "resources": "--resource",
}
# What people give in place of a file, and the advice for it.
_NO_FILES = (
    (r"https?://.*", "nothing is fetched; save it first, or pipe it in and give - as FILE"),
    (r"\s*\{.*|.*::=.*", "to give the grammar itself, pipe it in and give - as FILE"),
    (r"(.*\.(?:json|ya?ml)):(.+)", r"a part of such a file follows #, as in \1#\2"),
    (r"[\w.]*?(\w+):(\w+)", r"a Python type follows the path of its file, as in \1.py:\2"),
)
_MOST_NAMES_COMPARED = 1000
_FOR_RULES = {"start": "EBNF and Lark", "lexer": "Lark", "postlex": "Lark"}


@contextmanager
def blaming(places: Places) -> Iterator[None]:
    """Turns the faults of a grammar into a `Failure` that shows each one in its file."""
    try:
        yield
    except GrammarError as error:
        status = Status.USAGE if isinstance(error, UnreadableError) else Status.AT_FAULT
        findings: list[GrammarError | GrammarWarning] = [*error.errors, *warnings_beside(error)]
        raise Failure(status, [*map(places.diagnose, findings)]) from None


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turns a file that cannot be opened or decoded into a `Failure`."""
    try:
        with blaming(Places(name, GrammarFile("", "text"))):
            yield
    except OSError as error:
        raise usage_error(f"cannot read it: {error.strerror or error}", file=name) from None


def open_grammar(name: str, arguments: Namespace) -> Places:
    """A file, a built-in grammar if no file has that name, or standard input for "-"."""
    dialect = arguments.dialect if arguments.dialect in LARK_DIALECTS else None
    kind = arguments.notation or dialect or arguments.kind
    name, source = _read_grammar(name, kind, arguments)
    if source.notation == "lark" and not (dialect or arguments.lexer) and uses_llguidance_syntax(source.text):
        source.notation = "llguidance"
    return Places(name, source)


def _read_grammar(name: str, kind: str | None, arguments: Namespace) -> tuple[str, GrammarFile]:
    if name == "-":
        with reading(STANDARD_INPUT):
            text = read_text(sys.stdin.buffer, for_documents(arguments.limits))
        return STANDARD_INPUT, make_source(text, kind or _guess_kind(text), None)
    name, address = split_address(name)
    path = Path(name) if os.path.exists(name) and not os.path.isdir(name) else _builtin_or_folder(name)
    with reading(name):
        return name, read_file(path, address, kind, arguments.limits)


def open_contents(places: Places, arguments: Namespace) -> tuple[Contents, Part]:
    """What a JSON or YAML file holds, and the part of it that was asked for."""
    source = places.source
    is_slow = source.data is None and source.notation == "yaml" and len(source.text) > LARGE_TEXT
    with blaming(places):
        with progress(f"Reading {visible(places.name)}", len(source.text) * is_slow, "B", is_slow) as show:
            source.read_data(arguments.limits, show)
        return source.open(arguments.limits, _resources(arguments))


def unconstrained(contents: Contents, schema: Part) -> GrammarWarning:
    message = "this schema constrains nothing, so any JSON value satisfies it"
    hint = how_to_pick(contents.find(schema, nested=True).schemas[1:])
    return GrammarWarning(message, as_pointer(schema.steps), hint)


def open_one_grammar(arguments: Namespace) -> Places:
    """The grammar of a command that takes one. A flag that is for another kind is then a mistake."""
    places = open_grammar(arguments.file, arguments)
    usable = _options_of(places.source)
    for name, flag in _FLAGS.items():
        value = getattr(arguments, name)
        if name not in usable and value is not None and not (name == "dialect" and value in LARK_DIALECTS):
            kinds = _FOR_RULES.get(name, "schemas")
            flag += f" {value}" * (name == "dialect")
            Diagnostic(places.name, f"{flag} has no effect here: it is for {kinds}", "warning").write(
                sys.stderr
            )
    if places.source.notation in ("json", "yaml"):
        contents, part = open_contents(places, arguments)
        if places.source.is_tag(part):
            places.root = part.steps
            return places
        with blaming(places):
            schema = contents.only_schema(part)
        if says_nothing(schema.value):
            places.diagnose(unconstrained(contents, schema)).write(sys.stderr)
        places.root = schema.base.steps
    return places


def _options_of(source: GrammarFile) -> list[str]:
    if source.is_data:
        return [name for name in _FLAGS if name not in _FOR_RULES]
    if source.notation == "lark":
        return list(_FOR_RULES)
    return [] if source.notation == "regex" else ["start"]


def _builtin_or_folder(name: str) -> Path:
    if path := find_builtin(name):
        return path
    if os.path.isdir(name):
        return Path(name)
    raise usage_error("no such file or built-in grammar", _what_was_meant(name), file=shortened(name, 200))


def _what_was_meant(name: str) -> str:
    for pattern, advice in _NO_FILES:
        if found := re.fullmatch(pattern, name[:300], re.DOTALL):
            return found.expand(advice)
    builtins, hint = builtin_paths(), None
    with suppress(OSError, ValueError):
        beside = os.listdir(os.path.dirname(name) or ".")[:_MOST_NAMES_COMPARED]
        hint = suggestion(os.path.basename(name), beside, likeness=0.8)
    hint = hint or suggestion(os.path.basename(name).partition(".")[0], builtins, "the built-in `{}`".format)
    return hint or f"the built-in ones are {', '.join(builtins)}"


def _guess_kind(text: str) -> str:
    for kind, sign in _SIGNS:
        if re.search(sign, text, re.MULTILINE):
            return kind
    if (notation := likely_notation(text)) in EBNF_NOTATIONS:
        return str(notation)
    raise usage_error("cannot tell what kind of grammar this is", "pass --kind", file=STANDARD_INPUT)


def build_grammar(places: Places, arguments: Namespace, **defaults: Any) -> Grammar:
    options = grammar_options(places, arguments, **defaults)
    # What a Python file prints while it is imported is not the command's result.
    with blaming(places), redirect_stdout(sys.stderr):
        named = places.source.parse(arguments.limits)[1] if places.source.notation == "python" else None
        return named if isinstance(named, Grammar) else grammar_in(places.source, arguments.limits, options)


def grammar_options(places: Places, arguments: Namespace, **defaults: Any) -> dict[str, Any]:
    """Those of the flags, and else defaults, that the kind of file has a use for."""
    given = {name: getattr(arguments, name) for name in _options_of(places.source)}
    options = {name: value for name, value in given.items() if value is not None}
    if "postlex" in options:
        from lark.indenter import PythonIndenter

        options["postlex"] = PythonIndenter()
    if "quotes" in options:
        with reading(arguments.quotes), open(arguments.quotes, "rb") as file:
            options["quotes"] = read_text(file, arguments.limits)
    options = {name: value for name, value in defaults.items() if name in given} | options
    if "resources" in options:
        options["resources"] = _resources(arguments)
    return options


def warn_if_relaxed(places: Places, grammar: Grammar, arguments: Namespace) -> None:
    """Warnings are the business of `check`, except where they may say that a result is not valid."""
    if arguments.unsupported == "warn":
        for warning in grammar.warnings:
            places.diagnose(warning).write(sys.stderr)


def _resources(arguments: Namespace) -> dict[str, Any]:
    return {uri: _resource(path, arguments) for uri, path in arguments.resources or ()}


def _resource(path: str, arguments: Namespace) -> Any:
    with reading(path):
        source = read_file(path, None, "json_schema", arguments.limits)
    with blaming(Places(path, source)):
        return source.whole_schema(arguments.limits)


@contextmanager
def loading(what: str) -> Iterator[None]:
    """Turns a model or tokenizer that cannot be loaded into a `Failure`."""
    # Progress bars and notices would bury the command's own messages.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        yield
    except ImportError as error:
        hint = "install grammarkit with its `transformers` extra"
        raise usage_error(f"cannot load {what}: {_first_line(error)}", hint) from None
    except GrammarkitError as error:
        raise usage_error(f"cannot use {what}: {error}") from None
    except Exception as error:  # The hub's client and each file format have error classes of their own.
        raise usage_error(f"cannot load {what}: {_first_line(error)}") from None


def _first_line(error: Exception) -> str:
    return shortened(str(error).strip().partition("\n")[0], 300) or type(error).__name__


def load_vocabulary(name: str) -> Vocabulary:
    from grammarkit.vocabulary import Vocabulary

    with loading(f"the tokenizer `{name}`"):
        return Vocabulary.from_tokenizer(name)
