"""Ordinary requests on which an engine can take seconds. Each is made at a scale: 1, or 10 for its growth.

Under a budget, the text fits it with Llama 3's vocabulary. `bench.cliffs` times them.
"""

import json
import random
from collections.abc import Callable
from typing import Any

from tests import stress_inputs
from tests.stress_inputs import INTEGER, STRING, Case, array

_NOUNS = """
time year people way day man thing woman life child world school state family student group country problem
hand part place case week company system program question work number night point home water room mother area
money story fact month lot right study book eye job word business issue side kind head house service friend
father power hour game line end member law car city name team minute idea body back parent face level office
door health person art war history party result change morning reason research girl moment air teacher force
"""
WORDS = _NOUNS.split()


def schema(source: Any, value: Any, budget: int | None = None, **options: Any) -> Case:
    return Case("json_schema", source, json.dumps(value, ensure_ascii=False), options, budget)


def record(properties: dict, required: bool = True, closed: bool = True) -> dict:
    source = {"type": "object", "properties": properties, "required": list(properties) if required else []}
    return {**source, "additionalProperties": False} if closed else source


def names(count: int, joint: str = "_") -> list[str]:
    rng, found = random.Random(1), {}
    while len(found) < count:
        found[joint.join(rng.sample(WORDS, 2 if count < 3000 else 3))] = None
    return list(found)


def prose(words: int, seed: int = 0) -> str:
    return " ".join(random.Random(seed).choices(WORDS, k=words))


