"""Schemas and values made from a stream of choices, and the check of one against `jsonschema`.

The choices come from hypothesis in test_random_schemas.py, and from atheris in tests/fuzz/fuzz_schema.py.
"""

import json

import grammarkit as gk
from grammarkit.schema.dialects import ANNOTATIONS, ASSERTIONS
from tests.schema.support import dumps, faults, grammar, walks

NAMES = ["a", "b", "c", "ab", ""]
PATTERNS = ["^a", "b$", "^[a-c]*$", "b", "^.$", "^(ab)+$", r"^\S+$", "^(a|b)$", "^(?!a)"]
NUMBERS = [0, 1, 2, 3, -2, 6, 10, 0.5, 2.5, -0.25]
SCALARS = [None, True, False, "", "a", "b", "ab", "abc", "z", "2024-02-29", *NUMBERS]
TYPES = ["object", "array", "string", "integer", "number", "null", "boolean"]
DRAFTS = ["https://json-schema.org/draft/2020-12/schema"] * 3 + ["http://json-schema.org/draft-07/schema#"]
JUNK = [
    -1,
    10**400,
    1e308,
    5e-324,
    float("inf"),
    float("nan"),
    "#",
    "#a",
    "#/$defs/x",
    "a:b",
    "//[",
    "\ud800",
]
JUNK += [[], {}, {1: 2}, [[]], b"a", *(f"http://json-schema.org/draft-0{n}/schema#" for n in "347")]
TWINS = r"^(.)\1$"  # cannot be enforced
SIMPLE_VALUES = [*SCALARS, "aa", {"aa": 1}, [], {}, *([scalar] for scalar in SCALARS)]
SIMPLE_VALUES += [{name: scalar} for name in NAMES for scalar in (None, "a", 1)]

NEGATING = {"not", "if", "oneOf", "maxContains"}
COMBINING = NEGATING | {"allOf", "anyOf", "$ref", "dependentSchemas", "contains", "patternProperties"}
# The words of each refusal that a made schema can earn. The schema then has a keyword from each of the sets.
CAUSES = {
    "`uniqueItems` cannot be negated": [{"uniqueItems"}, NEGATING],
    "`uniqueItems` cannot be enforced together": [
        {"uniqueItems"},
        NEGATING | {"prefixItems", "contains", "const", "enum", "unevaluatedItems"},
    ],
    "`uniqueItems` can be enforced only": [{"uniqueItems"}],
    "conditions on undeclared keys cannot be negated": [NEGATING],
    "the limit `": [COMBINING],
}


