"""llguidance's dialect of Lark.

`test_llguidance_against_llguidance.py` has llguidance judge its `CASES`.
"""

import json
import pickle
import random

import pytest

import grammarkit as gk
from grammarkit import Grammar, LimitError, Limits, UnsupportedError
from grammarkit.expressions.meter import metered
from grammarkit.llguidance import build_llguidance, build_rust_regex
from grammarkit.syntax.llguidance.signs import uses_llguidance_syntax
from tests.syntax.lalr import vocabulary_of, walk
from tests.syntax.support import assert_verdicts, refusal
from tests.vocabulary.support import allowed, toy_vocabulary


def read(text, **options):
    return Grammar.from_lark(text, dialect="llguidance", **options)


NUMBERED = '%json {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}'
PERMUTATION = """start: p::0x0
p::_: "" %if is_ones([0:3])
    | "a" p::set_bit(0) %if bit_clear(0)
    | "b" p::set_bit(1) %if not(bit_set(1))
    | "c" p::bit_or(4) %if eq([2:3], 0)"""
CALLS = """start: call* TEXT
call: head "=f>" %json {"type": "array"} "</call>"
head[lazy]: TEXT "<call"
TEXT: /(.|\\n)*/"""

# A grammar, texts that it accepts, and texts that it rejects.
CASES = {
    "empty terminal": ('start: "x" SP "=" "" /[0-9]*/\nSP: /[ \\t]*/', ["x=", "x =12"], ["x\n="]),
    "counts": (
        'start: "a"{2} "b"{2,} "c"{,2} "d"~1..2',
        ["aabbd", "aabbbccdd"],
        ["abbd", "aabd", "aabbcccd"],
    ),
    "names": ('%llguidance {}\n?start: a-b -> c\n!a-b: C-D\nC-D: "hi"', ["hi"], ["h"]),
    "strings": (r'start: "a\/b\u00e9\x41\ud83d\ude00" "a".."c"', ["a/béA😀b"], ["a\\/béA😀b"]),
    "any case": ('start: "ki"i /é/i', ["KIÉ", "\u212aié"], ["k\u0131é", "k\u0130é"]),
    "json": (
        f'start: "CALL " {NUMBERED}',
        ['CALL {"n": 3}', 'CALL { "n"  :\n3 }'],
        ["CALL {}", 'CALL  {"n":3}'],
    ),
    "json has no gap before it": (
        'start: "a" %json {"type": "array"} "b"\n%ignore " "',
        ["a[]b", "a[] b"],
        ["a []b"],
    ),
    "json after a name": ("start: /[a-z]+/ %json {}", ["a[1]", 'a"b"', "a-1"], ["atrue"]),
    "json numbers do not fuse": ('start: n n\nn: %json {"type": "integer"}', ["1 2", "1-2"], ["12"]),
    "json beside text": (
        'start: /.+/ | %json {} "\\n"',
        ["[1]", "12\n", '"a"\n'],
        ["[1]\n", '{"a":\n1}\n'],
    ),
    "json beside a longer bracket": (
        'start: "[null]!" | %json {"type": "array"}',
        ["[null]!", "[1]", "[ null]"],
        ["[null]"],
    ),
    "json is a rival": ('start: "t" "r" | %json {"type": "boolean"} | "t" "x"', ["true", "tx"], ["tr"]),
    "json numbers run on": ('start: %json {"type": "number"} "."', ["1.5.", "-2e3."], ["1."]),
    "json constants do not": ('start: %json {"enum": [1, 2.5]} "."', ["1.", "2.5."], ["1.0."]),
    "json integers do not": ('start: %json {"type": "integer", "multipleOf": 5} "."', ["15."], ["16."]),
    "json that is read twice": (
        'start: %json {"type": "array"} "a" /[bc]/ | %json {"type": "array", "maxItems": 1} "abc"',
        ["[]ac", "[]abc"],
        ["[]ab"],
    ),
    "no gap between compact json": (
        'start: j j\nj: %json {"type": "array", "x-guidance": {"whitespace_flexible": false}}',
        ["[][]"],
        ["[] []"],
    ),
    "stop is a rival": ('start: x ";" "b" | /.*!/\nx[stop=";"]: /a*/', ["a;b", ";b", "b;!"], ["a;!"]),
    "a missed lazy byte": ('start: /a+/ x "!"\nx[lazy]: /.*=/', ["ab=!"], ["a=!"]),
    "a lazy byte that is not missed": ('start: "a" x "!"\nx[lazy]: /.*=/', ["a=!"], ["a==!"]),
    "a gap after an empty match": ('start: /a*/ "b" | "c"\n%ignore " "', [" b", "a b"], [" c", " ab"]),
    "each at least once": (
        'start: p::0\np::_: "." %if is_ones([0:6])\n'
        + "".join(f'| "{n}" p::set_bit({n})\n' for n in range(6)),
        ["543210.", "0012345505."],
        ["0012344.", "."],
    ),
    "compact json": (
        'start: %json {"type": "array", "x-guidance": {"whitespace_flexible": false}}',
        ["[1,2]"],
        ["[1, 2]"],
    ),
    "nested": (
        'start: A %lark {\n  start: A A\n  A: "x"\n  %ignore "_"\n} A\nA: "a"\n%ignore " "',
        ["axxa", "ax_x a"],
        ["a xxa", "a_xxa", "axx_a", "ax xa", "aaaa"],
    ),
    "nested and recursive": (
        'start: "a" %lark {\nstart: "(" start* ")"\n%ignore " "\n} "b"',
        ["a( () ( ) )b"],
        ["a ()b", "a() b"],
    ),
    "chunks": ('start: %regex {"substring_chunks": ["ab", "c", "de"]}', ["", "abc", "cde"], ["a", "abde"]),
    "words": ('start: %regex {"substring_words": "é b_1.. c"}', ["é b_1", ".. c"], ["b", ". c"]),
    "characters": ('start: S "!"\nS: %regex {"substring_chars": "añb"}', ["ñb!", "!"], ["ab!"]),
    "no outer gaps": ('start: "a" "b"\n%ignore " "', ["ab", "a  b"], [" ab", "ab "]),
    "a gap where more may come": ('start: "a"+\n%ignore " "', ["a a "], [" a"]),
    "initial skip": ('%llguidance {"allow_initial_skip": true}\nstart: "a"\n%ignore " "', [" a"], ["a "]),
    "one gap": (
        '%llguidance {"ignore_once": true}\n%llguidance {"no_forcing": true}\n'
        'start: "a" "b"\n%ignore / {1,2}/',
        ["a  b"],
        ["a   b"],
    ),
    "comments": ('start: "a"+ "b"\n%ignore /#.*/\n%ignore /\\s+/', ["a #x\n a b"], ["a #b"]),
    "bytes": (
        '%llguidance {"allow_invalid_utf8": true}\nstart: /\\xfd.\\w/ "é"',
        [b"\xfd\x80a\xc3\xa9"],
        ["ýaaé", b"\xfd\xc3\xa9a\xc3\xa9"],
    ),
    "lazy": ("start: head /[0-9]/\nhead[lazy]: /.+=/", ["ab=1"], ["a=b=1"]),
    "lazy digit": ('start: d "!"\nd[lazy, capture]: /[0-9]+/', ["1!"], ["12!"]),
    "lazy beside greedy": (CALLS, ["hi", "a<call=f>[1]</call>b"], ["a<call b", "<call=f>{}</call>"]),
    "suffix": ('start: body "!"\nbody[suffix="</a>", stop_capture="s"]: /.*/', ["x</a>!"], ["x</a>y</a>!"]),
    "stop": ('start: x ";;" "b"\nx[stop=";;"]: /.*/', ["a;b;;b", ";;b"], ["a;;;b", "a;;a;;b"]),
    "sampler's hints": ('start: x y "b"\nx[temperature=0.5]: "a"+\ny[max_tokens=0]: "c"', ["aab"], ["acb"]),
    "and not": ('start: A\nA: /[a-c]+/ & ~/.*bb.*/ | "bb" "!"', ["abab", "bb!"], ["abba", "d"]),
    "complement": ('start: ~"a"', ["", "b", "aa", b"\xfe"], ["a"]),
    "permutation": (PERMUTATION, ["abc", "cab"], ["ab", "aabc", "abca"]),
    "a full list takes no gap": (
        'start: p::0\np::_: "" %if is_ones([0:6])\n'
        + "".join(f'| "{n}" p::set_bit({n}) %if bit_clear({n})\n' for n in range(6))
        + '%ignore " "',
        ["54 32 10"],
        ["543210 ", " 543210", "54321", "543211"],
    ),
    "counters": (
        'start: l::0\nl::_: "a" l::incr([0:2]) %if lt([0:2], 2) | "b" l::decr([0:2]) %if gt([0:2], 0)\n'
        '    | "." %if or(is_zeros(_), bit_count_ge(_, 2))',
        [".", "aabb.", "abab."],
        ["a.", "aaabbb.", "ba."],
    ),
    "saturation": (
        'start: l::2\nl::_: "a" l::incr([0:2]) | "b" l::clear_bit(0) | "c" l::bit_and(1) | "." %if ge(_, 3)',
        ["a.", "aaa.", "aba."],
        [".", "ab.", "aca."],
    ),
    "common": (
        'start: S "=" SIGNED_NUMBER C_COMMENT?\n%import common.ESCAPED_STRING -> S\n'
        "%import common (SIGNED_NUMBER, C_COMMENT)",
        ['"a\n\\""=-1.5e3/***/', '""=.5'],
        ['"a"b"=1', '""=1/**/*/'],
    ),
    "no preferred match": ('start: /[1-9]|[12][0-9]/ /".*?"/', ['17"a"b"'], ['37""']),
    "names do not fuse": ('start: NAME NAME\nNAME: /[a-z]+/\n%ignore " "', ["a b"], ["ab"]),
    "a keyword fuses": ('start: "let" NAME\nNAME: /[a-z]+/\n%ignore " "', ["letx", "let x"], ["let"]),
    "long counts": (
        'start: ("if" "!" | N) N\nN: /\\w{1,64}/\n%ignore " "',
        ["if!a", "if é", "iffy b"],
        ["ab", "a!b", "a " + "b" * 65],
    ),
    "short counts fill up": ("start: /[0-9]{1,3}/ /[0-9]+/", ["1234"], ["123"]),
    "no stepping back": ('start: ("a" | "abc") "b"? "d"', ["ad", "abcd", "abcbd"], ["abd"]),
    "rivals differ by row": ('start: "ab"? "a" "b"', ["abab"], ["ab"]),
    "rivals of another reading": ('start: "x" "a" "b" | "x" "abc"', ["xabc"], ["xab"]),
    "words in recursion": (
        'start: e\ne: v (("+" | "or") v)*\nv: /[a-z]+/ | "(" e ")"\n%ignore " "',
        ["a orb", "(a)or(b+c) ", "(a or b)"],
        ["aor(b)", "(a+bor(c))", " a"],
    ),
    "a keyword's rivals depend on the word before": (
        'start: e\ne: "not"? v ("in" v)?\nv: /[a-z]+/ | "(" e ")"\n%ignore " "',
        ["a inb", "(not a inb)", "not in b"],
        ["not inb(", "ain b"],
    ),
    "readings of unequal depth": (
        'start: x "b" "d"\nx: "a" x "bd" | "a" x | "c"\n%ignore " "',
        ["cb d", "acbdb d", "aacb d"],
        ["acbd"],
    ),
    "rivals at one depth": ('start: e "+" "="\ne: "(" e ("+=" | ")") | "1"', ["1+=", "(1+=+="], ["(1+"]),
    "a last gap after recursion": (
        'start: e ";"?\ne: "(" e ")" | "1"\n%ignore " "',
        ["(1) ", "1 ;"],
        ["(1); "],
    ),
    "a last gap after a shared name": (
        'start: "drop" n | "get" e\ne: "(" e ")" | n ("+" n)*\nn: /[0-9]+/\n%ignore " "',
        ["get 1 ", "get (1)"],
        ["drop 1 ", "get (1) "],
    ),
    "text after recursion": ('start: e /.+/\ne: "(" e ")" | "[" "]"', ["([])x", "(([]))!"], ["(([])"]),
    "many words": (
        f"start: ({' | '.join(f'{chr(34)}w{n}{chr(34)}' for n in range(30))}) /[0-9]/",
        ["w35"],
        ["w15"],
    ),
    "a list": (
        json.dumps(
            {
                "grammars": [
                    {"lark_grammar": 'start: "(" @value @more? ")"'},
                    {"name": "value", "json_schema": {"type": "boolean"}},
                    {"name": "more", "lark_grammar": 'start: "," @value'},
                ]
            }
        ),
        ["(true)", "(true,false)"],
        ["(1)"],
    ),
}
REGEXES = {
    "[[:alpha:][:^ascii:]]+": (["abé"], ["a]", "1"]),
    "[a-z&&[^aeiou]]+": (["bcd"], ["a]", "a"]),
    r"[\w--\d][a-c~~b-d]": (["éa", "_d"], ["1a", "ab"]),
    r"\w+": (["e\u0301", "\u0663"], ["²"]),
    r"\x{41}\u{42}\U00000043\x44": (["ABCD"], []),
    r"\p{Greek}\PL\p{sc:Latin}": (["\u03b11a"], ["a1a", "\u03b1aa"]),
    "(?i)[^k]": (["a"], ["K", "\u212a"]),
    "(?x) a [b c] # d\n \\ e": (["ab e"], ["a  e"]),
    "(?P<n>a(?i)b|c)d": (["aBd", "Cd"], ["abD"]),
    r"^.(?s:.)(?-u:\w)$": (["\r\na"], ["\n\na", "aaé"]),
    "[]a][--+]}a{ 1, 2 }?": (["]-}aa", "a+}a"], ["a.}a"]),
}
CASES |= {pattern: (f"start: /{pattern}/", *texts) for pattern, texts in REGEXES.items()}


