"""`grammarkit draw`: a railroad diagram for each rule.

Every kind of source first becomes rules of `syntax.tree`; `railroads` lays those out and `pages` writes them.
"""

from __future__ import annotations

import sys
from argparse import Namespace
from pathlib import Path

from grammarkit.cli.diagnostics import Status, usage_error
from grammarkit.cli.draw.pages import as_html, as_svg
from grammarkit.cli.draw.railroads import lay_out
from grammarkit.cli.draw.schemas import SchemaRules
from grammarkit.cli.draw.tags import tag_rules
from grammarkit.cli.inputs import blaming, build_grammar, open_one_grammar
from grammarkit.expressions.meter import metered
from grammarkit.files import Neighbours
from grammarkit.grammar import recipe_of
from grammarkit.limits import Limits
from grammarkit.llguidance import read_llguidance
from grammarkit.recipe import steps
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
    recipe = recipe_of(build_grammar(places, arguments))  # What follows can count on a source with no faults.
    with blaming(places), metered(recipe.limits):
        rules = _rules(recipe.stored_step(), recipe.limits)
    page = writer(places.source.address or Path(places.name).name, lay_out(rules))
    if output is None:
        sys.stdout.write(page)
        return Status.FINE
    try:
        output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise usage_error(f"cannot write it: {error.strerror}", file=arguments.output) from None
    return Status.FINE


def _rules(step: steps.Instruction, limits: Limits) -> dict[str, Node]:
    match step:
        case steps.Schema():
            rules: dict[str, Node] = {}
            retrieve = None if step.documents is None else Neighbours(None, limits, step.documents)
            SchemaRules(rules, step.source, limits, step.options, retrieve, step.start).add("root")
            return rules
        case steps.StructuralTag():
            return tag_rules(step.tag, limits, step.options)
        case steps.Regex():
            return {"pattern": read_regex(step.pattern, limits)}
        case steps.Ebnf():
            rule_set = read_ebnf(step.text, limits, step.start, step.notation)
        case steps.Llguidance():
            rule_set = read_llguidance(step.text, step.start, limits)
        case steps.Lark():
            rule_set = read_lark(step.text, step.start, limits, Path(step.folder) if step.folder else None)
        case _:
            raise usage_error(f"a grammar of the kind `{step.kind}` cannot be drawn", "use `dump`")
    rules = {name: rule.body for name, rule in rule_set.rules.items()}
    return {**rules, "%ignore": Choice(rule_set.ignored)} if rule_set.ignored else rules
