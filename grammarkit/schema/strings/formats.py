"""The formats that are enforced, each as a regex that a whole string must match."""

from __future__ import annotations

import re
import string
from functools import cache
from typing import NamedTuple

from grammarkit.report import Report, brief
from grammarkit.schema.dialects import OWN_FORMAT, WIDTHS
from grammarkit.schema.strings.quotes import NO_SOURCE, NO_SOURCE_HINT, QUOTE
from grammarkit.schema.values.shapes import Origin


class Format(NamedTuple):
    """`written` is what may be generated.

    Where that leaves out strings that the standard allows and common parsers refuse, `recognised` takes them
    in. A string that must *fail* the format is kept outside `recognised`, so it fails for everybody.
    """

    written: str
    recognised: str | None = None
    longest: int | None = None
    narrowed_to: str | None = None  # for a warning, where `written` leaves out strings that people do use


_HEX = "[0-9A-Fa-f]"

# RFC 3339
_DAY = (
    "(?:(?:0[13578]|1[02])-(?:0[1-9]|[12][0-9]|3[01])"
    "|(?:0[469]|11)-(?:0[1-9]|[12][0-9]|30)"
    "|02-(?:0[1-9]|1[0-9]|2[0-8]))"
)
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_BY_FOUR = "(?:0[48]|[2468][048]|[13579][26])"
DATE = f"(?:{_YEAR}-{_DAY}|(?:[0-9]{{2}}{_BY_FOUR}|{_BY_FOUR}00)-02-29)"
_ANY_DATE = f"(?:{DATE}|0000-(?:{_DAY}|02-29))"
MINUTE = "(?:[01][0-9]|2[0-3]):[0-5][0-9]"
_LOCAL_TIME = rf"{MINUTE}:[0-5][0-9](?:\.[0-9]+)?"
_OFFSET = f"(?:[Zz]|[+-]{MINUTE})"
_ANY_TIME = rf"{MINUTE}:(?:[0-5][0-9]|60)(?:\.[0-9]+)?{_OFFSET}"
_CLOCK_SPAN = "T(?:[0-9]+H(?:[0-9]+M(?:[0-9]+S)?)?|[0-9]+M(?:[0-9]+S)?|[0-9]+S)"
_CALENDAR_SPAN = "(?:[0-9]+Y(?:[0-9]+M(?:[0-9]+D)?)?|[0-9]+M(?:[0-9]+D)?|[0-9]+D)"
_DURATION = f"P(?:{_CALENDAR_SPAN}(?:{_CLOCK_SPAN})?|{_CLOCK_SPAN}|[0-9]+W)"

# RFC 3986, which also spells out both kinds of address
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_GROUP = f"{_HEX}{{1,4}}"
_LAST_32_BITS = f"(?:{_GROUP}:{_GROUP}|{IPV4})"


def _ipv6() -> str:
    endings = [f"(?:{_GROUP}:){{{count}}}{_LAST_32_BITS}" for count in range(5, -1, -1)] + [_GROUP, ""]
    heads = ["", *(f"(?:(?:{_GROUP}:){{0,{most}}}{_GROUP})?" for most in range(7))]
    elided = (f"{head}::{ending}" for head, ending in zip(heads, endings, strict=True))
    return f"(?:(?:{_GROUP}:){{6}}{_LAST_32_BITS}|{'|'.join(elided)})"


IPV6 = _ipv6()
_PLAIN = "A-Za-z0-9._~!$&'()*+,;=\\-"
_PERCENT = f"%{_HEX}{{2}}"

# What RFC 3987 adds to those, anywhere and in a query
_ASTRAL = "".join(f"{chr(plane << 16)}-{chr(plane << 16 | 0xFFFD)}" for plane in range(1, 14))
_INTERNATIONAL = f"\xa0-\ud7ff\uf900-\ufdcf\ufdf0-\uffef{_ASTRAL}\U000e1000-\U000efffd"
_PRIVATE = "\ue000-\uf8ff\U000f0000-\U000ffffd\U00100000-\U0010fffd"


def _run(members: str) -> str:
    return f"(?:[{members}]|{_PERCENT})"


def _path(plain: str) -> str:
    return f"(?:/{_run(plain + ':@/')}*)?"