@pytest.mark.parametrize("name", CASES)
def test_language(name):
    text, accept, reject = CASES[name]
    grammar = pickle.loads(pickle.dumps(read(text)))
    assert_verdicts(grammar, accept, reject)
    assert grammar.dump()
    assert all(grammar.accepts(grammar.sample(seed)) for seed in range(3) if name != "bytes")


def test_a_regex_by_itself():
    built = build_rust_regex("[[:digit:]]+|a/b", Limits())
    assert [built.pool.matches(built.root, text) for text in (b"12", b"a/b", b"d]")] == [True, True, False]


def test_given_terminals():
    given = {"TABLE": ["a b", "c"], "ID": r"[^\W\d]+", "SPARE": ["x"]}
    with metered(Limits()):
        built = build_llguidance(
            'start: TABLE "." ID\nID: "x"\n%declare TABLE', "start", Limits(), given=given
        )
    texts = ["a b.é", "c.xy", "a.x", "c.1"]
    assert [built.pool.matches(built.root, text.encode()) for text in texts] == [True, True, False, False]
    assert built.warnings == ("the terminal `SPARE` is never used",)


def test_tokens():
    vocabulary = gk.Vocabulary([b"a", b"<", b"t>", None, None], eos_token_ids=[4], special_tokens={"<t>": 3})
    matcher = gk.compile(read('start: <t> <[0-1,3]> <[^0-1]> <[*]> "a"'), vocabulary).matcher()
    for mask in ([3], [0, 1, 3], [2, 3], [0, 1, 2, 3], [0], [4]):
        assert allowed(matcher) == mask
        assert matcher.accept_token(mask[-1])


