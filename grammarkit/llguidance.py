"""llguidance's dialect of Lark where it meets JSON: `%json`, and a request's list of grammars.

`syntax.llguidance` does all the rest. This module is private.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from functools import cache
from itertools import islice
from typing import Any

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarError, GrammarWarning, Location, Position, restated
from grammarkit.expressions.built import Built, include
from grammarkit.files.json_file import parse_json, walk_json
from grammarkit.limits import Limits
from grammarkit.options import DEFAULT_OPTIONS, SchemaOptions
from grammarkit.pointers import steps_of
from grammarkit.report import brief, place_of, raise_all
from grammarkit.syntax.llguidance.build import build_grammar
from grammarkit.syntax.llguidance.build import build_regex as build_rust_regex
from grammarkit.syntax.llguidance.nodes import Json
from grammarkit.syntax.llguidance.reader import Given, Spans, read_definitions
from grammarkit.syntax.llguidance.signs import is_grammar_list
from grammarkit.syntax.llguidance.uses import ignored_in, used_names
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import RuleSet

__all__ = ["build_llguidance", "build_rust_regex", "read_llguidance"]

# In llguidance, `%json` takes any white space between its tokens.
JSON_OPTIONS = DEFAULT_OPTIONS._replace(whitespace="any")
_STRING_START = re.compile(r'"(?:[^"\\]|\\.)*"\s*:\s*"')
_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.DOTALL)
_COST_OF_SCHEMA = 300


def build_llguidance(
    text: str, start: str, limits: Limits, options: SchemaOptions = JSON_OPTIONS, given: Given | None = None
) -> Built:
    """`options` are for the schemas after `%json`. Terminals that are `given` replace those of the text."""
    source, grammars = _open_source(text, limits)
    schemas = _Schemas(source, options)
    built = build_grammar(source, start, grammars, given or {}, schemas.build)
    warnings = tuple(sorted([*built.warnings, *schemas.warnings], key=place_of))
    return built._replace(warnings=warnings, names=[*built.names, *schemas.names])


def read_llguidance(text: str, start: str, limits: Limits) -> RuleSet:
    """The rules that are used, as they were written."""
    source, grammars = _open_source(text, limits)
    found = read_definitions(source, start, grammars, {})
    used = used_names(found, start)
    return RuleSet(
        {name: rule for name, rule in found.rules.items() if name in used}, tuple(ignored_in(found))
    )


def _open_source(text: str, limits: Limits) -> tuple[Source, Spans | None]:
    """The Lark text and, if that was a list in JSON, where each of its grammars stands."""
    source = Source(text, limits)
    if not is_grammar_list(text):
        return source, None
    listed = _GrammarList(source)
    return listed, listed.spans


class _GrammarList(Source):
    """The grammars of `{"grammars": [...]}` as one text, whose positions are those in the JSON."""

    def __init__(self, request: Source) -> None:
        self._request = request
        text = request.text.replace("\ufeff", " ", request.text.startswith("\ufeff"))
        value = parse_json(text, request.limits)
        places = {path: offset for path, offset in walk_json(text) if len(path) <= 3}
        if not isinstance(value.get("grammars"), list) or not value["grammars"]:
            hint = "for a schema, use Grammar.from_json_schema"
            raise request.error(
                'expected a Lark grammar, or `{"grammars": [...]}` with at least one', 0, hint
            )
        if value.get("max_tokens") is not None:
            hint = "bound the output with `max_new_tokens`"
            raise request.unsupported("`max_tokens` cannot be enforced here", places["max_tokens",], hint)
        self.spans: dict[str, tuple[int, int]] = {}
        self._starts: list[int] = []
        self._origins: list[list[int]] = []  # of each character of each part, or of the whole part
        parts, length = [], 0
        for number, entry in enumerate(value["grammars"]):
            place = places["grammars", str(number)]
            fields = {k: v for k, v in entry.items() if v is not None} if isinstance(entry, dict) else {}
            name = fields.pop("name", f" {number}")
            if not isinstance(name, str) or name in self.spans:
                raise request.error(f"each grammar needs a name of its own, and not {brief(name)}", place)
            if "json_schema" in fields and "lark_grammar" not in fields:
                part, origins = f"start: %json {json.dumps(fields['json_schema'])}", [place]
            elif isinstance(part := fields.get("lark_grammar", 0), str) and "json_schema" not in fields:
                origins = _origins(text, places["grammars", str(number), "lark_grammar"], len(part))
            else:
                raise request.error("a grammar has either a `lark_grammar` text or a `json_schema`", place)
            self.spans[name] = length, length + len(part)
            self._starts.append(length)
            self._origins.append(origins)
            parts.append(part)
            length += len(part) + 1
        super().__init__("\n".join(parts), request.limits)

    def position(self, offset: int | None) -> Position | None:
        if offset is None:
            return None
        part = bisect_right(self._starts, offset) - 1
        origins = self._origins[part]
        return self._request.position(origins[min(offset - self._starts[part], len(origins) - 1)])


def _origins(text: str, key: int, length: int) -> list[int]:
    """Where each character of the string after a key is written, and where the string ends."""
    head = _STRING_START.match(text, key)
    assert head is not None
    return [match.start() for match in islice(_CHARACTER.finditer(text, head.end()), length + 1)]


class _Schemas:
    def __init__(self, source: Source, options: SchemaOptions) -> None:
        self._source = source
        self._options = options
        self._built: dict[str, tuple[Expr, bool]] = {}
        self.warnings: list[GrammarWarning] = []
        self.names: list[tuple[Expr, str]] = []

    def build(self, pool: Pool, node: Json) -> tuple[Expr, bool]:
        from grammarkit.schema import build_bare_value

        source = self._source
        written = source.text[node.offset : node.end]
        if written in self._built:
            return self._built[written]
        source.spend(_COST_OF_SCHEMA, node.offset)
        if not isinstance(node.schema, dict | bool):
            raise source.error("`%json` takes a schema, which is an object, true or false", node.offset)
        places = cache(lambda: dict(walk_json(written.removeprefix("%json"))))

        def place(location: Location | None) -> Position | None:
            steps = tuple(steps_of(location[1:])) if isinstance(location, str) and location[0] == "#" else ()
            known = next(steps[:n] for n in range(len(steps), -1, -1) if steps[:n] in places())
            return source.position(node.offset + len("%json") + places()[known])

        schema, options, has_gaps = self._without_layout(node)
        try:
            built = build_bare_value(schema, source.limits, options)
        except GrammarError as error:
            raise_all(restated(e, f"in `%json`, {e.message}", place(e.location)) for e in error.errors)
            raise
        self.warnings += [GrammarWarning(w.message, place(w.location), w.hint) for w in built.warnings]
        values, names = include(pool, built)
        self._built[written] = values, has_gaps
        self.names += names
        return self._built[written]

    def _without_layout(self, node: Json) -> tuple[Any, SchemaOptions, bool]:
        """The schema less its `x-guidance`, options that say the same, and whether white space is free."""
        source, options = self._source, self._options
        if not isinstance(node.schema, dict) or "x-guidance" not in node.schema:
            return node.schema, options, True
        schema = dict(node.schema)
        layout = schema.pop("x-guidance")
        if not isinstance(layout, dict):
            raise source.error("`x-guidance` must be an object", node.offset)
        separators = layout.get("item_separator", ","), layout.get("key_separator", ":")
        if separators not in ((",", ":"), (", ", ": ")):
            message = f"the separators {brief(separators)} of `x-guidance` cannot be enforced"
            raise source.unsupported(message, node.offset, "use `,` and `:`, both with or without a space")
        if layout.get("json_allowed_escapes") is not None:
            raise source.unsupported("`json_allowed_escapes` of `x-guidance` cannot be enforced", node.offset)
        has_pattern = layout.get("whitespace_pattern") is not None
        if has_pattern:
            message = "`whitespace_pattern` of `x-guidance` is met by writing no optional white space"
            self.warnings.append(source.warning(message, node.offset))
        has_gaps = not has_pattern and layout.get("whitespace_flexible") is not False
        if separators != (",", ":"):
            options = options._replace(whitespace="spaced")
        elif not has_gaps:
            options = options._replace(whitespace="compact")
        if layout.get("lenient") is True:
            options = options._replace(unsupported="warn")
        return schema, options, has_gaps
