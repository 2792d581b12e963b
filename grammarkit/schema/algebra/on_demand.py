"""Works out each term's normal form when it is first asked for, and keeps it on the term.

A normal form needs those of the schemas that apply to the *same* value, such as the branches of `allOf`. If
it needs itself that way, the schema has no meaning, and is refused. It never needs those of its properties
and items, which stay terms. The algebra still likes to `peek` at them, to drop a shape that has no values:

    {"allOf": [{"properties": {"next": {"$ref": "#"}}}, {"required": ["next"]}]}

Meeting the two branches peeks at `next`, which is the very term that is being worked out. Here that is no
fault: the answer is "not known", and the shape is kept. See `operations` for why that is sound.
"""

from __future__ import annotations

from collections.abc import Callable

from grammarkit.expressions.meter import ALGEBRA, spend
from grammarkit.schema.reading.references import cycle_error
from grammarkit.schema.values.shapes import Negation, Shapes, Term
from grammarkit.schema.values.terms import Conjunction, Either, Subschema

# How many terms may wait for one another on Python's stack.
_DEEPEST = 40


class _Cycle(Exception):
    """A term's normal form is needed to work out that same normal form."""


class _TooDeep(Exception):
    """Carries a term that has to be worked out first."""


class OnDemand:
    """`work_out` gives the normal form of one term, and calls `shapes` for those that it needs."""

    def __init__(self, work_out: Callable[[Term], Shapes]) -> None:
        self._work_out = work_out
        self._open: list[Term] = []
        self._peeking = False
        # Terms that a peek failed on, so that the failed work is not done again at each use of them.
        self._hidden: set[Term] = set()

    def normal_form(self, term: Term) -> Shapes:
        """`shapes`, for a caller that is not itself working one out.

        A chain of terms may be longer than Python's stack. Then the attempt is dropped, a term from halfway
        down is worked out first, and the attempt is made again. Only finished normal forms are kept, so a
        dropped attempt leaves nothing wrong behind, and the next gets further.
        """
        pending = [term]
        while term.shapes is None:
            try:
                self.shapes(pending[-1])
                pending.pop()
            except _TooDeep as deep:
                spend(_DEEPEST + len(pending) // 16, ALGEBRA)
                if deep.args[0] in pending:
                    raise cycle_error(_source_of(deep.args[0])) from None
                pending.append(deep.args[0])
            except _Cycle as cycle:
                raise cycle_error(_source_of(cycle.args[0])) from None
        return term.shapes

    def shapes(self, term: Term) -> Shapes:
        if term.shapes is not None:
            return term.shapes
        stack = self._open
        if term in stack:
            raise _Cycle(term)
        if len(stack) == _DEEPEST:
            raise _TooDeep(stack[_DEEPEST // 2])
        stack.append(term)
        try:
            term.shapes = self._work_out(term)
        finally:
            stack.pop()
        return term.shapes

    def failing(self, atom: Term) -> Shapes:
        return self.shapes(atom.negated())

    def peek(self, term: Term) -> Shapes | None:
        """`shapes`, or `None` if that needs a term that is being worked out, or lies too deep."""
        if term.shapes is not None or term in self._hidden:
            return term.shapes
        was_peeking, self._peeking = self._peeking, True
        try:
            return self.shapes(term)
        except (_Cycle, _TooDeep) as obstacle:
            # Give up a deep look as a whole. Its last steps, unable to look further, would prune nothing.
            if was_peeking and isinstance(obstacle, _TooDeep):
                raise
            self._hidden.add(term)
            return None
        finally:
            self._peeking = was_peeking


def _source_of(term: Term) -> Subschema:
    """A subschema behind a term that takes part in a cycle."""
    pending = [term]
    while not isinstance(term := pending.pop(), Subschema):
        if isinstance(term, Negation):
            pending.append(term.negated())
        elif isinstance(term, Either | Conjunction):
            pending += term.options if isinstance(term, Either) else term.atoms
    return term
