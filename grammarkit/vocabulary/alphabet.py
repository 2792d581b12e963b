"""The characters that a vocabulary can spell one at a time.

An output never reaches a dead end if each next character has a token to itself, so grammars are narrowed to
these. A vocabulary of bytes spells a character byte by byte; one without partial characters needs it whole.
"""

from collections.abc import Iterable

_UTF8_BYTES = frozenset(bytes([byte]) for byte in range(0xF5) if byte not in (0xC0, 0xC1))
_LONGEST_CHARACTER = 4


def find_alphabet(tokens: Iterable[bytes | None]) -> list[bytes] | None:
    """Single bytes, or ASCII and whole characters; `None` if every text can be spelled."""
    texts = list(filter(None, tokens))
    single_bytes = {token for token in texts if len(token) == 1}
    if single_bytes >= _UTF8_BYTES:
        return None
    try:
        b" ".join(texts).decode()
    except UnicodeDecodeError:
        return sorted(single_bytes)
    return sorted({token for token in texts if len(token) <= _LONGEST_CHARACTER and len(token.decode()) == 1})


def missing_characters(text: str, alphabet: Iterable[bytes]) -> list[str]:
    """The characters of `text` that the alphabet cannot spell, each once."""
    letters = set(alphabet)

    def can_spell(encoded: bytes) -> bool:
        return encoded in letters or all(bytes([byte]) in letters for byte in encoded)

    return [character for character in dict.fromkeys(text) if not can_spell(character.encode())]