def test_a_completion_keeps_words_apart():
    vocabulary = toy_vocabulary([b"a", b"aa", b" "])
    matcher = gk.compile(read('start: A A\nA: /a+/\n%ignore " "'), vocabulary).matcher(max_new_tokens=4)
    assert matcher.accept_token(0)
    assert list(allowed(matcher)) == [2]


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ('start: "a', (1, 8), "never closed"),
        ('start: "a" (b\nb: "c"', (1, 12), "`(` is never closed"),
        ('start: ("a"]', (1, 12), "does not close"),
        ('start: "a"\n  "b"', (2, 3), "expected a rule"),
        ('start: "\\q"', (1, 9), "unknown escape"),
        ("start: /a[b-a]/", (1, 11), "runs backwards"),
        ("start: /a{/", (1, 10), "not a count"),
        ("start: /\\p{Nope}/", (1, 9), "unknown Unicode property"),
        ("start: /(?-u:.)/", (1, 14), "invalid UTF-8"),
        ("start: nme\nname: /a/", (1, 8), "`nme` is not defined"),
        ("start: INT", (1, 8), "%import common.INT"),
        ("start: /a/\n%import common.NUMBR", (2, 16), "did you mean `NUMBER`"),
        ('start: "a"\nstart: "b"', (2, 1), "defined twice"),
        ('myRule: "a"', (1, 1), "lower case"),
        ('start: A\nA: "a" A?', (2, 1), "recursive"),
        ('start: A\nA: b\nb: "b"', (2, 4), "the rule `b` cannot stand in a terminal"),
        ("start: A\nA: %json {}", (2, 4), "`%json` cannot stand in a terminal"),
        ("start: a\na[lazy]: <t>", (2, 10), "a token cannot stand in a terminal"),
        ('start: "a" & "b"', (1, 12), "only in a terminal"),
        ("start: <[2-1]>", (1, 8), "runs backwards"),
        ('start: %json {\n  "type": nul}', (2, 11), "not followed by JSON"),
        ('start: %json {"items":\n  {"type": "strng"}}', (2, 4), "strng"),
        ('start: %regex {"substring": "a"}', (1, 8), "substring_chars"),
        ('start: %lark { a: "a" }', (1, 8), "no rule `start`"),
        ('start: %lark { start: a }\na: "a"', (1, 23), "`a` is not defined"),
        ("start: @other", (1, 8), "no grammar is named `other`"),
        ('start: a\na[lasy]: "a"', (2, 3), "did you mean `lazy`"),
        ('start: a\na[suffix]: "a"', (2, 3), "takes a terminal"),
        ('start: a\na::_: "a" %if true', (1, 8), "needs an argument"),
        ('start: "a" %if true', (1, 12), "needs a parameter"),
        ('start: a::0\na::_: "a" %if bit_set(64)', (2, 23), "at most 63"),
        ('start: TEXT "END"\nTEXT: /[a-zA-Z ]+/', (1, 8), "never ends `TEXT`"),
        ("start: INT INT\n%import common.INT", (1, 8), "never ends `INT`"),
        ('{"grammars": [\n{"lark_grammar": "start: \\"a\\"\\n  | b"}]}', (2, 37), "`b` is not defined"),
        ('{"grammars": [{"name": "a"}]}', (1, 15), "either"),
    ],
)
def test_fault(text, place, cause):
    error = refusal(read, text)
    assert (error.location, cause in str(error)) == (place, True), str(error)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("start: a\na[max_tokens=5]: /.*/", "max_tokens"),
        ("start: /a(?=b)/", "(?="),
        ("start: /\\bx/", "\\b"),
        ('start: A\nA.2: "a"', "priorities"),
        ('start: %json {"x-guidance": {"item_separator": ";"}}', "separators"),
    ],
)
def test_what_cannot_be_enforced_is_refused_by_name(text, name):
    error = refusal(read, text)
    assert isinstance(error, UnsupportedError) and name in error.message


