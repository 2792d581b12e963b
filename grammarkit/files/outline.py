"""Finds the schemas in a larger document: OpenAPI, definitions, a list of tools, a Kubernetes resource.

Each part of a document has a *role*, which follows from its parent's role and its own key. For OpenAPI and
JSON Schema that is a table. Tools and Kubernetes resources are saved inside all kinds of things (a request, a
JSON-RPC reply, a `List`), so whatever has no known role is searched for their shapes.

Each part also has a *base*: the part that "#" means in its references. That is the whole of an OpenAPI
document, but a tool's schema is written as a document of its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from grammarkit.errors import GrammarError
from grammarkit.pointers import Steps, members_of, part_at, steps_of
from grammarkit.schema.dialects import ANNOTATIONS, ASSERTIONS
from grammarkit.schema.reading.lint import is_harmless
from grammarkit.schema.sources import as_schema
from grammarkit.schema.values.shapes import TYPES

SCHEMA = "schema"  # one that stands by itself, or has a name
SUBSCHEMA = "subschema"
TAG = "tag"
TOOL = "tool"
WRAPPER = "wrapper"  # one of OpenAI's response formats
OTHER = "other"


def _all(keys: str, role: str) -> dict[str, str]:
    return dict.fromkeys(keys.split(), role)


# A star is a list or map of parts in that role. A message is a parameter, header, body or media type.
_DEFINITIONS = _all("$defs definitions", "schema*")
_IN_SCHEMA = (
    _all("properties patternProperties dependentSchemas allOf anyOf oneOf prefixItems", "subschema*")
    | _all("items additionalItems additionalProperties propertyNames contains not if then else", SUBSCHEMA)
    | _all("unevaluatedItems unevaluatedProperties", SUBSCHEMA)
    | _DEFINITIONS
)
_IN_MESSAGE = _all("schema itemSchema", SCHEMA) | _all("content headers encoding", "message*")
_ROLES = {
    "api": _all("paths x-ms-paths webhooks x-webhooks", "path*")
    | _all("parameters responses", "message*")
    | _DEFINITIONS
    | {"components": "components"},
    "components": _all("parameters requestBodies responses headers mediaTypes", "message*")
    | {"schemas": "schema*", "callbacks": "path**", "pathItems": "path*"},
    "path": _all("get put post delete options head patch trace query", "operation")
    | {"parameters": "message*", "additionalOperations": "operation*"},
    "operation": {
        "parameters": "message*",
        "requestBody": "message",
        "responses": "response*",
        "callbacks": "path**",
    },
    "message": _IN_MESSAGE,
    "response": _IN_MESSAGE,
    SCHEMA: _IN_SCHEMA | {"components": "components"},
    SUBSCHEMA: _IN_SCHEMA,
}
_EXTENSIBLE = ("path*", "response*")  # Their `x-` keys are extensions, while a header may be named so.

_TOOL_LISTS = {"tools", "functions", "functionDeclarations", "function_declarations"}
_TOOL_WRAPPERS = ("function", "custom", "toolSpec")
_INPUTS = ("inputSchema", "input_schema", "parametersJsonSchema", "parameters_json_schema", "parameters")
OUTPUTS = ("outputSchema", "output_schema", "responseJsonSchema", "response_json_schema", "response")
_FORMAT_WRAPPERS = ("response_format", "json_schema", "schema")
_SURE_KEYWORDS = {"$ref", "properties", "enum", "const", "allOf", "anyOf", "oneOf"}
_SCHEMA_SIGNS = {"$schema", *_DEFINITIONS}


class Part(NamedTuple):
    role: str
    value: Any
    steps: Steps
    """The way to it from the top of its file."""
    base: Base
    name: str | None = None
    """Of the definition, tool or kind of resource that it belongs to."""
    uri: str = ""
    """Its file, if a reference led out of the first."""

    def child(self, role: str, step: str, value: Any) -> Part:
        return Part(role, value, (*self.steps, step), self.base, self.name, self.uri)

    @property
    def is_referable(self) -> bool:
        """Whether it is a piece of OpenAPI's structure, in whose place a `$ref` may stand."""
        return self.role.rstrip("*") in _ROLES and self.role not in (SCHEMA, SUBSCHEMA, "subschema*")


class Base(NamedTuple):
    steps: Steps
    value: Any


