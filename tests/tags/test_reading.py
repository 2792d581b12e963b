"""The shapes that a structural tag may come in, and what is said of a wrong, deep or huge one."""

import json

import pytest

import grammarkit as gk
from tests.tags.shapes import ANY_TEXT, POINT, const, envelope, form, grammar, schema, sequence, tag, token


@pytest.mark.parametrize("dump", [dict, json.dumps])
def test_the_legacy_shape(dump):
    structures = [
        {"begin": "<f=go>", "schema": POINT, "end": "</f>"},
        {"begin": "<f=text>", "schema": json.dumps(POINT), "end": "</f>"},
        {"begin": "<f=any>", "schema": None, "end": "</f>"},
    ]
    legacy = {"type": "structural_tag", "structures": structures, "triggers": ["<f="]}
    calls = gk.Grammar.from_structural_tag(dump(legacy))
    assert calls.accepts('Hi <f=go>{"x": 1}</f>, <f=text>{"x":2}</f><f=any>[]</f> <f')
    assert not calls.accepts("<f=go>{}</f>")
    assert not calls.accepts("<f=stop>{}</f>")
    assert not gk.Grammar.from_structural_tag(dump({**legacy, "at_least_one": True})).accepts("Hi")


def test_objects_are_closed_unless_asked():
    assert not grammar(schema(POINT)).accepts('{"x": 1, "y": 2}')
    assert grammar(schema(POINT), extra_keys=True).accepts('{"x": 1, "y": 2}')
    assert grammar(schema({"type": "object"})).accepts('{"y": 2}')


def test_any_order_still_needs_each_required_key_once():
    pair = grammar(schema({"properties": {"a": {}, "b": {}}, "required": ["a", "b"]}, any_order=True))
    assert pair.accepts('{"b":1,"a":1}')
    assert not pair.accepts('{"a":1,"a":1}')


def test_a_trigger_inside_another_still_fires():
    nested = grammar(form("dispatch", rules=[["abc", const("1")], ["b", const("2")]]))
    assert [nested.accepts(text) for text in ("abc1", "ab2", "abx")] == [True, True, False]


def test_a_trigger_without_a_tag_cannot_be_written():
    source = grammar(form("triggered_tags", triggers=["<", "["], tags=[tag("<", const("a"), ">")]))
    assert source.accepts("x<a>")
    assert not source.accepts("x[")


@pytest.mark.parametrize(
    ("format", "pointer", "words"),
    [
        (7, "", "expected an object, not 7"),
        (form("sequense", elements=[]), "/type", "did you mean `sequence`?"),
        (form("const_string"), "", "the field `value` is missing"),
        (const("\ud800"), "/value", "lone surrogate"),
        (sequence(ANY_TEXT, const(None)), "/elements/1/value", "expected a string, not None"),
        (form("any_text", excludes=["a", ""]), "/excludes/1", "cannot be empty"),
        (form("any_text", max_chars=True), "/max_chars", "expected an integer"),
        (form("repeat", min=0, max=2**63, content=ANY_TEXT), "/max", "below 2**63"),
        (form("dispatch", rules=[["a"]]), "/rules/0", "a pair"),
        (form("dispatch", rules=[["a", ANY_TEXT]], loop="no"), "/loop", "true or false"),
        (tag(1, ANY_TEXT, ">"), "/begin", "a string or a `token` format"),
        (tag("<", ANY_TEXT, const(">")), "/end/type", "the type `token`"),
        (token(1.5), "/token", "id or text"),
        (form("tags_with_separator", tags=[ANY_TEXT], separator=""), "/tags/0/type", "the type `tag`"),
        (form("triggered_tags", triggers=["<"], tags=[tag("[", ANY_TEXT, "]")]), "/tags/0/begin", "and 0 do"),
        (schema({"properties": {"a": {"type": "strin"}}}), "/json_schema/properties/a/type", "strin"),
        (schema(False), "/json_schema", "no JSON value"),
        (form("regex", pattern="a(b"), "/pattern", "line 1, column 2"),
        (form("grammar", grammar='root ::= "a"\nb ::= c'), "/grammar", "line 2, column 7"),
        (form("grammar", grammar="a", syntax="abnf"), "/syntax", "`ebnf` or `lark`"),
    ],
)
def test_an_error_points_into_the_tag(format, pointer, words):
    with pytest.raises(gk.GrammarError) as caught:
        grammar(format)
    assert type(caught.value) is gk.GrammarError
    assert caught.value.location == "#/format" + pointer
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ('{"format": ', "line 1, column 12"),
        (ANY_TEXT, "put a format inside"),
        ({}, "`format` is missing"),
        (None, "an object"),
    ],
)
def test_a_wrong_envelope(source, words):
    with pytest.raises(gk.GrammarError, match=words):
        gk.Grammar.from_structural_tag(source)