def test_all_faults_are_found():
    assert [error.location.line for error in refusal(read, "start: a b\na: (\nb: /[/").errors] == [2, 3]


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("start: a\na[temperature=0.7]: /a/", "`temperature` has no effect"),
        ("start: a\na[capture]: /a/", "`capture` has no effect"),
        ('start: a "b"\na[stop=""]: /a/', "takes back the end token"),
        ('start: a "b"\na[stop="!"]: /a*/', "takes back the text of `stop`"),
        ('%llguidance {"ignore_onse": true}\nstart: "a"', "did you mean `ignore_once`"),
        ('start: "a"\nother: missing', "`other` is never used"),
        ('start: "a" | /b+/ "b"', "never ends `/b+/`"),
        ('start: e "+="\ne: "(" e ")" | "1" ("+" /=*1/)*', 'the rivals of `"+"`'),
        ('start: "[" /[0-9]/ "]" | %json {"type": "array"}', "may read `/[0-9]/`, `%json` side by side"),
        (
            'start: /[0-9]/ /[0-9]/ | %json {"type": "integer", "minimum": 100}',
            "could go on as some JSON string or number",
        ),
        ('start: /a+/ x "!"\nx[lazy]: /.*=/', "misses a lazy match of one byte"),
        ('start: "c" %lark {\nstart: /a*/ "b"\n%ignore " "\n}', "where `/a*/` is empty"),
        ('start: N N\nN: /\\w{1,64}/\n%ignore " "', "once its count is full"),
        ('start: "a" "c" | %lark {\nstart: "a" "b"\n%ignore " "\n}', "different `%ignore`s meet"),
        ('start: e | e ";"\ne: "(" e ")" | "1"\n%ignore " "', "end the output after"),
    ],
)
def test_warning(text, warning):
    [found] = [found for found in read(text).warnings if warning in found]
    assert found.location is not None


