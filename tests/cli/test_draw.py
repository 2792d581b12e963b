import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from grammarkit.files.builtin import builtin_paths

MARKUP = "</text><script>alert(1)</script>]]>&amp;"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
INTEGER = {"type": "integer"}
CLOSED = {"type": "object", "additionalProperties": False}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def labels(cli):
    """The texts of a grammar's SVG image, which must be well-formed and link only within itself."""

    def labels(name, *flags):
        assert cli("draw", name, *flags, "-o", "out.SVG") == (0, "", "")
        image = ElementTree.parse("out.SVG")
        links = {link.get("{http://www.w3.org/1999/xlink}href") for link in image.iterfind(".//{*}a")}
        assert links <= {f"#{group.get('id')}" for group in image.iterfind(".//{*}g")}
        return [text.text for text in image.iterfind(".//{*}text")]

    return labels


@pytest.mark.parametrize("name", builtin_paths())
def test_every_builtin_grammar_is_drawn(labels, name):
    assert labels(name)[0] in ("root", "start")


def test_rules_texts_classes_and_counts(labels, write):
    write("a.ebnf", 'root ::= "a " (b | "\\n"){2,5}\nb ::= [x-z]* ""')
    assert sorted(labels("a.ebnf")) == sorted(["root", "a␣", "b", "\\n", "2 to 5 times", "b", "[x-z]"])


def test_a_regex_with_a_look_ahead(labels, write):
    assert sorted(labels(write("a.regex", r"(?!0)\d+"))) == sorted(["pattern", "0", "not followed by", r"\d"])


def test_a_recursive_schema_with_its_constraints(labels, write):
    schema = {"type": "array", "items": {"anyOf": [{"$ref": "#"}, {"type": "integer", "minimum": 1}]}}
    drawn = labels(write("a.json", json.dumps(schema)))
    assert sorted(drawn) == sorted(["root", "[", "root", "integer", "minimum 1", ",", "]"])


@pytest.fixture
def drawn(labels, write):
    """The texts in the picture of a schema or a tag, but for the name of its root and JSON's punctuation."""

    def drawn(source, *flags):
        return set(labels(write("a.json", json.dumps(source)), *flags)) - {"root", *"{}[],:"}

    return drawn


@pytest.mark.parametrize(
    ("schema", "texts"),
    [
        ({"allOf": [{**INTEGER, "minimum": 1}, {"maximum": 5}]}, {"integer", "minimum 1, maximum 5"}),
        ({"enum": [1, 2, "a"], "not": {"const": 2}}, {"1", '"a"'}),
        ({"$ref": "#n", "$defs": {"a": {"$anchor": "n", "const": [7]}}}, {"[7]"}),
        (
            {"$schema": DRAFT_7, "$ref": "#/definitions/a", "minimum": 1, "definitions": {"a": INTEGER}},
            {"integer"},
        ),
        ({"$schema": DRAFT_7, "type": "array", "prefixItems": [INTEGER]}, {"array"}),
        ({**INTEGER, "nullable": True, "maxLenght": 3}, {"integer", "null"}),
        ({"maxLength": 3}, {"any value but a string", "string", "maxLength 3"}),
        ({"type": "number", "multipleOf": 0.01}, {"number", "multipleOf 0.01"}),
        ({"type": "array", "contains": INTEGER}, {"any value", "contains at least 1 of integer"}),
        (
            {**CLOSED, "patternProperties": {"^x": INTEGER}, "properties": {"gone": False}},
            {"other key", "pattern ^x", "integer"},
        ),
        (
            {**CLOSED, "properties": {"a": INTEGER, "b": INTEGER}, "dependentRequired": {"a": ["b"]}},
            {'"a"', '"b"', "integer", "with the keys 'a' and 'b' or not 'a'"},
        ),
        (
            {
                "type": "array",
                "maxItems": 0,
                "items": {"$ref": "#/items/$defs/a", "$defs": {"a": {"not": {"$ref": "#/items"}}}},
            },
            {"maxItems 0"},
        ),
    ],
)
def test_a_schema_is_drawn_as_it_is_compiled(drawn, schema, texts):
    assert drawn(schema) == texts


def test_other_documents_are_drawn(drawn, write):
    write("near.json", '{"const": "near"}')
    flags = ["--resource", "urn:far=" + write("far.json", '{"const": "far"}')]
    schema = {"type": "array", "prefixItems": [{"$ref": "near.json"}, {"$ref": "urn:far"}], "items": False}
    assert drawn(schema, *flags) == {"near.json", '"near"', "urn:far", '"far"'}


