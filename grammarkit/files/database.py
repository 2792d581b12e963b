"""The built-in `select` grammar, limited to the tables and columns of one database."""

from __future__ import annotations

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path

from grammarkit.errors import GrammarError
from grammarkit.files.builtin import builtin_path

_NAMES = r"""
    SELECT name FROM (SELECT name, type FROM sqlite_master UNION SELECT name, type FROM sqlite_temp_master)
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
"""
_WORD = "A-Za-z0-9_$À-힣"  # as in the grammar's `NAME`
_BARE = re.compile(f"(?![0-9$])[{_WORD}]+")
_ASCII_LOWER = str.maketrans({code: code + 32 for code in range(ord("A"), ord("Z") + 1)})

# SQLite reads a double-quoted word that names no column as a string, and many queries count on that.
_OVERRIDES = """
%override query: compound
%override table: {tables}
%override column: {columns}
%override compared: sum | DOUBLE_QUOTED
%extend name: {names}
"""


def select_from(database: object) -> tuple[str, dict[str, re.Pattern[str]]]:
    """The text of the grammar, and its terminals. No name becomes part of the text."""
    schema = _checked(database if isinstance(database, Mapping) else _read(database))
    text = builtin_path("select").read_text(encoding="utf-8")
    keywords = {*re.findall(r'"(\w+)"i', text), *re.findall(r"(?<=[(|])[a-z]+(?=[|)])", text)}
    tables = {name.translate(_ASCII_LOWER) for name in schema}
    columns = {name.translate(_ASCII_LOWER) for names in schema.values() for name in names}
    if not columns:
        raise GrammarError("the database has no table with a column")
    # A lexer gives each word one kind, so a name of both a table and a column is a kind of its own.
    kinds = {"TABLE": tables - columns, "COLUMN": columns - tables, "SHARED": tables & columns}
    terminals = {kind: _pattern(names, keywords) for kind, names in kinds.items() if names}
    overrides = _OVERRIDES.format(
        tables=" | ".join(kind for kind in terminals if kind != "COLUMN"),
        columns=" | ".join(kind for kind in terminals if kind != "TABLE"),
        names=" | ".join(terminals),
    )
    return text + overrides + "".join(f'{kind}.2: "?"\n' for kind in terminals), terminals


def _pattern(names: Iterable[str], keywords: set[str]) -> re.Pattern[str]:
    """SQLite ignores the case of ASCII letters only."""
    spellings = (re.escape(spelling) for name in sorted(names) for spelling in _spellings(name, keywords))
    return re.compile(f'(?ai:{"|".join(spellings)})(?![{_WORD}"`])')


def _spellings(name: str, keywords: set[str]) -> Iterator[str]:
    if _BARE.fullmatch(name) and name not in keywords:
        yield name
    for quote in '"`':
        yield quote + name.replace(quote, 2 * quote) + quote
    if "]" not in name:
        yield f"[{name}]"


def _checked(schema: Mapping[object, object]) -> dict[str, list[str]]:
    checked = {}
    for table, columns in schema.items():
        if isinstance(columns, str | bytes) or not isinstance(columns, Iterable):
            raise GrammarError(f"the columns of {table!r:.100} must be a list, not {type(columns).__name__}")
        name, *others = map(_name, (table, *columns))
        checked[name] = others
    return checked


def _name(name: object) -> str:
    if not isinstance(name, str) or re.search("[\0\ud800-\udfff]", name):
        raise GrammarError(f"{name!r:.100} cannot be the name of a table or a column")
    return name


def _read(database: object) -> dict[object, object]:
    try:
        if isinstance(database, sqlite3.Connection):
            return _schema_of(database)
        if not isinstance(database, str | os.PathLike):
            kind = type(database).__name__
            raise GrammarError(f"a database is an sqlite3 connection, a path or a dict of tables, not {kind}")
        path = Path(database).resolve(strict=True)
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            return _schema_of(connection)
    except sqlite3.Error as error:
        raise GrammarError(f"cannot read the database: {error}") from None


def _schema_of(connection: sqlite3.Connection) -> dict[object, object]:
    with closing(connection.cursor()) as cursor:
        cursor.row_factory = None
        tables = [name for (name,) in cursor.execute(_NAMES)]
        columns = "SELECT name FROM pragma_table_xinfo(?)"
        return {table: [name for (name,) in cursor.execute(columns, (table,))] for table in tables}
