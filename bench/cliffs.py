"""The inputs on which engines slow down, at their usual size and at ten times that."""

import argparse

from bench import replay
from bench.report import over, print_table
from tests import stress_inputs as inputs
from tests.stress_inputs import STRING, Case, names, prose, schema

# The usual size of each, and how to make it.
CLIFFS = {
    "maxLength": (500, lambda size: schema({**STRING, "maxLength": size}, prose(size))),
    "`\\w{1,n}`": (500, lambda size: Case("regex", rf"\w{{1,{size}}}", "snake_name" * (size // 10))),
    "pattern and length": (
        500,
        lambda size: schema({**STRING, "pattern": "^[A-Za-z .]+$", "maxLength": size}, prose(size)),
    ),
    "enum values": (1000, lambda size: schema(inputs.array({"enum": names(size)}), names(50))),
    "optional properties": (1000, inputs.optional_properties),
    "bytes of output": (5000, lambda size: schema(inputs.array(STRING), [prose(96)] * (size // 100))),
    "depth": (200, inputs.recursive_arrays),
}


def jobs(scale):
    return [
        replay.job_of(f"{name}, {size * scale:,}", make(size * scale))
        for name, (size, make) in CLIFFS.items()
    ]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llama", type=int, nargs="+", choices=[3, 4], default=[3, 4], help="vocabularies")
    parser.add_argument("--peers", nargs="*", default=["llguidance", "xgrammar"])
    parser.add_argument("--seconds", type=float, default=20, help="time limit for one input")
    options = parser.parse_args(arguments)
    work = [job for pair in zip(jobs(1), jobs(10), strict=True) for job in pair]
    for version in options.llama:
        # Our cache is shared between grammars, so each of our jobs starts in a new process.
        ours = replay.run("grammarkit", work, options.seconds, version, apart=True).outcomes
        peers = [replay.run(name, work, options.seconds, version).outcomes for name in options.peers]
        print_table(
            [f"Llama {version}", "first mask, ms", "peak, MB", "mean step, µs", *options.peers],
            [
                [job.name, own.first / 1000, own.peak_bytes / 1e6, own.mean_step]
                + [over(other.mean_step, own.mean_step) for other in others]
                for job, own, *others in zip(work, ours, *peers, strict=True)
            ],
        )


if __name__ == "__main__":
    main()
