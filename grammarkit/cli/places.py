"""From the library's locations to lines of a file."""

from __future__ import annotations

import os
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Literal

from grammarkit.cli.diagnostics import Diagnostic
from grammarkit.errors import GrammarError, GrammarWarning, Position
from grammarkit.files import GrammarFile, read_neighbour
from grammarkit.files.python_file import offset_in_python
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.pointers import Steps, as_pointer, steps_of

Finding = GrammarError | GrammarWarning

_NEAR = 200  # characters on each side of a place, since a minified file is one line
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\xa0\xad\u2000-\u200b\u202f\u2060\u3000\ufeff]")

# The library's advice names keyword arguments; here each is a flag.
_FLAGS = (
    (r"limits=grammarkit\.Limits\((\w+)=\.\.\.\)", r"--limit \1=N"),
    (r"`?\b(unsupported|whitespace|start|lexer)=[\"']([\w.-]+)[\"']`?", r"--\1 \2"),
    (r'\b(notation|dialect)="(\w+)"(?: to Grammar\.\w+)?', r"--\1 \2"),
    (r"`?\bkey_order=[\"'](\w+)[\"']`?", r"--key-order \1"),
    (r"`resources`|`?\bresources=(?:\{.*?\}|\.\.\.)?`?", "--resource URI=FILE"),
    (r"^name the kind\b", "pass --kind"),
    (r"(?<=with )`start`", "--start"),
)


def _with_flags(hint: str | None) -> str | None:
    for pattern, flag in _FLAGS:
        hint = hint and re.sub(pattern, flag, hint)
    return hint


class Places:
    """A file's name and source, in which findings are placed. The source is empty if it could not be read."""

    def __init__(self, name: str, source: GrammarFile) -> None:
        self.name = name
        self.source = source
        self.root: Steps = ()
        """The way from the top of the file to where the library's pointers start."""
        self._neighbours: dict[str, Places | None] = {}

    def diagnose(self, finding: Finding, root: Steps | None = None) -> Diagnostic:
        severity: Literal["error", "warning"] = "error" if isinstance(finding, GrammarError) else "warning"
        diagnostic = Diagnostic(self.name, finding.message, severity, hint=_with_flags(finding.hint))
        if finding.location is None:
            return diagnostic
        if isinstance(finding.location, Position):
            return self._at_position(diagnostic, finding.location)
        uri, _, fragment = finding.location.partition("#")
        if not uri:
            return self.at_pointer(diagnostic, self.root if root is None else root, fragment)
        if (places := self._neighbour(uri)) is None:
            return diagnostic._replace(pointer=finding.location)
        return places.at_pointer(diagnostic, (), fragment)._replace(pointer=finding.location)

    def at_offset(self, diagnostic: Diagnostic, offset: int) -> Diagnostic:
        line = bisect_right(self._line_starts, offset, hi=len(self._lines))
        return self._at_position(diagnostic, Position(line, offset - self._line_starts[line - 1] + 1))

    def repeated_keys(self, inside: Steps = ()) -> Iterator[Diagnostic]:
        """A warning for each key that hides an earlier one, whose constraints are then lost."""
        for steps, offset in self.source.data.repeated_keys() if self.source.data else ():
            if steps[: len(inside)] == inside:
                message = f"the key `{steps[-1]}` is repeated, and only its last value counts"
                diagnostic = Diagnostic(self.name, message, "warning", pointer=as_pointer(steps))
                yield self.at_offset(diagnostic, offset)

    def at_pointer(self, diagnostic: Diagnostic, root: Steps, fragment: str) -> Diagnostic:
        source, steps = self.source, (*root, *steps_of(fragment))
        diagnostic = diagnostic._replace(pointer=as_pointer(root) + fragment)
        if source.notation == "python":
            return self.at_offset(diagnostic, offset_in_python(source.text, source.address or "", steps))
        return self.at_offset(diagnostic, source.data.offset_of(steps) if source.data else 0)

    def _at_position(self, diagnostic: Diagnostic, position: Position) -> Diagnostic:
        line = (
            self._lines[position.line - 1] if self.source.text and position.line <= len(self._lines) else None
        )
        notes, near = diagnostic.notes, (max(0, position.column - _NEAR), position.column + _NEAR)
        if line and diagnostic.severity == "error" and (hidden := _INVISIBLE.search(line, *near)):
            name = unicodedata.name(hidden.group(), "a control character").lower()
            notes += (f"this line holds an invisible character: U+{ord(hidden.group()):04X}, {name}",)
        return diagnostic._replace(file=self.name, position=position, line=line, notes=notes)

    def _neighbour(self, uri: str) -> Places | None:
        if uri not in self._neighbours and self.source.path is not None:
            try:
                source = read_neighbour(self.source.path.parent, uri, DEFAULT_LIMITS)
                source.read_data(DEFAULT_LIMITS)
                self._neighbours[uri] = Places(os.path.normpath(str(source.path)), source)
            except (OSError, GrammarError):
                self._neighbours[uri] = None
        return self._neighbours.get(uri)

    @cached_property
    def _lines(self) -> list[str]:
        return self.source.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._lines)]
