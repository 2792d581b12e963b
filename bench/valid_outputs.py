"""How many of 40 outputs validate when tokens are short, with grammarkit's hook and with XGrammar's.

    python -m bench.valid_outputs [--strategies all]

Five pydantic models, eight prompts each, and one language model. pydantic judges the outputs.

With SmolLM2-135M-Instruct and 48 tokens, all 40 of ours are valid under every strategy, 22 to 24 of them
closed to fit. XGrammar 0.2.9 finishes 18 when greedy or sampling, and raises an `AssertionError` with beams,
prompt lookup or an assistant model.
"""

import argparse
import functools
from collections import Counter
from typing import Literal

import pydantic
import torch
import transformers
import xgrammar
from tqdm import tqdm
from xgrammar.contrib.hf import LogitsProcessor as XGrammarProcessor

import grammarkit as gk
from bench.report import print_table


class Person(pydantic.BaseModel):
    name: str
    age: int
    city: str


class Verdict(pydantic.BaseModel):
    sentiment: Literal["positive", "negative", "neutral"]
    confidence: float


class Summary(pydantic.BaseModel):
    title: str
    summary: str


class Recipe(pydantic.BaseModel):
    dish: str
    ingredients: list[str]
    minutes: int


class Step(pydantic.BaseModel):
    explanation: str
    output: str


class Solution(pydantic.BaseModel):
    steps: list[Step]
    final_answer: str


# For each type, a request and the eight subjects to put in it.
TASKS = {
    Person: (
        "Describe {} in JSON.",
        "Ada Lovelace; Alan Turing; Marie Curie; Confucius; Frida Kahlo; Nelson Mandela; a baker; a pilot",
    ),
    Verdict: (
        "Give the sentiment of this review in JSON: {}",
        "I love it; Broke in a day; It is a chair; Never again; Superb; Too slow; Fine, I guess; Best ever",
    ),
    Summary: (
        "Summarise {} in JSON.",
        "Hamlet; the Iliad; photosynthesis; the Cold War; chess; jazz; plate tectonics; the Moon landing",
    ),
    Recipe: (
        "Give a recipe for {} in JSON.",
        "pancakes; tomato soup; fried rice; guacamole; an omelette; pesto; lemonade; banana bread",
    ),
    Solution: (
        "Solve {} step by step in JSON.",
        "8x + 7 = 23; 2x = 10; x - 4 = 9; 12 * 12; 3x + 1 = 10; 100 / 8; x / 2 = 6; 15% of 80",
    ),
}

# For each strategy, how many prompts it takes at once, and its arguments for `generate`.
STRATEGIES = {
    "greedy": (8, {"do_sample": False}),
    "sampling": (8, {"do_sample": True, "temperature": 1.0, "top_k": 0}),
    "beam-search": (8, {"do_sample": False, "num_beams": 3}),
    "beam-sampling": (8, {"do_sample": True, "num_beams": 3}),
    "prompt-lookup": (1, {"do_sample": False, "prompt_lookup_num_tokens": 5}),
    "assisted": (1, {"do_sample": False}),
}


def is_valid(kind, text):
    try:
        kind.model_validate_json(text)
    except pydantic.ValidationError:
        return False
    return True


def batches(tokenizer, size):
    """Each type with the inputs for `size` of its prompts."""
    for kind, (request, subjects) in TASKS.items():
        chats = [[{"role": "user", "content": request.format(subject)}] for subject in subjects.split("; ")]
        for first in range(0, len(chats), size):
            inputs = tokenizer.apply_chat_template(
                chats[first : first + size], add_generation_prompt=True, padding=True, return_tensors="pt"
            )
            yield kind, inputs


def outcomes(model, tokenizer, kind, inputs, hook, settings):
    """A word for what became of each prompt."""
    torch.manual_seed(0)
    try:
        sequences = model.generate(**inputs, **settings, logits_processor=[hook])
    except (AssertionError, RuntimeError) as error:
        return [type(error).__name__] * len(inputs["input_ids"])
    rows = sequences[:, inputs["input_ids"].shape[1] :].tolist()
    shaped = hook.budget_shaped(sequences) if hasattr(hook, "budget_shaped") else []
    words = ["closed to fit"] * sum(shaped)
    for tokens in rows:
        if is_valid(kind, tokenizer.decode(tokens, skip_special_tokens=True)):
            words.append("valid")
        else:
            words.append("invalid" if tokenizer.eos_token_id in tokens else "cut off")
    return words


def summary(counts):
    others = ", ".join(f"{count} {word}" for word, count in counts.items() if word != "valid")
    return f"{counts['valid']} ({others})" if others else str(counts["valid"])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--max-new-tokens", type=int, default=48)
    parser.add_argument("--strategies", nargs="+", choices=[*STRATEGIES, "all"], default=["greedy"])
    options = parser.parse_args(arguments)

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    load = functools.partial(transformers.AutoModelForCausalLM.from_pretrained, dtype=torch.float32)
    model = load(options.model)
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=model.config.vocab_size)
    compiler = xgrammar.GrammarCompiler(info)
    hook_makers = {
        "grammarkit": lambda kind: gk.compile(kind, tokenizer).logits_processor(options.max_new_tokens),
        "XGrammar": lambda kind: XGrammarProcessor(compiler.compile_json_schema(kind)),
    }

    rows = []
    for strategy in STRATEGIES if "all" in options.strategies else options.strategies:
        size, settings = STRATEGIES[strategy]
        settings = settings | {"max_new_tokens": options.max_new_tokens}
        if strategy == "assisted":  # The model's first two layers draft for it.
            settings["assistant_model"] = load(options.model, num_hidden_layers=2)
        counts = {engine: Counter() for engine in hook_makers}
        for kind, inputs in tqdm(list(batches(tokenizer, size)), desc=strategy):
            for engine, make_hook in hook_makers.items():
                counts[engine].update(outcomes(model, tokenizer, kind, inputs, make_hook(kind), settings))
        rows.append([strategy, *map(summary, counts.values())])

    print(f"Valid outputs of 40: {options.model}, max_new_tokens={options.max_new_tokens}\n")
    print_table(["strategy", *hook_makers], rows)


if __name__ == "__main__":
    main()
