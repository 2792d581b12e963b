"""What the core tells of its nodes, stacks and masks."""

import itertools

import pytest

import grammarkit as gk
from grammarkit import core
from tests.core import small
from tests.core.small import LIMITS, STOP
from tests.core.walks import END, after, allowed, awkward_vocabulary, token, walk


@pytest.fixture
def pool():
    return core.Pool(LIMITS)


def node(kind, **fields):
    return {"kind": kind, **fields}


def derived(pool, expr, text):
    for byte in text:
        (expr,) = (rest for members, rest in pool.branches(expr) if byte in members)
    return expr


def all_nodes(pool):
    for expr in itertools.count():
        try:
            yield pool.describe(expr)
        except ValueError:
            return


def test_plain_nodes(pool):
    ab, cd, rule = pool.byte_set(b"ba"), pool.literal(b"cd"), pool.rule()
    pool.define(rule, cd)
    expected = {
        core.NOTHING: node("nothing"),
        core.EMPTY: node("empty"),
        ab: node("bytes", members=b"ab"),
        cd: node("concat", left=pool.literal(b"c"), right=pool.literal(b"d")),
        pool.alt([cd, ab]): node("alt", options=[ab, cd]),
        pool.repeat(ab, 2, 5): node("repeat", item=ab, low=2, high=5),
        pool.repeat(ab, 1, None): node("repeat", item=ab, low=1, high=None),
        rule: node("call", body=cd),
        pool.token("<end>"): node("token", label="<end>"),
        pool.lexeme(cd): node("lexeme", inside=cd),
        pool.characters([(0xE9, 0xE9)]): node(
            "character", inside=pool.concat([pool.byte_set(b"\xc3"), pool.byte_set(b"\xa9")])
        ),
        pool.excluding(ab, [b"a"]): node("except", whole=ab, removed=pool.words([b"a"])),
    }
    assert {expr: pool.describe(expr) for expr in expected} == expected


def test_what_cannot_be_described(pool):
    with pytest.raises(ValueError, match="before it is defined"):
        pool.describe(pool.rule())
    with pytest.raises(ValueError, match="not an expression"):
        pool.describe(1000)


def test_words_lose_what_was_read(pool):
    words = pool.words([b"two", b"one", b"three"])
    assert pool.describe(words) == node("words", texts=[b"one", b"three", b"two"], tails=None)
    assert pool.describe(derived(pool, words, b"t")) == node("words", texts=[b"hree", b"wo"], tails=None)


def test_a_dfa_counts_down(pool):
    letter = pool.byte_set(b"ab")
    bounded = pool.limit_length(pool.repeat(letter, 0, None), letter, 2, 5)
    assert pool.describe(derived(pool, bounded, b"a")) == node(
        "dfa", states=1, state=0, counted=True, low=1, high=4
    )
    assert pool.describe(derived(pool, pool.dfa(pool.literal(b"ab")), b"a")) == node(
        "dfa", states=3, state=1, counted=False, low=0, high=None
    )


def test_multiples_keep_all_their_digits(pool):
    numbers = {"step": 25, "low": 50, "high": 10**30, "scale": 2, "fraction_digits": 3, "avoided": [75]}
    decimal = pool.multiples(**numbers)
    assert pool.describe(decimal) == node("multiples", **numbers, begun=False)
    assert pool.describe(derived(pool, decimal, b"1")) == node("multiples", **numbers, begun=True)


@pytest.mark.parametrize(("ordered", "left"), [(True, [2]), (False, [0, 2])])
def test_members_list_what_may_still_come(pool, ordered, left):
    comma, one, two = pool.literal(b","), pool.literal(b"1"), pool.literal(b"2")
    entries = [(b"ax", one, False), (b"ay", two, False), (b"b", one, True)]
    key = pool.concat([pool.repeat(pool.byte_set(b"kl"), 1, None), pool.literal(b":")])
    keys, tails, _ = zip(*entries, strict=True)
    start = pool.members(keys, tails, [2], comma, ordered, [(key, two, 1)], True, low=2, high=4, marks=1)
    same = node("members", others=[(key, two, 1)], separator=comma, ordered=ordered, distinct=True)
    same |= {"marks": 1, "conditional": False, "repeats": False}

    assert pool.describe(start) == same | {"entries": entries, "low": 2, "high": 4, "begun": False}
    assert pool.describe(derived(pool, start, b"a")) == node("words", texts=[b"x", b"y"], tails=[one, two])
    assert pool.describe(derived(pool, start, b"ay2,")) == same | {
        "entries": [entries[index] for index in left],
        "low": 1,
        "high": 3,
        "begun": True,
    }
    open_key = pool.describe(derived(pool, start, b"b1,kl"))
    assert open_key == node("open_key", rest=open_key["rest"], text=b"kl", tail=two)
    assert pool.texts(open_key["rest"], 3) == [b":", b"k:", b"l:"]


