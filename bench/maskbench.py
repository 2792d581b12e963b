"""Replays MaskBench through each engine with Llama 3's vocabulary."""

import argparse
import json
import os

import numpy as np

from bench import replay
from bench.data import read_rows
from bench.engines import ENGINES
from bench.report import print_table

COLUMNS = ["first p50", "first p99", "step mean", "step p50", "step p99", "step p99.9", "cold mean"]
PLOTTED = {"grammarkit": "#d1495b", "llguidance": "#00798c", "xgrammar": "#edae49", "glrmask": "#30638e"}


def jobs_of(rows):
    def texts(row):
        return [(json.dumps(test["data"], ensure_ascii=False), test["valid"]) for test in row["tests"]]

    return [replay.Job(row["id"], "json_schema", row["schema"], texts(row)) for row in rows]


def judge(jobs, outcomes):
    """How many schemas pass, and how many let an invalid instance through."""
    passed = leaky = 0
    for job, outcome in zip(jobs, outcomes, strict=True):
        if outcome.failure is None:
            labels = tuple(valid for _, valid in job.texts)
            passed += outcome.verdicts == labels
            leaky += any(
                verdict and not valid for verdict, valid in zip(outcome.verdicts, labels, strict=True)
            )
    return passed, leaky


def samples(outcomes):
    """First-mask times, all steps, and the steps of each schema's first instance."""
    steps = np.concatenate([times for outcome in outcomes for times in outcome.steps])
    cold = np.concatenate([outcome.steps[0] for outcome in outcomes if outcome.steps])
    return np.array([outcome.first for outcome in outcomes]), steps, cold


def summary(first, steps, cold):
    return np.array(
        [*np.percentile(first, [50, 99]), steps.mean(), *np.percentile(steps, [50, 99, 99.9]), cold.mean()]
    )


def slowest(jobs, outcomes):
    """The slowest first mask or refusal and the slowest step, in milliseconds, each with its schema."""
    pairs = list(zip(jobs, outcomes, strict=True))
    first = max((outcome.first / 1000, job.name) for job, outcome in pairs)
    step = max(
        (times.max() / 1000, job.name) for job, outcome in pairs for times in outcome.steps if len(times)
    )
    return *first, *step


def plot(timings, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for column, (axes, title, ticks) in enumerate(
        zip(
            figure.subplots(1, 2),
            ["Compile and first mask", "One step"],
            [[50, 90, 99], [50, 90, 99, 99.9]],
            strict=True,
        )
    ):
        shares = 1 - np.geomspace(0.9, 1 - ticks[-1] / 100, 200)
        for name in filter(timings.__contains__, PLOTTED):
            axes.loglog(
                1 / (1 - shares), np.quantile(timings[name][column], shares), label=name, color=PLOTTED[name]
            )
        axes.set_xticks([100 / (100 - tick) for tick in ticks], [f"p{tick}" for tick in ticks])
        axes.set(title=title, xlabel="percentile", ylabel="microseconds")
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=130)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a .jsonl or .jsonl.xz file of rows, or MaskBench's own folder")
    parser.add_argument("--limit", type=int, help="how many schemas (default: all)")
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=["grammarkit", "llguidance"])
    parser.add_argument("--seconds", type=float, default=20, help="time limit for one schema")
    parser.add_argument(
        "--alone", action="store_true", help="run each engine through the set by itself, not in turns"
    )
    parser.add_argument("--plot", help="write the latency plot to this file")
    parser.add_argument(
        "--baseline", metavar="FOLDER", help="also run the grammarkit that is installed there"
    )
    options = parser.parse_args(arguments)
    if options.baseline:
        options.engines.append(f"grammarkit@{os.path.abspath(options.baseline)}")

    jobs = jobs_of(read_rows(options.data, options.limit))
    groups = [[name] for name in options.engines] if options.alone else [options.engines]
    results = [run for names in groups for run in replay.run_in_turns(names, jobs, options.seconds)]
    runs = dict(zip(options.engines, results, strict=True))
    timed = [
        index for index in range(len(jobs)) if not any(run.outcomes[index].failure for run in runs.values())
    ]
    timings = {name: samples([run.outcomes[index] for index in timed]) for name, run in runs.items()}
    figures = {name: summary(*timing) for name, timing in timings.items()}

    print(f"{len(jobs)} schemas; times in microseconds over the {len(timed)} that every engine compiled\n")
    print_table(
        ["", "pass", "accepts invalid", *COLUMNS, "vocabulary, s", "vocabulary, MB"],
        [
            [name, *judge(jobs, run.outcomes), *figures[name], run.build_seconds, run.build_bytes / 1e6]
            for name, run in runs.items()
        ],
    )
    ours, *others = runs
    print_table(
        [f"time over {ours}'s", *COLUMNS], [[name, *figures[name] / figures[ours]] for name in others]
    )
    print_table(
        ["slowest of all, ms", "first mask", "in", "step", "in"],
        [[name, *slowest(jobs, run.outcomes)] for name, run in runs.items()],
    )
    if options.plot:
        plot(timings, options.plot)


if __name__ == "__main__":
    main()
