"""Large, deep and absurd inputs give right answers or clear errors. `bench.stress` times them."""

import functools
import signal
import threading

import pytest

import grammarkit as gk
from tests.cliff_inputs import CLIFFS
from tests.stress_inputs import AMBIGUOUS, CASES, expression

END = 256


@functools.cache
def byte_vocabulary():
    return gk.Vocabulary([*(bytes([byte]) for byte in range(256)), None], eos_token_ids=[END])


def matcher_for(kind, source, **options):
    return gk.compile(getattr(gk.Grammar, f"from_{kind}")(source, **options), byte_vocabulary()).matcher()


@pytest.mark.parametrize("name", CASES)
def test_stress_input(name):
    kind, source, text, *_ = CASES[name]()
    try:
        matcher = matcher_for(kind, source)
    except gk.GrammarError as error:
        assert text is None, error
        assert len(str(error)) < 300
        return
    for token in [] if text is None else [*text.encode(), END]:
        assert matcher.allowed_tokens()[token]
        assert matcher.accept_token(token)
    assert matcher.allowed_tokens().any()


@pytest.mark.parametrize("name", [name for name in CLIFFS if name != "max_length_1m_written"])
def test_a_cliff_stays_within_the_default_limits(name):
    """Here a token is a byte, so the budget is one that the text just fits."""
    kind, source, text, options, budget = CLIFFS[name](1)
    tokens = [*text.encode(), END]
    compiled = gk.compile(getattr(gk.Grammar, f"from_{kind}")(source, **options), byte_vocabulary())
    matcher = compiled.matcher(budget and len(tokens))
    for token in tokens:
        assert matcher.allowed_tokens()[token], matcher.error
        assert matcher.accept_token(token)


def test_a_grammar_deeper_than_the_threads_stack_fails_its_matcher():
    matcher = matcher_for("ebnf", "root ::= " + '"a"? ' * 4000, limits=gk.Limits(depth=10**9))
    usual = threading.stack_size(512 * 1024)
    try:
        thread = threading.Thread(target=matcher.allowed_tokens)
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert isinstance(matcher.error, gk.LimitError)
    assert "stack of this thread" in str(matcher.error)


def test_explorations_share_one_allowance_of_work():
    def schema(count):
        patterns = (f"^[ab]*a[ab]{{8}}{number}$" for number in range(count))
        return {"prefixItems": [{"pattern": pattern, "maxLength": 99} for pattern in patterns]}

    limits = gk.Limits(step_work=500_000)
    gk.Grammar.from_json_schema(schema(1), limits=limits)
    with pytest.raises(gk.LimitError, match="step_work"):
        gk.Grammar.from_json_schema(schema(100), limits=limits)


# Signals that arrive during one native call reach their handler once. So it runs thrice only if we look.
LONG_CALLS = {
    "accept_text": lambda matcher: matcher.accept_text(expression(300_000) + "!"),
    "validate_tokens": lambda matcher: matcher.validate_tokens(list(expression(300_000).encode())),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_ends_a_long_call_and_leaves_the_matcher_usable(name, alarm):
    matcher, seen = matcher_for("ebnf", AMBIGUOUS), []

    def interrupt(*_):
        seen.append(matcher.fork().accept_text("1"))  # a handler may use the same grammar
        if len(seen) == 3:
            raise KeyboardInterrupt

    alarm(interrupt, 0.03, 0.01)
    with pytest.raises(KeyboardInterrupt):
        LONG_CALLS[name](matcher)
    assert all(seen)
    assert matcher.accept_text("2+2")


SLOW_TASKS = {
    "compile": lambda: gk.Grammar.from_json_schema(
        {"pattern": "^[ab]*a[ab]{22}$", "maxLength": 99}, limits=gk.Limits(states=10**8, step_work=10**10)
    ),
    "budget": lambda: (
        gk.compile(
            gk.Grammar.from_regex(
                "a{999999}(b{999999}){999}", limits=gk.Limits(arena_bytes=2**33, step_work=10**10)
            ),
            gk.Vocabulary(
                [None, *(letter * size for letter in (b"a", b"b") for size in (1, 2000))], eos_token_ids=[0]
            ),
        ).min_tokens
    ),
}


@pytest.mark.parametrize("name", SLOW_TASKS)
def test_other_threads_run_during_one_long_task_and_can_end_it(name):
    """Left alone, either task would take minutes."""
    done = threading.Event()

    def interrupt():
        for _ in range(30):  # Each turn needs the interpreter's lock.
            if done.wait(0.005):
                return
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    byte_vocabulary()
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    other = threading.Thread(target=interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            other.start()
            SLOW_TASKS[name]()
    finally:
        done.set()
        other.join()
        signal.signal(signal.SIGINT, usual)
    assert matcher_for("regex", "ab").accept_text("ab")
