"""Grammars in llguidance's dialect, beside llguidance: the first mask, and the mean and slowest step."""

import argparse

import numpy as np

from bench import replay
from bench.report import over, print_table
from tests.stress_inputs import names, prose

EDITS = r"""
start: "begin\n" edit+ "end"
edit: ("add " | "change ") /[^\n]+/ "\n" line*
line: ("+" | "-" | " ") /.*/ "\n"
"""
CALLS = r"""
start: call* TEXT
call: head %json {"type": "object", "properties": {"city": {"type": "string"}}} "</call>"
head[lazy]: TEXT "<call>"
TEXT: /(?s:.*)/
"""
THINKING = r"""
start: "<think>" TEXT* closed TEXT
closed[lazy]: /(?s:.*)<\/think>/
TEXT: /(?s:.+)/ & ~/(?s:.*)<\/?think>(?s:.*)/
"""
QUERIES = r"""
start: select ";"
select: "SELECT" sum ("AS" NAME)? ("," sum ("AS" NAME)?)* "FROM" NAME ("WHERE" test)? ("LIMIT" INT)?
test: "NOT"? comparison (("AND" | "OR") "NOT"? comparison)*
comparison: sum ("=" | "<" | "<=" | ">" | ">=") sum | sum "IN" "(" select ")"
sum: value (("+" | "-" | "*") value)*
value: NAME ("(" sum ")")? | NUMBER | /'[^']*'/ | "(" sum ")"
NAME: /[^\W\d]\w*/
%import common (INT, NUMBER, WS)
%ignore WS
%ignore /--[^\n]*/
"""
FIELDS = ["title", "author", "year", "topic", "pages", "place", "price", "notes"]
PERMUTATION = 'start: rest::0\nrest::_: "." %if is_ones([0:8])\n' + "".join(
    f'  | "{field}: " /[^\\n]+/ "\\n" rest::set_bit({bit}) %if bit_clear({bit})\n'
    for bit, field in enumerate(FIELDS)
)
QUERY = (
    "SELECT name, round(total * (1 + rate)) AS {} FROM orders WHERE total >= 100.5 AND NOT city = 'San Remo' "
    "OR id IN (SELECT id FROM returns WHERE days < 30) LIMIT 10;"
)


def jobs():
    writers = {
        "edits": (EDITS, lambda word: f"begin\nchange {word}.py\n-{prose(60)}\n+{prose(80)}\n \nend"),
        "tool calls": (CALLS, lambda word: f'{prose(150)}<call>{{"city": "{word}"}}</call>{prose(60)}'),
        "thinking": (THINKING, lambda word: f"<think>{prose(300)}</think>{word}: {prose(100)}"),
        "queries": (QUERIES, QUERY.format),
        "permutation": (PERMUTATION, lambda word: "".join(f"{f}: {word}\n" for f in sorted(FIELDS)) + "."),
    }
    for name, (source, write) in writers.items():
        yield replay.Job(name, "llguidance", source, [(write(word), True) for word in names(8)])


def figures(outcome):
    if isinstance(outcome.mean_step, str):
        return [outcome.mean_step] * 3
    return [outcome.first, outcome.mean_step, np.concatenate(outcome.steps).max()]


def main(arguments=None):
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    work = list(jobs())
    runs = [run.outcomes for run in replay.run_in_turns(["grammarkit", "llguidance"], work, 120)]
    rows = []
    for job, ours, theirs in zip(work, *runs, strict=True):
        pairs = zip(figures(ours), figures(theirs), strict=True)
        rows.append([job.name, *(cell for own, peer in pairs for cell in (own, over(peer, own)))])
    titles = [title for what in ("first mask", "mean step", "slowest") for title in (what, "llguidance")]
    print_table(["µs", *titles], rows)


if __name__ == "__main__":
    main()
