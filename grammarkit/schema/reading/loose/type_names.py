"""What Gemini, Python, SQL, Go and PHP call JSON's types, up to `list[int] | None` and `VARCHAR(20)`."""

from __future__ import annotations

import ast
import re
from functools import lru_cache
from typing import Any

from grammarkit.expressions.meter import spend
from grammarkit.report import brief
from grammarkit.schema.dialects import OWN_FORMAT, WIDTHS
from grammarkit.schema.reading.loose.meaning import Ambiguous, Meaning
from grammarkit.schema.values.shapes import TYPES
from grammarkit.schema.values.terms import Implied, Subschema

_Schema = dict[str, Any]

_NAMES = {
    "string": "str, text, unicode, char, character, character varying, varchar, nchar, nvarchar, varchar2, "
    "nvarchar2, tinytext, mediumtext, longtext, ntext, citext, clob",
    "integer": "int, int2, int4, mediumint, serial, smallserial, bigserial",
    "number": "float, double, double precision, real, decimal, numeric, float4, float8, float32, "
    "float64, f32, f64",
    "boolean": "bool",
    "array": "list, tuple, sequence, iterable, arraylist, set, frozenset",
    "object": "dict, dictionary, map, mapping, hashmap, record, struct",
    "null": "none, nonetype, nil",
}
_TYPE_OF = {name: kind for kind, names in _NAMES.items() for name in (kind, *names.split(", "))}
WIDTH_OF = {
    **{width: width for width in WIDTHS},
    **{width[0] + width.lstrip("uint"): width for width in WIDTHS if width[-1].isdigit()},  # Rust's `u8`
    **{f"{word}{bits}": f"int{bits}" for word in ("sint", "sfixed") for bits in (32, 64)},  # protocol buffers
    **{f"fixed{bits}": f"uint{bits}" for bits in (32, 64)},
    "tinyint": "int8",
    "smallint": "int16",
    "short": "int16",
    "bigint": "int64",
    "long": "int64",
    "isize": "int64",
    "usize": "uint64",
}
# A time of Python's or SQL's need not have the offset that the standard's formats ask for.
_FORMAT_OF = {"date": "date", "uuid": "uuid", **{name: OWN_FORMAT + name for name in ("time", "datetime")}}
_ANY = ("any", "json", "jsonb", "mixed", "unspecified")
_AMBIGUOUS = {
    **dict.fromkeys(("timestamp", "timestamptz"), "a number of seconds or the text of a date"),
    **dict.fromkeys(
        ("bytes", "bytea", "binary", "varbinary", "blob", "file"), "text, Base64 or an array of numbers"
    ),
}
_NAME = re.compile(r"(?:\w+\.)*(\w[\w ]*?) *(?:[\[<(](.+)[\]>)])?")
# Other ways to write what Python would, of which the first that fits is taken.
_REWRITES = {
    r"(\w+) or (\w+)": r"\1|\2",
    r"[?*](\w.*)|(.*[\w\]>])\?": r"optional[\1\2]",
    r"(.+)\[\]|\[\](.+)|(?:list|array) of (\w+)": r"list[\1\2\3]",
    r"map\[string\](.+)": r"dict[str,\1]",
    r"interface ?\{\}": "any",
    r"<class '(.+)'>|type_(\w+)": r"\1\2",
}
_CONSTANT = r"""(?:'[^'\\]*'|"[^"\\]*"|0|-?[1-9][0-9]*|True|False|None)"""
_LITERAL = re.compile(rf"(?:\w+\.)*Literal(\[{_CONSTANT}(?:, *{_CONSTANT})*\])")
_LONGEST = 200
_MOST_DIGITS = 32


def meaning_of_type(written: dict[str, Any], source: Subschema) -> Meaning | None:
    value = written["type"]
    names = value if isinstance(value, list | tuple) else [value]
    if all(isinstance(name, str) and name in TYPES for name in names):
        return None
    for name in names:
        if isinstance(name, str) and (word := re.split("[ (]", name.lower(), maxsplit=1)[0]) in _AMBIGUOUS:
            cause = f"in JSON, {brief(name)} may be {_AMBIGUOUS[word]}"
            raise Ambiguous(cause, 'name the JSON type, and add a `format` such as "date-time" or "byte"')
    if (schema := _schema_of(names)) is None:
        return None
    if not schema:
        return Meaning(f"{brief(value)} is any type")
    rest = {word: part for word, part in schema.items() if word != "type"}
    meant = brief(schema if rest else schema["type"]).replace(OWN_FORMAT, "")
    return Meaning(f"{brief(value)} is {meant}", {"type": schema["type"]}, rest)


