"""Python types as schemas, through pydantic.

pydantic's own schema for a type is often looser than its validator: a `Decimal` is any string, and the keys
of `dict[int, X]` are any keys. The generator here tightens those, so that what is generated also parses.
What it cannot tighten, such as a validator that is a Python function, it marks for a warning.
"""

from __future__ import annotations

import json
from copy import deepcopy
from typing import Any, TypeAlias

import pydantic
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode
from pydantic_core import PydanticOmit, PydanticSerializationError, SchemaError

from grammarkit.errors import GrammarError
from grammarkit.report import brief
from grammarkit.schema.dialects import UNCHECKED
from grammarkit.schema.python_types.adapters import adapter_of
from grammarkit.schema.python_types.checks import (
    has_invalid_default,
    is_rewritten,
    keys_of,
    unchecked,
    validator_of,
)
from grammarkit.schema.python_types.numbers import (
    BOUNDS,
    decimal_schema,
    fraction_schema,
    numeric_keys,
    range_of_multiples,
)
from grammarkit.schema.python_types.own_schemas import (
    TAKEN_AT_ITS_WORD,
    can_both_hold,
    keeps,
    without_own_schema,
)
from grammarkit.schema.python_types.patterns import ASCII, pattern_schema
from grammarkit.schema.python_types.texts import FORMATS, STRIPPED, condition_of, url_pattern
from grammarkit.schema.python_types.times import SPAN, SPAN_IN_SECONDS, moment_schema

_Json: TypeAlias = dict[str, Any]

# What pydantic raises for a type that it cannot read or describe.
_FAULTS = (
    *(pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation, PydanticSerializationError),
    *(PydanticOmit, SchemaError, KeyError, NameError, TypeError),
)


def schema_of_type(annotation: Any, closed: bool) -> _Json:
    """`closed` forbids extra keys in each class that does not allow them itself."""
    try:
        adapter = adapter_of(annotation)
        if not getattr(adapter, "pydantic_complete", True):
            adapter.rebuild(raise_errors=True)  # whose error names what is not defined
        schema = adapter.json_schema(schema_generator=_ClosedGenerator if closed else _Generator)
    except _FAULTS as error:
        hint = (
            "pass a schema, a pydantic model, a dataclass, a TypedDict, an Enum or a type such as list[int]"
        )
        reason = " ".join(str(error).partition("\n\n")[0].split())[:200] or type(error).__name__
        raise GrammarError(f"{brief(annotation)} has no JSON Schema: {reason}", hint=hint) from None
    return schema


def instance_of_type(annotation: Any, text: str) -> Any:
    return adapter_of(annotation).validate_json(text)


