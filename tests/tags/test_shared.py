"""What earlier requests leave in the caches makes a later one quicker, and changes nothing else."""

import json
import random

import pytest

import grammarkit as gk
from grammarkit.tags import assembly, shared
from grammarkit.tags.structural import known
from tests.tags.shapes import Toy, const, envelope, form, schema, sequence, tag, token
from tests.tags.writers import INTEGER, STRING, record


def arguments(n):
    return record([f"a{n}"], **{f"a{n}": STRING | {"description": "x" * 200}, "b": {"enum": [n, "n"]}})


def request(contents, **layout):
    tags = [tag(f"<call=tool_{n}>", content, "</call>") for n, content in contents.items()]
    return json.dumps(envelope(form("triggered_tags", triggers=["<call="], tags=tags)), **layout)


TOOLS = {n: schema(arguments(n)) for n in range(20)}


@pytest.fixture(autouse=True)
def cold():
    shared.CACHE.clear()
    known.PIECES.clear()


@pytest.fixture
def compiled(monkeypatch):
    """The schemas that have been compiled."""
    schemas, build = [], assembly.build_in_style
    monkeypatch.setattr(assembly, "build_in_style", lambda *given: schemas.append(given[0]) or build(*given))
    return schemas


def test_only_the_tools_that_changed_are_compiled(compiled):
    gk.Grammar.from_structural_tag(request(TOOLS))
    del compiled[:]
    source = gk.Grammar.from_structural_tag(request(TOOLS | {3: schema(arguments(30)), 21: TOOLS[0]}))
    assert compiled == [arguments(30)]
    assert source.accepts('<call=tool_3>{"a30": ""}</call><call=tool_21>{"a0": ""}</call>')
    assert not source.accepts('<call=tool_3>{"a3": ""}</call>')


def test_a_repeated_schema_is_compiled_once(compiled):
    tags = [tag(f"<{n}>", TOOLS[n % 2], ["!", f"?{n}"]) for n in range(24)]
    gk.Grammar.from_structural_tag(envelope(form("or", elements=tags)))
    for format in ("hermes", "llama3"):
        gk.Grammar.from_tools([{"name": f"go{n}", "parameters": arguments(5)} for n in range(9)], format)
    assert compiled == [arguments(0), arguments(1), arguments(5)]


def test_schemas_that_python_takes_for_equal_are_not_confused():
    for first, second, text in [
        ({"const": 1}, {"const": True}, "true"),
        (record(a=INTEGER, b=INTEGER), record(b=INTEGER, a=INTEGER), '{"b": 1, "a": 1}'),
    ]:
        sources = [
            gk.Grammar.from_structural_tag(request(TOOLS | {0: schema(one)})) for one in (first, second)
        ]
        assert [source.accepts(f"<call=tool_0>{text}</call>") for source in sources] == [False, True]
    compact = gk.Grammar.from_structural_tag(request(TOOLS), whitespace="compact")
    assert not compact.accepts('<call=tool_1>{"a1": ""}</call>')


def test_dumps_samples_warnings_and_limits_do_not_depend_on_what_is_kept():
    text = request(TOOLS | {4: schema({"type": "string", "maxLenght": 1})})

    def outcome(nodes):
        try:
            source = gk.Grammar.from_structural_tag(text, limits=gk.Limits(nodes=nodes))
        except gk.LimitError:
            return None
        return source.dump(), source.sample(3), [warning.location for warning in source.warnings]

    outcomes = [(outcome(nodes), outcome(nodes)) for nodes in range(2000, 12000, 500)]
    assert all(first == second for first, second in outcomes)
    assert outcomes[0][0] is None
    assert outcomes[-1][0][2] == ["#/format/tags/4/content/json_schema/maxLenght"]


def test_the_caches_stay_within_their_bytes(monkeypatch):
    for cache in (shared.CACHE, known.PIECES):
        monkeypatch.setattr(cache, "capacity", 300_000)
    for start in range(0, 200, 20):
        gk.Grammar.from_structural_tag(request({n: schema(arguments(n)) for n in range(start, start + 20)}))
    assert all(200_000 < cache.size <= 300_000 for cache in (shared.CACHE, known.PIECES))


@pytest.mark.parametrize("layout", [{}, {"indent": 1}, {"sort_keys": True, "separators": (",", ":")}])
def test_a_text_is_read_as_json_reads_it(layout):
    inner = schema({"const": tag("", const("NaN"), ""), "properties": {"begin": {}}})
    text, rng = request(TOOLS | {12: inner}, **layout), random.Random(0)
    assert len(known.read_tag(text, gk.Limits())[1]) > 15
    starts = [index for index in range(len(text)) if text[index] == "{"]
    for _ in range(300):
        at = rng.choice(starts) + rng.randrange(-2, 2)
        changed = (
            text[:at]
            + rng.choice(["", '"', "NaN,", "-", "[", '"NaN",', "\\"])
            + text[at + rng.randrange(2) :]
        )
        try:
            expected = json.dumps(json.loads(changed))
        except ValueError:
            with pytest.raises(gk.GrammarError, match="is not JSON"):
                known.read_tag(changed, gk.Limits())
        else:
            assert json.dumps(known.read_tag(changed, gk.Limits())[0]) == expected


@pytest.mark.parametrize("count", [2, 20])
def test_a_fault_names_the_tool_and_the_place(count):
    bad = sequence(const(' name="go">'), schema({"type": "objet"}))
    with pytest.raises(
        gk.GrammarError, match="""in the tag '<call=tool_1> name="go">': expected"""
    ) as caught:
        gk.Grammar.from_structural_tag(request({n: TOOLS[n] for n in range(count)} | {1: bad}))
    assert caught.value.location == "#/format/tags/1/content/elements/1/json_schema/type"


def test_a_missing_token_keeps_its_place():
    source = gk.Grammar.from_structural_tag(request(TOOLS | {7: token("<missing>")}))
    with pytest.raises(gk.GrammarError) as caught:
        gk.compile(source, Toy().vocabulary)
    assert caught.value.location == "#/format/tags/7/content/token"
