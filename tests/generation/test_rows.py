"""The hook called directly, over a toy vocabulary: a row's mask depends on its generated tokens alone."""

import math
import random

import pytest
import torch

import grammarkit as gk
from grammarkit.hosts.transformers.rows import RowTracker

A, B, OPEN, CLOSE, END = range(5)
VOCABULARY = gk.Vocabulary([b"a", b"b", b"(", b")", None], eos_token_ids=[END])
# What may follow depends on the whole text so far, however long ago a bracket was opened.
BRACKETS = gk.compile(gk.Grammar.from_ebnf('root ::= ("a" | "b" | "(" root ")")*'), VOCABULARY)


def expected(tokens):
    depth = 0
    for token in tokens:
        depth += (token == OPEN) - (token == CLOSE)
        if token == END or depth < 0:
            return {END}
    return {A, B, OPEN, CLOSE if depth else END}


def allowed(hook, rows, width=5):
    scores = hook(torch.tensor(rows, dtype=torch.long), torch.zeros(len(rows), width))
    return [set(row.isfinite().nonzero()[:, 0].tolist()) for row in scores]


def check(hook, prompt, outputs):
    assert allowed(hook, [prompt + output for output in outputs]) == list(map(expected, outputs))


@pytest.mark.parametrize("seed", range(8))
def test_rows_may_be_reordered_copied_and_dropped(seed):
    rng = random.Random(seed)
    hook, prompt, beams = BRACKETS.logits_processor(), [CLOSE, END, A] * seed, [[] for _ in range(6)]
    for _ in range(150):
        check(hook, prompt, beams)
        rng.shuffle(beams)
        if rng.random() < 0.1:
            beams[0] = beams[1]
        # Mostly the same token for all, so that rows differ only far back.
        beams = [[*beam, rng.choices(range(5), [150, 1, 4, 3, 0.3])[0]] for beam in beams]


@pytest.mark.parametrize("seed", range(8))
def test_a_row_may_go_back_any_distance(seed):
    rng = random.Random(seed)
    hook, output = BRACKETS.logits_processor(), []
    for _ in range(600):
        check(hook, [A, B], [output])
        if rng.random() < 0.05:
            del output[max(len(output) - rng.choice([1, 2, 3, 5, 12, 80]), 0) :]
        output.append(rng.choice(sorted(expected(output) - {END})))


def test_a_loop_may_skip_ahead_over_allowed_tokens():
    hook = BRACKETS.logits_processor()
    check(hook, [A], [[]])
    check(hook, [A], [[OPEN, A, OPEN, CLOSE]])
    check(hook, [A], [[OPEN, A, OPEN, CLOSE, CLOSE]])


def test_a_step_reads_few_columns_however_long_the_rows(monkeypatch):
    rng = random.Random(0)
    hook, beams = BRACKETS.logits_processor(), [[A] * 1000] * 4
    allowed(hook, beams)
    widths = []
    read_keys = RowTracker._read_keys
    monkeypatch.delattr(RowTracker, "_read_in_full")
    monkeypatch.setattr(
        RowTracker, "_read_keys", lambda *args: widths.append(len(args[2])) or read_keys(*args)
    )
    for _ in range(300):
        rng.shuffle(beams)
        beams = [[*beam, rng.choice([A, B])] for beam in beams]
        allowed(hook, beams)
    assert len(widths) == 300
    assert max(widths) <= 20


@pytest.mark.parametrize(
    "second",
    [[[B, B, OPEN]], [[OPEN]], [[A, OPEN], [A, OPEN]], [[A, OPEN, OPEN, CLOSE, END, B, OPEN]]],
    ids=["another prompt", "a shorter one", "more rows", "the next turn"],
)
def test_a_loop_of_ones_own_starts_again_on_a_new_prompt(second):
    hook = BRACKETS.logits_processor()
    check(hook, [A, OPEN], [[]])
    check(hook, [A, OPEN], [[OPEN]])
    assert allowed(hook, second) == [expected([])] * len(second)


def test_reset_makes_the_next_ids_a_prompt():
    hook = BRACKETS.logits_processor()
    check(hook, [A], [[]])
    hook.reset()
    check(hook, [A, OPEN], [[]])


