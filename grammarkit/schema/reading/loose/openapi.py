"""What OpenAPI and Kubernetes add to a schema: `nullable`, widths, encodings and `x-kubernetes-*`."""

from __future__ import annotations

from functools import partial
from typing import Any
from urllib.parse import quote

from grammarkit.report import brief
from grammarkit.schema.dialects import APPLICATORS, ASSERTIONS, OR_NULL, OWN_FORMAT, WIDTHS
from grammarkit.schema.reading.loose.meaning import Meaning, Reader, is_true
from grammarkit.schema.reading.loose.type_names import WIDTH_OF, types_in
from grammarkit.schema.values.shapes import TYPES
from grammarkit.schema.values.terms import Implied, Subschema

_BASE64 = {"byte": "base64", "bytes": "base64", "base64": "base64", "base64url": "base64url"}
_NO_FRACTION = [name for name in TYPES if name != "number"]
_INT_OR_STRING = Meaning("allows an integer or a string", {"type": ["integer", "string"]})
_LONGEST_FORMAT = 20


def _nullable(written: dict[str, Any], source: Subschema) -> Meaning | None:
    value = written["nullable"]
    if not is_true(value):
        return Meaning(None) if value is False or value in ("false", "False") else None
    is_standard = value is True and "nullable" in source.scope.dialect.keywords and not bars_null(written)
    return Meaning(None if is_standard else "allows null, whatever the other keywords say", {OR_NULL: True})


def bars_null(keywords: dict[str, Any]) -> list[str]:
    """Those besides `type` that may rule out null."""
    listed = keywords.get("enum")
    lists_null = isinstance(listed, list | tuple) and None in listed
    return [word for word in keywords if word in APPLICATORS and not (word == "enum" and lists_null)]


def _is_nullable(branch: object) -> bool:
    return isinstance(branch, dict) and is_true(branch.get("nullable", branch.get("x-nullable")))


def says_only_nullable(branch: Any) -> bool:
    return _is_nullable(branch) and ASSERTIONS.intersection(branch) <= {"nullable"}


def _branches(word: str, written: dict[str, Any], source: Subschema) -> Meaning | None:
    """OpenAPI 3.0 has no type for null and ignores the siblings of `$ref`, so tools add a branch."""
    branches = written[word]
    if not isinstance(branches, list | tuple) or len(branches) < 2:
        return None
    if any(map(says_only_nullable, branches)):
        if word != "allOf":
            branches = [Implied({"type": "null"}) if says_only_nullable(one) else one for one in branches]
        return Meaning(
            "allows null, by its branch that says only `nullable`", {word: branches, OR_NULL: True}
        )
    if word == "oneOf" and "null" in types_in(written) and sum(map(_is_nullable, branches)) > 1:
        return Meaning("allows null, though more than one branch does", {word: branches, OR_NULL: True})
    return None


def _format(word: str, written: dict[str, Any], source: Subschema) -> Meaning | None:
    value = written[word]
    if not isinstance(value, str) or len(value) > _LONGEST_FORMAT:
        return None
    name = value.lower().replace("-", "").replace("_", "")
    if name == "intorstring":
        return _INT_OR_STRING
    if name not in WIDTH_OF and name not in _BASE64 and name != "int":
        return None
    types = types_in(written)
    if name in _BASE64 and "string" in types:
        # A `format` beside an encoding speaks of the decoded bytes.
        return Meaning(f"{brief(value)} asks for Base64", {"format": OWN_FORMAT + _BASE64[name]})
    width = {"byte": "uint8", "int": "int64"}.get(name) or WIDTH_OF.get(name, name)
    if width not in WIDTHS or types.isdisjoint(("integer", "number", "string")):
        return None
    low, high = WIDTHS[width]
    sentence = f"{brief(value)} asks for an integer from {low:,} to {high:,}"
    # Protocol buffers write a wide integer as a string.
    digits = {"format": OWN_FORMAT + width} if "string" in types else {}
    return Meaning(sentence, digits, {"type": _NO_FRACTION, "minimum": low, "maximum": high})


def _recursion(written: dict[str, Any], source: Subschema) -> Meaning | None:
    """To the standard, an anchor counts only at the top, which here is the document around the schemas."""
    top = source.scope.resource
    if written["$recursiveRef"] != "#" or "$ref" in written or not ASSERTIONS.isdisjoint(top.raw):
        return None
    outer = source.parent
    while outer is not None and outer.raw is not top.raw:
        if outer.raw.get("$recursiveAnchor") is True:
            pointer = quote(outer.pointer().removeprefix(top.pointer()), errors="replace")
            return Meaning("means the schema around it that has `$recursiveAnchor`", {"$ref": f"#{pointer}"})
        outer = outer.parent
    return None


def _flag(word: str, meaning: Meaning, written: dict[str, Any], source: Subschema) -> Meaning | None:
    return meaning if is_true(written[word]) else None


def _list_type(written: dict[str, Any], source: Subschema) -> Meaning | None:
    kind = written["x-kubernetes-list-type"]
    if kind == "set":
        return Meaning("'set' asks for unique items", {}, {"uniqueItems": True})
    if kind == "map":
        keys = brief(written.get("x-kubernetes-list-map-keys", "their keys"))
        return Meaning(f"that the items differ in {keys}", is_enforced=False)
    return None


def _validations(written: dict[str, Any], source: Subschema) -> Meaning | None:
    rules = written["x-kubernetes-validations"]
    if not rules or not isinstance(rules, list | tuple):
        return None
    first = brief(rules[0].get("rule") if isinstance(rules[0], dict) else rules[0])
    more = f", and {len(rules) - 1} more" if len(rules) > 1 else ""
    return Meaning(f"the CEL rule {first}{more}", is_enforced=False)


def _unknown_fields(written: dict[str, Any], source: Subschema) -> Meaning | None:
    """That matters only under `extra_keys=False`, which closes an object that has `properties`."""
    is_silent = "properties" in written and written.get("additionalProperties") is None
    if is_silent and is_true(written["x-kubernetes-preserve-unknown-fields"]):
        return Meaning("allows undeclared keys", {"additionalProperties": True})
    return None


_NAME = Implied({"type": "string", "minLength": 1})
_RESOURCE = Meaning(
    "asks for `apiVersion` and `kind`",
    implied={
        "properties": {"apiVersion": _NAME, "kind": _NAME, "metadata": Implied({"type": "object"})},
        "required": ["apiVersion", "kind"],
    },
)
_FLAGS = {"x-kubernetes-int-or-string": _INT_OR_STRING, "x-kubernetes-embedded-resource": _RESOURCE}

OPENAPI: dict[str, Reader] = {
    "nullable": _nullable,
    "$recursiveRef": _recursion,
    **{word: partial(_branches, word) for word in ("allOf", "anyOf", "oneOf")},
    **{word: partial(_format, word) for word in ("format", "contentEncoding")},
    **{word: partial(_flag, word, meaning) for word, meaning in _FLAGS.items()},
    "x-kubernetes-list-type": _list_type,
    "x-kubernetes-validations": _validations,
    "x-kubernetes-preserve-unknown-fields": _unknown_fields,
}
