"""transformers' continuous batching, with a tiny model of random weights."""

import json
import re

import pytest

import grammarkit as gk
from tests.serving.toy import AMBIGUOUS, END, SIZE, TIGHT, toy_vocabulary

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers", minversion="5.25")

from grammarkit.hosts.transformers.batching import continuous_batching  # noqa: E402


@pytest.fixture(scope="module", params=["cpu", *["cuda"] * torch.cuda.is_available()])
def model(request):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.LlamaConfig(vocab_size=SIZE, eos_token_id=END, **sizes)
    return transformers.LlamaForCausalLM(config).to(request.param)


def running(model, generation=(), **batching):
    generation = transformers.GenerationConfig(
        **{"eos_token_id": END, "max_new_tokens": 12} | dict(generation)
    )
    config = transformers.ContinuousBatchingConfig(**{"num_blocks": 64, "max_batch_tokens": 16} | batching)
    return continuous_batching(model, toy_vocabulary(), generation, config)


def results(manager, count):
    return {result.request_id: result for result in (manager.get_result(timeout=60) for _ in range(count))}


def text_of(result):
    assert result.error is None and result.generated_tokens[-1] == END
    return b"".join(map(toy_vocabulary().token_bytes, result.generated_tokens[:-1])).decode()


def test_each_request_has_its_own_grammar_and_budget(model):
    patterns = ["[0-9]{3}-[a-f]+!", "(yes|no)", "x{20}y*z"]
    with running(model) as manager:
        free = manager.add_request([1, 2])
        alone = results(manager, 1)[free].generated_tokens
        for index, pattern in enumerate(patterns):  # The long prompts are read in several steps.
            manager.add_request([7] * (1 + 15 * index), pattern, 25, grammar=gk.Grammar.from_regex(pattern))
        manager.add_request([1, 2], "free")
        (typed,) = manager.add_requests([[3]], grammar=list[bool])
        done = results(manager, 5)
    assert all(re.fullmatch(pattern, text_of(done[pattern])) for pattern in patterns)
    assert isinstance(json.loads(text_of(done[typed])), list)
    assert done["free"].generated_tokens == alone


def test_forked_requests_under_top_k(model):
    generation = {"do_sample": True, "top_k": 3, "num_return_sequences": 4}
    with running(model, generation) as manager:
        manager.add_request([1, 2], grammar=gk.Grammar.from_regex("(a[0-4]|b[5-9]|c!)+"))
        texts = list(map(text_of, results(manager, 4).values()))
    assert all(re.fullmatch("(a[0-4]|b[5-9]|c!)+", text) for text in texts) and len(set(texts)) > 1


def test_requests_that_begin_again_when_the_cache_is_full(model, monkeypatch):
    from transformers.generation.continuous_batching.requests import RequestState

    restarts, restart = [], RequestState.create_equivalent_initial_request
    monkeypatch.setattr(
        RequestState, "create_equivalent_initial_request", lambda state: restarts.append(1) or restart(state)
    )
    pattern = "a{10}[0-9]{20}z{10}"
    with running(model, num_blocks=8, page_size=8) as manager:
        manager.add_requests([[1], [2], [3], [4]], 45, grammar=gk.Grammar.from_regex(pattern))
        done = results(manager, 4)
    assert restarts and all(re.fullmatch(pattern, text_of(result)) for result in done.values())


def test_a_fault_is_that_request_s_alone(model):
    with running(model, {"max_new_tokens": None}) as manager:
        with pytest.raises(gk.GrammarError, match="#/type"):
            manager.add_request([1], grammar={"type": "strnig"})
        with pytest.raises(ValueError, match="takes 21 tokens"):
            manager.add_request([1], max_new_tokens=9, grammar=gk.Grammar.from_regex("a{20}"))
        with pytest.raises(ValueError, match="no token could end"):
            manager.add_request([1], eos_token_id=-1, grammar=bool)
        ambiguous = gk.Grammar.from_ebnf(AMBIGUOUS, limits=TIGHT)
        manager.add_request([1], "failing", grammar=ambiguous)
        manager.add_request([1], "sound", grammar=bool)
        done = results(manager, 2)
    assert "`threads`" in done["failing"].error
    assert text_of(done["sound"]) in ("true", "false")


def test_a_mode_that_would_skip_the_masks_is_refused(model):
    with (
        pytest.raises(gk.GrammarkitError, match="use_async_batching"),
        running(model, use_async_batching=True),
    ):
        pass
