"""The hard and the absurd inputs of tests/stress_inputs.py, each in a new process that may take 4 GB."""

import argparse

from bench import replay
from bench.report import print_table
from tests.stress_inputs import CASES


def is_within_bounds(job, outcome):
    if not job.texts:
        refused_cleanly = any(
            f"refused: {kind}Error" in str(outcome.failure) for kind in ("Grammar", "Limit")
        )
        return outcome.first < 2e6 and (outcome.failure is None or refused_cleanly)
    step = outcome.mean_step
    return not isinstance(step, str) and outcome.first < 1e6 and step < 1e3 and outcome.peak_bytes < 500e6


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the inputs to run (default: all)")
    parser.add_argument("--engine", default="grammarkit")
    options = parser.parse_args(arguments)
    jobs = [replay.job_of(name, CASES[name]()) for name in options.names or CASES]
    outcomes = replay.run(options.engine, jobs, 20, apart=True).outcomes
    print_table(
        ["", "first mask or error, ms", "mean step, µs", "peak, MB", "within bounds"],
        [
            [
                job.name,
                outcome.first / 1000,
                outcome.mean_step if job.texts else (outcome.failure or "a mask")[:90],
                outcome.peak_bytes / 1e6,
                "yes" if is_within_bounds(job, outcome) else "NO",
            ]
            for job, outcome in zip(jobs, outcomes, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
