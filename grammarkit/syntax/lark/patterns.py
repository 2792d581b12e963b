"""From the pattern that lark makes of a terminal to the tree of a regex."""

from __future__ import annotations

import re
from typing import NamedTuple

from lark.lexer import Pattern, PatternStr

from grammarkit.core import NOTHING, Pool
from grammarkit.errors import GrammarError, GrammarWarning, UnsupportedError
from grammarkit.syntax.regex.classes import Mode
from grammarkit.syntax.regex.lowering import compile_tree
from grammarkit.syntax.regex.measures import looks_outside, widths
from grammarkit.syntax.regex.reader import read_tree
from grammarkit.syntax.source import Source
from grammarkit.syntax.tree import Choice, Node, Text

# A group near the start, as in `<<(?P<tag>[A-Z]+)\n.*?\n(?P=tag)`: only plain text before it, no group in it.
_CAPTURE = re.compile(
    r"""(?P<before>(?:[^\\\[(){|*+?^$.]|\\\W)*)
        \((?:\?P<(?P<name>\w+)>)?(?!\?)(?P<body>(?:[^\\\[()]|\\.|\[(?:[^\\\]]|\\.)+\])*)\)(?![*+?{])
        (?P<after>.*)""",
    re.VERBOSE | re.DOTALL,
)
# What here-documents usually end with. They stand in for a group that has endlessly many texts.
_DELIMITERS = """
    EOF EOT END EOS EOD EOH EOL EOM EOP eof eot
    DOC HEREDOC TEXT DATA JSON YAML XML HTML SQL POLICY SCRIPT CONFIG
"""


class Trees(NamedTuple):
    """They differ where Python's meaning is not followed in full."""

    sure: Node
    """Texts that it matches."""
    possible: Node
    """All texts that it might match, for when a match would be in the way."""
    warnings: tuple[GrammarWarning, ...] = ()


def read_pattern(source: Source, pattern: Pattern, place: int | None) -> Trees:
    if isinstance(pattern, PatternStr) and pattern.value and not pattern.flags:
        return Trees(text := Text(pattern.value), text)
    regex = pattern.to_regexp()
    try:
        try:
            return _trees(source, regex, regex)
        except UnsupportedError:
            if trees := _with_usual_delimiters(source, pattern, place):
                return trees
            raise
    except GrammarError as error:
        raise source.relocated(error, place, "in this terminal, ") from None


def _read(source: Source, regex: str, *, widest: bool = False) -> Node:
    return read_tree(Source(regex, source.limits), Mode(python=True, negated=widest))


def _trees(source: Source, sure: str, possible: str) -> Trees:
    """Under the flag `i`, Python's `k` also matches the Kelvin sign. That is seen, but never written."""
    tree = _read(source, sure)
    is_same = sure == possible and not re.search(r"\(\?[msux]*i[msux]*[-:)]", sure)
    return Trees(tree, tree if is_same else _read(source, possible, widest=True))


def _with_usual_delimiters(source: Source, pattern: Pattern, place: int | None) -> Trees | None:
    """A choice with an option for each delimiter, if the start of a match decides the text of the group."""
    found = _CAPTURE.fullmatch(pattern.value)
    if not found or "i" in pattern.flags:
        return None
    before, body, after = found.group("before", "body", "after")
    reference = re.compile(rf"(\(\?P={found['name']}\)|\\1(?![0-9]))|\\.|\[(?:[^\\\]]|\\.)+\]", re.DOTALL)

    def filled(text: str) -> str:
        return reference.sub(lambda piece: f"(?:{text})" if piece[1] else piece[0], after)

    def flagged(regex: str) -> str:
        return type(pattern)(f"(?:{regex})", pattern.flags).to_regexp()

    group, sequel = _read(source, flagged(body)), _read(source, flagged(filled(body)))
    has_bar = isinstance(_read(source, "x" + filled(body)), Choice)
    if has_bar or looks_outside(group) or looks_outside(sequel) or widths(sequel)[sequel][0] == 0:
        return None
    # What follows the group must start with a byte that no text of it holds.
    pool = Pool(source.limits)
    texts = compile_tree(pool, group, source.limits)
    firsts = b"".join(first for first, _ in pool.branches(compile_tree(pool, sequel, source.limits)))
    others = pool.repeat(pool.byte_set(bytes(set(range(256)) - set(firsts))), 0, None)
    words = [word for word in _DELIMITERS.split() if pool.matches(texts, word.encode())]
    if not words or pool.subtract(texts, others) != NOTHING:
        return None
    sure = flagged("|".join(before + word + filled(word) for word in words))
    message = f"a back-reference is enforced only for some texts of its group: {', '.join(words)}"
    warning = source.warning(message, place, "for others, replace the terminal with `terminals=`")
    return _trees(source, sure, flagged(f"{before}(?:{body}){filled(body)}"))._replace(warnings=(warning,))
