"""The examples of docs/serving.md that need a host, for the checks here to run as they are printed.

tests/test_manual.py leaves to these checks each example whose heading they pass to a function of this module.
"""

import re
import shlex
from pathlib import Path

_PAGE = (Path(__file__).parents[3] / "docs" / "serving.md").read_text(encoding="utf-8")


def _example(heading):
    section = _PAGE.split(f"## {heading}\n")[1].split("\n##")[0]
    (code,) = re.findall(r"^```\w+\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
    return code


def run(heading):
    """Runs the Python under a heading, and returns its variables."""
    names = {}
    exec(_example(heading), names)
    return names


def command(heading):
    """The environment variables and the words of the command under a heading."""
    variables, words = {}, shlex.split(_example(heading).replace("\\\n", " "))
    while "=" in words[0]:
        name, value = words.pop(0).split("=")
        variables[name] = value
    return variables, words
