"""Hard inputs for a structured-generation engine, each built on demand.

`source` is a JSON Schema (a dict, or JSON text where a dict would be too deep for Python), a regex,
or a GBNF-style grammar that starts at `root`. `text` is a valid output to replay token by token;
it is None for absurd inputs, which must get a clear refusal or a first mask quickly.
"""

import json
import random
import string
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple


class Case(NamedTuple):
    kind: Literal["json_schema", "regex", "ebnf"]
    source: Any
    text: str | None
    options: Mapping[str, Any] = {}  # of `from_json_schema`
    budget: int | None = None


STRING, INTEGER = {"type": "string"}, {"type": "integer"}
AMBIGUOUS = 'root ::= e\ne ::= e "+" e | e "*" e | "(" e ")" | [0-9]+'
LEFT_RECURSIVE = 'root ::= e\ne ::= e "+" t | t\nt ::= t "*" f | f\nf ::= "(" e ")" | [0-9]+'


def schema(source: Any, value: Any) -> Case:
    return Case("json_schema", source, json.dumps(value, ensure_ascii=False))


def record(properties: dict, required: bool = True) -> dict:
    names = list(properties) if required else []
    return {"type": "object", "properties": properties, "required": names, "additionalProperties": False}


def array(items: dict, **keywords: Any) -> dict:
    return {"type": "array", "items": items, **keywords}


def ref(name: object) -> dict:
    return {"$ref": f"#/$defs/{name}"}


def noise(alphabet: str, length: int, seed: int = 0) -> str:
    return "".join(random.Random(seed).choices(alphabet, k=length))


def names(count: int) -> list[str]:
    return [noise(string.ascii_lowercase, 12, seed) for seed in range(count)]


