"""Plain subschemas skip the normal form, and must come to the same grammar."""

from unittest import mock

from hypothesis import given, settings
from hypothesis import strategies as st

import grammarkit as gk
from grammarkit.options import SchemaOptions
from grammarkit.schema.lowering.document import Document, _prelude
from tests.schema.made import SIMPLE_VALUES
from tests.schema.support import faults, grammar, walks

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
        of(["array"], items=inner, minItems=counts, maxItems=counts),
        of(["string"], minLength=counts, maxLength=counts, maxLenght=counts),
        of(["string", "null"], enum=st.lists(names | st.none(), max_size=3)),
    )


def result(schema, key_order):
    try:
        return grammar(schema, key_order=key_order)
    except gk.GrammarError as error:
        if "no JSON value satisfies" in error.message:
            assert all(faults(schema, value) for value in SIMPLE_VALUES)
        else:
            assert all(
                fault.message.endswith(("integer, not -1", "integer, not True")) for fault in error.errors
            )
        return sorted(map(str, error.errors))


def general_path_only():
    return mock.patch("grammarkit.schema.lowering.document.lower_plain", return_value=None)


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
    assert sorted(short.warnings) == sorted(general.warnings)
    assert list(walks(short, 4, steps=20)) == list(walks(general, 4, steps=20))
    if "maxLenght" not in str(schema):  # Once that is dropped, "any object" may be left, which is a rule.
        assert_one_expression(schema, SchemaOptions(key_order=key_order))


def assert_one_expression(schema, options):
    """In one pool, equal structures have equal indexes."""
    short = Document(schema, gk.Limits(), options, None).build()
    prelude = _prelude(options.whitespace, options.key_order)._replace(pool=short.pool)
    with general_path_only():
        assert Document(schema, gk.Limits(), options, None, prelude).build().root == short.root


def test_a_plain_schema_needs_no_algebra():
    tags = {"type": "array", "items": {"enum": ["a"]}, "maxItems": 3}
    fields = {"name": {"type": "string", "maxLength": 9}, "tags": tags, "next": {"$ref": "#"}}
    grammar(True)
    with mock.patch("grammarkit.schema.lowering.document.Normaliser", side_effect=AssertionError):
        built = grammar({"type": "object", "properties": fields, "required": ["name"]})
    assert built.accepts('{"name": "", "next": {"name": "", "tags": ["a"]}}')
