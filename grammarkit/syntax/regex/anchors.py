"""Each anchor, said with look-arounds."""

from functools import lru_cache

from grammarkit.expressions.ranges import EVERYTHING, complement, ranges_of
from grammarkit.syntax.regex.classes import Mode, class_ranges
from grammarkit.syntax.tree import Anchor, Characters, Choice, Look, Node, Repeat, Series, Text

ANY_CHARACTER = Characters(EVERYTHING, r"[\s\S]")
ANY_TEXT = Repeat(ANY_CHARACTER, 0, None)
START = Look(ANY_CHARACTER, ahead=False, negated=True)
END = Look(ANY_CHARACTER, ahead=True, negated=True)

_WITHIN_LINE = Characters(complement(ranges_of("\n")), r"[^\n]")
_LINE_START = Look(_WITHIN_LINE, ahead=False, negated=True)
_LINE_END = Look(_WITHIN_LINE, ahead=True, negated=True)
_PYTHON_END = Look(Series([Repeat(Text("\n"), 0, 1), END]), ahead=True, negated=False)


@lru_cache(maxsize=256)
def anchor(source: str, mode: Mode) -> Anchor:
    return Anchor(_meaning(source, mode), source)


def _meaning(source: str, mode: Mode) -> Node:
    if source in (r"\b", r"\B"):
        return _word_boundary(mode, wanted=source == r"\b")
    if "m" in mode.flags and source in ("^", "$"):
        return _LINE_START if source == "^" else _LINE_END
    if source in ("^", r"\A"):
        return START
    return _PYTHON_END if source == "$" and mode.python else END


def _word_boundary(mode: Mode, *, wanted: bool) -> Node:
    word = Characters(class_ranges(("w",), False, mode), r"\w")
    return Choice(
        Series([Look(word, ahead=False, negated=starts), Look(word, ahead=True, negated=starts != wanted)])
        for starts in (False, True)
    )
