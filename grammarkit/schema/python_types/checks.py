"""What pydantic checks and no keyword can say, as sentences for warnings. This reads its *core* schemas."""

from __future__ import annotations

import operator
from collections import Counter, OrderedDict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from pydantic_core import SchemaValidator, ValidationError, to_jsonable_python

from grammarkit.report import brief

_TEMPORAL = ("date", "time", "datetime", "timedelta")
_TEMPORAL_BOUNDS = ("ge", "gt", "le", "lt", "now_op")
_MUTABLE = ("list", "deque", "dict", "set", "typed-dict")
_ONE_SPELLING = ("any", "str", "int", "date", "enum", "literal")
_DECODED = ("url", "multi-host-url", "bytes", "uuid")
_INNER = (
    *(
        "schema",
        "items_schema",
        "keys_schema",
        "values_schema",
        "arguments_schema",
        "lax_schema",
        "json_schema",
    ),
    *("choices", "fields", "steps"),
)
_CHANGES = ("strip_whitespace", "to_lower", "to_upper")

# pydantic's own validators that ask for more than their schema shows, by how their names start.
_OWN_VALIDATORS = {
    "PathType.validate_new": "that this path is new",
    "PathType.validate_file": "that this file exists",
    "PathType.validate_directory": "that this directory exists",
    "PathType.validate_socket": "that this socket exists",
    "PaymentCardNumber.": "that this is a card number",
    "import_string": "that this name can be imported",
    "apply_known_metadata.<locals>.val_func": "the predicate on this value",
    "max_digits_validator": "`max_digits`, on a union or behind a validator,",
    "decimal_places_validator": "`decimal_places`, on a union or behind a validator,",
}


def validator_of(schema: Any) -> Any:
    """The Python function that a core schema calls, if there is one."""
    function = schema["function"]["function"] if schema["type"].startswith("function-") else None
    return function.func if isinstance(function, partial) else function


def name_of(function: Any) -> str:
    return getattr(function, "__qualname__", type(function).__name__)


def keys_of(alias: Any) -> list[str]:
    """The keys among a field's aliases, which may also be longer paths."""
    paths = [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]
    return [path[0] for path in paths if len(path) == 1]


def unchecked(schema: Any, definitions: Mapping[str, Any], config: Any) -> Iterator[str]:
    """For one core schema, without those inside it. `definitions` is what references lead to."""
    kind = schema["type"]
    yield from _python_code(schema)
    if kind in _TEMPORAL and any(word in schema for word in _TEMPORAL_BOUNDS):
        yield f"the bounds of this {kind} are not enforced"
    if schema.get("default_factory", list) not in (list, dict, set) and _validates_default(schema, config):
        yield "pydantic also validates the default, which Python code makes"
    if kind == "json":
        yield "that this string holds JSON is not enforced"
    if kind == "is-subclass":
        yield "pydantic reads no JSON as a class"
    for value in _listed(schema):
        if to_jsonable_python(value) != value:
            yield f"pydantic reads no JSON as {brief(value)}"
    if "validation_alias" in schema and not keys_of(schema["validation_alias"]):
        yield "this field is written under its name, not at its `AliasPath`"
    if name_of(validator_of(schema)).endswith("_length_validator") and is_rewritten(schema):
        yield "the length is enforced on the text, and pydantic measures what it makes of the text"
    inner = schema.get("items_schema") if kind in ("set", "frozenset") else schema.get("keys_schema")
    members = list(_members(inner, definitions)) if inner else []
    if inner and _may_be_unhashable(inner, definitions):
        yield "pydantic refuses those of these items that cannot be hashed"
    if schema.get("min_length", 0) > 1 and not _are_distinct(members, kind, config):
        yield "the least size counts different texts, which pydantic may read as one value"
    for member in members if "keys_schema" in schema else ():
        if member.get("sub_type") is None and (odd := [v for v in _listed(member) if not isinstance(v, str)]):
            yield f"pydantic reads no key as {brief(odd[0])}"


