"""Finds schemas by URI and anchor, through `referencing`. Loaded only for more than "#/..."."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

import referencing
from referencing.exceptions import NoSuchResource, Unresolvable

from grammarkit.errors import GrammarError
from grammarkit.pointers import escape
from grammarkit.report import brief
from grammarkit.schema.dialects import DEFAULT_DIALECT, Dialect, find_dialect, starts_resource

# The address of a schema that names none. It is deep so that relative references can climb with "..".
_HOME = "file:///" + "_/" * 32

_NAMED_SUBSCHEMAS = frozenset(
    {"properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentSchemas"}
)
_DATA = frozenset({"enum", "const", "default", "examples", "example"})


class Place:
    """A subschema, where it is, and the resource that it belongs to (itself, if it has an id)."""

    def __init__(self, raw: Any, path: str, dialect: Dialect, uri: str, parent: Place | None) -> None:
        resource = parent and parent.resource
        self.raw = raw
        self.path = path
        self.parent = parent
        self.dialect = dialect
        self.uri = uri
        self.resource: Place = resource or self
        self.dynamic_anchors: dict[str, Place] = {}  # of a resource; `$recursiveAnchor` has the name ""
        if not isinstance(raw, dict):
            return
        if resource is None or starts_resource(raw, dialect):
            self.resource = self
            self.dialect = find_dialect(raw.get("$schema")) or dialect
            own_id = raw.get(self.dialect.id_keyword, raw.get("id") if dialect is DEFAULT_DIALECT else None)
            self.uri = _join(uri, own_id) if isinstance(own_id, str) else uri
            if raw.get("$recursiveAnchor") is True:
                self.dynamic_anchors[""] = self
        if isinstance(raw.get("$dynamicAnchor"), str) and not self.dialect.legacy:
            self.resource.dynamic_anchors.setdefault(raw["$dynamicAnchor"], self)

    @cached_property
    def pointer(self) -> str:
        paths = []
        place: Place | None = self
        while place is not None:
            paths.append(place.path)
            place = place.parent
        return "/".join(reversed(paths))

    def anchors(self) -> Iterator[str]:
        if isinstance(self.raw, dict):
            for keyword in ("$anchor", "$dynamicAnchor"):
                if isinstance(self.raw.get(keyword), str):
                    yield self.raw[keyword]
            for keyword in ("$id", "id"):
                if isinstance(self.raw.get(keyword), str) and "#" in self.raw[keyword]:
                    yield self.raw[keyword].partition("#")[2]

    def children(self) -> Iterator[tuple[str, Any]]:
        """All that may be a subschema. Unknown keywords count, since OpenAPI keeps its schemas under one."""
        for keyword, value in self.raw.items() if isinstance(self.raw, dict) else ():
            if keyword in _DATA:
                continue
            if isinstance(value, list | tuple):
                yield from ((f"{escape(keyword)}/{index}", item) for index, item in enumerate(value))
            elif isinstance(value, dict) and keyword in _NAMED_SUBSCHEMAS:
                yield from ((f"{escape(keyword)}/{escape(name)}", item) for name, item in value.items())
            else:
                yield escape(keyword), value


class Registry:
    """The schema, the documents given with it, and those retrieved so far. The metaschemas are known."""

    def __init__(
        self, document: Any, resources: Mapping[str, Any], retrieve: Callable[[str], Any] | None
    ) -> None:
        self._retrieve = retrieve
        self._places: dict[int, Place] = {}  # by the identity of the subschema
        self._specification: referencing.Specification[Place] = referencing.Specification(  # type: ignore[call-arg]
            name="grammarkit",
            id_of=lambda place: place.uri if place.resource is place else None,
            subresources_of=self._subschemas,
            anchors_in=self._anchors,
            maybe_in_subresource=lambda segments, resolver, subresource: resolver,
        )
        self._registry: referencing.Registry[Place] = referencing.Registry()
        self._root = Place(document, "#", DEFAULT_DIALECT, _HOME, None)
        self._add(self._root, _HOME)
        for name, raw in resources.items():
            self._add_document(raw, _join(_HOME, name), name.partition("#")[0])

    def find(self, resource: Any, address: str, anchor: str) -> Place:
        """The resource at `address` as seen from the subschema `resource`, or an anchor in it."""
        place = self._places.get(id(resource), self._root)
        if address:
            place = self._resource(_join(place.uri, address), address)
        if not anchor:
            return place
        try:
            found: Place = self._registry.anchor(place.uri, anchor).value.resource.contents
        except (Unresolvable, NoSuchResource):
            hint = f'a pointer starts with "#/", as in {brief("#/" + anchor)}' if "/" in anchor else None
            raise GrammarError(f"there is no anchor {brief(anchor)}", hint=hint) from None
        return found

    def entering(self, resource: Any, dynamic: tuple[Place, ...]) -> tuple[Place, ...]:
        """The dynamic scope after entering a resource, which counts only if it binds a new name."""
        place = self._places.get(id(resource))
        bound = {name for outer in (self._root, *dynamic) for name in outer.dynamic_anchors}
        return dynamic if place is None or bound.issuperset(place.dynamic_anchors) else (*dynamic, place)

    def rebind(self, place: Place, anchor: str, dynamic: tuple[Place, ...]) -> Place:
        """Where a dynamic reference that first resolves to `place` ends up."""
        if place.resource.dynamic_anchors.get(anchor) is not place:
            return place
        bindings = (outer.dynamic_anchors.get(anchor) for outer in (self._root, *dynamic))
        return next(filter(None, bindings), place)

    def _resource(self, uri: str, address: str) -> Place:
        for known in (uri, _join(_HOME, address)):
            if known in self._registry:
                return self._registry.contents(known)
        if urlsplit(uri).hostname == "json-schema.org":
            from jsonschema_specifications import REGISTRY as METASCHEMAS

            if uri in METASCHEMAS:
                return self._add_document(METASCHEMAS.contents(uri), uri, uri)
        if address.startswith("/") and uri.startswith("file:"):
            hint = f'a pointer starts with "#", as in {brief("#" + address)}'
            raise GrammarError("there is no such document", hint=hint)
        target, base = urlsplit(uri), urlsplit(self._root.uri)
        if self._retrieve is None or urlsplit(address).scheme or target[:2] != base[:2]:
            raise GrammarError("there is no such document", hint="nothing is fetched; pass it in `resources`")
        relative = posixpath.relpath("/" + target.path, "/" + posixpath.dirname(base.path))
        try:
            return self._add_document(self._retrieve(relative), uri, unquote(relative))
        except OSError as error:
            raise GrammarError(f"{brief(relative)} cannot be read ({error.strerror or error})") from None

    def _add_document(self, raw: Any, uri: str, name: str) -> Place:
        place = self._places.get(id(raw)) or Place(raw, f"{name}#", self._root.dialect, uri, None)
        self._add(place, uri)
        return place

    def _add(self, place: Place, uri: str) -> None:
        if isinstance(place.raw, dict):
            self._places[id(place.raw)] = place
        resource = self._specification.create_resource(place)
        self._registry = self._registry.with_resource(uri, resource).crawl()

    def _subschemas(self, place: Place) -> Iterator[Place]:
        for path, raw in place.children():
            if isinstance(raw, dict) and id(raw) not in self._places:
                child = Place(raw, path, place.dialect, place.uri, place)
                self._places[id(raw)] = child
                yield child

    @staticmethod
    def _anchors(
        specification: referencing.Specification[Place], place: Place
    ) -> list[referencing.Anchor[Place]]:
        resource = specification.create_resource(place)
        return [referencing.Anchor(name, resource) for name in place.anchors()]  # type: ignore[call-arg]


def _join(base: str, reference: str) -> str:
    try:
        address = urldefrag(reference).url
        return urljoin(base, address) if address else base
    except ValueError:
        raise GrammarError(f"{brief(reference)} is not a URI") from None
