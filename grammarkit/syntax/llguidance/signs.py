"""Tells a text that is written for llguidance from one for lark."""

import re

_LIST = re.compile(r'[\s\ufeff]*\{\s*"')
# Strings, regexes and comments are passed over whole. One that is never closed ends the search, as EBNF does.
_PIECE = re.compile(
    r"""(?:\#|//)[^\n]*
      | "[^"\\\n]*(?:\\[^\n][^"\\\n]*)*"
      | (?P<regex>/[^/\\]*(?:\\.[^/\\]*)*/)
      | (?P<other>["/] | ::= | ^[ \t\ufeff]{0,50}[\w.-]{1,200}(?:\[[^\]\n]{0,500}\])?\s{0,50}::=)
      | (?P<sign>%(?:json|lark|regex|llguidance|if)\b | <[^<>\s]{1,200}> | @\w | & | :: | ~(?![ \t]*[-+0-9])
               | \{[ \t]*[0-9,] | \w-\w | ^[ \t?!]{0,50}\w{1,200}[ \t]{0,50}\[[^\]\n]{1,500}\][ \t]*:)""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
# What Python refuses, or reads as nobody would mean it.
_RUST = re.compile(
    r"""\\(?:(?P<escape>[xuU]\{)|.)
      | (?P<brackets>\[:\^?[a-z]{4,6}:\] | \[[^\]]{0,200}(?:&&|--)\[ | \](?:&&|--)\[[^\]]{0,200}\]\])""",
    re.VERBOSE,
)


def is_grammar_list(text: str) -> bool:
    """Whether the text is JSON, as a request's `{"grammars": [...]}` is."""
    return _LIST.match(text) is not None


def uses_llguidance_syntax(text: str) -> bool:
    """Whether a Lark grammar holds a form that only llguidance reads."""
    if is_grammar_list(text):
        return '"grammars"' in text
    for piece in _PIECE.finditer(text):
        if piece.lastgroup == "regex":
            if any(found.lastgroup for found in _RUST.finditer(piece[0])):
                return True
        elif piece.lastgroup is not None:
            return piece.lastgroup == "sign"
    return False
