"""The processor's logic, without llama-cpp-python. `live/run.sh llama_cpp` checks it with a real model."""

from types import SimpleNamespace

import numpy as np
import pytest

import grammarkit as gk
from grammarkit.hosts.llama_cpp import LogitsProcessor
from tests.serving.toy import AMBIGUOUS, END, SIZE, TIGHT, toy_vocabulary

A, B = b"ab"


def processor_for(grammar, max_new_tokens=None, draft_model=None, width=SIZE):
    llama = SimpleNamespace(draft_model=draft_model, n_vocab=lambda: width, n_ctx=lambda: 20)
    grammar = gk.Grammar.from_regex(grammar) if isinstance(grammar, str) else grammar
    return LogitsProcessor(llama, gk.compile(grammar, toy_vocabulary()), max_new_tokens)


def generate(processor, prompt=(1, 2), score=0.0):
    """Greedy decoding that prefers low ids, with the host's reused buffer and strided scores."""
    buffer, length = np.zeros(20, np.intc), len(prompt)
    buffer[:length] = prompt
    while length < len(buffer):
        scores = np.full((SIZE, 3), score, np.float32)[:, 1]
        buffer[length] = processor(buffer[:length], scores).argmax()
        length += 1
        if buffer[length - 1] == END:
            break
    return buffer[len(prompt) : length].tolist()


def test_each_call_starts_afresh_even_if_its_prompt_extends_the_last():
    processor, prompt = processor_for("ab"), [1]
    for addition in ([], [A, B, END], [A, B, 7, 7], []):
        prompt += addition
        assert generate(processor, prompt) == [A, B, END]


def test_the_budget_is_capped_by_the_context():
    processor = processor_for("a+b", max_new_tokens=5)
    assert generate(processor) == [A, A, A, B, END]
    assert generate(processor, [1] * 16) == [A, A, B, END]


def test_the_grammar_wins_when_all_its_tokens_are_banned():
    assert generate(processor_for("ab"), score=-np.inf) == [A, B, END]


def test_a_limit_ends_the_output_and_is_raised_after_the_call():
    processor = processor_for(gk.Grammar.from_ebnf(AMBIGUOUS, limits=TIGHT))
    with pytest.raises(gk.LimitError), processor:
        tokens = generate(processor)
    assert tokens[-1] == END and set(tokens[:-1]) <= {A}
    assert processor.error is None


def test_a_processor_that_was_never_called_says_so():
    with pytest.raises(gk.GrammarkitError, match="never called"), processor_for("ab"):
        pass
    with pytest.raises(KeyError), processor_for("ab"):
        raise KeyError


def test_ctrl_c_is_not_swallowed(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    processor = processor_for("ab")
    monkeypatch.setattr(processor, "_constrain", interrupt)
    assert generate(processor) == [END]
    assert isinstance(processor.error, KeyboardInterrupt)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"draft_model": object()}, "draft_model"),
        ({"max_new_tokens": 2}, "3 tokens"),
        ({"width": 99}, "has 99"),
    ],
)
def test_what_cannot_work_is_refused_before_generating(options, cause):
    with pytest.raises(ValueError, match=cause):
        processor_for("ab", **options)