class _Generator(GenerateJsonSchema):
    _is_closing = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._core_definitions: _Json = {}

    @property
    def mode(self) -> JsonSchemaMode:
        return "validation"  # whatever `json_schema_mode_override` says

    def definitions_schema(self, schema: Any) -> _Json:
        self._core_definitions |= {definition["ref"]: definition for definition in schema["definitions"]}
        return super().definitions_schema(schema)

    def generate_inner(self, schema: Any) -> _Json:
        whole = dict(super().generate_inner(schema))  # It may be a constant of the type's.
        generated = self._resolved(whole) if "ref" in schema else whole
        if schema["type"] == "lax-or-strict" and generated.get("format") == "fraction":
            whole = generated = fraction_schema({})  # Before 2.14, pydantic leaves out the number.
        if schema["type"] == "function-after":
            _translate_bounds(generated)
            _require(generated, condition_of(validator_of(schema), generated.get("format")))
        for sentence in unchecked(schema, self._core_definitions, self._config):
            _mark(generated, sentence)
        for option in (generated, *generated.get("anyOf", ())):
            if (
                isinstance(option, dict)
                and option.get("type") == "string"
                and option.get("format") in FORMATS
            ):
                _require(option, FORMATS[option.pop("format")])
        if (plain := without_own_schema(schema)) is not None:
            self._hold_to_validator(generated, plain)
        return whole

    def _hold_to_validator(self, own: _Json, plain: Any) -> None:
        try:
            checked = self.generate_inner(plain)
        except _FAULTS:  # which is why most types write their own
            checked = {UNCHECKED: []}
        if keeps(own, checked) or keeps(self._resolved(own), self._resolved(checked)):
            return
        if can_both_hold(own, checked := self._resolved(checked)):
            _require(own, checked)
        elif UNCHECKED not in own:
            _mark(own, TAKEN_AT_ITS_WORD)

    def _update_class_schema(self, json_schema: _Json, cls: type[Any], config: Any) -> None:
        checked = deepcopy(json_schema) if config.get("json_schema_extra") else {}
        super()._update_class_schema(json_schema, cls, config)
        if not keeps(json_schema, checked):
            _mark(json_schema, TAKEN_AT_ITS_WORD)

    def chain_schema(self, schema: Any) -> _Json:
        """A pattern on anything but a plain string is a later step."""
        generated = super().chain_schema(schema)
        for step in schema["steps"][1:]:
            if step["type"] == "function-wrap" and step["schema"]["type"] == "str":
                text = self.str_schema(step["schema"])
                if UNCHECKED in generated:  # a validator comes first, and may make a string of anything
                    del text["type"]
                _require(generated, text)
                if is_rewritten(schema["steps"][0]):
                    _mark(generated, "the pattern is enforced on the text, not on what pydantic makes of it")
            else:
                _mark(generated, "only the first of this value's validators is enforced")
        return generated

    def model_fields_schema(self, schema: Any) -> _Json:
        generated = self._with_fields(super().model_fields_schema(schema), schema["fields"])
        if "extras_keys_schema" in schema:
            extras = self._key_names(self.generate_inner(schema["extras_keys_schema"]))
            declared = [{"const": key} for key in generated["properties"]]
            generated["propertyNames"] = {"anyOf": [*declared, extras]}
        return generated

    def field_is_required(self, field: Any, total: bool) -> bool:
        is_needed = has_invalid_default(field["schema"], self._core_definitions, self._config)
        return is_needed or super().field_is_required(field, total)

    def dataclass_args_schema(self, schema: Any) -> _Json:
        fields = {field["name"]: field for field in schema["fields"]}
        return self._with_fields(super().dataclass_args_schema(schema), fields)

    def str_schema(self, schema: Any) -> _Json:
        config = self._config
        defaults = {"minLength": config.str_min_length or None, "maxLength": config.str_max_length}
        generated: _Json = {word: count for word, count in defaults.items() if count is not None}
        generated |= super().str_schema(schema)
        if "pattern" in generated:
            del generated["pattern"]
            generated |= pattern_schema(schema["pattern"], schema.get("regex_engine", config.regex_engine))
        is_stripped = schema.get("strip_whitespace", config.str_strip_whitespace)
        if is_stripped and ("pattern" in generated or "minLength" in generated):
            _require(generated, {"pattern": STRIPPED})  # pydantic checks what is left
        if schema.get("ascii_only"):
            _require(generated, {"pattern": ASCII})
        return generated

    def float_schema(self, schema: Any) -> _Json:
        generated = super().float_schema(schema)
        if (step := generated.get("multipleOf")) is not None:
            _require(generated, range_of_multiples(step))
        return generated

    def bytes_schema(self, schema: Any) -> _Json:
        """The bounds count bytes, and not the characters that spell them."""
        low, high = schema.get("min_length", 0), schema.get("max_length", "")
        if self._config.val_json_bytes == "hex":
            return {"type": "string", "pattern": f"^(?:[0-9A-Fa-f]{{2}}){{{low},{high}}}$"}
        if self._config.val_json_bytes == "base64":
            size = f"^[^=]{{{-(-4 * low // 3)},{high and -(-4 * high // 3)}}}=*$"
            either = [FORMATS["base64"], FORMATS["base64url"]]
            return {"type": "string", "pattern": size, "anyOf": either}
        generated = super().bytes_schema(schema) | {"format": "binary"}
        return generated | {"pattern": ASCII} if "maxLength" in generated else generated

    def fraction_schema(self, schema: Any) -> _Json:
        return fraction_schema(schema)

    def complex_schema(self, schema: Any) -> _Json:
        part = r"[0-9]{1,18}(?:\.[0-9]{1,18})?"
        return {"type": "string", "pattern": f"^-?{part}(?:j|[+-]{part}j)?$"}

    def datetime_schema(self, schema: Any) -> _Json:
        return moment_schema(schema)

    time_schema = datetime_schema

    def timedelta_schema(self, schema: Any) -> _Json:
        return dict(SPAN_IN_SECONDS if super().timedelta_schema(schema)["type"] == "number" else SPAN)

    def url_schema(self, schema: Any) -> _Json:
        return {"type": "string", "pattern": url_pattern(schema)} | _renamed(
            schema, {"max_length": "maxLength"}
        )

    def multi_host_url_schema(self, schema: Any) -> _Json:
        return self.url_schema(schema)

    def decimal_schema(self, schema: Any) -> _Json:
        return decimal_schema(schema)

    def dict_schema(self, schema: Any) -> _Json:
        values = self.generate_inner(schema["values_schema"]) if "values_schema" in schema else {}
        keys = self._key_names(self.generate_inner(schema["keys_schema"])) if "keys_schema" in schema else {}
        generated = {"type": "object", "additionalProperties": values or True}
        if keys not in ({}, {"type": "string"}):
            generated["propertyNames"] = keys
        return generated | _renamed(schema, {"min_length": "minProperties", "max_length": "maxProperties"})

    counter_schema = frozendict_schema = ordered_dict_schema = dict_schema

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

    def _with_fields(self, generated: _Json, fields: _Json) -> _Json:
        config, properties = self._config, generated["properties"]
        needed = sum(self.field_is_required(field, total=True) for field in fields.values())
        if needed > len(generated.get("required", ())):
            _mark(generated, "a required field is left out of pydantic's schema, so it is not written")
        for name, field in fields.items():
            if field.get("init") is False and config.extra == "forbid":
                properties.pop(self._get_alias_name(field, name), None)
        if config.extra == "allow" or not (self._is_closing or config.extra == "forbid"):
            for name, field in fields.items():  # an extra key must not be another name of a field
                keys = keys_of(field.get("validation_alias", name))
                keys += [name] if config.validate_by_name or config.populate_by_name else []
                if not self.field_is_required(field, total=True):
                    properties |= {key: False for key in keys if key not in properties}
        return generated

    def _get_alias_name(self, field: Any, name: str) -> str:
        """pydantic's own misses an `AliasPath` of one key, and `validate_by_alias`."""
        keys = keys_of(field.get("validation_alias", name))
        return keys[0] if keys and self._config.validate_by_alias is not False else name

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
        if generated.get("$ref") not in self.json_to_defs_refs:
            return generated
        return self.definitions.get(self.json_to_defs_refs[generated["$ref"]], generated)

    def _key_names(self, generated: _Json) -> _Json:
        """A schema for the strings that pydantic reads as keys of this schema."""
        keys = self._resolved(generated)
        kind = keys.get("type")
        names: _Json
        if "enum" in keys or "const" in keys or kind == "boolean":
            values = keys.get("enum") or ([keys["const"]] if "const" in keys else [True, False])
            names = {"enum": [value if isinstance(value, str) else json.dumps(value) for value in values]}
        elif kind in ("integer", "number"):
            names = numeric_keys(keys)
        elif "anyOf" in keys and kind is None:
            names = {"anyOf": [self._key_names(option) for option in keys["anyOf"]]}
            names |= _renamed(keys, {"allOf": "allOf"})
        else:
            return generated
        return names | _renamed(keys, {UNCHECKED: UNCHECKED})


