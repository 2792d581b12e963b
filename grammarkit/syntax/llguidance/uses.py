"""Checks that each name is defined, and that each form stands where it may: in a rule, or in a terminal."""

from collections.abc import Iterator, Sequence
from itertools import islice

from grammarkit.errors import GrammarError
from grammarkit.report import MOST_ERRORS
from grammarkit.syntax.checks import needed, undefined
from grammarkit.syntax.llguidance.common import COMMON
from grammarkit.syntax.llguidance.nodes import (
    Application,
    Conditional,
    Definitions,
    Json,
    Subgrammar,
    Whole,
    is_terminal,
    plain,
    shown,
)
from grammarkit.syntax.rules.analysis import components
from grammarkit.syntax.rules.nodes import references, walk
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Complement, Intersection, Node, Reference, Tokens


def ignored_in(found: Definitions) -> list[Node]:
    return [node for scope in dict.fromkeys(found.scopes.values()) for node in scope.ignored]


def used_names(found: Definitions, start: str) -> set[str]:
    return needed(found.rules, [start, *(name for node in ignored_in(found) for name in references(node))])


def above_terminals(node: Node) -> Sequence[Node]:
    """The `below` of a walk through a rule that stays out of the terminals written in it."""
    return () if isinstance(node, Whole | Complement) else node.children


def check_uses(source: Source, found: Definitions, start: str) -> list[GrammarError]:
    """As in llguidance, only what the start needs can be at fault."""
    used = used_names(found, start)
    bodies = {name: rule.body for name, rule in found.rules.items() if name in used}
    terms = walk([*bodies.values(), *ignored_in(found)])
    # A nested grammar without a start has been reported already.
    uses = [use for use in terms if type(use) in (Reference, Application) and isinstance(use, Reference)]
    missing = [Reference(plain(use.name), use.offset) for use in uses if use.name not in found.rules]
    known = {plain(name) for name in found.rules} - {use.name for use in missing}
    errors = undefined(source, missing, sorted(known), has_terminals=True, advise=_advise) if missing else []
    return [*errors, *islice(_misplaced(source, found, bodies), MOST_ERRORS)]


def _advise(name: str) -> str | None:
    return f"add `%import common.{name}`" if name in COMMON else None


def _misplaced(source: Source, found: Definitions, bodies: dict[str, Node]) -> Iterator[GrammarError]:
    terminals = {name: body for name, body in bodies.items() if is_terminal(name)}
    inside = [*terminals.values(), *ignored_in(found)]
    for name, body in bodies.items():
        for node in () if name in terminals else walk([body], above_terminals):
            if isinstance(node, Whole | Complement):
                inside.append(node)
            else:
                yield from _in_rule(source, found, name, node)
    for node in walk(inside):
        yield from _in_terminal(source, node)
    uses = {
        name: [used for used in references(body) if used in terminals] for name, body in terminals.items()
    }
    for name, *others in components(uses, uses.__getitem__):
        if others or name in uses[name]:
            message = f"the terminal {shown(name)} is recursive"
            yield source.error(message, found.rules[name].offset, "only rules, in lower case, may be")


def _in_rule(source: Source, found: Definitions, rule: str, node: Node) -> Iterator[GrammarError]:
    if isinstance(node, Intersection):
        yield source.error("`&` can stand only in a terminal", node.offset, "name this rule in capitals")
    if isinstance(node, Reference) and node.name in found.rules:
        name = plain(node.name)
        if isinstance(node, Application) and node.name not in found.parametric:
            yield source.error(f"{quoted(name)} takes no parameter", node.offset)
        elif not isinstance(node, Application) and node.name in found.parametric:
            yield source.error(
                f"{quoted(name)} needs an argument", node.offset, f"write {quoted(name + '::0')}"
            )
    needs_one = isinstance(node, Conditional) or (isinstance(node, Application) and node.needs_parameter)
    if needs_one and rule not in found.parametric:
        assert isinstance(node, Conditional | Application)
        hint = f"define it as {quoted(plain(rule) + '::_')}"
        yield source.error(f"this needs a parameter, and {shown(rule)} has none", node.offset, hint)


def _in_terminal(source: Source, node: Node) -> Iterator[GrammarError]:
    if not isinstance(node, Reference | Json | Tokens | Conditional):
        return
    if isinstance(node, Subgrammar | Json):
        what = "`%json`" if isinstance(node, Json) else "a nested grammar"
    elif isinstance(node, Tokens | Conditional):
        what = "a token" if isinstance(node, Tokens) else "`%if`"
    elif isinstance(node, Application) or not is_terminal(node.name):
        what = f"the rule {shown(node.name)}"
    else:
        return
    hint = "names in capitals, `~`, `%ignore` and rules that are lazy or have a suffix are terminals"
    yield source.error(f"{what} cannot stand in a terminal", node.offset, hint)
