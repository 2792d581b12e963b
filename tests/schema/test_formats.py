"""The formats that are enforced."""

import calendar
import uuid

import pytest

from grammarkit.schema.strings.formats import FORMATS
from tests.schema.support import check, grammar

ID = "123e4567-e89b-{}2d3-a456-426614174000"

# Strings that have the format, and strings that do not.
CASES = {
    "date": (["2024-02-29", "0001-01-01"], ["2023-02-29", "2024-04-31", "2024-1-01", "0000-01-01"]),
    "time": (["23:59:59Z", "01:02:03.456+05:30"], ["24:00:00Z", "10:00:00", "10:00:00+24:00", "23:59:60Z"]),
    "date-time": (
        ["2024-01-31T10:20:30Z", "2024-01-31t10:20:30.5-08:00"],
        ["2024-01-31 10:20:30Z", "2024-01-31"],
    ),
    "duration": (["P1Y2M3DT4H5M6S", "P2W", "PT0S"], ["P", "PT", "P1D2H", "P1W1D", "1D"]),
    "email": (
        ["a.b+c@x.example", '"a b"@x.org', "a@[127.0.0.1]"],
        ["a", "a..b@x.org", ".a@x.org", "a@-x.org"],
    ),
    "idn-email": (["é@x.org"], ["é"]),
    "hostname": (["a.example", "a" * 63], ["-a", "a_b", "a..b", "a" * 64, ".".join(["a" * 63] * 4), ""]),
    "idn-hostname": (["a.example"], ["ab--c", "-a"]),
    "ipv4": (["0.0.0.0", "255.1.20.199"], ["256.0.0.1", "01.2.3.4", "1.2.3"]),
    "ipv6": (["::", "1::8", "::ffff:1.2.3.4", "1:2:3:4:5:6:7:8"], ["1::2::3", "1:2:3:4:5:6:7", "12345::"]),
    "uri": (["https://u@[::1]:80/a%20b?q#f", "urn:a:b"], ["/a", "http://a b", "http://a/%2", "http://é"]),
    "uri-reference": (["", "../a?b", "//host", "#f"], ["a b", "\\", "#a#b"]),
    "iri": (["http://é.example/日本"], ["/é"]),
    "iri-reference": (["/é"], ["é é"]),
    "uri-template": (["/a/{b}{?c,d*}{e:3}"], ["{a", "{}", "{a:0}"]),
    "json-pointer": (["", "/a~0/~1/"], ["a", "/~2", "/~"]),
    "relative-json-pointer": (["0", "1/a", "2#"], ["/a", "01", "-1"]),
    "regex": (["^(a|b)+[0-9]{2,3}$"], ["(", "[b-a]", "a**"]),
    "uuid": (
        [ID.format(0), ID.format(4).upper()],
        [ID.format(4)[1:], ID.format("g"), ID.format(4).replace("-", "")],
    ),
    **{f"uuid{version}": ([ID.format(version)], [ID.format(version + 1)]) for version in range(1, 9)},
}


@pytest.mark.parametrize("name", FORMATS)
def test_format(name):
    accept, reject = CASES[name]
    # `jsonschema` takes the zeros of "100" for leading ones in a relative pointer.
    check({"type": "string", "format": name}, accept, reject, 0 if name == "relative-json-pointer" else 30)


def test_leap_years_are_real():
    built = grammar({"format": "date"})
    assert [
        year for year in range(1, 10_000) if built.accepts(f'"{year:04}-02-29"') != calendar.isleap(year)
    ] == []


@pytest.mark.parametrize("version", range(1, 6))
def test_a_uuid_has_its_version(version):
    built = grammar({"type": "string", "format": f"uuid{version}"})
    assert {uuid.UUID(built.sample(seed).strip('"')).version for seed in range(20)} == {version}


def test_a_format_says_nothing_of_other_types():
    check({"format": "date"}, [1, None], ["x"])


def test_an_unknown_format_is_an_annotation_with_a_warning():
    built = check({"items": {"type": "string", "format": "colour"}}, [["x"]], [[1]])
    assert built.warnings == ["#/items/format: unknown format 'colour' is not enforced"]
