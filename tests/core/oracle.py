"""The core's slow twin: a textbook Earley recogniser that tries each token byte by byte.

It shares nothing with the core. A grammar is a list of rule bodies, the first being the root. A body is:

    ("text", bytes)    ("set", bytes)    ("words", texts)    ("token", id)    ("call", number)
    ("concat", parts)    ("alt", options)    ("repeat", body, low, high)    ("lexeme", body)
    ("intersect", a, b)    ("subtract", a, b)    ("excluding", body, texts)    ("length", body, low, high)
    ("members", Members)    ("stretches", pieces, low, high)

All of these are unrolled into plain productions.
"""

import itertools
from typing import NamedTuple

LETTERS = b"abc,"


class Members(NamedTuple):
    """A list of keyed entries with few enough keys to try them in every order. The separator is a comma."""

    entries: list  # (key, tail)
    required: list
    ordered: bool
    others: list  # (keys, tail); no undeclared key comes twice
    low: int
    high: int | None
    allowed_sets: list | None  # which of the declared keys may be present together

    def sequences(self):
        declared = [key for key, _ in self.entries]
        tails = {key: tail for keys, tail in self.others for key in keys} | dict(self.entries)
        for count in range(max(self.low, 1), (len(tails) if self.high is None else self.high) + 1):
            for keys in itertools.permutations(tails, count):
                ranks = [declared.index(key) if key in declared else len(declared) for key in keys]
                present = {rank for rank in ranks if rank < len(declared)}
                if self.ordered and ranks != sorted(ranks):
                    continue
                if present >= set(self.required) and (
                    self.allowed_sets is None or present in self.allowed_sets
                ):
                    yield [(key, tails[key]) for key in keys]


class Nfa:
    """A regular body as states and moves, built the way that Thompson did."""

    def __init__(self, body):
        self.moves = {}  # state -> [(byte or None, state)]
        self.first, self.last = object(), object()
        self.link(body, self.first, self.last)

    def move(self, source, byte, target):
        self.moves.setdefault(source, []).append((byte, target))

    def link(self, body, source, target):
        match plain(body):
            case ("byte", byte):
                self.move(source, byte, target)
            case ("concat", parts):
                for part in parts:
                    self.link(part, source, source := object())
                self.move(source, None, target)
            case ("alt", options):
                for option in options:
                    self.link(option, source, target)
            case ("star", item):
                loop = object()
                self.move(source, None, loop)
                self.link(item, loop, loop)
                self.move(loop, None, target)
            case ("dfa", rows, accepting):
                states = [object() for _ in rows]
                self.move(source, None, states[0])
                for state, row, accepts in zip(states, rows, accepting, strict=True):
                    for byte, number in row.items():
                        self.move(state, byte, states[number])
                    if accepts:
                        self.move(state, None, target)

    def closure(self, states):
        todo, seen = list(states), set(states)
        while todo:
            for byte, target in self.moves.get(todo.pop(), []):
                if byte is None and target not in seen:
                    seen.add(target)
                    todo.append(target)
        return frozenset(seen)

    def step(self, states, byte):
        return self.closure({to for state in states for on, to in self.moves.get(state, []) if on == byte})


def product(left, right, in_right):
    """The DFA of the texts of `left` that are, or are not, in `right`."""
    one, two = Nfa(left), Nfa(right)
    pairs = [(one.closure({one.first}), two.closure({two.first}))]
    rows = []
    for here, there in pairs:
        rows.append({})
        for byte in LETTERS:
            pair = one.step(here, byte), two.step(there, byte)
            if pair not in pairs:
                pairs.append(pair)
            rows[-1][byte] = pairs.index(pair)
    return "dfa", rows, [one.last in here and (two.last in there) == in_right for here, there in pairs]


