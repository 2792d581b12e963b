"""Tokens a pass and wall time of `generate`, beside the hook in transformers' own loop, one prompt at a time.

The items are those of `bench.answers`, with `whitespace="spaced"`, and for `record` with all keys required.
"""

import argparse
import json
import time

import numpy as np
import transformers

import grammarkit as gk
from bench.answers import MODEL, bfcl_rows, chat, held_out, interval, load, resampled
from bench.report import print_table
from bench.stand_in import StandIn

BUDGET = 128


def with_drafts(model, tokenizer, prompt, compiled):
    params = gk.SamplingParams(max_new_tokens=BUDGET, temperature=0)
    return gk.generate(model, tokenizer, chat(prompt), params, grammar=compiled)


def with_hook(model, tokenizer, prompt, compiled):
    inputs = tokenizer.apply_chat_template(chat(prompt), add_generation_prompt=True, return_tensors="pt")
    hook = compiled.logits_processor(BUDGET, model.generation_config.eos_token_id)
    output = model.generate(
        **inputs.to(model.device), max_new_tokens=BUDGET, do_sample=False, logits_processor=[hook]
    )
    return output[0, inputs["input_ids"].shape[1] :].tolist()


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.drafts", description=__doc__)
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("--items", type=int, default=10)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--bfcl", metavar="WHEEL", help="use its calls in place of `record`")
    parser.add_argument(
        "--cpu-time", action="store_true", help="for one thread on a machine that is not idle"
    )
    parser.add_argument(
        "--stand-in",
        action="store_true",
        help="time a model of 8B random weights, which is made to write each record's right answer",
    )
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.stand_in:
        tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
        stand_in = StandIn(tokenizer, options.dtype)
        stand_in.answer(chat("Hi"), "true")
        model = stand_in.model
    else:
        model, tokenizer = load(options.model, options.dtype)
    rows = (bfcl_rows(options.bfcl) if options.bfcl else held_out(options.data, "record"))[: options.items]
    for run in (with_hook, with_drafts):  # A first call loads code and warms caches.
        run(model, tokenizer, "Hi", gk.compile(bool, tokenizer))
    passes, seconds, same = [], [], 0
    for row in rows:
        required = {} if options.bfcl else {"required": list(row["schema"]["properties"])}
        compiled = gk.compile(row["schema"] | required, tokenizer, whitespace="spaced", extra_keys=False)
        if options.stand_in:
            right = {key: row["gold"].get(key) for key in row["schema"]["properties"]}
            stand_in.answer(chat(row["prompt"]), json.dumps(right, ensure_ascii=False))
        start = clock()
        tokens = with_hook(model, tokenizer, row["prompt"], compiled)
        middle = clock()
        result = with_drafts(model, tokenizer, row["prompt"], compiled)
        seconds.append((middle - start, clock() - middle))
        passes.append((len(result.token_ids), result.passes))
        same += tokens == result.token_ids
    figures = [interval(resampled(np.array(table))) for table in (passes, seconds)]
    slowest, mean = min(hook / ours for hook, ours in seconds), np.mean(seconds, axis=0)[1]
    print_table(
        ["Items", "Same tokens", "Tokens a pass", "Times quicker than the hook", "At least", "Seconds each"],
        [[len(rows), same, *figures, slowest, mean]],
    )


if __name__ == "__main__":
    main()
