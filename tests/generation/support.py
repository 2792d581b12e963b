"""Small models and ways to judge outputs that owe nothing to grammarkit."""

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
