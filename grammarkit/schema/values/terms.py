"""Terms: names for sets of JSON values, whose normal form is worked out on first use.

A term is an *atom* (a subschema, a constant, or the negation of either) or a flat conjunction of atoms.
Negation is pushed through a subschema's keywords rather than wrapped round a conjunction, so a schema has
only finitely many terms, and combining recursive schemas comes to an end.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from grammarkit.pointers import escape

if TYPE_CHECKING:
    from grammarkit.schema.dialects import Dialect
    from grammarkit.schema.values.shapes import Shapes


class Term:
    """Compared by identity. `shapes` is the normal form, once it is known."""

    __slots__ = ("_negation", "shapes")

    def __init__(self, shapes: Shapes | None = None) -> None:
        self.shapes = shapes
        self._negation: Term | None = None

    @property
    def atoms(self) -> tuple[Term, ...]:
        return (self,)

    def negated(self) -> Term:
        """Of an atom only."""
        if self._negation is None:
            self._negation = Negation(self)
        return self._negation

    def contradicts(self, atoms: tuple[Term, ...]) -> bool:
        return self._negation in atoms


class Negation(Term):
    __slots__ = ()

    def __init__(self, atom: Term) -> None:
        self.shapes = None
        self._negation = atom


class Conjunction(Term):
    """Its atoms are those of `left`, then the new ones of `right`."""

    __slots__ = ("_atoms", "left", "right")

    def __init__(self, left: Term, right: Term, atoms: tuple[Term, ...]) -> None:
        super().__init__()
        self.left = left
        self.right = right
        self._atoms = atoms

    @property
    def atoms(self) -> tuple[Term, ...]:
        return self._atoms


class Either(Term):
    """A value that satisfies any of some atoms. It counts as an atom itself."""

    __slots__ = ("options",)

    def __init__(self, options: tuple[Term, ...]) -> None:
        super().__init__()
        self.options = options


class Constant(Term):
    """One value inside the `const` or `enum` of `owner`."""

    __slots__ = ("depth", "owner", "value")

    def __init__(self, value: object, owner: Subschema, depth: int) -> None:
        super().__init__()
        self.value = value
        self.owner = owner
        self.depth = depth


class Scope:
    """All that a subschema's meaning depends on besides its own text. One subschema may be read in several.

    resource: the nearest enclosing subschema with an id, which "#/..." starts from.
    dynamic: the resources with dynamic anchors that were entered on the way here, outermost first.
    testing: under `if`, `not` or `contains`, which test a value rather than describe it.
    """

    __slots__ = ("dialect", "dynamic", "resource", "targets", "terms", "testing")

    resource: Subschema

    def __init__(self, dialect: Dialect, dynamic: tuple[Any, ...], testing: bool) -> None:
        self.dialect = dialect
        self.dynamic = dynamic
        self.testing = testing
        self.terms: dict[int, Subschema] = {}  # by the identity of the subschema
        self.targets: dict[str, Term] = {}  # by the text of `$ref`


class Subschema(Term):
    """A subschema as it was written. Its pointer is its parent's, then `path`, then any `name`."""

    __slots__ = ("depth", "name", "parent", "path", "raw", "scope")

    def __init__(
        self, raw: dict[str, Any], scope: Scope, parent: Subschema | None, path: str, name: str | int | None
    ) -> None:
        self.shapes = None
        self._negation = None
        self.raw = raw
        self.scope = scope
        self.parent = parent
        self.path = path
        self.name = name
        self.depth: int = 0 if parent is None else parent.depth + 1

    def pointer(self, *steps: str | int | None) -> str:
        """Where this subschema is, or something inside it."""
        parts = [escape(step) for step in reversed(steps) if step is not None]
        source: Subschema | None = self
        while source is not None:
            if source.name is not None:
                parts.append(escape(source.name))
            if source.path:
                parts.append(source.path)
            source = source.parent
        return "/".join(reversed(parts))


TRUE = Term()
FALSE = Term(())
TRUE._negation, FALSE._negation = FALSE, TRUE
# As empty as `FALSE`, but nobody wrote it: a property that comes to this deserves a warning.
CONFLICT = Term(())
CONFLICT._negation = TRUE
