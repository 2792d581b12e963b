"""Lark grammars. The language is that of lark's Earley parser with `lexer="dynamic_complete"`."""

from pathlib import Path

from grammarkit.core import Pool
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import paying_for
from grammarkit.limits import Limits
from grammarkit.syntax.checks import check_rules, finish
from grammarkit.syntax.lark.contexts import IN_FIRST_CONTEXT, ROOT, with_contexts
from grammarkit.syntax.lark.loader import Imports
from grammarkit.syntax.lark.reader import read_rules
from grammarkit.syntax.lark.terminals import Terminals
from grammarkit.syntax.rules.lowering import build_rules, reached
from grammarkit.syntax.rules.nodes import walk
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Pattern, RuleSet, Text

__all__ = ["Imports", "build_lark", "read_lark"]


def read_lark(text: str, start: str, limits: Limits, folder: Path | None = None) -> RuleSet:
    """The rules and the terminals that they use. `%import .name` needs the `folder` of the grammar."""
    return read_rules(Source(text, limits), start, Imports(folder, {}) if folder else None)


def build_lark(text: str, start: str, limits: Limits, imports: Imports | None = None) -> Built:
    source = Source(text, limits)
    grammar = read_rules(source, start, imports)
    # A terminal may be used by other terminals or by `%ignore`, which the reader alone can see.
    rules = {
        name: rule._replace(offset=None) if name.isupper() else rule for name, rule in grammar.rules.items()
    }
    warnings = [*grammar.warnings, *check_rules(source, rules, start)]
    bodies = reached({name: rule.body for name, rule in rules.items()}, [start])
    leaves = [node for node in walk(bodies.values()) if isinstance(node, Text | Pattern)]
    pool = Pool(limits)
    with paying_for(pool):
        terminals = Terminals(pool, source, leaves, grammar.ignored)
        exprs = build_rules(pool, with_contexts(source, bodies, start, leaves, terminals), [ROOT])
    named = {name.removesuffix(IN_FIRST_CONTEXT): expr for name, expr in exprs.items()}
    return finish(source, pool, exprs[ROOT], named, rules, start, warnings)
