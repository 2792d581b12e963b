"""From the statements of a grammar in llguidance's dialect to its rules. All faults are found together."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from grammarkit.errors import GrammarError
from grammarkit.report import raise_all, suggestion
from grammarkit.syntax.bodies import OPTION, PARENTHESES, counted, read_body
from grammarkit.syntax.checks import Faults, missing_start
from grammarkit.syntax.llguidance.common import COMMON
from grammarkit.syntax.llguidance.leaves import given_terminal, read_leaf
from grammarkit.syntax.llguidance.nodes import (
    Application,
    Conditional,
    Definitions,
    Scope,
    Subgrammar,
    is_terminal,
)
from grammarkit.syntax.llguidance.rule_options import with_options
from grammarkit.syntax.llguidance.rust_regex import UNICODE, read_rust_regex
from grammarkit.syntax.llguidance.scanner import Piece, Statement, statements
from grammarkit.syntax.llguidance.uses import check_uses
from grammarkit.syntax.rules.nodes import EMPTY_TEXT
from grammarkit.syntax.source import OPERATORS, Source, Token, quoted
from grammarkit.syntax.tree import Complement, Node, Pattern, Reference, Rule

_OPTIONS = ("allow_initial_skip", "ignore_once", "allow_invalid_utf8", "no_forcing")
_IMPORT = re.compile(r"common(?:\.(?P<name>[\w-]+)(?:->(?P<alias>[\w-]+))?|\((?P<names>[\w,-]+)\))")
_MARKS = {
    "(": ("OPEN", PARENTHESES),
    "[": ("OPEN", OPTION),
    ")": ("CLOSE", ")"),
    "]": ("CLOSE", "]"),
    "|": ("_BAR", None),
    "&": ("AND", None),
}
_HINTS = {
    "'": "use double quotes",
    ":": "each rule starts on a line of its own",
    "{": "a count is written `{2,5}`, and there are no templates",
    ",": "items follow one another without commas",
    ".": "any character is written `/./`",
    "<": "a token is written `<name>` with no spaces, and text in double quotes",
}
_ONLY_IN_LARK = 'dialect="lark" reads it'
_COST_OF_STATEMENT = 40

Spans = Mapping[str, tuple[int, int]]
Given = Mapping[str, Sequence[str] | str]


def read_definitions(source: Source, start: str, grammars: Spans | None, given: Given) -> Definitions:
    """`grammars` says where each grammar of a list stands in the source, by name. The first leads.

    The terminals that are `given` define or replace those of that one.
    """
    spans = grammars or {"": (0, len(source.text))}
    reader = _Reader(source, {name: f"@{name}." if number else "" for number, name in enumerate(spans)})
    root = Scope("", None)
    for name, span in spans.items():
        prefix = reader.prefixes[name]
        reader.read(Scope(prefix, root) if prefix else root, statements(source, *span), span[0])
    found = reader.found
    for name, value in given.items():
        found.rules[name], found.scopes[name] = Rule(given_terminal(source, name, value), None), root
    if not reader.errors:
        reader.errors += missing_start(source, start, [name for name in found.rules if not is_terminal(name)])
    raise_all(reader.errors + check_uses(source, found, start))
    return found


class _Reader:
    def __init__(self, source: Source, prefixes: Mapping[str, str]) -> None:
        self._source = source
        self.prefixes = prefixes  # of the scopes that `@name` may name
        self.found = Definitions({}, {}, set(), [])
        self.errors = Faults()

    def read(self, scope: Scope, block: list[Statement], offset: int) -> None:
        # The options decide what a regex means, wherever they stand.
        for statement in sorted(block, key=lambda statement: statement[0].written != "%llguidance"):
            if not self.errors.is_full:
                self._source.spend(_COST_OF_STATEMENT, statement[0].offset)
                self.errors.attempt(self._statement, scope, statement)
        if scope.parent is not None and f"{scope.prefix}start" not in self.found.rules:
            self.errors.append(self._source.error("this grammar has no rule `start`", offset))

    def _statement(self, scope: Scope, statement: Statement) -> None:
        source, (first, *rest) = self._source, statement
        if first.kind == "name":
            self._definition(scope, first, rest)
        elif first.written == "%ignore" and rest:
            scope.ignored.append(self._body(scope, rest))
        elif first.written == "%import":
            self._import(scope, first, rest)
        elif first.written == "%llguidance":
            self._options(scope, first)
            if rest:
                self._statement(scope, rest)
        elif first.written in ("%override", "%extend"):
            message = f"llguidance has no {quoted(first.written)}"
            raise source.unsupported(message, first.offset, _ONLY_IN_LARK)
        elif first.written != "%declare":  # The caller may give those terminals.
            hint = "a line that continues a rule starts with `|`"
            raise source.error("expected a rule, as `name: ...`, or a whole directive", first.offset, hint)

    def _options(self, scope: Scope, piece: Piece) -> None:
        source = self._source
        if not isinstance(piece.value, dict):
            raise source.error("`%llguidance` takes a JSON object", piece.offset)
        for name, value in piece.value.items():
            if name not in _OPTIONS:
                message = f"the option {quoted(name)} is unknown, and has no effect"
                self.found.warnings.append(source.warning(message, piece.offset, suggestion(name, _OPTIONS)))
            elif not isinstance(value, bool):
                raise source.error(f"the option `{name}` must be true or false", piece.offset)
            else:
                scope.options[name] = value

    def _import(self, scope: Scope, directive: Piece, pieces: Statement) -> None:
        source = self._source
        path = _IMPORT.fullmatch("".join(piece.written for piece in pieces))
        if path is None:
            message = "llguidance imports only terminals of `common`"
            raise source.error(message, directive.offset, "write it like `%import common.INT`")
        for piece in pieces[2:3] if path["name"] else pieces[2:-1]:
            if piece.written == ",":
                continue
            if piece.written not in COMMON:
                message = f"`common` has no terminal {quoted(piece.written)}"
                raise source.error(message, piece.offset, suggestion(piece.written, COMMON))
            pattern = Source(COMMON[piece.written], source.limits)
            regex = read_rust_regex(pattern, 0, len(pattern.text), _flags(scope))
            name = self._declare(scope, pieces[-1] if path["alias"] else piece)
            self.found.rules[name] = Rule(Pattern(regex, f"/{pattern.text}/", piece.offset), None)

    def _declare(self, scope: Scope, piece: Piece) -> str:
        """The name is known from here on, even if its definition has a fault."""
        name = scope.prefix + piece.written.lstrip("!?")
        if name in self.found.rules:
            message = f"{quoted(piece.written)} is defined twice"
            raise self._source.error(message, piece.offset, "join the definitions with `|`")
        self.found.rules[name], self.found.scopes[name] = Rule(EMPTY_TEXT, piece.offset), scope
        return name

    def _definition(self, scope: Scope, head: Piece, pieces: Statement) -> None:
        source, name = self._source, self._declare(scope, head)
        marks = [piece.written for piece in pieces] + [""]
        if marks[0] in (".", "{"):
            what = "priorities" if marks[0] == "." else "templates"
            raise source.unsupported(f"llguidance has no {what}", pieces[0].offset, _ONLY_IN_LARK)
        colon = opening = int(marks[0] == "::")
        if opening:
            self.found.parametric.add(name)
        if marks[opening] == "[" and "]" in marks:
            colon = marks.index("]") + 1
        if marks[colon] != ":" or marks[colon + 1] == ":":
            is_mixed = bool(pieces) and pieces[0].kind == "name" and pieces[0].offset == head.end
            hint = "a rule's name is all in lower case, and a terminal's in capitals" if is_mixed else None
            raise source.error(f"expected `:` after {quoted(head.written)}", head.offset, hint)
        if colon and is_terminal(name):
            hint = "name it in lower case"
            raise source.error("a terminal takes no options and no parameter", pieces[0].offset, hint)
        if opening and source.text[pieces[0].end - 1] != "_":
            raise source.error("a rule's parameter is written `::_`", pieces[0].offset)
        body = self._body(scope, pieces[colon + 1 :])
        if colon > opening:
            options, read = pieces[opening + 1 : colon - 1], partial(self._body, scope)
            body = with_options(source, body, head.offset, options, read, self.found.warnings)
        self.found.rules[name] = Rule(body, head.offset)

    def _body(self, scope: Scope, pieces: Statement) -> Node:
        return read_body(self._source, self._tokens(scope, pieces))

    def _tokens(self, scope: Scope, pieces: Statement) -> Iterator[Token]:
        source = self._source
        index = 0
        while index < len(pieces):
            piece, following = pieces[index], pieces[index + 1 : index + 2]
            kind, written, offset, match, _ = piece
            index += 1
            if kind == "name":
                if written[0] == "?":  # Only a definition has this mark, so here it is a count.
                    yield Token("SUFFIX", counted(0, 1), offset)
                name = scope.prefix + written.removeprefix("?")
                applied = [Application(name, offset, *p.value) for p in following if p.written == "::"]
                index += len(applied)
                yield Token("LEAF", applied[0] if applied else Reference(name, offset), offset)
            elif kind == "count":
                bounds = OPERATORS.get(written) or source.counts(match["low"], match["high"], offset)
                yield Token("SUFFIX", counted(*bounds), offset)
            elif kind == "times":
                yield Token("SUFFIX", counted(*source.counts(match["least"], match["most"], offset)), offset)
            elif written in _MARKS:
                yield Token(*_MARKS[written], offset)
            elif written == "~":
                yield Token("PREFIX", partial(_complement, offset), offset)
            elif written == "->" and following and following[0].kind == "name":
                index += 1  # An alias names a node of lark's tree.
            elif written == "%if":
                shown = source.text[offset : piece.end]
                yield Token("TRAILER", partial(Conditional, test=match, written=shown, offset=offset), offset)
            else:
                yield Token("LEAF", self.errors.attempt(self._leaf, scope, piece) or EMPTY_TEXT, offset)

    def _leaf(self, scope: Scope, piece: Piece) -> Node:
        source, written, offset = self._source, piece.written, piece.offset
        if written == "%lark":
            inner = Scope(f"%lark{offset}.", scope)
            self.read(inner, piece.value, offset)
            return Subgrammar(f"{inner.prefix}start", offset)
        if piece.kind == "grammar":
            if written[1:] not in self.prefixes:
                hint = suggestion(written[1:], self.prefixes) or 'pass the whole `{"grammars": [...]}`'
                raise source.error(f"no grammar is named {quoted(written[1:])}", offset, hint)
            return Subgrammar(f"{self.prefixes[written[1:]]}start", offset)
        if (leaf := read_leaf(source, piece, _flags(scope))) is None:
            raise _unexpected(source, piece)
        return leaf


def _flags(scope: Scope) -> frozenset[str]:
    return frozenset() if scope.options.get("allow_invalid_utf8") else UNICODE


def _complement(offset: int, item: Node) -> Node:
    return Complement([item], offset)


def _unexpected(source: Source, piece: Piece) -> GrammarError:
    hint = _HINTS.get(piece.written) or suggestion(piece.written, ["%json", "%regex", "%lark", "%if"])
    return source.error(f"unexpected {quoted(piece.written)}", piece.offset, hint)
