"""Counts a real model's passes for each tool call, with and without forced text as drafts.

Run by `run.sh passes -s`. On a CPU with vLLM 0.35, the 198 tokens of these three greedy calls take 177 passes
with n-grams alone, and 94 with forced text too. The gain in time on a GPU has not been measured.
"""

import manual
import servers
from check_vllm import closed, strict_tools

SETTINGS, (_, _, MODEL, *FLAGS) = manual.command("Forced text as drafts")
TEXT, NUMBER = {"type": "string", "maxLength": 16}, {"type": "integer", "minimum": 0, "maximum": 99}
CALLS = {
    "get_weather": ("Is it warm in Paris?", closed(city=TEXT, unit={"enum": ["celsius", "fahrenheit"]})),
    "set_alarm": ("Wake me at 7:30.", closed(hour=NUMBER, minute=NUMBER, repeat_daily={"type": "boolean"})),
    "book_table": ("A table for 4 at Luigi's.", closed(restaurant_name=TEXT, party_size=NUMBER)),
}


def run_calls(folder, **settings):
    """Each call's greedy tokens and its passes."""
    folder.mkdir()
    results = {}
    with servers.Server(MODEL, folder, *FLAGS, **settings) as server:
        client = server.connect()
        for name, (prompt, parameters) in CALLS.items():
            before = server.count("iteration_tokens_total_count")
            (choice,) = client.chat.completions.create(
                model="model",
                messages=[{"role": "user", "content": prompt}],
                tools=strict_tools(**{name: parameters}),
                tool_choice={"type": "function", "function": {"name": name}},
                temperature=0,
                max_tokens=80,
                extra_body={"return_token_ids": True},
            ).choices
            assert choice.finish_reason == "stop"
            results[name] = choice.token_ids, server.count("iteration_tokens_total_count") - before
    return results


def test_forced_drafts_give_the_same_tokens_in_fewer_passes(tmp_path):
    without = run_calls(tmp_path / "without")
    drafted = run_calls(tmp_path / "with", **SETTINGS)
    print("\n| Call | Tokens | Passes with n-grams | With forced text too |\n|---|---|---|---|")
    for name, (tokens, passes) in without.items():
        print(f"| {name} | {len(tokens)} | {passes} | {drafted[name][1]} |")
    for name, (tokens, passes) in without.items():
        assert drafted[name][0] == tokens and drafted[name][1] < passes
