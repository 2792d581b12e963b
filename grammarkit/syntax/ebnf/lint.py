"""Pieces that are valid here, but were likely meant as another notation reads them."""

import re
from collections.abc import Container, Iterable, Iterator

from grammarkit.errors import GrammarWarning
from grammarkit.syntax.source import Source, quoted

_RULE_INSIDE = re.compile(r"\n[ \t]*[\w.-]+[ \t]*::=")
_OPTIONAL_STRING = re.compile(r'\[\s*"[^"\\]+"')
_W3C_CODE = re.compile(r"#x[0-9A-F]")
_ONLY_W3C_CODE = re.compile(r"#x[0-9A-F]+\b")
_W3C_HINT = 'for W3C EBNF, pass notation="w3c"'
_RANGE = re.compile(r'[ \t]*\.\.\.?[ \t]*"')


def suspect_comment(source: Source, layout: re.Match[str]) -> Iterator[GrammarWarning]:
    if code := _ONLY_W3C_CODE.match(layout[0]):
        yield source.warning(f"{quoted(code[0])} begins a comment", layout.start(), _W3C_HINT)


def suspects(
    source: Source, body: Iterable[re.Match[str]], rules: Container[str]
) -> Iterator[GrammarWarning]:
    for piece in body:
        kind, written = piece.lastgroup, piece[0]
        if kind in ("STRING", "brackets") and _RULE_INSIDE.search(written):
            what, closer = ("string", '"') if kind == "STRING" else ("character class", "]")
            message, hint = f"this {what} runs on into another rule", f"is a `{closer}` missing?"
        elif kind == "STRING" and _RANGE.match(source.text, piece.end()):
            message, hint = "the dots after this string are each any character", "a range is written `[a-z]`"
        elif kind == "brackets" and _OPTIONAL_STRING.match(written):
            message, hint = (
                f"{quoted(written)} is a class of single characters",
                "an option is written `(...)?`",
            )
        elif kind == "brackets" and _W3C_CODE.search(written):
            message, hint = f"`#x` in {quoted(written)} is two characters", _W3C_HINT
        elif kind == "tokens" and written[1:-1] in rules:
            message, hint = (
                f"{quoted(written)} is a token of the model",
                "a rule is named without `<` and `>`",
            )
        else:
            continue
        yield source.warning(message, piece.start(), hint)
