"""W3C EBNF, ISO 14977 and ABNF. The grammars were written for these tests, and laid out as standards do."""

import pickle
import random

import pytest

from grammarkit import Grammar, UnsupportedError
from grammarkit.syntax.notations import likely_notation
from tests.syntax.support import accepted, all_texts, assert_verdicts, refusal

W3C = """
[1]   Note    ::=  '<!' Text '!>' Tag*   /* a remark */
[2]\xa0\xa0 Text    ::=  (Char* - (Char* '!>' Char*))
[3a]  Tag     ::=  '@' (Name - ('no' | "o'k"))   [ WFC: Known Tag ]
                   | '#' Bit+                     [VC: Short]
[4]
Name
::=
[a-z#x27] [^#x0-#x2F:-`{-#x10FFFF]*
[5]   Bit     ::=
                   [10]
Char          ::=  #x9 | [#x20-#xD7FF] | [\\]
"""
ISO = """
(* A list (* of any kind *) with its 'items' *)
item list = item, {",", [gap], item}, 2 * "!";
item      = letter - "x" | {digit}- | "(", item
            list, ")" | ? U+00E9 ?;
letter    = "a" | 'b' / "x" ! '"' .
digit     = "0" .. "9";
gap       = (: " " :), (/ ? ISO 6429 character Horizontal Tabulation ? /) | ;
"""
ABNF = """
   greeting  = "hello" 1*2SP name *( "," name ) [ %s"Ok" ] CRLF
                 ; a remark = not a rule, with a " in it
   name      = Alpha 2digit
               / %x41-43 / 0<nobody>

Author                      Standards Track                     [Page 7]
\f
RFC 9999                     A Made-Up Format                   May 2031


   NAME      =/ %d33.33 / %b111111 / %i"é" / <char>
   char      = %x1F600
   unused    = <see [RFC0000]> / elsewhere
"""
SAMPLES = {
    "w3c": (W3C, ["<!a!b!>", "<!!>@ok#01@n", "<!\\é\t!>@'x9"], ["<!a!>b!>", "<!!>@no", "<!\n!>", "<!!>#2"]),
    "iso": (ISO, ["a!!", '12,  \t"!!', "(b,é!!)!!"], ["x!!", "!!", "a!", "a,\t !!"]),
    "abnf": (
        ABNF,
        ["HeLLo x12\r\n", "hello  B,!!,?,éOk\r\n", "hello 😀,\r\n"],
        ["hello x12\n", "hello   B\r\n", "hello Bok\r\n", "hello b\r\n", "hello É\r\n"],
    ),
}


def read(text, notation, start="root"):
    return Grammar.from_ebnf(text, start, notation=notation)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("notation", SAMPLES)
def test_pasted_text(notation, line_end):
    text, accept, reject = SAMPLES[notation]
    grammar = pickle.loads(pickle.dumps(read("\ufeff" + text.replace("\n", line_end), notation)))
    assert_verdicts(grammar, accept + [grammar.sample(seed) for seed in range(5)], reject)
    assert likely_notation(text.replace("\n", line_end)) == notation


