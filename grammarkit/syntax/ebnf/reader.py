"""From the text of a grammar to its rules. Each rule is parsed by itself, so that all faults are found."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import takewhile
from typing import Any

from grammarkit.errors import GrammarError, GrammarWarning
from grammarkit.expressions.ranges import EVERYTHING
from grammarkit.report import MOST_ERRORS, raise_all
from grammarkit.syntax.checks import Faults, missing_start, undefined
from grammarkit.syntax.ebnf.lint import suspect_comment, suspects
from grammarkit.syntax.ebnf.literals import read_class, read_string, read_tokens
from grammarkit.syntax.ebnf.macros import MACROS, Argument, Call, with_options
from grammarkit.syntax.rules.nodes import EMPTY_TEXT, walk
from grammarkit.syntax.source import OPERATORS, Parser, Source, Token, TreeBuilder, Words, quoted
from grammarkit.syntax.tree import Characters, Node, Reference, Repeat, Rule, RuleSet, Text

# `(= ...)` after a body is XGrammar's hint about what follows the rule. It does not change the language.
_GRAMMAR = """
body: choice (_HINT choice CLOSE)?
choice: series (_BAR series)*
series: item*
?item: STRING -> text | NAME -> leaf | LEAF -> leaf | item COUNT -> counted
    | _OPEN choice CLOSE -> body
    | MACRO _OPEN arguments CLOSE -> macro
