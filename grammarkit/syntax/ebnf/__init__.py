"""One reader for llama.cpp's GBNF and XGrammar's EBNF, and those of `standards`. They share the lowering."""

from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import paying_for
from grammarkit.limits import Limits
from grammarkit.syntax.checks import check_rules, finish
from grammarkit.syntax.ebnf.lowering import Lowering
from grammarkit.syntax.ebnf.reader import read_rules
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import RuleSet


def read_ebnf(text: str, limits: Limits, start: str | None = None, notation: str = "gbnf") -> RuleSet:
    return _read(Source(text, limits), start, notation)[0]


def _read(source: Source, start: str | None, notation: str) -> tuple[RuleSet, str]:
    if notation == "gbnf":
        return read_rules(source, start), start or ""
    from grammarkit.syntax.ebnf.standards import read_standard

    return read_standard(source, "root" if start is None else start, notation)


def build_ebnf(text: str, start: str, limits: Limits, notation: str = "gbnf", markers: bool = False) -> Built:
    """With `markers`, as in a structural tag, a marker in a string may also be its special token."""
    source = Source(text, limits)
    grammar, start = _read(source, start, notation)
    warnings = [*grammar.warnings, *check_rules(source, grammar.rules, start)]
    lowering = Lowering(source, grammar.rules, markers)
    with paying_for(lowering.pool):
        exprs = lowering.build(start)
    return finish(source, lowering.pool, exprs[start], exprs, grammar.rules, start, warnings)
