"""The stages of a grammar in llguidance's dialect, one after another."""

from contextlib import suppress

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarError, GrammarWarning
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import paying_for
from grammarkit.limits import Limits
from grammarkit.syntax.checks import check_rules, finish
from grammarkit.syntax.llguidance.beginnings import LEADING, with_names_in_place, with_own_beginnings
from grammarkit.syntax.llguidance.doubts import Doubts
from grammarkit.syntax.llguidance.greedy import ROOT, Greedy
from grammarkit.syntax.llguidance.lists import List, NoList, as_loop, as_members
from grammarkit.syntax.llguidance.lowering import JsonBuilder, Lowering
from grammarkit.syntax.llguidance.neighbours import without_bars
from grammarkit.syntax.llguidance.nodes import Definitions, is_terminal, shown
from grammarkit.syntax.llguidance.parameters import instances
from grammarkit.syntax.llguidance.reader import Given, Spans, read_definitions
from grammarkit.syntax.llguidance.rust_regex import UNICODE, compile_rust_regex, read_rust_regex
from grammarkit.syntax.llguidance.uses import used_names
from grammarkit.syntax.rules.lowering import build_rules
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Node, Rule


def build_grammar(
    source: Source, start: str, grammars: Spans | None, given: Given, build_json: JsonBuilder
) -> Built:
    found = read_definitions(source, start, grammars, given)
    rules, warnings = _checked(source, found, start, given)
    pool = Pool(source.limits)
    with paying_for(pool):
        lowering = Lowering(pool, source, found, build_json)
        bodies = lowering.rules(start)
        lists = []
        for name in sorted(found.parametric & bodies.keys()):
            with suppress(NoList):
                lists.append(as_loop(pool, bodies, name))
        try:
            root, exprs, doubts = _built(pool, source, found, lowering, bodies, start, lists)
        except NoList:
            root, exprs, doubts = _built(pool, source, found, lowering, bodies, start, [])
    if pool.is_empty(root) and (cause := doubts.cause()):
        raise GrammarError(f"the grammar matches no text: {cause.message}", cause.location, cause.hint)
    named = {name.removesuffix(LEADING): expr for name, expr in exprs.items() if name.endswith(LEADING)}
    named |= {**exprs, start: root}
    return finish(source, pool, root, named, rules, start, [*warnings, *doubts.warnings()])


def _built(
    pool: Pool,
    source: Source,
    found: Definitions,
    lowering: Lowering,
    bodies: dict[str, Node],
    start: str,
    lists: list[tuple[List, dict[str, Node]]],
) -> tuple[Expr, dict[str, Expr], Doubts]:
    """From rules over lexemes to the root, the expression of each rule, and the lexer's warnings."""
    if found.parametric:
        bodies = bodies | {name: body for _, rules in lists for name, body in rules.items()}
        bodies = instances(source, bodies, start, {name: rule.offset for name, rule in found.rules.items()})
    bodies = with_names_in_place(source, bodies, start)
    scopes = dict.fromkeys(found.scopes.values())
    first, leading, may_be_empty = start, None, False
    if any(scope.options.get("allow_initial_skip") for scope in scopes):
        leading = lowering.gaps(found.scopes[start])[0]
    elif any(scope.ignored for scope in scopes):
        bodies, may_be_empty = with_own_beginnings(source, bodies, start, is_alone=len(scopes) == 1)
        first = start + LEADING
    names = ((one.loop + end, one) for one, _ in lists for end in ("", LEADING))
    loops = {name: one for name, one in names if name in bodies}
    greedy = Greedy(pool, source, bodies, first, leading, loops)
    rules = greedy.rules()
    calls: dict[str, Expr] = {}
    for name, one in loops.items():
        calls |= as_members(pool, greedy, rules, name, bodies[name], one)
    roots = [ROOT, *calls]
    exprs = build_rules(pool, without_bars(pool, rules, roots), roots)
    for name, call in calls.items():
        pool.define(call, exprs[name])
    return pool.repeat(exprs[ROOT], int(not may_be_empty), 1), exprs, greedy.doubts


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
