"""Forced text as draft tokens.

Matchers live in the scheduler, and drafts come from a speculator in the worker. The scheduler is shown those
drafts so that it can cut them where they break the grammar, and there ours take their place. The worker is
told the result, but reads only its length, so it is made to copy the tokens too. vLLM then verifies them as
any others, which is why the output stays the model's own.
"""

from __future__ import annotations

from typing import Any

from grammarkit.errors import GrammarkitError

_NGRAM_METHODS = ("ngram", "ngram_gpu")


def check_config(config: Any) -> None:
    """Refuse a server in which the scheduler's drafts would not be the ones that are verified."""
    speculation = config.speculative_config
    # Only a speculator makes the worker verify drafts, and one with a model verifies against its own logits.
    if speculation is None or speculation.method not in _NGRAM_METHODS:
        needed = """--speculative-config '{"method": "ngram", "num_speculative_tokens": 8}'"""
    # There a step has begun before the scheduler learns the token that its drafts would follow.
    elif config.scheduler_config.async_scheduling:
        needed = "--no-async-scheduling"
    elif config.parallel_config.pipeline_parallel_size > 1:
        needed = "--pipeline-parallel-size 1"
    else:
        return
    raise GrammarkitError(f"GRAMMARKIT_FORCED_DRAFTS needs {needed}")


def with_forced_text(request: Any, proposed: list[int], length: int) -> list[int]:
    """In the scheduler: the drafts for a request's next step."""
    if not request.use_structured_output:
        return proposed
    drafts: list[int] = request.structured_output_request.grammar.better_draft(proposed, length)
    return drafts


def copy_to_worker(scheduled: dict[str, list[int]], request_states: Any) -> None:
    """In the worker. A draft that begins with -1 only holds places, for tokens unknown to the scheduler."""
    table = request_states.draft_tokens
    rows = {
        request_states.req_id_to_index[name]: tokens + [-1] * (table.shape[1] - len(tokens))
        for name, tokens in scheduled.items()
        if tokens and tokens[0] >= 0
    }
    if rows:
        table[list(rows)] = table.new_tensor(list(rows.values()))