def plain(body):
    """The outermost form of a body as a byte, token, call, concat, alt, star or dfa."""
    match body:
        case ("text", text):
            return "concat", [("byte", byte) for byte in text]
        case ("set", members):
            return "alt", [("byte", byte) for byte in members]
        case ("words", texts):
            return "alt", [("text", text) for text in texts]
        case ("stretches", pieces, low, high):
            texts = {b"".join(pieces[i:j]) for i, j in itertools.combinations(range(len(pieces) + 1), 2)}
            return plain(
                ("words", sorted(t for t in texts if low <= len(t) and (high is None or len(t) <= high)))
            )
        case ("lexeme", inner):
            return plain(inner)
        case ("repeat", item, low, None):
            return "concat", [*[item] * low, ("star", item)]
        case ("repeat", item, low, high):
            return "concat", [item] * low + [("alt", [item, ("text", b"")])] * (high - low)
        case ("intersect" | "subtract" as kind, left, right):
            return product(left, right, kind == "intersect")
        case ("excluding", inner, texts):
            return product(inner, ("words", texts), False)
        case ("length", inner, low, high):
            return product(inner, ("repeat", ("set", LETTERS), low, high), True)
        case ("members", members):
            options = []
            for entries in members.sequences():
                parts = [part for key, tail in entries for part in (("text", b","), ("text", key), tail)]
                options.append(("concat", parts[1:]))
            return "alt", options
    return body


class Oracle:
    """Productions over nonterminals (integers) and terminals (`("byte", b)` and `("token", id)`)."""

    def __init__(self, bodies):
        self.productions = [[] for _ in bodies]
        self.lowered = {}
        for number, body in enumerate(bodies):
            self.productions[number].append((self.lower(body),))
        productive = self.fixed_point(lambda symbol: isinstance(symbol, tuple))
        self.productions = [
            [each for each in options if all(isinstance(s, tuple) or s in productive for s in each)]
            for options in self.productions
        ]
        self.nullable = self.fixed_point(lambda symbol: False)
        self.is_empty = 0 not in productive

    def fresh(self):
        self.productions.append([])
        return len(self.productions) - 1

    def lower(self, body):
        key = repr(body)
        if key not in self.lowered:
            self.lowered[key] = self.lower_plain(plain(body))
        return self.lowered[key]

    def lower_plain(self, body):
        if body[0] in ("byte", "token"):
            return body
        name = self.fresh()
        match body:
            case ("call", number):
                self.productions[name] = [(number,)]
            case ("concat", parts):
                self.productions[name] = [tuple(map(self.lower, parts))]
            case ("alt", options):
                self.productions[name] = [(self.lower(option),) for option in options]
            case ("star", item):
                self.productions[name] = [(), (name, self.lower(item))]
            case ("dfa", rows, accepting):
                states = [name, *(self.fresh() for _ in rows[1:])]
                for state, row, accepts in zip(states, rows, accepting, strict=True):
                    self.productions[state] = [(("byte", b), states[to]) for b, to in row.items()] + [
                        ()
                    ] * accepts
        return name

    def fixed_point(self, is_given):
        found, grown = set(), True
        while grown:
            grown = {
                name
                for name, options in enumerate(self.productions)
                if name not in found and any(all(is_given(s) or s in found for s in each) for each in options)
            }
            found |= grown
        return found

    def close(self, items, chart):
        """Adds a column of Earley items (name, production, dot, origin) to a copy of the chart."""
        column, todo = set(items), list(items)
        while todo:
            name, symbols, dot, origin = todo.pop()
            if dot == len(symbols):
                earlier = chart[origin] if origin < len(chart) else ()
                found = [(n, s, d + 1, o) for n, s, d, o in earlier if s[d : d + 1] == (name,)]
            elif isinstance(symbols[dot], int):
                found = [(symbols[dot], each, 0, len(chart)) for each in self.productions[symbols[dot]]]
                found += [(name, symbols, dot + 1, origin)] * (symbols[dot] in self.nullable)
            else:
                found = []
            todo += [item for item in found if item not in column]
            column.update(found)
        return [*chart, column]

    def start(self):
        return self.close([("whole", (0,), 0, 0)], [])

    def read(self, chart, terminals):
        """The chart after the terminals, or None. Since all productions can finish, so can any chart."""
        for terminal in terminals:
            items = [(n, s, d + 1, o) for n, s, d, o in chart[-1] if s[d : d + 1] == (terminal,)]
            if not items:
                return None
            chart = self.close(items, chart)
        return chart

    def read_token(self, charts, token_id, text):
        """A token can be read as its bytes or as a whole, so there can be several charts."""
        ways = [[("token", token_id)]] + ([[("byte", byte) for byte in text]] if text else [])
        return [found for chart in charts for way in ways if (found := self.read(chart, way))]

    @staticmethod
    def can_stop(charts):
        return any(("whole", (0,), 1, 0) in chart[-1] for chart in charts)