@pytest.mark.parametrize("name", ["stop", "json", "nested", "lazy beside greedy", "words in recursion"])
def test_what_is_exact_has_no_warning(name):
    assert read(CASES[name][0]).warnings == []


def test_a_parameter_without_a_bound_meets_the_limit():
    error = refusal(read, 'start: n::0\nn::_: "a" n::incr(_) | "."', limits=Limits(nodes=20_000))
    assert isinstance(error, LimitError) and "the parametric rule `n`" in error.message
    assert error.location == (2, 1)


def test_a_permutation_of_all_64_bits():
    entries = "".join(f'| "k{n}=" /[0-9]+/ ";" p::set_bit({n}) %if bit_clear({n})\n' for n in range(64))
    grammar = read(f'start: p::0\np::_: "." %if is_ones(_)\n{entries}%ignore " "')
    written = [f"k{n}= {n};" for n in reversed(range(64))]
    wrong = [written[1:], [*written, written[0]], [written[1], *written[1:]]]
    assert_verdicts(
        pickle.loads(pickle.dumps(grammar)), [" ".join(written) + "."], ["".join(w) + "." for w in wrong]
    )
    assert grammar.warnings == [] and grammar.dump()


def test_each_of_64_at_least_once():
    entries = "".join(f'| "k{n}=" /[0-9]+/ ";" p::set_bit({n})\n' for n in range(64))
    grammar = read(f'start: p::0\np::_: "." %if is_ones(_)\n{entries}')
    written = [f"k{n}={n};" for n in reversed(range(64))]
    right, wrong = [written, written * 2, [written[5], *written]], [written[1:], written[1:] * 2]
    assert_verdicts(grammar, *(["".join(each) + "." for each in texts] for texts in (right, wrong)))
    assert grammar.warnings == [] and "come again" in grammar.dump()


