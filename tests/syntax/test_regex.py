import json
import unicodedata

import pytest

from grammarkit import Grammar, LimitError, Limits, UnsupportedError
from grammarkit.core import NOTHING, Pool
from grammarkit.syntax.regex import compile_pattern
from tests.syntax.support import assert_verdicts, refusal


@pytest.mark.parametrize(
    ("pattern", "accept", "reject"),
    [
        ("", [""], ["a"]),
        (r"\u{1F600}\ud83d\ude00\U0001F600\x{41}\N{DIGIT ONE}", ["😀😀😀A1"], []),
        (r"\cJ\0\101[\b\1]\a", ["\n\0A\b\a", "\n\0A\1\a"], []),
        (r"a{,2}b{c}{", ["b{c}{", "aab{c}{"], ["aaab{c}{"]),
        (r"[]a]+", ["]a"], ["[]"]),
        (r"[^]a]", ["b"], ["]", "a", "ba]"]),
        (r"[^]*[ab]|[]", ["\nxa"], ["", "x"]),
        (r"[\w-.][+-\d][a-]", ["-+-", ".-a", "a5a"], ["/+a", "a,a"]),
        (r"[\w-a-c]", ["-", "b"], ["."]),
        (r"(?<year>\d)(?P<day>\d)(?#note)", ["12"], ["1"]),
        ("(?x) a b+ # note\n [ ] \\# c", ["abb #c"], ["a b #c"]),
        (r"a(?i)b|c", ["aB", "C"], ["Ab"]),
        (r"(?i)a(?-i:b)c{2}", ["AbcC"], ["ABcc"]),
        (r"(?i)straße σ", ["STRAẞE Σ", "straße ς"], ["STRASSE σ"]),
        (r"(?i)ks", ["KS"], ["\u212as", "k\u017f"]),
        (r"(?i)[^k]", ["j"], ["K", "\u212a"]),
        (r"\s", [" ", "\xa0", "\u2028"], ["\ufeff", "\x1c", "\x85"]),
        (r"\S", ["a", "\x1b"], ["\xa0", "\ufeff", "\x1c", "\x85"]),
        (r"[\s\S]+", ["\ufeff\x1c\x85\r"], []),
        (r"(?!\s)[\s\S]", ["a"], ["\ufeff", "\x1c"]),
        (r".", ["\x85"], ["\r", "\u2028"]),
        (r"(?!.*x)[^]*", ["\nx"], ["\rx"]),
        (r"a$\n?", ["a"], ["a\n"]),
        (r"\Aa\z", ["a"], [""]),
        (r"a\Bb|\B", ["ab", ""], []),
        (r"a*+a|b?+c", ["bc", "c"], ["aa"]),
        (r"\w+(?<=a\d+)", ["xa12"], ["xa", "b1"]),
        (r"\p{Lu}\pL\P{L}\p{^N}", ["Éж1-"], ["éж1-", "Éж11"]),
        (r"\p{Script=Greek}\p{sc=Han}\p{Cyrillic}\p{Emoji}[^\p{Nd}a]", ["α字ж😀b"], ["a字ж😀b", "α字ж😀٣"]),
        (r"^(?=.{1,100000}$)[a-z]+(\.[a-z]+)*$", ["a.b", "a" * 100_000], ["a.", "a" * 100_001]),
        (r"(^a{100000}|b)$", ["b"], ["a"]),
        (r"^(?!-)[a-z-]{1,63}(?<!-)$", ["a-b"], ["-a", "a-", "a" * 64]),
        ("(" * 500 + "a" + ")*" * 500, ["", "aaa"], ["b"]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_syntax(pattern, accept, reject):
    assert_verdicts(Grammar.from_regex(pattern), accept, reject)


@pytest.mark.parametrize("category", ["L", "Lu", "Nd", "P", "Sm", "Zs"])
def test_general_categories_agree_with_unicodedata(category):
    grammar = Grammar.from_regex(rf"\p{{{category}}}")
    for character in map(chr, [*range(0x250), *range(0x250, 0x20000, 97)]):
        if unicodedata.category(character) != "Cn":
            assert grammar.accepts(character) == unicodedata.category(character).startswith(category)


@pytest.mark.parametrize(
    ("pattern", "column", "cause"),
    [
        ("a(b(c)", 2, "never closed"),
        ("ab)", 3, "closes no group"),
        ("a[bc", 2, "never closed"),
        ("a[c-b]", 3, "backwards"),
        ("a**", 3, "nothing to repeat"),
        ("a|{2}", 3, "nothing to repeat"),
        ("^*", 2, "nothing to repeat"),
        ("ab{3,2}", 3, "below the minimum"),
        (r"a\q", 2, "unknown escape"),
        (r"a\x4", 2, "two hexadecimal digits"),
        (r"\u{110000}", 1, "last code point"),
        (r"a\p{Letterr}", 2, "unknown Unicode property"),
        (r"\N{NO SUCH}", 1, "no character is named"),
        ("(?z)a", 1, "unknown flag"),
        ("a(?<1>b)", 2, "unknown kind of group"),
        ("a^b", 1, "matches no text"),
        (r"\ud800", 1, "matches no text"),
    ],
)
def test_errors_name_their_cause_and_place(pattern, column, cause):
    error = refusal(Grammar.from_regex, pattern)
    assert cause in error.message
    assert error.location == (1, column)


@pytest.mark.parametrize(
    "pattern",
    [
        r"(a+)\1",
        r"(?<n>a)?\k<n>",
        r"(?i)(?P<n>a)(?P=n)",
        r"(a)?(?(1)b)",
        r"a(?R)?",
        "a{" + "9" * 5000 + "}",
        "(?=" * 99 + ")" * 99,
    ],
    ids=lambda pattern: pattern[:20],
)
def test_what_cannot_be_enforced_is_refused(pattern):
    assert isinstance(refusal(Grammar.from_regex, pattern), UnsupportedError)


@pytest.mark.parametrize(
    ("pattern", "limits", "field"),
    [
        (r"\ba{1000000000}", Limits(), "states"),
        (r"\b[ab]*a[ab]{20}", Limits(states=500), "states"),
        (r"\b[ab]*a[ab]{20}", Limits(nodes=5000), "nodes"),
        ("[ab]" * 100, Limits(nodes=50), "nodes"),
    ],
    ids=["unrolled", "states", "work", "size"],
)
def test_limits(pattern, limits, field):
    error = refusal(Grammar.from_regex, pattern, limits=limits)
    assert isinstance(error, LimitError)
    assert field in error.message


@pytest.mark.parametrize("count", [3, 150, 2500])
def test_lists_of_words(count):
    words = ["a b", "é#", *(f"w{number}" for number in range(count))]
    listed = "|".join(words)
    grammar = Grammar.from_regex(f"{listed}|xy+|(?:{listed}|\ud800)!|(?i:k|l|m|n)|(?x:p|q r|s|t)")
    assert_verdicts(grammar, [*words, "xyy", "w2!", "M", "qr"], ["w", f"w{count}", "xyxy", "!", "q r"])


def test_a_pattern_between_slashes_gets_a_hint():
    assert "slashes" in refusal(Grammar.from_regex, "/^a+$/i").hint


def test_a_pattern_must_be_text():
    assert "must be a str" in refusal(Grammar.from_regex, b"a").message


def spell_as_json(pool, ranges):
    characters = (chr(code) for low, high in ranges for code in range(low, min(high, 127) + 1))
    return pool.words([json.dumps(character)[1:-1].encode() for character in characters])


@pytest.mark.parametrize("pattern", [r'"\nb', r'(?=")..b', r'"\s\bb'])
def test_every_character_goes_through_spell(pattern):
    pool = Pool(Limits())
    expr = compile_pattern(pool, pattern.replace(".", "[^]"), Limits(), search=True, spell=spell_as_json)
    assert pool.matches(expr, rb"\\\"\nb\t")
    assert not pool.matches(expr, b'"\nb')
    assert not pool.matches(expr, rb"\"\\nb")


def test_a_pattern_without_matches_is_nothing():
    assert compile_pattern(Pool(Limits()), r"a\bb", Limits(), search=True) == NOTHING


def test_choices():
    grammar = Grammar.from_choices(choice for choice in ["", "a.b", "a", "字"])
    assert_verdicts(grammar, ["", "a.b", "a", "字"], ["axb", "a."])


@pytest.mark.parametrize("choices", [[], "yes", None, ["a", 1], ["\ud800"]])
def test_bad_choices(choices):
    refusal(Grammar.from_choices, choices)


@pytest.mark.parametrize(
    ("pattern", "words"), [("[[:alpha:]]", "POSIX"), ("a{1, 3}", "not a count"), ("a\b", "raw string")]
)
def test_what_was_likely_meant_otherwise_is_warned_of(pattern, words):
    (warning,) = Grammar.from_regex(pattern).warnings
    assert warning.location == (1, 2) and words in warning


def test_what_is_escaped_is_not_warned_of():
    assert Grammar.from_regex(r"\[:alpha:] a\{1, 3} a{1,3}\b").warnings == []
