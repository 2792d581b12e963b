"""From the library's locations to lines of a file."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import Literal
from urllib.parse import unquote

from grammarkit.cli.diagnostics import Diagnostic
from grammarkit.errors import GrammarError, GrammarWarning, Position
from grammarkit.files import GrammarFile, read_neighbour
from grammarkit.files.json_file import walk_json
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.pointers import as_pointer, steps_of

Steps = tuple[str, ...]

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
        self._neighbours: dict[str, Places | None] = {}

    def diagnose(self, finding: GrammarError | GrammarWarning) -> Diagnostic:
        severity: Literal["error", "warning"] = "error" if isinstance(finding, GrammarError) else "warning"
        diagnostic = Diagnostic(self.name, finding.message, severity, hint=_with_flags(finding.hint))
        if finding.location is None:
            return diagnostic
        if isinstance(finding.location, Position):
            return self._at_position(diagnostic, finding.location)
        diagnostic = diagnostic._replace(pointer=finding.location)
        uri, _, fragment = finding.location.partition("#")
        places = self._neighbour(uri) if uri else self
        if places is None:
            return diagnostic
        return places.at_offset(diagnostic, places.offset_of(fragment, () if uri else self._schema_root))

    def at_offset(self, diagnostic: Diagnostic, offset: int) -> Diagnostic:
        line = bisect_right(self._line_starts, offset, hi=len(self._lines))
        return self._at_position(diagnostic, Position(line, offset - self._line_starts[line - 1] + 1))

    def repeated_keys(self) -> Iterator[Diagnostic]:
        """A warning for each key that hides an earlier one, whose constraints are then lost."""
        last_seen: dict[Steps, int] = {}
        for steps, offset in self._parts:
            # An earlier key that stands before the latest parent belongs to a parent that is itself hidden.
            if steps in last_seen and last_seen[steps] >= last_seen[steps[:-1]]:
                message = f"the key `{steps[-1]}` is repeated, and only its last value counts"
                yield self.at_offset(
                    Diagnostic(self.name, message, "warning", pointer=as_pointer(steps)), offset
                )
            last_seen[steps] = offset

    def _at_position(self, diagnostic: Diagnostic, position: Position) -> Diagnostic:
        line = (
            self._lines[position.line - 1] if self.source.text and position.line <= len(self._lines) else None
        )
        notes = diagnostic.notes
        if line and diagnostic.severity == "error" and (hidden := _INVISIBLE.search(line)):
            name = unicodedata.name(hidden.group(), "a control character").lower()
            notes += (f"this line holds an invisible character: U+{ord(hidden.group()):04X}, {name}",)
        return diagnostic._replace(file=self.name, position=position, line=line, notes=notes)

    def offset_of(self, fragment: str, root: Steps) -> int:
        """Where the part that a pointer names begins, or else the nearest part that holds it."""
        found = root
        for step in steps_of(fragment):
            names = (step, unquote(step))
            deeper = next(((*found, name) for name in names if (*found, name) in self._offsets), None)
            if deeper is None:
                break
            found = deeper
        return self._offsets.get(found, 0)

    def _neighbour(self, uri: str) -> Places | None:
        if uri not in self._neighbours and self.source.path is not None:
            try:
                source = read_neighbour(self.source.path.parent, uri, DEFAULT_LIMITS)
                self._neighbours[uri] = Places(str(source.path), source)
            except (OSError, GrammarError):
                self._neighbours[uri] = None
        return self._neighbours.get(uri)

    @cached_property
    def _schema_root(self) -> Steps:
        """Where pointers start: inside the wrapper, if the file holds one of OpenAI's response formats."""
        from grammarkit.schema import as_schema

        try:
            value = self.source.value(DEFAULT_LIMITS)
            schema = as_schema(value)
        except GrammarError:
            return ()
        steps: Steps = ()
        while value is not schema and isinstance(value, dict):
            key = next((key for key in ("response_format", "json_schema", "schema") if key in value), None)
            if key is None:
                break
            steps, value = (*steps, key), value[key]
        return steps

    @cached_property
    def _lines(self) -> list[str]:
        return self.source.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._lines)]

    @cached_property
    def _parts(self) -> list[tuple[Steps, int]]:
        """The path and offset of every member and item, in the order written."""
        if self.source.notation == "json":
            return list(walk_json(self.source.text))
        if self.source.notation == "yaml":
            from grammarkit.files.yaml_file import walk_yaml

            return list(walk_yaml(self.source.text))
        return []

    @cached_property
    def _offsets(self) -> dict[Steps, int]:
        return dict(self._parts)
