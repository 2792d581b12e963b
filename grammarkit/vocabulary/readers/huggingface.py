"""Token bytes from a tokenizer of the `tokenizers` library.

`decode([id])` cannot give them: it turns part of a character into U+FFFD and drops a leading space. The
class name cannot either, since any model goes with any decoder. So the decoder's own description is read,
and each of its steps is redone on bytes. A step that is not understood is refused, never guessed at.
"""

import codecs
import json
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from grammarkit.errors import UnsupportedError
from grammarkit.vocabulary.table import EncoderSource, TokenTable, usual_end_ids

_Step = dict[str, Any]

_BYTE_PIECE = re.compile(r"<0x([0-9A-Fa-f]{2})>")

_REFUSALS = {
    "WordPiece": "WordPiece puts spaces between tokens by their neighbours and may lose case",
    "BPEDecoder": "a token with an end-of-word suffix decodes differently when it comes last",
    "CTC": "CTC merges tokens that repeat",
}


def read_tokenizers(tokenizer: Any) -> TokenTable:
    """Read a `tokenizers.Tokenizer`, or what fastokens puts in its place."""
    if (
        type(tokenizer).__module__.partition(".")[0] == "fastokens"
    ):  # It hides its parts, but keeps their JSON.
        import tokenizers

        tokenizer = tokenizers.Tokenizer.from_str(tokenizer.to_str())
    steps = _decoder_steps(tokenizer)
    spell = _speller(steps)
    special_tokens = _special_tokens(tokenizer)
    size = max(tokenizer.get_vocab(with_added_tokens=True).values(), default=-1) + 1
    pieces = [tokenizer.id_to_token(token_id) for token_id in range(size)]
    for token_id in special_tokens.values():
        pieces[token_id] = None

    strips = any(map(_strips_leading_space, steps))
    return TokenTable(
        tokens=[spell(piece) if piece else None for piece in pieces],
        special_tokens=special_tokens,
        eos_token_ids=usual_end_ids(special_tokens),
        encoder=_encoder_source(tokenizer),
        strips_leading_space=strips,
        irregular_openers=_irregular_openers(steps, pieces) if strips else (),
    )


def _refuse(reason: str) -> UnsupportedError:
    return UnsupportedError(
        f"this tokenizer's tokens do not stand for fixed bytes: {reason}",
        hint="use a model with a byte-level BPE, SentencePiece or tiktoken tokenizer",
    )


def _special_tokens(tokenizer: Any) -> dict[str, int]:
    added = tokenizer.get_added_tokens_decoder()
    special = {token.content: token_id for token_id, token in added.items() if token.special}
    unknown = getattr(tokenizer.model, "unk_token", None)
    if unknown and (token_id := tokenizer.token_to_id(unknown)) is not None:
        special[unknown] = token_id
    return special


def _encoder_source(tokenizer: Any) -> EncoderSource | None:
    try:
        return EncoderSource("tokenizers", tokenizer.to_str().encode())
    except Exception:  # The library has no narrower class for "a part written in Python cannot be saved".
        return None


def _decoder_steps(tokenizer: Any) -> list[_Step]:
    if tokenizer.decoder is None:
        raise _refuse("it has no decoder, so it puts a space between any two tokens")
    try:
        description = tokenizer.decoder.__getstate__()
    except Exception as error:  # As above.
        raise _refuse("its decoder is custom code") from error
    steps = _flatten(json.loads(description))
    for step in steps:
        if step["type"] in _REFUSALS:
            raise _refuse(_REFUSALS[step["type"]])
    if getattr(tokenizer.model, "end_of_word_suffix", None):
        raise _refuse(_REFUSALS["BPEDecoder"])
    return steps


def _flatten(step: _Step) -> list[_Step]:
    if step["type"] != "Sequence":
        return [step]
    return [leaf for inner in step["decoders"] for leaf in _flatten(inner)]


def _speller(steps: list[_Step]) -> Callable[[str], bytes]:
    """From a piece to its bytes. A decoder may replace text, then make bytes, then strip the joined text."""
    replacements: list[tuple[str, str]] = []
    to_bytes: Callable[[str], bytes] | None = None
    joined = False
    for step in steps:
        kind = step["type"]
        on_pieces = to_bytes is None and not joined
        if on_pieces and kind == "Replace" and "String" in step["pattern"]:
            replacements.append((step["pattern"]["String"], step["content"]))
        elif on_pieces and kind == "Metaspace":
            replacements.append((step["replacement"], " "))
        elif on_pieces and kind == "ByteFallback":
            to_bytes = _byte_fallback
        elif on_pieces and kind == "ByteLevel":
            to_bytes, joined = _byte_level, True
        elif kind == "Fuse":
            joined = True
        elif not (joined and kind == "Strip" and _is_plain_strip(step)):
            raise _refuse(f"its decoder has a `{kind}` step whose effect may reach across tokens")
    if sum(map(_strips_leading_space, steps)) > 1:
        raise _refuse("its decoder strips the leading space twice")
    to_bytes = to_bytes or str.encode
    return partial(_spell, replacements, to_bytes) if replacements else to_bytes


def _spell(replacements: list[tuple[str, str]], to_bytes: Callable[[str], bytes], piece: str) -> bytes:
    for old, new in replacements:
        piece = piece.replace(old, new)
    return to_bytes(piece)


def _is_plain_strip(step: _Step) -> bool:
    return bool(step["content"] == " " and step["start"] <= 1 and step["stop"] == 0)


def _strips_leading_space(step: _Step) -> bool:
    if step["type"] == "Metaspace":
        return bool(step["prepend_scheme"] != "never")
    return bool(step["type"] == "Strip" and step["start"])


def _irregular_openers(steps: list[_Step], pieces: list[str | None]) -> tuple[int, ...]:
    """`Metaspace` drops all of its marks from the first token, and no space that is written otherwise."""
    marks = [
        step["replacement"] for step in steps if step["type"] == "Metaspace" and _strips_leading_space(step)
    ]
    return tuple(
        token_id
        for mark in marks
        for token_id, piece in enumerate(pieces)
        if piece and (mark in piece[1:] or piece.startswith(" ") or piece == "<0x20>")
    )


def _byte_fallback(piece: str) -> bytes:
    byte = _BYTE_PIECE.fullmatch(piece)
    return bytes.fromhex(byte[1]) if byte else piece.encode()


def _byte_level_alphabet() -> str:
    """The character for each byte: itself if that is visible, otherwise the next one from U+0100 up."""
    visible = {*range(33, 127), *range(161, 173), *range(174, 256)}
    substitutes = iter(range(0x100, 0x200))
    return "".join(chr(byte if byte in visible else next(substitutes)) for byte in range(256))


_BYTE_OF_CHARACTER = {ord(character): byte for byte, character in enumerate(_byte_level_alphabet())}


def _byte_level(piece: str) -> bytes:
    try:
        return codecs.charmap_encode(piece, "strict", _BYTE_OF_CHARACTER)[0]
    except UnicodeEncodeError:  # An added token with a character outside the alphabet stays as it is.
        return piece.encode()
