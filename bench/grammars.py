"""The mean step on regexes and context-free grammars, first visits included."""

import argparse
import json
import random
import re
import uuid
from pathlib import Path

from bench import replay
from bench.report import over, print_table
from tests.stress_inputs import names, prose

JSON = (Path(__file__).parents[1] / "grammars" / "json.ebnf").read_text()

# The built-in SQL needs a look-ahead, which the peers lack.
SQL = r"""
root       ::= ("WITH " name " AS (" query ") ")? query ";"?
query      ::= "SELECT " results " FROM " table join* (" WHERE " condition)? grouping? ordering? limit?
results    ::= "*" | result (", " result)*
result     ::= value (" AS " name)?
table      ::= name (" AS " name)?
join       ::= (" JOIN " | " LEFT JOIN ") table " ON " condition
grouping   ::= " GROUP BY " values (" HAVING " condition)?
ordering   ::= " ORDER BY " values (" ASC" | " DESC")?
limit      ::= " LIMIT " number
condition  ::= test ((" AND " | " OR ") test)*
test       ::= value (comparison value | " IN (" query ")" | " IS NULL" | " IS NOT NULL")
comparison ::= " = " | " < " | " > " | " <= " | " >= " | " <> " | " LIKE "
values     ::= value (", " value)*
value      ::= term ((" + " | " - " | " * " | " / ") term)*
term       ::= number | string | name ("." name)? | name "(" ("*" | values) ")" | "(" value ")"
name       ::= [a-z_] [a-z0-9_]*
number     ::= [0-9]+ ("." [0-9]+)?
string     ::= "'" [^'\n]* "'"
"""

C_LIKE = r"""
root       ::= ws (function ws)+
function   ::= type " " name "(" (parameter ("," ws parameter)*)? ")" ws block
parameter  ::= type " " name
type       ::= ("int" | "float" | "char" | "void") "*"?
block      ::= "{" ws (statement ws)* "}"
statement  ::= simple ";" | "return" (" " expression)? ";" | block | comment
             | "if" ws "(" expression ")" ws block (ws "else" ws block)?
             | "while" ws "(" expression ")" ws block
             | "for" ws "(" simple ";" ws expression ";" ws simple ")" ws block
simple     ::= type " " name (" = " expression)? | place (" = " | " += " | " -= ") expression | call
expression ::= unary (" " operator " " unary)*
operator   ::= "+" | "-" | "*" | "/" | "%" | "<" | ">" | "<=" | ">=" | "==" | "!=" | "&&" | "||"
unary      ::= ("-" | "!")? (number | string | call | place | "(" expression ")")
call       ::= name "(" (expression ("," ws expression)*)? ")"
place      ::= name ("[" expression "]")*
name       ::= [a-zA-Z_] [a-zA-Z0-9_]*
number     ::= [0-9]+ ("." [0-9]+)?
string     ::= "\"" ([^"\\\n] | "\\" [nt"\\])* "\""
comment    ::= "//" [^\n]* "\n"
ws         ::= [ \t\n]*
"""

PROGRAM = """\
float mean_of_NAME(float* values, int count) {
    // Skips the readings that the sensor marked as missing.
    float total = 0.0;
    int used = 0;
    for (int row = 0; row < count; row += 1) {
        if (values[row] >= 0 && !is_missing(values, row)) {
            total += values[row] * (1.0 + drift(row % 24));
            used += 1;
        } else {
            report("row %d has no value\\n", row);
        }
    }
    return total / used;
}
"""

QUERY = (
    "SELECT c.name, count(*) AS NAME FROM customers AS c LEFT JOIN orders AS o ON o.customer_id = c.id "
    "WHERE o.total > 100.5 AND c.city LIKE 'San %' GROUP BY c.name "
    "HAVING count(*) >= 3 ORDER BY 2 DESC LIMIT 10;"
)


def document(key, number):
    lines = [{"sku": f"A-{number + line}", "price": line * 1.25, "gift": line % 2 == 0} for line in range(4)]
    value = {"id": number, key: prose(120), "address": {"city": "Zürich", "floor": None}, "lines": lines}
    return json.dumps(value, ensure_ascii=False, indent=2 if number % 2 else None)


def jobs():
    words, rng = names(20), random.Random(0)
    regexes = {
        "email": (r"[a-z0-9._+-]+@[a-z0-9-]+(\.[a-z]{2,})+", [f"jane.{word}@example.com" for word in words]),
        "timestamp": (
            r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z",
            [f"2024-03-{day}T08:{day}:59.{day * 37}Z" for day in range(10, 30)],
        ),
        "UUID": (
            r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
            [str(uuid.UUID(int=rng.getrandbits(128))) for _ in words],
        ),
        "URL": (
            r"https?://[\w.-]+(/[\w.%-]*)*(\?[\w=&]*)?",
            [f"https://docs.example.org/guide/{word}/index.html?page=2" for word in words],
        ),
        "list": (r"(- [^\n]{1,200}\n){1,10}", [f"- {word}: {prose(90)}\n" * 4 for word in words]),
    }
    words = words[:4]  # XGrammar can take a tenth of a second for a step
    grammars = {
        "JSON": (JSON, [document(word, n) for n, word in enumerate(words)]),
        "SQL": (
            SQL,
            [QUERY.replace("NAME", word) for word in words],
        ),
        "C-like language": (C_LIKE, [PROGRAM.replace("NAME", word) for word in words]),
    }
    for kind, table in (("regex", regexes), ("ebnf", grammars)):
        for name, (source, texts) in table.items():
            # Not every peer reads a rule that goes on over several lines.
            plain = re.sub(r"\n +\|", " |", source)
            yield replay.Job(f"{kind}: {name}", kind, plain, [(text, True) for text in texts])


def main(arguments=None):
    argparse.ArgumentParser(description=__doc__).parse_args(arguments)
    work, engines = list(jobs()), ["grammarkit", "llguidance", "xgrammar"]
    runs = [run.outcomes for run in replay.run_in_turns(engines, work, 120)]
    print_table(
        ["mean step, µs", *engines],
        [
            [job.name, ours.mean_step, *(over(peer.mean_step, ours.mean_step) for peer in peers)]
            for job, ours, *peers in zip(work, *runs, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
