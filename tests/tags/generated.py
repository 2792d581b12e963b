"""Random formats over a tiny alphabet, so that markers overlap and texts often fit, with texts for them."""

import json

from tests.tags.shapes import const, form, schema, tag, token

# Markers are ASCII: XGrammar lets one free text end, and the next begin, in the middle of a character.
LETTERS = "abc<"
# One byte each: where text ends inside a token, XGrammar also counts that token as a whole one that follows.
TOKENS = list("abc<xyz")
_SCHEMAS = [
    ({"type": "integer"}, [0, -12, "a"]),
    ({"enum": ["a", None]}, ["a", None, "b"]),
    (True, [[1, {"a": "<"}], "ab"]),
    (
        {"type": "object", "properties": {"a": {"type": "string"}, "b": {"type": "null"}}, "required": ["a"]},
        [{"a": "<"}, {"a": "", "b": None}, {"b": None}, {"a": "", "c": 1}],
    ),
]
_PARAMETERS = {
    "type": "object",
    "properties": {"a": {"type": "string"}, "b": {"type": "integer"}, "c": {"enum": ["on", "off"]}},
    "required": ["a"],
}
_PARAMETER_VALUES = {"a": ["", "\n<a\n"], "b": ["7", "\n7\n", "x"], "c": ["on", "\noff\n", "o"], "d": ["1"]}