def test_masks_and_budgets_where_entries_come_again():
    compiled = gk.compile(
        read(CASES["each at least once"][0]), vocabulary_of([*"012345.", "00", "01", "55.", "343"])
    )
    rng = random.Random(0)
    for budget in [None, *range(compiled.min_tokens, 16)] * 3:
        output = walk(compiled, budget, rng, check_masks=budget is None)
        assert set(output[:-1]) == set("012345") and output[-1] == "."


def test_rules_that_double_at_each_level():
    rules = [f"r{n}: r{n + 1} r{n + 1}?" for n in range(40)]
    grammar = read("\n".join(["start: r0", *rules, "r40: /a+/", '%ignore " "']))
    assert grammar.accepts("a aa a")


def test_the_dialect_is_told_by_its_syntax():
    plain = [
        'start: "%json" /<a>&/ A~2..3 -> b  // x{2} <t>\nA.2: "a-b"\n%import common.WS',
        'start: t{A, "b"}\nt{x, y}: [x] y\nA: /[[a]\\\\x{\\p{L}/',
        'my-rule ::= "a"{2}',
        r"start: /--[^\n]*/ /[a-z]--[0-9]/",
        '{"type": "object"}',
    ]
    special = ["json", "nested", "chunks", "lazy", "and not", "complement", "permutation", "counts", "names"]
    texts = [*(CASES[name][0] for name in [*special, "a list"]), "start: <t>", "start: /[[:alpha:]]/"]
    texts += ["start: /[a-z&&[^e]]/", "start: /[[a-z]--[e]]/"]
    assert [text for text in plain if uses_llguidance_syntax(text)] == []
    assert [text for text in texts if not uses_llguidance_syntax(text)] == []
    assert 'dialect="llguidance"' in refusal(Grammar.from_lark, CASES["json"][0]).hint


def test_unknown_dialect():
    with pytest.raises(ValueError, match="dialect must be one of 'lark', 'llguidance', not 'guidance'"):
        Grammar.from_lark('start: "a"', dialect="guidance")
