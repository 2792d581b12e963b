"""What the whole transformers hook costs per step inside `generate`, beside XGrammar's processor.

    python -m bench.hook

A model without layers supplies logits for Llama 3's vocabulary. After the timed processor, another forces
each row along a JSON text of its own, so that every engine sees the same tokens and no two rows share a
state. The first and the last fifty steps are reported apart, for a short prompt and a long one.
"""

import argparse
import gc
import itertools
import json
import random
import statistics
import time

import torch
import transformers
import xgrammar
from tqdm import tqdm
from xgrammar.contrib.hf import LogitsProcessor as XGrammarProcessor

import grammarkit as gk
from bench.data import llama_encoding
from bench.report import print_table

WINDOW = 50
WORDS = ["the", "quick", "brown", "fox", "jumps", "over", "a", "lazy", "dog", "while", "wizards", "brew"]
RECORD = {
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "title": {"type": "string"},
        "state": {"enum": ["open", "closed"]},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["id", "title", "state", "tags"],
    "additionalProperties": False,
}
SCHEMA = {"type": "array", "items": RECORD}


def script(encoding, seed, steps):
    """The first tokens of a valid text."""
    rng = random.Random(seed)
    records = [
        {
            "id": rng.randrange(10**6),
            "title": " ".join(rng.choices(WORDS, k=rng.randint(4, 16))),
            "state": rng.choice(["open", "closed"]),
            "tags": rng.sample(WORDS, 2),
        }
        for _ in range(steps // 10)
    ]
    return encoding.encode(json.dumps(records))[:steps]


class TimedAndForced(transformers.LogitsProcessor):
    def __init__(self, processor, scripts):
        self.processor = processor
        self.scripts = scripts
        self.times = []

    def __call__(self, input_ids, scores):
        tokens = self.scripts[:, len(self.times), None]
        start = clock(scores.device)
        scores = self.processor(input_ids, scores)
        self.times.append(clock(scores.device) - start)
        if not scores.gather(1, tokens).isfinite().all():
            raise AssertionError("a valid token was masked")
        return scores.scatter_(1, tokens, 1e9)


def clock(device):
    """CPU time, which other programs disturb least; on an accelerator, the time when its work is done."""
    if device.type == "cpu":
        return time.process_time()
    torch.accelerator.synchronize(device)
    return time.perf_counter()


def layerless_model(vocab_size, stop_ids, device):
    config = transformers.LlamaConfig(
        vocab_size=vocab_size,
        hidden_size=8,
        num_hidden_layers=0,
        num_attention_heads=1,
        max_position_embeddings=2**20,
        eos_token_id=stop_ids,
        pad_token_id=stop_ids[0],
    )
    return transformers.LlamaForCausalLM(config).to(device).eval()


def step_times(model, processor, scripts, prompt_tokens):
    prompts = torch.randint(1000, (len(scripts), prompt_tokens), device=model.device)
    timed = TimedAndForced(processor, scripts.to(model.device))
    model.generate(
        prompts,
        attention_mask=torch.ones_like(prompts),
        max_new_tokens=scripts.shape[1],
        logits_processor=[timed],
    )
    return timed.times


def processor_makers(encoding, stop_ids, budget):
    vocabulary = gk.Vocabulary.from_tokenizer(encoding, stop_ids)
    ours = gk.compile(SCHEMA, vocabulary)
    tokens = [vocabulary.token_bytes(token) or b"" for token in range(len(vocabulary))]
    info = xgrammar.TokenizerInfo(tokens, stop_token_ids=stop_ids)
    theirs = xgrammar.GrammarCompiler(info).compile_json_schema(json.dumps(SCHEMA), strict_mode=False)
    return {
        "XGrammar": lambda: XGrammarProcessor(theirs),
        "grammarkit": ours.logits_processor,
        "with a budget": lambda: ours.logits_processor(max_new_tokens=budget),
    }


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--prompt-tokens", type=int, nargs="+", default=[32, 8192])
    parser.add_argument("--tokens", type=int, default=2000, help="to generate in a run, over all of its rows")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args(arguments)

    torch.set_num_threads(1)
    encoding, stop_ids = llama_encoding(3)
    model = layerless_model(encoding.n_vocab, stop_ids, options.device)
    makers = processor_makers(encoding, stop_ids, budget=2 * max(options.tokens, 2 * WINDOW))
    for make in makers.values():
        step_times(model, make(), torch.tensor([script(encoding, -1000, 100)]), 32)  # warms every engine
    gc.freeze()  # A full collection of what torch and transformers import takes as long as a thousand steps.

    rows = []
    cases = list(itertools.product(options.batches, options.prompt_tokens))
    for batch, prompt_tokens in tqdm(cases, desc="hook"):
        steps = max(options.tokens // batch, 2 * WINDOW)
        scripts = torch.tensor([script(encoding, row, steps) for row in range(batch)])
        runs = [step_times(model, make(), scripts, prompt_tokens) for make in makers.values()]
        for first in (0, steps - WINDOW):
            theirs, *ours = (1e6 * statistics.fmean(times[first : first + WINDOW]) for times in runs)
            cells = [batch, prompt_tokens, f"{first + 1:,}-{first + WINDOW:,}", theirs]
            rows.append([*cells, *(f"{mean:,.0f} ({theirs / mean:.1f}×)" for mean in ours)])

    print(f"Mean µs per step on {options.device}, and how many times faster than XGrammar that is\n")
    print_table(["batch", "prompt tokens", "steps", *makers], rows)


if __name__ == "__main__":
    main()
