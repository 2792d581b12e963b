import copy
import dataclasses
import inspect
import pickle
import pickletools
import re
import sys
import typing
from pathlib import Path

import pytest

from grammarkit import Grammar, GrammarError, LimitError, Limits
from grammarkit.grammar import recipe_of
from grammarkit.options import SchemaKeywords, SchemaOptions

POINT = {"type": "object", "properties": {"x": {"type": "integer"}, "y": {"type": "null"}}, "required": ["x"]}
TOOL = {"type": "function", "function": {"name": "move", "parameters": POINT}}
TAG = {"type": "structural_tag", "format": {"type": "const_string", "value": "hi"}}
CALL = '<tool_call>\n{"name": "move", "arguments": {"x": 1}}\n</tool_call>'

# How to make a grammar, a text that it accepts, and one that it would accept if an option were lost.
MADE = {
    "schema": (lambda: Grammar.from_json_schema(POINT, whitespace="compact"), '{"x":1}', '{"x": 1}'),
    "closed": (lambda: Grammar.from_json_schema(POINT, extra_keys=False), '{"x":1}', '{"x":1,"z":1}'),
    "order": (lambda: Grammar.from_json_schema(POINT, key_order="any"), '{"y":null,"x":1}', '{"y":null}'),
    "text": (lambda: Grammar.from_json_schema('{"type": "null"}'), "null", "1"),
    "resources": (
        lambda: Grammar.from_json_schema({"$ref": "urn:p"}, resources={"urn:p": POINT}),
        '{"x":1}',
        "1",
    ),
    "regex": (lambda: Grammar.from_regex("a+"), "aa", "b"),
    "ebnf": (lambda: Grammar.from_ebnf('root ::= "a"\nother ::= "b"', "other"), "b", "a"),
    "lark": (lambda: Grammar.from_lark('start: "a"\nother: "b"', "other"), "b", "a"),
    "choices": (lambda: Grammar.from_choices(word for word in ["yes", "no"]), "no", "yesno"),
    "tag": (lambda: Grammar.from_structural_tag(TAG), "hi", "ho"),
    "tools": (lambda: Grammar.from_tools([TOOL], tool_choice="required"), CALL, "no call"),
    "builtin": (lambda: Grammar.builtin("arithmetic"), "1+2", "1+"),
    "reasoning": (lambda: Grammar.from_regex("a").after_reasoning("</t>"), "hm</t>a", "a"),
}


@pytest.mark.parametrize(("make", "valid", "invalid"), MADE.values(), ids=MADE)
def test_a_grammar_and_its_pickle_judge_alike(make, valid, invalid):
    grammar = make()
    for one in (grammar, pickle.loads(pickle.dumps(grammar))):
        assert one.accepts(valid) and one.accepts(valid.encode())
        assert not one.accepts(invalid)


def test_a_pickle_names_nothing_of_ours_but_the_class():
    data = pickle.dumps(Grammar.from_json_schema(POINT, limits=Limits(nesting=9)).after_reasoning())
    names = {argument for _, argument, _ in pickletools.genops(data) if "grammarkit" in str(argument)}
    assert names == {"grammarkit.grammar"}


def test_the_first_pickle_format_still_loads():
    data = (
        b"ccopyreg\n__newobj__\n(cgrammarkit.grammar\nGrammar\ntR(dVversion\nI1\nsVkind\nVebnf\n"
        b'sVarguments\n(Vs ::= "a"+\nVs\ntsVoptions\n(dsVlimits\n(dVnesting\nI7\nsVretired\nI1\ns'
        b"sVreasoning_ends\n(V!\ntsb."
    )
    grammar = pickle.loads(data)
    assert grammar.accepts("hm!aa") and not grammar.accepts("aa")
    assert recipe_of(grammar).limits == Limits(nesting=7)
    with pytest.raises(pickle.UnpicklingError, match="newer release"):
        pickle.loads(data.replace(b"Vversion\nI1", b"Vversion\nI99"))


def test_changing_the_source_afterwards_does_not_change_the_pickle():
    schema = copy.deepcopy(POINT)
    grammar = Grammar.from_json_schema(schema)
    schema["properties"]["x"]["type"] = "string"
    assert pickle.loads(pickle.dumps(grammar)).accepts('{"x":1}')