def test_the_options_are_drawn(drawn):
    schema = {"type": "object", "allOf": [{"properties": {"a": INTEGER}}, {"properties": {"b": INTEGER}}]}
    members = {'"a"', '"b"', "integer"}
    assert drawn(schema) == members | {"other key", "any value"}
    assert drawn(schema, "--no-extra-keys", "--key-order", "any") == members | {"in any order"}
    assert drawn({"type": "string", "pattern": r"(a+)\1"}, "--unsupported", "warn") == {"string"}


def test_a_definition_is_drawn_once(labels, write):
    colour = {"$ref": "#/$defs/colour"}
    schema = {"properties": {"a": colour, "b": colour}, "$defs": {"colour": {"enum": ["red"]}}}
    texts = labels(write("a.json", json.dumps(schema)))
    assert (texts.count("colour"), texts.count('"red"')) == (3, 1)


def test_shared_parts_do_not_multiply(labels, write):
    rows = [
        {"type": "array", "prefixItems": [{"$ref": f"#/rows/{n + 1}"}] * 8, "items": False} for n in range(9)
    ]
    assert len(labels(write("a.json", json.dumps({"$ref": "#/rows/0", "rows": [*rows, INTEGER]})))) < 500


def test_definitions_in_a_union_keep_their_names_and_enums_their_order(labels, write):
    schema = {
        "type": "array",
        "items": {"anyOf": [{"$ref": "#/$defs/Level"}, {"$ref": "#/$defs/Pet"}, {"type": "null"}]},
        "$defs": {
            "Level": {"enum": ["low", "medium", "high"]},
            "Pet": {"type": "object", "properties": {"age": INTEGER}},
        },
    }
    drawn = labels(write("a.json", json.dumps(schema)))
    assert drawn.count("Level") == drawn.count("Pet") == 2  # a use, and the heading of its rule
    assert [label for label in drawn if label in ('"low"', '"medium"', '"high"')] == [
        '"low"',
        '"medium"',
        '"high"',
    ]


def test_a_source_too_deep_to_copy_is_drawn(labels, write):
    assert '"a"' in labels(write("a.json", '{"properties": {"a": ' * 400 + "true" + "}}" * 400))


@pytest.mark.parametrize(
    ("form", "texts"),
    [
        ({"min": 2, "max": 3, "content": {"value": "a"}}, {"a", "2 to 3 times"}),
        ({"type": "any_text", "value": "ignored"}, {"any_text"}),
        ({"type": "qwen_xml_parameter", "json_schema": {"const": {}}}, {"qwen_xml", "{}"}),
        (
            {"json_schema": {"type": "object", "properties": {"a": INTEGER}}, "any_order": True},
            {"json", '"a"', "integer", "in any order"},
        ),
        (
            {
                "separator": ";",
                "tags": [{"begin": {"token": 7}, "content": {"pattern": "a+"}, "end": ["x", "y"]}],
            },
            {"7", "a+", "x", "y", ";"},
        ),
    ],
)
def test_a_format_is_drawn_as_the_type_that_it_is_read_as(drawn, form, texts):
    assert drawn({"type": "structural_tag", "format": form}) == texts


def test_a_structural_tag(labels, write):
    tag = {"structures": [{"begin": "<a>", "schema": {"const": 1}, "end": "</a>"}], "triggers": ["<a"]}
    assert set(labels(write("a.json", json.dumps(tag)))) == {"root", "free text", "<a>", "json", "</a>", "1"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ebnf", f'root ::= "{MARKUP}\\x00"'),
        ("a.lark", f'start: "{MARKUP}"'),
        ("a&lt;.json", json.dumps({"properties": {MARKUP: {"properties": {}, "format": MARKUP}}})),
    ],
)
def test_the_text_of_a_grammar_stays_text(cli, labels, write, name, content):
    assert any(MARKUP in label for label in labels(write(name, content)))
    assert cli("draw", name, "-o", "out.html").status == 0
    html = Path("out.html").read_text(encoding="utf-8")
    assert html == cli("draw", name).out
    page = Page(html)
    assert "script" not in page.tags and name in page.texts and any(MARKUP in text for text in page.texts)


def test_what_is_too_wide_or_deep_for_a_picture_is_cut_short(labels, write):
    assert "... and 900 more" in labels(write("a.json", json.dumps({"enum": list(range(1000))})))
    assert "..." in labels(write("a.regex", "(a|b" * 400 + ")" * 400))
