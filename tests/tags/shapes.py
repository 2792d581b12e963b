"""Short ways to write formats, and to judge texts and tokens by them."""

import grammarkit as gk

ANY_TEXT = {"type": "any_text"}
POINT = {"type": "object", "properties": {"x": {"type": "integer"}}, "required": ["x"]}


def form(kind, **fields):
    return {"type": kind, **fields}


def const(value):
    return form("const_string", value=value)


def token(name):
    return form("token", token=name)


def tag(begin, content, end):
    return form("tag", begin=begin, content=content, end=end)


def schema(json_schema, **fields):
    return form("json_schema", json_schema=json_schema, **fields)


def sequence(*elements):
    return form("sequence", elements=list(elements))


def envelope(format):
    return {"type": "structural_tag", "format": format}


def grammar(format, **options):
    return gk.Grammar.from_structural_tag(envelope(format), **options)


class Toy:
    """A vocabulary of all bytes, some ordinary words, some special tokens, and the end token `<eos>`."""

    def __init__(self, special=(), words=(), stops=()):
        texts = [bytes([byte]) for byte in range(256)] + [word.encode() for word in words]
        self.ids = {word: 256 + index for index, word in enumerate(words)}
        named = {name: len(texts) + index for index, name in enumerate([*special, "<eos>"])}
        self.ids |= named
        self.names = {token_id: name.encode() for name, token_id in named.items()}
        self.tokens = texts + [None] * len(named)
        stop_ids = [named[name] for name in ("<eos>", *stops)]
        self.vocabulary = gk.Vocabulary(self.tokens, eos_token_ids=stop_ids, special_tokens=named)

    def encode(self, *pieces):
        """A piece in a list is one token, and any other is written byte by byte."""
        runs = ([self.ids[piece[0]]] if isinstance(piece, list) else piece.encode() for piece in pieces)
        return [token_id for run in runs for token_id in run]

    def decode(self, ids):
        kept = (token_id for token_id in ids if token_id != self.ids["<eos>"])
        return b"".join(self.tokens[token_id] or self.names[token_id] for token_id in kept).decode()

    def accepts(self, source, *pieces):
        return replays(gk.compile(source, self.vocabulary), self.encode(*pieces))


def replays(compiled, ids):
    """Whether the tokens are a whole output. The mask and `accept_token` must agree on each."""
    matcher = compiled.matcher()
    for token_id in ids:
        allowed = bool(matcher.allowed_tokens()[token_id])
        assert matcher.accept_token(token_id) == allowed
        if not allowed:
            return False
    return matcher.can_stop


def walk(compiled, rng, budget, favourites=()):
    """A random finished output. Half the time it takes one of the favourite tokens, if one is allowed."""
    matcher = compiled.matcher(max_new_tokens=budget)
    ids = []
    while not matcher.is_finished:
        allowed = list(matcher.allowed_tokens().search(1))
        if matcher.error:
            raise matcher.error
        liked = [token_id for token_id in favourites if token_id in allowed]
        ids.append(rng.choice(liked if liked and rng.random() < 0.5 else allowed))
        if not matcher.accept_token(ids[-1]):
            raise matcher.error or AssertionError(f"the mask allowed {ids[-1]}")
    assert len(ids) <= budget
    return ids