def _suffix(plain: str, private: str = "") -> str:
    return rf"(?:\?{_run(plain + private + ':@/?')}*)?(?:#{_run(plain + ':@/?')}*)?"


def _identifier(plain: str, private: str, may_be_relative: bool) -> Format:
    host = rf"(?:\[(?:{IPV6}|[Vv]{_HEX}+\.[{_PLAIN}:]+)\]|{_run(plain)}*)"
    segments = f"{_run(plain + ':@')}{_run(plain + ':@/')}*"
    rooted = f"//(?:{_run(plain + ':')}*@)?{host}(?::[0-9]*)?{_path(plain)}|/(?:{segments})?"
    start = f"[A-Za-z][A-Za-z0-9+.\\-]*:(?:{rooted}|{segments})?"
    if may_be_relative:
        start = f"(?:{start}|{rooted}|{_run(plain + '@')}+{_path(plain)})?"
    return Format(start + _suffix(plain, private))


URI_TAIL = _path(_PLAIN) + _suffix(_PLAIN)  # all that follows the host and port

# RFC 6570
_VARIABLE_CHARACTER = f"(?:[A-Za-z0-9_]|{_PERCENT})"
_VARIABLE = rf"{_VARIABLE_CHARACTER}(?:\.?{_VARIABLE_CHARACTER})*(?::[1-9][0-9]{{0,3}}|\*)?"
_TEMPLATE_TEXT = rf"[!#$&-;=?-\[\]_a-z~{_INTERNATIONAL}{_PRIVATE}]|{_PERCENT}"

# RFC 1123 and RFC 5321
_LABEL = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_DOMAIN_LABEL = "[A-Za-z0-9]+(?:-+[A-Za-z0-9]+)*"
_HOSTNAME = rf"{_LABEL}(?:\.{_LABEL})*"
_ANYTHING = r"[\s\S]*"
_POINTER = "(?:/(?:[^~]|~[01])*)?"


def _email(extra: str = "") -> str:
    atom = f"[{extra}A-Za-z0-9!#$%&'*+/=?^_`{{|}}~-]+"
    mailbox = rf'(?:{atom}(?:\.{atom})*|"(?:[{extra} !#-\[\]-~]|\\[ -~])*")'
    return rf"{mailbox}@(?:{_DOMAIN_LABEL}(?:\.{_DOMAIN_LABEL})*|\[(?:{IPV4}|IPv6:{IPV6})\])"


def _regex(depth: int) -> str:
    """The syntax that ECMA-262 and Python share. Nested groups are not regular, so they stop at `depth`."""
    escape = rf"\\(?:[dDsSwWfnrtv!-/:-@\[-`{{-~]|x{_HEX}{{2}}|u{_HEX}{{4}})"
    runs = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
    spans = "|".join(f"{first}-[{first}-{run[-1]}]" for run in runs for first in run)
    member = rf"(?:[^\\\]\[^-]|{escape}|{spans})"
    members = rf"\[\^?(?:-|{member})(?:{member}|\^)*-?\]"
    ordered = "|".join(f"{digit},[{digit}-9]" for digit in string.digits)
    longer = "[0-9],[1-9][0-9]{1,3}|[1-9][0-9],[1-9][0-9]{2,3}"
    quantifier = rf"(?:(?:[*+?]|\{{(?:[0-9]{{1,4}},?|{ordered}|{longer})\}})\??)?"
    atom = rf"[^\\^$*+?()\[\]{{}}|]|{escape}|{members}"
    body = rf"(?:(?:{atom}){quantifier}|[|^$]|\\[bB])*"
    for _ in range(depth):
        body = rf"(?:(?:{atom}|\((?:\?[:=!])?{body}\)){quantifier}|[|^$]|\\[bB])*"
    return body


def _uuid(version: str = _HEX, variant: str = _HEX) -> Format:
    return Format(f"{_HEX}{{8}}-{_HEX}{{4}}-{version}{_HEX}{{3}}-{variant}{_HEX}{{3}}-{_HEX}{{12}}")


