"""Each example of the manual is run by something, its links lead somewhere, and its reference is whole."""

import argparse
import dataclasses
import re
import runpy
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml

import grammarkit as gk
from grammarkit.cli import main
from grammarkit.hosts.adapter.settings import _READERS
from grammarkit.tags.formats import FORMATS
from grammarkit.tags.structural.kinds import KINDS
from tests.cli.test_manual import SESSIONS

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.DOTALL | re.MULTILINE)


def read(path):
    return path.read_text(encoding="utf-8")


def headings(text):
    return re.findall(r"^#+ (.*)", FENCED.sub("", text), re.MULTILINE)


class Example(NamedTuple):
    page: str
    heading: str
    language: str
    code: str


def examples_in(page, text):
    return [Example(page, headings(text[: at.start()])[-1], *at.groups()) for at in FENCED.finditer(text)]


def commands_in(example):
    lines = example.code.replace("\\\n", " ").splitlines()
    return [words for line in lines for part in line.split(" && ") if (words := shlex.split(part, True))]


# The examples that need a host. The live checks read them from the page, by their headings.
LIVE = {
    ("serving.md", heading)
    for path in ROOT.glob("tests/serving/live/*.py")
    for heading in re.findall(r'manual\.\w+\("(.*?)"\)', read(path))
}
EVERY = [example for page in PAGES for example in examples_in(page.name, read(page))]
EXAMPLES = [example for example in EVERY if example[:2] not in LIVE]
COMMANDS = [words for example in EXAMPLES if example.language == "sh" for words in commands_in(example)]
# What a command starts with, if a test below takes it.
OURS, BENCHMARK, INSTALL = "grammarkit ", "python -m bench", "pip install "


def written_in(*languages):
    chosen = [example for example in EXAMPLES if example.language in languages]
    return pytest.mark.parametrize("example", chosen, ids=lambda example: example.page)


def starting_with(start):
    chosen = [words for words in COMMANDS if shlex.join(words).startswith(start)]
    return pytest.mark.parametrize("words", chosen, ids=lambda words: " ".join(words[:3]))


def is_run(example):
    if example.language == "sh":
        in_ci = re.split(r"\n| && | \|\| ", read(ROOT / ".ci" / "run"))
        lines = map(shlex.join, commands_in(example))
        return all(line.startswith((OURS, BENCHMARK, INSTALL)) or line in in_ci for line in lines)
    if example.language == "console":
        programs = set(re.findall(r"^\$ (\S+)", example.code, re.MULTILINE))
        return example.code in SESSIONS and programs <= {"cat", "grammarkit"}
    if example.language == "yaml":
        return example.code.startswith("repos:")
    return example.language in ("python", "ebnf", "lark", "text")  # The last is for pictures.


def test_something_runs_each_example():
    assert [example for example in EXAMPLES if not is_run(example)] == []
    assert sorted(example[:2] for example in EVERY if example not in EXAMPLES) == sorted(LIVE)
    for page in PAGES:
        assert not re.search(r"^[ >]*(```|~~~)", FENCED.sub("", read(page)), re.MULTILINE), page.name


@pytest.mark.parametrize(
    "fenced",
    ["\nprint(1)", "js\nf()", "sh\npytest && make", "console\n$ grammarkit sample json", "yaml\na: 1"],
)
def test_an_example_that_nothing_runs_is_noticed(fenced):
    (example,) = examples_in("new.md", f"# New\n\n```{fenced}\n```\n")
    assert not is_run(example)


