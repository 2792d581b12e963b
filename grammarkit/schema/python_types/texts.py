"""The strings that pydantic's own validators take: URLs, e-mail addresses, Base64 and the like."""

from __future__ import annotations

import re
from typing import Any

from grammarkit.schema.python_types.checks import name_of
from grammarkit.schema.strings.formats import BASE64, IPV4, URI_TAIL

_LABEL = "[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*"
_HOST = rf"(?:(?:{_LABEL}\.)*[A-Za-z]+[A-Za-z0-9]*(?:-[A-Za-z0-9]+)*|{IPV4})"
_PORT = ":(?:[1-5][0-9]{4}|[1-9][0-9]{0,3})"
_MAILBOX = r"[A-Za-z0-9_%+'-]+(?:\.[A-Za-z0-9_%+'-]+)*"
_RESERVED_DOMAINS = r"\.(?i:arpa|invalid|local|localhost|onion|test)$"
_MAIL_LABEL = "[A-Za-z0-9]{1,30}(?:-[A-Za-z0-9]{1,15}){0,2}"
STRIPPED = r"^(?:\S(?:[\s\S]*\S)?)?$"
_BASE64 = f"^{BASE64}$"
# The three bytes of each group have their high bits in its first three digits.
_BASE64_OF_ASCII = "^(?:[A-Za-f][A-HQ-Xg-nw-z0-3][ABEFIJMNQRUVYZcdghklopstwx014589=].)*$"

# What replaces or joins each `format` that pydantic reads differently from the standard.
FORMATS: dict[str, dict[str, Any]] = {
    "email": {
        "format": "email",
        "pattern": rf"^(?=[^@]{{1,64}}@){_MAILBOX}@(?:{_MAIL_LABEL}\.){{1,3}}[A-Za-z]{{2,24}}$",
        "maxLength": 254,
        "not": {"pattern": _RESERVED_DOMAINS},
    },
    "ipvanyaddress": {"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]},
    "base64": {"pattern": _BASE64},
    "base64url": {"pattern": _BASE64.replace("+/", "_-")},
    "fraction": {"pattern": "^-?[0-9]{1,18}(?:/[1-9][0-9]{0,17})?$"},
    "binary": {},
    "password": {},
    "path": {},
    "file-path": {},
    "directory-path": {},
}


def url_pattern(schema: Any) -> str:
    schemes = "|".join(map(re.escape, schema.get("allowed_schemes") or ())) or "[a-z][a-z0-9+.-]*"
    return f"^(?!file://[^/]*:)(?:{schemes})://{_HOST}(?:{_PORT})?{URI_TAIL}$"


def condition_of(validator: Any, format: object) -> dict[str, Any]:
    """What one of pydantic's validators asks beyond its schema."""
    name = name_of(validator)
    if name.startswith("EncodedStr.") and format in ("base64", "base64url"):
        return {"pattern": _BASE64_OF_ASCII}
    if name == "ByteSize._validate":
        units = "|".join(map(re.escape, validator.__self__.byte_sizes))
        return {"pattern": rf"^[0-9]{{1,18}}(?:\.[0-9]{{1,18}})?(?: ?(?i:{units}))?$"}
    return {}
