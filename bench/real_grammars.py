"""Lark grammars that others wrote, read from their packages, and real texts for them.

    pip install --no-deps syncode python-hcl2 cel-python vyper pddl

The texts are looked for by suffix below one folder, and those of Python in its standard library:

    git clone https://github.com/taoyds/spider                     SQL, in dev.json and tables.json
    git clone https://github.com/TheAlgorithms/Java                Java
    git clone https://github.com/mmcgrana/gobyexample              Go
    git clone https://github.com/amplify-education/python-hcl2     HCL
"""

import json
import random
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import lark
from lark.indenter import PythonIndenter

import grammarkit as gk
from tests.syntax.lalr import parses

_LONGEST_TEXT = 20_000


class SyncodeIndenter(PythonIndenter):
    NL_type, tab_len = "_NL", 4


class Real(NamedTuple):
    package: str
    path: str
    suffix: str | None = None
    start: str = "start"
    lexer: str = "contextual"
    indenter: type | None = None
    postlexer: str | None = None
    """One that its package runs, and that is code. Outputs must parse with it, and texts parse without it."""

    @property
    def options(self):
        """Those that lark and grammarkit share."""
        return {"start": self.start, "lexer": self.lexer, "postlex": self.indenter and self.indenter()}

    def source(self):
        """`None` if the package is not installed. It is not imported."""
        spec = find_spec(self.package)
        return spec and (Path(spec.origin).parent / self.path).read_text(encoding="utf-8")

    def grammar(self):
        return gk.Grammar.from_lark(self.source(), **self.options)

    def parser(self):
        return lark.Lark(self.source(), parser="lalr", **self.options)

    def own_parser(self):
        if self.postlexer is None:
            return self.parser()
        return lark.Lark(self.source(), parser="lalr", postlex=resolve_name(self.postlexer)())

    def texts(self, folder, characters):
        """A seeded sample of the real texts that its own parser takes, of about so many characters in all."""
        parser, texts = self.parser(), sorted(set(_texts(self.suffix, folder)))
        random.Random(0).shuffle(texts)
        for text in texts:
            if characters > 0 and 0 < len(text) <= _LONGEST_TEXT and parses(parser, text):
                characters -= len(text)
                yield text


def _texts(suffix, folder):
    if suffix == ".py":
        paths = Path(sysconfig.get_path("stdlib")).glob("*.py")
    elif suffix is None or folder is None:
        return []
    elif suffix == ".sql":
        return [row["query"] for row in spider_rows(folder, "dev.json")]
    else:
        paths = Path(folder).rglob(f"*{suffix}")
    texts = [path.read_text(encoding="utf-8") for path in paths]
    # The grammar of Go has no place for a comment before `package`.
    return [text[text.find("\npackage ") + 1 :] for text in texts] if suffix == ".go" else texts


def spider_rows(folder, name):
    return next((json.loads(path.read_bytes()) for path in sorted(Path(folder).rglob(name))), [])


_SYNCODE = "parsers/grammars/{}.lark".format
GRAMMARS = {
    "SQL": Real("syncode", _SYNCODE("sql"), ".sql"),
    "SQL, basic lexer": Real("syncode", _SYNCODE("sql"), ".sql", lexer="basic"),
    "Java": Real("syncode", _SYNCODE("java"), ".java"),
    "Go": Real("syncode", _SYNCODE("go"), ".go"),
    "C": Real("syncode", _SYNCODE("c")),
    "Prover9": Real("syncode", _SYNCODE("prover9")),
    "Python (SynCode)": Real("syncode", _SYNCODE("python"), ".py", indenter=SyncodeIndenter),
    "Python (lark)": Real("lark", "grammars/python.lark", ".py", "file_input", indenter=PythonIndenter),
    "Lark": Real("lark", "grammars/lark.lark", ".lark"),
    "HCL": Real("hcl2", "hcl2.lark", ".tf", postlexer="hcl2.postlexer:PostLexer"),
    "CEL": Real("celpy", "cel.lark", start="expr"),
    "Vyper": Real("vyper", "ast/grammar.lark", start="module", indenter=PythonIndenter),
    "PDDL": Real("pddl", "parser/grammar.lark", start="domain"),
}
