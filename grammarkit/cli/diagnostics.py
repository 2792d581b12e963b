"""A finding about a file, and how it is shown:

greet.ebnf:1:10: error: the rule `greting` is not defined
  |
1 | root ::= greting "!"
  |          ^^^^^^^
  = hint: did you mean `greeting`?
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Literal, NamedTuple, TextIO

from grammarkit.cli.terminal import styled, visible, width
from grammarkit.errors import Position

# Characters shown on each side of the place, since a minified schema is one long line.
_CONTEXT = 70
_WORD = re.compile(r'"(?:[^"\\]|\\.)*"|[\w$][\w$-]*|.?')


class Status(IntEnum):
    FINE = 0
    AT_FAULT = 1
    """The grammar or the text is at fault."""
    USAGE = 2
    """Wrong usage, or a file that cannot be read."""
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class Diagnostic(NamedTuple):
    file: str
    message: str
    severity: Literal["error", "warning"] = "error"
    position: Position | None = None
    line: str | None = None
    """The line of the file that holds `position`."""
    pointer: str | None = None
    notes: tuple[str, ...] = ()
    hint: str | None = None

    def write(self, stream: TextIO) -> None:
        place = (
            self.file if self.position is None else f"{self.file}:{self.position.line}:{self.position.column}"
        )
        severity = styled(f"{self.severity}:", self.severity, stream)
        print(styled(visible(place) + ":", "bold", stream), severity, visible(self.message), file=stream)
        margin = " "
        if self.position is not None and self.line is not None:
            number = str(self.position.line)
            margin *= len(number)
            excerpt, carets = _excerpt(self.line, self.position.column - 1)
            print(styled(f"{margin} |", "margin", stream), file=stream)
            print(styled(f"{number} |", "margin", stream), excerpt, file=stream)
            print(styled(f"{margin} |", "margin", stream), styled(carets, self.severity, stream), file=stream)
        for remark in (
            self.pointer and f"at {self.pointer}",
            *self.notes,
            self.hint and f"hint: {self.hint}",
        ):
            if remark:
                print(styled(f"{margin} =", "margin", stream), visible(remark), file=stream)
        print(file=stream)

    def as_json(self) -> dict[str, Any]:
        line, column = self.position or (None, None)
        return {
            "file": self.file,
            "line": line,
            "column": column,
            "pointer": self.pointer,
            "severity": self.severity,
            "message": self.message,
            "hint": self.hint,
        }


def _excerpt(line: str, index: int) -> tuple[str, str]:
    """The part of a line around `index`, and carets under the word that begins there."""
    before = ("..." if index > _CONTEXT else "") + line[max(0, index - _CONTEXT) : index]
    after = line[index : index + _CONTEXT] + ("..." if len(line) > index + _CONTEXT else "")
    word = _WORD.findall(after)[0]
    before, word, after = (visible(part.replace("\t", "    ")) for part in (before, word, after))
    return before + after, " " * width(before) + "^" * max(1, width(word))


class Failure(Exception):
    """Ends a command, or the work of `check` on one file."""

    def __init__(self, status: Status, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(status, diagnostics)
        self.status = status
        self.diagnostics = diagnostics


def usage_error(message: str, hint: str | None = None, file: str = "grammarkit") -> Failure:
    return Failure(Status.USAGE, [Diagnostic(file, message, hint=hint)])
