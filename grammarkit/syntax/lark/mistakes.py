"""The causes of faults for which lark has only a failed assertion, or a message about its own objects.

They are looked for after lark has failed, so nothing that it takes is refused.
"""

from collections.abc import Collection, Iterator
from typing import Any

from lark import Token, Tree
from lark.exceptions import LarkError
from lark.load_grammar import _literal_to_pattern, eval_escaping

from grammarkit.errors import GrammarError
from grammarkit.syntax.lark.outline import Outline
from grammarkit.syntax.lark.patterns import read_pattern
from grammarkit.syntax.source import quoted


def in_names(outline: Outline, given: Collection[str]) -> Iterator[GrammarError]:
    """What is used in a terminal and has no pattern."""
    for name, offset in outline.used_in_terminals:
        if name.islower():
            hint = "only a terminal, in upper case, can"
            yield outline.source.error(f"the rule {quoted(name)} cannot be part of a terminal", offset, hint)
        elif name in outline.declared and name not in given:
            message = f"{quoted(name)} is only declared, so it cannot be part of a terminal"
            yield outline.source.error(message, offset, "define it in the grammar or with `terminals=`")


def in_terminal(outline: Outline, tree: Tree[Any], place: int | None) -> Iterator[GrammarError]:
    """`place` stands for what came from an imported grammar."""
    source = outline.source
    for part in tree.iter_subtrees():
        tokens = [child for child in part.children if isinstance(child, Token)]
        offset = (outline.offset_of(tokens[0]) if tokens else None) or place
        if part.data == "template_usage":
            yield source.error("a template cannot be part of a terminal", offset)
        if part.data not in ("literal", "range"):
            continue
        written = quoted("..".join(tokens))
        try:
            lengths = {len(eval_escaping(token[1:-1])) for token in tokens if token.type == "STRING"}  # type: ignore[no-untyped-call]
            if part.data == "literal":
                read_pattern(source, _literal_to_pattern(tokens[0]), offset)  # type: ignore[no-untyped-call]
            elif lengths != {1}:
                yield source.error(f"each end of the range {written} must be one plain character", offset)
        except GrammarError as error:
            yield error
        except (LarkError, ValueError) as fault:
            if isinstance(fault.args[-1], SyntaxError):
                hint = r"write `\x41`, `\u0041` or `\U00000041`, and `\\` for a backslash"
                yield source.error(f"{written} has a faulty escape", offset, hint)
