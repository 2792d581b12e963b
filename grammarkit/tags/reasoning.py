"""Free thinking, then a strict answer."""

import re
from collections.abc import Callable

from grammarkit.core import EMPTY, Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.built import Built
from grammarkit.expressions.dispatch import Route, text_dispatch
from grammarkit.expressions.token_labels import token_expr
from grammarkit.limits import Limits
from grammarkit.tags.entry import Entry

_CLOSING_MARKER = re.compile(r"\s*([<\[◁])/(\w+[>\]▷])\s*")
# What a model may write between the marker and its answer, longest first.
_GAPS = ("\n\n", "\n", "")


def _gaps_after(end: str) -> tuple[str, ...]:
    """An `end` that has line breaks of its own says exactly how many."""
    return ("",) if end.endswith("\n") else _GAPS


def build_after_reasoning(built: Built, end: str, limits: Limits) -> Built:
    """Any text up to the first `end`, then a gap and a text of `built`."""
    try:
        Entry(end).text(empty=False)
    except GrammarError as error:
        raise GrammarError(f"the end of reasoning: {error.message}") from None
    pool = built.pool.copy(limits)
    # A reader splits the output at the marker, so the marker alone commits to any line breaks after it.
    marker = end.rstrip("\r\n") or end
    gap = pool.words([text.encode() for text in _gaps_after(end)])
    answer = Route(marker, pool.concat([gap, built.root]), rest=end[len(marker) :])
    thinking = text_dispatch(pool, [answer], limits, loop=False, required=True)
    names = [*built.names, (built.root, "answer")]
    return Built(
        pool, pool.concat([_opening(pool, end), thinking]), built.warnings, names, built.common_names
    )


def answer_in(text: str, end: str, is_answer: Callable[[str], bool]) -> str:
    """What follows the reasoning. It keeps only those line breaks at its start that its grammar needs."""
    text = text.partition(end)[2]
    answers = [text.removeprefix(gap) for gap in _gaps_after(end) if text.startswith(gap)]
    return next(filter(is_answer, answers), answers[0])


def _opening(pool: Pool, end: str) -> Expr:
    """Free text takes no special token, but a model must be able to start with its `<think>` or `[THINK]`."""
    closing = _CLOSING_MARKER.fullmatch(end)
    if closing is None:
        return EMPTY
    return pool.alt([EMPTY, token_expr(pool, [closing[1] + closing[2]], optional=True)])
