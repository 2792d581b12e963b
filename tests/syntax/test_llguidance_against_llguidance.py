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
        tokens = list(text.encode() if isinstance(text, str) else text)
        if start.validate_tokens(tokens) < len(tokens):
            return False
        matcher = start.deep_copy()
        return all(map(matcher.consume_token, tokens)) and matcher.is_accepting()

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


# No terminal here may be empty, and no lazy one is a single byte: the manual says what differs for those.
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
    "/a|abc/",
    "/[a\\x20]+/",
    "/c{1,2}/",
    '""',
    "L",
    "lazy",
    "ended",
]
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


def random_grammar(rng, recursive):
    uses = {"start": "xy", "x": "xy" if recursive else "y", "y": "x" if recursive else ""}
    bodies = {name: random_body(rng, TERMINALS + 3 * list(names)) for name, names in uses.items()}
    rules = [
        f"{name}: {body}" + f" | {rng.choice(TERMINALS)}" * (name != "start") for name, body in bodies.items()
    ]
    return "\n".join([*rules, SHARED, rng.choice(GAPS)])


@pytest.mark.parametrize("recursive", [False, True])
def test_random_grammars(recursive):
    texts, compared = all_texts("abc ", 4), 0
    for seed in range(60 * THOROUGH):
        grammar = random_grammar(random.Random(seed), recursive)
        ours, theirs = accepted(read, grammar, texts), set(filter(judge(grammar), texts))
        if ours and any("llguidance may differ" in warning for warning in read(grammar).warnings):
            continue
        # In a recursive grammar, a last gap that only some outputs may have is left out.
        lost = {text for text in theirs - ours if not (recursive and text.endswith((" ", "cc")))}
        assert (ours - theirs, lost) == (set(), set()), grammar
        compared += bool(theirs)
    assert compared > 35 * THOROUGH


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