@pytest.mark.parametrize(
    ("notation", "text", "accept", "reject"),
    [
        ("w3c", "a ::= b-c b-d\nb ::= [a-c]\nc ::= 'c'\nb-d ::= '!'", ["a!"], ["c!"]),
        ("w3c", "[1] a ::= 'x' b [2] b ::= [-+] | /* empty */", ["x", "x-"], ["x2"]),
        ("w3c", "<a> ::= <b> 'x' [12]\n<b> ::= 'y' | <b> 'y'", ["yyx1"], ["yx"]),
        ("w3c", "a ::= b - 'xx'\nb ::= 'x' b?", ["x", "xxx"], ["xx"]),
        ("w3c", "a ::= '\\' [^]x] | '(' a ')' c\nc ::= ''", ["(\\a)"], ["\\]"]),
        ("w3c", "```ebnf\nb ::= 'b'\nroot ::= b b\n```", ["bb"], ["b"]),
        ("iso", 'tree = "(", {tree}-, ")" | "x";', ["(x(x))"], ["()"]),
        ("iso", 'a = {["x"]}-;', ["x", "xx"], [""]),
        ("iso", 'Sum = Term { "+" Term Term } . // Wirth\nTerm = `\\` | "0" … "9" .', ["1+\\2"], ["1+2"]),
        ("iso", '(1) a = 3 * (b | "*)"), ? line feed ?;\n6.1.2 b = "(*";', ["(**)(*\n"], ["(*\n"]),
        ("abnf", 'list = 1#3item #"!"\nitem = "a"', ["a", "a , A,a!,!"], ["", "a,", "a,a,a,a"]),
        (
            "abnf",
            'a = b HEXDIG\ndigit = "x"\nb = <b, see below>\nb = DIGIT\nb = digit',
            ["xf", "X1"],
            ["1f", "xx"],
        ),
        ("abnf", 'a = LWSP DQUOTE\nDQUOTE =/ "x"', [' \r\n\t"', "x"], ['\r\n"']),
        ("abnf", "a = %x80-FF / OCTET OCTET", ["é", "aÿ"], [b"\xe9", "\u0100"]),
        ("abnf", "a = %xC2-DF tail / %xE2.82 tail\ntail = %x80-BF", ["é", "€"], ["Ã©", "a"]),
        ("abnf", '<a> = "x" <b>¶\n<b> = "¶"\n¶', ["x¶"], ["x"]),
        ("abnf", 'a = "x"\nelsewhere =/ "y" / a', ["x"], ["y"]),
        ("iso", "6.1 A\n = ? US-ASCII character 32 ?;\nAppendix B. Index", [" "], ["32"]),
        ("w3c", '<a b> ::= <digit> | <a b> "." <digit>\n<digit> ::= "0"..."9"', ["5.9"], ["0...9"]),
    ],
)
def test_language(notation, text, accept, reject):
    assert_verdicts(read(text, notation), accept, reject)


@pytest.mark.parametrize(
    ("brackets", "count"),
    [
        ("[sign]", 1),
        ('["_" sign]', 1),
        ("[ <sign> ]", 1),
        ("[sing]", 0),
        ("[\"']", 0),
        ("[a]", 0),
        ("[*+]", 0),
    ],
)
def test_a_class_that_was_meant_as_an_option_gets_a_warning(brackets, count):
    warnings = read(f"a ::= {brackets} sign\nsign ::= '-'", "w3c").warnings
    assert [warning.hint for warning in warnings] == ["an option is written `(...)?`"] * count


def test_the_start_is_spelt_as_its_notation_allows():
    assert read(ABNF, "abnf", "nAME").accepts("?")
    assert read(ISO, "iso", "itemlist").accepts("a!!")
    assert "did you mean `Name`" in refusal(read, W3C, "w3c", "Nme").hint


def test_rules_that_nothing_needs_may_be_left_open():
    assert [warning.message for warning in read(ABNF, "abnf").warnings] == [
        "the rule `unused` is never used",
        "the rule `elsewhere` is not defined",
    ]


FORMS = {
    "gbnf": ("{} ::= {}\n", "({} | {})", "({} {})", "({})?", "({})*", "({}){{2}}"),
    "w3c": ("{} ::= {}\n", "({} | {})", "({} {})", "({})?", "({})*", "({0} {0})"),
    "iso": ("{} = {};\n", "({} | {})", "({}, {})", "[{}]", "{{{}}}", "(2 * {})"),
    "abnf": ("{} = {}\n", "({} / {})", "({} {})", "[{}]", "(*{})", "(2{})"),
}