@pytest.mark.parametrize("page", sorted({each.page for each in EXAMPLES if each.language == "python"}))
def test_python_runs(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {"__name__": __name__}
    for example in EXAMPLES:
        if (example.page, example.language) == (page, "python"):
            exec(compile(example.code, f"{page}, under {example.heading}", "exec"), names)


@written_in("ebnf", "lark")
def test_grammars_compile(example):
    assert getattr(gk.Grammar, f"from_{example.language}")(example.code).warnings == []


@written_in("yaml")
def test_the_pre_commit_hook_runs(example):
    ((hook,),) = [repository["hooks"] for repository in yaml.safe_load(example.code)["repos"]]
    entries = {each["id"]: each["entry"] for each in yaml.safe_load(read(ROOT / ".pre-commit-hooks.yaml"))}
    _, *arguments = entries[hook["id"]].split()
    assert main([*arguments, *hook.get("args", ()), str(ROOT / "grammars" / "json.ebnf")]) == 0


@starting_with(OURS)
def test_our_commands_run(words, tmp_path, monkeypatch):
    (tmp_path / "grammars").symlink_to(ROOT / "grammars")
    monkeypatch.chdir(tmp_path)
    if "./my-model" in words:
        from tests.generation.support import load_tokenizer, tiny_llama

        tokenizer = load_tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")
        tokenizer.save_pretrained("my-model")
        tiny_llama(len(tokenizer)).save_pretrained("my-model")
    assert main(words[1:]) == 0


@starting_with(BENCHMARK)
def test_benchmarks_take_their_arguments(words, monkeypatch):
    """They need data that is not in the repository, and minutes, so each is stopped once it has read them."""
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        parse(parser, words[3:])
        sys.exit("parsed")

    monkeypatch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
    monkeypatch.syspath_prepend(ROOT)
    monkeypatch.delitem(sys.modules, words[2], raising=False)  # An earlier test may have imported it.
    with pytest.raises(SystemExit, match="parsed"):
        try:
            runpy.run_module(words[2], run_name="__main__")
        except ModuleNotFoundError as error:
            if error.name.startswith(("bench", "grammarkit", "tests")):
                raise
            pytest.skip(f"{error.name} is not installed")


def test_installs_name_our_extras_and_ci_has_the_readme_s_test_command():
    section = read(ROOT / "pyproject.toml").split("[project.optional-dependencies]")[1].split("\n[")[0]
    named = {extra for words in COMMANDS for extra in re.findall(r"\.\[(.*?)\]", " ".join(words))}
    assert set(",".join(named).split(",")) <= set(re.findall(r"^([\w-]+) =", section, re.MULTILINE))
    (command,) = re.findall(r"^pip install.*pytest$", read(ROOT / "README.md"), re.MULTILINE)
    assert command in read(ROOT / ".ci" / "run")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", read(page)))
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            anchors = {
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings(read(target))
            }
            assert anchor in anchors, path


def test_each_page_is_listed_in_the_readme():
    linked = {ROOT / path for path in re.findall(r"\]\(([^)#]*)", read(ROOT / "README.md"))}
    assert set(ROOT.glob("docs/*.md")) - linked == set()


def test_the_architecture_names_files_that_exist():
    paths = re.findall(r"`([\w/]+(?:/|\.pyi?|\.[ch]pp))`", read(ROOT / "docs" / "architecture.md"))
    assert (
        paths
        and [
            path for path in paths if not any(ROOT.glob(f"grammarkit/**/{path.removeprefix('grammarkit/')}"))
        ]
        == []
    )


@pytest.mark.parametrize(
    ("page", "names"),
    [("tools.md", [*FORMATS, *KINDS]), ("serving.md", [name.upper() for name in _READERS])],
    ids=["formats", "settings"],
)
def test_a_page_lists_all(page, names):
    text = read(ROOT / "docs" / page)
    assert [name for name in names if not re.search(rf"`{name}`|GRAMMARKIT_{name}\b", text)] == []


def test_the_reference_has_every_public_name():
    names = set(gk.__all__)
    for kind in (gk.Grammar, gk.CompiledGrammar, gk.Vocabulary, gk.Matcher):
        names |= {name for name in dir(kind) if not name.startswith("_")}
    assert names - set(re.findall(r"\w+", read(ROOT / "docs" / "api.md"))) == set()


def test_the_limits_page_has_every_limit_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+) \|", read(ROOT / "docs" / "limits.md"), re.MULTILINE)
    assert {name: int(value.replace(",", "")) for name, value in rows} == dataclasses.asdict(gk.Limits())
