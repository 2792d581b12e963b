"""Fixed texts in which a marker such as `<tool_call>` may also be written as its special token.

Which markers are special is known only once there is a vocabulary, so every part of a text that looks like
one gets an optional token beside its letters, and the tokens that turn out not to exist match nothing. The
texts share a trie, in which a token is a second edge over the letters that it stands for:

    o--"<tool_call>"--o--'\\n{"name": "'--o--"search"--...
     \\____token______/                    \\--"send"--...

A token thus leads exactly where its letters lead, which is why it can never let more through than they do.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from grammarkit.core import EMPTY, Expr, Pool
from grammarkit.expressions.meter import spend
from grammarkit.expressions.token_labels import token_expr

# The shapes that model families give their special tokens: <tool_call>, <|python_tag|>, [TOOL_CALLS],
# ◁think▷, and ｜DSML｜, which stands inside angle brackets. So the shapes are searched for one by one.
_MARKER_SHAPES = [
    re.compile(rf"{opening}[^\s{opening}{closing}]{{1,64}}{closing}")
    for opening, closing in [("<", ">"), (r"\[", r"\]"), ("◁", "▷"), ("｜", "｜")]
]
# A marker of any other shape is found if it is the whole text. Quotes give away a piece of JSON.
_SINGLE_WORD = re.compile(r'\s*([^\s"]{2,64})\s*')

_COST_OF_CUT = 15


@dataclass(eq=False)
class _Node:
    """The place after `depth` characters. Every edge leads to a deeper node."""

    depth: int
    letters: dict[str, tuple[str, _Node]] = field(default_factory=dict)  # by first character
    tokens: dict[str, _Node] = field(default_factory=dict)
    tails: list[Expr] = field(default_factory=list)


class _Trie:
    """A trie whose edges hold runs of characters, with a node wherever a marker starts or ends."""

    def __init__(self) -> None:
        self.nodes = [_Node(0)]

    def add(self, text: str, tail: Expr) -> None:
        spend(_COST_OF_CUT + len(text) // 4)
        spans = []
        for span in _marker_spans(text):
            spend(2 * _COST_OF_CUT)
            spans.append(span)
        node = self.nodes[0]
        node_at = {}
        for cut in sorted({len(text)}.union(*spans)):
            node = node_at[cut] = self._descend(node, text, cut)
        node.tails.append(tail)
        for start, end in spans:
            node_at[start].tokens[text[start:end]] = node_at[end]

    def _descend(self, node: _Node, text: str, depth: int) -> _Node:
        """The node for `text[:depth]`, given one on the way to it."""
        while node.depth < depth:
            first = text[node.depth]
            if first not in node.letters:
                node.letters[first] = (text[node.depth : depth], self._new_node(depth))
            spend(2)
            run, child = node.letters[first]
            shared = _common_start(run, text[node.depth : min(depth, child.depth)])
            if shared != run:
                fork = self._new_node(node.depth + len(shared))
                fork.letters[run[len(shared)]] = (run[len(shared) :], child)
                node.letters[first] = (shared, fork)
                child = fork
            node = child
        return node

    def _new_node(self, depth: int) -> _Node:
        self.nodes.append(_Node(depth))
        return self.nodes[-1]


def _common_start(longer: str, shorter: str) -> str:
    if longer.startswith(shorter):
        return shorter
    return shorter[: next(index for index, letter in enumerate(shorter) if letter != longer[index])]


def _marker_spans(text: str) -> Iterator[tuple[int, int]]:
    for shape in _MARKER_SHAPES:
        yield from (match.span() for match in shape.finditer(text))
    if word := _SINGLE_WORD.fullmatch(text):
        yield word.span(1)


def marked_texts(pool: Pool, options: Iterable[tuple[str, Expr]]) -> Expr:
    """One of the texts, with each marker as letters or as a token, and then the expression paired with it."""
    trie = _Trie()
    for text, tail in options:
        trie.add(text, tail)
    after: dict[_Node, Expr] = {}
    for node in sorted(trie.nodes, key=lambda node: -node.depth):
        edges = [(pool.literal(run.encode()), child) for run, child in node.letters.values()]
        edges += [(token_expr(pool, [name], optional=True), child) for name, child in node.tokens.items()]
        after[node] = pool.alt([*node.tails, *(pool.concat([edge, after[child]]) for edge, child in edges)])
    return after[trie.nodes[0]]


def marked_text(pool: Pool, text: str) -> Expr:
    """The text, with each marker as letters or as a token."""
    return marked_texts(pool, [(text, EMPTY)])
