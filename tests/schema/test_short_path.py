"""Plain subschemas skip the normal form, and must come to the same grammar."""

import re
from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

import grammarkit as gk
from grammarkit.options import SchemaOptions
from grammarkit.schema.lowering.document import Document, _prelude
from tests.schema.made import SIMPLE_VALUES
from tests.schema.support import dumps, faults, grammar, refusal, walks

names = st.sampled_from(["a", "b", 'é"'])
counts = st.sampled_from([0, 1, 2, 3, 2.0, -1, True])


def subschemas(inner):
    def of(types, **keywords):
        return st.fixed_dictionaries({}, optional={"type": st.sampled_from(types), **keywords})

    fields, required = st.dictionaries(names, inner), st.lists(names, max_size=3)
    return st.one_of(
        of(
            ["object", ["object", "null"], "integer"],
            properties=fields,
            required=required,
            additionalProperties=inner,
        ),
        st.builds(
            lambda word, branches: {word: branches},
            st.sampled_from(["anyOf", "oneOf", "allOf"]),
            st.lists(inner, min_size=1, max_size=2),
        ),
        of(["array"], items=inner, minItems=counts, maxItems=counts),
        of(["string"], minLength=counts, maxLength=counts, maxLenght=counts),
        of(
            ["integer", ["number", "null"], "string"],
            minimum=counts,
            format=st.sampled_from(["date", "int32"]),
        ),
        of([["string", "null", "boolean"]], pattern=st.just("^a"), const=names, note=st.just({"type": 1})),
        of(["string", "null"], enum=st.lists(names | st.none(), max_size=3)),
    )


def result(schema, key_order):
    try:
        return grammar(schema, key_order=key_order)
    except gk.GrammarError as error:
        if "no JSON value satisfies" in error.message:
            assert all(faults(schema, value) for value in SIMPLE_VALUES)
        else:
            assert all(fault.message.endswith(("integer, not -1", " not True")) for fault in error.errors)
        return sorted(map(str, error.errors))


def general_path_only():
    return mock.patch("grammarkit.schema.lowering.document.allows_short_path", return_value=False)


@settings(max_examples=200)
@given(
    schema=subschemas(st.recursive(st.booleans() | st.just({"type": "integer"}), subschemas, max_leaves=6)),
    key_order=st.sampled_from(["schema", "any"]),
)
def test_both_paths_agree(schema, key_order):
    short = result(schema, key_order)
    with general_path_only():
        general = result(schema, key_order)
    if isinstance(short, list) or isinstance(general, list):
        assert short == general
        return
    if "Of" in str(schema):  # A branch is named and judged by itself, and not only as a part of its union.
        assert all(map(general.accepts, walks(short, 4, steps=20)))
        assert all(map(short.accepts, walks(general, 4, steps=20)))
        return
    assert sorted(short.warnings) == sorted(general.warnings)
    assert list(walks(short, 4, steps=20)) == list(walks(general, 4, steps=20))
    if not re.search(
        "maxLenght|note|int32", str(schema)
    ):  # Without those, "any object" may be left, which is a rule.
        assert_one_expression(schema, SchemaOptions(key_order=key_order))


def assert_one_expression(schema, options):
    """In one pool, equal structures have equal indexes."""
    short = Document(schema, gk.Limits(), options, None).build()
    prelude = _prelude(options.whitespace, options.key_order)._replace(pool=short.pool)
    with general_path_only():
        assert Document(schema, gk.Limits(), options, None, prelude).build().root == short.root


def test_a_plain_schema_needs_no_document():
    tags = {"type": "array", "items": {"$ref": "#/$defs/tag"}, "maxItems": 3, "x-note": 1}
    fields = {"name": {"type": "string", "maxLength": 9}, "tags": tags, "next": {"$ref": "#"}}
    fields["age"] = {"type": "integer", "minimum": 0}
    schema = {"type": "object", "properties": fields, "required": ["name"], "$defs": {"tag": {"enum": ["a"]}}}
    grammar(fields["age"])
    with mock.patch("grammarkit.schema.Document", side_effect=AssertionError):
        built = grammar(schema)
    assert built.accepts('{"name": "", "next": {"name": "", "tags": ["a"], "age": 0}}')
    assert not built.accepts('{"name": "", "age": -1}')


def test_keys_are_spelt_as_json_dumps_does():
    name = "".join(map(chr, range(0x100))) + "\u2028\U0001f600"
    assert grammar({"properties": {name: {"const": name}}, "required": [name]}).accepts(dumps({name: name}))


def test_a_leaf_that_was_relaxed_or_is_only_equal_in_python_is_not_used_again():
    twins = {"type": "string", "pattern": r"^(.)\1$"}
    assert grammar(twins, unsupported="warn").accepts('"ab"')
    refusal(twins, gk.UnsupportedError)
    assert not grammar({"type": "number", "exclusiveMinimum": 1}).accepts("0")
    assert grammar({"type": "number", "exclusiveMinimum": True}).accepts("0")
    for _ in range(2):
        assert grammar({"type": "string", "pattern": "[[:alpha:]]"}).warnings
