"""Inputs that break the obvious way to build this kind of engine.

Where the danger is a blow-up, the test sets a low limit on work or memory, which the obvious way would pass.
"""

import pytest

import grammarkit as gk
from tests.core.walks import after, allowed, awkward_tokens, awkward_vocabulary, token
from tests.stress_inputs import CASES

LITTLE_WORK = gk.Limits(step_work=300_000, arena_bytes=8 * 2**20)


def replay(grammar, text, vocabulary=None):
    """Whether the masks let the text through byte by byte, and then let it end."""
    matcher = gk.compile(grammar, vocabulary or awkward_vocabulary()).matcher()
    for byte in text.encode():
        assert token(bytes([byte])) in allowed(matcher)
        assert matcher.accept_token(token(bytes([byte])))
    return matcher.can_stop


def with_tokens(*extra):
    return gk.Vocabulary([*awkward_tokens(), *extra], eos_token_ids=[0])


def test_nested_counters_keep_few_terms():
    grammar = gk.Grammar.from_regex("([a-z]{1,30} ?){1,30}", limits=LITTLE_WORK)
    assert replay(grammar, "internationalization " * 10)
    assert grammar.accepts("a" * 900)
    assert not grammar.accepts("a" * 901)


def test_a_token_is_not_cut_up_in_every_possible_way():
    grammar = gk.Grammar.from_ebnf(
        'root ::= dashes*\ndashes ::= "-" | "--" | "(" root ")"', limits=LITTLE_WORK
    )
    vocabulary = with_tokens(b"-" * 96)
    assert len(vocabulary) - 1 in allowed(gk.compile(grammar, vocabulary).matcher())
    assert replay(grammar, "-" * 300, vocabulary)


def test_adjacent_white_space_rules():
    grammar = gk.Grammar.from_ebnf(
        'root ::= ws ws ws ws ws "a"\nws ::= " "* | "(" ws ")"', limits=LITTLE_WORK
    )
    assert replay(grammar, " " * 300 + "a", with_tokens(*(b" " * count for count in range(2, 64))))


def test_a_loop_over_what_may_be_empty():
    grammar = gk.Grammar.from_ebnf('root ::= (ws "a"?)* "."\nws ::= " "* | "(" root ")"', limits=LITTLE_WORK)
    assert replay(grammar, "a  aa " * 200 + ".")


def test_a_deep_stack_of_optional_frames():
    matcher = after(gk.Grammar.from_ebnf('root ::= "a" ("b" | root) "!"?'), "a" * 5000 + "b")
    assert allowed(matcher) == [0, token(b"!")]
    assert matcher.accept_text("!" * 3)
    assert matcher.can_stop


def test_a_long_history_is_freed_without_recursion():
    matcher = after(gk.Grammar.from_ebnf('root ::= "(" root ")" | "a"'), "")
    assert all(map(matcher.accept_token, [token(b"(")] * 300_000))
    assert matcher.forced_bytes() == b""
    matcher.reset()
    assert matcher.validate_tokens([token(b"a"), 0]) == 2


def test_readings_with_one_head_share_their_stacks():
    case = CASES["ambiguous_tree_40"]()
    assert replay(gk.Grammar.from_json_schema(case.source, limits=gk.Limits(threads=50)), case.text)


def test_a_length_bound_rules_out_a_branch_far_ahead():
    matcher = after({"type": "string", "pattern": "^(a.{200}|b)$", "maxLength": 150}, '"')
    assert token(b"b") in allowed(matcher)
    assert token(b"a") not in allowed(matcher)


def test_a_key_that_one_branch_excludes_stays_open_to_the_other():
    forbids = {"type": "object", "properties": {"a": False}}
    assert token(b'"') not in allowed(after(forbids, '{"a'))
    assert token(b'a":') not in allowed(after(forbids, '{"'))
    either = {"anyOf": [forbids, {"type": "object", "properties": {"b": {}}}]}
    assert token(b'"') in allowed(after(either, '{"a'))
    assert token(b'a":') in allowed(after(either, '{"'))


def test_one_token_cannot_write_an_item_twice():
    schema = {"type": "array", "items": {"type": "string"}, "uniqueItems": True}
    assert token(b'","","') not in allowed(after(schema, '["'))
    assert token(b'","","') in allowed(after(schema, '["a'))


def test_no_comma_when_nothing_is_left():
    schema = {"type": "array", "items": {"type": "string", "pattern": "^[ab]$"}, "uniqueItems": True}
    assert token(b'",') in allowed(after(schema, '["a'))
    assert token(b'",') not in allowed(after(schema, '["a","b'))
    assert token(b"a") not in allowed(after(schema, '["a","'))


