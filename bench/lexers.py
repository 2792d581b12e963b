"""Real Lark grammars as their own LALR parsers read them.

check    Seeded walks through the masks, half of them with at most 20 tokens to spare, must parse with the
         grammar's own parser. Each real text that it parses must be accepted.
speed    Replays those texts beside llguidance and GLRMask.
spider   The built-in `select`, alone and limited to each database, must take 95% of Spider's dev queries.
"""

import argparse
import random
import re
import sys
from collections import Counter

import numpy as np

import grammarkit as gk
from bench import replay
from bench.data import llama_vocabulary
from bench.real_grammars import GRAMMARS, spider_rows
from bench.report import over, print_table
from tests.syntax.lalr import parses, walks, words_of

PEERS = ["llguidance", "glrmask"]
# The peers have no priorities and no lazy counts, so these are written out.
_FOR_PEERS = {
    r"(?m)^([?!]?\w+)\.\d+ *:": r"\1:",
    re.escape(r"[\s\S]*?\*\/"): r"([^*]|\\*+[^*\\/])*\\*+\\/",
    r"/([\"`])\.\*\?\1/": r"/\1[^\1\\n]*\1/",
    r"\)\*\?/": r")*/",
}


def check(grammars, options):
    _, vocabulary = llama_vocabulary()
    rows, faults = [], 0
    for name, real in grammars.items():
        grammar, parser, counts = real.grammar(), real.own_parser(), Counter()
        compiled = gk.compile(grammar, vocabulary)
        for text, has_budget in walks(compiled, options.walks, random.Random(0), words_of(real.source())):
            counts[has_budget] += (is_valid := parses(parser, text))
            if not is_valid:
                print(f"{name}: its parser rejects {text!r}", file=sys.stderr)
        texts = list(real.texts(options.texts, options.characters))
        taken = sum(map(grammar.accepts, texts))
        faults += options.walks - counts.total() + len(texts) - taken
        half = options.walks // 2
        valid = [f"{counts[False]} of {options.walks - half}", f"{counts[True]} of {half}"]
        rows.append([name, *valid, f"{taken} of {len(texts)}"])
    print_table(["Grammar", "Walks that parse", "With a tight budget", "Real texts accepted"], rows)
    return faults


def spider(_, options):
    rows, databases = (spider_rows(options.texts or ".", name) for name in ("dev.json", "tables.json"))
    if not rows or not databases:
        sys.exit("Spider's dev.json and tables.json must be below the folder of --texts")
    plain, counts = gk.Grammar.builtin("select"), Counter()
    for database in databases:
        if queries := [row["query"] for row in rows if row["db_id"] == database["db_id"]]:
            tables = {
                table: [column for owner, column in database["column_names_original"] if owner == number]
                for number, table in enumerate(database["table_names_original"])
            }
            counts["select"] += sum(map(plain.accepts, queries))
            counts["from_database"] += sum(map(gk.Grammar.from_database(tables).accepts, queries))
    table = [[name, f"{count} of {len(rows)}", f"{count / len(rows):.1%}"] for name, count in counts.items()]
    print_table(["Grammar", "Queries accepted", "Share"], table)
    return min(counts.values()) < 0.95 * len(rows)


def speed(grammars, options):
    """Each engine starts in a new process. A peer is compared on the steps that it got through."""
    rows = []
    for name, real in grammars.items():
        texts = [(text, True) for text in real.texts(options.texts, options.characters)]
        if not texts:
            continue
        ours = _run("grammarkit", {"text": real.source(), **real.options}, texts, 60, options.runs)
        rows.append([name, "grammarkit", *_figures(ours, ours)])
        source = real.source()
        for pattern, plain in _FOR_PEERS.items():
            source = re.sub(pattern, plain, source)
        for peer in PEERS if real.start == "start" and not real.indenter and real.lexer != "basic" else []:
            rows.append(["", peer, *_figures(_run(peer, source, texts, options.seconds, options.runs), ours)])
    header = [
        "Grammar",
        "Engine",
        "Texts taken",
        "Steps",
        "Mean, µs",
        "Slowest, µs",
        "First mask, ms",
        "Peak MB",
    ]
    print_table(header, rows)


def _run(engine, source, texts, seconds, runs):
    """Each step's least time. Every run starts cold, so that takes out only the machine's own pauses."""
    outcomes = []
    for _ in range(runs):
        outcomes += replay.run(engine, [replay.Job("", "lark", source, texts)], seconds).outcomes
        if outcomes[-1].failure:
            return outcomes[-1]
    steps = [np.min(times, axis=0) for times in zip(*(outcome.steps for outcome in outcomes), strict=True)]
    return outcomes[0]._replace(first=min(outcome.first for outcome in outcomes), steps=steps)


def _figures(outcome, ours):
    if outcome.failure:
        return [outcome.failure.split(":")[0], *[""] * 5]
    steps = np.concatenate(outcome.steps)
    same = np.concatenate([own[: len(theirs)] for own, theirs in zip(ours.steps, outcome.steps, strict=True)])
    pairs = [
        (steps.mean(), same.mean()),
        (steps.max(), same.max()),
        (outcome.first / 1000, ours.first / 1000),
    ]
    times = [theirs if outcome is ours else over(theirs, own) for theirs, own in pairs]
    return [
        f"{sum(outcome.verdicts)} of {len(outcome.verdicts)}",
        len(steps),
        *times,
        outcome.peak_bytes >> 20,
    ]


def main(arguments=None):
    tasks = {"check": check, "speed": speed, "spider": spider}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--texts", help="the folder of real texts; see bench/real_grammars.py")
    parser.add_argument("--only", nargs="+", choices=GRAMMARS, default=GRAMMARS, metavar="GRAMMAR")
    parser.add_argument("--walks", type=int, default=1000, help="for each grammar; half have a budget")
    parser.add_argument("--characters", type=int, default=50_000, help="of real text for each grammar")
    parser.add_argument("--seconds", type=int, default=30, help="that a peer gets for a grammar")
    parser.add_argument("--runs", type=int, default=2, help="of each engine, for the speed")
    options = parser.parse_args(arguments)
    grammars = {name: GRAMMARS[name] for name in options.only if GRAMMARS[name].source()}
    if options.task != "spider" and (missing := [name for name in options.only if name not in grammars]):
        print(f"Not installed: {', '.join(missing)}\n")
    sys.exit(bool(tasks[options.task](grammars, options)))


if __name__ == "__main__":
    main()
