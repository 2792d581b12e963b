"""The numbers that pydantic takes for a float's multiples, a `Fraction`, a `Decimal` and a key."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction
from typing import Any

from grammarkit.schema.algebra.scalars import EXACT_DIGITS, EXACT_DOUBLES
from grammarkit.schema.dialects import UNSUPPORTED

_CLOSE_DOUBLES = 2**22  # below this, doubles are less than 5e-10 apart
_MOST_LISTED_KEYS = 1000
BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def range_of_multiples(step: float) -> dict[str, Any]:
    """pydantic multiplies doubles, and forgives an error of 1e-9."""
    is_exact = Fraction(step) == Fraction(str(step))
    largest = EXACT_DOUBLES // Fraction(step).denominator if is_exact else _CLOSE_DOUBLES
    return {"minimum": -largest, "maximum": largest}


def fraction_schema(schema: Any) -> dict[str, Any]:
    """A number, or a string where no bound has to be checked."""
    bounds = _exact_bounds(schema)
    number = {"type": "number"} | bounds
    return number if bounds else {"anyOf": [number, {"type": "string", "format": "fraction"}]}


def decimal_schema(schema: Any) -> dict[str, Any]:
    """A number, or a string where no bound has to be checked."""
    bounds = _exact_bounds(schema)
    if (step := schema.get("multiple_of")) is not None:
        step = Decimal(str(step))
        bounds["multipleOf"] = int(step) if step == int(step) else float(step)
    number: dict[str, Any] = {"type": "number"} | bounds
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
    if step is not None:  # pydantic reads a double first, and its arithmetic is not exact either
        largest = 10 ** (EXACT_DIGITS + min(int(step.as_tuple().exponent), 0))
        number["allOf"] = [{"minimum": -largest, "maximum": largest}]
    if bounds:
        return number
    texts = "|".join(_decimal_pattern(whole, places) for whole, places in splits or [(32, 32)])
    return {"anyOf": [number, {"type": "string", "pattern": f"^-?(?:{texts})$"}]}


def _exact_bounds(schema: Any) -> dict[str, Any]:
    """Those of a decimal or a fraction as JSON numbers, each moved inwards if no double spells it."""
    bounds: dict[str, Any] = {}
    for own, word in BOUNDS.items():
        if (value := schema.get(own)) is None:
            continue
        near = bounds[word] = float(value)
        if math.isfinite(near) and value == int(value):
            bounds[word] = int(value)
        elif math.isfinite(near) and Fraction(str(value)) != Fraction(str(near)):
            bounds[word] = math.nextafter(near, math.inf if word.endswith("inimum") else -math.inf)
    return bounds


def _digit_splits(digits: int | None, places: int | None) -> list[tuple[int, int]]:
    """The ways to share a decimal's digits between the two sides of its point."""
    if places is not None:
        return [(32 if digits is None else max(digits - places, 0), places)]
    return [(whole, digits - whole) for whole in range(1, digits + 1)] if digits else []


def _decimal_pattern(whole: int, places: int) -> str:
    fraction = rf"\.[0-9]{{1,{places}}}" if places else ""
    return f"(?:0|[1-9][0-9]{{0,{whole - 1}}})(?:{fraction})?" if whole else f"0{fraction}(?<=[1-9])"


def numeric_keys(keys: dict[str, Any]) -> dict[str, Any]:
    low = keys["exclusiveMinimum"] + 1 if "exclusiveMinimum" in keys else keys.get("minimum")
    high = keys["exclusiveMaximum"] - 1 if "exclusiveMaximum" in keys else keys.get("maximum")
    if keys.keys().isdisjoint(("multipleOf", "allOf", "anyOf")):
        positive = "[1-9][0-9]{0,17}"
        fraction = r"(?:\.[0-9]{1,18})?" if keys["type"] == "number" else ""
        if high is None and low in (None, 0, 1):
            whole = {None: f"0|-?{positive}", 0: f"0|{positive}", 1: positive}[low]
            return {"pattern": f"^(?:{whole}){fraction}$"}
        if isinstance(low, int) and isinstance(high, int) and high - low < _MOST_LISTED_KEYS and not fraction:
            return {"enum": [str(number) for number in range(low, high + 1)]}
    return {UNSUPPORTED: "these bounds cannot be enforced on keys; a Literal or an Enum of strings can"}
