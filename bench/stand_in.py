"""A large model for timing on a GPU. It needs no weights, costs what a real one does, and writes a script."""

import torch
import transformers

# Llama 3 8B's.
SHAPE = {
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
}


class StandIn:
    """For one prompt at a time. At each place, `model` prefers the token that `script` has next."""

    def __init__(self, tokenizer, dtype, shape=SHAPE):
        end = tokenizer.eos_token_id
        config = transformers.LlamaConfig(
            vocab_size=len(tokenizer), eos_token_id=end, pad_token_id=end, **shape
        )
        with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
            self.model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
        self.model.register_forward_hook(self._prefer_script)
        self._tokenizer = tokenizer
        self._script = None

    def answer(self, messages, text):
        prompt = self._tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
        tokens = prompt + self._tokenizer.encode(text, add_special_tokens=False)
        ends = [self._tokenizer.eos_token_id] * self.model.config.max_position_embeddings
        self._script = torch.tensor(tokens + ends, device=self.model.device)

    def _prefer_script(self, _model, _inputs, output):
        read, scored = output.past_key_values.get_seq_length(), output.logits.shape[1]
        output.logits.scatter_(2, self._script[None, read - scored + 1 : read + 1, None], 100.0)
