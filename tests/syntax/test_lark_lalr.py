"""The options of `from_lark`: lark's LALR lexers, an Indenter, and given terminals."""

import json
import pickle
import random
import re
from pathlib import Path

import lark
import pytest
from lark.indenter import PythonIndenter

import grammarkit as gk
from bench.real_grammars import GRAMMARS
from grammarkit import Grammar, LimitError, Limits, UnsupportedError
from tests.syntax.lalr import allowed, code_vocabulary, parses, vocabulary_of, walk, walks, words_of
from tests.syntax.support import all_texts, assert_verdicts, refusal

with (Path(__file__).parents[1] / "data" / "lark_cases.jsonl").open(encoding="utf-8") as lines:
    ROWS = {row["id"]: row for row in map(json.loads, lines)}

NAMES = 'start: NAME NAME ";"\nNAME: /[a-z]+/\n%ignore " "\n'
BLOCKS = ROWS["indent-blocks"]["source"]
BYTES = vocabulary_of([*map(chr, range(128)), "a b", ";>", "; ", "<a", "b;>", "\n  ", "\n>"])


def contextual(source, **options):
    return Grammar.from_lark(source, lexer="contextual", **options)


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
def test_case(row):
    options = {**row["options"], "postlex": PythonIndenter() if row.get("indent") else None}
    grammar = pickle.loads(pickle.dumps(Grammar.from_lark(row["source"], **options)))
    assert_verdicts(grammar, row["accept"], row["reject"])
    assert grammar.dump().startswith("start = ")
    if "lexer" in options:
        parser = lark.Lark(row["source"], parser="lalr", **options)
        assert [text for text in map(grammar.sample, range(10)) if not parses(parser, text)] == []


@pytest.mark.parametrize("name", ["Python (lark)", "Lark", "SQL", "C", "HCL"])
def test_a_real_grammar_agrees_with_its_own_parser(name):
    real = GRAMMARS[name]
    if (source := real.source()) is None:
        pytest.skip(f"{real.package} is not installed")
    grammar, parser = real.grammar(), real.parser()
    compiled = gk.compile(grammar, code_vocabulary(source))
    outputs = [text for text, _ in walks(compiled, 40, random.Random(0), words_of(source))]
    assert [text for text in outputs if not parses(parser, text)] == []
    assert_verdicts(grammar, real.texts(None, 10_000), [])


def test_the_basic_lexer_reserves_words_everywhere():
    source = ROWS["name-glued-to-keyword"]["source"]
    assert_verdicts(
        Grammar.from_lark(source, lexer="basic"), ["pick a from b"], ["picka from b", "pick from from from"]
    )


def test_a_completion_parts_two_words():
    compiled = gk.compile(contextual(NAMES), vocabulary_of("a ;"))
    assert compiled.min_tokens == 5
    assert walk(compiled, 5, random.Random(0)) == "a a;"


def test_a_way_that_the_lexer_cannot_finish_is_never_begun():
    grammar = contextual('start: "(" NAME NAME ")" | "[" NAME "]"\nNAME: /[a-z]+/')
    assert list(allowed(gk.compile(grammar, vocabulary_of("([a])")).matcher(), 6)) == [1]


def test_a_dead_end_may_depend_on_the_bottom_of_the_stack():
    # After "a" the parser shifts any "x" into the tail. So "a" may end it after "[", but not after "<".
    source = 'start: "<" nest "x" | "[" nest "]"\nnest: "(" nest | "b" | "a" | "a" "x" NAME NAME\nNAME: /z+/'
    compiled = gk.compile(contextual(source), BYTES)
    for opening, wanted in (("<((", "(b"), ("[((", "(ab")):
        matcher = compiled.matcher()
        assert matcher.accept_text(opening)
        assert bytes(list(allowed(matcher, len(BYTES)))).decode() == wanted
    rng, parser = random.Random(0), lark.Lark(source, parser="lalr")
    assert all(parses(parser, walk(compiled, None, rng, check_masks=True)) for _ in range(30))


@pytest.mark.parametrize("budget", [None, 12])
def test_it_composes_with_other_grammars(budget):
    blocks = contextual(BLOCKS, postlex=PythonIndenter())
    grammar = "<" + contextual(NAMES) + ">" + (blocks + ">").optional()
    assert_verdicts(grammar, ["<a b;>", "<a b; >a:\n b\n>"], ["<ab;>", "<a b;>a:\nb\n>"])
    compiled, rng = gk.compile(grammar, BYTES), random.Random(0)
    assert all(grammar.accepts(walk(compiled, budget, rng, check_masks=True)) for _ in range(15))


