"""Python types as schemas, through pydantic.

pydantic's own schema for a type is often looser than its validator: a `Decimal` is any string, and the keys
of `dict[int, X]` are any keys. The generator here tightens those, so that what is generated also parses.
Validators that are Python functions stay out of reach.
"""

from __future__ import annotations

import dataclasses
import json
import re
import sys
import types
import typing
from decimal import Decimal
from typing import Any, TypeAlias

import pydantic
import typing_extensions
from pydantic.json_schema import GenerateJsonSchema

from grammarkit.errors import GrammarError, UnsupportedError
from grammarkit.schema.formats import DATE, IPV4, LOCAL_TIME, URI_TAIL
from grammarkit.schema.lint import UNCHECKED
from grammarkit.schema.report import brief

_Json: TypeAlias = dict[str, Any]

_LABEL = "[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*"
_HOST = rf"(?:(?:{_LABEL}\.)*[A-Za-z]+[A-Za-z0-9]*(?:-[A-Za-z0-9]+)*|{IPV4})"
_PORT = ":(?:[1-5][0-9]{4}|[1-9][0-9]{0,3})"
_MAILBOX = r"[A-Za-z0-9_%+'-]+(?:\.[A-Za-z0-9_%+'-]+)*"
_RESERVED_DOMAINS = r"\.(?i:arpa|invalid|local|localhost|onion|test)$"
_MAIL_LABEL = "[A-Za-z0-9]{1,30}(?:-[A-Za-z0-9]{1,15}){0,2}"
_ESCAPE = re.compile(r"\\.")
_CLASS = re.compile(r"\\.|\[(?:\\.|[^]\\])+\]")
_ALL_SCRIPTS = {r"\d": r"\p{Nd}", r"\w": r"\p{Alphabetic}\p{M}\p{N}\p{Pc}\u200c\u200d"}
_IN_NO_SCRIPT = {r"\D": r"\P{Nd}", r"\W": r"\x00-/:-@\[-^`{-\x7f\p{Z}\p{Po}\p{Pd}\p{Sc}\p{Sm}"}
_STRIPPED = r"^(?:\S(?:[\s\S]*\S)?)?$"
_TEMPORAL = ("date", "time", "datetime", "timedelta")
_EXACT_DIGITS = 15
_CLOSE_DOUBLES = 2**22  # below this, doubles are less than 5e-10 apart
_MOST_LISTED_KEYS = 1000
_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}

# What replaces or joins each `format` that pydantic reads differently from the standard.
_FORMATS: dict[str, _Json] = {
    "duration": {"format": "duration", "pattern": "^(?:[A-Z]+[0-9]{1,5})+[A-Z]$"},
    "email": {
        "format": "email",
        "pattern": rf"^(?=[^@]{{1,64}}@){_MAILBOX}@(?:{_MAIL_LABEL}\.){{1,3}}[A-Za-z]{{2,24}}$",
        "maxLength": 254,
        "not": {"pattern": _RESERVED_DOMAINS},
    },
    "ipvanyaddress": {"anyOf": [{"format": "ipv4"}, {"format": "ipv6"}]},
    "base64": {
        "pattern": "^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/][AQgw]==|[A-Za-z0-9+/]{2}[AEIMQUYcgkosw048]=)?$"
    },
    "fraction": {"pattern": "^-?[0-9]{1,18}(?:/[1-9][0-9]{0,17})?$"},
    "binary": {},
    "password": {},
    "path": {},
}


def schema_of_type(annotation: Any, closed: bool) -> _Json:
    """`closed` forbids extra keys in each class that does not allow them itself."""
    try:
        schema = _adapter(annotation).json_schema(schema_generator=_ClosedGenerator if closed else _Generator)
    except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation, TypeError, NameError) as error:
        hint = (
            "pass a schema, a pydantic model, a dataclass, a TypedDict, an Enum or a type such as list[int]"
        )
        reason = str(error).splitlines()[0][:200]
        raise GrammarError(f"{brief(annotation)} has no JSON Schema: {reason}", hint=hint) from None
    return schema


def instance_of_type(annotation: Any, text: str) -> Any:
    return _adapter(annotation).validate_json(text)


