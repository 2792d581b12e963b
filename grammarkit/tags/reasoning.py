"""Free thinking, then a strict answer."""

import re

from grammarkit.limits import Limits
from grammarkit.parts.text import text_before
from grammarkit.parts.tree import Choice, Framed, Literal, Part

_CLOSING_MARKER = re.compile(r"\s*([<\[◁])/([\w:]+[>\]▷])\s*")
# Those that cannot be told from the marker that ends the thinking.
_OPENINGS = {
    "<channel|>": "<|channel>",
    "<|END_THINKING|>": "<|START_THINKING|>",
    "<|close|>think<|sep|>": "<|open|>think<|sep|>",
}
# What a model may write between the marker and its answer, longest first.
_GAPS = ("\n\n", "\n", "")


def after_reasoning(answer: Part, end: str, limits: Limits) -> Part:
    """Any text up to the first `end`, then a gap and the answer."""
    # A reader splits the output at the marker, so the marker alone commits to any line breaks after it.
    marker = end.rstrip("\r\n") or end
    thinking = text_before([marker], limits) + Literal(end, word=True)
    # Free text takes no special token, but a model must be able to start with its `<think>` or `[THINK]`.
    closing = _CLOSING_MARKER.fullmatch(end)
    if opening := closing[1] + closing[2] if closing else _OPENINGS.get(marker):
        thinking = Literal(opening).optional() + thinking
    # An `end` that has line breaks of its own says exactly how many.
    return Framed(thinking if end.endswith("\n") else thinking + Choice(_GAPS), answer)