def test_a_vocabulary_without_a_space_loses_what_needs_one():
    grammar = contextual(NAMES.replace('";"', '";" | "!" NAME').replace("a-z", "a-zé"))
    compiled, rng = gk.compile(grammar, vocabulary_of("aé;!")), random.Random(0)
    outputs = "".join(walk(compiled, 4, rng, check_masks=True) for _ in range(20))
    assert set(outputs) == set("!aé")


def test_a_matcher_outlives_its_arena():
    source = (
        BLOCKS.replace("NAME _NEWLINE |", "item _NEWLINE |") + 'item: NAME | "(" item* ")" | "[" item* "]"'
    )
    grammar = contextual(source, postlex=PythonIndenter(), limits=Limits(arena_bytes=400_000))
    matcher, rng = gk.compile(grammar, BYTES).matcher(), random.Random(0)
    assert matcher.accept_text("a:\n b:\n   ")
    for _ in range(150):
        opening = rng.choices("([", k=12)
        closing = "".join(reversed(opening)).translate(str.maketrans("([", ")]"))
        assert matcher.accept_text("".join(opening)), matcher.error
        assert matcher.accept_text(closing + "\n   ")
    assert not matcher.fork().accept_text("c\n  d")
    assert matcher.accept_text("c\n d\n")
    assert matcher.can_stop


def test_line_breaks_are_dropped_inside_brackets():
    grammar = contextual(BLOCKS + '%extend stmt: "(" NAME+ ")" _NEWLINE', postlex=PythonIndenter())
    assert_verdicts(grammar, ["a:\n  (b\nc\n      d\n)\n  e\n"], ["a:\n  (b\n)\n e\n"])


def test_given_terminals_reach_the_other_dialect():
    grammar = Grammar.from_lark('start: CITY "!"', dialect="llguidance", terminals={"CITY": ["Oslo"]})
    assert_verdicts(grammar, ["Oslo!"], ["Rome!"])


@pytest.mark.parametrize("lexer", ["dynamic_complete", "contextual", "basic"])
def test_given_terminals(lexer):
    source = """
        start: CITY "=" CODE PAIR?
        CITY: "Paris"
        PAIR: "#" INT
        %import common.INT
    """
    texts = ["New York", "New", 'a"b\\/|(', "Århus\n"]
    given = {"CITY": texts, "CODE": re.compile("(?i)[x-z]+"), "INT": ["7"]}
    grammar = pickle.loads(pickle.dumps(Grammar.from_lark(source, lexer=lexer, terminals=given)))
    assert_verdicts(grammar, [*(f"{text}=xY" for text in texts), "New=x#7"], ["Paris=x", "New=a", "New=x#8"])


def test_a_given_terminal_keeps_its_priority_and_may_be_declared_or_long():
    source = 'start: FLAG "!" | NAME "?" | CODE\nFLAG.2: "x"\nNAME: /[a-z]+/\n%declare CODE'
    grammar = contextual(source, terminals={"FLAG": ["on", "off"], "CODE": map(str, range(5000))})
    assert_verdicts(grammar, ["on!", "x?", "4999", "49"], ["on?", "x!", "5000"])
    [warning] = Grammar.from_lark(NAMES, terminals={"NAMES": ["a"]}).warnings
    assert (warning.message, warning.hint) == (
        "the given terminal `NAMES` is never used",
        "did you mean `NAME`?",
    )


def test_options_reach_a_file_with_imports(tmp_path):
    (tmp_path / "words.lark").write_text("NAME: /[a-z]+/")
    (tmp_path / "main.lark").write_text('start: NAME NAME\n%import .words.NAME\n%ignore " "')
    assert_verdicts(Grammar.from_file(tmp_path / "main.lark", lexer="basic"), ["a b"], ["ab"])


@pytest.mark.parametrize("lexer", ["dynamic_complete", "contextual"])
def test_a_terminal_may_be_empty(lexer):
    grammar = Grammar.from_lark('start: "x" GAP "=" ("" | "-") /[0-9]*/\nGAP: " "*', lexer=lexer)
    assert_verdicts(grammar, ["x=", "x  =-12"], ["x= 1", "x"])


def test_blocks_may_be_indented_with_tabs_alone():
    grammar = contextual(BLOCKS.replace(r"[ \t]*", r"\t*"), postlex=PythonIndenter())
    assert_verdicts(grammar, ["a:\n\tb:\n\t\t\tc\n\td\n"], ["a:\n\t\tb\n\tc\n", "a:\n b\n", "a:\nb\n"])


