"""Grammars as standards print them: W3C EBNF, ISO 14977 and ABNF.

A specification leaves rules to prose and to other documents, and most of those are never needed. So such a
rule is a fault only if the start rule leads to it.
"""

from collections.abc import Iterator

from grammarkit.report import raise_all
from grammarkit.syntax.bodies import read_body
from grammarkit.syntax.checks import Faults, missing_start, needed, undefined
from grammarkit.syntax.ebnf.standards.abnf import Abnf
from grammarkit.syntax.ebnf.standards.iso import Iso
from grammarkit.syntax.ebnf.standards.notation import Definition, Notation
from grammarkit.syntax.ebnf.standards.w3c import W3c
from grammarkit.syntax.rules.analysis import nullable_nodes
from grammarkit.syntax.rules.nodes import EMPTY_TEXT, references, walk, with_children
from grammarkit.syntax.source import Source, Token, quoted
from grammarkit.syntax.tree import Choice, Difference, Node, Prose, Reference, Repeat, Rule, RuleSet, fold

_NOTATIONS: dict[str, type[Notation]] = {"w3c": W3c, "iso": Iso, "abnf": Abnf}
_DEFAULT_START = "root"
_COST_OF_RULE = 60


def read_standard(source: Source, start: str, notation: str) -> tuple[RuleSet, str]:
    """The rules and the name of the start, which for a `root` that is not defined is the first rule."""
    reader = _NOTATIONS[notation](source)
    errors = Faults()
    if reader.preamble or not reader.definitions:
        offset = reader.preamble[0].start() if reader.preamble else 0
        errors.append(source.error(f"expected a rule, as {reader.FORM}", offset))
    rules: dict[str, Rule] = {}
    extended: list[str] = []  # with `=/`, while the rule itself is in another document
    for definition in sorted(reader.definitions, key=lambda definition: definition.head[0].endswith("=/")):
        if not errors.is_full:
            errors.attempt(_define, reader, definition, rules, extended)
    if start == _DEFAULT_START and reader.definitions and not reader.defines(start):
        start = reader.definitions[0].head["rule"]
    start = reader.name(start)
    for name in [start, *(name for rule in rules.values() for name in references(rule.body))]:
        if (name not in rules or isinstance(rules[name].body, Prose)) and (body := reader.supplied(name)):
            rules[name] = Rule(body, None)
    if reader.definitions:
        errors += missing_start(source, start, rules)
    used = needed(rules, [start])
    terms = list(walk(rule.body for name, rule in rules.items() if name in used))
    errors += undefined(source, (term for term in terms if isinstance(term, Reference)), rules)
    for name in extended:
        message, place = f"`=/` adds to {quoted(name)}, which is not defined", rules[name].offset
        if name in used:
            errors.append(source.error(message, place, "add its definition, or write `=`"))
        else:
            reader.warnings.append(source.warning(message, place))
    raise_all(errors)
    raise_all(
        source.unsupported(
            f"{quoted(term.source)} is described in words, so it cannot be enforced",
            term.offset,
            "replace it with rules",
        )
        for term in terms
        if isinstance(term, Prose)
    )
    # What only unused rules name stands for itself, so that every reference leads somewhere.
    for use in list(walk(rule.body for rule in rules.values())):
        if isinstance(use, Reference) and use.name not in rules:
            rules[use.name] = Rule(Prose("not defined", use.offset or 0), None)
            reader.warnings.append(source.warning(f"the rule {quoted(use.name)} is not defined", use.offset))
    return RuleSet(_with_plain_repeats(rules), warnings=tuple(reader.warnings)), start


def _define(reader: Notation, definition: Definition, rules: dict[str, Rule], extended: list[str]) -> None:
    source, head = reader.source, definition.head
    name, offset = reader.name(head["rule"]), head.start("rule")
    source.spend(_COST_OF_RULE, offset)
    earlier = rules.get(name)
    rules.setdefault(name, Rule(EMPTY_TEXT, offset))  # A fault in it does not make its uses faults.
    tokens = reader.tokens(definition)
    body = read_body(source, tokens if reader.ALLOWS_EMPTY else _none_empty(source, tokens, head.end() - 1))
    if any(isinstance(node, Repeat) and node.high == 0 for node in walk([body])):
        body = fold(body, _rebuilt)  # `0<pchar>` needs no `pchar`.
    if head[0].endswith("=/"):
        first = reader.supplied(name.upper()) if earlier is None else earlier.body
        if first is None:
            extended.append(name)
        rules[name] = rules[name]._replace(body=body if first is None else Choice([first, body]))
    elif earlier is None or isinstance(earlier.body, Prose):
        rules[name] = Rule(body, offset)
    elif not isinstance(body, Prose) and repr(body) != repr(earlier.body):
        # Specifications repeat their rules, in an appendix for one.
        message = f"{quoted(name)} is already defined otherwise, at {source.position(earlier.offset)}"
        raise source.error(message, offset, "join the two, or remove one")


def _none_empty(source: Source, tokens: Iterator[Token], head: int) -> Iterator[Token]:
    opened: int | None = head  # the mark after which nothing has come yet
    for token in tokens:
        if opened is not None and token.type in ("_BAR", "CLOSE"):
            break
        opened = token.offset if token.type in ("_BAR", "OPEN") else None
        yield token
    if opened is not None:
        raise source.error(f"nothing follows this `{source.text[opened]}`", opened, 'the empty text is `""`')


def _rebuilt(node: Node, parts: list[Node]) -> Node:
    return Difference(parts, node.offset) if isinstance(node, Difference) else with_children(node, parts)


def _with_plain_repeats(rules: dict[str, Rule]) -> dict[str, Rule]:
    """ISO's `{x}-` takes away just the empty text. As a count it also works where `x` is recursive."""
    bodies = {name: rule.body for name, rule in rules.items()}
    if not any(isinstance(n, Difference) and n.children[1] is EMPTY_TEXT for n in walk(bodies.values())):
        return rules
    nullable = nullable_nodes(bodies)

    def plain(node: Node, parts: list[Node]) -> Node:
        if isinstance(node, Difference) and node.children[1] is EMPTY_TEXT:
            left = node.children[0]
            if isinstance(left, Repeat) and left.item not in nullable and isinstance(parts[0], Repeat):
                return Repeat(parts[0].item, max(left.low, 1), left.high)
        return _rebuilt(node, parts)

    return {name: rule._replace(body=fold(rule.body, plain)) for name, rule in rules.items()}
