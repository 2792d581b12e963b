"""Runs every benchmark of docs/performance.md, each in a process of its own."""

import argparse
import subprocess
import sys

from bench.maskbench import PLOTTED


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("data", help="a .jsonl or .jsonl.xz file of rows, or MaskBench's own folder")
    parser.add_argument("--plot", default="latency.png", help="where the latency plot goes")
    options = parser.parse_args()
    commands = [
        [
            "maskbench",
            options.data,
            "--alone",
            "--engines",
            "grammarkit",
            "grammarkit-any-order",
            "llguidance",
        ],
        # These two take seconds to compile a schema, so they get a sample.
        [
            "maskbench",
            options.data,
            "--alone",
            "--limit",
            "400",
            "--plot",
            options.plot,
            "--engines",
            *PLOTTED,
        ],
        *([name] for name in ("grammars", "dialect", "cliffs", "free_text", "batch", "apply", "hook")),
        ["budget", options.data],
        ["tools", options.data],
        ["documents"],
        ["stress"],
        ["waiting"],
        ["long_life"],
    ]
    failed = []
    for number, (name, *arguments) in enumerate(commands, 1):
        print(f"## {name} ({number} of {len(commands)})\n", flush=True)
        if subprocess.run([sys.executable, "-m", f"bench.{name}", *arguments], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
