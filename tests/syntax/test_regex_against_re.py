"""Random patterns must match the same short texts as Python's `re`."""

import re
import sys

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


if sys.version_info >= (3, 11, 5):  # `re` has had working atomic groups since then

    @examples(150)
    @given(ATOMIC, PLAIN, st.booleans())
    def test_atomic_groups(inside, after, search):
        assert_same_as_re(f"(?>{inside}){after}", search)
