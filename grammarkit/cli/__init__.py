"""The `grammarkit` command. Each subcommand is a module with `run(arguments) -> Status`."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from grammarkit.cli.arguments import parse_arguments
from grammarkit.cli.diagnostics import Failure, Status

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = parse_arguments(sys.argv[1:] if argv is None else argv)
    try:
        status: Status = import_module(f"grammarkit.cli.{arguments.command}").run(arguments)
        sys.stdout.flush()
    except Failure as failure:
        for diagnostic in failure.diagnostics:
            diagnostic.write(sys.stderr)
        return failure.status
    except KeyboardInterrupt:
        return Status.INTERRUPTED
    except BrokenPipeError:
        # The reader left, as `head` does. Python would report it again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return Status.BROKEN_PIPE
    return status
