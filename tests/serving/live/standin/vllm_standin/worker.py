"""A model worker that runs a transformers model, one sequence and one token at a time.

A request may carry `vllm_xargs={"wish": text}`. The model then writes that text for as long as the masks let
it, so that a test decides what the grammar has to allow or prevent.
"""

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer
from vllm.v1.outputs import EMPTY_MODEL_RUNNER_OUTPUT, DraftTokenIds, ModelRunnerOutput
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase


class Sequence:
    def __init__(self, request, model, tokenizer):
        params = request.sampling_params
        self.ids = list(request.prefill_token_ids)
        self._model = model
        self._temperature = params.temperature
        self._random = torch.Generator().manual_seed(params.seed or 0)
        wish = (params.extra_args or {}).get("wish", "")
        self._wish = self.ids + tokenizer.encode(wish, add_special_tokens=False)
        self._cache = None

    def extend(self, mask_row):
        """Choose one more token, under a row of the bitmask or `None`."""
        width = self._model.config.vocab_size
        allowed = np.ones(width, bool)
        if mask_row is not None:
            allowed = np.unpackbits(mask_row.view(np.uint8), bitorder="little")[:width].astype(bool)
        assert allowed.any(), "an empty mask would put NaN into a real sampler"
        length = len(self.ids)
        wished = length < len(self._wish) and self.ids == self._wish[:length] and allowed[self._wish[length]]
        self.ids.append(self._wish[length] if wished else self._sample(torch.from_numpy(allowed)))
        return self.ids[-1]

    @torch.inference_mode()
    def _sample(self, allowed):
        unseen = self.ids[self._cache.get_seq_length() if self._cache else 0 :]
        result = self._model(torch.tensor([unseen]), past_key_values=self._cache, logits_to_keep=1)
        self._cache = result.past_key_values
        logits = result.logits[0, -1].masked_fill(~allowed, -torch.inf)
        if self._temperature == 0:
            return int(logits.argmax())
        return int(torch.multinomial((logits / self._temperature).softmax(-1), 1, generator=self._random))

    def draft(self, length):
        """What followed the last two tokens the previous time that they occurred."""
        for start in range(len(self.ids) - 3, -1, -1):
            if self.ids[start : start + 2] == self.ids[-2:]:
                return self.ids[start + 2 : start + 2 + length]
        return []


class StandInWorker(WorkerBase):
    def load_model(self, **_):
        self._model = AutoModelForCausalLM.from_pretrained(self.model_config.model, dtype=torch.float32)
        self._tokenizer = AutoTokenizer.from_pretrained(self.model_config.tokenizer)
        self._sequences = {}
        self._sampled_for = []

    def execute_model(self, scheduler_output):
        for request_id in scheduler_output.finished_req_ids:
            self._sequences.pop(request_id, None)
        for request in scheduler_output.scheduled_new_reqs:
            self._sequences[request.req_id] = Sequence(request, self._model, self._tokenizer)
        self._step = scheduler_output
        return None if scheduler_output.total_num_scheduled_tokens else EMPTY_MODEL_RUNNER_OUTPUT

    def sample_tokens(self, grammar_output):
        rows_each = self.vllm_config.num_speculative_tokens + 1
        masks = {}
        for index, request_id in enumerate(
            grammar_output.structured_output_request_ids if grammar_output else ()
        ):
            masks[request_id] = grammar_output.grammar_bitmask[index * rows_each : (index + 1) * rows_each]
        self._sampled_for = list(self._step.num_scheduled_tokens)
        return ModelRunnerOutput(
            req_ids=self._sampled_for,
            sampled_token_ids=[self._verify(name, masks.get(name)) for name in self._sampled_for],
        )

    def _verify(self, request_id, masks):
        """The drafted tokens that the model agrees with, and one more."""
        tokens = []
        for row, drafted in enumerate([*self._step.scheduled_spec_decode_tokens.get(request_id, ()), None]):
            tokens.append(self._sequences[request_id].extend(None if masks is None else masks[row]))
            if tokens[-1] != drafted:
                break
        return tokens

    def take_draft_token_ids(self):
        alive = [request_id for request_id in self._sampled_for if request_id in self._sequences]
        length = self.vllm_config.num_speculative_tokens
        return DraftTokenIds(alive, [self._sequences[request_id].draft(length) for request_id in alive])

    # The rest only answers vLLM's start-up: there is no device, and no key-value cache for it to manage.

    def init_device(self):
        pass

    def initialize_from_config(self, kv_cache_config):
        pass

    def reset_encoder_cache(self):
        pass

    def get_kv_cache_layer_configs(self):
        return {}

    def get_kv_cache_spec(self):
        return {}

    def get_supported_kv_cache_layouts(self):
        return ["LBHNC"]

    def get_supported_tasks(self):
        return ("generate",)

    def compile_or_warm_up_model(self):
        return CompilationTimes(0.0, 0.0)
