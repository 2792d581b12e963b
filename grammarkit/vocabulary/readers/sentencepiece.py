"""Token bytes from a SentencePiece processor."""

from typing import Any

from grammarkit.vocabulary.table import EncoderSource, TokenTable

_SPACE_MARK = "▁"


def read_sentencepiece(processor: Any) -> TokenTable:
    """Read a `sentencepiece.SentencePieceProcessor`."""
    tokens: list[bytes | None] = []
    special_tokens: dict[str, int] = {}
    unstripped_spaces = []
    for token_id in range(processor.get_piece_size()):
        piece = processor.id_to_piece(token_id)
        token = None
        if processor.is_control(token_id) or processor.is_unknown(token_id):
            special_tokens[piece] = token_id
        elif not processor.is_unused(token_id):
            is_byte = processor.is_byte(token_id)  # Written like <0x0A>.
            token = bytes.fromhex(piece[3:5]) if is_byte else piece.replace(_SPACE_MARK, " ").encode()
            if token.startswith(b" ") and not piece.startswith(_SPACE_MARK):
                unstripped_spaces.append(token_id)
        tokens.append(token)

    # The processor does not show its settings, so they are read off how it decodes a lone space mark.
    space = processor.piece_to_id(_SPACE_MARK)
    strips = not processor.decode([space])
    return TokenTable(
        tokens=tokens,
        special_tokens=special_tokens,
        eos_token_ids=[processor.eos_id()] if processor.eos_id() >= 0 else [],
        encoder=EncoderSource("sentencepiece", processor.serialized_model_proto()),
        strips_leading_space=strips,
        irregular_openers=tuple(unstripped_spaces) if strips else (),
        strips_repeatedly=not processor.decode([space, space]),
    )
