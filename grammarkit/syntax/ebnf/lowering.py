"""Builds EBNF's macros and rule options, and hands the rest to `rules.lowering`."""

from grammarkit.core import EMPTY, Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.dispatch import Route, text_dispatch, token_dispatch
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.expressions.token_labels import token_expr
from grammarkit.syntax.regex.lowering import compile_tree
from grammarkit.syntax.rules.analysis import components
from grammarkit.syntax.rules.lowering import build_rules, reached
from grammarkit.syntax.rules.nodes import Compiled, compiled, fold, literal, references, walk, with_children
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Dispatch, Node, Pattern, Reference, Rule, Substring, Tokens

_MACROS = frozenset([Dispatch, Pattern, Substring, Tokens])
_COST_OF_OPTION = 100
_COST_OF_TERM = 8  # of a rule that is built once more


class Lowering:
    def __init__(self, source: Source, rules: dict[str, Rule]) -> None:
        self.pool = Pool(source.limits)
        self._source = source
        self._rules = rules
        self._bodies: dict[str, Node] = {}
        self._dispatched: dict[str, Expr] = {}  # calls of the rules that follow triggers, defined at the end

    def build(self, start: str) -> dict[str, Expr]:
        """The expression of the start rule, and of those that it needs."""
        for group in components([start], lambda name: references(self._rules[name].body)):
            self._bodies.update({name: self._without_macros(self._rules[name].body) for name in group})
            for name in group:
                if self._rules[name].lazy or self._rules[name].max_chars is not None:
                    self._bodies[name] = self._with_options(name, group)
        exprs = build_rules(self.pool, self._bodies, [start, *self._dispatched])
        for name, call in self._dispatched.items():
            self.pool.define(call, exprs[name])
        return exprs

    def _without_macros(self, body: Node) -> Node:
        if _MACROS.isdisjoint(map(type, walk([body]))):
            return body
        return fold(body, self._lower)

    def _lower(self, node: Node, parts: list[Node]) -> Node:
        pool = self.pool
        if isinstance(node, Tokens):
            place = self._source.position(node.offset)
            return Compiled(
                token_expr(pool, node.tokens, negated=node.negated, location=place), nullable=False
            )
        if isinstance(node, Substring):
            runs = [EMPTY]  # from each chunk on, last first
            for chunk in filter(None, reversed(node.chunks)):
                runs.append(pool.concat([literal(pool, chunk), pool.repeat(runs[-1], 0, 1)]))
            return compiled(pool, pool.alt(runs))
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

    def _with_options(self, name: str, group: list[str]) -> Node:
        pool, rule = self.pool, self._rules[name]
        self._source.spend(_COST_OF_OPTION + len(self._bodies) // 8, rule.offset)
        self._source.spend(
            _COST_OF_TERM * len(list(walk(reached(self._bodies, [name]).values()))), rule.offset
        )
        expr = build_rules(pool, self._bodies, [name])[name]
        if len(group) > 1 or name in references(rule.body) or not pool.is_regular(expr):
            option = "lazy" if rule.lazy else "max_chars"
            message = f"the rule option `{option}` cannot be enforced on {quoted(name)}"
            raise self._source.unsupported(
                message, rule.offset, "it needs a rule without recursion or tokens"
            )
        character = pool.characters(EVERYTHING)
        if rule.lazy:
            expr = pool.subtract(expr, pool.concat([expr, pool.repeat(character, 1, None)]))
        if rule.max_chars is not None:
            expr = pool.limit_length(expr, character, 0, rule.max_chars)
        return compiled(pool, expr)
