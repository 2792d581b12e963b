"""The commands and their flags."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from dataclasses import fields
from textwrap import fill
from typing import NoReturn

from grammarkit import __version__
from grammarkit.cli.terminal import visible
from grammarkit.files import KINDS
from grammarkit.files.builtin import builtin_paths
from grammarkit.limits import Limits
from grammarkit.options import CHOICES
from grammarkit.report import suggestion
from grammarkit.syntax.notations import EBNF_NOTATIONS, LARK_DIALECTS

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

_EXAMPLES = {
    "check": [
        "check order.schema.json query.gbnf",
        "check openapi.yaml tools.json --dialect loose",
        "check --strict grammars/",
        "check sql --tokenizer gpt2",
    ],
    "match": ['match arithmetic "2 * (3 + 4)"', "match order.schema.json --input order.json"],
    "sample": [
        "sample person -n 5 --seed 1",
        "sample 'openapi.yaml#/components/schemas/Pet'",
        "sample models.py:Book",
    ],
    "explain": ['explain person --tokenizer gpt2 --prefix \'{"name": "Ada\''],
    "dump": ["dump person", "dump json --prefix '[[1, ' --tokenizer gpt2"],
    "draw": ["draw sql -o sql.html"],
    "generate": [
        'generate person "Describe Ada Lovelace" --ask',
        'generate sql "Count the users" --temperature 0.7',
    ],
}
# What follows a command's summary in its own help.
_DETAILS = {
    "check": """In a folder it passes over hidden files, node_modules, site-packages, venv,
package.json, and JSON or YAML with no sign of a schema.""",
    "explain": """A context-independent token stays inside the current lexeme, and comes from a
cached bitmap. A context-dependent one is checked against what follows.""",
    "dump": """  name, name~2   a rule, key or tool of the source; equal parts share a line
  STRING, WS, _1 a part of JSON itself; a part without a name
  <...>          a lexeme: a regular expression that is matched as one DFA
  entries        the members of an object or set: required, optional, never, or
                 other for undeclared keys; a witness is an undeclared one that
                 a negation needs; in a frame, ... stands for the further ones
  a but not b    the texts of a less those of b; `nothing` is no text at all
  dfa(...)       an explored automaton
  multiple(...)  numbers that are decided by arithmetic
  token(...)     a whole token

"Merged into the lines above" lists rules that simplifying left no trace of.""",
    "draw": """The page has no script and loads nothing. A schema is drawn as the compiler
