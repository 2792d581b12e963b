"""What one release stored, every later one loads. Add files for a new format; never make these again."""

import pickle
import pkgutil
from pathlib import Path

import pytest

import grammarkit as gk
from grammarkit.grammar import recipe_of

DATA = Path(__file__).parents[1] / "data"


def stored(name):
    return pickle.loads((DATA / "format-1" / f"{name}.pickle").read_bytes())


@pytest.fixture(params=["as stored", "stored again"])
def load(request):
    """What was migrated must also survive today's format."""
    return stored if request.param == "as stored" else lambda name: pickle.loads(pickle.dumps(stored(name)))


def test_a_compiled_grammar():
    compiled = pickle.loads((DATA / "compiled-format-1.pickle").read_bytes())
    vocabulary = compiled.vocabulary
    assert [vocabulary.token_bytes(index) for index in range(5)] == [b'"', b"a", b"1", b' "', None]
    assert list(vocabulary.eos_token_ids) == [4]
    assert vocabulary.special_tokens == {"</s>": 4}
    assert vocabulary.strip_leading_space
    assert compiled.matcher().validate_tokens([0, 1, 0, 4]) == 4
    assert not compiled.grammar.accepts("11")


CALL = '{"name": "add", "parameters": {"a": 1}}'
# A valid text, then an invalid one for each option that the grammar was made with. Its files are gone.
TEXTS = {
    "schema": ['{"b":[1.5,2.5],"a":9}', '{"a": 9}', '{"a":10}', '{"c":1}'],
    "schema text": ['"a"', "2"],
    "python type": ['{"x": 1}', '{"x": 1, "y": 2}'],
    "schema file": ["[5, 6]", "[4]", "[5,6]"],
    "regex": ["ca", "c"],
    "ebnf": ["a,a", "a,"],
    "lark": ["12:3", "12:"],
    "lark file": ["hibo", "hi"],
    "choices": ["no", "maybe"],
    "structural tag": ["so <a>[1,2]</a>", "so <a>[1, 2]</a>"],
    "tag file": ["x", '"x"'],
    "tools": [
        CALL,
        "no call",
        CALL + CALL,
        CALL.replace(": 1", ":1"),
        CALL.replace("parameters", "arguments"),
    ],
    "built-in": ["2 * (3 + 4)", "2 *"],
    "reasoning": ["so</a>then</b>\n\n7", "so</b>then</a>7", "7"],
}


def test_a_grammar_of_each_kind(load):
    grammars = load("grammars")
    assert list(grammars) == list(TEXTS)
    for name, (valid, *invalid) in TEXTS.items():
        assert grammars[name].accepts(valid), name
        assert not any(map(grammars[name].accepts, invalid)), name
    assert recipe_of(grammars["schema"]).stored_step().options.unsupported == "warn"


def test_a_grammar_keeps_its_limits(load):
    assert recipe_of(load("grammars")["regex"]).limits == gk.Limits(source_size=40, depth=77)


def test_a_vocabulary_keeps_its_encoder(load):
    vocabulary = load("vocabulary")
    assert (len(vocabulary), vocabulary.eos_token_ids, vocabulary.special_tokens) == (6, [5], {"</s>": 5})
    assert gk.compile(gk.Grammar.from_regex("abcd"), vocabulary).matcher().forced_tokens() == [2, 3, 4]


def test_a_hook_keeps_its_grammars_and_budget(load):
    torch = pytest.importorskip("torch")
    hook = load("hook")
    for ids, allowed in [([[4], [4]], [0]), ([[4, 0], [4, 0]], [3]), ([[4, 0, 3], [4, 0, 3]], [5])]:
        constrained, free = hook(torch.tensor(ids), torch.zeros(2, 6)).isfinite()
        assert constrained.nonzero().flatten().tolist() == allowed and free.all()


def test_errors(load):
    errors = load("errors")
    assert {name: type(error).__name__ for name, error in errors.items()} == {
        "root": "GrammarkitError",
        "several": "GrammarError",
        "placed": "GrammarError",
        "unsupported": "UnsupportedError",
        "limit": "LimitError",
        "unreadable": "UnreadableError",
    }
    assert [error.location for error in errors["several"].errors] == ["#/minimum", "#/maximum"]
    assert (errors["placed"].location.column, errors["placed"].hint) == (10, "did you mean `greeting`?")
    assert str(errors["limit"]).startswith("line 1, column 3: the limit `nesting` is 2, and at least 3")


def test_values(load):
    values = load("values")
    warning = values.pop("warning")
    assert (warning.message, warning.location) == ("the rule `idle` is never used", (2, 1))
    assert values == {
        "limits": gk.Limits(nodes=5, depth=7),
        "params": gk.SamplingParams(
            max_new_tokens=9, temperature=0, stop="END", logit_bias={3: 1.5}, regex="a+", seed=4
        ),
        "generation": gk.Generation(
            text="[1]",
            parsed=[1],
            finish_reason="budget",
            matched_stop=2,
            prompt_tokens=3,
            token_ids=[7, 8, 2],
        ),
        "reply": gk.ToolReply("Sure.", [gk.ToolCall("add", {"a": 1})]),
    }
    assert type(values["reply"]) is gk.ToolReply and type(values["reply"].calls[0]) is gk.ToolCall


def test_functions_and_classes_that_were_stored_by_name():
    references = stored("references")
    assert len(references) == 26
    assert references == {name: pkgutil.resolve_name(name) for name in references}
