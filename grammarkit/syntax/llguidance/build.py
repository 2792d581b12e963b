"""The stages of a grammar in llguidance's dialect, one after another."""

from grammarkit.core import NOTHING, Pool
from grammarkit.errors import GrammarError, GrammarWarning
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import paying_for
from grammarkit.limits import Limits
from grammarkit.syntax.checks import check_rules, finish
from grammarkit.syntax.llguidance.beginnings import LEADING, with_own_beginnings
from grammarkit.syntax.llguidance.greedy import ROOT, Greedy
from grammarkit.syntax.llguidance.lowering import JsonBuilder, Lowering
from grammarkit.syntax.llguidance.neighbours import without_bars
from grammarkit.syntax.llguidance.nodes import Definitions, is_terminal, shown
from grammarkit.syntax.llguidance.reader import Given, Spans, read_definitions
from grammarkit.syntax.llguidance.rust_regex import UNICODE, compile_rust_regex, read_rust_regex
from grammarkit.syntax.llguidance.uses import used_names
from grammarkit.syntax.rules.lowering import build_rules
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Rule


def build_grammar(
    source: Source, start: str, grammars: Spans | None, given: Given, build_json: JsonBuilder
) -> Built:
    found = read_definitions(source, start, grammars, given)
    rules, warnings = _checked(source, found, start, given)
    pool = Pool(source.limits)
    with paying_for(pool):
        lowering = Lowering(pool, source, found, build_json)
        bodies, first, may_be_empty = lowering.rules(start), start, False
        scopes = dict.fromkeys(found.scopes.values())
        leading = None
        if any(scope.options.get("allow_initial_skip") for scope in scopes):
            leading = lowering.gaps(found.scopes[start])[0]
        elif any(scope.ignored for scope in scopes):
            (bodies, may_be_empty), first = with_own_beginnings(source, bodies, start), start + LEADING
        greedy = Greedy(pool, source, bodies, first, leading)
        exprs = build_rules(pool, without_bars(pool, greedy.rules(), ROOT), [ROOT])
        root = pool.repeat(exprs[ROOT], 0, 1) if may_be_empty else exprs[ROOT]
    if pool.is_empty(root) and greedy.warnings:
        cause = greedy.warnings[0]
        raise GrammarError(f"the grammar matches no text: {cause.message}", cause.location, cause.hint)
    named = {name.removesuffix(LEADING): expr for name, expr in exprs.items() if name.endswith(LEADING)}
    named |= {**exprs, start: root}
    return finish(source, pool, root, named, rules, start, [*warnings, *greedy.warnings])


def _checked(
    source: Source, found: Definitions, start: str, given: Given
) -> tuple[dict[str, Rule], list[GrammarWarning]]:
    """The rules that are used, and the warnings about all."""
    used = used_names(found, start)
    warnings = [
        source.warning(
            f"the {'terminal' if is_terminal(name) else 'rule'} {shown(name)} is never used", rule.offset
        )
        for name, rule in found.rules.items()
        if name not in used and (rule.offset is not None or name in given)
    ]
    rules = {
        name: rule._replace(offset=None) if is_terminal(name) else rule
        for name, rule in found.rules.items()
        if name in used
    }
    return rules, [*found.warnings, *warnings, *check_rules(source, rules, start)]


def build_regex(pattern: str, limits: Limits) -> Built:
    source, pool = Source(pattern, limits), Pool(limits)
    with paying_for(pool):
        expr = compile_rust_regex(pool, source, read_rust_regex(source, 0, len(pattern), UNICODE))
    if expr == NOTHING:
        raise source.error("the pattern matches no text", 0)
    return Built(pool, pool.lexeme(expr))
