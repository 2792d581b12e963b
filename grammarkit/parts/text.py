"""Free text as a part."""

from __future__ import annotations

from collections.abc import Sequence

from grammarkit.core import Pool
from grammarkit.expressions.built import Built
from grammarkit.expressions.dispatch import free_text
from grammarkit.limits import Limits
from grammarkit.parts.tree import FreeText, Part


def build_text(
    excludes: Sequence[str], limits: Limits, *, max_chars: int | None = None, before: Sequence[str] = ()
) -> Built:
    """The arguments are those of `free_text`."""
    pool = Pool(limits)
    return Built(pool, pool.lexeme(free_text(pool, excludes, limits, max_chars=max_chars, before=before)))


def text_before(markers: Sequence[str], limits: Limits, excludes: Sequence[str] = ()) -> Part:
    """Free text up to the first of the markers, which is not part of it."""
    return FreeText(build_text([*markers, *excludes], limits, before=markers), limits)