class Maker:
    """`choose(n)` gives a number below n. With `malformed`, any keyword may get any value."""

    def __init__(self, choose, malformed=False):
        self.choose = choose
        self.malformed = malformed
        self.patterns = PATTERNS

    def pick(self, options):
        return options[self.choose(len(options))]

    def some(self, make, most=3):
        return [make() for _ in range(1 + self.choose(most))]

    def names(self):
        return list(dict.fromkeys(self.some(lambda: self.pick(NAMES), 2)))

    def value(self, depth=2):
        kind = self.choose(4) if depth else 0
        if kind == 2:
            return [self.value(depth - 1) for _ in range(self.choose(4))]
        if kind == 3:
            return {self.pick([*NAMES, "z"]): self.value(depth - 1) for _ in range(self.choose(4))}
        return self.pick(SCALARS)

    def document(self):
        root = self.schema(3, ["#/$defs/x"])
        shared = self.schema(2, [])
        typed = self.pick([{}, {"type": "object"}, {"type": "array"}])
        return {"$schema": self.pick(DRAFTS), **typed, **root, "$defs": {"x": shared}}

    def schema(self, depth, targets):
        """`targets` are what may be referred to without descending into the value."""
        schema = {}
        for _ in range(1 + self.choose(3)):
            kind = self.choose(5) if depth else 0
            if self.malformed and not self.choose(4):
                junk = self.pick([self.value, lambda: self.pick(JUNK), lambda: [self.pick(JUNK)]])()
                schema[self.pick(sorted(ASSERTIONS | ANNOTATIONS))] = junk
            elif kind == 0:
                schema |= self.assertion()
            else:
                schema |= self.in_place(depth - 1, targets) if kind < 3 else self.descending(depth - 1)
        return schema

    def assertion(self):
        counted = ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]
        keywords, make = self.pick(
            [
                (["type"], lambda: self.pick(TYPES)),
                (["type"], lambda: list(dict.fromkeys(self.some(lambda: self.pick(TYPES))))),
                (["const"], self.value),
                (["enum"], lambda: self.some(self.value)),
                (["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"], lambda: self.pick(NUMBERS)),
                (["multipleOf"], lambda: self.pick([2, 3, 0.5, 0.1])),
                (["pattern"], lambda: self.pick(self.patterns)),
                (["format"], lambda: self.pick(["date", "ipv4"])),
                (counted, lambda: self.choose(4)),
                (counted, lambda: self.choose(3)),
                (["required"], self.names),
                (["dependentRequired"], lambda: {self.pick(NAMES): self.names()}),
            ]
        )
        return {self.pick(keywords): make()}

    def in_place(self, depth, targets):
        def inner():
            is_reference = targets and self.choose(8) == 7
            return {"$ref": self.pick(targets)} if is_reference else self.schema(depth, targets)

        keyword = self.pick(["allOf", "anyOf", "oneOf", "oneOf", "not", "if", "dependentSchemas"])
        if keyword == "if":
            return {
                word: inner()
                for word in self.pick([("if", "then"), ("if", "else"), ("if", "then", "else"), ("if",)])
            }
        if keyword == "dependentSchemas":
            return {keyword: {self.pick(NAMES): inner()}}
        return {keyword: inner() if keyword == "not" else self.some(inner)}

    def descending(self, depth):
        def child():
            fixed = self.pick(
                [None, None, None, None, None, False, True, {"$ref": "#"}, {"$ref": "#/$defs/x"}]
            )
            return self.schema(depth, []) if fixed is None else fixed

        single = [
            "additionalProperties",
            "items",
            "unevaluatedProperties",
            "unevaluatedItems",
            "propertyNames",
        ]
        keyword = self.pick(
            ["properties"] * 3 + ["patternProperties", "prefixItems", "contains", "uniqueItems", *single]
        )
        if keyword == "properties":
            return {keyword: {name: child() for name in self.names()}}
        if keyword == "patternProperties":
            return {keyword: {text: child() for text in self.some(lambda: self.pick(self.patterns), 2)}}
        if keyword == "prefixItems":
            return {keyword: self.some(child, 2)}
        if keyword == "contains":
            words = self.pick([(), ("minContains",), ("maxContains",), ("minContains", "maxContains")])
            return {keyword: child(), **{word: self.choose(3) for word in words}}
        if keyword == "uniqueItems":
            return {keyword: True, "items": {"type": self.pick(["string", "integer"]), **self.assertion()}}
        return {keyword: child()}


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def check_refusal(schema, error, mode):
    """Each fault names a cause that the schema has. Returns the kind of the refusal."""
    keywords = keys_in(schema)
    if type(error) is gk.GrammarError:
        assert "no JSON value satisfies" in error.message, (schema, error)
        for value in SIMPLE_VALUES:
            assert faults(schema, value) or (mode == "closed" and keys_in(value)), (mode, schema, value)
        return "unsatisfiable"
    for fault in error.errors:
        needed = next((sets for words, sets in CAUSES.items() if words in fault.message), None)
        assert needed and all(keywords & options for options in needed), (mode, schema, fault)
        assert mode != "relaxed" or isinstance(fault, gk.LimitError), (schema, fault)
    return "limit" if isinstance(error, gk.LimitError) else "unsupported"


def check_made(maker, limits):
    """Every output is valid, every valid value is accepted in any key order, and relaxing loses none.

    Returns "compiled", or the kind of refusal. One schema cannot show that a refusal was needed, so a caller
    with many should also bound their share.
    """
    mode = maker.pick(["any order", "any order", "schema order", "closed", "relaxed"])
    if mode == "relaxed":
        maker.patterns = [*PATTERNS, *[TWINS] * 6]
    schema = maker.document()
    options = {"key_order": "schema" if mode == "schema order" else "any", "extra_keys": mode != "closed"}
    try:
        built = grammar(
            schema, limits=limits, unsupported="warn" if mode == "relaxed" else "error", **options
        )
        outcome = "compiled"
    except gk.GrammarError as error:
        built, outcome = None, check_refusal(schema, error, mode)
        if outcome != "unsatisfiable":
            return outcome
    for text in walks(built, 6, steps=20) if built and mode != "relaxed" else ():
        assert faults(schema, json.loads(text)) == [], (mode, schema, text)
    for value in ["aa", {"aa": 1}, *(maker.value() for _ in range(12))]:
        accepted, valid = built is not None and built.accepts(dumps(value)), not faults(schema, value)
        may_be_narrowed = keys_in(value) and (mode == "closed" or (mode == "schema order" and built))
        assert valid or not accepted or mode == "relaxed", (mode, schema, value)
        assert accepted or not valid or may_be_narrowed, (mode, schema, value)
    return outcome
