"""All the work on one grammar is paid from `Limits.nodes`, however it is divided among the parts."""

import signal

import pytest

from grammarkit import Grammar, LimitError, Limits
from tests.stress_inputs import rule_chain
from tests.syntax.support import refusal

LIMITS = Limits(nodes=100_000)


def explored(number):
    return rf"\b[ab]*a[ab]{{6}}{number}"


def in_sequence(formats):
    return {"format": {"type": "sequence", "elements": list(formats)}}


# How to read a source, and the source with so many parts.
MANY = {
    "ebnf": (
        Grammar.from_ebnf,
        lambda count: "root ::= " + "|".join(f'Regex("\\{explored(n)}")' for n in range(count)),
    ),
    "lark": (
        Grammar.from_lark,
        lambda count: "start: " + "|".join(f"/[ab]*a[ab]{{4}}{n}/" for n in range(count)),
    ),
    "schema": (
        Grammar.from_json_schema,
        lambda count: {"anyOf": [{"type": "string", "pattern": f"^{explored(n)}$"} for n in range(count)]},
    ),
    "regexes in a tag": (
        Grammar.from_structural_tag,
        lambda count: in_sequence({"type": "regex", "pattern": explored(n)} for n in range(count)),
    ),
    "imports in a tag": (
        Grammar.from_structural_tag,
        lambda count: in_sequence(
            {"grammar": f'start: INT "{n}"\n%import common.INT', "syntax": "lark"} for n in range(count)
        ),
    ),
    "excludes in a tag": (
        Grammar.from_structural_tag,
        lambda count: in_sequence({"excludes": [f"{n}" + "ab" * 200]} for n in range(count)),
    ),
}


@pytest.mark.parametrize(("read", "source"), MANY.values(), ids=MANY)
def test_parts_that_fit_alone_share_one_budget(read, source):
    read(source(2), limits=LIMITS)
    error = refusal(read, source(100), limits=LIMITS)
    assert isinstance(error, LimitError) and "`nodes`" in error.message


def test_each_grammar_starts_afresh():
    refusal(Grammar.from_regex, "a?" * 100_000, limits=LIMITS)
    for _ in range(20):
        assert Grammar.from_regex(explored(1), limits=LIMITS).accepts("abbbbbb1")


@pytest.mark.parametrize(
    ("read", "source"),
    [
        (Grammar.from_regex, r"\." * 1_000_000),
        (Grammar.from_ebnf, 'root ::= "' + r"\n" * 1_000_000 + '"'),
        (Grammar.from_ebnf, "root ::= [" + "a" * 2_000_000 + "]"),
        (Grammar.from_ebnf, "root ::= " + '"a" ' * 500_000),
        (Grammar.from_lark, "start: " + '"a" ' * 500_000),
        (Grammar.from_structural_tag, {"format": {"value": "<a>" * 1_000_000}}),
    ],
    ids=["escapes", "string", "class", "series", "lark", "markers"],
)
def test_a_source_within_the_size_limit_can_still_be_too_much_work(read, source):
    assert isinstance(refusal(read, source), LimitError)


@pytest.mark.parametrize(
    ("read", "source"),
    [
        (Grammar.from_regex, "(?>(a|b)*a(a|b){30})"),
        (Grammar.from_ebnf, rule_chain(50_000).source),
        (Grammar.from_lark, "start: " + '"a" ' * 200_000),
        (Grammar.from_structural_tag, MANY["regexes in a tag"][1](5000)),
    ],
    ids=["regex", "ebnf", "lark", "tag"],
)
def test_ctrl_c_interrupts_long_work(read, source, alarm):
    alarm(signal.default_int_handler, 0.1)
    with pytest.raises(KeyboardInterrupt):
        read(source, limits=Limits(nodes=10**8))
