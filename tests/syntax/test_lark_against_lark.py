"""Random Lark grammars against lark's own Earley parser."""

import lark
from hypothesis import assume, given
from hypothesis import strategies as st

from grammarkit import Grammar
from tests.syntax.support import accepted, all_texts, examples

TEXTS = all_texts("ab #", 3) + all_texts("ab ", 4)[40::3] + all_texts("a#\n", 4)[4::2]
TERMINALS = [
    '"a"',
    '"b"',
    '"ab"',
    '" "',
    '"#"',
    "/a+/",
    "/[ab]+?/",
    "/a|ab/",
    "/a.*?b/",
    "/.+/",
    "/(a*b?)*a/",
    r"/\s/",
    "T",
]
LOOKING = ["/a(?!b)/", r"/\bb/", r"/a+\b/", "/(?<= )a/", "/b(?=.*#)/", "/^a/", "/b$/"]
IGNORED = ['" "', "/ +/", "/#.*/", "/#.*?#/", "/( a)+/", r"/\s+/", "/ | #/"]
COUNTS = ["*", "+", "?", "~2", "~1..3", "~0..2"]


def grammars(terminals):
    item = st.recursive(
        st.sampled_from([*terminals, "x", "x", "start"]),
        lambda inner: (
            st.builds("({} {})".format, inner, inner)
            | st.builds("({} | {})".format, inner, inner)
            | st.builds("({}){}".format, inner, st.sampled_from(COUNTS))
        ),
        max_leaves=3,
    )
    body = st.lists(st.lists(item, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=2).map(
        " | ".join
    )
    ignores = st.lists(st.sampled_from(IGNORED).map("%ignore {}\n".format), max_size=2, unique=True).map(
        "".join
    )
    return st.builds('start: {}\nx: {} | "b"\nT: ("a" | "b" "a")+ /b|#/?\n{}'.format, body, body, ignores)


def parsed_by_lark(source, lexer):
    try:
        parser = lark.Lark(source, lexer=lexer, ambiguity="forest")
    except lark.GrammarError:  # it refuses two options that expand alike
        assume(False)
    found = set()
    for text in TEXTS:
        try:
            parser.parse(text)
        except lark.UnexpectedInput:
            continue
        except RuntimeError as error:  # lark trips over a text that it has parsed in two ways
            assert "multiple start symbol" in str(error)
        found.add(text)
    return found


@examples(30)
@given(grammars(TERMINALS))
def test_same_language_as_lark(source):
    assert accepted(Grammar.from_lark, source, TEXTS) == parsed_by_lark(source, "dynamic_complete")


@examples(20)
@given(grammars([*LOOKING, '"a"', '"b"', '" "', '"#"']))
def test_a_terminal_that_looks_outside_itself_gets_its_preferred_match(source):
    assert accepted(Grammar.from_lark, source, TEXTS) == parsed_by_lark(source, "dynamic")