def test_the_budget_counts_tokens_across_the_parts_of_a_grammar():
    names = ["name", "city", "email"]
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": names}
    compiled = gk.compile(schema, with_tokens(b'{"', b"name", b"city", b"email", b'":"', b'"}'))
    assert compiled.min_tokens == 8 + 1  # {" name ":""," city ":""," email ":" "} and the end
    with pytest.raises(ValueError, match=r"8.*9"):
        compiled.matcher(max_new_tokens=8)


MARKED = gk.Vocabulary([*(bytes([byte]) for byte in range(256)), None, None], 256, {"<e>": 256, "<x>": 257})


def outputs(matcher, depth):
    """Every finished series of at most `depth` tokens. No mask on the way is empty."""
    if matcher.is_finished:
        yield ()
    elif depth:
        assert allowed(matcher)
        for index in allowed(matcher):
            onward = matcher.fork()
            assert onward.accept_token(index)
            yield from ((index, *rest) for rest in outputs(onward, depth - 1))


@pytest.mark.parametrize(("name", "stop"), [("<e>", 256), ("<x>", 257)])
@pytest.mark.parametrize(
    ("rules", "texts"),
    [
        ('root ::= "a" END "b" | "c"', {b"c"}),
        ('root ::= "a" END "b"? | "c" END END', {b"a"}),
        ('root ::= ("a" | END){3}', {b"aa", b"aaa"}),
        ('root ::= "a" (END | root "b") rest\nrest ::= "" | "c" rest', {b"a"}),
    ],
)
def test_a_named_end_token_comes_only_last(rules, texts, name, stop):
    compiled = gk.compile(gk.Grammar.from_ebnf(rules.replace("END", name)), MARKED)
    assert set(outputs(compiled.matcher(eos_token_ids=[stop]), 6)) == {(*text, stop) for text in texts}


@pytest.mark.parametrize(("name", "stop"), [("<e>", 256), ("<x>", 257)])
def test_a_budget_spells_out_a_marker_that_is_an_end_token(name, stop):
    compiled = gk.compile(gk.Grammar.from_regex("b").after_reasoning(name), MARKED)
    assert list(outputs(compiled.matcher(5, [stop]), 5)) == [(*name.encode(), ord("b"), stop)]
    with pytest.raises(ValueError, match="takes 5 tokens"):
        compiled.matcher(4, [stop])


def test_a_small_budget_does_not_spell_a_huge_branch():
    matcher = gk.compile(gk.Grammar.from_regex("a{5000000}|bb", limits=LITTLE_WORK), MARKED).matcher(10)
    assert allowed(matcher) == [ord("b")]


@pytest.mark.parametrize("root", ["x+ | x* []", "x{2,5} (x{1,4}){0}"])
def test_a_part_that_the_grammar_dropped_can_come_back_as_a_state(root):
    grammar = gk.Grammar.from_ebnf(f'root ::= {root}\nx ::= "a" | "(" x ")"')
    assert grammar.accepts("a(a)")
    assert gk.compile(grammar, MARKED).matcher().validate_tokens([*b"aa", 256]) == 3


def test_the_keys_that_a_long_plan_counts_on_are_priced_together():
    letters = [bytes([byte]) for byte in range(35, 92)]
    vocabulary = with_tokens(*(one + other for one in letters for other in letters))
    schema = {"type": "array", "items": {"type": "string"}, "uniqueItems": True, "minItems": 3000}
    compiled = gk.compile(
        gk.Grammar.from_json_schema(schema, limits=gk.Limits(step_work=2_000_000)), vocabulary
    )
    matcher = compiled.matcher(compiled.min_tokens + 3)
    for _ in range(4):
        assert matcher.accept_token(allowed(matcher)[0])


def test_the_objects_of_a_set_share_their_white_space():
    labels = [{"n": f"label {number}"} for number in range(1000)]
    schema = {"type": "array", "items": {"enum": labels}, "uniqueItems": True}
    grammar = gk.Grammar.from_json_schema(schema, limits=gk.Limits(step_work=500_000, arena_bytes=8 * 2**20))
    vocabulary = with_tokens(*(b"\n" + b" " * size for size in range(64)))
    assert replay(grammar, '[{"n": "label 5"}, {"n":\n "label 55"}]', vocabulary)
    assert not grammar.accepts('[{"n": "label 5"}, {"n":\n "label 5"}]')


def test_blanks_in_an_item_keep_its_finisher():
    item = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]}
    schema = {"type": "array", "items": item, "uniqueItems": True}
    grammar = gk.Grammar.from_json_schema(schema, whitespace="any", limits=LITTLE_WORK)
    vocabulary = with_tokens(*(b"\t" * tabs + b" " * size for tabs in range(1, 40) for size in range(40)))
    text = "[" + ",".join(f'{{"n": {number} }}' for number in range(12))
    assert replay(grammar, text + "]", vocabulary)
    assert not grammar.accepts(text + ',{ "n" :  3 }]')