def essay(length: int, budget: int) -> Case:
    return schema(record({"essay": {**STRING, "minLength": length}}), {"essay": prose(length // 5)}, budget)


def labels(count: int, least: int, written: int, budget: int | None = None) -> Case:
    source = array({"enum": names(count)}, uniqueItems=True, minItems=least)
    return schema(source, random.Random(0).sample(names(count), written), budget)


def distinct_strings(count: int, budget: int) -> Case:
    return schema(array(STRING, uniqueItems=True, minItems=count), names(count, " "), budget)


def permutation(count: int, budget: int) -> Case:
    source = array({**INTEGER, "minimum": 1, "maximum": count}, uniqueItems=True, minItems=count)
    return schema(source, random.Random(0).sample(range(1, count + 1), count), budget)


def distinct_records(count: int, least: int = 0, budget: int | None = None) -> Case:
    item = record({"id": INTEGER, "name": STRING}, closed=False)
    rows = [{"id": number, "name": name} for number, name in enumerate(names(count, " "))]
    return schema(array(item, uniqueItems=True, minItems=least), rows, budget)


def all_flags(count: int) -> Case:
    """Each value that there is, so that most ways to go on are repeats."""
    keys = WORDS[: (count - 1).bit_length()]
    rows = [{key: bool(number >> place & 1) for place, key in enumerate(keys)} for number in range(count)]
    source = array(record({key: {"type": "boolean"} for key in keys}), uniqueItems=True)
    return schema(source, random.Random(0).sample(rows, count), key_order="any")


def form(count: int, budget: int, closed: bool = True, **options: Any) -> Case:
    value = {key: prose(4, i) for i, key in enumerate(names(count))}
    return schema(record(dict.fromkeys(value, STRING), closed=closed), value, budget, **options)


def people(count: int, budget: int) -> Case:
    value = [{"name": prose(2, i), "age": i} for i in range(count)]
    return schema(array(record({"name": STRING, "age": INTEGER}), minItems=count), value, budget)


def unanchored_keys(count: int) -> Case:
    patterns = {word: {**STRING, "maxLength": 20 + i} for i, word in enumerate(WORDS[:count])}
    return schema({"type": "object", "patternProperties": patterns}, dict.fromkeys(patterns, "x"))


def flagged_fields(count: int) -> Case:
    fields, rules, value = {}, [], {}
    for key in names(count):
        flag = f"has_{key}"
        fields |= {flag: {"type": "boolean"}, key: STRING}
        rules.append(
            {"if": {"properties": {flag: {"const": True}}, "required": [flag]}, "then": {"required": [key]}}
        )
        value |= {flag: True, key: "yes"}
    return schema({**record(fields, required=False), "allOf": rules}, value)


def untagged_one_of(count: int) -> Case:
    keys = names(count)
    variants = [record({key: STRING, f"{key}_id": INTEGER}, closed=False) for key in keys]
    return schema({"oneOf": variants}, {keys[0]: "hello there", f"{keys[0]}_id": 1})


def if_chain(count: int) -> Case:
    keys = names(count)
    rules = [
        {"if": {"properties": {"kind": {"const": k}}}, "then": {"properties": {"value": record({k: STRING})}}}
        for k in keys
    ]
    source = {**record({"kind": {"enum": keys}, "value": {}}), "allOf": rules}
    return schema(source, {"kind": keys[0], "value": {keys[0]: "x"}})


def tagged_one_of(count: int, budget: int) -> Case:
    keys = names(count)
    variants = [record({"note": STRING, "kind": {"const": k}, k: INTEGER}, closed=False) for k in keys]
    value = [{"note": prose(8), "kind": k, k: 1} for k in keys[:5]]
    return schema(array({"oneOf": variants}), value, budget, key_order="any")


def dot_fields(count: int) -> Case:
    return Case("regex", ", ".join([".{1,100}"] * count), ", ".join(prose(3, i) for i in range(count)))


def must_mention(count: int) -> Case:
    pattern = "".join(rf"(?=.*\b{word}\b)" for word in WORDS[:count]) + ".{20,500}"
    return Case("regex", pattern, " ".join([prose(60), *WORDS[:count]]))


def markdown(words: int) -> Case:
    source = 'root ::= inline+\ninline ::= [^\\n] | "*" inline+ "*" | "[" inline+ "](" [^)]+ ")"'
    return Case(
        "ebnf", source, " ".join(w if i % 5 else f"*{w}*" for i, w in enumerate(prose(words).split()))
    )


CLIFFS: dict[str, Callable[[int], Case]] = {
    # A least length of more characters than the budget has tokens
    "min_length_500_in_256": lambda n: essay(500 * n, 256 * n),
    "min_length_1000_in_512": lambda n: essay(1000 * n, 512 * n),
    "min_length_5000_in_2500": lambda n: essay(5000 * n, 2500 * n),
    "regex_1000_to_2000_in_512": lambda n: Case(
        "regex", rf"[^\n]{{{1000 * n},{2000 * n}}}", prose(200 * n), budget=512 * n
    ),
    # Distinct items
    "labels_3_of_1000": lambda n: labels(1000 * n, 3, 4),
    "labels_3_of_10000": lambda n: labels(10_000 * n, 3, 4),
    "labels_3_of_1000_in_32": lambda n: labels(1000 * n, 3, 3, 32),
    "labels_10_of_1000_in_80": lambda n: labels(1000 * n, 10, 10, 80),
    "rank_100_labels_in_420": lambda n: labels(100 * n, 100 * n, 100 * n, 420 * n),
    "distinct_strings_100_in_408": lambda n: distinct_strings(100 * n, 408 * n),
    "permutation_100_in_308": lambda n: permutation(100 * n, 308 * n),
    "permutation_200_in_608": lambda n: permutation(200 * n, 608 if n == 1 else 808 * n),
    "distinct_numbers_200": lambda n: schema(array({"type": "number"}, uniqueItems=True), [*range(200 * n)]),
    "distinct_values_200": lambda n: schema({"uniqueItems": True}, names(200 * n, " ")),
    "distinct_records_200": lambda n: distinct_records(200 * n),
    "distinct_records_200_in_2700": lambda n: distinct_records(
        200 * n, 200 * n, 2700 if n == 1 else 2900 * n
    ),
    "all_128_records_of_flags": lambda n: all_flags(128 * n),
    # Much that is required, and a budget that just fits
    "any_order_30_keys": lambda n: form(30 * n, 312 * n, key_order="any"),
    "any_order_300_keys": lambda n: form(300 * n, 3047 if n == 1 else 3400 * n, key_order="any"),
    "any_order_500_open_keys": lambda n: form(
        500 * n, 5081 if n == 1 else 5700 * n, closed=False, key_order="any"
    ),
    "min_items_500": lambda n: people(500 * n, 6514 if n == 1 else 7000 * n),
    "one_of_100_any_order": lambda n: tagged_one_of(100 * n, 144),
    # Long, wide or deep
    "max_length_1m_written": lambda n: schema({**STRING, "maxLength": 10**6 * n}, prose(100_000 * n)),
    "word_of_500": lambda n: Case("regex", rf"\w{{1,{500 * n}}}", "snake_name" * 50 * n),
    "pattern_and_length_500": lambda n: schema(
        {**STRING, "pattern": "^[A-Za-z .]+$", "maxLength": 500 * n}, prose(100 * n)[: 500 * n]
    ),
    "optional_keys_1000": lambda n: stress_inputs.optional_properties(1000 * n),
    "depth_200": lambda n: stress_inputs.recursive_arrays(200 * n),
    # Ambiguous
    "markdown_inline": lambda n: markdown(100 * n),
    "self_loop": lambda n: Case("ebnf", "root ::= ([a-z ] | root)+", "hello there" * n),
    "html_text": lambda n: Case(
        "ebnf", 'root ::= node*\nnode ::= [^<]+ | "<b>" node* "</b>"', "<b>a b</b>" * n
    ),
    "dot_fields_4": lambda n: dot_fields(4 * n),
    "dot_fields_40": lambda n: dot_fields(40 * n),
    # Exponential in a small number, if they are multiplied out
    "unanchored_keys_4": lambda n: unanchored_keys(4 * n),
    "unanchored_keys_6": lambda n: unanchored_keys(6 * n),
    "unanchored_keys_8": lambda n: unanchored_keys(8 * n),
    "flagged_fields_12": lambda n: flagged_fields(12 * n),
    "flagged_fields_14": lambda n: flagged_fields(14 * n),
    "untagged_one_of_10": lambda n: untagged_one_of(10 * n),
    "untagged_one_of_12": lambda n: untagged_one_of(12 * n),
    "if_chain_150": lambda n: if_chain(150 * n),
    "letter_before_20": lambda n: Case("regex", f".*e.{{{20 * n}}}", prose(40) + "e" + "x" * 20 * n),
    "must_mention_2": lambda n: must_mention(2 * n),
    "must_mention_3": lambda n: must_mention(3 * n),
}