def test_every_fault_is_reported():
    tags = [tag("<a", const(1), ">"), {"begin": "<b"}, tag("c", ANY_TEXT, ">")]
    with pytest.raises(gk.GrammarError) as caught:
        grammar(form("triggered_tags", triggers=["<"], tags=tags))
    places = [error.location.removeprefix("#/format/tags/") for error in caught.value.errors]
    assert places == ["0/content/value", "1", "2/begin"]


def test_the_list_of_faults_is_bounded():
    with pytest.raises(gk.GrammarError) as caught:
        grammar(sequence(sequence(*[const(1)] * 1000)))
    assert len(caught.value.errors) == 100


@pytest.mark.parametrize(
    ("format", "field"),
    [
        (form("any_text", max_tokens=5), "max_tokens"),
        (schema(POINT, style="yaml"), "style"),
    ],
)
def test_what_cannot_be_enforced_is_refused_by_name(format, field):
    with pytest.raises(gk.UnsupportedError, match=field) as caught:
        grammar(format)
    assert caught.value.location == f"#/format/{field}"


def test_relaxing_is_listed():
    relaxed = grammar(form("any_text", max_tokens=1, excludes=["!"]), unsupported="warn")
    assert [warning.location for warning in relaxed.warnings] == ["#/format/max_tokens"]
    assert relaxed.accepts("many words") and not relaxed.accepts("!")


@pytest.mark.parametrize(
    ("format", "pointer", "words"),
    [
        (form("any_text", exclude=["a"]), "", "did you mean `excludes`?"),
        (schema({"type": "string", "maxLenght": 1}), "/json_schema/maxLenght", "maxLength"),
        (form("dispatch", rules=[["<a>", ANY_TEXT]], excludes=["<"]), "", "can never be written"),
    ],
)
def test_warnings(format, pointer, words):
    (warning,) = grammar(format).warnings
    assert warning.location == "#/format" + pointer
    assert words in warning


def nested(depth):
    format = const("x")
    for _ in range(depth - 1):
        format = tag("(", format, ")")
    return format


def test_formats_nest_as_deep_as_the_limit():
    assert grammar(nested(500)).accepts("(" * 499 + "x" + ")" * 499)
    assert grammar(nested(3000), limits=gk.Limits(nesting=3000)).accepts("(" * 2999 + "x" + ")" * 2999)


def doubled(times):
    format = const("x")
    for _ in range(times):
        format = sequence(format, format)
    return format


def endless():
    format = form("star")
    format["content"] = format
    return format


@pytest.mark.parametrize(
    ("source", "limit"),
    [
        (envelope(nested(501)), "nesting"),
        ('{"format":' + '{"content":' * 20_000, "nesting"),
        (envelope(doubled(60)), "source_size"),
        (envelope(endless()), "source_size"),
        (json.dumps(envelope(const("x" * 500_000))), "source_size"),
        (envelope(form("any_text", excludes=["ab" * 30_000])), "states"),
        (envelope(form("any_text", excludes=[chr(0x4E00 + n) + "!" for n in range(3000)])), "nodes"),
        (envelope(tag("", sequence(*[ANY_TEXT] * 5000), "ab" * 500)), "nodes"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_absurd_tags_meet_a_limit(source, limit):
    with pytest.raises(gk.LimitError, match=f"`{limit}`") as caught:
        gk.Grammar.from_structural_tag(source, limits=gk.Limits(source_size=400_000))
    assert len(str(caught.value)) < 300


def test_the_schemas_of_a_tag_share_one_budget():
    costly = schema({"oneOf": [{"type": "integer", "multipleOf": n} for n in (2, 3, 5)]})
    limits = gk.Limits(algebra_work=20_000)
    grammar(sequence(*[costly] * 2000), limits=limits)  # One that is repeated is paid for once.
    with pytest.raises(gk.LimitError, match="algebra_work"):
        others = (schema(costly["json_schema"] | {"title": str(n)}) for n in range(2000))
        grammar(sequence(*others), limits=limits)


@pytest.mark.parametrize("format", [const([10**5000]), schema({"type": [10**5000]})], ids=["field", "schema"])
def test_a_huge_number_inside_a_wrong_value_can_be_shown(format):
    with pytest.raises(gk.GrammarError, match="expected"):
        grammar(format)