class _ClosedGenerator(_Generator):
    _is_closing = True

    def model_schema(self, schema: Any) -> _Json:
        return _closed(super().model_schema(schema))

    def dataclass_schema(self, schema: Any) -> _Json:
        return _closed(super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: Any) -> _Json:
        return _closed(super().typed_dict_schema(schema))


def _require(generated: _Json, condition: _Json) -> None:
    if condition:
        generated["allOf"] = [*generated.get("allOf", ()), condition]


def _mark(generated: _Json, sentence: str) -> None:
    generated[UNCHECKED] = list(dict.fromkeys([*generated.get(UNCHECKED, ()), sentence]))


def _translate_bounds(generated: _Json) -> None:
    """For a bound on a union, or behind a validator, pydantic writes its own word or that for strings.

    A value that cannot have the bound fails, unless a validator has made another value of it.
    """
    is_as_read = UNCHECKED not in generated
    for own, word in (BOUNDS | {"multiple_of": "multipleOf"}).items():
        if isinstance(generated.get(own), int | float):
            _require(generated, {word: generated.pop(own)} | ({"type": "number"} if is_as_read else {}))
        elif own in generated:
            _mark(generated, f"the bound `{own}` is not enforced")
    for edge in ("min", "max") if generated.get("type") != "string" else ():
        if (count := generated.pop(f"{edge}Length", None)) is not None:
            sizes = {f"{edge}{what}": count for what in ("Length", "Items", "Properties")}
            _require(generated, sizes | ({"type": ["string", "array", "object"]} if is_as_read else {}))


def _closed(generated: _Json) -> _Json:
    if "properties" in generated:
        generated.setdefault("additionalProperties", False)
    return generated


def _renamed(schema: Any, names: dict[str, str]) -> _Json:
    return {new: schema[old] for old, new in names.items() if schema.get(old) is not None}
