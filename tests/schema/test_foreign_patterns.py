"""The character classes of Go and Java, against the `regex` module."""

import pytest
import regex

import grammarkit as gk
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.schema.dialects import LOOSE_HINT
from grammarkit.syntax.regex.foreign import translated
from tests.schema.support import dumps, grammar, refusal

CHARACTERS = [*map(chr, range(128)), *"éÉ日٣\u2003\xa0"]
POSIX = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit".split()  # noqa: SIM905
JAVA = "Alnum Alpha Blank Cntrl Digit Graph Lower Print Punct Space Upper XDigit".split()  # noqa: SIM905

# The pattern, and the same for the judge, which reads sets as Java does and names as ASCII.
PATTERNS = [
    *((text, text) for name in POSIX for text in (f"[[:{name}:]]", f"[[:^{name}:]]")),
    *((rf"\p{{{name}}}", f"[[:{name.lower()}:]]") for name in JAVA),
    *((text, text) for text in ("[^[:upper:][:digit:]_]", "[a-z&&[^aeiou]]", "[a-d[m-p]]", "[^a-d[m-p]]")),
    *((text, text) for text in (r"[\w&&\D]", "[[a-m]&&[^c-e]&&[^k]]", "[a-z&&[^b-y&&[^m]]]", "[^a&&[b]]")),
    ("[[:blank:]-z]", r"[ \tz\-]"),
    ("[+-[:digit:]]", r"[+\-0-9]"),
    (r"[\P{Alpha}a]", "[^A-Zb-z]"),
    (r"[\Q^]\E]", r"[\^\]]"),
    (r"\Q.\E", r"\."),
    (r"\p{javaUpperCase}", r"(?u)\p{Uppercase}"),
    (r"\P{javaLetterOrDigit}", r"(?u)[^\p{L}\p{Nd}]"),
    (r"\p{javaWhitespace}", r"[\t-\r\x1c- \u2003]"),
    (r"[\p{IsL}&&[^\p{Lu}]]", r"(?u)[\p{L}--\p{Lu}]"),
]


@pytest.mark.parametrize(("pattern", "same"), PATTERNS)
def test_a_class_has_the_members_that_its_language_gives_it(pattern, same):
    built = grammar({"type": "string", "pattern": f"^(?:{pattern}){{2}}$"}, dialect="loose")
    judge = regex.compile(same, regex.V1 | (0 if same.startswith("(?u)") else regex.ASCII))
    assert [c for c in CHARACTERS if built.accepts(dumps(c * 2))] == list(filter(judge.fullmatch, CHARACTERS))
    assert [warning.location for warning in built.warnings] == ["#/pattern"]


@pytest.mark.parametrize(
    "pattern",
    [
        r"\[[:a-z]\]",
        r"\[[^[\]]*]",
        r"[{}[\]]+[0-9]",
        "[!&&*]",
        "a&&[b]",
        r"\\p{Alpha}",
        "[[a-z]+[0-9]",
        "[][]",
        r"\p{Letter}",
    ],
)
def test_a_standard_pattern_is_not_touched(pattern):
    assert translated(pattern, DEFAULT_LIMITS) == pattern


def test_case_is_ignored_before_a_class_is_subtracted():
    built = grammar({"type": "string", "pattern": "(?i)^[a-c&&[^B]]$"}, dialect="loose")
    assert [c for c in CHARACTERS if built.accepts(dumps(c))] == list("ACac")
    refusal({"pattern": "(?i:x)[a-c&&[^B]]"}, gk.UnsupportedError, dialect="loose")


def test_the_standard_dialect_offers_the_loose_one():
    for pattern in (r"\p{Alpha}", "[a-z&&[^b]]"):
        [warning] = grammar({"type": "string", "pattern": pattern}).warnings
        assert LOOSE_HINT in warning
    assert LOOSE_HINT in refusal({"type": "string", "pattern": r"\Qa\E"}).hint