def test_a_local_class_pickles_as_its_schema_and_stays_closed():
    @dataclasses.dataclass
    class Point:
        x: int

    grammar = pickle.loads(pickle.dumps(Grammar.from_json_schema(Point)))
    assert grammar.accepts('{"x":1}')
    assert not grammar.accepts('{"x":1,"z":1}')


def test_a_grammar_is_its_own_copy():
    grammar = Grammar.from_regex("a")
    assert copy.copy(grammar) is grammar and copy.deepcopy(grammar) is grammar


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Grammar('root ::= "a"'), TypeError, "from_ebnf"),
        (lambda: Grammar.from_regex(b"a"), GrammarError, "must be a str, not bytes"),
        (lambda: Grammar.from_ebnf(Path("a.ebnf")), GrammarError, "from_file"),
        (lambda: Grammar.from_lark('start: "a"', start=None), GrammarError, "start rule"),
        (lambda: Grammar.from_choices("yes"), GrammarError, "list of strings"),
        (lambda: Grammar.from_choices(["a", 1]), GrammarError, "int"),
        (lambda: Grammar.from_tools(TOOL), GrammarError, "list of tool"),
        (lambda: Grammar.from_json_schema({}, whitespace="none"), ValueError, "whitespace"),
        (lambda: Grammar.from_json_schema({}, white_space="any"), TypeError, "white_space"),
        (lambda: Grammar.from_regex("a", limits={"nodes": 1}), TypeError, "Limits"),
        (lambda: Grammar.from_regex("abc", limits=Limits(source_size=2)), LimitError, "source_size"),
        (lambda: Grammar.from_json_schema(Path("a.json")), GrammarError, "from_file"),
        (lambda: Grammar.from_json_schema(re.compile("a")), GrammarError, "from_regex"),
        (lambda: Grammar.from_json_schema(Grammar.from_regex("a")), GrammarError, "already built"),
        (lambda: Grammar.from_json_schema({"type": "structural_tag"}), GrammarError, "from_structural_tag"),
        (lambda: Grammar.from_file(3), TypeError, "path"),
        (lambda: Grammar.builtin("sq1"), GrammarError, "did you mean 'sql'"),
        (lambda: Grammar.builtin("../pyproject"), GrammarError, "there are arithmetic"),
        (lambda: Grammar.builtin("person", start="x"), TypeError, "start"),
        (lambda: Grammar.from_regex("a").accepts(None), TypeError, "str or bytes"),
        (lambda: Grammar.from_regex("a").sample(1.5), TypeError, "seed"),
        (lambda: Grammar.from_regex("a").after_reasoning(None), GrammarError, "must be a str"),
    ],
)
def test_a_wrong_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_the_options_are_typed_as_they_are_listed():
    assert tuple(SchemaKeywords.__annotations__) == SchemaOptions._fields
    for method in (Grammar.from_json_schema, Grammar.from_structural_tag, Grammar.from_tools):
        assert typing.get_type_hints(method).items() >= typing.get_type_hints(SchemaKeywords).items()


def test_a_tree_that_is_deeper_than_the_stack_pickles():
    grammar = Grammar.from_regex("a")
    for _ in range(200):
        grammar = grammar.after_reasoning("!")
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 100)
    try:
        twin = pickle.loads(pickle.dumps(grammar))
    finally:
        sys.setrecursionlimit(usual)
    assert twin.accepts("!" * 200 + "a") and not twin.accepts("!" * 199 + "a")


@pytest.mark.parametrize(("old", "new"), [(b"regex", b"rogex"), (b"pattern", b"pottern")])
def test_a_step_of_a_later_release_is_refused(old, new):
    with pytest.raises(pickle.UnpicklingError, match="newer release"):
        pickle.loads(pickle.dumps(Grammar.from_regex("a")).replace(old, new))


def test_a_grammar_prints_as_the_kind_of_its_source():
    assert repr(Grammar.from_regex("a").after_reasoning()) == "<Grammar from regex>"
