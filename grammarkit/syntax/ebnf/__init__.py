"""One reader for llama.cpp's GBNF and XGrammar's EBNF."""

from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import paying_for
from grammarkit.limits import Limits
from grammarkit.syntax.checks import check_rules, finish
from grammarkit.syntax.ebnf.lowering import Lowering
from grammarkit.syntax.ebnf.reader import read_rules
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import RuleSet


def read_ebnf(text: str, limits: Limits) -> RuleSet:
    return read_rules(Source(text, limits), None)


def build_ebnf(text: str, start: str, limits: Limits) -> Built:
    source = Source(text, limits)
    grammar = read_rules(source, start)
    warnings = [*grammar.warnings, *check_rules(source, grammar.rules, start)]
    lowering = Lowering(source, grammar.rules)
    with paying_for(lowering.pool):
        exprs = lowering.build(start)
    return finish(source, lowering.pool, exprs[start], exprs, grammar.rules, start, warnings)