def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    if isinstance(annotation, pydantic.TypeAdapter):
        return annotation
    is_record = dataclasses.is_dataclass(annotation) and not isinstance(
        typing.get_origin(annotation) or annotation, type
    )
    if is_record or isinstance(annotation, pydantic.BaseModel):
        raise TypeError("it is an instance, not a class")
    return pydantic.TypeAdapter(annotation if sys.version_info >= (3, 12) else _backported(annotation, {}))


def _backported(annotation: Any, twins: dict[Any, Any]) -> Any:
    """Before Python 3.12 pydantic reads only the `TypedDict` of `typing_extensions`, so make one of each."""
    if typing.is_typeddict(annotation):
        if annotation not in twins:
            twin = twins[annotation] = typing_extensions.TypedDict(annotation.__name__, {})  # type: ignore[operator]
            hints = typing.get_type_hints(annotation, include_extras=True)
            twin.__annotations__ = {name: _backported(hint, twins) for name, hint in hints.items()}
            twin.__required_keys__ = annotation.__required_keys__
            twin.__optional_keys__ = annotation.__optional_keys__
        return twins[annotation]
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    replaced = tuple(_backported(argument, twins) for argument in arguments)
    if all(new is old for new, old in zip(replaced, arguments, strict=True)):
        return annotation
    generic = typing.Union if origin is types.UnionType else origin
    return generic[replaced if len(replaced) > 1 else replaced[0]]


