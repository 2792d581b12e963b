"""Right answers beside XGrammar, on the same items and prompts, greedy, with 95% bootstrap intervals.

DATA has rows `{task, text, prompt, schema, gold}`. The settings of `ask` and `choose` were chosen on each
task's first 120 rows, which are left out here. The task `bfcl` reads the wheel of PyPI's `bfcl-eval`,
and `worded` and `sums` are those of `bench.answer_tasks`.
"""

import argparse
import json
import zipfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
import transformers
import xgrammar

import grammarkit as gk
from bench.answer_tasks import is_well_worded, sum_rows, worded_rows
from bench.data import read_rows
from bench.report import print_table
from grammarkit.decoding.drafts import Drafter
from grammarkit.decoding.loop import Row, decode
from grammarkit.decoding.prompts import encode
from grammarkit.decoding.request import requests_for
from grammarkit.decoding.transcript import Step
from grammarkit.decoding.transformers.passes import CachedModel
from grammarkit.vocabulary.shared import shared_vocabulary
from grammarkit.vocabulary.vocabulary import inventory_of

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CHOSEN_ON = 120
# Without a cure a model often runs on inside a string. These are well above the tokens of any right answer.
BUDGETS = {"record": 112, "field": 40, "slots": 96, "label": 24, "bfcl": 128, "worded": 48, "sums": 80}
BATCH = 32
BFCL_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


@cache
def load(name, dtype):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    attention = "eager" if (device, dtype) == ("cpu", "bfloat16") else None  # There torch's own is slow.
    model = transformers.AutoModelForCausalLM.from_pretrained(
        name, dtype=dtype, attn_implementation=attention
    )
    return model.to(device), transformers.AutoTokenizer.from_pretrained(name)


def chat(prompt):
    return [{"role": "user", "content": prompt}]


def held_out(path, task):
    return [row for row in read_rows(path) if row["task"] == task][CHOSEN_ON:]


def bfcl_rows(wheel):
    """The simple calls, shuffled. The prompt has the function, and the output is its arguments."""

    def standard(schema):
        kept = {"type": BFCL_TYPES.get(schema["type"], schema["type"])} if schema["type"] != "any" else {}
        kept |= {word: schema[word] for word in ("enum", "required") if word in schema}
        if "properties" in schema:
            kept["properties"] = {name: standard(part) for name, part in schema["properties"].items()}
        return kept | ({"items": standard(schema["items"])} if "items" in schema else {})

    with zipfile.ZipFile(wheel) as archive:
        questions, answers = (
            map(json.loads, archive.read(f"bfcl_eval/data/{folder}BFCL_v4_simple_python.json").splitlines())
            for folder in ("", "possible_answer/")
        )
    rows = []
    for question, answer in zip(questions, answers, strict=True):
        [function], request = question["function"], question["question"][0][-1]["content"]
        prompt = f"Function: {json.dumps(function)}\nRequest: {request}\nGive the arguments as JSON."
        [gold] = answer["ground_truth"][0].values()
        rows.append({"prompt": prompt, "schema": standard(function["parameters"]), "gold": gold})
    return [rows[at] for at in np.random.default_rng(0).permutation(len(rows))]


@cache
def xgrammar_compiler(tokenizer, width):
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer, vocab_size=width)
    return xgrammar.GrammarCompiler(info, max_threads=1)


def with_xgrammar(model, tokenizer, rows, budget, shows_schema=False):
    """Its masks in our loop, from which finished rows drop out. An output that is cut off has no value."""
    compiler = xgrammar_compiler(tokenizer, model.config.vocab_size)
    mask = xgrammar.allocate_token_bitmask(1, model.config.vocab_size)
    matchers = [
        xgrammar.GrammarMatcher(compiler.compile_json_schema(json.dumps(row["schema"]))) for row in rows
    ]

    def pick(live, logits, lines):
        for row, line in zip(live, lines, strict=True):
            scores = logits[line : line + 1].float().cpu()
            matchers[row.number].fill_next_token_bitmask(mask)
            xgrammar.apply_token_bitmask_inplace(scores, mask)
            token = int(scores.argmax())
            assert matchers[row.number].accept_token(token)
            yield Step(token, 0.0, None, 0.0)

    prompts = [
        row["prompt"] + f"\nSchema: {json.dumps(row['schema'], ensure_ascii=False)}" * shows_schema
        for row in rows
    ]
    encoded = [encode(tokenizer, chat(prompt), {}) for prompt in prompts]
    vocabulary = shared_vocabulary(tokenizer)
    requests = requests_for(model, vocabulary, encoded, [None] * len(rows), gk.SamplingParams())
    written = [Row(at, request.ids, None, request.transcriber) for at, request in enumerate(requests)]
    decode(CachedModel(model), pick, Drafter(inventory_of(vocabulary), 0, is_on=False), written, budget)
    return [
        None if row.transcript.ending is None else json.loads(row.transcript.text, strict=False)
        for row in written
    ]


def with_ask(model, tokenizer, rows, quotes=False, **options):
    schemas = [row["schema"] for row in rows]
    if quotes:
        marked = [
            {key: part | {"format": "quote"} for key, part in one["properties"].items()} for one in schemas
        ]
        schemas = [one | {"properties": properties} for one, properties in zip(schemas, marked, strict=True)]
        options["quotes"] = [row["text"] for row in rows]
    return gk.ask(model, tokenizer, [row["prompt"] for row in rows], schemas, progress=False, **options)


def with_choose(model, tokenizer, rows, **options):
    prompts, labels = [row["prompt"] for row in rows], rows[0]["schema"]["enum"]
    return [
        choice.label for choice in gk.choose(model, tokenizer, prompts, labels, progress=False, **options)
    ]