def test_the_scores_are_kept_and_the_original_is_untouched():
    scores = torch.arange(5.0)[None]
    masked = BRACKETS.logits_processor()(torch.tensor([[A]]), scores)
    assert masked.tolist() == [[0, 1, 2, -math.inf, 4]]
    assert scores.tolist() == [[0, 1, 2, 3, 4]]


def test_the_grammar_wins_only_where_all_that_it_allows_is_banned():
    scores = torch.full((3, 5), -math.inf)
    scores[0, CLOSE] = scores[1, OPEN] = 1
    masked = gk.logits_processor([BRACKETS, BRACKETS, None])(torch.tensor([[A]] * 3), scores)
    assert [set(row.isfinite().nonzero()[:, 0].tolist()) for row in masked] == [expected([]), {OPEN}, set()]


def test_a_prompt_without_a_grammar_is_free_past_the_vocabulary_and_after_its_end():
    hook = gk.logits_processor([None, BRACKETS])
    assert allowed(hook, [[A]] * 4, width=70) == [set(range(70))] * 2 + [expected([])] * 2
    assert allowed(hook, [[A, END]] * 4, width=70) == [set(range(70))] * 2 + [{END}] * 2


def test_a_budget_does_not_count_on_tokens_that_the_model_lacks():
    vocabulary = gk.Vocabulary([None, b"a", b"b", b"c", b"bbb"], eos_token_ids=[0])
    compiled = gk.compile(gk.Grammar.from_regex("abbb|cc"), vocabulary)
    assert allowed(compiled.logits_processor(3), [[0]], width=5) == [{1, 3}]
    assert allowed(compiled.logits_processor(3), [[0]], width=4) == [{3}]


def test_a_limit_that_a_matcher_meets_is_raised():
    ambiguous = 'root ::= "(" root "a" | "(" root "b" | "(" root root ")" | ""'
    hook = gk.compile(
        gk.Grammar.from_ebnf(ambiguous, limits=gk.Limits(threads=2)), VOCABULARY
    ).logits_processor()
    with pytest.raises(gk.LimitError, match="threads"):
        for length in range(1, 40):
            allowed(hook, [[OPEN] * length])


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="2 grammars for 3 rows"):
        allowed(gk.logits_processor([BRACKETS, None]), [[A]] * 3)
    with pytest.raises(ValueError, match="empty"):
        gk.logits_processor([])
    with pytest.raises(TypeError, match=r"grammarkit\.compile"):
        gk.logits_processor([{"type": "string"}])
    with pytest.raises(ValueError, match="is 2, but the shortest output takes 4"):
        gk.compile(gk.Grammar.from_regex("aba"), VOCABULARY).logits_processor(max_new_tokens=2)
    with pytest.raises(ValueError, match=r"none of the model's 4 tokens.*\[4\]"):
        allowed(gk.compile(gk.Grammar.from_choices([""]), VOCABULARY).logits_processor(), [[A]], width=4)
    with pytest.raises(ValueError, match="same rows"):
        BRACKETS.logits_processor()(torch.tensor([[A]]), torch.zeros(2, 5))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_gives_the_same_masks():
    hook, output = BRACKETS.logits_processor(), []
    for token in [OPEN, A, CLOSE, END, END]:
        scores = hook(torch.tensor([[A, *output]]).cuda(), torch.zeros(1, 5).cuda())
        assert set(scores[0].isfinite().nonzero()[:, 0].tolist()) == expected(output)
        output.append(token)


def test_scores_that_the_caller_keeps_are_never_overwritten():
    hook, kept = BRACKETS.logits_processor(), {}
    for step in range(12):
        scores = hook(torch.tensor([[A] * (step + 1)]), torch.full((1, 5), float(step)))
        if step % 3:
            kept[step] = scores[0, :2]
    assert all(view.tolist() == [step, step] for step, view in kept.items())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("requires_grad", [False, True])
def test_scores_of_any_type_and_stride(dtype, requires_grad):
    scores = torch.tensor([[1, -math.inf]] * 5, dtype=dtype, requires_grad=requires_grad).T
    masked = BRACKETS.logits_processor()(torch.tensor([[A], [A]]), scores)
    assert (masked.dtype, masked.tolist()) == (dtype, [[1, 1, 1, -math.inf, 1], [0, 0, 0, -math.inf, 0]])
