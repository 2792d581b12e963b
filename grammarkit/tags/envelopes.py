"""An envelope is all of a reply but the arguments: free text, markers and the tools' names.

It is a tree of parts, so the one description is both built into a grammar and parsed. `Lenient` parts mark
where a reader takes more than is written: any tool, any white space, text after the last call.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from grammarkit.expressions.meter import metered
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.parts.text import text_before
from grammarkit.parts.tree import Choice, Leaf, Lenient, Literal, Part, Reader
from grammarkit.schema.strings.spelling import quoted
from grammarkit.tags.styles import Style
from grammarkit.tags.styles.base import after_blanks
from grammarkit.tags.styles.brackets import read_json

BLANKS = Reader(lambda text, start: (None, after_blanks(text, start)))
# A tool's name, where it stands without quotes or escapes.
BARE_NAME = r"[^\s\"<>{}()\[\]]+( [^\s\"<>{}()\[\]]+)*"


@lru_cache(maxsize=32)
def pattern(regex: str, *, lazy: bool = False) -> Part:
    """One of our own, so neither the caller's limits nor its meter apply."""
    from grammarkit.syntax.regex import build_regex

    with metered(DEFAULT_LIMITS):
        return Leaf(build_regex(regex, DEFAULT_LIMITS), DEFAULT_LIMITS, lazy=lazy)


@lru_cache(maxsize=128)
def text(markers: tuple[str, ...], excludes: tuple[str, ...] = ()) -> Part:
    """Free text up to one of the markers. Only what is written lacks the excluded texts too."""
    with metered(DEFAULT_LIMITS):
        read = text_before(markers, DEFAULT_LIMITS)
        return Lenient(text_before(markers, DEFAULT_LIMITS, excludes), read) if excludes else read


def fixed(template: str) -> Part:
    """A text in which `{id}` is any digits. For a line break a reader takes any white space, or none."""
    first, *pieces = re.split(r"(\n+|{id})", template)
    whole: Part = Literal(first)
    for sign, after in zip(pieces[::2], pieces[1::2], strict=True):
        whole += (pattern("[0-9]+") if sign == "{id}" else Lenient(sign, BLANKS)) + after
    return whole


@dataclass(frozen=True)
class Calls:
    """The tools that may be called, as parts for an envelope. To be parsed, an envelope needs no tools.

    A part that stands for a call is named `call`, and its value is a dict of `name` and `arguments`.
    """

    arguments: Mapping[str, Part]
    style: Style
    parallel: bool = True

    def bare(self, between: Part, name: str = BARE_NAME) -> Part:
        """A name as it is, `between`, and the arguments. Only names that match `name` can be written."""
        tools = self.arguments.items()
        written = Choice(tool + between + values for tool, values in tools if re.fullmatch(name, tool))
        read = pattern(name, lazy=True).named("name") + between + Reader(self.style.read).named("arguments")
        return Lenient(written, read).named("call")

    def in_json(self, between: Part | str) -> Part:
        """A name as a JSON string, `between`, and the arguments. This is only written: see `json_object`."""
        return Choice(
            Literal(quoted(tool).decode()) + between + values for tool, values in self.arguments.items()
        )

    def several(self, call: Part, separator: Part | str | None = None) -> Part:
        return call.repeat(1, None, separator) if self.parallel else call


def json_object(written: Part, key: str, heads: tuple[str, ...] = ()) -> Part:
    """A call that is a JSON object. It is read as JSON, if it begins with one of any `heads`."""
    reader = Reader(partial(_read_calls, key, heads), first="".join(head[0] for head in heads) or None)
    return Lenient(written, reader).named("call")


def _read_calls(key: str, heads: tuple[str, ...], text: str, start: int) -> tuple[Any, int]:
    """One call, or an array of them."""
    if heads and not text.startswith(heads, start):
        raise ValueError(f"expected {heads[0]!r}")
    value, end = read_json(text, start)
    calls = []
    for call in value if isinstance(value, list) else [value]:
        match call:
            case {"name": str(name)} if isinstance(call.get(key), dict):
                calls.append({"name": name, "arguments": call[key]})
            case _:
                raise ValueError(f"it needs a string `name` and an object `{key}`")
    return calls, end


@dataclass(frozen=True)
class Format:
    """The usual reply: free text, in which each trigger begins a block that holds one call or several."""

    style: Style
    block: Callable[[Calls], Part]
    triggers: tuple[str, ...]
    excludes: tuple[str, ...] = ()
    """Other markers of the family, which free text does not hold."""
    separators: Sequence[str] = ("\n", "")
    """One stands between two blocks where there is no free text. With none, a block holds all the calls."""
    lead: str = ""
    """May stand before the first block where there is no free text."""
    ends_reply: bool = False
    """Nothing follows a block."""
    string_excludes: tuple[str, ...] = ()
    """Markers that no string or key of the arguments holds."""
    names: str | None = BARE_NAME
    """A regex for the names that can be written, if not all can."""

    def reply(self, calls: Calls, may_talk: bool) -> Part:
        """Text is named `text`. Without `may_talk`, there is at least one call and no text."""
        block = self.block(calls)
        if not may_talk:
            blocks = calls.several(block, Choice(self.separators)) if self.separators else block
            return Choice([self.lead, ""]) + blocks
        talk = self.talk().named("text")
        turns = talk.repeat(1, None, block)
        return turns if calls.parallel and not self.ends_reply else Lenient(talk + block.optional(), turns)

    def talk(self) -> Part:
        return text(self.triggers, self.excludes)
