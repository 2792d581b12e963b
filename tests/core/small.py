"""Small random grammars and vocabularies, in the oracle's notation, and their translation for the core."""

import itertools
import random

import numpy as np

from grammarkit import Limits, core
from tests.core.oracle import LETTERS, Members

STOP = 0
LIMITS = Limits()
QUOTED = ("concat", [("repeat", ("set", b"ab"), 0, None), ("text", b"c")])  # shaped like a JSON string


class Maker:
    """Draws from one seed. That is a hundred times quicker than a hypothesis strategy for each part."""

    def __init__(self, seed, generator=random.Random):
        self.random = generator(seed)
        self.rules = self.random.randint(1, 3)

    def one_of(self, *makers):
        return self.random.choice(makers)()

    def several(self, make, low, high):
        return [make() for _ in range(self.random.randint(low, high))]

    def text(self, low=0, high=3, letters=LETTERS):
        return bytes(self.random.choices(letters, k=self.random.randint(low, high)))

    def span(self):
        low, width = self.random.choice([0, 0, 1, 2, 7]), self.random.choice([None, None, 0, 1, 2, 8])
        return low, None if width is None else low + width

    def atom(self):
        if self.random.random() < 0.3:
            return "words", self.several(self.text, 1, 4)
        return self.random.choice(["text", "set"]), self.text(1)

    def tree(self, leaf, depth):
        def part():
            return self.tree(leaf, depth - 1)

        if depth == 0 or self.random.random() < 0.2:
            return leaf()
        kind = self.random.choice(["concat", "concat", "alt", "repeat"])
        return (kind, part(), *self.span()) if kind == "repeat" else (kind, self.several(part, 2, 3))

    def regular(self):
        def simple():
            return QUOTED if self.random.random() < 0.3 else self.tree(self.atom, 2)

        return self.one_of(
            simple,
            lambda: (self.random.choice(["intersect", "subtract"]), simple(), simple()),
            lambda: (
                "excluding",
                simple(),
                self.several(lambda: self.text(0, 2, b"ab") + self.text(0, 1), 1, 6),
            ),
            lambda: ("length", simple(), *self.span()),
            lambda: ("stretches", self.several(lambda: self.text(1, 2, b"abc"), 0, 7), *self.span()),
        )

    def call(self):
        """After a byte, since the core leaves left recursion to its callers."""
        return "concat", [("set", self.text(1, 2)), ("call", self.random.randrange(self.rules))]

    def members(self):
        def tail():
            return self.one_of(self.atom, self.call, lambda: ("text", b""))

        keys = list(dict.fromkeys(self.several(lambda: self.text(1, 2, b"abc"), 1, 4)))
        count = self.random.randint(0, min(3, len(keys)))
        subsets = [
            set(each) for size in range(count + 1) for each in itertools.combinations(range(count), size)
        ]
        is_conditional = count and self.random.random() < 0.5
        return "members", Members(
            entries=[(key, tail()) for key in keys[:count]],
            required=sorted(self.random.choice(subsets)),
            ordered=self.random.random() < 0.5,
            # These overlap the declared keys, which take precedence.
            others=[(keys[max(0, count - 1) :], tail())] if len(keys) > count else [],
            low=self.random.choice([0, 0, 1, 2, 3]),
            high=self.random.choice([None, None, 1, 2, 3]),
            allowed_sets=self.random.choices(subsets, k=3) if is_conditional else None,
        )

    def leaf(self):
        if self.random.random() < 0.05:
            return "token", self.random.randint(1, 3)
        return self.one_of(
            self.atom, self.regular, lambda: ("lexeme", self.regular()), self.call, self.members
        )

    def grammar(self):
        return [self.tree(self.leaf, self.random.randint(0, 2)) for _ in range(self.rules)]

    def vocabulary(self):
        """Every letter, longer tokens (some of them twice), and perhaps unused ids that make bitmaps wide."""
        longer = self.several(lambda: self.text(2, self.random.choice([2, 3, 5])), 8, 40)
        unused = [None] * self.random.choice([0, 3000])
        return [None, None, *(bytes([letter]) for letter in LETTERS), *longer[:4], *unused, *longer[4:]]


def build(bodies, limits=LIMITS):
    """The grammar in a new pool, with its root."""
    pool = core.Pool(limits)
    rules = [pool.rule() for _ in bodies]
    for rule, body in zip(rules, bodies, strict=True):
        pool.define(rule, _expr(pool, rules, body))
    bound = core.Pool(limits)
    labels = {label: [int(label)] for label in pool.token_labels()}
    return bound, bound.include_narrowed(pool, rules[0], None, labels)


def _expr(pool, rules, body):
    def inner(part):
        return _expr(pool, rules, part)

    kind, first, *rest = body
    match kind:
        case "text":
            return pool.literal(first)
        case "set":
            return pool.byte_set(first)
        case "words":
            return pool.words(first)
        case "stretches":
            return pool.stretches(first, list(map(len, first)), *rest)
        case "token":
            return pool.token(str(first))
        case "call":
            return rules[first]
        case "concat" | "alt":
            return getattr(pool, kind)([inner(part) for part in first])
        case "intersect" | "subtract":
            return getattr(pool, kind)(inner(first), inner(*rest))
        case "length":
            return pool.limit_length(inner(first), pool.byte_set(LETTERS), *rest)
        case "members":
            return _members(pool, first, inner)
    return getattr(pool, kind)(inner(first), *rest)


def _members(pool, members, inner):
    # The condition as a full binary tree: state i of a layer goes to 2i or 2i + 1 of the next.
    count = len(members.entries) if members.allowed_sets else 0
    leaves = {sum(1 << (count - 1 - index) for index in each) for each in members.allowed_sets or []}
    condition = [
        (
            index,
            [
                tuple(s if index + 1 < count or s in leaves else -1 for s in (2 * i, 2 * i + 1))
                for i in range(2**index)
            ],
        )
        for index in range(count)
    ]
    return pool.members(
        [key for key, _ in members.entries],
        [inner(tail) for _, tail in members.entries],
        members.required,
        pool.literal(b","),
        members.ordered,
        others=[(pool.words(keys), inner(tail), 0) for keys, tail in members.others],
        distinct=True,
        low=members.low,
        high=members.high,
        condition=condition,
    )


def program(pool, root, tokens, cache_bytes=2**26, limits=LIMITS):
    return core.Program(pool, root, limits, core.TokenIndex(tokens, cache_bytes))


def allowed(matcher, size):
    """The ids in the matcher's mask. The row starts full and is too wide, so stale bits would show."""
    mask = np.full((1, size // 32 + 2), -1, dtype=np.int32)
    matcher.fill_bitmask(mask)
    assert matcher.error is None, matcher.error
    return set(np.flatnonzero(np.unpackbits(mask.view(np.uint8), bitorder="little")).tolist())


def fork(matcher, its_program):
    twin = core.Matcher(its_program, [], None)
    twin._become(matcher)
    return twin