class _Generator(GenerateJsonSchema):
    def generate_inner(self, schema: Any) -> _Json:
        generated = super().generate_inner(schema)
        if schema.get("type") in _TEMPORAL and any(word in schema for word in (*_BOUNDS, "now_op")):
            generated[UNCHECKED] = f"the bounds of this {schema['type']} are not enforced"
        if schema.get("type") == "json":
            generated[UNCHECKED] = "that this string holds JSON is not enforced"
        _translate_bounds(generated)
        if "anyOf" in generated:
            generated["anyOf"] = [_with_own_format(option) for option in generated["anyOf"]]
        return _with_own_format(generated)

    def str_schema(self, schema: Any) -> _Json:
        config = self._config
        defaults = {"minLength": config.str_min_length or None, "maxLength": config.str_max_length}
        generated: _Json = {word: count for word, count in defaults.items() if count is not None}
        generated |= super().str_schema(schema)
        if "pattern" in generated:
            generated["pattern"] = _CLASS.sub(_without_other_scripts, generated["pattern"])
            if not {r"\b", r"\B"}.isdisjoint(_ESCAPE.findall(generated["pattern"])):
                generated["not"] = {"pattern": r"[^\x00-\x7f]"}  # where the two kinds of word end alike
        is_stripped = schema.get("strip_whitespace", config.str_strip_whitespace)
        if is_stripped and ("pattern" in generated or "minLength" in generated):
            generated["allOf"] = [{"pattern": _STRIPPED}]  # pydantic checks what is left
        return generated

    def float_schema(self, schema: Any) -> _Json:
        generated = super().float_schema(schema)
        step = generated.get("multipleOf", 1)
        if Decimal(step) != Decimal(str(step)):  # pydantic multiplies doubles, and forgives an error of 1e-9
            generated["allOf"] = [{"minimum": -_CLOSE_DOUBLES, "maximum": _CLOSE_DOUBLES}]
        return generated

    def bytes_schema(self, schema: Any) -> _Json:
        generated = super().bytes_schema(schema)
        return generated | {"pattern": r"^[\x00-\x7f]*$"} if "maxLength" in generated else generated

    def complex_schema(self, schema: Any) -> _Json:
        part = r"[0-9]{1,18}(?:\.[0-9]{1,18})?"
        return {"type": "string", "pattern": f"^-?{part}(?:j|[+-]{part}j)?$"}

    def datetime_schema(self, schema: Any) -> _Json:
        if schema.get("tz_constraint") == "naive":
            return {"type": "string", "pattern": f"^{DATE}T{LOCAL_TIME}$"}
        return super().datetime_schema(schema)

    def url_schema(self, schema: Any) -> _Json:
        schemes = "|".join(map(re.escape, schema.get("allowed_schemes") or ())) or "[a-z][a-z0-9+.-]*"
        pattern = f"^(?!file://[^/]*:)(?:{schemes})://{_HOST}(?:{_PORT})?{URI_TAIL}$"
        return {"type": "string", "pattern": pattern} | _renamed(schema, {"max_length": "maxLength"})

    def multi_host_url_schema(self, schema: Any) -> _Json:
        return self.url_schema(schema)

    def decimal_schema(self, schema: Any) -> _Json:
        """A number, or a string where no bound has to be checked."""
        bounds = {
            word: Decimal(value)
            for word, value in _renamed(schema, _BOUNDS | {"multiple_of": "multipleOf"}).items()
        }
        number: _Json = {"type": "number"} | {
            word: int(v) if v == int(v) else float(v) for word, v in bounds.items()
        }
        splits = _digit_splits(schema.get("max_digits"), schema.get("decimal_places"))
        if splits:
            number["anyOf"] = [
                {
                    "multipleOf": float(f"1e-{places}"),
                    "exclusiveMinimum": -(10**whole),
                    "exclusiveMaximum": 10**whole,
                }
                for whole, places in splits
            ]
        if splits and not splits[0][0]:
            number["not"] = {"const": 0}  # which has a digit before the point
        if "multipleOf" in bounds:  # pydantic reads a double first, and its arithmetic is not exact either
            largest = 10 ** (_EXACT_DIGITS + min(int(bounds["multipleOf"].as_tuple().exponent), 0))
            number["allOf"] = [{"minimum": -largest, "maximum": largest}]
        if bounds:
            return number
        texts = "|".join(_decimal_pattern(whole, places) for whole, places in splits or [(32, 32)])
        return {"anyOf": [number, {"type": "string", "pattern": f"^-?(?:{texts})$"}]}

    def dict_schema(self, schema: Any) -> _Json:
        values = self.generate_inner(schema["values_schema"]) if "values_schema" in schema else {}
        keys = self._key_names(self.generate_inner(schema["keys_schema"])) if "keys_schema" in schema else {}
        generated = {"type": "object", "additionalProperties": values or True}
        if keys not in ({}, {"type": "string"}):
            generated["propertyNames"] = keys
        return generated | _renamed(schema, {"min_length": "minProperties", "max_length": "maxProperties"})

    def set_schema(self, schema: Any) -> _Json:
        return self._as_set(super().set_schema(schema))

    def frozenset_schema(self, schema: Any) -> _Json:
        return self._as_set(super().frozenset_schema(schema))

    def tagged_union_schema(self, schema: Any) -> _Json:
        """The tag must be written even where it has a default."""
        generated = super().tagged_union_schema(schema)
        if "discriminator" in generated:
            return generated | {"required": [generated["discriminator"]["propertyName"]]}
        return generated

    def _as_set(self, generated: _Json) -> _Json:
        """pydantic drops repeated items, so they matter only where the set has a least size."""
        generated["items"] = generated.get("items") or {"type": ["string", "number", "boolean", "null"]}
        if generated.get("minItems", 0) < 2 and not self._is_comparable(generated["items"]):
            del generated["uniqueItems"]
        return generated

    def _is_comparable(self, generated: _Json) -> bool:
        generated = self._resolved(generated)
        if "anyOf" in generated and "type" not in generated:
            return all(map(self._is_comparable, generated["anyOf"]))
        return "enum" in generated or generated.get("type") in ("string", "integer", "boolean", "null")

    def _resolved(self, generated: _Json) -> _Json:
        if "$ref" not in generated:
            return generated
        return self.definitions.get(self.json_to_defs_refs[generated["$ref"]], generated)

    def _key_names(self, generated: _Json) -> _Json:
        """A schema for the strings that pydantic reads as keys of this schema."""
        keys = self._resolved(generated)
        kind = keys.get("type")
        if "enum" in keys or "const" in keys or kind == "boolean":
            values = keys.get("enum") or ([keys["const"]] if "const" in keys else [True, False])
            return {"enum": [value if isinstance(value, str) else json.dumps(value) for value in values]}
        if kind in ("integer", "number"):
            return _numeric_keys(keys)
        if "anyOf" in keys and kind is None:
            return {"anyOf": [self._key_names(option) for option in keys["anyOf"]]}
        return generated


