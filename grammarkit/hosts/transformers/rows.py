"""Finds the matcher for each row of `input_ids`, at a cost that does not grow with the rows' length.

A processor is told nothing but the ids. Beam search reorders, copies and drops rows between two steps, and
assisted decoding goes back and tries another tail, so a row's index says nothing about its state. What
always holds is that a row is an earlier row, one token shorter, plus that token. To find that parent among
r rows, r - 1 columns are enough however long they are:

    column     7  8  9 10 11 | 12
    row 0      a  b  c  d  e |  x         Column 8 sets row 2 apart and column 10 the other two,
    row 1      a  b  c  f  e |  y         so the next step reads only 8, 10 and the new column.
    row 2      a  g  c  d  e |  z

The latest few columns are read as well, so that ids which continue no known row are noticed. Those are then
read in full.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from grammarkit.matcher import Matcher

_RECENT_COLUMNS = 8
_STEPS_KEPT = 64  # a longer step back, after a rejected draft, reads its rows in full


class Prefix:
    """The tokens that a row has generated, as a node in the tree of all that the rows have tried."""

    __slots__ = ("_children", "is_over", "matcher", "overruled")

    def __init__(self, matcher: Matcher | None, is_over: bool = False) -> None:
        self.matcher = matcher  # never advanced; None for a row that is over or has no grammar
        self.is_over = is_over  # holds an end token or a forbidden one, as padded rows and spare beams do
        self.overruled = False  # the budget took away the next token that the model liked best
        self._children: dict[int, Prefix] = {}

    @property
    def is_free(self) -> bool:
        """Whether the row has no grammar."""
        return self.matcher is None and not self.is_over

    def after(self, token: int) -> Prefix:
        """This prefix with one more token."""
        if self.matcher is None:
            return self
        child = self._children.get(token)
        if child is None:
            matcher = self.matcher.fork()
            goes_on = matcher.accept_token(token) and not matcher.is_finished
            if matcher.error is not None:
                raise matcher.error
            child = self._children[token] = Prefix(matcher) if goes_on else Prefix(None, is_over=True)
        return child


class _Step(NamedTuple):
    """The rows of one step. Two of them with one key have one prefix."""

    columns: list[int]
    # Keyed by the index of the row's start, then its ids in `columns`.
    prefixes: dict[tuple[int, ...], Prefix]


class RowTracker:
    """Follows the rows of one generation. They divide evenly, in order, among the starts."""

    def __init__(self, starts: Sequence[Matcher | None], prompts: torch.Tensor) -> None:
        if len(prompts) % len(starts):
            raise ValueError(
                f"there are {len(starts)} grammars for {len(prompts)} rows of input; "
                "give one grammar for all prompts, or one for each"
            )
        self.prompt_length = prompts.shape[1]
        self._prompts = prompts.clone()
        self._roots = [Prefix(matcher) for matcher in starts]
        self._root_indexes = self._share_out(len(prompts))
        self._steps: dict[int, _Step] = {}  # the latest at each length
        self._length = self.prompt_length  # of the rows that `prefixes` stands for
        self.prefixes: list[Prefix] = []
        self._read_in_full(prompts)

    def follow(self, input_ids: torch.Tensor) -> bool:
        """Set `prefixes` to those of these rows. False if they belong to some other generation."""
        if input_ids.shape[0] != len(self._root_indexes):
            return False
        return self._extend(input_ids) or self._read_in_full(input_ids)

    def paths(self, sequences: torch.Tensor) -> Iterator[list[Prefix]]:
        """For each sequence, every prefix of its generated part, from the empty one to the whole."""
        generated = sequences[:, self.prompt_length :].tolist()
        for index, tokens in zip(self._share_out(len(sequences)), generated, strict=True):
            yield list(accumulate(tokens, Prefix.after, initial=self._roots[index]))

    def _share_out(self, rows: int) -> list[int]:
        return [row * len(self._roots) // rows for row in range(rows)]

    def _extend(self, input_ids: torch.Tensor) -> bool:
        length = input_ids.shape[1]
        before = self._steps.get(length - 1)
        if before is None or length > self._length + 1:
            return False
        columns = [*before.columns, length - 1]
        keys = self._read_keys(input_ids, columns)
        prefixes = []
        for key in keys:
            parent = before.prefixes.get(key[:-1])
            if parent is None:
                return False
            prefixes.append(parent.after(key[-1]))
        step = _Step(columns, dict(zip(keys, prefixes, strict=True)))
        self._steps[length] = step if length % _RECENT_COLUMNS else _prune(step)
        self._steps.pop(length - _STEPS_KEPT, None)
        self._length, self.prefixes = length, prefixes
        return True

    def _read_in_full(self, input_ids: torch.Tensor) -> bool:
        start, length = self.prompt_length, input_ids.shape[1]
        if not torch.equal(input_ids[:, :start], self._prompts.to(input_ids.device)):
            return False
        prefixes = [path[-1] for path in self.paths(input_ids)]
        if length > start and all(prefix.matcher is None for prefix in prefixes):
            return False  # The prompts, continued by nothing that the grammars allow, are longer prompts.
        columns = list(range(max(start - _RECENT_COLUMNS, 0), length))
        keys = self._read_keys(input_ids, columns)
        self._steps = {length: _prune(_Step(columns, dict(zip(keys, prefixes, strict=True))))}
        self._length, self.prefixes = length, prefixes
        return True

    def _read_keys(self, input_ids: torch.Tensor, columns: list[int]) -> list[tuple[int, ...]]:
        picked: Any
        if input_ids.is_cpu:  # numpy picks columns several times quicker than torch does.
            picked = input_ids.numpy()[:, columns]
        elif columns and columns[-1] - columns[0] == len(columns) - 1:  # A list would have to be uploaded.
            picked = input_ids[:, columns[0] : columns[-1] + 1]
        else:
            picked = input_ids[:, columns]
        return [(index, *ids) for index, ids in zip(self._root_indexes, picked.tolist(), strict=True)]


def _prune(step: _Step) -> _Step:
    """Keep the recent columns, and of the older ones each that tells more rows apart."""
    keys = list(step.prefixes)
    first_recent = max(len(step.columns) - _RECENT_COLUMNS, 0) + 1
    classes: list[tuple[int, ...]] = [key[:1] for key in keys]
    count = len(set(classes))
    kept = []
    for place in range(1, first_recent):
        finer = [(*known, key[place]) for known, key in zip(classes, keys, strict=True)]
        if len(set(finer)) > count:
            classes, count = finer, len(set(finer))
            kept.append(step.columns[place - 1])
    return _Step(
        kept + step.columns[first_recent - 1 :],
        {known + key[first_recent:]: step.prefixes[key] for known, key in zip(classes, keys, strict=True)},
    )
