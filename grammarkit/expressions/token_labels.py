"""Whole tokens in a grammar that does not know its vocabulary yet.

The core sees only a label. A label spells out the set of tokens that it stands for, so it keeps its meaning
when an expression is copied to another pool, and `resolve_labels` needs nothing but the vocabulary.
"""

from __future__ import annotations

import json
import reprlib
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarError, Location, Position, limit_error
from grammarkit.expressions.meter import spend
from grammarkit.limits import Limits
from grammarkit.report import MOST_ERRORS, raise_all

# A token's id, or its text.
Token = int | str

_BYTES_PER_ID = 8  # in a list


class _TokenSet(NamedTuple):
    """What a label says. Its text is this tuple as JSON."""

    tokens: Sequence[Token]
    negated: bool
    optional: bool
    location: Location | None

    @classmethod
    def from_label(cls, label: str) -> _TokenSet:
        tokens, negated, optional, location = json.loads(label)
        return cls(tokens, negated, optional, Position(*location) if isinstance(location, list) else location)


def token_expr(
    pool: Pool,
    tokens: Sequence[Token],
    *,
    negated: bool = False,
    optional: bool = False,
    location: Location | None = None,
) -> Expr:
    """One of the tokens or, if `negated`, any one other token.

    A token that the vocabulary lacks is an error at `location`; if `optional`, it just matches nothing,
    and so does a name that is not special.
    """
    spend(5 + len(tokens))
    return pool.token(json.dumps(_TokenSet(list(dict.fromkeys(tokens)), negated, optional, location)))


def other_markers(pool: Pool, but: Sequence[Token]) -> Expr:
    """A special token that the grammar has as a marker elsewhere, and that shares no letters with `but`.

    So free text on its two sides cannot make it part of an excluded string.
    """
    return token_expr(pool, but, negated=True, optional=True)


def letters_of(label: str) -> list[str] | None:
    """The markers that a label stands for, or `None` if its tokens cannot be written as letters instead."""
    wanted = _TokenSet.from_label(label)
    return [str(token) for token in wanted.tokens if not wanted.negated] if wanted.optional else None


def label_shown(label: str) -> str:
    """For a dump. In a fitted grammar, "$" stands before the label of tokens that end the output."""
    wanted = _TokenSet.from_label(label.removeprefix("$"))
    kind = "token" if not wanted.negated else "marker_but" if wanted.optional else "token_but"
    return f"{kind}({', '.join(map(repr, wanted.tokens))})"


def resolve_labels(
    labels: Iterable[str],
    size: int,
    find: Callable[[str], int | None],
    never: Collection[int],
    *,
    special: Collection[str],
    limits: Limits,
) -> dict[str, list[int]]:
    """The sorted ids of each label in a vocabulary of `size` tokens.

    `find` gives the id of a token's text. A negated set also leaves out the ids in `never`. An optional token
    counts only if its name is in `special`, since an ordinary token already matches as text.
    """
    sets = {label: _TokenSet.from_label(label) for label in labels}
    free = {label: sets.pop(label) for label, one in list(sets.items()) if one.negated and one.optional}
    needed = _BYTES_PER_ID * size * sum(wanted.negated for wanted in sets.values())
    if needed > limits.arena_bytes:
        raise limit_error("arena_bytes", needed, limits.arena_bytes)
    others = [token_id for token_id in range(size) if token_id not in never] if needed else []
    resolved: dict[str, list[int]] = {}
    errors: list[GrammarError] = []
    for label, wanted in sets.items():
        ids = set()
        for token in wanted.tokens:
            if wanted.optional and isinstance(token, str) and token not in special:
                continue
            token_id = find(token) if isinstance(token, str) else token
            if token_id is not None and 0 <= token_id < size:
                ids.add(token_id)
            elif not wanted.optional and len(errors) < MOST_ERRORS:
                errors.append(_missing(token, size, wanted.location))
        resolved[label] = list(filterfalse(ids.__contains__, others)) if wanted.negated else sorted(ids)
    raise_all(errors)
    markers = {
        str(one.tokens[0]): token_id
        for label, one in sets.items()
        if one.optional
        for token_id in resolved[label]
    }
    for label, wanted in free.items():
        fitting = (name for name in markers if not any(_meets(name, markers[name], t) for t in wanted.tokens))
        resolved[label] = sorted(markers[name] for name in fitting)
    return resolved


def _meets(name: str, token_id: int, excluded: Token) -> bool:
    """Whether a token is the excluded one, or can overlap the excluded text."""
    if isinstance(excluded, int):
        return excluded == token_id
    overlaps = (excluded.startswith(name[n:]) or excluded.endswith(name[:n]) for n in range(1, len(name)))
    return name in excluded or excluded in name or any(overlaps)


def _missing(token: Token, size: int, location: Location | None) -> GrammarError:
    if isinstance(token, int):
        return GrammarError(f"the token id {token} is outside this vocabulary of {size:,} tokens", location)
    return GrammarError(
        f"{reprlib.repr(token)} is not a single token of this vocabulary",
        location,
        hint="write it as a string to match it as text",
    )