arguments: (argument _COMMA)* argument?
argument: value | NAME _EQUALS value
value: STRING -> leaf | NAME -> leaf | _OPEN (value _COMMA)* value? CLOSE -> values
%declare STRING NAME LEAF MACRO COUNT CLOSE _OPEN _HINT _BAR _COMMA _EQUALS
"""

_NAME = r"[\w-]+(?:\.[\w-]+){0,100}"
_PIECES = r"""(?P<layout>[\s\ufeff]+ | \#[^\r\n]*)
    | (?P<head>(?P<rule>{name}) (?:\[(?P<options>[^\]\n]{{0,500}})\])? \s* ::=)
    | (?P<words>\| (?:\s*"[^"\\\n\ud800-\udfff]*"\s*\|){{2,1000}})
    | (?P<NAME>{name})
    | (?P<STRING>"[^"\\{stop}]*(?:\\.[^"\\{stop}]*)*")
    | (?P<brackets>\[[^\]\\{stop}]*(?:\\.[^\]\\{stop}]*)*\])
    | (?P<tokens>!?<[^<>\n]+>)
    | (?P<COUNT>[*+?] | \{{\s*(?=[0-9,])(?P<low>[0-9]*)\s*(?:,\s*(?:(?:(?P<high>[0-9]+)|-1)\s*)?)?\}})
    | (?P<mark>\(= | [().|,=])
    | (?P<stray>[^\n]+)"""
# llama.cpp lets a string or class run over lines. That can hide a missing quote, so a grammar with errors is
# read again without that freedom.
_ACROSS_LINES, _WITHIN_LINES = (_PIECES.format(name=_NAME, stop=stop) for stop in ("", r"\n"))

_MARKS = {"(": "_OPEN", "(=": "_HINT", ")": "CLOSE", "|": "_BAR", ",": "_COMMA", "=": "_EQUALS"}
_ATOMS = ("NAME", "STRING", "brackets", "tokens", "words")
_STRAYS = {
    '"': ("this string is never closed", None),
    "[": ("this character class is never closed", None),
    "{": ("this is not a count", "write `{2}`, `{2,}` or `{2,5}`"),
    "'": ("single quotes do not make a string", "use double quotes"),
    ":": ("unexpected `:`", "a rule starts with its name and `::=`"),
    "/": ("unexpected `/`", 'a comment starts with `#`, and a regex is written `Regex("...")`'),
    ";": ("unexpected `;`", "a rule needs no mark at its end"),
    "\\": ("unexpected `\\`", "an escape stands in a string or a class"),
    **{quote: (f"unexpected `{quote}`", "use straight double quotes") for quote in "“”„‘’"},
}
_HINT_BEFORE_RULES = {"{": "a JSON Schema is not a grammar", "<": "a rule is named without `<` and `>`"}
_HINT_FOR_MARK = {
    "=": "a rule starts with its name and `::=`",
    ",": "items follow one another without commas",
}

_COST_OF_PIECE = 14
_COSTS: dict[str | None, int] = {"layout": 2, "head": 40, "COUNT": 25}
_EXPECTED_RULE = "expected a rule, as `name ::= ...`"

_Pieces = list[re.Match[str]]


class _Builder(TreeBuilder):
    def body(self, parts: list[Node]) -> Node:
        return parts[0]

    def flat(self, tokens: Iterable[Token]) -> Node:
        """A body of only atoms and bars, as most are. It has no structure to parse, and none to get wrong."""
        options: list[list[Node]] = [[]]
        for token in tokens:
            if token.type == "_BAR":
                options.append([])
            else:
                options[-1].append(Text(token.value) if token.type == "STRING" else token.value)
        return self.choice(list(map(self.series, options)))

    def text(self, parts: list[Token]) -> Node:
        return Text(parts[0].value)

    def counted(self, parts: list[Any]) -> Node:
        return Repeat(parts[0], *parts[1].value)

    def macro(self, parts: list[Any]) -> Any:
        name, arguments, close = parts
        return name.value(arguments, close.offset + 1)

    def arguments(self, parts: list[Argument]) -> list[Argument]:
        return parts

    def argument(self, parts: list[Any]) -> Argument:
        return Argument(parts[0].value.name if len(parts) == 2 else None, parts[-1])

    def values(self, parts: list[Any]) -> tuple[Any, ...]:
        return tuple(parts[:-1])


_BUILDER = _Builder()
_PARSER = Parser(_GRAMMAR, "body", _BUILDER)


def read_rules(source: Source, start: str | None) -> RuleSet:
    """The rules, among which `start` must be if it is given."""
    reader = _Reader(source, _ACROSS_LINES)
    if reader.errors:
        reader = _Reader(source, _WITHIN_LINES)
    terms = walk([*(rule.body for rule in reader.rules.values()), *reader.loose_uses])
    errors = reader.errors + undefined(source, (t for t in terms if isinstance(t, Reference)), reader.names)
    if start is not None and not reader.has_preamble and (reader.names or not errors):
        errors += missing_start(source, start, reader.names)
    raise_all(errors)
    return RuleSet(reader.rules, warnings=tuple(reader.warnings))


class _Reader:
    def __init__(self, source: Source, pieces: str) -> None:
        self._source = source
        self._open: list[int] = []  # the places of the unclosed parentheses
        self.rules: dict[str, Rule] = {}
        self.errors = Faults()
        self.warnings: list[GrammarWarning] = []
        self.names: dict[str, None] = {}
        self.loose_uses: list[Reference] = []  # in the rules that could not be parsed
        preamble, definitions = self._split(re.compile(pieces, re.VERBOSE | re.DOTALL | re.ASCII))
        self.has_preamble = bool(preamble)  # which may be meant as the start rule
        if preamble:
            hint = _HINT_BEFORE_RULES.get(preamble[0][0][0])
            self.errors.append(source.error(_EXPECTED_RULE, preamble[0].start(), hint))
        for head, body in definitions:
            if not self.errors.is_full:
                self.errors.attempt(self._define, head, body)

    def _split(self, pattern: re.Pattern[str]) -> tuple[_Pieces, list[tuple[re.Match[str], _Pieces]]]:
        """The pieces before the first rule, and each rule's head with the pieces of its body."""
        source = self._source
        preamble: _Pieces = []
        definitions, body, depth, strays = [], preamble, 0, 0
        for piece in pattern.finditer(source.text):
            kind, offset = piece.lastgroup, piece.start()
            source.spend(_COSTS.get(kind, _COST_OF_PIECE), offset)
            if kind == "head":
                body, depth = [], 0
                definitions.append((piece, body))
                self.names[piece["rule"]] = None
            elif (
                kind in ("mark", "stray") and depth == 0 and piece[0][0] in "=:" and self._ends_in_head(body)
            ):
                name, body = body.pop(), []
                self.names[name[0]] = None
                self.errors.append(
                    source.error(_EXPECTED_RULE, name.start(), f"write `::=` after {quoted(name[0])}")
                )
            elif kind != "layout":
                body.append(piece)
            elif piece[0].startswith("#x"):
                self.warnings += suspect_comment(source, piece)
            if kind == "mark":
                depth += piece[0].startswith("(") - (piece[0] == ")")
                source.check_nesting(depth, offset)
            # The search for a missing quote reads to the end of the text, so it must not be made for ever.
            strays += kind == "stray"
            if strays > MOST_ERRORS or len(self.errors) > MOST_ERRORS:
                break
        return preamble, definitions

    def _ends_in_head(self, body: _Pieces) -> bool:
        """Whether the last piece is a name at the start of a line, as in `name = ...` or `name: ...`."""
        if not body or body[-1].lastgroup != "NAME":
            return False
        return body[-1].start() == 0 or self._source.text[body[-1].start() - 1] == "\n"

    def _define(self, head: re.Match[str], body: _Pieces) -> None:
        source, name = self._source, head["rule"]
        self._open.clear()
        tokens = self._tokens(body)
        tree: Node | None
        if all(piece[0] == "|" or (piece.lastgroup in _ATOMS and piece[0] not in MACROS) for piece in body):
            tree = _BUILDER.flat(tokens)
        else:
            tree = self.errors.attempt(_PARSER.parse, tokens, partial(self._misplaced, head.start()))
        if tree is None:
            self._salvage(body, tokens)
            return
        self.warnings += suspects(source, body, self.names)
        rule = Rule(tree, head.start())
        if name in self.rules:
            earlier = source.position(self.rules[name].offset)
            message = f"this definition of {quoted(name)} replaces the one at {earlier}"
            self.warnings.append(source.warning(message, head.start(), "join them with `|` to keep both"))
        self.rules[name] = rule
        if head["options"] is not None:
            self.rules[name] = with_options(
                source, rule, head["options"], head.start("options"), self.warnings
            )

    def _salvage(self, body: _Pieces, tokens: Iterator[Token]) -> None:
        """Find the faults that do not depend on the structure of a rule whose structure is broken."""
        self.errors.attempt(list, tokens)
        names = [p for p in takewhile(lambda p: p.lastgroup != "stray", body) if p.lastgroup == "NAME"]
        if MACROS.keys().isdisjoint(name[0] for name in names):  # A macro's arguments need not be rules.
            self.loose_uses += [Reference(name[0], name.start()) for name in names]

    def _tokens(self, body: _Pieces) -> Iterator[Token]:
        """A string, class or count that is at fault is recorded, and stands for a harmless one."""
        source = self._source
        for piece in body:
            kind, written, offset = piece.lastgroup, piece[0], piece.start()
            if kind == "NAME" and written in MACROS and written not in self.names:
                yield Token("MACRO", partial(self._call, written, offset), offset)
            elif kind == "NAME":
                yield Token(kind, Reference(written, offset), offset)
            elif kind == "STRING":
                yield Token(kind, self.errors.attempt(read_string, source, written, offset) or "", offset)
            elif kind == "mark":
                yield self._mark(written, offset)
            elif kind == "words":
                words = written.split('"')[1::2]
                source.spend(Words.COST * len(words), offset)
                yield from (Token("_BAR", None, offset), Token("LEAF", Words(words), offset))
                yield Token("_BAR", None, piece.end() - 1)
            elif kind in ("brackets", "tokens"):
                read: Callable[..., Node] = read_class if kind == "brackets" else read_tokens
                yield Token("LEAF", self.errors.attempt(read, source, written, offset) or EMPTY_TEXT, offset)
            elif kind == "COUNT":
                high = piece["high"] or ("" if "," in written else None)
                counts = OPERATORS.get(written) or self.errors.attempt(
                    source.counts, piece["low"], high, offset
                )
                yield Token(kind, counts or (1, 1), offset)
            else:
                message, hint = _STRAYS.get(written[0], (f"unexpected {quoted(written[0])}", None))
                if written[0].isalpha():
                    hint = "the name of a rule is ASCII, and other text stands in double quotes"
                raise source.error(message, offset, hint)

    def _call(self, macro: str, start: int, arguments: list[Argument], end: int) -> Node:
        return self.errors.attempt(Call(self._source, macro, start, arguments, end).node) or EMPTY_TEXT

    def _mark(self, mark: str, offset: int) -> Token:
        if mark == ".":
            return Token("LEAF", Characters(EVERYTHING, mark), offset)
        if mark.startswith("("):
            self._open.append(offset)
        elif mark == ")":
            if not self._open:
                raise self._source.error("this `)` closes nothing", offset)
            self._open.pop()
        return Token(_MARKS[mark], None, offset)

    def _misplaced(self, rule_offset: int, token: Token | None) -> GrammarError:
        source = self._source
        if token is None and self._open:
            return source.error("this `(` is never closed", self._open[-1])
        if token is None:
            return source.error("this rule ends in a macro without its arguments", rule_offset)
        mark = source.text[token.offset]
        if token.type == "COUNT":
            return source.error(f"`{mark}` has nothing to repeat", token.offset)
        return source.error(f"unexpected {quoted(mark)}", token.offset, _HINT_FOR_MARK.get(mark))