class _ClosedGenerator(_Generator):
    def model_schema(self, schema: Any) -> _Json:
        return _closed(super().model_schema(schema))

    def dataclass_schema(self, schema: Any) -> _Json:
        return _closed(super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: Any) -> _Json:
        return _closed(super().typed_dict_schema(schema))


def _translate_bounds(generated: _Json) -> None:
    """For a bound on a union, or behind a validator, pydantic writes its own word or that for strings."""
    for own, word in (_BOUNDS | {"multiple_of": "multipleOf"}).items():
        if isinstance(generated.get(own), int | float):
            generated.setdefault("allOf", []).append({word: generated.pop(own)})
        elif own in generated:
            generated[UNCHECKED] = f"the bound `{own}` is not enforced"
    for edge in ("min", "max") if "anyOf" in generated else ():
        if (count := generated.get(f"{edge}Length")) is not None:
            generated |= {f"{edge}Items": count, f"{edge}Properties": count}


def _with_own_format(generated: _Json) -> _Json:
    if generated.get("type") != "string" or generated.get("format") not in _FORMATS:
        return generated
    rest = dict(generated)
    return _FORMATS[rest.pop("format")] | rest


def _without_other_scripts(match: re.Match[str]) -> str:
    r"""pydantic's `\d` and `\w` take every script, so their complements must leave all of those out."""
    piece = match[0]
    if re.search(r".\[:\^?[a-z]+:\]$", piece):
        raise UnsupportedError(
            f"the POSIX class in {brief(piece)} cannot be enforced", hint="list its members"
        )
    if piece[0] == "\\":
        return f"[^{_ALL_SCRIPTS[piece.lower()]}]" if piece in (r"\D", r"\W") else piece
    if piece[1] == "^":
        return _ESCAPE.sub(lambda escape: _ALL_SCRIPTS.get(escape[0], escape[0]), piece)
    return _ESCAPE.sub(lambda escape: _IN_NO_SCRIPT.get(escape[0], escape[0]), piece)


def _closed(generated: _Json) -> _Json:
    if "properties" in generated:
        generated.setdefault("additionalProperties", False)
    return generated


def _renamed(schema: Any, names: dict[str, str]) -> _Json:
    return {new: schema[old] for old, new in names.items() if schema.get(old) is not None}


def _digit_splits(digits: int | None, places: int | None) -> list[tuple[int, int]]:
    """The ways to share a decimal's digits between the two sides of its point."""
    if places is not None:
        return [(32 if digits is None else max(digits - places, 0), places)]
    return [(whole, digits - whole) for whole in range(1, digits + 1)] if digits else []


def _decimal_pattern(whole: int, places: int) -> str:
    fraction = rf"\.[0-9]{{1,{places}}}" if places else ""
    return f"(?:0|[1-9][0-9]{{0,{whole - 1}}})(?:{fraction})?" if whole else f"0{fraction}(?<=[1-9])"


def _numeric_keys(keys: _Json) -> _Json:
    low = keys["exclusiveMinimum"] + 1 if "exclusiveMinimum" in keys else keys.get("minimum")
    high = keys["exclusiveMaximum"] - 1 if "exclusiveMaximum" in keys else keys.get("maximum")
    if "multipleOf" not in keys:
        positive = "[1-9][0-9]{0,17}"
        fraction = r"(?:\.[0-9]{1,18})?" if keys["type"] == "number" else ""
        if high is None and low in (None, 0, 1):
            whole = {None: f"0|-?{positive}", 0: f"0|{positive}", 1: positive}[low]
            return {"pattern": f"^(?:{whole}){fraction}$"}
        if isinstance(low, int) and isinstance(high, int) and high - low < _MOST_LISTED_KEYS and not fraction:
            return {"enum": [str(number) for number in range(low, high + 1)]}
    raise UnsupportedError(
        "these bounds cannot be enforced on the keys of a dict", hint="use a Literal or an Enum"
    )
