"""The terms that a schema gives rise to. Printing one never works out its normal form.

A term is an *atom* (a subschema, a constant, or the negation of either) or a flat conjunction of atoms.
Negation is pushed through a subschema's keywords rather than wrapped round a conjunction, so a schema has
only finitely many terms, and combining recursive schemas comes to an end.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

from grammarkit.pointers import escape, steps_of
from grammarkit.report import brief
from grammarkit.schema.dialects import Dialect
from grammarkit.schema.values.shapes import Shapes, Term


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

    def __repr__(self) -> str:
        return f"({' & '.join(map(repr, self._atoms))})"


class Either(Term):
    """A value that satisfies any of some atoms. It counts as an atom itself."""

    __slots__ = ("options",)

    def __init__(self, options: tuple[Term, ...]) -> None:
        super().__init__()
        self.options = options

    def __repr__(self) -> str:
        return f"({' | '.join(map(repr, self.options))})"


class Constant(Term):
    """One value inside the `const` or `enum` of `owner`."""

    __slots__ = ("depth", "owner", "value")

    def __init__(self, value: object, owner: Subschema, depth: int) -> None:
        super().__init__()
        self.value = value
        self.owner = owner
        self.depth = depth

    def __repr__(self) -> str:
        return f"const {brief(self.value)}"


class Listed(Term):
    """Some scalars, gathered from several subschemas."""

    __slots__ = ()

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        self.shapes = shapes

    def __repr__(self) -> str:
        return " | ".join(map(repr, self.shapes or ()))


class Scope:
    """All that a subschema's meaning depends on besides its own text. One subschema may be read in several.

    resource: the nearest enclosing subschema with an id, which "#/..." starts from.
    dynamic: the resources with dynamic anchors that were entered on the way here, outermost first.
    testing: under `if`, `not` or `contains`, which test a value rather than describe it.
    sift: reports a subschema's keys that are no keywords of the dialect, and returns the others.
    is_loose: `dialect="loose"`, under which every subschema is sifted.
    """

    __slots__ = ("dialect", "dynamic", "is_loose", "resource", "sift", "targets", "terms", "testing")

    resource: Subschema

    def __init__(
        self,
        dialect: Dialect,
        dynamic: tuple[Any, ...],
        testing: bool,
        sift: Callable[[Subschema], dict[str, Any]],
        is_loose: bool = False,
    ) -> None:
        self.is_loose = is_loose
        self.dialect = dialect
        self.dynamic = dynamic
        self.testing = testing
        self.sift = sift
        self.terms: dict[int, Subschema] = {}  # by the identity of the subschema
        self.targets: dict[str, Term] = {}  # by the text of `$ref`


class Implied(dict[str, Any]):
    """A standard schema that nobody wrote, since the loose dialect made it of a keyword.

    Messages about its inside point to that keyword. `word` names it, if the schema stands somewhere else.
    """

    def __init__(self, keywords: dict[str, Any], word: str | None = None) -> None:
        super().__init__(keywords)
        self.word = word


class Subschema(Term):
    """Its pointer is its parent's, then `path`, then any `name`.

    `raw` is the subschema as it was written, which references point into. Its meaning is in `keywords`.
    """

    __slots__ = ("_keywords", "depth", "name", "parent", "path", "raw", "scope", "spellings")

    def __init__(
        self, raw: dict[str, Any], scope: Scope, parent: Subschema | None, path: str, name: str | int | None
    ) -> None:
        self.shapes = None
        self.negation = None
        self._keywords: dict[str, Any] | None = None
        self.spellings: dict[str, str] | None = None  # how `raw` spells each keyword, in the loose dialect
        self.raw: Final = raw
        self.scope = scope
        self.parent = parent
        self.path = path
        self.name = name
        self.depth: int = 0 if parent is None else parent.depth + 1

    @property
    def keywords(self) -> dict[str, Any]:
        """What its dialect knows of `raw`. The first reading reports the rest; one never read is silent."""
        keywords = self._keywords
        if keywords is None:
            raw, scope = self.raw, self.scope
            is_sifted = scope.is_loose or not scope.dialect.keywords.issuperset(raw)
            keywords = self._keywords = scope.sift(self) if is_sifted else raw
        return keywords

    def without(self, word: str) -> Subschema:
        """A twin in the same place."""
        twin = Subschema(self.raw, self.scope, self.parent, self.path, self.name)
        twin._keywords = {other: value for other, value in self.keywords.items() if other != word}
        twin.spellings = self.spellings
        return twin

    def spelt(self, word: str) -> str:
        return word if self.spellings is None else self.spellings.get(word, word)

    def own_name(self) -> str | None:
        """The key that holds it in `properties`, `$defs` or the like. An item or a branch has none."""
        if self.name is None and "/" in self.path:  # A reference led here.
            return steps_of(self.path)[-1]
        return self.name if type(self.name) is str else None

    def pointer(self, *steps: str | int | None) -> str:
        """Where this subschema is, or something inside it."""
        parts = [escape(step) for step in reversed(steps) if step is not None]
        source: Subschema | None = self
        while source is not None:
            if source.spellings and parts:
                parts[-1] = source.spelt(parts[-1])
            if type(source.raw) is Implied:
                parts.clear()
            if type(source.raw) is Implied and source.raw.word:
                parts.append(source.raw.word)
            else:
                if source.name is not None:
                    parts.append(escape(source.name))
                if source.path:
                    parts.append(source.path)
            source = source.parent
        return "/".join(reversed(parts))

    def __repr__(self) -> str:
        return self.pointer()
