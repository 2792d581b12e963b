"""A reader's stack, and the parts of its mask, as text for people to read. The layout is no promise."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from grammarkit.core import Cursor, Matcher, mask_split, stack_of
from grammarkit.expressions.built import Names
from grammarkit.expressions.listing import Listing
from grammarkit.expressions.notation import text_shown

_MOST_TOKENS = 5


def dump_stack(reader: Cursor | Matcher, names: Names = ()) -> str:
    """One line for each frame, the top first. `names` must be for the pool that the program was made from.

    Where a text has several readings the stack forks: "or" leads to another reading of the same place.
    """
    pool, frames = stack_of(reader)
    listing = Listing(pool, [top for top, _, _ in frames], names, mark="%")
    lines = [
        f"{index}: {listing.shown(top)}, then {'the end' if below is None else below}"
        + ("" if other is None else f"; or {other}")
        for index, (top, below, other) in enumerate(frames)
    ]
    return "\n".join([*lines, *listing.lines(named_too=False)])


def dump_split(matcher: Matcher, token_bytes: Callable[[int], bytes | None]) -> str:
    """The allowed text tokens, by the frame of `dump_stack` in which they end."""
    groups: dict[tuple[int, str], set[int]] = defaultdict(set)
    for frame, is_independent, is_doubtful, ids in mask_split(matcher)[2]:
        kind = "doubtful" if is_doubtful else "context-independent" if is_independent else "context-dependent"
        groups[frame, kind].update(ids)
    lines = []
    for (frame, kind), group in sorted(groups.items()):
        shown = [text_shown(token_bytes(token) or b"") for token in sorted(group)[:_MOST_TOKENS]]
        lines.append(
            f"{frame}: {len(group):,} {kind}: {' '.join(shown)}" + " ..." * (len(group) > len(shown))
        )
    return "\n".join(lines)
