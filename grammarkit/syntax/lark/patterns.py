"""From the pattern that lark makes of a terminal to the tree of a regex."""

from __future__ import annotations

import re
from typing import NamedTuple

from lark.lexer import Pattern, PatternStr

from grammarkit.core import NOTHING, Pool
from grammarkit.errors import GrammarError, GrammarWarning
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
_MOST_CAPTURES = 32
# What here-documents usually end with. They stand in for a group that has too many texts to write out.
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
        return _with_back_references(source, pattern, place) or _trees(source, regex, regex)
    except GrammarError as error:
        raise source.relocated(error, place, "in this terminal, ") from None


def _read(source: Source, regex: str, *, widest: bool = False) -> Node:
    return read_tree(Source(regex, source.limits), Mode(python=True, negated=widest))


def _trees(source: Source, sure: str, possible: str) -> Trees:
    """Under the flag `i`, Python's `k` also matches the Kelvin sign. That is seen, but never written."""
    tree = _read(source, sure)
    is_same = sure == possible and not re.search(r"\(\?[msux]*i[msux]*[-:)]", sure)
    return Trees(tree, tree if is_same else _read(source, possible, widest=True))


def _is_choice(source: Source, regex: str) -> bool:
    """Whether it has a bar outside its groups."""
    return isinstance(_read(source, "x" + regex), Choice)


def _with_back_references(source: Source, pattern: Pattern, place: int | None) -> Trees | None:
    """A choice with an option for each text of the group, if the start of a match decides that text."""
    found = _CAPTURE.fullmatch(pattern.value)
    if not found or "i" in pattern.flags:
        return None
    before, body, after = found.group("before", "body", "after")
    reference = re.compile(rf"(\(\?P={found['name']}\)|\\1(?![0-9]))|\\.|\[(?:[^\\\]]|\\.)+\]", re.DOTALL)
    if not any(reference.findall(after)) or _is_choice(source, reference.sub("x", after)):
        return None

    def written(text: str) -> str:
        filled = reference.sub(lambda piece: f"(?:{text})" if piece[1] else piece[0], after)
        return type(pattern)(f"(?:{before}(?:{text}){filled})", pattern.flags).to_regexp()

    pool, group = Pool(source.limits), _read(source, type(pattern)(body, pattern.flags).to_regexp())
    if looks_outside(group):
        return None
    texts = compile_tree(pool, group, source.limits)
    captures = [text.decode() for text in pool.texts(texts, _MOST_CAPTURES + 1)]
    fewest, most = widths(group)[group]
    if fewest != most:
        # What follows the group must start with a byte that no text of it holds.
        sequel = _read(source, reference.sub(lambda piece: f"(?:{body})" if piece[1] else piece[0], after))
        if looks_outside(sequel) or widths(sequel)[sequel][0] == 0:
            return None
        firsts = b"".join(first for first, _ in pool.branches(compile_tree(pool, sequel, source.limits)))
        others = pool.repeat(pool.byte_set(bytes(set(range(256)) - set(firsts))), 0, None)
        if pool.subtract(texts, others) != NOTHING:
            return None
    warnings = []
    if len(captures) > _MOST_CAPTURES:
        captures = [word for word in _DELIMITERS.split() if pool.matches(texts, word.encode())]
        if not captures:
            return None
        message = f"a back-reference is enforced only for some texts of its group: {', '.join(captures)}"
        warnings.append(source.warning(message, place, "for others, replace the terminal with `terminals=`"))
    sure = "|".join(written(re.escape(text)) for text in captures)
    return _trees(source, sure, written(body) if warnings else sure)._replace(warnings=tuple(warnings))
