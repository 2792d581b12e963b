"""The built-in `select` grammar, limited to the tables and columns of one database."""

from __future__ import annotations

import os
import re
import sqlite3
import string
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path

from grammarkit.core import EMPTY, Expr, Pool
from grammarkit.errors import GrammarError
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import spend
from grammarkit.files.builtin import builtin_path
from grammarkit.limits import Limits
from grammarkit.syntax.lark import build_lark

_NAMES = r"""
    SELECT name FROM (SELECT name, type FROM sqlite_master UNION SELECT name, type FROM sqlite_temp_master)
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
"""
_BARE = re.compile("(?![0-9$])[A-Za-z0-9_$µÀ-힣]+")  # as the grammar's `NAME`
_COST_OF_CHARACTER = 3
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

# A table that `WITH` makes has a fixed name, since no grammar can carry another to where it is used.
# SQLite reads a double-quoted word that names no column as a string, and many queries count on that.
_OVERRIDES = """
%declare TABLE COLUMN CTE
%override start: (query | "with"i CTE "as"i "(" query ")" compound{table_or_cte}) ";"?
%override query: compound{table}
%override table: TABLE
%override column: COLUMN
%override compared: sum | DOUBLE_QUOTED
table_or_cte: TABLE | CTE
"""


def names_in(database: object) -> tuple[list[str], list[str]]:
    """Those of its tables and of its columns. SQLite ignores the case of ASCII letters only."""
    schema = _checked(database if isinstance(database, Mapping) else _read(database))
    tables = {name.translate(_ASCII_LOWER) for name in schema}
    columns = {name.translate(_ASCII_LOWER) for names in schema.values() for name in names}
    if not columns:
        raise GrammarError("the database has no table with a column")
    return sorted(tables), sorted(columns)


def build_select(tables: Sequence[str], columns: Sequence[str], limits: Limits) -> Built:
    """No name becomes part of the grammar's text."""
    text = builtin_path("select").read_text(encoding="utf-8")
    usable = re.findall(r'"(\w+)"i', text.partition("\nname:")[2])
    reserved = {*re.findall(r'"(\w+)"i', text), *re.findall(r"(?<=[(|])[a-z]+(?=[|)])", text)} - {*usable}
    cte = next(name for name in ("cte" + "_" * n for n in count()) if name not in tables)
    kinds = {"TABLE": tables, "COLUMN": columns, "CTE": [cte]}
    beside = {kind: partial(_identifiers, names, reserved) for kind, names in kinds.items()}
    built = build_lark(text + _OVERRIDES, "start", limits, lexer="basic", beside=beside)
    return built._replace(warnings=())  # Those of rules that the overrides leave unused.


def _identifiers(names: Sequence[str], reserved: Collection[str], pool: Pool) -> tuple[Expr, Expr]:
    """The names in every case and quoting, and what may not follow them."""
    spend(_COST_OF_CHARACTER * sum(map(len, names)))
    capitals = {letter: pool.literal(letter.upper().encode()) for letter in string.ascii_lowercase}

    def one_of(texts: Iterable[str]) -> Expr:
        return pool.prefix_tree([(text, EMPTY) for text in texts], capitals)

    options = [one_of(name for name in names if _BARE.fullmatch(name) and name not in reserved)]
    for opener, closer in ('""', "``", "[]"):
        inside = (
            name.replace(closer, 2 * closer) for name in names if opener == closer or closer not in name
        )
        options.append(
            pool.concat([pool.literal(opener.encode()), one_of(inside), pool.literal(closer.encode())])
        )
    joining = [(ord(low), ord(high)) for low, high in ("AZ", "az", "09", "__", "$$", "µµ", "À힣", '""', "``")]
    return pool.alt(options), pool.characters(sorted(joining))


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
