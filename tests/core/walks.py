"""A vocabulary with the awkward tokens of real ones, and walks through the masks of public grammars."""

import functools
import itertools
import random

import grammarkit as gk

END = 0


@functools.cache
def awkward_tokens():
    """All bytes, and tokens that span JSON's punctuation, stop inside a character, or outgrow the slices."""
    rng = random.Random(0)
    parts = [*'"""",,::{}[] \n\\ab019-.', "na", "me", "id", "é", "中", "true", "x_"]
    glued = {"".join(rng.choices(parts, k=rng.randint(2, 5))).encode() for _ in range(900)}
    words = {"".join(each).encode() for size in (2, 3) for each in itertools.product("ab Z", repeat=size)}
    for start, letters in [
        ("_", "be"),
        (".", "bZ"),
        (" e", "be"),
        (" Z", "bZ"),
        ("b", "be"),
        ("1", "09"),
        ("x", "9b"),
    ]:
        words |= {
            (start + "".join(each)).encode()
            for size in (1, 3)
            for each in itertools.product(letters, repeat=size)
        }
    runs = {
        letter * count for letter in (b"a", b" ", "é".encode()) for count in (4, 7, 19, 20, 21, 30, 33, 38)
    }
    odd = {
        b'","","',
        b'"},',
        b'":"","',
        b'a":',
        b"\xe4\xb8",
        b"\xad\xe4",
        b"a\xc3",
        "\u2028".encode(),
        b"12",
        b"120",
        b"a" * 35 + b'",',
        b"a" * 34 + b", b\n",
    }
    return [None, *(bytes([byte]) for byte in range(256)), *sorted(glued | words | runs | odd)]


@functools.cache
def awkward_vocabulary():
    return gk.Vocabulary(awkward_tokens(), eos_token_ids=[END])


def token(text):
    return awkward_tokens().index(text)


def allowed(matcher):
    ids = list(matcher.allowed_tokens().search(1))
    assert matcher.error is None, matcher.error
    return ids


def accepted(matcher):
    return [index for index in range(len(matcher.allowed_tokens())) if matcher.validate_tokens([index])]


def after(source, text, **options):
    matcher = gk.compile(source, awkward_vocabulary(), **options).matcher()
    assert matcher.accept_text(text)
    return matcher


def walk(matcher, seed, steps, check=allowed):
    """Takes random tokens, and stops only when it must. Returns the text."""
    rng, text = random.Random(seed), b""
    for _ in range(steps):
        ids = check(matcher)
        assert ids, f"a dead end after {text!r}"
        ids = [index for index in ids if index != END]
        closers = [index for index in ids if any(byte in b'",]}' for byte in awkward_tokens()[index])]
        index = rng.choice((closers if rng.random() < 0.4 else []) or ids or [END])
        assert matcher.accept_token(index)
        if index == END:
            break
        text += awkward_tokens()[index]
    return text
