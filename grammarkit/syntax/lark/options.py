"""The options of `from_lark`, checked and made into plain data that a pickle can hold."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from grammarkit.errors import GrammarError, UnsupportedError
from grammarkit.report import suggestion
from grammarkit.syntax.source import quoted

DEFAULT_LEXER = "dynamic_complete"
LEXERS = (DEFAULT_LEXER, "contextual", "basic")

# By name: the texts of a terminal, or the source of its regex.
Given = Mapping[str, Sequence[str] | str]

_TERMINAL_NAME = re.compile(r"_?[A-Z][A-Z0-9_]*")
_LEADING_FLAGS = re.compile(r"^(?:\(\?[aiLmsux]+\))+")
_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
_WIDEST_TAB = 1000


class Indentation(NamedTuple):
    """The settings of a lark `Indenter`."""

    newline: str
    indent: str
    dedent: str
    opening: Sequence[str]
    closing: Sequence[str]
    tab_width: int


def checked_lexer(lexer: object) -> str:
    if isinstance(lexer, str) and lexer in LEXERS:
        return lexer
    raise GrammarError(
        f"lexer must be {', '.join(map(repr, LEXERS[:-1]))} or {LEXERS[-1]!r}, not {lexer!r:.100}",
        hint=suggestion(str(lexer), LEXERS, repr),
    )


def checked_postlex(postlex: Any, lexer: str) -> dict[str, Any] | None:
    """The fields of an `Indentation`."""
    if postlex is None:
        return None
    from lark.indenter import Indenter

    kind = type(postlex).__name__
    if not isinstance(postlex, Indenter):
        hint = "other code cannot be enforced; without `postlex`, outputs are those that parse without it"
        hint = "pass an instance, not the class" if isinstance(postlex, type) else hint
        raise UnsupportedError(f"postlex must be a lark Indenter, not {kind}", hint=hint)
    for method in ("process", "_process", "handle_NL", "always_accept"):
        if getattr(type(postlex), method) is not getattr(Indenter, method):
            message = f"{kind} overrides `{method}`, and code cannot be enforced"
            raise UnsupportedError(message, hint="an Indenter may only set its terminals and `tab_len`")
    if lexer == DEFAULT_LEXER:
        raise GrammarError("postlex needs one of the LALR parser's lexers", hint='pass lexer="contextual"')
    if not isinstance(postlex.tab_len, int) or not 0 < postlex.tab_len <= _WIDEST_TAB:
        raise GrammarError(f"{kind}.tab_len must be from 1 to {_WIDEST_TAB:,}, not {postlex.tab_len!r:.100}")
    names = map(str, (postlex.NL_type, postlex.INDENT_type, postlex.DEDENT_type))
    opening, closing = (
        sorted(map(str, each)) for each in (postlex.OPEN_PAREN_types, postlex.CLOSE_PAREN_types)
    )
    return dict(zip(Indentation._fields, (*names, opening, closing, postlex.tab_len), strict=True))


def checked_terminals(terminals: object) -> dict[str, list[str] | str]:
    if terminals is None:
        return {}
    if not isinstance(terminals, Mapping):
        raise GrammarError(f"terminals must be a dict by name, not {type(terminals).__name__}")
    for name in terminals:
        if not isinstance(name, str) or not _TERMINAL_NAME.fullmatch(name):
            raise GrammarError(f"{name!r:.100} is not the name of a terminal", hint="those are in upper case")
    return {name: _checked_terminal(quoted(name), value) for name, value in terminals.items()}


def _checked_terminal(name: str, value: object) -> list[str] | str:
    if isinstance(value, re.Pattern) and isinstance(value.pattern, str):
        flags = "".join(letter for letter, flag in _FLAGS.items() if value.flags & flag)
        pattern = _LEADING_FLAGS.sub("", value.pattern) + "\n" * ("x" in flags)  # it may end in a comment
        return f"(?{flags}:{pattern})" if flags else pattern
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        message = (
            f"the terminal {name} must be a list of texts or a compiled regex, not {type(value).__name__}"
        )
        raise GrammarError(
            message, hint="write [text] or re.compile(pattern)" if isinstance(value, str) else None
        )
    texts = list(value)
    if wrong := [type(text).__name__ for text in texts if not isinstance(text, str)]:
        raise GrammarError(f"each text of the terminal {name} must be a str, not {wrong[0]}")
    if not texts:
        raise GrammarError(f"the terminal {name} is given no text")
    return sorted(set(map(str.__str__, texts)))
