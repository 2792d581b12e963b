"""The inputs of tests/cliff_inputs.py, at their usual size and at ten times that."""

import argparse
import re

import numpy as np

from bench import replay
from bench.report import over, print_table
from tests.cliff_inputs import CLIFFS


def slowest_step(outcome):
    return "" if isinstance(outcome.mean_step, str) else np.concatenate(outcome.steps).max() / 1000


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run the inputs whose names match it")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--llama", type=int, choices=[3, 4], default=3, help="the vocabulary")
    parser.add_argument("--peers", nargs="*", default=["llguidance"], help="these have no budget")
    parser.add_argument("--seconds", type=float, default=30, help="time limit for one input")
    options = parser.parse_args(arguments)
    for scale in options.scales:
        jobs = [
            replay.job_of(name, make(scale))
            for name, make in CLIFFS.items()
            if re.search(options.pattern, name)
        ]
        # Our cache is shared between grammars, so each of our jobs starts in a new process.
        ours = replay.run("grammarkit", jobs, options.seconds, options.llama, apart=True).outcomes
        peers = [replay.run(name, jobs, options.seconds, options.llama).outcomes for name in options.peers]
        print_table(
            [f"{scale}×", "first mask, ms", "peak, MB", "slowest step, ms", "mean step, µs", *options.peers],
            [
                [job.name, own.first / 1000, own.peak_bytes / 1e6, slowest_step(own), own.mean_step]
                + [over(other.mean_step, own.mean_step) for other in others]
                for job, own, *others in zip(jobs, ours, *peers, strict=True)
            ],
        )


if __name__ == "__main__":
    main()
