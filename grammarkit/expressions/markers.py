"""Fixed texts in which a marker such as `<tool_call>` may also be written as its special token.

Which markers are special is known only once there is a vocabulary, so every part of a text that looks like
one gets an optional token beside its letters, and the tokens that turn out not to exist match nothing. A
token leads exactly where its letters lead (`Pool.prefix_tree`), so it never lets more through than they do.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from grammarkit.core import EMPTY, Expr, Pool
from grammarkit.expressions.meter import spend
from grammarkit.expressions.token_labels import token_expr

# The shapes that model families give their special tokens: <tool_call>, <|python_tag|>, [TOOL_CALLS],
# ◁think▷, ｜DSML｜, which stands inside angle brackets, and ]<]minimax[>[. They overlap, so each is searched
# for by itself. `<function=name>` is none, and there may be one for each of many tools.
_MARKER_SHAPES = [
    *(
        re.compile(rf"{opening}[^\s={opening}{closing}]{{1,64}}{closing}")
        for opening, closing in [("<", ">"), (r"\[", r"\]"), ("◁", "▷"), ("｜", "｜")]
    ),
    re.compile(r"\]<\]\w{1,60}\[>\["),
]
# A marker of any other shape is found if it is the whole text, which stands between two NULs here. Quotes
# give away a piece of JSON, and `<tool_call>name` is a marker and more.
_SINGLE_WORD = re.compile(r'\0\s*(?!<\w+>\w)([^\s"=\0]{2,64})\s*(?=\0)')

_COST_OF_TEXT = 5
_COST_OF_MARKER = 10


def markers_in(text: str) -> list[str]:
    return [marker for shape in _MARKER_SHAPES for marker in shape.findall(text)]


def marked_texts(pool: Pool, options: Sequence[tuple[str, Expr]], *, words: bool = True) -> Expr:
    """One of the texts, with each marker as letters or as a token, and then the expression paired with it.

    With `words`, a text that is a single word counts as a marker, whatever its shape.
    """
    joined = " \0 ".join(["", *[text for text, _ in options], ""])
    spend(_COST_OF_TEXT * len(options) + len(joined) // 8)
    markers = markers_in(joined) + (_SINGLE_WORD.findall(joined) if words else [])
    spend(_COST_OF_MARKER * len(markers))
    tokens = {marker: token_expr(pool, [marker], optional=True) for marker in dict.fromkeys(markers)}
    return pool.prefix_tree(options, tokens)


def marked_text(pool: Pool, text: str, *, words: bool = True) -> Expr:
    """The text, with each marker as letters or as a token."""
    return marked_texts(pool, [(text, EMPTY)], words=words)
