"""Small models and ways to judge outputs that owe nothing to grammarkit."""

import functools
import json

import jsonschema
import pytest
import torch
import transformers

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
END = 2  # <|im_end|>, with which that model ends and pads

PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer", "minimum": 0, "maximum": 130}},
    "required": ["name", "age"],
    "additionalProperties": False,
}


def load(loader, name, **options):
    try:
        return loader.from_pretrained(name, **options)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")


def load_tokenizer(name):
    side = "right" if "t5" in name else "left"
    return load(transformers.AutoTokenizer, name, padding_side=side)


def tiny_llama(vocab_size, seed=0, context=512):
    torch.manual_seed(seed)
    config = transformers.LlamaConfig(
        vocab_size=vocab_size,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=context,
        initializer_range=0.5,
        eos_token_id=END,
        pad_token_id=END,
    )
    return transformers.LlamaForCausalLM(config).eval()


def tiny_t5(vocab_size):
    torch.manual_seed(0)
    config = transformers.T5Config(
        vocab_size=vocab_size,
        d_model=16,
        d_kv=8,
        d_ff=16,
        num_layers=1,
        num_heads=2,
        decoder_start_token_id=0,
    )
    return transformers.T5ForConditionalGeneration(config).eval()


def complete(model, tokenizer, prompts, hook, **settings):
    """The texts that `generate` adds to the prompts, each of which must have ended."""
    torch.manual_seed(0)
    inputs = tokenizer(prompts, return_tensors="pt", padding=True).to(model.device)
    sequences = model.generate(**inputs, logits_processor=[hook], **settings)
    start = 1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
    return [ended_text(tokenizer, tokens) for tokens in sequences[:, start:].tolist()]


def ended_text(tokenizer, tokens):
    assert tokenizer.eos_token_id in tokens, f"cut off: {tokenizer.decode(tokens)!r}"
    return tokenizer.decode(tokens[: tokens.index(tokenizer.eos_token_id)])


def assert_people(texts, count):
    assert len(texts) == count
    for text in texts:
        jsonschema.validate(json.loads(text), PERSON)


class Scripted(transformers.LlamaForCausalLM):
    """A model whose logits are a table: `table[last token][next token]`, and -30 for all else."""

    def __init__(self, vocab_size, table):
        super().__init__(tiny_llama(vocab_size).config)
        self.lm_head = _Table(vocab_size, table)
        self.model.register_forward_hook(_show_last_tokens, with_kwargs=True)
        self.eval()


def _show_last_tokens(module, args, kwargs, output):
    output.last_hidden_state = kwargs["input_ids"][..., None]
    return output


class _Table(torch.nn.Module):
    def __init__(self, vocab_size, table):
        super().__init__()
        self.vocab_size = vocab_size
        self.table = table

    def forward(self, last_tokens):
        logits = torch.full((len(last_tokens), 1, self.vocab_size), -30.0)
        for row, last in enumerate(last_tokens[:, -1, 0].tolist()):
            for token, logit in self.table.get(last, {}).items():
                logits[row, 0, token] = logit
        return logits


def scripted(tokenizer, table):
    """A `Scripted` model from a table of texts, each of which is one token."""

    def token(text):
        (only,) = tokenizer.encode(text)
        return only

    rows = {token(last): {token(text): logit for text, logit in row.items()} for last, row in table.items()}
    return Scripted(len(tokenizer), rows)


def reciting(tokenizer, pieces):
    """A model that follows each of these tokens with the next, and the last with its end token."""
    following = [*pieces[1:], tokenizer.eos_token]
    return scripted(tokenizer, {last: {text: 0.0} for last, text in zip(pieces, following, strict=True)})


def tiny_family(name, vocab_size):
    """Models that keep their past in different ways."""
    torch.manual_seed(0)
    common = {"vocab_size": vocab_size, "initializer_range": 0.5, "eos_token_id": END, "pad_token_id": END}
    sizes = {"hidden_size": 16, "num_hidden_layers": 2}
    heads = {"intermediate_size": 16, "num_attention_heads": 2, "num_key_value_heads": 1}
    config = {
        "llama": lambda: transformers.LlamaConfig(**common, **sizes, **heads),
        "window": lambda: transformers.MistralConfig(**common, **sizes, **heads, sliding_window=5),
        "gpt2": lambda: transformers.GPT2Config(**common, n_embd=16, n_layer=2, n_head=2, bos_token_id=END),
        "mamba": lambda: transformers.MambaConfig(**common, **sizes),
    }[name]()
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def typing(tokenizer, *replies, logits=None):
    """A model that writes the first reply that its output so far begins, and then ends.

    An output begins after a colon or a line break. `logits` maps the end of a text to further logits after
    it. The model knows its text from its cache, so a wrong cache gives a wrong output.
    """
    model = tiny_llama(len(tokenizer), context=4096)

    def next_logits(text):
        scores = torch.full((len(tokenizer),), -30.0)
        starts = [at + 1 for at, character in enumerate(text) if character in ":\n"]
        rests = (reply[len(text) - at :] for at in starts for reply in replies if reply.startswith(text[at:]))
        rest = next(rests, "")
        scores[tokenizer.encode(rest)[0] if rest else END] = 0.0
        for ending, further in (logits or {}).items():
            for token, logit in further.items() if text.endswith(ending) else ():
                scores[tokenizer.encode(token)[0]] = logit
        return scores

    @functools.wraps(model.forward)
    def forward(input_ids, attention_mask=None, cache=None, past_key_values=None, logits_to_keep=0, **_):
        cache = past_key_values if cache is None else cache
        states = input_ids[:, None, :, None].float()
        rows = cache.update(states, states, 0)[0][:, 0, :, 0].long()
        ends = range(rows.shape[1] - logits_to_keep + 1, rows.shape[1] + 1)
        seen = torch.ones_like(rows) if attention_mask is None else attention_mask
        texts = [
            [tokenizer.decode(row[:end][mask[:end] > 0]) for end in ends]
            for row, mask in zip(rows, seen, strict=True)
        ]
        scores = torch.stack([torch.stack(list(map(next_logits, row))) for row in texts])
        output = transformers.modeling_outputs.CausalLMOutputWithPast(logits=scores)
        output["cache" if past_key_values is None else "past_key_values"] = cache
        return output

    model.forward = forward
    return model


def grows(before, after):
    """Whether a value takes back nothing of an earlier one: only its last entry may have changed."""
    if isinstance(before, dict) and isinstance(after, dict):
        return list(after)[: len(before)] == list(before) and grows([*before.values()], [*after.values()])
    if isinstance(before, list) and isinstance(after, list) and before:
        last = len(before) - 1
        return len(after) > last and before[:last] == after[:last] and grows(before[last], after[last])
    if isinstance(before, str | list) and type(before) is type(after):
        return after[: len(before)] == before
    return before == after