def types_in(written: dict[str, Any]) -> set[str]:
    """The standard types that a subschema names. All of them, if it names none that is known."""
    value = written.get("type")
    if isinstance(value, str) and value in TYPES:
        return {value}
    schema = _schema_of(value if isinstance(value, list | tuple) else [value]) if value else None
    return set(_listed(schema["type"]) if schema else TYPES)


def schema_of_name(name: str) -> _Schema | None:
    """A standard schema, or `None` if the name is not known. It is shared, so nobody may change it."""
    if len(name) > _LONGEST:
        return None
    spend(len(name))
    if name.isprintable() and (literal := _LITERAL.fullmatch(name)):
        values = ast.literal_eval(literal[1])
        types = dict.fromkeys(_TYPE_OF[type(value).__name__.lower()] for value in values)
        return {"type": list(types), "enum": values}
    return _parsed(name.lower().removesuffix(", optional"))  # which is how docstrings say "not required"


def _schema_of(names: list[Any] | tuple[Any, ...]) -> _Schema | None:
    texts = ["null" if name is None else name for name in names]
    return _union([schema_of_name(text) if isinstance(text, str) else None for text in texts])


@lru_cache(maxsize=1024)
def _parsed(text: str) -> _Schema | None:
    if len(options := _split(text, "|")) > 1:
        return _union(list(map(_parsed, options)))
    for pattern, python in _REWRITES.items():
        if found := re.fullmatch(pattern, text):
            return _parsed(found.expand(python))
    if text.endswith(" unsigned"):
        return _unsigned(_parsed(text.removesuffix(" unsigned")))
    if not (match := _NAME.fullmatch(text.strip())):
        return None
    name, arguments = match[1], _split(match[2], ",") if match[2] else []
    if name in ("optional", "union") and arguments:
        return _union(list(map(_parsed, arguments + ["null"] * (name == "optional"))))
    # SQL's `BIGINT(20)` says only how the number is shown.
    if arguments and not (name in WIDTH_OF and match[2].isdecimal()):
        return _with_arguments(name, arguments) if name in _TYPE_OF else None
    if name in WIDTH_OF:
        low, high = WIDTHS[WIDTH_OF[name]]
        return {"type": "integer", "minimum": low, "maximum": high}
    if name in _FORMAT_OF:
        return {"type": "string", "format": _FORMAT_OF[name]}
    return {"type": _TYPE_OF[name]} if name in _TYPE_OF else {} if name in _ANY else None


def _unsigned(signed: _Schema | None) -> _Schema | None:
    if not signed or signed["type"] not in ("integer", "number"):
        return None
    top = {"maximum": signed["maximum"] - signed["minimum"]} if "maximum" in signed else {}
    return signed | {"minimum": 0} | top


def _with_arguments(name: str, arguments: list[str]) -> _Schema | None:
    kind = _TYPE_OF[name]
    if kind == "string" and arguments == ["max"]:
        return {"type": kind}
    if all(argument.isdecimal() for argument in arguments):
        return _sized(name, *map(int, arguments)) if len(arguments) <= 2 else None
    is_tuple = name == "tuple" and arguments[-1] != "..."
    schemas = [_parsed(argument) for argument in arguments if argument != "..."]
    parts = [Implied(schema) for schema in schemas if schema is not None]
    if len(parts) < len(schemas):
        return None
    if is_tuple:
        return {"type": kind, "items": parts, "minItems": len(parts), "maxItems": len(parts)}
    if (kind, len(parts)) in (("array", 1), ("object", 2)):
        return {"type": kind, "items" if kind == "array" else "additionalProperties": parts[-1]}
    return None


def _sized(name: str, size: int, places: int = 0) -> _Schema | None:
    """SQL's. The size of an integer or a float is only how it is shown or stored."""
    kind = _TYPE_OF[name]
    if kind == "string":
        return {"type": kind, "maxLength": size}
    if name in ("decimal", "numeric") and places <= min(size, _MOST_DIGITS):
        edge, step = 10 ** min(size - places, _MOST_DIGITS), float(f"1e-{places}")
        return {"type": kind, "exclusiveMinimum": -edge, "exclusiveMaximum": edge, "multipleOf": step}
    return {"type": kind} if kind in ("integer", "number") else None


def _union(options: list[_Schema | None]) -> _Schema | None:
    known = [option for option in options if option is not None]
    if len(known) < len(options):
        return None
    if len(known) == 1 or not all(known):
        return min(known, key=len)
    schema: _Schema = {"type": list(dict.fromkeys(kind for one in known for kind in _listed(one["type"])))}
    return schema | {"anyOf": list(map(Implied, known))} if max(map(len, known)) > 1 else schema


def _listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _split(text: str, mark: str) -> list[str]:
    """At each mark that stands in no brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "[<(") - (character in "]>)")
        if character == mark and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]
