"""The schemas of one JSON or YAML file: all of them, or the one that a pointer or a name picks."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote, unquote

from grammarkit.errors import GrammarError, Location, Position
from grammarkit.files import outline
from grammarkit.files.data import Data
from grammarkit.files.encoding import NoSuchPartError
from grammarkit.files.outline import OTHER, SCHEMA, SUBSCHEMA, TAG, TOOL, WRAPPER, Base, Part
from grammarkit.pointers import Steps, as_pointer, members_of, part_at, steps_of
from grammarkit.report import brief, nearest, one_of
from grammarkit.schema.dialects import find_dialect

_MOST_LISTED = 4
_NO_SCHEMA = "a schema is an object, true or false, alone or in OpenAPI, `$defs`, a list of tools or a CRD"


class Documents(Protocol):
    """The files around one, by relative URI."""

    folder: Path | None
    documents: dict[str, Any]

    def __call__(self, uri: str) -> Any: ...


class Excerpt(NamedTuple):
    """A schema, as the library takes it."""

    document: Any
    start: str
    """A reference to the schema from the top of `document`, unless it is the whole."""
    steps: Steps
    """The way to `document` from the top of the file."""
    neighbours: Documents


class Found(NamedTuple):
    schemas: list[Part]
    tools: list[Part]
    faults: list[GrammarError]
    """References that lead nowhere, and so hide whatever schemas they meant."""


class Contents:
    """`top` is the whole file. An OpenAPI document may go on in `neighbours` and `resources`."""

    def __init__(
        self, data: Data, neighbours: Documents, resources: Mapping[str, Any] | None, is_schema: bool
    ) -> None:
        """`is_schema` says that what looks like a structural tag is none."""
        self._data = data
        self._neighbours = neighbours
        self._resources = resources or {}
        self._is_schema = is_schema
        role = "stream" if data.is_stream else outline.role_of_document(data.value)
        self.top = self._as_document(Part(role or OTHER, data.value, (), Base((), data.value)), role)

    @property
    def is_one_thing(self) -> bool:
        """Whether the file is one schema or tag, rather than a document that holds some."""
        return self.top.role in (TAG, WRAPPER) or (
            self.top.role == SCHEMA and outline.constrains(self.top.value)
        )

    def _as_document(self, part: Part, role: str | None) -> Part:
        """An object with no sign of what it is, and no schema inside, is a schema that constrains nothing."""
        if role is None:
            role = OTHER if self.find(part._replace(role=OTHER)).schemas else SCHEMA
        return part._replace(role=SCHEMA if role == TAG and self._is_schema else role)

    def find(self, part: Part, nested: bool = False) -> Found:
        """The schemas in a part, each once. `nested` adds those that are defined inside other schemas."""
        found = Found([], [], [])
        pending = [part._replace(role=SCHEMA) if part.role == SUBSCHEMA else part]
        if part.role == "subschema*":
            pending = [child._replace(role=SCHEMA) for child in outline.children(part)][::-1]
        seen: set[object] = set()  # References lead to a place many times, and YAML's aliases to a value.
        while pending:
            part = pending.pop()
            if part.role == SCHEMA and (part.uri, part.steps) not in seen:
                seen.add((part.uri, part.steps))
                found.schemas.append(part)
            if (id(part.value), part.role) in seen or (part.role == SCHEMA and not nested):
                continue
            seen.add((id(part.value), part.role))
            if part.role == TOOL and not (found.tools and found.tools[-1].steps == part.steps[:-1]):
                found.tools.append(part)
            inside = list(outline.children(part))
            if part.is_referable and isinstance(part_at(part.value, ["$ref"]), str):
                inside = [child for child in inside if child.steps[-1] != "$ref"]
                try:
                    inside += self._referred(part)
                except GrammarError as error:
                    message = f"cannot resolve {brief(part.value['$ref'])}: {error.message}"
                    where = unquote(part.uri) + as_pointer((*part.steps, "$ref"))
                    found.faults.append(GrammarError(message, where, error.hint))
            pending += reversed(inside)
        return found

    def _referred(self, part: Part) -> Iterator[Part]:
        address, _, pointer = part.value["$ref"].partition("#")
        uri = part.uri
        if address:
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(uri), address))
            uri = address if address in self._resources or "://" in address else beside
        top = Base((), self._resources.get(uri) or self._neighbours(uri)) if uri else part.base
        value, steps = top.value, tuple(steps_of(unquote(pointer)))
        for step in steps:
            if (inner := part_at(value, [step])) is None:
                hint = _did_you_mean(f"`{key}`" for key in _nearest_keys(value, step))
                raise GrammarError(f"there is no {brief(step)}", hint=hint)
            value = inner
        yield outline.settled(part._replace(value=value, steps=(*top.steps, *steps), uri=uri))

    def at(self, address: str) -> Part:
        """The part that what follows "#" picks: a pointer, or the name of a schema."""
        if not address:
            return self.top
        if not unquote(address).startswith("/"):
            return self._named(unquote(address))
        steps = tuple(steps_of(address if address[0] == "/" else unquote(address)))
        if self._data.is_stream and not steps[0].isdecimal():  # Only one document may have such a part.
            steps = self._in_one_document(steps)
        part, around = self.top, [self.top]
        for index, given in enumerate(steps):
            members = dict(members_of(part.value))
            step = next((step for step in (given, unquote(given)) if step in members), None)
            if step is None and not given and index == len(steps) - 1:
                break  # A slash at the end.
            if step is None:
                raise self._missing(part, steps[index:])
            known = (child for child in outline.children(part) if child.steps[-1] == step)
            part = next(known, None) or part.child(OTHER, step, members[step])
            around.append(part)
        return self._unforeseen(part, around) if part.role == OTHER else part

    def _unforeseen(self, part: Part, around: list[Part]) -> Part:
        """A part whose place does not say what it is. It may still be a schema, or a document."""
        role = outline.role_of_document(part.value)
        if part.value != {} and role is None:
            return part
        bases = [part.base, *(Base(outer.steps, outer.value) for outer in reversed(around))]
        return self._as_document(part._replace(base=outline.best_base(part.value, bases)), role)

    def _in_one_document(self, steps: Steps) -> Steps:
        options = [(str(index), *steps) for index in range(len(self._data.value))]
        fitting = [path for path in options if part_at(self._data.value, map(unquote, path)) is not None]
        if len(fitting) > 1:
            hint = f"begin with the document's number: {_listed(map(as_pointer, fitting))}"
            raise NoSuchPartError(f"{len(fitting):,} documents of the file have this part", hint=hint)
        return max(fitting or options, key=self._depth_reached)

    def _depth_reached(self, steps: Steps) -> int:
        return sum(part_at(self._data.value, steps[:count]) is not None for count in range(len(steps)))

    def _named(self, name: str) -> Part:
        schemas = [part for part in self.find(self.top, nested=True).schemas if not part.uri]
        named = [part for part in schemas if name in (part.name, part_at(part.value, ["$anchor"]))]
        named = [part for part in named if part.steps[-1:] == (name,)] or _without_outputs(named)
        if len(named) == 1:
            return named[0]
        if named:
            raise _several(f"{len(named):,} schemas are named {brief(name)}", named, None)
        if part_at(self.top.value, steps_of("/" + name)) is not None:
            hint: str | None = f'a pointer starts with "#/", as in #/{name}'
        else:
            names = (f"#{one}" for one in nearest(name, {part.name for part in schemas if part.name}))
            hint = _did_you_mean(names) or _there_are(schemas)
        raise NoSuchPartError(f"no schema in the file is named {brief(name)}", hint=hint)

    def _missing(self, part: Part, rest: Steps) -> GrammarError:
        """The nearest pointers mend one step, or a path's slashes, or have the right name elsewhere."""
        unescaped = [("/".join(rest[:count]), *rest[count:]) for count in range(2, len(rest) + 1)]
        unescaped += [("/" + first, *others) for first, *others in [rest, *unescaped]]
        mended = [(key, *rest[1:]) for key in _nearest_keys(part.value, rest[0])]
        near = [(*part.steps, *path) for path in unescaped + mended if part_at(part.value, path) is not None]
        schemas = [one for one in self.find(self.top, nested=True).schemas if one.name and not one.uri]
        if not near:
            near = [one.steps for one in schemas if one.name == rest[-1]]
        near = near or [(*part.steps, path[0]) for path in mended]
        if not near:
            names = nearest(rest[-1], {one.name for one in schemas if one.name})
            near = [one.steps for name in names for one in schemas if one.name == name]
        keys = [f"`{key}`" for key, _ in islice(members_of(part.value), 3 * _MOST_LISTED)]
        hint = _did_you_mean(map(as_pointer, near))
        if keys and not hint:
            hint = f"it has {_listed(keys, 10, 'and')}"
        subject, where = _subject(part)
        return NoSuchPartError(f"{subject} has no {brief(rest[0])}", where, hint)

    def only_schema(self, part: Part) -> Part:
        """The part, if it is a schema, or else the one schema in it: that of a tool, say, or of a body."""
        if part.role in (SCHEMA, SUBSCHEMA):
            return part
        schemas, _, faults = self.find(part)
        if faults and not schemas:
            raise faults[0]
        if not schemas:
            raise self.no_schema(part)
        schemas = _without_outputs(schemas)
        if len(schemas) == 1 or (not part.role.endswith("*") and _are_alike(schemas)):
            return schemas[0]
        if part.role == "stream":
            message = f"the file is not a single document, and holds {len(schemas):,} schemas"
            raise _several(message, schemas, Position.at(self._data.text, self._data.offset_of(("1",))))
        subject, where = _subject(part)
        raise _several(f"{subject} holds {len(schemas):,} schemas", schemas, where)

    def no_schema(self, part: Part) -> GrammarError:
        if not part.steps:
            return GrammarError("the file holds no schema", Position(1, 1), _NO_SCHEMA)
        hint = _there_are(self.find(self.top, nested=True).schemas) or _NO_SCHEMA
        return NoSuchPartError("this part is no schema, and holds none", as_pointer(part.steps), hint)

    def excerpt(self, part: Part) -> Excerpt:
        return Excerpt(_document_of(part), start_of(part), part.base.steps, self._neighbours)


