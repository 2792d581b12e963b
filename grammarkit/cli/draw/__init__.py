"""`grammarkit draw`: a railroad diagram for each rule.

Every kind of source first becomes rules of `syntax.tree`; `railroads` lays those out and `pages` writes them.
"""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from grammarkit.cli.diagnostics import Status, usage_error
from grammarkit.cli.draw.outline import outline
from grammarkit.cli.draw.pages import as_html, as_svg
from grammarkit.cli.draw.railroads import lay_out
from grammarkit.cli.inputs import blaming, build_grammar, open_one_grammar
from grammarkit.files import GrammarFile
from grammarkit.schema import as_schema
from grammarkit.syntax.ebnf import read_ebnf
from grammarkit.syntax.lark import read_lark
from grammarkit.syntax.regex import read_regex
from grammarkit.syntax.tree import Choice, Node

_WRITERS = {".html": as_html, ".htm": as_html, ".svg": as_svg}


def run(arguments: Namespace) -> Status:
    output = None if arguments.output in (None, "-") else Path(arguments.output)
    writer = as_html if output is None else _WRITERS.get(output.suffix.lower())
    if writer is None:
        raise usage_error("the output must end in .html or .svg", file=arguments.output)
    places = open_one_grammar(arguments)
    build_grammar(places, arguments)  # What follows can then count on a source with no faults.
    with blaming(places):
        page = writer(Path(places.name).name, lay_out(_rules(places.source, arguments)))
    if output is None:
        sys.stdout.write(page)
        return Status.FINE
    try:
        output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise usage_error(f"cannot write it: {error.strerror}", file=arguments.output) from None
    return Status.FINE


def _rules(source: GrammarFile, arguments: Namespace) -> dict[str, Node]:
    kind, content = source.parse(arguments.limits)
    if source.is_data:
        document = as_schema(content, arguments.limits) if kind == "json_schema" else content
        return outline(kind, document, extra_keys=arguments.extra_keys is None)
    if kind == "regex":
        return {"pattern": read_regex(content, arguments.limits)}
    if kind == "ebnf":
        rule_set = read_ebnf(content, arguments.limits)
    else:
        folder = source.path and source.path.parent
        rule_set = read_lark(content, arguments.start or "start", arguments.limits, folder)
    rules = {name: rule.body for name, rule in rule_set.rules.items()}
    return {**rules, "%ignore": Choice(rule_set.ignored)} if rule_set.ignored else rules