def methods(task, steps, think):
    """The peer first, and then ours. Each of the steps adds to the one before."""
    peer = {"XGrammar": partial(with_xgrammar, budget=BUDGETS[task])}
    if task == "label":
        ways = {"exact scores": {"calibrate": False}, 'calibrate="batch"': {"calibrate": "batch"}}
        ways = (ways if steps else {}) | {"choose": {}}
        return peer | {name: partial(with_choose, **options) for name, options in ways.items()}
    ways, quotes = {}, {"quotes": task == "slots"}
    if steps:
        if task != "bfcl":
            peer["schema in the prompt"] = partial(peer["XGrammar"], shows_schema=True)
        plain = {"prompt_bias": 0, "weigh_null": False}
        own_spelling = plain | {"all_keys": False, "whitespace": "flexible"}
        ways = {"heal": own_spelling | {"jump_forward": False}, "+ jump_forward": own_spelling}
        ways["+ all_keys, indent"] = plain
        if task == "slots":
            ways["+ quotes"] = plain | quotes
    ways["ask"] = quotes
    if think:
        ways["think"] = quotes | {"think": True}
    return peer | {
        name: partial(with_ask, max_new_tokens=(4 if name == "think" else 2) * BUDGETS[task], **options)
        for name, options in ways.items()
    }


def pairs(value):
    return {
        (key, str(part).strip().lower()) for key, part in (value or {}).items() if part and str(part).strip()
    }


def is_accepted(value, options):
    """BFCL lists the right values of each argument, and among them "" if it may be left out."""
    return any(is_same(value, option) for option in options)


def is_same(value, gold):
    if isinstance(gold, dict):
        return (
            isinstance(value, dict)
            and value.keys() <= gold.keys()
            and all(is_accepted(value.get(key, ""), options) for key, options in gold.items())
        )
    if isinstance(gold, list):
        return isinstance(value, list) and len(value) == len(gold) and all(map(is_same, value, gold))
    if isinstance(gold, str) and isinstance(value, str):
        ignored = dict.fromkeys(map(ord, " ,./-_*^"))
        return value.lower().translate(ignored) == gold.lower().translate(ignored)
    return value == gold


def counts(task, rows, values):
    """Two numbers for each row. The ratio of their sums is the F1 or the accuracy."""
    if task == "worded":
        return np.array([(is_well_worded(row, value), 1) for row, value in zip(rows, values, strict=True)])
    if task in ("label", "bfcl", "sums"):
        return np.array([(is_same(value, row["gold"]), 1) for row, value in zip(rows, values, strict=True)])
    both = [(pairs(row["gold"]), pairs(value)) for row, value in zip(rows, values, strict=True)]
    return np.array([(2 * len(gold & given), len(gold) + len(given)) for gold, given in both])


def resampled(table):
    """The ratio of the columns' sums, and then the same for 2,000 draws of the rows, which are seeded."""
    draws = np.random.default_rng(0).integers(len(table), size=(2000, len(table)))
    sums = np.vstack([table.sum(axis=0), table[draws].sum(axis=1)])
    return sums[:, 0] / sums[:, 1]


def interval(figures, digits=2):
    low, high = np.percentile(figures[1:], [2.5, 97.5], method="nearest")
    return f"{figures[0]:.{digits}f} ({low:.{digits}f}–{high:.{digits}f})"


def answered(method, rows, file, run):
    """The values for the rows. Those that `file` lacks are worked out, and added to it."""
    values = json.loads(file.read_text()) if file.exists() else []
    step = len(rows) if "batch" in method else BATCH
    if "batch" in method and len(values) != len(rows):
        values = []
    while len(values) < len(rows):
        values += run(rows[len(values) : len(values) + step])
        file.write_text(json.dumps(values))
    return values[: len(rows)]


def main():
    parser = argparse.ArgumentParser(prog="python -m bench.answers", description=__doc__)
    parser.add_argument("data", metavar="DATA")
    parser.add_argument("tasks", nargs="+", metavar="TASK=ITEMS", help=", ".join(BUDGETS))
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--bfcl", metavar="WHEEL")
    parser.add_argument("--steps", action="store_true", help="show what each technique adds")
    parser.add_argument("--think", action="store_true", help="show `think=True` too, with twice the budget")
    parser.add_argument(
        "--outputs", type=Path, required=True, help="a folder, from which a later run goes on"
    )
    options = parser.parse_args()
    options.outputs.mkdir(parents=True, exist_ok=True)

    def run(method, rows):
        return method(*load(options.model, options.dtype), rows)

    table = []
    for task, _, items in (each.partition("=") for each in options.tasks):
        own_rows = {"bfcl": partial(bfcl_rows, options.bfcl), "worded": worded_rows, "sums": sum_rows}
        rows, peer = own_rows.get(task, partial(held_out, options.data, task))()[: int(items)], None
        for name, method in methods(task, options.steps, options.think).items():
            file = options.outputs / f"{Path(options.model).name} {options.dtype} {task} {name}.json"
            figures = resampled(counts(task, rows, answered(name, rows, file, partial(run, method))))
            peer = figures if peer is None else peer
            with np.errstate(divide="ignore", invalid="ignore"):
                table.append(
                    [
                        task,
                        len(rows),
                        name,
                        interval(figures),
                        "" if figures is peer else interval(figures / peer, 1),
                    ]
                )
    print_table(["Task", "Items", "Method", "F1 or accuracy", "Over XGrammar"], table)


if __name__ == "__main__":
    main()
