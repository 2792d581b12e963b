"""How long another thread waits for the interpreter during long calls, and how soon Ctrl-C ends them."""

import contextlib
import gc
import signal
import threading
import time

import grammarkit as gk
from bench.data import llama_encoding, llama_vocabulary
from bench.report import print_table
from tests import cliff_inputs as inputs
from tests.stress_inputs import AMBIGUOUS, STRING, expression


def longest_wait(call):
    """The seconds that the call takes, and the longest that a thread which wakes every millisecond waits."""
    done, waits = threading.Event(), [0.0]

    def tick():
        last = time.perf_counter()
        while not done.is_set():
            time.sleep(0.001)
            waits.append((now := time.perf_counter()) - last)
            last = now

    ticker = threading.Thread(target=tick)
    ticker.start()
    began = time.perf_counter()
    with contextlib.suppress(gk.LimitError):
        call()
    seconds = time.perf_counter() - began
    done.set()
    ticker.join()
    return seconds, max(waits)


def delay_of_interrupt(call, after):
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, after)
    began = time.perf_counter()
    with contextlib.suppress(KeyboardInterrupt):
        with contextlib.suppress(gk.LimitError):
            call()
        time.sleep(after)
    return time.perf_counter() - began - after


def calls(vocabulary):
    def first_mask(source, budget=None):
        return lambda: gk.compile(source, vocabulary).matcher(budget).allowed_tokens()

    def ebnf(source):
        return gk.compile(gk.Grammar.from_ebnf(source), vocabulary).matcher()

    text = expression(100_000)
    return {
        "a vocabulary": lambda: gk.Vocabulary.from_tokenizer(llama_encoding()[0], eos_token_ids=[0]),
        "200,000 labels": first_mask(inputs.labels(200_000, 3, 3).source),
        "a pattern past the limits": first_mask({**STRING, "pattern": "^[ab]*a[ab]{20}$", "maxLength": 99}),
        "a pattern with a long count": first_mask({**STRING, "pattern": "^(ab|c)+$", "minLength": 300_000}),
        "a plan of a million bytes": first_mask({**STRING, "minLength": 10**6}, 10**5),
        "a mask of many readings": lambda: ebnf('root ::= . root . | . root | ""').allowed_tokens(),
        "a long text": lambda: ebnf(AMBIGUOUS).accept_text(text),
    }


def main():
    rows = []
    for name, call in calls(llama_vocabulary()[1]).items():
        gc.collect()  # or this call would be blamed for freeing what the last one left
        seconds, wait = longest_wait(call)
        rows.append([name, seconds * 1000, wait * 1000, delay_of_interrupt(call, seconds / 3) * 1000])
    print_table(["ms", "the call", "longest wait of another thread", "until Ctrl-C ends it"], rows)


if __name__ == "__main__":
    main()