def prose(length: int) -> str:
    return ("The quick brown fox jumps over the lazy dog. " * (length // 45 + 1))[:length]


def expression(terms: int) -> str:
    return "+".join(["12*(3+45)"] * terms)


def optional_properties(count: int) -> Case:
    keys = names(count)
    return schema(record(dict.fromkeys(keys, STRING), required=False), dict.fromkeys(keys[::50], "some text"))


def tools(count: int) -> Case:
    keys = names(count)
    calls = [record({"name": {"const": k}, "arguments": record({k: STRING, "limit": INTEGER})}) for k in keys]
    return schema({"anyOf": calls}, {"name": keys[-1], "arguments": {keys[-1]: prose(80), "limit": 10}})


def late_discriminator(count: int) -> Case:
    variants = [record({"note": STRING, "kind": {"const": k}}) for k in names(count)]
    return schema({"anyOf": variants}, {"note": prose(200), "kind": names(1)[0]})


def many_lengths(count: int) -> Case:
    fields = {k: {**STRING, "maxLength": 50 + 10 * i} for i, k in enumerate(names(count))}
    return schema(record(fields), dict.fromkeys(fields, prose(30)))


def nested_objects(depth: int) -> Case:
    source, value = INTEGER, 1
    for _ in range(depth):
        source, value = record({"child": source}), {"child": value}
    return schema(source, value)


def recursive_arrays(depth: int) -> Case:
    source = {"$defs": {"node": {"anyOf": [INTEGER, array(ref("node"))]}}, **ref("node")}
    return Case("json_schema", source, "[" * depth + "1" + "]" * depth)


def ambiguous_tree(depth: int) -> Case:
    node = {"anyOf": [INTEGER, *(record({"left": ref("node"), "op": {"const": op}}) for op in "+-*/")]}
    text = '{"left": ' * depth + "1" + ', "op": "+"}' * depth
    return Case("json_schema", {"$defs": {"node": node}, **ref("node")}, text)


def fan_out(levels: int, required: bool) -> dict:
    defs = {str(i): record({"a": ref(i + 1), "b": ref(i + 1)}, required) for i in range(levels)}
    return {"$defs": {**defs, str(levels): INTEGER}, **ref(0)}


def all_of_any_of(count: int) -> Case:
    source = record({f"{side}{i}": INTEGER for i in range(count) for side in "ab"}, required=False)
    source["allOf"] = [{"anyOf": [{"required": [f"a{i}"]}, {"required": [f"b{i}"]}]} for i in range(count)]
    return schema(source, {f"a{i}": i for i in range(count)})


def rule_chain(length: int) -> Case:
    rules = [f'r{i} ::= "a" r{i + 1} | "b"' for i in range(length)]
    return Case("ebnf", "\n".join(["root ::= r0", *rules, f'r{length} ::= "c"']), "a" * 500 + "b")


def doubling_rules(levels: int) -> Case:
    rules = [f"r{i} ::= r{i + 1} r{i + 1}" for i in range(levels)]
    return Case("ebnf", "\n".join(["root ::= r0", *rules, f'r{levels} ::= "a"']), None)


CASES: dict[str, Callable[[], Case]] = {
    # Wide
    "enum_10k": lambda: schema({"enum": names(10_000)}, names(1)[0]),
    "enum_10k_array": lambda: schema(array({"enum": names(10_000)}), names(20)),
    "optional_1000": lambda: optional_properties(1000),
    "tools_300": lambda: tools(300),
    "late_discriminator_100": lambda: late_discriminator(100),
    "max_lengths_100": lambda: many_lengths(100),
    "all_of_any_of_16": lambda: all_of_any_of(16),
    "regex_words_10k": lambda: Case("regex", "|".join(names(10_000)), names(1)[0]),
    # Long
    "max_length_100k": lambda: schema({**STRING, "maxLength": 100_000}, prose(2000)),
    "min_length_2000": lambda: schema({**STRING, "minLength": 2000}, prose(2100)),
    "string_20kb": lambda: schema(STRING, prose(20_000)),
    "min_items_1000": lambda: schema(array(INTEGER, minItems=1000), list(range(1000))),
    "max_items_1m": lambda: schema(array(INTEGER, maxItems=10**6), list(range(50))),
    # Deep
    "nesting_200": lambda: nested_objects(200),
    "recursive_2000": lambda: recursive_arrays(2000),
    "ambiguous_tree_40": lambda: ambiguous_tree(40),
    "ref_fan_out_2^30": lambda: schema(fan_out(30, required=False), {"a": {"b": {}}, "b": {}}),
    "rule_chain_5000": lambda: rule_chain(5000),
    # Patterns and numbers
    "dfa_blowup_24": lambda: Case("regex", "(a|b)*a(a|b){24}", noise("ab", 1000) + "a" + "b" * 24),
    "word_1_500": lambda: Case("regex", r"\w{1,500}", "snake_case_name_" * 30),
    "unicode_letters": lambda: Case("regex", r"\p{L}+( \p{L}+)*", " ".join(["Größe привет 你好"] * 20)),
    "up_to_200_words": lambda: Case("regex", r"(\S+ ){0,199}\S+", prose(800).strip()),
    "nested_counts": lambda: Case(
        "regex", r"(([a-z]{1,20} ){1,20}\n){1,20}", ("lorem ipsum " * 8 + "\n") * 10
    ),
    "ambiguous_counts": lambda: Case("regex", r"([a-z]{1,30} ?){1,30}", "internationalization " * 10),
    "pattern_and_length": lambda: schema(
        {**STRING, "pattern": "^[A-Za-z .]+$", "maxLength": 2000}, prose(900)
    ),
    "email": lambda: schema(array({**STRING, "format": "email"}), ["jane.doe+news@mail.example.com"] * 5),
    "uri": lambda: schema(array({**STRING, "format": "uri"}), ["https://example.com/a/b?q=1&r=%20#top"] * 5),
    "price": lambda: schema(
        {"type": "number", "multipleOf": 0.01, "minimum": 0.5, "maximum": 9999.99}, 1234.25
    ),
    "multiple_of_86400": lambda: schema({**INTEGER, "multipleOf": 86_400, "minimum": 0}, 86_400 * 20_000),
    # Grammars
    "ambiguous_expression": lambda: Case("ebnf", AMBIGUOUS, expression(150)),
    "left_recursion": lambda: Case("ebnf", LEFT_RECURSIVE, expression(500)),
    "right_recursion": lambda: Case("ebnf", "root ::= [A-Za-z .] root | [A-Za-z .]", prose(2000)),
    # Absurd
    "schema_100k_deep": lambda: Case(
        "json_schema", '{"type":"array","items":' * 10**5 + "{}" + "}" * 10**5, None
    ),
    "regex_100k_deep": lambda: Case("regex", "(" * 10**5 + "a" + ")*" * 10**5, None),
    "ebnf_100k_deep": lambda: Case("ebnf", "root ::= " + "(" * 10**5 + '"a"' + ")*" * 10**5, None),
    "pattern_100mb": lambda: Case("regex", "[ab]c" * 20_000_000, None),
    "repeat_10^12": lambda: Case("regex", "(((a{1000}){1000}){1000}){1000}", None),
    "doubling_rules_2^60": lambda: doubling_rules(60),
    "ref_cycle": lambda: Case("json_schema", {"$defs": {"a": ref("b"), "b": ref("a")}, **ref("a")}, None),
}