def is_structural_tag(value: Any) -> bool:
    """Whether the value has a shape that no schema has. The outer `type` of a tag is optional."""
    if not isinstance(value, dict):
        return False
    if "type" in value:
        return bool(value["type"] == "structural_tag")
    return isinstance(value.get("format"), dict) or {"structures", "triggers"} <= value.keys()


def constrains(value: Any) -> bool:
    return value is False or (isinstance(value, dict) and not ASSERTIONS.isdisjoint(value))


def is_bare(value: Any) -> bool:
    """Whether the library reads this very object as the schema, and not as a wrapper or as JSON text."""
    try:
        return isinstance(value, dict) and as_schema(value) is value
    except GrammarError:
        return False


def says_nothing(value: Any) -> bool:
    """Whether a schema has no key that constrains, or that was meant to in some spelling or dialect."""
    return is_bare(value) and all(
        key in ANNOTATIONS or (is_harmless(key) and not key.startswith("x-kubernetes")) for key in value
    )


def _looks_like_schema(value: Any) -> bool:
    return isinstance(value, dict) and (_surely_constrains(value) or not _SCHEMA_SIGNS.isdisjoint(value))


def _surely_constrains(value: dict[str, Any]) -> bool:
    """Other data too has keys such as `type`, `items` and `format`, but seldom these."""
    kind = value.get("type")
    names = kind if isinstance(kind, list) else [kind]
    return not _SURE_KEYWORDS.isdisjoint(value) or any(str(name).lower() in TYPES for name in names)


def role_of_document(value: Any) -> str | None:
    """For what stands alone in a file. `None` is an object with no sign of what it is."""
    if not isinstance(value, dict):
        return "documents" if isinstance(value, list) else SCHEMA if isinstance(value, bool) else OTHER
    if not _surely_constrains(value):
        is_resource = "apiVersion" in value and ("kind" in value or not constrains(value))
        if is_resource or any(isinstance(value.get(key), list) for key in _TOOL_LISTS):
            return OTHER
        if not constrains(value) and not value.keys().isdisjoint(
            ("openapi", "swagger", "components", "paths")
        ):
            return "api"
        if _is_tool(value, is_listed=False):
            return TOOL
    if is_structural_tag(value):
        return TAG
    if _is_wrapper(value):
        return WRAPPER
    return SCHEMA if constrains(value) or not value.keys().isdisjoint(_DEFINITIONS) else None


def children(part: Part) -> Iterator[Part]:
    """The parts just inside one that may be or hold schemas."""
    role, value = part.role, part.value
    if role.endswith("*"):
        for step, inner in members_of(value):
            if not (role in _EXTENSIBLE and step.startswith("x-")):
                child = settled(part.child(role[:-1], step, inner))
                yield child._replace(name=step) if role == "schema*" else child
    elif role in _ROLES:
        roles = _ROLES[role]
        for step, inner in value.items() if isinstance(value, dict) else ():
            if step in roles:
                yield settled(part.child(roles[step], step, inner), part)
    elif role in ("documents", "stream"):
        yield from _documents(part)
    elif role == TOOL:
        yield from _in_tool(part)
    elif role == WRAPPER:
        key = next(key for key in (*_FORMAT_WRAPPERS, "json") if key in value)
        is_last = key in ("schema", "json") or value[key].keys().isdisjoint(_FORMAT_WRAPPERS)
        child = part.child(SCHEMA if is_last else WRAPPER, key, value[key])
        yield with_own_base(child) if is_last else child
    elif role in (OTHER, "tools"):
        yield from _in_other(part)


def settled(part: Part, parent: Part | None = None) -> Part:
    """Swagger 2 writes the keywords of a parameter or header into it, and has a type `file`.

    Such a part is changed in place into the schema that it stands for, so that pointers into it hold.
    """
    value = part.value
    if not isinstance(value, dict) or "type" not in value:
        return part
    is_inline = part.role == "message" and "schema" not in value and "content" not in value
    if is_inline and isinstance(value.get("required"), bool):
        del value["required"]
    if value["type"] == "file" and (is_inline or (parent and parent.role in ("message", "response"))):
        value["type"] = "string"
    return part._replace(role=SCHEMA) if is_inline else part


def _documents(part: Part) -> Iterator[Part]:
    """The documents of a YAML stream, or the items of a list that is the whole file."""
    has_schemas = part.role == "stream" or any(map(_looks_like_schema, part.value))
    for step, value in members_of(part.value):
        role = role_of_document(value) or OTHER
        if role == SCHEMA and not has_schemas:
            role = OTHER
        if role == OTHER and part.role == "documents" and _is_tool(value, is_listed=True):
            role = TOOL
        child = part.child(role, step, value)
        if part.role == "stream" or role == "api":
            child = child._replace(base=Base(child.steps, value))
        yield with_own_base(child) if role == SCHEMA else child