class Generator:
    """`format` returns a format, and a function that writes pieces of a text which nearly fits it."""

    def __init__(self, rng, *, by_token=False, schemas=False, name_token=None):
        self.name_token = name_token
        self.rng = rng
        self.by_token = by_token
        self.leaves = [self.const_string, self.any_text, self.regex, self.grammar]
        self.containers = [self.combination, self.repetition, self.tag, self.separated]
        self.containers += [self.triggered_tags, self.dispatch]
        if by_token:
            self.leaves += [self.token, self.other_tokens] * 2
            self.containers += [self.token_triggered_tags, self.token_dispatch] * 2
        if schemas:
            self.leaves += [self.json_schema, self.qwen_xml]

    def format(self, depth):
        if depth == 0 or self.rng.random() < 0.2:
            return self.rng.choice(self.leaves)()
        return self.rng.choice(self.containers)(depth - 1)

    def word(self, least=1, most=3):
        return "".join(self.rng.choices(LETTERS, k=self.rng.randint(least, most)))

    def noise(self):
        return self.rng.choices(TOKENS if self.name_token else LETTERS + "é", k=self.rng.randint(0, 3))

    def excludes(self):
        return [self.word(2) for _ in range(self.rng.randint(0, 2))]

    def some_token(self):
        text = self.rng.choice(TOKENS)
        return self.name_token(text), text

    def flags(self):
        return {name: self.rng.random() < 0.3 for name in ("at_least_one", "stop_after_first")}

    def several(self, write, most=3):
        return [piece for _ in range(self.rng.randint(0, most)) for piece in write()]

    def const_string(self):
        value = self.word(0)
        return const(value), lambda: list(value)

    def any_text(self):
        return form("any_text", excludes=self.excludes()), self.noise

    def regex(self):
        return form("regex", pattern=self.rng.choice(["a+b?", "[ab]{2}", "(a|<b)*"])), self.noise

    def grammar(self):
        return form("grammar", grammar='root ::= "a" root "b" | "<"'), lambda: list("a<b")

    def json_schema(self):
        source, values = self.rng.choice(_SCHEMAS)
        return schema(source), lambda: [json.dumps(self.rng.choice(values))]

    def qwen_xml(self):
        def write():
            keys = [key for key in _PARAMETER_VALUES if self.rng.random() < (0.9 if key == "a" else 0.3)]
            values = (self.rng.choice(_PARAMETER_VALUES[key]) for key in keys)
            return [f"<parameter={k}>{value}</parameter>\n" for k, value in zip(keys, values, strict=True)]

        deprecated = form("qwen_xml_parameter", json_schema=_PARAMETERS)
        return self.rng.choice([schema(_PARAMETERS, style="qwen_xml"), deprecated]), write

    def token(self):
        name, text = self.some_token()
        return token(name), lambda: [text]

    def other_tokens(self):
        excluded = [self.some_token()[0] for _ in range(self.rng.randint(0, 2))]
        return form(self.rng.choice(["exclude_token", "any_tokens"]), exclude_tokens=excluded), self.noise

    def combination(self, depth):
        elements, writers = zip(*(self.format(depth) for _ in range(self.rng.randint(1, 3))), strict=True)
        if self.rng.random() < 0.5:
            return form("or", elements=elements), lambda: self.rng.choice(writers)()
        return form("sequence", elements=elements), lambda: [piece for write in writers for piece in write()]

    def repetition(self, depth):
        kind = self.rng.choice(["optional", "star", "plus", "repeat"])
        # XGrammar 0.2.9 crashes on formats of tokens inside a `repeat`.
        content, write = (
            Generator(self.rng, name_token=str) if self.by_token and kind == "repeat" else self
        ).format(depth)
        counts = {"min": self.rng.randint(0, 2), "max": self.rng.choice([-1, 2, 3])}
        return form(kind, content=content, **(counts if kind == "repeat" else {})), lambda: self.several(
            write
        )

    def tag(self, depth, begin=None, opening=None):
        if begin is None:
            begin = self.word(0)
        opening = opening or list(begin)
        content, write = self.format(depth)
        if self.by_token and self.rng.random() < 0.5:
            end, closing = self.token()
        else:
            end = [self.word() for _ in range(self.rng.randint(1, 2))]
            closing = lambda: list(self.rng.choice(end))  # noqa: E731
        return tag(begin, content, end), lambda: opening + write() + closing()

    def separated(self, depth):
        tags, writers = zip(*(self.tag(depth) for _ in range(self.rng.randint(1, 2))), strict=True)
        separator = self.word(0, 1)

        def write():
            return self.several(lambda: [*separator, *self.rng.choice(writers)()])[len(separator) :]

        return form("tags_with_separator", tags=tags, separator=separator, **self.flags()), write

    def amid_noise(self, writers):
        def maybe_noise():
            return self.noise() if self.rng.random() < 0.5 else []

        return lambda: self.several(lambda: maybe_noise() + self.rng.choice(writers)(), 2) + maybe_noise()

    def triggered_tags(self, depth):
        triggers = list(dict.fromkeys(self.word(2, 2) for _ in range(self.rng.randint(1, 2))))
        begins = [trigger + self.word(0, 1) for trigger in [*triggers, triggers[0]]]
        tags, writers = zip(*(self.tag(depth, begin) for begin in begins), strict=True)
        excludes = [self.word(2, 2) for _ in range(self.rng.randint(0, 1))]
        fields = {"triggers": triggers, "tags": tags, "excludes": excludes, **self.flags()}
        return form("triggered_tags", **fields), self.amid_noise(writers)

    def rules(self, depth, triggers):
        """`triggers` are pairs of a trigger and its pieces."""
        contents = [self.format(depth) for _ in triggers]
        pairs = list(zip(triggers, contents, strict=True))
        writers = [lambda start=start, write=write: start + write() for (_, start), (_, write) in pairs]
        rules = [[trigger, content] for (trigger, _), (content, _) in pairs]
        return {"rules": rules, "loop": self.rng.random() < 0.7}, self.amid_noise(writers)

    def dispatch(self, depth):
        triggers = [self.word(3, 3) for _ in range(self.rng.randint(1, 2))]
        fields, write = self.rules(depth, [(trigger, list(trigger)) for trigger in triggers])
        return form("dispatch", excludes=self.excludes(), **fields), write

    def token_dispatch(self, depth):
        *triggers, excluded = self.rng.sample(TOKENS, self.rng.randint(2, 3))
        fields, write = self.rules(depth, [(self.name_token(text), [text]) for text in triggers])
        return form("token_dispatch", exclude_tokens=[self.name_token(excluded)], **fields), write

    def token_triggered_tags(self, depth):
        *triggers, excluded = self.rng.sample(TOKENS, self.rng.randint(2, 3))
        tags, writers = zip(*(self.tag(depth, token(self.name_token(t)), [t]) for t in triggers), strict=True)
        *triggers, excluded = map(self.name_token, [*triggers, excluded])
        fields = {"trigger_tokens": triggers, "tags": tags, "exclude_tokens": [excluded], **self.flags()}
        return form("token_triggered_tags", **fields), self.amid_noise(writers)

    def mutated(self, pieces):
        """Often the same pieces; otherwise with a few left out, or some noise put in."""
        if self.rng.random() < 0.6:
            return pieces
        cut = self.rng.randint(0, len(pieces))
        return pieces[:cut] + self.noise()[:1] + pieces[cut + self.rng.randint(0, 2) :]
