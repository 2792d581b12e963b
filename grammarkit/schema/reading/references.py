"""Turns subschemas into terms, and follows `$ref` and its dynamic cousins from one to another.

A term must stand for one set of values, but what `$dynamicRef` names depends on the way to it:

    list      {"$id": "list", "items": {"$dynamicRef": "#item"}, "$defs": {"a": {"$dynamicAnchor": "item"}}}
    numbers   {"$id": "numbers", "$ref": "list", "$defs": {"a": {"$dynamicAnchor": "item", "type": "number"}}}

The items of `list` are anything, unless it is reached through `numbers`. So a term is a subschema in a
`Scope`, which holds what matters of the way, and `list` gets a term in each. The outermost resource with an
anchor's name wins, so entering a resource changes the scope only if it brings a new name. There are only so
many names, and so a recursive schema still has finitely many terms.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from grammarkit.errors import GrammarError, limit_error
from grammarkit.limits import Limits
from grammarkit.pointers import escape, steps_of
from grammarkit.report import Report, brief, suggestion
from grammarkit.schema.dialects import (
    ANNOTATIONS,
    ASSERTIONS,
    DEFAULT_DIALECT,
    OR_NULL,
    REREAD,
    UNSUPPORTED,
    Dialect,
    find_dialect,
    starts_resource,
    with_loose_hint,
)
from grammarkit.schema.reading.lint import warn_of_unknown_keywords
from grammarkit.schema.reading.loose import loose_hint, loosened
from grammarkit.schema.reading.loose.serialisers import schema_meant
from grammarkit.schema.values.shapes import ANY_LITERAL, ANY_VALUE, FALSE, TRUE, TYPES, Builtin, Term
from grammarkit.schema.values.terms import Implied, Scope, Subschema

if TYPE_CHECKING:
    from grammarkit.schema.reading.registry import Place, Registry

# Gives the document that a relative URI names.
Retrieve = Callable[[str], Any]

_ONLY_TYPE = ANNOTATIONS | {"type"}
_ONLY_REF = ANNOTATIONS - {"$id", "id"} | {"$ref"}
_BESIDE_REF = ASSERTIONS - {"$ref"}
_MISSING = object()
_MOST_KEYS_COMPARED = 200


@cache
def _typed(names: frozenset[str]) -> Term:
    shapes = {type(TYPES[name]): TYPES[name] for name in sorted(names)}  # "number" replaces "integer"
    if names >= {"null", "boolean"}:
        shapes[type(ANY_LITERAL)] = ANY_LITERAL
    if set(shapes.values()) == set(ANY_VALUE):
        return TRUE
    name = " | ".join(sorted(names))
    return Builtin(name if len(names) == 1 else f"({name})", tuple(shapes.values()))


# Most subschemas say no more than their type. Every grammar shares one term for each of those.
SIMPLE_TYPES = {name: _typed(frozenset({name})) for name in TYPES}


def typed_term(names: object) -> Term | None:
    """The term for a value of `type`, or `None` if that is malformed."""
    if isinstance(names, str):
        return SIMPLE_TYPES.get(names)
    if not isinstance(names, list | tuple):
        return None
    try:
        return _typed(frozenset(names))
    except (TypeError, KeyError):
        return None


class References:
    """Gives each subschema of each scope one term. A subschema that is only a `$ref` gets its target's."""

    def __init__(
        self,
        document: Any,
        resources: Mapping[str, Any] | None,
        retrieve: Retrieve | None,
        limits: Limits,
        report: Report,
        is_loose: bool,
    ) -> None:
        self._is_loose = is_loose
        self._document = document
        self._resources = resources
        self._retrieve = retrieve
        self._nesting = limits.nesting
        self._report = report
        self._scopes: dict[tuple[int, tuple[Place, ...], bool], Scope] = {}
        self._registry: Registry | None = None
        self.referenced: list[Subschema] = []
        """What references have led to so far, for those who show a schema by its own names."""

    def root(self, start: str = "") -> Term:
        """The whole document, or the schema in it that the reference `start` names."""
        if not isinstance(self._document, dict):
            return self._term(self._document, Subschema({}, _OUTSIDE, None, "#", None), "", None, _OUTSIDE)
        scope = self._scope(Subschema(self._document, _OUTSIDE, None, "#", None), DEFAULT_DIALECT, (), False)
        return self.subschema({"$ref": start} if start else self._document, scope.resource, "")

    def subschema(
        self,
        raw: Any,
        parent: Subschema,
        path: str,
        name: str | int | None = None,
        scope: Scope | None = None,
    ) -> Term:
        """The term for the value at `path` and `name` inside `parent`, by default in the parent's scope."""
        if scope is None:
            scope = parent.scope
        if type(raw) is dict:
            if _ONLY_TYPE.issuperset(raw):
                kind = raw.get("type", _MISSING)
                term = SIMPLE_TYPES.get(kind) if type(kind) is str else typed_term(kind)
                if term is not None and kind:  # An empty list may be one that is not set.
                    return term
            elif _ONLY_REF.issuperset(raw) and type(raw["$ref"]) is str and raw["$ref"] in scope.targets:
                return scope.targets[raw["$ref"]]
        term = self._term(raw, parent, path, name, scope)
        return self._through_aliases(term) if type(term) is Subschema and "$ref" in raw else term

    def tested(self, parent: Subschema, keyword: str) -> Term:
        """`subschema`, for the value of `if`, `not` or `contains`."""
        scope = parent.scope
        scope = self._scope(scope.resource, scope.dialect, scope.dynamic, True)
        return self.subschema(parent.keywords[keyword], parent, keyword, None, scope)

    def target(self, source: Subschema, keyword: str) -> Term:
        """What the `$ref`, `$dynamicRef` or `$recursiveRef` of a subschema refers to."""
        term = self._follow(source, keyword)
        return self._through_aliases(term) if type(term) is Subschema else term

    def _term(self, raw: Any, parent: Subschema, path: str, name: str | int | None, scope: Scope) -> Term:
        if not isinstance(raw, dict):
            if not isinstance(raw, bool):
                raw = self._as_schema(raw, Subschema({}, scope, parent, path, name))
            if isinstance(raw, bool):
                return TRUE if raw else FALSE
        source = scope.terms.get(id(raw))
        if source is None:
            if ANNOTATIONS.issuperset(raw):
                return TRUE
            source = Subschema(raw, scope, parent, path, name)
            if source.depth > self._nesting:
                raise limit_error("nesting", source.depth, self._nesting)
            if scope.dialect.id_keyword in raw:
                source.scope = self._enter(source)
            scope.terms[id(raw)] = source
        return source

    def _as_schema(self, value: object, place: Subschema) -> dict[str, Any] | bool:
        """For a value that stands in the place of a schema, and is none."""
        meant = schema_meant(value, place.path)
        if meant and self._is_loose:
            self._report.warn(REREAD + meant[0], place.pointer())
            return meant[1]
        hint = f'write {{"type": "{value}"}}' if isinstance(value, str) and value in TYPES else None
        hint = with_loose_hint(hint) if meant else hint
        self._report.malformed(value, "a schema (an object or a boolean)", place.pointer(), hint)
        return True

    def _through_aliases(self, source: Subschema) -> Term:
        aliases: dict[Subschema, None] = {}
        term: Term = source
        while type(term) is Subschema and "$ref" in term.raw and self._is_alias(term):
            if term in aliases:
                self._report.fail(cycle_error(term))
                term = TRUE
                break
            aliases[term] = None
            term = self._follow(term, "$ref")
        for alias in list(aliases)[: -1 if term is TRUE else None]:  # Each use of a broken one is reported.
            if isinstance(alias.raw["$ref"], str):
                alias.scope.targets[alias.raw["$ref"]] = term
        if aliases and type(term) is Subschema:
            self.referenced.append(term)
        return term

    def _is_alias(self, source: Subschema) -> bool:
        if self._is_loose:
            return source.keywords.keys() - ANNOTATIONS == {"$ref"}
        if _ONLY_REF.issuperset(source.raw):
            return True
        if _BESIDE_REF.isdisjoint(source.raw):
            return "$ref" in source.keywords  # Nothing else reads an alias, to report its unknown keys.
        if source.scope.dialect.legacy:
            self._warn_of_siblings(source, source.raw)
        return source.scope.dialect.legacy

    def _warn_of_siblings(self, source: Subschema, words: Iterable[str]) -> None:
        for word in sorted(_BESIDE_REF.intersection(words) - {"type"}):
            hint = loose_hint(source, word) if word == "nullable" else None
            message = f"{source.scope.dialect.name} ignores `{source.spelt(word)}` beside `$ref`"
            self._report.warn(message, source.pointer(word), hint or "put the `$ref` inside `allOf`")

    def _enter(self, source: Subschema) -> Scope:
        """The scope inside a subschema, which is a new one if it has an id."""
        outer, raw = source.scope, source.raw
        if raw is outer.resource.raw or not starts_resource(raw, outer.dialect):
            return outer
        return self._scope(source, outer.dialect, outer.dynamic, outer.testing)

    def _scope(
        self, resource: Subschema, dialect: Dialect, dynamic: tuple[Place, ...], testing: bool
    ) -> Scope:
        raw = resource.raw
        if "$schema" in raw:
            dialect = self._dialect(resource)
        if raw is not self._document and not dialect.legacy:
            dynamic = self._documents().entering(raw, dynamic)
        key = (id(raw), dynamic, testing)
        if key not in self._scopes:
            scope = self._scopes[key] = Scope(dialect, dynamic, testing, self._sift, self._is_loose)
            scope.resource = Subschema(raw, scope, resource.parent, resource.path, resource.name)
        return self._scopes[key]

    def _sift(self, source: Subschema) -> dict[str, Any]:
        raw, known = source.raw, source.scope.dialect.keywords
        if type(raw) is Implied:
            return raw
        if isinstance(raw.get(UNSUPPORTED), str):
            self._report.unsupported(raw[UNSUPPORTED][:200], source.pointer())
        if self._is_loose:
            raw = loosened(source, self._report)
        warn_of_unknown_keywords(source, raw, self._report)
        if self._is_loose and source.scope.dialect.legacy and "$ref" in raw:
            self._warn_of_siblings(source, [word for word in raw if source.spelt(word) in source.raw])
            known = _ONLY_REF
        return {
            word: value
            for word, value in raw.items()
            if word in known or (self._is_loose and word == OR_NULL)
        }

    def _dialect(self, resource: Subschema) -> Dialect:
        uri = resource.raw["$schema"]
        dialect = find_dialect(uri)
        if dialect is None:
            where = resource.pointer("$schema")
            is_unset = uri is None or uri == ""
            if is_unset and self._is_loose:
                self._report.warn(f"{REREAD}`$schema` is not set", where)
            elif not isinstance(uri, str):
                self._report.malformed(uri, "a URI", where, with_loose_hint(None) if is_unset else None)
            elif "json-schema.org/draft-0" in uri:
                self._report.unsupported(f"{brief(uri)} is not draft 4, 6, 7, 2019-09 or 2020-12", where)
            else:
                self._report.warn(f"unknown dialect {brief(uri)}, read as draft 2020-12", where)
        return dialect or DEFAULT_DIALECT

    def _documents(self) -> Registry:
        if self._registry is None:
            from grammarkit.schema.reading.registry import Registry

            self._registry = Registry(self._document, self._resources or {}, self._retrieve)
        return self._registry

    def _follow(self, source: Subschema, keyword: str) -> Term:
        reference, scope = (source.keywords if self._is_loose else source.raw)[keyword], source.scope
        if not isinstance(reference, str):
            self._report.malformed(
                reference, "a URI reference", source.pointer(keyword), loose_hint(source, keyword)
            )
            return TRUE
        if keyword == "$ref" and reference in scope.targets:
            return scope.targets[reference]
        address, _, fragment = reference.partition("#")
        fragment = unquote(fragment)
        is_pointer = not fragment or fragment[0] == "/"
        try:
            if not address and is_pointer and keyword != "$recursiveRef":
                return self._walk(scope, fragment)
            registry = self._documents()
            place = registry.find(scope.resource.raw, address, "" if is_pointer else fragment)
            if keyword != "$ref":
                place = registry.rebind(place, "" if is_pointer else fragment, scope.dynamic)
            is_top = keyword == "$recursiveRef" and not fragment
            if is_top and isinstance(place.raw, dict) and ASSERTIONS.isdisjoint(place.raw):
                message = "`$recursiveRef` names the top of its document, which any JSON value satisfies"
                self._report.warn(message, source.pointer(keyword), loose_hint(source, keyword))
            return self._arrive(place, fragment if is_pointer else "", scope)
        except GrammarError as error:
            if error.location is not None or type(error) is not GrammarError:
                raise
            message = f"cannot resolve {brief(reference)}: {error.message}"
            self._report.fail(GrammarError(message, source.pointer(keyword), error.hint))
            return TRUE

    def _arrive(self, place: Place, pointer: str, origin: Scope) -> Term:
        if not isinstance(place.raw, dict) and not pointer:
            return self._term(place.raw, Subschema({}, origin, None, place.pointer, None), "", None, origin)
        home = place.resource
        resource = Subschema(home.raw if isinstance(home.raw, dict) else {}, origin, None, home.pointer, None)
        scope = self._scope(resource, home.dialect, origin.dynamic, origin.testing)
        if place is home:
            return self._walk(scope, pointer)
        return self._term(place.raw, scope.resource, place.pointer[len(home.pointer) + 1 :], None, scope)

    def _walk(self, scope: Scope, pointer: str) -> Term:
        """The term at a JSON pointer from the scope's resource."""
        start = scope.resource
        value: Any = start.raw
        steps = steps_of(pointer)
        for index, step in enumerate(steps):
            if index and isinstance(value, dict) and scope.dialect.id_keyword in value:
                scope = self._enter(
                    Subschema(value, scope, start, "/".join(map(escape, steps[:index])), None)
                )
            value = _child(value, step)
        return self._term(value, start, pointer[1:], None, scope)


_OUTSIDE = Scope(DEFAULT_DIALECT, (), False, lambda source: source.raw)


def cycle_error(source: Subschema) -> GrammarError:
    message = "this schema refers back to itself without descending into a property or an item"
    return GrammarError(message, source.pointer())


def _child(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        if step in value:
            return value[step]
        hint = suggestion(step, islice(value, _MOST_KEYS_COMPARED), brief)
        raise GrammarError(f"there is no {brief(step)}", hint=hint)
    is_index = step.isascii() and step.isdigit() and len(step) < 10
    if isinstance(value, list | tuple) and is_index and int(step) < len(value):
        return value[int(step)]
    raise GrammarError(f"there is no {brief(step)}")
