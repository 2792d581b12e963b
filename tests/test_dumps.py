"""What each stage prints. The layout is no promise: when it changes on purpose, change it here."""

import pickle
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

import grammarkit as gk
from grammarkit import Grammar
from grammarkit.core import Cursor, Pool
from grammarkit.expressions.notation import code_points
from grammarkit.expressions.ranges import intersection, merged
from grammarkit.expressions.stacks import dump_split, dump_stack
from grammarkit.grammar import recipe_of
from grammarkit.syntax.ebnf import read_ebnf
from grammarkit.syntax.lark import read_lark
from grammarkit.syntax.regex import read_regex

DIGIT = {"type": "integer", "minimum": 0, "maximum": 9}
FAMILY = {
    "type": "object",
    "properties": {
        "first name": {"enum": ["Ada", None]},
        "kids": {"type": "array", "items": {"$ref": "#"}},
        "n": {"$ref": "#/$defs/digit"},
    },
    "required": ["n"],
    "additionalProperties": False,
    "$defs": {"digit": DIGIT},
}
MAYBE = {
    "type": "object",
    "properties": {"a": {"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}]}},
    "propertyNames": {"pattern": "^[ab]+$"},
    "additionalProperties": {"type": "null"},
    "$defs": {"Size": {"enum": ["S", "L"]}},
}
PAIR = {"type": "array", "items": {"enum": ["a", "b"]}, "uniqueItems": True, "minItems": 2}
STEPS = {"type": "grammar", "grammar": 'root ::= step+\nstep ::= "L" | "R"'}
ROLL = {
    "name": "roll",
    "parameters": {"type": "object", "properties": {"sides": DIGIT}, "required": ["sides"]},
}

DUMPS = {
    "regex": (
        lambda: Grammar.from_regex(r"(?i)ok|[^a-cé]{2,}\d?"),
        "root = <[Oo] [Kk] | [^A-Ca-cÉé]{2,} [0-9]?>",
    ),
    "look-ahead": (lambda: Grammar.from_regex("(?!ab)[a-c]{2}"), "root = <dfa(5 states, such as 'aa')>"),
    "choices": (lambda: Grammar.from_choices(["it's", "é\n"]), r"""root = "it's" | 'é\n'"""),
    "left recursion, and equal rules": (
        lambda: Grammar.from_ebnf('root ::= a b | root "+" a\na ::= "x"\nb ::= "x"'),
        """
        root = <a a ('+' a)*>
        a = 'x'  # also b
        """,
    ),
    "a rule that merges into another": (
        lambda: Grammar.from_ebnf('root ::= sign | <[5]>\nsign ::= plus | "-"\nplus ::= "+"'),
        r"""
        root = token(5) | sign
        sign = [+\-]
        # Merged into the lines above:
        plus = '+'
        """,
    ),
    "lark": (
        lambda: Grammar.from_lark('start: "[" item* "]"\nitem: WORD | start\nWORD: /[a-z]+/'),
        """
        start = '[' item* ']'
        item = WORD | start
        WORD = <[a-z]+>
        """,
    ),
    "lark with ignored text": (
        lambda: Grammar.from_lark('top: "a" "b"\n%ignore " "', "top"),
        """
        root = top <dfa(1 state, may be empty, such as ' ')>
        top = <dfa(1 state, may be empty, such as ' ')> 'a' <dfa(1 state, may be empty, such as ' ')> 'b'
        """,
    ),
    "a recursive schema": (
        lambda: Grammar.from_json_schema(FAMILY, whitespace="compact"),
        """
        root = '{' _1 '}'
        _1 = 1 or more entries in this order, joined by ','
            optional '"first name":' `first name`
            optional '"kids":' kids
            required '"n":' digit
        `first name` = NULL | '"Ada"'
        kids = '[' (root (',' root)*)? ']'
        digit = <[0-9]>
        NULL = 'null'
        """,
    ),
    "a set": (
        lambda: Grammar.from_json_schema(PAIR, whitespace="compact"),
        """
        root = '[' _1 ']'
        _1 = 2 or more entries in any order, joined by ','
            optional '"a"'
            optional '"b"'
        """,
    ),
    "a definition in a union, and other keys": (
        lambda: Grammar.from_json_schema(MAYBE, whitespace="compact"),
        """
        root = '{' _1? '}'
        _1 = 1 or more entries in this order, joined by ','
            optional '"a":' a
            other    '"' [ab]+ '":' NULL  # but no key that is declared
        a = NULL | Size
        NULL = 'null'
        Size = '"L"' | '"S"'
        """,
    ),
    "multiples": (
        lambda: Grammar.from_json_schema({**DIGIT, "maximum": 10**9, "multipleOf": 12345}),
        "root = <multiple(of 12345, from 0 to 1000000000)>",
    ),
    "a tag with a grammar inside": (
        lambda: Grammar.from_structural_tag({"format": {"begin": "go ", "content": STEPS, "end": "."}}),
        """
        root = token('go') ' ' root~2 '.' | 'go ' root~2 '.'
        root~2 = <step+>
        step = [LR]
        """,
    ),
    "tools": (
        lambda: Grammar.from_tools([ROLL], tool_choice="required", parallel=False, whitespace="compact"),
        r"""
        root = (token('<tool_call>') | '<tool_call>') '\n'? call '\n'? """
        """(token('</tool_call>') | '</tool_call>')
        call = '{"name":' ' '? '"roll",' ' '? '"arguments":' ' '? roll '}'
        roll = '{' _1 '}'
        _1 = 1 or more entries in this order, joined by ','
            required '"sides":' sides
        sides = <[0-9]>
        """,
    ),
    "reasoning": (
        lambda: Grammar.from_regex("a+").after_reasoning("!"),
        r"""
        root = <dfa(8 states, may be empty, such as 'a')> '!' ('\n' '\n'?)? answer
        answer = <'a'+>
        """,
    ),
}


@pytest.mark.parametrize(("make", "expected"), DUMPS.values(), ids=DUMPS)
def test_the_expressions_of_each_front_end(make, expected):
    grammar = make()
    assert grammar.dump() == dedent(expected).strip()
    assert pickle.loads(pickle.dumps(grammar)).dump() == grammar.dump()


def test_a_dump_stays_in_step_with_its_source():
    doubling = "\n".join(["root ::= r0", *(f"r{n} ::= r{n + 1} r{n + 1}" for n in range(60)), 'r60 ::= "a"'])
    assert len(Grammar.from_ebnf(doubling).dump().splitlines()) == 61
    nested = Grammar.from_regex("(a" * 450 + ")?b" * 450).dump()
    assert nested.count("a") == 450 and max(map(len, nested.splitlines())) < 200
    assert Grammar.from_choices(map(str, range(1000))).dump().endswith("| and 950 more")


def test_a_dump_needs_no_room_within_the_limits():
    nodes = next(2**n for n in range(30) if _fits(2**n))
    assert "ranges]" in Grammar.from_regex(r"\p{L}", limits=gk.Limits(nodes=nodes, step_work=1000)).dump()


def _fits(nodes):
    try:
        return bool(Grammar.from_regex(r"\p{L}", limits=gk.Limits(nodes=nodes)))
    except gk.LimitError:
        return False


CODES = st.sampled_from([0, 0x7F, 0x80, 0x7FF, 0x800, 0xFFFF, 0x10000, 0x10FFFF]) | st.integers(0, 0x10FFFF)


@given(st.lists(st.tuples(CODES, CODES).map(sorted), min_size=1, max_size=4))
def test_a_class_is_read_back_from_its_utf8(pairs):
    pool, ranges = Pool(gk.Limits()), merged(map(tuple, pairs))
    writable = intersection(ranges, ((0, 0xD7FF), (0xE000, 0x10FFFF)))
    assert code_points(pool, {}, pool.characters(ranges)) == writable


def test_syntax_trees():
    limits = gk.Limits()
    regex = read_regex(r"^(?!0)(a|bc){2,}?\d++(?<=x)", limits)
    assert repr(regex) == r'^ (?! "0") ("a" | "bc"){2,}? (?> \d+) (?<= "x")'
    ebnf = 'root ::= ("a" | x)* Regex("b+") <[5]>\nx[lazy] ::= [a-z]{1,3} ""'
    assert repr(read_ebnf(ebnf, limits)) == ebnf
    lark = read_lark('start: item ("," item)~1..3\nitem: /a+/ | ["x"]\n%ignore " "', "start", limits)
    assert repr(lark) == 'start ::= item ("," item){1,3}\nitem ::= /a+/ | "x"?\n%ignore " "'
    deep = repr(read_regex("(abc" * 450 + ")?" * 450, limits))
    assert deep.startswith('("abc" ("abc" (') and deep.endswith("...") and len(deep) < 2100


def test_a_stack_with_two_readings():
    recipe = recipe_of(
        Grammar.from_ebnf('root ::= "(" root ")" | "(" list "]" | "x"\nlist ::= root "," list?')
    )
    cursor = Cursor(recipe.program)
    assert cursor.feed(b"(") == 1
    assert dump_stack(cursor, recipe.built.all_names).splitlines() == [
        "0: list, then 1; or 2",
        "1: ']', then the end",
        "2: root, then 3",
        "3: ')', then the end",
    ]


def test_a_set_and_a_stack_inside_one_of_its_items():
    row = {"type": "array", "items": {"type": "boolean"}, "minItems": 1, "maxItems": 1}
    schema = {"type": "array", "prefixItems": [row], "items": row, "uniqueItems": True, "minItems": 2}
    built = Grammar.from_json_schema(schema, whitespace="compact")
    assert built.dump().splitlines() == [
        "root = '[' _1 ']'",
        "_1 = 2 or more items with different values, joined by ','",
        "    stage 0: '[' BOOLEAN ']', then 1",
        "    stage 1: '[' BOOLEAN ']', then 1; or the end",
        "BOOLEAN = 'false' | 'true'",
    ]
    cursor = Cursor(recipe_of(built).program)
    assert cursor.feed(b"[[true],[f") == 10
    assert dump_stack(cursor, ()).splitlines()[0] == "0: (in the item '[f') 'alse]' ..., then 1"


def test_a_stack_inside_a_key_and_its_mask():
    schema = {"type": "object", "properties": {"ab": {"const": 1}}, "additionalProperties": {"const": 2}}
    schema["propertyNames"] = {"pattern": "^[a-c]+$"}
    vocabulary = gk.Vocabulary(
        [*(bytes([byte]) for byte in b'{}":,abc12'), b'b":', b'":2,"a"', b'":2}', None], 13
    )
    compiled = gk.compile(schema, vocabulary, key_order="any", whitespace="compact")
    matcher = compiled.matcher()
    assert matcher.accept_text('{"a')
    assert dump_stack(matcher).splitlines() == [
        """0: (in the key '"a') ([a-c]* '"' but not 'b"') ':2' ..., then 1; or 2""",
        "1: '}', then the end",
        """2: 'b":1' ..., then 1""",
    ]
    assert dump_split(matcher, vocabulary.token_bytes).splitlines() == [
        """0: 4 context-independent: '"' 'a' 'b' 'c'""",
        """0: 1 doubtful: '":2,"a"'""",  # It would repeat the key, which only reading it shows.
        """1: 1 context-dependent: '":2}'""",
        """2: 2 context-independent: 'b' 'b":'""",
    ]
