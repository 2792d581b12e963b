"""What a step of free text costs beside a step inside a JSON string, on Llama 3's vocabulary.

    python -m bench.free_text

A step is one mask and one accepted token. Every grammar reads the same tokens, after an opening of its own.
"""

import argparse
import json
import time
from statistics import median

import grammarkit as gk
from bench.data import llama_encoding

PROSE = (
    "The forecast for Zürich is mild: 18 °C at noon, with rain after six. If the wind stays < 20 km/h, "
    "the ferry runs as usual [see the timetable], and {name} can book a seat on it. "
)
ARGUMENTS = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


def tools(count):
    return [{"name": f"tool_{index}", "parameters": ARGUMENTS} for index in range(count)]


def triggered_tags(count):
    content = {"type": "json_schema", "json_schema": ARGUMENTS}
    tags = [{"begin": f"<function=tool_{n}>", "content": content, "end": "</function>"} for n in range(count)]
    return {"format": {"type": "triggered_tags", "triggers": ["<function="], "tags": tags}}


def cases():
    """The name, grammar and opening of each case. The first is the yardstick."""
    answer = gk.Grammar.from_json_schema(ARGUMENTS)
    yield "JSON string", answer, '{"city": "'
    for count in (1, 300):
        yield f"triggered_tags of {count}", gk.Grammar.from_structural_tag(triggered_tags(count)), ""
    for format in ("hermes", "llama3", "mistral"):
        yield f"from_tools, {format}", gk.Grammar.from_tools(tools(10), format), ""
    yield "after_reasoning", answer.after_reasoning(), "<think>"


def our_replay(compiled, opening, ids):
    mask = gk.allocate_bitmask(1, len(compiled.vocabulary))

    def replay():
        matcher = compiled.matcher()
        assert matcher.accept_text(opening)
        return timed(matcher.fill_bitmask, matcher.accept_token, mask, ids)

    return replay


def xgrammar_replay(vocabulary, tag, ids):
    import xgrammar

    tokens = [vocabulary.token_bytes(token_id) or b"" for token_id in range(len(vocabulary))]
    tokenizer = xgrammar.TokenizerInfo(tokens, stop_token_ids=list(vocabulary.eos_token_ids))
    compiled = xgrammar.GrammarCompiler(tokenizer, max_threads=1).compile_structural_tag(json.dumps(tag))
    mask = xgrammar.allocate_token_bitmask(1, len(tokens))

    def replay():
        matcher = xgrammar.GrammarMatcher(compiled)
        return timed(matcher.fill_next_token_bitmask, matcher.accept_token, mask, ids)

    return replay


def timed(fill, accept, mask, ids):
    """Microseconds a step."""
    start = time.process_time()
    for token_id in ids:
        fill(mask)
        if not accept(token_id):
            raise AssertionError(f"token {token_id} was refused")
    return (time.process_time() - start) / len(ids) * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--no-peer", action="store_true", help="leave out XGrammar")
    options = parser.parse_args()
    encoding, stop_ids = llama_encoding(3)
    vocabulary = gk.Vocabulary.from_tokenizer(encoding, eos_token_ids=stop_ids)
    ids = encoding.encode(PROSE * 40)
    replays = {
        name: our_replay(gk.compile(source, vocabulary), opening, ids) for name, source, opening in cases()
    }
    if not options.no_peer:
        replays["XGrammar, triggered_tags"] = xgrammar_replay(vocabulary, triggered_tags(1), ids)
    # The cases take turns, so that a busy moment on the machine slows them all.
    rounds = [{name: replay() for name, replay in replays.items()} for _ in range(options.rounds)]
    print(f"{len(ids):,} steps, medians of {options.rounds} rounds. The first round also fills the cache.\n")
    print(f"{'':28}{'µs a step':>10}{'× JSON string':>15}{'first round':>13}")
    for name in replays:
        step = median(times[name] for times in rounds)
        ratio = median(times[name] / times["JSON string"] for times in rounds)
        print(f"{name:28}{step:10.2f}{ratio:15.2f}{rounds[0][name]:13.2f}")


if __name__ == "__main__":
    main()
