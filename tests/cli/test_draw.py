import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

from grammarkit.files.builtin import builtin_paths

MARKUP = "</text><script>alert(1)</script>]]>&amp;"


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

    def labels(name):
        assert cli("draw", name, "-o", "out.SVG") == (0, "", "")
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