def start_of(part: Part) -> str:
    """A reference to a part from the top of its base, or nothing if it is that top."""
    steps = part.steps if part.uri else part.steps[len(part.base.steps) :]
    escaped = (step.replace("~", "~0").replace("/", "~1") for step in steps)  # `escape` cuts long ones.
    pointer = "".join("/" + quote(step, errors="replace") for step in escaped)
    return f"{part.uri}#{pointer}" if part.uri or pointer else ""


def _document_of(part: Part) -> Any:
    """In an OpenAPI document `$schema` describes the document, and another key names its schemas' draft."""
    value = part.base.value
    if isinstance(value, list) and value is not part.value:
        return dict(members_of(value))
    is_openapi = isinstance(value, dict) and ("openapi" in value or "swagger" in value)
    if is_openapi and not outline.constrains(value):
        draft = value.get("jsonSchemaDialect")
        value = {key: inner for key, inner in value.items() if key != "$schema"}
        return value | {"$schema": draft} if find_dialect(draft) else value
    return value


def _without_outputs(schemas: list[Part]) -> list[Part]:
    """A tool stands for its arguments, which are what a model writes."""
    return [part for part in schemas if not part.steps or part.steps[-1] not in outline.OUTPUTS] or schemas


def _are_alike(schemas: list[Part]) -> bool:
    """As those of a body that comes in several media types are."""
    first = schemas[0]
    return all((one.value, one.uri) == (first.value, first.uri) and one.base is first.base for one in schemas)


