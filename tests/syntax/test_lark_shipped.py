"""The built-in `python3` and `select`, against Python's own parser and SQLite."""

import ast
import inspect
import json.decoder
import os
import pickle
import random
import re
import sqlite3
import textwrap
import warnings
from contextlib import closing

import pytest

import grammarkit as gk
from grammarkit import Grammar
from grammarkit.files.builtin import builtin_path
from grammarkit.files.database import names_in
from tests.cli.test_builtin import sqlite_syntax_error
from tests.syntax.lalr import code_vocabulary, walks, words_of
from tests.syntax.support import assert_verdicts, refusal

WALKS = 100 * int(os.environ.get("GRAMMARKIT_THOROUGH", "1"))


def outputs(grammar, source):
    compiled = gk.compile(grammar, code_vocabulary(source))
    texts = [text for text, _ in walks(compiled, WALKS, random.Random(0), words_of(source))]
    return texts + [grammar.sample(seed) for seed in range(WALKS // 4)]


@pytest.fixture(scope="module")
def python():
    return Grammar.builtin("python3")


def is_python(text):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(text)
    except SyntaxError:
        return False
    return True


def test_python_parses_every_walk_but_for_f_strings(python):
    texts = outputs(python, builtin_path("python3").read_text(encoding="utf-8"))
    assert [
        text for text in texts if not is_python(text) and not re.search(r"(?i)\b(r?f|fr)['\"]", text)
    ] == []


def test_python_takes_real_modules(python):
    assert_verdicts(python, map(inspect.getsource, [json.decoder, textwrap, random]), [])


@pytest.mark.parametrize(
    "text",
    [
        *[
            "a, (b, *c), [d.e] = f = 1",
            "a, f() = 1",
            "(*a)",
            "(a, b) += 1",
            "x: int = 1",
            "del a[0], b.c",
            "del f()",
        ],
        *["f(a, *b, c=1, *d, **e, g=2)", "f(a=1, b)", "f(**a, *b)", "f(x for x in y)", "f(x for x in y, 1)"],
        *[
            "lambda a, /, b=1, *, c: 0",
            "lambda a=1, b: 0",
            "lambda *: 0",
            "lambda a=1, /, b: 0",
            "lambda *, **k: 0",
        ],
        *[
            "if a:\n  b\nelse:\n    c",
            " a",
            "if a:\n  b\n c\n",
            "x = (1,\n# note\n2)",
            "x = 1 + \\\n  2",
            "x.if",
        ],
        *["1_0.5e3j", "012", "1_", "0or 1", "1..real", "'a' b'b'", "'\\x1'", "b'é'", "''''a'''", "'a\nb'"],
        *["x = 1\n# the end", "x = 1  # the end", "x = (  # the end", "b'''a\n'b'''", "b'''é'''"],
        *["match x:\n case [a, *_] | {1: b, **c} | P(d, e=1) as f if g: pass\n", "match = 1", "try: a\nb\n"],
    ],
)
def test_python_agrees_on_its_hard_rules(python, text):
    assert python.accepts(text) == is_python(text)


def syntax_errors(queries):
    """SQLite finds a few other faults while it parses, such as a repeated name after WITH."""
    errors = {query: sqlite_syntax_error(query) or "" for query in queries}
    return {query: error for query, error in errors.items() if re.search("syntax|token|incomplete", error)}


def test_sqlite_parses_every_walk():
    source = builtin_path("select").read_text(encoding="utf-8")
    assert syntax_errors(outputs(Grammar.builtin("select"), source)) == {}


def test_no_name_joins_the_number_or_column_before_it():
    """To SQLite, every character beyond ASCII is a letter."""
    plain, limited = Grammar.builtin("select"), Grammar.from_database({"t": ["a"]})
    for letter in map(chr, range(0x80, 0x250)):
        assert not plain.accepts(f"select 1{letter}") and not limited.accepts(f"select a{letter} from t")


ODD = [
    "order",
    "first",
    "a b",
    'say "hi"',
    "x]`y",
    "'; DROP TABLE pet; --",
    "%ignore /./",
    "größe",
    "1st",
    "a\nb",
    "(?i)",
]


@pytest.fixture
def database(tmp_path):
    path = tmp_path / "a #1?.db"
    with closing(sqlite3.connect(path)) as connection:
        columns = ", ".join('"' + name.replace('"', '""') + '"' for name in ODD)
        connection.executescript(f"""
            CREATE TABLE pet (id, Name, owner);
            CREATE TABLE owner (id, name);
            CREATE TABLE "odd one" ({columns});
            CREATE VIEW cats AS SELECT id AS cat FROM pet;
        """)
        yield path, connection


def test_a_database_limits_tables_and_columns(database):
    path, connection = database
    queries = [
        'SELECT p.name, count(*) AS n FROM Pet p JOIN owner ON p.owner = owner.id WHERE p.NAME = "Rex"',
        "SELECT cat FROM `cats` WHERE [cat] IN (SELECT id FROM pet) ORDER BY 1 LIMIT 3;",
        "SELECT größe, first FROM [odd one] ORDER BY first NULLS FIRST",
        "WITH cte AS (SELECT id FROM pet) SELECT cte.id FROM cte JOIN owner ON cte.id = owner.id",
        *('SELECT "' + name.replace('"', '""') + '" FROM "odd one"' for name in ODD),
    ]
    for query in queries:
        connection.execute(query)
    wrong = ["SELECT age FROM pet", "SELECT id FROM pets", "SELECT id FROM name", "SELECT cats FROM pet"]
    wrong += [
        'SELECT "age" FROM pet',
        "SELECT id FROM cte",
        "SELECT idFROM pet",
        "SELECTid FROM pet",
        "SELECT order FROM pet",
        "SELECT a b FROM pet",
        "SELECT grÖße FROM pet",
    ]
    grammar = Grammar.from_database(path)
    assert_verdicts(grammar, queries, wrong)
    assert names_in(str(path)) == names_in(connection)
    source = builtin_path("select").read_text(encoding="utf-8") + '"pet" "owner" "id" "name"'
    assert syntax_errors(outputs(grammar, source)) == {}


def test_a_database_of_200_tables_with_30_columns_each():
    rng = random.Random(0)

    def name():
        return "".join(rng.choices("abcdefghijklmnopqrstuvwxyz_", k=14))

    tables = {name(): [name() for _ in range(30)] for _ in range(200)}
    table, (column, *_) = tables.popitem()
    grammar = Grammar.from_database({table: [column], **tables})
    queries = [f'SELECT {column.upper()} FROM "{table}"'], [f"SELECT {column}s FROM {table}"]
    assert_verdicts(grammar, *queries)


def test_a_database_may_be_a_dict_and_its_faults_are_named(tmp_path):
    grammar = pickle.loads(pickle.dumps(Grammar.from_database({"t": ["a"]})))
    assert_verdicts(grammar, ["select a from t"], ["select t from a"])
    assert "must be a list" in refusal(Grammar.from_database, {"t": "a"}).message
    assert "no table" in refusal(Grammar.from_database, {}).message
    (tmp_path / "notes.txt").write_text("no database" * 20)
    assert "not a database" in refusal(Grammar.from_database, tmp_path / "notes.txt").message
    with pytest.raises(FileNotFoundError):
        Grammar.from_database(tmp_path / "missing.db")
    assert not (tmp_path / "missing.db").exists()
