"""llguidance judges listed cases, random grammars and regexes, and mistral-common's templates."""

import os
import random
from itertools import product
from pathlib import Path

import pytest

import grammarkit as gk
from tests.syntax.support import accepted, all_texts
from tests.syntax.test_llguidance import CASES, read
from tests.vocabulary.support import allowed, random_output, toy_vocabulary

llguidance = pytest.importorskip("llguidance")

THOROUGH = int(os.environ.get("GRAMMARKIT_THOROUGH", "1"))
END, *SPECIAL = range(256, 261)


class Bytes:
    """A token for each byte, and a few special ones."""

    eos_token_id, bos_token_id = END, None
    special_token_ids = (END, *SPECIAL)
    tokens = (*(bytes([byte]) for byte in range(256)), *(b"<t%d>" % token for token in special_token_ids))

    def __call__(self, text):
        return list(text if isinstance(text, bytes) else text.encode())


TOKENIZER = llguidance.LLTokenizer(llguidance.TokenizerWrapper(Bytes()))


def judge(grammar):
    start = llguidance.LLMatcher(TOKENIZER, grammar, log_level=0)
    assert not start.is_error(), start.get_error()

    def accepts(text):
        nonlocal start
        matcher = start.deep_copy()
        tokens = text.encode() if isinstance(text, str) else text
        verdict = all(map(matcher.consume_token, tokens)) and matcher.is_accepting()
        if "panic" in matcher.get_error():  # as on a gap before a nested grammar; it spoils all copies
            start = llguidance.LLMatcher(TOKENIZER, grammar, log_level=0)
            return None
        return verdict

    return accepts


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    text, accept, reject = CASES[name]
    accepts = judge(text)
    assert [text for text in accept + reject if accepts(text)] == accept


@pytest.mark.parametrize("name", ["names do not fuse", "words in recursion", "lazy beside greedy", "nested"])
def test_walks_within_a_budget(name):
    text, rng = CASES[name][0], random.Random(0)
    pieces = [*(bytes([byte]) for byte in b"abcflorx()[]<>/=+_ "), b"or", b" a", b"<call", b")or", b"ab"]
    compiled, accepts = gk.compile(read(text), toy_vocabulary(pieces)), judge(text)
    for _ in range(40):
        output = b"".join(pieces[token] for token in random_output(compiled.matcher(rng.randint(6, 30)), rng))
        assert accepts(output), output


TERMINALS = [
    '"a"',
    '"b"',
    '"ab"',
    '"abc"',
    '"c"',
    '"bc"',
    "/a+/",
    "/[ab]+/",
    "/ab?/",
    "/b*/",
    "/a|abc/",
    "/[a\\x20]+/",
    "/c{1,2}/",
    '""',
    "L",
    "lazy",
    "ended",
]
NESTED = ['%lark {\nstart: "a" "b"?\n%ignore "c"\n}', '%lark {\nstart: "c" "c"\n}', '%json {"type": "array"}']
SHARED = 'L: /[a-c]+/ & ~/.*bb.*/\nlazy[lazy]: /[ab]+c/\nended[suffix="bb"]: /[ac]*/\n'
GAPS = [
    "",
    '%ignore " "',
    "%ignore / +/",
    '%ignore " "\n%llguidance {"ignore_once": true}',
    '%ignore " " | "cc"\n%llguidance {"allow_initial_skip": true}',
]


def random_body(rng, leaves, joiner=" ", depth=0):
    kind = rng.random()
    if depth > 1 or kind < 0.3:
        return rng.choice(leaves)
    parts = [random_body(rng, leaves, joiner, depth + 1) for _ in range(rng.randint(2, 3))]
    if kind < 0.82:
        return joiner.join(parts) if kind < 0.65 else f"({parts[0]}|{parts[1]})"
    return f"({parts[0]}){rng.choice(['?', '*', '+', '{2}', '{1,3}'])}"


def random_grammar(rng, recursive, nested):
    uses = {"start": "xy", "x": "xy" if recursive else "y", "y": "x" if recursive else ""}
    bodies = {
        name: random_body(rng, TERMINALS + 3 * nested + 3 * list(names)) for name, names in uses.items()
    }
    rules = [
        f"{name}: {body}" + f" | {rng.choice(TERMINALS)}" * (name != "start") for name, body in bodies.items()
    ]
    return "\n".join([*rules, SHARED, rng.choice(GAPS)])


def verdicts_on(grammar, texts):
    """The texts come with their prefixes, shortest first. Only those that are alive are read on."""
    matchers, verdicts = {"": llguidance.LLMatcher(TOKENIZER, grammar, log_level=0)}, {}
    for text in texts:
        before = matchers.get(text[:-1])
        if text and before and not before.is_stopped() and before.validate_tokens([ord(text[-1])]):
            matchers[text] = before.deep_copy()
            matchers[text].consume_token(ord(text[-1]))
        verdicts[text] = text in matchers and matchers[text].is_accepting()
        if any(matcher.is_error() for matcher in (before, matchers.get(text)) if matcher):
            return dict(zip(texts, map(judge(grammar), texts), strict=True))
    return verdicts


def doubts_on(grammar):
    try:
        return read(grammar).warnings
    except gk.GrammarError as error:
        return [error.message]


def assert_agrees(grammar, texts):
    """No text is let through wrongly, and none is lost without a warning. Returns whether all agree."""
    verdicts = verdicts_on(grammar, texts)
    ours = {text for text in accepted(read, grammar, texts) if verdicts[text] is not None}
    theirs = set(filter(verdicts.get, texts))
    assert ours <= theirs, grammar
    if ours != theirs:
        assert any("never" not in doubt for doubt in doubts_on(grammar)), (grammar, theirs - ours)
    return bool(ours) and ours == theirs