def _subject(part: Part) -> tuple[str, str | None]:
    return ("this part", as_pointer(part.steps)) if part.steps else ("the file", None)


def _several(message: str, schemas: list[Part], where: Location | None) -> GrammarError:
    return NoSuchPartError(message, where, how_to_pick(schemas))


def how_to_pick(schemas: list[Part]) -> str | None:
    return f"pick one after the file's name: {_pointers(schemas)}" if schemas else None


def _there_are(schemas: list[Part]) -> str | None:
    return f"the file's schemas are {_pointers(schemas, 'and')}" if schemas else None


def _pointers(schemas: list[Part], conjunction: str = "or") -> str:
    first = sorted(schemas, key=lambda part: (bool(part.uri), part.name is None))[: _MOST_LISTED + 1]
    return _listed((unquote(part.uri) + as_pointer(part.steps) for part in first), _MOST_LISTED, conjunction)


def _listed(words: Iterable[str], most: int = _MOST_LISTED, conjunction: str = "or") -> str:
    *first, last = some = list(islice(words, most + 1))
    return f"{', '.join(first)} {conjunction} {'others' if len(some) > most else last}" if first else last


def _nearest_keys(value: Any, step: str) -> list[str]:
    return nearest(step, value) if isinstance(value, dict) else []


def _did_you_mean(words: Iterable[str]) -> str | None:
    some = list(islice(dict.fromkeys(words), _MOST_LISTED))
    return f"did you mean {one_of(some)}?" if some else None
