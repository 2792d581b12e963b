"""Each built-in grammar against the program that would consume its texts."""

import ast
import csv
import io
import json
import keyword
import random
import sqlite3
from contextlib import closing

import jsonschema
import pytest

from grammarkit import Grammar
from grammarkit.files.builtin import builtin_paths

SCHEMAS = [name for name, path in builtin_paths().items() if path.suffix == ".json"]


def samples(name, count=300, **options):
    grammar = Grammar.builtin(name, **options)
    texts = [grammar.sample(seed) for seed in range(count)]
    assert len(set(texts)) > count // 4
    return texts


def sqlite_syntax_error(query):
    """SQLite parses a statement before it asks the authorizer, and only then looks up its names."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.set_authorizer(lambda *_: sqlite3.SQLITE_DENY)
        with pytest.raises(sqlite3.DatabaseError) as caught:
            database.execute(query)
    return None if str(caught.value) == "not authorized" else str(caught.value)


@pytest.mark.parametrize("name", builtin_paths())
def test_no_warnings(name):
    assert Grammar.builtin(name).warnings == []


@pytest.mark.parametrize("name", SCHEMAS)
def test_samples_of_a_schema_validate(name):
    schema = json.loads(builtin_paths()[name].read_text())
    validator = jsonschema.Draft202012Validator(schema, format_checker=jsonschema.FormatChecker())
    for text in samples(name, 200):
        validator.validate(json.loads(text))


def test_json_agrees_with_the_json_module_on_samples_and_on_damaged_ones():
    grammar, chance = Grammar.builtin("json"), random.Random(0)
    for text in samples("json"):
        assert grammar.accepts(json.dumps(json.loads(text), indent=2).replace("Infinity", "0"))
        index = chance.randrange(len(text))
        damaged = text[:index] + chance.choice(["", *'{}[],:"\\0-e. ']) + text[index + 1 :]
        try:
            json.loads(damaged)
        except ValueError:
            assert not grammar.accepts(damaged), damaged
        else:
            assert grammar.accepts(damaged), damaged


def test_sqlite_parses_every_sample():
    assert "syntax error" in sqlite_syntax_error("SELECT a FROM WHERE")
    # A sample of the whole is often spent before it reaches the later clauses.
    queries = samples("sql") + [f"SELECT * {text}" for text in samples("sql", 100, start="from")]
    queries += [f"SELECT f() {text}" for text in samples("sql", 50, start="window")]
    for query in queries:
        error = sqlite_syntax_error(query)
        assert error is None or error.startswith("duplicate WITH table name"), query


def test_no_keyword_passes_for_a_name_where_sqlite_refuses_it():
    grammar = Grammar.builtin("sql")
    words = """abort add all alter and as asc autoincrement between by case cast check collate commit
        constraint create cross current current_time default deferrable delete desc distinct drop else end
        escape except exists filter first following foreign from full glob group groups having in index
        indexed inner insert intersect into is isnull join key left like limit match materialized natural not
        nothing notnull null nulls offset on or order outer over partition primary raise range recursive
        references regexp returning right rows select set table then to transaction union unique update using
        values when where window with"""
    forms = [
        "SELECT {0} FROM {0}",
        "SELECT a {0} FROM t {0}",
        "SELECT {0}(a)",
        "WITH {0} AS (SELECT 1) SELECT 1",
    ]
    for query in (form.format(word.title()) for word in words.split() for form in forms):
        assert not grammar.accepts(query) or sqlite_syntax_error(query) is None, query


def test_arithmetic_samples_are_arithmetic_to_python():
    allowed = (
        ast.Expression,
        ast.BinOp,
        ast.UnaryOp,
        ast.Constant,
        ast.Add,
        ast.Sub,
        ast.Mult,
        ast.Div,
        ast.USub,
    )
    for text in samples("arithmetic"):
        assert all(isinstance(node, allowed) for node in ast.walk(ast.parse(text, mode="eval"))), text


def test_python_parses_every_sample():
    grammar = Grammar.builtin("python")
    for text in samples("python"):
        assert isinstance(ast.parse(text, mode="eval"), ast.Expression)
    for word in keyword.kwlist:
        assert not grammar.accepts(f"a.{word}") and grammar.accepts(f"a.{word}_")


def test_csv_samples_are_read_and_what_csv_writes_is_accepted():
    grammar = Grammar.builtin("csv")
    for text in samples("csv"):
        rows = list(csv.reader(io.StringIO(text, newline=""), strict=True))
        assert rows and all(rows), text
        written = io.StringIO()
        csv.writer(written).writerows(rows)
        assert grammar.accepts(written.getvalue())


@pytest.mark.parametrize(
    ("name", "text", "valid"),
    [
        ("sql", "SELECT * FROM users", True),
        (
            "sql",
            "select name, count(*) as n from users u where u.age >= 18 group by name having n > 1;",
            True,
        ),
        ("sql", "SELECT a.id\nFROM a\n  LEFT JOIN b ON a.id = b.a_id\nORDER BY a.id DESC LIMIT 10", True),
        ("sql", "SELECT selection FROM orders WHERE id IN (SELECT id FROM t) AND note LIKE 'it''s%'", True),
        ("sql", "WITH t AS (SELECT 1 AS x) SELECT rank() OVER (ORDER BY x) FROM t", True),
        ("sql", "SELECT CASE WHEN a IS NOT NULL THEN -1 ELSE CAST(b AS decimal(4, 2)) END", True),
        ("sql", "SELECT 1--1", False),
        ("sql", "SELECT FROM users", False),
        ("sql", "SELECT 1; DROP TABLE users", False),
        ("python", "[x ** 2 for x in range(10) if x % 2 == 0]", True),
        ("python", "sorted(d.items(), key=lambda kv: -kv[1])[:3] if d else {'a': None}", True),
        ("python", "f(a=1, 2)", False),
        ("python", "x = 1", False),
        ("arithmetic", "-(1.5 + 2) * 3", True),
        ("arithmetic", "01", False),
        ("csv", 'a,"b ""c""",\r\n1,2,3\r\n', True),
        ("csv", 'a,b"c', False),
    ],
)
def test_texts_that_people_write(name, text, valid):
    assert Grammar.builtin(name).accepts(text) == valid
