"""What is left of a schema after a struct, a PHP array or a protocol buffer was written out as JSON."""

from __future__ import annotations

import json
import re
from typing import Any

from grammarkit.report import brief
from grammarkit.schema.dialects import ASSERTIONS, NUMBER_KEYWORDS, REFERENCES
from grammarkit.schema.reading.loose.meaning import Ambiguous, Meaning, Reader, is_true
from grammarkit.schema.reading.loose.type_names import schema_of_name, types_in
from grammarkit.schema.values.terms import Implied, Subschema

_COUNTS = {edge + what for edge in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")}
_MAPS = {"properties", "patternProperties", "dependencies", "dependentRequired", "dependentSchemas"}
_TESTS = {"not", "if", "contains"}
_SCHEMAS = {
    *(_TESTS | {"then", "else", "items", "propertyNames"}),
    *("additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems"),
}
# By an empty value: the keywords for which it is a value like any other.
_MAY_BE_EMPTY: dict[type, set[str]] = {
    list: {"const", "required", "allOf", "prefixItems"} | _SCHEMAS,
    dict: {"const"} | _MAPS | _SCHEMAS,
    str: {"const", "pattern"},
    type(None): {"const"},
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]{1,99})?(?:[eE][+-]?[0-9]{1,2})?")
_BOOLEANS = {"true": True, "false": False}
_NULL_TYPE = 'write "null" in quotes for the type, or leave the keyword out'


def meaning_of_value(word: str, written: dict[str, Any]) -> Meaning | None:
    """For any keyword whose value stands for none, or is a number or a boolean in quotes."""
    value = written[word]
    if word not in ASSERTIONS:
        return None
    if type(value) in _MAY_BE_EMPTY and not value:
        return _empty(word, value, written)
    if isinstance(value, str):
        is_number = word in _COUNTS or word in NUMBER_KEYWORDS
        if is_number and _NUMBER.fullmatch(value):
            return Meaning(f"is the number {value}", {word: json.loads(value)})
        if word in ("uniqueItems", "exclusiveMinimum", "exclusiveMaximum") and value.lower() in _BOOLEANS:
            return Meaning(f"is the boolean {value.lower()}", {word: is_true(value)})
    return None


def _empty(word: str, value: object, written: dict[str, Any]) -> Meaning | None:
    if value == [] and word in _TESTS:
        raise Ambiguous("[] may be the empty schema, or no schema", "write {}, or leave the keyword out")
    is_alone = len(ASSERTIONS.intersection(written)) == 1
    # An empty reference is the root. Beside other keywords it is what Go writes for a string that is not set.
    if word in _MAY_BE_EMPTY[type(value)] or (value == "" and word in REFERENCES and is_alone):
        return None
    if value == [] and word in _MAPS:
        return Meaning("is an empty map", {word: {}})
    if value is None and word == "type" and is_alone:
        raise Ambiguous("null may be the type of null, as in YAML, or no type", _NULL_TYPE)
    return Meaning(f"is {json.dumps(value)}, so it is not set")


def schema_meant(value: object, keyword: str) -> tuple[str, dict[str, Any] | bool] | None:
    """For what stands under `keyword` in the place of a schema and is none: a sentence, and the schema."""
    if isinstance(value, str) and value.lower() in _BOOLEANS:
        return f"{brief(value)} is the boolean", is_true(value)
    if isinstance(value, str) and (schema := schema_of_name(value)) is not None:
        return f"{brief(value)} is a schema of that type", Implied(schema)
    # As a branch, null may also be the type.
    if value == [] or (value is None and keyword not in ("anyOf", "oneOf")):
        return f"{json.dumps(value)} is the empty schema, which allows any value", True
    return None


def _const(written: dict[str, Any], source: Subschema) -> Meaning | None:
    """Null is a value here, unless the type rules it out or the tool wrote null for other keywords too."""
    if written["const"] is not None:
        return None
    others = (value is None for word, value in written.items() if word in ASSERTIONS and word != "const")
    if any(others) or ("null" not in types_in(written) and not is_true(written.get("nullable"))):
        return Meaning("is null, so it is not set")
    return None


def _enum(written: dict[str, Any], source: Subschema) -> Meaning | None:
    values, types = written["enum"], types_in(written) - {"null"}
    if not isinstance(values, list | tuple):
        return None
    if types == {"array"} and all(isinstance(value, str | int | float) for value in values):
        return Meaning("lists the items, since it holds no array", {}, {"items": Implied({"enum": values})})
    if (
        all(isinstance(value, str) for value in values)
        and types
        and types <= {"integer", "number", "boolean"}
    ):
        cause = f"its values are strings, and `type` is {brief(written['type'])}"
        raise Ambiguous(cause, 'write them without quotes, or make the type "string"')
    return None


def _required(written: dict[str, Any], source: Subschema) -> Meaning | None:
    value = written["required"]
    if value is True and "properties" in written and not {"properties"} & {*source.path.split("/")[-2:]}:
        raise Ambiguous("true may speak of this object, or of all its keys", "list the required keys")
    if isinstance(value, bool):
        return Meaning(f"says that the key which holds this schema is {'required' if value else 'optional'}")
    if isinstance(value, str) and isinstance(known := written.get("properties"), dict) and value in known:
        return Meaning("is a list of that one key", {"required": [value]})
    return None


def _properties(written: dict[str, Any], source: Subschema) -> Meaning | None:
    """Takes up the `"required": true` of its schemas, each of which warns of its own."""
    declared = written["properties"]
    pairs = declared.items() if isinstance(declared, dict) else ()
    names = [name for name, schema in pairs if isinstance(schema, dict) and schema.get("required") is True]
    return Meaning(None, {"properties": declared}, {"required": names}) if names else None


def _ordering(written: dict[str, Any], source: Subschema) -> Meaning | None:
    """Gemini's `properties` is a map with no order."""
    order, declared = written["propertyOrdering"], written.get("properties")
    if not isinstance(order, list | tuple) or not isinstance(declared, dict):
        return None
    ordered = {name: declared[name] for name in order if isinstance(name, str) and name in declared}
    ordered |= declared
    if list(ordered) == list(declared):
        return None
    return Meaning("is the order of `properties`", {"properties": ordered})


SERIALISERS: dict[str, Reader] = {
    "const": _const,
    "enum": _enum,
    "required": _required,
    "properties": _properties,
    "propertyOrdering": _ordering,
}
