"""A request may carry `vllm_xargs={"wish": ids}`. The model then writes those wherever the masks let it.

So a check decides what the grammar has to allow or prevent. vLLM calls this after it has applied the mask.
"""

from vllm.v1.worker.gpu.sample.logits_processor.interface import LogitsProcessor


class Wishes(LogitsProcessor):
    def __init__(self, vllm_config, req_states):
        self._prompt_lengths = req_states.prompt_len
        self._wishes = {}

    def add_request(self, req_idx, sampling_params):
        self._wishes[req_idx] = (sampling_params.extra_args or {}).get("wish", [])
        return True

    def apply(self, logits, ctx):
        for row, slot in enumerate(ctx.expanded_idx_mapping.tolist()):
            place = int(ctx.pos[row]) + 1 - int(self._prompt_lengths.gpu[slot])
            if 0 <= place < len(self._wishes[slot]):
                logits[row, self._wishes[slot][place]] += 1000
        return logits
