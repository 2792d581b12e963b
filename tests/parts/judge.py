"""Random compositions, and their values by the manual's rule: backtracking, with `re` for the leaves."""

import json
import re
from functools import cache
from typing import Literal, NamedTuple

import grammarkit as gk

G = gk.Grammar
# A regex for the same texts, and the grammar. The first three are free text.
LEAVES = {
    "(?s).*": G.from_text,
    "[^,]*": lambda: G.from_text(until=","),
    "(?s)(?!.*ab).{0,3}": lambda: G.from_text(until="ab", max_chars=3),
    "a+": lambda: G.from_regex("a+"),
    "[aé1]{0,2}": lambda: G.from_regex("[aé1]{0,2}"),
    "a|ab|b,": lambda: G.from_choices(["a", "ab", "b,"]),
    "1|11": lambda: G.from_json_schema({"enum": [1, 11]}),
    r"\[(1(,1)*)?\]": lambda: G.from_json_schema(list[Literal[1]], whitespace="compact"),
    '"a{0,3}"': lambda: G.from_json_schema({"type": "string", "pattern": "^a{0,3}$"}),
}
LAZY, TYPED = list(LEAVES)[:3], list(LEAVES)[-3:]
WORDS = ["", "a", "b", ",", "ab", "é", "1", "11", "b,", "[]", "[1]", "[1,1]", '"a"', '"aaa"']


class Node(NamedTuple):
    kind: str
    inside: tuple = ()
    detail: object = None

    @property
    def names(self):
        return {self.detail} if self.kind == "named" else set().union(*(one.names for one in self.inside))

    @property
    def is_typed(self):
        if self.kind in ("|", "?", "*"):
            return any(one.is_typed for one in self.inside[: 1 + (self.kind == "|")])
        return self.kind == "leaf" and self.detail in TYPED


class Match(NamedTuple):
    node: Node
    text: str
    inside: tuple = ()


@cache
def leaf(regex):
    return LEAVES[regex]()


def made_up(rng, depth):
    """Some have two parts of one name in a sequence, which `grammar_of` refuses."""
    kind = rng.choice(["leaf", "leaf", "literal"] if depth == 0 else ["+", "+", "+", "|", "?", "*", "*"])
    inside = tuple(made_up(rng, rng.randrange(depth)) for _ in range(2 * bool(depth)))
    if depth == 0:
        node = Node(kind, (), rng.choice(list(LEAVES) if kind == "leaf" else WORDS[:6]))
    elif kind == "*":
        node = Node(kind, inside[: rng.choice([1, 2])], rng.choice([(0, None), (1, None), (0, 2), (2, 3)]))
    else:
        node = Node(kind, inside[:1], (0, 1)) if kind == "?" else Node(kind, inside)
    return Node("named", (node,), rng.choice("pqrstuvw")) if rng.random() < 0.4 else node


def grammar_of(node):
    if node.kind in ("leaf", "literal"):
        return leaf(node.detail) if node.kind == "leaf" else literal(node.detail)
    first, *others = map(grammar_of, node.inside)
    return {
        "+": lambda: first + others[0],
        "|": lambda: first | others[0],
        "?": first.optional,
        "*": lambda: first.repeat(*node.detail, *others),
        "named": lambda: first.named(node.detail),
    }[node.kind]()


@cache
def literal(text):
    return G.from_regex("") + text


def text_of(node, rng):
    if node.kind == "leaf":
        words = [*WORDS, *("".join(rng.choices(WORDS, k=2)) for _ in range(6))]
        return rng.choice([word for word in words if re.fullmatch(node.detail, word)])
    if node.kind in "?*":
        low, high = node.detail
        items = [text_of(node.inside[0], rng) for _ in range(rng.randint(low, high or 3))]
        return (text_of(node.inside[1], rng) if node.inside[1:] else "").join(items)
    inside = [rng.choice(node.inside)] if node.kind == "|" else node.inside
    return node.detail if node.kind == "literal" else "".join(text_of(one, rng) for one in inside)


def matches(node, text):
    """Of the beginnings of the text, best first. Of two that are equally long, the second cannot win."""
    lengths = set()
    for inside, length in _ways(node, text):
        if length not in lengths:
            lengths.add(length)
            yield Match(node, text[:length], inside)


def _ways(node, text):
    if node.kind == "literal":
        return [((), len(node.detail))] * text.startswith(node.detail)
    if node.kind == "leaf":
        ways = [((), end) for end in range(len(text) + 1) if re.fullmatch(node.detail, text[:end])]
        return ways if node.detail in LAZY else ways[::-1]
    if node.kind == "|":
        return [way for option in node.inside for way in _in_turn([option], text)]
    if node.kind in ("+", "named"):
        return _in_turn(node.inside, text)
    if node.detail[0] == 0 and node.inside[1:]:  # The first item may be empty, if the whole is not.
        return [*(way for way in _rounds(node, text, 0, 1) if way[1]), ((), 0)]
    return _rounds(node, text, 0, node.detail[0])


def _in_turn(nodes, text):
    if not nodes:
        return [((), 0)]
    return [
        ((first, *rest), len(first.text) + length)
        for first in matches(nodes[0], text)
        for rest, length in _in_turn(nodes[1:], text[len(first.text) :])
    ]


def _rounds(node, text, count, low):
    ways = {}
    if count != node.detail[1]:
        for first, length in _in_turn(node.inside[::-1] if count else node.inside[:1], text):
            if length or count < low:
                for rest, more in _cached_rounds(node, text[length:], count + 1, low):
                    ways.setdefault(length + more, first + rest)
    if count >= low:
        ways.setdefault(0, ())
    return [(inside, length) for length, inside in ways.items()]


_cached_rounds = cache(_rounds)


def value(node, text):
    whole = next(match for match in matches(node, text) if match.text == text)
    return _entries(whole) if node.names else _own(whole) if node.is_typed else text


def _own(match):
    node = match.node
    if node.kind in "?*":
        items = [_own(item) for item in match.inside[:: len(node.inside)]]
        return items if node.kind == "*" else next(iter(items), None)
    if node.names:
        return _entries(match)
    if node.kind == "|":
        return _own(match.inside[0])
    return json.loads(match.text) if node.is_typed else match.text


def _entries(match):
    node = match.node
    if node.kind == "named":
        return {node.detail: _own(match.inside[0])}
    inside = [_entries(one) for one in match.inside]
    if node.kind == "*":
        return {name: [one[name] for one in inside if name in one] for name in sorted(node.names)}
    return {name: item for one in inside for name, item in one.items()}
