"""What a terminal matches for lark's Earley parser with `lexer="dynamic_complete"`.

That parser asks Python's `re` for the match that it prefers, and asks again for each shorter beginning of
that match. So a terminal may stop early, but its texts are only those on which `re` prefers to match to the
end: `/".*?"/` never runs past a second quote, and `/a|ab/` never matches `ab`. They are the full matches of
the terminal as an atomic group.

Ignored text gets only the first try, so it cannot stop early: after the comment `/#.*/` there must be a line
break, or the end. That is a condition on the text that follows, and so is a look-ahead at the end of a
terminal. The explorer hands such conditions on as a *context*.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.syntax.regex.anchors import ANY_TEXT
from grammarkit.syntax.regex.explorer import CharacterDfa, Context, Explorer
from grammarkit.syntax.regex.lowering import compile_tree, utf8
from grammarkit.syntax.regex.measures import looks_outside, prefers_longest
from grammarkit.syntax.rules.nodes import EMPTY_TEXT, choice, compiled, literal, series
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Atomic, Choice, Node, Pattern, Repeat, Text

_COST_OF_OUTCOME = 20


class Terminals:
    """The terminals of one grammar, each with the ignored text that may come before it."""

    def __init__(self, pool: Pool, source: Source, leaves: Iterable[Node], ignored: Sequence[Node]) -> None:
        self._pool = pool
        self._source = source
        self._alone: dict[Node, Expr] = {}  # the texts of each terminal that looks at nothing around it
        self._in_context: dict[Node, Node] = {}  # the tree of each other one
        for leaf in leaves:
            if isinstance(leaf, Pattern) and looks_outside(leaf.regex):
                self._in_context[leaf] = Atomic(leaf.regex)
            else:
                self._alone[leaf] = self._texts(leaf)
        options = (Atomic(leaf.regex) if isinstance(leaf, Pattern) else leaf for leaf in ignored)
        self._gap = Repeat(Choice(options), 0, None)
        self._explorer = Explorer([self._gap, ANY_TEXT, *self._in_context.values()], source.limits)
        self.beginning = self._explorer.beginning
        self._beginning_with: dict[Expr, Expr] = {}
        self._dfas: dict[tuple[Node, Context], CharacterDfa] = {}
        self._matches: dict[tuple[Node, Context, tuple[Context, ...]], Expr] = {}

    def steps(self, leaf: Node, context: Context) -> dict[Context, Node]:
        """Ignored text and then the terminal, by the context that they leave."""
        gaps = defaultdict(list)
        for between in self._dfa(self._gap, context).endings:
            for after, texts in self._outcomes(leaf, between):
                if texts != NOTHING:
                    gaps[after, texts].append(between)
        options = defaultdict(list)
        for (after, texts), betweens in gaps.items():
            whole = isinstance(leaf, Text) and texts == self._alone[leaf]
            terminal = leaf if whole else compiled(self._pool, texts)
            options[after].append(series([self._gap_node(context, betweens), terminal]))
        return {after: choice(nodes) for after, nodes in options.items()}

    def ending(self, context: Context) -> Node:
        """The ignored text that may end the output."""
        endings = self._dfa(self._gap, context).endings
        return self._gap_node(context, [after for after in endings if after.can_end])

    def _gap_node(self, context: Context, afters: list[Context]) -> Node:
        texts = self._leaving(self._gap, context, afters)
        return EMPTY_TEXT if texts == EMPTY else compiled(self._pool, texts)

    def _texts(self, leaf: Node) -> Expr:
        if isinstance(leaf, Text):
            return literal(self._pool, leaf.value)
        assert isinstance(leaf, Pattern)
        tree = leaf.regex if prefers_longest(leaf.regex) else Atomic(leaf.regex)
        try:
            return compile_tree(self._pool, tree, self._source.limits)
        except GrammarError as error:
            raise self._source.relocated(error, leaf.offset) from None

    def _dfa(self, tree: Node, context: Context) -> CharacterDfa:
        if (tree, context) not in self._dfas:
            self._dfas[tree, context] = self._explorer.explore(tree, context)
        return self._dfas[tree, context]

    def _leaving(self, tree: Node, context: Context, afters: list[Context]) -> Expr:
        """The matches of a tree that lead from one context to any of some others."""
        key = (tree, context, tuple(afters))
        if key not in self._matches:
            self._matches[key] = self._dfa(tree, context).texts(self._pool, afters, utf8)
        return self._matches[key]

    def _outcomes(self, leaf: Node, context: Context) -> Iterator[tuple[Context, Expr]]:
        tree = self._in_context.get(leaf, ANY_TEXT)
        for after in self._dfa(tree, context).endings:
            self._source.spend(_COST_OF_OUTCOME, None)
            texts = self._leaving(tree, context, [after])
            yield after, texts if tree is not ANY_TEXT else self._within(self._alone[leaf], texts)

    def _within(self, texts: Expr, allowed: Expr) -> Expr:
        """The intersection. The first byte nearly always decides it, and then nothing large is explored."""
        pool = self._pool
        first = pool.byte_set(b"".join(members for members, _ in pool.branches(texts)))
        if first not in self._beginning_with:
            any_bytes = pool.repeat(pool.byte_set(bytes(range(256))), 0, None)
            any_text = pool.repeat(pool.characters(EVERYTHING), 0, None)
            self._beginning_with[first] = pool.intersect(pool.concat([first, any_bytes]), any_text)
        alike = pool.alt([self._beginning_with[first], EMPTY if pool.is_nullable(texts) else NOTHING])
        if pool.intersect(alike, allowed) == NOTHING:
            return NOTHING
        if pool.subtract(alike, allowed) == NOTHING or pool.subtract(texts, allowed) == NOTHING:
            return texts
        return pool.intersect(texts, allowed)
