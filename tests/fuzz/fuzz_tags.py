"""Fuzzes the readers of structural tags and tools: any input must compile or raise `GrammarError`.

    pip install atheris
    pip install . -C cmake.define.GRAMMARKIT_VALIDATE=ON    # the core then checks its invariants
    python -m tests.fuzz.fuzz_tags -max_total_time=600

Random bytes are seldom JSON, so the bytes choose a valid source and then edits to it.
"""

import copy
import json
import random
import sys

import atheris

with atheris.instrument_imports(include=["grammarkit.tags", "grammarkit.automaton"]):
    import grammarkit.tags.structural.lowering

from grammarkit.tags.structural.kinds import KINDS
from tests.tags.generated import TOKENS, Generator
from tests.tags.shapes import POINT, Toy, envelope, walk

LIMITS = grammarkit.Limits(source_size=20_000, nodes=50_000, states=1000, threads=2000, step_work=500_000)
TOY = Toy(special=["<a>", "[b]"], words=["ab", "<a"])
WORDS = [*KINDS, *(field for kind in KINDS.values() for field in kind.fields), "type", "format", "structures"]
WORDS += ["qwen_xml", "lark", "function", "name", "parameters", "properties", "required", "<a>", "[b]"]
ODD_VALUES = [None, True, False, -1, 0, 2, 2**62, 10**5000, 1.5, "", "\ud800", [], {}, [[]], POINT]
LEGACY = {"structures": [{"begin": "<a>", "schema": POINT, "end": "[b]"}], "triggers": ["<a"]}
TOOLS = {
    "tools": [{"type": "function", "function": {"name": "a", "parameters": POINT}}, {"name": "b"}],
    "format": "mistral",
    "tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [{"name": "a"}]},
    "parallel": True,
}


def containers(value):
    found = [value]
    for container in found:
        parts = container.values() if isinstance(container, dict) else container
        found += [part for part in parts if isinstance(part, dict | list)]
    return found


def edited(source, choices):
    source = json.loads(json.dumps(source))
    for _ in range(choices.ConsumeIntInRange(0, 4)):
        places = containers(source)
        values = [choices.PickValueInList(options) for options in (ODD_VALUES, WORDS, places)]
        value = copy.deepcopy(choices.PickValueInList([*values, choices.ConsumeUnicode(6)]))
        place = choices.PickValueInList(places)
        if isinstance(place, dict):
            place[choices.PickValueInList([*place, choices.PickValueInList(WORDS)])] = value
        else:
            start = choices.ConsumeIntInRange(0, len(place))
            place[start : start + choices.ConsumeIntInRange(0, 1)] = [value]
    return source


def grammar_of(choices):
    kind = choices.PickValueInList(["text", "tokens", "legacy", "tools", "raw"])
    if kind == "raw":
        return grammarkit.Grammar.from_structural_tag(choices.ConsumeUnicode(200), limits=LIMITS)
    if kind == "tools":
        arguments = edited(TOOLS, choices)
        return grammarkit.Grammar.from_tools(*(arguments[name] for name in TOOLS), limits=LIMITS)
    rng = random.Random(choices.ConsumeUInt(2))
    generator = Generator(rng, by_token=kind == "tokens", schemas=True, name_token=TOKENS.index)
    source = LEGACY if kind == "legacy" else envelope(generator.format(depth=2)[0])
    return grammarkit.Grammar.from_structural_tag(edited(source, choices), limits=LIMITS)


def check(data):
    try:
        compiled = grammarkit.compile(grammar_of(atheris.FuzzedDataProvider(data)), TOY.vocabulary)
        if compiled.min_tokens < 100:
            walk(compiled, random.Random(0), compiled.min_tokens + 5)
    except grammarkit.GrammarError as error:
        assert len(str(error)) < 600


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
