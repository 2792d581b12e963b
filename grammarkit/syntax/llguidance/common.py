"""The terminals that `%import common` offers. All but `ESCAPED_STRING` match what lark's do."""

_DIGITS = "[0-9]+"
_EXPONENT = f"[eE][+-]?{_DIGITS}"
_DECIMAL = rf"(?:{_DIGITS}\.[0-9]*|\.{_DIGITS})"
_FLOAT = f"(?:{_DIGITS}{_EXPONENT}|{_DECIMAL}(?:{_EXPONENT})?)"
_NUMBERS = {"INT": _DIGITS, "FLOAT": _FLOAT, "NUMBER": f"(?:{_FLOAT}|{_DIGITS})"}

COMMON = {
    **_NUMBERS,
    **{f"SIGNED_{name}": f"[+-]?{pattern}" for name, pattern in _NUMBERS.items()},
    "DECIMAL": _DECIMAL,
    "_EXP": _EXPONENT,
    "DIGIT": "[[:digit:]]",
    "HEXDIGIT": "[[:xdigit:]]",
    "LCASE_LETTER": "[[:lower:]]",
    "UCASE_LETTER": "[[:upper:]]",
    "LETTER": "[[:alpha:]]",
    "WORD": "[[:alpha:]]+",
    "CNAME": "[[:alpha:]_][[:word:]]*",
    "ESCAPED_STRING": r'"(?:\\.|[^"\\])*"',  # It may hold a line break.
    "WS_INLINE": "[[:blank:]]+",
    "WS": r"[[:space:]--\v]+",
    "CR": r"\r",
    "LF": r"\n",
    "NEWLINE": r"(?:\n|\r\n)+",
    "SH_COMMENT": "#.*",
    "CPP_COMMENT": "//.*",
    "SQL_COMMENT": "--.*",
    "C_COMMENT": r"/\*(?:[^*]|\*+[^*/])*\*+/",
}
