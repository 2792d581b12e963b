"""The windowed search for stops, against a search of the whole text after every token."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarkit as gk
from grammarkit.decoding.stops import Stops
from grammarkit.decoding.transcript import Transcriber, Transcript

TOKENS = [b"a", b"b", b" ", b"ab", b"b a", b"\xc3", b"\xa9", b"\xa9a\xc3", b"\xff", b"\n"]
VOCABULARY = gk.Vocabulary(TOKENS)
PATTERNS = [
    r"ab{2,4}",
    "a.*é",
    r"(a|b )\1",
    r"a(?=b a)",
    r"(?<=b )a",
    r"ba\B",
    "^ab",
    r"\bb\b",
    "(?i)A B",
    "b$",
]


def whole_text(tokens):
    """Without a last character that more bytes could finish."""
    return b"".join(TOKENS[token] for token in tokens).removesuffix(b"\xc3").decode(errors="replace")


@settings(max_examples=600)
@given(
    st.lists(st.integers(0, len(TOKENS) - 1), max_size=25),
    st.lists(st.text("ab é", min_size=2, max_size=5), max_size=2),
    st.lists(st.sampled_from(PATTERNS), max_size=2),
)
def test_the_window_misses_nothing_and_what_is_streamed_is_never_cut(tokens, strings, patterns):
    transcriber = Transcriber(VOCABULARY, [], Stops(strings, patterns), 0, {})
    final = transcriber.read(tokens)
    transcript = Transcript()
    for count, token in enumerate(tokens, 1):
        transcript = transcriber.add(transcript, token)
        assert final.text.startswith(transcriber.settled_text(transcript))
        text = whole_text(tokens[:count])
        matches = [re.search(pattern, text) for pattern in [*map(re.escape, strings), *patterns]]
        if any(matches):
            assert (final.text, final.tokens) == (text[: min(m.start() for m in matches if m)], count)
            return
        assert (transcript.text, transcript.ending) == (text, None)


@pytest.mark.parametrize(
    ("strings", "patterns", "settled"),
    [(["xyz"], [], 20), (["aab"], [], 18), ([], ["x{3,5}|y"], 15), ([], ["x+"], 0), ([], ["x(?=y)"], 0)],
)
def test_the_window_is_as_long_as_the_longest_match(strings, patterns, settled):
    assert Stops(strings, patterns).settled_length("a" * 20) == settled


def test_only_the_window_is_searched():
    assert Stops(["xy"], ["x.y"]).find("xy x-y" + "a" * 10, searched=15) is None


def test_stops_before_min_new_tokens_do_not_count():
    transcriber = Transcriber(VOCABULARY, [], Stops([], ["a+b"]), 3, {})
    assert transcriber.read([3, 3, 2, 3, 2]).text == "abab "
    assert transcriber.read([3, 0, 1]).text == "ab"


def test_one_leading_space_is_dropped_where_the_vocabulary_does_so():
    vocabulary = gk.Vocabulary([b" ", b" a", None], strip_leading_space=True)
    transcriber = Transcriber(vocabulary, [], Stops([], []), 0, {})
    assert [transcriber.read(tokens).text for tokens in ([1, 1], [0, 1], [2, 1])] == ["a a", " a", "a"]
