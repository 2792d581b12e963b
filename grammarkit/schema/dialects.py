"""The drafts of JSON Schema, each as a value: which keywords it has, and how it treats references."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import Any


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Keywords that say nothing about which values are valid.
ANNOTATIONS = _words(
    "$schema $id id $anchor $dynamicAnchor $recursiveAnchor $vocabulary $comment $defs definitions "
    "title description default examples deprecated readOnly writeOnly "
    "contentMediaType contentSchema example discriminator externalDocs xml"
)

NUMBER_KEYWORDS = _words("minimum maximum exclusiveMinimum exclusiveMaximum multipleOf")
STRING_KEYWORDS = _words("minLength maxLength pattern format")
ARRAY_KEYWORDS = _words(
    "items prefixItems additionalItems minItems maxItems uniqueItems contains minContains maxContains"
)
OBJECT_KEYWORDS = _words(
    "properties required additionalProperties patternProperties propertyNames minProperties maxProperties "
    "dependencies dependentRequired"
)
REFERENCES = _words("$ref $dynamicRef $recursiveRef")
UNEVALUATED = _words("unevaluatedProperties unevaluatedItems")
# Keywords that put further conditions on the same value, whatever its type.
APPLICATORS = REFERENCES | _words("enum const allOf anyOf oneOf not if dependencies dependentSchemas")

ASSERTIONS = _words("type nullable then else").union(
    NUMBER_KEYWORDS, STRING_KEYWORDS, ARRAY_KEYWORDS, OBJECT_KEYWORDS, APPLICATORS, UNEVALUATED
)

# In the schema of a Python type: sentences on what its validators check and no keyword can say, for warnings,
# and one sentence on a constraint that was left out, for a refusal.
UNCHECKED = "x-grammarkit-unchecked"
UNSUPPORTED = "x-grammarkit-unsupported"

# What the loose dialect puts among the keywords: one that allows null whatever the others say, and the start
# of the names of its own formats, which are Base64 and the digits of each width.
OR_NULL = "x-grammarkit-or-null"
OWN_FORMAT = "x-grammarkit-"
WIDTHS = {
    **{f"int{bits}": (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for bits in (8, 16, 32, 64, 128)},
    **{f"uint{bits}": (0, 2**bits - 1) for bits in (8, 16, 32, 64, 128)},
    "uint": (0, 2**64 - 1),
}
# How each of its warnings begins.
REREAD = "read as meant: "
LOOSE_HINT = 'dialect="loose" reads it as its tool meant it'


def with_loose_hint(hint: str | None) -> str:
    return LOOSE_HINT if hint is None else f"{hint}{'' if hint.endswith('?') else ';'} {LOOSE_HINT}"


@dataclass(frozen=True)
class Dialect:
    name: str
    keywords: frozenset[str]
    id_keyword: str = "$id"
    # Up to draft 7, `$ref` replaces the schema that holds it, and there are no dynamic references.
    legacy: bool = False


_ALL = ANNOTATIONS | ASSERTIONS
_SINCE_2019 = UNEVALUATED | _words("dependentRequired dependentSchemas minContains maxContains")
_2020 = _ALL - _words("nullable dependencies additionalItems $recursiveRef")
_2019 = _ALL - _words("nullable dependencies prefixItems $dynamicRef")
_7 = _ALL - _SINCE_2019 - _words("nullable prefixItems $dynamicRef $recursiveRef")
_6 = _7 - _words("if then else")
_4 = _6 - _words("const contains propertyNames")

# With no `$schema`: 2020-12, the older spellings that cannot be mistaken, and OpenAPI's `nullable`.
DEFAULT_DIALECT = Dialect("JSON Schema", _ALL)

_DIALECTS = {
    "draft-04/": Dialect("draft 4", _4, id_keyword="id", legacy=True),
    "draft-06/": Dialect("draft 6", _6, legacy=True),
    "draft-07/": Dialect("draft 7", _7, legacy=True),
    "draft/2019-09/": Dialect("draft 2019-09", _2019),
    "draft/2020-12/": Dialect("draft 2020-12", _2020),
    "": DEFAULT_DIALECT,
}
_BY_URI = {
    f"{scheme}://json-schema.org/{path}{name}{fragment}": dialect
    for path, dialect in _DIALECTS.items()
    for scheme, name, fragment in product(("http", "https"), ("schema", "hyper-schema"), ("", "#"))
}


def find_dialect(uri: object) -> Dialect | None:
    """The dialect that a value of `$schema` names, if it is one that we know."""
    return _BY_URI.get(uri) if isinstance(uri, str) else None


def starts_resource(raw: dict[str, Any], dialect: Dialect) -> bool:
    """Whether a subschema has an id that moves the base of the references in it."""
    uri = raw.get(dialect.id_keyword)
    return isinstance(uri, str) and uri[:1] not in ("", "#") and not (dialect.legacy and "$ref" in raw)
