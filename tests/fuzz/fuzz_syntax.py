"""Fuzzes a reader: any text must compile or raise `GrammarError`, and a grammar must accept its own sample.

    pip install atheris
    pip install . -C cmake.define.GRAMMARKIT_VALIDATE=ON    # the core then checks its invariants
    python -m tests.fuzz.fuzz_syntax KIND CORPUS_FOLDER -max_total_time=600

KIND is regex, ebnf, w3c, iso, abnf, lark, lalr or llguidance. An empty folder is seeded from the tests.
"""

import json
import sys
import warnings
from functools import partial
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["grammarkit"]):
    import grammarkit.expressions.sample
    import grammarkit.llguidance
    import grammarkit.syntax.ebnf.standards
    import grammarkit.syntax.lark

from tests.syntax import support
from tests.syntax.test_lark_lalr import ROWS, PythonIndenter
from tests.syntax.test_llguidance import CASES
from tests.syntax.test_standards import SAMPLES

READERS = {
    **support.READERS,
    "lalr": partial(support.READERS["lark"], lexer="contextual", postlex=PythonIndenter()),
}
LIMITS = grammarkit.Limits(source_size=2000, nodes=50_000, states=1000, threads=2000, step_work=200_000)
MORE_SEEDS = {
    "regex": [r"(?i)(?>a|\p{Lu}b*+)(?<=\b.)(?x: \u{41} [^\W\d-] )(?m:$)\N{DIGIT ONE}"],
    "ebnf": [
        'root ::= TagDispatch(("<a>", x), excludes=("b",)) | x\nx ::= "c"',
        'root[lazy, max_chars=3] ::= Regex("a+", flags="i")',
        'root ::= Substring("a", "b") | !<[1-3]> | Token(1) | TokenTagDispatch((1, root)) (= "a")',
    ],
    "lark": [
        'start: t{A, "a".."c"}\nt{x, y}: x~2..3 y\n'
        'A: /a\\b/i | "b"\n%extend A: "c"\n%ignore /#.*/\n%declare B'
    ],
    "lalr": [row["source"] for row in ROWS.values()],
    "llguidance": [text for text, _, _ in CASES.values()],
    **{notation: [text, *text.strip().split("\n")] for notation, (text, _, _) in SAMPLES.items()},
}


def seed(kind, folder):
    lines = (Path(__file__).parents[1] / "data" / "cases.jsonl").read_bytes().splitlines()
    sources = [row["source"] for row in map(json.loads, lines) if row["kind"] == kind] + MORE_SEEDS[kind]
    for number, source in enumerate(sources):
        (folder / f"seed-{number}").write_bytes(source.encode())


def check(kind, data):
    try:
        grammar = READERS[kind](data.decode(errors="replace"), limits=LIMITS)
        sample = grammar.sample(0)
        assert grammar.accepts(sample) or "\ufffd" in sample, sample  # A grammar may ask for invalid UTF-8.
    except grammarkit.GrammarError as error:
        assert len(str(error)) < 500


def main():
    kind, folder = sys.argv.pop(1), Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    if not any(folder.iterdir()):
        seed(kind, folder)
    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, lambda data: check(kind, data))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
