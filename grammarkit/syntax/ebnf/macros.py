"""XGrammar's macros, and its options in brackets after the name of a rule."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from grammarkit.errors import GrammarError, GrammarWarning
from grammarkit.expressions.ranges import EVERYTHING, complement, merged, ranges_of
from grammarkit.report import suggestion
from grammarkit.syntax.regex.classes import Mode
from grammarkit.syntax.regex.reader import read_tree
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Dispatch, Node, Pattern, Reference, Rule, Substring, Tokens

T = TypeVar("T")

_IN_JSON = complement(merged([(0, 0x1F), *ranges_of('"\\')]))

# A string, a tuple, or a bare word: a number, `true`, `false` or the name of a rule.
Value = str | Reference | tuple["Value", ...]


class Argument(NamedTuple):
    name: str | None
    value: Value


class Call:
    """One use of a macro, whose arguments are checked as they are taken."""

    def __init__(self, source: Source, name: str, start: int, arguments: list[Argument], end: int) -> None:
        self._source = source
        self._name = name
        self._start = start
        self._written = source.text[start:end]
        self._values = [argument.value for argument in arguments if argument.name is None]
        self._options = {argument.name: argument.value for argument in arguments if argument.name is not None}
        self._known: list[str] = []

    def node(self) -> Node:
        node = MACROS[self._name](self)
        for option in self._options:
            raise self._error(f"has no option {quoted(option)}", suggestion(option, self._known))
        return node

    def _error(self, fault: str, hint: str | None = None) -> GrammarError:
        return self._source.error(f"`{self._name}` {fault}", self._start, hint)

    def _option(self, name: str, read: Callable[[Value], T], default: T) -> T:
        self._known.append(name)
        return read(self._options.pop(name)) if name in self._options else default

    def _string(self, value: Value) -> str:
        if not isinstance(value, str):
            raise self._error("needs a string in double quotes here")
        return value

    def _boolean(self, value: Value) -> bool:
        if not isinstance(value, Reference) or value.name not in ("true", "false"):
            raise self._error("needs `true` or `false` here")
        return value.name == "true"

    def _token(self, value: Value) -> int | str:
        if isinstance(value, Reference) and value.name.isdigit():
            return self._source.number(value.name, self._start)
        if not isinstance(value, str):
            raise self._error("needs the id of a token, or its text in double quotes")
        return value

    def _tuple(self, value: Value) -> tuple[Value, ...]:
        if not isinstance(value, tuple):
            raise self._error("needs a tuple in parentheses here")
        return value

    def regex(self) -> Node:
        if len(self._values) != 1:
            raise self._error("takes one pattern")
        flags = self._option("flags", self._string, "s")
        if set(flags) - set("isu"):
            raise self._error(f"has an unknown flag in {quoted(flags)}", "the flags are `isu`")
        in_json = self._option("json_string", self._boolean, False)
        pattern = Source(self._string(self._values[0]), self._source.limits)
        try:
            tree = read_tree(
                pattern, Mode(frozenset(flags + "a"), alphabet=_IN_JSON if in_json else EVERYTHING)
            )
        except GrammarError as error:
            raise self._source.relocated(error, self._start, "in this regex, ") from None
        return Pattern(tree, self._written, self._start)

    def substring(self) -> Node:
        return Substring([self._string(value) for value in self._values], self._written)

    def tokens(self) -> Node:
        if not self._values:
            raise self._error("needs at least one token")
        tokens = [self._token(value) for value in self._values]
        return Tokens(tokens, self._written, self._start, negated=self._name == "ExcludeToken")

    def dispatch(self) -> Node:
        by_token = self._name == "TokenTagDispatch"
        read: Callable[[Value], int | str] = self._token if by_token else self._string
        triggers, rules = [], []
        for pair in map(self._tuple, self._values):
            if len(pair) != 2 or not isinstance(pair[1], Reference):
                raise self._error("takes pairs of a trigger and the name of a rule")
            triggers.append(read(pair[0]))
            rules.append(pair[1])
        loop = self._option("loop_after_dispatch", self._boolean, True)
        written: tuple[Value, ...] = self._option("excludes", self._tuple, ())
        excludes = [read(value) for value in written]
        return Dispatch(triggers, rules, excludes, self._written, self._start, loop=loop, by_token=by_token)


MACROS: dict[str, Callable[[Call], Node]] = {
    "Regex": Call.regex,
    "Substring": Call.substring,
    "Token": Call.tokens,
    "ExcludeToken": Call.tokens,
    "TagDispatch": Call.dispatch,
    "TokenTagDispatch": Call.dispatch,
}

_OPTION = re.compile(r'\s*(\w+)\s*(?:=\s*("[^"]*"|[^\s,"]+)\s*)?(?:,|\Z)', re.ASCII)
_UNENFORCEABLE = {
    "max_tokens": "bound the rule with `max_chars` or a count, or the whole output with `max_new_tokens`",
    "temperature": "set the temperature where the tokens are sampled",
}


def with_options(
    source: Source, rule: Rule, written: str, offset: int, warnings: list[GrammarWarning]
) -> Rule:
    """The rule with the options that are written at `offset`, between brackets."""
    position = 0
    while position < len(written):
        option = _OPTION.match(written, position)
        if option is None:
            raise source.error("expected an option, as `name` or `name=value`", offset + position)
        name, value, place, position = option[1], option[2], offset + option.start(1), option.end()
        if name in _UNENFORCEABLE:
            raise source.unsupported(
                f"the rule option `{name}` cannot be enforced", place, _UNENFORCEABLE[name]
            )
        if name == "max_chars" and value is not None and value.isascii() and value.isdigit():
            rule = rule._replace(max_chars=source.number(value, place))
        elif name == "lazy" and value is None:
            rule = rule._replace(lazy=True)
        elif name in ("capture", "stop_capture") or name.startswith("capture_hidden_"):
            warnings.append(source.warning(f"the rule option {quoted(name)} has no effect", place))
        else:
            hint = "the options that are enforced are `max_chars=N` and `lazy`"
            raise source.error(f"unknown rule option {quoted(option[0].strip(', '))}", place, hint)
    return rule
