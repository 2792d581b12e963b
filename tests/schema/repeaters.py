"""Random sets, and walks through their masks that try hard to write an item twice."""

import json
import re
from functools import cache

import grammarkit as gk
from tests.schema.support import faults

# Many of these cross several joints, or hold a whole item. ␣ is a space and ↵ a line feed.
_PIECES = r"""
    {" ": ":␣ ", ",␣" ":" "} "] [" "}, "]," ",""," }} ]] },{ },{" }, ], ],[ }] [] {} "" ,␣ true false null
    1, 0, 1] 0] 0} 1} 0. .0 .5 1.0 10 00 99 999999999 e0 e-0 0e1 -0 a" b" "a" "b" "a": "b": ab ↵␣␣ true}
    false} true, true] ue} [[ [{ [0,0] [0,1] [[],[]] [{},{}] ,0,1 ,1] ,{} ,[] {},{} {"a":0} ,"a":0}
    ,"b":1}, "a":true \" \\
""".split()  # noqa: SIM905
TOKENS = [bytes([byte]) for byte in b'{}[],:" \n\\-+.0123456789Eabcdeflnrstux'] + [
    piece.replace("␣", " ").replace("↵", "\n").encode() for piece in _PIECES
]
END = len(TOKENS)

BIT = {"type": "integer", "enum": [0, 1]}
FINITE_SCALARS = [
    BIT,
    {"type": "boolean"},
    {"const": 0},
    {"enum": ["a", "b", None]},
    {"enum": [1, True, "1"]},
]
SCALARS = [
    *FINITE_SCALARS,
    {"type": "number"},
    {"type": "integer"},
    {"type": "string"},
    {"type": "string", "pattern": "^[ab]{1,2}$"},
    {"type": "number", "minimum": 0, "maximum": 1},
    {"type": "number", "minimum": 0, "maximum": 1, "multipleOf": 0.5},
    {"type": "number", "minimum": 1, "maximum": 1},
    {},
]


@cache
def vocabulary():
    return gk.Vocabulary([*TOKENS, None], eos_token_ids=[END])


def random_item(rng, depth, finite):
    kind = rng.randrange(8) if depth else 0
    if kind < 2:
        return rng.choice(FINITE_SCALARS if finite else SCALARS)
    if kind < 5:
        names = rng.sample("abc", rng.randint(1, 2 if finite else 3))
        others = not finite and rng.choice([False, False, True, BIT, random_set(rng, depth - 1)])
        return {
            "type": "object",
            "properties": {name: random_item(rng, depth - 1, finite) for name in names},
            "required": [name for name in names if rng.random() < 0.6],
            "additionalProperties": others,
        }
    if kind == 5:
        return {"anyOf": [random_item(rng, depth - 1, finite) for _ in range(2)]}
    if kind == 6 and not finite:
        return rng.choice([random_set(rng, depth - 1), {"anyOf": [BIT, {"$ref": "#"}]}])
    items = random_item(rng, depth - 1, finite)
    return {"type": "array", "items": items, "minItems": rng.randrange(2), "maxItems": rng.randint(1, 2)}


def random_set(rng, depth, finite=False):
    schema = {"type": "array", "items": random_item(rng, depth, finite), "uniqueItems": True}
    if rng.random() < 0.5:
        schema["minItems"] = rng.choice([1, 2, 3] if finite or depth > 1 else [1, 2, 3, 5, 11])
    if finite or rng.random() < 0.3:
        schema["maxItems"] = max(rng.randint(2, 3), schema.get("minItems", 0))
    if rng.random() < 0.25:
        schema["prefixItems"] = [
            random_item(rng, rng.randint(0, depth), finite) for _ in range(rng.randint(1, 2))
        ]
    if rng.random() < 0.25:
        schema["contains"] = rng.choice(
            [{"enum": [0, 1]}, {"const": 0}, {"type": "object"}, {"required": ["a"]}]
        )
        schema |= rng.choice([{}, {"minContains": 2}, {"maxContains": 1}])
    return schema


def identity(value):
    """Equal for equal values. `jsonschema` sorts the items first, and so misses `[[1], [true], [1]]`."""
    if isinstance(value, dict):
        return frozenset((key, identity(each)) for key, each in value.items())
    if isinstance(value, list):
        return ("array", *map(identity, value))
    return ("flag", value) if isinstance(value, bool) else value


def is_valid(schema, value):
    return not faults(schema, value) and len(set(map(identity, value))) == len(value)


def _respelt(value, rng):
    if isinstance(value, dict):
        entries = [f"{json.dumps(key)}:{_respelt(each, rng)}" for key, each in value.items()]
        return "{" + ",".join(rng.sample(entries, len(entries)) if rng.random() < 0.3 else entries) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_respelt(each, rng) for each in value) + "]"
    if type(value) is int and rng.random() < 0.3:
        return rng.choice([f"{value}.0", f"{value}e0", f"{value * 10}e-01", f"{value - 1}.{'9' * 18}"])
    return json.dumps(value)


def _a_repeat(text, rng):
    """If the text ends with an item of some array: a comma, and one of that array's items again."""
    for start in reversed([match.start() for match in re.finditer(rb"\[", text)]):
        try:
            return b"," + _respelt(rng.choice(json.loads(text[start:] + b"]")), rng).encode()
        except (ValueError, IndexError):
            continue
    return b""


def steps(matcher, rng, most):
    """Yields the text so far and the ids that the mask allows, before each token of a walk."""
    text, aim = b"", b""
    for _ in range(most):
        allowed = list(matcher.allowed_tokens().search(1))
        assert allowed, f"dead end after {text!r}: {matcher.error}"
        yield text, allowed
        aim = aim or _a_repeat(text, rng)
        written = [token for token in allowed if token != END]
        on_aim = [token for token in written if aim and aim.startswith(TOKENS[token][: len(aim)])]
        blanks = [token for token in written if TOKENS[token].isspace()]
        marks = [token for token in written if not set(TOKENS[token]).isdisjoint(b'",}')]
        if on_aim:
            token = rng.choice(on_aim)
            aim = aim[len(TOKENS[token]) :]
        elif aim and blanks and len(blanks) == len(written):
            token = blanks[0]
        else:
            token, aim = rng.choice(rng.choice([marks, allowed]) or allowed), b""
        assert matcher.accept_token(token), f"{token} is in the mask after {text!r}, but refused"
        if token == END:
            return
        text += TOKENS[token]
