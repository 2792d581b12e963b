"""The manual's examples run, its links lead somewhere, and its reference is whole."""

import dataclasses
import re
from pathlib import Path

import pytest

import grammarkit as gk

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def read(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    blocks = re.findall(r"^(<!-- not run.*\n)?```python\n((?s:.*?))^```", read(page), re.MULTILINE)
    return [code for excuse, code in blocks if not excuse]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {"__name__": __name__}
    for code in examples(page):
        exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"^ *```.*?^ *```|`[^`\n]*`", "", read(page), flags=re.DOTALL | re.MULTILINE)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_reference_has_every_public_name():
    names = set(gk.__all__)
    for kind in (gk.Grammar, gk.CompiledGrammar, gk.Vocabulary, gk.Matcher):
        names |= {name for name in dir(kind) if not name.startswith("_")}
    assert names - set(re.findall(r"\w+", read(ROOT / "docs" / "api.md"))) == set()


def test_the_limits_page_has_every_limit_with_its_default():
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+) \|", read(ROOT / "docs" / "limits.md"), re.MULTILINE)
    assert {name: int(value.replace(",", "")) for name, value in rows} == dataclasses.asdict(gk.Limits())
