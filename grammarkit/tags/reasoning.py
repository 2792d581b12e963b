"""Free thinking, then a strict answer."""

import re

from grammarkit.automaton.built import Built
from grammarkit.automaton.dispatch import Route, text_dispatch
from grammarkit.automaton.tokens import token_expr
from grammarkit.core import EMPTY, Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.limits import Limits
from grammarkit.tags.entry import Entry

_CLOSING_MARKER = re.compile(r"\s*([<\[◁])/(\w+[>\]▷])\s*")


def build_after_reasoning(built: Built, end: str, limits: Limits) -> Built:
    """Any text up to the first `end`, then a text of `built`."""
    try:
        Entry(end).text(empty=False)
    except GrammarError as error:
        raise GrammarError(f"the end of reasoning: {error.message}") from None
    pool = built.pool.copy(limits)
    # A reader splits the output at the marker, so the marker alone commits to any line breaks after it.
    marker = end.rstrip("\r\n") or end
    answer = Route(marker, built.root, rest=end[len(marker) :])
    thinking = text_dispatch(pool, [answer], limits, loop=False, required=True)
    return Built(pool, pool.concat([_opening(pool, end), thinking]), built.warnings)


def _opening(pool: Pool, end: str) -> Expr:
    """Free text takes no special token, but a model must be able to start with its `<think>` or `[THINK]`."""
    closing = _CLOSING_MARKER.fullmatch(end)
    if closing is None:
        return EMPTY
    return pool.alt([EMPTY, token_expr(pool, [closing[1] + closing[2]], optional=True)])