understood it: with references followed, allOf worked out, and bounds as notes.""",
}
_TEXTS = ("text", "prefix", "prompt", "system")  # the arguments that are text, and not names of files
_FILE_HELP = (
    "a grammar file, one schema of a file (api.yaml#/a/pointer, tools.json#name), a Python type "
    "(models.py:Book, which imports the file), a built-in grammar, or - for standard input"
)
_STATUS_HELP = "exit status: 0 fine, 1 the grammar or text is at fault, 2 wrong usage or an unreadable file"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {visible(message)}\nSee `{self.prog} --help` for the usage.\n")


def parse_arguments(argv: Sequence[str]) -> Namespace:
    parser, commands = _parsers()
    if not argv:
        parser.exit(2, parser.format_help())
    if not argv[0].startswith("-") and argv[0] not in commands:
        advice = suggestion(argv[0], commands) or f"the commands are {', '.join(commands)}"
        parser.error(f"there is no command `{argv[0]}`; {advice}")
    arguments, extra = parser.parse_known_args(argv)
    # argparse leaves over a positional that follows a flag, and a text such as -(1+2).
    if arguments.command == "check":
        flags = [word for word in extra if word.startswith("-") and word != "-" and not os.path.exists(word)]
        arguments.files += [word for word in extra if word not in flags]
        extra = flags
    elif arguments.command == "match" and arguments.text is None and extra:
        if extra[0] == "--" and len(extra) > 1:
            arguments.text, extra = extra[1], extra[2:]
        elif not extra[0].startswith("--"):
            arguments.text, extra = extra[0], extra[1:]
    if extra:
        command = commands[arguments.command]
        hint = suggestion(extra[0].partition("=")[0], re.findall(r"--[\w-]+", command.format_usage()))
        command.error(f"unrecognized arguments: {' '.join(extra)}" + (f"; {hint}" if hint else ""))
    for name in _TEXTS:
        if text := getattr(arguments, name, None):
            setattr(arguments, name, _as_typed(text))
    if arguments.indent is not None and arguments.whitespace is not None:
        commands[arguments.command].error("--indent sets all white space, so --whitespace cannot hold")
    try:
        arguments.limits = Limits(**dict(arguments.limits))
    except ValueError as error:
        commands[arguments.command].error(str(error))
    return arguments


def _as_typed(text: str) -> str:
    """Under an ASCII locale Python leaves each other byte of an argument as a surrogate. They are UTF-8."""
    try:
        return text.encode("utf-8", "surrogateescape").decode()
    except UnicodeError:
        return text


def _parsers() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    parser = _Parser(
        prog="grammarkit",
        description="Check, try and draw grammars and JSON Schemas, and hold a language model to them.",
        epilog=_epilog([examples[0] for examples in _EXAMPLES.values()]),
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,  # An abbreviation would break when a flag is added.
    )
    parser.add_argument("--version", action="version", version=f"grammarkit {__version__}", default=None)
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True, title="commands")
    for name, summary, add_arguments in (
        ("check", "report every fault of grammars and schemas", _check),
        ("match", "tell whether a text fits, or where it stops fitting", _match),
        ("sample", "print random valid texts", _sample),
        ("explain", "show which tokens a model may write next", _explain),
        ("dump", "list the expressions that a grammar compiles to", _dump),
        ("draw", "draw railroad diagrams", _draw),
        ("generate", "have a language model write a valid text", _generate),
    ):
        command = subparsers.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.\n\n{_DETAILS.get(name, '')}",
            epilog=_epilog(_EXAMPLES[name]),
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        add_arguments(command)
        _grammar_flags(command)
    return parser, dict(subparsers.choices)


def _epilog(examples: Sequence[str]) -> str:
    lines = "".join(f"  grammarkit {example}\n" for example in examples)
    return f"examples:\n{lines}\nbuilt-in grammars: {', '.join(builtin_paths())}\n\n{fill(_STATUS_HELP, 78)}"


def _check(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help=f"a folder, {_FILE_HELP}")
    add("--strict", action="store_true", help="fail on warnings too")
    add("--tokenizer", metavar="NAME", help="check that this vocabulary can write the grammar")
    _format_flag(parser)


def _match(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=_FILE_HELP)
    add("text", nargs="?", metavar="TEXT", help="the text itself; - or nothing reads standard input")
    add("-i", "--input", dest="inputs", nargs="+", action="extend", metavar="PATH", help="files to match")
    add(
        "--exact",
        action="store_true",
        help="judge the text as a model's output: by default JSON may have any key order, white space and "
        "escapes, and a file any line endings",
    )


def _sample(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=_FILE_HELP)
    add("-n", type=_count, default=1, help="how many (default: 1)")
    add("--seed", type=int, metavar="N", help="the same seed gives the same texts")
    _format_flag(parser)


def _explain(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=_FILE_HELP)
    add(
        "--tokenizer",
        default=DEFAULT_MODEL,
        metavar="NAME",
        help="a hub name or folder (default: %(default)s)",
    )
    add("--prefix", default="", metavar="TEXT", help="the output so far")
    add("--show", type=_count, default=20, metavar="N", help="how many allowed tokens to list (default: 20)")
    _format_flag(parser)


def _dump(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=_FILE_HELP)
    add("--prefix", metavar="TEXT", help="also show the stack after this text")
    add("--tokenizer", metavar="NAME", help="also show the stack, and the parts of this vocabulary's mask")


def _draw(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=_FILE_HELP)
    add("-o", "--output", metavar="PATH", help="an .html or .svg file (default: HTML on standard output)")


def _generate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=_FILE_HELP)
    add("prompt", metavar="PROMPT", help="what to ask; - reads standard input")
    add("--model", default=DEFAULT_MODEL, metavar="NAME", help="a hub name or folder (default: %(default)s)")
    add("--device", help="a torch device (default: the accelerator, if there is one)")
    template = parser.add_mutually_exclusive_group().add_argument
    template("--system", metavar="TEXT", help="a system message")
    template("--raw", action="store_true", help="do not apply the model's chat template")

    add("--lines", action="store_true", help="each line of PROMPT is a prompt of its own")
    way = parser.add_mutually_exclusive_group().add_argument
    way("--ask", action="store_true", help="use the settings that give the most right answers")
    way("--think", action="store_true", help="as --ask, and let the model reason first")
    way("--choose", action="store_true", help="FILE is an enum: give the probability of each of its strings")

    add = parser.add_argument_group("sampling").add_argument
    add("--heal", action="store_true", default=None, help="let a forbidden token count for its allowed start")
    add("--no-draft", dest="draft", action="store_false", default=None, help="write one token in each pass")
    add("--max-new-tokens", type=int, default=256, metavar="N", help="the token budget (default: 256)")
    add("--min-new-tokens", type=int, metavar="N", help="do not end sooner, where the grammar allows more")
    add("--temperature", type=float, default=0.0, metavar="T", help="0 is greedy (default: 0)")
    add("--top-k", type=int, metavar="K", help="sample among the K likeliest tokens")
    add("--top-p", type=float, metavar="P", help="sample among the likeliest tokens that add up to P")
    add("--min-p", type=float, metavar="P", help="leave out tokens below P times the likeliest")
    add("--repetition-penalty", type=float, metavar="X", help="above 1 discourages repeats")
    add("--frequency-penalty", type=float, metavar="X", help="taken off a logit for each use of its token")
    add("--presence-penalty", type=float, metavar="X", help="taken off the logit of each used token")
    add("--num-beams", type=int, metavar="N", help="beam search")
    add("--stop", action="append", metavar="TEXT", help="stop before this text; may be repeated")
    add("-n", type=int, help="how many outputs")
    add("--seed", type=int, metavar="N", help="the same seed gives the same outputs")


def _format_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--format", choices=["text", "json"], default="text", help="json is for programs")


def _grammar_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the grammar").add_argument
    add("--kind", choices=KINDS, metavar="KIND", help=f"{', '.join(KINDS)} (default: by extension)")
    add("--notation", choices=EBNF_NOTATIONS, help="read it as this kind of EBNF")
    add(
        "--dialect",
        choices=[*LARK_DIALECTS, *CHOICES["dialect"]],
        help="the kind of Lark (default: by its syntax) or of JSON Schema (default: standard); loose reads a "
        "schema as the tool that wrote it meant it",
    )
    lexers = ["dynamic_complete", "contextual", "basic"]
    add("--lexer", choices=lexers, help="read Lark with this lexer; the last two are its LALR parser's")
    add("--postlex", choices=["python"], help="follow indentation, as lark's PythonIndenter does")
    add("--start", metavar="RULE", help="the start rule (default: root or the first in EBNF, start in Lark)")
    add(
        "--limit",
        dest="limits",
        type=_limit,
        action="append",
        default=[],
        metavar="NAME=N",
        help="change a field of grammarkit.Limits; may be repeated",
    )

    add = parser.add_argument_group("JSON Schema").add_argument
    add("--whitespace", choices=CHOICES["whitespace"], help="the blanks between JSON tokens")
    add("--key-order", choices=CHOICES["key_order"], help="the order of an object's keys")
    add(
        "--no-extra-keys",
        dest="extra_keys",
        action="store_const",
        const=False,
        help="close each object that declares properties and is silent on others",
    )
    add("--all-keys", action="store_true", default=None, help="write each key whose value may be null")
    add(
        "--indent",
        type=int,
        choices=range(65),
        metavar="N",
        help="indent as json.dumps does, in place of --whitespace",
    )
    add("--quotes", metavar="FILE", help='the text of which each string with "format": "quote" is a stretch')
    add("--unsupported", choices=CHOICES["unsupported"], help="warn relaxes what cannot be enforced")
    add(
        "--resource",
        dest="resources",
        type=_assignment,
        action="append",
        metavar="URI=FILE",
        help="the schema that a $ref to URI stands for; may be repeated",
    )


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name or not value:
        raise ArgumentTypeError(f"{text!r} needs a name, = and a value")
    return name, value


def _limit(text: str) -> tuple[str, int]:
    name, value = _assignment(text)
    names = [field.name for field in fields(Limits)]
    if name not in names:
        raise ArgumentTypeError(f"there is no limit {name!r}; the limits are {', '.join(names)}")
    return name, _count(value.replace("_", "").replace(",", ""))