def random_rules(seed, notation):
    rng, (rule, *forms) = random.Random(seed), FORMS[notation]

    def body(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice(['"0"', '"1"', '"01"', "root", "other"])
        return rng.choice(forms).format(body(depth - 1), body(depth - 1))

    return rule.format("root", body(3)) + rule.format("other", body(2))


@pytest.mark.parametrize("notation", ["w3c", "iso", "abnf"])
def test_random_rules_mean_what_they_do_in_gbnf(notation):
    texts = all_texts("01", 5)
    for seed in range(40):
        wanted = accepted(Grammar.from_ebnf, random_rules(seed, "gbnf"), texts)
        assert accepted(lambda text: read(text, notation), random_rules(seed, notation), texts) == wanted


@pytest.mark.parametrize(
    ("notation", "text", "place", "cause"),
    [
        ("w3c", "", (1, 1), "expected a rule"),
        ("w3c", "As follows:\n[1] a ::= 'x'", (1, 1), "expected a rule"),
        ("w3c", "a ::= 'x", (1, 7), "never closed"),
        ("w3c", "a ::= ('x'\nb ::= 'y'", (1, 7), "never closed"),
        ("w3c", "a ::= 'x' /* b", (1, 11), "must be closed"),
        ("w3c", "a ::= 'x' -", (1, 11), "nothing follows"),
        ("w3c", "a ::= 'x' |\nb ::= 'y'", (1, 11), "nothing follows"),
        ("w3c", "a ::= * 'x'", (1, 7), "nothing to repeat"),
        ("w3c", "a ::= [z-a]", (1, 8), "runs backwards"),
        ("w3c", "a ::= #x110000", (1, 7), "last code point"),
        ("w3c", "a ::= \u2018x\u2019", (1, 7), "straight quotes"),
        ("w3c", "a ::= Nme\nName ::= 'x'", (1, 7), "did you mean `Name`"),
        ("w3c", "a ::= 'x'\na ::= 'y'", (2, 1), "already defined"),
        ("w3c", "a ::= 'x' - [a-z]", (1, 1), "matches no text"),
        ("iso", 'a = "x", b\nb = "y";', (1, 11), "does not end in `;`"),
        ("iso", 'a = "x"; "y"', (1, 10), "expected a rule"),
        ("iso", 'a = {"x"];', (1, 9), "does not close"),
        ("iso", 'a = "x"; (* (* *)', (1, 10), "never closed"),
        ("iso", 'a = "x"+;', (1, 8), "`{...}-`"),
        ("iso", "a b = a c;", (1, 7), "`a c` is not defined"),
        ("abnf", 'a = "x" | "y"', (1, 9), "separated by `/`"),
        ("abnf", "a = %x4G", (1, 5), "not a value"),
        ("abnf", "a = %d57-48", (1, 5), "runs backwards"),
        ("abnf", 'a = 3*2"x"', (1, 5), "below the minimum"),
        ("abnf", 'a = "x" 2*', (1, 9), "nothing follows"),
        ("abnf", 'a = b\r\nb =/ "y"', (2, 1), "not defined"),
        ("abnf", 'a = "x"\rb = (', (2, 5), "nothing follows"),
        ("abnf", "a = a", (1, 1), "never finish"),
    ],
)
def test_fault(notation, text, place, cause):
    error = refusal(read, text, notation)
    assert (error.location, cause in str(error)) == (place, True), str(error)


@pytest.mark.parametrize(
    ("notation", "text", "place", "name"),
    [
        ("abnf", "a = b\nb = <any text>", (2, 5), "<any text>"),
        ("iso", "a = ? all visible characters ?;", (1, 5), "? all visible characters ?"),
        ("iso", "a = /* a line break */ .", (1, 5), "a line break"),
        ("w3c", "a ::= b - 'x'\nb ::= '(' b? ')'", (1, 9), "difference"),
        ("w3c", "a ::= '(' (a - 'x')? ')'", (1, 14), "difference"),
    ],
)
def test_what_cannot_be_enforced_is_refused_by_name(notation, text, place, name):
    error = refusal(read, text, notation)
    assert isinstance(error, UnsupportedError) and error.location == place and name in error.message


TEXTS = {
    **{notation: text for notation, (text, _, _) in SAMPLES.items()},
    "gbnf": 'root ::= "\\"" item{2} # a remark\nitem ::= [a-z]',
    "lark": 'start: item ("," item)*\nitem: /[a-z]+/',
}


@pytest.mark.parametrize("written", TEXTS)
@pytest.mark.parametrize("reader", TEXTS)
def test_an_error_names_the_notation_that_the_text_looks_like(reader, written):
    if reader != written:
        arguments = (
            (Grammar.from_lark, TEXTS[written]) if reader == "lark" else (read, TEXTS[written], reader)
        )
        assert f'="{written}"' in refusal(*arguments).hint


@pytest.mark.parametrize(
    ("notation", "text", "cause"),
    [
        ("gbnf", 'root ::= "a" | #xA | #xD', "`#xA` begins a comment"),
        ("w3c", r"root ::= [ \t]", "no escapes"),
    ],
)
def test_what_both_notations_read_in_their_own_ways_gets_a_warning(notation, text, cause):
    assert [cause in warning for warning in read(text, notation).warnings] == [True]


def test_gbnf_with_apostrophes_does_not_look_like_w3c():
    text = "# A string.\n" + r"""root ::= "'" [^'\n]* "'" | ['a']"""
    assert 'notation="gbnf"' in refusal(read, text, "abnf").hint


def test_a_fault_in_the_right_notation_names_no_other():
    for notation in ("gbnf", *SAMPLES):
        assert "looks like" not in str(refusal(read, TEXTS[notation] + "\n)", notation))


@pytest.mark.parametrize(
    ("notation", "text", "heading"),
    [
        ("w3c", '[1] a ::= B\nB and Others\n[2] B ::= "x"', "B and Others"),
        ("abnf", 'Appendix A.  Collected ABNF\n   a = "x"', "Appendix A.  Collected ABNF"),
        ("abnf", '   a = b\n\n3.1.  Letters\n\n   b = "x"', "3.1.  Letters"),
        ("abnf", 'a = b\n3.1.  B\nb = "x"', "3.1.  B"),
        ("abnf", 'a = "x"\n\n    Figure 1: Syntax (in full)\n', "Figure 1: Syntax (in full)"),
        ("iso", 'a = b;\n\n6.2 Letters\nb = "x";', "6.2 Letters"),
    ],
)
def test_a_heading_between_rules_is_passed_over(notation, text, heading):
    grammar = Grammar.from_ebnf(text, notation=notation)
    [warning] = grammar.warnings
    assert grammar.accepts("x") and f"`{heading}` is passed over" in warning


def test_a_misspelt_last_line_is_no_heading():
    error = refusal(Grammar.from_ebnf, '[1] a ::= "x"\n    Leter\n[2] Letter ::= "y"', notation="w3c")
    assert "`Leter` is not defined" in error.message


def test_a_link_to_another_specification_is_no_class():
    text = "[1] a ::= Char\n[2] Char ::= [http://example.org/TR/xml#NT-Char]XML /* xgc: xml-version */\n"
    assert "described in words" in refusal(Grammar.from_ebnf, text, notation="w3c").message
    assert Grammar.from_ebnf(text + "Char ::= [a-z]", notation="w3c").accepts("q")


def test_silent_misreadings_are_warned_of():
    assert 'notation="w3c"' in Grammar.from_ebnf("root ::= [#x41#x5A]").warnings[0]
    assert "counts on a lexer" in read("a ::= B B\n@terminals\nB ::= 'b'", "w3c").warnings[0]
    assert "no escapes" in read('a = "\\n";', "iso").warnings[0]


def test_unknown_notation():
    with pytest.raises(ValueError, match="notation must be one of 'gbnf', 'w3c', 'iso', 'abnf', not 'bnf'"):
        read("a ::= 'x'", "bnf")
