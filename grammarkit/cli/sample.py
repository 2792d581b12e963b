"""`grammarkit sample`: random valid texts."""

import json
import sys
from argparse import Namespace

from grammarkit.cli.diagnostics import Status
from grammarkit.cli.inputs import blaming, build_grammar, open_one_grammar, warn_if_relaxed
from grammarkit.cli.terminal import as_output


def run(arguments: Namespace) -> Status:
    places = open_one_grammar(arguments)
    arguments.whitespace = arguments.whitespace or "spaced"  # A JSON sample then takes one line.
    grammar = build_grammar(places, arguments)
    warn_if_relaxed(places, grammar, arguments)
    seeds = (None if arguments.seed is None else arguments.seed + index for index in range(arguments.n))
    with blaming(places):
        if arguments.format == "json":
            print(json.dumps([grammar.sample(seed) for seed in seeds], indent=2))
        else:
            for seed in seeds:
                print(as_output(grammar.sample(seed), sys.stdout))
    return Status.FINE
