import json

import pytest


@pytest.fixture
def explain(cli, write, small_tokenizer):
    grammar = write("a.ebnf", 'root ::= "yes" word "!"\nword ::= [ab]+ | "(" word ")"')
    return lambda *flags: cli("explain", grammar, "--tokenizer", small_tokenizer, *flags)


def test_at_the_start(explain):
    facts = json.loads(explain("--format", "json").out)
    assert [token["text"] for token in facts["tokens"]] == ["y", "ye", "yes"]
    assert (facts["forced_text"], facts["shortest_completion"]) == ("yes", "yesa!")
    assert facts["min_tokens"] == facts["tokens_to_finish"] == len(["yes", "a!", "<end>"])


def test_after_a_prefix(explain):
    facts = json.loads(explain("--prefix", "yesb", "--format", "json").out)
    assert [token["text"] for token in facts["tokens"]] == ["a", "b", "!", "a!", "aa"]
    # Only the stack can tell whether `a!` may leave the word.
    assert (facts["allowed"], facts["context_independent"], facts["context_dependent"]) == (5, 4, 1)
    assert (facts["forced_text"], facts["tokens_to_finish"], facts["can_stop"]) == ("", 2, False)


def test_the_report_lists_as_many_tokens_as_asked(explain):
    out = explain("--prefix", "yesb", "--show", "2").out
    assert "allowed next tokens    5 of 16\n" in out
    assert out.endswith("      1  `a`\n      2  `b`\n    ...  and 3 more\n")


def test_at_the_end_only_the_end_token_is_allowed(explain):
    out = explain("--prefix", "yesa!").out
    assert "may end here           yes\n" in out and out.endswith("  token\n      0  `<end>`\n")


def test_a_prefix_that_does_not_fit_is_shown(explain):
    status, _, err = explain("--prefix", "yet")
    assert status == 1 and err.startswith("<prefix>:1:3: error: unexpected `t`")
