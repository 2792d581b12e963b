"""Which notation a text looks like, for input without a name and for the errors of the wrong reader."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from grammarkit.errors import GrammarError, LimitError, UnsupportedError
from grammarkit.report import brief
from grammarkit.syntax.llguidance.signs import uses_llguidance_syntax

EBNF_NOTATIONS = ("gbnf", "w3c", "iso", "abnf")
LARK_DIALECTS = ("lark", "llguidance")

_TITLES = {
    "gbnf": "GBNF",
    "w3c": "W3C EBNF",
    "iso": "ISO 14977 EBNF",
    "abnf": "ABNF",
    "lark": "a Lark grammar",
    "llguidance": "llguidance's dialect of Lark",
}
_SAMPLE = 20_000  # characters
_HEAD = re.compile(
    r"""^[^\S\n]{0,80}\ufeff?(?:\[\w{1,6}\]\s{0,20})?[?!<]?[^\W\d][\w -]{0,80}?>?
        (?:\.[0-9]+|::_|\[[^\]\n]{0,200}\])?\s{0,80}(::=|=|:(?![:=]))""",
    re.VERBOSE | re.MULTILINE,
)
_STRING = re.compile(r'"[^"\n]{0,200}"')
# What only one of two notations with the same sign of definition has, outside double quotes.
_SIGNS = {
    "w3c": r"""\#x[0-9A-Fa-f] | ^\s{0,80}\[[0-9]+\w?\]\s
             | ^[^\#\[\n]{0,200}(?:'[^'\n]{1,80}' | /\* | [\w)\]*+]\s-\s)""",
    "gbnf": r"\\[nt] | ^\#(?!x)",
    "iso": r"\(\* | (?:^[^;\n]{0,200};|\s\.)[ \t]*$ | ^[^;<\n]{0,200}[,|{']",
    "abnf": r"""%[xdb][0-9A-Fa-f] | =/ | [\s(\[0-9]\*[\w(\["] | \s/\s | ;[ \t]*\w""",
}


def likely_notation(text: str) -> str | None:
    """One of `EBNF_NOTATIONS` or `LARK_DIALECTS`, or `None` for a text with no rule in it."""
    sample = text[:_SAMPLE].replace("\r\n", "\n").replace("\r", "\n")
    marks = _HEAD.findall(sample)
    if not marks:
        return "llguidance" if sample.lstrip()[:1] in ("{", "%") and uses_llguidance_syntax(text) else None
    mark = max(("::=", ":", "="), key=marks.count)
    if mark == ":":
        return "llguidance" if uses_llguidance_syntax(text) else "lark"
    bare = _STRING.sub('""', sample)
    found = {name: len(re.findall(sign, bare, re.VERBOSE | re.MULTILINE)) for name, sign in _SIGNS.items()}
    if mark == "::=":
        return "w3c" if found["w3c"] > found["gbnf"] else "gbnf"
    return "iso" if found["iso"] > found["abnf"] else "abnf"


@contextmanager
def read_as(text: str, **option: str) -> Iterator[None]:
    """Checks a `notation` or `dialect`. A fault in the block says so if the text looks like another one."""
    [(name, notation)] = option.items()
    choices = LARK_DIALECTS if name == "dialect" else EBNF_NOTATIONS
    if notation not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {brief(notation)}")
    try:
        yield
    except LimitError:
        raise
    except GrammarError as error:
        likely = likely_notation(text)
        # A text with no sign of either is as much GBNF as W3C's, and as much lark's as llguidance's.
        is_alike = (notation, likely) in (("w3c", "gbnf"), ("llguidance", "lark"))
        if notation == "w3c" and re.search(r'\\["nt]|\}|^#', text[:_SAMPLE], re.MULTILINE):
            is_alike = False
        is_read = isinstance(error, UnsupportedError) and notation != "lark"
        if likely is not None and likely != notation and not is_alike and not is_read:
            advice = f"this looks like {_TITLES[likely]}: {_way_to_read(likely, notation)}"
            error.hint = advice if error.hint is None else f"{error.hint}; but {advice}"
        raise


def _way_to_read(wanted: str, notation: str) -> str:
    method, option = ("from_lark", "dialect") if wanted in LARK_DIALECTS else ("from_ebnf", "notation")
    is_same_method = (wanted in LARK_DIALECTS) == (notation in LARK_DIALECTS)
    return f'pass {option}="{wanted}"' + ("" if is_same_method else f" to Grammar.{method}")
