"""The command line and `from_file` know a notation by its suffix, a flag or its syntax."""

import pytest

from grammarkit import Grammar
from tests.syntax.test_standards import SAMPLES

GREEDY = 'start: "a" "b"\n%ignore " "\n'
SPECIAL = 'start: "=" %json {"type": "boolean"} ~"x" | p::0 <t>\np::_: "a" %if true\n'


@pytest.mark.parametrize("notation", SAMPLES)
def test_a_standard_by_suffix_flag_or_looks(cli, write, notation):
    text, accept, _ = SAMPLES[notation]
    assert Grammar.from_file(write(f"g.{notation}", text)).accepts(accept[0])
    expected = cli("sample", f"g.{notation}", "--seed", "1")
    assert expected.status == 0
    assert cli("sample", write("g.ebnf", text), "--seed", "1", "--notation", notation) == expected
    assert cli("sample", write("g.txt", text), "--seed", "1", "--kind", notation) == expected
    assert cli("sample", "-", "--seed", "1", stdin=text.encode()) == expected
    assert f"pass --notation {notation}" in cli("check", "g.ebnf").out
    assert "<svg" in cli("draw", f"g.{notation}").out


def test_llguidance_by_its_syntax(cli, write):
    assert cli("match", write("g.lark", SPECIAL), "-", stdin=b"=true").status == 0
    assert cli("check", "-", stdin=SPECIAL.encode()).status == 0
    assert "%json" in cli("draw", "g.lark").out
    assert "pass --dialect llguidance" in cli("check", "g.lark", "--dialect", "lark").out


def test_llguidance_by_a_flag(cli, write):
    assert cli("match", write("g.lark", GREEDY), "-", stdin=b" ab").status == 0
    assert cli("match", "g.lark", "-", "--dialect", "llguidance", stdin=b" ab").status == 1
    assert not Grammar.from_file("g.lark", dialect="llguidance").accepts(" ab")
    assert not Grammar.from_file("g.lark", "llguidance").accepts(" ab")


def test_the_image_of_a_disc_in_a_folder_is_no_grammar(cli, write):
    write("all/disc.iso", b"\xff\0")
    write("all/a.isoebnf", 'a = "x";')
    write("all/b.bnf", "b ::= 'x'")
    assert cli("check", "all").out == "Checked 2 files: ok\n"
