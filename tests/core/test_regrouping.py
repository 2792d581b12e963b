"""Grammars whose masks take a short cut: a mask holds the tokens that can be read, and a budget is kept."""

import pytest

import grammarkit as gk
from tests.core.walks import accepted, allowed, awkward_vocabulary, walk

INLINE = 'inline ::= [^\\n] | "\\"" inline+ "\\"" | "[" inline+ "]:" [^}]+ "}"'
GRAMMARS = [
    ("ebnf", f"root ::= inline+\n{INLINE}"),
    ("ebnf", f'root ::= (inline+ "\\n")+ "."\n{INLINE}'),
    ("ebnf", f'root ::= "{{" inline{{1,40}} "\\n}}"\n{INLINE}'),
    ("ebnf", "root ::= ([a-z ] | root)+"),
    ("ebnf", 'root ::= ([a-z]+ | "na" root ":" | " ")+'),
    ("ebnf", 'root ::= node*\nnode ::= [^{]+ | "{a" node* "{b}"'),
    ("ebnf", 'root ::= ([A-Za-z] [a-z0-9]* | "[" root "]" | [, ])+ "id"'),
    ("ebnf", 'root ::= (root | "b" | " "){2} (root | "b") | ("b" | root) [a ] root'),
    ("ebnf", 'root ::= word word [a-z ]{0,12} ("a." | root)\nword ::= [^ ]+'),
    ("regex", r".{1,12}, .{1,25}:[^:]{3,40}"),
    ("regex", r"[\w.-]{1,22}:[\w.-]{2,30}|[a-z ]{10,24}\."),
    ("regex", r".{2,36}, .{1,37}\n"),
    ("regex", r'"[a ]{0,35}",?'),
    ("regex", r"[^\n]*name[^\n]*\n"),
    ("regex", r".{1,36} .{1,35} .{33,37}"),
    ("regex", r".*a.{12}"),
    ("regex", r'[a-z ]*a[a ]{10,35}",'),
    ("regex", r"[a-z ]{45,}\.[^.]{50,60}"),
]


def checked(matcher):
    ids = allowed(matcher)
    assert ids == accepted(matcher)
    return ids


@pytest.mark.parametrize("slack", [None, 0, 1, 5])
@pytest.mark.parametrize(("kind", "source"), GRAMMARS)
def test_the_mask_is_what_is_accepted(kind, source, slack):
    grammar = getattr(gk.Grammar, f"from_{kind}")(source)
    compiled = gk.compile(grammar, awkward_vocabulary())
    budget = None if slack is None else compiled.min_tokens + slack
    for seed in range(2):
        matcher = compiled.matcher(budget)
        text = walk(matcher, seed, budget or 8, checked)
        assert budget is None or (matcher.is_finished and grammar.accepts(text.decode()))