def _in_other(part: Part) -> Iterator[Part]:
    if part_at(part.value, ["kind"]) == "CustomResourceDefinition":
        part = _named(part, part_at(part.value, ["spec", "names", "kind"]))
    is_top = part.value is part.base.value
    for step, value in members_of(part.value):
        if step == "openAPIV3Schema":
            yield with_own_base(part.child(SCHEMA, step, value))
        elif is_top and step in _DEFINITIONS:
            yield part.child("schema*", step, value)
        elif isinstance(value, list):
            yield part.child("tools" if step in _TOOL_LISTS else OTHER, step, value)
        elif not isinstance(value, dict) or step == "properties":  # A property may have any name.
            continue
        elif _is_tool(value, is_listed=part.role == "tools"):
            yield _named(part.child(TOOL, step, value), step if isinstance(part.value, dict) else None)
        elif ("openapi" in value or "swagger" in value) and "info" in value:
            child = part.child("api", step, value)
            yield child._replace(base=Base(child.steps, value))
        else:
            is_format = value.get("type") == "json_schema" and _is_wrapper(value)
            yield part.child(WRAPPER if is_format else OTHER, step, value)


def _is_tool(value: Any, is_listed: bool) -> bool:
    """Among tools a name is enough. Elsewhere it takes a schema, since much else has `parameters`."""
    if not isinstance(value, dict) or not _TOOL_LISTS.isdisjoint(value):
        return False
    inner = _definition(value)
    if any(isinstance(inner.get(key), dict) for key in _INPUTS[:-1]):
        return True
    if value.get("type") == "function" and (is_listed or "name" in inner):
        return True
    if is_listed and value.get("type", "custom") == "custom":
        return "name" in inner or not inner.keys().isdisjoint(_INPUTS)
    return _looks_like_schema(inner.get("parameters"))


def _definition(tool: dict[str, Any]) -> dict[str, Any]:
    return next((tool[key] for key in _TOOL_WRAPPERS if isinstance(tool.get(key), dict)), tool)


def name_of_tool(tool: Part) -> Any:
    return _definition(tool.value).get("name", tool.name)


def has_grammar(tool: Part) -> bool:
    """As OpenAI's custom tools may, in place of a schema."""
    return bool(part_at(_definition(tool.value), ["format", "type"]) == "grammar")


def _in_tool(part: Part) -> Iterator[Part]:
    part = _named(part, name_of_tool(part))
    for step, value in part.value.items():
        if step in _TOOL_WRAPPERS and isinstance(value, dict):
            yield part.child(TOOL, step, value)
        elif isinstance(value, dict) and list(value) == ["json"]:  # Amazon Bedrock's
            yield part.child(WRAPPER, step, value)
        elif (step in _INPUTS and value is not None) or (step in OUTPUTS and constrains(value)):
            yield with_own_base(part.child(SCHEMA, step, value))


def _named(part: Part, name: Any) -> Part:
    return part._replace(name=name) if isinstance(name, str) else part


def _is_wrapper(value: Any) -> bool:
    """Whether it is one of OpenAI's response formats, with the schema written out in it."""
    try:
        schema = as_schema(value)
    except GrammarError:
        return False
    inner = value
    while inner is not schema and isinstance(inner, dict):
        inner = next((inner[key] for key in _FORMAT_WRAPPERS if key in inner), None)
    is_inside = inner is schema and schema is not value
    return is_inside and isinstance(schema, dict) and "openAPIV3Schema" not in schema  # a CRD's version


def with_own_base(part: Part) -> Part:
    return part._replace(base=best_base(part.value, [Base(part.steps, part.value), part.base]))


def best_base(schema: Any, bases: Iterable[Base]) -> Base:
    """The first of those in which most of the schema's pointers lead somewhere."""
    targets, seen, pending = set(), set(), [schema]
    while pending:
        if id(value := pending.pop()) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            if isinstance(reference := value.get("$ref"), str) and reference.startswith("#/"):
                targets.add(reference)
            pending += value.values()
        elif isinstance(value, list):
            pending += value
    paths = [steps_of(unquote(target)) for target in targets]
    return max(bases, key=lambda base: sum(part_at(base.value, path) is not None for path in paths))
