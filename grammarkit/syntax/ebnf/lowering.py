"""Builds EBNF's macros, differences and rule options, and hands the rest to `rules.lowering`."""

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.dispatch import Route, text_dispatch, token_dispatch
from grammarkit.expressions.markers import marked_text, markers_in
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.expressions.token_labels import token_expr
from grammarkit.syntax.languages import first_matches, substrings
from grammarkit.syntax.regex.lowering import compile_tree
from grammarkit.syntax.rules.analysis import components
from grammarkit.syntax.rules.lowering import build_rules, reached
from grammarkit.syntax.rules.nodes import Compiled, Text, compiled, fold, references, walk, with_children
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import (
    Difference,
    Dispatch,
    Node,
    Octets,
    Pattern,
    Reference,
    Rule,
    Substring,
    Tokens,
)

_MACROS = frozenset([Difference, Dispatch, Octets, Pattern, Substring, Tokens])
_PART = "%part"
_COST_OF_OPTION = 100
_COST_OF_TERM = 8  # of a rule that is built once more


class Lowering:
    def __init__(self, source: Source, rules: dict[str, Rule], markers: bool = False) -> None:
        self.pool = Pool(source.limits)
        self._source = source
        self._rules = rules
        # A rule with options, and all that it calls, must be regular, which a token is not.
        self._markers = markers and not any(one.lazy or one.max_chars is not None for one in rules.values())
        self._bodies: dict[str, Node] = {}
        self._group: set[str] = set()  # the rules that are being built, which are recursive together
        self._dispatched: dict[str, Expr] = {}  # calls of the rules that follow triggers, defined at the end

    def build(self, start: str) -> dict[str, Expr]:
        """The expression of the start rule, and of those that it needs."""
        for group in components([start], lambda name: references(self._rules[name].body)):
            self._group = set(group)
            self._bodies.update({name: self._without_macros(self._rules[name].body) for name in group})
            for name in group:
                if self._rules[name].lazy or self._rules[name].max_chars is not None:
                    self._bodies[name] = self._with_options(name)
        exprs = build_rules(self.pool, self._bodies, [start, *self._dispatched])
        for name, call in self._dispatched.items():
            self.pool.define(call, exprs[name])
        return exprs

    def _without_macros(self, body: Node) -> Node:
        if not self._markers and _MACROS.isdisjoint(map(type, walk([body]))):
            return body
        return fold(body, self._lower)

    def _lower(self, node: Node, parts: list[Node]) -> Node:
        pool = self.pool
        if self._markers and isinstance(node, Text) and markers_in(node.value):
            return Compiled(marked_text(pool, node.value, words=False), nullable=False)
        if isinstance(node, Tokens):
            place = self._source.position(node.offset)
            return Compiled(
                token_expr(pool, node.tokens, negated=node.negated, location=place), nullable=False
            )
        if isinstance(node, Substring):
            return compiled(pool, substrings(pool, node.chunks))
        if isinstance(node, Octets):
            return compiled(pool, pool.byte_set(node.members))
        if isinstance(node, Difference):
            return self._difference(node, parts)
        if not isinstance(node, Pattern | Dispatch):
            return with_children(node, parts)
        try:
            if isinstance(node, Pattern):
                return compiled(pool, compile_tree(pool, node.regex, self._source.limits))
            return Compiled(self._dispatch(node), nullable=True)
        except GrammarError as error:
            raise self._source.relocated(error, node.offset) from None

    def _dispatch(self, node: Dispatch) -> Expr:
        names = [rule.name for rule in node.children if isinstance(rule, Reference)]
        for name in names:
            if name not in self._dispatched:
                self._dispatched[name] = self.pool.rule()
        pairs = [
            (trigger, self._dispatched[name]) for trigger, name in zip(node.triggers, names, strict=True)
        ]
        if node.by_token:
            place = self._source.position(node.offset)
            return token_dispatch(self.pool, pairs, excludes=node.excludes, loop=node.loop, location=place)
        routes = [Route(str(trigger), body) for trigger, body in pairs]
        excludes = [str(text) for text in node.excludes]
        return text_dispatch(self.pool, routes, self._source.limits, excludes=excludes, loop=node.loop)

    def _regular(self, body: Node, offset: int | None) -> Expr | None:
        """The texts of a body without macros; `None` if it is recursive or holds tokens."""
        if any(name not in self._bodies or name in self._group for name in references(body)):
            return None
        self._source.spend(_COST_OF_OPTION + len(self._bodies) // 8, offset)
        bodies = reached({**self._bodies, _PART: body}, [_PART])
        self._source.spend(_COST_OF_TERM * len(list(walk(bodies.values()))), offset)
        expr = build_rules(self.pool, bodies, [_PART])[_PART]
        return expr if self.pool.is_regular(expr) else None

    def _difference(self, node: Difference, parts: list[Node]) -> Node:
        whole, removed = (self._regular(part, node.offset) for part in parts)
        if whole is None or removed is None:
            hint = "it needs regular rules on both sides, in which nothing nests"
            raise self._source.unsupported("this difference cannot be enforced", node.offset, hint)
        try:
            return compiled(self.pool, self.pool.subtract(whole, removed))
        except GrammarError as error:
            raise self._source.relocated(error, node.offset) from None

    def _with_options(self, name: str) -> Node:
        pool, rule = self.pool, self._rules[name]
        expr = self._regular(self._bodies[name], rule.offset)
        if expr is None:
            option = "lazy" if rule.lazy else "max_chars"
            message = f"the rule option `{option}` cannot be enforced on {quoted(name)}"
            raise self._source.unsupported(
                message, rule.offset, "it needs a rule without recursion or tokens"
            )
        if rule.lazy:
            expr = first_matches(pool, expr)
        if rule.max_chars is not None:
            expr = pool.limit_length(expr, pool.characters(EVERYTHING), 0, rule.max_chars)
        return compiled(pool, expr)
