"""Cuts a grammar in llguidance's dialect into statements, and those into pieces."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from grammarkit.errors import LimitError
from grammarkit.syntax.llguidance.parameters import ParameterReader
from grammarkit.syntax.source import Source, quoted

_STRING = r'"[^"\\\n]*(?:\\[^\n][^"\\\n]*)*"'
PIECE = re.compile(
    rf"""(?P<layout>[^\S\n\r]+ | \ufeff | (?:\#|//)[^\r\n]*)
      | (?P<line>[\r\n]\s*)
      | (?P<range>(?P<first>{_STRING}) [ \t]*\.\.[ \t]* (?P<last>{_STRING}))
      | (?P<string>{_STRING}i?)
      | (?P<regex>/[^/\\]*(?:\\.[^/\\]*)*/[imslux]*)
      | (?P<name>(?:(?<![^\s{{])(?:!\??|\?))?_?(?:[a-z](?:[_a-z0-9]|-(?!>))* | [A-Z](?:[_A-Z0-9]|-(?!>))*))
      | (?P<directive>%[a-z]+)
      | (?P<count>[*+?] | \{{[ \t]*(?=[0-9,])(?P<low>[0-9]*)[ \t]*(?:,[ \t]*(?P<high>[0-9]*)[ \t]*)?\}})
      | (?P<times>~[ \t]*(?P<least>[0-9]+)(?:[ \t]*\.\.[ \t]*(?P<most>[0-9]+))?)
      | (?P<number>[+-]?[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?)
      | (?P<token><[^<>\s]+>)
      | (?P<grammar>@[\w-]+)
      | (?P<mark>-> | ::(?!=) | .)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
WITH_JSON = ("%json", "%regex", "%llguidance")
_SPACE = re.compile(r"\s*")
_DEEPEST_GRAMMAR = 30  # as in llguidance
_COST_OF_PIECE = 6


class Piece(NamedTuple):
    kind: str
    written: str
    offset: int
    value: Any
    """The match; or the JSON, the statements, the argument or the test that follows a directive or `::`."""
    end: int


Statement = list[Piece]


def statements(source: Source, start: int, end: int) -> list[Statement]:
    if surrogate := re.compile("[\ud800-\udfff]").search(source.text, start, end):
        raise source.error("a lone surrogate cannot be written in UTF-8", surrogate.start())
    return _Scanner(source, start, end).block(None, 0)


class _Scanner:
    def __init__(self, source: Source, start: int, end: int) -> None:
        self._source = source
        self._offset = start
        self._end = end

    def block(self, opener: int | None, depth: int) -> list[Statement]:
        """The statements up to the end, or up to the `}` that closes the `{` at `opener`."""
        source = self._source
        found: list[Statement] = []
        new_line, braces = True, 0
        while match := PIECE.match(source.text, self._offset, self._end):
            kind, written, offset, self._offset = str(match.lastgroup), match[0], match.start(), match.end()
            source.spend(_COST_OF_PIECE, offset)
            if kind in ("layout", "line"):
                new_line |= kind == "line"
                continue
            braces += (written == "{") - (written == "}")
            if braces < 0 and opener is not None:
                return found
            if written in ('"', "/"):
                raise source.error(f"this {'regex' if written == '/' else 'string'} is never closed", offset)
            if not found or (new_line and written != "|"):
                found.append([])
            found[-1].append(Piece(kind, written, offset, self._value(match, depth), self._offset))
            new_line = False
        if opener is not None:
            raise source.error("this `{` is never closed", opener)
        return found

    def _value(self, match: re.Match[str], depth: int) -> Any:
        source, written = self._source, match[0]
        if written in ("::", "%if"):
            reader = ParameterReader(source, match.end())
            value = reader.argument() if written == "::" else reader.test()
            self._offset = reader.offset
            return value
        if written not in (*WITH_JSON, "%lark"):
            return match
        space = _SPACE.match(source.text, match.end(), self._end)
        assert space is not None
        if written != "%lark":
            return self._json(written, space.end())
        if not source.text.startswith("{", space.end(), self._end):
            raise source.error("expected `{` after `%lark`", space.end())
        if depth >= _DEEPEST_GRAMMAR:
            raise source.unsupported(f"grammars may nest only {_DEEPEST_GRAMMAR} levels deep", match.start())
        self._offset = space.end() + 1
        return self.block(space.end(), depth + 1)

    def _json(self, directive: str, start: int) -> Any:
        source = self._source
        try:
            value, self._offset = json.JSONDecoder().raw_decode(source.text, start)
        except json.JSONDecodeError as error:
            raise source.error(
                f"{quoted(directive)} is not followed by JSON: {error.msg}", error.pos
            ) from None
        except ValueError:
            raise source.error("this JSON holds a number of more than 4,300 digits", start) from None
        except RecursionError:
            raise LimitError("this JSON is nested too deeply to read", source.position(start)) from None
        return value