def test_a_line_break_with_few_columns_is_refused_also_after_a_name():
    source = "start: NAME _NEWLINE?\nNAME: /[a-z]+/\n_NEWLINE: /\\n ?/\n%declare _INDENT _DEDENT"
    assert "any number of spaces" in refusal(lambda: contextual(source, postlex=PythonIndenter())).message


def test_a_terminal_that_is_only_declared_matches_nothing():
    grammar = contextual('start: "a" | "b" LATER\n%declare LATER')
    assert_verdicts(grammar, ["a"], ["b"])
    assert ["`LATER` is only declared" in warning for warning in grammar.warnings] == [True]


@pytest.mark.parametrize("rival", ["", '| " !"'])
def test_one_ignored_blank_is_a_run_only_if_nothing_else_begins_so(rival):
    source = f'start: "a" ("b" {rival})\n%ignore " "'
    parser, texts = lark.Lark(source, parser="lalr"), all_texts("ab! ", 5)
    assert list(filter(contextual(source).accepts, texts)) == [text for text in texts if parses(parser, text)]


def test_compiling_spares_the_steps_their_first_visits():
    vocabulary = vocabulary_of(["a", "b", " ", ";", "ab", " b", "b;", "a b"])
    matcher = gk.compile(contextual(NAMES), vocabulary).matcher()
    misses = vocabulary.cache_stats()["misses"]
    for token in (4, 5, 3):
        assert token in allowed(matcher, len(vocabulary)) and matcher.accept_token(token)
    assert vocabulary.cache_stats()["misses"] == misses


def test_back_references():
    quoted = contextual(r"""start: /(["'])[^\n]*?\1/""")
    assert_verdicts(quoted, ["'a\"b'", '""'], ["'a\"", "'a'b'"])
    assert quoted.warnings == []
    document = contextual(r"start: /<<(?P<tag>[A-Z]+)\n(.|\n)*?\n(?P=tag)/")
    assert_verdicts(document, ["<<EOF\nEOT\nEOF"], ["<<EOF\na\nEOT", "<<EOF\na\nEOF\nEOF"])
    assert "only for some texts of its group: EOF" in document.warnings[0].message
    assert "back-reference" in refusal(contextual, r"start: /(a+)a\1/").message


class Dropping(PythonIndenter):
    def handle_NL(self, token):
        return iter(())


@pytest.mark.parametrize(
    ("source", "options", "place", "cause"),
    [
        ('start: a | b\na: "x"\nb: "x"', {}, (2, 1), "two ways to end `a` or `b`"),
        ("start: NAME NAME\nNAME: /[a-z]+/", {}, (1, 1), "accepts no text"),
        (BLOCKS, {}, (2, 41), "only declared"),
        (BLOCKS + '%extend stmt: "(" NAME', {"postlex": PythonIndenter()}, (7, 9), "a bracket, but not both"),
        (BLOCKS.replace(r"[ \t]*", " ?"), {"postlex": PythonIndenter()}, (4, 1), "any number of spaces"),
        (BLOCKS, {"postlex": Dropping()}, None, "overrides `handle_NL`"),
        (BLOCKS, {"postlex": PythonIndenter}, None, "must be a lark Indenter"),
        (BLOCKS, {"postlex": PythonIndenter(), "lexer": "dynamic_complete"}, None, "postlex needs"),
        (r"start: /a\cJ/", {}, (1, 1), "lark cannot read this"),
        (NAMES, {"lexer": "lalr"}, None, "lexer must be"),
        (NAMES, {"dialect": "llguidance"}, None, 'dialect="lark"'),
        (NAMES, {"terminals": {"name": ["a"]}}, None, "not the name of a terminal"),
        (NAMES, {"terminals": {"NAME": "abc"}}, None, "a list of texts or a compiled regex"),
        (NAMES, {"terminals": {"NAME": []}}, None, "given no text"),
        (NAMES, {"terminals": {"NAME": [1]}}, None, "must be a str"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_errors_name_their_cause_and_place(source, options, place, cause):
    error = refusal(Grammar.from_lark, source, **{"lexer": "contextual", **options})
    assert cause in error.message
    assert error.location == place
    assert isinstance(error, UnsupportedError) or "overrides" not in cause


def test_lark_is_not_left_to_multiply_out_options():
    source = "start: " + " ".join(f'"k{number}"?' for number in range(40))
    assert isinstance(refusal(contextual, source), LimitError)
