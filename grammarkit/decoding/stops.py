"""Finds stop strings and stop regexes in a growing text.

The text is searched after every token, so a match that was not there before ends in the newest piece. It
therefore starts at most its own length before that piece, and only this tail is searched.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import NamedTuple

# Python's own parser knows the longest match of a pattern in the very syntax that `re` will search for.
_regex_parser = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")


class Stop(NamedTuple):
    """A match: where it starts in the text, and the string or pattern as it was given."""

    start: int
    source: str


class _Pattern(NamedTuple):
    source: str
    regex: re.Pattern[str]
    reach: int  # how far before the newest piece a new match can start


class Stops:
    def __init__(self, strings: Iterable[str], regexes: Iterable[str]) -> None:
        self._strings = [_Pattern(text, re.compile(re.escape(text)), len(text) - 1) for text in strings]
        self._regexes = [_Pattern(source, re.compile(source), _reach(source)) for source in regexes]

    def find(self, text: str, searched: int, too_early: int = 0) -> Stop | None:
        """The first stop in `text`, of which the first `searched` characters had none.

        Matches that lie within the first `too_early` characters do not count.
        """
        found = []
        for source, regex, reach in self._strings + self._regexes:
            match = regex.search(text, max(searched - reach, 0))
            while match is not None and match.start() < too_early and match.end() <= too_early:
                match = regex.search(text, match.start() + 1)
            if match is not None:
                found.append(Stop(match.start(), source))
        return min(found, key=lambda stop: stop.start, default=None)

    def settled_length(self, text: str) -> int:
        """How much of a text without a stop no later stop can cut."""
        starts = [len(text), *(max(len(text) - pattern.reach, 0) for pattern in self._regexes)]
        for source, _, reach in self._strings:
            tails = range(max(len(text) - reach, 0), len(text))
            starts.extend(start for start in tails if source.startswith(text[start:]))
        return min(starts)


def _reach(pattern: str) -> int:
    if "(?=" in pattern or "(?!" in pattern:
        return sys.maxsize  # A look-ahead reads text that the width of its match does not count.
    # One more than a string of that length needs: `\B` and the like read the character after the match.
    longest: int = _regex_parser.parse(pattern).getwidth()[1]
    return longest
