"""A `LimitError` says which limit was met, wherever that happens and however often it is passed on."""

import json
import pickle

import pytest

import grammarkit as gk
from grammarkit import Grammar, Limits

NESTED = "(" * 9 + "a" + ")" * 9
CHOICES = {"allOf": [{"anyOf": [{"minLength": n}, {"pattern": "a" * n}]} for n in range(1, 9)]}


def tag(*formats):
    return {"type": "structural_tag", "format": {"type": "sequence", "elements": list(formats)}}


def of_schema(schema):
    return {"type": "json_schema", "json_schema": schema}


SOURCES = {
    "regex": ("nesting", 5, Grammar.from_regex, NESTED),
    "choices": ("source_size", 5, Grammar.from_choices, ["yes", "no"]),
    "ebnf": ("nodes", 20, Grammar.from_ebnf, 'root ::= "a"'),
    "macro in ebnf": ("nesting", 5, Grammar.from_ebnf, f'root ::= Regex("{NESTED}")'),
    "terminal in lark": ("nesting", 5, Grammar.from_lark, f"start: /{NESTED}/"),
    "schema": ("algebra_work", 10, Grammar.from_json_schema, CHOICES),
    "pattern in a schema": ("nesting", 5, Grammar.from_json_schema, {"pattern": NESTED}),
    "explored in the core": ("states", 3, Grammar.from_json_schema, {"pattern": "abcde", "maxLength": 9}),
    "deep JSON": ("nesting", 500, Grammar.from_json_schema, '{"not":' * 10**5 + "{}" + "}" * 10**5),
    "schema in a tag": ("algebra_work", 10, Grammar.from_structural_tag, tag(of_schema(CHOICES))),
    "tool": ("algebra_work", 10, Grammar.from_tools, [{"name": "a", "parameters": CHOICES}]),
}


def check(error, field, limit):
    for one in (error, pickle.loads(pickle.dumps(error))):
        assert (one.field, one.limit) == (field, limit) and one.amount > limit
        assert f"`{field}` is {limit:,}, and at least {one.amount:,}" in one.message


@pytest.mark.parametrize(("field", "limit", "make", "source"), SOURCES.values(), ids=SOURCES)
def test_while_compiling(field, limit, make, source):
    with pytest.raises(gk.LimitError) as caught:
        make(source, limits=Limits(**{field: limit}))
    check(caught.value, field, limit)


def test_in_a_file_and_its_neighbour(tmp_path):
    (tmp_path / "a.json").write_text('{"$ref": "b.json"}')
    (tmp_path / "b.json").write_text(json.dumps({"const": "b" * 99}))
    (tmp_path / "deep.yaml").write_text("not: " + "[" * 2000 + "]" * 2000)
    for name, field, limit in [("a.json", "source_size", 50), ("deep.yaml", "nesting", 500)]:
        with pytest.raises(gk.LimitError) as caught:
            Grammar.from_file(tmp_path / name, limits=Limits(**{field: limit}))
        check(caught.value, field, limit)


def test_while_matching():
    grammar = Grammar.from_ebnf(
        'root ::= "a" root "b" | "a" root "c" | "a" "a"? root "d" | "e"', limits=Limits(threads=1)
    )
    matcher = gk.compile(grammar, gk.Vocabulary([b"a", b"b", b"c", b"d", b"e", None], 5)).matcher()
    assert not matcher.accept_text("aaaa")
    check(matcher.error, "threads", 1)


def test_a_bound_that_no_field_sets():
    with pytest.raises(gk.LimitError, match="nested too deeply") as caught:
        Grammar.from_json_schema('{"not":' * 10**5 + "{}" + "}" * 10**5, limits=Limits(nesting=10**6))
    assert (caught.value.field, caught.value.limit, caught.value.amount) == (None, None, None)


def test_the_parts_of_a_grammar_share_one_meter():
    def fits(parts, work):
        try:
            return bool(
                Grammar.from_structural_tag(
                    tag(*(of_schema(CHOICES | {"title": str(n)}) for n in range(parts))),
                    limits=Limits(algebra_work=work),
                )
            )
        except gk.LimitError:
            return False

    enough = next(work for work in (2**n for n in range(20)) if fits(1, work))
    assert not fits(3, enough) and fits(3, 3 * enough)
