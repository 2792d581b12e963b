"""Random patterns must match the same short texts as Python's `re`."""

import re
import sys
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from grammarkit import Limits
from grammarkit.core import Pool
from grammarkit.syntax.regex import compile_pattern
from tests.syntax.support import all_texts, examples

TEXTS = all_texts("ab é", 4) + all_texts("aB\n", 3)
ATOMS = ["a", "b", "ab", " ", "é", ".", "[ab]", "[^a]", r"\w", r"\W", r"\s", r"\n", "(?i:b)", "(?s:.)", ""]
ANCHORS = ["^", r"\Z", r"\b", "(?m:^)", "(?m:$)"]
COUNTS = ["*", "+", "?", "{2}", "{1,2}", "{,2}", "{2,}", "*?", "+?", "??", "{1,3}?"]
# `re` takes only look-behinds of a fixed width.
BEHIND = ["a", "[ab]", "ab|b ", r"\ba", "^a", "a(?=b)", "(?<!a)b", r"a(?!\Z)", ".(?=.*b)"]


def patterns(leaves, groups):
    def compound(inner):
        return st.one_of(
            st.lists(inner, min_size=2, max_size=4).map("".join),
            st.lists(inner, min_size=2, max_size=3).map(lambda options: f"(?:{'|'.join(options)})"),
            st.builds("(?:{}){}".format, inner, st.sampled_from(COUNTS)),
            st.builds("{}{})".format, st.sampled_from(groups), inner),
        )

    return st.recursive(leaves, compound, max_leaves=10)


ASSERTIONS = st.sampled_from(ANCHORS) | st.builds(
    "(?<{}{})".format, st.sampled_from("=!"), st.sampled_from(BEHIND)
)
PLAIN = patterns(st.sampled_from(ATOMS), ["("])
ASSERTING = patterns(st.sampled_from(ATOMS) | ASSERTIONS, ["(?=", "(?!"])
ATOMIC = patterns(st.sampled_from(ATOMS * 2 + ANCHORS), ["(?>", "(?>", "(?!"])


def assert_same_as_re(pattern, search):
    pool = Pool(Limits())
    expr = compile_pattern(pool, pattern, Limits(), search=search)
    compiled = re.compile(pattern, re.ASCII)
    oracle = compiled.search if search else compiled.fullmatch
    assert [text for text in TEXTS if pool.matches(expr, text.encode()) != bool(oracle(text))] == []


@examples(100)
@given(PLAIN, st.booleans())
def test_patterns_without_assertions(pattern, search):
    assert_same_as_re(pattern, search)


@examples(300)
@given(st.lists(ASSERTING, min_size=1, max_size=4).map("".join), st.booleans())
def test_patterns_with_assertions(pattern, search):
    assert_same_as_re(pattern, search)


LOOKS = [
    "",
    r"(?=.*a)",
    r"(?!\s*$)",
    r"(?!.*\bab\b)",
    "(?=.{2,3}$)",
    "(?=^[ab]{2,}$)",
    "(?!.{3})",
    "(?=.{2})",
]
LOOKS += ["(?![ab]{3,}$)", r"(?![\s\S]{4,5}$)", "(?<!a)"]
RUNS = [
    "[ab ]{1,3}",
    ".{2,}",
    "(?:ab|b ){1,2}",
    "(?:(?!ab).){0,3}",
    "(?:a|bb){1,4}",
    "a?",
    "b",
    r"(?<!\s)",
    "",
]


@examples(400)
@given(*[st.sampled_from(parts) for parts in (LOOKS, ["", "^"], LOOKS, RUNS, RUNS, ["", "$"])], st.booleans())
def test_counts_that_become_lengths(before, start, look, first, second, end, search):
    pattern = "".join((before, start, look, first, second, end)).replace("$", r"\Z")
    with mock.patch("grammarkit.syntax.regex.lengths._MOST_UNROLLED", 1):
        assert_same_as_re(pattern, search)


GROUPS = ["(a|b)", "([ab ])", "(a?)", "(a|ab|b{1,2})", "((a|b) ?)", "(?:([ab])(b|é))"]
USES = [r"\1", r"\1*", r"(?:\1|b)", r"(?!\1).", r"(\1a)\1", r"(?:(?!\1).)*\1"]


@examples(150)
@given(st.sampled_from(GROUPS), PLAIN, st.sampled_from(USES), st.sampled_from(["", "+"]), st.booleans())
def test_back_references_to_finite_groups(group, between, use, count, search):
    assert_same_as_re(f"(?:{group}{between}{use}){count}", search)


def test_back_references_by_name_and_to_several_groups():
    assert_same_as_re(r"(?P<one>[ab])([ é])(?P=one)\2", search=False)
    assert_same_as_re(r"(([ab])\2?)\1", search=False)


if sys.version_info >= (3, 11, 5):  # `re` has had working atomic groups since then

    @examples(150)
    @given(ATOMIC, PLAIN, st.booleans())
    def test_atomic_groups(inside, after, search):
        assert_same_as_re(f"(?>{inside}){after}", search)
