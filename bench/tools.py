"""How soon a list of tools starts, beside llguidance, and what composition costs. On Llama 3's vocabulary.

    python -m bench.tools [DATA]

The first table goes from a structural tag's JSON text to the first mask. With DATA, a file of MaskBench's
rows, it also has tools whose schemas are its function calls. Times are the CPU's, and medians.
"""

import argparse
import json
import random
import time
from functools import partial
from itertools import count
from statistics import median

import grammarkit as gk
from bench.data import llama_encoding, read_rows
from bench.engines import Grammarkit, Llguidance
from bench.free_text import PROSE, timed
from bench.report import over, print_table

TOOLS, CHANGED = 200, 3
TRIGGER = "<tool_call>"
TYPES = [
    *[{"type": "string"}] * 5,
    {"type": "integer", "minimum": 1, "maximum": 100},
    {"type": "boolean"},
    {"type": "string", "enum": ["open", "closed", "all"]},
    {"type": "array", "items": {"type": "string"}},
]


def made_up(most, number):
    """A schema that no other tool has."""
    rng = random.Random(number)
    described = {"description": "A sentence on what this parameter is for, as tools have."}
    properties = {f"key_{number}_{n}": rng.choice(TYPES) | described for n in range(rng.randint(1, most))}
    return {"type": "object", "properties": properties, "required": list(properties)[:2]}


def from_data(schemas, number):
    schema = schemas[number % len(schemas)]
    return schema | {"properties": schema["properties"] | {f"key_{number}": {"type": "string"}}}


def tag_text(schemas, is_legacy):
    calls = [
        {"begin": f'{TRIGGER}\n{{"name": "tool_{number}", "arguments": ', "end": "}\n</tool_call>"}
        | ({"schema": schema} if is_legacy else {"content": {"type": "json_schema", "json_schema": schema}})
        for number, schema in schemas.items()
    ]
    fields = {"structures": calls} if is_legacy else {"type": "triggered_tags", "tags": calls}
    fields["triggers"] = [TRIGGER]
    return json.dumps({"type": "structural_tag"} | (fields if is_legacy else {"format": fields}))


def our_start(engine, text):
    engine.start(engine.load("structural_tag", text))[0]()


def their_start(engine, text):
    """As vLLM's backend for llguidance does it."""
    from llguidance import StructTag

    tag = json.loads(text)
    calls = tag.get("structures") or tag["format"]["tags"]
    tags = [
        StructTag(
            trigger=TRIGGER,
            begin=call["begin"],
            grammar=call.get("schema") or call["content"]["json_schema"],
            end=call["end"],
        )
        for call in calls
    ]
    matcher = engine.api(engine.tokenizer, StructTag.to_grammar(tags, assume_special=False), log_level=0)
    matcher.unsafe_compute_mask_ptr(engine.mask.ctypes.data, engine.mask.nbytes)
    if matcher.is_error():
        raise ValueError(matcher.get_error())


def milliseconds(job, *arguments):
    start = time.thread_time()
    job(*arguments)
    return (time.thread_time() - start) * 1e3


def starts(engines, schema_of, is_legacy, rounds, numbers):
    """Rows for a list that is all new, and for one in which a few tools have changed."""
    rng, schemas = random.Random(0), {}
    for title, changed, times in (("all new", TOOLS, 3), (f"{CHANGED} changed", CHANGED, rounds)):
        results = []
        for _ in range(times):
            kept = list(schemas.items()) or [None] * TOOLS
            for index in rng.sample(range(TOOLS), changed):
                kept[index] = (number := next(numbers), schema_of(number))
            schemas = dict(kept)
            results.append([milliseconds(start, tag_text(schemas, is_legacy)) for start in engines])
        ours, theirs = map(median, zip(*results, strict=True))
        yield title, ours, over(theirs, ours), min(peer / own for own, peer in results)


def chain(length):
    grammar = gk.Grammar.from_regex("[a-z]+")
    for n in range(length - 1):
        grammar = grammar + f" {n}: " + gk.Grammar.from_regex(f"[0-9]{{1,{n + 1}}}").named(f"n{n}")
    grammar.accepts("")


def step_costs(engine, encoding):
    """Microseconds for a step in each kind of part: alone, and as the middle one of 1,001."""
    G, ids = gk.Grammar, encoding.encode(PROSE * 20)
    parts = {
        "JSON string": (G.from_json_schema(str), '"'),
        "regex": (G.from_regex("[^#]*"), ""),
        "free text": (G.from_text(until="```"), ""),
    }
    others = sum(["a,"] * 499, G.from_regex("a,"))

    def replay(compiled, opening):
        matcher = compiled.matcher()
        assert matcher.accept_text(opening)
        return timed(matcher.fill_bitmask, matcher.accept_token, engine.mask, ids)

    for name, (part, opening) in parts.items():
        alone, inside = (gk.compile(one, engine.vocabulary) for one in (part, others + part + "```" + others))
        rounds = [(replay(alone, opening), replay(inside, "a," * 500 + opening)) for _ in range(30)]
        first, second = map(median, zip(*rounds, strict=True))
        yield name, first, over(second, first)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    encoding, stop_ids = llama_encoding(3)
    engine, peer = Grammarkit(encoding, stop_ids[0]), Llguidance(encoding, stop_ids[0])
    engines = [partial(our_start, engine), partial(their_start, peer)]
    cases = [
        ("up to 9 parameters", partial(made_up, 9), False),
        ("the same, in the legacy shape", partial(made_up, 9), True),
        ("up to 2 parameters", partial(made_up, 2), False),
    ]
    if options.data:
        rows = (row for row in read_rows(options.data, 1500) if row["id"].startswith("Glaive"))
        plain = [
            row["schema"]
            for row in rows
            if "Of" not in (text := json.dumps(row["schema"])) and "depend" not in text
        ]
        cases.append(("MaskBench's functions", partial(from_data, plain), False))
    numbers = count()
    print_table(
        [f"{TOOLS} tools", "", "ms", "llguidance", "least ratio"],
        [
            (name, *row)
            for name, schema_of, is_legacy in cases
            for row in starts(engines, schema_of, is_legacy, options.rounds, numbers)
        ],
    )
    lengths = {length: min(milliseconds(chain, length) for _ in range(2)) for length in (250, 1000, 4000)}
    print_table(["A chain of", "ms", "µs a part"], [(n, ms, ms * 1e3 / n) for n, ms in lengths.items()])
    print_table(["A step in", "µs alone", "among 1,000 parts"], list(step_costs(engine, encoding)))


if __name__ == "__main__":
    main()
