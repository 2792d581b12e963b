"""Random Lark grammars against lark's own LALR parser: their texts, their masks and their budgets."""

import random

import lark
from hypothesis import assume, given
from hypothesis import strategies as st

import grammarkit as gk
from tests.syntax.lalr import SmallIndenter, parses, vocabulary_of, walk
from tests.syntax.support import all_texts, examples

TEXTS = all_texts("ab #", 4) + all_texts("aA\n#", 3) + all_texts("ab", 6)[31:]
VOCABULARY = vocabulary_of([*all_texts("ab #", 2)[1:], "A", "\n", "#a\n", "aba", " a b", "b#a#", "a\na"])
STRINGS = ['"a"', '"b"', '"ab"', '"aba"', '" "', '"#"', '"a"i', '"ab"i']
REGEXES = [
    "/a+/",
    "/[ab]+/",
    "/[ab]+?/",
    "/a|ab/",
    "/a.*?b/",
    "/(a*b?)*a/",
    "/a(#a)?/",
    "/[ab]{1,2}/",
    "T",
    "U",
]
LOOKING = ["/a(?!b)/", r"/\bb/", r"/a+\b/", "/(?<= )a/", "/b(?=.*#)/", "/^a/", "/b$/"]
IGNORED = ['" "', "/ +/", "/#.*/", "/#.*?#/", "/( a)+/", r"/\s+/", "/ | #/"]
LEXERS = st.sampled_from(["contextual", "basic"])


def bodies(leaves):
    item = st.recursive(
        st.sampled_from(leaves),
        lambda inner: (
            st.builds("({} {})".format, inner, inner)
            | st.builds("({} | {})".format, inner, inner)
            | st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "~2"]))
        ),
        max_leaves=2,
    )
    return st.lists(st.lists(item, min_size=1, max_size=3).map(" ".join), min_size=1, max_size=2).map(
        " | ".join
    )


def grammars(terminals):
    body = bodies([*terminals, *["x"] * 4, "start"])
    ignores = st.lists(st.sampled_from(IGNORED).map("%ignore {}\n".format), max_size=2, unique=True)
    return st.builds(
        'start: {}\nx{}: {} | "b"\nT: ("a" | "b" "a")+ /b|#/?\nU.2: "b" | "ba" | "#"\n{}'.format,
        body,
        st.sampled_from(["", ".2"]),
        body,
        ignores.map("".join),
    )


def compare(source, lexer, texts, vocabulary, postlex=None):
    try:
        parser = lark.Lark(source, parser="lalr", lexer=lexer, postlex=postlex)
    except lark.GrammarError:
        assume(False)
    rules = {(rule.origin, *rule.expansion) for rule in parser.rules}
    # lark may reduce without end where a rule can be just itself.
    assume(not any(len(rule) == 1 for rule in rules) or "x.2" not in source)
    assume(not any(len(rule) == 2 and not rule[1].is_term for rule in rules) or "x.2" not in source)
    wanted = {text for text in texts if parses(parser, text)}
    try:
        grammar = gk.Grammar.from_lark(source, lexer=lexer, postlex=postlex)
    except gk.GrammarError as error:
        assert "accepts no text" in error.message or "can never finish" in error.message
        assert not wanted
        return
    assert set(filter(grammar.accepts, texts)) == wanted
    assert parses(parser, grammar.sample(0))
    if not wanted:
        return
    compiled, rng = gk.compile(grammar, vocabulary), random.Random(0)
    for slack in (None, None, 0, 1, 3, 9):
        budget = None if slack is None else compiled.min_tokens + slack
        assert parses(parser, text := walk(compiled, budget, rng, check_masks=True)), text


@examples(60)
@given(grammars([*STRINGS, *REGEXES]), LEXERS)
def test_same_language_as_lark(source, lexer):
    compare(source, lexer, TEXTS, VOCABULARY)


@examples(25)
@given(grammars([*LOOKING, '"a"', '"b"', '" "', '"#"', "/[ab]+/"]), LEXERS)
def test_terminals_that_look_outside_themselves(source, lexer):
    compare(source, lexer, TEXTS, VOCABULARY)


LINES = ["a", " a", "  a", "\ta", "a:", " a:", "  b", "b", "", " ", "#", " # a", "(a", " a)", "a#"]
PIECES = [
    *"ab:() \t#\n",
    "\n ",
    "\n\n",
    "  ",
    " a",
    "a\n",
    ":\n",
    "\na",
    "\n a",
    ":\n  a",
    "\n#",
    "# a",
    "(\n",
]
STATEMENTS = [
    '"a" ":" block',
    '"a" ":" block ("b" block)?',
    '"a" ":" block "b" _NL',
    '"(" "a"* ")" _NL',
    '"a" block',
    '"b"',
    "_NL",
    "_IN statement _OUT",
]
BREAKS = [r"/(\n[ \t]*)+/", r"/\n */", r"(/\n[ \t]*/ | /#.*/)+", r"/(#.*)?\n[ \t]*/", r"/(\n\t*)+/"]


@examples(25)
@given(
    st.lists(st.sampled_from(STATEMENTS), min_size=1, max_size=3, unique=True).map(" | ".join),
    st.sampled_from(BREAKS),
    st.sampled_from(["", '%ignore " "', '%ignore " "\n%ignore /#.*/']),
    LEXERS,
)
def test_indentation(statements, line_break, ignored, lexer):
    source = f"""
        start: statement+
        statement: "a" _NL | {statements}
        block: _NL _IN statement+ _OUT
        _NL: {line_break}
        %declare _IN _OUT
        {ignored}
    """
    rng = random.Random(0)
    texts = ["\n".join(rng.choices(LINES, k=rng.randint(1, 4))) + rng.choice(["", "\n"]) for _ in range(300)]
    texts += [f"a:\n{first}\n{second}{end}" for first in LINES[1:6] for second in LINES for end in ("", "\n")]
    compare(source, lexer, texts, vocabulary_of(PIECES), SmallIndenter())
