"""A program written against a release keeps working. Add a record for each release; never change one."""

import copy
import json
from pathlib import Path

import pytest

from tests.compatibility.interface import describe

RECORDS = sorted((Path(__file__).parents[1] / "data" / "interfaces").glob("*.json"))
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def breaks(old, new):
    """The entries of a record that a later one does not honour."""
    for title in ("names", "entry points", "built-in grammars"):
        yield from set(old[title]) - set(new[title])
    for title, honours in {
        "signatures": takes_the_same_calls,
        "bases": lambda was, now: set(was) <= set(now),
        "tuples": lambda was, now: was == now,  # People unpack them.
        "flags": is_the_same_flag,
        "settings": lambda was, now: was.items() <= now.items(),
    }.items():
        for name, was in old[title].items():
            if name not in new[title] or not honours(was, new[title][name]):
                yield name
    commands = {name.split()[0] for name in old["flags"]}
    for name, flag in new["flags"].items():
        if flag["required"] and name not in old["flags"] and name.split()[0] in commands:
            yield name


def takes_the_same_calls(was, now):
    positional = [parameter for parameter in was if parameter[1] in BY_POSITION]
    added = [parameter for parameter in now if parameter not in was]
    return (
        now[: len(positional)] == positional
        and all(parameter in now for parameter in was)
        and all(default is not None or kind.startswith("VAR_") for _, kind, default in added)
    )


def is_the_same_flag(was, now):
    keeps_choices = now["choices"] is None or set(was["choices"] or [None]) <= set(now["choices"])
    return keeps_choices and {**was, "choices": None} == {**now, "choices": None}


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.stem)
def test_a_release_is_honoured(path):
    assert list(breaks(read(path), json.loads(json.dumps(describe())))) == []


EBNF = "grammarkit.Grammar.from_ebnf"
BREAKS = {
    "a name goes": ("names", None, lambda names: names.remove("grammarkit.compile")),
    "a default changes": ("signatures", EBNF, lambda parameters: parameters[1].__setitem__(2, "'start'")),
    "parameters swap": ("signatures", EBNF, lambda parameters: parameters.reverse()),
    "a parameter goes": ("signatures", EBNF, lambda parameters: parameters.pop()),
    "one must be given": (
        "signatures",
        EBNF,
        lambda parameters: parameters.append(["x", "KEYWORD_ONLY", None]),
    ),
    "a base goes": ("bases", "grammarkit.GrammarError", lambda bases: bases.remove("ValueError")),
    "a tuple grows": ("tuples", "grammarkit.ToolCall", lambda fields: fields.append("id")),
    "a flag goes": ("flags", None, lambda flags: flags.pop("check --strict")),
    "a flag's default changes": ("flags", "sample -n", lambda flag: flag.update(default=2)),
    "a choice goes": ("flags", "check --whitespace", lambda flag: flag["choices"].pop()),
    "a setting's default changes": ("settings", "key_order", lambda values: values.update({"": "'any'"})),
}


@pytest.mark.parametrize(("title", "name", "change"), BREAKS.values(), ids=BREAKS)
def test_a_break_is_noticed(title, name, change):
    old = read(RECORDS[0])
    new = copy.deepcopy(old)
    change(new[title] if name is None else new[title][name])
    assert len(list(breaks(old, new))) == 1