FORMATS = {
    "date": Format(DATE, _ANY_DATE),
    "time": Format(_LOCAL_TIME + _OFFSET, _ANY_TIME),
    "date-time": Format(f"{DATE}[Tt]{_LOCAL_TIME}{_OFFSET}", f"{_ANY_DATE}[Tt]{_ANY_TIME}"),
    "duration": Format(_DURATION),
    "email": Format(_email()),
    "idn-email": Format(_email("\xa0-\U0010ffff"), "[^@]+@[^@]+|" + _email(), narrowed_to="ASCII domains"),
    "hostname": Format(_HOSTNAME, longest=253),
    "idn-hostname": Format(
        f"(?!(?:.*\\.)?[^.]{{2}}--){_HOSTNAME}", _ANYTHING, 253, narrowed_to="ASCII names"
    ),
    "ipv4": Format(IPV4),
    "ipv6": Format(IPV6),
    "uri": _identifier(_PLAIN, "", may_be_relative=False),
    "uri-reference": _identifier(_PLAIN, "", may_be_relative=True),
    "iri": _identifier(_PLAIN + _INTERNATIONAL, _PRIVATE, may_be_relative=False),
    "iri-reference": _identifier(_PLAIN + _INTERNATIONAL, _PRIVATE, may_be_relative=True),
    "uri-template": Format(rf"(?:{_TEMPLATE_TEXT}|\{{[+#./;?&]?{_VARIABLE}(?:,{_VARIABLE})*\}})*"),
    "json-pointer": Format(_POINTER),
    "relative-json-pointer": Format(f"(?:0|[1-9][0-9]*)(?:#|{_POINTER})"),
    "regex": Format(_regex(3), _ANYTHING, narrowed_to="common syntax, with groups at most three deep"),
    "uuid": _uuid(),
    **{f"uuid{version}": _uuid(version, "[89ABab]") for version in "12345678"},
}


# RFC 4648, with no stray bits in the last digit
_DIGIT = "[A-Za-z0-9+/]"
BASE64 = f"(?:{_DIGIT}{{4}})*(?:{_DIGIT}[AQgw]==|{_DIGIT}{{2}}[AEIMQUYcgkosw048]=)?"


def format_named(name: str) -> Format | None:
    """One of `FORMATS`, or of those that the loose dialect asks for."""
    return _own_formats().get(name) if name.startswith(OWN_FORMAT) else FORMATS.get(name)


@cache
def _own_formats() -> dict[str, Format]:
    formats = {
        "base64": Format(BASE64, f"{_DIGIT}*=*"),
        "base64url": Format(re.sub("(=+)", r"(?:\1)?", BASE64.replace("+/", "_-")), "[A-Za-z0-9_-]*=*"),
        "time": Format(f"{_LOCAL_TIME}{_OFFSET}?"),
        "datetime": Format(f"{DATE}[Tt ]{_LOCAL_TIME}{_OFFSET}?"),
    }
    for width, (low, high) in WIDTHS.items():
        formats[width] = Format(f"0|{_up_to(high)}" + (f"|-{_up_to(-low)}" if low else ""))
    return {OWN_FORMAT + name: known for name, known in formats.items()}


def _up_to(number: int) -> str:
    """From 1 to a number above 9: the shorter texts, and the others by where they first fall below it."""
    digits = str(number)
    options = [f"[1-9][0-9]{{0,{len(digits) - 2}}}", digits]
    for index, digit in enumerate(map(int, digits)):
        if digit > (least := int(index == 0)):
            options.append(f"{digits[:index]}[{least}-{digit - 1}][0-9]{{{len(digits) - index - 1}}}")
    return f"(?:{'|'.join(options)})"


def warn_of_format(source: Origin, name: str, report: Report, has_quotes: bool, hint: str | None) -> None:
    """`hint` is for a format that is not known."""
    if report.is_full:
        return
    if name == QUOTE.text:
        if not has_quotes:
            report.warn(NO_SOURCE, source.pointer("format"), NO_SOURCE_HINT)
    elif (known := format_named(name)) is None:
        report.warn(f"unknown format {brief(name)} is not enforced", source.pointer("format"), hint)
    elif narrowed_to := known.narrowed_to:
        report.warn(f"format {name!r} allows only {narrowed_to}", source.pointer("format"))
