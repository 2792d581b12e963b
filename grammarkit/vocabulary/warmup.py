"""Precomputes the masks of JSON's lexemes when a vocabulary is built.

The mask cache is keyed by structure, so a string or a number is the same entry in every schema. Reading a
few sample documents, with a mask before each byte, therefore leaves behind what later schemas will ask for.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from grammarkit.core import Matcher, accept_bytes
from grammarkit.errors import GrammarError
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.masking import allocate_bitmask
from grammarkit.options import SchemaOptions
from grammarkit.schema import build_schema
from grammarkit.vocabulary.fitting import fit
from grammarkit.vocabulary.inventory import Inventory

_TIGHT_BUDGET = 5
_STRING = '"aé中😀\\n\\u00e9b"'
_ANY_VALUE = f'{{"a": [{_STRING}, -10.25e+10, true], "b": {{"c": null}}}}'

_VALUES: list[tuple[Any, str]] = [
    ({"type": "string"}, _STRING),
    ({"type": "string", "minLength": 1}, '"ab"'),
    ({"type": "integer"}, "-1234"),
    ({"type": "integer", "minimum": 0}, "1234"),
    ({"type": "number"}, "-12.345e+10"),
    ({"type": "number"}, "1.2345"),
    ({"type": "number"}, "0.125"),
    ({"type": "array", "items": {"type": "string"}}, '[\n  "a", "b"\n]'),
    ({"type": "object"}, _ANY_VALUE),
    ({}, _ANY_VALUE),
]

_FORMATS = {
    "date-time": "2024-01-31T10:20:30.123Z",
    "date": "2024-01-31",
    "email": "ada.lovelace@example.com",
    "uri": "https://www.example.com/a/b?c=d#e",
    "uuid": "123e4567-e89b-12d3-a456-426614174000",
}


def warm_up(inventory: Inventory) -> None:
    mask = allocate_bitmask(1, inventory.size)
    stop_ids = inventory.eos_token_ids or (0,)  # Any id will do as the end: the sample stops short of it.
    for schema, text in _documents(inventory.longest_token):
        with suppress(GrammarError):  # The vocabulary cannot write JSON.
            program = fit(build_schema(schema, DEFAULT_LIMITS), inventory, DEFAULT_LIMITS, stop_ids)
            matcher = Matcher(program, stop_ids, None)
            for byte in text.encode():
                matcher.fill_bitmask(mask)
                accept_bytes(matcher, bytes([byte]))
    # Near the end of a budget, the tokens of a key or a string are sorted by what they leave to be written.
    with suppress(GrammarError):
        built = build_schema({"type": "object"}, DEFAULT_LIMITS, SchemaOptions(key_order="any"))
        program = fit(built, inventory, DEFAULT_LIMITS, stop_ids)
        for start in (b'{"a', b'{"a": "a'):
            matcher = Matcher(program, stop_ids, _TIGHT_BUDGET)
            accept_bytes(matcher, start)
            matcher.fill_bitmask(mask)


def _documents(longest_token: int) -> Iterator[tuple[Any, str]]:
    for schema, value in _samples(longest_token):
        yield {"type": "object", "properties": {"key": schema}}, f'{{"key": {value}, "other": 1}}'
        if schema.get("minLength") == 0:  # No token can leave a whole document, so its entries are others.
            yield schema, value


def _samples(longest_token: int) -> Iterator[tuple[Any, str]]:
    yield from _VALUES
    for name, text in _FORMATS.items():
        yield {"type": "string", "format": name}, json.dumps(text)
    # A count beyond the longest token shares its entry with all larger ones.
    length = min(longest_token, 256) + 2
    for min_length in (0, 1):
        yield {"type": "string", "minLength": min_length, "maxLength": length}, json.dumps("a" * length)