@pytest.mark.parametrize(("recursive", "nested"), [(False, []), (True, []), (False, NESTED)])
def test_random_grammars(recursive, nested):
    texts = all_texts("abc ", 4)
    grammars = [random_grammar(random.Random(seed), recursive, nested) for seed in range(60 * THOROUGH)]
    assert sum(assert_agrees(grammar, texts) for grammar in grammars) > 30 * THOROUGH


# Those that the lexer reads in parts, takes back or can miss, and rivals for them.
RIVALS = [
    *(f'%json {{"type": "{kind}"}}' for kind in ("array", "number", "integer", "string")),
    '%json {"enum": [1, [], [1], "1"]}',
    '%json {"type": "array", "x-guidance": {"whitespace_flexible": false}}',
    *('"["', '"]"', '"[1"', '"1"', '"."', '"1.]"', "/[1.]+/", "/.*/", '/"[^"]*"/', '"\\""'),
    *("digit", "dotted", '(stopped ".")', '(halted ".")'),
]
LAZY = 'digit[lazy]: /1+/\ndotted[lazy]: /.*\\./\nstopped[stop="."]: /1*/\nhalted[stop="."]: /[^ ]+/\n'


def test_random_rivals():
    texts, agreed = all_texts('[]1." ', 4), 0
    for seed in range(150 * THOROUGH):
        rng = random.Random(seed)
        body = f"({random_body(rng, RIVALS, depth=1)} | {random_body(rng, RIVALS, depth=1)})"
        body += " " + rng.choice(["", *RIVALS])
        gaps = "" if 'ed "."' in body else rng.choice(GAPS[:3])  # With a gap, `stop` needs a sampler.
        agreed += assert_agrees(f"start: {body}\n{LAZY}{gaps}", texts)
    assert agreed > 50 * THOROUGH


def random_list(rng):
    """Six entries in any order."""
    keys = rng.choice(["a b c d e f", "a ab c d e f"]).split()
    most = rng.choice(["{}", "and({}, bit_count_lt(_, 2))", "and(not(bit_count_ge([0:6], 3)), {})"])
    done = [
        "true",
        "bit_set(1)",
        "is_ones([0:2])",
        "bit_count_ge(_, 2)",
        "bit_count_eq(_, 1)",
        "bit_clear(0)",
    ]
    end = rng.choice(['""', '"."', '"a."']) + f" %if {rng.choice(done)}"
    has_commas, tails = (
        rng.random() < 0.4,
        rng.choice([[""], ["", '"1"?'], ["/[1a]+/", '"1"', '"1" p::0 "."']]),
    )
    tests = rng.choice([["bit_clear({})"], ["bit_clear({})"], ["true"], ["true", "bit_clear({})"]])
    entries = [
        f'"{key}" {rng.choice(tails)} {"pq"[has_commas]}::set_bit({n}) %if '
        + most.format(rng.choice(tests).format(n))
        for n, key in enumerate(keys)
    ]
    rules = f'\nq::_: "," p::_ | {end}' if has_commas else f" | {end}"
    start = rng.choice(["p::0", '"1" p::0 "1"', 'p::0 "1" p::0'])
    return f"start: {start}\np::_: {' | '.join(entries)}{rules}\n{rng.choice(GAPS[:4])}"


def test_random_lists():
    texts = all_texts("abc1., ", 4)
    grammars = [random_list(random.Random(seed)) for seed in range(40 * THOROUGH)]
    agreed = [grammar for grammar in grammars if assert_agrees(grammar, texts)]
    assert sum("in any order" in read(grammar).dump() for grammar in agreed) > 3 * THOROUGH


def test_random_regexes():
    atoms = r"a k é . \w \S \d [^a] [a-k--b] [[:upper:]é] [\w&&[^\d]] "
    atoms += r"(?i:k) (?i:[^É]) (?s:.) \x{a} \p{Lu} [a~~[ak]]"
    texts = all_texts("abkKéÉ\n٣\u212a", 2)
    for seed in range(40 * THOROUGH):
        grammar = f"start: /{random_body(random.Random(seed), atoms.split(), joiner='', depth=seed % 2)}/"
        assert accepted(read, grammar, texts) == set(filter(judge(grammar), texts)), grammar


@pytest.mark.parametrize("template", ["base", "think", "plain_text_think"])
def test_the_templates_of_mistral_common(template):
    jinja2, package = pytest.importorskip("jinja2"), pytest.importorskip("mistral_common")
    source = (Path(package.__file__).parent / f"guidance/data/{template}_grammar.lark.jinja").read_text()
    tokens = [*Bytes.tokens[:256], *[None] * 5]
    vocabulary = gk.Vocabulary(tokens, eos_token_ids=[END])
    call = '(<[257]> SAFE_WS? /.+/ <[258]> SAFE_WS? %json {"type": "object"} SAFE_WS?)+'
    parts = [b"hi", b" ", b"<think>", b"</think>", b"[true]", [257, *b"f", 258, *b"{}"], [259, *b"a", 260]]
    for mode, schema in product(["auto", "required", "none"], [None, '{"type": "array"}']):
        text = jinja2.Template(source).render(
            mode=mode,
            fcall="" if mode == "none" else call,
            json_schema_str=schema,
            think_with_json=True,
            begin_think_token="<[259]>",
            end_think_token="<[260]>",
        )
        compiled, accepts, found = gk.compile(read(text), vocabulary), judge(text), 0
        for chosen in (chosen for count in range(4) for chosen in product(parts, repeat=count)):
            output, matcher = [token for part in chosen for token in part], compiled.matcher()
            verdict = all(map(matcher.accept_token, output)) and END in allowed(matcher)
            assert verdict == accepts(output), (text, chosen)
            found += verdict
        assert found
