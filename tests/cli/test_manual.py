"""The terminal sessions in the manual print what it shows."""

import re
import shlex
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).parents[2] / "docs").glob("*.md"))
SESSIONS = [
    session
    for page in PAGES
    for session in re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: re.search(r"grammarkit (\w+)", session)[1])
def test_session(cli, write, session):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.MULTILINE):
        program, *arguments = shlex.split(command)
        if program == "cat":
            write(*arguments, shown)
            continue
        _, out, err = cli(*arguments)
        if "cannot load the tokenizer" in err:
            pytest.skip(err.strip())
        assert out.strip() == shown.strip()