def test_the_nodes_that_a_mask_makes():
    pool, _, _ = core.mask_split(
        after({"type": "array", "items": {"type": "string"}, "uniqueItems": True}, "[")
    )
    nodes = list(all_nodes(pool))
    assert node("unknown", members=b'"') in nodes
    assert {each["text"] for each in nodes if each["kind"] == "open_key"} == {b""}


def brackets(pool, *closers):
    rule = pool.rule()
    nested = [pool.concat([pool.literal(b"("), rule, closer]) for closer in closers]
    pool.define(rule, pool.alt([pool.literal(b"x"), *nested]))
    return core.Cursor(core.Program(pool, rule, LIMITS))


def test_a_deep_stack(pool):
    closer = pool.literal(b")")
    cursor, depth = brackets(pool, closer), 100_000
    assert cursor.feed(b"(" * depth + b"x") == depth + 1
    copy, frames = core.stack_of(cursor)
    assert frames == [(closer, below, None) for below in [*range(1, depth), None]]
    assert copy.describe(closer) == pool.describe(closer)


def test_shared_frames_are_listed_once(pool):
    cursor, depth = brackets(pool, pool.literal(b")"), pool.literal(b"]]")), 40
    assert cursor.feed(b"(" * depth + b"x") == depth + 1
    _, frames = core.stack_of(cursor)
    links = [link for _, *pair in frames for link in pair if link is not None]
    assert set(links) == set(range(1, len(frames)))
    assert len(frames) < len(links) < 10 * depth  # for 2**40 readings


def test_a_finished_or_failed_matcher_has_no_frames():
    finished = after({"type": "integer"}, "1")
    assert core.stack_of(finished)[1]
    assert finished.accept_token(END)
    failed = after(gk.Grammar.from_regex("(a|b)*a(a|b){24}", limits=gk.Limits(step_work=1000)), "")
    assert not failed.accept_text(
        "".join(f"{number:b}" for number in range(99)).translate({48: "a", 49: "b"})
    )
    assert failed.error
    for matcher in (finished, failed):
        assert core.stack_of(matcher)[1] == []
        assert core.mask_split(matcher)[1:] == ([], [])


def test_a_token_belongs_to_the_frame_in_which_it_ends():
    matcher = after(gk.Grammar.from_ebnf('root ::= Regex("[a-z]+") "Z"'), "a")
    pool, frames, pieces = core.mask_split(matcher)
    assert frames == core.stack_of(matcher)[1]
    assert [pool.describe(top)["kind"] for top, _, _ in frames] == ["lexeme", "bytes"]

    def places(text):
        return [piece[:3] for piece in pieces if token(text) in piece[3]]

    assert places(b"ab") == [(0, True, False)]
    assert places(b"Z") == [(1, True, False)]
    assert places(b"aZ") == [(1, False, False)]


def tokens_of_pieces(matcher):
    _, frames, pieces = core.mask_split(matcher)
    assert all(frame < len(frames) and ids == sorted(set(ids)) for frame, _, _, ids in pieces)
    return {
        index
        for _, _, doubtful, ids in pieces
        for index in ids
        if not doubtful or matcher.validate_tokens([index])
    }


@pytest.mark.parametrize("seed", range(5))
def test_the_pieces_make_up_the_mask(seed):
    def check(matcher):
        ids = allowed(matcher)
        assert tokens_of_pieces(matcher) == set(ids) - {END}
        return ids

    walk(gk.compile({"type": "object"}, awkward_vocabulary(), key_order="any").matcher(), seed, 30, check)


def test_a_doubtful_token_may_be_refused():
    matcher = after({"type": "array", "items": {"type": "string"}, "uniqueItems": True}, '[",')
    repeat = token(b'","","')
    assert matcher.accept_text('","')
    assert any(doubtful and repeat in ids for _, _, doubtful, ids in core.mask_split(matcher)[2])
    assert repeat not in allowed(matcher)


def test_a_token_that_leads_to_a_repeat_is_only_doubtful():
    flag = {"type": "array", "items": {"type": "boolean"}, "minItems": 1, "maxItems": 1}
    matcher = after({"type": "array", "items": flag, "uniqueItems": True}, "[[true],[", whitespace="compact")
    assert tokens_of_pieces(matcher) == set(allowed(matcher)) == {token(b"f")}
    assert core.token_split(matcher) == (1, 0)


def test_the_pieces_ignore_the_budget_but_not_stop_ids_or_barred_ones(pool):
    tokens = [b"a", b"a", b"a", b"aa"]
    index = core.TokenIndex(tokens, 2**20)
    program = core.Program(pool, pool.repeat(pool.literal(b"a"), 2, 4), LIMITS, index, barred_first=[1])
    matcher = core.Matcher(program, [STOP], 2)
    assert small.allowed(matcher, len(tokens)) == {3}
    assert {index for *_, ids in core.mask_split(matcher)[2] for index in ids} == {2, 3}
