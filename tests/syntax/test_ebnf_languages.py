"""Random grammars, left-recursive and ambiguous ones too, against the definition of a grammar's language."""

from hypothesis import assume, given
from hypothesis import strategies as st

from grammarkit import Grammar
from tests.syntax.support import accepted, all_texts, examples

LONGEST = 5
TEXTS = all_texts("abc", LONGEST)
NAMES = ["root", "x", "y"]
LEAVES = {'"a"': {"a"}, '"b"': {"b"}, '"ca"': {"ca"}, '""': {""}, "[ab]": {"a", "b"}, "[^a]": {"b", "c"}}
COUNTS = {"*": (0, LONGEST), "+": (1, LONGEST), "?": (0, 1), "{2}": (2, 2), "{2,3}": (2, 3), "{0}": (0, 0)}

TERMS = st.recursive(
    st.sampled_from([*LEAVES, *NAMES, *NAMES]),
    lambda inner: (
        st.tuples(st.sampled_from([" ", " ", "|"]), st.lists(inner, min_size=2, max_size=3))
        | st.tuples(st.sampled_from(list(COUNTS)), st.tuples(inner))
    ),
    max_leaves=5,
)
ALTERNATIVES = st.lists(
    st.tuples(st.just(" "), st.lists(TERMS, min_size=1, max_size=3)), min_size=1, max_size=4
)
GRAMMARS = st.fixed_dictionaries(dict.fromkeys(NAMES, st.tuples(st.just("|"), ALTERNATIVES)))


def written(term):
    if isinstance(term, str):
        return term
    operator, parts = term
    return (
        f"{written(parts[0])}{operator}" if operator in COUNTS else f"({operator.join(map(written, parts))})"
    )


def joined(firsts, seconds):
    by_length = [[text for text in seconds if len(text) <= room] for room in range(LONGEST + 1)]
    return {first + second for first in firsts for second in by_length[LONGEST - len(first)]}


def texts_of(term, known):
    if isinstance(term, str):
        return known[term]
    operator, parts = term
    sets = [texts_of(part, known) for part in parts]
    if operator == "|":
        return set().union(*sets)
    low, high = COUNTS.get(operator, (len(sets), len(sets)))
    prefixes = [{""}]
    for texts in sets if operator == " " else sets * high:
        prefixes.append(joined(prefixes[-1], texts))
    return set().union(*prefixes[low:])


def language(rules):
    """The short texts of `root`, as the least solution of the rules."""
    known = {**LEAVES, **{name: set() for name in rules}}
    while (grown := {**LEAVES, **{name: texts_of(body, known) for name, body in rules.items()}}) != known:
        known = grown
    return known["root"]


@examples(120)
@given(GRAMMARS)
def test_random_grammars(rules):
    source = "\n".join(f"{name} ::= {written(body)}" for name, body in rules.items())
    assert accepted(Grammar.from_ebnf, source, TEXTS) == language(rules), source


@examples(120)
@given(GRAMMARS)
def test_a_dump_read_as_ebnf_is_the_same_language(rules):
    source = "\n".join(f"{name} ::= {written(body)}" for name, body in rules.items())
    texts = language(rules)
    assume(texts)
    dump = Grammar.from_ebnf(source).dump()
    assume("dfa(" not in dump)  # whose states are not listed
    as_ebnf = dump.translate(str.maketrans({"'": '"', "<": "(", ">": ")", "=": "::="}))
    assert accepted(Grammar.from_ebnf, as_ebnf.replace("nothing", "[^\\x00-\\U0010ffff]"), TEXTS) == texts, (
        dump
    )
