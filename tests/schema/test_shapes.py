"""Shapes cannot change and print readably, and the stages keep to their own work."""

import random
from types import MappingProxyType

import pytest

import grammarkit as gk
from grammarkit.options import SchemaOptions
from grammarkit.schema import normal_form_text, read_schema
from grammarkit.schema.lowering.document import Document
from grammarkit.schema.values.shapes import ANY_VALUE, Arrays, Objects
from tests.schema.made import Maker
from tests.schema.support import grammar

STRING, INTEGER = {"type": "string"}, {"type": "integer"}
LIMITS = gk.Limits()


@pytest.mark.parametrize("shape", ANY_VALUE, ids=repr)
def test_no_field_of_a_shape_can_be_assigned(shape):
    for name in (*shape._fields, "another"):
        with pytest.raises(AttributeError):
            setattr(shape, name, None)


def test_the_properties_of_every_object_are_read_only():
    objects = []
    for seed in range(100):
        root, normaliser = read_schema(Maker(random.Random(seed).randrange).document(), LIMITS)
        objects += [shape for shape in normaliser.normal_form(root) if isinstance(shape, Objects)]
    assert {type(shape.properties) for shape in objects} == {MappingProxyType}
    with pytest.raises(TypeError):
        objects[0].properties["a"] = root


@pytest.mark.parametrize("kind", [Arrays, Objects])
def test_containers_compare_by_identity(kind):
    one, other = kind(), kind()
    assert (one == one, one == other, one != other, len({one, other, one})) == (True, False, True, 2)


@pytest.mark.parametrize(
    ("schema", "lines"),
    [
        (False, ["nothing"]),
        ({"type": ["string", "null"], "maxLength": 3}, ["Literals(['null'])", "Strings(high=3)"]),
        ({"enum": ["b", 2, "a", 1]}, ["Numbers([1, 2])", "Strings(['a', 'b'])"]),
        ({"type": "number", "minimum": 0, "multipleOf": 0.5}, ["Numbers(low=0, step=1/2)"]),
        ({**STRING, "format": "date"}, ["Strings(matched=[Pattern('date', is_format=True)])"]),
        (
            {
                "type": "object",
                "properties": {"name": {"maxLength": 3}, "age": INTEGER},
                "required": ["name"],
            },
            ["Objects({'name': #/properties/name, 'age': integer}, required=['name'])"],
        ),
        ({"type": "array", "items": {"$ref": "#"}}, ["Arrays(rest=#)"]),
        ({"const": [[1]]}, ["Arrays([const [1]], low=1, high=1)"]),
        (
            {"type": "array", "allOf": [{"items": {"minimum": 1}}, {"items": {"type": ["null", "integer"]}}]},
            ["Arrays(rest=(#/allOf/0/items & (integer | null)))"],
        ),
        ({"type": "array", "not": {"items": STRING}}, ["Arrays(low=1, counts=[Count(not string)])"]),
        (
            {"type": "object", "oneOf": [{"required": ["a"]}, {"required": ["b"]}]},
            ["Objects(presence='b' and not 'a' or not 'b' and 'a')"],
        ),
        (
            {"type": "object", "not": {"additionalProperties": STRING}},
            ["Objects(witnesses=[Witness(KeyRule(not string))])"],
        ),
        pytest.param(
            {**INTEGER, "maximum": 10**5000}, ["Numbers(integer=True, high=a very large integer)"], id="huge"
        ),
    ],
)
def test_a_normal_form_prints_what_differs_from_any(schema, lines):
    assert normal_form_text(schema).splitlines() == lines


def test_a_formula_with_many_ways_is_cut_short():
    pairs = [{"anyOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(40)]
    assert normal_form_text({"type": "object", "allOf": pairs}).endswith(" or ...)")


def test_the_text_of_a_faulty_schema_is_refused():
    with pytest.raises(gk.GrammarError, match="#/minLength"):
        normal_form_text({"minLength": -1})


def test_printing_works_nothing_out():
    root, normaliser = read_schema({"type": "array", "items": {"minimum": 1}}, LIMITS)
    assert (repr(root), root.shapes) == ("#", None)
    [shape] = normaliser.normal_form(root)
    assert (repr(shape), shape.rest.shapes) == ("Arrays(rest=#/items)", None)


def test_unknown_keywords_are_reported_when_a_subschema_is_first_read():
    schema = {**STRING, "maxLenght": 3}
    root, normaliser = read_schema(schema, LIMITS)
    assert not normaliser.report.warnings
    assert root.keywords == STRING and len(normaliser.report.warnings) == 1
    assert root.raw is schema and schema == {**STRING, "maxLenght": 3}
    assert grammar({"type": "array", "maxItems": 0, "items": schema}).warnings == []


def test_the_algebra_builds_nothing_in_the_pool_of_the_grammar():
    schema = {
        "enum": ["ab", "b"],
        "allOf": [{"pattern": "^a"}],
        "anyOf": [{"pattern": "b$"}, {"format": "date"}],
    }
    used, fresh = (Document(schema, LIMITS, SchemaOptions(), None) for _ in range(2))
    assert repr(used.normaliser.normal_form(used.root)) == "(Strings(['ab']),)"
    assert used.pool.literal(b"the next node") == fresh.pool.literal(b"the next node")