def _python_code(schema: Any) -> Iterator[str]:
    functions = [validator_of(schema), schema.get("discriminator")]
    if schema.get("post_init"):
        functions.append(getattr(schema["cls"], "model_post_init", None) or schema["cls"].__post_init__)
    if schema.get("custom_init"):
        functions.append(schema["cls"].__init__)
    for function in filter(callable, functions):
        name = name_of(function)
        if (getattr(function, "__module__", None) or "").partition(".")[0] == "pydantic":
            yield from (
                f"{what} is not enforced" for own, what in _OWN_VALIDATORS.items() if name.startswith(own)
            )
        # The first is how `use_enum_values` works, and the second how pydantic before 2.14 makes mappings.
        elif not (isinstance(function, operator.attrgetter) or function in (OrderedDict, Counter)):
            yield f"`{name.rpartition('<locals>.')[2]}` is Python code, so what it checks is not enforced"


def _listed(schema: Any) -> list[Any]:
    """The values that pydantic compares the input with."""
    return [*schema.get("expected", ()), *(member.value for member in schema.get("members", ()))]


def is_rewritten(schema: Any) -> bool:
    """Whether the value is decoded or normalised on its way to this schema."""
    while schema:
        name = name_of(validator_of(schema))
        if schema["type"] in _DECODED or name.startswith("Encoded") or name.endswith("path_validator"):
            return True
        if schema["type"] == "enum":
            return bool(schema.get("sub_type") != "str")
        schema = next(
            (schema[word] for word in ("schema", "strict_schema", "json_schema") if word in schema), None
        )
    return False


def has_invalid_default(schema: Any, definitions: Mapping[str, Any], config: Any) -> bool:
    """Whether pydantic validates a field's default and refuses it. No code of the user's is run to tell."""
    if "default" not in schema or not _validates_default(schema, config):
        return False
    parts = list(_descendants(schema, definitions))
    if any(any(_python_code(part)) or "default_factory" in part for part in parts):
        return False
    named = {part["schema_ref"]: definitions[part["schema_ref"]] for part in parts if "schema_ref" in part}
    whole = {"type": "definitions", "schema": schema["schema"], "definitions": list(named.values())}
    try:
        SchemaValidator(whole, config.core_config(None)).validate_python(schema["default"])
    except ValidationError:
        return True
    return False


def _validates_default(schema: Any, config: Any) -> bool:
    return bool(schema.get("validate_default", config.validate_default))


def _may_be_unhashable(schema: Any, definitions: Mapping[str, Any]) -> bool:
    """The items of a set of anything are narrowed to scalars, but not an `Any` further in."""
    return any(
        part["type"] in _MUTABLE
        or (part["type"] == "any" and part is not schema)
        or part.get("cls", object).__hash__ is None
        for part in _descendants(schema, definitions)
    )


def _descendants(schema: Any, definitions: Mapping[str, Any]) -> Iterator[Any]:
    """The schema, and all that validate a part of its JSON."""
    pending, seen = [schema], set()
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, list | tuple):
            pending += part
        elif isinstance(part, dict) and isinstance(part.get("type"), str):
            yield part
            pending += [inner for word, inner in part.items() if word in _INNER]
            pending += [definitions[part["schema_ref"]]] if "schema_ref" in part else []
        elif isinstance(part, dict):
            pending += part.values()


def _are_distinct(members: list[Any], kind: str, config: Any) -> bool:
    """Whether different texts are different keys, or different items of a set. To Python, 1 is `True`."""
    has_booleans = any(
        member["type"] == "any" or any(isinstance(value, bool) for value in _listed(member))
        for member in members
    )
    return not (has_booleans and kind.endswith("set")) and all(
        _has_one_spelling(member, config) for member in members
    )


def _has_one_spelling(schema: Any, config: Any) -> bool:
    changes = (schema.get(word, getattr(config, f"str_{word}")) for word in _CHANGES)
    return schema["type"] in _ONE_SPELLING and not (schema["type"] == "str" and any(changes))


def _members(schema: Any, definitions: Mapping[str, Any]) -> Iterator[Any]:
    """The members of a union, or else the schema itself."""
    pending, seen = [schema], set()
    while pending:
        schema = pending.pop()
        if id(schema) in seen:
            continue
        seen.add(id(schema))
        if schema["type"] == "definition-ref":
            pending.append(definitions[schema["schema_ref"]])
        elif schema["type"] == "nullable":
            pending.append(schema["schema"])
        elif schema["type"] == "tagged-union":
            pending += schema["choices"].values()
        elif schema["type"] == "union":
            pending += [choice[0] if isinstance(choice, tuple) else choice for choice in schema["choices"]]
        else:
            yield schema
