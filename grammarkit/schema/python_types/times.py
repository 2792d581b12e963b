"""The dates, times and spans that pydantic reads: more than RFC 3339 has, since Python's types hold more."""

from __future__ import annotations

from typing import Any

from grammarkit.schema.strings.formats import DATE, MINUTE

_OFFSET = f"(?:[Zz]|[+-]{MINUTE})"
# With these numbers of digits, the days stay within a timedelta's and the seconds within pydantic's 32 bits.
_DAYS = "(?:[0-9]{1,6}Y)?(?:[0-9]{1,6}M)?(?:[0-9]{1,6}W)?(?:[0-9]{1,8}D)?"
_SECONDS = r"(?:[0-9]{1,5}H)?(?:[0-9]{1,7}M)?(?:[0-9]{1,9}(?:\.[0-9]{1,6})?S)?"
SPAN = {"type": "string", "pattern": f"^-?P(?!$){_DAYS}(?:T(?!$){_SECONDS})?$"}
_MOST_SECONDS = 999_999_999 * 86_400
SPAN_IN_SECONDS = {"type": "number", "minimum": -_MOST_SECONDS, "maximum": _MOST_SECONDS}


def moment_schema(schema: Any) -> dict[str, Any]:
    """Of a `datetime` or a `time`. Its offset is optional, unless its type says otherwise."""
    zone = schema.get("tz_constraint")
    if isinstance(zone, int):
        hours, minutes = divmod(abs(zone) // 60, 60)
        offset = rf"\{'-' if zone < 0 else '+'}{hours:02}:{minutes:02}" if zone else r"(?:[Zz]|\+00:00)"
    else:
        offset = {"naive": "", "aware": _OFFSET, None: f"{_OFFSET}?"}[zone]
    day = f"{DATE}[Tt ]" if schema["type"] == "datetime" else ""
    places = 6 if schema.get("microseconds_precision") == "error" else ""
    return {
        "type": "string",
        "pattern": rf"^{day}{MINUTE}(?::[0-5][0-9](?:\.[0-9]{{1,{places}}})?)?{offset}$",
    }
