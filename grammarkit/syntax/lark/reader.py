"""From lark's definitions to rules: templates are filled in, and each terminal becomes one leaf."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

from lark import Token, Tree
from lark.grammar import Symbol
from lark.lexer import PatternStr
from lark.load_grammar import Grammar, PrepareLiterals, TerminalTreeToPattern, nr_deepcopy_tree

from grammarkit.errors import GrammarError, GrammarWarning, LimitError
from grammarkit.report import MOST_ERRORS, raise_all
from grammarkit.syntax.checks import missing_start, undefined
from grammarkit.syntax.lark import mistakes
from grammarkit.syntax.lark.loader import LARK_FAULTS, advise_import, describe
from grammarkit.syntax.lark.outline import Outline
from grammarkit.syntax.lark.patterns import read_pattern
from grammarkit.syntax.source import OPERATORS, quoted
from grammarkit.syntax.tree import Choice, Node, Pattern, Reference, Repeat, Rule, RuleSet, Series, Text

_LarkTree = Tree[Any]

_COST_OF_PART = 4
_COST_OF_TERMINAL = 150
_COST_OF_TERMINAL_PART = 12
_PLAIN_STRING = re.compile(r'"[^"\\]+"')


def read_rules(
    outline: Outline, grammar: Grammar, start: str, injected: Collection[str] = (), *, is_lalr: bool = False
) -> RuleSet:
    """The `injected` terminals do not come from the lexer, and so need only be declared."""
    return _Reader(outline, grammar, injected, is_lalr).read(start)


class _Reader:
    def __init__(self, outline: Outline, grammar: Grammar, injected: Collection[str], is_lalr: bool) -> None:
        self._injected = injected
        self._is_lalr = is_lalr
        self._warnings: list[GrammarWarning] = []
        self._outline = outline
        self._source = outline.source
        self._definitions = {str(name): (tuple(params), tree) for name, params, tree, _ in grammar.rule_defs}
        self._terminals = {str(name): tree for name, (tree, _) in grammar.term_defs}
        self._ignored = grammar.ignore
        self._rules: dict[str, Rule] = {}
        self._literals: dict[str, Node] = {}
        self._errors: list[GrammarError] = []
        # Each rule to make: its name, and the definition and the arguments that it is made from.
        self._wanted: dict[str, tuple[str, Mapping[str, Node]]] = {}
        self._queue: list[str] = []

    def read(self, start: str) -> RuleSet:
        source = self._source
        plain = [
            name for name, (params, tree) in self._definitions.items() if not params and tree is not None
        ]
        known = {**self._definitions, **self._terminals}
        advise = partial(advise_import, self._outline)
        errors = undefined(source, self._uses(), known, has_terminals=True, advise=advise)
        raise_all(errors + missing_start(source, start, plain))
        for name in [*plain, *self._ignored]:
            self._want(name, name, {})
        for name in self._queue:
            try:
                if len(self._errors) < MOST_ERRORS:
                    self._rules[name] = Rule(
                        self._body(*self._wanted[name]), self._outline.definitions.get(name)
                    )
            except LimitError:
                raise
            except GrammarError as error:
                self._errors.append(error)
        raise_all(self._errors)
        ignored = tuple(self._rules[name].body for name in self._ignored)
        rules = {name: rule for name, rule in self._rules.items() if not name.startswith("__IGNORE")}
        return RuleSet(rules, ignored, (*self._warnings, *self._unused_terminals()))

    def _uses(self) -> Iterator[Reference]:
        names = dict.fromkeys(self._ignored)
        for params, tree in self._definitions.values():
            for part in () if tree is None else tree.iter_subtrees():
                first = part.children[0] if part.data in ("value", "template_usage") else None
                if isinstance(first, Symbol) and first.name not in params:
                    names[first.name] = None
        return (Reference(name, offset) for name in names for offset in self._outline.mentions.get(name, [0]))

    def _unused_terminals(self) -> Iterator[GrammarWarning]:
        for name, offset in self._outline.definitions.items():
            if name in self._terminals and name not in self._outline.mentions and name not in self._wanted:
                yield self._source.warning(f"the terminal {quoted(name)} is never used", offset)

    def _want(self, name: str, definition: str, arguments: Mapping[str, Node]) -> Reference:
        if name not in self._wanted:
            self._source.spend(len(name), self._outline.place(definition))
            self._wanted[name] = (definition, arguments)
            self._queue.append(name)
        return Reference(name)

    def _body(self, name: str, arguments: Mapping[str, Node]) -> Node:
        place = self._outline.place(name)
        params, tree = self._definitions.get(name) or ((), self._terminals[name])
        if tree is None and name in self._injected:
            return Series(())
        if tree is None:
            message = f"{quoted(name)} is only declared, so no text matches it"
            hint = "define it in the grammar or with `terminals=`; indentation needs `postlex=`"
            # The LALR parser does without it. But one who leaves out the blocks has forgotten an option.
            if not self._is_lalr or name not in self._terminals or name.endswith(("INDENT", "DEDENT")):
                raise self._source.unsupported(message, place, hint)
            self._warnings.append(self._source.warning(message, place, hint))
            return Choice(())
        if name in self._terminals:
            return self._terminal(tree, place)
        if len(params) != len(arguments):
            raise self._source.error(f"the template {quoted(name)} is used without its arguments", place)
        nodes: dict[int, Node] = {}
        for part in tree.iter_subtrees():
            self._source.spend(_COST_OF_PART, place)
            children = [nodes[id(child)] for child in part.children if isinstance(child, Tree)]
            nodes[id(part)] = self._node(part, children, arguments)
        return nodes[id(tree)]

    def _node(self, tree: _LarkTree, parts: list[Node], arguments: Mapping[str, Node]) -> Node:
        first = tree.children[0] if tree.children else None
        if tree.data in ("literal", "range"):
            return self._literal(tree)
        if isinstance(first, Symbol):
            named = arguments.get(first.name) or Reference(first.name)
            return self._instance(named, parts) if tree.data == "template_usage" else named
        # A name that is passed to a template may be that of another template, so it is wanted only here.
        if tree.data != "value":
            parts = [self._want(p.name, p.name, {}) if isinstance(p, Reference) else p for p in parts]
        if tree.data == "maybe":
            return Repeat(parts[0], 0, 1)
        if tree.data == "expr":
            return Repeat(parts[0], *self._counts(tree.children[1:]))
        if len(parts) == 1:
            return parts[0]
        return Choice(parts) if tree.data == "expansions" else Series(parts)

    def _counts(self, tokens: list[Any]) -> tuple[int, int | None]:
        operator, *numbers = tokens
        if not numbers:
            return OPERATORS[operator]
        offset = self._outline.offset_of(numbers[0]) or 0
        if any(number.startswith("-") or not number.isascii() for number in numbers):
            raise self._source.error("a count cannot be negative", offset)
        return self._source.counts(numbers[0].lstrip("+"), numbers[-1].lstrip("+"), offset)

    def _instance(self, template: Node, values: list[Node]) -> Node:
        name = _label(template)
        params, _ = self._definitions.get(name, ((), None))
        if len(params) != len(values):
            message = f"{quoted(name)} takes {len(params)} template arguments, but is given {len(values)}"
            raise self._source.error(message, self._outline.place(name) or 0)
        instance = f"{name}{{{', '.join(map(_label, values))}}}"
        return self._want(instance, name, dict(zip(params, values, strict=True)))

    def _literal(self, tree: _LarkTree) -> Node:
        written = "..".join(map(str, tree.children))
        if written not in self._literals:
            is_plain = _PLAIN_STRING.fullmatch(written) and written.isprintable()
            self._literals[written] = (
                Text(written[1:-1]) if is_plain else self._terminal(Tree("value", [tree]), None)
            )
        return self._literals[written]

    def _terminal(self, tree: _LarkTree, place: int | None) -> Node:
        """The one regex that lark makes of a terminal, in which the order of the alternatives matters."""
        tokens = [
            child for part in tree.iter_subtrees() for child in part.children if isinstance(child, Token)
        ]
        if place is None and tokens:
            place = self._outline.offset_of(tokens[0])
        self._source.spend(_COST_OF_TERMINAL + _written_out(tree), place)
        try:
            pattern = (PrepareLiterals() * TerminalTreeToPattern()).transform(nr_deepcopy_tree(tree))  # type: ignore[no-untyped-call]
            pattern.to_regexp()  # lark leaves a template as the tree that it is
        except LARK_FAULTS as fault:
            known = next(mistakes.in_terminal(self._outline, tree, place), None)
            raise known or self._source.error(describe(fault), place) from None
        trees = read_pattern(self._source, pattern, place)
        self._warnings += trees.warnings
        if isinstance(pattern, PatternStr) and isinstance(trees.sure, Text):
            return trees.sure
        return Pattern(trees.sure, pattern.raw or f"/{pattern.to_regexp()}/", place)


def _written_out(tree: _LarkTree) -> int:
    """What it costs to copy a terminal, whose tree shares those of the terminals that it uses."""
    costs: dict[int, int] = {}
    for part in tree.iter_subtrees():
        below = (
            costs.get(id(child), 0) if isinstance(child, Tree) else len(str(child)) for child in part.children
        )
        costs[id(part)] = _COST_OF_TERMINAL_PART + sum(below)
    return costs[id(tree)]


def _label(node: Node) -> str:
    """A template's argument as it would be written."""
    if isinstance(node, Reference):
        return node.name
    if isinstance(node, Text):
        return json.dumps(node.value, ensure_ascii=False)
    assert isinstance(node, Pattern)
    return node.source
