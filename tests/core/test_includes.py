"""The core's folders are layers: each includes only from itself and from those before it."""

import re
from pathlib import Path

CORE = Path(__file__).parents[2] / "grammarkit" / "core"
LAYERS = ["base", "expressions", "pushdown", "tokens", "masks", "matching", "logits", "bindings"]
SOURCES = sorted(path.relative_to(CORE) for path in CORE.rglob("*.[ch]pp"))
INCLUDES = [
    (source, bracket, name)
    for source in SOURCES
    for bracket, name in re.findall(r'^\s*#\s*include\s*([<"])(.+?)[>"]', (CORE / source).read_text(), re.M)
]


def test_every_folder_is_a_layer():
    assert {str(source.parent) for source in SOURCES} == set(LAYERS)


def test_the_cores_own_headers_are_quoted_and_named_from_its_root():
    wrong = [
        f"{source}: {name}"
        for source, bracket, name in INCLUDES
        if (bracket == '"') != (Path(name) in SOURCES)
    ]
    assert wrong == []


def test_no_folder_includes_from_a_later_one():
    upward = [
        f"{source}: {name}"
        for source, bracket, name in INCLUDES
        if bracket == '"' and name.split("/")[0] not in LAYERS[: LAYERS.index(source.parts[0]) + 1]
    ]
    assert upward == []


def test_only_the_bindings_know_of_python():
    users = {source.parts[0] for source, _, name in INCLUDES if name.startswith(("nanobind/", "Python.h"))}
    assert users == {"bindings"}
