"""Whose ignored text llguidance allows, where grammars are nested.

It keeps one stack of grammars for all readings, and pushes each grammar that might begin. So where several
read one text or begin together, the answer depends on the order of its items, and each possible one is given.
"""

from collections.abc import Iterable
from typing import NamedTuple

from grammarkit.core import NOTHING, Expr
from grammarkit.syntax.llguidance.lexer import Terminal
from grammarkit.syntax.tree import Node


class Gaps(NamedTuple):
    """The ignored text of a grammar. Grammars with equal gaps share them."""

    ignored: Terminal
    once: bool


class Lexeme(Node):
    """A place in a rule where a terminal stands. `gaps` are those of its grammar, then of the outer ones.

    With `values`, it writes some of those in place of the terminal's texts.
    """

    def __init__(
        self,
        terminal: Terminal,
        gaps: tuple[Gaps, ...],
        written: Node,
        offset: int | None,
        values: Expr = NOTHING,
    ) -> None:
        self.terminal = terminal
        self.gaps = gaps
        self.written = written
        self.offset = offset
        self.values = values

    def copy(self) -> "Lexeme":
        return Lexeme(self.terminal, self.gaps, self.written, self.offset, self.values)


class Nesting:
    """`is_exact` says that only those lexemes are taken to be waiting which really are."""

    def __init__(self, lexemes: Iterable[Lexeme], *, is_exact: bool) -> None:
        self._is_exact = is_exact
        self.is_mixed = False
        """Several grammars read one text, or might allow a gap."""
        self.contested: set[Lexeme] = set()
        """Those at which it is not known whose gaps are allowed."""
        # The gaps of each grammar, with those that are around it wherever it stands.
        self._around: dict[Gaps, set[Gaps]] = {}
        for own, *outer in {lexeme.gaps for lexeme in lexemes}:
            self._around[own] = self._around.get(own, {own, *outer}) & {own, *outer}

    def leads_to(self, gaps: Gaps, lexeme: Lexeme) -> bool:
        """A gap leads on in its grammar or out of it, but not into another."""
        return lexeme.gaps[0] in self._around[gaps]

    def at_first(self, leading: Gaps | None, waiting: list[Lexeme]) -> list[Gaps | None]:
        if len(_others(waiting, ())) > 1 and all(len(lexeme.gaps) > 1 for lexeme in waiting):
            return self._any(waiting[0], waiting)
        return [leading if any(lexeme.gaps[0] == leading for lexeme in waiting) else None]

    def after(self, read: list[Lexeme], waiting: list[Lexeme], *, is_sure: bool) -> list[Gaps | None]:
        """Those of the innermost grammar, around the last terminal, that goes on here.

        `is_sure` says that the lexemes really are read together.
        """
        is_one_kind = len({lexeme.gaps[0] for lexeme in read}) == 1
        if waiting and is_one_kind and all(lexeme.terminal.kind == "inside" for lexeme in waiting):
            return [None]  # It has its own white space.
        around, present = read[0].gaps, {lexeme.gaps[0] for lexeme in waiting}
        nearest = next((gaps for gaps in around if gaps in present), None)
        is_known = all(lexeme.gaps[0] == around[0] for lexeme in read)
        self.is_mixed |= not (is_known and is_sure)
        if present - set(around) and (len(around) > 1 or nearest is None):
            is_known &= len(around) == len(_others(waiting, around)) == 1
        if nearest != around[-1] and len(present) > 1:
            is_known &= self._is_exact and is_sure
        return [nearest] if is_known else self._any(read[0], waiting)

    def _any(self, place: Lexeme, waiting: list[Lexeme]) -> list[Gaps | None]:
        if found := {lexeme.gaps[0] for lexeme in waiting if lexeme.gaps[0].ignored.texts != NOTHING}:
            self.contested.add(place)
            self.is_mixed = True
        return [None, *sorted(found)]


def _others(waiting: list[Lexeme], around: tuple[Gaps, ...]) -> set[int]:
    """A number for each other grammar that goes on. Even equal ones each have their own tuple of gaps."""
    return {id(lexeme.gaps) for lexeme in waiting if lexeme.gaps[0] not in around}
