"""From the rules as they were written to rules over `Lexeme`s, each with its terminal in the pool."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.token_labels import token_expr
from grammarkit.syntax.languages import any_bytes, first_matches, substrings
from grammarkit.syntax.llguidance.gaps import Gaps, Lexeme
from grammarkit.syntax.llguidance.lexer import Terminal
from grammarkit.syntax.llguidance.nodes import (
    Conditional,
    Definitions,
    Json,
    Literal,
    PythonPattern,
    Scope,
    Whole,
    is_terminal,
)
from grammarkit.syntax.llguidance.rust_regex import compile_rust_regex
from grammarkit.syntax.llguidance.uses import above_terminals, used_names
from grammarkit.syntax.llguidance.values import json_lexemes
from grammarkit.syntax.regex.lowering import compile_tree
from grammarkit.syntax.rules.nodes import (
    NO_TEXT,
    choice,
    joined,
    literal,
    repeat,
    with_children,
    word_list,
)
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import (
    Choice,
    Complement,
    Intersection,
    Node,
    Pattern,
    Reference,
    Repeat,
    Series,
    Substring,
    Text,
    Tokens,
    fold,
)

# Builds the values of a schema in a pool, and says whether llguidance skips white space in them.
JsonBuilder = Callable[[Pool, Json], tuple[Expr, bool]]

_MANY_WORDS = 20
_COST_OF_LEXEME = 10


class Lowering:
    def __init__(self, pool: Pool, source: Source, found: Definitions, build_json: JsonBuilder) -> None:
        self._pool = pool
        self._source = source
        self._found = found
        self._build_json = build_json
        self._exprs: dict[Node, Expr] = {}
        self.gaps = cache(self._find_gaps)

    def rules(self, start: str) -> dict[str, Node]:
        found, used = self._found, used_names(self._found, start)
        return {
            name: fold(rule.body, partial(self._in_rule, found.scopes[name]), below=above_terminals)
            for name, rule in found.rules.items()
            if name in used and not is_terminal(name)
        }

    def _find_gaps(self, scope: Scope) -> tuple[Gaps, ...]:
        texts = self._filled(self._pool.alt(list(map(self._texts, scope.ignored))))
        own = Gaps(Terminal(texts, "ignored"), scope.options.get("ignore_once", False))
        return (own, *(self.gaps(scope.parent) if scope.parent else ()))

    def _in_rule(self, scope: Scope, node: Node, parts: list[Node]) -> Node:
        pool, gaps = self._pool, self.gaps(scope)
        if isinstance(node, Conditional):
            return Conditional(parts[0], node.test, node.written, node.offset)
        if isinstance(node, Choice):
            return choice(self._with_word_list(parts))
        if isinstance(node, Series | Repeat) or (isinstance(node, Reference) and not is_terminal(node.name)):
            return with_children(node, parts)
        assert isinstance(node, Reference | Literal | Pattern | Whole | Complement | Tokens | Json)
        self._source.spend(_COST_OF_LEXEME, node.offset)
        if isinstance(node, Tokens):
            place = self._source.position(node.offset)
            token = token_expr(pool, node.tokens, negated=node.negated, location=place)
            return Lexeme(Terminal(token, "apart"), gaps, node, node.offset)
        if isinstance(node, Json):
            values, has_gaps = self._build_json(pool, node)
            return json_lexemes(pool, node, values, gaps, has_gaps=has_gaps)
        texts = self._texts(node)
        terminal = Terminal(self._filled(texts), "greedy", may_be_empty=pool.is_nullable(texts))
        if isinstance(node, Whole) and node.lazy:
            firsts = self._placed(node.offset, first_matches, pool, terminal.texts)
            terminal = terminal._replace(texts=firsts, kind="lazy", uncut=texts)
        if isinstance(node, Whole) and len(node.children) > 1 and terminal.texts != NOTHING:
            body, stop = map(self._texts, node.children)
            return Lexeme(terminal._replace(stop=stop, may_be_empty=False), gaps, node, node.offset, body)
        lexeme = NO_TEXT if terminal.texts == NOTHING else Lexeme(terminal, gaps, node, node.offset)
        # The parser may leave out a terminal that has the empty text.
        return repeat(lexeme, 0, 1) if terminal.may_be_empty else lexeme

    def _with_word_list(self, options: list[Node]) -> list[Node]:
        """Many strings in one choice are one terminal, since the same row expects them all."""
        words = {o: o.written for o in options if isinstance(o, Lexeme) and isinstance(o.written, Text)}
        if len(words) < _MANY_WORDS:
            return options
        terminal = Terminal(self._pool.words([word.value.encode() for word in words.values()]), "greedy")
        first = next(iter(words))
        merged = Lexeme(terminal, first.gaps, Choice([first.written, Text("...")]), first.offset)
        return [merged, *(option for option in options if option not in words)]

    def _filled(self, texts: Expr) -> Expr:
        """Without the empty text."""
        return self._pool.excluding(texts, [b""]) if self._pool.is_nullable(texts) else texts

    def _texts(self, terminal: Node) -> Expr:
        def below(node: Node) -> list[Node]:
            return [self._found.rules[node.name].body] if isinstance(node, Reference) else list(node.children)

        def lower(node: Node, parts: list[Expr]) -> Expr:
            return self._placed(getattr(node, "offset", None), self._in_terminal, node, parts)

        return fold(terminal, lower, self._exprs, below)

    def _placed(self, offset: int | None, build: Callable[..., Expr], *arguments: object) -> Expr:
        try:
            return build(*arguments)
        except GrammarError as error:
            raise self._source.relocated(error, offset) from None

    def _in_terminal(self, node: Node, parts: list[Expr]) -> Expr:
        pool = self._pool
        if isinstance(node, Text):
            return literal(pool, node.value)
        if isinstance(node, PythonPattern):
            return compile_tree(pool, node.regex, self._source.limits)
        if isinstance(node, Pattern):
            if isinstance(node.regex, Substring):
                return substrings(pool, node.regex.chunks)
            return compile_rust_regex(pool, self._source, node.regex)
        if isinstance(node, Complement):
            return pool.subtract(any_bytes(pool), parts[0])
        if isinstance(node, Intersection):
            return pool.intersect(*parts)
        if isinstance(node, Whole):
            return pool.concat(parts)
        if isinstance(node, Choice) and len(parts) >= _MANY_WORDS:
            others = [
                part for child, part in zip(node.children, parts, strict=True) if not isinstance(child, Text)
            ]
            return pool.alt([word_list(pool, node), *others])
        return joined(pool, node, parts)
